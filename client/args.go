package client

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
)

// Args has a call's operands and parameters, under the names that the HTTP API gives them.
//
// An operand is one of these, and must not change until the call returns:
//   - a mat.Matrix or a mat.CMatrix. A *mat.VecDense is a vector, with one axis.
//   - an [Array], or a slice of any [Element], which is a vector
//   - a [File]
//   - a stored matrix: a [*Handle], its api.Matrix, or a string with its id or name
//
// A parameter is a string, a bool, a number, a [DType] or a time.Duration, or for a list, a slice of those.
type Args map[string]any

// File is an operand in any format that the server reads: npy, npz, JSON, CSV or Matrix Market, gzipped or not. Under the name "" it
// is the call's whole body, and so may have several operands and parameters.
type File struct {
	Data io.ReaderAt
	Size int64
}

// arguments are Args, sorted by how they travel.
type arguments struct {
	params map[string]string
	stored map[string]api.Matrix
	arrays map[string]layout
	files  map[string]File
}

// parseArgs needs the declared parameters only to tell a list of numbers from a vector.
func parseArgs(args Args, declared op.Params) (arguments, error) {
	a := arguments{map[string]string{}, map[string]api.Matrix{}, map[string]layout{}, map[string]File{}}
	for name, value := range args {
		param, _ := declared.Find(name)
		if err := a.add(name, value, param.Type == op.ListType); err != nil {
			return a, newError(problem.BadRequest, "%s: %v", name, err)
		}
	}
	return a, nil
}

func (a arguments) add(name string, value any, isList bool) error {
	v := reflect.ValueOf(value)
	if !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return errors.New("it is nil")
	}
	if v.Kind() == reflect.Slice && !isList {
		if vector, ok := vectorOf(v); ok {
			value = vector
		}
	}
	switch value := value.(type) {
	case *Handle:
		a.stored[name] = value.Matrix()
	case api.Matrix:
		a.stored[name] = value
	case File:
		a.files[name] = value
	case Array:
		if err := value.check(); err != nil {
			return err
		}
		a.arrays[name] = value.layout()
	default:
		if l, ok := gonumLayout(value); ok {
			a.arrays[name] = l.compact()
		} else if a.params[name], ok = paramText(v); !ok {
			return fmt.Errorf("a %T is neither an operand nor a parameter; see client.Args", value)
		}
	}
	return nil
}

// parseParams is for a request that takes no operands, or takes them apart.
func parseParams(args Args) (map[string]string, error) {
	params := map[string]string{}
	for name, value := range args {
		var ok bool
		if params[name], ok = paramText(reflect.ValueOf(value)); !ok {
			return nil, newError(problem.BadRequest, "%s: a %T is not a parameter; see client.Args", name, value)
		}
	}
	return params, nil
}

// paramText writes a value so that the server reads it exactly.
func paramText(v reflect.Value) (_ string, ok bool) {
	switch {
	case !v.IsValid():
		return "", false
	case v.Type() == reflect.TypeFor[time.Duration]():
		return strconv.FormatFloat(time.Duration(v.Int()).Seconds(), 'f', -1, 64), true
	case v.Kind() == reflect.String, v.Kind() == reflect.Bool, v.CanInt(), v.CanUint():
		return fmt.Sprint(v), true
	case v.CanFloat():
		return floatText(v.Float()), true
	case v.CanComplex():
		imaginary := floatText(imag(v.Complex()))
		if !strings.HasPrefix(imaginary, "-") {
			imaginary = "+" + imaginary
		}
		return floatText(real(v.Complex())) + imaginary + "j", true
	case v.Kind() != reflect.Slice || v.Type().Elem().Kind() == reflect.Slice:
		return "", false
	}
	items := make([]string, v.Len())
	for i := range items {
		if items[i], ok = paramText(v.Index(i)); !ok {
			return "", false
		}
	}
	return strings.Join(items, ","), true
}

// floatText keeps the point in 2.0, since to an expression 2 is an integer.
func floatText(x float64) string {
	text := strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(x, 'g', -1, 64)), "+")
	if !strings.ContainsAny(text, ".en") {
		text += ".0"
	}
	return text
}

// inline has the arrays and files as bodies, by name.
func (a arguments) inline() map[string]body {
	parts := map[string]body{}
	for name, l := range a.arrays {
		parts[name] = l.npy()
	}
	for name, file := range a.files {
		parts[name] = body{{file: &file}}
	}
	return parts
}

func specOf(m api.Matrix) array.Spec {
	return array.NewSpec(m.DType, m.Shape...).WithOrder(m.Order == "F")
}
