package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"

	"github.com/linalgd/linalgd/internal/codec/csv"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
)

func readCSV(text []byte, name string, sink Sink) error {
	table, err := csv.Measure(text)
	if errors.Is(err, csv.ErrNoNumbers) {
		return badFormat("text that starts with %s is in no known format, and as CSV it has no row of numbers", problem.Quote(text)).OnLine(1).WithHint(formatsHint)
	} else if err != nil {
		return err
	}
	warn := func(code, verb, what string) {
		if what != "" && name != "" {
			sink.Warn(record.Warning{Code: code, Operand: name, Detail: name + ": " + verb + what})
		} else if what != "" {
			sink.Warn(record.Warning{Code: code, Detail: verb + what})
		}
	}
	warn(record.WarnSkipped, "skipped ", table.Skipped())
	warn(record.WarnAssumed, "assumed that ", table.Assumed())
	array, err := sink.Array(name, matrix.NewSpec(table.DType, table.Rows, table.Cols))
	if err != nil {
		return err
	}
	return table.Read(array)
}

// WriteCSV writes an array with commas and no header. A vector is one column, and an array without entries is no text.
func WriteCSV(w io.Writer, a matrix.Array) error {
	_, cols := a.Dims()
	out := bufio.NewWriterSize(w, textBuffer)
	var err error
	for i, count := 0, a.Len(); i < count && err == nil; i++ {
		v := a.At(a.Index(i/cols, i%cols))
		cell := appendCell(out.AvailableBuffer(), real(v))
		// A bare 0 in the corner could start a header or an index, and two columns of whole numbers be one with decimal commas.
		if i == 0 && (real(v) == 0 || cols == 2 && !isSmall(a)) && !bytes.ContainsAny(cell, ".en") {
			cell = append(cell, ".0"...)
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

// isSmall reports whether an array is a 2×2 that the reader takes without a word.
func isSmall(a matrix.Array) bool {
	small := a.Len() == 4 && (a.At(a.Index(0, 1)) != 5 || a.At(a.Index(1, 1)) != 5)
	for i := 0; small && i < 4; i++ {
		small = !math.Signbit(real(a.At(i))) && (real(a.At(i)) == 0 || real(a.At(i)) >= 1 && real(a.At(i)) <= 10)
	}
	return small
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
