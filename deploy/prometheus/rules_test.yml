# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 5s
tests:
  - name: Brief troubles ring nobody
    interval: 5s
    input_series:
      - { series: 'up{job="crowdbaro"}', values: 1 0 0 1x60 }
      - { series: crowdbaro_ticking, values: 1x60 }
      - { series: 'crowdbaro_alert_level{zone="front",kind="blind"}', values: 0 2 2 2 0x60 }
      - { series: 'crowdbaro_alert_level{zone="front",kind="pressure"}', values: 2x60 }
      - { series: crowdbaro_events_undelivered, values: 0 1 1 0x60 }
      - { series: crowdbaro_broker_connected, values: 1x60 }
      - { series: 'crowdbaro_receiver_waiting{receiver="phones"}', values: 0 3 1 0x60 }
      - { series: crowdbaro_store_writable, values: 1x60 }
      - { series: 'crowdbaro_camera_up{camera="mast"}', values: 1 0x10 1x50 }
    promql_expr_test:
      - { expr: 'max_over_time(ALERTS{alertstate="firing"}[4m])', eval_time: 4m, exp_samples: [] }

  - name: One service is dead and one hangs
    interval: 5s
    input_series:
      - { series: 'up{job="crowdbaro",instance="a"}', values: 1 0x10 }
      - { series: 'up{job="crowdbaro",instance="b"}', values: 1x10 }
      - { series: 'crowdbaro_ticking{job="crowdbaro",instance="b"}', values: 1 0x10 }
    alert_rule_test:
      - alertname: CrowdbaroDown
        eval_time: 20s
        exp_alerts:
          - exp_labels: { severity: critical, job: crowdbaro, instance: a }
            exp_annotations: &down { summary: "crowdbaro is down or hangs, so its ground isn't watched." }
          - exp_labels: { severity: critical, job: crowdbaro, instance: b }
            exp_annotations: *down

  - name: Nothing is scraped at all
    alert_rule_test:
      - alertname: CrowdbaroDown
        eval_time: 20s
        exp_alerts: [{ exp_labels: { severity: critical, job: crowdbaro }, exp_annotations: *down }]

  - name: Lasting troubles ring, once for an area and its hub
    interval: 5s
    input_series:
      - { series: 'crowdbaro_alert_level{zone="front",kind="blind",instance="area"}', values: 1x30 }
      - { series: 'crowdbaro_alert_level{zone="front",kind="blind",instance="hub"}', values: 1x30 }
      - { series: 'crowdbaro_events_undelivered{instance="area"}', values: 2x30 }
      - { series: 'crowdbaro_broker_connected{instance="hub"}', values: 0x30 }
      - { series: 'crowdbaro_receiver_waiting{receiver="phones"}', values: 1x30 }
      - { series: crowdbaro_store_writable, values: 0x30 }
      - { series: 'crowdbaro_camera_up{camera="mast"}', values: 0x30 }
    alert_rule_test:
      - alertname: CrowdbaroZoneBlind
        eval_time: 30s
        exp_alerts:
          - exp_labels: { severity: critical, zone: front }
            exp_annotations: { summary: The zone front isn't fully measured. }
      - alertname: CrowdbaroAlertsUndelivered
        eval_time: 15s
        exp_alerts:
          - exp_labels: { severity: critical, instance: area }
            exp_annotations: &undelivered { summary: Alerts aren't reaching the broker. }
          - exp_labels: { severity: critical, instance: hub }
            exp_annotations: *undelivered
      - alertname: CrowdbaroReceiverBehind
        eval_time: 30s
        exp_alerts:
          - exp_labels: { severity: critical, receiver: phones }
            exp_annotations: { summary: Alerts aren't reaching phones. }
      - alertname: CrowdbaroDiskFails
        eval_time: 30s
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "The disk can't be written, so the record has gaps." }
      - alertname: CrowdbaroCameraDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, camera: mast }
            exp_annotations: { summary: The camera mast isn't measuring. }
