# A Secret, since cameras' addresses may hold passwords. A change reaches running pods, and restarts none.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-site
  labels: {{- include "crowdbaro.labels" (list .Release "site") | nindent 4 }}
data:
  site.toml: {{ .Values.site | b64enc | quote }}
