package client

import "syscall"

// preferHugePages spares a new array most of its page faults.
func preferHugePages(data []byte) {
	// It fails on a kernel that has none, where small pages serve.
	_ = syscall.Madvise(data, syscall.MADV_HUGEPAGE)
}
