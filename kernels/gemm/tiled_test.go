package gemm

import (
	"slices"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/span"
)

// bindTiled describes the tiled product of float64 matrices of this size, which need not exist.
func bindTiled(t *testing.T, s size, params map[string]string) tiledProduct {
	t.Helper()
	a, b := array.NewSpec(array.Float64, s.rows, s.depth), array.NewSpec(array.Float64, s.depth, s.cols)
	step, err := Ops()[0].Bind(map[string]array.Spec{"a": a, "b": b}, params, []string{"c"})
	if err != nil {
		t.Fatal(err)
	}
	return newTiledProduct(newProduct(step.Args))
}

func TestTilesFitTheirBudget(t *testing.T) {
	for _, s := range []size{{1, 1, 1}, {100, 90, 80}, {20000, 20000, 20000}, {5_000_000, 3, 7}, {3, 5_000_000, 7}, {4, 4, 5_000_000}} {
		for _, params := range []map[string]string{nil, {"diagonal": "true"}} {
			p := bindTiled(t, s, params)
			smallest := p.bytes(p.smallestTile())
			for _, budget := range []int64{smallest, smallest + 1, 3 * smallest, 100 << 20, 8 << 30} {
				tile, block := p.chooseTiles(budget)
				// bytes counts the check of one tile, but a whole block is checked at once.
				if held := p.bytes(tile) - p.blockCheckPlan(tile).Bytes + p.blockCheckPlan(block).Bytes; held > budget {
					t.Errorf("%+v %v: tiles of %+v in blocks of %+v hold %d bytes, of a budget of %d", s, params, tile, block, held, budget)
				}
				if min(tile.rows, tile.cols, tile.depth) < 1 || block.rows < tile.rows || block.cols < tile.cols {
					t.Errorf("%+v %v, within %d: tiles of %+v in blocks of %+v", s, params, budget, tile, block)
				}
			}
		}
	}
}

func TestOnlyALargeProductIsFasterInTiles(t *testing.T) {
	for n, want := range map[int]bool{512: false, 16384: true} {
		if got := bindTiled(t, size{n, n, n}, nil).tilesAreFaster(64 << 30); got != want {
			t.Errorf("order %d: tilesAreFaster is %v", n, got)
		}
	}
}

func TestPartitionsCoverTheResultOnce(t *testing.T) {
	for _, s := range []size{{130, 131, 5}, {130, 1, 5}, {2, 113, 5}} {
		whole := bindTiled(t, s, nil)
		for count := 1; count <= whole.maxPartitions(); count++ {
			writers := make([]int, s.rows*s.cols)
			for index := range count {
				window := whole.partition(op.Partition{Index: index, Of: count}).result.View
				if window.Empty() {
					t.Errorf("%+v: partition %d of %d is empty", s, index, count)
				}
				for i := range window.Rows * window.Cols {
					writers[window.Offset+i%window.Rows+i/window.Rows*window.Stride]++
				}
			}
			if slices.Min(writers) != 1 || slices.Max(writers) != 1 {
				t.Errorf("%+v in %d partitions: an entry is made by %d to %d of them", s, count, slices.Min(writers), slices.Max(writers))
			}
		}
	}
}

// Four square blocks need each of a and b twice. Four strips would need one of them four times.
func TestPartitionsCopyAsLittleAsTheyCan(t *testing.T) {
	for s, want := range map[size]size{{100, 100, 9}: {50, 50, 9}, {1000, 20, 9}: {250, 20, 9}} {
		if got := bindTiled(t, s, nil).partition(op.Partition{Of: 4}).size; got != want {
			t.Errorf("a quarter of %+v is %+v, want %+v", s, got, want)
		}
	}
}

func TestStepsFinishOneTileBeforeTheNext(t *testing.T) {
	got := slices.Collect(region{span.Of(10, 13), span.Of(0, 2), span.Of(0, 5)}.steps(size{2, 2, 3}))
	want := []region{
		{span.Of(10, 12), span.Of(0, 2), span.Of(0, 3)},
		{span.Of(10, 12), span.Of(0, 2), span.Of(3, 5)},
		{span.Of(12, 13), span.Of(0, 2), span.Of(0, 3)},
		{span.Of(12, 13), span.Of(0, 2), span.Of(3, 5)},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
