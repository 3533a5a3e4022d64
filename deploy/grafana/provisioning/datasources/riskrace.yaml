# Grafana fills in PROMETHEUS_URL from its environment.
apiVersion: 1
datasources:
  - name: Prometheus (riskrace)
    uid: riskrace-prometheus
    type: prometheus
    access: proxy
    url: $PROMETHEUS_URL
