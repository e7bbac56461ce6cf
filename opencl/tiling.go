package opencl

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/darknet/darknet/compute"
)

// tiling is one way to run a product. The kernels' headers explain the sizes.
type tiling struct {
	Tier         tier
	M, N, D      int
	ItemM, ItemN int
	Stages       int
	Lag          int
	Teams        int
	// Resident is the number of work-groups that a compute unit is expected to hold at once.
	Resident int
	// Splits is the number of work-groups that share each sum.
	Splits int
	// Winograd is the side of a tile of results in Winograd's algorithm, or 0. The sizes are then those of its products.
	Winograd int
	// Halo has wgmma copy each pixel once for all nine taps. Stages is then the most that it may have.
	Halo bool
	// Direct has portable do without local memory, and with Halves also multiply in fp16.
	Direct, Halves bool
}

func (t tiling) String() string {
	name := fmt.Sprintf("%v %dx%dx%d/%dx%d", t.Tier, t.M, t.N, t.D, t.ItemM, t.ItemN)
	if t.Tier != portable {
		name += fmt.Sprintf(" s%d", t.Stages)
	}
	if t.Lag > 0 {
		name += " lag"
	}
	if t.Halo {
		name += " halo"
	}
	if t.Direct {
		name += " direct"
	}
	if t.Halves {
		name += " halves"
	}
	if t.Teams > 1 {
		name += fmt.Sprintf(" teams %d", t.Teams)
	}
	if t.Splits > 1 {
		name += fmt.Sprintf(" split %d", t.Splits)
	}
	if t.Winograd > 0 {
		name += fmt.Sprintf(" winograd %d", t.Winograd)
	}
	return name
}

func (t tiling) kernel() string {
	switch {
	case t.Halo:
		return "conv_halo"
	case t.Direct:
		return "conv_direct"
	}
	return "conv_" + t.Tier.String()
}

func (t tiling) unit(p pass) int { return tiers[t.Tier].unit(t, p) }

// items is the number of work-items that multiply.
func (t tiling) items() int { return t.M / t.ItemM * (t.N / t.ItemN) * tiers[t.Tier].team * t.Teams }

func portableTiling(m, n, d, itemM, itemN, resident int) tiling {
	return tiling{Tier: portable, M: m, N: n, D: d, ItemM: itemM, ItemN: itemN, Stages: 2, Teams: 1, Resident: resident}
}

// inTeams returns a portable tiling for teams that share out each step's depth.
func inTeams(teams, m, n, d, itemM, itemN, resident int) tiling {
	t := portableTiling(m, n, d, itemM, itemN, resident)
	t.Teams = teams
	return t
}

func directTiling(m, n, itemN, resident int) tiling {
	t := portableTiling(m, n, 16, 4, itemN, resident)
	t.Direct = true
	return t
}

func inHalves(t tiling) tiling {
	t.Halves = true
	return t
}

func mmaTiling(m, n, d, itemM, stages, resident int) tiling {
	return tiling{Tier: mma, M: m, N: n, D: d, ItemM: itemM, ItemN: 64, Stages: stages, Teams: 1, Resident: resident}
}

func wgmmaTiling(m, n, itemM, stages, lag, resident int) tiling {
	return tiling{Tier: wgmma, M: m, N: n, D: 64, ItemM: itemM, ItemN: n, Stages: stages, Lag: lag, Teams: 1, Resident: resident}
}

// inTurns returns a wgmma tiling for teams that take turns.
func inTurns(teams, m, n, d, itemM, stages int) tiling {
	t := wgmmaTiling(m, n, itemM, stages, 1, 1)
	t.D, t.Teams = d, teams
	return t
}

func haloTiling(m, n, stages int) tiling {
	t := wgmmaTiling(m, n, 64, stages, 0, 1)
	t.Halo = true
	return t
}

// The mma tilings stay within 98 KB of local memory, as all GPUs of that tier have 99 KB or more.
var gpuTilings = []tiling{
	portableTiling(128, 128, 16, 8, 8, 1), portableTiling(128, 128, 8, 8, 8, 1), portableTiling(128, 64, 16, 8, 8, 3),
	portableTiling(64, 128, 16, 8, 8, 3), portableTiling(64, 64, 16, 8, 8, 6), portableTiling(128, 32, 16, 8, 4, 4),
	portableTiling(64, 64, 16, 4, 4, 4), portableTiling(32, 32, 16, 4, 4, 12),
	inTeams(2, 64, 64, 32, 8, 4, 2), inTeams(2, 32, 64, 32, 8, 4, 4), inTeams(4, 32, 32, 64, 8, 4, 4), inTeams(4, 16, 32, 64, 4, 4, 6),
	directTiling(64, 64, 8, 4), directTiling(64, 32, 8, 8), directTiling(32, 32, 4, 12),
	inHalves(directTiling(64, 64, 8, 4)), inHalves(directTiling(32, 32, 4, 12)),

	mmaTiling(128, 128, 64, 64, 3, 2), mmaTiling(128, 128, 32, 64, 3, 2), mmaTiling(96, 128, 64, 48, 3, 2),
	mmaTiling(96, 128, 32, 48, 3, 2), mmaTiling(256, 128, 32, 64, 4, 1), mmaTiling(256, 64, 32, 64, 4, 2),
	mmaTiling(128, 64, 64, 32, 3, 3), mmaTiling(128, 64, 32, 32, 3, 3), mmaTiling(64, 128, 64, 32, 3, 3),
	mmaTiling(64, 64, 64, 16, 4, 3),

	wgmmaTiling(192, 128, 64, 5, 0, 1), wgmmaTiling(128, 192, 64, 5, 1, 1), wgmmaTiling(128, 128, 64, 6, 1, 1),
	wgmmaTiling(256, 64, 128, 5, 1, 1), wgmmaTiling(128, 64, 128, 4, 1, 2), wgmmaTiling(128, 64, 64, 3, 0, 2),
	wgmmaTiling(64, 192, 64, 6, 1, 1), wgmmaTiling(64, 128, 64, 4, 1, 2), wgmmaTiling(64, 64, 64, 6, 1, 2),
	inTurns(2, 128, 128, 64, 64, 5), inTurns(3, 64, 128, 64, 64, 8), inTurns(4, 128, 64, 64, 128, 7),
	inTurns(2, 256, 64, 32, 256, 8), inTurns(2, 128, 128, 32, 64, 10), inTurns(2, 256, 64, 16, 256, 16),
	haloTiling(192, 128, 6), haloTiling(192, 64, 10),

	matrixTiling(128, 8, 1), matrixTiling(64, 4, 3),
}

// cpuTiling is the only one on a CPU, where each further program takes seconds to build.
// It also serves devices whose work-groups are too small for any other.
func (d *device) cpuTiling() tiling {
	side := 4
	for side < 32 && side*side/4 <= d.groupSize {
		side *= 2
	}
	return portableTiling(side, side, min(8, side*side/4), 4, 4, 1)
}

// tilings returns the ways that the device can run a product, likely fastest first.
func (d *device) tilings(p product) []tiling {
	var fitting []tiling
	for _, t := range gpuTilings {
		if d.fits(p, t) {
			t.Resident = d.resident(t)
			for _, t.Winograd = range algorithms {
				if t.Winograd == 0 {
					fitting = append(fitting, d.withSplits(p, t)...)
				} else if t.Tier == portable && d.suitsWinograd(p, t.Winograd) {
					fitting = append(fitting, d.withSplits(p.pointwise(t.Winograd), t)...)
				}
			}
		}
	}
	if len(fitting) == 0 {
		fitting = d.withSplits(p, d.cpuTiling())
	}
	slices.SortStableFunc(fitting, func(a, b tiling) int { return cmp.Compare(d.estimate(p, a), d.estimate(p, b)) })
	return fitting
}

func (d *device) fits(p product, t tiling) bool { return d.has(t.Tier) && tiers[t.Tier].takes(d, p, t) }

// portableTakes leaves to the tiers above whatever they take.
func (d *device) portableTakes(p product, t tiling) bool {
	above := slices.ContainsFunc(gpuTilings, func(other tiling) bool { return other.Tier != portable && d.fits(p, other) })
	localBytes := int64(4 * (max(2*t.D*(t.M+t.N+10), t.Teams/2*t.M*t.N) + 2*t.N))
	return !above && d.largeTiles && t.items() <= d.groupSize && (t.Direct && d.directTakes(p, t) || !t.Direct && localBytes <= d.hardware.LocalMemory)
}

func (d *device) directTakes(p product, t tiling) bool {
	if left, right, out := p.vectors(); p.pass == weightsPass || !left || !right || !out {
		return false
	}
	inFP16 := p.pass == forwardPass && p.source.Type == compute.Float16 && p.out.Type == compute.Float16
	return !t.Halves || d.hardware.HalfArithmetic && inFP16 && p.aligned(p.source, 8) && p.sourceChannels()%8 == 0
}

// resident allows for the GPUs of the mma tier whose compute units have less local memory than Hopper's.
func (d *device) resident(t tiling) int {
	capability := d.hardware.ComputeCapability
	if t.Tier != mma || capability/10 == 9 || capability/10 == 10 {
		return t.Resident
	}
	kilobytes := 100
	if capability == 80 || capability == 87 {
		kilobytes = 164
	}
	return min(t.Resident, kilobytes/(t.Stages*(t.M+t.N)*t.D/512+1))
}

// withSplits returns a tiling unsplit, and split so that it fills the device about once, twice or four times.
func (d *device) withSplits(p product, t tiling) []tiling {
	m, n, depth := p.size(t.unit(p.pass))
	steps, tiles := ceilDiv(depth, t.D), ceilDiv(m, t.M)*ceilDiv(n, t.N)*p.groups
	t.Splits = 1
	all := []tiling{t}
	if p.scatters() || p.levels.present || t.Halo {
		return all
	}
	units := d.hardware.ComputeUnits
	for _, slots := range [...]int{units, units * t.Resident, 2 * units * t.Resident, 4 * units * t.Resident} {
		const leastDepth = 128
		if splits := min(slots/tiles, depth/leastDepth); splits > 1 {
			t.Splits = ceilDiv(steps, ceilDiv(steps, splits))
			all = appendNew(all, t)
		}
	}
	return all
}
