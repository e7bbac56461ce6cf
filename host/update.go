package host

import "github.com/darknet/darknet/compute"

func init() { accelerate(fastUpdate) }

func fastUpdate(d *device, op *compute.Update) (string, kernel) {
	values, deltas := elements[float32](op.Values), elements[float32](op.Deltas)
	velocity, second, fault := elements[float32](op.Velocity), elements[float32](op.Second), elements[int32](op.Fault)
	var pieces []compute.Segment
	total := 0
	for _, s := range op.Segments {
		total += s.Count
		for end := s.Offset + s.Count; s.Offset < end; s.Offset += taskElements {
			s.Count = min(taskElements, end-s.Offset)
			pieces = append(pieces, s)
		}
	}
	batch := float32(op.Batch)
	return "update", d.ranges(len(pieces), ceilDiv(total, max(len(pieces), 1)), func(w *worker, step *compute.Step, first, end int) {
		if fault != nil && fault[0] != 0 {
			return
		}
		firstCorrection, secondCorrection := adamCorrections(op, step)
		for _, s := range pieces[first:end] {
			rate, decay := step.Rate*s.RateScale, -s.Decay*batch
			value, u, delta := everyRow(values[s.Offset:]), everyRow(velocity[s.Offset:]), everyRow(deltas[s.Offset:])
			switch op.Optimizer {
			case compute.Adam:
				w.with(decay, rate/firstCorrection, op.Momentum, op.Beta2, 1/secondCorrection, op.Epsilon).
					apply(w.Adam, 1, s.Count, value, u, delta, everyRow(second[s.Offset:]))
			case compute.Nesterov:
				w.with(decay, rate/batch*op.Momentum, rate/batch, op.Momentum).apply(w.Momentum, 1, s.Count, value, u, delta)
			default:
				w.with(decay, rate/batch, 0, op.Momentum).apply(w.Momentum, 1, s.Count, value, u, delta)
			}
		}
	})
}
