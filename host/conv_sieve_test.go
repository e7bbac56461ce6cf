package host_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
)

// detecting returns a convolution and the Detect that reads it.
func detecting(t *testing.T, device compute.Device, head compute.Head, threshold float32) *chain {
	c := &chain{t: t, device: device, tensors: []compute.Tensor{noise(t, device, shape(2, 9, 13, 21), 1)}}
	head.Classes, head.Mask, head.ScaleXY, head.Anchors = 40, []int{0, 1, 1}, 1, []compute.Anchor{{W: 0.1, H: 0.2}, {W: 0.3, H: 0.1}}
	values, activation := 5+head.Classes, compute.Linear
	if head.Kind == compute.Gaussian {
		values += 4
	}
	if head.Squared {
		activation = compute.Logistic
	}
	c.conv(square(1, 1, 0), len(head.Mask)*values, 1, activation)
	head.In = c.end()
	op := &compute.Detect{Heads: []compute.Head{head}, Threshold: c.noise(shape(1, 1, 1, 2)), Out: c.noise(shape(1, 1, 1, 4000*compute.CandidateValues))}
	must(t, compute.Upload(device, op.Threshold, []float32{threshold, 0.5}))
	c.add(op, op.Out)
	return c
}

func TestSiftingChangesNoCandidate(t *testing.T) {
	for _, precision := range []compute.Precision{compute.FP32, compute.INT8} {
		device, counts := open(t, host.Options{Threads: 3, Precision: precision}), map[float32]bool{}
		for _, head := range []compute.Head{{Kind: compute.YOLO}, {Kind: compute.YOLO, Squared: true}, {Kind: compute.Gaussian}, {Kind: compute.Region}} {
			for _, threshold := range []float32{-1, 0, 0.4, 0.5, 0.55, 0.6, 1} {
				want, _ := detecting(t, device, head, threshold).run(nil)
				c := detecting(t, device, head, threshold)
				if got, stretched := c.run(c.lastUses); !slices.Equal(got, want) || stretched != 1 {
					t.Errorf("%v, kind %v, threshold %v: %v candidates, want %v; %d ops in a stretch", precision, head.Kind, threshold, got[0], want[0], stretched)
				}
				counts[want[0]] = true
			}
		}
		if len(counts) < 8 {
			t.Errorf("the cases find only %v candidates", counts)
		}
	}
}

func TestAnOutputThatOthersReadIsNotSifted(t *testing.T) {
	device := open(t, host.Options{})
	for name, change := range map[string]func(c *chain){
		"sifted": func(*chain) {},
		"kept":   func(c *chain) { c.lastUses[0] = len(c.ops) },
		"copied": func(c *chain) {
			c.ops = slices.Insert(c.ops, 1, compute.Op(&compute.Copy{In: c.tensors[1], Out: c.noise(c.tensors[1].Shape), Scale: 1}))
			c.lastUses = []int{2, 3, 3}
		},
	} {
		c := detecting(t, device, compute.Head{Kind: compute.YOLO}, 0.5)
		change(c)
		timings, err := c.compile(c.lastUses).Profile(compute.Step{})
		must(t, err)
		if strings.Contains(timings[0].Kernel, "sifted") != (name == "sifted") {
			t.Errorf("%s: the kernel is %s", name, timings[0].Kernel)
		}
	}
}
