package conformance

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

// This file tests operands of bool and the integer dtypes. They reach the device as they are, and count as float64 there.

func integerTypes() []array.DType { return slices.DeleteFunc(array.DTypes(), array.DType.IsFloat) }

// convert gives the same entries, in the same order, in another dtype.
func convert(a array.Array, dtype array.DType) array.Array {
	converted := array.NewArray(array.NewSpec(dtype, a.Shape...).WithOrder(a.IsFortran()))
	for i := range a.Len() {
		converted.Set(i, a.At(i))
	}
	return converted
}

// testIntegerOperands wants each operation's Example to give the same outcome whether its integers are converted on the
// device or beforehand. That outcome may be an error, since a matrix of bools is easily singular.
func testIntegerOperands(t *testing.T, backend Backend) {
	batched, unbatched, tiled := backend.open(t), optest.NewOn(t, backend.Device, withoutBatchedPath()), backend.openTiled(t, 1)
	random, integers := rand.New(rand.NewPCG(3, 4)), integerTypes()
	for _, sample := range exampleSamples() {
		if sample.operation.DType.Name != op.PromoteToFloat().Name {
			continue
		}
		for i, dtype := range integers {
			// The first operand has this dtype. The others have it too, or another integer dtype, or a floating one.
			for _, other := range []array.DType{dtype, integers[(i+4)%len(integers)], array.FloatTypes()[i%4]} {
				for _, shapes := range [][][]int{{{}}, {{3}, {}}, {{2, 1}, {3}}} {
					if Quick() && random.IntN(4) > 0 {
						continue
					}
					b, s := newBroadcast(sample, array.Float64, shapes...), batched
					b.fortran = random.IntN(2) == 0
					if choice := random.IntN(3); choice == 0 {
						s = unbatched
					} else if choice == 1 && sample.operation.Tiled != nil && !b.fortran {
						s = tiled
					}
					s.Stored = s != tiled && random.IntN(2) == 0
					compareWithConverted(s, b, dtype, other)
				}
			}
		}
	}
}

func compareWithConverted(s *optest.Runner, b broadcast, first, others array.DType) {
	s.T.Helper()
	sent, converted := b.whole(), b.whole()
	for name, a := range sent.Operands {
		dtype := others
		if name == b.operation.Operands[0].Name {
			dtype = first
		}
		sent.Operands[name] = convert(a, dtype)
		converted.Operands[name] = convert(sent.Operands[name], array.Promote(dtype))
	}
	got, err := s.Run(s.T.Context(), b.operation.Name, sent)
	want, wantErr := s.Run(s.T.Context(), b.operation.Name, converted)
	if optest.Describe(err) != optest.Describe(wantErr) {
		s.T.Errorf("%v, sent as %s and %s: got %v, want %v", b, first, others, err, wantErr)
		return
	}
	for i := 0; err == nil && i < len(want.Outputs); i++ {
		if out := got.Outputs[i]; out.DType.IsSingle() || !isClose(out, want.Outputs[i], array.Float64) {
			s.T.Errorf("%v, sent as %s and %s: got %s %v, want %v",
				b, first, others, out.DType, optest.Entries(out), optest.Entries(want.Outputs[i]))
		}
	}
}

// testIntegerKnownAnswers has only zeros and ones, so that even bool operands succeed.
func testIntegerKnownAnswers(t *testing.T, backend Backend) {
	cases := []optest.Case{
		{Call: "gemm", In: literals{"1 1; 0 1", "1 1; 1 0", "1 0; 0 1"}, Out: literals{"3 1; 1 1"}},
		{Call: "add?alpha=0.5&beta=-1", In: literals{"1, 0", "0, 1"}, Out: literals{"0.5, -1"}},
		{Call: "inv", In: literals{"1 1; 0 1 | 0 1; 1 0"}, Out: literals{"1 -1; 0 1 | 0 1; 1 0"}},
		{Call: "gesv", In: literals{"1 1; 0 1", "0, 1"}, Out: literals{"-1, 1"}},
		{Call: "posv?shift=3", In: literals{"1 0; 0 1", "1, 0"}, Out: literals{"0.25, 0"}},
		{Call: "getrs", In: literals{"1 1; 0 1", "1, 1", "1, 0"}, Out: literals{"-1, 1"}},
		{Call: "potrf", In: literals{"1 1; 0 1"}, Error: "not_symmetric a row=0 column=1"},
	}
	for i := range cases {
		cases[i].DTypes = integerTypes()
	}
	backend.open(t).Expect(cases)
}

// extremes is an array of an integer dtype or bool, with the value that each entry has as a float64. The entries are
// those with all bits set, with only the top bit set, with all but the top bit set, and with none set, over and over.
func extremes(spec array.Spec) (a array.Array, values []complex128) {
	a, size := array.NewArray(spec), spec.DType.Size()
	top := math.Ldexp(1, 8*size-1)
	patterns := []uint64{math.MaxUint64, 1 << (8*size - 1), 1<<(8*size-1) - 1, 0}
	meanings := map[array.Kind][]float64{
		array.BoolKind: {1, 1, 1, 0}, array.SignedKind: {-1, -top, top - 1, 0}, array.UnsignedKind: {2*top - 1, top, top - 1, 0},
	}[spec.DType.Kind()]
	for i := range a.Len() {
		for k := range size {
			a.Data[i*size+k] = byte(patterns[i%4] >> (8 * k))
		}
		values = append(values, complex(meanings[i%4], 0))
	}
	return a, values
}

// testIntegerExtremes multiplies the smallest and largest values by the identity: whole, in a batch and in tiles.
func testIntegerExtremes(t *testing.T, backend Backend) {
	const n = 19
	whole, tiled := backend.open(t), backend.openTiled(t, 1)
	for _, dtype := range integerTypes() {
		for _, shape := range [][]int{{n, n}, {3, n, n}} {
			a, want := extremes(array.NewSpec(dtype, shape...))
			for name, s := range map[string]*optest.Runner{"whole": whole, "in tiles": tiled} {
				got := s.MustCall("gemm", a, scaledIdentity(dtype, n, 1)).Outputs[0]
				if got.DType != array.Float64 || !slices.Equal(optest.Entries(got), want) {
					t.Errorf("%s, %s: got %s %v…, want %v…", a.Spec, name, got.DType, optest.Entries(got)[:4], want[:4])
				}
			}
		}
	}
}
