# SPDX-License-Identifier: GPL-2.0-or-later
rule_files:
  - ../../share/prometheus/perfevent.rules.yml
tests:
  - name: a healthy virtual machine, with --no-bpf and a service that is older than the agent
    interval: 1m
    input_series:
      - series: 'perfevent_event_counting{instance="n",hostname="n",instname="cycles"}'
        values: '0x90'
      - series: 'perfevent_event_running{instance="n",hostname="n",instname="cycles"}'
        values: '0x90'
      - series: 'perfevent_event_enabled{instance="n",hostname="n",instname="cycles"}'
        values: '0x90'
      - series: 'perfevent_event_counting{instance="n",hostname="n",instname="cs"}'
        values: '1x90'
      - series: 'perfevent_event_running{instance="n",hostname="n",instname="cs"}'
        values: '0+9x90'
      - series: 'perfevent_event_enabled{instance="n",hostname="n",instname="cs"}'
        values: '0+10x90'
      - series: 'perfevent_event_lost{instance="n",hostname="n",instname="cs"}'
        values: '7x90'
      - series: 'perfevent_perfalloc_paused{instance="n",hostname="n"}'
        values: '0x90'
      - series: 'perfevent_config_errors{instance="n",hostname="n"}'
        values: '0x90'
      - series: 'perfevent_bpf_reads{instance="n",hostname="n"}'
        values: '0x90'
      - series: 'perfevent_bpf_lost{instance="n",hostname="n"}'
        values: '0x90'
      - series: 'perfevent_cgroup_omitted{instance="n",hostname="n"}'
        values: '0x90'
      - series: 'perfevent_cgroup_since{instance="n",hostname="n"}'
        values: '500x90'
      - series: 'perfevent_cgroup_started{instance="n",hostname="n",instname="/old"}'
        values: '400x90'
      - series: 'perfevent_cgroup_complete{instance="n",hostname="n",instname="/old"}'
        values: '0x90'
      - series: 'perfevent_cgroup_started{instance="n",hostname="n",instname="/new"}'
        values: '600x90'
      - series: 'perfevent_cgroup_complete{instance="n",hostname="n",instname="/new"}'
        values: '1x90'
    promql_expr_test:
      - expr: count by (alertname, instname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: []
  - name: a short pause
    interval: 1m
    input_series:
      - series: 'perfevent_event_counting{instance="n",hostname="n",instname="cycles"}'
        values: '1x60 0x30'
      - series: 'perfevent_perfalloc_paused{instance="n",hostname="n"}'
        values: '0x60 1x30'
    promql_expr_test:
      - expr: count by (alertname, instname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: []
  - name: a long pause
    interval: 1m
    input_series:
      - series: 'perfevent_event_counting{instance="n",hostname="n",instname="cycles"}'
        values: '1x5 0x85'
      - series: 'perfevent_perfalloc_paused{instance="n",hostname="n"}'
        values: '0x5 1x85'
    promql_expr_test:
      - expr: count by (alertname, instname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - labels: '{alertname="PerfeventReserved"}'
            value: 1
  - name: everything else at once
    interval: 1m
    input_series:
      - series: 'perfevent_event_counting{instance="n",hostname="n",instname="gone"}'
        values: '1x60 0x30'
      - series: 'perfevent_event_running{instance="n",hostname="n",instname="shared"}'
        values: '0+4x90'
      - series: 'perfevent_event_enabled{instance="n",hostname="n",instname="shared"}'
        values: '0+10x90'
      - series: 'perfevent_event_lost{instance="n",hostname="n",instname="reset"}'
        values: '0x75 5x15'
      - series: 'perfevent_perfalloc_paused{instance="n",hostname="n"}'
        values: '0x90'
      - series: 'perfevent_config_errors{instance="n",hostname="n"}'
        values: '2x90'
      - series: 'perfevent_bpf_lost{instance="n",hostname="n"}'
        values: '0x60 1x30'
      - series: 'perfevent_cgroup_omitted{instance="n",hostname="n"}'
        values: '3x90'
      - series: 'perfevent_cgroup_since{instance="n",hostname="n"}'
        values: '500x90'
      - series: 'perfevent_cgroup_started{instance="n",hostname="n",instname="/new"}'
        values: '600x90'
      - series: 'perfevent_cgroup_complete{instance="n",hostname="n",instname="/new"}'
        values: '0x90'
    promql_expr_test:
      - expr: count by (alertname, instname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - labels: '{alertname="PerfeventEventStopped",instname="gone"}'
            value: 1
          - labels: '{alertname="PerfeventEventMultiplexed",instname="shared"}'
            value: 1
          - labels: '{alertname="PerfeventCountsLost",instname="reset"}'
            value: 1
          - labels: '{alertname="PerfeventConfigErrors"}'
            value: 1
          - labels: '{alertname="PerfeventBpfLost"}'
            value: 1
          - labels: '{alertname="PerfeventJobsOmitted"}'
            value: 1
          - labels: '{alertname="PerfeventJobIncomplete",instname="/new"}'
            value: 1
