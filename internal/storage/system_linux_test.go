package storage

import (
	"testing"
	"testing/fstest"
)

func TestCgroupLimit(t *testing.T) {
	const machine = 9000
	for want, files := range map[int64]map[string]string{
		machine: {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"},
		100:     {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "100\n"},
		200: {
			"proc/self/cgroup": "0::/pod/box\n", "sys/fs/cgroup/pod/box/memory.max": "max\n", "sys/fs/cgroup/pod/memory.max": "200\n",
		},
		300: {"proc/self/cgroup": "3:cpu:/\n4:memory:/hidden/box\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "300\n"},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cgroupLimit(root, machine); got != want {
			t.Errorf("%v gave %d, want %d", files, got, want)
		}
	}
}

func TestWorkersCannotShrinkSharedMemory(t *testing.T) {
	if newArena(t).File().Truncate(0) == nil {
		t.Error("the file was truncated")
	}
}
