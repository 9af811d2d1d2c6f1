{{- range $name, $own := include "crowdbaro.parts" . | fromYaml }}
{{- $labels := include "crowdbaro.labels" (list $.Release $name) }}
{{- $full := printf "%s-%s" $.Release.Name $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $full }}
  labels: {{- $labels | nindent 4 }}
spec:
  # Two at once would raise each alert twice, and only one can have the volume.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      priorityClassName: {{ quote $own.priorityClassName }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      tolerations:
        {{- range list "not-ready" "unreachable" }}
        - key: node.kubernetes.io/{{ . }}
          operator: Exists
          effect: NoExecute
          tolerationSeconds: {{ $own.evictAfterSeconds }}
        {{- end }}
        {{- if $own.gpu }}
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
        {{- end }}
      containers:
        - name: crowdbaro
          {{- $repository := required "say where you pushed the image, in image.repository" $.Values.image.repository }}
          image: "{{ $repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}{{ if $own.gpu }}-gpu{{ end }}"
          args:
            {{- if eq $name "hub" }}
            - hub
            {{- else }}
            - run
            - --area={{ $name }}
            {{- end }}
            - /site/site.toml
            - --data-dir=/data
            - --accounts-dir=/accounts
            - --host=0.0.0.0
            - --behind-proxy
            - --host-name={{ $full }}
            - --host-name={{ $full }}.{{ $.Release.Namespace }}.svc
            {{- with $.Values.ingress.domain }}
            - --host-name={{ $name }}.{{ . }}
            {{- end }}
          {{- with $own.passwordsSecret }}
          envFrom: [{ secretRef: { name: {{ quote . }} } }]
          {{- end }}
          ports: [{ name: http, containerPort: 8080 }]
          # Building a TensorRT engine takes minutes.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: {{ ternary 600 60 $own.gpu }}
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 4
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
          resources: {{ mergeOverwrite $own.resources (ternary (dict "limits" (dict "nvidia.com/gpu" 1)) dict $own.gpu) | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: site, mountPath: /site, readOnly: true }
            - { name: accounts, mountPath: /accounts, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: site
          projected:
            sources:
              - secret: { name: {{ $.Release.Name }}-site }
              {{- with $.Values.filesConfigMap }}
              - configMap: { name: {{ quote . }} }
              {{- end }}
        - name: accounts
          secret: { secretName: {{ required "the pages need accounts; name their Secret in accountsSecret" $.Values.accountsSecret | quote }} }
        - name: data
          persistentVolumeClaim: { claimName: {{ $full }} }
        - name: tmp
          emptyDir: {}
{{- end }}
