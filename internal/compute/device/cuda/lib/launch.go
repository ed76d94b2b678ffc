package lib

import (
	"runtime"
	"unsafe"
)

// Launch describes a launch of a kernel.
type Launch struct {
	Function, Stream Handle
	Grid, Block      [3]uint32
	Mode             LaunchMode
	// SharedBytes is each block's dynamic shared memory.
	SharedBytes uint32
	// Params has one word for each of the kernel's parameters. The last parameter may be a struct of several words.
	Params []uint64
	// OneParam says that all the words are one struct, which saves listing their addresses.
	OneParam bool
}

// LaunchMode says how a kernel's blocks are scheduled. Its values are those of CUlaunchAttributeID.
type LaunchMode uint64

// The launch modes.
const (
	// Independent blocks start as the card has room for them.
	Independent LaunchMode = 0
	// Cooperative blocks all start at once, so they may wait for each other. Otherwise two such kernels could each hold a part
	// of the card, and wait for the rest for ever.
	Cooperative LaunchMode = 2
	// Cluster makes a row of blocks one cluster: they start at once, and can write to each other's shared memory.
	Cluster LaunchMode = 4
)

// launchConfig is CUlaunchConfig.
type launchConfig struct {
	grid, block    [3]uint32
	sharedBytes    uint32
	stream         Handle
	attributes     *launchAttribute
	attributeCount uint32
}

// launchAttribute is CUlaunchAttribute.
type launchAttribute struct {
	id    LaunchMode
	value [16]uint32
}

// LaunchKernel calls cuLaunchKernelEx.
func (d *Driver) LaunchKernel(l Launch) Result {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	config := &launchConfig{grid: l.Grid, block: l.Block, sharedBytes: l.SharedBytes, stream: l.Stream}
	if l.Mode != Independent {
		config.attributes, config.attributeCount = &launchAttribute{id: l.Mode, value: [16]uint32{1}}, 1
		if l.Mode == Cluster {
			copy(config.attributes.value[:], l.Grid[:])
		}
		pinner.Pin(config.attributes)
	}
	pinner.Pin(&l.Params[0])
	if l.OneParam {
		l.Params = l.Params[:1]
	}
	addresses := make([]unsafe.Pointer, len(l.Params))
	for i := range addresses {
		addresses[i] = unsafe.Pointer(&l.Params[i])
	}
	return d.launchKernelEx(config, l.Function, &addresses[0], nil)
}

// MaxClusterSize is the most blocks of a kernel that the card can start as one cluster.
func (d *Driver) MaxClusterSize(l Launch) (int, Result) {
	var size int32
	status := d.maxClusterSize(&size, l.Function, &launchConfig{grid: l.Grid, block: l.Block})
	return int(size), status
}
