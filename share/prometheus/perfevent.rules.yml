# SPDX-License-Identifier: GPL-2.0-or-later
# Alerts for the perfevent agent's metrics, as pmproxy serves them. A healthy host raises none.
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
