# SPDX-License-Identifier: GPL-2.0
# Alert rules for "isertctl metrics". The thresholds suit most disks; change them to suit yours.
groups:
  - name: isert
    rules:
      - alert: IsertLunStalled
        expr: sum by (instance, backstore) (isert_lun_stalled_commands) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.backstore }} does not answer"

      - alert: IsertLunSlow
        expr: >-
          histogram_quantile(0.99, sum by (instance, backstore, le)
          (rate(isert_lun_latency_seconds_bucket{stage="backend", kind!="other"}[5m]))) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.backstore }} is slow"

      - alert: IsertFabricSlow
        expr: >-
          histogram_quantile(0.9, sum by (instance, initiator, le)
          (rate(isert_lun_latency_seconds_bucket{stage="fabric"}[5m]))) > 0.06
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The path to {{ $labels.initiator }} is slow"

      - alert: IsertLunFailing
        expr: >-
          sum by (instance, backstore)
          (increase(isert_lun_failures_total{kind!="other"}[5m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Reads or writes of {{ $labels.backstore }} fail"

      - alert: IsertPortalDown
        expr: isert_portal_listening == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "No login can reach {{ $labels.portal }}"

      - alert: IsertInitiatorFlapping
        expr: max by (instance, initiator) (isert_session_recent_losses) >= 3
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.initiator }} keeps losing its connection"

      - alert: IsertLoginsRefused
        expr: increase(isert_portal_refusals_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.portal }} refuses logins: {{ $labels.cause }}"

      - alert: IsertMemoryAtLimit
        expr: rate(isert_memory_waits_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Commands wait for memory"

      - alert: IsertMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*isert.prom"} > 120
        labels:
          severity: warning
        annotations:
          summary: "isert-metrics.timer has stopped"
