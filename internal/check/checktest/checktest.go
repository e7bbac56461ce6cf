// Package checktest runs the cases of package check as Go tests.
package checktest

import (
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/check"
)

// Small runs, as subtests, the cases that match a regular expression and are not large.
func Small(t *testing.T, device compute.Device, pattern string) []check.Result {
	t.Helper()
	cases, err := check.Cases(pattern)
	if err != nil || len(cases) == 0 {
		t.Fatalf("no case matches %q: %v", pattern, err)
	}
	var small []check.Case
	for _, c := range cases {
		if !c.Large {
			small = append(small, c)
		}
	}
	return Run(t, device, small...)
}

// Run runs cases as subtests, and returns the results of those that the test flags select.
func Run(t *testing.T, device compute.Device, cases ...check.Case) (results []check.Result) {
	t.Helper()
	checker, err := check.New(device)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := checker.Close(); err != nil {
			t.Error(err)
		}
	}()
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			result := checker.Run(c)
			if results = append(results, result); result.Err != nil {
				t.Error(result)
			} else {
				t.Log(result)
			}
		})
	}
	return results
}
