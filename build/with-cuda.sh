#!/bin/sh
# Usage: with-cuda.sh COMMAND...
# Runs a Go command with cgo pointed at cuda.h and a libcuda.so to link to. Neither needs a GPU.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
case $(uname -m) in
aarch64) target=sbsa-linux platform=linux-aarch64 ;;
*) target=x86_64-linux platform=linux-64 ;;
esac

# Sets include and link if the folder has the header of CUDA 12 or later, and the driver's library or its stub.
try() {
	for home in "$1" "$1/targets/$target"; do
		include=$home/include
		grep -Eqs '^#define CUDA_VERSION +1[2-9][0-9]{3}' "$include/cuda.h" || continue
		for link in "$home/lib64/stubs" "$home/lib/stubs" "$home/lib/$(uname -m)-linux-gnu/stubs" "$home/lib/$(uname -m)-linux-gnu"; do
			[ -e "$link/libcuda.so" ] && return 0
		done
	done
	return 1
}

installed() {
	nvcc=$(command -v nvcc || true)
	for candidate in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${nvcc%/bin/nvcc}" "${CONDA_PREFIX:-}" /usr/local/cuda /opt/cuda /usr; do
		[ -n "$candidate" ] && try "$candidate" && return 0
	done
	return 1
}

# A worker that is built with the oldest header runs on every later driver.
fetched() {
	"$root/build/conda-forge.sh" "$root/.tools/cuda-header" "cuda-cudart-dev_$platform=12.0" "cuda-driver-dev_$platform=12.0" &&
		try "$root/.tools/cuda-header"
}

if ! installed && ! fetched; then
	cat >&2 <<TEXT
The GPU worker needs cuda.h from CUDA 12 or 13, and none was found. Either:
  - install the CUDA toolkit, and set CUDA_HOME if it is not in /usr/local/cuda; or
  - install micromamba or conda, with which the header is fetched from conda-forge.
TEXT
	exit 1
fi

export CGO_ENABLED=1
export CGO_CFLAGS="'-I$root/build/include' '-I$include' -Wno-deprecated-declarations ${CGO_CFLAGS:--O2}"
export CGO_LDFLAGS="'-L$link' ${CGO_LDFLAGS:-}"
exec "$@"
