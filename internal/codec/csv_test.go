package codec

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/reference"
)

// lines writes line ends for slashes.
func lines(text string) string { return strings.ReplaceAll(text, "/", "\n") + "\n" }

func expectEach(t *testing.T, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		want := "^" + strings.ReplaceAll(regexp.QuoteMeta(pairs[i+1]), `\.\.\.`, ".*") + "$"
		if got := read(t, pairs[i]); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%.100q gave %s, want %s", pairs[i], got, pairs[i+1])
		}
	}
}

func expectLines(t *testing.T, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		expectEach(t, lines(pairs[i]), pairs[i+1])
	}
}

const clean = "2x2 float64 [4 2 2 10]"

func TestCSVAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		"4,2/2,10", "4;2/2;10", "4\t2/2\t10", "4|2/2|10", "  4   2/  2  10 ", "4 \t2/2\t 10", "4, 2/2 , 10", `"4","2"/"2","10"`, "'4','2'/'2','10'",
		"/4,2//  /2,10//", "4,2/2,10/,/,", "4,0;2,0/2,0;10,0", "4,0 2,0/2,0 10,0", `"4,0","2,0"/"2,0","10,0"`, "sep=:/4:2/2:10",
		"4.000000000000000000e+00 2.000000000000000000e+00/+2. .1D+02", "4,0E+00\t2/2\t1,0e1",
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			expectEach(t, strings.ReplaceAll(lines(text), "\n", end), clean)
		}
	}
	expectLines(t,
		"1.5/\u22122/nan/-Inf", "4x1 float64 [1.5 -2 NaN -Inf]",
		"1 2 3", "1x3 float64 [1 2 3]",
		"0,1/1,0", "2x2 float64 [0 1 1 0]",
		"TRUE,FALSE/False,True", "2x2 float64 [1 0 0 1]",
		"sep=;/1,5/2,05", "2x1 float64 [1.5 2.05]",
		`"1,234.5",2/"-1,000,000",3`, "2x2 float64 [1234.5 2 -1e+06 3]",
		"1.234,5;1\u00a0000/2 000,25;1'000", "2x2 float64 [1234.5 1000 2000.25 1000]",
		" (1.0-2.0j), (3.0+0.0j)", "1x2 complex128 [(1-2i) 3]",
		" (1e+00+-2e-01j)  (nan+infj)", "1x2 complex128 [(1-0.2i) (NaN+Infi)]",
		"1+2i,-3i/4,1.0 - 2.0im", "2x2 complex128 [(1+2i) (0-3i) 4 (1-2i)]",
	)
}

func TestCSVSaysWhatItSkips(t *testing.T) {
	const header, index = "; skipped line 1 (...)", "; the first column, as an index"
	expectLines(t,
		"a,b/4,2/2,10", clean+`; skipped line 1 ("a,b")`,
		"a,b/-,-/4,2/2,10", clean+header+", line 2 (...)",
		"i,j/4,2/2,10", clean+header,
		"Matrix 1//4 2/2 10", clean+header,
		"Stiffness, 2024 run;/x;y/kN;-/4;2/2;10", clean+header+", line 2 (...), line 3 (...)",
		"Gr\xf6\xdfe,H\xf6he/4,2/2,10", clean+header,
		"# x y/4 2/# more/2 10", clean+"; skipped comments, the first on line 1",
		"```csv/4,2/2,10/```", clean+"; skipped comments...",
		",0,1/0,4,2/1,2,10", clean+header+index,
		",0,1/7,4,2/3,2,10", clean+header+index,
		",a,b/0,4,2/1,2,10", clean+header+index,
		",2019,2020/north,4,2/south,2,10", clean+header+index,
		"   0   1/0  4   2/1  2  10", clean+header+index,
		`"","V1","V2"/"1",4,2/"2",2,10`, clean+header+index,
		`"";"V1";"V2"/"1";4,0;2/"2";2;10`, clean+header+index,
		`"V1" "V2"/"1" 4 2/"2" 2 10`, clean+header+index,
		"id,a,b/17,4,2/23,2,10", clean+header+index,
		"#,a,b/1,4,2/2,2,10", clean+header+index,
		"day,a,b/2024-01-01,4,2/2024-01-02,2,10", clean+header+index,
		`"Smith, J.",4,2/Jones,2,10`, clean+"; skipped the first column, as an index; assumed that line 1 is the first row...",
		`"3" 4 2/"7" 2 10`, clean+"; skipped the first column, as an index",
		`"2019","2020"/4,2/2,10`, clean+header,
		"V1 V2/1 4 2/2 2 10", clean+header+index,
		"a\tb/1\t4\t2/2\t2\t10", clean+header+index,
		"V1 V2/1 1.5 2.25", "1x2 float64 [1.5 2.25]"+header+index,
		"V1/1 1.5/2 2.25", "2x1 float64 [1.5 2.25]"+header+index,
		"2020,2021/1.5,2.5/3.5,4.5", "3x2 float64 [...]; assumed that line 1 is the first row, and not a header",
		"2 2/4 2/2 10", "3x2 float64 [...]; assumed that line 1 is the first row, and not the size of the rest",
		"0,1.5,2.25", "1x3 float64 [...]; assumed that the first column is part...",
		"0,1.5/1,2.5", "2x2 float64 [...]; assumed that the first column is part...",
		"1 4 2/2 2 10", "2x3 float64 [...]; assumed that the first column is part...",
		"no,yes/4,2/2,10", clean+header,
		"### Results/4,2/2,10", clean+"; skipped comments...",
		"1,5/2,25", "2x2 float64 [1 5 2 25]; assumed that the commas separate two columns...",
		"0,1,2/3,2,7/3,5,6", "3x3 float64 [...]; assumed that line 1 is the first row...",
		"0/8/6/2", "4x1 float64 [...]; assumed that line 1 is the first row...",
		"0,7,4/1,6,7/2,5,5/3,6,7", "4x3 float64 [...]; assumed that the first column is part...",
		"0,1/4.0,2.0/2.0,10.0", clean+`; skipped line 1 ("0,1"), as a header`,
		",4,2,/,2,10,", clean+"; skipped empty columns at the edge",
		"4,2/,/2,10", clean+"; skipped rows with no values, the first on line 2",
		"4,000;2,000/2,000;10,000", clean+`; assumed that the mark in "4,000" on line 1 is decimal...`,
		`"1,234",0.5`, "1x2 float64 [1234 0.5]; assumed that ... groups thousands...",
		"0,1,2/3,4,5", "2x3 float64 [0 1 2 3 4 5]; assumed that line 1 is the first row...",
		"t,a,b/1,4,2/2,2,10", "2x3 float64 [1 4 2 2 2 10]"+header+"; assumed that the first column is part of the matrix...",
	)
	expectEach(t, "4,2\r\n2,10\r\n\x1a", clean, "4,22,10", "1x3 float64 [4 22 10]; assumed that the text is one row...curl...")
}

func TestCSVIsRefusedAndNotMisread(t *testing.T) {
	expectLines(t,
		"4,2/2,", "bad_format line=2: line 2: cell 2 is empty",
		"4,/2,10", "bad_format line=1: line 1: cell 2 is empty",
		",2/2,10", "bad_format line=1: line 1: cell 1 is empty",
		",1/5,10/9,3", "bad_format line=1: line 1: cell 1 is empty",
		"1\t\t3/4\t5\t6", "bad_format line=1: line 1: cell 2 is empty",
		"a,b,c/4,2,/2,10,", "bad_format line=2: line 2: cell 3 is empty",
		`1/""/3`, "bad_format line=2: line 2: cell 1 is empty",
		"4,2/2", "bad_format line=2: line 2: it has 1 cells, but line 1 has 2",
		"4,2/2,10,1", "bad_format line=2: line 2: it has 3 cells...",
		"0 1/5 4 2/9 2 10", "bad_format line=2: line 2: it has 3 cells...",
		"4,x/2,10", `bad_format line=1: line 1: cell 2 is "x"...`,
		"x,2/2,10", `bad_format line=1: line 1: cell 1 is "x"...`,
		"4,2/x,10", `bad_format line=2 row=1 column=0: line 2: cell 1 is "x"...`,
		"a,b/4,x/2,10", `bad_format line=2: line 2: cell 2 is "x"...`,
		"NA,NA/2,10", `bad_format line=1: line 1: cell 1 is "NA", a missing value`,
		"#DIV!,2/2,10", `bad_format line=1: line 1: cell 1 is "#DIV!", a missing value`,
		"4,2/####,10", `bad_format line=2...missing value`,
		"(4)/2/3", `bad_format line=1: line 1: cell 1 is "(4)"...`,
		"1.5kg/2/3", `bad_format line=1...`,
		"$4,2/$2,10", `bad_format line=1: line 1: cell 1 is "$4"...`,
		"1e999,2/2,10", `bad_format line=1: line 1: cell 1 is "1e999"...`,
		"4,2/2,0x10", `bad_format line=2...`,
		"4,2/2,10/Source: us", `bad_format line=3...`,
		"4;2/2,10/3,4/5,6", "bad_format line=1: line 1: its numbers are separated by ';'...",
		"4.5;2/2,5;10", "bad_format line=2: ...another decimal mark...",
		"1,234\t2/3\t4", `bad_format line=1: line 1: "1,234" can be read two ways...`,
		"1,234;2.500", "bad_format line=1: ...two ways...",
		"1,5/2,05", "bad_format line=2: ...two ways...",
		"0,1/4,2/2,10", "bad_format line=1: ...two ways...",
		"1,690018141983042/-1,9398769097788113", "bad_format line=1: ...two ways...",
		"1,5E-03/2,5E-03", "bad_format line=1: ...two ways...",
		"year,2019,2020/a,1,2/b,3,4", "bad_format line=1: ...two ways...",
		"x y/1 4 2/2 2 10", "bad_format line=1: ...two ways...",
		"0,1,2/0.5,1.5,2.5/3.5,4.5,5.25", "bad_format line=1: ...two ways...",
		"1,2/#NV,3/4,5", "bad_format line=2...missing value",
		"1 2/### 3/4 5", "bad_format line=2...missing value",
		"0/1.5/2.5", "bad_format line=1: ...two ways...",
		"0,4.0,2.0/1,2.0,10.0", "bad_format line=1: ...two ways...",
		",,a,b/0,0,4,2/0,1,2,10", "bad_format line=1: ...two ways...",
		",a,b/0.5,4,2/1.5,2,10", "bad_format line=1: ...two ways...",
		"My matrix/%%MatrixMarket matrix coordinate real general/1 1 1/1 1 4", "bad_format line=2: ...banner",
		"a,b", "bad_format line=1: ...no row of numbers",
	)
}

func TestCSVNumbersAreNotCutUpInSilence(t *testing.T) {
	const (
		grouped = "2x2 float64 [1234.5 2345.5 3456.5 12]"
		inDoubt = "...assumed that each ... ends a cell, although line ... could be fewer and longer numbers..."
		twoWays = "bad_format line=... can be read two ways..."
	)
	expectLines(t,
		"1 234,5\t2 345,5/3 456,5\t12", grouped+`; assumed that the space in "1 234,5" on line 1 groups thousands...`,
		"a\tb/1 234.5\t2 345.5/3 456.5\t12.0", grouped+"; skipped line 1...groups thousands...",
		"1 234,5|2 345,5/3 456,5|12", grouped,
		`"1 234,5","2 345,5"/"3 456,5",12`, grouped,
		`"1 234,5" "2 345,5"/"3 456,5" 12`, grouped,
		"Run 1\t4\t2/Run 2\t2\t10", clean+"; skipped the first column, as an index...",
		"4,100 200,5/1,5 2,5", "2x2 float64 [4.1 200.5 1.5 2.5]",
		"4 2/2\t10", clean,

		"1.234,56/7.890,12", inDoubt, "Betrag/1.234,56/7.890,12", inDoubt, "1,234.50/2,500.25", inDoubt, "1 234,5/2 500,25", inDoubt,
		"1,234,567/2,500,100", inDoubt, "1,5, 2,5/3,5, 4,75", inDoubt, "1 234  2 500/3 100  4 200", inDoubt, "Net amount/1 000/2 050", inDoubt,
		"1.234,56/2.000,00", twoWays, "1 000,50/2 500,25", twoWays, "1 000/2 050", twoWays, "1,000.50/2,000.25", twoWays,
		"1,000,000/2,050,000", twoWays, "1,05, 2,50/3,00, 4,75", twoWays, "1,05,2,50/3,25,4,75", twoWays, "7.5 1 000/8.5 2 500", twoWays,
		"x/1,2/3,4", "...assumed that the commas separate two columns...",
		"1,5/2,5", "...assumed that the commas separate two columns...",
		"0,5/0,7", "...assumed that the commas separate two columns...",
		"a,b/1,5,2,5/3,5,4,5", "...assumed that line 1 is a title and not a header, since it has 2 cells and the rows have 4",
		"1.000\t250/13.500\t4", `...assumed that the mark in "1.000" on line 1 is decimal...`,

		"sep=,/1,000,5", "1x3 float64 [1 0 5]",
		"sep=;/1 000/2 050", "2x1 float64 [1000 2050]",
		"004 002/002 010", clean, "4, 02/2, 10", clean, `"4","02"/"2","10"`, clean,
		"2024,01,05,3.5", "1x4 float64 [2024 1 5 3.5]",
		"2024 01 05 3", "1x4 float64 [2024 1 5 3]",
		"a,b,c/7,05,000", `1x3 float64 [7 5 0]; skipped line 1 ("a,b,c")`,
		"5 100/7 20", "2x2 float64 [5 100 7 20]",
	)
}

// Any way of grouping a random matrix's digits gives that matrix, a warning or a refusal.
func TestRandomGroupingIsNeverMisreadInSilence(t *testing.T) {
	random := rand.New(rand.NewPCG(10, 11))
	for range 3000 {
		rows, cols, decimals := 2+random.IntN(3), 1+random.IntN(3), random.IntN(3)
		marks := []string{",.", ".,", " ,", " .", "'."}[random.IntN(5)]
		separator := []string{";", "\t", "|", ", ", "  "}[random.IntN(5)]
		var text string
		want := reference.Build(rows, cols, func(int, int) complex128 { return complex(float64(1000+random.IntN(3e6)), 0) })
		for i := range rows {
			var cells []string
			for j := range cols {
				cell := strconv.FormatFloat(real(want.At(i, j)), 'f', decimals, 64)
				cell, fraction, _ := strings.Cut(cell, ".")
				for at := len(cell) - 3; at > 0; at -= 3 {
					cell = cell[:at] + marks[:1] + cell[at:]
				}
				cells = append(cells, strings.TrimSuffix(cell+marks[1:]+fraction, marks[1:]))
			}
			text += strings.Join(cells, separator) + "\n"
		}
		got, h := read(t, text), &heap{}
		// Nothing tells 1.234 with a point that groups from the plain number.
		plain := marks[0] == '.' && decimals == 0 && !regexp.MustCompile(`\.\d+\.`).MatchString(text)
		if _, err := Read(source(text), h); err == nil && !plain && !strings.Contains(got, "assumed") && fmt.Sprint(reference.FromArray(h.arrays[0].Array)) != fmt.Sprint(want) {
			t.Fatalf("%q gave %s", text, got)
		}
	}
}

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
			for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
				wide, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
				files = append(files, wide)
			}
		}
		for _, file := range files {
			expectEach(t, file, clean, gzipped(file), clean)
		}
	}
	for _, name := range []string{"transposed.npy", "named.npz"} {
		expectEach(t, gzipped(file(t, name)), read(t, file(t, name)))
	}
	whole := gzipped(strings.Repeat("1,2\n", 1000))
	expectEach(t,
		whole[:len(whole)-9], "bad_format: the gzip data ends early",
		whole[:len(whole)-8]+"12345678", "bad_format: the gzip data cannot be read: gzip: invalid checksum",
		gzipped(whole), "bad_format: ...no known format",
		gzipped(strings.Repeat("1,2\n", mostInflated/4+1)), "too_large: ...--max-decompressed...",
	)
}

// Any way of saving a random matrix gives that matrix.
func TestRandomCSVDialects(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 9))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	for range 600 {
		rows, cols := 1+random.IntN(4), 2+random.IntN(3)
		want := reference.Build(rows, cols, func(int, int) complex128 { return complex(random.NormFloat64()*1e3, 0) })
		separator, mark, quote, end := pick(",", ";", "\t", " ", "|", ", "), pick(".", ","), pick("", `"`), pick("\n", "\r\n", "\r", "\n\n")
		if mark == "," && separator[0] == ',' {
			quote = `"`
		}
		text, named, indexed := pick("", "", "Results of run B"+end, "# saved by hand"+end), random.IntN(2) == 0, random.IntN(2) == 0
		for i := -1; i < rows; i++ {
			var cells []string
			if indexed && named {
				cells = []string{"index", strconv.Itoa(i)}[min(1, i+1):][:1]
			}
			for j := range cols {
				if i < 0 {
					cells = append(cells, fmt.Sprint("V", j))
				} else {
					cells = append(cells, strings.Replace(strconv.FormatFloat(real(want.At(i, j)), pick("e", "f")[0], -1, 64), ".", mark, 1))
				}
			}
			if i >= 0 || named {
				text += quote + strings.Join(cells, quote+separator+quote) + quote + end
			}
		}
		h := &heap{}
		if _, err := Read(source(text), h); err != nil || fmt.Sprint(reference.FromArray(h.arrays[0].Array)) != fmt.Sprint(want) {
			t.Fatalf("%q gave %s, %v", text, h, err)
		}
	}
}

// textFiles is a Gaussian matrix in each format that is text.
func textFiles(n int) map[Format][]byte {
	random := rand.New(rand.NewPCG(1, 1))
	a := reference.Build(n, n, func(int, int) complex128 { return complex(random.NormFloat64(), 0) }).Array(matrix.Float64, false)
	var csv, json, mtx bytes.Buffer
	_, _, _ = WriteCSV(&csv, a), WriteJSONArray(&json, a), WriteMTX(&mtx, a)
	return map[Format][]byte{CSV: csv.Bytes(), JSON: json.Bytes(), MTX: mtx.Bytes()}
}

// readInPlace reads a file with memory that is there already, as the arena's is, and returns what it took of the heap.
func readInPlace(tb testing.TB, data []byte, sink *prepared) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if _, err := Read(Source{Reader: bytes.NewReader(data), AtMost: int64(len(data))}, sink); err != nil {
		tb.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestTextStaysOffTheHeap(t *testing.T) {
	const n = 400
	for format, data := range textFiles(n) {
		if allocated := readInPlace(t, data, &prepared{memory: make([]byte, 8*n*n), text: make([]byte, len(data)+1)}); allocated > 1<<20 {
			t.Errorf("%s: %d bytes were allocated", format, allocated)
		}
	}
}

// BenchmarkText shows time linear in the size as a steady rate.
func BenchmarkText(b *testing.B) {
	for _, n := range []int{500, 1000, 2000} {
		for format, data := range textFiles(n) {
			b.Run(fmt.Sprint(format, "/", n), func(b *testing.B) {
				sink := &prepared{memory: make([]byte, 8*n*n), text: make([]byte, len(data)+1)}
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					readInPlace(b, data, sink)
				}
			})
		}
	}
}
