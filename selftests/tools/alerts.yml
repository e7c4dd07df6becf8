# SPDX-License-Identifier: GPL-2.0
# For promtool. Each alert is quiet while all is well, and fires when its trouble has begun.
rule_files: [../../tools/isertctl/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'isert_lun_stalled_commands{backstore="a"}'
        values: 0 0 0 2
    alert_rule_test:
      - { alertname: IsertLunStalled, eval_time: 1m }
      - alertname: IsertLunStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, backstore: a }
            exp_annotations: { summary: "a does not answer" }

  - interval: 1m
    input_series:
      - series: 'isert_lun_latency_seconds_bucket{backstore="a",kind="read",stage="backend",le="0.067"}'
        values: 0+60x5 300x30
      - series: 'isert_lun_latency_seconds_bucket{backstore="a",kind="read",stage="backend",le="1.07"}'
        values: 0+60x35
      - series: 'isert_lun_latency_seconds_bucket{backstore="a",kind="read",stage="backend",le="+Inf"}'
        values: 0+60x35
    alert_rule_test:
      - { alertname: IsertLunSlow, eval_time: 1m }
      - alertname: IsertLunSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, backstore: a }
            exp_annotations: { summary: "a is slow" }

  - interval: 1m
    input_series:
      - series: 'isert_lun_latency_seconds_bucket{initiator="b",stage="fabric",le="0.016"}'
        values: 0+60x5 300x30
      - series: 'isert_lun_latency_seconds_bucket{initiator="b",stage="fabric",le="1.07"}'
        values: 0+60x35
      - series: 'isert_lun_latency_seconds_bucket{initiator="b",stage="fabric",le="+Inf"}'
        values: 0+60x35
    alert_rule_test:
      - { alertname: IsertFabricSlow, eval_time: 1m }
      - alertname: IsertFabricSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, initiator: b }
            exp_annotations: { summary: "The path to b is slow" }

  - interval: 1m
    input_series:
      - series: 'isert_lun_failures_total{backstore="a",kind="read"}'
        values: 0 0 0 5
      - series: 'isert_lun_failures_total{backstore="a",kind="other"}'
        values: 0 1 2 3
    alert_rule_test:
      - { alertname: IsertLunFailing, eval_time: 1m }
      - alertname: IsertLunFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning, backstore: a }
            exp_annotations: { summary: "Reads or writes of a fail" }

  - interval: 1m
    input_series:
      - series: 'isert_portal_listening{portal="p"}'
        values: 1 0 0 0 0
    alert_rule_test:
      - { alertname: IsertPortalDown, eval_time: 1m }
      - alertname: IsertPortalDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: critical, portal: p }
            exp_annotations: { summary: "No login can reach p" }

  - interval: 1m
    input_series:
      - series: 'isert_session_recent_losses{initiator="b"}'
        values: 1 2 3
    alert_rule_test:
      - { alertname: IsertInitiatorFlapping, eval_time: 1m }
      - alertname: IsertInitiatorFlapping
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, initiator: b }
            exp_annotations: { summary: "b keeps losing its connection" }

  - interval: 1m
    input_series:
      - series: 'isert_portal_refusals_total{portal="p",cause="memory"}'
        values: 0+1x15
    alert_rule_test:
      - { alertname: IsertLoginsRefused, eval_time: 1m }
      - alertname: IsertLoginsRefused
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, portal: p, cause: memory }
            exp_annotations: { summary: "p refuses logins: memory" }

  - interval: 1m
    input_series:
      - series: 'isert_memory_waits_total'
        values: 0+9x15
    alert_rule_test:
      - { alertname: IsertMemoryAtLimit, eval_time: 1m }
      - alertname: IsertMemoryAtLimit
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Commands wait for memory" }

  - interval: 1m
    input_series:
      - series: 'node_textfile_mtime_seconds{file="isert.prom"}'
        values: 0 60 60 60 60
    alert_rule_test:
      - { alertname: IsertMetricsStale, eval_time: 1m }
      - alertname: IsertMetricsStale
        eval_time: 4m
        exp_alerts:
          - exp_labels: { severity: warning, file: isert.prom }
            exp_annotations: { summary: "isert-metrics.timer has stopped" }
