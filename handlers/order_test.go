package handlers_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/testing/servertest"
)

// shuffled writes a JSON value with the keys of each object in a random order.
func shuffled(random *rand.Rand, value any) string {
	var members []string
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			members = append(members, fmt.Sprintf("%q: %s", key, shuffled(random, v[key])))
		}
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		return "{" + strings.Join(members, ", ") + "}"
	case []any:
		for _, item := range v {
			members = append(members, shuffled(random, item))
		}
		return "[" + strings.Join(members, ", ") + "]"
	}
	text, _ := json.Marshal(value)
	return string(text)
}

// outcome is a reply's values, the matrix that it stored, or its problem's code.
func outcome(s *servertest.Server, reply servertest.Reply) string {
	switch reply.Status {
	case 200:
		return reply.Outputs()
	case 201:
		return strings.TrimSpace(string(s.Get("/v1/matrices/" + reply.Matrix().ID + "/data?format=json").Body))
	}
	return string(reply.Problem().Code)
}

func TestKeyOrderNeverMatters(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	random, id := rand.New(rand.NewPCG(15, 1)), s.Store("[[1,2]]")
	const (
		array   = `{"dtype": "complex64", "shape": [1, 2], "data": [1, 2], "imag": [0, 1]}`
		stored  = `{"dtype":"complex64","shape":[1,2],"data":[[1,2]],"imag":[[0,1]]}`
		widened = `{"c":{"dtype":"complex128","shape":[1,2],"data":[[1,2]],"imag":[[0,0]]}}`
		turned  = `{"c":{"dtype":"complex128","shape":[1,2],"data":[[1,1]],"imag":[[1,2]]}}`
	)
	for _, c := range [][3]string{
		{"add", `{"dtype": "complex128", "a": [[1, 2]]}`, widened},
		{"add?format=json&a=" + id, `{"dtype": "complex128", "verify": true}`, widened},
		{"add", array, `{"c":` + stored + `}`},
		{"add", `{"dtype": "complex128", "a": ` + array + `, "alpha": {"real": 0, "imag": 1}, "b": {"id": "` + id + `"}, "format": "json"}`,
			turned},
		{"add", `{"dtype": "float64", "a": [1], "data": [1]}`, "bad_format"},
		{"add", `{"dtype": "uint8", "data": [-1, 300]}`, "bad_format"},
		{"potrf", `{"dtype": "float32", "a": [[4]]}`, "bad_request"},
		{"matrices", array, stored},
		{"matrices", `{"x": ` + array + `}`, stored},
		{"matrices", `{"x": [1], "shape": [1]}`, "bad_format"},
		{"jobs?wait=50&store=false", `{"inputs": {"data": ` + array + `, "dtype": {"id": "` + id + `"}}, "outputs": ["c"], "steps": [
			{"op": "add", "in": {"a": "data", "b": "dtype"}, "out": {"c": "c"},
				"params": {"dtype": "complex128", "alpha": {"real": 0, "imag": 1}}}]}`,
			turned},
	} {
		var body any
		if err := json.Unmarshal([]byte(c[1]), &body); err != nil {
			t.Fatal(err)
		}
		for range 12 {
			text := shuffled(random, body)
			if got := outcome(s, s.Post(c[0], text)); got != c[2] {
				t.Errorf("%s %s\n got: %s\nwant: %s", c[0], text, got, c[2])
				break
			}
		}
	}
}
