package opencl

import "github.com/darknet/darknet/compute"

// fitsMMA reports whether the operands can be gathered in whole 16-byte chunks.
func (p product) fitsMMA() bool {
	// The kernel keeps a coordinate in 16 bits.
	const limit = 1 << 14
	near := func(a axis, size int) bool {
		return size+max(-a.origin, a.origin)+a.taps*a.spacing < limit && a.grid*a.stride < limit
	}
	if p.source.Type.Size() != 2 || !p.aligned(p.source, 8) || !near(p.y, p.source.H) || !near(p.x, p.source.W) {
		return false
	}
	return p.pass != weightsPass || p.factor.Type == p.source.Type && p.aligned(p.factor, 8)
}

// fitsWGMMA reports whether tensor maps can describe the operands.
func (p product) fitsWGMMA() bool {
	fits := func(a axis, size int) bool {
		low, high := a.corners(size)
		return a.stride <= 8 && (a.taps-1)*a.spacing < 256 && low == int(int8(low)) && high == int(int8(high))
	}
	return p.fitsMMA() && (p.groups == 1 || p.sourceChannels()%64 == 0) && p.taps() > 0 && fits(p.y, p.source.H) && fits(p.x, p.source.W)
}

func (d *device) mmaTakes(p product, t tiling) bool {
	// Rows that lie across must share out evenly among the work-items.
	return p.fitsMMA() && (p.pass != weightsPass || t.items()%(t.M/8) == 0)
}

// Teams gain nothing in training, nor on tiles that are partly empty. Steps less than 64 deep are for where they spare padding.
func (d *device) wgmmaTakes(p product, t tiling) bool {
	if t.Halo {
		return p.fitsHalo(t)
	}
	forTeams := p.levels.present || p.pass == forwardPass && p.moments == nil && p.staged() && p.otherChannels()%64 == 0 && p.sourceChannels()%16 == 0
	return p.fitsWGMMA() && (t.Teams == 1 || forTeams) && (t.D == 64 || p.sourceChannels()%(2*t.D) != 0)
}

func mmaUnit(t tiling, p pass) int {
	if p == backwardPass {
		return t.D
	}
	return 8
}

// staged reports whether conv_fragments.cl can store 16 bytes at a time.
func (p product) staged() bool {
	return !p.levels.present && p.out.Type.Size() == 2 && p.aligned(p.out, 8) &&
		(!p.residual.Present() || p.residual.Type == p.out.Type && p.aligned(p.residual, 8))
}

func (p product) takesMoments() bool { return p.moments != nil && p.staged() }

func (p product) takesDeltaSums() bool {
	op := p.normalization
	if op == nil || !p.staged() || p.out.C%8 != 0 || !op.InDelta.Present() {
		return false
	}
	f := op.Forward
	return f.Mean.Present() && !f.Pool && f.Dropout.Probability == 0 && f.After == compute.Linear && f.In.Type == p.out.Type && p.aligned(f.In, 2)
}

// tensorLaunch emits a kernel built on conv_fragments.cl, whose work-groups each take some of the
// tiles along m. There are at most lanes such work-groups.
func (c *compiler) tensorLaunch(p product, t tiling, items, lanes int) *launch {
	m, n, _ := p.size(t.unit(p.pass))
	tiles := ceilDiv(m, t.M)
	lanes = ceilDiv(tiles, ceilDiv(tiles, max(lanes, 1)))
	staged := p.staged()
	pairs := p.out.Type == compute.Float32 && p.aligned(p.out, 2) && (p.pass != weightsPass || p.sourceChannels()%2 == 0) && !p.hasResidual()
	var adds any = p.accumulate
	if c.accumulatesByStep(p) {
		adds = "accumulate"
	}
	operands, norm := p, compute.Normalize{}
	if p.takesDeltaSums() {
		norm = p.normalization.Forward
		operands.residual, operands.scale, operands.bias, operands.activation = norm.In, norm.Scale, norm.Bias, norm.Activation
	}
	l := c.tiledLaunch(operands, t).withLevels(p).pointer(norm.Mean, norm.Variance).define("STAGES", t.Stages).
		define("STAGED", staged).define("RAGGED", staged && n%8 != 0).define("PAIRS", pairs).
		define("AFFINE", p.affine()).define("RESIDUAL", p.hasResidual()).define("ADDS", adds)
	l.groups(items, ceilDiv(n, t.N), lanes, p.groups*t.Splits)
	c.withSums(l, p, lanes)
	return l
}

// withSums adds the macro MOMENTS and the argument totals, where a kernel leaves so many rows of
// sums. It then emits the rest of the op that they are for.
func (c *compiler) withSums(l *launch, p product, rows int) {
	if !p.takesMoments() && !p.takesDeltaSums() {
		l.define("MOMENTS", false).pointer(compute.Tensor{})
		return
	}
	totals := c.newSums(rows, p.out.Shape)
	l.define("MOMENTS", true).pointer(totals.pairs)
	c.at++
	if p.takesMoments() {
		c.finishMoments(p.moments, totals, compute.Tensor{})
	} else {
		c.deltaPass(p.normalization, c.fewRows(totals), sums{}, true, true)
	}
}

func (c *compiler) withRoundedWeights(p product) product {
	if p.pass != weightsPass && p.factor.Type != p.source.Type {
		p.factor = c.rounded(p.factor, p.source.Type)
	}
	return p
}

func (c *compiler) mmaProduct(p product, t tiling) {
	lanes := longestAxis
	if p.takesMoments() || p.takesDeltaSums() {
		// Each lane leaves a row of sums to add up, so there are just enough to fill the device.
		lanes = t.Resident * c.hardware.ComputeUnits / (ceilDiv(p.otherChannels(), t.N) * p.groups)
	}
	c.tensorLaunch(c.withRoundedWeights(p), t, t.items(), lanes).define("RAGGED_DEPTH", p.sourceChannels()%8 != 0)
}

func (c *compiler) wgmmaProduct(p product, t tiling) {
	p = c.withRoundedWeights(p)
	sourceRows, factorRows, factorTaps := t.M, 64, p.window.Cells()
	switch p.pass {
	case forwardPass:
		factorRows = t.N
	case weightsPass:
		sourceRows, factorTaps = 64, 1
	}
	maps := c.tapMap(p.source, p.y, p.x, sourceRows, t.D)
	if t.Halo {
		maps, t.Stages = c.boxMap(p.source, 1, p.haloRows(t)/2, t.D), p.haloStages(t)
	}
	maps = append(maps, c.boxMap(p.factor, factorTaps, factorRows, t.D)...)

	// A compute unit has 64K registers, handed out in eights.
	const copyRegisters = 32
	if !c.ptx() {
		t.Teams = 1 // they take turns by barriers that only Hopper has
	}
	multipliers := t.M / t.ItemM * t.Teams
	registers := min(512/((multipliers+1)*t.Resident)&^7, 136+32*bit(multipliers > 1))
	productRegisters := min((registers*(multipliers+1)-copyRegisters)/multipliers&^7, 240)
	_, n, _ := p.size(t.unit(p.pass))
	lanes := t.Resident * c.hardware.ComputeUnits / (ceilDiv(n, t.N) * p.groups * t.Splits)
	c.tensorLaunch(p, t, 128*(multipliers+bit(c.ptx())), lanes).define("LAG", t.Lag).define("HALO_ROWS", bit(t.Halo)*p.haloRows(t)).
		define("REGISTERS", registers).define("COPY_REGISTERS", copyRegisters).define("PRODUCT_REGISTERS", productRegisters).
		args(bufferArgument{c.constant(compute.Int32, compute.Bytes(maps)).Buffer})
}
