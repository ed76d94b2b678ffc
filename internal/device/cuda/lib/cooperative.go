package lib

import "unsafe"

// Cooperative is the driver's way to start a kernel whose blocks wait for each other.
type Cooperative struct {
	// Launch starts all blocks at once or fails. params points to the address of each parameter.
	Launch func(kernel Handle, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32, stream Handle, params *unsafe.Pointer) Result
}

// OpenCooperative binds it.
func OpenCooperative() (*Cooperative, error) {
	c := &Cooperative{}
	return c, open("libcuda.so.1", map[string]any{"cuLaunchCooperativeKernel": &c.Launch})
}
