# For the Prometheus Operator. The job takes the Service's name, riskrace, as the alerts expect.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: riskrace
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: riskrace
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: riskrace, key: RISKRACE_TOKEN}
      relabelings:  # a pod keeps its name when it restarts, but not its address
        - {sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
