package array

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxBytes caps every computed size. It is more than any machine has, yet a hundred such sizes add up within int64.
const MaxBytes = 1 << 56

// Bytes is the size of an array. It saturates, so a declared shape cannot overflow into a small size.
func Bytes(dtype DType, shape ...int) int64 { return product(int64(dtype.Size()), shape) }

// product multiplies total by every length, and stops at MaxBytes.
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

var sizePattern = regexp.MustCompile(`(?i)^([0-9.]+) ?(?:([kmgt])(i?))?b?$`)

// ParseBytes reads a positive size, such as 2GiB or 500MB.
func ParseBytes(text string) (int64, error) {
	parts := sizePattern.FindStringSubmatch(text)
	if parts == nil {
		return 0, errors.New("want a size such as 512MiB or 2GiB")
	}
	bytes, err := strconv.ParseFloat(parts[1], 64)
	step := 1000.0
	if parts[3] != "" {
		step = 1024
	}
	for range strings.Index(" kmgt", strings.ToLower(parts[2])) {
		bytes *= step
	}
	if err != nil || bytes < 1 || bytes > 1<<50 {
		return 0, errors.New("want a size from 1 byte to 1024TiB, such as 2GiB")
	}
	return int64(bytes), nil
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
