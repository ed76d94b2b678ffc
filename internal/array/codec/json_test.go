package codec

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"
)

func typed(dtype, values string) string {
	return fmt.Sprintf(`{"dtype":%q,"data":[%s]}`, dtype, values)
}

func TestJSONIntegersMustFitTheirType(t *testing.T) {
	one := big.NewInt(1)
	for _, dtype := range strings.Fields("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64") {
		bits := uint(1)
		_, _ = fmt.Sscan(strings.TrimLeft(dtype, "uint"), &bits)
		lowest, above := new(big.Int), new(big.Int).Lsh(one, bits)
		if dtype[0] == 'i' {
			lowest.Neg(above.Rsh(above, 1))
		}
		highest, below := new(big.Int).Sub(above, one), new(big.Int).Sub(lowest, one)
		for _, tail := range []string{"", ".0", "e0", ".000000000000000000000"} {
			want := fmt.Sprintf("2-vector %s [%d %d]", dtype, lowest, highest)
			expect(t, [][2]string{{typed(dtype, fmt.Sprint(lowest, tail, ",", highest, tail)), want}})
		}
		for _, invalid := range []string{
			above.String(), below.String(), below.String() + ".0", highest.String() + ".5", "0.5", "1.00000000000000000001",
			"0.99999999999999999999", "1e-400", "1e20", "NaN", `"Infinity"`, "-Infinity",
		} {
			want := fmt.Sprintf("bad_format line=1 row=1: ...is not a whole number from %d to %d, as %s needs", lowest, highest, dtype)
			expect(t, [][2]string{{typed(dtype, "1,"+invalid), want}})
		}
	}
	expect(t, [][2]string{
		{typed("uint8", "-1,300"), `bad_format line=1 row=0: ..."-1"`},
		{typed("bool", "true,false,-0,0e5,10e-1"), "5-vector bool [1 0 0 0 1]"},
		{typed("uint64", "9999999999999999999,1.8e19"), "2-vector uint64 [9999999999999999999 18000000000000000000]"},
	})
}

func TestJSONFloatsMustFitTheirType(t *testing.T) {
	expect(t, [][2]string{
		{typed("float16", `0.1,65519.9,2049,2051,4e-8,2e-8,"-Infinity",NaN`),
			"8-vector float32 [0.0999755859375 65504 2048 2052 5.960464477539063e-08 0 -Inf NaN]"},
		{typed("float16", "65520"), "bad_format line=1 row=0: ...too large for float16"},
		{typed("float16", "-1e30"), "bad_format line=1 row=0: ...too large for float16"},
		{typed("float32", "3.4028235e38"), fmt.Sprintf("1-vector float32 [%v]", math.MaxFloat32)},
		{typed("float32", "-3.4028236e38"), "bad_format line=1 row=0: ...too large for float32"},
		{`{"dtype":"complex64","data":[1],"imag":[1e39]}`, "bad_format line=1 row=0: ...too large for complex64"},
		{`{"dtype":"int8","data":[1],"imag":[0]}`, "bad_format: imag is given..."},
	})
	for bits := uint16(0); bits < 0x7c00; bits++ {
		want := decodeFloat16(bits)
		if got, overflows := roundToFloat16(want * (1 + 0x1p-13)); got != want || overflows {
			t.Fatalf("a number near %v gave %v, overflows=%v", want, got, overflows)
		}
	}
}
