package cpu

import "golang.org/x/sys/unix"

// preferHugePages spares a new matrix most of its page faults, and the passes over it most of their TLB misses.
func preferHugePages(mapping []byte) {
	// It fails only on a kernel that has none, where small pages serve.
	_ = unix.Madvise(mapping, unix.MADV_HUGEPAGE)
}
