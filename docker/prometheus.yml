global:
  scrape_interval: 5s
  evaluation_interval: 5s
rule_files: [rules.yml]
alerting:
  alertmanagers:
    - static_configs: [{ targets: ["alertmanager:9093"] }]
scrape_configs:
  - job_name: crowdbaro
    scheme: https
    tls_config: { ca_file: /run/secrets/cert.pem }
    authorization: { credentials_file: /run/secrets/metrics-token }
    static_configs: [{ targets: ["crowdbaro:8080"] }]
