{{- $name := include "linalgd.name" . -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "linalgd.labels" . | nindent 4 }}
spec:
  {{- with include "linalgd.replicas" . }}
  replicas: {{ . }}
  {{- end }}
  serviceName: {{ $name }}-peers
  # Replicas start together, but are upgraded one at a time. minReadySeconds gives the others time to find each new pod in DNS.
  podManagementPolicy: Parallel
  minReadySeconds: 30
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {{- include "linalgd.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "linalgd.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- $handOver := .Values.handOver.enabled | ternary .Values.handOver.timeoutSeconds 0 }}
      terminationGracePeriodSeconds: {{ add .Values.drain.delaySeconds .Values.drain.timeoutSeconds .Values.drain.saveSeconds $handOver 10 }}
      automountServiceAccountToken: {{ .Values.handOver.enabled }}
      {{- if .Values.handOver.enabled }}
      serviceAccountName: {{ $name }}
      {{- end }}
      # Service links add variables that start with LINALGD_, which the server would take for flags.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- range $key := list "imagePullSecrets" "runtimeClassName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: linalgd
          image: {{ print .Values.image.repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --listen=0.0.0.0:8080
            - --node=$(POD_NAME)
            - --peer-service=http://{{ $name }}-peers.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}.
            - --drain-delay={{ int .Values.drain.delaySeconds }}s
            - --drain-timeout={{ int .Values.drain.timeoutSeconds }}s
            - --save-timeout={{ int .Values.drain.saveSeconds }}s
            {{- if .Values.handOver.enabled }}
            - --statefulset={{ $name }}
            - --hand-over-timeout={{ int .Values.handOver.timeoutSeconds }}s
            {{- end }}
            {{- if not (hasKey .Values.flags "devices") }}
            - --devices={{ gt (int .Values.gpus) 0 | ternary "gpu" "cpu" }}
            {{- end }}
            {{- if .Values.tokens.enabled }}
            - --token-file=/etc/linalgd/tokens
            {{- else }}
            - --allow-anonymous
            {{- end }}
            {{- if not (or .Values.tokens.enabled (hasKey .Values.flags "allowed-hosts")) }}
            - --allowed-hosts={{ $name }}.{{ .Release.Namespace }},*.svc.{{ .Values.clusterDomain }}
            {{- end }}
            {{- if .Values.persistence.enabled }}
            - --data-dir=/var/lib/linalgd
            {{- end }}
            {{- range $flag, $value := .Values.flags }}
            {{- if has $flag (list "listen" "node" "peers" "peer-service" "drain-delay" "drain-timeout" "save-timeout" "hand-over-timeout" "statefulset" "token-file" "allow-anonymous" "data-dir" "tls-cert" "tls-key") }}
            {{- fail (printf "flags.%s cannot be set: the chart sets the addresses and node names itself. Use the values drain, handOver, tokens and persistence, and put TLS on the ingress" $flag) }}
            {{- end }}
            - {{ printf "--%s=%s" $flag (kindIs "string" $value | ternary $value (toJson $value)) | quote }}
            {{- end }}
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          # The server answers only once its workers have started.
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 3}
          # Liveness ignores the devices: the server replaces broken workers itself, and a restart would interrupt every job.
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          {{- $gpus := gt (int .Values.gpus) 0 | ternary (dict "limits" (dict "nvidia.com/gpu" .Values.gpus)) dict }}
          resources: {{- merge $gpus (.Values.resources | default dict) | toYaml | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: kernels, mountPath: /var/cache/linalgd}
            {{- if .Values.tokens.enabled }}
            - {name: tokens, mountPath: /etc/linalgd, readOnly: true}
            {{- end }}
            {{- if .Values.persistence.enabled }}
            - {name: data, mountPath: /var/lib/linalgd}
            {{- end }}
      volumes:
        - {name: kernels, emptyDir: {}}
        {{- if .Values.tokens.enabled }}
        - name: tokens
          secret: {secretName: {{ include "linalgd.secret" . | quote }}, defaultMode: 0440, items: [{key: tokens, path: tokens}]}
        {{- end }}
  {{- if .Values.persistence.enabled }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ .Values.persistence.size | quote }}}}
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
  {{- end }}
