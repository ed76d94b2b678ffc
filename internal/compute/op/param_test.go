package op

import (
	"fmt"
	"strconv"
	"testing"
)

// Whatever is taken for a scalar is read the same once it has been written out plainly.
func FuzzScalar(f *testing.F) {
	for _, seed := range []string{"0.5", "1-2j", "1e 3 2J", "(1 + 2j)", "-inf", "nan"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, ok := parseComplex(text)
		if !ok {
			return
		}
		if again, ok := parseComplex(strconv.FormatComplex(v, 'g', -1, 128)); !ok || fmt.Sprint(again) != fmt.Sprint(v) {
			t.Errorf("%v came back as %v, %v", v, again, ok)
		}
	})
}
