package codec

// Formats in which matrices are often kept, but which linalgd does not read. Each is refused by name, with a way to convert it.

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

const (
	matlabHint      = "Save the matrix as CSV, with writematrix(A, 'A.csv') or save -ascii -double, or as npy."
	spreadsheetHint = "Save the sheet as CSV."
)

func unsupported(name, hint string) error {
	return badFormat("the data is %s, which linalgd cannot read", name).WithHint("%s", hint)
}

// checkIsText refuses a binary file, given its first bytes.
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
	case slices.ContainsFunc(bytes.TrimSuffix(head, []byte(dosEndOfFile)), isControl):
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

// checkOctave reports whether a file is from Octave's save -text, and refuses it unless it is one dense matrix. The lines of any
// other type, such as a sparse matrix, would be misread as rows.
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

// checkIsNotSpreadsheet refuses a workbook, which is a zip archive as npz is.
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
