package main

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/parallel"
	"github.com/darknet/darknet/internal/view"
	"github.com/darknet/darknet/video"
)

// videoOutput is everywhere that one video's results go.
type videoOutput struct {
	*inference
	name    string
	isLive  bool
	page    *view.Page    // may be nil
	writer  *video.Writer // may be nil
	path    string        // of the writer, or of a picture of the last frame
	rate    float64       // of the writer
	last    result
	dropped int
	meter   *meter
}

// namesVideo reports whether --out is a video rather than a picture or a folder.
func namesVideo(path string) bool { return hasEnding(path, ".gif") || video.Is(path) }

// stemOf returns a name for the files made from a video, which may be a URL, a camera or "-".
func stemOf(source string) string {
	if exists(source) {
		return withoutEnding(filepath.Base(source))
	}
	return "stream"
}

func (n *inference) newVideoOutput(input string, reader *video.Reader, pictures *pictureWriter, page *view.Page) (o *videoOutput, err error) {
	n.rates = frameRates{start: time.Now(), mark: time.Now()}
	o = &videoOutput{inference: n, name: video.Name(input), isLive: reader.Live(), page: page, path: pictures.file, rate: reader.Rate(), meter: n.newMeter()}
	if o.isLive {
		o.rate = min(o.rate, 30)
	}
	if pictures.folder.path != "" {
		ending := ".mp4"
		if _, err := video.Create(ending, o.rate); hasEnding(input, ".gif") {
			ending = ".gif"
		} else if errors.Is(err, video.ErrNoFFmpeg) {
			ending = ".mjpeg"
		}
		o.path = pictures.folder.name(stemOf(input)+ending, ending)
	}
	if err := spareInputs(o.path, n.paths...); err != nil {
		return nil, err
	}
	if n.video.framePrefix != "" {
		err = atomicfile.PrepareFolder(filepath.Dir(n.video.framePrefix))
	}
	if err == nil && namesVideo(o.path) {
		o.writer, err = video.Create(o.path, o.rate)
	}
	return o, err
}

func (o *videoOutput) write(batch videoBatch) error {
	newest := len(batch.frames) - 1
	o.rates.add(len(batch.frames))
	o.last, o.dropped = batch.results[newest], batch.dropped
	for i, result := range batch.results {
		if o.video.onlyRates {
			o.printf("%s\n", o.videoHeading(batch.frames[i]))
		} else if err := result.print(0); err != nil {
			return err
		}
	}
	if o.page != nil {
		o.page.Show(o.scene(batch.frames[newest], o.last))
	}
	if !isTerminal(o.stdout) { // where the results themselves show the progress
		o.meter.show(int64(o.rates.frames), 0, func() string { return o.name + ": " + o.progress() })
	}
	if o.writer == nil && o.video.framePrefix == "" {
		return nil
	}
	// A few at a time, since a whole batch of large frames would take much memory.
	var canvases [8]*image.RGBA
	var failures [len(canvases)]error
	for first := 0; first <= newest; first += len(canvases) {
		frames := batch.frames[first:min(first+len(canvases), newest+1)]
		parallel.For(0, len(frames), 1, func(i, _ int) {
			if canvases[i] = batch.results[first+i].annotated(); o.video.framePrefix != "" {
				failures[i] = savePicture(fmt.Sprintf("%s_%08d.jpg", o.video.framePrefix, frames[i].number+1), canvases[i])
			}
		})
		for i, f := range frames {
			if err := cmp.Or(failures[i], o.encode(canvases[i], f)); err != nil {
				return err
			}
		}
	}
	return nil
}

// encode writes a file's frame once. A live frame stands in for those dropped before it, so that
// the video plays in real time; but for a second at most, or a slow encoder would never catch up.
func (o *videoOutput) encode(canvas *image.RGBA, f frame) (err error) {
	if o.writer == nil {
		return nil
	}
	copies := 1
	if o.isLive {
		copies = min(int(math.Round(*f.seconds*o.rate))+1-o.writer.Frames(), int(math.Ceil(o.rate)))
	}
	for ; copies > 0 && err == nil; copies-- {
		err = o.writer.Write(canvas)
	}
	return err
}

func (o *videoOutput) progress() string {
	parts := []string{fmt.Sprintf("%d frames", o.rates.frames), fmt.Sprintf("%.1f a second", o.rates.mean())}
	if o.isLive || o.dropped > 0 {
		parts = append(parts, fmt.Sprintf("%d dropped", o.dropped))
	}
	return strings.Join(parts, ", ")
}

// finish completes the files, however the video ended.
func (o *videoOutput) finish() (err error) {
	o.meter.clear()
	o.notef("%s: %s", o.name, o.progress())
	switch {
	case o.last == nil || o.path == "":
		return nil
	case o.writer != nil:
		err = o.writer.Close()
	default:
		err = savePicture(o.path, o.last.annotated())
	}
	if err == nil && (o.writer == nil || o.writer.Frames() > 0) {
		o.notef("wrote %s", o.path)
	}
	return err
}
