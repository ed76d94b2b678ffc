apiVersion: v1
kind: Service
metadata:
  name: {{ include "linalgd.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "linalgd.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "linalgd.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
# The replicas find each other by this Service's SRV records. It lists pods that are not ready, since those still serve their matrices.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "linalgd.name" . }}-peers
  namespace: {{ .Release.Namespace }}
  labels: {{- include "linalgd.labels" . | nindent 4 }}
    app.kubernetes.io/component: peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "linalgd.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
