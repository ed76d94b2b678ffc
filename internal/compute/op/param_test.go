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
		v, err := parseScalar(text)
		if err != nil {
			return
		}
		if again, err := parseScalar(strconv.FormatComplex(v, 'g', -1, 128)); err != nil || fmt.Sprint(again) != fmt.Sprint(v) {
			t.Errorf("%v came back as %v, %v", v, again, err)
		}
	})
}
