# For a Prometheus on the daemon's host. The alerts expect the job to be named riskrace.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: riskrace
    static_configs:
      - targets: ["127.0.0.1:8750"]
    # If the daemon has a token:
    # authorization:
    #   credentials_file: /etc/prometheus/riskrace-token
