//go:build cuda

package cuda

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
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
	card    attributes
	uses    features
	// blocks is a grid that fills the card.
	blocks int
	// clusterSize is the most blocks that factor a panel as one cluster, or 0 if none do.
	clusterSize int
	host        *pinner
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
	return open(ordinal, shared, report, chooseFeatures)
}

func open(ordinal int, shared []byte, report func(error), choose func(card attributes, nvrtc string) features) (*Device, error) {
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
	if failed := d.attach(ordinal); failed != nil {
		return nil, explain(failed)
	}
	majors, err := usableMajors(cu.Version(), d.info.Model, d.card.capability)
	if err != nil {
		return nil, err
	}
	if d.Toolkit, err = lib.Load(majors, lib.Folders()); err != nil {
		return nil, err
	}
	if failed := d.readVersions(); failed != nil {
		return nil, explain(failed)
	}
	d.uses = choose(d.card, d.info.Libraries["nvrtc"])
	if failed := cmp.Or(d.configurePool(ordinal), d.loadKernels(kernelSource(d.uses.clusters), kernelKeys(d.uses.clusters))); failed != nil {
		return nil, explain(failed)
	}
	d.clusterSize = d.largestCluster()
	d.host = newPinner(d, shared, report)
	return d, nil
}

// attach makes the card's primary context current, and reads its attributes.
func (d *Device) attach(ordinal int) *problem.Call {
	card, err := cu.GetDevice(ordinal)
	if err != nil {
		return d.check("cuDeviceGet", err, "ordinal", ordinal)
	}
	if d.context, err = card.RetainPrimaryCtx(); err != nil {
		return d.check("cuDevicePrimaryCtxRetain", err, "ordinal", ordinal)
	}
	if failed := d.makeCurrent(); failed != nil {
		return failed
	}
	if d.info.Model, err = card.Name(); err != nil {
		return d.check("cuDeviceGetName", err)
	}
	uuid, err := card.UUID()
	if err != nil {
		return d.check("cuDeviceGetUuid", err)
	}
	d.info.UUID = "GPU-" + uuid.String()
	if d.info.FreeBytes, d.info.TotalBytes, err = cu.MemInfo(); err != nil {
		return d.check("cuMemGetInfo", err)
	}
	const cooperativeLaunch, memoryPools = 95, 115 // CUdevice_attribute
	values, err := card.Attributes(cu.ComputeCapabilityMajor, cu.ComputeCapabilityMinor, cu.MultiprocessorCount, cooperativeLaunch, memoryPools)
	if err != nil {
		return d.check("cuDeviceGetAttribute", err)
	}
	const blocksPerMultiprocessor = 32
	d.card = attributes{capability: 10*values[0] + values[1], multiprocessors: values[2], cooperativeLaunch: values[3] != 0, memoryPools: values[4] != 0}
	d.blocks = blocksPerMultiprocessor * d.card.multiprocessors
	return nil
}

func (d *Device) makeCurrent() *problem.Call {
	return d.check("cuCtxSetCurrent", cu.SetCurrentContext(d.context))
}

func (d *Device) readVersions() (failed *problem.Call) {
	d.info.Libraries = map[string]string{"driver": formatVersion(cu.Version())}
	for name, read := range map[string]func() (string, *problem.Call){"cublas": d.BLAS.Version, "cusolver": d.Solver.Version, "nvrtc": d.NVRTC.Version} {
		if d.info.Libraries[name], failed = read(); failed != nil {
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
		return d.check("cuModuleLoadData", err, "capability", d.card.capability)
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
		return d.NVRTC.CompileCached(filepath.Join(cache, "linalgd"), name, source, d.card.capability)
	}
	return d.NVRTC.Compile(name, source, d.card.capability)
}

// Info implements device.Device.
func (d *Device) Info() device.Info { return d.info }
