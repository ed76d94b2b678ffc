package conformance

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

// This file tests the blocked and the recursive LU. A device chooses them only for large matrices, so these tests wrap it in
// one that chooses them for small matrices too.

// inPanels is a device that does every LU in panels of one width, or with 0 leaves every LU to Getrf.
type inPanels struct {
	device.Device
	width int
	// maxEntries, if set, lowers the limit of Getrf.
	maxEntries int
}

type panelStream struct {
	device.Stream
	width, maxEntries int
}

func (d inPanels) NewStream() (device.Stream, error) {
	s, err := d.Device.NewStream()
	return panelStream{s, d.width, d.maxEntries}, err
}

func (s panelStream) PanelWidth(int, int) int { return s.width }

func (s panelStream) MaxGetrfEntries() int { return cmp.Or(s.maxEntries, s.Stream.MaxGetrfEntries()) }

func (s panelStream) Getrf(a device.View, pivots []int, info *int) {
	if !a.Empty() && a.Cols > 1 && a.Cols*a.Stride > s.MaxGetrfEntries() {
		panic(fmt.Sprintf("Getrf of %d columns with stride %d passes its limit of %d", a.Cols, a.Stride, s.MaxGetrfEntries()))
	}
	s.Stream.Getrf(a, pivots, info)
}

func (b Backend) inPanels(width int) Backend {
	b.Device = inPanels{Device: b.Device, width: width}
	return b
}

// withGetrfLimit leaves every LU to a Getrf that takes only so many entries.
func (b Backend) withGetrfLimit(entries int) Backend {
	b.Device = inPanels{Device: b.Device, maxEntries: entries}
	return b
}

// testBlockedLU runs the tests of LU with the blocked algorithm.
func testBlockedLU(t *testing.T, b Backend) { testLU(t, b.inPanels(2), b.inPanels(40)) }

// testRecursiveLU runs them with the algorithm for a matrix that is too large for one call of Getrf.
func testRecursiveLU(t *testing.T, b Backend) { testLU(t, b.withGetrfLimit(1), b.withGetrfLimit(600)) }

// testLU takes one back end that splits even the smallest matrices, and one for orders around 50.
func testLU(t *testing.T, narrow, wide Backend) {
	t.Run("KnownAnswers", func(t *testing.T) { testKnownAnswers(t, narrow) })
	t.Run("Refusals", func(t *testing.T) { testRefusals(t, narrow) })
	t.Run("Scaling", func(t *testing.T) { testScaling(t, narrow) })
	t.Run("Growth", func(t *testing.T) { testPivotGrowthWarning(t, wide) })
	t.Run("Residuals", func(t *testing.T) {
		s := wide.open(t)
		for i, v := range reference.Variants() {
			for j, dtype := range array.FloatTypes() {
				if factorsByLU(v) {
					runTrial(s, v, dtype, []int{1, 33, 41, 83}[(i+j)%4], uint(i+j)%orderMasks)
				}
			}
		}
	})
}

func factorsByLU(v reference.Variant) bool { return v.Op == "getrf" || v.Op == "gesv" || v.Op == "inv" }

// testBlockedPivots wants the same pivots as Getrf chooses. The shapes cross the boundaries of Getf2's strips of columns, of
// panels, and of a GPU's thread blocks and clusters. A width of 0 stands for the recursive LU.
func testBlockedPivots(t *testing.T, b Backend) {
	shapes := [][2]int{{150, 150}, {257, 70}, {70, 257}, {513, 100}, {2100, 100}, {17000, 34}}
	if Quick() {
		shapes = [][2]int{{100, 100}, {2060, 37}, {37, 100}}
	}
	library := b.inPanels(0).open(t)
	for _, width := range []int{0, 32, 45, 96} {
		blocked := b.inPanels(width).open(t)
		if width == 0 {
			blocked = b.withGetrfLimit(5000).open(t)
		}
		for i, shape := range shapes {
			for _, dtype := range []array.DType{array.Float64, array.Complex128} {
				random := rand.New(rand.NewPCG(uint64(width), uint64(i)))
				a := reference.Build(shape[0], shape[1], func(_, j int) complex128 {
					switch j {
					case 0: // Of several equally large entries, the first must be the pivot.
						return complex(float64(random.IntN(5)-2), 0)
					case 33: // The factorization must go on past a zero pivot.
						return 0
					default:
						return complex(random.NormFloat64(), random.NormFloat64())
					}
				}).Array(dtype, i%2 == 1)
				want, got := library.MustCall("getrf", a), blocked.MustCall("getrf", a)
				name := fmt.Sprintf("%s in panels of %d", a.Spec, width)
				if !bytes.Equal(got.Outputs[1].Data, want.Outputs[1].Data) || *got.Scalars.Info != 34 {
					t.Errorf("%s: other pivots, or info = %d", name, *got.Scalars.Info)
				} else if off := distance(got.Outputs[0], want.Outputs[0]); !(off < 1e-10) {
					t.Errorf("%s: the factors differ by %g", name, off)
				}
			}
		}
	}
}

// testBlockedLUAmongOtherJobs has streams factor matrices of many heights at once, between products that fill the device.
// On a GPU, the thread blocks that factor a panel wait for each other. A race there shows as a hang, an error or other factors.
func testBlockedLUAmongOtherJobs(t *testing.T, b Backend) {
	heights, order := []int{70, 200, 300, 700, 1100, 1500, 2048, 2400}, 1500
	if b.Soak == 0 {
		heights, order = []int{70, 300}, 50
	}
	filler := gaussian(order, order, unscaled).Array(array.Float32, false)
	deadline := time.Now().Add(b.Soak)
	var jobs sync.WaitGroup
	for i, height := range heights {
		jobs.Go(func() {
			t.Run(fmt.Sprint(height), func(t *testing.T) {
				s := b.inPanels([]int{32, 64, 256}[i%3]).open(t)
				var operands, first []array.Array
				for _, dtype := range array.FloatTypes() {
					operands = append(operands, gaussian(height, min(height, 260), unscaled).Array(dtype, false))
					first = append(first, s.MustCall("getrf", operands[len(first)]).Outputs[0])
				}
				rounds := 0
				for ; rounds < len(operands) || time.Now().Before(deadline); rounds++ {
					j := rounds % len(operands)
					if !bytes.Equal(s.MustCall("getrf", operands[j]).Outputs[0].Data, first[j].Data) {
						t.Fatalf("%s has other factors in round %d", operands[j].Spec, rounds)
					}
					if rounds%50 == i {
						s.MustCall("gemm", filler, filler)
					}
				}
				t.Logf("%d factorizations", rounds)
			})
		})
	}
	jobs.Wait()
}
