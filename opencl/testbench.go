package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/darknet/darknet/compute"
)

// testBench runs a product on random operands of its own, beside the result of the plainest kernel.
type testBench struct {
	*device
	product        product
	buffers        []compute.Buffer
	clear, compare *program
	moments        compute.Tensor // of the expected result and of the difference from it
	emptyLaunch    time.Duration
}

func (d *device) newTestBench(p product) (*testBench, error) {
	b := &testBench{device: d}
	p.normalization = nil // its operands are the network's
	var err error
	place := func(t compute.Tensor) compute.Tensor {
		if t.Present() && err == nil {
			t, err = b.randomLike(t)
		}
		return t
	}
	for _, t := range []*compute.Tensor{&p.source, &p.factor, &p.out, &p.residual, &p.scale, &p.bias, &p.levels.wide, &p.levels.units, &p.levels.borders} {
		*t = place(*t)
	}
	if units := p.levels.units; units.Present() && err == nil {
		err = compute.Upload(d, units, slices.Repeat([]float32{1e-4}, units.Len())) // as the sums are large
	}
	channels := p.out.C
	b.moments = place(compute.Vector(p.out.Buffer, 0, 4*channels))
	part := func(i int) compute.Tensor { return b.moments.Channels(i*channels, channels) }
	if p.moments != nil {
		p.moments = &compute.Moments{In: p.out, Mean: part(0), Variance: part(1)}
	}
	b.product = p
	p.out, p.moments = place(p.out), nil
	if err == nil {
		err = runOnce(d.compile([]compute.Op{&compute.Fill{Out: p.out}}))
	}
	if err == nil {
		plainest := d.withSplits(p, d.cpuTiling())
		if p.levels.present {
			plainest = d.withSplits(p, gpuTilings[slices.IndexFunc(gpuTilings, func(t tiling) bool { return t.Tier == mma })])
		}
		err = runOnce(b.emit(p, plainest[len(plainest)-1]).finish())
	}
	out := b.product.out
	if err == nil {
		b.clear, err = d.compile([]compute.Op{&compute.Fill{Out: out}})
	}
	if err == nil {
		b.compare, err = d.compile([]compute.Op{
			&compute.Copy{In: p.out, Out: out, Scale: -1, Keep: 1},
			&compute.Moments{In: p.out, Mean: part(0), Variance: part(1)},
			&compute.Moments{In: out, Mean: part(2), Variance: part(3)},
		})
	}
	if err == nil {
		var empty *program
		if empty, err = d.compile([]compute.Op{&compute.Fill{Out: part(0)}}); err == nil {
			b.emptyLaunch, err = b.time(empty)
			empty.Release()
		}
	}
	if err != nil {
		b.release()
		return nil, err
	}
	return b, nil
}

// randomLike returns a new tensor of the same layout, with values that 16-bit types hold exactly.
func (b *testBench) randomLike(t compute.Tensor) (compute.Tensor, error) {
	size := t.Type.Size()
	t.Offset %= 64
	data := make([]byte, (t.Offset+t.Pixels()*t.Stride)*size)
	const period = 65521
	for i := range min(len(data)/size, period) {
		t.Type.Put(data[i*size:], float32(int8(compute.Stream(len(b.buffers)).Bits(uint32(i))))/512)
	}
	for filled := period * size; filled < len(data); filled *= 2 {
		copy(data[filled:], data[:filled])
	}
	var err error
	if t.Buffer, err = b.Alloc(len(data)); err != nil {
		return t, err
	}
	b.buffers = append(b.buffers, t.Buffer)
	return t, b.Write(t.Buffer, 0, data)
}

// emit compiles a product in each tiling, with its moments where the kernel does not take them.
func (b *testBench) emit(p product, tilings ...tiling) *compiler {
	c := b.newCompiler(nil)
	for _, t := range tilings {
		c.at, c.scratchMemory().used = 0, 0
		if c.tiled(p, t); p.moments != nil && c.at == 0 {
			c.moments(p.moments)
		}
	}
	return c
}

// check builds a tiling and compares its result with the expected one.
func (b *testBench) check(t tiling) (*program, error) {
	p, err := b.emit(b.product, t).finish()
	if err != nil {
		return nil, err
	}
	var moments []float32
	if err = cmp.Or(b.clear.Run(compute.Step{}), p.Run(compute.Step{}), b.compare.Run(compute.Step{})); err == nil {
		moments, err = compute.Download(b.device, b.moments)
	}
	if err == nil {
		var power [2]float64
		for i, moment := range moments {
			part := i / b.product.out.C
			power[part/2] += math.Pow(float64(moment), float64(2-part%2))
		}
		bound := 1e-4
		if b.product.out.Type.Size() == 2 {
			bound = 1e-2
		}
		if power[1] <= bound*bound*power[0] {
			return p, nil
		}
		err = fmt.Errorf("%v gives a wrong result, off by %.2g of its size", t, math.Sqrt(power[1]/power[0]))
	}
	p.Release()
	return nil, err
}

// try checks a tiling and returns its time.
func (b *testBench) try(t tiling) (time.Duration, error) {
	p, err := b.check(t)
	if err != nil {
		return 0, err
	}
	defer p.Release()
	return b.time(p)
}

// time returns a program's median time. A launch that is timed alone seems to cost about twice what it does in a full queue.
func (b *testBench) time(p *program) (_ time.Duration, err error) {
	var times [7]time.Duration
	for i := range times {
		timings, failure := p.Profile(compute.Step{})
		err = errors.Join(err, failure)
		for _, timing := range timings {
			times[i] += timing.Duration - min(timing.Duration, b.emptyLaunch)/2
		}
	}
	slices.Sort(times[:])
	return times[len(times)/2], err
}

func (b *testBench) release() {
	for _, p := range []*program{b.clear, b.compare} {
		if p != nil {
			p.Release()
		}
	}
	for _, buffer := range b.buffers {
		buffer.Release()
	}
}
