# SPDX-License-Identifier: GPL-2.0-or-later
# Rules for the perfevent agent's metrics, as pmproxy serves them. A healthy host raises no alert.
groups:
  - name: perfevent
    rules:
      # An event that this host could never count is no news.
      - alert: PerfeventEventStopped
        expr: >
          perfevent_event_counting == 0 and max_over_time(perfevent_event_counting[1d]) == 1
          unless on (instance) perfevent_perfalloc_paused == 1
        for: 5m
        annotations:
          summary: '{{ $labels.instname }} has stopped counting on {{ $labels.hostname }}'
      - alert: PerfeventEventMultiplexed
        expr: rate(perfevent_event_running[5m]) / rate(perfevent_event_enabled[5m]) < 0.5
        for: 15m
        annotations:
          summary: '{{ $labels.instname }} is mostly an estimate on {{ $labels.hostname }}'
      - alert: PerfeventCountsLost
        expr: increase(perfevent_event_lost[15m]) > 0
        annotations:
          summary: '{{ $labels.instname }} has a gap on {{ $labels.hostname }}'
      - alert: PerfeventReserved
        expr: perfevent_perfalloc_paused == 1
        for: 1h
        annotations:
          summary: 'perfalloc has held the counters of {{ $labels.hostname }} for an hour'
      - alert: PerfeventConfigErrors
        expr: perfevent_config_errors > 0
        annotations:
          summary: 'perfevent.conf has errors on {{ $labels.hostname }}'
      - alert: PerfeventBpfLost
        expr: perfevent_bpf_lost == 1
        annotations:
          summary: 'the agent on {{ $labels.hostname }} cannot use BPF; perfevent.bpf.reason says why'
      - alert: PerfeventJobsOmitted
        expr: perfevent_cgroup_omitted > 0
        for: 5m
        annotations:
          summary: '{{ $labels.hostname }} has no room for {{ $value }} jobs; raise max='
      # A job that is older than the agent is always incomplete.
      - alert: PerfeventJobIncomplete
        expr: >
          perfevent_cgroup_complete == 0 and on (instance, instname)
          (perfevent_cgroup_started > on (instance) group_left () perfevent_cgroup_since)
        annotations:
          summary: 'the counts of {{ $labels.instname }} on {{ $labels.hostname }} lack a part'
  - name: perfevent-jobs
    rules:
      # Only a running job with a known allocation has this. One rank on each core is not idle.
      - record: cgroup:perfevent_usable_cpus
        expr: (perfevent_cgroup_cores or perfevent_cgroup_cpus) unless perfevent_cgroup_ended
      - record: cgroup:perfevent_used_cpus:rate5m
        expr: (rate(perfevent_cgroup_cputime[5m]) + rate(perfevent_cgroup_missed[5m])) / 1e9
      # Where the kernel does not track waits for memory, it counts those for swap as I/O.
      - record: cgroup:perfevent_waiting_threads:rate5m
        expr: >
          (rate(perfevent_cgroup_wait_own[5m]) + rate(perfevent_cgroup_wait_others[5m])
          + rate(perfevent_cgroup_wait_throttled[5m]) + rate(perfevent_cgroup_wait_io[5m])
          + (rate(perfevent_cgroup_wait_memory[5m]) or 0 * perfevent_cgroup_wait_io)) / 1e9
      - record: cgroup:perfevent_idle_cpus:rate5m
        expr: >
          clamp_min(cgroup:perfevent_usable_cpus - cgroup:perfevent_used_cpus:rate5m
          - cgroup:perfevent_waiting_threads:rate5m, 0)
      - record: cgroup:perfevent_memory:ratio
        expr: perfevent_cgroup_memory_peak / perfevent_cgroup_memory_limit
      - record: cgroup:perfevent_oom_kills:increase5m
        expr: increase(perfevent_cgroup_memory_oom_kills[5m])
      - record: cgroup:perfevent_io_bytes:rate5m
        expr: rate(perfevent_cgroup_io_read_bytes[5m]) + rate(perfevent_cgroup_io_write_bytes[5m])
      # A job that has not had a minute of CPU time has not begun to work, so it is only idle.
      - alert: PerfeventJobStalled
        expr: >
          cgroup:perfevent_used_cpus:rate5m + cgroup:perfevent_waiting_threads:rate5m
          < 0.05 + 0.002 * perfevent_cgroup_cpus
          and perfevent_cgroup_cputime + perfevent_cgroup_missed >= 60e9
          and cgroup:perfevent_usable_cpus
        for: 15m
        annotations:
          summary: '{{ $labels.instname }} on {{ $labels.hostname }} has stalled'
          description: "On {{ $labels.hostname }}, run: pcp perfevent job '{{ $labels.instname }}'"
      # ALERTS has a stall from when it is pending.
      - alert: PerfeventJobIdle
        expr: >
          cgroup:perfevent_idle_cpus:rate5m > 0.35 * cgroup:perfevent_usable_cpus
          and cgroup:perfevent_idle_cpus:rate5m >= 0.5
          unless on (instance, instname) ALERTS{alertname="PerfeventJobStalled"}
        for: 15m
        annotations:
          summary: '{{ $labels.instname }} on {{ $labels.hostname }} leaves {{ printf "%.1f" $value }} CPUs idle'
          description: "On {{ $labels.hostname }}, run: pcp perfevent job '{{ $labels.instname }}'"
