//go:build cuda

package cuda

// The primitives that the blocked LU is made of. Their kernels are in getf2.cu. A block has `threads` threads, one for each
// row of the panel, and swaps rows in `tile` columns at a time.

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// PanelWidth is the blocked LU's panel width, or 0 to use cuSOLVER's LU. The sizes were measured on an H100, and are about the
// same in every dtype. A narrow panel shortens the critical path of a small matrix, and a wide one makes the products of a
// large matrix efficient.
func (s *stream) PanelWidth(rows, cols int) int {
	switch steps := min(rows, cols); {
	case !s.uses.blockedLU || rows > s.maxResidentBlocks()*threads || steps < 768:
		return 0
	case steps < 6144:
		return 128
	case steps < 10240:
		return 256
	default:
		return device.MaxPanelWidth
	}
}

func (s *stream) Getf2(panel device.Matrix, first int, pivots device.View) {
	rows, cols := panel.Dims()
	// Each row needs a thread. More blocks than that still help, by swapping rows in the panel's other columns.
	neededBlocks, usefulBlocks := ceilDiv(rows-first, threads), cols/tile
	if limit := s.clusterLimit(panel.View.DType); neededBlocks <= limit {
		// A lone block would be no cluster, and the kernel is written for one.
		blocks := max(2, neededBlocks, min(usefulBlocks, limit))
		s.launchAs(shape(blocks, 1, lib.Cluster), "getf2_cluster", panel.View, uint64(first), pointer(pivots))
		return
	}
	round := s.takeRounds(device.Getf2Width(panel.View.DType))
	blocks := max(neededBlocks, min(usefulBlocks, s.maxResidentBlocks()))
	s.launchAs(shape(blocks, 1, lib.Cooperative), "getf2", panel.View,
		uint64(first), pointer(pivots), uint64(s.mailboxes.memory.address), round)
}

// clusterLimit is the most blocks that can factor a panel as one cluster. It asks the driver, since a small MIG instance
// cannot start eight. It is 0 if the card cannot start two, or the driver will not say.
func (s *stream) clusterLimit(dtype array.DType) int {
	limit, known := s.clusterLimits[dtype]
	if known || s.uses.clusterSize == 0 {
		return limit
	}
	l := shape(s.uses.clusterSize, 1, lib.Cluster)
	if l.Function = s.function(kernelKey{"getf2_cluster", dtype}); l.Function == 0 {
		return 0
	}
	if size, status := s.MaxClusterSize(l); status == 0 && size >= 2 {
		limit = min(size, s.uses.clusterSize)
	}
	s.clusterLimits[dtype] = limit
	return limit
}

func (s *stream) Laswp(a device.Matrix, pivots device.View) {
	s.launch("laswp", grid{ceilDiv(a.View.Rows, tile), 1}, a.View, pointer(pivots), uint64(pivots.Rows))
}
