package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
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
	d, err := Open(path, func(*problem.Problem) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// The files of each version stay in testdata, as the release that brought it wrote them.
func TestVersion1Opens(t *testing.T) {
	path := t.TempDir()
	if err := os.CopyFS(path, os.DirFS("testdata/version1")); err != nil {
		t.Fatal(err)
	}
	d := open(t, path)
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

func TestFolderHasOneUserAndLosesItsLeftovers(t *testing.T) {
	path := t.TempDir()
	d := open(t, path)
	if _, err := Open(path, nil); err == nil || !strings.Contains(err.Error(), "another linalgd") {
		t.Errorf("a second server got %v", err)
	}
	e := sample()
	leftover, note := d.path(e)+"2"+unfinished, filepath.Join(path, "matrices", "README")
	err := errors.Join(d.Write(e, make([]byte, 24)), os.WriteFile(leftover, nil, 0o600), os.WriteFile(note, nil, 0o600))
	entries, listErr := d.Entries()
	if _, gone := os.Stat(leftover); err != nil || listErr != nil || len(entries) != 1 || !reflect.DeepEqual(entries[0], e) || gone == nil {
		t.Errorf("got %+v, %v, %v", entries, err, listErr)
	}
}

func sample() Entry {
	return Entry{Tenant: "lab", ID: "m_1", Packing: array.Packing{Spec: array.NewSpec(array.Float64, 2, 2), Triangle: array.Upper}, Created: time.Unix(1e9, 0).UTC()}
}

func decode(file []byte) (data []byte, err error) {
	r := bytes.NewReader(file)
	e, err := decodeHeader(r, r.Size())
	if err == nil {
		data = make([]byte, e.PackedBytes())
		err = decodeData(r, data)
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
		file, _ := binary.Append(nil, binary.LittleEndian, preamble{[8]byte([]byte(magic)), version, uint32(len(header)), checksum(0, header)})
		data, err := decode(slices.Concat(file, header, rest))
		if _, flawed := errors.AsType[flaw](err); err != nil && !flawed || err == nil && !bytes.Equal(data, rest[:len(rest)-checksumBytes]) {
			t.Errorf("got %q, %v", data, err)
		}
	})
}
