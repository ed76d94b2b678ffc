package expr

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"maps"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

// Scope is what an expression may refer to.
type Scope struct {
	Arrays map[string]array.DType
	// Scalars has the text of weak literals, such as "2.5", "true" or "complex(1, -inf)".
	Scalars map[string]string
	// NDim is the number of axes that index may be called with.
	NDim int
}

// Compile reads an expression. An error is a problem.BadRequest whose Column is the offset of the mistake.
func Compile(text string, scope Scope) (*Program, error) {
	c := newCompiler(text, scope)
	program, err := c.compile()
	if err == nil && len(program.Operands) > MaxOperands {
		return nil, c.fail(c.firstUse[program.Operands[MaxOperands]], "the expression reads over %d arrays and indices", MaxOperands).
			WithHint("Split it into several steps.")
	}
	return program, err
}

// Then compiles an expression in which the name result stands for p's value. An array that both read is one operand. It is for the
// server's own expressions, so the two together may pass the limits.
func (p *Program) Then(text string, scope Scope) (*Program, error) {
	c := newCompiler(text, scope)
	c.names["result"] = c.include(p)
	return c.compile()
}

// As converts the result.
func (p *Program) As(dtype array.DType) *Program {
	if p.DType() == dtype {
		return p
	}
	var b builder
	return b.finish(b.convert(b.include(p), dtype))
}

// Convert copies its one operand, which is named "a".
func Convert(from, to array.DType) *Program {
	var b builder
	return b.finish(b.convert(b.load(Operand{Name: "a", DType: from}), to))
}

// compiler walks the syntax trees of an expression's statements.
type compiler struct {
	source
	builder
	scope Scope
	// names has the terms that have been assigned, and the scalars that have been read.
	names    map[string]term
	firstUse map[Operand]int
	// start is the offset of the statement in hand.
	start int
}

func newCompiler(text string, scope Scope) *compiler {
	return &compiler{source: source(text), scope: scope, names: map[string]term{}, firstUse: map[Operand]int{}}
}

func (c *compiler) compile() (*Program, error) {
	result, err := c.statements()
	if err != nil {
		return nil, err
	}
	if result, err = c.cast(result, result.dtype); err != nil {
		return nil, c.locate(err, c.start)
	}
	return c.finish(result), nil
}

func (c *compiler) statements() (result term, err error) {
	const hint = "Give any assignments, and then the result, as in: t = a * b; t + 1."
	statements, goText, err := c.scan()
	if err != nil {
		return term{}, err
	}
	if len(statements) == 0 || statements[len(statements)-1].name != "" {
		return term{}, c.fail(len(c.source), "the expression has no result").WithHint(hint)
	}
	for i, s := range statements {
		if s.name == "" && i < len(statements)-1 {
			return term{}, c.fail(s.end, "the expression goes on after its result").
				WithHint(hint + " A line break ends a statement, unless it is in parentheses or follows an operator.")
		}
		c.start = s.start
		tree, err := parser.ParseExprFrom(token.NewFileSet(), "", goText[s.start:s.end], parser.SkipObjectResolution)
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			return term{}, c.syntaxError(list[0], s)
		}
		if result, err = c.term(tree); err != nil {
			return term{}, err
		}
		if s.name != "" {
			c.names[s.name] = result
		}
	}
	return result, nil
}

// syntaxError does not pass on the parser's message, which speaks of Go and of the respelled text.
func (c *compiler) syntaxError(err *scanner.Error, s statement) error {
	at := s.start + err.Pos.Offset
	if at >= s.end {
		return c.fail(s.end, "the expression is incomplete")
	}
	return c.unexpected(at, string(c.source[at:at+1]))
}

// offset finds a position of the statement in hand in the whole text. Positions count from 1.
func (c *compiler) offset(position token.Pos) int { return c.start + int(position) - 1 }

func (c *compiler) textOf(node ast.Node) string {
	return string(c.source[c.offset(node.Pos()):c.offset(node.End())])
}

// locate adds the place to an error that has none.
func (c *compiler) locate(err error, offset int) error {
	if err == nil {
		return nil
	}
	cause := problem.From(err)
	p := c.fail(offset, "%s", cause.Detail)
	p.Hint = cause.Hint
	return p
}

func (c *compiler) term(node ast.Expr) (term, error) {
	switch node := node.(type) {
	case *ast.ParenExpr:
		return c.term(node.X)
	case *ast.BasicLit:
		number, err := parseNumber(c.textOf(node), node.Kind)
		return number, c.locate(err, c.offset(node.Pos()))
	case *ast.Ident:
		return c.name(c.textOf(node), c.offset(node.Pos()))
	case *ast.UnaryExpr:
		if at := c.offset(node.OpPos); unaryOperators[c.source[at]] != "" {
			return c.call(unaryOperators[c.source[at]], at, node.X)
		}
	case *ast.BinaryExpr:
		if err := c.checkPrecedence(node); err != nil {
			return term{}, err
		}
		return c.call(binaryOperators[node.Op].function, c.offset(node.OpPos), node.X, node.Y)
	case *ast.CallExpr:
		if name, ok := node.Fun.(*ast.Ident); ok {
			return c.call(c.textOf(name), c.offset(name.Pos()), node.Args...)
		}
		return term{}, c.fail(c.offset(node.Lparen), "only a function can be called").WithHint("To multiply, write *.")
	}
	at := c.offset(node.Pos())
	return term{}, c.unexpected(at, string(c.source[at:at+1]))
}

// name looks a name up. The caller's names hide the language's.
func (c *compiler) name(name string, at int) (term, error) {
	if known, found := c.names[name]; found {
		return known, nil
	}
	if dtype, found := c.scope.Arrays[name]; found {
		return c.operand(Operand{Name: name, DType: dtype}, at), nil
	}
	if text, found := c.scope.Scalars[name]; found {
		scalar, err := newCompiler(text, Scope{}).statements()
		if err != nil || scalar.literal == nil {
			return term{}, c.fail(at, "%s is %s, which is not a number", problem.Quote(name), problem.Quote(text)).In(name)
		}
		c.names[name] = scalar
		return scalar, nil
	}
	if constant, found := namedLiteral(name); found {
		return constant, nil
	}
	p := c.fail(at, "%s is not an operand, a scalar or an earlier assignment", problem.Quote(name))
	if registry().byName[name] != nil {
		return term{}, p.WithHint("It is a function, so give its arguments in parentheses.")
	}
	known := slices.Concat(slices.Collect(maps.Keys(c.names)), slices.Collect(maps.Keys(c.scope.Arrays)),
		slices.Collect(maps.Keys(c.scope.Scalars)))
	p.Hint = suggestName(name, known)
	return term{}, p
}

func (c *compiler) operand(operand Operand, at int) term {
	if _, used := c.firstUse[operand]; !used {
		c.firstUse[operand] = at
	}
	return c.load(operand)
}

func (c *compiler) call(name string, at int, arguments ...ast.Expr) (result term, err error) {
	f := registry().byName[name]
	if f == nil {
		return term{}, c.fail(at, "there is no function %s", problem.Quote(name)).WithHint("%s", suggestFunction(name))
	}
	if len(arguments) != f.arity() {
		return term{}, c.fail(at, "%s has the wrong number of arguments", name).WithHint("Write %s(%s).", name, f.Params)
	}
	args := make([]term, len(arguments), maxArity)
	for i, argument := range arguments {
		if args[i], err = c.term(argument); err != nil {
			return term{}, err
		}
	}
	if f.rule == axisRule {
		return c.index(args[0], at)
	}
	result, err = c.apply(f, args)
	return result, c.locate(err, at)
}

func (c *compiler) index(axis term, at int) (term, error) {
	if axis.literal == nil || axis.dtype != array.Int64 {
		return term{}, c.fail(at, "the axis of index must be an integer literal").WithHint("Write index(0) or index(-1).")
	}
	n, ndim := axis.literal.integer, int64(c.scope.NDim)
	if !n.IsInt64() || n.Int64() < -ndim || n.Int64() >= ndim {
		return term{}, c.fail(at, "the axis of index is out of range for %d axes", ndim).WithHint("Give a shape that has this axis.")
	}
	return c.operand(Operand{DType: array.Int64, Axis: int((n.Int64() + ndim) % ndim)}, at), nil
}
