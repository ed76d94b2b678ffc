{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "linalgd.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "linalgd.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "linalgd.selector" . | nindent 6 }}
      app.kubernetes.io/component: peers
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if .Values.tokens.enabled }}
      authorization:
        credentials: {name: {{ include "linalgd.secret" . | quote }}, key: metrics-token}
      {{- end }}
      relabelings:
        # Label by pod name: unlike the address it survives a restart, and it is the node name that appears in ids and errors.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
        - {action: replace, replacement: {{ include "linalgd.job" . }}, targetLabel: job}
{{- end }}
{{- if .Values.rules.enabled }}
{{- if not .Values.serviceMonitor.enabled }}
{{- fail "rules.enabled needs serviceMonitor.enabled, which gives the series the labels that the rules select" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "linalgd.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "linalgd.labels" . | fromYaml) .Values.rules.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "job=\"linalgd\"" (printf "job=%q" (include "linalgd.job" .)) | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "linalgd.name" . }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "linalgd.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  linalgd.json: {{ .Files.Get "files/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
