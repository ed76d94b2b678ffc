# linalgd on all of this node's GPUs, with Prometheus and Grafana. Every port is on loopback, so there is no password or token.
# compose.cpu.yaml and compose.shared.yaml go on top of this file.
name: linalgd

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

services:
  linalgd:
    <<: *confined
    image: linalgd:0.1.0
    pull_policy: build
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: gpu
      # These, and the variables without a value below, are taken from your shell if it has them.
      args: [GO_IMAGE, CUDA_IMAGE, BASE_IMAGE]
    environment:
      LINALGD_ALLOW_ANONYMOUS: "true"
      LINALGD_DATA_DIR: /var/lib/linalgd
      LINALGD_SAVE_TIMEOUT: 5m
      LINALGD_HOST_MEMORY:
      LINALGD_DEVICE_MEMORY:
      LINALGD_STREAMS:
      LINALGD_LOG_LEVEL:
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/var/lib/linalgd", "kernels:/var/cache/linalgd"]
    # Jobs have 30 s to drain, the matrices 5 minutes to be written out, and then the workers have to stop. It seldom takes as long.
    stop_grace_period: 340s
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/prometheus/prometheus.yaml, --storage.tsdb.path=/prometheus, --enable-feature=exemplar-storage]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yaml:ro,z
      - ./helm/linalgd/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro,z
      # There is no token until compose.shared.yaml mounts one here.
      - /dev/null:/etc/prometheus/metrics-token:ro
      - prometheus:/prometheus

  grafana:
    <<: *confined
    image: grafana/grafana:12.2.1
    depends_on: [prometheus]
    environment:
      # Whoever reaches the port can look, and there is no account to sign in to.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/linalgd.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    tmpfs: [/tmp]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/linalgd.yaml:ro,z
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/linalgd.yaml:ro,z
      - ./helm/linalgd/files/dashboard.json:/etc/grafana/dashboards/linalgd.json:ro,z
      - grafana:/var/lib/grafana

volumes:
  data:
  kernels:
  prometheus:
  grafana:
