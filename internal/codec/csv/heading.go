package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/problem"
)

// sampled is how many lines decide the separator. The numbers must begin within them.
const sampled = 100

// sample returns the first rows that hold anything.
func sample(start line, separator byte) (rows []row) {
	for l := range start.following() {
		if l.isRemark() {
			continue
		}
		if r := l.survey(separator); r.end > 0 {
			if rows = append(rows, r); len(rows) == sampled {
				break
			}
		}
	}
	return rows
}

// findSeparator takes the one that Excel's first line names, or else the one that finds the most numbers.
func (t *Table) findSeparator(text []byte) (start line) {
	start = line{rest: text}
	for l := range start.following() {
		if named, found := bytes.CutPrefix(bytes.Trim(l.text, `"`), []byte("sep=")); found && len(named) > 0 {
			t.separator, t.declared = named[0], true
			return l
		}
		break
	}
	best := [2]int{-1, -1}
	for _, separator := range []byte(separators) {
		// Numbers in rows that have other things too only break a tie.
		var score [2]int
		for _, r := range sample(start, separator) {
			if r.isNumeric(true) {
				score[0] += r.kinds[numeric]
			}
			score[1] += r.kinds[numeric]
		}
		if slices.Compare(score[:], best[:]) > 0 {
			t.separator, best = separator, score
		}
	}
	if t.separator == ' ' && tabsSuffice(sample(start, ' ')) {
		t.separator = '\t'
	}
	return start
}

// findTop finds the first row of numbers, and sees that none of the lines above it is one with a slip.
func (t *Table) findTop(rows []row) error {
	t.labelled = hasLabels(rows)
	top := slices.IndexFunc(rows, func(r row) bool { return r.isNumeric(t.labelled) })
	if top < 0 {
		if i := slices.IndexFunc(rows, func(r row) bool { return r.kinds[numeric] > 0 }); i >= 0 {
			return t.blame(rows[i])
		}
		return ErrNoNumbers
	}
	if top+1 < len(rows) && t.isNumberedHeader(rows[top], rows[top+1]) {
		t.numberedHeader = true
		top++
	}
	if top+1 < len(rows) && !t.numberedHeader && t.isQuotedHeader(rows[top], rows[top+1]) {
		t.quotedHeader = true
		top++
	}
	t.top = rows[top]
	for i, r := range rows[:top] {
		if bytes.Contains(bytes.ToLower(r.text[:min(len(r.text), 256)]), []byte("matrixmarket")) {
			return r.fault("a Matrix Market file must start with its banner")
		}
		if (t.numberedHeader || t.quotedHeader) && i == top-1 {
			t.header = r
		} else if err := t.checkSkipped(r, i == top-1); err != nil {
			return err
		} else if order := slices.Compare(t.likeAHeader(r), t.likeAHeader(t.header)); order > 0 || order == 0 && t.separator == ' ' {
			// Among equals the later is a row of units, unless blanks have cut a title into words.
			t.header = r
		}
	}
	if top > 0 {
		t.skip("%s", describeLines(rows[:top]))
	}
	return nil
}

// likeAHeader ranks a line by whether it spans the numbers, and then by how full it is.
func (t *Table) likeAHeader(r row) []int {
	if r.end >= t.top.end && r.end <= t.top.length {
		return []int{1, r.filled()}
	}
	return []int{0, -max(r.end-t.top.end, t.top.end-r.end), r.filled()}
}

// hasLabels reports whether most rows of the table start with one.
func hasLabels(rows []row) bool {
	var end, balance int
	for _, r := range slices.Backward(rows) {
		if r.isNumeric(true) && (end == 0 || r.end == end) {
			if end = r.end; r.openingKind == label {
				balance += 2
			}
			balance--
		}
	}
	return balance > 0
}

// isNumberedHeader reports whether a row of numbers names the columns of the next, whose first cell it leaves bare. pandas
// writes such a row for a frame without names. What the first column holds has yet to bear that out.
func (t *Table) isNumberedHeader(r, next row) bool {
	if r.first == next.first+1 && r.end == next.end {
		return t.labelled || r.counts(t.separator, r.first, 0) || r.counts(t.separator, r.first, 1)
	}
	return t.separator == ' ' && r.end == next.end-1 && r.counts(' ', 0, 0)
}

// isQuotedHeader reports whether a row is whole numbers in quotes, such as years, above one that has no use for quotes.
func (t *Table) isQuotedHeader(r, next row) bool {
	first, last := r.quotes()
	for _, cell := range r.cells(t.separator) {
		first = first && isWhole(cell)
	}
	return first && last && r.end == next.end && next.isNumeric(false) && !bytes.Contains(next.text, []byte(`"`))
}

// checkSkipped refuses a line above the numbers that may well be one of their rows.
func (t *Table) checkSkipped(r row, last bool) error {
	for _, other := range []byte(separators) {
		if other != t.separator && r.survey(other).isNumeric(false) && r.survey(other).filled() > 1 {
			return r.fault("its numbers are separated by %q, but those of line %d by %q", other, t.top.number, t.separator)
		}
	}
	fits := last && r.first == t.top.first && r.end == t.top.end
	// Dashes under a header are a rule, or columns without a unit.
	dashes := t.header.end > 0 && len(bytes.Trim(r.text, "-=\""+separators)) == 0
	titleLike := dashes || r.openingKind == label && t.top.number > r.number+1
	if 2*r.kinds[numeric] > r.filled() || fits && !titleLike && (r.kinds[numeric] > 0 || r.kinds[label] == 0) {
		return t.blame(r).WithHint("If it is a title or a header, start it with #.")
	}
	return nil
}

// blame names the first cell of a row that is not a number.
func (t *Table) blame(r row) *problem.Problem {
	for i, cell := range r.cells(t.separator) {
		if k := classify(cell, r.maySpace(t.separator)); k > numeric && (k != label || i > r.first || !t.labelled) {
			return notANumber(r.line, i, cell)
		}
	}
	return r.fault("it is not a row of numbers")
}

func notANumber(l line, place int, cell []byte) *problem.Problem {
	if isMissing(cell) {
		return l.fault("cell %d is %s, a missing value", place+1, problem.Quote(cell)).WithHint(fillHint)
	}
	return l.fault("cell %d is %s, which is not a number that float64 can hold", place+1, problem.Quote(cell)).
		WithHint("Save plain numbers, with no units, brackets or notes, and no text below them.")
}

func describeLines(rows []row) string {
	const mostQuoted = 3
	var parts []string
	for _, r := range rows[:min(len(rows), mostQuoted)] {
		parts = append(parts, fmt.Sprintf("line %d (%s)", r.number, problem.Quote(r.text)))
	}
	if len(rows) > mostQuoted {
		parts = append(parts, fmt.Sprintf("the rest down to line %d", rows[len(rows)-1].number))
	}
	return strings.Join(parts, ", ")
}
