package codec

// CSV in and out. The package csv does the hard part of reading, which is to work out how a file is laid out.

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec/csv"
	"github.com/linalgd/linalgd/internal/problem"
)

// dosEndOfFile is what DOS puts after a text file's last line.
const dosEndOfFile = "\x1a"

func readCSV(text []byte, name string, options csv.Options, sink Sink) error {
	text = bytes.TrimSuffix(text, []byte(dosEndOfFile))
	if isOctave, err := checkOctave(text); err != nil {
		return err
	} else if isOctave {
		options = csv.Options{Sep: ' ', Decimal: '.', Header: new(false), Index: new(false)}
	}
	options.Operand = name
	// The string shares the scratch memory. That is safe because the table ends with this call, and messages copy what they quote.
	table, err := csv.Measure(unsafe.String(unsafe.SliceData(text), len(text)), options)
	if errors.Is(err, csv.ErrNoNumbers) {
		return badFormat("text that starts with %s is in no known format, and as CSV it has no row of numbers", problem.Quote(text)).
			OnLine(1).WithHint(formatsHint)
	} else if err != nil {
		return err
	}
	if len(table.Skipped) > 0 {
		detail := "skipped " + strings.Join(table.Skipped, "; ")
		if name != "" {
			detail = name + ": " + detail
		}
		sink.Warn(api.Warning{Code: api.WarnSkipped, Operand: name, Detail: detail})
	}
	spec := array.NewSpec(array.Float64, table.Rows, table.Cols)
	if table.IsComplex {
		spec.DType = array.Complex128
	}
	into, err := sink.Array(name, spec)
	if err != nil {
		return err
	}
	return table.Read(into)
}

// WriteCSV writes an array with commas and no header. A vector is one column, and an empty array is an empty file.
func WriteCSV(w io.Writer, a array.Array) error { return writeCSV(w, a, mayBeAmbiguous(a)) }

// mayBeAmbiguous reports whether readCSV might refuse the plain text of an array: whole numbers can look like labels, and 1,5 like
// one number. It finds out by trying a small matrix, and assumes so of a large one.
func mayBeAmbiguous(a array.Array) bool {
	const maxTried = 64
	rows, cols := a.Dims()
	if a.Len() == 0 || cols == 1 {
		return a.Len() > 0 && a.At(0) == 0
	} else if a.Len() > maxTried {
		return true
	}
	var plain strings.Builder
	_ = writeCSV(&plain, a, false) // Writing to a Builder cannot fail.
	table, err := csv.Measure(plain.String(), csv.Options{})
	return err != nil || table.Rows != rows || table.Cols != cols
}

// writeCSV respells the first number if isAmbiguous, so that the file reads back as the same matrix.
func writeCSV(w io.Writer, a array.Array, isAmbiguous bool) error {
	_, cols := a.Dims()
	out := bufio.NewWriterSize(w, min(textBufferBytes, 64*a.Len()))
	var err error
	for i, count := 0, a.Len(); i < count && err == nil; i++ {
		cell := appendCell(out.AvailableBuffer(), a, a.Index(i/cols, i%cols))
		if i == 0 && isAmbiguous {
			cell = disambiguate(cell)
		}
		separator := byte(',')
		if (i+1)%cols == 0 {
			separator = '\n'
		}
		_, err = out.Write(append(cell, separator))
	}
	return out.Flush()
}

// disambiguate respells a file's first number, so that it can be neither a label nor part of a longer number: 4 becomes 4.0, and
// 1.125 becomes 1.1250.
func disambiguate(cell []byte) []byte {
	switch point := bytes.IndexByte(cell, '.'); {
	case bytes.ContainsAny(cell, "enj"): // As in 1e+21, inf, nan and 1+2j
		return cell
	case point < 0:
		return append(cell, ".0"...)
	case point == len(cell)-4:
		return append(cell, '0')
	default:
		return cell
	}
}

// appendCell appends an element as NumPy spells it, such as 7, nan or 1-2j.
func appendCell(dst []byte, a array.Array, position int) []byte {
	if !a.DType.IsFloat() {
		return appendInteger(dst, a, position)
	}
	v := a.At(position)
	dst = appendReal(dst, real(v))
	if !a.DType.IsComplex() {
		return dst
	}
	if !math.Signbit(imag(v)) || math.IsNaN(imag(v)) {
		dst = append(dst, '+')
	}
	return append(appendReal(dst, imag(v)), 'j')
}

func appendReal(dst []byte, x float64) []byte {
	switch {
	case math.IsNaN(x):
		return append(dst, "nan"...)
	case math.IsInf(x, 1):
		return append(dst, "inf"...)
	case math.IsInf(x, -1):
		return append(dst, "-inf"...)
	default:
		return strconv.AppendFloat(dst, x, 'g', -1, 64)
	}
}
