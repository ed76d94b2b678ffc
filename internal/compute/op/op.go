// Package op defines what an operation is, and runs one on a device.
//
// An operation is an Op: a declaration and one algorithm, written in kernels/ for a single matrix. This package does
// the rest from the declaration. It checks shapes and parameters, converts operands, broadcasts over leading axes, and
// works out the device memory that a call needs. The server binds an Op to its operands to check and price a job, and
// the worker binds it again to run it.
package op

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/problem"
)

// Op declares one operation of the API. /v1/info, openapi.yaml, docs/operations.md and the Python client's methods
// are all made from it.
type Op struct {
	Name string
	// Summary is a few words, and Doc a few sentences of Markdown. Example is the JSON body of a request that succeeds.
	Summary, Doc, Example string

	// Signature gives the trailing axes of each operand and each output but the scalars, as in "(n,n),(n,k?)->(n,k?)". Any axes
	// before those are batch axes, which are broadcast. See ParseSignature.
	Signature string
	// SignatureWhen has the signatures that apply instead when a parameter has some value. A key reads "diagonal=true".
	SignatureWhen map[string]string
	Operands      []Operand
	// Named, if set, lets a call give more operands, under names of its own.
	Named   *Named
	Params  Params
	Outputs []Output

	// Prepare is for an operation on whole arrays, and stands for the signature and all the fields below. If it gives neither a
	// step nor an error, they apply after all.
	Prepare func(Args) (*ArrayStep, error)

	// DType chooses the dtype to compute in. Operands of another dtype are converted.
	DType DTypeRule

	// Validate, if set, refuses arguments for reasons that the fields above cannot express.
	Validate func(Args) error
	// Use, if set, replaces Operand.Use, for an operation in which that depends on the arguments.
	Use func(args Args, operand string) Use
	// Flops counts the floating-point operations for one real matrix.
	Flops func(Args) float64
	// Launches, if set, is how many times as many kernels as a solve Run launches, one after another. That is most of the time
	// of a small matrix on a GPU.
	Launches func(Args) int
	// Workspace is the most device memory that Run holds at once, beyond its operands. It includes outputs that Run
	// allocates, and the workspace of the library routines that it calls.
	Workspace func(Args) int64
	// EmulationBytes is for an operation that takes ProductMethod. It is the further memory with which Run would emulate products on a
	// device with these rates, or 0 if it would not.
	EmulationBytes func(Args, device.Rates) int64
	// Run computes the outputs for one matrix, and checks them.
	Run func(*Exec) error

	// Batched and Tiled are optional fast paths: for many small matrices, and for matrices that stay in host memory.
	Batched *Batched
	Tiled   func(Args) *Tiled
	// Staged is the path for matrices that no device can hold.
	Staged func(Args) *Staged

	cache *stepCache
}

// Operand is an array that an operation takes.
type Operand struct {
	Name, Doc string
	Optional  bool
	Use       Use
	// TransposedBy names a Trans parameter. When that transposes, the signature describes the transposed operand.
	TransposedBy string
	// Triangular says that only one triangle is read when uplo is given, so that a client need not send the other.
	Triangular bool
	// ValidateValues, if set, checks an OnHost operand before the job is queued.
	ValidateValues func(array.Array) error
}

// Named describes the operands that a caller names, as those of an expression are.
type Named struct {
	Doc string
	// Scalars lets a name stand for a number instead. It is then given like a parameter, and Args.Scalars has its text. Prepare
	// must refuse one that it has no use for, since that may be a misspelt parameter.
	Scalars bool
	// Indices says that the operands are indices. JSON and CSV have only float64, so a request's whole numbers are read as int64.
	Indices bool
}

// TakesName reports whether a call may give a name of its own to an operand, or to a scalar. The name must be an identifier.
func (o Op) TakesName(name string) bool {
	_, isParam := o.findStepParam(name)
	return o.Named != nil && !isParam && identifier.MatchString(name)
}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`)

// Use is what Run does with an operand.
type Use int

// The uses.
const (
	// ReadOnly operands may be a stored matrix's own device copy.
	ReadOnly Use = iota
	// Overwritten operands are Run's to change or release. They are copied first if anything else needs them.
	Overwritten
	// OnHost operands are read with Exec.HostInput, in the dtype in which they were sent.
	OnHost
	// Unused operands are not even copied to the device.
	Unused
)

// Output is an array that an operation gives. It is in C order.
type Output struct {
	Name, Doc string
	// DType is 0 for the dtype that the operands combine to. Real and Complex ask for that precision, but for this kind of number.
	DType         array.DType
	Real, Complex bool
	// OnRequest outputs are given only to a caller who names them.
	OnRequest bool
	// OnHost outputs are written to Exec.HostOutput. The others are given to Exec.Return.
	OnHost bool
	// Triangle, if set, tells outside which triangle the output is zero, or "" if that is not known. Only that half is stored.
	Triangle func(Args) array.Triangle

	// scalar is set for the outputs in scalars.go.
	scalar *scalarOutput
}

// IsDefault reports whether a call gives the output without being asked to.
func (o Output) IsDefault() bool { return !o.OnRequest }

// IsScalar reports whether the output is one of scalars.go: one number for each matrix, with no entry in the signature.
func (o Output) IsScalar() bool { return o.scalar != nil }

// dtypeFor is the output's dtype if the operands combine to this one.
func (o Output) dtypeFor(combined array.DType) array.DType {
	switch {
	case o.Real:
		return combined.Real()
	case o.Complex:
		return array.Promote(combined, array.Complex64)
	default:
		return cmp.Or(o.DType, combined)
	}
}

// DefaultOutputs names the outputs that a call gives unless it asks for others.
func (o Op) DefaultOutputs() (names []string) {
	for _, out := range o.Outputs {
		if out.IsDefault() {
			names = append(names, out.Name)
		}
	}
	return names
}

// OutputNames names every output that a call may ask for.
func (o Op) OutputNames() (names []string) {
	for _, out := range o.Outputs {
		names = append(names, out.Name)
	}
	return names
}

// OperandNames names the operands, in the order in which unnamed arrays are taken.
func (o Op) OperandNames() (names []string) {
	for _, operand := range o.Operands {
		names = append(names, operand.Name)
	}
	return names
}

// StepParams lists the operation's own parameters, then those that every operation takes.
func (o Op) StepParams() Params { return slices.Concat(o.Params, everyStepParams) }

// findStepParam is StepParams().Find without making the list, which would slow a plan of many steps.
func (o Op) findStepParam(name string) (Param, bool) {
	if p, found := o.Params.Find(name); found {
		return p, true
	}
	return everyStepParams.Find(name)
}

var everyStepParams = Params{OnError(), Verify()}

// Flops scales a count of real operations to a dtype: a complex multiply-add is four real ones.
func Flops(dtype array.DType, count float64) float64 {
	if dtype.IsComplex() {
		return 4 * count
	}
	return count
}

// Set is a list of operations.
type Set []Op

// Find returns the operation with a name.
func (s Set) Find(name string) (Op, error) {
	for i := range s {
		if s[i].Name == name {
			return s[i], nil
		}
	}
	names := make([]string, len(s))
	for i, o := range s {
		names[i] = o.Name
	}
	return Op{}, problem.New(problem.NotFound, "there is no operation %s; the operations are %s",
		problem.Quote(name), strings.Join(names, ", "))
}
