//go:build cuda

package cuda

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

// Device is one card, with its primary context.
type Device struct {
	driver
	*lib.Toolkit

	context cu.CUContext
	// pool is the CUDA memory pool, if the card has one.
	pool lib.Handle
	info device.Info
	card attributes
	// uses is the optional paths that this card takes.
	uses features
	// maxBlocks is the size of a grid that fills the card.
	maxBlocks int

	// pinner page-locks shared host memory, and compiler compiles our kernels, both in the background.
	pinner         *pinner
	compiler       *compiler
	compileLimiter compileLimiter
	stopPrecompile context.CancelFunc
	// generated has the kernels of particular expressions, and compilations an event for each kernel of either kind.
	generated    *generatedKernels
	compilations chan device.Compilation
	// longWork counts the streams on which a job that is not short has work in flight.
	longWork atomic.Int32
	// background is held for reading by each driver call that belongs to no stream. Close locks it, and never unlocks it.
	background sync.RWMutex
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

// Open readies a card, and starts compiling the common kernels in the background. shared is the host memory that it may
// pin, which must stay mapped for as long as the card is open. report receives the failures of work that belongs to no job.
func Open(ordinal int, shared []byte, report func(error)) (*Device, error) {
	return open(ordinal, shared, report, chooseFeatures)
}

func open(ordinal int, shared []byte, report func(error), choose func(card attributes, nvrtc string) features) (*Device, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// These variables let the environment trade precision for speed, whatever cuBLAS's math mode is.
	for _, name := range []string{"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"} {
		if err := os.Setenv(name, "0"); err != nil {
			return nil, err
		}
	}
	driver, err := openDriver()
	if err != nil {
		return nil, err
	}
	d := &Device{driver: driver, compilations: make(chan device.Compilation, 1024)}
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
	if failed := d.configurePool(ordinal); failed != nil {
		return nil, explain(failed)
	}
	d.pinner = newPinner(d, shared, report)
	d.compileLimiter.run = d.runNVRTC
	d.compiler = &compiler{compile: d.compile, kernels: map[kernelKey]*kernel{}}
	var precompiling context.Context
	precompiling, d.stopPrecompile = context.WithCancel(context.Background())
	// A quarter of the cores leaves the rest to the server and to other cards' workers.
	atOnce := min(4, ceilDiv(runtime.GOMAXPROCS(0), 4))
	// Loading a kernel waits for the kernels that are running, so each is loaded now, while the card is likely to be idle.
	load := func(k *kernel) {
		// The job that needs the kernel will try again, and report a failure.
		_ = d.inBackground(func() *problem.Call {
			_, failed := d.load(k)
			return failed
		})
	}
	go d.compiler.precompile(precompiling, commonKernels(d.uses), atOnce, load)
	go d.compiler.precompileInterpreters(precompiling, load)
	d.generated = newGeneratedKernels(precompiling, atOnce, d.compile, d.reportCompilation)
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
	values, err := card.Attributes(cu.ComputeCapabilityMajor, cu.ComputeCapabilityMinor, cu.MultiprocessorCount,
		cooperativeLaunch, memoryPools)
	if err != nil {
		return d.check("cuDeviceGetAttribute", err)
	}
	const blocksPerMultiprocessor = 32
	d.card = attributes{
		model: d.info.Model, capability: 10*values[0] + values[1], multiprocessors: values[2],
		cooperativeLaunch: values[3] != 0, memoryPools: values[4] != 0,
	}
	d.maxBlocks = blocksPerMultiprocessor * d.card.multiprocessors
	return nil
}

func (d *Device) makeCurrent() *problem.Call {
	return d.check("cuCtxSetCurrent", cu.SetCurrentContext(d.context))
}

// inBackground makes driver calls from a goroutine that has no stream. After Close it never returns.
func (d *Device) inBackground(calls func() *problem.Call) *problem.Call {
	d.background.RLock()
	defer d.background.RUnlock()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if failed := d.makeCurrent(); failed != nil {
		return failed
	}
	return calls()
}

func (d *Device) readVersions() (failed *problem.Call) {
	d.info.Libraries = map[string]string{"driver": formatVersion(cu.Version())}
	for name, read := range map[string]func() (string, *problem.Call){
		"cublas": d.BLAS.Version, "cusolver": d.Solver.Version, "nvrtc": d.NVRTC.Version,
	} {
		if d.info.Libraries[name], failed = read(); failed != nil {
			return failed
		}
	}
	return nil
}

func (d *Device) compile(program lib.Program) (lib.Image, *problem.Call) {
	began, outcome := time.Now(), device.Compiled
	image, failed := d.compileLimiter.compile(program)
	if failed != nil {
		outcome = device.CompileFailed
	} else if image.FromDisk {
		outcome = device.ReadFromDisk
	}
	d.reportCompilation(device.Compilation{Outcome: outcome, Seconds: time.Since(began).Seconds()})
	return image, failed
}

func (d *Device) runNVRTC(program lib.Program) (lib.Image, *problem.Call) {
	if cache, err := os.UserCacheDir(); err == nil {
		return d.NVRTC.CompileCached(filepath.Join(cache, "linalgd"), program, d.card.capability)
	}
	return d.NVRTC.Compile(program, d.card.capability)
}

func (d *Device) reportCompilation(event device.Compilation) {
	select {
	case d.compilations <- event:
	default:
	}
}

// Info implements device.Device. FreeBytes is read afresh, so that it leaves out what the streams have taken for their
// scratch and their cuBLAS and cuSOLVER handles: about 235 MiB each on an H200.
func (d *Device) Info() device.Info {
	info := d.info
	// If this fails, the figure from before there were any streams will do.
	_ = d.inBackground(func() *problem.Call {
		free, _, err := cu.MemInfo()
		if err == nil {
			info.FreeBytes = free
		}
		return nil
	})
	return info
}

// Close waits for the card and destroys its context, which a Go program's exit does not do, since it runs no C exit handlers.
// No stream may be in use, and the device cannot be used again.
func (d *Device) Close() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d.stopPrecompile()
	d.background.Lock()
	if failed := d.makeCurrent(); failed != nil {
		return explain(failed)
	}
	if failed := d.check("cuCtxSynchronize", cu.Synchronize()); failed != nil {
		return explain(failed)
	}
	card, err := cu.CurrentDevice()
	if err != nil {
		return explain(d.check("cuCtxGetDevice", err))
	}
	// The libraries retain the primary context too, so releasing it would not destroy it.
	return explain(d.check("cuDevicePrimaryCtxReset", card.ResetPrimaryCtx()))
}
