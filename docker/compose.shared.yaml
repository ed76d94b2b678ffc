# Goes on top of compose.yaml, and opens linalgd to callers on other machines who have a token.
# Prometheus and Grafana stay on loopback.
services:
  linalgd:
    environment:
      LINALGD_ALLOW_ANONYMOUS: "false"
      LINALGD_TOKEN_FILE: /etc/linalgd/tokens
    ports: !override ["8080:8080"]
    volumes:
      # Mount the folder, not the file. An editor saves by replacing the file, and a mounted file would keep the old tokens.
      - type: bind
        source: ${LINALGD_TOKEN_DIR:?set it to a folder with a file called tokens, which user 65532 can read}
        target: /etc/linalgd
        read_only: true
        bind: {selinux: z}

  prometheus:
    volumes:
      # Prometheus gets only its own token, not the folder with every tenant's.
      - type: bind
        source: ${LINALGD_TOKEN_DIR}/metrics-token
        target: /etc/prometheus/metrics-token
        read_only: true
        bind: {selinux: z, create_host_path: false}
