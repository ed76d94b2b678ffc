package codec

import (
	"regexp"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array/codec/csv"
	"github.com/linalgd/linalgd/internal/problem"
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

const cleanMatrix = "2x2 float64 [4 2 2 10]"

func TestCSVAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		"4,2/2,10", "4;2/2;10", "4\t2/2\t10", "4|2/2|10", "  4   2/  2  10 ", "4 \t2/2\t 10", "4, 2/2 , 10", `"4","2"/"2","10"`,
		"'4','2'/'2','10'",
		"/4,2//  /2,10//", "4,0;2,0/2,0;10,0", "4,0 2,0/2,0 10,0", `"4,0","2,0"/"2,0","10,0"`, "sep=:/4:2/2:10",
		"4.000000000000000000e+00 2.000000000000000000e+00/+2. .1D+02", "4,0E+00\t2/2\t1,0e1",
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			expectEach(t, strings.ReplaceAll(lines(text), "\n", end), cleanMatrix)
		}
	}
	expectLines(t,
		"1.5/\u22122/nan/-Inf", "4x1 float64 [1.5 -2 NaN -Inf]",
		"0.15000000-119 -0.25+101", "1x2 float64 [1.5e-120 -2.5e+100]",
		"1,5/2/3,75/4", "4x1 float64 [1.5 2 3.75 4]",
		"1.125/2", "2x1 float64 [1.125 2]",
		"1,125;2/4,000;0,125", "2x2 float64 [1.125 2 4 0.125]",
		"1,125;2", "1x2 float64 [1.125 2]",
		`"1,234",0.5`, "1x2 float64 [1234 0.5]",
		"1,2/3,4", "2x2 float64 [1 2 3 4]",
		"4,12/12,37", "2x2 float64 [4 12 12 37]",
		"1,1,1/2,3,4/3,6,10", "3x3 float64 [1 1 1 2 3 4 3 6 10]",
		"//1.5/3.5//", "2x1 float64 [1.5 3.5]",
		"1.5//3.5/", "2x1 float64 [1.5 3.5]",
		"1.5//2.5//3.5", "3x1 float64 [1.5 2.5 3.5]",
		"1 234,5\t2 345,5/3 456,5\t12", "2x2 float64 [1234.5 2345.5 3456.5 12]",
		"4,100 200,5/1,5 2,5", "2x2 float64 [4.1 200.5 1.5 2.5]",
		"004 002/002 010", cleanMatrix, "4, 02/2, 10", cleanMatrix, "4 2/2\t10", cleanMatrix,
		"2024,01,05,3.5", "1x4 float64 [2024 1 5 3.5]",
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
	for _, text := range []string{
		"a,b/4,2/2,10", "i,j/4,2/2,10", "no,yes/4,2/2,10", "Matrix 1//4 2/2 10", "Title, 2024/4,2/2,10", "Title/4,2/2,10",
		"Stiffness, 2024 run;/x;y/kN;-/4;2/2;10", "Gr\xf6\xdfe,H\xf6he/4,2/2,10", `"2019","2020"/4,2/2,10`, "0,1/4.0,2.0/2.0,10.0",
		"Results, run 3/4;2/2;10", "Messung 1 vom Montag/0 1/4.0 2.0/2.0 10.0", "Run 3//x y/4 2/2 10",
		"=====/4 2/2 10", "2020 results\t/4\t2/2\t10", "Umsatz 2020\t/4\t2/2\t10", "Run 3/x y/4 2/2 10",
		`Pipe 5" long/4;2/2;10`,
	} {
		expectLines(t, text, cleanMatrix+header)
	}
	for _, text := range []string{
		",0,1/0,4,2/1,2,10", ",0,1/7,4,2/3,2,10", ",a,b/0,4,2/1,2,10", ",a,b/0.5,4,2/1.5,2,10", ",2019,2020/north,4,2/south,2,10",
		",2000,2005/10,4,2/20,2,10", ",400.5,401.5/0,4,2/1,2,10", ",7,3/5,4.0,2.0/9,2.0,10.0", "Unnamed: 0,a,b/0,4,2/1,2,10",
		"Unnamed: 0,2020,2021/0,4,2/1,2,10",
		`"","V1","V2"/"1",4,2/"2",2,10`, `"";"V1";"V2"/"1";4,0;2/"2";2;10`, `"V1" "V2"/"1" 4 2/"2" 2 10`,
		`"","7","3"/"1",4,2/"2",2,10`, "id,a,b/17,4,2/23,2,10", "#,a,b/1,4,2/2,2,10",
		"day,a,b/2024-01-01,4,2/2024-01-02,2,10", `name,a,b/"Smith, ""J.""",4,2/Jones,2,10`, ",a,b/NA,4,2/5%,2,10",
		"run\ta\tb/Run 1\t4\t2/Run 2\t2\t10",
	} {
		expectLines(t, text, cleanMatrix+header+index)
	}
	expectLines(t,
		"a,b/4,2/2,10", cleanMatrix+`; skipped line 1 ("a,b")`,
		`"V1"/1,5/2,25/3,75`, "3x1 float64 [1.5 2.25 3.75]"+header,
		"x,y/1,5/2,25/3,75", "3x2 float64 [1 5 2 25 3 75]"+header,
		",2020,2021/0,4.5,2.25/1,2.25,10.5", "2x2 float64 [4.5 2.25 2.25 10.5]"+header+index,
		",Unnamed: 0,a,b/0,0,4,2/1,1,2,10", cleanMatrix+header+"; the first 2 columns, as an index",
		`"3" 4 2/"7" 2 10`, cleanMatrix+"; skipped the first column, as an index",
		"2024-01-01,4,2/2024-01-02,2,10", cleanMatrix+"; skipped the first column, as an index",
		"# x y/4 2/# more/2 10", cleanMatrix+"; skipped comments, the first on line 1",
		"### Results/4,2/2,10", cleanMatrix+"; skipped comments...",
		"```csv/4,2/2,10/```", cleanMatrix+"; skipped comments...",
		",4,2,/,2,10,", cleanMatrix+"; skipped empty columns at the edge",
		"4,2/2,10/,/,", cleanMatrix+"; skipped rows with no values, the first on line 3",
		"4,2/,/2,10", cleanMatrix+"; skipped rows with no values, the first on line 2",
		",a,a/,0,1/0,4,2/1,2,10", cleanMatrix+header+"; line 2 (...)"+index,
		"Title,,/Created:,2020,/,a,b/x,4,2/y,2,10", cleanMatrix+header+index,
		"2020 results/1.5/2.5", "2x1 float64 [1.5 2.5]"+header,
		`"x"/"1",1.5/"2",2.25`, "2x1 float64 [1.5 2.25]"+header+index,
		"Row,a/5,1/9,2", "2x2 float64 [5 1 9 2]"+header,
		`name,"x/in m","y/in m"/"a/b",4,2/c,2,10`, cleanMatrix+header+index,
	)
	expectEach(t, "4,2\r\n2,10\r\n\x1a", cleanMatrix)
}

func TestCSVErrorsNameTheLineAndCause(t *testing.T) {
	long := strings.Repeat("4.5,2/", 200)
	for _, c := range [][2]string{
		{"4,2/2,", "2: cell 2 is empty"},
		{"4,/2,10", "1: cell 2 is empty"},
		{",2/2,10", "1: cell 1 is empty: a missing value, or else the corner of a header (header=true)"},
		{",2,3/4,5,6/7,8,9", "1: cell 1 is empty: a missing value, or else the corner of a header (header=true)"},
		{",2,12.5/2,10.25,-3/12.5,-3,7", "1: cell 1 is empty: ..."},
		{"\uff11.\uff15/2.25/3", "1: cell 1 is ..."},
		{"1\t\t3/4\t5\t6", "1: cell 2 is empty"},
		{"a,b,c/,4,2/,2,10", "2: its numbers do not line up with the 3 names of line 1"},
		{"a,b,c/4,2,/2,10,", "2: its numbers do not line up with the 3 names of line 1"},
		{"a,b/1,5,2,5/3,5,4,5", "2: its numbers do not line up with the 2 names of line 1"},
		{"name,x,y/a,,/b,1,2/c,3,4", "2: cell 2 is empty"},
		{`1/""/3`, "2: cell 1 is empty"},
		{`x/""/3`, "2: cell 1 is empty"},
		{"1.5//3.5", "2: it is blank, which in a single column may be a missing value"},
		{"1.5/2.5//3.5/4.5", "3: it is blank..."},
		{"1,2,3/4,5", "2: it ends after cell 2, but line 1 has 3"},
		{"4,2/2,10/3,4,5", "3: it has more cells than the 2 of line 1"},
		{long + "3", "201: it ends after cell 1, but line 1 has 2"},
		{long + "3,x", `201: cell 2 is "x"...`},
		{"4,x/2,10", `1: cell 2 is "x"...`},
		{"4,2/x,10", `2: cell 1 is "x"...`},
		{"a,b/4,x/2,10", `2: cell 2 is "x"...`},
		{"a,2,1/b,3,4/5", `3: ...`},
		{"id|x|y|z/r0|17|NA|10/r1|3|17|4,25", `2: cell 3 is "NA"...`},
		{"2024-01-01,18,/2024-01-02,42,30", "1: cell 3 is empty"},
		{"x\ty\tz/1.5\t\t3/4\t\t6", "2: cell 2 is empty"},
		{"Title/x|y/18|", "3: its numbers do not line up with the 2 names of line 2"},
		{"NA,NA/2,10", `1: cell 1 is "NA", a missing value`},
		{"#DIV!,2/2,10", `1: cell 1 is "#DIV!", a missing value`},
		{"1,2/#NV,3/4,5", "2: ...missing value"},
		{"1 2/### 3/4 5", "2: ...missing value"},
		{"(4)/2/3", `1: cell 1 is "(4)"...`},
		{"1.5kg/2/3", `1: cell 1 is "1.5kg"...`},
		{"$4,2/$2,10", `1: cell 1 is "$4"...`},
		{"1e999,2/2,10", `1: cell 1 is "1e999"...`},
		{"4,2/2,0x10", `2: cell 2 is "0x10"...`},
		{`4,2/2,"10`, `2: cell 2 is "\"10"...`},
		{"4,2/2,10/Source: us", `3: cell 1 is "Source: us"...`},
		{"1.5,2,ok/3,4,redo", `1: cell 3 is "ok"...`},
		{"name,x,y,note/a,1,2,ok/b,3,5,redo", `2: cell 4 is "ok"...`},
		{"name;x;y;note/a;1,5;2;/b;3;5;redo", `3: cell 4 is "redo"...`},
		{"x,y,note/1,2,redo/3,5,/4,6,", `2: cell 3 is "redo"...`},
		{"4;2/2,10/3,4/5,6", `1: cell 1 is "4;2"...`},
		{"4.5;2/2,5;10", `2: cell 1 is "2,5", but the file's decimal mark is '.'`},
		{"name,x,y/a,1,2/b,3,5/Total,4,7", `4: "Total" is a row of totals`},
		{"name,x,y/a,1,2/b,3,5/Total (EUR),4,7", `4: "Total (EUR)" is a row of totals`},
		{"name,x,y/Total,4,7/a,1,2/b,3,5", `2: "Total" is a row of totals`},
		{"name,x,y/a,1,2/b,3,5/,4,7", "4: cell 1 is empty"},
		{"name,x,y,remark/a,1,2,ok/b,3,4,/c,5,6,", `2: cell 4 is "ok"...`},
		{",x,y/length,1.5,2/# of rooms,3.0,4/width,5.0,6", "3: it may be a comment, or a row whose label starts with #"},
		{"name,x/a,pending/b,3/c,5", `2: cell 2 is "pending"...`},
		{"x/n.d./2/3", `2: cell 1 is "n.d.", a missing value`},
		{",0/0,/1,2.0/2,3.0", "2: cell 2 is empty"},
		{"x,y/1,0.5-100/2,100.5-200", `2: cell 2 is "0.5-100", which is not a number`},
		{`"a/b",c/4,2/2,x`, `4: cell 2 is "x"...`},
		{";x;y/a;1;2/b;3;5/Gesamtergebnis;4;7", `4: "Gesamtergebnis" is a row of totals`},
		{",x,y/0,1,2/1,3,5/All,4,7", `4: "All" is a row of totals`},
		{"name,x,y,Sum/a,1,2,3/b,3,5,8", `1: "Sum" is a column of totals`},
		{"My matrix/%%MatrixMarket matrix coordinate real general/1 1 1/1 1 4", `2: cell 1 is "%%MatrixMarket"...`},
	} {
		expectLines(t, c[0], "bad_format line=...: line "+c[1])
	}
	expectEach(t, "a,b\n", "bad_format line=1: ...no row of numbers", "4,22,10", "bad_format line=1: line 1: the text has no line end...")
}

// readWithParams reads text with parameters such as "sep=comma header=true".
func readWithParams(text, parameters string) (*heapSink, error) {
	src, h := source(text), &heapSink{}
	for parameter := range strings.FieldsSeq(parameters) {
		switch name, value, _ := strings.Cut(parameter, "="); name {
		case "sep":
			for sep, sepName := range csv.SeparatorNames() {
				if sepName == value {
					src.CSV.Sep = sep
				}
			}
		case "decimal":
			src.CSV.Decimal = map[string]byte{"point": '.', "comma": ','}[value]
		case "header":
			src.CSV.Header = new(value == "true")
		case "index":
			src.CSV.Index = new(value == "true")
		}
	}
	_, err := Read(src, h)
	return h, err
}

func expectWithParams(t *testing.T, text, parameters, want string) {
	t.Helper()
	h, err := readWithParams(lines(text), parameters)
	if err != nil || !strings.HasPrefix(strings.Replace(h.String(), " float64", "", 1), want) {
		t.Errorf("%q with %s gave %s, %v, want %s", text, parameters, h, err, want)
	}
}

func TestCSVWithTwoReadingsNamesBoth(t *testing.T) {
	for _, c := range [][5]string{
		{"1,5/2,25/3,75", "decimal=comma", "3x1 [1.5 2.25 3.75]", "sep=comma", "3x2 [1 5 2 25 3 75]"},
		{"Betrag/1,5/2,25", "decimal=comma", "2x1 [1.5 2.25]", "sep=comma", "2x2 [1 5 2 25]"},
		{"1,5/2,5", "decimal=comma", "2x1 [1.5 2.5]", "sep=comma", "2x2 [1 5 2 5]"},
		{"1,5E-03/2,5E-03", "decimal=comma", "2x1 [0.0015 0.0025]", "sep=comma", "2x2 [1 0.005 2 0.005]"},
		{"1.234,56/7.890,12", "decimal=comma", "2x1 [1234.56 7890.12]", "sep=comma", "2x2 [1.234 56 7.89 12]"},
		{"1,234.50/2,500.25", "sep=tab", "2x1 [1234.5 2500.25]", "sep=comma", "2x2 [1 234.5 2 500.25]"},
		{"1 000/2 050", "sep=tab", "2x1 [1000 2050]", "sep=space", "2x2 [1 0 2 50]"},
		{"1.500;2/2;3.000", "decimal=point", "2x2 [1.5 2 2 3]", "decimal=comma", "2x2 [1500 2 2 3000]"},
		{"1,500;2/2;3,000", "decimal=point", "2x2 [1500 2 2 3000]", "decimal=comma", "2x2 [1.5 2 2 3]"},
		{"1,234\t2/3\t4", "decimal=point", "2x2 [1234 2 3 4]", "decimal=comma", "2x2 [1.234 2 3 4]"},
		{"1,234;2.500", "decimal=point", "1x2 [1234 2.5]", "decimal=comma", "1x2 [1.234 2500]"},
		{"0/-9.81/2.5", "header=true", "2x1 [-9.81 2.5]", "header=false", "3x1 [0 -9.81 2.5]"},
		{"0,1,2/3,4,5", "header=true", "1x3 [3 4 5]", "header=false", "2x3 [0 1 2 3 4 5]"},
		{"1,2,3/0.5,1.5,2.5", "header=true", "1x3 [0.5 1.5 2.5]", "header=false", "2x3 [1 2 3 0.5 1.5 2.5]"},
		{"2020,2021/1.5,2.5", "header=true", "1x2 [1.5 2.5]", "header=false", "2x2 [2020 2021 1.5 2.5]"},
		{"2 2/4 2/2 10", "header=true", "2x2 [4 2 2 10]", "header=false", "3x2 [2 2 4 2 2 10]"},
		{"year,2019,2020/a,1,2/b,3,4", "header=true", "2x2 [1 2 3 4]", "header=false", "3x2 [2019 2020 1 2 3 4]"},
		{"name,10,20/a,1.5,2.5/b,3.5,4.5", "header=true", "2x2 [1.5 2.5 3.5 4.5]", "header=false", "3x2 [10 20 1.5 2.5 3.5 4.5]"},
		{"0,4.0,2.0/1,2.0,10.0", "index=true", "2x2 [4 2 2 10]", "index=false", "2x3 [0 4 2 1 2 10]"},
		{"V1 V2/1 4 2/2 2 10", "index=true", "2x2 [4 2 2 10]", "index=false", "2x3 [1 4 2 2 2 10]"},
		{"t,a,b/0,4,2/1,2,10", "index=true", "2x2 [4 2 2 10]", "index=false", "2x3 [0 4 2 1 2 10]"},
	} {
		expectLines(t, c[0], "bad_format line=... can be read two ways: as ... ("+c[1]+"), or as ... ("+c[3]+")")
		expectWithParams(t, c[0], c[1], c[2])
		expectWithParams(t, c[0], c[3], c[4])
	}
	for _, text := range []string{"4,2/2", "1,05,2,50/3,25,4,75", "1,5, 2,5/3,5, 4,75", "1 234  2 500/3 100  4 200",
		"7.5 1 000/8.5 2 500"} {
		expectLines(t, text, "bad_format line=... can be read two ways...")
	}
}

func TestCSVParamsAreObeyed(t *testing.T) {
	expectWithParams(t, "400.5,401.5/0.1,0.2", "header=true", "1x2 [0.1 0.2]")
	expectWithParams(t, "Spectrum/400.5,401.5/0.1,0.2", "header=true", "1x2 [0.1 0.2]")
	expectWithParams(t, "400.5,401.5/1,5/2,25/4,75", "header=true", "3x2 [1 5 2 25 4 75]")
	expectWithParams(t, "x,y/1,5/2,25", "header=true", "2x2 [1 5 2 25]")
	expectWithParams(t, "a,b/4,2/2,10", "header=true", "2x2 [4 2 2 10]")
	expectWithParams(t, "x/1,5/2,25", "header=true", "2x1 [1.5 2.25]")
	expectWithParams(t, "0,1/4.0,2.0", "header=false", "2x2 [0 1 4 2]")
	expectWithParams(t, ",2,3/4,5,6/7,8,9", "header=true", "2x2 [5 6 8 9]")
	expectWithParams(t, "nm,400.5,401.5/0.5,4,2/0.7,2,10", "header=true index=true", "2x2 [4 2 2 10]")
	expectWithParams(t, "id,a/17,4/23,2", "index=false", "2x2 [17 4 23 2]")
	expectWithParams(t, "1,5,2,5", "sep=comma decimal=comma", "1x4 [1 5 2 5]")
	for _, c := range [][3]string{
		{"4;2/2;10", "sep=comma", "no row of numbers"},
		{"4.5;2/2;10", "decimal=comma", `cell 1 is "4.5", but the file's decimal mark is ','`},
		{"4,2,1", "header=true", "header is true, but"},
		{"name,x,y/a,1,2/b,3,5/,4,7", "header=false", "line 4: cell 1 is empty"},
		{"name,x,y,remark/a,1,2,ok/b,3,4,/c,5,6,", "header=false", `cell 4 is "ok"`},
		{"4/2", "index=true", "no other column"},
		{"x,y/a,2/b,10", "index=false", `cell 1 is "a"`},
		{"a,b/4,x/2,10", "header=true", `cell 2 is "x"`},
	} {
		if h, err := readWithParams(lines(c[0]), c[1]); err == nil || !strings.Contains(problem.From(err).Detail, c[2]) {
			t.Errorf("%q with %s gave %s, %v, want %s", c[0], c[1], h, err, c[2])
		}
	}
}
