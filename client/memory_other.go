//go:build !linux

package client

// preferHugePages has nothing to ask for: other systems choose the size of pages by themselves.
func preferHugePages([]byte) {}
