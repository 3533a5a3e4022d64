global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: riskrace
    static_configs:
      - targets: ["riskrace:8750"]
    authorization:
      credentials_file: /run/secrets/riskrace-token
