package op

import (
	"fmt"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// Signature names the core axes of each operand and output: the trailing axes that make up one matrix or vector.
type Signature struct {
	Text              string
	Operands, Outputs [][]string
	// Shorter maps an axis to the two axes of which it is the shorter.
	Shorter map[string][]string
	// Subsets maps an axis to the axis of which it is the part that the parameter subset_by_index chooses.
	Subsets map[string]string
}

// ParseSignature reads a signature in the notation of NumPy's generalized ufuncs, such as "(m?,k),(k,n?)->(m?,n?)".
//
//   - Axes with the same name must have the same length.
//   - An axis with a question mark is left out everywhere if the first operand that names it is a vector.
//   - A clause such as "; p=min(m,n)" defines an axis by two others.
//   - The clause "; k=subset(n)" makes k the number of n's indices that the parameter subset_by_index chooses.
func ParseSignature(text string) Signature {
	clauses := strings.Split(text, "; ")
	operands, outputs, _ := strings.Cut(clauses[0], "->")
	s := Signature{Text: text, Operands: parseAxisLists(operands), Outputs: parseAxisLists(outputs), Shorter: map[string][]string{}}
	for _, clause := range clauses[1:] {
		if name, whole, isSubset := strings.Cut(clause, "=subset"); isSubset {
			s.Subsets = map[string]string{name: parseAxisLists(whole)[0][0]}
		} else {
			name, pair, _ := strings.Cut(clause, "=min")
			s.Shorter[name] = parseAxisLists(pair)[0]
		}
	}
	return s
}

// parseAxisLists turns "(m,n),(),(n)" into {{"m", "n"}, {}, {"n"}}.
func parseAxisLists(text string) (lists [][]string) {
	for list := range strings.SplitSeq(text[1:len(text)-1], "),(") {
		lists = append(lists, strings.FieldsFunc(list, func(r rune) bool { return r == ',' }))
	}
	return lists
}

// signatureFor is the signature that applies with these parameters.
func (o Op) signatureFor(values Values) Signature {
	for condition, text := range o.SignatureWhen {
		if name, value, _ := strings.Cut(condition, "="); fmt.Sprint(values[name]) == value {
			return ParseSignature(text)
		}
	}
	return ParseSignature(o.Signature)
}

// matcher matches operands against a signature, one after another, and collects the lengths of the axes.
type matcher struct {
	Signature
	opName string
	values Values

	lengths map[string]int
	// source says where each length came from, for an error: "a (2x3 float64) has width 3".
	source map[string]func() string
	// absent has the optional axes that are left out.
	absent []string
	// batch is the batch axes of the operands so far, broadcast together.
	batch []int
}

// match checks operand number i, and returns how many core axes it has. The spec that it returns has the same elements.
func (m *matcher) match(i int, operand Operand, spec array.Spec) (_ array.Spec, coreAxes int, err error) {
	given, name := spec, operand.Name
	isOptional := func(axis string) bool { return strings.HasSuffix(axis, "?") && m.source[trimOptional(axis)] == nil }
	axes := m.present(m.Operands[i])
	optional := slices.IndexFunc(axes, isOptional)
	if optional >= 0 && len(spec.Shape) == len(axes)-1 {
		m.absent = append(m.absent, axes[optional])
		m.define(trimOptional(axes[optional]), 1, func() string { return describe(name, given) + " is a vector" })
		axes = m.present(axes)
	}

	switch ndim := len(spec.Shape); {
	case ndim < len(axes) && optional >= 0:
		return spec, 0, m.mismatch(name, given, "must be a matrix or a vector")
	case ndim < len(axes):
		return spec, 0, m.mismatch(name, given, "must be a %s", []string{1: "vector", 2: "matrix"}[len(axes)])
	case len(axes) == 1 && ndim > 1 && operand.TransposedBy != "":
		// Taken as a batch of vectors, it could not be transposed.
		return spec, 0, m.mismatch(name, given, "must be a vector, since %s", m.source[trimOptional(m.absent[0])]())
	case len(axes) == 1 && m.isColumn(spec.Shape, axes[0]):
		spec, _ = spec.Reshaped(spec.Shape[:ndim-1])
	}

	batchAxes := len(spec.Shape) - len(axes)
	if err := m.matchCore(operand, given, axes, spec.Shape[batchAxes:]); err != nil {
		return spec, 0, err
	}
	batch, ok := array.BroadcastShapes(m.batch, spec.Shape[:batchAxes])
	if !ok {
		return spec, 0, m.mismatch(name, given, "has the batch axes %s, but the operands before it have %s",
			formatTuple(spec.Shape[:batchAxes]), formatTuple(m.batch)).
			WithHint("Batch axes broadcast as in NumPy: counted from the last, each pair must be equal, or one of them 1.")
	}
	m.batch = batch
	return spec, len(axes), nil
}

// isColumn reports whether a shape ends in (n, 1) where a vector of a known length n is wanted. Such a column stands for
// the vector, since Matrix Market has no vectors. If n is 1, the extra axis is a batch axis if earlier operands have one there.
func (m *matcher) isColumn(shape []int, axis string) bool {
	n, known := m.lengths[trimOptional(axis)]
	last := len(shape) - 1
	return known && last >= 1 && shape[last] == 1 && shape[last-1] == n && (n != 1 || last > len(m.batch))
}

// matchCore compares the lengths of an operand's core axes with those known so far.
func (m *matcher) matchCore(operand Operand, spec array.Spec, axes []string, core []int) error {
	sides := []string{"length"}
	if len(core) == 2 {
		sides = []string{"height", "width"}
		if axes[0] == axes[1] && core[0] != core[1] {
			return m.mismatch(operand.Name, spec, "must be a square matrix")
		}
		if m.values.Trans(operand.TransposedBy)&device.Transpose != 0 {
			core, sides = []int{core[1], core[0]}, []string{"transposed height", "transposed width"}
		}
	}
	for k, axis := range axes {
		axis = trimOptional(axis)
		if m.source[axis] == nil {
			m.define(axis, core[k], func() string { return fmt.Sprintf("%s has %s %d", describe(operand.Name, spec), sides[k], core[k]) })
		} else if core[k] != m.lengths[axis] {
			return m.mismatch(operand.Name, spec, "must have %s %d, since %s", sides[k], m.lengths[axis], m.source[axis]())
		}
	}
	return nil
}

// define gives an axis its length, and then any axis that a clause defines by those that are now known.
func (m *matcher) define(axis string, length int, source func() string) {
	m.lengths[axis], m.source[axis] = length, source
	for name, whole := range m.Subsets {
		if whole == axis {
			_, count := m.values.Subset(length)
			m.define(name, count, source)
		}
	}
	for name, pair := range m.Shorter {
		if first, second := m.source[pair[0]], m.source[pair[1]]; m.source[name] == nil && first != nil && second != nil {
			m.define(name, min(m.lengths[pair[0]], m.lengths[pair[1]]), func() string { return first() + " and " + second() })
		}
	}
}

// present leaves out the optional axes that are absent.
func (m *matcher) present(axes []string) []string {
	return slices.DeleteFunc(slices.Clone(axes), func(axis string) bool { return slices.Contains(m.absent, axis) })
}

// outputShape is the core shape of output number i, once every operand has been matched.
func (m *matcher) outputShape(i int) (shape []int) {
	for _, axis := range m.present(m.Outputs[i]) {
		shape = append(shape, m.lengths[trimOptional(axis)])
	}
	return shape
}

func (m *matcher) mismatch(operand string, spec array.Spec, format string, args ...any) *problem.Problem {
	hint := fmt.Sprintf("The shapes of %s are %s, and any axes in front make a batch.", m.opName, m.Text)
	if strings.Contains(m.Text, "?") {
		hint += " A single vector leaves out the axis with ?, but a batch of vectors keeps it, with length 1."
	}
	return problem.New(problem.ShapeMismatch, "%s %s", describe(operand, spec), fmt.Sprintf(format, args...)).
		In(operand).WithHint("%s", hint)
}

func trimOptional(axis string) string { return strings.TrimSuffix(axis, "?") }

// formatTuple gives "(2, 3)".
func formatTuple(values []int) string {
	return "(" + strings.Join(strings.Fields(strings.Trim(fmt.Sprint(values), "[]")), ", ") + ")"
}
