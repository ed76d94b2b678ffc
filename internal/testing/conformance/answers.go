package conformance

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/reference"
)

var (
	onlyFloat64 = []array.DType{array.Float64}
	onlyReal    = []array.DType{array.Float32, array.Float64}
)

// answer is a small input whose outputs are exact in every dtype, unless it names some.
type answer struct {
	call    string
	in, out []literal
	// findings lists what the job must report, among what summarize gives.
	findings string
	dtypes   []array.DType
}

type of = []literal

func answers() []answer {
	return []answer{
		{call: "potrf", in: of{"4 2; 2 10"}, out: of{"2 0; 1 3"}, findings: "info=0 logdet=3.5835 sign=(1+0i) warnings=[]"},
		{call: "potrf?uplo=lower", in: of{"4 100; 2 10"}, out: of{"2 0; 1 3"}},
		{call: "potrf?uplo=lower", in: of{"4 NaN; 2 10"}, out: of{"2 0; 1 3"}},
		{call: "potrf?uplo=upper", in: of{"4 2; Inf 10"}, out: of{"2 1; 0 3"}},
		{call: "potrf", in: of{"4 2.0000000000000004; 2 10"}, out: of{"2 0; 1 3"}},
		{call: "potrf", in: of{"4 2; 2.0000000000000004 10"}, findings: "info=0"},
		{call: "potrf", in: of{"4+1e-17i 0; 0 9"}, out: of{"2 0; 0 3"}},
		{call: "potrf?uplo=lower", in: of{"4+3i 0; 0 9"}, out: of{"2 0; 0 3"}},
		{call: "potrf", in: of{"4 -2i; 2i 10"}, out: of{"2 0; 1i 3"}},
		{call: "potrf?uplo=upper", in: of{"4 -2i; 2i 10"}, out: of{"2 -1i; 0 3"}},
		{call: "potrf?shift=3", in: of{"1 2; 2 7"}, out: of{"2 0; 1 3"}},
		{call: "potrf", in: of{"0x0"}, out: of{"0x0"}, findings: "info=0 logdet=0.0000 sign=(1+0i)"},
		{call: "potrs", in: of{"2 0; 0 4", "4, 32"}, out: of{"1, 2"}},

		{call: "getrf", in: of{"1 2; 2 4"}, out: of{"2 4; 0.5 0", "1, 1"}, findings: "info=2 logdet=-Inf sign=(0+0i) warnings=[singular]"},
		{call: "getrf", in: of{"2 2 2; 2 2 2; 2 2 2"}, out: of{"2 2 2; 1 0 0; 1 0 0", "0, 1, 2"}, findings: "info=2"},
		{call: "getrf", in: of{"0 1; 0 2"}, out: of{"0 1; 0 2", "0, 1"}, findings: "info=1"},
		{call: "getrf", in: of{"1 3; 4 4; 2 6"}, out: of{"4 4; 0.5 4; 0.25 0.5", "1, 2"}, findings: "info=0 warnings=[]"},
		{call: "getrf", in: of{"1 3 5; 2 4 6"}, out: of{"2 4 6; 0.5 1 2", "1, 1"}},
		{call: "getrf", in: of{"0 1; 2 0"}, out: of{"2 0; 0 1", "1, 1"}, findings: "logdet=0.6931 sign=(-1+0i)"},
		{call: "getrf", in: of{"0 1i; 2 0"}, findings: "logdet=0.6931 sign=(0-1i)"},
		{call: "getrf", in: of{"1e308 1e308; -1e308 1e308"}, findings: "warnings=[overflow not_verified]", dtypes: onlyFloat64},
		{call: "getrs", in: of{"4 4; 0.5 4", "1, 1", "14, 12"}, out: of{"1, 2"}},
		{call: "gesv", in: of{"2 0; 0 4", "2+2i, 8i"}, out: of{"1+1i, 2i"}, findings: "rcond=0.5 warnings=[]"},
		{call: "gesv?check_condition=false", in: of{"1 0; 0 1e-20", "1, 0"}, out: of{"1, 0"}, findings: "rcond=none warnings=[]"},
		{call: "gesv", in: of{"1 0; 0 1e-20", "1, 0"}, out: of{"1, 0"}, findings: "rcond=1e-20 warnings=[ill_conditioned]"},
		{call: "posv", in: of{"1 0; 0 1e-20", "1, 0"}, out: of{"1, 0"}, findings: "rcond=1e-20 warnings=[ill_conditioned]"},
		{call: "inv", in: of{"1 0; 0 1e-20"}, findings: "rcond=1e-20 warnings=[ill_conditioned]"},
		{call: "gesv", in: of{"1e-200", "1e200,"}, findings: "warnings=[overflow not_verified]", dtypes: onlyFloat64},
		{call: "gesv", in: of{"0x0", "0x3"}, out: of{"0x3"}, findings: "rcond=1 warnings=[]"},
		{call: "gesv", in: of{"2 0; 0 4", "2x0"}, out: of{"2x0"}},
		{call: "inv", in: of{"0 2; 4 0"}, out: of{"0 0.25; 0.5 0"}, findings: "rcond=0.5 sign=(-1+0i)"},
		{call: "trsm", in: of{"1 1; 0 1e-20", "1, 0"}, out: of{"1, 0"}, findings: "rcond=none warnings=[]"},
		{call: "trsm?check_condition=true", in: of{"1 1; 0 1e-20", "1, 0"}, out: of{"1, 0"}, findings: "rcond=5e-21 warnings=[ill_conditioned]"},
		{call: "trsm?check_condition=true&report_rcond=false", in: of{"1 1; 0 1e-20", "1, 0"}, findings: "rcond=none warnings=[ill_conditioned]"},
		{call: "trsm?check_condition=true&uplo=lower&unit_diagonal=true", in: of{"NaN NaN; 3 NaN", "1, 5"}, findings: "rcond=0.0625 warnings=[]"},
		{call: "trsm?check_condition=true", in: of{"0x0", "0x3"}, out: of{"0x3"}, findings: "rcond=1 warnings=[]"},
		{call: "trsm?unit_diagonal=true", in: of{"0 0; 3 0", "1, 5"}, out: of{"1, 2"}},

		{call: "gemm", in: of{"2x0", "0x2"}, out: of{"0 0; 0 0"}},
		{call: "gemm?beta=2", in: of{"2x0", "0x2", "1 2; 3 4"}, out: of{"2 4; 6 8"}},
		{call: "gemm", in: of{"0x2", "2x3"}, out: of{"0x3"}},
		{call: "gemm?beta=0", in: of{"1 2; 3 4", "1 0; 0 1", "NaN NaN; NaN NaN"}, out: of{"1 2; 3 4"}},
		{call: "gemm?alpha=0", in: of{"NaN Inf; 3 4", "1 0; 0 NaN", "1 2; 3 4"}, out: of{"1 2; 3 4"}},
		{call: "gemm", in: of{"0 1", "NaN; 1"}, out: of{"NaN"}},
		{call: "gemm", in: of{"NaN 1", "0; 1"}, out: of{"NaN"}},
		{call: "gemm", in: of{"Inf 1; 1 1", "0 1; 1 1"}, out: of{"NaN Inf; 1 2"}, dtypes: onlyReal},
		{call: "gemm", in: of{"1", "1", "Inf"}, out: of{"Inf"}},
		{call: "gemm?beta=2", in: of{"1", "1", "Inf"}, out: of{"Inf"}},
		{call: "gemm?transa=t", in: of{"1 1; 1 1", "1 1; 1 1", "Inf 0; 0 -Inf"}, out: of{"Inf 2; 2 -Inf"}},
		{call: "gemm?transb=c", in: of{"1 1; 1 1", "1 1; 1 1", "Inf 0; 0 -Inf"}, out: of{"Inf 2; 2 -Inf"}},
		{call: "gemm", in: of{"1e200", "1e200"}, out: of{"Inf"}, dtypes: onlyFloat64},
		{call: "gemm", in: of{"1 2; 3 4", "1, 1"}, out: of{"3, 7"}},
		{call: "gemm", in: of{"1, 1", "1 2; 3 4", "1, 2"}, out: of{"5, 8"}},
		{call: "gemm", in: of{"1, 2", "3, 4"}, out: of{"=11"}},
		{call: "gemm?transa=c&transb=t", in: of{"1i, 2", "1i, 4", "=1"}, out: of{"=10"}},
		{call: "gemm?transb=c", in: of{"1 2; 3 4", "1i, 0"}, out: of{"-1i, -3i"}},
		{call: "gemm?diagonal=true", in: of{"2x0", "0x3", "5, 6"}, out: of{"5, 6"}},
		{call: "gemm?diagonal=true", in: of{"0 1", "NaN; 1"}, out: of{"NaN,"}},
		{call: "add?transa=c", in: of{"1i 2 Inf"}, out: of{"-1i; 2; Inf"}},
		{call: "add?alpha=0", in: of{"NaN 1", "1 2"}, out: of{"1 2"}},
		{call: "add?beta=0&alpha=2", in: of{"1 2", "NaN NaN"}, out: of{"2 4"}},
		{call: "add?beta=0&alpha=0", in: of{"NaN 2", "NaN NaN"}, out: of{"0 0"}},
		{call: "add?beta=-1&transa=t", in: of{"1, NaN", "3, 4"}, out: of{"-2, NaN"}},
		{call: "add?alpha=1-2j", in: of{"1, 2"}, out: of{"1-2i, 2-4i"}},
	}
}

func summarize(r result) string {
	var words []string
	if r.Findings.Info != nil {
		words = append(words, fmt.Sprintf("info=%d", *r.Findings.Info))
	}
	if r.Findings.LogDet != nil {
		words = append(words, fmt.Sprintf("logdet=%.4f sign=%v", *r.Findings.LogDet, r.Findings.Sign.Value+0))
	}
	if r.Findings.RCond != nil {
		words = append(words, fmt.Sprintf("rcond=%.3g", *r.Findings.RCond))
	} else {
		words = append(words, "rcond=none")
	}
	var codes []string
	for _, w := range r.Warnings {
		codes = append(codes, w.Code)
	}
	return fmt.Sprintf(" %s warnings=%v ", strings.Join(words, " "), codes)
}

func testKnownAnswers(t *testing.T, b Backend) {
	s := b.open(t)
	dirt := reference.Build(64, 64, func(int, int) complex128 { return complex(math.NaN(), 0) }).Array(array.Float64, false)
	for _, a := range answers() {
		for _, l := range layouts(a.dtypes, a.in) {
			// The job then finds NaN in the memory that it is given.
			s.must("add", dirt)
			r, err := s.call(a.call, l.arrays(a.in)...)
			if err != nil {
				t.Errorf("%s %q %v: %v", a.call, a.in, l, err)
				continue
			}
			for i, want := range a.out {
				if got := r.outputs[i]; !want.matches(got) {
					t.Errorf("%s %q %v: got %s %v, want %s", a.call, a.in, l, got.Spec, reference.FromArray(got).Data, want)
				}
			}
			for want := range strings.FieldsSeq(a.findings) {
				if got := summarize(r); !strings.Contains(got, " "+want+" ") {
					t.Errorf("%s %q %v: got%s, want %s", a.call, a.in, l, got, want)
				}
			}
		}
	}
}
