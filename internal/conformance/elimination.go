package conformance

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/reference"
)

// inPanels is a device that does every LU in panels of one width, or with 0 leaves every LU to Getrf.
type inPanels struct {
	device.Device
	width int
}

type panelStream struct {
	device.Stream
	width int
}

func (d inPanels) NewStream() (device.Stream, error) {
	s, err := d.Device.NewStream()
	return panelStream{s, d.width}, err
}

func (s panelStream) PanelWidth(int, int) int { return s.width }

func (b Backend) inPanels(width int) Backend {
	b.Device = inPanels{b.Device, width}
	return b
}

// testBlockedLU holds the blocked LU, which a back end chooses only for large matrices, to the tests of small ones.
func testBlockedLU(t *testing.T, b Backend) {
	narrow := b.inPanels(2)
	t.Run("KnownAnswers", func(t *testing.T) { testKnownAnswers(t, narrow) })
	t.Run("Refusals", func(t *testing.T) { testRefusals(t, narrow) })
	t.Run("Scaling", func(t *testing.T) { testScaling(t, narrow) })
	t.Run("Growth", func(t *testing.T) { testGrowthEarnsAWarning(t, b.inPanels(40)) })
	t.Run("Residuals", func(t *testing.T) {
		s := b.inPanels(40).open(t)
		for i, v := range reference.Variants() {
			for j, dtype := range matrix.ComputeTypes() {
				if v.Op == "getrf" || v.Op == "gesv" || v.Op == "inv" {
					s.try(v, dtype, []int{1, 33, 41, 83}[(i+j)%4], uint(i+j)%orderings)
				}
			}
		}
	})
}

// testBlockedPivots wants the very pivots that Getrf chooses, over the edges of strips, of panels, and of a GPU's blocks
// and clusters.
func testBlockedPivots(t *testing.T, b Backend) {
	shapes := [][2]int{{150, 150}, {257, 70}, {70, 257}, {513, 100}, {2100, 100}, {17000, 34}}
	if Quick() {
		shapes = [][2]int{{100, 100}, {2060, 37}, {37, 100}}
	}
	library := b.inPanels(0).open(t)
	for _, width := range []int{32, 45, 96} {
		blocked := b.inPanels(width).open(t)
		for i, shape := range shapes {
			for _, dtype := range []matrix.DType{matrix.Float64, matrix.Complex128} {
				random := rand.New(rand.NewPCG(uint64(width), uint64(i)))
				a := reference.Build(shape[0], shape[1], func(_, j int) complex128 {
					switch j {
					case 0: // Among equals the first must win.
						return complex(float64(random.IntN(5)-2), 0)
					case 33: // A zero pivot must stop nothing.
						return 0
					default:
						return complex(random.NormFloat64(), random.NormFloat64())
					}
				}).Array(dtype, i%2 == 1)
				want, got := library.must("getrf", a), blocked.must("getrf", a)
				name := fmt.Sprintf("%s in panels of %d", a.Spec, width)
				if !bytes.Equal(got.outputs[1].Data, want.outputs[1].Data) || *got.Findings.Info != 34 {
					t.Errorf("%s: other pivots, or info = %d", name, *got.Findings.Info)
				} else if gap := distance(got.outputs[0], want.outputs[0]); !(gap < 1e-10) {
					t.Errorf("%s: the factors differ by %g", name, gap)
				}
			}
		}
	}
}
