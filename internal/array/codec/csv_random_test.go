package codec

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

// writer is how a program saves a matrix.
type writer struct {
	name, sep, decimal string
	number             func(float64) string
	// column and row are the formats of the labels, which count from first. corner is the header's cell above the rows' labels, if any.
	column, row string
	first       int
	corner      []string
}

func writers() []writer {
	shortest := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	python := func(x float64) string {
		if x == math.Trunc(x) {
			return shortest(x) + ".0"
		}
		return shortest(x)
	}
	format := func(verb string) func(float64) string { return func(x float64) string { return fmt.Sprintf(verb, x) } }
	empty, quoted := []string{""}, []string{`""`}
	return []writer{
		{"pandas to_csv", ",", ".", python, "%d", "%d", 0, empty},
		{"pandas to_csv, of integers", ",", ".", shortest, "%d", "%d", 0, empty},
		{"pandas to_csv, in German", ";", ",", python, "%d", "%d", 0, empty},
		{"pandas to_csv, with names", ",", ".", python, "x%d", "%d", 0, empty},
		{"pandas to_csv, with years", ",", ".", python, "%d", "%d", 2020, empty},
		{"pandas to_csv, read and saved again", ",", ".", python, "%d", "%d", 0, []string{"Unnamed: 0"}},
		{"pandas to_csv(index=False), of integers", ",", ".", shortest, "%d", "", 0, nil},
		{"pandas to_csv(index=False), in German", ";", ",", python, "%d", "", 0, nil},
		{"pandas to_csv(index=False)", ",", ".", python, "%d", "", 0, nil},
		{"pandas to_csv, with wavelengths", ",", ".", python, "%d.5", "%d.25", 400, empty},
		{"R write.csv", ",", ".", shortest, `"V%d"`, `"%d"`, 1, quoted},
		{"R write.csv2", ";", ",", shortest, `"V%d"`, `"%d"`, 1, quoted},
		{"R write.csv2(row.names=FALSE)", ";", ",", shortest, `"V%d"`, "", 1, nil},
		{"R write.table", " ", ".", shortest, `"V%d"`, `"%d"`, 1, nil},
		{"NumPy savetxt", " ", ".", format("%.18e"), "", "", 0, nil},
		{"NumPy savetxt, with commas", ",", ".", format("%.18e"), "", "", 0, nil},
		{"MATLAB writematrix, and Excel", ",", ".", shortest, "", "", 0, nil},
		{"MATLAB writetable", ",", ".", shortest, "Var%d", "", 1, nil},
		{"MATLAB save -ascii -double", "", ".", format("%25.16e"), "", "", 0, nil},
		{"Excel, in German", ";", ",", shortest, "", "", 0, nil},
		{"Excel, in German with labels", ";", ",", shortest, "Spalte %d", "Zeile %d", 1, empty},
		{"Excel, as text", "\t", ".", shortest, "", "", 0, nil},
		{"Excel, as text in German", "\t", ",", shortest, "", "", 0, nil},
	}
}

func (w writer) write(a reference.Dense) (lines []string) {
	header := w.corner
	for i := range a.Rows {
		var cells []string
		if w.row != "" {
			cells = append(cells, fmt.Sprintf(w.row, w.first+i))
		}
		for j := range a.Cols {
			if cells = append(cells, strings.Replace(w.number(real(a.At(i, j))), ".", w.decimal, 1)); i == 0 {
				header = append(header, fmt.Sprintf(w.column, w.first+j))
			}
		}
		if i == 0 && w.column != "" {
			lines = append(lines, strings.Join(header, w.sep))
		}
		lines = append(lines, strings.Join(cells, w.sep))
	}
	return lines
}

// parameters are those that describe the writer's files.
func (w writer) parameters() string {
	sep := map[string]string{",": "comma", ";": "semicolon", "\t": "tab", " ": "space", "": "space"}[w.sep]
	decimal := map[string]string{".": "point", ",": "comma"}[w.decimal]
	return fmt.Sprintf("sep=%s decimal=%s header=%t index=%t", sep, decimal, w.column != "", w.row != "")
}

// randomMatrix has entries of one of the sorts that are easily misread, or else ordinary ones.
func randomMatrix(random *rand.Rand) (a reference.Dense, ordinary bool) {
	sorts := []func(i, j int) float64{
		func(int, int) float64 { return random.NormFloat64() * 1e3 },
		func(int, int) float64 { return float64(random.IntN(4)) },
		func(int, int) float64 { return float64(random.IntN(2000) - 500) },
		func(int, int) float64 { return float64(random.IntN(80)-8) / 8 },
		func(int, int) float64 { return float64(random.IntN(20000)) / 1000 },
		func(i, j int) float64 { return float64(i + j) },
	}
	sort, sizes := random.IntN(len(sorts)), []int{1, 1, 2, 2, 3, 3, 4, 5, 40}
	rows, cols := sizes[random.IntN(len(sizes))], sizes[random.IntN(len(sizes))]
	a = reference.Build(rows, cols, func(i, j int) complex128 { return complex(sorts[sort](i, j), 0) })
	return a, sort == 0 && rows > 1 && cols > 2
}

func hasMatrix(h *heapSink, want reference.Dense) bool {
	return fmt.Sprint(reference.FromArray(h.arrays[0].Array)) == fmt.Sprint(want)
}

// What a program writes reads back equal or is refused, never differently. It always reads back if the parameters describe it.
func TestWhatProgramsWriteIsNeverMisread(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, w := range writers() {
		for range 150 {
			want, ordinary := randomMatrix(random)
			rows, end := w.write(want), []string{"\n", "\r\n"}[random.IntN(2)]
			// A title just above a single column, or above blanks, cannot be readWithParams from a header.
			padding := strings.Repeat(strings.TrimSpace(w.sep), strings.Count(rows[len(rows)-1], w.sep))
			title := []string{"", "", "Measurements of run B" + padding + end + padding + end, end}[random.IntN(4)]
			text := title + strings.Join(rows, end) + end + []string{"", padding + end}[random.IntN(2)]
			if h, err := readWithParams(text, ""); err == nil && !hasMatrix(h, want) && !isSmall2x2(h, rows) ||
				err != nil && ordinary && (w.row != "" || w.column != "%d") {
				t.Fatalf("%s: %.300q gave %.300s, %v", w.name, text, h, err)
			}
			some := strings.Join(slices.DeleteFunc(strings.Fields(w.parameters()), func(string) bool { return random.IntN(2) == 0 }), " ")
			if h, err := readWithParams(text, some); err == nil && !hasMatrix(h, want) && !isSmall2x2(h, rows) {
				t.Fatalf("%s: %.300q with %s gave %.300s", w.name, text, some, h)
			}
			if h, err := readWithParams(text, w.parameters()); err != nil || !hasMatrix(h, want) {
				t.Fatalf("%s: %.300q with %s gave %.300s, %v", w.name, text, w.parameters(), h, err)
			}
		}
	}
}

// isSmall2x2 reports whether a file is the very text of a 2×2 of small whole numbers, as are the German column of 1,2 over 3,4 and
// pandas' header 0,1 over one row. Those are read as that 2×2.
func isSmall2x2(h *heapSink, rows []string) bool {
	text := strings.Join(rows, "/")
	return h.arrays[0].Len() == 4 && regexp.MustCompile(`^(-?(\d|10)[,;]-?(\d|10)/?){2}$`).MatchString(text)
}

func TestEveryReplyReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 1000 {
		want, _ := randomMatrix(random)
		var text bytes.Buffer
		_ = WriteCSV(&text, want.Array(array.Float64, false))
		if h, err := readWithParams(text.String(), ""); err != nil || !hasMatrix(h, want) {
			t.Fatalf("%.300q gave %.300s, %v", text.String(), h, err)
		}
	}
}

func TestIntegerRepliesReadBack(t *testing.T) {
	for _, rows := range [][][]float64{{{1, 2}, {3, 4}}, {{2020, 2021, 2022}, {1, 2, 3}}, {{1, 234, 567}, {5, 678, 111}}, {{0}, {1}, {1}}} {
		want := reference.Build(len(rows), len(rows[0]), func(i, j int) complex128 { return complex(rows[i][j], 0) })
		var text bytes.Buffer
		_ = WriteCSV(&text, want.Array(array.Int64, false))
		if h, err := readWithParams(text.String(), ""); err != nil || !hasMatrix(h, want) {
			t.Errorf("%q gave %s, %v", text.String(), h, err)
		}
	}
}

// Any way of grouping a random matrix's digits gives that matrix or a refusal.
func TestThousandsSeparatorsAreNeverMisread(t *testing.T) {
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
		got, h := read(t, text), &heapSink{}
		// Nothing tells 1.234 with a point that groups from the plain number.
		plain := marks[0] == '.' && decimals == 0 && !regexp.MustCompile(`\.\d+\.`).MatchString(text)
		if _, err := Read(source(text), h); err == nil && !plain && fmt.Sprint(reference.FromArray(h.arrays[0].Array)) != fmt.Sprint(want) {
			t.Fatalf("%q gave %s", text, got)
		}
	}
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
					cells = append(cells, strings.Replace(strconv.FormatFloat(real(want.At(i, j)), pick("e",
						"f")[0], -1, 64), ".", mark, 1))
				}
			}
			if i >= 0 || named {
				text += quote + strings.Join(cells, quote+separator+quote) + quote + end
			}
		}
		h := &heapSink{}
		if _, err := Read(source(text), h); err != nil || fmt.Sprint(reference.FromArray(h.arrays[0].Array)) != fmt.Sprint(want) {
			t.Fatalf("%q gave %s, %v", text, h, err)
		}
	}
}

// A missing value is refused wherever it is. It never turns its row into a header, or its column into an index.
func TestMissingValuesAreNeverSkipped(t *testing.T) {
	random := rand.New(rand.NewPCG(12, 13))
	for _, w := range writers() {
		for range 100 {
			rows, cols, mark := 3+random.IntN(4), 5+random.IntN(2), []string{"", "NA", "#N/A", "-"}[random.IntN(4)]
			if w.sep == "" || w.sep == " " {
				mark = " " + mark
			}
			a := reference.Build(rows, cols, func(int, int) complex128 { return complex(random.NormFloat64(), 0) })
			number, missing := w.number, real(a.At(random.IntN(2)*(rows-1), random.IntN(cols)))
			damaged := w
			damaged.number = func(x float64) string { return map[bool]string{false: number(x), true: mark}[x == missing] }
			text := strings.Join(damaged.write(a), "\n") + "\n"
			if h, err := readWithParams(text, ""); err == nil {
				t.Fatalf("%s: %q gave %s", w.name, text, h)
			}
		}
	}
}
