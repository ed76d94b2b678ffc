package client_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
)

func TestGonumMatricesArriveWhole(t *testing.T) {
	c := connect(t, client.Config{Connections: 3})
	for _, n := range []int{1, 5, large} {
		// The halves that the triangular and symmetric ones do not use are not zero.
		wide := random(n+2, n+3)
		square := wide.RawMatrix().Data[:(n+2)*(n+2)]
		upper, lower := mat.NewTriDense(n+2, mat.Upper, square).SliceTri(1, n+1), mat.NewTriDense(n, mat.Lower, square[:n*n])
		for name, m := range map[string]mat.Matrix{
			"dense": wide, "view": wide.Slice(1, n+1, 2, n+3), "transposed view": wide.Slice(1, n+1, 2, n+3).T(),
			"column": wide.ColView(1), "row": wide.RowView(1).T(), "upper view": upper, "lower": lower, "transposed lower": lower.TTri(),
			"symmetric view": mat.NewSymDense(n+2, square).SliceSym(1, n+1), "diagonal": mat.NewDiagDense(3, []float64{1, 2, 3}),
		} {
			h := must(c.Put(t.Context(), m, nil))
			if got := must(must(h.Get(t.Context())).Dense()); !equal(got, mat.DenseCopyOf(m)) {
				t.Errorf("%s of order %d has changed", name, n)
			}
			check(t, h.Free(t.Context()))
		}
	}
	z := mat.NewCDense(2, 3, []complex128{1i, 2, 3 - 1i, 4, 5i, 6})
	for _, m := range []mat.CMatrix{z, z.T(), z.H(), z.Slice(0, 2, 1, 3), z.Slice(0, 2, 1, 3).T()} {
		if got := must(must(must(c.Put(t.Context(), m, nil)).Get(t.Context())).CDense()); !mat.CEqual(got, m) {
			t.Errorf("a %T has changed", m)
		}
	}
}

// Beyond 16 MiB a connection has several parts, which come in one reply and are cut in the middle of a row.
func TestOneConnectionCarriesSeveralParts(t *testing.T) {
	const n = 2060
	c, values, row := connect(t, client.Config{Connections: 1}), make([]float64, n*n), random(1, 2*n).RawMatrix().Data
	for i := range n {
		copy(values[i*n+i:(i+1)*n], row[i:])
	}
	h := must(c.Put(t.Context(), mat.NewTriDense(n, mat.Upper, values), nil))
	if !bytes.Equal(must(h.Get(t.Context())).Data, client.NewArray(values).Data) {
		t.Error("the matrix has changed")
	}
}

func roundTrip[T client.Element](t *testing.T, c *client.Client, values []T, shape ...int) {
	sent := client.NewArray(values, shape...)
	got := must(must(c.Put(t.Context(), sent, nil)).Get(t.Context()))
	if !slices.Equal(must(client.Values[T](got)), values) || !slices.Equal(got.Shape, sent.Shape) {
		t.Errorf("%T of shape %v came back as %v", values, shape, got)
	}
}

func TestSlicesKeepTheirDTypeAndShape(t *testing.T) {
	c := connect(t, client.Config{})
	roundTrip(t, c, []bool{true, false, true})
	roundTrip(t, c, []int8{-1, 2, 3, 4}, 2, 1, 2)
	roundTrip(t, c, []int{math.MinInt, math.MaxInt})
	roundTrip(t, c, []uint64{math.MaxUint64}, []int{}...)
	roundTrip(t, c, []complex64{1i, 2})
	roundTrip(t, c, []float32{}, 0, 3)
}

func TestDenseSharesTheArraysMemory(t *testing.T) {
	values := []float64{1, 2, 3, 4}
	must(client.NewArray(values, 2, 2).Dense()).Set(1, 0, 7)
	if values[2] != 7 {
		t.Error("Dense made a copy")
	}
}

func TestALargeViewIsSentWithoutACopy(t *testing.T) {
	c, view := connect(t, client.Config{}), random(large+1, large+1).Slice(0, large, 1, large+1).T()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(c.Put(t.Context(), view, nil))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > large*large*8/4 {
		t.Errorf("it allocated %d bytes", allocated)
	}
}

func TestOnlyATriangleTravels(t *testing.T) {
	var sent atomic.Int64
	c := connect(t, client.Config{URL: behindProxy(t, connect(t, client.Config{}).URL(),
		func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			sent.Add(r.ContentLength)
			server.ServeHTTP(w, r)
		})})
	// A diagonal matrix would not notice a triangle that is sent the wrong way round.
	lower := mat.NewDense(large, large, nil)
	for i := range large {
		lower.Set(i, i, 5)
		lower.Set(i, 0, 2)
	}
	lower.Set(0, 0, 4096)
	upper := mat.DenseCopyOf(lower.T())
	for name, args := range map[string]client.Args{
		"dense": {"a": lower, "uplo": "lower"}, "symmetric": {"a": mat.NewSymDense(large, upper.RawMatrix().Data)},
	} {
		// The next result is likely to get this memory, and must not show what was in it.
		dirty := random(large, large)
		runtime.KeepAlive(dirty)
		runtime.GC()
		sent.Store(0)
		l := must(must(c.Call(t.Context(), "potrf", args)).Outputs["factor"].Dense())
		if l.At(0, 0) != 64 || l.At(large-1, 0) != 2./64 || sent.Load() > large*large*8*6/10 {
			t.Errorf("%s: after %d bytes, the first column is from %v to %v", name, sent.Load(), l.At(0, 0), l.At(large-1, 0))
		}
		for i := range large {
			if slices.ContainsFunc(l.RawRowView(i)[i+1:], func(x float64) bool { return x != 0 }) {
				t.Fatalf("%s: row %d is not zero beyond the diagonal", name, i)
			}
		}
	}
}

func TestALargeNPYFileTravelsInParts(t *testing.T) {
	var parts atomic.Int32
	c := connect(t, client.Config{URL: behindProxy(t, connect(t, client.Config{}).URL(),
		func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.Method == http.MethodPut {
				parts.Add(1)
			}
			server.ServeHTTP(w, r)
		})})
	a := random(large, large+1)
	data := client.NewArray(a.RawMatrix().Data).Data
	little := string(codec.NPYHeader(array.NewSpec(array.Float64, large+1, large).WithOrder(true))) + string(data)
	big := []byte(strings.Replace(little, "<f8", ">f8", 1))
	for number := range slices.Chunk(big[len(big)-len(data):], 8) {
		slices.Reverse(number)
	}
	for text, inParts := range map[string]bool{little: true, string(big): false} {
		parts.Store(0)
		h := must(c.Put(t.Context(), client.File{Data: strings.NewReader(text), Size: int64(len(text))}, nil))
		if !equal(must(must(h.Get(t.Context())).Dense()), mat.DenseCopyOf(a.T())) || (parts.Load() > 1) != inParts {
			t.Errorf("%.30q came in %d parts, or has changed", text, parts.Load())
		}
	}
}

func TestParametersAreExact(t *testing.T) {
	c := connect(t, client.Config{})
	for _, each := range []struct {
		op   string
		args client.Args
		want string
	}{
		{"add", client.Args{"a": []float64{1}, "alpha": 0.1 - 1e-30i, "timeout": time.Minute}, "complex128 [1] (0.1-1e-30i)"},
		{"add", client.Args{"a": []float64{1}, "alpha": float32(0.1)}, "float64 [1] (0.10000000149011612+0i)"},
		{"map", client.Args{"expr": "a + s", "a": []int8{1}, "s": 2}, "int8 [1] (3+0i)"},
		{"map", client.Args{"expr": "a + s", "a": []int8{1}, "s": 2.0}, "float64 [1] (3+0i)"},
		{"map", client.Args{"expr": "s", "s": math.Inf(-1), "shape": []int{1, 1}, "dtype": client.Float32}, "float32 [1 1] (-Inf+0i)"},
		{"gather", client.Args{"a": []float64{5, 6}, "index": "rows", "rows": []int{1}}, "float64 [1] (6+0i)"},
	} {
		for _, output := range must(c.Call(t.Context(), each.op, each.args)).Outputs {
			if got := fmt.Sprint(output.DType, output.Shape, must(output.CDense()).At(0, 0)); got != each.want {
				t.Errorf("%v gave %s", each.args, got)
			}
		}
	}
}

func TestBadArgumentsNameTheCause(t *testing.T) {
	c := connect(t, client.Config{})
	for want, args := range map[string]client.Args{
		"a: the shape [2 2] does not fit 3": {"a": client.NewArray([]float64{1, 2, 3}, 2, 2)},
		"a: it is nil":                      {"a": (*mat.Dense)(nil)},
		"a: a [][]float64 is neither":       {"a": [][]float64{{1}}},
		"a: the array has no dtype":         {"a": client.Array{}},
		"Store gives handles":               {"a": random(1, 1), "store": true},
		`"colour" is unknown`:               {"a": random(large, large), "colour": "red"},
	} {
		if _, err := c.Call(t.Context(), "inv", args); !errors.Is(err, client.ErrBadRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := c.Put(t.Context(), client.File{Data: strings.NewReader("[1]"), Size: 9}, nil); !errors.Is(err, io.EOF) {
		t.Errorf("a file that is shorter than it says gave %v", err)
	}
	if _, err := client.NewArray([]complex128{1i}).Dense(); err == nil {
		t.Error("Dense dropped an imaginary part")
	}
	if _, err := client.Values[float64](client.NewArray([]int64{1})); err == nil {
		t.Error("Values took integers for floats")
	}
}
