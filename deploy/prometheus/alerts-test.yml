# For `promtool test rules`. Each alert is quiet just before its time, and then fires for replica a.
# Replica b comes close.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - series: up{instance="a",job="takt"}
        values: 1 1 0x9
      - series: up{instance="b",job="takt"}
        values: 1 1 0 1x9
    alert_rule_test:
      - {alertname: TaktDown, eval_time: 2m}
      - alertname: TaktDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, job: takt, severity: critical}
            exp_annotations:
              summary: The replica cannot be scraped. It is down, or refuses the key or the host name.

  - interval: 1m
    input_series:
      - series: takt_ready{instance="a"}
        values: 1 0x9
      - series: takt_ready{instance="b"}
        values: 1 1 1 1 0x6
    alert_rule_test:
      - {alertname: TaktNoReplicaReady, eval_time: 4m}
      - alertname: TaktNoReplicaReady
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica takes requests.

  - interval: 1m
    input_series:
      - series: takt_ready{instance="a"}
        values: 0x20
      - series: takt_ready{instance="b"}
        values: 0x5 1x15
    alert_rule_test:
      - {alertname: TaktNotReady, eval_time: 9m}
      - alertname: TaktNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: The replica is still loading, or failed its self-check. Run takt doctor.

  - interval: 1m
    input_series:
      - series: takt_healthy{instance="a"}
        values: 1 1 0 1x9
      - series: takt_healthy{instance="b"}
        values: 1x12
    alert_rule_test:
      - {alertname: TaktStalled, eval_time: 1m}
      - alertname: TaktStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: The engine stood still for longer than --watchdog-ms.

  - interval: 1m
    input_series:
      - series: takt_http_requests_total{instance="a"}
        values: 9 1 9 1 9 1 9
      - series: takt_http_requests_total{instance="b"}
        values: 9 1 9 1 9 10 11
    alert_rule_test:
      - {alertname: TaktRestarting, eval_time: 4m}
      - alertname: TaktRestarting
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: The replica has restarted three times in half an hour.

  - interval: 1m
    input_series:
      - series: takt_refusals_total{instance="a",code="internal_error"}
        values: 0 0 0 1x5
      - series: takt_refusals_total{instance="b",code="invalid_json"}
        values: 0+9x9
    alert_rule_test:
      - {alertname: TaktInternalErrors, eval_time: 2m}
      - alertname: TaktInternalErrors
        eval_time: 4m
        exp_alerts:
          - exp_labels: {instance: a, code: internal_error, severity: critical}
            exp_annotations:
              summary: Requests have failed with status 500.

  - interval: 1m
    input_series:
      - series: takt_expected_wait_seconds{instance="a"}
        values: 11x9
      - series: takt_expected_wait_seconds{instance="b"}
        values: 9x9
    alert_rule_test:
      - {alertname: TaktQueueLong, eval_time: 4m}
      - alertname: TaktQueueLong
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: A new request waits more than ten seconds to start.

  - interval: 1m
    input_series:
      - series: takt_refusals_total{instance="a",code="queue_full"}
        values: 0+1x20
      - series: takt_refusals_total{instance="b",code="queue_full"}
        values: 0 9x20
      - series: takt_refusals_total{instance="b",code="not_ready"}
        values: 0+9x20
    alert_rule_test:
      - {alertname: TaktOverloaded, eval_time: 9m}
      - alertname: TaktOverloaded
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Requests are being refused for lack of room or time.

  - interval: 1m
    input_series:
      - series: takt_late_steps_total{instance="a"}
        values: 0+6x20
      - series: takt_steps_total{instance="a"}
        values: 0+100x20
      - series: takt_late_steps_total{instance="b"}
        values: 0+4x20
      - series: takt_steps_total{instance="b"}
        values: 0+100x20
    alert_rule_test:
      - {alertname: TaktStepsLate, eval_time: 9m}
      - alertname: TaktStepsLate
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: More than one step in twenty takes longer than --step-ms.

  - interval: 1m
    input_series:
      - series: process_resident_memory_bytes{instance="a"}
        values: 99 100 101
      - series: takt_memory_budget_bytes{instance="a"}
        values: 100x2
    alert_rule_test:
      - {alertname: TaktOverBudget, eval_time: 1m}
      - alertname: TaktOverBudget
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: More is resident than --memory allows.

  - interval: 1m
    input_series:
      - series: takt_major_page_faults_total{instance="a"}
        values: 0+600x20
      - series: takt_major_page_faults_total{instance="b"}
        values: 0 9000x20
    alert_rule_test:
      - {alertname: TaktPaging, eval_time: 9m}
      - alertname: TaktPaging
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: The model is being read back from disk. Free some memory, or use --lock-memory.

  - interval: 1m
    input_series:
      - series: takt_refusals_total{instance="a",code="invalid_api_key"}
        values: 0x10 5 30
    alert_rule_test:
      - {alertname: TaktKeysRefused, eval_time: 11m}
      - alertname: TaktKeysRefused
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: a, code: invalid_api_key, severity: warning}
            exp_annotations:
              summary: Clients are sending wrong keys. The audit log has their addresses.

  - interval: 1m
    input_series:
      - series: takt_model_changes_total{instance="a",outcome="refused"}
        values: 0 0 0 1
      - series: takt_model_changes_total{instance="b",outcome="done"}
        values: 0 1 2 3
    alert_rule_test:
      - {alertname: TaktModelRefused, eval_time: 2m}
      - alertname: TaktModelRefused
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, outcome: refused, severity: warning}
            exp_annotations:
              summary: A change of model was refused. The audit log says why.

  - interval: 1m
    input_series:
      - series: takt_prefix_save_failures_total{instance="a"}
        values: 4 4 4 5
    alert_rule_test:
      - {alertname: TaktPrefixesNotSaved, eval_time: 2m}
      - alertname: TaktPrefixesNotSaved
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: The prefix cache cannot be written, so a restart would be cold.

  - interval: 1m
    input_series:
      - series: takt_log_losses_total{instance="a"}
        values: 4 4 4 5
    alert_rule_test:
      - {alertname: TaktLogLosses, eval_time: 2m}
      - alertname: TaktLogLosses
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Lines of the log were lost.

  - interval: 1m
    input_series:
      - series: takt_task_unsure_answers_total{instance="a",task="alarms"}
        values: 0+6x40
      - series: takt_task_answers_total{instance="a",task="alarms",rung="rules"}
        values: 0+5x40
      - series: takt_task_answers_total{instance="a",task="alarms",rung="model"}
        values: 0+5x40
      - series: takt_task_unsure_answers_total{instance="b",task="alarms"}
        values: 0+4x40
      - series: takt_task_answers_total{instance="b",task="alarms",rung="rules"}
        values: 0+5x40
      - series: takt_task_answers_total{instance="b",task="alarms",rung="model"}
        values: 0+5x40
    alert_rule_test:
      - {alertname: TaktTaskUnsure, eval_time: 29m}
      - alertname: TaktTaskUnsure
        eval_time: 35m
        exp_alerts:
          - exp_labels: {instance: a, task: alarms, severity: warning}
            exp_annotations:
              summary: Most of a task's answers are under their threshold.
