// Package reference makes random problems for the operations, and checks a device's answers with gonum, as LAPACK's own
// tests do. The conformance suite and `linalgd doctor` share it.
//
// A Variant is an operation with one choice of parameters, and a Trial is a variant with random operands. An answer is
// right if its scaled residual, the error over what rounding should leave, is at most Threshold. An operation needs no
// variant: without one, the Example in its declaration is run, and its own check of the result decides. An operation on
// whole arrays has no such check, and needs a known answer in answers.go.
package reference

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
)

// Threshold is the largest scaled residual that passes, as in LAPACK's tests.
const Threshold = 30

// maxOrderForScalars is the largest order at which logdet and rcond are compared with gonum's, which costs an inverse.
const maxOrderForScalars = 140

// Variant is one operation with one choice of parameters.
type Variant struct {
	Op     string
	Params map[string]string
	// build sets a trial's operands, and what to expect of its outputs.
	build func(*Trial)
}

// Trial is a variant with random operands.
type Trial struct {
	Call Call

	// dtype, n and fortran are the arguments of Variant.Trial.
	dtype   array.DType
	n       int
	fortran uint
	random  *rand.Rand
	// shapes has the shape of each output.
	shapes [][]int
	// firstDType is that of the first output, if it is not dtype.
	firstDType array.DType
	// residual returns the scaled residual of outputs that have the right shapes.
	residual func(outputs []Dense) float64
	// factored is the matrix whose logdet and rcond the job should report, if any.
	factored   *Dense
	wantsRCond bool
}

// Variants lists the operations that have variants, with every choice of transposes and triangles.
func Variants() []Variant {
	return slices.Concat(productVariants(), choleskyVariants(), luVariants(), trsmVariants(), trtriVariants())
}

// Trial draws operands whose sizes are around n. Bit i of fortran puts the ith operand in Fortran order.
func (v Variant) Trial(dtype array.DType, n int, fortran uint) *Trial {
	t := &Trial{
		Call:  NewCall(),
		dtype: dtype, n: n, fortran: fortran, random: rand.New(rand.NewPCG(uint64(n), uint64(fortran))),
	}
	for name, value := range v.Params {
		if value != "" {
			t.Call.Params[name] = value
		}
	}
	v.build(t)
	return t
}

// SkipCondition passes check_condition=false, and expects no rcond.
func (t *Trial) SkipCondition() { t.Call.Params["check_condition"], t.wantsRCond = "false", false }

// Check returns the scaled residual of a job's outputs, and an error if anything about them is wrong.
func (t *Trial) Check(outputs []array.Array, scalars api.ScalarOutputs) (float64, error) {
	residual, err := t.checkOutputs(outputs)
	if err != nil {
		return residual, err
	}
	return residual, t.checkScalars(scalars)
}

func (t *Trial) checkOutputs(outputs []array.Array) (float64, error) {
	if len(outputs) != len(t.shapes) {
		return math.NaN(), fmt.Errorf("there are %d outputs, want %d", len(outputs), len(t.shapes))
	}
	values := make([]Dense, len(outputs))
	for i, out := range outputs {
		if dtype := cmp.Or(t.firstDType, t.dtype); !slices.Equal(out.Shape, t.shapes[i]) || i == 0 && out.DType != dtype {
			return math.NaN(), fmt.Errorf("output %d is %s, want %s", i, out.Spec, array.NewSpec(dtype, t.shapes[i]...))
		}
		values[i] = FromArray(out)
	}
	residual := t.residual(values)
	if !(residual <= Threshold) {
		return residual, fmt.Errorf("the scaled residual is %.3g, over %d", residual, Threshold)
	}
	return residual, nil
}

// checkScalars compares info, logdet, sign and rcond with gonum's.
func (t *Trial) checkScalars(scalars api.ScalarOutputs) error {
	if t.factored == nil || t.n == 0 || t.n > maxOrderForScalars {
		return nil
	}
	if scalars.Info == nil || *scalars.Info != 0 || scalars.LogDet == nil || scalars.Sign == nil || (scalars.RCond != nil) != t.wantsRCond {
		return fmt.Errorf("the scalar outputs %+v are not those of an invertible matrix", scalars)
	}
	logdet, sign, condition := t.factored.determinantAndCondition()
	tolerance := Threshold * t.dtype.Eps() * (condition + float64(t.n) + math.Abs(logdet))
	if got := float64(*scalars.LogDet); !(math.Abs(got-logdet) <= tolerance) {
		return fmt.Errorf("logdet is %v, want %v", got, logdet)
	}
	if got := scalars.Sign.Value; sign != 0 && got != complex(sign, 0) || !(math.Abs(cmplx.Abs(got)-1) < 1e-12) {
		return fmt.Errorf("sign is %v, want %v", got, sign)
	}
	// The job estimates ‖a⁻¹‖ from below, so its rcond may be a few times too large, but not too small.
	if t.wantsRCond {
		if ratio := float64(*scalars.RCond) * condition; !(ratio >= 1-tolerance && ratio <= 10) {
			return fmt.Errorf("rcond is %v, want about %v", *scalars.RCond, 1/condition)
		}
	}
	return nil
}

func (t *Trial) param(name string) string { return t.Call.Params[name] }

// round rounds each entry to the trial's dtype.
func (t *Trial) round(d Dense) Dense { return FromArray(d.Array(t.dtype, false)) }

func (t *Trial) gaussian(rows, cols int) Dense {
	return t.round(Build(rows, cols, func(int, int) complex128 { return complex(t.random.NormFloat64(), t.random.NormFloat64()) }))
}

// wellConditioned is a full matrix whose triangles are both well conditioned.
func (t *Trial) wellConditioned() Dense {
	return t.round(combine(complex(0.5/math.Sqrt(float64(t.n+1)), 0), t.gaussian(t.n, t.n), 1, Identity(t.n, 3)))
}

// setScalar sets a parameter to v, without its imaginary part if the dtype is real, and returns that value.
func (t *Trial) setScalar(name string, v complex128) complex128 {
	if !t.dtype.IsComplex() {
		v = complex(real(v), 0)
	}
	t.Call.Params[name] = fmt.Sprintf("%g%+gj", real(v), imag(v))
	return v
}

// setOperand adds an operand, in the order that its bit of t.fortran chooses.
func (t *Trial) setOperand(name string, d Dense) {
	t.Call.Operands[name] = d.Array(t.dtype, t.fortran>>len(t.Call.Operands)&1 == 1)
}

// setVector adds a one-column matrix as a 1-D operand.
func (t *Trial) setVector(name string, d Dense) {
	t.setOperand(name, d)
	a := t.Call.Operands[name]
	a.Spec = array.NewSpec(a.DType, a.Len())
	t.Call.Operands[name] = a
}

// ratio is error/(scale·eps), and 0 where there is no error.
func (t *Trial) ratio(err, scale float64) float64 {
	if err == 0 {
		return 0
	}
	return err / (scale * t.dtype.Eps())
}

// factorResidual is ‖left·right − a‖ / (n·‖a‖·eps).
func (t *Trial) factorResidual(left, right, a Dense) float64 {
	return t.ratio(combine(1, Mul(left, right), -1, a).norm1(), float64(a.Cols)*a.norm1())
}

// solveResidual is ‖b − a·x‖ / (‖a‖·‖x‖·eps).
func (t *Trial) solveResidual(a, x, b Dense) float64 {
	return t.ratio(combine(1, Mul(a, x), -1, b).norm1(), a.norm1()*x.norm1())
}

// setRightSides adds the operand b with this many columns, or as a vector if sides is 0. It expects the x of a·x = b.
func (t *Trial) setRightSides(a Dense, sides int) {
	b := t.gaussian(t.n, max(1, sides))
	if sides == 0 {
		t.setVector("b", b)
	} else {
		t.setOperand("b", b)
	}
	t.shapes = [][]int{t.Call.Operands["b"].Shape}
	t.residual = func(out []Dense) float64 { return t.solveResidual(a, out[0], b) }
}

// solverVariants makes two variants of a solver: for a vector, and for many right sides. coefficients sets the other
// operands, and returns the matrix of the system that they stand for.
func solverVariants(name string, params map[string]string, coefficients func(*Trial) Dense) []Variant {
	return []Variant{
		{name, params, func(t *Trial) { t.setRightSides(coefficients(t), 0) }},
		{name, params, func(t *Trial) { t.setRightSides(coefficients(t), t.n/2+2) }},
	}
}
