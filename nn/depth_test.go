package nn

import (
	"fmt"
	"strings"
	"testing"
)

var joints = []string{"[shortcut] from=-2 ", "[route] layers=-1,0 "}

// runDeep goes from a cfg's text to the end of one inference and one step.
func runDeep(t testing.TB, joint string, layers int) *Model {
	text := small + normalized + strings.Repeat(normalized+joint, layers/2) + "[conv] filters=5 [avgpool] [softmax]"
	model := newModel(t, text, newSpy(t).Device)
	must(model.Forward(Input{Values: randomValues(model.Network.Input.Len())}))(t)
	must(must(NewTrainer(model, &noise{outputs: 5}, TrainerOptions{}))(t).Step())(t)
	return model
}

func TestTenTimesTheLayersNeedTenTimesTheMemory(t *testing.T) {
	needs := func(joint string, layers int) (objects, bytes float64) {
		objects = testing.AllocsPerRun(1, func() { bytes = float64(runDeep(t, joint, layers).DeviceBytes()) })
		return objects, bytes
	}
	for _, joint := range joints {
		fewObjects, fewBytes := needs(joint, 100)
		if objects, bytes := needs(joint, 1000); objects > 11*fewObjects || bytes > 11*fewBytes {
			t.Errorf("with %sthey need %.1f times the objects and %.1f times the bytes", joint, objects/fewObjects, bytes/fewBytes)
		}
	}
}

func BenchmarkDepth(b *testing.B) {
	for _, joint := range joints {
		for _, layers := range []int{100, 1000, 10000} {
			b.Run(fmt.Sprint(strings.Fields(joint)[0], layers), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					runDeep(b, joint, layers)
				}
			})
		}
	}
}
