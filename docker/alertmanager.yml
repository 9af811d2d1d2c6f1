# These are for whoever keeps the system running. Alerts about the crowd don't come this way.
route:
  receiver: technicians
  group_by: [alertname]
  group_wait: 5s
  group_interval: 1m
  repeat_interval: 30m
receivers:
  # Nobody is told until this has an email_configs, a webhook_configs or the like.
  - name: technicians
