package cuda

import (
	"fmt"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// Compute capabilities, with 90 for 9.0.
const (
	// volta is the first with the relaxed loads and stores that our kernels use.
	volta = 70
	// turing is the oldest that CUDA 13 supports.
	turing = 75
	// ampere is the first whose tensor cores take bfloat16.
	ampere = 80
	// hopper is the first with clusters, and the one on which the blocked LU has been measured against cuSOLVER.
	hopper = 90
)

// attributes is what the driver says of a card.
type attributes struct {
	model                       string
	capability, multiprocessors int
	// Some virtual GPUs lack these.
	memoryPools, cooperativeLaunch bool
}

// features is which of the optional paths a card takes.
type features struct {
	// memoryPools is whether memory is allocated in a stream's order. Without it, freeing waits for the stream.
	memoryPools bool
	// blockedLU is whether large matrices are factored by our LU, and not by cuSOLVER's.
	blockedLU bool
	// clusterSize is the most blocks that may factor a short panel as one cluster, or 0 if the card has no clusters.
	clusterSize int
	// twoStage is whether large Hermitian eigenproblems go to our solver, and not to cuSOLVER's.
	twoStage bool
	// bfloat16 is whether the tensor cores take bfloat16.
	bfloat16 bool
	// zeroStride is whether a strided batch may share a matrix by a stride of 0. On capability 12.0 and 12.1, cuBLAS then
	// reads out of bounds, from CUDA 13.0 Update 2.
	zeroStride bool
}

// maxClusterSize is MAX_CLUSTER_SIZE in pivot_search.cuh.
const maxClusterSize = 8

// chooseFeatures decides from a card's attributes and the version of NVRTC.
func chooseFeatures(card attributes, nvrtc string) features {
	uses := features{
		memoryPools: card.memoryPools, blockedLU: card.capability == hopper && card.cooperativeLaunch,
		bfloat16: card.capability >= ampere, zeroStride: card.capability/10 != 12,
	}
	// The two-stage solver has been measured on an H200, and an H100 is the same chip. The H20 and the H800 have its capability, but a
	// far lower rate in double precision. A part of a card, under MIG or MPS, has another balance of arithmetic and memory.
	const wholeCard = 114 // the multiprocessors of an H100 PCIe
	uses.twoStage = uses.blockedLU && card.multiprocessors >= wholeCard && !strings.Contains(card.model, "MIG") &&
		(strings.Contains(card.model, "H100") || strings.Contains(card.model, "H200"))
	// NVRTC 12.0 lacks the instructions for clusters.
	if uses.blockedLU && nvrtc != "12.0" {
		uses.clusterSize = maxClusterSize
	}
	return uses
}

// launches reports whether a card with these features has any use for a kernel.
func (f features) launches(kernel string) bool {
	switch kernel {
	case "getf2", "laswp":
		return f.blockedLU
	case "getf2_cluster":
		return f.clusterSize > 0
	case "geqr2", "inner_products", "add_inner_products", "hb2st", "block_reflectors", "apply_block_reflectors",
		"stebz", "secular_roots", "exact_weights", "secular_norms", "secular_vectors", "rotate_rows":
		return f.twoStage
	case "split_bf16x3":
		return f.blockedLU && f.bfloat16
	default:
		return true
	}
}

// usableMajors lists the CUDA releases that a driver and a card can run, newest first.
func usableMajors(driverVersion int, model string, capability int) ([]int, error) {
	switch {
	case capability < volta:
		return nil, problem.New(problem.NoDevice, "the %s has compute capability %d.%d, but 7.0 (Volta) or later is needed",
			model, capability/10, capability%10).WithHint("Name the other cards in --devices, or use --devices cpu.")
	case driverVersion < 12000:
		return nil, problem.New(problem.NoDevice, "the driver supports CUDA %s, but 12 or later is needed", formatVersion(driverVersion)).
			WithHint("Install NVIDIA driver 525 or later.")
	case driverVersion < 13000 || capability < turing:
		return []int{12}, nil
	default:
		return []int{13, 12}, nil
	}
}

func formatVersion(version int) string { return fmt.Sprintf("%d.%d", version/1000, version%1000/10) }
