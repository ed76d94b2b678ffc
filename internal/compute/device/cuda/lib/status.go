package lib

import (
	"fmt"

	"github.com/linalgd/linalgd/internal/problem"
)

// Status is what a library call returns. Zero is success in every library.
type Status interface {
	~int32
	describe() (library, prefix string, names map[int32]string)
}

// The statuses of cuBLAS, cuSOLVER and NVRTC. Their names are listed here, so printing one needs no library.
type (
	BLASStatus   int32
	SolverStatus int32
	NVRTCStatus  int32
)

// Check describes a call that failed, and returns nil for one that did not. args alternate names and values.
func Check[S Status](call string, status S, args ...any) *problem.Call {
	if status == 0 {
		return nil
	}
	library, prefix, names := status.describe()
	name, known := names[int32(status)]
	if !known {
		name = fmt.Sprint(int32(status))
	}
	return &problem.Call{Library: library, Call: call, Status: prefix + name, StatusCode: int(status), Args: Args(args...)}
}

// Args pairs up alternating names and values.
func Args(args ...any) map[string]any {
	if len(args) == 0 {
		return nil
	}
	named := make(map[string]any, len(args)/2)
	for i := 0; i+1 < len(args); i += 2 {
		named[fmt.Sprint(args[i])] = args[i+1]
	}
	return named
}

func (BLASStatus) describe() (string, string, map[int32]string) {
	return "cublas", "CUBLAS_STATUS_", map[int32]string{
		1: "NOT_INITIALIZED", 3: "ALLOC_FAILED", 7: "INVALID_VALUE", 8: "ARCH_MISMATCH", 11: "MAPPING_ERROR",
		13: "EXECUTION_FAILED", 14: "INTERNAL_ERROR", 15: "NOT_SUPPORTED", 16: "LICENSE_ERROR",
	}
}

func (SolverStatus) describe() (string, string, map[int32]string) {
	return "cusolver", "CUSOLVER_STATUS_", map[int32]string{
		1: "NOT_INITIALIZED", 2: "ALLOC_FAILED", 3: "INVALID_VALUE", 4: "ARCH_MISMATCH", 5: "MAPPING_ERROR",
		6: "EXECUTION_FAILED", 7: "INTERNAL_ERROR", 8: "MATRIX_TYPE_NOT_SUPPORTED", 9: "NOT_SUPPORTED",
		10: "ZERO_PIVOT", 11: "INVALID_LICENSE", 31: "INVALID_WORKSPACE",
	}
}

func (NVRTCStatus) describe() (string, string, map[int32]string) {
	return "nvrtc", "NVRTC_ERROR_", map[int32]string{
		1: "OUT_OF_MEMORY", 2: "PROGRAM_CREATION_FAILURE", 3: "INVALID_INPUT", 4: "INVALID_PROGRAM", 5: "INVALID_OPTION",
		6: "COMPILATION", 7: "BUILTIN_OPERATION_FAILURE", 11: "INTERNAL_ERROR",
	}
}
