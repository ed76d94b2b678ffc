package svd

// The SVD of a square matrix has three methods. Each device tries its fastest first:
//
//   - the library's gesvd, which starts from a bidiagonal form, and is slow on a GPU;
//   - a polar decomposition, followed by the eigenvectors of its Hermitian factor, in polar.go;
//   - for the values alone, the eigenvalues ±s of the Jordan–Wielandt matrix [0 aᴴ; a 0].

import (
	"math"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/internal/hermitian"
	"github.com/linalgd/linalgd/kernels/internal/scaled"
	"github.com/linalgd/linalgd/kernels/internal/validate"
)

// The orders up to which each method is the fastest on a GPU. Where the two-stage eigensolver applies, Jordan–Wielandt's
// method is the fastest at larger orders too.
const maxGesvdOrder, maxJordanWielandtOrder = 64, 512

// SquareFlops counts LAPACK's operations at order n.
func SquareFlops(n int, vectors bool) float64 {
	if vectors {
		return 21 * math.Pow(float64(n), 3)
	}
	return 8 * math.Pow(float64(n), 3) / 3
}

// SquareWorkspace is the most memory that Square holds at order n, the factors included.
func SquareWorkspace(args op.Args, n int, vectors bool) int64 {
	matrices := 1
	if vectors {
		matrices = 3
	}
	bytes := max(args.Bytes(matrices, n, n)+device.GesvdWorkspace(args.DType, n), polarWorkspace(args, n))
	if !vectors {
		solving := hermitian.TwoStageWorkspace(args, 2*n, false)
		if n <= maxJordanWielandtOrder {
			solving = hermitian.Workspace(args, 2*n)
		}
		bytes = max(bytes, args.Bytes(2*n, 2*n)+solving)
	}
	return bytes + args.Bytes(4, n)
}

// Square factors a, which is not empty, and calls use, which is to check the factors. If they fail that, use gets another method's.
func Square(x *op.Exec, a scaled.Matrix, vectors bool, use func(Factors) error) error {
	method := func(name string, factor func(*op.Exec, scaled.Matrix, bool) (Factors, error)) op.Method {
		return op.Method{Name: name, Run: func() error {
			freeAllExcept := x.Scope()
			f, err := factor(x, a, vectors)
			if err != nil {
				return err
			}
			freeAllExcept(f.U.View, f.S, f.VH.View)
			return use(f)
		}}
	}
	library, polar, rotated := method("gesvd", byGesvd), method("polar", byPolar), method("rotated_polar", byRotatedPolar)
	jordanWielandt := method("jordan_wielandt", byJordanWielandt)
	switch n, _ := a.Dims(); {
	case n <= maxGesvdOrder || !x.FavorsProducts():
		return x.Try(library, rotated)
	case n <= maxJordanWielandtOrder && !vectors:
		return x.Try(jordanWielandt, library)
	case !vectors && hermitian.PrefersTwoStage(x, 2*n, false):
		return x.Try(jordanWielandt, polar, rotated, library)
	default:
		return x.Try(polar, rotated, library)
	}
}

func byGesvd(x *op.Exec, a scaled.Matrix, vectors bool) (Factors, error) {
	n, _ := a.Dims()
	f := Factors{S: x.NewOf(x.DType.Real(), n, 1), fromBidiagonal: true}
	if vectors {
		f.U, f.VH = x.New(n, n).Matrix(), x.New(n, n).Matrix()
	}
	var info int
	x.Gesvd(a.Copy(x), f.S, f.U.View, f.VH.View, &info)
	return f, validate.Converged(x, "gesvd", &info)
}

func byJordanWielandt(x *op.Exec, a scaled.Matrix, _ bool) (Factors, error) {
	n, _ := a.Dims()
	lower := x.New(2*n, 2*n)
	x.Fill(lower, device.Full, 0)
	x.Geam(lower.Slice(n, 0, n, n), complex(a.Scale, 0), a.Source, 0, device.Matrix{})
	found, err := hermitian.Solve(x, lower, false)
	if err != nil {
		return Factors{}, err
	}
	s := make([]float64, n)
	for i := range s {
		s[i] = (found.Values[2*n-1-i] - found.Values[i]) / 2
	}
	return Factors{S: x.UploadValues(x.DType.Real(), s)}, nil
}
