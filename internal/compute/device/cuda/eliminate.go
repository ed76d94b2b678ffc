//go:build cuda

package cuda

import (
	"math"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// maxClusterSize is CLUSTER in elect.cu.
const maxClusterSize = 8

// largestCluster asks the driver, since a small MIG instance cannot start eight blocks as a cluster. Where it cannot start
// two, or the driver will not say, the answer is 0 and the cooperative kernel factors every panel.
func (d *Device) largestCluster() int {
	if !d.uses.clusters {
		return 0
	}
	size := maxClusterSize
	for _, dtype := range array.FloatTypes() {
		most, status := d.cooperative.MaxClusterSize(lib.Launch{
			Kernel: d.kernelHandle("eliminate_in_cluster", dtype), Blocks: maxClusterSize, Width: tile, Height: lanes,
		})
		if size = min(size, most); status != 0 || size < 2 {
			return 0
		}
	}
	return size
}

// mailBytes is the room for two of elect.cu's Offer for each block.
func (d *Device) mailBytes() int64 {
	const offerBytes = 16*tile + 128
	return int64(2 * d.blocksAtOnce() * offerBytes)
}

// mailbox is the memory through which the blocks of Eliminate agree on each pivot, and the number of its last round.
type mailbox struct {
	memory buffer
	round  uint64
}

// blocksAtOnce is how many blocks of Eliminate the card can hold: its launch bounds promise two to a multiprocessor.
func (d *Device) blocksAtOnce() int { return 2 * d.card.multiprocessors }

// PanelWidth follows measurements on an H100, where every dtype passes cuSOLVER at about the same size. Other kinds of card
// keep to cuSOLVER. A narrow panel shortens the chain of steps that a small matrix waits for, and a wide one makes the
// products of a large matrix efficient.
func (s *stream) PanelWidth(rows, cols int) int {
	switch steps := min(rows, cols); {
	case !s.uses.blockedLU || rows > s.blocksAtOnce()*tile*lanes || steps < 768:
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
	// Blocks without rows still take their share of the other columns.
	forRows, forColumns := (rows-first+tile*lanes-1)/(tile*lanes), cols/tile
	if forRows <= s.clusterSize {
		// A lone block would be no cluster, and the kernel is written for one.
		blocks := max(2, forRows, min(forColumns, s.clusterSize))
		s.launchCluster("eliminate_in_cluster", blocks, panel.View, uint64(first), uint64(address(pivots)), 0, 0)
		return
	}
	rounds := uint64(device.Getf2Width(panel.View.DType))
	// A letter that is left from an earlier round must never pass for a new one.
	if s.mail.round == 0 || s.mail.round+rounds > math.MaxUint16 {
		if s.stopped() || !s.driverCall("cuMemsetD8Async", cu.MemsetD8Async(cu.DevicePtr(s.mail.memory.address), 0, s.mailBytes(), s.queue)) {
			return
		}
		s.mail.round = 1
	}
	blocks := max(forRows, min(forColumns, s.blocksAtOnce()))
	s.launchTogether("eliminate", blocks, panel.View, uint64(first), uint64(address(pivots)), uint64(s.mail.memory.address), s.mail.round)
	s.mail.round += rounds
}

func (s *stream) Laswp(a device.Matrix, pivots device.View) {
	s.launch("swap_rows", grid{tiles(a.View).x, 1}, a.View, uint64(address(pivots)), uint64(pivots.Rows))
}

// TrsmUnitLower solves xᵀ·lᵀ = bᵀ, since those are what the views hold.
func (s *stream) TrsmUnitLower(l, b device.Matrix) {
	u, x := l.View, b.View
	if s.stopped() || x.Empty() {
		return
	}
	typed := s.BLAS.Typed[x.DType]
	status := typed.Trsm(s.blas, lib.SideRight, lib.FillUpper, lib.OpN, lib.Unit, x.Rows, x.Cols, scalar(x.DType, 1),
		address(u), u.Stride, address(x), x.Stride)
	library(s, typed.Prefix+"trsm_64", status, "side", "right", "m", x.Rows, "n", x.Cols, "lda", u.Stride, "ldb", x.Stride)
}
