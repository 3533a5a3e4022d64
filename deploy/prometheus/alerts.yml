# An alert about risk rests on a bound, never on an estimate. It needs no `for`: a bound holds however often it is read.
groups:
  - name: riskrace-risk
    rules:
      - alert: RiskraceBestOverBudget
        expr: >-
          riskrace_risk_lower{model="best", loss="false_positive", window="recent"}
          > ignoring (model, loss, window) riskrace_fp_budget
        labels: {severity: critical}
        annotations:
          summary: 'The best hypothesis of {{ $labels.stream }} is proved over the false-positive budget: at least {{ $value | humanizePercentage }} of recent ham.'
          runbook: docs/monitoring.md#riskracebestoverbudget

      # The daemon drops such a hypothesis at its next review, often before a scrape can see its bound.
      - alert: RiskraceHypothesisOverBudget
        expr: increase(riskrace_hypotheses_over_budget_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A hypothesis of {{ $labels.stream }} was proved over the false-positive budget, and dropped.
          runbook: docs/monitoring.md#riskracehypothesisoverbudget

      - alert: RiskraceLeaderOverBudget
        expr: >-
          riskrace_risk_lower{model="leader", loss="false_positive", window="recent"}
          > ignoring (model, loss, window) riskrace_fp_budget
        labels: {severity: warning}
        annotations:
          summary: 'The leader of {{ $labels.stream }} is proved over the false-positive budget: at least {{ $value | humanizePercentage }} of recent ham.'
          runbook: docs/monitoring.md#riskraceleaderoverbudget

      # The signal ends once the bad stretch has left the recent window, which takes a busy stream seconds.
      - alert: RiskraceDrift
        expr: max_over_time(riskrace_drift[15m]) == 1
        labels: {severity: warning}
        annotations:
          summary: The leader of {{ $labels.stream }} is proved to err more on recent examples than over all time.
          runbook: docs/monitoring.md#riskracedrift

      # One alert for each loss on which a rival has won. Its value is that rival's verdict on false positives.
      - alert: RiskraceRivalBetter
        expr: >-
          0 * (riskrace_rival_verdict == -1)
          + ignoring (loss) group_left riskrace_rival_verdict{loss="false_positive"}
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.model }} is proved better than the leader of {{ $labels.stream }} on {{ $labels.loss }}.
            On false positives
            {{ if lt $value 0.0 }}it is better{{ else if gt $value 0.0 }}the leader is better{{ else }}it is too early to tell{{ end }}.
          runbook: docs/monitoring.md#riskracerivalbetter

  - name: riskrace-health
    rules:
      - record: stream:riskrace_records:rate5m
        expr: >-
          sum without (label, source) (rate(riskrace_examples_total[5m]))
          + sum without (reason) (rate(riskrace_rejected_total[5m]))
          + rate(riskrace_repeats_total[5m])

      - alert: RiskraceNoAuditLabels
        expr: >-
          sum without (label, source) (increase(riskrace_examples_total[1d])) + increase(riskrace_scans_total[1d]) > 0
          unless ignoring (outcome) increase(riskrace_audits_total{outcome="answered"}[1d]) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} has traffic but counts no audit label, so its bounds say nothing of today.
          runbook: docs/monitoring.md#riskracenoauditlabels

      - alert: RiskraceConsumerStalled
        expr: sum without (topic, partition) (riskrace_consumer_lag) > 0 and stream:riskrace_records:rate5m == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Stream {{ $labels.stream }} reads nothing, though {{ $value | humanize }} records wait.
          runbook: docs/monitoring.md#riskraceconsumerstalled

      - alert: RiskraceConsumerLagging
        expr: >-
          (sum without (topic, partition) (riskrace_consumer_lag) > 1000)
          / (stream:riskrace_records:rate5m > 0) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} is {{ $value | humanizeDuration }} of work behind its topic.
          runbook: docs/monitoring.md#riskraceconsumerlagging

      - alert: RiskraceCheckpointStale
        expr: riskrace_unsaved_seconds > 300
        labels: {severity: critical}
        annotations:
          summary: Stream {{ $labels.stream }} has changes that no checkpoint has held for {{ $value | humanizeDuration }}.
          runbook: docs/monitoring.md#riskracecheckpointstale

      - alert: RiskraceRejectsRising
        expr: sum without (reason) (rate(riskrace_rejected_total[5m])) / stream:riskrace_records:rate5m > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} rejects {{ $value | humanizePercentage }} of its records.
          runbook: docs/monitoring.md#riskracerejectsrising

      - alert: RiskraceNotReady
        expr: riskrace_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Stream {{ $labels.stream }} cannot read its sources or write its state.
          runbook: docs/monitoring.md#riskracenotready

      - alert: RiskraceDown
        expr: up{job="riskrace"} == 0 or absent(up{job="riskrace"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape {{ or $labels.instance "any riskrace daemon" }}.
          runbook: docs/monitoring.md#riskracedown
