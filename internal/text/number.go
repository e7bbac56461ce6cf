package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ParseFloat reads one finite decimal number. A comma stands for the point, except where it could as
// well separate thousands ("1,000"), which is refused.
func ParseFloat(s string) (float64, error) {
	s = Trim(s)
	plain := strings.ReplaceAll(s, "\u2212", "-")
	if whole, fraction, found := strings.Cut(plain, ","); found {
		digits := strings.TrimLeft(whole, "+-")
		if len(fraction) == 3 && len(digits) >= 1 && len(digits) <= 3 && digits[0] != '0' && allDigits(digits+fraction) {
			return 0, fmt.Errorf("%q could mean %s.%s or %s%s: write one of those", s, whole, fraction, whole, fraction)
		}
		plain = whole + "." + fraction
	}
	value, err := strconv.ParseFloat(plain, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) || strings.ContainsAny(plain, "xX_") {
		return 0, fmt.Errorf("%.40q is not a number", s)
	}
	return value, nil
}

// ParseInt reads one whole number that fits 32 bits. It also takes "3.0" and "1e4".
func ParseInt(s string) (int, error) {
	value, err := ParseFloat(s)
	switch {
	case err != nil:
		return 0, err
	case value != math.Trunc(value):
		return 0, fmt.Errorf("%.40q is not a whole number", Trim(s))
	case math.Abs(value) > math.MaxInt32:
		return 0, fmt.Errorf("%.40q is too large", Trim(s))
	}
	return int(value), nil
}

func allDigits(s string) bool { return strings.Trim(s, "0123456789") == "" }
