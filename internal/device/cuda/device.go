//go:build cuda

package cuda

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

// Device is one card, with its primary context.
type Device struct {
	driver
	*lib.Toolkit
	cooperative *lib.Cooperative

	context cu.CUContext
	pool    lib.Handle
	info    device.Info
	kernels map[kernelKey]cu.Function
	// blocks is a grid that fills the card.
	blocks, multiprocessors int
	// capability is 90 for 9.0.
	capability int
	// clusters is whether short panels are factored by one cluster of blocks.
	clusters bool
	host     *pinner
}

// Count is the number of cards that the driver shows.
func Count() (int, error) {
	d, err := openDriver()
	if err != nil {
		return 0, err
	}
	count, err := cu.NumDevices()
	return count, explain(d.check("cuDeviceGetCount", err))
}

// Open readies a card. Copies to and from shared, which must outlive the process's use of the card, go by DMA once it
// is pinned. report receives the failures of work that belongs to no job.
func Open(ordinal int, shared []byte, report func(error)) (*Device, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// These variables let the environment trade precision for speed behind the math mode's back.
	for _, name := range []string{"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"} {
		if err := os.Setenv(name, "0"); err != nil {
			return nil, err
		}
	}
	driver, err := openDriver()
	if err != nil {
		return nil, err
	}
	d := &Device{driver: driver, kernels: map[kernelKey]cu.Function{}}
	if d.cooperative, err = lib.OpenCooperative(); err != nil {
		return nil, err
	}
	var failed *problem.Call
	if d.capability, failed = d.attach(ordinal); failed != nil {
		return nil, explain(failed)
	}
	majors, err := usableMajors(cu.Version(), d.capability)
	if err != nil {
		return nil, err
	}
	if d.Toolkit, err = lib.Load(majors, lib.Folders()); err != nil {
		return nil, err
	}
	if failed := cmp.Or(d.readVersions(), d.configurePool(ordinal)); failed != nil {
		return nil, explain(failed)
	}
	d.clusters = d.capability == measuredCapability && d.info.Libraries["nvrtc"] != "12.0"
	if failed := d.loadKernels(kernelSource(d.clusters), kernelKeys(d.clusters)); failed != nil {
		return nil, explain(failed)
	}
	d.host = newPinner(d, shared, report)
	return d, nil
}

// attach makes the card's primary context current, and returns its compute capability.
func (d *Device) attach(ordinal int) (capability int, failed *problem.Call) {
	card, err := cu.GetDevice(ordinal)
	if err != nil {
		return 0, d.check("cuDeviceGet", err, "ordinal", ordinal)
	}
	if d.context, err = card.RetainPrimaryCtx(); err != nil {
		return 0, d.check("cuDevicePrimaryCtxRetain", err, "ordinal", ordinal)
	}
	if failed := d.makeCurrent(); failed != nil {
		return 0, failed
	}
	if d.info.Model, err = card.Name(); err != nil {
		return 0, d.check("cuDeviceGetName", err)
	}
	uuid, err := card.UUID()
	if err != nil {
		return 0, d.check("cuDeviceGetUuid", err)
	}
	d.info.UUID = "GPU-" + uuid.String()
	if d.info.FreeBytes, d.info.TotalBytes, err = cu.MemInfo(); err != nil {
		return 0, d.check("cuMemGetInfo", err)
	}
	values, err := card.Attributes(cu.ComputeCapabilityMajor, cu.ComputeCapabilityMinor, cu.MultiprocessorCount)
	if err != nil {
		return 0, d.check("cuDeviceGetAttribute", err)
	}
	const blocksPerMultiprocessor = 32
	d.blocks, d.multiprocessors = blocksPerMultiprocessor*values[2], values[2]
	return 10*values[0] + values[1], nil
}

func (d *Device) makeCurrent() *problem.Call {
	return d.check("cuCtxSetCurrent", cu.SetCurrentContext(d.context))
}

// usableMajors lists the CUDA releases that a driver and a card can run, newest first.
func usableMajors(driverVersion, capability int) ([]int, error) {
	const oldestCardOf13 = 75
	switch {
	case driverVersion < 12000:
		return nil, problem.New(problem.NoDevice, "the driver supports CUDA %s, but 12 or later is needed", formatVersion(driverVersion)).
			WithHint("Install NVIDIA driver 525 or later.")
	case driverVersion < 13000 || capability < oldestCardOf13:
		return []int{12}, nil
	default:
		return []int{13, 12}, nil
	}
}

func formatVersion(version int) string { return fmt.Sprintf("%d.%d", version/1000, version%1000/10) }

func (d *Device) readVersions() (failed *problem.Call) {
	d.info.Libraries = map[string]string{"driver": formatVersion(cu.Version())}
	for name, read := range map[string]func() (string, *problem.Call){"cublas": d.BLAS.Version, "cusolver": d.Solver.Version, "nvrtc": d.NVRTC.Version} {
		if d.info.Libraries[name], failed = read(); failed != nil {
			return failed
		}
	}
	return nil
}

// configurePool keeps freed memory for the next job, and stops the allocator from making one stream wait for another.
func (d *Device) configurePool(ordinal int) *problem.Call {
	if failed := d.result("cuDeviceGetDefaultMemPool", d.GetDefaultMemPool(&d.pool, int32(ordinal))); failed != nil {
		return failed
	}
	for attribute, value := range map[int32]uint64{lib.PoolReleaseThreshold: math.MaxUint64, lib.PoolAllowInternalDependencies: 0} {
		if failed := d.result("cuMemPoolSetAttribute", d.MemPoolSetAttribute(d.pool, attribute, &value), "attribute", attribute); failed != nil {
			return failed
		}
	}
	return nil
}

func (d *Device) loadKernels(source string, keys []kernelKey) *problem.Call {
	image, failed := d.compileKernels(source)
	if failed != nil {
		return failed
	}
	module, err := cu.LoadData(string(image))
	if err != nil {
		return d.check("cuModuleLoadData", err, "capability", d.capability)
	}
	for _, key := range keys {
		if d.kernels[key], err = module.Function(key.String()); err != nil {
			return d.check("cuModuleGetFunction", err, "name", key.String())
		}
	}
	return nil
}

func (d *Device) compileKernels(source string) ([]byte, *problem.Call) {
	const name = "kernels.cu"
	if cache, err := os.UserCacheDir(); err == nil {
		return d.NVRTC.CompileCached(filepath.Join(cache, "linalgd"), name, source, d.capability)
	}
	return d.NVRTC.Compile(name, source, d.capability)
}

// Info implements device.Device.
func (d *Device) Info() device.Info { return d.info }

// Trim implements device.Device.
func (d *Device) Trim() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if failed := d.makeCurrent(); failed != nil {
		return explain(failed)
	}
	return explain(d.result("cuMemPoolTrimTo", d.MemPoolTrimTo(d.pool, 0)))
}
