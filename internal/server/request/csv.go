package request

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/array/codec/csv"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
)

// CSVParams lists the parameters that say how to read a CSV file. Each is for all of a request's files, or as in a.header for one.
func CSVParams() op.Params {
	isSeparator := func(text string) bool { return separator(text) != 0 }
	return op.Params{
		{Name: "sep", Want: "comma, semicolon, tab, space, bar, or a mark such as :", Valid: isSeparator},
		{Name: "decimal", Want: "point or comma", Valid: func(text string) bool { return decimalMark(text) != 0 }},
		op.Flag("header"), op.Flag("index"),
	}
}

func separator(text string) byte {
	for sep, name := range csv.SeparatorNames() {
		if strings.EqualFold(text, name) || text == string(sep) || text == `\t` && sep == '\t' {
			return sep
		}
	}
	if len(text) == 1 && strings.Contains(`:/\~^*&@!$=_`, text) {
		return text[0]
	}
	return 0
}

func decimalMark(text string) byte {
	return map[string]byte{"point": '.', ".": '.', "comma": ',', ",": ','}[strings.ToLower(text)]
}

// findCSVParam gives the parameter of a name such as a.header, and its operand if it has one.
func findCSVParam(name string) (param op.Param, operand string, found bool) {
	dot := strings.LastIndexByte(name, '.')
	param, found = CSVParams().Find(name[dot+1:])
	param.Name, operand = name, name[:max(dot, 0)]
	return param, operand, found && (dot < 0 || plan.CheckName(operand) == nil)
}

// IsCSVParam reports whether a name and a value are one of CSVParams, where the name alone could be an array's.
func IsCSVParam(name, text string) bool {
	param, _, found := findCSVParam(name)
	return found && param.Valid(text)
}

// csvSettings is the CSV parameters that a request has given. They are no part of its job, which knows only the matrices.
type csvSettings struct {
	given map[string]string
	// read has the operands whose CSV files have been read.
	read []string
}

// checkInTime refuses a parameter that comes too late for a file.
func (c *csvSettings) checkInTime(name, operand string) error {
	if operand == "" && len(c.read) > 0 || slices.Contains(c.read, operand) {
		return problem.New(problem.BadRequest, "%s comes after a file that it is for", name).
			WithHint("Put it in the query, or before the files in the form.")
	}
	return nil
}

// ReadFile reads a body or a part of a form, as the request's CSV parameters say. An operand's own come before the request's.
func (s Settings) ReadFile(src codec.Source, operand string, sink codec.Sink) (codec.Format, error) {
	text := func(name string) string { return cmp.Or(s.csv.given[operand+"."+name], s.csv.given[name]) }
	flag := func(name string) *bool {
		if value, err := strconv.ParseBool(text(name)); err == nil {
			return &value
		}
		return nil
	}
	src.CSV = csv.Options{Sep: separator(text("sep")), Decimal: decimalMark(text("decimal")), Header: flag("header"), Index: flag("index")}
	format, err := codec.Read(src, sink)
	if format == codec.CSV {
		s.csv.read = append(s.csv.read, operand)
	}
	return format, err
}

// CheckCSVParams refuses a parameter such as a.header if the request, which has been read, had no CSV file of that name.
func (s Settings) CheckCSVParams() error {
	for _, name := range slices.Sorted(maps.Keys(s.csv.given)) {
		if _, operand, _ := findCSVParam(name); operand != "" && !slices.Contains(s.csv.read, operand) {
			return problem.New(problem.BadRequest, "%s is given, but the request has no CSV file named %s", name, problem.Quote(operand))
		}
	}
	return nil
}
