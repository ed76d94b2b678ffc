package lib

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/platform/sharedlib"
	"github.com/linalgd/linalgd/internal/problem"
)

// NVRTC is the run-time compiler.
type NVRTC struct {
	version         func(major, minor *int32) NVRTCStatus
	countArchs      func(count *int32) NVRTCStatus
	listArchs       func(archs []int32) NVRTCStatus
	createProgram   func(program *Handle, source, name string, headers int32, contents, names uintptr) NVRTCStatus
	destroyProgram  func(program *Handle) NVRTCStatus
	compileProgram  func(program Handle, count int32, options **byte) NVRTCStatus
	log, cubin, ptx product
}

// product is the pair of calls that fetch something from a compiled program.
type product struct {
	call  string
	size  func(program Handle, size *int) NVRTCStatus
	fetch func(program Handle, into []byte) NVRTCStatus
}

// OpenNVRTC loads the compiler from a path.
func OpenNVRTC(path string) (*NVRTC, error) {
	n := &NVRTC{log: product{call: "nvrtcGetProgramLog"}, cubin: product{call: "nvrtcGetCUBIN"}, ptx: product{call: "nvrtcGetPTX"}}
	symbols := map[string]any{
		"nvrtcVersion": &n.version, "nvrtcGetNumSupportedArchs": &n.countArchs, "nvrtcGetSupportedArchs": &n.listArchs,
		"nvrtcCreateProgram": &n.createProgram, "nvrtcDestroyProgram": &n.destroyProgram, "nvrtcCompileProgram": &n.compileProgram,
	}
	for _, p := range []*product{&n.log, &n.cubin, &n.ptx} {
		symbols[p.call+"Size"], symbols[p.call] = &p.size, &p.fetch
	}
	return n, sharedlib.Bind(path, symbols)
}

// Version is the library's version.
func (n *NVRTC) Version() (string, *problem.Call) {
	var major, minor int32
	failed := Check("nvrtcVersion", n.version(&major, &minor))
	return fmt.Sprintf("%d.%d", major, minor), failed
}

// Compile turns CUDA C into an image for a card of this compute capability, 90 for 9.0. That is machine code, or for a
// card that is newer than the compiler PTX, which the driver finishes.
func (n *NVRTC) Compile(name, source string, capability int) (image []byte, failed *problem.Call) {
	option, wanted, failed := n.target(capability)
	if failed != nil {
		return nil, failed
	}
	var program Handle
	if failed := Check("nvrtcCreateProgram", n.createProgram(&program, source, name, 0, 0, 0), "name", name); failed != nil {
		return nil, failed
	}
	defer func() {
		if late := Check("nvrtcDestroyProgram", n.destroyProgram(&program)); failed == nil {
			failed = late
		}
	}()

	text := &append([]byte(option), 0)[0]
	var pinner runtime.Pinner
	pinner.Pin(text)
	defer pinner.Unpin()
	if failed := Check("nvrtcCompileProgram", n.compileProgram(program, 1, &text), "name", name, "options", option); failed != nil {
		if log, unread := n.log.from(program); unread == nil {
			failed.Args["log"] = strings.TrimRight(string(log), "\x00\n")
		}
		return nil, failed
	}
	return wanted.from(program)
}

func (n *NVRTC) target(capability int) (option string, wanted product, failed *problem.Call) {
	var count int32
	if failed := Check("nvrtcGetNumSupportedArchs", n.countArchs(&count)); failed != nil {
		return "", wanted, failed
	}
	archs := make([]int32, count)
	if failed := Check("nvrtcGetSupportedArchs", n.listArchs(archs)); failed != nil {
		return "", wanted, failed
	}
	archs = slices.DeleteFunc(archs, func(arch int32) bool { return int(arch) > capability })
	if len(archs) > 0 && int(slices.Max(archs)) < capability {
		return fmt.Sprintf("--gpu-architecture=compute_%d", slices.Max(archs)), n.ptx, nil
	}
	return fmt.Sprintf("--gpu-architecture=sm_%d", capability), n.cubin, nil
}

func (p product) from(program Handle) ([]byte, *problem.Call) {
	var size int
	if failed := Check(p.call+"Size", p.size(program, &size)); failed != nil {
		return nil, failed
	}
	data := make([]byte, size)
	return data, Check(p.call, p.fetch(program, data))
}
