package host_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/internal/check"
)

// chain is ops of which each reads the one before.
type chain struct {
	t        *testing.T
	device   compute.Device
	ops      []compute.Op
	tensors  []compute.Tensor // the input, and each op's output
	lastUses []int
}

func (c *chain) end() compute.Tensor { return c.tensors[len(c.tensors)-1] }

func (c *chain) noise(s compute.Shape) compute.Tensor {
	return noise(c.t, c.device, s, uint64(len(c.ops)+s.Len()))
}

func (c *chain) add(op compute.Op, out compute.Tensor) {
	c.ops, c.tensors, c.lastUses = append(c.ops, op), append(c.tensors, out), append(c.lastUses, len(c.ops)+1)
}

// conv adds a shortcut from the earliest output of the same shape, if there is one.
func (c *chain) conv(window compute.Window, filters, groups int, activation compute.Activation) {
	in := c.end()
	op := &compute.Conv{
		Filter: compute.Filter{Window: window, Groups: groups}, In: in, Activation: activation,
		Out:     c.noise(check.Convolution{In: in.Shape, Filters: filters, Window: window}.Out()),
		Weights: c.noise(shape(filters, window.Height, window.Width, in.C/groups)), Bias: c.noise(shape(1, 1, 1, filters)),
		Scale: c.noise(shape(1, 1, 1, filters)),
	}
	if groups == 1 && c.device.Info().Inference.Arithmetic == compute.Int8 {
		op.Levels = &compute.Levels{Gains: slices.Repeat([]float32{9}, in.C), Zeros: slices.Repeat([]float32{100}, in.C)}
	}
	if i := slices.IndexFunc(c.tensors, func(t compute.Tensor) bool { return t.Shape == op.Out.Shape }); i >= 0 && groups == 1 {
		if op.Residual = c.tensors[i]; i > 0 {
			c.lastUses[i-1] = len(c.ops)
		}
	}
	c.add(op, op.Out)
}

func (c *chain) pool(window compute.Window) {
	out := c.noise(check.Convolution{In: c.end().Shape, Filters: c.end().C, Window: window}.Out())
	c.add(&compute.MaxPool{Window: window, In: c.end(), Out: out}, out)
}

// randomChain is the same for one seed on every device.
func randomChain(t *testing.T, device compute.Device, seed int) *chain {
	random, c := rand.New(rand.NewPCG(uint64(seed), 3)), &chain{t: t, device: device}
	in := shape(1+seed%3/2, 17+random.IntN(24), 19+random.IntN(20), []int{3, 4, 12}[seed%3])
	if c.tensors = append(c.tensors, c.noise(in)); seed%2 == 0 {
		out := c.noise(in)
		c.add(&compute.Copy{In: compute.Dense(c.end().Buffer, 0, compute.Uint8, in), Out: out, Scale: 1.0 / 255}, out)
	}
	for range 2 + random.IntN(5) {
		activation, channels := []compute.Activation{compute.Leaky, compute.Linear, compute.Swish, compute.ReLU6}[random.IntN(4)], c.end().C
		stride := 1 + random.IntN(3)/2*min(c.end().H/12, 1)
		switch size := 3 + 2*random.IntN(2); random.IntN(8) {
		case 0, 1, 2:
			c.conv(square(1, 1, 0), []int{4, 12, 33, 64}[random.IntN(4)], 1, activation)
		case 3, 4:
			c.conv(square(size, stride, size/2), channels, channels, activation)
		case 5:
			c.conv(compute.Window{Height: 3, Width: 2, StrideY: stride, StrideX: 1, PadY: size, PadX: 1, Dilation: 2}, 12, 1, activation)
		case 6:
			c.pool(square(1+size/2, stride, size/4))
		case 7:
			out := c.noise(c.end().Shape)
			c.add(&compute.Multiply{In: c.end(), Factor: c.noise(shape(in.N, 1, 1, channels)), Out: out}, out)
		}
	}
	return c
}

// run returns the last output, and how many ops ran in stretches.
func (c *chain) run(lastUses []int) (values []float32, stretched int) {
	program := c.compile(lastUses)
	timings, err := program.Profile(compute.Step{})
	must(c.t, err)
	for _, timing := range timings {
		stretched += strings.Count(timing.Kernel, "in a stretch")
	}
	return download(c.t, c.device, c.end()), stretched
}

func (c *chain) compile(lastUses []int) compute.Program {
	program, err := c.device.(interface {
		CompileWithUses([]compute.Op, []int) (compute.Program, error)
	}).CompileWithUses(c.ops, lastUses)
	must(c.t, err)
	c.t.Cleanup(program.Release)
	return program
}

const randomChains = 40

func TestStretchesAgreeWithThePlainLoops(t *testing.T) {
	plain, fast, stretched := open(t, host.Options{Instructions: "plain"}), open(t, host.Options{Threads: 3}), 0
	for seed := range randomChains {
		want, _ := randomChain(t, plain, seed).run(nil)
		c := randomChain(t, fast, seed)
		got, count := c.run(c.lastUses)
		stretched += count
		size := float64(max(slices.Max(want), -slices.Min(want)))
		for i := range want {
			if !(math.Abs(float64(got[i]-want[i])) <= 1e-5*size) {
				t.Fatalf("chain %d: element %d is %v, want %v", seed, i, got[i], want[i])
			}
		}
	}
	if stretched < 2*randomChains {
		t.Errorf("only %d ops ran in stretches", stretched)
	}
}

func TestStretchesChangeNoBitOnAnyThreads(t *testing.T) {
	for _, options := range []host.Options{{}, {Instructions: "go"}, {Precision: compute.INT8}, {Precision: compute.BF16}} {
		t.Run(fmt.Sprint(options.Instructions, options.Precision), func(t *testing.T) {
			var devices []compute.Device
			for _, options.Threads = range []int{1, 2, 7} {
				devices = append(devices, open(t, options))
			}
			for seed := range randomChains / 2 {
				want, _ := randomChain(t, devices[0], seed).run(nil)
				for _, device := range devices {
					c := randomChain(t, device, seed)
					if got, _ := c.run(c.lastUses); !slices.Equal(got, want) {
						t.Fatalf("chain %d differs from its ops one by one", seed)
					}
				}
			}
		})
	}
}

func TestAFactorThatIsAlsoTheInputReachesItsTensor(t *testing.T) {
	device := open(t, host.Options{Threads: 2})
	squaring := func() *chain {
		c := &chain{t: t, device: device, tensors: []compute.Tensor{noise(t, device, shape(1, 40, 40, 3), 1)}}
		c.conv(square(1, 1, 0), 16, 1, compute.Leaky)
		out := c.noise(c.end().Shape)
		c.add(&compute.Multiply{In: c.end(), Factor: c.end(), Out: out}, out)
		c.conv(square(1, 1, 0), 8, 1, compute.Linear)
		return c
	}
	want, _ := squaring().run(nil)
	c := squaring()
	if got, stretched := c.run(c.lastUses); !slices.Equal(got, want) || stretched != 2 {
		t.Errorf("%d ops ran in stretches, and the result is the same: %v", stretched, slices.Equal(got, want))
	}
}

func TestStretchesKeepWhatIsStillNeeded(t *testing.T) {
	device := open(t, host.Options{Threads: 2})
	block := func() *chain {
		c := &chain{t: t, device: device, tensors: []compute.Tensor{noise(t, device, shape(1, 40, 40, 8), 1)}}
		c.conv(square(1, 1, 0), 32, 1, compute.Leaky)
		c.conv(square(3, 1, 1), 32, 32, compute.Leaky)
		c.conv(square(1, 1, 0), 6, 1, compute.Linear)
		return c
	}
	plain := block()
	want, _ := plain.run(nil)
	for name, test := range map[string]struct {
		change    func(c *chain)
		stretched int
	}{
		"nothing":              {func(*chain) {}, 3},
		"an output used later": {func(c *chain) { c.lastUses[0] = len(c.ops) }, 2},
		"an input written over": {func(c *chain) {
			c.tensors[3].Buffer, c.ops[2].(*compute.Conv).Out.Buffer = c.tensors[0].Buffer, c.tensors[0].Buffer
		}, 2},
	} {
		c := block()
		test.change(c)
		if got, stretched := c.run(c.lastUses); !slices.Equal(got, want) || stretched != test.stretched {
			t.Errorf("%s: %d ops ran in stretches, and the result is the same: %v", name, stretched, slices.Equal(got, want))
		}
		if c.lastUses[0] == len(c.ops) && !slices.Equal(download(t, device, c.tensors[1]), download(t, device, plain.tensors[1])) {
			t.Errorf("%s: it was not written", name)
		}
		program := c.compile(c.lastUses)
		if allocations := testing.AllocsPerRun(100, func() { _ = program.Run(compute.Step{}) }); allocations != 0 {
			t.Errorf("%s: %v allocations in a run", name, allocations)
		}
	}
}
