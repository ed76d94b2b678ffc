# Goes on top of compose.yaml, on a machine with no GPU.
services:
  linalgd:
    image: linalgd:0.1.0-cpu
    build: {target: cpu}
    deploy: !reset {}
