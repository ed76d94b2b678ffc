package protocol

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
)

func TestAwkwardValuesArriveAsTheyWereSent(t *testing.T) {
	scalars := api.ScalarOutputs{Info: new(0), LogDet: new(api.Float(math.Inf(-1))), Sign: &api.Scalar{Value: -1i, IsComplex: true}}
	failure := &problem.Problem{Detail: "not UTF-8: \xff", Step: new(0), CUDA: &problem.Call{Args: map[string]any{"dtype": array.Float32}}}
	steps := []api.Step{{ScalarOutputs: scalars, Residual: new(api.Float(0))}}
	sent := FromWorker{Done: &Done{Run: plan.Run{Steps: steps}, Problem: failure, Cached: make([]string, 200_000)}}
	data := Encode(sent)

	var got FromWorker
	failure.CUDA.Args["dtype"] = "float32"
	if err := decode(bytes.NewReader(data), &got); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %+v and %v", got.Done.Run, got.Done.Problem, err)
	}
	if err := decode(bytes.NewReader(data[:len(data)-1]), &got); !errors.Is(err, io.EOF) {
		t.Errorf("a message that was cut short gave %v", err)
	}
}
