package bag

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/darknet/darknet/robot/space"
)

// Choice says what to read. Whatever is left empty is picked, if the choice is clear.
type Choice struct {
	// Topics are the sensors. It is clear to take all if they are of different kinds, or Range sensors.
	Topics []string
	// Frame is the map's. It is "map" if that is joined to the sensors, and else the root of their frames.
	Frame string
	// Poses is a topic of odometry or of poses. It is needed where tf does not move the robot, and
	// takes the place of tf's motion if it is given.
	Poses string
}

// ChoiceError says that a Choice must say more. Its message lists what there is to choose from.
type ChoiceError struct {
	Field   string // of Choice: "Topics", "Frame" or "Poses"
	Message string
}

func (e *ChoiceError) Error() string { return e.Message }

// Selection is a settled Choice.
type Selection struct {
	Topics []Topic
	Frame  string
	// Poses is "tf", the topic that moves the robot, or empty if it stands still.
	Poses string

	recording *Recording
	sensors   map[*Topic]*sensor
}

// sensor is a topic and the way to place its readings.
type sensor struct {
	*Topic
	frames      tree
	poses       string
	ways        map[string]chain // from the frames that its messages name to the map's
	calibration calibration
}

// Choose settles which sensors are read, and in which frame.
func (r *Recording) Choose(c Choice) (*Selection, error) {
	topics, err := r.chooseTopics(c.Topics)
	if err != nil {
		return nil, err
	}
	var sensors []*sensor
	for _, t := range topics {
		s := &sensor{Topic: t, frames: r.treeFor(t), poses: "tf", ways: map[string]chain{}}
		if err := r.addOdometry(s, c.Poses); err != nil {
			return nil, err
		}
		sensors = append(sensors, s)
	}
	selection := &Selection{Frame: strings.TrimPrefix(c.Frame, "/"), recording: r, sensors: map[*Topic]*sensor{}}
	if c.Frame == "" {
		// A sensor that tf places has the first say.
		best := slices.MaxFunc(sensors, func(a, b *sensor) int { return a.rank() - b.rank() })
		selection.Frame = best.fixedFrame()
	}
	var failures []error
	for _, s := range sensors {
		if err := selection.add(s); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) == len(sensors) || len(failures) > 0 && len(c.Topics) > 0 {
		return nil, failures[0]
	}
	for _, err := range failures {
		r.warnOnce(err.Error(), "%v; it is left out", err)
	}
	if selection.Poses == "" {
		r.warnOnce("still", "nothing in %s moves the sensor in the frame %q: it is taken to stand still", r.name, selection.Frame)
	}
	return selection, nil
}

func listTopics(topics []*Topic) string {
	var list strings.Builder
	for _, t := range topics {
		fmt.Fprintf(&list, "\n  %s (%s, %d messages)", t.Name, t.Type, t.Messages)
	}
	return cmp.Or(list.String(), " none")
}

func (r *Recording) topicsWhere(holds func(k Kind) bool) (topics []*Topic) {
	for _, t := range r.Topics() {
		if holds(t.Kind) {
			topics = append(topics, r.topics[t.Name])
		}
	}
	return topics
}

func (r *Recording) chooseTopics(names []string) ([]*Topic, error) {
	sensors := r.topicsWhere(Kind.sensor)
	if len(sensors) == 0 {
		all := r.topicsWhere(func(Kind) bool { return true })
		return nil, fmt.Errorf("%s has no LaserScan, PointCloud2, Range or depth image. Its topics:%s", r.name, listTopics(all))
	}
	if len(names) == 0 {
		seen := map[Kind]bool{}
		for _, t := range sensors {
			if seen[t.Kind] && t.Kind != Range {
				return nil, &ChoiceError{"Topics", fmt.Sprintf("%s has several sensors of one kind:%s", r.name, listTopics(sensors))}
			}
			seen[t.Kind] = true
		}
		return sensors, nil
	}
	var chosen []*Topic
	for _, name := range names {
		t := r.topics[topicName(name)]
		if !slices.Contains(sensors, t) {
			return nil, &ChoiceError{"Topics", fmt.Sprintf("%s has no sensor %s. Its sensors:%s", r.name, name, listTopics(sensors))}
		}
		if !slices.Contains(chosen, t) {
			chosen = append(chosen, t)
		}
	}
	return chosen, nil
}

// body returns the frame of the sensor's tree that a track of odometry moves, and whether it names that itself.
func (s *sensor) body(t *track) (frame string, named bool) {
	if t.child != "" && s.frames.joins(t.child, s.Frame) {
		return t.child, true
	}
	for _, usual := range []string{"base_link", "base_footprint"} {
		if s.frames.joins(usual, s.Frame) {
			return usual, t.child == ""
		}
	}
	return s.frames.root(s.Frame), false
}

// chooseOdometry returns nil if tf is enough, or all there is.
func (r *Recording) chooseOdometry(s *sensor, topic string) (*track, error) {
	if topic != "" {
		for _, t := range r.sortedTracks(Odometry, Poses) {
			if t.topic == topicName(topic) {
				return t, nil
			}
		}
		poses := r.topicsWhere(func(k Kind) bool { return k == Odometry || k == Poses })
		return nil, &ChoiceError{"Poses", fmt.Sprintf("%s has no poses on %s. Its odometry and poses:%s", r.name, topic, listTopics(poses))}
	}
	var named, others []*track
	for _, t := range r.sortedTracks(Odometry) {
		body, isNamed := s.body(t)
		switch {
		case s.frames.joins(t.parent, s.Frame) || s.frames.between(body, s.frames.root(body)).moves():
			return nil, nil
		case isNamed:
			named = append(named, t)
		default:
			others = append(others, t)
		}
	}
	if len(named) == 0 {
		named = others
	}
	var topics []*Topic
	for _, t := range named {
		if !slices.Contains(topics, r.topics[t.topic]) {
			topics = append(topics, r.topics[t.topic])
		}
	}
	switch len(topics) {
	case 0:
		return nil, nil
	case 1:
		return named[0], nil
	}
	return nil, &ChoiceError{"Poses", fmt.Sprintf("tf does not move the robot in %s, and several topics might:%s", r.name, listTopics(topics))}
}

// addOdometry hangs the sensor's tree under the frame that the odometry counts in.
func (r *Recording) addOdometry(s *sensor, topic string) error {
	t, err := r.chooseOdometry(s, topic)
	if t == nil {
		return err
	}
	body, named := s.body(t)
	for _, frame := range slices.Backward(s.frames.lineage(body)) {
		// What tf says of the same motion gives way.
		if e, found := s.frames[frame]; found && (e.chain.moves() || e.parent == t.parent) {
			delete(s.frames, frame)
		}
	}
	root := s.frames.root(body)
	way := s.frames.between(root, body)
	if !named {
		r.warnOnce("body "+body, "tf does not join %q to what %s moves: they are taken to be at one place", body, t.topic)
		if s.optical(body) {
			way = append(way, upright)
		}
	}
	s.frames.attach(root, t.parent, append(way, link{track: t}))
	s.poses = t.topic
	return nil
}

// upright turns a camera's axes, where z looks ahead, into a body's.
var upright = link{track: &track{latest: space.Transform{Rotation: space.Optical}}}

func (s *sensor) optical(frame string) bool {
	return strings.Contains(frame, "optical") || s.Kind == Depth && frame == s.Frame
}

func (s *sensor) fixedFrame() string {
	root := s.frames.root(s.Frame)
	if s.frames.joins("map", s.Frame) && (slices.Contains(s.frames.lineage(s.Frame), "map") || s.frames.between(s.Frame, "map").moves()) {
		return "map"
	}
	return root
}

func (s *sensor) rank() int {
	way := s.frames.between(s.Frame, s.fixedFrame())
	if way.moves() {
		return 2
	}
	return min(len(way), 1)
}

// way returns how a message in some frame gets into the map's.
func (s *sensor) way(from, to string) (chain, bool) {
	way, known := s.ways[from]
	if !known && s.frames.joins(from, to) {
		if way, known = s.frames.between(from, to), true; s.optical(to) {
			way = append(way, upright)
		}
		s.ways[from] = way
	}
	return way, known
}

func (selection *Selection) add(s *sensor) error {
	r := selection.recording
	way, known := s.way(s.Frame, selection.Frame)
	if !known {
		return &ChoiceError{"Frame", fmt.Sprintf("%s is in the frame %q, which nothing joins to %q. It is joined to: %s",
			s.Name, s.Frame, selection.Frame, strings.Join(s.frames.joined(s.Frame), ", "))}
	}
	for _, l := range way {
		if l.moves && (s.last < l.first-holdFor || s.first > l.last+holdFor) {
			return fmt.Errorf("%s is stamped from %.1f to %.1f s, but the pose of %q in %q from %.1f to %.1f s: their clocks differ",
				s.Name, float64(s.first)/1e9, float64(s.last)/1e9, l.child, l.parent, float64(l.first)/1e9, float64(l.last)/1e9)
		}
	}
	if s.Kind == Depth {
		if s.calibration = r.calibrationFor(s.Topic); !s.calibration.usable() {
			return fmt.Errorf("the depth images of %s have no calibrated CameraInfo beside them or in their frame", s.Name)
		}
	}
	if way.moves() {
		selection.Poses = s.poses
	}
	selection.Topics, selection.sensors[s.Topic] = append(selection.Topics, *s.Topic), s
	return nil
}

// calibrationFor prefers the CameraInfo beside an image's topic, then one in its frame, then the only one.
func (r *Recording) calibrationFor(images *Topic) (found calibration) {
	namespace := path.Dir(images.Name)
	if images.Type == compressedImage {
		namespace = path.Dir(namespace)
	}
	all, best := r.topicsWhere(func(k Kind) bool { return k == Calibration }), 0
	for _, t := range all {
		score := 0
		for i, holds := range []bool{len(all) == 1, t.Frame == images.Frame, path.Dir(t.Name) == namespace} {
			if holds && t.calibration.usable() {
				score += 1 << i
			}
		}
		if score > best {
			found, best = t.calibration, score
		}
	}
	return found
}
