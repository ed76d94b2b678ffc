//go:build cuda

package cuda

// device.Decompositions is cuSOLVER's. device.BatchedDecompositions is in batched_decompositions.cu.

import (
	"slices"

	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
	"github.com/linalgd/linalgd/internal/problem"
)

func (*stream) FavorsProducts() bool { return true }

// addressOrNull is for an output that is empty if it is not wanted.
func addressOrNull(v device.View) lib.Pointer {
	if v.Empty() {
		return 0
	}
	return address(v)
}

// job is the cusolverEigMode_t that says whether to compute vectors.
func job(vectors bool) int32 { return int32(flag(vectors)) }

// callDecomposition is callSolver with a workspace of zeros. These routines read parts of it before they have written them, and what
// they find must not differ between runs. Geqrf's tau and Geev's v are cleared for the same reason.
func (s *stream) callDecomposition(call string, a device.View, info *int, args []any, size, run func(*solverMemory) lib.SolverStatus) {
	s.callSolver(call, a, nil, info, args, size, func(w *solverMemory) lib.SolverStatus {
		s.zero(w.device, w.deviceBytes)
		return run(w)
	})
}

func (s *stream) Geqrf(a, tau device.View) {
	dtype, info := lib.DataType(a.DType), 0
	s.Fill(tau, device.Full, 0)
	s.callDecomposition("cusolverDnXgeqrf", a, &info, []any{"dtype", a.DType, "m", a.Rows, "n", a.Cols, "lda", a.Stride},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.GeqrfBufferSize(s.solver, s.params, a.Rows, a.Cols, dtype, address(a), a.Stride, dtype, address(tau), dtype,
				&w.deviceBytes, &w.hostBytes)
		},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.Geqrf(s.solver, s.params, a.Rows, a.Cols, dtype, address(a), a.Stride, dtype, address(tau), dtype,
				w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
		})
}

func (s *stream) Syevd(a, values device.View, vectors bool, info *int) {
	n, dtype, realType := a.Rows, lib.DataType(a.DType), lib.DataType(values.DType)
	s.callDecomposition("cusolverDnXsyevd", a, info, []any{"dtype", a.DType, "jobz", job(vectors), "n", n},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.SyevdBufferSize(s.solver, s.params, job(vectors), lib.FillLower, n, dtype, address(a), n,
				realType, address(values), dtype, &w.deviceBytes, &w.hostBytes)
		},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.Syevd(s.solver, s.params, job(vectors), lib.FillLower, n, dtype, address(a), n,
				realType, address(values), dtype, w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
		})
}

func (s *stream) Syevdx(a, values, v device.View, first int, info *int) {
	n, dtype, realType := a.Rows, lib.DataType(a.DType), lib.DataType(values.DType)
	// The library counts from 1. It does not read the bounds on the values, and sets found before it returns.
	low, high, unusedBound, found := first+1, first+v.Cols, scalar(values.DType, 0), new(int)
	s.callDecomposition("cusolverDnXsyevdx", a, info, []any{"dtype", a.DType, "n", n, "il", low, "iu", high},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.SyevdxBufferSize(s.solver, s.params, job(true), lib.RangeByIndex, lib.FillLower, n, dtype, address(a), n,
				unusedBound, unusedBound, low, high, found, realType, address(values), dtype, &w.deviceBytes, &w.hostBytes)
		},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.Syevdx(s.solver, s.params, job(true), lib.RangeByIndex, lib.FillLower, n, dtype, address(a), n,
				unusedBound, unusedBound, low, high, found, realType, address(values), dtype,
				w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
		})
	s.Copy(v, a.Slice(0, 0, n, v.Cols))
}

func (s *stream) Gesvd(a, values, u, vh device.View, info *int) {
	n, dtype, realType, vectors := a.Rows, lib.DataType(a.DType), lib.DataType(values.DType), int8('S')
	if u.Empty() {
		vectors = 'N'
	}
	s.callDecomposition("cusolverDnXgesvd", a, info, []any{"dtype", a.DType, "job", string(rune(vectors)), "n", n},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.GesvdBufferSize(s.solver, s.params, vectors, vectors, n, n, dtype, address(a), n, realType, address(values),
				dtype, addressOrNull(u), n, dtype, addressOrNull(vh), n, dtype, &w.deviceBytes, &w.hostBytes)
		},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.Gesvd(s.solver, s.params, vectors, vectors, n, n, dtype, address(a), n, realType, address(values),
				dtype, addressOrNull(u), n, dtype, addressOrNull(vh), n, dtype, w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
		})
}

func (s *stream) Geev(a, values, v device.View, info *int) {
	if s.Solver.Geev == nil && !s.stopped() {
		s.err = problem.New(problem.NotInstalled, "eig on a GPU needs cuSOLVER 11.7.1 or later, but this is %s",
			s.Info().Libraries["cusolver"]).WithHint("Install CUDA 12.6 Update 2 or later, or send the job to a CPU device.")
	}
	n, dtype, complexType := a.Rows, lib.DataType(a.DType), lib.DataType(values.DType)
	s.callDecomposition("cusolverDnXgeev", a, info, []any{"dtype", a.DType, "jobvr", job(!v.Empty()), "n", n},
		func(w *solverMemory) lib.SolverStatus {
			return s.Solver.GeevBufferSize(s.solver, s.params, job(false), job(!v.Empty()), n, dtype, address(a), n,
				complexType, address(values), dtype, 0, n, dtype, addressOrNull(v), n, dtype, &w.deviceBytes, &w.hostBytes)
		},
		func(w *solverMemory) lib.SolverStatus {
			if !v.Empty() {
				s.zero(address(v), n*n*v.DType.Size())
			}
			return s.Solver.Geev(s.solver, s.params, job(false), job(!v.Empty()), n, dtype, address(a), n,
				complexType, address(values), dtype, 0, n, dtype, addressOrNull(v), n, dtype,
				w.device, w.deviceBytes, w.host, w.hostBytes, w.info)
		})
	// Its host workspace is two matrices, which is too much for a stream to keep.
	s.wait()
	s.releaseHostWorkspace()
}

// maxSharedBytes is the shared memory that a block may have on any card.
const maxSharedBytes = 48 << 10

// decompose launches a kernel of batched_decompositions.cu.
func (b batched) decompose(name string, a device.Matrix, work device.View, outputs ...[]uint64) {
	// A warp's members then take about 20 KB of shared memory, which lets a dozen warps share a multiprocessor.
	size := teamSize(work.Rows, 80)
	perBlock, inGlobal := tile/size, pointer(work)
	l := lib.Launch{Grid: [3]uint32{uint32(ceilDiv(b.count, perBlock)), 1, 1}, Block: [3]uint32{tile, 1, 1}}
	if bytes := perBlock * work.Rows * work.DType.Size(); bytes <= maxSharedBytes {
		l.SharedBytes, inGlobal = uint32(bytes), 0
	}
	params := []uint64{uint64(a.View.BatchStride), uint64(b.count), uint64(a.Trans), uint64(size), inGlobal, uint64(work.Rows)}
	b.s.launchAs(l, name, a.View, append(params, slices.Concat(outputs...)...)...)
}

// outputParams is matrixParams for an output that is empty if it is not wanted.
func outputParams(m device.Matrix) []uint64 {
	if m.View.Empty() {
		return make([]uint64, 4)
	}
	return matrixParams(m)
}

func (b batched) QR(q, r, a device.Matrix, work device.View) {
	rows, _ := r.Dims()
	b.decompose("qr_batched", a, work, outputParams(q), outputParams(r), []uint64{uint64(rows)})
}

func (b batched) Eigh(w device.View, v, a device.Matrix, work device.View) {
	b.decompose("eigh_batched", a, work, []uint64{pointer(w), uint64(w.BatchStride)}, outputParams(v))
}

func (b batched) SVD(u device.Matrix, values device.View, vh, a device.Matrix, work device.View) {
	_, cols := u.Dims()
	b.decompose("svd_batched", a, work,
		[]uint64{pointer(values), uint64(values.BatchStride)}, outputParams(u), []uint64{uint64(cols)}, outputParams(vh))
}
