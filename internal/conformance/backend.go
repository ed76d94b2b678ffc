// Package conformance is the one test suite that every back end must pass.
package conformance

import (
	"context"
	"net/url"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/op"
	"github.com/linalgd/linalgd/internal/record"
	"github.com/linalgd/linalgd/kernels/all"
)

// Backend is a device under test.
type Backend struct {
	Device device.Device
	// Sizes are the orders at which every variant of every operation is tried, in every dtype.
	Sizes []int
	// FactorSizes are larger orders, at which only potrf and getrf are.
	FactorSizes []int
	// BadPivotOrders is the largest order at which a bad Cholesky pivot is planted; every smaller one is tried too.
	BadPivotOrders int
}

// Quick reports whether to keep to small sizes: with -short, or under the race detector, which is ten times slower.
func Quick() bool {
	build, ok := debug.ReadBuildInfo()
	return testing.Short() || ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Run runs the suite.
func Run(t *testing.T, b Backend) {
	for name, test := range map[string]func(*testing.T, Backend){
		"Residuals":     testResiduals,
		"EveryOrder":    testEveryOrder,
		"GemmEdges":     testGemmEdges,
		"KnownAnswers":  testKnownAnswers,
		"Refusals":      testRefusals,
		"BadPivots":     testBadCholeskyPivots,
		"Scaling":       testScaling,
		"FullPrecision": testFullPrecision,
		"Promotion":     testPromotion,
		"ManySides":     testManyRightSides,
		"Streams":       testConcurrentStreams,
		"Cancellation":  testCancellation,
		"Views":         testPrimitivesOnViews,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, b)
		})
	}
}

// metered is a stream that counts the memory that a job holds.
type metered struct {
	device.Stream
	t          *testing.T
	held       map[device.Buffer]int64
	live, peak int64
}

// open makes a stream that lasts as long as the test.
func (b Backend) open(t *testing.T) *metered {
	runtime.LockOSThread()
	s, err := b.Device.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Begin(context.Background(), device.Normal)
		if err := s.Close(); err != nil {
			t.Error(err)
		}
		runtime.UnlockOSThread()
	})
	return &metered{Stream: s, t: t, held: map[device.Buffer]int64{}}
}

func (m *metered) Alloc(bytes int64) device.Buffer {
	b := m.Stream.Alloc(bytes)
	m.held[b] = bytes
	m.live += bytes
	m.peak = max(m.peak, m.live)
	return b
}

func (m *metered) Free(b device.Buffer) {
	m.live -= m.held[b]
	delete(m.held, b)
	m.Stream.Free(b)
}

type result struct {
	outputs []matrix.Array
	record.Run
}

// run runs one job, and checks that it kept to the memory that it was admitted for and gave it all back.
func (m *metered) run(ctx context.Context, name string, args op.Args) (result, error) {
	operation, err := all.Ops().Find(name)
	if err != nil {
		return result{}, err
	}
	plan, err := operation.Prepare(args)
	if err != nil {
		return result{}, err
	}
	var r result
	var memory [][]byte
	for _, spec := range plan.Outputs {
		out := matrix.NewArray(spec)
		for i := range out.Data {
			out.Data[i] = 0xff
		}
		r.outputs, memory = append(r.outputs, out), append(memory, out.Data)
	}
	m.peak = 0
	r.Run, err = plan.Execute(ctx, m, memory)
	if len(m.held) > 0 || m.peak > plan.DeviceBytes() {
		m.t.Errorf("%s left %d buffers, and held %d bytes of the %d planned", name, len(m.held), m.peak, plan.DeviceBytes())
	}
	return r, err
}

// call runs an operation that is written like the end of a URL, with its operands in order.
func (m *metered) call(target string, operands ...matrix.Array) (result, error) {
	parsed, err := url.Parse(target)
	if err != nil {
		return result{}, err
	}
	operation, err := all.Ops().Find(parsed.Path)
	if err != nil {
		return result{}, err
	}
	args := op.Args{Operands: map[string]matrix.Array{}, Params: map[string]string{}}
	for name := range parsed.Query() {
		args.Params[name] = parsed.Query().Get(name)
	}
	for i, a := range operands {
		args.Operands[operation.Operands[i]] = a
	}
	return m.run(m.t.Context(), parsed.Path, args)
}

// must is call for a job that has to succeed.
func (m *metered) must(target string, operands ...matrix.Array) result {
	m.t.Helper()
	r, err := m.call(target, operands...)
	if err != nil {
		m.t.Fatalf("%s: %v", target, err)
	}
	return r
}
