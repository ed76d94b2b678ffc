# From the checkout's root:
#   docker build -f docker/Dockerfile -t linalgd .
#   docker build -f docker/Dockerfile -t linalgd:cpu --target cpu .
ARG GO_IMAGE=golang:1.26.8-bookworm
ARG CUDA_IMAGE=nvidia/cuda:13.5.0-devel-ubuntu24.04
# BASE_IMAGE's glibc must be at least as new as GO_IMAGE's.
ARG BASE_IMAGE=debian:12.12-slim

FROM ${GO_IMAGE} AS server
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    make build && strip bin/linalgd bin/linalg && build/licenses.sh /licenses bin/linalgd bin/linalg && cp LICENSE /licenses

FROM ${BASE_IMAGE} AS base
RUN echo 'linalgd:x:65532:65532::/nonexistent:/usr/sbin/nologin' >>/etc/passwd && echo 'linalgd:x:65532:' >>/etc/group && \
    install -d -o 65532 -g 65532 /var/lib/linalgd /var/cache/linalgd
# The CA certificates let a replica reach peers at https URLs.
COPY --from=server /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
ENV LINALGD_LISTEN=0.0.0.0:8080 XDG_CACHE_HOME=/var/cache
EXPOSE 8080
# The server answers only once its workers have started, so the check allows a start period.
HEALTHCHECK --interval=10s --timeout=6s --start-period=3m CMD ["linalgd", "health"]
ENTRYPOINT ["linalgd"]
LABEL org.opencontainers.image.title=linalgd org.opencontainers.image.licenses=Apache-2.0

FROM base AS cpu
RUN apt-get update && apt-get install --yes --no-install-recommends libopenblas0-pthread && rm -rf /var/lib/apt/lists/*
COPY --from=server /licenses /usr/share/doc/linalgd
COPY --from=server /src/bin/linalgd /src/bin/linalg /usr/local/bin/
ENV LINALGD_DEVICES=cpu
USER 65532:65532

FROM ${CUDA_IMAGE} AS toolkit
COPY docker/pick-cuda.sh /
RUN /pick-cuda.sh /usr/local/cuda /picked && mkdir -p /headers/lib64/stubs && \
    cp -RL /usr/local/cuda/include /headers/include && cp -L /usr/local/cuda/lib64/stubs/libcuda.so /headers/lib64/stubs

FROM server AS worker
COPY --from=toolkit /headers /usr/local/cuda
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    make cuda && strip bin/linalgd-cuda && build/licenses.sh /licenses bin/linalgd-cuda

FROM base AS gpu
COPY --from=toolkit /picked /usr/local/cuda/lib64
COPY --from=worker /licenses /usr/share/doc/linalgd
COPY --from=worker /src/bin/linalgd /src/bin/linalgd-cuda /src/bin/linalg /usr/local/bin/
# With LINALGD_DEVICES=gpu, a container that was given no GPU stops with an error; the default would quietly use the CPU.
# The utility capability provides NVML. Some clusters mount the driver under /usr/local/nvidia.
ENV LINALGD_DEVICES=gpu \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib:/usr/local/cuda/lib64 \
    CUDA_CACHE_PATH=/var/cache/linalgd/driver
# Fail the build, not the deployment, if this release of CUDA needs a library that was not copied, or a newer glibc.
RUN ! ldd /usr/local/cuda/lib64/* 2>&1 | grep -v libcuda.so | grep 'not found'
# This volume caches compiled kernels, so that a replaced worker need not compile them again.
VOLUME /var/cache/linalgd
USER 65532:65532
