package opencl

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/check"
	"github.com/darknet/darknet/internal/check/checktest"
)

func randomConvolution(random *rand.Rand) check.Convolution {
	oneOf := func(values ...int) int { return values[random.IntN(len(values))] }
	w := compute.Window{
		Height: oneOf(1, 1, 2, 3, 3, 5, 7), Width: oneOf(1, 1, 2, 3, 3, 5),
		StrideY: oneOf(1, 1, 1, 2, 3), StrideX: oneOf(1, 1, 1, 2, 4), Dilation: oneOf(1, 1, 1, 2),
	}
	w.PadY, w.PadX = random.IntN(w.Height+1), random.IntN(w.Width+1)
	c := check.Convolution{Window: w, Groups: oneOf(1, 1, 1, 1, 2, 3)}
	c.In = compute.Shape{
		N: oneOf(1, 2, 5), H: w.Height*w.Dilation + random.IntN(12), W: w.Width*w.Dilation + random.IntN(12),
		C: c.Groups * oneOf(1, 2, 3, 4, 8, 13, 24, 64, 72),
	}
	c.Filters = c.Groups * oneOf(1, 3, 8, 10, 32, 40, 65, 136)
	return c
}

// The tensor-core tiers need many programs for this, so a CPU runs them only when asked for all cases.
func TestRandomConvolutionsAgreeWithTheHost(t *testing.T) {
	for _, each := range []tier{portable, mma, wgmma} {
		t.Run(each.String(), func(t *testing.T) {
			d := openTier(t, each, Options{})
			count := 8
			if allCases(d) {
				count = 60
			} else if each > portable {
				t.Skip("set " + allCasesVariable + " to run it without the hardware")
			}
			random := rand.New(rand.NewPCG(1, uint64(each)))
			for range count {
				c, accumulate := randomConvolution(random), random.IntN(2) == 0
				name := fmt.Sprintf("%+v/", c)
				checktest.Run(t, d,
					check.Case{Name: name + "moments", Build: c.WithMoments},
					check.Case{Name: name + "activated", Build: c.Activated, Inference: true, Layout: check.View},
					check.Case{Name: name + "backward", Build: c.BackwardThroughNorm, Accumulate: accumulate},
					check.Case{Name: name + "weights", Build: c.WeightDelta, Accumulate: accumulate})
			}
		})
	}
}
