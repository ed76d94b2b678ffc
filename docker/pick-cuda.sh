#!/bin/sh
# Usage: pick-cuda.sh TOOLKIT FOLDER
# Copies the libraries that the GPU worker loads, under their versioned names. The driver's libraries come from the node.
set -eu
mkdir -p "$2"
for library in cublas cublasLt cusolver cusparse nvJitLink nvrtc nvrtc-builtins; do
	name=$(find "$1/lib64/" -maxdepth 1 -name "lib$library.so.*" | sort | head -n 1)
	if [ -z "$name" ]; then
		echo "There is no lib$library in $1/lib64. CUDA_IMAGE must be a devel image of CUDA 12 or 13." >&2
		exit 1
	fi
	cp -L "$name" "$2"
done
