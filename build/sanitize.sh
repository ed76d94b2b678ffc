#!/usr/bin/env bash
# Runs the CUDA conformance suite under each of compute-sanitizer's tools in turn, and fails if one finds an error.
set -euo pipefail
suite=("${1:?usage: sanitize.sh bin/device.test [FLAGS]}" -test.short -test.run Conformance -test.parallel 1 "${@:2}")

check() {
	echo "== $1"
	compute-sanitizer --error-exitcode 1 --tool "$@"
}

# The libraries' kernels are NVIDIA's to answer for. Ours are in a namespace of their own.
ours=(--kernel-name kns=linalgd)
check memcheck "${ours[@]}" "${suite[@]}"

# This one has to follow every kernel, or it would not see what the others write. It still misses the stores of cuBLAS's int8
# kernels for Hopper, so -poison writes to their results first.
check initcheck "${suite[@]}" -poison

# This one watches the shared memory of one block, and takes milliseconds over each launch. So it is spared the kernels that have none,
# and these tests:
# - 32 streams at once, which it does not get through;
# - the longer ones of the two-stage eigensolver, and of products in integers, whose kernels the shorter ones also reach;
# - the streamed factorizations, which have no kernel of their own.
slow='Conformance/(Streams|TwoStage(Hard|Large|Accuracy|Corrupted|AtOnce)|Ozaki(Blocks|Factorizations|LongSum|Rounds|.*Tiles)|Streamed)'
# The pattern is matched against mangled names, in which I starts the template arguments and Lb1 is true.
unshared='regex=linalgd[0-9]+(copy|fill|add_diagonal|gather|pack|scan|random|add_partial|compare_probesI|multiply_probe(_batched)?ILb1|laswp|split|trsm|move|insert|mark|count|list|search|add_inner|secular|exact_weights|rotate|magnitudes|residues|reconstruct)'
# racecheck 2025.3 makes cuBLAS's int8 kernels for Hopper fail with an illegal address if its filter leaves them out.
check racecheck "${ours[@]}" --kernel-name kns=xmma_gemm_i8 --kernel-name-exclude "$unshared" "${suite[@]}" -test.skip "$slow"
