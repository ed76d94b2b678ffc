package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

func open(t *testing.T, path string) *Dir {
	d, err := Open(path, func(string, *problem.Problem) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// openCopy opens a copy of a data folder in testdata. Each was written by the release that introduced its format version, and
// must never change.
func openCopy(t *testing.T, folder string) *Dir {
	path := t.TempDir()
	if err := os.CopyFS(path, os.DirFS(folder)); err != nil {
		t.Fatal(err)
	}
	return open(t, path)
}

func TestVersion1Opens(t *testing.T) {
	d := openCopy(t, "testdata/version1")
	entries, err := d.Entries()
	var got []string
	for _, e := range entries {
		a := array.Array{Spec: e.Spec, Data: make([]byte, e.PackedBytes())}
		err = errors.Join(err, e.Err, d.Read(e, a.Data))
		text := fmt.Sprintf("%s %s fortran=%v %s:", e.Tenant, e.Spec, e.IsFortran(), e.Triangle)
		for i := range len(a.Data) / e.DType.Size() {
			text += fmt.Sprint(" ", a.At(i))
		}
		got = append(got, text)
	}
	if want := []string{
		"anonymous 2x1 complex128 fortran=true : (1-2i) (3+0i)",
		"anonymous 2x2 float32 fortran=false lower: (2+0i) (1+0i) (3+0i)",
		"anonymous 2-vector int32 fortran=false : (1+0i) (1+0i)",
		"anonymous 2x0x3 float64 fortran=false :",
	}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestVersion2Opens(t *testing.T) {
	d := openCopy(t, "testdata/version2")
	entries, err := d.Entries()
	var got []string
	for _, e := range entries {
		data := make([]byte, e.PackedBytes())
		err = errors.Join(err, e.Err, d.Read(e, data))
		got = append(got, fmt.Sprintf("%s %s: %x", e.Spec, e.Order(), data))
	}
	if want := []string{
		"3-vector bool C: 010001",
		"scalar int8 C: 80",
		"2x2 int16 F: 0080ff7f01000200",
		"2-vector int64 C: 01000000000020000000000000000080",
		"0x3 uint8 C: ",
		"1-vector uint16 C: ffff",
		"1-vector uint32 C: ffffffff",
		"1-vector uint64 C: ffffffffffffffff",
		"1x2x1x1 float32 F: 0000803f000000c0",
		strings.Repeat("1x", 31) + "2 int32 C: 07000000ffffffff",
	}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

// This shows that an array which fits version 1 is still written as version 1, which older releases can read.
func TestWritingReproducesTheCommittedFiles(t *testing.T) {
	for _, folder := range []string{"testdata/version1", "testdata/version2"} {
		d := openCopy(t, folder)
		entries, err := d.Entries()
		if err != nil || len(entries) == 0 {
			t.Fatalf("%s has %d entries: %v", folder, len(entries), err)
		}
		for _, e := range entries {
			var written bytes.Buffer
			data := make([]byte, e.PackedBytes())
			committed, err := os.ReadFile(d.path(e))
			if err := errors.Join(err, d.Read(e, data), encode(&written, e, data)); err != nil || !bytes.Equal(written.Bytes(), committed) {
				t.Errorf("%s: wrote %q for %q: %v", folder, written.Bytes(), committed, err)
			}
		}
	}
}

func TestFolderIsLockedAndUnfinishedFilesAreRemoved(t *testing.T) {
	path := t.TempDir()
	d := open(t, path)
	if _, err := Open(path, nil); err == nil || !strings.Contains(err.Error(), "another linalgd") {
		t.Errorf("a second server got %v", err)
	}
	e := sample()
	leftover, note := d.path(e)+"2"+unfinishedSuffix, filepath.Join(path, "matrices", "README")
	err := errors.Join(d.Write(t.Context(), e, make([]byte, 24)), os.WriteFile(leftover, nil, 0o600), os.WriteFile(note, nil, 0o600))
	entries, listErr := d.Entries()
	_, gone := os.Stat(leftover)
	if err != nil || listErr != nil || len(entries) != 1 || !reflect.DeepEqual(entries[0], e) || gone == nil {
		t.Errorf("got %+v, %v, %v", entries, err, listErr)
	}
}

func sample() Entry {
	packing := array.Packing{Spec: array.NewSpec(array.Float64, 2, 2), Triangle: array.Upper}
	return Entry{Tenant: "lab", ID: "m_1", Packing: packing, Created: time.Unix(1e9, 0).UTC()}
}

func decode(file []byte) (data []byte, err error) {
	r := bytes.NewReader(file)
	e, err := decodeHeader(r, r.Size())
	if err == nil {
		data = make([]byte, e.PackedBytes())
		err = DecodeData(r, data)
	}
	return data, err
}

func sampleFile() []byte {
	var file bytes.Buffer
	_ = encode(&file, sample(), []byte("twenty-four bytes in all"))
	return file.Bytes()
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	for bit := range 8 * len(sampleFile()) {
		file := sampleFile()
		file[bit/8] ^= 1 << (bit % 8)
		if _, err := decode(file); err == nil {
			t.Errorf("bit %d", bit)
		}
	}
}

// The header's checksum is made right, or the fuzzer would never get past it.
func FuzzFile(f *testing.F) {
	const start = 20
	file := sampleFile()
	end := bytes.IndexByte(file[start:], '}') + start + 1
	f.Add(file[start:end], file[end:])
	f.Fuzz(func(t *testing.T, header, rest []byte) {
		p := preamble{[8]byte([]byte(magic)), latestVersion, uint32(len(header)), checksum(0, header)}
		file, _ := binary.Append(nil, binary.LittleEndian, p)
		data, err := decode(slices.Concat(file, header, rest))
		_, isDamaged := errors.AsType[damageError](err)
		if err != nil && !isDamaged || err == nil && !bytes.Equal(data, rest[:len(rest)-checksumBytes]) {
			t.Errorf("got %q, %v", data, err)
		}
	})
}

func encode(w io.Writer, e Entry, data []byte) error {
	return errors.Join(encodeHeader(w, e), encodeData(w, data))
}
