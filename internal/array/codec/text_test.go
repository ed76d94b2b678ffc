package codec

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

func gzipped(data string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(data))
	_ = w.Close()
	return out.String()
}

func TestEncodingsAndGzip(t *testing.T) {
	for _, text := range []string{"4,2\r\n2,10\r\n", "[[4,2],[2,10]]", lines("%%MatrixMarket matrix array real symmetric/2 2/4/2/10")} {
		files := []string{text, "\ufeff" + text}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			files = append(files, wide)
		}
		for _, file := range files {
			expectEach(t, file, cleanMatrix, gzipped(file), cleanMatrix)
		}
	}
	for _, name := range []string{"transposed.npy", "named.npz"} {
		expectEach(t, gzipped(file(t, name)), read(t, file(t, name)))
	}
	whole := gzipped(strings.Repeat("1,2\n", 1000))
	expectEach(t,
		"4\x00,\x002\x00\n\x00", "bad_format: ...no known format",
		whole[:len(whole)-9], "bad_format: the gzip data ends early",
		whole[:len(whole)-8]+"12345678", "bad_format: the gzip data cannot be read: gzip: invalid checksum",
		gzipped(whole), "bad_format: ...no known format",
		gzipped(strings.Repeat("1,2\n", maxInflated/4+1)), "too_large: ...--max-decompressed...",
	)
}

func TestOtherFormatsAreNamed(t *testing.T) {
	const mat, octave = "bad_format: the data is a MATLAB .mat file...", "bad_format: the file is from Octave's save -text..."
	expectEach(t,
		"MATLAB 5.0 MAT-file, Platform: GLNXA64, Created on: Tue Dec 29 14:00:00 2026      \x00\x01IM", mat,
		"MATLAB 7.3 MAT-file, Platform: PCWIN64, Created on: Tue Dec 29 14:00:00 2026 HDF5 schema 1.00 .", mat,
		"\x00\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00A\x00\x00\x00\x00\x00\x00\x00\x10@", mat,
		"\x00\x00\x03\xe8\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x02A\x00@\x10\x00\x00\x00\x00\x00\x00", mat,
		"Octave-1-L\x00\x01\x00\x00\x00A", "bad_format: the data is an Octave binary file...",
		"\x89HDF\r\n\x1a\n\x00\x00", "bad_format: the data is an HDF5 file...",
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00\x00", "bad_format: the data is an Excel .xls workbook...",
		archive("[Content_Types].xml", "xl/workbook.xml"), "bad_format: the data is an Excel .xlsx workbook...",
		archive("mimetype", "content.xml"), "bad_format: the data is an OpenDocument .ods spreadsheet...",
	)
	const a = "# Created by Octave 9.2.0/# name: A/"
	expectLines(t,
		"MATLAB results/4,2/2,10", cleanMatrix+"; skipped line 1...",
		a+"# type: matrix/# rows: 2/# columns: 2/ 4 2/ 2 10//", cleanMatrix+"; skipped comments...",
		a+"# type: matrix/# rows: 3/# columns: 1/ 0/ 1/ 2//", "3x1 float64 [0 1 2]; skipped comments...",
		a+"# type: diagonal matrix/# rows: 2/# columns: 2/4/10//", octave,
		a+"# type: sparse matrix/# nnz: 2/# rows: 2/# columns: 2/1 1 4/2 2 10//", octave,
		a+"# type: permutation matrix/# size: 2/# orient: c/2/1//", octave,
		a+"# type: double_range/# base, limit, increment/1 5 1//", octave,
		a+"# type: matrix/# ndims: 3/ 1 1 2/ 4/ 2//", octave,
		a+"# type: matrix/# rows: 1/# columns: 2/ 4 2///# name: B/# type: matrix/# rows: 1/# columns: 2/ 2 10//", octave,
		"%%MatrixMarket matrix array real general/1 1/0.15000000-119", "1x1 float64 [1.5e-120]",
	)
}

// textFiles is a Gaussian matrix in each format that is text.
func textFiles(n int) map[Format][]byte {
	random := rand.New(rand.NewPCG(1, 1))
	a := reference.Build(n, n, func(int, int) complex128 { return complex(random.NormFloat64(), 0) }).Array(array.Float64, false)
	var csv, json, mtx bytes.Buffer
	_, _, _ = WriteCSV(&csv, a), WriteJSONArray(&json, a), WriteMTX(&mtx, a)
	return map[Format][]byte{CSV: csv.Bytes(), JSON: json.Bytes(), MTX: mtx.Bytes()}
}

// readInPlace reads a file with memory that is there already, as the arena's is, and returns what it took of the heap.
func readInPlace(tb testing.TB, data []byte, sink *preallocatedSink) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if _, err := Read(Source{Reader: bytes.NewReader(data), MaxBytes: int64(len(data))}, sink); err != nil {
		tb.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestTextStaysOffTheHeap(t *testing.T) {
	const n = 400
	for format, data := range textFiles(n) {
		sink := &preallocatedSink{memory: make([]byte, 8*n*n), text: make([]byte, len(data)+1)}
		if allocated := readInPlace(t, data, sink); allocated > 1<<20 {
			t.Errorf("%s: %d bytes were allocated", format, allocated)
		}
	}
}

// BenchmarkText shows time linear in the size as a steady rate.
func BenchmarkText(b *testing.B) {
	for _, n := range []int{500, 1000, 2000} {
		for format, data := range textFiles(n) {
			b.Run(fmt.Sprint(format, "/", n), func(b *testing.B) {
				sink := &preallocatedSink{memory: make([]byte, 8*n*n), text: make([]byte, len(data)+1)}
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					readInPlace(b, data, sink)
				}
			})
		}
	}
}

// BenchmarkCSV reads about a million numbers in each of the usual layouts, and a 2×2.
func BenchmarkCSV(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	gaussian := func() string { return fmt.Sprint(random.NormFloat64()) }
	german := func() string { return strings.Replace(gaussian(), ".", ",", 1) }
	for _, layout := range []struct {
		name, sep, label string
		rows, cols       int
		cell             func() string
	}{
		{"plain", ",", "", 1000, 1000, gaussian},
		{"numpy", " ", "", 1000, 1000, func() string { return fmt.Sprintf("%.18e", random.NormFloat64()) }},
		{"german-r", ";", `"%d";`, 1000, 1000, german},
		{"quoted", ",", "", 1000, 1000, func() string { return `"` + german() + `"` }},
		{"digits", ",", "", 1000, 1000, func() string { return fmt.Sprint(2 + random.IntN(8)) }},
		{"complex", ",", "", 1000, 500, func() string { return fmt.Sprintf("(%g%+gj)", random.NormFloat64(), random.NormFloat64()) }},
		{"column", "", "", 1e6, 1, gaussian},
		{"row", ",", "", 1, 1e6, gaussian},
		{"2x2", ",", "", 2, 2, gaussian},
	} {
		b.Run(layout.name, func(b *testing.B) {
			var data []byte
			for i := range layout.rows {
				if layout.label != "" {
					data = fmt.Appendf(data, layout.label, i+1)
				}
				for range layout.cols - 1 {
					data = append(data, layout.cell()+layout.sep...)
				}
				data = append(data, layout.cell()+"\n"...)
			}
			sink := &preallocatedSink{memory: make([]byte, 8e6), text: make([]byte, len(data)+1)}
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(Source{Reader: bytes.NewReader(data), MaxBytes: int64(len(data))}, sink); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
