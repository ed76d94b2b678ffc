// Package eig is the eigenvalues and right eigenvectors of a general matrix, a·V = V·diag(w).
package eig

import (
	"math"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
	"github.com/linalgd/linalgd/kernels/internal/validate"
	"github.com/linalgd/linalgd/kernels/qr"
)

// Ops declares eig.
func Ops() op.Set {
	return op.Set{{
		Name:    "eig",
		Summary: "Eigenvalues and eigenvectors of a general matrix",
		Doc: "Solves a·v = w·v. Both outputs are always complex. A real matrix's eigenvalues are exactly real, or come in conjugate " +
			"pairs. `outputs=w` computes no vectors. On a GPU this needs CUDA 12.6 Update 2 or later.",
		Example:   `{"a": [[1, -2], [2, 1]]}`,
		Signature: "(n,n)->(n),(n,n)",
		Operands:  []op.Operand{{Name: "a", Doc: "A square matrix."}},
		Outputs: []op.Output{
			{Name: "w", Doc: "The eigenvalues, in no particular order.", Complex: true},
			{Name: "v", Doc: "The eigenvectors, as columns of length 1.", Complex: true},
		},
		DType:     op.PromoteToFloat(),
		Flops:     flops,
		Launches:  func(args op.Args) int { return 16 + 2*args.Dims["n"] },
		Workspace: workspace,
		Run:       run,
	}}
}

func flops(args op.Args) float64 {
	if args.Wants("v") {
		return 26 * math.Pow(float64(args.Dims["n"]), 3)
	}
	return 10 * math.Pow(float64(args.Dims["n"]), 3)
}

// workspace allows for a rotation, beside the matrix and its vectors in geev, or beside the vectors as they become complex.
func workspace(args op.Args) int64 {
	n := args.Dims["n"]
	rotated := args.Bytes(4, n, n) + device.GeevWorkspace(args.DType, n)
	return max(rotated, qr.Workspace(args, n, n, n)) + args.Bytes(4, n) + check.NormwiseWorkspace(args, n, n, n, n, n)
}

func run(x *op.Exec) error {
	a, err := scaled.Operand(x, "a", device.Full)
	if err != nil {
		return err
	}
	known, err := summarize(x, a)
	if err != nil {
		return err
	}
	return x.Try(
		op.Method{Name: "geev", Run: func() error { return runGeev(x, a, known, a.Copy(x), nil) }},
		// Qᴴ·a·Q has the same eigenvalues, but takes the iteration along another path.
		op.Method{Name: "rotated_geev", Run: func() error {
			rotation := qr.RandomUnitary(x, x.Args.Dims["n"])
			freeAllExcept := x.Scope()
			rotated := x.Duplicate(x.Product(rotation.H(), a.Times(x, rotation)))
			freeAllExcept(rotated)
			if !known.isBalanced {
				x.Warn(api.WarnUnstable, "geev failed on %s, and the method that took over cannot balance it, so its small "+
					"eigenvalues may be inaccurate", x.Args.Describe("a"))
			}
			return runGeev(x, a, known, rotated, &rotation)
		}})
}

// runGeev returns the eigenpairs of a, from a matrix that it consumes: a's copy, or else rotationᴴ·a·rotation.
func runGeev(x *op.Exec, a scaled.Matrix, known summary, similar device.View, rotation *device.Matrix) error {
	n, complexType := similar.Rows, array.Promote(x.DType, array.Complex64)
	w := x.NewOf(complexType, n, 1)
	var packed device.View
	if x.Args.Wants("v") {
		packed = x.New(n, n)
	}
	var info int
	x.Geev(similar, w, packed, &info)
	x.Release(similar)
	values := x.DownloadValues(w)
	if err := validate.Converged(x, "geev", &info); err != nil {
		return err
	}
	c := check.NewNormwise(x)
	if x.Args.Wants("v") {
		if rotation != nil {
			rotated := x.New(n, n)
			x.Gemm(1, *rotation, packed.Matrix(), 0, rotated)
			x.Release(packed)
			packed = rotated
		}
		if err := known.checkVectors(x, c, a, w, x.Return("v", unpack(x, packed, values).Matrix())); err != nil {
			return err
		}
	}
	known.checkTraces(c, a, values)
	if err := c.Verify(); err != nil {
		return err
	}
	return a.Restore(x, "w", x.Return("w", w.Matrix()))
}

// unpack makes Geev's vectors complex. A conjugate pair of a real matrix has the columns re and im, which become re ± i·im.
func unpack(x *op.Exec, packed device.View, values array.Array) device.View {
	if x.DType.IsComplex() {
		return packed
	}
	v := x.Converted(packed, values.DType)
	x.Release(packed)
	for start, end := 0, 0; start < v.Cols; start = end + 1 {
		for end = start; end+1 < v.Cols && imag(values.At(end)) != 0; {
			end += 2
		}
		if pairs := (end - start) / 2; pairs > 0 {
			// Two launches serve all the pairs up to the next real eigenvalue. Each view has every other column.
			first, second := v.Slice(0, start, v.Rows, pairs), v.Slice(0, start+1, v.Rows, pairs)
			first.Stride, second.Stride = 2*v.Stride, 2*v.Stride
			x.Geam(first, 1, first.Matrix(), 1i, second.Matrix())
			x.Assign(second, first.Matrix().Apply(device.Conjugate))
		}
	}
	return v
}
