# The site file, with its [areas]: --set-file site=site.toml
site: ""
# A ConfigMap of the files that it names, such as a plan or a lens file. They appear beside it.
filesConfigMap: ""
# A Secret with the key accounts.json, as `crowdbaro user add` writes it.
accountsSecret: ""

image:
  # Where you pushed the images. The GPU's has "-gpu" after its tag.
  repository: ""
  tag: ""
  pullSecrets: []

# Each page is reached as NAME.DOMAIN, where NAME is its area or "hub". The Ingress adds TLS.
ingress:
  domain: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# For every area. `areas.NAME` overrides it for one, and `hub` for the hub.
defaults:
  gpu: false
  # A Secret whose keys become the variables that password_env names.
  passwordsSecret: ""
  # Enough for eight 1080p cameras. There is no CPU limit, since throttling would delay alerts.
  resources:
    requests: { cpu: "2", memory: 1Gi }
    limits: { memory: 4Gi }
  storage: { size: 20Gi, className: "" }
  # How long a pod stays on a node that is lost. Kubernetes would wait 300 s.
  evictAfterSeconds: 10
  nodeSelector: {}
  priorityClassName: ""

areas: {}

hub:
  gpu: false
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { memory: 2Gi }
  storage: { size: 1Gi }
