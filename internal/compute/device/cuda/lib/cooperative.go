package lib

import (
	"runtime"
	"unsafe"

	"github.com/linalgd/linalgd/internal/platform/sharedlib"
)

// Cooperative is the driver's two ways to start a kernel whose blocks wait for each other.
type Cooperative struct {
	launch         func(kernel Handle, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32, stream Handle, params *unsafe.Pointer) Result
	launchExtended func(config *launchConfig, kernel Handle, params, extra *unsafe.Pointer) Result
	maxClusterSize func(size *int32, kernel Handle, config *launchConfig) Result
}

// OpenCooperative binds them.
func OpenCooperative() (*Cooperative, error) {
	c := &Cooperative{}
	return c, sharedlib.Bind("libcuda.so.1", map[string]any{
		"cuLaunchCooperativeKernel": &c.launch, "cuLaunchKernelEx": &c.launchExtended, "cuOccupancyMaxPotentialClusterSize": &c.maxClusterSize,
	})
}

// Launch is a row of blocks of Width×Height threads.
type Launch struct {
	Kernel, Stream        Handle
	Blocks, Width, Height uint32
	// Params is the address of each parameter. They all lie in one array.
	Params []unsafe.Pointer
}

// launchConfig is CUlaunchConfig.
type launchConfig struct {
	grid, block [3]uint32
	_           uint32 // dynamic shared memory
	stream      Handle
	attributes  *launchAttribute
	count       uint32
}

// launchAttribute is CUlaunchAttribute.
type launchAttribute struct {
	id    uint64
	value [16]uint32
}

// Launch starts all blocks at once or fails.
func (c *Cooperative) Launch(l Launch) Result {
	var pinned runtime.Pinner
	defer pinned.Unpin()
	pinned.Pin(l.Params[0])
	return c.launch(l.Kernel, l.Blocks, 1, 1, l.Width, l.Height, 1, 0, l.Stream, &l.Params[0])
}

// LaunchPlain starts the blocks as room comes free.
func (c *Cooperative) LaunchPlain(l Launch) Result {
	var pinned runtime.Pinner
	defer pinned.Unpin()
	pinned.Pin(l.Params[0])
	config := &launchConfig{grid: [3]uint32{l.Blocks, 1, 1}, block: [3]uint32{l.Width, l.Height, 1}, stream: l.Stream}
	return c.launchExtended(config, l.Kernel, &l.Params[0], nil)
}

// LaunchCluster starts all blocks as one cluster.
func (c *Cooperative) LaunchCluster(l Launch) Result {
	const clusterDimension = 4
	size := &launchAttribute{id: clusterDimension, value: [16]uint32{l.Blocks, 1, 1}}
	var pinned runtime.Pinner
	defer pinned.Unpin()
	pinned.Pin(l.Params[0])
	pinned.Pin(size)
	config := &launchConfig{grid: [3]uint32{l.Blocks, 1, 1}, block: [3]uint32{l.Width, l.Height, 1}, stream: l.Stream, attributes: size, count: 1}
	return c.launchExtended(config, l.Kernel, &l.Params[0], nil)
}

// MaxClusterSize is the most blocks of a kernel that the card can start as one cluster.
func (c *Cooperative) MaxClusterSize(l Launch) (int, Result) {
	var size int32
	status := c.maxClusterSize(&size, l.Kernel, &launchConfig{grid: [3]uint32{l.Blocks, 1, 1}, block: [3]uint32{l.Width, l.Height, 1}})
	return int(size), status
}
