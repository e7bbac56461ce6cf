package bag

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/darknet/darknet/robot/space"
)

// link is a step along a chain of frames.
type link struct {
	*track
	inverse bool // from the parent to the child
}

// chain carries a pose into another frame, by its first link first.
type chain []link

func (c chain) at(time int64, from *spill) (pose space.Transform, known bool, err error) {
	for _, l := range c {
		step, known, err := l.at(time, from)
		if !known {
			return pose, false, err
		}
		if l.inverse {
			step = step.Inverse()
		}
		pose = step.Compose(pose)
	}
	return pose, true, nil
}

func (c chain) moves() bool { return slices.ContainsFunc(c, func(l link) bool { return l.moves }) }

// tree gives each frame that has a parent the way there.
type tree map[string]edge

type edge struct {
	parent string
	chain  chain
}

// sortedTracks has the fullest tracks first, so that a stray message does not give a frame its parent.
func (r *Recording) sortedTracks(kinds ...Kind) []*track {
	tracks := slices.DeleteFunc(slices.Collect(maps.Values(r.tracks)), func(t *track) bool { return !slices.Contains(kinds, r.topics[t.topic].Kind) })
	slices.SortFunc(tracks, func(a, b *track) int {
		return cmp.Or(b.count-a.count, cmp.Compare(a.topic, b.topic), cmp.Compare(a.parent, b.parent), cmp.Compare(a.child, b.child))
	})
	return tracks
}

// treeFor takes tf from the namespaces that hold a sensor, since two robots may name their frames
// alike. If those have none, it takes all.
func (r *Recording) treeFor(sensor *Topic) tree {
	all := r.sortedTracks(Transforms)
	own := slices.DeleteFunc(slices.Clone(all), func(t *track) bool {
		namespace, name := path.Split(t.topic)
		return name != "tf" && name != "tf_static" || !strings.HasPrefix(sensor.Name, namespace)
	})
	if len(own) == 0 {
		own = all
	}
	frames, isParent := tree{}, map[string]bool{}
	for _, t := range own {
		isParent[t.parent] = true
		if _, taken := frames[t.child]; taken || isParent[t.child] {
			frames.attach(t.child, t.parent, chain{{track: t}})
		} else { // a new leaf makes no loop, which spares a long chain the search for one
			frames[t.child] = edge{t.parent, chain{{track: t}}}
		}
	}
	return frames
}

// attach keeps a frame's first parent, and makes no loop.
func (f tree) attach(child, parent string, way chain) {
	if _, taken := f[child]; !taken && f.root(parent) != child {
		f[child] = edge{parent, way}
	}
}

// lineage returns a frame and its ancestors.
func (f tree) lineage(frame string) []string {
	frames := []string{frame}
	for e, found := f[frame]; found; e, found = f[e.parent] {
		frames = append(frames, e.parent)
	}
	return frames
}

func (f tree) root(frame string) string {
	frames := f.lineage(frame)
	return frames[len(frames)-1]
}

func (f tree) joins(a, b string) bool { return f.root(a) == f.root(b) }

// between returns the way from one frame to another that it is joined to.
func (f tree) between(from, to string) (way chain) {
	up, down := f.lineage(from), f.lineage(to)
	for len(up) > 0 && len(down) > 0 && up[len(up)-1] == down[len(down)-1] {
		up, down = up[:len(up)-1], down[:len(down)-1]
	}
	for _, frame := range up {
		way = append(way, f[frame].chain...)
	}
	for _, frame := range slices.Backward(down) {
		for _, l := range slices.Backward(f[frame].chain) {
			way = append(way, link{l.track, !l.inverse})
		}
	}
	return way
}

// joined returns the frames of one frame's tree, by name.
func (f tree) joined(frame string) []string {
	frames := []string{f.root(frame)}
	for other := range f {
		if f.joins(other, frame) {
			frames = append(frames, other)
		}
	}
	slices.Sort(frames)
	return frames
}
