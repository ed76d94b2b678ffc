package codec

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// maxZipDirectoryBytes limits an archive's list of members, because archive/zip keeps that on the Go heap.
const maxZipDirectoryBytes = 256 << 10

// limitedReaderAt fails once more than a given number of bytes have been read.
type limitedReaderAt struct {
	*bytes.Reader
	remaining int
}

func (r *limitedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	r.remaining -= len(p)
	if r.remaining < 0 {
		return 0, errors.New("it lists far too many members")
	}
	return r.Reader.ReadAt(p, offset)
}

// readNPZ reads each member NAME.npy as the operand NAME. If a form's part has only one member, the part's name is used instead.
func readNPZ(data []byte, name string, sink Sink) error {
	source := &limitedReaderAt{bytes.NewReader(data), maxZipDirectoryBytes}
	archive, err := zip.NewReader(source, int64(len(data)))
	if err != nil {
		return readError(err, "the npz archive")
	}
	if err := CheckIsNPZ(archive); err != nil {
		return err
	}
	source.remaining = math.MaxInt
	for _, file := range archive.File {
		member, isArray := strings.CutSuffix(file.Name, ".npy")
		if !isArray || member == "" {
			return badFormat("the archive's member %s is not an npy file", problem.Quote(file.Name)).WithHint("Write it with numpy.savez.")
		}
		if name != "" && len(archive.File) == 1 {
			member = name
		}
		if err := readMember(file, member, sink); err != nil {
			p := problem.From(err)
			if p.Code == problem.BadFormat {
				p.Detail = "the npz member " + problem.Quote(file.Name) + ": " + p.Detail
			}
			return p
		}
	}
	return nil
}

// CheckIsNPZ returns an error for the archives of other formats that people take for an npz file of dense arrays.
func CheckIsNPZ(archive *zip.Reader) error {
	has := func(name string) bool {
		return slices.ContainsFunc(archive.File, func(file *zip.File) bool { return file.Name == name+".npy" })
	}
	if has("format") && has("shape") && has("data") {
		return unsupported("a SciPy sparse matrix", "Write it with scipy.io.mmwrite, or save its toarray().")
	}
	return checkIsNotSpreadsheet(archive)
}

func readMember(file *zip.File, name string, sink Sink) error {
	r, err := file.Open()
	if err != nil {
		return readError(err, "its data")
	}
	defer r.Close() //nolint:errcheck // Reading to the end has checked the member.
	return readNPY(r, name, sink)
}

// WriteNPZ writes arrays as the members of an uncompressed archive.
func WriteNPZ(w io.Writer, arrays []array.Named) error {
	// NumPy gives its members this date too, so that the same arrays make the same file.
	archive, epoch := zip.NewWriter(w), time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, a := range arrays {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: a.Name + ".npy", Method: zip.Store, Modified: epoch})
		if err != nil {
			return err
		}
		if err := WriteNPY(member, a.Array); err != nil {
			return err
		}
	}
	return archive.Close()
}
