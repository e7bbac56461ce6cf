package host_test

import (
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/internal/check"
)

func download(t testing.TB, device compute.Device, tensor compute.Tensor) []float32 {
	t.Helper()
	values, err := compute.Download(device, tensor)
	must(t, err)
	return values
}

// trainingLayer returns a convolution with batch norm and dropout, forward and backward.
func trainingLayer(t testing.TB, device compute.Device, c check.Convolution) []compute.Op {
	forward, backward, weights := threePasses(t, device, c)
	vector := func() compute.Tensor { return noise(t, device, shape(1, 1, 1, c.Filters), 7) }
	normalize := compute.Normalize{
		In: forward.Out, Out: noise(t, device, c.Out(), 8), Mean: vector(), Variance: vector(), Scale: vector(), Bias: vector(),
		Activation: compute.Mish, Dropout: compute.Dropout{Probability: 0.25},
	}
	return []compute.Op{
		forward, &compute.Moments{In: forward.Out, Mean: normalize.Mean, Variance: normalize.Variance}, &normalize,
		&compute.NormalizeBackward{
			Forward: normalize, OutDelta: noise(t, device, c.Out(), 9), InDelta: backward.OutDelta, ScaleDelta: vector(), BiasDelta: vector(),
		},
		backward, weights,
	}
}

// results runs ops and returns all that they write.
func results(t *testing.T, device compute.Device, ops []compute.Op) (values []float32) {
	must(t, compile(t, device, ops...).Run(compute.Step{Number: 1}))
	for _, op := range ops {
		op.Operands(func(tensor *compute.Tensor, access compute.Access) {
			if access&compute.Writes != 0 {
				values = append(values, download(t, device, *tensor)...)
			}
		})
	}
	return values
}

func TestResultsDoNotDependOnTheThreads(t *testing.T) {
	for name, c := range algorithms() {
		t.Run(name, func(t *testing.T) {
			var first []float32
			for _, threads := range []int{1, 2, 7, 16} {
				device := open(t, host.Options{Threads: threads})
				values := results(t, device, trainingLayer(t, device, c))
				if first == nil {
					first = values
				} else if !slices.Equal(values, first) {
					t.Errorf("%d threads give other values than 1", threads)
				}
			}
		})
	}
}

func TestInferenceDoesNotDependOnTheThreads(t *testing.T) {
	reached := map[string]bool{}
	cases := algorithms()
	cases["winograd 2x2 late"] = check.Convolution{In: shape(1, 2, 14, 270), Filters: 250, Window: square(3, 1, 1)}
	for name, c := range cases {
		for _, precision := range []compute.Precision{compute.FP32, compute.INT8} {
			var first []float32
			for _, threads := range []int{1, 3, 16} {
				device := open(t, host.Options{Threads: threads, Precision: precision})
				layer := &chain{t: t, device: device, tensors: []compute.Tensor{noise(t, device, c.In, 1)}}
				layer.conv(c.Window, c.Filters, max(c.Groups, 1), compute.Swish)
				timings, err := layer.compile(nil).Profile(compute.Step{})
				must(t, err)
				reached[timings[0].Kernel] = true
				if values := download(t, device, layer.end()); first == nil {
					first = values
				} else if !slices.Equal(values, first) {
					t.Errorf("%s in %v: %d threads give other values than 1", name, precision, threads)
				}
			}
		}
	}
	for _, kernel := range []string{"direct", "direct spread", "winograd 4x4", "winograd 4x4 spread", "winograd 2x2 spread", "winograd 2x2 late"} {
		if !reached[kernel] {
			t.Errorf("no case runs %s: %v", kernel, reached)
		}
	}
}

func TestRunAllocatesNothing(t *testing.T) {
	device := open(t, host.Options{Threads: 2})
	for name, c := range algorithms() {
		program := compile(t, device, trainingLayer(t, device, c)...)
		if allocations := testing.AllocsPerRun(5, func() { _ = program.Run(compute.Step{}) }); allocations != 0 {
			t.Errorf("%s: %v allocations in a run", name, allocations)
		}
	}
}

func TestSpreadLayersAllocateNothing(t *testing.T) {
	device := open(t, host.Options{Threads: 3})
	for _, name := range []string{"winograd 2x2", "two groups"} {
		forward, _, _ := threePasses(t, device, algorithms()[name])
		program := compile(t, device, forward)
		// Go allocates as it starts threads for new goroutines, which the mean of many runs leaves out.
		if allocations := testing.AllocsPerRun(100, func() { _ = program.Run(compute.Step{}) }); allocations != 0 {
			t.Errorf("%s: %v allocations in a run", name, allocations)
		}
	}
}

func TestCasesReachEveryAlgorithm(t *testing.T) {
	device, reached := open(t, host.Options{}), map[string]bool{}
	for _, c := range algorithms() {
		timings, err := compile(t, device, trainingLayer(t, device, c)...).Profile(compute.Step{})
		must(t, err)
		for _, timing := range timings {
			reached[timing.Kernel] = true
		}
	}
	for _, kernel := range []string{"depthwise sliding", "winograd 4x4 late"} {
		if !reached[kernel] {
			t.Errorf("no case runs %s: %v", kernel, reached)
		}
	}
	for _, kernel := range []string{"direct", "depthwise", "winograd 2x2", "winograd 4x4"} {
		if !reached[kernel] || !reached[kernel+" weight delta"] {
			t.Errorf("no case runs %s in all passes: %v", kernel, reached)
		}
	}
}

func TestPackedWeightsFollowTheirBuffer(t *testing.T) {
	for _, name := range []string{"winograd 2x2", "skipping"} {
		t.Run(name, func(t *testing.T) {
			device := open(t, host.Options{})
			conv, _, _ := threePasses(t, device, algorithms()[name])
			program := compile(t, device, conv)
			output := func() float32 {
				must(t, program.Run(compute.Step{}))
				return download(t, device, conv.Out)[0]
			}
			before, weights := output(), download(t, device, conv.Weights)
			must(t, compile(t, device, &compute.Fill{Out: conv.Weights}).Run(compute.Step{}))
			if got := output(); got != 0 || before == 0 {
				t.Errorf("got %v, then %v after another program cleared the weights", before, got)
			}
			must(t, compute.Upload(device, conv.Weights, weights))
			if got := output(); got != before {
				t.Errorf("got %v after writing the weights back, want %v", got, before)
			}
		})
	}
}

func TestMomentsSurviveALargeMean(t *testing.T) {
	device := open(t, host.Options{})
	in := noise(t, device, shape(4, 50, 50, 5), 1)
	moments := &compute.Moments{In: in, Mean: noise(t, device, shape(1, 1, 1, 5), 2), Variance: noise(t, device, shape(1, 1, 1, 5), 3)}
	shifted := download(t, device, in)
	for i := range shifted {
		shifted[i] += 3000
	}
	must(t, compute.Upload(device, in, shifted))
	must(t, compile(t, device, moments).Run(compute.Step{}))
	for _, variance := range download(t, device, moments.Variance) {
		if math.Abs(float64(variance)-1.0/3) > 0.015 {
			t.Errorf("the variance of uniform noise is %v, want 1/3", variance)
		}
	}
}

func TestNaNIsNotLost(t *testing.T) {
	eachFastDevice(t, func(t *testing.T, device compute.Device) {
		in, out := noise(t, device, shape(1, 1, 1, 1), 1), noise(t, device, shape(1, 1, 1, 1), 2)
		must(t, compute.Upload(device, in, []float32{float32(math.NaN())}))
		for kind := compute.Linear; kind <= compute.Stair; kind++ {
			if got := results(t, device, []compute.Op{&compute.Normalize{In: in, Out: out, Activation: kind}}); !math.IsNaN(float64(got[0])) {
				t.Errorf("%v of NaN is %v", kind, got[0])
			}
		}
	})
}

// Short Winograd tiles skip some products, and leave in their place whatever the scratch memory held.
func TestNaNDoesNotOutliveItsRun(t *testing.T) {
	eachFastDevice(t, func(t *testing.T, device compute.Device) {
		run := func(side int, value float32) []float32 {
			forward, _, weights := threePasses(t, device, check.Convolution{In: shape(8, side, side, 32), Filters: 32, Window: square(3, 1, 1)})
			return results(t, device, []compute.Op{&compute.Fill{Out: forward.In, Value: value}, forward, weights})
		}
		run(8, float32(math.NaN()))
		if slices.ContainsFunc(run(7, 1), func(value float32) bool { return math.IsNaN(float64(value)) }) {
			t.Error("NaN from the run before reached a result")
		}
	})
}

var smallestNormal float32 = 0x1p-126

func TestRunLeavesTheCallersArithmeticAlone(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	device := open(t, host.Options{})
	must(t, compile(t, device, &compute.Fill{Out: noise(t, device, shape(1, 1, 1, 3), 1)}).Run(compute.Step{}))
	if math.Float32bits(smallestNormal/2) == 0 {
		t.Error("denormal numbers are still flushed to zero")
	}
}

func TestCloseEndsTheThreads(t *testing.T) {
	before := runtime.NumGoroutine()
	device, err := host.Open(host.Options{Threads: 9})
	must(t, err)
	must(t, device.Close())
	for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines remain of %d", runtime.NumGoroutine(), before)
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	device := open(t, host.Options{})
	tensor := noise(t, device, shape(1, 1, 2, 3), 1)
	opening := func(options host.Options) error {
		_, err := host.Open(options)
		return err
	}
	compiling := func(change func(out *compute.Tensor)) error {
		op := &compute.Fill{Out: tensor}
		change(&op.Out)
		_, err := device.Compile([]compute.Op{op})
		return err
	}
	_, tooLarge := device.Alloc(math.MaxInt)
	released := compile(t, device)
	released.Release()
	closed := open(t, host.Options{})
	orphan := compile(t, closed)
	must(t, closed.Close())
	for _, test := range []struct {
		err  error
		want string
	}{
		{opening(host.Options{Threads: -1}), "-1 threads"},
		{opening(host.Options{Instructions: "mmx"}), `"mmx"`},
		{opening(host.Options{Precision: "fp8"}), `"fp8"`},
		{tooLarge, "does not fit"},
		{device.Write(tensor.Buffer, 20, make([]byte, 8)), "outside a buffer"},
		{device.Read(tensor.Buffer, -1, make([]byte, 1)), "outside a buffer"},
		{device.Read(nil, 0, nil), "does not belong"},
		{compiling(func(out *compute.Tensor) { out.Offset++ }), "outside a buffer"},
		{compiling(func(out *compute.Tensor) { out.Stride-- }), "stride 2"},
		{compiling(func(out *compute.Tensor) { out.Type = compute.Float16 }), "no kernel"},
		{released.Run(compute.Step{}), "released"},
		{orphan.Run(compute.Step{}), "closed"},
	} {
		if test.err == nil || !strings.Contains(test.err.Error(), test.want) {
			t.Errorf("got %v, want an error with %q", test.err, test.want)
		}
	}
}
