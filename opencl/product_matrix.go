package opencl

import "cmp"

func matrixTiling(side, itemN, resident int) tiling {
	return tiling{Tier: matrix, M: side, N: side, D: 32, ItemM: 8, ItemN: itemN, Stages: 2, Teams: 1, Resident: resident}
}

func (d *device) matrixTakes(p product, t tiling) bool {
	localBytes := int64(2 * 2 * (t.M + t.N) * (t.D + 8))
	return p.fitsMMA() && (d.options.emulate || t.items() <= d.groupSize && localBytes <= d.hardware.LocalMemory)
}

func (c *compiler) matrixProduct(p product, t tiling) {
	p = c.withRoundedWeights(p)
	aligned := p.aligned(p.out, 4) && (!p.residual.Present() || p.aligned(p.residual, 4))
	if p.pass == weightsPass {
		aligned = (p.out.Offset|p.out.Stride)%4 == 0
	}
	m, n, _ := p.size(t.unit(p.pass))
	c.tiledLaunch(p, t).
		define("UNIT", cmp.Or(c.options.matrixUnit, c.hardware.MatrixUnit)).define("EMULATED", c.options.emulate).define("OUT_VECTORS", aligned).
		groups(t.items(), ceilDiv(n, t.N)*ceilDiv(m, t.M), 1, p.groups*t.Splits)
}
