image:
  # Build docker/Dockerfile, and push it where the cluster can pull it.
  repository: linalgd
  # Empty means the chart's appVersion. To pin a digest, write 0.1.0@sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 1
# A replica that is removed hands its matrices to the others, which need room for them. So upgrades and the autoscaler remove none
# unless this is true.
allowScaleDown: false

# GPUs for each replica. With 0, use the CPU image.
gpus: 1
resources:
  requests: {cpu: 4, memory: 32Gi}
  # The server takes a quarter of this limit for matrices, unless flags has host-memory. If the limit is exceeded, Kubernetes 1.28
  # and later kill the whole container, not just one worker, and every matrix that is not persisted is lost.
  limits: {memory: 32Gi}

# Any of the server's flags, without the dashes, as in {host-memory: 24GiB, streams: 8}. The server checks them when
# it starts. Keep host-memory well under the memory limit.
flags: {}
# More environment variables for the container, as in [{name: GOMAXPROCS, value: "7"}].
env: []

drain:
  # The time for the Service to stop sending requests to a pod that is stopping.
  delaySeconds: 5
  # The time after that for jobs and uploads to end.
  timeoutSeconds: 30
  # The time after that to write the matrices to the pod's volume, for the next pod. Allow for host-memory at the volume's speed.
  saveSeconds: 120

# Lets a pod read its StatefulSet's size. One that is scaled away then hands its matrices to the others, within timeoutSeconds.
# A pod's grace period is the sum of this time and those of drain, plus 10 s. It stops as soon as it is done.
handOver:
  enabled: true
  timeoutSeconds: 600

tokens:
  # If false, whoever can reach the Service can use it.
  enabled: true
  # A Secret of your own, with the token file under the key "tokens". For serviceMonitor it also needs the key "metrics-token",
  # holding one of that file's tokens that has role=metrics, with no line feed after it.
  existingSecret: ""
  # Or the file's text, with NAME TOKEN on each line. With neither, the tenant "default" gets a random token, which upgrades keep.
  # A token has 16 characters or more. For serviceMonitor, the chart adds a line for the name linalgd-metrics.
  text: ""

persistence:
  # A volume for each replica's persisted matrices, and for its others during a restart. It outlives the replica, and the release.
  # Kubernetes does not let these three settings change after the install. To grow a volume later, patch its claim.
  enabled: true
  size: 100Gi
  # Empty means the cluster's default.
  storageClass: ""

service:
  type: ClusterIP
  port: 8080
  annotations: {}
clusterDomain: cluster.local

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# This needs linalgd_queue_depth in the custom metrics API, as from prometheus-adapter. It starts from `replicas`.
autoscaling:
  enabled: false
  maxReplicas: 8
  # The mean number of waiting jobs for each replica, above which more are added.
  queueDepth: 4

# serviceMonitor and rules need the Prometheus operator. Set their labels to those that your Prometheus selects.
# With tokens, the ServiceMonitor sends one with role=metrics, which the dashboard's per-tenant panels need.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
rules:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar to find.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

runtimeClassName: ""
priorityClassName: ""
nodeSelector: {}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
affinity: {}
podAnnotations: {}
podLabels: {}
