#!/usr/bin/env bash
# Runs the CUDA conformance suite under each of compute-sanitizer's tools in turn, and fails if one finds an error.
set -euo pipefail
suite=${1:?usage: sanitize.sh bin/device.test [FLAGS]}
flags=("${@:2}")

# The libraries' kernels are NVIDIA's to answer for. Ours are those whose names end in a dtype. initcheck has to follow every
# kernel, since it would not see what the others write.
ours=(--kernel-name 'regex=_(float32|float64|complex64|complex128)$')
check() {
	echo "== $1"
	compute-sanitizer --tool "$@" --error-exitcode 1 "$suite" -test.short -test.run Conformance -test.parallel 1 "${flags[@]}"
}
check memcheck "${ours[@]}"
check initcheck
# racecheck watches only shared memory, which these do not use, and takes milliseconds over each launch.
check racecheck "${ours[@]}" --kernel-name-exclude 'regex=^(copy|fill|shift|gather|pack|scan|draw|total|compare|project_columns)_'
