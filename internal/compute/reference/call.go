package reference

import (
	"encoding/json"
	"fmt"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// Call is the operands and the parameters of one call, as a request would give them.
type Call struct {
	Operands map[string]array.Array
	Params   map[string]string
}

// NewCall makes a call with nothing in it.
func NewCall() Call { return Call{Operands: map[string]array.Array{}, Params: map[string]string{}} }

// ExampleCall is the example in an operation's declaration, with its operands in a dtype. It panics if that is not valid JSON.
func ExampleCall(operation op.Op, dtype array.DType) Call {
	var fields map[string]any
	if err := json.Unmarshal([]byte(operation.Example), &fields); err != nil {
		panic(fmt.Sprintf("the example of %s: %v", operation.Name, err))
	}
	call := NewCall()
	for name, field := range fields {
		if _, isArray := field.([]any); !isArray {
			call.Params[name] = fmt.Sprint(field)
			continue
		}
		shape, values := flatten(field)
		call.Operands[name] = array.NewArray(array.NewSpec(dtype, shape...))
		for i, v := range values {
			call.Operands[name].Set(i, complex(v, 0))
		}
	}
	return call
}

// flatten gives the shape and the numbers of nested JSON lists.
func flatten(field any) (shape []int, values []float64) {
	list, isList := field.([]any)
	if !isList {
		return nil, []float64{field.(float64)}
	}
	for _, item := range list {
		itemShape, more := flatten(item)
		shape, values = append([]int{len(list)}, itemShape...), append(values, more...)
	}
	return shape, values
}
