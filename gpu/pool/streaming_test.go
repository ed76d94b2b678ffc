package pool_test

import (
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/reference"
	"github.com/linalgd/linalgd/internal/servertest"
)

func TestBatchInFortranOrderIsToldHowToFit(t *testing.T) {
	s := servertest.Start(t, servertest.Options{DeviceMemory: 128 << 10})
	batch := matrix.NewArray(matrix.Spec{DType: matrix.Float64, Shape: []int{2, 100, 100}, Fortran: true})
	if p := s.PostForm("gemm", "a", servertest.NPY(batch), "b", servertest.NPY(batch)).Problem(); p.Code != problem.TooLarge || !strings.Contains(p.Hint, "C order") {
		t.Errorf("a product gave %+v", p)
	}
	if p := s.Post("getrf", servertest.NPY(batch)).Problem(); p.Code != problem.TooLarge || strings.Contains(p.Hint, "C order") {
		t.Errorf("a factorization, which is never streamed, gave %+v", p)
	}
	batch.Fortran = false
	if job := s.PostForm("gemm", "a", servertest.NPY(batch), "b", servertest.NPY(batch)).Job(); job.Steps[0].Tiles == nil {
		t.Errorf("the product in C order gave %+v", job)
	}
}

func TestProductLargerThanTheDeviceIsStreamed(t *testing.T) {
	const m, n, k = 150, 170, 190
	s := servertest.Start(t, servertest.Options{DeviceMemory: 128 << 10})
	entry := func(i, j int) complex128 { return complex(float64((i*i+3*j)%7-3), 0) }
	a, b := reference.Build(m, k, entry), reference.Build(k, n, entry)
	left, right := s.Store(servertest.NPY(a.Array(matrix.Float64, false))), s.Store(servertest.NPY(b.Array(matrix.Float32, true)))
	want := servertest.NPY(reference.Mul(a, b).Array(matrix.Float64, false))

	reply := s.Post("gemm?a="+left+"&b="+right+"&format=npy", "")
	if string(reply.Body) != want {
		t.Fatalf("got %d %.200q", reply.Status, reply.Body)
	}
	step, copied := reply.Job().Steps[0], s.Metric(`linalgd_copied_bytes_total{device="cpu0",direction="to_device"}`)
	if step.Tiles == nil || step.Residual == nil || float64(step.Tiles.ToDeviceBytes) != copied || copied < 8*m*k+4*k*n {
		t.Errorf("the step is %+v with tiles %+v, and %v bytes were counted", step, step.Tiles, copied)
	}
	stored := s.Post("gemm?store=true&a="+left+"&b="+right, "").Job().Outputs["c"].ID
	if got := s.Get("/v1/matrices/" + stored + "/data"); string(got.Body) != want || s.Device("cpu0").MemoryCached != 0 {
		t.Errorf("the stored result is %.200q, with %+v", got.Body, s.Device("cpu0"))
	}

	small := s.Store(servertest.NPY(scaled(3)))
	if job := multiply(t, s, small, 3, ""); job.Steps[0].Tiles != nil {
		t.Error("a product that fits was streamed")
	}
	pipeline := `{"inputs": {"a": {"id": "` + left + `"}, "b": {"id": "` + right + `"}}, "outputs": ["d"], "steps": [
		{"op": "gemm", "in": {"a": "a", "b": "b"}, "out": {"c": "c"}}, {"op": "add", "in": {"a": "c"}, "out": {"c": "d"}}]}`
	if p := s.Post("jobs", pipeline).Problem(); p.Code != problem.TooLarge || !strings.Contains(p.Detail, "--device-memory") {
		t.Errorf("a plan of two steps gave %+v", p)
	}
}
