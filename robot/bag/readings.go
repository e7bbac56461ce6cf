package bag

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/darknet/darknet/robot/space"
)

// Each reads the recording from its start, and hands the chosen sensors' readings to use in the order
// of the files. It may be called again. Readings that are broken, or from a time that has no pose, are
// left out with a warning; it is an error if none is left.
func (selection *Selection) Each(ctx context.Context, use func(r *Reading) error) error {
	r := selection.recording
	var reading Reading
	var depth space.Depth
	used, skipped, causes := 0, map[string]int{}, map[string]error{}
	wants := func(c channel) (bool, error) { return selection.sensors[r.topicOf(c)] != nil, nil }
	err := r.eachMessage(ctx, wants, func(t *Topic, w *wire, received int64) error {
		s := selection.sensors[t]
		stamp, frame := w.header(received)
		reading = Reading{Topic: t.Name, Kind: t.Kind, Time: time.Unix(0, stamp), Scan: reading.Scan, Points: reading.Points[:0]}
		reading.Scan.Ranges = reading.Scan.Ranges[:0]
		cause := s.decode(w, &reading, &depth)
		way, known := s.way(frame, selection.Frame)
		if known {
			var err error
			if reading.Pose, known, err = way.at(stamp, &r.spill); err != nil {
				return err
			}
		}
		if cause == nil && (!known || !reading.Pose.Finite()) {
			cause = fmt.Errorf("%q has no pose in %q at %.2f s", frame, selection.Frame, float64(stamp)/1e9)
		}
		if cause == nil {
			used++
			return use(&reading)
		}
		if skipped[t.Name]++; causes[t.Name] == nil {
			causes[t.Name] = cause
		}
		return nil
	})
	if err != nil {
		return err
	}
	var failures []error
	for _, t := range selection.Topics {
		if cause := causes[t.Name]; cause != nil {
			failures = append(failures, fmt.Errorf("%d of the %d messages of %s are left out, the first because %w", skipped[t.Name], t.Messages, t.Name, cause))
		}
	}
	if used == 0 {
		return errors.Join(append(failures, fmt.Errorf("%s has no reading to use", r.name))...)
	}
	for _, failure := range failures {
		r.warnOnce(failure.Error(), "%v", failure)
	}
	return nil
}

func (s *sensor) decode(w *wire, r *Reading, depth *space.Depth) (err error) {
	switch {
	case s.Kind == Laser:
		return r.readScan(w)
	case s.Kind == Range:
		return r.readRange(w)
	case s.Kind == Cloud:
		return r.readCloud(w)
	case s.Type == compressedImage:
		err = readCompressedImage(w, depth)
	default:
		err = readImage(w, depth)
	}
	if err == nil {
		depth.Lens = s.calibration.lens(depth.Width, depth.Height)
		r.Points, err = depth.Points(r.Points)
	}
	return err
}
