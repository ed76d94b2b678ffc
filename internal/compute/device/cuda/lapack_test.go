//go:build cuda

package cuda

import (
	"fmt"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/device/cuda/lib"
)

// Whatever does not fit in the stream's scratch must be in the job's account.
func TestWorkspaceBoundsCoverWhatCuSOLVERAsksFor(t *testing.T) {
	s := openStream(t)
	var orders []int
	for n := 1; n <= 100_000; n += 1 + n/8 {
		orders = append(orders, n)
	}
	for n := 16; n <= 46000; n *= 2 {
		orders = append(orders, n-1, n, n+1)
	}
	var onDevice, onHost int
	check := func(call string, dtype array.DType, m, n int, status lib.SolverStatus, pivots int, bound int64) {
		const infoAndPadding = 260
		if need := int64(onDevice + 8*pivots + infoAndPadding); status != 0 || need > max(bound, device.ScratchBytes) {
			t.Fatalf("%s of %dx%d %s needs %d bytes, with status %d, but the bound is %d", call, m, n, dtype, need, status, bound)
		}
	}
	for _, dtype := range array.FloatTypes() {
		kind := lib.DataType(dtype)
		for _, m := range append(orders, 1_000_000, 30_000_000) {
			if m <= 100_000 {
				status := s.Solver.PotrfBufferSize(s.solver, s.params, lib.FillLower, m, kind, 0, m, kind, &onDevice, &onHost)
				check("potrf", dtype, m, m, status, 0, device.PotrfWorkspace(dtype, m))
			}
			for _, n := range append(orders, 1_000_000, 30_000_000) {
				if m*n <= s.MaxGetrfEntries() {
					status := s.Solver.GetrfBufferSize(s.solver, s.params, m, n, kind, 0, m, kind, &onDevice, &onHost)
					check("getrf", dtype, m, n, status, min(m, n), device.GetrfWorkspace(dtype, m, n))
				}
			}
		}
	}
}

func TestWorkspaceBoundsCoverTheDecompositions(t *testing.T) {
	s := openStream(t)
	var onDevice, onHost, found int
	for _, dtype := range array.FloatTypes() {
		kind, realKind, complexKind := lib.DataType(dtype), lib.DataType(dtype.Real()), lib.DataType(array.Promote(dtype, array.Complex64))
		for n := 1; n <= 70_000; n += 1 + n/8 {
			check := func(call string, status lib.SolverStatus, bound int64) {
				const infoAndPadding = 260
				if need := int64(onDevice + infoAndPadding); status != 0 || need > max(bound, device.ScratchBytes) {
					t.Errorf("%s of %s, n = %d: %d bytes, with status %d, but the bound is %d", call, dtype, n, need, status, bound)
				}
			}
			for _, m := range []int{1, n/3 + 1, n, 2 * n, 16384, 100_000, 3_000_000} {
				check(fmt.Sprint("geqrf with m = ", m), s.Solver.GeqrfBufferSize(s.solver, s.params, m, n, kind, 0, m, kind, 0, kind,
					&onDevice, &onHost), device.GeqrfWorkspace(dtype, m, n))
			}
			check("syevd", s.Solver.SyevdBufferSize(s.solver, s.params, 1, lib.FillLower, n, kind, 0, n, realKind, 0, kind,
				&onDevice, &onHost), device.SyevdWorkspace(dtype, n))
			check("syevdx", s.Solver.SyevdxBufferSize(s.solver, s.params, 1, lib.RangeByIndex, lib.FillLower, n, kind, 0, n,
				scalar(dtype, 0), scalar(dtype, 0), 1, n/4+1, &found, realKind, 0, kind, &onDevice, &onHost),
				device.SyevdWorkspace(dtype, n))
			check("gesvd", s.Solver.GesvdBufferSize(s.solver, s.params, 'S', 'S', n, n, kind, 0, n, realKind, 0, kind, 0, n,
				kind, 0, n, kind, &onDevice, &onHost), device.GesvdWorkspace(dtype, n))
			if s.Solver.Geev != nil {
				check("geev", s.Solver.GeevBufferSize(s.solver, s.params, 0, 1, n, kind, 0, n, complexKind, 0, kind, 0, n, kind, 0, n, kind,
					&onDevice, &onHost), device.GeevWorkspace(dtype, n))
			}
		}
	}
}

func TestLibraryMayAskForMoreThanTheBound(t *testing.T) {
	const n = 100
	s := openStream(t)
	bufferSize := s.Solver.PotrfBufferSize
	defer func() { s.Solver.PotrfBufferSize = bufferSize }()
	s.Solver.PotrfBufferSize = func(h, params lib.Handle, uplo int32, n int, dtype int32, a lib.Pointer, lda int, compute int32,
		onDevice, onHost *int,
	) lib.SolverStatus {
		defer func() { *onDevice += 10 * device.ScratchBytes }()
		return bufferSize(h, params, uplo, n, dtype, a, lda, compute, onDevice, onHost)
	}

	a := device.NewView(s.Alloc(array.Bytes(array.Float64, n, n)), array.Float64, n, n)
	defer s.Free(a.Buffer)
	s.Fill(a, device.Full, 0)
	s.AddDiagonal(a, 9, false)
	var info int
	var factor device.ScanResult
	s.Potrf(a, &info)
	s.Scan(a.Matrix(), device.Lower, &factor)
	if err := s.Sync(); err != nil || info != 0 || factor != (device.ScanResult{MaxAbs: 3, NonZero: device.Diagonal}) {
		t.Errorf("got info %d and %+v, or %v", info, factor, err)
	}
}
