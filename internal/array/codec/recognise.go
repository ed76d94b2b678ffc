package codec

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/linalgd/linalgd/internal/problem"
)

// open undoes gzip and any encoding of text, and recognises what is left. AtMost becomes a guess at its length. It waits
// for no more bytes than it needs, so that a header alone is enough to be refused.
func (src *Source) open() (r *bufio.Reader, format Format, err error) {
	r = bufio.NewReader(src.Reader)
	head, err := peek(r, len(NPYMagic))
	if bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		var inner io.Reader
		if inner, err = src.Gzip.Inflate(r); err == nil {
			r = bufio.NewReader(inner)
			head, err = peek(r, len(NPYMagic))
		}
	}
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) })
	}
	switch {
	case err != nil:
		return nil, "", err
	case starts(NPYMagic):
		return r, NPY, nil
	case starts("PK\x03\x04", "PK\x05\x06"):
		return r, NPZ, nil
	}
	r = bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	format, err = recogniseText(r)
	return r, format, err
}

// peek returns fewer bytes than are asked for only if the data or the buffer has no more.
func peek(r *bufio.Reader, count int) ([]byte, error) {
	head, err := r.Peek(count)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, unreadable(err, "the data")
	}
	return head, nil
}

func recogniseText(r *bufio.Reader) (Format, error) {
	var text []byte
	for want := 1; len(text) == 0; want++ {
		head, err := peek(r, want)
		if err != nil {
			return "", err
		} else if len(head) < want {
			return "", badFormat("there is no data").WithHint(formatsHint)
		}
		text = bytes.TrimLeft(head, " \t\r\n")
	}
	switch text[0] {
	case '[', '{':
		return JSON, nil
	case '%':
		return MTX, nil
	}
	// Some other kind of file is refused now, and not after all of it has been taken in.
	head, err := peek(r, 64)
	if err != nil {
		return "", err
	}
	return CSV, checkIsText(head)
}

const (
	matlabHint      = "Save the matrix as CSV, with writematrix(A, 'A.csv') or save -ascii -double, or as npy."
	spreadsheetHint = "Save the sheet as CSV."
)

func unsupported(name, hint string) error {
	return badFormat("the data is %s, which linalgd cannot read", name).WithHint("%s", hint)
}

// checkIsText refuses a binary file by its first bytes, and names the formats in which matrices are often kept.
func checkIsText(head []byte) error {
	isControl := func(c byte) bool { return c < '\t' || c > '\r' && c < ' ' }
	switch text := string(head); {
	case matlabBanner.MatchString(text) || isMATVersion4(head):
		return unsupported("a MATLAB .mat file", matlabHint)
	case strings.HasPrefix(text, "Octave-1-"):
		return unsupported("an Octave binary file", matlabHint)
	case strings.HasPrefix(text, "\x89HDF"):
		return unsupported("an HDF5 file", "Save the matrix as npy or CSV.")
	case strings.HasPrefix(text, "\xd0\xcf\x11\xe0"):
		return unsupported("an Excel .xls workbook, or another Office file", spreadsheetHint)
	case slices.ContainsFunc(bytes.TrimSuffix(head, []byte(endOfFile)), isControl):
		return badFormat("data that starts with %s is in no known format", problem.Quote(head[:min(len(head), 24)])).
			WithHint("%s", formatsHint+" Text in UTF-16 needs a byte-order mark.")
	}
	return nil
}

var matlabBanner = regexp.MustCompile(`^MATLAB \d\.\d MAT-file`)

// isMATVersion4 looks for that version's header, which has no banner but five integers: a type of four decimal digits, the rows, the
// columns, a flag for complex numbers and the length of the name.
func isMATVersion4(head []byte) bool {
	orders := []binary.ByteOrder{binary.LittleEndian, binary.BigEndian}
	return len(head) >= 20 && slices.ContainsFunc(orders, func(order binary.ByteOrder) bool {
		kind, nameLength := order.Uint32(head), order.Uint32(head[16:])
		return kind < 1053 && kind%1000 < 53 && order.Uint32(head[12:]) <= 1 && nameLength > 1 && nameLength <= 64
	})
}

var octaveDense = regexp.MustCompile(`^.*\n# type: (float )?(matrix\s+# rows:|scalar\s)`)

// checkOctave reports whether a file is from Octave's save -text, and refuses it unless it is one dense matrix. Any other type is a
// list of what is stored.
func checkOctave(text []byte) (isOctave bool, _ error) {
	name := []byte("# name: ")
	_, variable, _ := bytes.Cut(text, name)
	isOctave = bytes.Contains(variable, []byte("\n# type: "))
	if !isOctave || octaveDense.Match(variable) && !bytes.Contains(variable, name) {
		return isOctave, nil
	}
	return true, badFormat("the file is from Octave's save -text, and is not one dense real matrix").
		WithHint("Write one matrix with A = full(A); save -ascii -double A.txt A, or if it is complex with csvwrite.")
}

// checkIsNotSpreadsheet names a zip archive that is a workbook.
func checkIsNotSpreadsheet(archive *zip.Reader) error {
	for _, file := range archive.File {
		switch file.Name {
		case "xl/workbook.xml", "xl/workbook.bin":
			return unsupported("an Excel .xlsx workbook", spreadsheetHint)
		case "content.xml":
			return unsupported("an OpenDocument .ods spreadsheet", spreadsheetHint)
		}
	}
	return nil
}
