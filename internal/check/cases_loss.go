package check

import (
	"math"

	"github.com/darknet/darknet/compute"
)

func init() {
	for name, build := range map[string]func(*Builder){
		"softmax/c10":        softmaxCase(shape(5, 1, 1, 10), 1, 1, 5),
		"softmax/c1000":      softmaxCase(shape(2, 1, 1, 1000), 1, 1, 5),
		"softmax/groups":     softmaxCase(shape(2, 3, 2, 21), 3, 2.5, 5),
		"softmax/extreme":    softmaxCase(shape(3, 1, 1, 70), 1, 1, 200),
		"cost/cross-entropy": costCase(shape(5, 1, 1, 10), compute.CrossEntropy),
		"cost/squared":       costCase(shape(2, 9, 7, 11), compute.Squared),
		"cost/absolute":      costCase(shape(3, 1, 1, 131), compute.Absolute),
		"cost/masked":        costCase(shape(3, 1, 1, 37), compute.Masked),
		"cost/binary":        costCase(shape(2, 4, 3, 2), compute.Binary),
		"cost/smooth":        costCase(shape(3, 2, 5, 3), compute.Smooth),
	} {
		register(everyLayout(Case{Name: name, Build: build})...)
	}
	register(
		Case{Name: "record/first", Build: recordCase(131, 1, 0)},
		Case{Name: "record/add", Accumulate: true, Build: recordCase(3, 1, 0)},
		Case{Name: "record/fault", Build: recordCase(7, math.Inf(1), 0)},
		Case{Name: "record/second-fault", Build: recordCase(7, math.Inf(1), 2)},
		Case{Name: "softmax/large", Large: true, Build: softmaxCase(shape(64, 1, 1, 1000), 1, 1, 5)},
		Case{Name: "softmax/large-cifar", Large: true, Build: softmaxCase(shape(2000, 1, 1, 10), 1, 1, 5)},
		Case{Name: "cost/large", Large: true, Build: costCase(shape(64, 1, 1, 1000), compute.CrossEntropy)},
		Case{Name: "cost/large-cifar", Large: true, Build: costCase(shape(2000, 1, 1, 10), compute.CrossEntropy)},
		Case{Name: "record/large", Large: true, Build: recordCase(2000, 1, 0)},
	)
}

func softmaxCase(s compute.Shape, groups int, temperature, reach float32) func(*Builder) {
	return func(b *Builder) {
		b.Add(&compute.Softmax{In: b.Tensor(s, Between(-reach, reach)), Out: b.Tensor(s), Groups: groups, Temperature: temperature})
	}
}

func costCase(s compute.Shape, measure compute.Measure) func(*Builder) {
	return func(b *Builder) {
		prediction, truth := Between(-2, 2), Between(0, 1)
		switch measure {
		case compute.CrossEntropy, compute.Binary:
			prediction = Values(func(i int) float32 { return float32(i*7%23) / 22 })
		case compute.Masked:
			truth = Values(func(i int) float32 { return []float32{0.3, compute.NoTruth, 1}[i%3] })
		}
		b.Add(&compute.Cost{
			Measure: measure, Prediction: b.Tensor(s, prediction), Truth: b.Parameter(s, truth),
			Delta: b.Tensor(s), Losses: b.Vector(s.N), Scale: 0.5, Accumulate: b.Accumulate,
		})
	}
}

func recordCase(count int, firstLoss float64, fault float32) func(*Builder) {
	return func(b *Builder) {
		b.Step.Number = 19
		losses := b.Vector(count, Values(func(i int) float32 { return float32(firstLoss) / float32(1+i) }))
		flag := b.Vector(1, As(compute.Int32), Between(fault, fault))
		b.Add(&compute.Record{Losses: losses, History: b.Vector(8), Fault: flag, Scale: 0.25})
	}
}
