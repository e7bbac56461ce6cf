package engine

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math/bits"
	"sync/atomic"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/lazy"
	"github.com/darknet/darknet/internal/parallel"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/picture"
)

// Every batch size has its own plan, and on a GPU its own programs, so only powers of two are used.
const (
	// A batch's largest tensor has about so many elements: enough to fill a GPU, or few enough for a
	// CPU's cache.
	gpuBatchElements, cpuBatchElements = 1 << 26, 1 << 19
	maxBatchImages                     = 1024
)

// BatchSize is the number of images that the batch calls do best with. They take any number.
func (m *Model) BatchSize() int {
	if m.network.IsRecurrent() {
		return 1 // a blank image would count as a frame
	}
	largest := m.network.Input.Len()
	for _, layer := range m.network.Layers {
		largest = max(largest, layer.Output.Len())
	}
	elements := cpuBatchElements
	if m.info.GPU {
		elements = gpuBatchElements
	}
	return floorPowerOfTwo(min(max(elements/largest, 1), maxBatchImages))
}

func floorPowerOfTwo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }

func isWhole(p picture.Picture) bool {
	return min(p.Width, p.Height, p.Channels) > 0 && len(p.Pixels)/p.Width/p.Height >= p.Channels
}

// pictures brings images into a form that the device takes. Those that were decoded here are not copied.
func (m *Model) pictures(images []image.Image, fit picture.Fit) ([]*lazy.Picture, error) {
	pictures, failures := make([]*lazy.Picture, len(images)), make([]error, len(images))
	var unready []int
	for i, source := range images {
		switch p := source.(type) {
		case *lazy.Picture:
			pictures[i] = p
		case picture.Picture:
			if pictures[i] = lazy.Of(p); !isWhole(p) {
				return nil, fmt.Errorf("image %d: %d bytes are not the pixels of a picture of %dx%dx%d", i, len(p.Pixels), p.Width, p.Height, p.Channels)
			}
		}
		if pictures[i] == nil || pictures[i].Channels != m.network.Input.C || m.smooth {
			unready = append(unready, i)
		}
	}
	parallel.For(0, len(unready), 1, func(j, _ int) {
		i := unready[j]
		var err error
		if pictures[i], err = m.converted(images[i], pictures[i], fit); err != nil {
			failures[i] = fmt.Errorf("image %d: %w", i, err)
		}
	})
	return pictures, cmp.Or(failures...)
}

// converted gives an image the network's channels, and smooths it if the model wants. own may be nil.
func (m *Model) converted(source image.Image, own *lazy.Picture, fit picture.Fit) (_ *lazy.Picture, err error) {
	var plain picture.Picture
	channels := m.network.Input.C
	if own == nil {
		plain, err = picture.FromImage(source, channels)
	} else if err = picture.CheckSize(1, 1, channels); err == nil {
		if plain, own.Err = own.Interleaved(); own.Err != nil {
			plain = picture.New(1, 1, channels)
		}
	}
	if err != nil {
		return nil, err
	}
	if plain = plain.WithChannels(channels); m.smooth {
		return lazy.Of(m.smoothed(plain, fit)), nil
	}
	ready := lazy.Of(plain)
	ready.Size = source.Bounds().Size()
	return ready, nil
}

func lazyPictures(pictures []picture.Picture) []*lazy.Picture {
	all := make([]*lazy.Picture, len(pictures))
	for i, p := range pictures {
		all[i] = lazy.Of(p)
	}
	return all
}

// inBatches hands the pictures to run in batches, on a GPU several at once. The pictures from first up
// to end are the input's first images; any others are blank.
func (m *Model) inBatches(ctx context.Context, pictures []*lazy.Picture, fit picture.Fit, run func(lane *plan.Lane, input nn.Input, first, end int) error) error {
	ends := []int{0}
	for end := 0; end < len(pictures); ends = append(ends, end) {
		end += m.nextBatch(pictures[end:])
	}
	atOnce := 1
	if m.info.GPU && !m.network.IsRecurrent() {
		atOnce = laneCount
	}
	var failure atomic.Pointer[error]
	parallel.For(atOnce, len(ends)-1, 1, func(i, _ int) {
		first, end, err := ends[i], ends[i+1], ctx.Err()
		if err == nil && failure.Load() == nil {
			err = m.lanes.use(func(lane *plan.Lane) error { return run(lane, m.stage(lane, pictures[first:end], fit), first, end) })
		}
		if err != nil {
			failure.CompareAndSwap(nil, &err)
		}
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// nextBatch returns how many of the pictures go into the next batch.
func (m *Model) nextBatch(pictures []*lazy.Picture) int {
	if len(pictures) == 1 {
		return 1
	}
	count, most := 1, m.BatchSize()
	for bytes := pictures[0].Bytes(); count < len(pictures) && !lazy.Full(count, bytes, most); count++ {
		bytes += pictures[count].Bytes()
	}
	if m.info.GPU {
		return count // blank images cost a GPU less than another pass
	}
	return floorPowerOfTwo(count)
}

// stage decodes or copies pictures into a lane's memory, and returns the input that shows them.
func (m *Model) stage(lane *plan.Lane, pictures []*lazy.Picture, fit picture.Fit) nn.Input {
	input := nn.Input{Images: floorPowerOfTwo(2*len(pictures) - 1)}
	if m.info.GPU {
		input.Images = m.lanes.usualSize(input.Images)
	}
	input.Patches = make([]compute.Patch, 0, input.Images*picture.FitPatches)
	bytes := 0
	for _, p := range pictures {
		input.Patches = fit.Append(input.Patches, bytes, p.Size.X, p.Size.Y, m.network.Input)
		showForm(&input.Patches[len(input.Patches)-1], p)
		bytes += p.Bytes()
	}
	input.Patches = input.Patches[:cap(input.Patches)]
	if input.Pixels = pictures[0].Pixels; len(pictures) > 1 || input.Pixels == nil {
		input.Pixels = lane.Room(bytes)
		lazy.Join(input.Pixels, pictures)
	}
	return input
}

// showForm makes the patch of an image read the form in which it comes.
func showForm(patch *compute.Patch, p *lazy.Picture) {
	patch.Width, patch.Height, patch.Encoding = int32(p.Width), int32(p.Height), p.Encoding
	if p.Size == image.Pt(p.Width, p.Height) {
		return
	}
	x, y, m := float32(p.Width)/float32(p.Size.X), float32(p.Height)/float32(p.Size.Y), patch.Matrix
	patch.Matrix = [6]float32{m[0] * x, 0, (m[2]+0.5)*x - 0.5, 0, m[4] * y, (m[5]+0.5)*y - 0.5}
}
