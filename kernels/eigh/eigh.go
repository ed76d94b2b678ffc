// Package eigh is the eigenvalues and eigenvectors of a Hermitian matrix, a·V = V·diag(w), and of a definite pair, in generalized.go.
package eigh

import (
	"math"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/internal/check"
	"github.com/linalgd/linalgd/kernels/internal/hermitian"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
	"github.com/linalgd/linalgd/kernels/internal/validate"
	"github.com/linalgd/linalgd/kernels/qr"
)

// Ops declares eigh.
func Ops() op.Set {
	return op.Set{{
		Name:    "eigh",
		Summary: "Eigenvalues and eigenvectors of a Hermitian matrix",
		Doc: "Solves a·v = w·v, or with `b`, a·v = w·b·v. Without `uplo`, both must be Hermitian, as for `potrf`, except that " +
			"entries of `a` may also differ by 8·eps·‖a‖. `k` is `n` unless `subset_by_index` is given. " +
			"With `uplo`, the imaginary part of the diagonal is ignored. `outputs=w` computes no vectors.",
		Example:   `{"a": [[2, 1], [1, 2]]}`,
		Signature: "(n,n),(n,n)->(k),(n,k); k=subset(n)",
		Operands: []op.Operand{
			{Name: "a", Doc: "A Hermitian matrix.", Triangular: true},
			{Name: "b", Doc: "A Hermitian positive definite matrix.", Optional: true, Triangular: true},
		},
		Params: op.Params{op.Uplo(), op.SubsetByIndex()},
		Outputs: []op.Output{
			{Name: "w", Doc: "The eigenvalues, ascending.", Real: true},
			{Name: "v", Doc: "The eigenvectors, as columns, with vᴴ·v = I, or vᴴ·b·v = I."},
		},
		DType:     op.PromoteToFloat(),
		Validate:  requireSubsetInRange,
		Flops:     flops,
		Launches:  func(args op.Args) int { return 8 + args.Dims["n"]/4 },
		Workspace: workspace,
		Run:       run,
		Batched:   &op.Batched{Applies: qr.FitsBatch, Workspace: batchedWorkspace, Run: run},
	}}
}

func requireSubsetInRange(args op.Args) error {
	if ends, n := args.Integers("subset_by_index"), args.Dims["n"]; ends != nil && ends[1] >= n {
		return problem.New(problem.BadRequest, "subset_by_index ends at %d, but %s has %d eigenvalues", ends[1], args.Describe("a"), n).
			WithHint("Indices count from 0, and both ends are included.")
	}
	return nil
}

// vectorCount is how many eigenvectors are wanted.
func vectorCount(args op.Args) int {
	if !args.Wants("v") {
		return 0
	}
	return args.Dims["k"]
}

func flops(args op.Args) float64 {
	n := float64(args.Dims["n"])
	count := 4*n*n*n/3 + 10*n*n*float64(vectorCount(args))/3
	if args.HasOperand("b") {
		count += 3 * n * n * n
	}
	return count
}

func checkWorkspace(args op.Args) int64 {
	return check.NormwiseWorkspace(args, slices.Repeat([]int{args.Dims["n"]}, 5)...)
}

// workspace allows for a rotation and the rotated matrix, beside a solver's workspace.
func workspace(args op.Args) int64 {
	n := args.Dims["n"]
	solving := args.Bytes(2, n, n) + hermitian.Workspace(args, n)
	return max(solving, qr.Workspace(args, n, n, n)) + args.Bytes(4, n) + checkWorkspace(args) + generalizedWorkspace(args)
}

func batchedWorkspace(args op.Args) int64 {
	n, bytes := args.Dims["n"], generalizedWorkspace(args)
	if !writesOutputs(args) {
		bytes += args.Bytes(n+1, n)
	}
	work := array.Bytes(array.Float64, device.BatchedWorkLength(args.DType, n, n, n, false))
	return bytes + max(work, checkWorkspace(args))
}

// readOperand validates an operand, and gives the matrix that it stands for.
func readOperand(x *op.Exec, operand string) (scaled.Matrix, error) {
	if part := x.Args.Uplo(); part != device.Full {
		return scaled.Operand(x, operand, part)
	}
	a, err := scaled.Operand(x, operand, device.Lower)
	if err != nil {
		return a, err
	}
	// validate.Hermitian measures asymmetry against the diagonal, which in a may be zero. Adding this to the diagonal lets a's entries
	// differ by 8·eps·‖a‖ too. b is positive definite, and its small entries matter.
	floor := 0.0
	if x.Batch == nil && operand == "a" {
		floor = 8 * math.Sqrt(x.Args.Operands[operand].DType.Eps()) * a.Norm() / a.Scale
	}
	return a, validate.Hermitian(x, operand, min(floor, math.MaxFloat64/2))
}

func run(x *op.Exec) error {
	a, err := readOperand(x, "a")
	if err != nil {
		return err
	}
	if x.Args.HasOperand("b") {
		return runGeneralized(x, a)
	}
	return standard(x, a, func(v device.Matrix) device.Matrix { return x.Return("v", v) })
}

// eigenpairs is what a method finds: all of them, or those of the subset. v is empty if it is not wanted.
type eigenpairs struct {
	w device.View
	v device.Matrix
}

// writesOutputs reports whether a batch's primitive can write straight to the outputs.
func writesOutputs(args op.Args) bool {
	return args.Dims["k"] == args.Dims["n"] && !args.HasOperand("b")
}

// standard solves a·V = V·diag(w), and returns w. place stores V, and returns the copy to check.
func standard(x *op.Exec, a scaled.Matrix, place func(v device.Matrix) device.Matrix) error {
	n, k := x.Args.Dims["n"], x.Args.Dims["k"]
	finish := func(found eigenpairs) error {
		c := check.NewNormwise(x)
		if found.w.Rows == n && !x.Args.Wants("v") {
			checkInvariants(x, c, a, found.w)
		}
		w, v := found.w.Matrix(), found.v
		if x.Batch == nil || !writesOutputs(x.Args) {
			w, v = subset(x, found)
			if w = x.Return("w", w); x.Args.Wants("v") {
				v = place(v)
			}
		}
		if x.Args.Wants("v") {
			c.Equal("a·v = v·diag(w)", a.AsProduct().Times(check.Of(v)), check.Of(v).Times(check.Diagonal(w.View)), a.ErrorScale(x))
			c.Orthonormal("vᴴ·v = I", v)
		}
		if err := c.Verify(); err != nil {
			return err
		}
		return a.Restore(x, "w", w)
	}
	if x.Batch != nil {
		return finish(inBatch(x, a))
	}
	method := func(name string, find func(*op.Exec, scaled.Matrix) (eigenpairs, error)) op.Method {
		return op.Method{Name: name, Run: func() error {
			freeAllExcept := x.Scope()
			found, err := find(x, a)
			if err != nil {
				return err
			}
			freeAllExcept(found.w, found.v.View)
			return finish(found)
		}}
	}
	var methods []op.Method
	if hermitian.PrefersTwoStage(x, n, x.Args.Wants("v")) {
		methods = append(methods, method("two_stage", byTwoStage))
	}
	// On the CPU, inverse iteration for more than a quarter of the vectors is slower than divide and conquer for all.
	if x.Args.Wants("v") && k < n && k <= n/4 {
		methods = append(methods, method("syevdx", bySyevdx))
	}
	return x.Try(append(methods, method("syevd", bySyevd), method("rotated_syevd", byRotatedSyevd))...)
}

// subset cuts out the eigenpairs that are wanted, as whole allocations.
func subset(x *op.Exec, found eigenpairs) (w, v device.Matrix) {
	first, count := x.Args.Subset(x.Args.Dims["n"])
	if found.w.Rows == count {
		first = 0
	}
	values, v := found.w.Slice(first, 0, count, 1), found.v
	if x.Batch == nil {
		values = x.Converted(values, values.DType)
	}
	if rows, cols := v.Dims(); cols > count {
		if v = v.Slice(0, first, rows, count); x.Batch == nil {
			v = x.Duplicate(v).Matrix()
		}
	}
	return values.Matrix(), v
}

// checkInvariants tests all the eigenvalues against the trace and the Frobenius norm.
func checkInvariants(x *op.Exec, c *check.Normwise, a scaled.Matrix, w device.View) {
	if !c.Active() {
		return
	}
	c.SameNorm("‖w‖ = ‖a‖", w, a.Norms())
	n, diagonals, values := w.Rows, x.DownloadDiagonal(a.Source.View), x.DownloadValues(w)
	c.Small("Σw = trace(a)", func(member int) (difference, scale float64) {
		for i := member * n; i < (member+1)*n; i++ {
			difference += real(values.At(i)) - a.Scale*real(diagonals.At(i))
		}
		return difference, math.Sqrt(float64(n)) * a.Norms()[member]
	})
}

func inBatch(x *op.Exec, a scaled.Matrix) (found eigenpairs) {
	n, vectors := x.Args.Dims["n"], 0
	if x.Args.Wants("v") {
		vectors = n
	}
	if writesOutputs(x.Args) {
		if found.w = x.NewOutputVector("w", n); vectors > 0 {
			found.v = x.NewOutput("v", n, n)
		}
	} else {
		found = eigenpairs{x.NewOf(x.DType.Real(), n, 1), x.New(vectors, vectors).Matrix()}
	}
	work := x.NewOf(array.Float64, device.BatchedWorkLength(x.DType, n, n, vectors, false), 1)
	x.Batch.Eigh(found.w, found.v, a.Source, work)
	x.Release(work)
	validate.BatchConverged(x, found.w)
	return found
}

func byTwoStage(x *op.Exec, a scaled.Matrix) (eigenpairs, error) {
	first, _ := x.Args.Subset(x.Args.Dims["n"])
	found, err := hermitian.TwoStage(x, a.Copy(x), first, vectorCount(x.Args))
	return eigenpairs{x.UploadValues(x.DType.Real(), found.Values), found.V}, err
}

func bySyevd(x *op.Exec, a scaled.Matrix) (eigenpairs, error) {
	found, err := hermitian.Syevd(x, a.Copy(x), x.Args.Wants("v"))
	return eigenpairs{x.UploadValues(x.DType.Real(), found.Values), found.V}, err
}

func bySyevdx(x *op.Exec, a scaled.Matrix) (eigenpairs, error) {
	first, count := x.Args.Subset(x.Args.Dims["n"])
	found, err := hermitian.Syevdx(x, a.Copy(x), first, count)
	return eigenpairs{x.UploadValues(x.DType.Real(), found.Values), found.V}, err
}

// byRotatedSyevd solves for Qᴴ·a·Q, where Q is random and unitary. That has the same eigenvalues, but another tridiagonal form. It also
// lacks the exact cancellations of a matrix such as one of all ones, on which cuSOLVER's vectors can be wrong.
func byRotatedSyevd(x *op.Exec, a scaled.Matrix) (eigenpairs, error) {
	rotation, freeAllExcept := qr.RandomUnitary(x, x.Args.Dims["n"]), x.Scope()
	right := x.Product(a.CopyHermitian(x).Matrix(), rotation)
	freeAllExcept(right.View)
	rotated := x.ColumnMajor(x.Product(rotation.H(), right))
	freeAllExcept(rotated)
	x.AddDiagonal(rotated, 0, true)
	found, err := hermitian.Syevd(x, rotated, x.Args.Wants("v"))
	pairs := eigenpairs{w: x.UploadValues(x.DType.Real(), found.Values)}
	if err == nil && !found.V.View.Empty() {
		pairs.v = x.Product(rotation, found.V)
	}
	return pairs, err
}
