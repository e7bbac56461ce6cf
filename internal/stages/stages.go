// Package stages times each stage on the way from a file to a result, alone and then all at once.
package stages

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"image"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/internal/imagefile"
	"github.com/darknet/darknet/internal/lazy"
	"github.com/darknet/darknet/internal/parallel"
	"github.com/darknet/darknet/video"
)

// Stage is how many images a second one stage takes when it has the machine to itself.
type Stage struct {
	Name string  `json:"name"`
	Rate float64 `json:"images_per_second"`
}

// Report has the stages in order, and the rate of them all at once, after the start-up.
type Report struct {
	Device  string  `json:"device"`
	Batch   int     `json:"batch"`
	Stages  []Stage `json:"stages"`
	Slowest string  `json:"slowest"`
	Rate    float64 `json:"images_per_second"`
}

type timer struct {
	ctx      context.Context
	model    *engine.Model
	decoder  lazy.Decoder
	duration time.Duration // for each stage
	Report
}

// Time takes image files, or one video. Each stage gets about half the duration, and the whole all of it.
func Time(ctx context.Context, model *engine.Model, inputs []string, duration time.Duration) (Report, error) {
	input := model.Network().Input
	t := &timer{ctx: ctx, model: model, duration: duration / 2, decoder: lazy.Decoder{Channels: input.C, Input: image.Pt(input.W, input.H)}}
	t.Device = model.Device().Name
	var err error
	switch {
	case !slices.ContainsFunc(inputs, video.Is):
		err = t.files(inputs)
	case len(inputs) == 1:
		err = t.video(inputs[0])
	default:
		err = errors.New("stages are timed on images, or on one video")
	}
	if err == nil {
		t.Slowest = slices.MinFunc(t.Stages, func(a, b Stage) int { return cmp.Compare(a.Rate, b.Rate) }).Name
		t.Rate, err = t.whole(inputs, duration)
	}
	return t.Report, err
}

// timed returns the mean time of a call, after one to warm up.
func (t *timer) timed(work func() error) (time.Duration, error) {
	err := work()
	start, calls := time.Now(), 0
	for ; err == nil && (calls == 0 || time.Since(start) < t.duration); calls++ {
		err = cmp.Or(t.ctx.Err(), work())
	}
	return time.Since(start) / time.Duration(max(calls, 1)), err
}

func (t *timer) add(name string, images int, took time.Duration) {
	t.Stages = append(t.Stages, Stage{name, float64(images) / max(took, 1).Seconds()})
}

// onAllCores times a stage that each core does for an image of its own.
func (t *timer) onAllCores(name string, work func(i int) error) error {
	failures, first := make([]error, 8*runtime.GOMAXPROCS(0)), 0
	took, err := t.timed(func() error {
		parallel.For(0, len(failures), 1, func(i, _ int) { failures[i] = work(first + i) })
		first += len(failures)
		return cmp.Or(failures...)
	})
	t.add(name, len(failures), took)
	return err
}

func (t *timer) files(paths []string) error {
	var batch []image.Image
	var sample [][]byte
	for size := 0; len(batch) < len(paths) && !lazy.Full(len(batch), size, t.model.BatchSize()); {
		err := imagefile.With(paths[len(batch)], func(raw []byte) error {
			p, err := t.decoder.Open(raw)
			if err == nil {
				batch, sample, size = append(batch, p), append(sample, bytes.Clone(raw)), size+p.Bytes()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	err := t.onAllCores("read", func(i int) error { return imagefile.With(paths[i%len(paths)], func([]byte) error { return nil }) })
	if err == nil {
		err = t.onAllCores("decode", func(i int) error {
			p, err := t.decoder.Open(sample[i%len(sample)])
			if err != nil {
				return err
			}
			defer p.Release()
			return copyOut(p)
		})
	}
	if err != nil {
		return err
	}
	return t.device(batch)
}

// copyOut does what staging a picture does.
func copyOut(p *lazy.Picture) error {
	room := lazy.Picture{Borrowed: lazy.Borrow(p.Bytes())}
	defer room.Release()
	if p.Pixels == nil {
		return p.Fill(*room.Borrowed)
	}
	copy(*room.Borrowed, p.Pixels)
	return nil
}

func (t *timer) video(input string) error {
	if info, err := os.Stat(input); err == nil && !info.Mode().IsRegular() || input == "-" {
		return errors.New("a pipe cannot be read twice: give a file")
	}
	reader, err := video.Open(t.ctx, input, video.Options{Input: t.decoder.Input})
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }() // it never fails
	var batch []image.Image
	start, count := time.Now(), 0
	for batch == nil || time.Since(start) < t.duration {
		frames, err := reader.ReadRaw(t.model.BatchSize())
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		for _, f := range frames {
			if count == 0 {
				batch = append(batch, f.Image)
			} else {
				f.Image.(*lazy.Picture).Release()
			}
		}
		count += len(frames)
	}
	t.add("decode", count, time.Since(start))
	if err := t.onAllCores("copy", func(i int) error { return copyOut(batch[i%len(batch)].(*lazy.Picture)) }); err != nil {
		return err
	}
	return t.device(batch)
}

func (t *timer) device(batch []image.Image) error {
	times, err := engine.TimeBatch(t.model, batch, t.timed)
	t.Batch = len(batch)
	t.add("upload", len(batch), times.Upload)
	t.add("network", len(batch), times.Network)
	t.add("results", len(batch), times.Results)
	return err
}
