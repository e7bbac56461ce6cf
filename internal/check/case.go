// Package check runs short sequences of ops on a device and on the host, and compares the results.
// One table of cases serves `darknet check` and the devices' tests.
//
// A case only describes tensors and ops. From the ops' operands the package works out what to fill
// with random values, what to poison with NaN and what to compare:
//
//	func init() {
//		register(everyLayout(Case{Name: "copy/scaled", Build: func(b *Builder) {
//			in, out := b.Tensor(shape(2, 3, 5, 19)), b.Tensor(shape(2, 3, 5, 19))
//			b.Add(&compute.Copy{In: in, Out: out, Scale: 2})
//		}})...)
//	}
package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/darknet/darknet/compute"
)

// Case is a sequence of ops with the data to run it on.
type Case struct {
	Name   string // family/detail
	Build  func(b *Builder)
	Layout Layout
	// Accumulate becomes Step.Accumulate, and Builder.Accumulate for Build to hand to its ops.
	Accumulate bool
	Inference  bool // use the device's inference format in place of its training format
	// Large marks a case of real size. Its oracle is the fast host, and Go tests leave it out.
	Large bool
	// Bound, if not 0, replaces the ops' own bounds on the error of their float32 arithmetic.
	Bound float64
	// Outliers is the share of elements that may miss the bound, for large cases in which a
	// rounding can tip a comparison. They must still be finite.
	Outliers float64
}

// Layout says how Builder.Tensor lays a tensor out.
type Layout uint8

// The layouts.
const (
	Aligned Layout = iota // as the planner does: the device's type and channel alignment
	View                  // aligned channels in the middle of a wider tensor, as in a route
	Odd                   // the device's type at an odd offset and stride
	Mixed                 // every other tensor is dense Float32, as at a network's edges
)

func (l Layout) String() string { return [...]string{"aligned", "view", "odd", "mixed"}[l] }

var table []Case

func register(cases ...Case) { table = append(table, cases...) }

// everyLayout returns a case in the four layouts, two of which accumulate.
func everyLayout(c Case) []Case {
	var variants []Case
	for _, layout := range []Layout{Aligned, View, Odd, Mixed} {
		variant := c
		variant.Layout, variant.Name = layout, c.Name+"/"+layout.String()
		if layout == View || layout == Mixed {
			variant.Accumulate = true
			variant.Name += "+add"
		}
		variants = append(variants, variant)
	}
	return variants
}

// Cases returns the cases whose names match a regular expression, sorted by name.
func Cases(pattern string) ([]Case, error) {
	filter, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	cases := slices.DeleteFunc(slices.Clone(table), func(c Case) bool { return !filter.MatchString(c.Name) })
	slices.SortStableFunc(cases, func(a, b Case) int { return strings.Compare(a.Name, b.Name) })
	return cases, nil
}

func shape(n, h, w, c int) compute.Shape { return compute.Shape{N: n, H: h, W: w, C: c} }

// square returns a window that is the same along both axes.
func square(size, stride, pad int) compute.Window {
	return compute.Window{Height: size, Width: size, StrideY: stride, StrideX: stride, PadY: pad, PadX: pad, Dilation: 1}
}
