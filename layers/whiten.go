package layers

import (
	"cmp"
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
	"github.com/darknet/darknet/internal/parallel"
)

// maxWhitened limits the values of a patch, since finding the eigenvectors takes their cube.
const maxWhitened = 256

// whiten is whiten=1 in a convolution. Its filters are fixed: the eigenvectors of the second moments
// of its input's patches, each scaled to give unit size, and then their negatives.
func whiten(b *builder, weights *graph.Param, groups int) {
	filter, epsilon := weights.Shape, float64(b.FloatIn("whiten_eps", 0.0005, 1e-12, 1e6))
	size := filter.H * filter.W * filter.C
	if size > maxWhitened || groups != 1 || filter.H > b.in.H || filter.W > b.in.W {
		b.Fail("whiten", "whiten=1 needs groups=1 and a patch that fits the input and has at most %d values", maxWhitened)
	}
	if filter.N != 2*size {
		b.Fail("filters", "filters is %d, but whiten=1 needs %d: 2 x size x size x channels", filter.N, 2*size)
	}
	weights.Frozen = true
	b.node.Calibrate = func(sample []float32, shape compute.Shape) (*graph.Param, []float32) {
		values := make([]float32, filter.Len())
		for i, e := range eigenpairs(patchMoments(sample, shape, filter)) {
			for j, component := range e.vector {
				values[i*size+j] = float32(component / math.Sqrt(max(e.value, 0)+epsilon))
				values[(size+i)*size+j] = -values[i*size+j]
			}
		}
		return weights, values
	}
}

// patchMoments returns the mean of p*transpose(p) over patches p that tile the sample.
func patchMoments(sample []float32, s, filter compute.Shape) [][]float64 {
	var sums [16][]float64 // as many on every machine, so that the rounding is the same
	parallel.For(0, len(sums), 1, func(part, _ int) {
		sums[part] = sumPatchProducts(sample, s, filter, s.N*part/len(sums), s.N*(part+1)/len(sums))
	})
	size, count := filter.H*filter.W*s.C, float64(s.N*(s.H/filter.H)*(s.W/filter.W))
	moments := slices.Collect(slices.Chunk(make([]float64, size*size), size))
	for i := range moments {
		for j := range i + 1 {
			for _, sum := range sums {
				moments[i][j] += sum[i*size+j] / count
			}
			moments[j][i] = moments[i][j]
		}
	}
	return moments
}

// sumPatchProducts returns the lower triangle of the sum over the images from first up to end.
func sumPatchProducts(sample []float32, s, filter compute.Shape, first, end int) []float64 {
	row := filter.W * s.C
	patch := make([]float64, filter.H*row)
	sum := make([]float64, len(patch)*len(patch))
	for n := first; n < end; n++ {
		for y := 0; y+filter.H <= s.H; y += filter.H {
			for x := 0; x+filter.W <= s.W; x += filter.W {
				for r := range filter.H {
					for i, value := range sample[((n*s.H+y+r)*s.W+x)*s.C:][:row] {
						patch[r*row+i] = float64(value)
					}
				}
				for i, a := range patch {
					line := sum[i*len(patch):][:i+1]
					for j, b := range patch[:i+1] {
						line[j] += a * b
					}
				}
			}
		}
	}
	return sum
}

type eigenpair struct {
	value  float64
	vector []float64
}

// eigenpairs decomposes a symmetric matrix, which it overwrites, by Jacobi's rotations.
// The largest value comes first.
func eigenpairs(a [][]float64) []eigenpair {
	pairs := make([]eigenpair, len(a))
	for i := range pairs {
		pairs[i].vector = make([]float64, len(a))
		pairs[i].vector[i] = 1
	}
	for sweep, rotated := 0, true; rotated && sweep < 50; sweep++ {
		rotated = false
		for p := range a {
			for q := range p {
				if math.Abs(a[p][q]) <= 1e-14*(math.Abs(a[p][p])+math.Abs(a[q][q])) {
					continue
				}
				rotated = true
				sin, cos := math.Sincos(math.Atan(2*a[p][q]/(a[q][q]-a[p][p])) / 2)
				turn := func(x, y *float64) { *x, *y = cos**x-sin**y, sin**x+cos**y }
				for k := range a {
					turn(&a[k][p], &a[k][q])
				}
				for k := range a {
					turn(&a[p][k], &a[q][k])
					turn(&pairs[p].vector[k], &pairs[q].vector[k])
				}
			}
		}
	}
	for i := range pairs {
		pairs[i].value = a[i][i]
	}
	slices.SortStableFunc(pairs, func(a, b eigenpair) int { return cmp.Compare(b.value, a.value) })
	return pairs
}
