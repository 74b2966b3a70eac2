groups:
  - name: takt-availability
    rules:
      - alert: TaktDown
        expr: up{job="takt"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The replica cannot be scraped. It is down, or refuses the key or the host name.
      - alert: TaktNoReplicaReady
        expr: absent(takt_ready == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No replica takes requests.
      - alert: TaktNotReady
        expr: takt_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The replica is still loading, or failed its self-check. Run takt doctor.
      - alert: TaktStalled
        # A watchdog soon restarts it, so the alert must outlast the stall.
        expr: min_over_time(takt_healthy[5m]) == 0
        labels: {severity: critical}
        annotations:
          summary: The engine stood still for longer than --watchdog-ms.
      - alert: TaktRestarting
        expr: resets(takt_http_requests_total[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The replica has restarted three times in half an hour.
      - alert: TaktInternalErrors
        expr: increase(takt_refusals_total{code="internal_error"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Requests have failed with status 500.

  - name: takt-load
    rules:
      - alert: TaktQueueLong
        expr: takt_expected_wait_seconds > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A new request waits more than ten seconds to start.
      - alert: TaktOverloaded
        expr: >-
          sum without (code) (rate(takt_refusals_total{
            code=~"queue_full|too_many_connections|buffers_full|deadline_unreachable"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests are being refused for lack of room or time.
      - alert: TaktStepsLate
        expr: rate(takt_late_steps_total[5m]) / rate(takt_steps_total[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than one step in twenty takes longer than --step-ms.
      - alert: TaktOverBudget
        expr: process_resident_memory_bytes > takt_memory_budget_bytes
        labels: {severity: critical}
        annotations:
          summary: More is resident than --memory allows.
      - alert: TaktPaging
        expr: rate(takt_major_page_faults_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The model is being read back from disk. Free some memory, or use --lock-memory.

  - name: takt-upkeep
    rules:
      - alert: TaktKeysRefused
        expr: increase(takt_refusals_total{code="invalid_api_key"}[10m]) > 10
        labels: {severity: warning}
        annotations:
          summary: Clients are sending wrong keys. The audit log has their addresses.
      - alert: TaktModelRefused
        expr: increase(takt_model_changes_total{outcome="refused"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A change of model was refused. The audit log says why.
      - alert: TaktPrefixesNotSaved
        expr: increase(takt_prefix_save_failures_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The prefix cache cannot be written, so a restart would be cold.
      - alert: TaktLogLosses
        expr: increase(takt_log_losses_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Lines of the log were lost.
      - alert: TaktTaskUnsure
        expr: >-
          rate(takt_task_unsure_answers_total[30m])
            / sum without (rung) (rate(takt_task_answers_total[30m])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most of a task's answers are under their threshold.
