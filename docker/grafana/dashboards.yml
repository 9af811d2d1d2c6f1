apiVersion: 1
providers:
  - name: crowdbaro
    type: file
    options: { path: /etc/grafana/dashboards }
