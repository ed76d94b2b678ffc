// Package conformance is the one test suite that every back end must pass.
package conformance

import (
	"bytes"
	"context"
	"maps"
	"net/url"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/compute/reference"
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
	// HardSizes are the orders of the matrices that tempt the check to a false alarm.
	HardSizes []int
	// SensitivityOrder is the one at which the smallest error that the check sees is sought.
	SensitivityOrder int
	// HugeOrder, if set, is that of an LU in which a column times the stride passes 2³¹.
	HugeOrder int
	// Soak is how long streams go on factoring side by side. Without it they do so briefly.
	Soak time.Duration
	// HasGrids is set if launches have limits, which very long batches and large members then try.
	HasGrids bool
}

// Quick reports whether to keep to small sizes: with -short, or under the race detector, which is ten times slower.
func Quick() bool {
	build, ok := debug.ReadBuildInfo()
	return testing.Short() || ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Run runs the suite.
func Run(t *testing.T, b Backend) {
	for name, test := range map[string]func(*testing.T, Backend){
		"Residuals":           testResiduals,
		"EveryOrder":          testEveryOrder,
		"GemmEdges":           testGemmEdges,
		"KnownAnswers":        testKnownAnswers,
		"InfInComplexC":       testInfInComplexC,
		"Refusals":            testRefusals,
		"BadPivots":           testBadCholeskyPivots,
		"Scaling":             testScaling,
		"FullPrecision":       testFullPrecision,
		"Promotion":           testPromotion,
		"ManySides":           testManyRightSides,
		"Streams":             testConcurrentStreams,
		"Cancellation":        testCancellation,
		"Views":               testPrimitivesOnViews,
		"Batches":             testBatches,
		"Together":            testMembersRunTogether,
		"Doubted":             testOnlyDoubtedMembersRunAlone,
		"Groups":              testSeveralGroups,
		"BadMembers":          testBadMembers,
		"ManyMembers":         testManyMembers,
		"Findings":            testFindingsAsOutputs,
		"Stored":              testStoredOperands,
		"Triangles":           testPackedTriangles,
		"Warning":             testWarningWithoutRCond,
		"TriangularCondition": testTriangularCondition,
		"Symmetry":            testSymmetryIsJudgedByPairs,
		"ShiftOverflow":       testShiftThatOverflows,
		"Plans":               testPlans,
		"Corruption":          testCorruptedTiles,
		"CorruptedLU":         testCorruptedLU,
		"Unchecked":           testCheckCanBeSkipped,
		"CheckedBatch":        testBadMemberFailsItsCheck,
		"Doubt":               testUnusualResidualIsComputedAgain,
		"Sensitivity":         testSensitivity,
		"FalseAlarms":         testNoFalseAlarms,
		"EqualTerms":          testLongSumOfEqualTerms,
		"Growth":              testGrowthEarnsAWarning,
		"Refinement":          testRefinement,
		"NotRefined":          testRefinementFallsBack,
		"RefinedBatch":        testRefinementOfBatches,
		"BlockedLU":           testBlockedLU,
		"BlockedPivots":       testBlockedPivots,
		"BlockedAtOnce":       testBlockedLUAmongOtherJobs,
		"RecursiveLU":         testRecursiveLU,
		"HugeLU":              testHugeLU,
		"LastUse":             testValuesAreFreedAtTheirLastUse,

		"StreamedResiduals":    testStreamedResiduals,
		"StreamedShapes":       testStreamedShapes,
		"StreamedOperands":     testStreamedOperands,
		"StreamedShares":       testStreamedShares,
		"StreamedTriangles":    testStreamedTriangles,
		"StreamedNonFinite":    testStreamedNonFinite,
		"StreamedCorruption":   testStreamedCorruption,
		"StreamedCancellation": testStreamedCancellation,
		"NotStreamed":          testWhatIsNotStreamed,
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
	// cache, if set, makes every operand and output a stored matrix.
	cache copies
	// seed changes with each job.
	seed uint64
	// room, if set, streams each job through this many times the least memory that it could be.
	room  float64
	share op.Partition
}

// open makes a stream that lasts as long as the test.
func (b Backend) open(t *testing.T) *metered {
	runtime.LockOSThread()
	s, err := b.Device.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Begin(context.Background(), device.NormalPriority)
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

// Potrf and Getrf count the library's workspace, which a back end allocates by itself.
func (m *metered) Potrf(a device.View, info *int) {
	m.peak = max(m.peak, m.live+device.PotrfWorkspace(a.DType, a.Rows))
	m.Stream.Potrf(a, info)
}

func (m *metered) Getrf(a device.View, pivots []int, info *int) {
	m.peak = max(m.peak, m.live+device.GetrfWorkspace(a.DType, a.Rows, a.Cols))
	m.Stream.Getrf(a, pivots, info)
}

type result struct {
	outputs []array.Array
	api.Run
	Findings api.ScalarOutputs
}

// run runs one operation. The parameter outputs chooses them, as in a query.
func (m *metered) run(ctx context.Context, name string, args reference.Call) (result, error) {
	operation, err := all.Ops().Find(name)
	if err != nil {
		return result{}, err
	}
	params, outputs := maps.Clone(args.Params), operation.DefaultOutputs()
	if chosen, given := params["outputs"]; given {
		outputs = strings.Split(chosen, ",")
		delete(params, "outputs")
	}
	inputs := map[string]plan.Input{}
	for name, a := range args.Operands {
		inputs[name] = plan.Input{Array: a}
		if m.cache != nil {
			inputs[name] = plan.Input{Array: a, ID: name}
		}
	}
	return m.execute(ctx, plan.Single(name, inputs, params, outputs), inputs)
}

// execute runs a plan, and checks that it kept to the memory that it was admitted for and gave it all back.
func (m *metered) execute(ctx context.Context, outline plan.Definition, inputs map[string]plan.Input) (r result, err error) {
	outline.Stores = m.cache != nil
	compiled, err := plan.Compile(all.Ops(), outline, inputs)
	if err != nil {
		return r, err
	}
	setting, stored := plan.Environment{Stream: m, Inputs: inputs, Seed: m.seed}, map[string]array.Array{}
	for i, out := range compiled.Outputs {
		setting.Outputs = append(setting.Outputs, plan.Output{Data: bytes.Repeat([]byte{0xff}, int(out.PackedBytes())), ID: outline.Outputs[i]})
	}
	work := compiled.Work()
	planned := work.PeakBytes
	if m.room > 0 {
		outline.Budget, outline.Share = max(1, int64(m.room*float64(work.MinTiledBytes))), m.share
		if compiled, err = plan.Compile(all.Ops(), outline, inputs); err != nil {
			return r, err
		}
		planned = outline.Budget
	}
	if m.cache != nil {
		setting.Cache, planned = m.cache, work.CachedPeakBytes
		for _, in := range inputs {
			stored[in.ID], planned = unpacked(in.Packing(), in.Data), planned+work.Stored[in.ID]
		}
	}

	m.peak, m.seed = 0, m.seed+plan.MaxSteps
	if r.Run, err = compiled.Execute(ctx, setting); len(r.Steps) > 0 {
		r.Findings = r.Steps[0].ScalarOutputs
	}
	for i, out := range compiled.Outputs {
		r.outputs = append(r.outputs, unpacked(out, setting.Outputs[i].Data))
		stored[outline.Outputs[i]] = r.outputs[i]
	}
	m.emptyCache(stored)
	if len(m.held) > 0 || m.peak > planned {
		m.t.Errorf("%+v left %d buffers, and held %d bytes of the %d planned", outline.Steps, len(m.held), m.peak, planned)
	}
	return r, err
}

func unpacked(p array.Packing, data []byte) array.Array {
	if p.IsPacked() {
		data = slices.Concat(slices.Collect(p.Unpacked(data, 0, p.Bytes()))...)
	}
	return array.Array{Spec: p.Spec, Data: data}
}

// copies is a plan.Cache.
type copies map[string]*plan.DeviceCopy

func (c copies) Borrow(_ context.Context, id string, load func() (device.Buffer, error)) (*plan.DeviceCopy, error) {
	if c[id] == nil {
		buffer, err := load()
		if err != nil {
			return nil, err
		}
		c[id] = &plan.DeviceCopy{Buffer: buffer}
	}
	return c[id], nil
}

func (c copies) Keep(id string, buffer device.Buffer) { c[id] = &plan.DeviceCopy{Buffer: buffer} }

// emptyCache checks that each copy that a job left on the device is its matrix, bit for bit.
func (m *metered) emptyCache(stored map[string]array.Array) {
	for id, kept := range m.cache {
		buffer := kept.Buffer
		got := array.NewArray(stored[id].Spec)
		m.Begin(context.Background(), device.NormalPriority)
		m.Download(got.Data, device.NewView(buffer, got.DType, got.Len(), 1))
		m.Free(buffer)
		if err := m.Sync(); err != nil || !bytes.Equal(got.Data, stored[id].Data) {
			m.t.Errorf("the device's copy of %s (%s) is not the matrix, or %v", id, got.Spec, err)
		}
	}
	clear(m.cache)
}

// call runs an operation that is written like the end of a URL, with its operands in order.
func (m *metered) call(target string, operands ...array.Array) (result, error) {
	parsed, err := url.Parse(target)
	if err != nil {
		return result{}, err
	}
	operation, err := all.Ops().Find(parsed.Path)
	if err != nil {
		return result{}, err
	}
	args := reference.NewCall()
	for name := range parsed.Query() {
		args.Params[name] = parsed.Query().Get(name)
	}
	for i, a := range operands {
		args.Operands[operation.Operands[i].Name] = a
	}
	return m.run(m.t.Context(), parsed.Path, args)
}

// must is call for a job that has to succeed.
func (m *metered) must(target string, operands ...array.Array) result {
	m.t.Helper()
	r, err := m.call(target, operands...)
	if err != nil {
		m.t.Fatalf("%s: %v", target, err)
	}
	return r
}
