package nn

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/darknet/darknet/compute"
)

var joints = []string{"[shortcut] from=-2 ", "[route] layers=-1,0 "}

// runDeep goes from a cfg's text to the end of one inference and one step.
func runDeep(t testing.TB, device compute.Device, joint string, layers int) {
	text := small + normalized + strings.Repeat(normalized+joint, layers/2) + "[conv] filters=5 [avgpool] [softmax]"
	model := newModel(t, text, device)
	must(model.Forward(Input{Values: randomValues(model.Network.Input.Len())}))(t)
	must(must(NewTrainer(model, &noise{outputs: 5}, TrainerOptions{}))(t).Step())(t)
}

func TestTenTimesTheLayersAllocateTenTimesTheBytes(t *testing.T) {
	device := newSpy(t)
	device.plansOnly = true // the host rounds its scratch memory up
	allocated := func(joint string, layers int) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		runDeep(t, device, joint, layers)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	for _, joint := range joints {
		if ratio := allocated(joint, 1000) / allocated(joint, 100); ratio > 12 {
			t.Errorf("with %sthey allocate %.1f times as much", joint, ratio)
		}
	}
}

func BenchmarkDepth(b *testing.B) {
	for _, joint := range joints {
		for _, layers := range []int{100, 1000, 10000} {
			b.Run(fmt.Sprint(strings.Fields(joint)[0], layers), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					runDeep(b, newSpy(b).Device, joint, layers)
				}
			})
		}
	}
}
