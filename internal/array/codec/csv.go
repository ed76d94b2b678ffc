package codec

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

// endOfFile is what DOS puts after a text file's last line.
const endOfFile = "\x1a"

func readCSV(text []byte, name string, options csv.Options, sink Sink) error {
	text, options.Operand = bytes.TrimSuffix(text, []byte(endOfFile)), name
	if isOctave, err := checkOctave(text); err != nil {
		return err
	} else if isOctave {
		options = csv.Options{Sep: ' ', Decimal: '.', Header: new(false), Index: new(false), Operand: name}
	}
	// The table is done with the text before its memory goes back, and problems and warnings quote copies.
	table, err := csv.Measure(unsafe.String(unsafe.SliceData(text), len(text)), options)
	if errors.Is(err, csv.ErrNoNumbers) {
		return badFormat("text that starts with %s is in no known format, and as CSV it has no row of numbers", problem.Quote(text)).
			OnLine(1).WithHint(formatsHint)
	} else if err != nil {
		return err
	}
	if skipped := strings.Join(table.Skipped, "; "); skipped != "" && name != "" {
		sink.Warn(api.Warning{Code: api.WarnSkipped, Operand: name, Detail: name + ": skipped " + skipped})
	} else if skipped != "" {
		sink.Warn(api.Warning{Code: api.WarnSkipped, Detail: "skipped " + skipped})
	}
	spec := array.NewSpec(array.Float64, table.Rows, table.Cols)
	if table.IsComplex {
		spec.DType = array.Complex128
	}
	array, err := sink.Array(name, spec)
	if err != nil {
		return err
	}
	return table.Read(array)
}

// WriteCSV writes an array with commas and no header. A vector is one column, and an array without entries is no text.
func WriteCSV(w io.Writer, a array.Array) error { return writeCSV(w, a, needsPadding(a)) }

// needsPadding reports whether the plain text of an array may not read back: its whole numbers could be labels, or its commas decimal.
// Only a small array is tried.
func needsPadding(a array.Array) bool {
	const small = 64
	rows, cols := a.Dims()
	if a.Len() == 0 || cols == 1 {
		return a.Len() > 0 && a.At(0) == 0
	} else if a.Len() > small {
		return true
	}
	var plain strings.Builder
	_ = writeCSV(&plain, a, false) // A Builder takes any write.
	table, err := csv.Measure(plain.String(), csv.Options{})
	return err != nil || table.Rows != rows || table.Cols != cols
}

// writeCSV with padded set writes the first number as 4.0 or 1.1250, which can be neither a label nor part of a longer number.
func writeCSV(w io.Writer, a array.Array, padded bool) error {
	_, cols := a.Dims()
	out := bufio.NewWriterSize(w, min(textBuffer, 64*a.Len()))
	var err error
	for i, count := 0, a.Len(); i < count && err == nil; i++ {
		v := a.At(a.Index(i/cols, i%cols))
		cell := appendCell(out.AvailableBuffer(), real(v))
		if i == 0 && padded && !a.DType.IsComplex() && !bytes.ContainsAny(cell, "en") {
			if point := bytes.IndexByte(cell, '.'); point < 0 {
				cell = append(cell, ".0"...)
			} else if point == len(cell)-4 {
				cell = append(cell, '0')
			}
		}
		if im := imag(v); a.DType.IsComplex() {
			if !math.Signbit(im) || math.IsNaN(im) {
				cell = append(cell, '+')
			}
			cell = append(appendCell(cell, im), 'j')
		}
		if cell = append(cell, ','); (i+1)%cols == 0 {
			cell[len(cell)-1] = '\n'
		}
		_, err = out.Write(cell)
	}
	return out.Flush()
}

func appendCell(dst []byte, x float64) []byte {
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
