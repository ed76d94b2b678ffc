#!/bin/sh
# On a machine with a driver but no toolkit, fetches cuBLAS, cuSOLVER and NVRTC to where the GPU worker looks last.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)

# The newest release that both the driver and the card can run. CUDA 13 dropped cards before capability 7.5.
newest=$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA.*Version: *\([0-9][0-9.]*\).*/\1/p' | head -n 1)
oldest_card=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | sort -n | head -n 1)
case ${newest:=12.9} in
1[3-9].*) [ "${oldest_card:-75}" -ge 75 ] || newest=12.9 ;;
esac
major=${newest%%.*}
[ "$major" -ge 12 ] || exit 0 # The server says which driver to install.
[ "$major" -le 13 ] || major=13

has() {
	PATH=$PATH:/sbin ldconfig -p 2>/dev/null | grep -q "$1" && return 0
	for home in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${CONDA_PREFIX:-}" /usr/local/cuda /opt/cuda; do
		[ -n "$home" ] && { [ -e "$home/lib64/$1" ] || [ -e "$home/lib/$1" ]; } && return 0
	done
	for folder in $(echo "${LD_LIBRARY_PATH:-}" | tr : ' '); do
		[ -e "$folder/$1" ] && return 0
	done
	return 1
}

for usable in $major 12; do
	has "libcublas.so.$usable" && has "libcusolver.so.$((usable - 1))" && has "libnvrtc.so.$usable" && exit 0
done
"$root/build/conda-forge.sh" "$root/.tools/cuda-libraries" "cuda-version=$major.*,<=$newest" libcublas libcusolver cuda-nvrtc || {
	echo "Install the CUDA $major toolkit, for cuBLAS, cuSOLVER and NVRTC, or install micromamba and run this again." >&2
	exit 1
}
