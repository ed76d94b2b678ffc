#!/usr/bin/env bash
# Runs the CUDA conformance suite under each of compute-sanitizer's tools in turn, and fails if one finds an error.
set -euo pipefail
suite=("${1:?usage: sanitize.sh bin/device.test [FLAGS]}" -test.short -test.run Conformance -test.parallel 1 "${@:2}")

check() {
	echo "== $1"
	compute-sanitizer --error-exitcode 1 --tool "$@"
}

# The libraries' kernels are NVIDIA's to answer for. Ours are those whose names end in a dtype.
ours=(--kernel-name 'regex=_(float32|float64|complex64|complex128)$')
check memcheck "${ours[@]}" "${suite[@]}"

# This one has to follow every kernel, or it would not see what the others write.
check initcheck "${suite[@]}"

# This one watches the shared memory of one block, and takes milliseconds over each launch. So it is spared the kernels that
# have none, and the test of 32 streams at once, which it does not get through.
unshared='regex=^(copy|fill|shift|gather|pack|scan|draw|total|compare|project_columns|swap_rows|split|trsm_each|permute_each)_'
check racecheck "${ours[@]}" --kernel-name-exclude "$unshared" "${suite[@]}" -test.skip Conformance/Streams
