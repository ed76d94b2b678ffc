package codec

// A Matrix Market file has a banner, a size line and one entry a line:
//
//	%%MatrixMarket matrix coordinate real symmetric
//	2 2 1
//	2 1 0.5
//
// In coordinate storage an entry is a row, a column and a value. In array storage it is only a value, column by column. Unless
// the symmetry is general, the file gives one entry of each pair (i, j) and (j, i).

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/cmplx"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec/csv"
	"github.com/linalgd/linalgd/internal/problem"
)

const lineEndsHint = "With curl, send the file with -T or --data-binary: -d drops line ends."

// mtxReader reads a Matrix Market file into a dense array, a line at a time.
type mtxReader struct {
	lines *lineReader
	// storage, field and symmetry are the banner's last three words.
	storage, field, symmetry string
	rows, cols, entries      int
	array                    array.Array
}

func readMTX(r io.Reader, name string, sink Sink) error {
	m := &mtxReader{lines: newLineReader(r)}
	if err := m.readBanner(); err != nil {
		return err
	}
	if err := m.readSize(); err != nil {
		return err
	}
	dtype := array.Float64
	switch m.field {
	case "complex":
		dtype = array.Complex128
	case "integer":
		dtype = array.Int64
	case "unsigned-integer":
		dtype = array.Uint64
	}
	spec := array.NewSpec(dtype, m.rows, m.cols).WithOrder(true)
	var err error
	if m.array, err = sink.Array(name, spec); err != nil {
		return err
	}
	for _, chunk := range array.Chunks(m.array.Data) {
		clear(chunk)
	}
	if m.storage == "array" {
		err = m.readDense()
	} else {
		err = m.readCoordinates()
	}
	if err != nil {
		return err
	}
	if _, err := m.next(); err == nil {
		return m.lines.errorf("there are more entries than the %d that the size line calls for", m.entries)
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	m.mirror()
	return nil
}

// next returns the fields of the next line that is not a comment.
func (m *mtxReader) next() ([][]byte, error) {
	for {
		fields, err := m.lines.next()
		if err != nil || fields[0][0] != '%' {
			return fields, err
		}
	}
}

func (m *mtxReader) readBanner() error {
	fields, err := m.lines.next()
	if err != nil {
		return readError(err, "the Matrix Market file")
	}
	words := strings.Fields(strings.TrimLeft(strings.ToLower(string(bytes.Join(fields, []byte(" ")))), "%"))
	if len(words) != 5 || words[0] != "matrixmarket" {
		return m.lines.errorf("a Matrix Market file starts with a banner of five words").
			WithHint("%s", "For instance: %%MatrixMarket matrix coordinate real general. "+lineEndsHint)
	}
	for i, allowed := range [][]string{
		{"matrix"}, {"coordinate", "array"}, {"real", "double", "integer", "unsigned-integer", "complex", "pattern"},
		{"general", "symmetric", "skew-symmetric", "hermitian"},
	} {
		if !slices.Contains(allowed, words[i+1]) {
			return m.lines.errorf("the banner has %s where it needs one of: %s", problem.Quote(words[i+1]), strings.Join(allowed, ", "))
		}
	}
	m.storage, m.field, m.symmetry = words[2], words[3], words[4]
	if m.storage == "array" && m.field == "pattern" {
		return m.lines.errorf("a pattern needs coordinate storage")
	}
	return nil
}

func (m *mtxReader) readSize() error {
	fields, err := m.next()
	if errors.Is(err, io.EOF) {
		return m.lines.errorf("the file ends before its size line").WithHint(lineEndsHint)
	} else if err != nil {
		return err
	}
	targets, names := []*int{&m.rows, &m.cols, &m.entries}, "rows, columns and entries"
	if m.storage == "array" {
		targets, names = targets[:2], "rows and columns"
	}
	if len(fields) != len(targets) {
		return m.lines.errorf("the size line has %d fields, but %s storage needs %s", len(fields), m.storage, names)
	}
	for i, field := range fields {
		if *targets[i], err = strconv.Atoi(string(field)); err != nil || *targets[i] < 0 {
			return m.lines.errorf("the size %s is not a count", problem.Quote(field))
		}
	}
	if m.symmetry != "general" && m.rows != m.cols {
		return m.lines.errorf("a %s matrix must be square, not %dx%d", m.symmetry, m.rows, m.cols)
	}
	return nil
}

// readEntry returns the fields and the value of the next entry, which starts with this many indices. read counts earlier entries.
func (m *mtxReader) readEntry(read, indices int) ([][]byte, complex128, error) {
	fields, err := m.next()
	if errors.Is(err, io.EOF) {
		return nil, 0, m.lines.errorf("the file ends after %d of its %d entries", read, m.entries)
	} else if err != nil {
		return nil, 0, err
	}
	parts, numbers := [2]float64{1, 0}, 1
	switch m.field {
	case "pattern":
		numbers = 0
	case "complex":
		numbers = 2
	}
	if len(fields) != indices+numbers {
		return nil, 0, m.lines.errorf("the entry has %d fields, but each in this %s %s matrix has %d",
			len(fields), m.storage, m.field, indices+numbers)
	}
	for i, field := range fields[indices:] {
		var ok bool
		if parts[i], ok = csv.ParseFloat(string(field)); !ok {
			return nil, 0, m.lines.errorf("%s is not a number that float64 can hold", problem.Quote(field))
		}
	}
	return fields, complex(parts[0], parts[1]), nil
}

// readDense reads array storage. A symmetric or Hermitian file has the lower triangle, and a skew-symmetric one omits the diagonal.
func (m *mtxReader) readDense() error {
	firstRow := func(int) int { return 0 }
	m.entries = m.array.Len()
	switch m.symmetry {
	case "skew-symmetric":
		m.entries = (m.entries - m.rows) / 2
		firstRow = func(col int) int { return col + 1 }
	case "symmetric", "hermitian":
		m.entries = (m.entries + m.rows) / 2
		firstRow = func(col int) int { return col }
	}
	for col, read := 0, 0; read < m.entries; col++ {
		for row := firstRow(col); row < m.rows; row++ {
			fields, v, err := m.readEntry(read, 0)
			if err != nil {
				return err
			}
			if position := m.array.Index(row, col); m.array.DType.IsFloat() {
				m.array.Set(position, v)
			} else if err := m.addInteger(position, fields[0]); err != nil {
				return err
			}
			read++
		}
	}
	return nil
}

// readCoordinates reads coordinate storage, and sums repeated entries. A symmetric file may give (i, j) or (j, i), but not both.
func (m *mtxReader) readCoordinates() error {
	for read := range m.entries {
		fields, v, err := m.readEntry(read, 2)
		if err != nil {
			return err
		}
		var at [2]int
		for i, limit := range []int{m.rows, m.cols} {
			if at[i], err = strconv.Atoi(string(fields[i])); err != nil || at[i] < 1 || at[i] > limit {
				return m.lines.errorf("the %s index %s is not from 1 to %d", []string{"row", "column"}[i], problem.Quote(fields[i]), limit)
			}
		}
		row, col := at[0]-1, at[1]-1
		switch {
		case m.symmetry == "general" || v == 0:
		case row == col && m.symmetry == "skew-symmetric":
			return m.lines.errorf("a skew-symmetric matrix has only zeros on its diagonal")
		case row != col && m.array.At(m.array.Index(col, row)) != 0:
			return m.lines.errorf("both (%d, %d) and (%d, %d) are given, but a %s file holds one triangle",
				at[0], at[1], at[1], at[0], m.symmetry).
				WithHint("If the file holds the whole matrix, its banner must say general.")
		}
		if position := m.array.Index(row, col); m.array.DType.IsFloat() {
			m.array.Set(position, m.array.At(position)+v)
		} else if err := m.addInteger(position, fields[2]); err != nil {
			return err
		}
	}
	return nil
}

// addInteger adds a number to an element of an int64 or uint64 array, exactly.
func (m *mtxReader) addInteger(position int, text []byte) error {
	dtype := m.array.DType
	value, reason := parseInteger(text, dtype)
	if reason != "" {
		return m.lines.errorf("%s %s", problem.Quote(text), reason).WithHint("If the entries are not integers, the banner must say real.")
	}
	before := integerAt(m.array, position)
	sum := before + value
	overflows, hasNegative := sum < before, sum == 0
	if dtype == array.Int64 {
		overflows = (int64(sum) < int64(before)) != (int64(value) < 0)
		hasNegative = int64(sum) != math.MinInt64
	}
	switch {
	case overflows:
		return m.lines.errorf("the entry is repeated, and its sum overflows %s", dtype)
	case m.symmetry == "skew-symmetric" && !hasNegative:
		return m.lines.errorf("a skew-symmetric matrix also has the negative of this entry, which %s cannot hold", dtype)
	}
	setInteger(m.array, position, sum)
	return nil
}

// mirror copies each entry that the file gave to the other side of the diagonal, as the symmetry requires.
func (m *mtxReader) mirror() {
	if m.symmetry == "general" {
		return
	}
	isSkew, isHermitian := m.symmetry == "skew-symmetric", m.symmetry == "hermitian"
	for col := range m.cols {
		for row := range m.rows {
			from, to := m.array.Index(row, col), m.array.Index(col, row)
			switch v := m.array.At(from); {
			case v == 0 || row == col:
			case !m.array.DType.IsFloat() && isSkew:
				setInteger(m.array, to, -integerAt(m.array, from))
			case !m.array.DType.IsFloat():
				setInteger(m.array, to, integerAt(m.array, from))
			case isSkew:
				m.array.Set(to, 0-v) // Unlike -v, this leaves a zero part as +0.
			case isHermitian:
				m.array.Set(to, cmplx.Conj(v))
			default:
				m.array.Set(to, v)
			}
		}
	}
}
