package grid_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/opencl/driver"
	"github.com/darknet/darknet/robot/grid"
)

// drawMap draws a map of an awkward size, from empty to full.
func drawMap(t *rapid.T) *grid.Map {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	m := Must(grid.NewMap(grid.Geometry{
		Width:      rapid.SampledFrom([]int{1, 2, 7, 31, 32, 33, 65, 131}).Draw(t, "width"),
		Height:     rapid.SampledFrom([]int{1, 3, 32, 33, 70}).Draw(t, "height"),
		Resolution: rapid.SampledFrom([]float64{0.05, 0.05796, 1}).Draw(t, "resolution"),
		Origin:     grid.Point{X: random.Float64()*20 - 10, Y: random.Float64()*20 - 10},
	}, grid.Free))
	density := rapid.SampledFrom([]float64{0.002, 0.02, 0.0004, 0.4, 0, 1}).Draw(t, "density")
	for i := range m.Cells {
		if random.Float64() < density {
			m.Cells[i] = grid.Occupied
		} else if random.Float64() < 0.01 {
			m.Cells[i] = grid.Unknown
		}
	}
	return m
}

func forAllMaps(t *testing.T, property func(t *rapid.T, m *grid.Map, g *grid.Grid)) {
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		defer Must(grid.New(strip, grid.Options{Device: device})).Close() // keeps the program built
		rapid.Check(t, func(t *rapid.T) {
			m := drawMap(t)
			g := Must(grid.FromMap(m, grid.Options{Device: device}))
			defer g.Close()
			property(t, m, g)
		})
	})
}

func bruteDistances(m *grid.Map, obstacles ...grid.State) []float64 {
	var places [][2]int
	for i, state := range m.Cells {
		if slices.Contains(obstacles, state) {
			places = append(places, [2]int{i % m.Width, i / m.Width})
		}
	}
	distances := make([]float64, len(m.Cells))
	for i := range distances {
		if slices.Contains(obstacles, m.Cells[i]) {
			continue
		}
		x, y, least := i%m.Width, i/m.Width, math.MaxInt
		for _, p := range places {
			least = min(least, (p[0]-x)*(p[0]-x)+(p[1]-y)*(p[1]-y))
		}
		if distances[i] = math.Sqrt(float64(least)) * m.Resolution; len(places) == 0 {
			distances[i] = math.Inf(1)
		}
	}
	return distances
}

func expectDistances(t interface{ Fatalf(string, ...any) }, g *grid.Grid, want []float64) {
	for i, got := range Must(g.Distances(nil)) {
		if float64(got) != want[i] && !(math.Abs(float64(got)/want[i]-1) < 5e-7) {
			t.Fatalf("cell %d is %v from an obstacle, want %v", i, got, want[i])
		}
	}
}

func TestDistancesEqualBruteForce(t *testing.T) {
	forAllMaps(t, func(t *rapid.T, m *grid.Map, g *grid.Grid) { expectDistances(t, g, bruteDistances(m, grid.Occupied)) })
}

func TestDistancesOfTheLongestMapsAndOfUnknownCells(t *testing.T) {
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		for _, size := range [][2]int{{grid.MaxSide, 3}, {3, grid.MaxSide}} {
			m := Must(grid.NewMap(grid.Geometry{Width: size[0], Height: size[1], Resolution: 0.1}, grid.Free))
			m.Cells[0], m.Cells[len(m.Cells)-1] = grid.Occupied, grid.Unknown
			for avoid, obstacles := range map[bool][]grid.State{false: {grid.Occupied}, true: {grid.Occupied, grid.Unknown}} {
				g := Must(grid.FromMap(m, grid.Options{Device: device, AvoidUnknown: avoid}))
				expectDistances(t, g, bruteDistances(m, obstacles...))
				g.Close()
			}
		}
	})
}

func TestCostMapEqualsBruteForce(t *testing.T) {
	forAllMaps(t, func(t *rapid.T, m *grid.Map, g *grid.Grid) {
		in := grid.Inflation{RobotRadius: 2.1 * m.Resolution, Radius: 9.7 * m.Resolution, Falloff: 0.3 / m.Resolution}
		costs := Must(g.CostMap(in))
		for i, distance := range bruteDistances(m, grid.Occupied) {
			var want uint8
			switch {
			case distance == 0:
				want = grid.CostLethal
			case distance <= in.RobotRadius:
				want = grid.CostInscribed
			case m.Cells[i] == grid.Unknown:
				want = grid.CostUnknown
			case distance <= in.Radius:
				want = uint8(252 * math.Exp(-in.Falloff*(distance-in.RobotRadius)))
			}
			if costs[i] != want {
				t.Fatalf("cell %d at %v m costs %d, want %d", i, distance, costs[i], want)
			}
		}
	})
}

func TestCountsAndNearestEqualBruteForce(t *testing.T) {
	forAllMaps(t, func(t *rapid.T, m *grid.Map, g *grid.Grid) {
		// An apex is kept to 1/256 of a cell; these are exact, and never a cell's centre.
		at := func(name string) float64 {
			return (float64(rapid.IntRange(-200, 600).Draw(t, name))/4 + 0.125) * m.Resolution
		}
		s := grid.Sector{
			Apex:   grid.Pose{X: m.Origin.X + at("x"), Y: m.Origin.Y + at("y"), Yaw: float64(rapid.IntRange(-70, 70).Draw(t, "yaw"))/10 + 0.013},
			Angle:  rapid.SampledFrom([]float64{1, 0.1, math.Pi, 4, 2 * math.Pi, 0}).Draw(t, "angle"),
			Radius: rapid.SampledFrom([]float64{math.Inf(1), 40.01, 9.01, 0}).Draw(t, "radius") * m.Resolution,
		}
		all, inSector, nearest, nearestInSector := 0, 0, math.Inf(1), math.Inf(1)
		for i, state := range m.Cells {
			if state != grid.Occupied {
				continue
			}
			p := m.Centre(i)
			distance, bearing := p.Distance(s.Apex.Point()), math.Atan2(p.Y-s.Apex.Y, p.X-s.Apex.X)
			all, nearest = all+1, min(nearest, distance)
			if distance <= s.Radius && math.Abs(math.Remainder(bearing-s.Apex.Yaw, 2*math.Pi)) <= s.Angle/2 {
				inSector, nearestInSector = inSector+1, min(nearestInSector, distance)
			}
		}
		if got := [2]int{Must(g.CountOccupied()), Must(g.CountInSector(s))}; got != [2]int{all, inSector} {
			t.Fatalf("counted %v, want %d in all and %d in the sector", got, all, inSector)
		}
		expect := func(want float64) func(grid.Obstacle, bool, error) {
			return func(o grid.Obstacle, found bool, err error) {
				Check(t, err)
				if found == math.IsInf(want, 1) || found && (math.Abs(o.Distance-want) > 1e-9 || m.At(o.Centre) != grid.Occupied) {
					t.Fatalf("the nearest is %+v (found: %v), want one at %v", o, found, want)
				}
			}
		}
		expect(nearest)(g.Nearest(s.Apex.Point()))
		expect(nearestInSector)(g.NearestInSector(s))
	})
}

// bruteClusters spreads the lowest index over touching cells until nothing changes.
func bruteClusters(m *grid.Map) []grid.Cluster {
	labels := make([]int, len(m.Cells))
	for i := range labels {
		labels[i] = i
	}
	for changed := true; changed; {
		changed = false
		for i, state := range m.Cells {
			for n := 0; n < 9 && state == grid.Occupied; n++ {
				x, y := i%m.Width+n%3-1, i/m.Width+n/3-1
				if j := y*m.Width + x; x >= 0 && y >= 0 && x < m.Width && y < m.Height && m.Cells[j] == state && labels[j] < labels[i] {
					labels[i], changed = labels[j], true
				}
			}
		}
	}
	var clusters []grid.Cluster
	number := map[int]int{}
	for i, state := range m.Cells {
		if state != grid.Occupied {
			continue
		}
		p, half := m.Centre(i), m.Resolution/2
		if labels[i] == i {
			number[i], clusters = len(clusters), append(clusters, grid.Cluster{Min: p, Max: p})
		}
		c := &clusters[number[labels[i]]]
		c.Cells++
		c.Centre = grid.Point{X: c.Centre.X + (p.X-c.Centre.X)/float64(c.Cells), Y: c.Centre.Y + (p.Y-c.Centre.Y)/float64(c.Cells)}
		c.Min = grid.Point{X: min(c.Min.X, p.X-half), Y: min(c.Min.Y, p.Y-half)}
		c.Max = grid.Point{X: max(c.Max.X, p.X+half), Y: max(c.Max.Y, p.Y+half)}
	}
	slices.SortStableFunc(clusters, func(a, b grid.Cluster) int { return cmp.Compare(b.Cells, a.Cells) })
	return clusters
}

func TestClustersEqualBruteForce(t *testing.T) {
	forAllMaps(t, func(t *rapid.T, m *grid.Map, g *grid.Grid) {
		least := rapid.IntRange(0, 3).Draw(t, "least")
		want := slices.DeleteFunc(bruteClusters(m), func(c grid.Cluster) bool { return c.Cells < least })
		got := Must(g.Clusters(least))
		if !slices.EqualFunc(got, want, func(a, b grid.Cluster) bool {
			return a.Cells == b.Cells && a.Centre.Distance(b.Centre)+a.Min.Distance(b.Min)+a.Max.Distance(b.Max) < 1e-8
		}) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAClusterWhoseSumsPass32BitsKeepsItsCentre(t *testing.T) {
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		m := Must(grid.NewMap(grid.Geometry{Width: grid.MaxSide, Height: 40, Resolution: 1}, grid.Occupied))
		g := Must(grid.FromMap(m, grid.Options{Device: device}))
		defer g.Close()
		if got := Must(g.Clusters(1)); len(got) != 1 || got[0].Centre != (grid.Point{X: grid.MaxSide / 2, Y: 20}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestRecentringKeepsCellsInTheirPlaces(t *testing.T) {
	forAllMaps(t, func(t *rapid.T, m *grid.Map, g *grid.Grid) {
		centre := m.Centre(rapid.IntRange(0, len(m.Cells)-1).Draw(t, "cell"))
		centre.X += rapid.SampledFrom([]float64{0, 1, -3, 1e6}).Draw(t, "beyond")
		Must(g.Distances(nil))
		Check(t, g.Recentre(centre))
		rolled := Must(g.Map())
		middle := grid.Point{X: rolled.Origin.X + float64(m.Width)*m.Resolution/2, Y: rolled.Origin.Y + float64(m.Height)*m.Resolution/2}
		if middle.Distance(centre) > m.Resolution {
			t.Fatalf("the middle is %v, want %v", middle, centre)
		}
		for i, state := range rolled.Cells {
			if want := m.At(rolled.Centre(i)); state != want {
				t.Fatalf("cell %d is %v, want %v", i, state, want)
			}
		}
		expectDistances(t, g, bruteDistances(rolled, grid.Occupied))
	})
}
