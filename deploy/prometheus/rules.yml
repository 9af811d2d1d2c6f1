groups:
  - name: crowdbaro
    rules:
      - alert: CrowdbaroDown
        expr: up{job="crowdbaro"} == 0 or crowdbaro_ticking == 0 or absent(up{job="crowdbaro"})
        for: 15s
        labels: { severity: critical }
        annotations:
          summary: crowdbaro is down or hangs, so its ground isn't watched.

      - alert: CrowdbaroZoneBlind
        expr: max by (zone) (crowdbaro_alert_level{kind="blind"}) > 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: The zone {{ $labels.zone }} isn't fully measured.

      - alert: CrowdbaroAlertsUndelivered
        expr: crowdbaro_events_undelivered > 0 or crowdbaro_broker_connected == 0
        for: 15s
        labels: { severity: critical }
        annotations:
          summary: Alerts aren't reaching the broker.

      - alert: CrowdbaroReceiverBehind
        expr: max by (receiver) (crowdbaro_receiver_waiting) > 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: Alerts aren't reaching {{ $labels.receiver }}.

      - alert: CrowdbaroDiskFails
        expr: crowdbaro_store_writable == 0
        for: 30s
        labels: { severity: warning }
        annotations:
          summary: The disk can't be written, so the record has gaps.

      - alert: CrowdbaroCameraDown
        expr: min by (camera) (crowdbaro_camera_up) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The camera {{ $labels.camera }} isn't measuring.
