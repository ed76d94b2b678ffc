package codec

import (
	"fmt"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// grid is a rectangle of nested lists. It is walked twice: to measure it, so that it can be admitted, and to read it.
type grid struct {
	*scanner
	start int
	// shape has -1 for a length that is not known yet. It has all of its axes once sealed.
	shape  []int
	sealed bool
	// path is the position being read.
	path []int
	// stored counts the values that store has taken.
	stored int
	// store takes each value in turn, with its text, and may complain of it. It is nil while measuring.
	store func(position int, word []byte, value float64) (complaint string)
}

// measure walks the grid at the scanner's position.
func (s *scanner) measure() (*grid, error) {
	g := &grid{scanner: s, start: s.at, shape: []int{}}
	return g, g.walk()
}

// read walks the grid again, and leaves the scanner where it was.
func (g *grid) read(store func(position int, word []byte, value float64) (complaint string)) error {
	defer func(at int) { g.at = at }(g.at)
	g.at, g.store = g.start, store
	return g.walk()
}

func (g *grid) walk() error {
	depth := len(g.path)
	if g.peek() != '[' {
		if g.sealed = true; depth < len(g.shape) {
			return g.misfit("a list is needed, like those before it")
		}
		return g.leaf()
	}
	switch {
	case depth < len(g.shape):
	case g.sealed:
		return g.misfit("a number is needed, like those before it")
	case depth == array.MaxAxes:
		return g.fault("JSON: lists are nested more than %d deep, which is the limit on axes", array.MaxAxes)
	default:
		g.shape = append(g.shape, -1)
	}

	g.path = append(g.path, 0)
	if err := g.sequence('[', ']', func() error {
		err := g.walk()
		g.path[depth]++
		return err
	}); err != nil {
		return err
	}
	length := g.path[depth]
	g.path, g.sealed = g.path[:depth], true
	if g.shape[depth] < 0 {
		g.shape[depth] = length
	} else if g.shape[depth] != length {
		return g.misfit(fmt.Sprintf("its length is %d, but the rows before it have %d", length, g.shape[depth]))
	}
	return nil
}

func (g *grid) leaf() error {
	word := g.word()
	if len(word) == 0 {
		p := g.expected("a number")
		if g.peek() == '{' {
			p.Hint = `Send a complex array as {"data": [...], "imag": [...]}.`
		}
		return g.locate(p)
	}
	if g.store == nil {
		return nil
	}
	value, complaint := number(word)
	if complaint == "" {
		complaint = g.store(g.stored, word, value)
		g.stored++
	}
	if complaint != "" {
		return g.misfit(problem.Quote(word) + " " + complaint)
	}
	return nil
}

// misfit is a fault of the row or entry being read.
func (g *grid) misfit(complaint string) *problem.Problem {
	switch len(g.path) {
	case 0:
		return g.fault("%s", complaint)
	case 1:
		return g.locate(g.fault("row %d: %s", g.path[0], complaint))
	case 2:
		return g.locate(g.fault("row %d, column %d: %s", g.path[0], g.path[1], complaint))
	default:
		return g.fault("entry %v: %s", g.path, complaint)
	}
}

func (g *grid) locate(p *problem.Problem) *problem.Problem {
	switch len(g.path) {
	case 1:
		return p.AtRow(g.path[0])
	case 2:
		return p.At(g.path[0], g.path[1])
	default:
		return p
	}
}
