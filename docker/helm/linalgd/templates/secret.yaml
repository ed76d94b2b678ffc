{{- $own := print (include "linalgd.name" .) "-tokens" }}
{{- if and (not .Values.tokens.enabled) (or .Values.tokens.text .Values.tokens.existingSecret) }}
{{- fail "tokens are given, but tokens.enabled is false, so they would not be asked for" }}
{{- else if and .Values.tokens.text .Values.tokens.existingSecret }}
{{- fail "tokens.text and tokens.existingSecret cannot both be set" }}
{{- else if .Values.tokens.existingSecret }}
{{- $madeBy := lookup "v1" "Secret" .Release.Namespace $own | dig "metadata" "annotations" "meta.helm.sh/release-name" "" }}
{{- if and (eq .Values.tokens.existingSecret $own) (eq $madeBy .Release.Name) }}
{{- fail "tokens.existingSecret names this release's own Secret, which Helm would then delete. Copy it to another name." }}
{{- end }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace .Values.tokens.existingSecret }}
{{- if and .Values.serviceMonitor.enabled $existing (not (dig "data" "metrics-token" "" $existing)) }}
{{- fail (printf "serviceMonitor.enabled needs the key metrics-token in the Secret %s, holding a token that has role=metrics under its key tokens" .Values.tokens.existingSecret) }}
{{- end }}
{{- else if .Values.tokens.enabled }}
{{- $current := lookup "v1" "Secret" .Release.Namespace $own | dig "data" dict }}
{{- $metricsToken := get $current "metrics-token" | b64dec | default (randAlphaNum 40) }}
{{- /* Prometheus's line is removed here and added again below, so that it appears once, and only with a ServiceMonitor. */}}
{{- $currentTokens := regexReplaceAll `(?m)^linalgd-metrics .*\n?` (get $current "tokens" | b64dec) "" }}
{{- $tokens := .Values.tokens.text | default $currentTokens | default (printf "default %s\n" (randAlphaNum 40)) }}
{{- if regexMatch `(?m)^[ \t]*[A-Za-z0-9]\S*[ \t]+\S{1,15}(\s|$)` $tokens }}
{{- fail "a token has under 16 characters, so the server would not start: make one with `openssl rand -hex 24`, and give it in tokens.text" }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
{{- $tokens = printf "%s\nlinalgd-metrics %s role=metrics\n" (trimSuffix "\n" $tokens) $metricsToken }}
{{- end -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $own }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "linalgd.labels" . | nindent 4 }}
data:
  tokens: {{ b64enc $tokens }}
  {{- if .Values.serviceMonitor.enabled }}
  metrics-token: {{ b64enc $metricsToken }}
  {{- end }}
{{- end }}
