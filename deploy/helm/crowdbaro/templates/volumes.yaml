{{- range $name, $own := include "crowdbaro.parts" . | fromYaml }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- include "crowdbaro.labels" (list $.Release $name) | nindent 4 }}
  annotations:
    # It holds the event's record, so it outlasts its area and the release.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $own.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote $own.storage.size }} }
{{- end }}
