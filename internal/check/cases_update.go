package check

import "github.com/darknet/darknet/compute"

func init() {
	register(
		Case{Name: "update/sgd", Build: updateCase(compute.SGD, 0)},
		Case{Name: "update/nesterov", Build: updateCase(compute.Nesterov, 0)},
		Case{Name: "update/adam", Build: updateCase(compute.Adam, 0)},
		Case{Name: "update/after-fault", Build: updateCase(compute.SGD, 2)},
	)
}

func updateCase(optimizer compute.Optimizer, fault float32) func(*Builder) {
	return func(b *Builder) {
		const length = 5504
		b.Step.Rate = 0.5 // so that the change is not lost in the bound on the values
		op := &compute.Update{
			Optimizer: optimizer, Values: b.Vector(length), Deltas: b.Vector(length), Velocity: b.Vector(length),
			Fault: b.Vector(1, As(compute.Int32), Between(fault, fault)), Batch: 4, Momentum: 0.9, Beta2: 0.999, Epsilon: 1e-7,
			Segments: []compute.Segment{
				{Offset: 0, Count: 3, RateScale: 1},
				{Offset: 64, Count: 5001, RateScale: 0.5, Decay: 0.05},
				{Offset: 5312, Count: 130, RateScale: 2, Decay: 0.01},
			},
		}
		if optimizer == compute.Adam {
			op.Second = b.Vector(length, Between(0, 0.01))
		}
		b.Add(op)
	}
}
