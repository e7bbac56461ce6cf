// Package bag reads robots' recordings: ROS 1 bags, and ROS 2's MCAP and SQLite files, compressed or
// not. It gives each reading of a range sensor with the sensor's pose at that time. It needs no ROS,
// and its memory does not grow with a recording's length.
//
// For SQLite files, also import package robot/bag/sqlite.
package bag

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// Topic is one stream of messages in a recording.
type Topic struct {
	Name     string // begins with a slash
	Type     string // as ROS 1 writes it, such as sensor_msgs/LaserScan
	Kind     Kind
	Messages int
	Frame    string // of its first message

	first, last int64 // a sensor's stamps
	calibration calibration
}

// Recording is an open recording. One goroutine at a time may use it.
type Recording struct {
	name      string
	parts     []part
	topics    map[string]*Topic
	tracks    map[[3]string]*track // by topic, parent and child
	spill     spill
	temporary string // a folder, once one is needed
	zstd      *zstd.Decoder
	warn      func(message string)
	warned    map[string]bool
}

// The limits of a recording.
const (
	maxTopics = 1 << 16
	maxTracks = 1 << 14
)

// Open reads through a file, or all files of a ROS 2 folder, to learn its topics and its poses.
// What is wrong but leaves something to read, such as an end that was cut off, goes to warn, which may be nil.
func Open(ctx context.Context, path string, warn func(message string)) (*Recording, error) {
	r := &Recording{name: path, topics: map[string]*Topic{}, tracks: map[[3]string]*track{}, zstd: newZstd(), warn: warn, warned: map[string]bool{}}
	r.spill.create = r.createTemporary
	if err := r.open(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Recording) open(ctx context.Context) error {
	names, err := listParts(r.name)
	if err != nil {
		return err
	}
	for _, name := range names {
		p, err := r.openPart(name)
		if errors.Is(err, errNotARecording) && len(names) > 1 {
			r.warnOnce(name, "%v; it is left out", err)
		} else if r.parts = append(r.parts, p); err != nil {
			return err
		}
	}
	if err := r.eachMessage(ctx, r.count, r.survey); err != nil {
		return err
	}
	for _, t := range r.tracks {
		t.finish()
	}
	return nil
}

// Close removes the recording's temporary files.
func (r *Recording) Close() (err error) {
	r.zstd.Close()
	if r.spill.file != nil {
		err = r.spill.file.Close()
	}
	r.spill.file, r.parts = nil, nil
	return errors.Join(err, os.RemoveAll(r.temporary))
}

// Topics returns the topics that have messages, by name.
func (r *Recording) Topics() []Topic {
	var topics []Topic
	for _, name := range slices.Sorted(maps.Keys(r.topics)) {
		topics = append(topics, *r.topics[name])
	}
	return topics
}

func (r *Recording) createTemporary() (_ *os.File, err error) {
	if r.temporary == "" {
		if r.temporary, err = os.MkdirTemp("", "darknet-bag-"); err != nil {
			return nil, err
		}
	}
	return os.CreateTemp(r.temporary, "")
}

func (r *Recording) warnOnce(about, format string, args ...any) {
	if r.warn != nil && !r.warned[about] {
		r.warned[about] = true
		r.warn(fmt.Sprintf(format, args...))
	}
}

func (r *Recording) warnOfDamage(name string, cause error) {
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		r.warnOnce(name, "%s is cut short: using what it holds", name)
	} else {
		r.warnOnce(name, "%s is damaged or cut short (%v): using what can be read", name, cause)
	}
}

func topicName(name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	return "/" + name
}

// eachMessage reads all files from their start.
func (r *Recording) eachMessage(ctx context.Context, wants func(c channel) (bool, error), take func(t *Topic, w *wire, received int64) error) error {
	var unpacked []byte
	s := &sink{
		wants: func(c channel) (bool, error) {
			wanted, err := wants(c)
			return wanted, errors.Join(err, ctx.Err())
		},
		take: func(c channel, received int64, data []byte) (err error) {
			if !c.ros1 && bytes.HasPrefix(data, []byte(zstdMagic)) { // ROS 2 can compress each message
				unpacked, err = r.zstd.DecodeAll(data, unpacked[:0])
				data = unpacked
			}
			w := openMessage(c, data)
			if err != nil {
				w.err = err
			}
			return take(r.topics[topicName(c.topic)], w, received)
		},
	}
	for _, p := range r.parts {
		s.damaged = func(cause error) { r.warnOfDamage(p.name, cause) }
		err := p.read(p.path, s)
		if s.stopped != nil {
			return s.stopped
		}
		if _, ofTheDisk := errors.AsType[*os.PathError](err); ofTheDisk {
			return err
		}
		if err != nil {
			s.damaged(err)
		}
	}
	return nil
}

func typeName(c channel) string { return strings.Replace(c.messageType, "/msg/", "/", 1) }

// topicOf returns nil for a stray channel that has a known topic's name but another type.
func (r *Recording) topicOf(c channel) *Topic {
	if t := r.topics[topicName(c.topic)]; t != nil && (t.Type == typeName(c) || t.Kind == Transforms && kinds[typeName(c)] == Transforms) {
		return t
	}
	return nil
}

func (r *Recording) count(c channel) (bool, error) {
	if name := topicName(c.topic); r.topics[name] == nil {
		if len(r.topics) == maxTopics {
			return false, fmt.Errorf("%s has more than %d topics", r.name, maxTopics)
		}
		r.topics[name] = &Topic{Name: name, Type: typeName(c), Kind: kinds[typeName(c)]}
	}
	t := r.topicOf(c)
	if t == nil {
		return false, nil
	}
	t.Messages++
	return t.Kind != Other && !t.calibration.usable(), nil
}

// survey keeps what a message says of frames, poses and lenses.
func (r *Recording) survey(t *Topic, w *wire, received int64) error {
	if t.Kind == Transforms {
		for range w.structures(56) {
			stamp, parent := w.header(received)
			if err := r.note(t, parent, w.frame(), sample{stamp, w.transform()}, w); err != nil {
				return err
			}
		}
		return nil
	}
	stamp, frame := w.header(received)
	if w.err != nil {
		return nil
	}
	if t.first == 0 {
		if t.Frame, t.first = frame, stamp; t.Kind == Depth && !holdsDepth(t, w) {
			t.Kind = Other
		}
	}
	t.first, t.last = min(t.first, stamp), max(t.last, stamp)
	switch t.Kind {
	case Calibration:
		t.calibration = readCalibration(w)
	case Odometry:
		return r.note(t, t.Frame, w.frame(), sample{stamp, w.transform()}, w)
	case Poses:
		return r.note(t, t.Frame, "", sample{stamp, w.transform()}, w)
	}
	return nil
}

func (r *Recording) note(t *Topic, parent, child string, s sample, w *wire) error {
	if w.err != nil || !s.pose.Finite() {
		r.warnOnce(t.Name, "%s has poses that are broken or not finite: they are left out", t.Name)
		return nil
	}
	key := [3]string{t.Name, parent, child}
	if r.tracks[key] == nil {
		if len(r.tracks) == maxTracks {
			return fmt.Errorf("%s has more than %d pairs of frames", r.name, maxTracks)
		}
		r.tracks[key] = &track{topic: t.Name, parent: parent, child: child}
	}
	return r.tracks[key].add(s, path.Base(t.Name) == "tf_static", &r.spill)
}
