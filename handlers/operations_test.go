package handlers_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m, servertest.FaultyBackend) }

const spdMTX = "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 2\n2 2 10\n"

func arrayOf(dtype array.DType, shape []int, values ...complex128) array.Array {
	a := array.NewArray(array.NewSpec(dtype, shape...))
	for i, v := range values {
		a.Set(i, v)
	}
	return a
}

func square(values ...complex128) array.Array { return arrayOf(array.Float64, []int{2, 2}, values...) }

func vector(values ...complex128) array.Array {
	return arrayOf(array.Float64, []int{len(values)}, values...)
}

func identity(n int, scale float64) string {
	return servertest.NPY(reference.Identity(n, complex(scale, 0)).Array(array.Float64, false))
}

func npz(arrays ...array.Named) string {
	var file strings.Builder
	if err := codec.WriteNPZ(&file, arrays); err != nil {
		panic(err)
	}
	return file.String()
}

func TestJSONJobs(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	output := func(name, dtype, shape, data string) string {
		return fmt.Sprintf(`%q:{"dtype":%q,"shape":%s,"data":%s}`, name, dtype, shape, data)
	}
	for _, c := range [][3]string{
		{"potrf", `{"a": [[4,2],[2,10]]}`, output("factor", "float64", "[2,2]", "[[2,0],[1,3]]")},
		{"potrf?uplo=upper", `[[4,2],["NaN",10]]`, output("factor", "float64", "[2,2]", "[[2,1],[0,3]]")},
		{"potrf", `{"a": [[1,100],[2,7]], "uplo": "lower", "shift": 3, "device": "cpu", "timeout": 60, "format": "json"}`,
			output("factor", "float64", "[2,2]", "[[2,0],[1,3]]")},
		{"potrf", `{"dtype": "complex64", "data": [[4,0],[0,10]], "imag": [[0,-2],[2,0]]}`,
			output("factor", "complex64", "[2,2]", `[[2,0],[0,3]],"imag":[[0,0],[1,0]]`)},
		{"potrf", spdMTX, output("factor", "float64", "[2,2]", "[[2,0],[1,3]]")},
		{"potrf", `{"shape": [0,0], "data": []}`, output("factor", "float64", "[0,0]", "[]")},
		{"potrs", `{"factor": [[2,0],[1,3]], "b": [6,12]}`, output("x", "float64", "[2]", "[1,1]")},
		{"posv", `{"a": [[4,2],[2,10]], "b": [[6],[12]]}`, output("x", "float64", "[2,1]", "[[1],[1]]")},
		{"getrf", `[[1,2],[2,4]]`, output("lu", "float64", "[2,2]", "[[2,4],[0.5,0]]") + "," + output("piv", "int32", "[2]", "[1,1]")},
		{"getrs", `{"lu": [[4,4],[0.5,4]], "piv": {"dtype": "int32", "data": [1,1]}, "b": {"dtype": "float32", "data": [14,12]}}`,
			output("x", "float64", "[2]", "[1,2]")},
		{"gesv", `{"a": [[2,0],[0,4]], "b": {"data": [2,0], "imag": [2,8]}}`, output("x", "complex128", "[2]", `[1,0],"imag":[1,2]`)},
		{"inv?check_condition=false", `[[2,0],[0,4]]`, output("inverse", "float64", "[2,2]", "[[0.5,0],[0,0.25]]")},
		{"trsm?trans=t", `{"a": [[2,0],[1,3]], "b": [3,3]}`, output("x", "float64", "[2]", "[1,1]")},
		{"gemm", `{"a": [[0,1]], "b": [[NaN],[1]]}`, output("c", "float64", "[1,1]", `[["NaN"]]`)},
		{"gemm", `{"a": [[1e200]], "b": [[1e200]]}`, output("c", "float64", "[1,1]", `[["Infinity"]]`)},
		{"gemm", `{"a": [1,2], "b": [3,4]}`, output("c", "float64", "[]", "11")},
		{"gemm", `{"a": [[],[]], "b": {"shape": [0,2], "data": []}}`, output("c", "float64", "[2,2]", "[[0,0],[0,0]]")},
		{"gemm", `{"a": [[1]], "b": [[2]], "alpha": {"real": 1, "imag": -2}}`, output("c", "complex128", "[1,1]", `[[2]],"imag":[[-4]]`)},
		{"add?alpha=1+2j", `{"dtype": "float32", "data": [1.000244140625]}`,
			output("c", "complex64", "[1]", `[1.000244140625],"imag":[2.00048828125]`)},
		{"add", `{"shape": [999999999999,0], "data": []}`, output("c", "float64", "[999999999999,0]", "[]")},
		{"potrf?on_error=continue", `[[[4]],[[-1]]]`, output("factor", "float64", "[2,1,1]", `[[[2]],[["NaN"]]]`)},
		{"potrf?outputs=det&outputs=info", `[[[4]],[[9]]]`,
			output("det", "float64", "[2]", "[4,9]") + "," + output("info", "int32", "[2]", "[0,0]")},
		{"gesv", `{"a": [[4]], "b": [8], "outputs": ["rcond", "x"]}`,
			output("rcond", "float64", "[]", "1") + "," + output("x", "float64", "[1]", "[2]")},
		{"gesv", `{"a": [[[2]],[[4]]], "b": [4]}`, output("x", "float64", "[2,1]", "[[2],[1]]")},
		{"getrs", `{"lu": [[[1,0],[0,1]]], "piv": [[0,1],[1,1]], "b": [1,2]}`, output("x", "float64", "[2,2]", "[[1,2],[2,1]]")},
		{"gemm", `{"a": [[[1,2]],[[3,4]]], "b": [1,1], "c": [[10],[20]]}`, output("c", "float64", "[2,1]", "[[13],[27]]")},
		{"gemm?diagonal=true", `{"a": [[[1,2]],[[3,4]]], "b": [[1],[1]], "c": [10]}`, output("c", "float64", "[2,1]", "[[13],[17]]")},
		{"add", `{"shape": [2,0,3], "data": [[],[]]}`, output("c", "float64", "[2,0,3]", "[[],[]]")},
		{"add?dtype=complex64&alpha=1e10", `[1]`, output("c", "complex128", "[1]", `[10000000000],"imag":[0]`)},
		{"add?alpha=1e+3", `[1]`, output("c", "float64", "[1]", "[1000]")},
	} {
		if got := s.Post(c[0], c[1], "Content-Type", "application/x-www-form-urlencoded").Outputs(); got != "{"+c[2]+"}" {
			t.Errorf("%s %s\n got: %s\nwant: {%s}", c[0], c[1], got, c[2])
		}
	}
}

func TestJobRecord(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	for _, query := range []string{"", "?format=npz"} {
		job := s.Post("getrf"+query, `[[1,2],[2,4]]`).Job()
		findings, _ := json.Marshal(job.Steps[0].ScalarOutputs)
		if !strings.HasPrefix(job.ID, "j_") || job.Device != "cpu0" || job.Attempts != 1 || job.Timing.Compute <= 0 ||
			job.Steps[0].GFlops <= 0 ||
			string(findings) != `{"info":2,"logdet":"-Infinity","sign":0}` || len(job.Warnings) != 1 || job.Warnings[0].Code != "singular" {
			t.Errorf("got %+v with %s", job, findings)
		}
	}
}

func TestRefinedSolve(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	// Single precision holds neither entry of the solution.
	const system = `"a": [[4,2],[2,10]], "b": [6.000000007450580596923828125, 11.9999999701976776123046875]`
	const solution = `{"x":{"dtype":"float64","shape":[2],"data":[1.0000000037252903,0.9999999962747097]}}`
	for _, reply := range []servertest.Reply{s.Post("gesv?refine=true", "{"+system+"}"), s.Post("gesv", `{"refine": true, `+system+"}")} {
		if job := reply.Job(); reply.Outputs() != solution || job.Steps[0].Iterations == nil || *job.Steps[0].Iterations < 1 ||
			len(job.Warnings) > 0 {
			t.Errorf("got %s", reply.Body)
		}
	}

	reply := s.Post("gesv?refine=true", `{"a": [[1e300]], "b": [2e300]}`)
	if job := reply.Job(); !strings.Contains(reply.Outputs(), `"data":[2]`) || job.Steps[0].Iterations != nil ||
		len(job.Warnings) != 1 || job.Warnings[0].Code != "not_refined" {
		t.Errorf("a matrix out of single precision's range gave %s", reply.Body)
	}
}

func TestBodiesAndForms(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	a, b := square(4, 2, 2, 10), vector(6, 12)
	named := func(name string, a array.Array) array.Named { return array.Named{Name: name, Array: a} }
	for i, reply := range []servertest.Reply{
		s.Post("posv", npz(named("b", b), named("a", a))),
		s.Post("posv", npz(named("arr_0", a), named("arr_1", b))),
		s.PostForm("posv", "a", servertest.NPY(a), "b", "[6, 12]"),
		s.PostForm("posv", "b", npz(named("arr_0", b)), "a", spdMTX),
		s.PostForm("posv", "a", npz(named("a", a), named("b", b))),
		s.PostForm("posv", "uplo", "upper", "a", "[[3,2],[99,9]]"+strings.Repeat(" ", 100000), "b", servertest.NPY(b), "shift", "1"),
	} {
		if string(reply.Body) != servertest.NPY(vector(1, 1)) || reply.Job().State != "succeeded" {
			t.Errorf("request %d gave %d %q", i, reply.Status, reply.Body)
		}
	}

	factors := s.Post("getrf", servertest.NPY(square(2, 6, 4, 4))).Body
	archive, err := zip.NewReader(bytes.NewReader(factors), int64(len(factors)))
	if err != nil || archive.File[0].Name != "lu.npy" || archive.File[1].Name != "piv.npy" {
		t.Fatalf("getrf gave %q: %v", factors, err)
	}
	const want = "%%MatrixMarket matrix array real general\n2 1\n1\n2\n"
	if got := s.PostForm("getrs?format=mtx", "lu", string(factors), "b", "[14, 12]").Body; string(got) != want {
		t.Errorf("getrs from getrf's reply gave %q", got)
	}
}

func TestProblems(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	form := func(parts ...string) servertest.Reply { return s.PostForm("gesv", parts...) }
	for _, c := range []struct {
		reply  servertest.Reply
		code   problem.Code
		detail string
		// ran is true if the job must have reached a device.
		ran bool
	}{
		{s.Post("potrf", "[[1,2],[2,1]]"), problem.NotPositiveDefinite, "potrf: the leading minor of order 2 of a (2x2 float64)", true},
		{s.Post("potrf", "[[4,100],[2,10]]"), problem.NotSymmetric, "[0,1] is 100, but [1,0] is 2", true},
		{s.Post("getrf", "[[1,NaN],[3,4]]"), problem.NonFinite, "row 0, column 1", true},
		{s.Post("inv", "[[1,2],[2,4]]"), problem.Singular, "U[1,1]", true},
		{s.Post("getrs", `{"lu": [[4,4],[0.5,4]], "piv": [0,7], "b": [1,1]}`), problem.BadPivots, "piv[1] is 7", false},
		{s.Post("gemm", `{"a": [[1,2]], "b": [[1,2]]}`), problem.ShapeMismatch,
			"must have height 2, since a (1x2 float64) has width 2", false},
		{s.Post("add", `{"a": [[[1]], [[2]]], "b": [[[1]], [[2]], [[3]]]}`), problem.ShapeMismatch, "has the batch axes (3)", false},
		{s.Post("potrf", `{"a": [[1,null],[3,4]]}`), problem.BadFormat, "a: row 0, column 1", false},
		{s.Post("potrf", ""), problem.BadFormat, "no data", false},
		{s.Post("gesv", "[[1]]"), problem.BadRequest, "b is missing", false},
		{s.Post("potrf?upper=true", "[[1]]"), problem.BadRequest, "parameters: uplo, shift, method, on_error, verify, outputs, store,", false},
		{s.Post("potrf", `{"A": [[1]]}`), problem.BadRequest, `"A" is unknown (operands: a;`, false},
		{s.Post("potrf", npz(array.Named{Name: "arr_1", Array: vector(1)})), problem.BadRequest, "(operands: a)", false},
		{s.Post("potrf?a=m_1", "[[1]]"), problem.BadRequest, "the query has given every operand", false},
		{s.Post("potrf?a=[[1]]", ""), problem.BadRequest, "id or the name of a stored matrix", false},
		{s.Post("potrf?a=m_1", ""), problem.NotFound, `no matrix "m_1"`, false},
		{s.Post("potrf?outputs=lu", "[[1]]"), problem.BadRequest, "factor, info, logdet, sign, det", false},
		{s.Post("potrf?outputs=info,info", "[[1]]"), problem.BadRequest, "several different ones", false},
		{s.Post("getrf?outputs=logdet", "[[1,2]]"), problem.ShapeMismatch, "is not square, so it has no logdet", false},
		{s.Post("inv?outputs=rcond&check_condition=false", "[[1]]"), problem.BadRequest, "do not compute it", false},
		{s.Post("potrf?format=mtx", "[[[1]]]"), problem.BadRequest, "not a batch", false},
		{s.Post("potrf?ttl=5", "[[1]]"), problem.BadRequest, "nothing is stored", false},
		{s.Post("potrf?store=true&format=npy", "[[1]]"), problem.BadRequest, "the job as JSON", false},
		{s.Post("posv", `{"a": [[[1]],[[-1]],[[-1]]], "b": [1]}`), problem.NotPositiveDefinite, "posv: member 1: the leading minor", true},
		{s.Post("posv", `{"a": [[[1]],[[1]]], "b": [[[1]],[[1]],[[1]]]}`), problem.ShapeMismatch,
			"but the operands before it have (2)", false},
		{s.Post("inv", "[[[1,2]]]"), problem.ShapeMismatch, "a (1x1x2 float64) must be a square", false},
		{s.Post("potrf?uplo=L", "[[1]]"), problem.BadRequest, "one of lower, upper", false},
		{s.Post("potrf?uplo=lower", `{"a": [[1]], "uplo": "upper"}`), problem.BadRequest, "given twice", false},
		{s.Post("potrf?shift=nan", "[[1]]"), problem.BadRequest, "finite", false},
		{s.Post("potrf?shift=1e300", `{"dtype": "float32", "data": [[1]]}`), problem.BadRequest, "too large for float32", false},
		{s.Post("potrf?timeout=0", "[[1]]"), problem.BadRequest, "positive", false},
		{s.Post("potrf?device=tpu", "[[1]]"), problem.BadRequest, "auto, cpu, gpu", false},
		{s.Post("potrf?%zz", "[[1]]"), problem.BadRequest, "query", false},
		{s.Post("potrf?"+url.QueryEscape("\n\"x\""), "[[1]]"), problem.BadRequest, `"\n\"x\""`, false},
		{s.Post("potrf?device=gpu", "[[1]]"), problem.NoDevice, "its devices are cpu0", false},
		{form("a", "[[1]]", "a", "[[1]]"), problem.BadRequest, "given twice", false},
		{form("a", "[[1]]", "b", "b.npy"), problem.NotFound, `no matrix "b.npy"`, false},
	} {
		p := c.reply.Problem()
		if p.Code != c.code || p.Status != c.reply.Status || !strings.Contains(p.Detail, c.detail) || (p.Device != "") != c.ran ||
			!c.reply.LoggedOnce(s.Log) {
			t.Errorf("got %s, want %s with %q", c.reply.Body, c.code, c.detail)
		}
	}
	for series, want := range map[string]float64{
		`linalgd_numerical_errors_total{code="not_positive_definite",op="potrf"}`: 1,
		`linalgd_numerical_errors_total{code="bad_pivots",op="getrs"}`:            1,
		`linalgd_jobs_total{device="cpu0",op="potrf",outcome="rejected"}`:         2,
		`linalgd_jobs_total{device="none",op="gesv",outcome="rejected"}`:          3,
	} {
		if got := s.Metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	if regexp.MustCompile(`linalgd_kernel_errors_total\{.*\} [1-9]`).Match(s.Get("/metrics").Body) {
		t.Error("a caller's mistake was counted as a fault of the device")
	}
}

// A form that lost its last part would otherwise run without c.
func TestFormCutAnywhereIsRefused(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	var whole string
	for _, name := range []string{"a", "b", "c"} {
		whole += "--x\r\nContent-Disposition: form-data; name=" + name + "\r\n\r\n[[1]]\r\n"
	}
	whole += "--x--"
	for length := range len(whole) + 1 {
		reply := s.Post("gemm", whole[:length], "Content-Type", "multipart/form-data; boundary=x")
		if complete := length == len(whole); (reply.Status == http.StatusOK) != complete || reply.Status > http.StatusBadRequest {
			t.Errorf("%q gave %s", whole[:length], reply.Body)
		}
	}
}

func TestEachOf32ClientsGetsItsOwnAnswer(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"cpu0", "cpu1"}})
	var clients sync.WaitGroup
	for j := 1.0; j <= 32; j++ {
		clients.Go(func() {
			if reply := s.Post("potrf", identity(256, j*j)); reply.Status != http.StatusOK || string(reply.Body) != identity(256, j) {
				t.Errorf("client %v got %d %.100q", j, reply.Status, reply.Body)
			}
		})
	}
	clients.Wait()
}
