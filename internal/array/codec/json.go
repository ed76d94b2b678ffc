package codec

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

var arrayKeys = []string{"data", "dtype", "shape", "imag", "id"}

// readJSON reads one array, or an object of operands and parameters.
func readJSON(text []byte, name string, sink Sink) error {
	s := &scanner{text: text}
	var err error
	if name != "" || s.isArray() {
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

// isArray reports whether the text is one array. An object is one if any of its keys, in whatever order, belongs to arrays alone:
// dtype does not, since it is also a parameter of add.
func (s scanner) isArray() bool {
	if !s.accept('{') {
		return true
	}
	lastString := scanner{text: s.text}
	for depth, keys := 1, 0; s.at < len(s.text) && depth > 0 && keys < mostEntries; s.at++ {
		switch s.text[s.at] {
		case '{':
			depth++
		case '}':
			depth--
		case '"':
			for lastString.at, s.at = s.at, s.at+1; s.at < len(s.text) && s.text[s.at] != '"'; s.at++ {
				if s.text[s.at] == '\\' {
					s.at++
				}
			}
		case ':':
			if depth > 1 {
				continue
			}
			if key, _ := lastString.str(); key != "dtype" && slices.Contains(arrayKeys, key) {
				return true
			}
			keys++
		}
	}
	return false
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
		return s.listParam(name)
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

// listParam joins a list of strings or numbers with commas, so ["lu", "piv"] gives lu,piv.
func (s *scanner) listParam(name string) (text string, err error) {
	err = s.sequence('[', ']', func() error {
		if c := s.peek(); c == '[' || c == '{' {
			return s.expected("a string or a number in the list " + name)
		}
		item, err := s.param(name)
		text += "," + item
		if len(text) > stringLimit {
			return problem.New(problem.BadRequest, "the list %s is longer than %d bytes", name, stringLimit)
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
	spec, err := d.spec()
	if err != nil {
		return err
	}
	into, err := sink.Array(name, spec)
	if err != nil {
		return err
	}
	return d.read(into)
}

// read fills the array that spec describes.
func (d *declared) read(into array.Array) error {
	if !into.DType.IsFloat() {
		return d.data.read(func(position int, word []byte, value float64) string {
			if string(word) == "true" || string(word) == "false" {
				setInteger(into, position, uint64(value))
				return ""
			}
			exact, reason := parseInteger(word, into.DType)
			setInteger(into, position, exact)
			return reason
		})
	}
	err := d.data.read(func(position int, _ []byte, value float64) string {
		value, reason := d.fitFloat(value, into.DType)
		into.Set(position, complex(value, 0))
		return reason
	})
	if err != nil || d.imag == nil {
		return err
	}
	return d.imag.read(func(position int, _ []byte, value float64) string {
		value, reason := d.fitFloat(value, into.DType)
		into.Set(position, complex(real(into.At(position)), value))
		return reason
	})
}

// fitFloat gives the value to store, and the reason if it is too large for the declared dtype.
func (d *declared) fitFloat(value float64, dtype array.DType) (_ float64, reason string) {
	overflows := dtype.Overflows(value)
	if d.dtype == "float16" {
		value, overflows = roundToFloat16(value)
	}
	if overflows {
		return 0, "is too large for " + d.dtype
	}
	return value, ""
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
			if err != nil {
				return s.fault("shape must be a list of counts, but has %s", problem.Quote(word))
			}
			if len(d.shape) == array.MaxAxes {
				return s.fault("shape is too long: an array has at most %d axes", array.MaxAxes)
			}
			d.shape = append(d.shape, int(n))
			return nil
		})
	default:
		err = s.fault("an array has the keys %s, not %s", strings.Join(arrayKeys, ", "), problem.Quote(key))
	}
	return err
}

// spec reconciles what was declared with what was measured.
func (d *declared) spec() (spec array.Spec, err error) {
	if d.data == nil {
		return spec, badFormat("an array in an object needs the key data")
	}
	if d.dtype == "" && d.imag != nil {
		d.dtype = array.Complex128.String()
	}
	dtype, found := array.ParseDType(cmp.Or(d.dtype, array.Float64.String()))
	if d.dtype == "float16" {
		dtype = array.Float32
	} else if !found {
		return spec, badFormat("the dtype %s is not float16 or one of %v", problem.Quote(d.dtype), array.DTypes())
	}
	spec = array.NewSpec(dtype, d.data.shape...)
	if d.imag != nil && !spec.DType.IsComplex() {
		return spec, badFormat("imag is given, but the dtype %s is real", d.dtype)
	}
	if d.imag != nil && !slices.Equal(d.imag.shape, spec.Shape) {
		return spec, badFormat("imag is %s, but data is %s", array.FormatShape(d.imag.shape), array.FormatShape(spec.Shape))
	}
	if d.shape != nil && !slices.Equal(d.shape, spec.Shape) {
		// Flat data takes any shape of its length, by rows. That is also the only way to write 0×3.
		// Lists with nothing in them show no axis after the empty one.
		reshaped := array.NewSpec(spec.DType, d.shape...)
		cutShort := spec.Len() == 0 && slices.Equal(spec.Shape, d.shape[:min(len(spec.Shape), len(d.shape))])
		if !cutShort && (len(spec.Shape) != 1 || reshaped.Len() != spec.Len()) {
			return spec, badFormat("shape says %s, but data is %s", array.FormatShape(d.shape), array.FormatShape(spec.Shape))
		}
		spec = reshaped
	}
	return spec, nil
}
