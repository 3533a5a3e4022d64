apiVersion: 1
providers:
  - name: riskrace
    type: file
    options:
      path: /etc/grafana/dashboards
