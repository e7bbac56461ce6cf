package host

import (
	"math"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

func init() {
	accelerate(fastConv)
	accelerate(fastConvBackward)
	accelerate(fastConvWeightDelta)
}

// convolution is what the forward and the backward pass both come down to: each pixel of a grid is
// the sum, over some taps, of an input pixel times a matrix of weights.
type convolution struct {
	sampling
	out view
	// Grid pixel (y, x) is output pixel (firstY + y*stepY, firstX + x*stepX).
	firstY, firstX, stepY, stepX int
	bank                         filterBank
	accumulate                   bool
	epilogue                     epilogue
	sieve                        *sieve
}

// sampling says which input pixels a grid reads: (y*strideY + tap.y, x*strideX + tap.x).
type sampling struct {
	in               view
	height, width    int // of the grid
	strideY, strideX int
	taps             []tap // in row order
	flat             bool  // see flatten
	inStretch        bool
	levels           *levels // if the input is read in 8 bits
}

type tap struct{ y, x, cell int }

func samplingOf(w *compute.Window, in view, out compute.Shape) sampling {
	s := sampling{in: in, height: out.H, width: out.W, strideY: w.StrideY, strideX: w.StrideX}
	for cell := range w.Cells() {
		y, x := covered(w, cell, 0, 0)
		s.taps = append(s.taps, tap{y, x, cell})
	}
	return s
}

// addressable reports whether the 32-bit offsets of the vector routines reach all over one image of
// each tensor, with room for padding.
func addressable(tensors ...compute.Tensor) bool {
	for _, t := range tensors {
		if t.H*t.W*t.Stride > math.MaxInt32/4 {
			return false
		}
	}
	return true
}

func fastConv(d *device, op *compute.Conv) (string, kernel) {
	if !fastForward(op) {
		return "", nil
	}
	c := d.forward(op)
	if form := d.forwardWinograd(op); form != nil {
		return d.winograd(c, form)
	}
	m := d.forwardDirect(c, op)
	return m.name, sequence(m.prepare, m.whole)
}

// convRows takes all convolutions but Winograd's. The sieve may be nil.
func (d *device) convRows(op *compute.Conv, sieve *sieve) *rowOp {
	if !fastForward(op) || d.forwardWinograd(op) != nil {
		return nil
	}
	const epilogueWork = 4
	filters := op.Out.C
	if sieve != nil {
		filters = min(filters, len(sieve.objectness)*min(sieveColumns, d.set.Widest().Columns))
	}
	weights := op.Weights.Len() / op.Out.C * filters
	return &rowOp{
		input: op.In, addend: op.Residual, output: op.Out, reach: reachOf(&op.Window),
		work: weights/op.Out.C + epilogueWork, weights: weights, sifts: filters < op.Out.C,
		build: func() (string, kernel, rowKernel) {
			c := d.forward(op)
			if c.inStretch = true; filters < op.Out.C {
				c.sieve = sieve
			}
			m := d.forwardDirect(c, op)
			return m.name, m.prepare, m.rows
		},
	}
}

func fastForward(op *compute.Conv) bool {
	return addressable(op.In, op.Out, op.Residual) && op.In.Type != compute.Uint8 && op.Residual.Type != compute.Uint8
}

func (d *device) forward(op *compute.Conv) *convolution {
	return &convolution{
		sampling: samplingOf(&op.Window, viewOf(op.In), op.Out.Shape), out: viewOf(op.Out), stepY: 1, stepX: 1,
		bank: forwardBank(op.Weights, op.Groups), epilogue: d.epilogue(op),
	}
}

func (d *device) forwardWinograd(op *compute.Conv) *simd.Winograd {
	if d.int8 && op.Levels != nil {
		return nil
	}
	return d.winogradFor(&op.Filter, op.In.C, op.Out.Shape, d.bf16)
}

// method is a way to do a convolution: prepare, and then whole, or in a stretch rows.
type method struct {
	name           string
	prepare, whole kernel
	rows           rowKernel
}

func (d *device) forwardDirect(c *convolution, op *compute.Conv) method {
	if op.Activation == compute.ReLU6 && op.After == compute.Linear {
		c.epilogue.ceiling, c.epilogue.separate = 6, false
	}
	if op.Activation == compute.ReLU && !c.epilogue.separate {
		// A ceiling spares the multiplication by the slope.
		c.epilogue.ceiling, c.epilogue.activation = float32(math.Inf(1)), d.activation(compute.Linear)
	}
	if d.int8 && op.Levels != nil {
		return d.leveled(c, op)
	}
	return d.direct(c)
}

// fastConvBackward splits a strided convolution's input into its phases: the pixels of one phase
// all lie under the same cells, so each phase is a convolution of the delta without a stride.
func fastConvBackward(d *device, op *compute.ConvBackward) (name string, _ kernel) {
	if !addressable(op.InDelta, op.OutDelta) {
		return "", nil
	}
	var kernels []kernel
	in := viewOf(op.InDelta)
	cleared := op.Accumulate
	for phaseY := range min(op.StrideY, in.H) {
		for phaseX := range min(op.StrideX, in.W) {
			c := &convolution{
				sampling: sampling{
					in: viewOf(op.OutDelta), strideY: 1, strideX: 1,
					height: ceilDiv(in.H-phaseY, op.StrideY), width: ceilDiv(in.W-phaseX, op.StrideX),
				},
				out: in, firstY: phaseY, firstX: phaseX, stepY: op.StrideY, stepX: op.StrideX,
				bank: backwardBank(op.Weights, op.Groups), accumulate: op.Accumulate,
			}
			for cell := op.Cells() - 1; cell >= 0; cell-- {
				y, x := covered(&op.Window, cell, 0, 0)
				if y, x = phaseY-y, phaseX-x; y%op.StrideY == 0 && x%op.StrideX == 0 {
					c.taps = append(c.taps, tap{y / op.StrideY, x / op.StrideX, cell})
				}
			}
			if len(c.taps) == 0 {
				if !cleared {
					kernels, cleared = append([]kernel{d.fill(in, 0)}, kernels...), true
				}
				continue
			}
			if form := d.winogradFor(&op.Filter, op.OutDelta.C, in.Shape, d.bf16); form != nil {
				return d.winograd(c, form)
			}
			phase := d.direct(c)
			name, kernels = phase.name, append(kernels, phase.prepare, phase.whole)
		}
	}
	return name, sequence(kernels...)
}

func fastConvWeightDelta(d *device, op *compute.ConvWeightDelta) (string, kernel) {
	if !addressable(op.In, op.OutDelta) {
		return "", nil
	}
	if form := d.winogradFor(&op.Filter, op.In.C, op.OutDelta.Shape, false); form != nil {
		return d.winogradWeightDelta(op, form)
	}
	return d.directWeightDelta(op)
}

// epilogue is what a Conv does after its sums. The zero value does nothing.
type epilogue struct {
	scale, bias       []float32
	residual          view
	activation, after *activation
	ceiling           float32 // of ReLU6, where the routines apply it
	separate          bool    // the routines only scale and shift, and finish does the rest
}

func (d *device) epilogue(op *compute.Conv) epilogue {
	e := epilogue{residual: viewOf(op.Residual), activation: d.activation(op.Activation), after: d.activation(op.After)}
	if !op.Scale.Present() && !op.Bias.Present() && !e.residual.present() && e.activation.linear() && e.after.linear() && op.Levels == nil {
		return epilogue{}
	}
	e.scale, e.bias = vectorOr(op.Scale, op.Out.C, 1), vectorOr(op.Bias, op.Out.C, 0)
	e.separate = !e.activation.bent || !e.after.bent || !e.residual.present() && !e.after.linear()
	return e
}

// site is where a run of output pixels starts, and their residuals if they have any.
type site struct{ out, residual []float32 }

func (c *convolution) site(pixel int) site {
	at := site{out: c.out.data[pixel*c.out.stride:]}
	if r := &c.epilogue.residual; r.present() {
		at.residual = r.data[pixel*r.stride:]
	}
	return at
}

// further returns the site some pixels on.
func (c *convolution) further(at site, pixels int) site {
	return site{at.out[pixels*c.out.stride:], at.residual[pixels*c.epilogue.residual.stride:]}
}

// fuse sets the part of the epilogue that the routines do, for the outputs from a channel on.
func (e *epilogue) fuse(to *simd.Epilogue, at site, channel int) {
	if e.scale == nil {
		to.Scale, to.Residual = nil, nil
		return
	}
	to.Scale, to.Bias, to.Residual = &e.scale[channel], &e.bias[channel], nil
	to.Slope, to.AfterSlope, to.Ceiling = 1, 1, e.ceiling
	if !e.separate {
		to.Slope, to.AfterSlope = e.activation.slope, e.after.slope
		if at.residual != nil {
			to.Residual = &at.residual[channel]
		}
	}
}

// finish does the separate part of the epilogue on a run of pixels, while they are still in the cache.
func (c *convolution) finish(w *worker, at site, pixels, channel, channels int) {
	e := &c.epilogue
	if !e.separate {
		return
	}
	values := rowsOf(at.out[channel:], c.out.stride)
	e.activation.apply(w, pixels, channels, values, values)
	if at.residual != nil {
		e.after.addThen(w, pixels, channels, values, values, rowsOf(at.residual[channel:], e.residual.stride))
	} else {
		e.after.apply(w, pixels, channels, values, values)
	}
}
