# One box. prepare.sh makes site/, secrets/ and .env; docs/deploying.md has the steps.
name: crowdbaro

x-common: &common
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging: { driver: local }

services:
  crowdbaro:
    <<: *common
    image: crowdbaro:0.2.0
    pull_policy: never
    build: { context: .., dockerfile: docker/Dockerfile, target: cpu }
    command:
      - run
      - /site/site.toml
      - --data-dir=/data
      - --host=0.0.0.0
      - --host-name=crowdbaro
      - --host-name=${CROWDBARO_NAME:?run prepare.sh first}
      - --tls-cert=/run/secrets/cert.pem
      - --tls-key=/run/secrets/key.pem
    init: true
    read_only: true
    cap_drop: [ALL]
    tmpfs: [/tmp]
    env_file: [{ path: secrets/passwords.env, required: false }]
    volumes: [./site:/site:ro, data:/data]
    secrets: [cert.pem, key.pem, mqtt-crowdbaro]
    ports: ["8080:8080"]

  mosquitto:
    <<: *common
    image: eclipse-mosquitto:2.0.22
    user: "1883:1883"
    entrypoint: [sh, /mosquitto/config/start.sh]
    volumes: [./mosquitto:/mosquitto/config:ro, mosquitto:/mosquitto/data]
    secrets: [cert.pem, key.pem, mqtt-crowdbaro, mqtt-subscriber, mqtt-radio]
    ports: ["8883:8883"]

  # These two have no login, so they get no port.
  prometheus:
    <<: *common
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../deploy/prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    secrets: [cert.pem, metrics-token]

  alertmanager:
    <<: *common
    image: prom/alertmanager:v0.28.1
    volumes: [./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro, alertmanager:/alertmanager]

  grafana:
    <<: *common
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana
      GF_SERVER_PROTOCOL: https
      GF_SERVER_CERT_FILE: /run/secrets/cert.pem
      GF_SERVER_CERT_KEY: /run/secrets/key.pem
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/crowdbaro.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/crowdbaro.yml:ro
      - ../deploy/grafana:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    secrets: [cert.pem, key.pem, grafana]
    ports: ["3000:3000"]

volumes: { data: {}, mosquitto: {}, prometheus: {}, alertmanager: {}, grafana: {} }

secrets:
  cert.pem: { file: secrets/cert.pem }
  key.pem: { file: secrets/key.pem }
  grafana: { file: secrets/grafana }
  metrics-token: { file: secrets/metrics-token }
  mqtt-crowdbaro: { file: secrets/mqtt-crowdbaro }
  mqtt-subscriber: { file: secrets/mqtt-subscriber }
  mqtt-radio: { file: secrets/mqtt-radio }
