# promtool test rules rules_test.yml
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'rouse_store_up{instance="a"}', values: 1x10 0x10}
    alert_rule_test:
      - {alertname: RouseDown, eval_time: 10m}
      - alertname: RouseDown
        eval_time: 14m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: Rouse on a is not answering, or its store cannot commit

  - interval: 1m
    input_series:
      - {series: 'rouse_service_failed{type="t"}', values: 0x5 1}
    alert_rule_test:
      - {alertname: RouseServiceFailed, eval_time: 5m}
      - alertname: RouseServiceFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {type: t, severity: critical}
            exp_annotations:
              summary: Workers of t cannot start; `rouse status` says why

  - interval: 1m
    input_series:
      - {series: 'rouse_backlog_age_seconds{type="t"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: RouseBacklogOld, eval_time: 12m}
      - alertname: RouseBacklogOld
        eval_time: 17m
        exp_alerts:
          - exp_labels: {type: t, severity: warning}
            exp_annotations:
              summary: An instance of t has waited over 10 minutes for a worker

  - interval: 1m
    input_series:
      - {series: 'rouse_suspended_instances{type="t"}', values: 0x5 2}
    alert_rule_test:
      - {alertname: RouseInstancesSuspended, eval_time: 5m}
      - alertname: RouseInstancesSuspended
        eval_time: 6m
        exp_alerts:
          - exp_labels: {type: t, severity: warning}
            exp_annotations:
              summary: Instances of t need an operator; see `rouse list --status suspended`

  - interval: 1m
    input_series:
      - {series: 'rouse_failed_instances_total{type="t"}', values: 7x5 8}
    alert_rule_test:
      - {alertname: RouseInstancesFailing, eval_time: 5m}
      - alertname: RouseInstancesFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {type: t, severity: warning}
            exp_annotations:
              summary: An instance of t failed; see `rouse list --status failed`

  - interval: 1m
    input_series:
      - {series: 'rouse_worker_crashes_total{type="t"}', values: 0x20 1 1 2}
      - {series: 'rouse_run_crashes_total{type="t"}', values: 0x20 0 1 2}
    alert_rule_test:
      - {alertname: RouseCrashing, eval_time: 22m}
      - alertname: RouseCrashing
        eval_time: 23m
        exp_alerts:
          - exp_labels: {type: t, severity: warning}
            exp_annotations:
              summary: Workers or runs of t keep crashing

  - interval: 1m
    input_series:
      - {series: 'rouse_lost_leases_total{instance="a",type="t"}', values: 0x5 1}
    alert_rule_test:
      - {alertname: RouseLeaseLost, eval_time: 5m}
      - alertname: RouseLeaseLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Rouse on a lost its lease, and killed its workers

  - interval: 1m
    input_series:
      - {series: 'rouse_commit_duration_seconds_bucket{instance="a",le="1"}', values: 0+9x15 135x20}
      - {series: 'rouse_commit_duration_seconds_bucket{instance="a",le="5"}', values: 0+9x35}
      - {series: 'rouse_commit_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+9x35}
    alert_rule_test:
      - {alertname: RouseCommitsSlow, eval_time: 15m}
      - alertname: RouseCommitsSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Commits on a take over a second

  - interval: 1m
    input_series:
      - {series: 'rouse_schedule_last_success_timestamp_seconds{type="t",schedule="nightly"}', values: 0x1600}
    alert_rule_test:
      - {alertname: RouseNightlyMissed, eval_time: 25h}
      - alertname: RouseNightlyMissed
        eval_time: 26h5m
        exp_alerts:
          - exp_labels: {type: t, schedule: nightly, severity: critical}
            exp_annotations:
              summary: The nightly run of t has not succeeded for 26 hours

  - interval: 1m
    input_series:
      - {series: 'rouse_crashing_instances{type="t"}', values: 1x40}
      - {series: 'rouse_stopping{instance="a"}', values: 1x40}
    alert_rule_test:
      - {alertname: RouseCrashLoop, eval_time: 4m}
      - alertname: RouseCrashLoop
        eval_time: 6m
        exp_alerts:
          - exp_labels: {type: t, severity: warning}
            exp_annotations:
              summary: An instance of t crashes at every load
      - {alertname: RouseTakesNoWork, eval_time: 29m}
      - alertname: RouseTakesNoWork
        eval_time: 31m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Rouse on a has been draining or stopping for 30 minutes
