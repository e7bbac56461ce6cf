package plan_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/nn"
)

// quantizing is a host that keeps levels as a GPU does, and spoils every tensor that it is told is not read again.
type quantizing struct {
	compute.Device
	last, kept, residuals int
	moved                 map[reflect.Type]bool
}

func (d *quantizing) Info() compute.Info {
	info := d.Device.Info()
	info.Inference.Quantizes = true
	return info
}

func (d *quantizing) Compile(ops []compute.Op) (compute.Program, error) {
	var all []compute.Op
	for _, op := range ops {
		all = append(all, op)
		switch op := op.(type) {
		case *compute.Quantize:
			if d.kept++; op.Last {
				d.kept, d.last, all = d.kept-1, d.last+1, append(all, &compute.Fill{Out: op.In, Value: float32(math.NaN())})
			}
		case *compute.Conv:
			if op.ResidualLevels != nil {
				d.residuals++
			}
		default:
			op.Operands(func(t *compute.Tensor, access compute.Access) {
				if t.Type == compute.Uint8 && access == compute.Writes {
					d.moved[reflect.TypeOf(op)] = true
				}
			})
		}
	}
	return d.Device.Compile(all)
}

// branching has shortcuts to the same, a wider and a smaller shape, half of a route, routes within routes, and every move.
var branching = strings.ReplaceAll(`[net] width=8 height=8 channels=3
CONV CONV CONV [shortcut] from=-2
[route] layers=-1 groups=2 group_id=1 CONV CONV [route] layers=-1,-2 CONV [route] layers=-1,3
[maxpool] size=2 stride=2 CONV [upsample] stride=2 [route] layers=-1,0 CONV
[convolutional] filters=12 activation=linear [shortcut] from=-2 [convolutional] filters=16 size=2 stride=2 activation=linear [shortcut] from=-2
CONV CONV [route] layers=-1,-2 [connected] output=5 activation=linear`,
	"CONV", "[convolutional] activation=leaky pad=1 size=3 filters=8")

func TestKeepingLevelsBetweenConvolutionsChangesOnlyTheResiduals(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := cfg.Parse("branching.cfg", strings.NewReader(strings.ReplaceAll(branching, " ", "\n")))
	check(err)
	network, err := nn.NewNetwork(file, nn.Options{})
	check(err)
	plain, err := host.Open(host.Options{Instructions: "plain", Precision: compute.INT8})
	check(err)
	defer func() { check(plain.Close()) }()
	input := make([]byte, 8*8*3)
	for i := range input {
		input[i] = byte(compute.Stream(1).Bits(uint32(i)))
	}
	answer := func(device compute.Device) []float32 {
		model, err := nn.NewModel(network, device, nn.ModelOptions{})
		check(err)
		defer func() { check(model.Close()) }()
		check(model.Initialize(1))
		leveler, err := plan.Of(model.Handle()).Leveler()
		check(err)
		var levels []*compute.Levels
		for _, c := range leveler.Convolutions {
			levels = append(levels, &compute.Levels{Gains: slices.Repeat([]float32{40}, c.Weights.C), Zeros: slices.Repeat([]float32{50}, c.Weights.C)})
		}
		levels[len(levels)-1] = nil
		check(leveler.Set(levels))
		outputs, err := model.Forward(nn.Input{Bytes: input})
		check(err)
		return outputs[0].Values
	}
	device := &quantizing{Device: plain, moved: map[reflect.Type]bool{}}
	got, want := answer(device), answer(plain)
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) < 0.02*float64(slices.Max(want)-slices.Min(want))) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	if device.last == 0 || device.kept != 1 || device.residuals != 3 || len(device.moved) != 5 {
		t.Errorf("%d tensors were not needed wide, %d were, %d residuals were levels, and levels were moved by %v", device.last, device.kept, device.residuals, device.moved)
	}
}
