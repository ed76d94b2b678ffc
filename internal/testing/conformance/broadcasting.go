package conformance

import (
	"fmt"
	"maps"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/optest"
	"github.com/linalgd/linalgd/kernels/all"
)

// This file tests that every operation broadcasts over any leading axes, as NumPy does. Each member of a batch must get
// the result that it gets alone.

// broadcast is a call whose operands have batch axes.
type broadcast struct {
	operation op.Op
	// sources has the calls that the members are taken from. An operand's own member i is that of sources[i % len(sources)].
	sources []reference.Call
	// batches has the batch shape of each operand that has one.
	batches map[string][]int
	fortran bool
	params  map[string]string
}

// newBroadcast gives these batch shapes to the operands that can take one, in turn. A lone such operand gets all the
// shapes broadcast together.
func newBroadcast(s sample, dtype array.DType, shapes ...[]int) broadcast {
	// A prime count keeps the sources from repeating in step with an axis.
	const sources = 7
	b := broadcast{operation: s.operation, batches: map[string][]int{}}
	for i := range sources {
		b.sources = append(b.sources, s.call(dtype, i))
	}
	b.params = maps.Clone(b.sources[0].Params)
	names := batchableOperands(s.operation, b.sources[0])
	if len(names) == 1 {
		shapes = [][]int{broadcastShapes(shapes)}
	}
	for i, name := range names {
		b.batches[name] = shapes[i%len(shapes)]
	}
	return b
}

func broadcastShapes(shapes [][]int) (combined []int) {
	for _, shape := range shapes {
		combined, _ = array.BroadcastShapes(combined, shape)
	}
	return combined
}

func (b broadcast) String() string {
	return fmt.Sprintf("%s %v, %s, batches %v, Fortran %v", b.operation.Name, b.params, b.dtype(), b.batches, b.fortran)
}

func (b broadcast) dtype() array.DType {
	return b.sources[0].Operands[b.operation.Operands[0].Name].DType
}

func (b broadcast) shape() []int { return broadcastShapes(slices.Collect(maps.Values(b.batches))) }

// whole is the call for the whole batch.
func (b broadcast) whole() reference.Call {
	call := reference.Call{Operands: map[string]array.Array{}, Params: b.params}
	for name, member := range b.sources[0].Operands {
		spec := array.NewSpec(member.DType, slices.Concat(b.batches[name], member.Shape)...).WithOrder(b.fortran)
		call.Operands[name] = optest.NewArray(spec, func(i int) complex128 {
			return b.sources[i/member.Len()%len(b.sources)].Operands[name].At(i % member.Len())
		})
	}
	return call
}

// member is the call for member i alone. Two members have the same key only if they have the same operands.
func (b broadcast) member(i int) (call reference.Call, key string) {
	call, shape := reference.Call{Operands: map[string]array.Array{}, Params: b.params}, b.shape()
	for _, name := range slices.Sorted(maps.Keys(b.sources[0].Operands)) {
		source := ownMember(b.batches[name], shape, i) % len(b.sources)
		call.Operands[name] = b.sources[source].Operands[name]
		key += fmt.Sprint(source, " ")
	}
	return call, key
}

// ownMember is which of its own members an operand gives to member i of the batch. It does not use Spec.BroadcastTo,
// which is under test.
func ownMember(own, batch []int, i int) (member int) {
	stride := 1
	for back := 1; back <= len(own); back++ {
		ownLength, length := own[len(own)-back], batch[len(batch)-back]
		member += i % length % ownLength * stride
		stride *= ownLength
		i /= length
	}
	return member
}

// run runs the batch, and compares every output of every member with a run alone.
func (b broadcast) run(s *optest.Runner) optest.Result {
	t, shape, whole := s.T, b.shape(), b.whole()
	t.Helper()
	outputs := availableOutputs(b.operation, b.sources[0])
	whole.Params = maps.Clone(b.params)
	whole.Params["outputs"] = strings.Join(outputs, ",")
	got, err := s.Run(t.Context(), b.operation.Name, whole)
	if err != nil {
		t.Fatalf("%v: %v", b, err)
	}

	results := map[string]optest.Result{}
	alone := func(call reference.Call, key string) optest.Result {
		if _, done := results[key]; !done {
			call.Params = whole.Params
			if results[key], err = s.Run(t.Context(), b.operation.Name, call); err != nil {
				t.Fatalf("%v, alone: %v", b, err)
			}
		}
		return results[key]
	}
	for j, want := range alone(b.sources[0], "first").Outputs {
		if !slices.Equal(got.Outputs[j].Shape, slices.Concat(shape, want.Shape)) {
			t.Fatalf("%v: %s is %s, but %s for one member", b, outputs[j], got.Outputs[j].Spec, want.Spec)
		}
	}
	for i := range (array.Spec{Shape: shape}).Len() {
		for j, want := range alone(b.member(i)).Outputs {
			member := got.Outputs[j].Member(len(shape), i)
			// A batch has the exact rcond, and a single matrix an estimate that may be a few times larger.
			if outputs[j] == "rcond" && real(want.At(0)) > 0.9*real(member.At(0)) && real(want.At(0)) < 10*real(member.At(0)) {
				continue
			}
			// A batch may take another method, which gives other signs to eigenvectors and singular vectors.
			if slices.Contains([]string{"v", "u", "vh"}, outputs[j]) {
				member, want = magnitudes(member), magnitudes(want)
			}
			if !isClose(member, want, b.dtype()) {
				t.Fatalf("%v: %s of member %d is %v, but alone %v", b, outputs[j], i, optest.Entries(member), optest.Entries(want))
			}
		}
	}
	if sent := operandBytes(whole); s.TileBudget == 0 && got.ToDeviceBytes > sent {
		t.Errorf("%v: %d bytes went to the device, for operands of %d", b, got.ToDeviceBytes, sent)
	}
	return got
}

func magnitudes(a array.Array) array.Array {
	entries := optest.Entries(a)
	return optest.NewArray(array.NewSpec(a.DType, a.Shape...), func(i int) complex128 { return complex(cmplx.Abs(entries[i]), 0) })
}

func operandBytes(call reference.Call) (bytes int64) {
	for _, a := range call.Operands {
		bytes += a.Bytes()
	}
	return bytes
}

// ones is a shape of this many axes of length 1.
func ones(axes int) []int { return slices.Repeat([]int{1}, axes) }

// batchShapes lists sets of batch shapes, each with one for the first operand, one for the second and one for the third.
func batchShapes() [][][]int {
	return [][][]int{
		{{2, 1}, {3}, {2, 3}},
		{{3}, {2, 1}, {1}},
		{{2, 3}, {1, 3}, {}},
		{{}, {2, 2}, {2, 1}},
		{{1, 1, 1}, {1}, {}},
		{{2, 1, 2}, {2, 1}, {2, 2, 1}},
		{append([]int{2}, ones(29)...), append(ones(20), 2), {1}},
		{{0, 1}, {3}, {1}},
		{{2, 1}, {0}, {0}},
	}
}

// withoutBatchedPath is every operation, declared to run one member at a time as large matrices do.
func withoutBatchedPath() op.Set {
	ops := all.Ops()
	for i := range ops {
		ops[i].Batched = nil
	}
	return ops
}

// testBroadcasting gives every sample every set of batch shapes. The dtype, the order, whether the operands are stored
// and whether the batched path is taken all change from one to the next.
func testBroadcasting(t *testing.T, backend Backend) {
	runners := []*optest.Runner{backend.open(t), optest.NewOn(t, backend.Device, withoutBatchedPath())}
	random := rand.New(rand.NewPCG(1, 2))
	for i, sample := range slices.Concat(exampleSamples(), vectorProductSamples(3), variantSamples(4)) {
		for j, shapes := range batchShapes() {
			if Quick() && (i+j)%4 != 0 {
				continue
			}
			dtype := backend.dtypeFor(sample.operation.Name, array.FloatTypes()[random.IntN(4)])
			b, s := newBroadcast(sample, dtype, shapes...), runners[random.IntN(2)]
			b.fortran, s.Stored = random.IntN(2) == 0, random.IntN(2) == 0
			b.run(s)
		}
	}
}

// testBroadcastingAtTheAxisLimit has a vector with 31 batch axes. Broadcast to those, a matrix has more than array.MaxAxes.
func testBroadcastingAtTheAxisLimit(t *testing.T, backend Backend) {
	s, deep := backend.open(t), append([]int{2}, ones(array.MaxAxes-2)...)
	b := newBroadcast(vectorProductSamples(3)[0], array.Float64, []int{3}, deep)
	b.run(s)

	square := array.NewArray(array.NewSpec(array.Float64, 2, 2))
	pivots := array.NewArray(array.NewSpec(array.Int32, append(deep, 2)...))
	if _, err := s.Call("getrs", square, pivots, square); optest.Describe(err) != "shape_mismatch" {
		t.Errorf("an output of 33 axes gave %v", err)
	}
}

// groupCounter is a stream that counts the groups of a batch.
type groupCounter struct {
	device.Stream
	groups int
}

func (s *groupCounter) Batched(count int) device.Batched {
	s.groups++
	return s.Stream.Batched(count)
}

// testBroadcastingInGroups has so many members that they run as several groups, which start in the middle of an axis.
func testBroadcastingInGroups(t *testing.T, backend Backend) {
	s := backend.open(t)
	counter := &groupCounter{Stream: s.Stream}
	s.Stream = counter
	for i, sample := range exampleSamples() {
		if sample.operation.Batched == nil {
			continue
		}
		b := newBroadcast(sample, backend.dtypeFor(sample.operation.Name, array.FloatTypes()[i%4]), []int{37, 1}, []int{31})
		b.fortran, counter.groups = i%2 == 0, 0
		if b.run(s); counter.groups < 2 {
			t.Errorf("%v ran as %d groups", b, counter.groups)
		}
	}
}

// testBroadcastingOfLargeMembers has members with too many entries for the batched path.
func testBroadcastingOfLargeMembers(t *testing.T, backend Backend) {
	if Quick() {
		t.Skip("testBroadcasting takes the same path with small members")
	}
	s := backend.open(t)
	counter := &groupCounter{Stream: s.Stream}
	s.Stream = counter
	gemm, _ := all.Ops().Find("gemm")
	const n = device.MaxBatchedOrder + 1
	large := sample{gemm, func(dtype array.DType, i int) reference.Call {
		call := reference.NewCall()
		for name, cols := range map[string]int{"a": n, "b": 2} {
			entry := func(at int) complex128 { return complex(float64((at+i)%11), 0) }
			call.Operands[name] = optest.NewArray(array.NewSpec(dtype, n, cols), entry)
		}
		return call
	}}
	for _, fortran := range []bool{false, true} {
		b := newBroadcast(large, array.Float64, []int{2, 1}, []int{3})
		b.fortran = fortran
		if b.run(s); counter.groups > 0 {
			t.Errorf("%v took the batched path", b)
		}
	}
}

func testBroadcastingInTiles(t *testing.T, backend Backend) {
	s, shapes := backend.openTiled(t, 1), batchShapes()
	for i, sample := range slices.Concat(exampleSamples(), vectorProductSamples(20), variantSamples(20)) {
		if sample.operation.Tiled != nil && (!Quick() || i%4 == 0) {
			newBroadcast(sample, array.FloatTypes()[i%4], shapes[i%len(shapes)]...).run(s)
		}
	}
}

// testBroadcastingRepeatsNoOperand has 20×20 members that share 20 matrices. A copy for each member would take 20 times
// the memory, so the job must hold less than half of that.
func testBroadcastingRepeatsNoOperand(t *testing.T, backend Backend) {
	const length, n = 20, 30
	s := backend.open(t)
	for _, layout := range optest.Layouts([]array.DType{array.Float64, array.Int16}, nil) {
		identities := func(i int) complex128 { return complex(float64(1-min(1, i%(n*n)%(n+1))), 0) }
		a := optest.NewArray(array.NewSpec(layout.DType, length, 1, n, n).WithOrder(layout.Fortran), identities)
		b := array.NewArray(array.NewSpec(layout.DType, length, n, 1))
		for _, call := range []string{"gemm", "gesv", "posv", "potrs", "trsm"} {
			if held, full := s.MustCall(call, a, b).PeakBytes, array.Bytes(array.Float64, length, length, n, n); held > full/2 {
				t.Errorf("%s, %+v: held %d bytes, and a in full is %d", call, layout, held, full)
			}
		}
	}
}

// testBadMembersOfABroadcast puts NaN in members 2 and 3 of a first operand of batch shape (2, 3), and then in the second
// row of one of shape (2, 1). The error or the warning must name the first bad member in C order, whatever the layout.
func testBadMembersOfABroadcast(t *testing.T, backend Backend) {
	runners := []*optest.Runner{backend.open(t), optest.NewOn(t, backend.Device, withoutBatchedPath())}
	for _, sample := range exampleSamples() {
		for i, layout := range optest.Layouts(nil, nil) {
			s, name := runners[i/4], sample.operation.Operands[0].Name
			dtype := backend.dtypeFor(sample.operation.Name, layout.DType)
			b, bad, first, count := newBroadcast(sample, dtype, []int{2, 3}, []int{3}), []int{2, 3}, 2, 2
			if len(b.batches) > 1 && i%4 >= 2 {
				b.batches[name], bad, first, count = []int{2, 1}, []int{1}, 3, 3
			}
			b.fortran = layout.Fortran
			for _, source := range bad {
				b.sources[source].Operands[name].Set(0, complex(math.NaN(), 0))
			}

			// An operation that accepts NaN, such as gemm, warns of it instead.
			if _, alone := s.Run(t.Context(), sample.operation.Name, b.sources[bad[0]]); alone != nil {
				want := problem.From(alone)
				want.BatchIndex = &first
				_, err := s.Run(t.Context(), sample.operation.Name, b.whole())
				place := fmt.Sprintf("member %d, at (%d, %d): ", first, first/3, first%3)
				if optest.Describe(err) != optest.Describe(want) || !strings.Contains(err.Error(), place) {
					t.Errorf("%v: got %s (%v), want %s", b, optest.Describe(err), err, optest.Describe(want))
				}
			}
			b.params["on_error"] = "continue"
			if w := b.run(s).Warnings; len(w) != 1 || *w[0].BatchIndex != first || w[0].Count != count {
				t.Errorf("%v: got %+v, want one warning for %d members, from member %d", b, w, count, first)
			}
		}
	}
}

// testEmptyOperandsWithManyMembers has operands of no bytes that claim 10¹⁵ members. A loop over them would never end.
func testEmptyOperandsWithManyMembers(t *testing.T, backend Backend) {
	s := backend.open(t)
	for _, sample := range exampleSamples() {
		operation, signature := sample.operation, op.ParseSignature(sample.operation.Signature)
		if slices.ContainsFunc(signature.Outputs, func(axes []string) bool { return len(axes) == 0 }) {
			continue // Its output has a number for each member, so it is too large.
		}
		for _, shapes := range [][][]int{{{1e15}, {1e15}}, {{1e5, 1e5, 1e5}, {1e5, 1}}} {
			call := sample.call(array.Float64, 0)
			for i, name := range operation.OperandNames() {
				if _, given := call.Operands[name]; given {
					shape := slices.Concat(shapes[i%2], make([]int, len(signature.Operands[i])))
					call.Operands[name] = array.NewArray(array.NewSpec(array.Float64, shape...).WithOrder(len(shapes[0]) > 1))
				}
			}
			r, err := s.Run(t.Context(), operation.Name, call)
			if err != nil || !slices.Equal(r.Outputs[0].Shape, slices.Concat(shapes[0], make([]int, len(signature.Outputs[0])))) {
				t.Errorf("%s with batches %v: %v, or the wrong shape", operation.Name, shapes, err)
			}
		}
	}

	// An operand that is not empty is still validated, once for each of its own members.
	a := float64s("1 0; 0 1 | 1 2; 2 4")
	a.Shape = []int{2, 1, 2, 2}
	_, err := s.Call("gesv", a, array.NewArray(array.NewSpec(array.Float64, 1e15, 2, 0)))
	if got := optest.Describe(err); got != "singular a batch_index=1000000000000000 info=2" {
		t.Errorf("a singular matrix with no right sides gave %s", got)
	}
	// Here it would be member 10³⁰, which has no batch_index. It must not pass unseen for that.
	a.Shape = []int{2, 1, 1, 2, 2}
	if _, err = s.Call("gesv", a, array.NewArray(array.NewSpec(array.Float64, 1e15, 1e15, 2, 0))); optest.Describe(err) != "too_large" {
		t.Errorf("a batch of 2·10³⁰ members gave %v", err)
	}
}
