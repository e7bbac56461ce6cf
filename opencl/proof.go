package opencl

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/darknet/darknet/cl"
	"github.com/darknet/darknet/compute"
	launching "github.com/darknet/darknet/internal/launch"
	"github.com/darknet/darknet/opencl/driver"
)

// mayFallBack reports whether a lower tier has the precision, and the user did not ask for this one.
func (d *device) mayFallBack() bool {
	return d.tier != portable && d.options.Tier != d.tier.String() && (d.options.Precision != compute.INT8 || tiers[d.tier].below.hasInt8())
}

func (d *device) warnOfFallBack(cause error) {
	if d.options.Warn != nil {
		d.options.Warn(fmt.Sprintf("the %v kernels do not work on %s, so the %v ones are used: %v", d.tier, d.hardware.Name, tiers[d.tier].below, cause))
	}
}

// proof is the check of a tier's passes in one type.
type proof struct {
	element compute.Type
	last    pass
	// key and digest are its entry in the tuning file.
	key, digest string
}

// proofs lists the checks of a GPU's tier.
func (d *device) proofs() []proof {
	if !d.hardware.GPU && !d.options.prove {
		return nil
	}
	source, _ := cl.Source("conv_" + d.tier.String() + ".cl") // its build fails too
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(source)))
	of := func(element compute.Type, last pass) proof {
		return proof{element, last, fmt.Sprintf("%v %v %v", d.tier, element, last), digest}
	}
	all := []proof{of(d.info.Training.Type, weightsPass)}
	if d.info.Inference.Type != d.info.Training.Type {
		all = append(all, of(d.info.Inference.Type, forwardPass))
	}
	if d.info.Inference.Arithmetic == compute.Int8 {
		all = append(all, of(compute.Uint8, forwardPass))
	}
	return all
}

// proofsDue are those that the tier has not passed with this driver and these kernels.
func (d *device) proofsDue() []proof {
	return slices.DeleteFunc(d.proofs(), func(p proof) bool { return d.winners.Proven[p.key] == p.digest })
}

// proveAside starts the checks of the types that some ops use. They run in a context of their own while
// the ops' kernels are built, and Compile hands out no program before their verdict.
func (d *device) proveAside(ops []compute.Op) {
	var proofs []proof
	for _, op := range ops {
		op.Operands(func(t *compute.Tensor, _ compute.Access) {
			if i := slices.IndexFunc(d.unproven, func(p proof) bool { return p.element == t.Type }); i >= 0 {
				proofs = append(proofs, d.unproven[i])
				d.unproven = slices.Delete(d.unproven, i, i+1)
			}
		})
	}
	if len(proofs) == 0 {
		return
	}
	twin := *d
	twin.winners = loadWinners(d.hardware)
	d.verdict = sync.OnceValue(func() (err error) {
		if twin.context, err = twin.hardware.Open(driver.Options{CacheDir: twin.hardware.CacheDir()}); err != nil {
			return err
		}
		twin.programs = launching.NewPrograms(twin.context)
		defer func() { go func() { _ = twin.Close() }() }() // closing is slow, and the verdict stands
		return twin.prove(proofs)
	})
	go func(verdict func() error) { _ = verdict() }(d.verdict)
}

func (d *device) awaitVerdict() (err error) {
	if d.verdict != nil {
		err, d.verdict = d.verdict(), nil
	}
	return err
}

// giveWay moves to the tier below, whose first check is then due. Tensors have their types by now, and every tier takes those.
func (d *device) giveWay(cause error) {
	d.warnOfFallBack(cause)
	d.tier = tiers[d.tier].below
	d.info.Kernels = d.tier.String()
	d.unproven, d.disproof = nil, nil
	d.verdict = func() error { return d.prove(d.proofsDue()) }
}

func (d *device) prove(proofs []proof) error {
	if len(proofs) == 0 {
		return nil
	}
	d.proving = true
	defer func() { d.proving = false }()
	err := d.shrinking(func() error {
		// One program, so that all its kernels are built side by side.
		c, operands := d.newCompiler(nil), &exactOperands{device: d}
		defer operands.release()
		var verdicts []func() error
		for _, p := range proofs {
			verdicts = append(verdicts, c.checkedConvolution(operands, p.element, p.last))
		}
		err := runOnce(c.finish())
		for i := 0; i < len(proofs) && err == nil; i++ {
			if err = verdicts[i](); err != nil {
				err = fmt.Errorf("in %v, %w", proofs[i].element, err)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, p := range proofs {
		d.winners.Proven[p.key] = p.digest
	}
	_ = d.winners.save() // without a cache, the next start checks again
	return nil
}

// checkedConvolution emits the passes of a small convolution, up to the last, on numbers that every type
// holds and sums exactly. Uint8 stands for fp16 with levels. After the run, verdict compares the results.
func (c *compiler) checkedConvolution(operands *exactOperands, element compute.Type, last pass) (verdict func() error) {
	const side, channels = 5, 64
	images, filters := compute.Shape{N: 2, H: side, W: side, C: channels}, compute.Shape{N: channels, H: 3, W: 3, C: channels}
	const in, outDelta, weights, out, inDelta, weightDelta = 0, 1, 2, 3, 4, 5
	var levels *compute.Levels
	if element == compute.Uint8 {
		ones := slices.Repeat([]float32{1}, channels)
		element, levels = compute.Float16, &compute.Levels{Gains: ones, Zeros: ones}
	}
	var tensors [6]compute.Tensor
	var values [6][]float32
	for i := range tensors {
		kind, shape := element, images
		if i == weights || i == weightDelta {
			kind, shape = compute.Float32, filters
		}
		if i < out {
			tensors[i], values[i] = operands.drawn(kind, shape)
		} else {
			tensors[i], values[i] = operands.zeros(kind, shape), make([]float32, shape.Len())
		}
	}
	if levels != nil && operands.err == nil {
		for filter := range channels {
			copy(values[weights][filter*9*channels:], []float32{127, 0}) // which makes its unit 1
		}
		operands.err = compute.Upload(c.device, tensors[weights], values[weights])
	}
	if c.fail(operands.err); c.err != nil {
		return nil
	}
	for to := range images.Pixels() {
		for tap := range 9 {
			y, x := to/side%side+tap/3-1, to%side+tap%3-1
			if y < 0 || y >= side || x < 0 || x >= side {
				continue
			}
			from := (to/side/side*side+y)*side + x
			for i := range channels * channels {
				filter, channel := i/channels, i%channels
				o, s, w := to*channels+filter, from*channels+channel, (filter*9+tap)*channels+channel
				values[out][o] += values[in][s] * values[weights][w]
				values[inDelta][s] += values[outDelta][o] * values[weights][w]
				values[weightDelta][w] += values[outDelta][o] * values[in][s]
			}
		}
	}

	filter := compute.Filter{Window: compute.Window{Height: 3, Width: 3, StrideY: 1, StrideX: 1, PadY: 1, PadX: 1, Dilation: 1}, Groups: 1}
	c.conv(&compute.Conv{Filter: filter, In: tensors[in], Weights: tensors[weights], Out: tensors[out], Levels: levels})
	if last != forwardPass {
		c.convBackward(&compute.ConvBackward{Filter: filter, OutDelta: tensors[outDelta], Weights: tensors[weights], InDelta: tensors[inDelta]})
		c.convWeightDelta(&compute.ConvWeightDelta{Filter: filter, In: tensors[in], OutDelta: tensors[outDelta], WeightDelta: tensors[weightDelta]})
	}
	return func() (err error) {
		for i := out; i <= out+int(last) && err == nil; i++ {
			err = operands.expect(tensors[i], values[i], pass(i-out))
		}
		return err
	}
}

// exactOperands holds the tensors of a check. After a failure, those that it returns are of no use.
type exactOperands struct {
	device  *device
	buffers []compute.Buffer
	err     error
}

func (o *exactOperands) zeros(element compute.Type, shape compute.Shape) compute.Tensor {
	b, err := o.device.Alloc(shape.Len() * element.Size())
	if o.err = cmp.Or(o.err, err); err == nil {
		o.buffers = append(o.buffers, b)
	}
	return compute.Dense(b, 0, element, shape)
}

// drawn returns a tensor of -1, 0 and 1, and its values.
func (o *exactOperands) drawn(element compute.Type, shape compute.Shape) (compute.Tensor, []float32) {
	t, values := o.zeros(element, shape), make([]float32, shape.Len())
	for i := range values {
		values[i] = float32(compute.Stream(len(o.buffers)).Bits(uint32(i))%3) - 1
	}
	if o.err == nil {
		o.err = compute.Upload(o.device, t, values)
	}
	return t, values
}

func (o *exactOperands) expect(t compute.Tensor, want []float32, of pass) error {
	got, err := compute.Download(o.device, t)
	for i, value := range got {
		if value != want[i] {
			return fmt.Errorf("a convolution's %v pass gives %v in place of %v", of, value, want[i])
		}
	}
	return err
}

func (o *exactOperands) release() {
	for _, b := range o.buffers {
		b.Release()
	}
}

// runOnce runs a program that was just compiled, and releases it.
func runOnce(p *program, err error) error {
	if err != nil {
		return err
	}
	defer p.Release()
	return cmp.Or(p.Run(compute.Step{}), p.device.Wait())
}
