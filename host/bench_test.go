package host_test

import (
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/internal/check"
)

// noise returns a tensor of values from -1 to 1 in a buffer of its own.
func noise(t testing.TB, device compute.Device, s compute.Shape, seed uint64) compute.Tensor {
	t.Helper()
	values, stream := make([]float32, s.Len()), compute.NewStream(seed, 0, 0)
	for i := range values {
		values[i] = 2*stream.Uniform(uint32(i)) - 1
	}
	buffer, err := device.Alloc(4 * len(values))
	must(t, err)
	must(t, device.Write(buffer, 0, compute.Bytes(values)))
	return compute.Dense(buffer, 0, compute.Float32, s)
}

// threePasses returns a convolution's forward pass, backward pass and weight delta, on noise.
func threePasses(t testing.TB, device compute.Device, c check.Convolution) (*compute.Conv, *compute.ConvBackward, *compute.ConvWeightDelta) {
	filter := compute.Filter{Window: c.Window, Groups: max(c.Groups, 1)}
	bank := shape(c.Filters, c.Window.Height, c.Window.Width, c.In.C/filter.Groups)
	in, weights, delta := noise(t, device, c.In, 1), noise(t, device, bank, 2), noise(t, device, c.Out(), 3)
	return &compute.Conv{Filter: filter, In: in, Weights: weights, Out: noise(t, device, c.Out(), 4)},
		&compute.ConvBackward{Filter: filter, OutDelta: delta, Weights: weights, InDelta: noise(t, device, c.In, 5)},
		&compute.ConvWeightDelta{Filter: filter, In: in, OutDelta: delta, WeightDelta: noise(t, device, bank, 6)}
}

func compile(t testing.TB, device compute.Device, ops ...compute.Op) compute.Program {
	t.Helper()
	program, err := device.Compile(ops)
	must(t, err)
	t.Cleanup(program.Release)
	return program
}

// BenchmarkConvolution counts the arithmetic of the direct algorithm, so Winograd's can pass the CPU's peak.
func BenchmarkConvolution(b *testing.B) {
	for _, layer := range []struct {
		name string
		check.Convolution
	}{
		{"first", check.Convolution{In: shape(128, 28, 28, 3), Filters: 32, Window: square(3, 1, 1)}},
		{"3x3-32", check.Convolution{In: shape(128, 14, 14, 32), Filters: 64, Window: square(3, 1, 1)}},
		{"3x3-128", check.Convolution{In: shape(32, 28, 28, 128), Filters: 128, Window: square(3, 1, 1)}},
		{"3x3-512", check.Convolution{In: shape(128, 7, 7, 512), Filters: 512, Window: square(3, 1, 1)}},
		{"stride2", check.Convolution{In: shape(4, 52, 52, 128), Filters: 256, Window: square(3, 2, 1)}},
		{"1x1", check.Convolution{In: shape(4, 26, 26, 512), Filters: 256, Window: square(1, 1, 0)}},
		{"depthwise", check.Convolution{In: shape(4, 40, 40, 96), Filters: 96, Window: square(3, 1, 1), Groups: 96}},
	} {
		for pass, name := range []string{"forward", "backward", "weights"} {
			b.Run(layer.name+"/"+name, func(b *testing.B) {
				device := open(b, host.Options{})
				forward, backward, weights := threePasses(b, device, layer.Convolution)
				program := compile(b, device, []compute.Op{forward, backward, weights}[pass])
				must(b, program.Run(compute.Step{}))
				for b.Loop() {
					must(b, program.Run(compute.Step{}))
				}
				operations := 2 * float64(forward.Out.Pixels()) * float64(forward.Weights.Len())
				b.ReportMetric(operations*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
			})
		}
	}
}
