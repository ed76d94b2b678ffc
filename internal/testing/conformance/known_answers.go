package conformance

import (
	"math"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
	"github.com/linalgd/linalgd/internal/testing/optest"
)

var (
	onlyFloat64 = []array.DType{array.Float64}
	onlyReal    = []array.DType{array.Float32, array.Float64}
)

// knownAnswers lists small calls whose outputs are exact.
func knownAnswers() []optest.Case {
	return []optest.Case{
		{Call: "potrf", In: literals{"4 2; 2 10"}, Out: literals{"2 0; 1 3"}, Reports: "info=0 logdet=3.5835 sign=(1+0i) warnings=[]"},
		{Call: "potrf?uplo=lower", In: literals{"4 100; 2 10"}, Out: literals{"2 0; 1 3"}},
		{Call: "potrf?uplo=lower", In: literals{"4 NaN; 2 10"}, Out: literals{"2 0; 1 3"}},
		{Call: "potrf?uplo=upper", In: literals{"4 2; Inf 10"}, Out: literals{"2 1; 0 3"}},
		{Call: "potrf", In: literals{"4 2.0000000000000004; 2 10"}, Out: literals{"2 0; 1 3"}},
		{Call: "potrf", In: literals{"4 2; 2.0000000000000004 10"}, Reports: "info=0"},
		{Call: "potrf", In: literals{"4+1e-17i 0; 0 9"}, Out: literals{"2 0; 0 3"}},
		{Call: "potrf?uplo=lower", In: literals{"4+3i 0; 0 9"}, Out: literals{"2 0; 0 3"}},
		{Call: "potrf", In: literals{"4 -2i; 2i 10"}, Out: literals{"2 0; 1i 3"}},
		{Call: "potrf?uplo=upper", In: literals{"4 -2i; 2i 10"}, Out: literals{"2 -1i; 0 3"}},
		{Call: "potrf?shift=3", In: literals{"1 2; 2 7"}, Out: literals{"2 0; 1 3"}},
		{Call: "potrf", In: literals{"0x0"}, Out: literals{"0x0"}, Reports: "info=0 logdet=0.0000 sign=(1+0i)"},
		{Call: "potrs", In: literals{"2 0; 0 4", "4, 32"}, Out: literals{"1, 2"}},

		{
			Call: "getrf", In: literals{"1 2; 2 4"}, Out: literals{"2 4; 0.5 0", "1, 1"},
			Reports: "info=2 logdet=-Inf sign=(0+0i) warnings=[singular]",
		},
		{Call: "getrf", In: literals{"2 2 2; 2 2 2; 2 2 2"}, Out: literals{"2 2 2; 1 0 0; 1 0 0", "0, 1, 2"}, Reports: "info=2"},
		{Call: "getrf", In: literals{"0 1; 0 2"}, Out: literals{"0 1; 0 2", "0, 1"}, Reports: "info=1"},
		{Call: "getrf", In: literals{"1 3; 4 4; 2 6"}, Out: literals{"4 4; 0.5 4; 0.25 0.5", "1, 2"}, Reports: "info=0 warnings=[]"},
		{Call: "getrf", In: literals{"1 3 5; 2 4 6"}, Out: literals{"2 4 6; 0.5 1 2", "1, 1"}},
		{Call: "getrf", In: literals{"0 1; 2 0"}, Out: literals{"2 0; 0 1", "1, 1"}, Reports: "logdet=0.6931 sign=(-1+0i)"},
		{Call: "getrf", In: literals{"0 1i; 2 0"}, Reports: "logdet=0.6931 sign=(0-1i)"},
		{Call: "getrf", In: literals{"1e308 1e308; -1e308 1e308"}, Reports: "warnings=[overflow not_verified]", DTypes: onlyFloat64},
		{Call: "getrs", In: literals{"4 4; 0.5 4", "1, 1", "14, 12"}, Out: literals{"1, 2"}},
		{Call: "gesv", In: literals{"2 0; 0 4", "2+2i, 8i"}, Out: literals{"1+1i, 2i"}, Reports: "rcond=0.5 warnings=[]"},
		{
			Call: "gesv?check_condition=false", In: literals{"1 0; 0 1e-20", "1, 0"}, Out: literals{"1, 0"},
			Reports: "rcond=none warnings=[]",
		},
		{Call: "gesv", In: literals{"1 0; 0 1e-20", "1, 0"}, Out: literals{"1, 0"}, Reports: "rcond=1e-20 warnings=[ill_conditioned]"},
		{Call: "posv", In: literals{"1 0; 0 1e-20", "1, 0"}, Out: literals{"1, 0"}, Reports: "rcond=1e-20 warnings=[ill_conditioned]"},
		{Call: "inv", In: literals{"1 0; 0 1e-20"}, Reports: "rcond=1e-20 warnings=[ill_conditioned]"},
		{Call: "gesv", In: literals{"1e-200", "1e200,"}, Reports: "warnings=[overflow not_verified]", DTypes: onlyFloat64},
		{Call: "gesv", In: literals{"0x0", "0x3"}, Out: literals{"0x3"}, Reports: "rcond=1 warnings=[]"},
		{Call: "gesv", In: literals{"2 0; 0 4", "2x0"}, Out: literals{"2x0"}},
		{Call: "inv", In: literals{"0 2; 4 0"}, Out: literals{"0 0.25; 0.5 0"}, Reports: "rcond=0.5 sign=(-1+0i)"},
		{Call: "trsm", In: literals{"1 1; 0 1e-20", "1, 0"}, Out: literals{"1, 0"}, Reports: "rcond=none warnings=[]"},
		{
			Call: "trsm?check_condition=true", In: literals{"1 1; 0 1e-20", "1, 0"}, Out: literals{"1, 0"},
			Reports: "rcond=5e-21 warnings=[ill_conditioned]",
		},
		{
			Call: "trsm?check_condition=true&report_rcond=false", In: literals{"1 1; 0 1e-20", "1, 0"},
			Reports: "rcond=none warnings=[ill_conditioned]",
		},
		{
			Call: "trsm?check_condition=true&uplo=lower&unit_diagonal=true", In: literals{"NaN NaN; 3 NaN", "1, 5"},
			Reports: "rcond=0.0625 warnings=[]",
		},
		{Call: "trsm?check_condition=true", In: literals{"0x0", "0x3"}, Out: literals{"0x3"}, Reports: "rcond=1 warnings=[]"},
		{Call: "trsm?unit_diagonal=true", In: literals{"0 0; 3 0", "1, 5"}, Out: literals{"1, 2"}},

		{Call: "gemm", In: literals{"2x0", "0x2"}, Out: literals{"0 0; 0 0"}},
		{Call: "gemm?beta=2", In: literals{"2x0", "0x2", "1 2; 3 4"}, Out: literals{"2 4; 6 8"}},
		{Call: "gemm", In: literals{"0x2", "2x3"}, Out: literals{"0x3"}},
		{Call: "gemm?beta=0", In: literals{"1 2; 3 4", "1 0; 0 1", "NaN NaN; NaN NaN"}, Out: literals{"1 2; 3 4"}},
		{Call: "gemm?alpha=0", In: literals{"NaN Inf; 3 4", "1 0; 0 NaN", "1 2; 3 4"}, Out: literals{"1 2; 3 4"}},
		{Call: "gemm", In: literals{"0 1", "NaN; 1"}, Out: literals{"NaN"}},
		{Call: "gemm", In: literals{"NaN 1", "0; 1"}, Out: literals{"NaN"}},
		{Call: "gemm", In: literals{"Inf 1; 1 1", "0 1; 1 1"}, Out: literals{"NaN Inf; 1 2"}, DTypes: onlyReal},
		{Call: "gemm", In: literals{"1", "1", "Inf"}, Out: literals{"Inf"}},
		{Call: "gemm?beta=2", In: literals{"1", "1", "Inf"}, Out: literals{"Inf"}},
		{Call: "gemm?transa=t", In: literals{"1 1; 1 1", "1 1; 1 1", "Inf 0; 0 -Inf"}, Out: literals{"Inf 2; 2 -Inf"}},
		{Call: "gemm?transb=c", In: literals{"1 1; 1 1", "1 1; 1 1", "Inf 0; 0 -Inf"}, Out: literals{"Inf 2; 2 -Inf"}},
		{Call: "gemm", In: literals{"1e200", "1e200"}, Out: literals{"Inf"}, DTypes: onlyFloat64},
		{Call: "gemm", In: literals{"1 2; 3 4", "1, 1"}, Out: literals{"3, 7"}},
		{Call: "gemm", In: literals{"1, 1", "1 2; 3 4", "1, 2"}, Out: literals{"5, 8"}},
		{Call: "gemm", In: literals{"1, 2", "3, 4"}, Out: literals{"=11"}},
		{Call: "gemm?transa=c&transb=t", In: literals{"1i, 2", "1i, 4", "=1"}, Out: literals{"=10"}},
		{Call: "gemm?transb=c", In: literals{"1 2; 3 4", "1i, 0"}, Out: literals{"-1i, -3i"}},
		{Call: "gemm?diagonal=true", In: literals{"2x0", "0x3", "5, 6"}, Out: literals{"5, 6"}},
		{Call: "gemm?diagonal=true", In: literals{"0 1", "NaN; 1"}, Out: literals{"NaN,"}},
		{Call: "add?transa=c", In: literals{"1i 2 Inf"}, Out: literals{"-1i; 2; Inf"}},
		{Call: "add?alpha=0", In: literals{"NaN 1", "1 2"}, Out: literals{"1 2"}},
		{Call: "add?beta=0&alpha=2", In: literals{"1 2", "NaN NaN"}, Out: literals{"2 4"}},
		{Call: "add?beta=0&alpha=0", In: literals{"NaN 2", "NaN NaN"}, Out: literals{"0 0"}},
		{Call: "add?beta=-1&transa=t", In: literals{"1, NaN", "3, 4"}, Out: literals{"-2, NaN"}},
		{Call: "add?alpha=1-2j", In: literals{"1, 2"}, Out: literals{"1-2i, 2-4i"}},
	}
}

func testKnownAnswers(t *testing.T, b Backend) {
	s := b.open(t)
	nans := reference.Build(64, 64, func(int, int) complex128 { return complex(math.NaN(), 0) }).Array(array.Float64, false)
	for _, c := range knownAnswers() {
		for _, layout := range optest.Layouts(c.DTypes, c.In) {
			// This job leaves NaN in the memory that the next one is given, so a read of unwritten memory shows.
			s.MustCall("add", nans)
			s.ExpectIn(layout, c)
		}
	}
}
