package pool_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestJobThatIsTooLargeIsToldHowToFit(t *testing.T) {
	s := servertest.Start(t, servertest.Options{DeviceMemory: 128 << 10})
	zeros := func(dtype array.DType, fortran bool, shape ...int) string {
		return servertest.NPY(array.NewArray(array.Spec{DType: dtype, Shape: shape}.WithOrder(fortran)))
	}
	identity := servertest.NPY(reference.Identity(100, 1).Array(array.Float64, false))
	batch, interleaved := zeros(array.Float32, false, 4, 100, 100), zeros(array.Float32, true, 4, 100, 100)
	const twoProducts = `{"outputs": ["d"], "steps": [
		{"op": "gemm", "in": {"a": "a", "b": "a"}, "out": {"c": "c"}}, {"op": "gemm", "in": {"a": "c", "b": "c"}, "out": {"c": "d"}}]}`
	for want, reply := range map[string]servertest.Reply{
		"":                   s.Post("inv", zeros(array.Float32, false, 200, 200)),
		"leave out on_error": s.Post("getrf?on_error=continue", zeros(array.Float32, false, 150, 150)),
		"split the batch":    s.Post("getrf", interleaved),

		"send the batch in C order so that it is streamed, or split the batch": s.PostForm("gemm", "a", interleaved, "b", interleaved),

		"leave out refine, or split the batch, or use single precision": s.PostForm("gesv?refine=true", "a",
			zeros(array.Float64, false, 2, 100, 100), "b", zeros(array.Float64, false, 2, 100, 1)),

		"send each gemm as a job of its own so that it is streamed, or use single precision": s.PostForm("jobs", "plan", twoProducts, "a",
			identity),
	} {
		if want != "" {
			want = " To need less, " + want + "."
		}
		if p := reply.Problem(); p.Code != problem.TooLarge || p.Hint != "Send a smaller job, or raise --device-memory."+want {
			t.Errorf("got %+v, want the hint %q", p, want)
		}
	}
	if p := s.Post("getrf", zeros(array.Float32, false, 0, 200, 200)).Problem(); strings.Contains(p.Hint, "on_error") {
		t.Errorf("an empty batch, without on_error, got %+v", p)
	}
	if reply := s.Post("getrf", zeros(array.Float32, false, 1, 150, 150)); reply.Status != http.StatusOK {
		t.Errorf("a batch of one, without on_error, got %+v", reply.Problem())
	}
	for _, reply := range []servertest.Reply{
		s.PostForm("gemm", "a", batch, "b", batch), s.PostForm("gemm", "a", identity, "b", identity),
		s.PostForm("gesv", "a", identity, "b", zeros(array.Float64, false, 100)),
	} {
		if reply.Status != http.StatusOK {
			t.Errorf("a job that took the advice gave %s", reply.Body)
		}
	}
}

func TestNeededBytesAreJustEnough(t *testing.T) {
	a := servertest.NPY(reference.Identity(200, 1).Array(array.Float64, false))
	// The first has to fit whole. The second is streamed, and needs room for a few columns.
	for _, call := range []string{"inv", "getrf"} {
		with := func(bytes int64) servertest.Reply {
			return servertest.Start(t, servertest.Options{DeviceMemory: bytes}).Post(call, a)
		}
		needed := with(16 << 10).Problem().NeededBytes
		if needed == 0 {
			t.Fatalf("%s was not refused", call)
		}
		if enough, short := with(needed), with(needed-1); enough.Status != http.StatusOK || short.Problem().NeededBytes != needed {
			t.Errorf("%s: %d bytes gave %d, and one fewer %.200s", call, needed, enough.Status, short.Body)
		}
	}
}

func TestProductLargerThanTheDeviceIsTiled(t *testing.T) {
	const m, n, k = 150, 170, 190
	s := servertest.Start(t, servertest.Options{DeviceMemory: 128 << 10})
	entry := func(i, j int) complex128 { return complex(float64((i*i+3*j)%7-3), 0) }
	a, b := reference.Build(m, k, entry), reference.Build(k, n, entry)
	left, right := s.Store(servertest.NPY(a.Array(array.Float64, false))), s.Store(servertest.NPY(b.Array(array.Float32, true)))
	want := servertest.NPY(reference.Mul(a, b).Array(array.Float64, false))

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
