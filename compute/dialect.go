package compute

import (
	"fmt"
	"strings"
)

// Dialect names the Darknet whose behaviour is followed where the two differ by design.
type Dialect string

// The dialects. The empty Dialect means that none was chosen yet.
const (
	PJReddie Dialect = "pjreddie"
	AlexeyAB Dialect = "alexeyab"
)

// ParseDialect reads the value of --dialect or of the cfg key, in any letter case.
func ParseDialect(name string) (Dialect, error) {
	switch d := Dialect(strings.ToLower(name)); d {
	case "", PJReddie, AlexeyAB:
		return d, nil
	}
	return "", fmt.Errorf("unknown dialect %q: use pjreddie or alexeyab", name)
}
