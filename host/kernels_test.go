package host_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/devicetest"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/internal/check"
	"github.com/darknet/darknet/internal/check/checktest"
)

func open(t testing.TB, options host.Options) compute.Device {
	t.Helper()
	device, err := host.Open(options)
	must(t, err)
	t.Cleanup(func() { must(t, device.Close()) })
	return device
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachFastDevice runs a test on every instruction set of this CPU, and in bf16.
// With -short, as under an emulator, it leaves out all sets but the best.
func eachFastDevice(t *testing.T, test func(t *testing.T, device compute.Device)) {
	sets := host.InstructionSets()
	if sets = sets[:len(sets)-1]; testing.Short() {
		sets = sets[:1]
	}
	for _, set := range sets {
		t.Run(set, func(t *testing.T) { test(t, open(t, host.Options{Instructions: set, Threads: 3})) })
	}
	t.Run("bf16", func(t *testing.T) {
		device := open(t, host.Options{Precision: compute.BF16, Threads: 3})
		if emulated := device.Info().Inference.Arithmetic != compute.BFloat16; emulated && testing.Short() {
			t.Skip("this CPU does not multiply in bfloat16")
		} else if emulated {
			device = open(t, host.Options{Instructions: "go", Threads: 3})
			host.EmulateBF16(device)
			host.EmulateMatrixUnit(device)
		}
		test(t, device)
	})
}

func shape(n, h, w, c int) compute.Shape { return compute.Shape{N: n, H: h, W: w, C: c} }

func square(size, stride, pad int) compute.Window {
	return compute.Window{Height: size, Width: size, StrideY: stride, StrideX: stride, PadY: pad, PadX: pad, Dilation: 1}
}

func TestKernelsAgreeWithThePlainLoops(t *testing.T) {
	eachFastDevice(t, func(t *testing.T, device compute.Device) { devicetest.Ops(t, device, "") })
}

func TestWholeNetworks(t *testing.T) {
	t.Run("plain", func(t *testing.T) { devicetest.Golden(t, open(t, host.Options{Instructions: "plain"})) })
	eachFastDevice(t, func(t *testing.T, device compute.Device) {
		devicetest.Golden(t, device)
		devicetest.Networks(t, device)
	})
}

// passes returns the cases of a convolution. The variant picks their layout and activations.
func passes(name string, c check.Convolution, variant int) []check.Case {
	activations := []compute.Activation{compute.Leaky, compute.Linear, compute.ReLU, compute.Swish, compute.ELU}
	fused := func(b *check.Builder) {
		groups := max(c.Groups, 1)
		op := &compute.Conv{
			Filter: compute.Filter{Window: c.Window, Groups: groups}, In: b.Tensor(c.In), Out: b.Tensor(c.Out()),
			Weights: b.Parameter(shape(c.Filters, c.Window.Height, c.Window.Width, c.In.C/groups), check.Between(-0.1, 0.1)),
			Bias:    b.Vector(c.Filters), Activation: activations[variant%5], After: activations[variant/3%5],
		}
		if variant%3 > 0 {
			op.Scale, op.Residual = b.Vector(c.Filters), b.Tensor(c.Out())
		}
		b.Add(op)
	}
	cases := []check.Case{
		{Name: name + "/forward", Build: c.Forward}, {Name: name + "/fused", Build: fused},
		{Name: name + "/backward", Build: c.Backward}, {Name: name + "/weights", Build: c.WeightDelta},
	}
	for i := range cases {
		cases[i].Layout, cases[i].Accumulate = check.Layout(variant%3), variant%2 == 1
	}
	return cases
}

// algorithms has a convolution for each way that the work is cut up.
func algorithms() map[string]check.Convolution {
	return map[string]check.Convolution{
		"winograd 4x4":       {In: shape(2, 15, 18, 35), Filters: 70, Window: square(3, 1, 1)},
		"winograd 2x2":       {In: shape(1, 8, 9, 67), Filters: 33, Window: square(3, 1, 1)},
		"winograd late":      {In: shape(1, 7, 8, 270), Filters: 250, Window: square(3, 1, 1)},
		"winograd no border": {In: shape(2, 18, 14, 17), Filters: 19, Window: square(3, 1, 0)},
		"winograd overhang":  {In: shape(2, 10, 10, 20), Filters: 17, Window: square(3, 1, 4)},
		"winograd in splits": {In: shape(3, 36, 28, 16), Filters: 16, Window: square(3, 1, 1)},
		"winograd in parts":  {In: shape(5, 16, 16, 66), Filters: 65, Window: square(3, 1, 1)},
		"deep":               {In: shape(2, 3, 3, 4200), Filters: 9, Window: square(1, 1, 0)},
		"wide":               {In: shape(1, 3, 300, 3), Filters: 34, Window: square(3, 1, 1)},
		"many blocks":        {In: shape(3, 41, 37, 8), Filters: 24, Window: square(1, 1, 0)},
		"whole image":        {In: shape(13, 4, 5, 34), Filters: 11, Window: compute.Window{Height: 4, Width: 5, StrideY: 1, StrideX: 1, Dilation: 1}},
		"skipping":           {In: shape(2, 9, 8, 32), Filters: 40, Window: square(1, 2, 0)},
		"depthwise":          {In: shape(2, 23, 19, 136), Filters: 136, Window: square(3, 1, 1), Groups: 136},
		"depthwise 5x5":      {In: shape(2, 9, 23, 21), Filters: 21, Window: square(5, 2, 2), Groups: 21},
		"depthwise 7x7":      {In: shape(2, 9, 12, 70), Filters: 70, Window: square(7, 1, 3), Groups: 70},
		"two groups":         {In: shape(1, 9, 9, 68), Filters: 140, Window: square(3, 2, 1), Groups: 2},
	}
}

func TestEveryConvolutionAlgorithmAgreesWithThePlainLoops(t *testing.T) {
	var cases []check.Case
	all := algorithms()
	maps.Copy(all, slabCases())
	for name, c := range all {
		cases = append(cases, passes(name, c, len(name))...)
	}
	eachFastDevice(t, func(t *testing.T, device compute.Device) { checktest.Run(t, device, cases...) })
}

func TestRandomConvolutionsAgreeWithThePlainLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 1))
	between := func(low, high int) int { return low + random.IntN(high-low+1) }
	var cases []check.Case
	for i := range 60 {
		c := check.Convolution{Groups: 1, In: shape(between(1, 3), 0, 0, between(1, 40)), Filters: between(1, 70), Window: compute.Window{
			Height: between(1, 4), Width: between(1, 4), StrideY: between(1, 3), StrideX: between(1, 3),
			PadY: between(0, 3), PadX: between(0, 3), Dilation: between(1, 2),
		}}
		c.In.H, c.In.W = c.Window.Height*c.Window.Dilation+between(0, 5), c.Window.Width*c.Window.Dilation+between(0, 5)
		switch i % 4 {
		case 0:
			c.Groups, c.In.C = c.Filters, c.Filters
		case 1:
			c.Groups = between(2, 4)
			c.In.C, c.Filters = c.Groups*between(1, 9), c.Groups*between(1, 9)
		}
		cases = append(cases, passes(fmt.Sprint(i), c, i)...)
	}
	eachFastDevice(t, func(t *testing.T, device compute.Device) { checktest.Run(t, device, cases...) })
}

func TestUprightWarpsAgreeWithThePlainLoops(t *testing.T) {
	const width, height = 61, 9
	var cases []check.Case
	for i, zoom := range []float32{0.3, 1, -1, -2.5, 7, 20} {
		cases = append(cases, check.Case{Name: fmt.Sprint(zoom), Layout: check.Layout(i % 3), Build: func(b *check.Builder) {
			pixels, out := make([]byte, width*height*3), shape(9, 12, 7, 3)
			for i := range pixels {
				pixels[i] = byte(b.Rand.Uint32())
			}
			patches := make([]compute.Patch, out.N)
			for n := range patches {
				centre := []float32{0.25, 30, width - 1}[n/3]
				patches[n] = compute.Patch{
					Width: width, Height: height, Border: compute.Border(n % 3), Fill: 0.5, Saturation: 1, Exposure: 1,
					Left: int32(n % 2), Right: int32(out.W), Bottom: int32(out.H), Matrix: [6]float32{zoom, 0, centre - 3*zoom, 0, 0.875, -0.75},
				}
			}
			b.Add(&compute.Warp{
				Pixels: b.Raw(compute.Uint8, pixels), Patches: b.Raw(compute.Int32, compute.Bytes(patches)), PatchesPerImage: 1, Out: b.Tensor(out),
			})
		}})
	}
	eachFastDevice(t, func(t *testing.T, device compute.Device) { checktest.Run(t, device, cases...) })
}

func TestGatheredRunsAgreeWithThePlainLoops(t *testing.T) {
	in, out := shape(2, 1, 6, 19), shape(2, 1, 3, 30)
	table := slices.Repeat([]int32{-1}, out.W*out.C)
	for i := range out.W * in.C {
		table[i/in.C*out.C+i%in.C] = int32(i/in.C*2*in.C + i%in.C)
	}
	var cases []check.Case
	for i := range 6 {
		cases = append(cases, check.Case{Name: fmt.Sprint(i), Layout: check.Layout(i % 3), Accumulate: i%2 == 1, Build: func(b *check.Builder) {
			b.Add(&compute.Gather{In: b.Tensor(in), Out: b.Tensor(out), Table: table, Scale: 1.5, Accumulate: b.Accumulate})
		}})
	}
	eachFastDevice(t, func(t *testing.T, device compute.Device) { checktest.Run(t, device, cases...) })
}

func TestGlobalAveragesAgreeWithThePlainLoops(t *testing.T) {
	var cases []check.Case
	for i, in := range []compute.Shape{shape(3, 37, 5, 70), shape(1, 2, 41, 129), shape(2, 40, 39, 3)} {
		cases = append(cases, check.Case{Name: in.String(), Layout: check.Layout(i), Build: func(b *check.Builder) {
			window := compute.Window{Height: in.H, Width: in.W, StrideY: 1, StrideX: 1, Dilation: 1}
			b.Add(&compute.AveragePool{Window: window, In: b.Tensor(in), Out: b.Tensor(shape(in.N, 1, 1, in.C))})
		}})
	}
	eachFastDevice(t, func(t *testing.T, device compute.Device) { checktest.Run(t, device, cases...) })
}
