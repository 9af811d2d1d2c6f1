{{/* Each area, and the hub, with its settings. */}}
{{- define "crowdbaro.parts" -}}
{{- $site := fromToml (required "give the site file: --set-file site=site.toml" .Values.site) -}}
{{- if $site.Error }}{{ fail "the site file is not TOML; run `crowdbaro check`" }}{{ end -}}
{{- if not $site.areas }}{{ fail "the site has no areas; run `crowdbaro areas --write`" }}{{ end -}}
{{- if not (dig "mqtt" "url" "" $site) }}{{ fail "areas share a broker, so the site needs [mqtt] url" }}{{ end -}}
{{- if gt (len .Release.Name) 38 }}{{ fail "a release's name is at most 38 characters" }}{{ end -}}
{{- range $name, $_ := .Values.areas -}}
{{- if not (hasKey $site.areas $name) }}{{ fail (printf "areas.%s: the site has no such area" $name) }}{{ end -}}
{{- end -}}
{{- $parts := dict "hub" (mergeOverwrite (deepCopy .Values.defaults) .Values.hub) -}}
{{- range $name, $_ := $site.areas -}}
{{- $_ := set $parts $name (mergeOverwrite (deepCopy $.Values.defaults) (get $.Values.areas $name | default dict)) -}}
{{- end -}}
{{- toYaml $parts -}}
{{- end -}}

{{/* Takes a list of the release and a part's name. */}}
{{- define "crowdbaro.labels" -}}
app.kubernetes.io/name: crowdbaro
app.kubernetes.io/instance: {{ (first .).Name | quote }}
app.kubernetes.io/component: {{ last . | quote }}
{{- end -}}
