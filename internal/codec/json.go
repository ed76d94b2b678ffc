package codec

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
)

var arrayKeys = []string{"data", "dtype", "shape", "imag", "id"}

// readJSON reads one array, or an object of operands and parameters.
func readJSON(text []byte, name string, sink Sink) error {
	s := &scanner{text: text}
	var err error
	if name != "" || s.startsArray() {
		err = s.array(name, sink)
	} else {
		err = s.object(func(key string) error { return s.member(key, sink) })
	}
	return s.end(err)
}

// end refuses text after the value, whose reading gave err.
func (s *scanner) end(err error) error {
	if s.peek(); err == nil && s.at < len(s.text) {
		return s.expected("the end of the text")
	}
	return err
}

func (s scanner) startsArray() bool {
	if !s.accept('{') {
		return true
	}
	key, err := s.str()
	return err == nil && slices.Contains(arrayKeys, key)
}

func (s *scanner) member(key string, sink Sink) error {
	isOperand, err := sink.IsOperand(key)
	if err != nil {
		return err
	}
	if isOperand {
		return inOperand(s.array(key, sink), key)
	}
	text, err := s.param(key)
	if err != nil {
		return err
	}
	return sink.SetParam(key, text)
}

// param reads a parameter's value as the text that it would have in a query.
func (s *scanner) param(name string) (string, error) {
	switch s.peek() {
	case '"':
		return s.str()
	case '[':
		return s.names(name)
	case '{':
		parts := map[string]float64{"real": 0, "imag": 0}
		err := s.object(func(key string) error {
			var complaint string
			if _, known := parts[key]; !known {
				return problem.New(problem.BadRequest, "%s has the key %s, but a complex number has real and imag", name, problem.Quote(key))
			} else if word := s.word(); len(word) == 0 {
				return s.expected("a number")
			} else if parts[key], complaint = number(word); complaint != "" {
				return problem.New(problem.BadRequest, "%s: %s %s", name, problem.Quote(word), complaint)
			}
			return nil
		})
		return strconv.FormatComplex(complex(parts["real"], parts["imag"]), 'g', -1, 128), err
	}
	word := s.word()
	if len(word) == 0 || len(word) > stringLimit {
		return "", s.expected("a value for " + name)
	}
	return string(word), nil
}

// names reads the list that outputs, alone among parameters, may be.
func (s *scanner) names(param string) (text string, err error) {
	if param != "outputs" {
		return "", problem.New(problem.BadRequest, "%s must be one value, not a list", param)
	}
	err = s.sequence('[', ']', func() error {
		name, err := s.str()
		if text += "," + name; len(text) > stringLimit {
			return problem.New(problem.BadRequest, "the list of outputs is longer than %d bytes", stringLimit)
		}
		return err
	})
	return strings.TrimPrefix(text, ","), err
}

// declared is a JSON array that has been measured but not read.
type declared struct {
	data, imag *grid
	dtype      string
	shape      []int
	id         *string
}

func (s *scanner) array(name string, sink Sink) error {
	var d declared
	var err error
	if s.peek() == '{' {
		err = s.object(func(key string) error { return d.field(s, key) })
	} else {
		d.data, err = s.measure()
	}
	if err != nil {
		return err
	}
	if d.id != nil {
		if *d.id == "" || d.data != nil || d.imag != nil || d.dtype != "" || d.shape != nil {
			return badFormat(`a stored matrix is named as {"id": "m_…"}, with no other key`)
		}
		return sink.Stored(name, *d.id)
	}
	spec, whole, err := d.spec()
	if err != nil {
		return err
	}
	array, err := sink.Array(name, spec)
	if err != nil {
		return err
	}

	for part, g := range []*grid{d.data, d.imag} {
		if g == nil {
			break
		}
		i := 0
		if err := g.read(func(value float64) string {
			switch {
			case whole && (value != math.Trunc(value) || math.IsInf(value, 0)):
				return "is not a whole number, as " + d.dtype + " needs"
			case spec.DType.Overflows(value):
				return "is too large for " + string(spec.DType)
			case part == 0:
				array.Set(i, complex(value, 0))
			default:
				array.Set(i, complex(real(array.At(i)), value))
			}
			i++
			return ""
		}); err != nil {
			return err
		}
	}
	return nil
}

func (d *declared) field(s *scanner, key string) (err error) {
	switch key {
	case "data":
		d.data, err = s.measure()
	case "imag":
		d.imag, err = s.measure()
	case "id":
		d.id = new(string)
		*d.id, err = s.str()
	case "dtype":
		d.dtype, err = s.str()
	case "shape":
		d.shape = []int{}
		err = s.sequence('[', ']', func() error {
			word := s.word()
			n, err := strconv.ParseUint(string(word[:min(len(word), stringLimit)]), 10, 63)
			if d.shape = append(d.shape, int(n)); err != nil || len(d.shape) > MostAxes {
				return s.fault("shape must be a short list of counts, but has %s", problem.Quote(word))
			}
			return nil
		})
	default:
		err = s.fault("an array has the keys %s, not %s", strings.Join(arrayKeys, ", "), problem.Quote(key))
	}
	return err
}

// spec reconciles what was declared with what was measured. whole is true if the dtype allows no fractions.
func (d *declared) spec() (spec matrix.Spec, whole bool, err error) {
	if d.data == nil {
		return spec, false, badFormat("an array in an object needs the key data")
	}
	spec = matrix.NewSpec(matrix.DType(d.dtype), d.data.shape...)
	switch d.dtype {
	case "float32", "float64", "complex64", "complex128":
	case "float16":
		spec.DType = matrix.Float32
	case "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64":
		spec.DType, whole = matrix.Float64, true
	case "":
		if spec.DType = matrix.Float64; d.imag != nil {
			spec.DType = matrix.Complex128
		}
	default:
		return spec, false, badFormat("the dtype %s is not float32, float64, complex64, complex128, float16, bool or an integer type such as int32", problem.Quote(d.dtype))
	}

	if d.imag != nil && !spec.DType.IsComplex() {
		return spec, false, badFormat("imag is given, but the dtype %s is real", d.dtype)
	}
	if d.imag != nil && !slices.Equal(d.imag.shape, spec.Shape) {
		return spec, false, badFormat("imag is %s, but data is %s", matrix.FormatShape(d.imag.shape), matrix.FormatShape(spec.Shape))
	}
	if d.shape != nil && !slices.Equal(d.shape, spec.Shape) {
		// Flat data takes any shape of its length, by rows. That is also the only way to write 0×3.
		// Lists with nothing in them show no axis after the empty one.
		reshaped := matrix.NewSpec(spec.DType, d.shape...)
		cutShort := spec.Len() == 0 && slices.Equal(spec.Shape, d.shape[:min(len(spec.Shape), len(d.shape))])
		if !cutShort && (len(spec.Shape) != 1 || reshaped.Len() != spec.Len()) {
			return spec, false, badFormat("shape says %s, but data is %s", matrix.FormatShape(d.shape), matrix.FormatShape(spec.Shape))
		}
		spec = reshaped
	}
	return spec, whole, nil
}
