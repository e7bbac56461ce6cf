package opencl

// haloRows is the room for a tile's pixels and their halo. Images of about one width share a program.
func (p product) haloRows(t tiling) int { return roundUp(t.M+2*p.source.W+2, 64) }

// fitsHalo reports whether conv_halo.cl takes the product. Its narrow tile gains only where no wider one is filled.
func (p product) fitsHalo(t tiling) bool {
	const mostRows = 512
	same := func(a axis, size int) bool {
		return a.taps == 3 && a.stride == 1 && a.spacing == 1 && a.origin == -1 && a.grid == size
	}
	return p.pass != weightsPass && p.window.Cells() == 9 && same(p.y, p.source.H) && same(p.x, p.source.W) && p.groups == 1 &&
		p.fitsWGMMA() && p.staged() && p.haloRows(t) <= mostRows && (t.N == 64) == (p.otherChannels() <= 64)
}

// haloStages is the number of stages of weights that local memory has room for, beside two halos and the staging.
func (p product) haloStages(t tiling) int {
	const room, rowBytes = 225 << 10, 128
	return min((room/rowBytes-2*p.haloRows(t)-t.M)/t.N, t.Stages)
}
