{{- $parts := include "crowdbaro.parts" . | fromYaml }}
{{- range $name, $_ := $parts }}
{{- $labels := include "crowdbaro.labels" (list $.Release $name) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports: [{ name: http, port: 8080, targetPort: http }]
{{- end }}
{{- with $domain := .Values.ingress.domain }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $.Release.Name }}
  labels: {{- include "crowdbaro.labels" (list $.Release "site") | nindent 4 }}
  annotations: {{ toJson $.Values.ingress.annotations }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: ["*.{{ $domain }}"]
      secretName: {{ required "passwords need TLS; name a certificate's Secret in ingress.tlsSecret" $.Values.ingress.tlsSecret | quote }}
  rules:
    {{- range $name, $_ := $parts }}
    - host: {{ $name }}.{{ $domain }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ $.Release.Name }}-{{ $name }}, port: { name: http } }
    {{- end }}
{{- end }}
