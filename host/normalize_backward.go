package host

import "github.com/darknet/darknet/compute"

func init() { accelerate(fastNormalizeBackward) }

// What the backward pass keeps in each stage of scratch.
const (
	firstStage  = iota // Activation's input, then the delta there
	secondStage        // After's input, then the delta there
	valueStage         // the values before the pool, then their deltas
	spareStage
)

// backwardPipeline computes a chunk's deltas anew in each of its two passes, which is cheaper than
// writing them to memory and reading them back.
type backwardPipeline struct {
	*pipeline
	op                               *compute.NormalizeBackward
	outDelta, inDelta, residualDelta view
	scaleDelta, biasDelta            []float32
	sums                             *channelSums
	tilt, lift                       []float32 // InDelta = factor*g + tilt*(In - Mean) + lift
}

func fastNormalizeBackward(d *device, op *compute.NormalizeBackward) (string, kernel) {
	z := &backwardPipeline{
		pipeline: d.pipeline(&op.Forward, op.Forward.After != compute.Linear), op: op,
		outDelta: viewOf(op.OutDelta), inDelta: viewOf(op.InDelta), residualDelta: viewOf(op.ResidualDelta),
		scaleDelta: elements[float32](op.ScaleDelta), biasDelta: elements[float32](op.BiasDelta),
		tilt: floats(op.Forward.In.C), lift: floats(op.Forward.In.C),
	}
	pixels, kernels := z.out.Pixels(), []kernel{z.prepare}
	if z.variance != nil || z.scaleDelta != nil || z.biasDelta != nil {
		z.sums = d.channelSums(z.in.Shape, pixels)
		kernels = append(kernels, d.parallel(z.sums.parts, z.sum), z.total)
	}
	if z.inDelta.present() || z.residualDelta.present() {
		kernels = append(kernels, d.ranges(pixels, z.in.Len()/pixels, z.write))
	}
	return "normalize backward", sequence(kernels...)
}

// deltas returns a chunk's deltas at After's and at Activation's input. With Pool, the second run
// follows the first in scratch.
func (z *backwardPipeline) deltas(w *worker, step *compute.Step, k *chunk) (atAfter, g operand) {
	channels, pixels := z.in.C, k.runs*k.length
	delta := z.drop(w, step, k, z.stage(w, spareStage, 0), z.outDelta.from(k.pixel))
	first, second := z.stage(w, firstStage, 0), z.stage(w, secondStage, 0)
	onlyBent := z.activation.bent && z.after.linear()
	if onlyBent && !z.Pool {
		if z.activation.linear() {
			return delta, delta
		}
		w.with(z.activation.slope).apply(w.NormalizeSlope, pixels, channels,
			first, delta, z.in.from(k.pixel), everyRow(z.mean), everyRow(z.factor), everyRow(z.bias))
		return delta, first
	}
	for run, start := range k.starts[:k.runs] {
		z.normalize(w, z.stage(w, firstStage, run*k.length), start, k.length, 1)
	}
	if onlyBent && !z.residualDelta.present() {
		// A bend keeps the order of values, so the pool's winner is known before it.
		z.unpool(w, k, firstStage, delta, z.activation.slope)
		return first, first
	}
	beforeAfter := first
	if z.Pool || !z.after.linear() {
		beforeAfter = z.activation.apply(w, pixels, channels, second, first)
	}
	if z.residual.present() {
		w.with(1).apply(w.AddBent, pixels, channels, second, beforeAfter, z.residual.from(k.pixel))
		beforeAfter = second
	}
	if z.Pool {
		values := z.stage(w, valueStage, 0)
		w.deliver(pixels, channels, values, z.after.apply(w, pixels, channels, values, beforeAfter), 1, false)
		z.unpool(w, k, valueStage, delta, 1)
		delta = values
	}
	atAfter = z.after.carryBack(w, pixels, channels, second, delta, beforeAfter)
	return atAfter, z.activation.carryBack(w, pixels, channels, first, atAfter, first)
}

// unpool replaces a stage's values by their deltas.
func (z *backwardPipeline) unpool(w *worker, k *chunk, stage int, delta operand, slope float32) {
	a, b, c, d := z.quarters(w, stage, k)
	w.with(slope).apply(w.Unpool, k.pixels, z.in.C, a, b, c, d, delta, a, b, c, d)
}

// run returns one of a chunk's runs of deltas.
func (z *backwardPipeline) run(deltas operand, k *chunk, run int) operand {
	return rowsOf(row(deltas, run*k.length, 1), deltas.Stride)
}

func (z *backwardPipeline) sum(w *worker, step *compute.Step, part int) {
	plain, weighted := z.sums.begin(part)
	for pixel, end := share(z.out.Pixels(), part, z.sums.parts); pixel < end; {
		k := z.chunk(pixel, end)
		_, g := z.deltas(w, step, &k)
		for run, start := range k.starts[:k.runs] {
			w.apply(w.Sums, k.length, z.in.C, plain, weighted, z.run(g, &k, run), z.in.from(start), everyRow(z.mean))
		}
		pixel += k.pixels
	}
}

func (z *backwardPipeline) total(step *compute.Step) {
	plain, weighted := z.sums.total()
	accumulate := step.Accumulate || z.op.AccumulateParameters
	for c := range plain {
		if z.variance != nil {
			inverse, share := float64(inverseDeviation(z.variance[c])), -float64(z.factor[c])/float64(z.in.Pixels())
			weighted[c] *= inverse
			z.tilt[c], z.lift[c] = float32(share*weighted[c]*inverse), float32(share*plain[c])
		}
		if z.biasDelta != nil {
			put(&z.biasDelta[c], float32(plain[c]), accumulate)
		}
		if z.scaleDelta != nil {
			put(&z.scaleDelta[c], float32(weighted[c]), accumulate)
		}
	}
}

func (z *backwardPipeline) write(w *worker, step *compute.Step, pixel, end int) {
	channels := z.in.C
	for pixel < end {
		k := z.chunk(pixel, end)
		atAfter, deltas := z.deltas(w, step, &k)
		for run, start := range k.starts[:k.runs] {
			if z.residualDelta.present() {
				w.deliver(k.length, channels, z.residualDelta.from(start), z.run(atAfter, &k, run), 1, z.op.AccumulateResidual)
			}
			if !z.inDelta.present() {
				continue
			}
			g, to := z.run(deltas, &k, run), z.inDelta.from(start)
			if z.variance != nil || z.scale != nil {
				scaled := to
				if z.op.AccumulateIn {
					scaled = z.stage(w, firstStage, run*k.length)
				}
				w.apply(w.NormalizeDelta, k.length, channels,
					scaled, g, everyRow(z.factor), z.in.from(start), everyRow(z.mean), everyRow(z.tilt), everyRow(z.lift))
				g = scaled
			}
			w.deliver(k.length, channels, to, g, 1, z.op.AccumulateIn)
		}
		pixel += k.pixels
	}
}
