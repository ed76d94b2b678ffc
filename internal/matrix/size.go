package matrix

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxBytes is where sizes saturate: beyond any machine, yet a hundred of them still add up within int64.
const MaxBytes = 1 << 56

// Bytes is the size of an array. It saturates, so a declared shape cannot overflow into a small size.
func Bytes(dtype DType, shape ...int) int64 { return product(int64(dtype.Size()), shape) }

func product(total int64, shape []int) int64 {
	if slices.Contains(shape, 0) {
		return 0
	}
	for _, n := range shape {
		if int64(n) > MaxBytes/total {
			return MaxBytes
		}
		total *= int64(n)
	}
	return total
}

// FormatBytes gives a size for a message, such as "1.5 GiB".
func FormatBytes(n int64) string {
	if n >= MaxBytes {
		return "over 64 PiB"
	}
	units := []string{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"}
	value, unit := float64(n), 0
	for ; value >= 1024; unit++ {
		value /= 1024
	}
	number := strings.TrimRight(strings.TrimRight(strconv.FormatFloat(value, 'f', 2, 64), "0"), ".")
	return fmt.Sprintf("%s %s", number, units[unit])
}
