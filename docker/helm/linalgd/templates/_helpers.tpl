{{/* A Service's name must start with a letter, and a StatefulSet's name must be short enough for its pods' and revisions' suffixes. */}}
{{- define "linalgd.name" -}}
{{- $name := contains "linalgd" .Release.Name | ternary .Release.Name (print .Release.Name "-linalgd") -}}
{{- regexMatch "^[a-z]" $name | ternary $name (print "linalgd-" .Release.Name) | replace "." "-" | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "linalgd.selector" -}}
app.kubernetes.io/name: linalgd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "linalgd.labels" -}}
{{ include "linalgd.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "linalgd.secret" -}}
{{ .Values.tokens.existingSecret | default (print (include "linalgd.name" .) "-tokens") }}
{{- end -}}

{{/* The Prometheus job label. It is unique to the release, so that the release's alerts match only its own pods. */}}
{{- define "linalgd.job" -}}
linalgd/{{ .Release.Namespace }}/{{ include "linalgd.name" . }}
{{- end -}}

{{/* The number of replicas. With autoscaling it is the current number, or empty if the cluster cannot be asked. */}}
{{- define "linalgd.replicas" -}}
{{- $live := lookup "apps/v1" "StatefulSet" .Release.Namespace (include "linalgd.name" .) | dig "spec" "replicas" 0 | int -}}
{{- $min := int .Values.replicas -}}
{{- $max := .Values.autoscaling.enabled | ternary .Values.autoscaling.maxReplicas $min | int -}}
{{- if and .Values.autoscaling.enabled (or (lt $min 1) (gt $min $max)) -}}
{{- fail "with autoscaling, replicas must be from 1 to autoscaling.maxReplicas" -}}
{{- else if and (gt $live $max) (not .Values.allowScaleDown) -}}
{{- fail (printf "this would go from %d replicas to %d. The replicas that stay would have to hold the matrices of those that go. Keep %d replicas, or set allowScaleDown=true" $live $max $live) -}}
{{- else if not .Values.autoscaling.enabled -}}
{{- $min -}}
{{- else if $live -}}
{{- $live -}}
{{- end -}}
{{- end -}}
