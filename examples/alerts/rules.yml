# Alerts for a Prometheus job named "rouse". Set the thresholds to suit your workflows.
groups:
  - name: rouse
    rules:
      - alert: RouseDown
        expr: up{job="rouse"} == 0 or rouse_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Rouse on {{ $labels.instance }} is not answering, or its store cannot commit

      - alert: RouseServiceFailed
        expr: rouse_service_failed == 1
        labels: {severity: critical}
        annotations:
          summary: Workers of {{ $labels.type }} cannot start; `rouse status` says why

      - alert: RouseBacklogOld
        expr: max by (type) (rouse_backlog_age_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An instance of {{ $labels.type }} has waited over 10 minutes for a worker

      - alert: RouseInstancesSuspended
        expr: max by (type) (rouse_suspended_instances) > 0
        labels: {severity: warning}
        annotations:
          summary: Instances of {{ $labels.type }} need an operator; see `rouse list --status suspended`

      - alert: RouseInstancesFailing
        expr: sum by (type) (increase(rouse_failed_instances_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: An instance of {{ $labels.type }} failed; see `rouse list --status failed`

      - alert: RouseCrashing
        expr: >
          sum by (type) (increase(rouse_worker_crashes_total[15m])
                         + increase(rouse_run_crashes_total[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: Workers or runs of {{ $labels.type }} keep crashing

      - alert: RouseCrashLoop
        expr: max by (type) (rouse_crashing_instances) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An instance of {{ $labels.type }} crashes at every load

      - alert: RouseTakesNoWork
        expr: rouse_draining == 1 or rouse_stopping == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Rouse on {{ $labels.instance }} has been draining or stopping for 30 minutes

      - alert: RouseLeaseLost
        expr: sum by (instance) (increase(rouse_lost_leases_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Rouse on {{ $labels.instance }} lost its lease, and killed its workers

      - alert: RouseCommitsSlow
        expr: histogram_quantile(0.99, rate(rouse_commit_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits on {{ $labels.instance }} take over a second

      # A schedule that has never succeeded has a time of 0, so `for` allows it its first night.
      - alert: RouseNightlyMissed
        expr: >
          time() - max by (type, schedule)
            (rouse_schedule_last_success_timestamp_seconds{schedule="nightly"}) > 3600
        for: 25h
        labels: {severity: critical}
        annotations:
          summary: The nightly run of {{ $labels.type }} has not succeeded for 26 hours
