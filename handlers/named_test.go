package handlers_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/expr"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// expectOutput compares the JSON of a reply's one output, without its name.
func expectOutput(t *testing.T, reply servertest.Reply, dtype, shape, data string) {
	t.Helper()
	if want := fmt.Sprintf(`":{"dtype":%q,"shape":%s,"data":%s}}`, dtype, shape, data); !strings.HasSuffix(reply.Outputs(), want) {
		t.Errorf("got %.400s, want %s", reply.Outputs(), want)
	}
}

func TestNamedOperandsInEveryKindOfBody(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	const typed = `{"dtype": "float32", "data": [1, 2]}`
	singles := arrayOf(array.Float32, []int{2}, 1, 2)
	id, file := s.Store(typed), servertest.NPY(singles)
	for _, reply := range []servertest.Reply{
		s.Post("map", `{"expr": "s * d", "d": `+typed+`, "s": 2.5}`),
		s.Post("map?format=json", `{"s": "2.5", "d": `+byID(id)+`, "expr": "s * d"}`),
		s.Post("map?format=json&expr=s*d&s=0.25e+1&d="+id, ""),
		s.Post("map?format=json&expr=s*a&s=2.5", file),
		s.Post("map?expr=s*a&s=2.5&shape=2", typed),
		s.Post("map?expr=s*d", `{"shape": [2], "s": 2.5, "d": `+typed+`}`),
		s.Post("map?format=json&expr=2.5*(arr_0%2B0*other)", npz(array.Named{Name: "arr_0", Array: singles},
			array.Named{Name: "other", Array: singles})),
		s.PostForm("map?format=json", "expr", "s * d", "s", "2.5", "d", file),
		s.PostForm("map?format=json", "d", id, "s", "2.5\n", "expr", "s * d"+strings.Repeat(" ", 5000)),
		s.Post("map?expr=2.5*(index(0)%2B1)&shape=2&dtype=float32", ""),
	} {
		expectOutput(t, reply, "float32", "[2]", "[2.5,5]")
	}
	expectOutput(t, s.PostForm("map", "expr", "x + n", "x", "1\n2\n", "n", "1"), "float64", "[2,1]", "[[2],[3]]")
	expectOutput(t, s.Post("map", `{"expr": "x & yes", "x": [true, false], "yes": true}`), "bool", "[2]", "[true,false]")
	expectOutput(t, s.Post("map", `{"expr": "n", "n": 9007199254740993}`), "int64", "[]", "9007199254740993")
	expectOutput(t, s.Post("map", `{"expr": "where(x, p, q)", "x": [true, false], "p": "-Infinity", "q": "NaN"}`),
		"float64", "[2]", `["-Infinity","NaN"]`)
	expectOutput(t, s.Post("map", `{"expr": "z", "z": {"real": 1, "imag": "Infinity"}}`), "complex128", "[]", `1,"imag":"Infinity"`)
	expectOutput(t, s.Post("reduce?reduction=sum&axes=", "[1, 2]"), "float64", "[2]", "[1,2]")
	expectOutput(t, s.Post("random?distribution=integers&low=3&high=4&seed=1&shape=1", ""), "int64", "[1]", "[3]")
}

func TestMistakesWithNamesAreExplained(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	var manyNames strings.Builder
	for i := range 129 {
		fmt.Fprintf(&manyNames, `"x%d": [1], `, i)
	}
	for _, c := range []struct{ call, body, words string }{
		{"map?expr=a+b&b=1", "[1]", "%2B"},
		{"map", `{"expr": "2 * data", "data": [1]}`, "no operand can have those names"},
		{"map", `{"expr": "2 * id", "id": [1]}`, "no operand can have those names"},
		{"map", `{"expr": "2 * shape", "shape": [1]}`, "shape is a parameter of this call"},
		{"map", `{"expr": "2 * format", "format": [1.5]}`, "format is a parameter of this call"},
		{"map", `{"device": {"id": "m_1"}, "expr": "2 * device"}`, "device is a parameter, so it cannot be an array"},
		{"reduce", `{"reduction": "sum", "expr": "a", "a": [[1]], "dims": [0]}`, `dims\" is not a parameter`},
		{"map", `{"expr": "1", "shpae": [3]}`, `shpae\" is not a parameter`},
		{"gather", `{"a": [[1, 2]], "index": [0, 1]}`, "index must be a string"},
		{"map", `{"expr": "1", "a-b": [1]}`, "any identifier"},
		{"map?expr=s&s=1", `{"s": [1]}`, "s is given twice"},
		{"map?expr=s&s=1", `{"s": 2}`, "s is given twice"},
		{"map?expr=s&s=1one", "", "not a number"},
		{"map", "", "expr is missing"},
		{"map", `{"expr": "1` + strings.Repeat(" ", expr.MaxTextBytes) + `"}`, "8192 bytes"},
		{"map", "{" + manyNames.String() + `"expr": "x0"}`, "more than 128"},
		{"random?seed=1", "[1]", "takes none"},
		{"gather", `{"a": [1, 2], "rows": [0.5], "index": "rows"}`, "is an index"},
	} {
		if reply := s.Post(c.call, c.body); reply.Status/100 != 4 || !strings.Contains(string(reply.Body), c.words) {
			t.Errorf("%s %.80s gave %.500s, want %s", c.call, c.body, reply.Body, c.words)
		}
	}
}

func TestIndicesMayBePlainNumbers(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	for _, reply := range []servertest.Reply{
		s.Post("gather", `{"a": [5, 6, 7], "rows": [0, -1], "index": "rows"}`),
		s.Post("gather", `{"a": [5, 6, 7], "mask": [true, false, true], "index": "mask", "count": 2}`),
		s.PostForm("gather", "index", "rows, 0", "a.index", "true", "a", "name,v\nx,5\ny,6\nz,7\n",
			"rows.header", "false", "rows", "0\n2\n"),
		s.Post("view?index=::2,0", "5\n6\n7\n"),
		s.Post("jobs?store=false&wait=50", `{"inputs": {"v": [5, 6, 7], "i": [0, 2]}, "outputs": ["r"],
			"steps": [{"op": "gather", "in": {"a": "v", "rows": "i"}, "out": {"result": "r"}, "params": {"index": "rows"}}]}`),
	} {
		expectOutput(t, reply, "float64", "[2]", "[5,7]")
	}
	// An input that is used as values too keeps its dtype.
	expectCode(t, s.Post("jobs", `{"inputs": {"i": [0, 1]},
		"steps": [{"op": "gather", "in": {"a": "i", "rows": "i"}, "params": {"index": "rows"}}]}`), problem.BadRequest, "is an index")
}

func TestResultsOfAnyDTypeAndShapeInEveryFormat(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	for _, c := range []struct{ expr, shape, csv, mtx string }{
		{"uint64(18446744073709551615)", "", "18446744073709551615", "unsigned-integer general\n1 1\n18446744073709551615"},
		{"index(0) < 1", "2", "1\n0", "integer general\n2 1\n1\n0"},
		{"int8(index(-1))", "2,1,2", "", ""},
	} {
		call := "map?expr=" + url.QueryEscape(c.expr) + "&shape=" + c.shape
		for format, words := range map[string]string{"csv": c.csv, "mtx": c.mtx} {
			if reply := s.Post(call+"&format="+format, ""); words == "" {
				expectCode(t, reply, problem.BadRequest, "holds one matrix")
			} else {
				expectBody(t, reply, words)
			}
		}
		want := s.Post(call, "").Outputs()
		for _, format := range []string{"npy", "npz"} {
			id := s.Store(string(s.Post(call+"&format="+format, "").Body))
			if got := s.Post("map?expr=a&format=json&a="+id, "").Outputs(); got != want || !strings.Contains(got, `"data"`) {
				t.Errorf("%s as %s gave %s, want %s", c.expr, format, got, want)
			}
		}
	}
}

func TestInlineInputsAndFetchedValuesAreExact(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	for _, c := range []struct{ dtype, shape, data, imag string }{
		{"int64", "[2]", "[-9223372036854775808,9007199254740993]", ""},
		{"uint64", "[]", "18446744073709551615", ""},
		{"bool", "[1,2]", "[[true,false]]", ""},
		{"float64", "[5]", `[-0.0,"NaN","-Infinity",5e-324,0.1]`, ""},
		{"float32", "[]", "0.10000000149011612", ""},
		{"complex64", "[2]", `["Infinity",0]`, `[-0.0,"NaN"]`},
		{"complex128", "[60000,0]", "[]", "[]"},
	} {
		input := fmt.Sprintf(`{"dtype": %q, "shape": %s, "data": %s`, c.dtype, c.shape, c.data)
		if c.imag != "" {
			input += `, "imag": ` + c.imag
		}
		reply := s.Post("jobs?wait=50", `{"inputs": {"x": `+input+`}}, "outputs": ["y"], "fetch": ["y"], "steps": [
			{"op": "map", "in": {"x": "x"}, "out": {"result": "y"}, "params": {"expr": "x`+strings.Repeat(`\u0020`, 8000)+`"}}]}`)
		if y := reply.Job().Outputs["y"]; y.DType.String() != c.dtype || string(y.Data) != c.data || string(y.Imag) != c.imag {
			t.Errorf("%+v gave %.800s", c, reply.Body)
		}
	}
	expectOutput(t, s.Post("map", `{"expr": "signbit(x)", "x": ["NaN", "-NaN"]}`), "bool", "[2]", "[false,true]")
}

func TestResidentScalarsInEveryKindOfBody(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	five := s.Post("reduce?reduction=sum&store=true", "[2, 3]").Job().Outputs["result"].ID
	for _, reply := range []servertest.Reply{
		s.Post("potrf?format=json&shift="+five, "[[4]]"),
		s.Post("potrf?format=json", `{"a": [[4]], "shift": `+byID(five)+`}`),
		s.Post("potrf", `{"a": [[4]], "shift": [5]}`),
		s.PostForm("potrf?format=json", "a", "[[4]]", "shift", five),
		s.PostForm("potrf", "a", "[[4]]", "shift", "5"),
	} {
		expectOutput(t, reply, "float64", "[1,1]", "[[3]]")
	}
	expectCode(t, s.Post("potrf?shift="+s.Store(`["NaN"]`), "[[4]]"), problem.BadRequest, "shift must be a finite number")
	expectCode(t, s.Post("potrf?shift="+s.Store("[1, 2]"), "[[4]]"), problem.ShapeMismatch, "one element")
	expectCode(t, s.Post("potrf?shift=1&shift="+five, "[[4]]"), problem.BadRequest, "given twice")
}

func TestInfoDescribesNamedOperands(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	var info api.Info
	if err := json.Unmarshal(s.Get("/v1/info").Body, &info); err != nil {
		t.Fatal(err)
	}
	ofMap, ofGather := info.Signatures["map"], info.Signatures["gather"]
	if !ofMap.NamedScalars || !ofMap.ParameterTypes["expr"].Required || !ofGather.NamedOperands || ofGather.NamedScalars ||
		!slices.Contains(info.Functions, "exp") || info.Limits["expression_calls"] != expr.MaxCalls {
		t.Errorf("got %+v, %+v, %v and %v", ofMap, ofGather, info.Functions, info.Limits)
	}
}
