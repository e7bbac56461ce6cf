package serve

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"image"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/darknet/darknet/internal/lazy"
	"github.com/darknet/darknet/picture"
)

// allowance is an amount that all requests share.
type allowance struct {
	used  atomic.Int64
	limit int64
}

var errBusy = refuse(http.StatusServiceUnavailable, "the server is busy: try again")

// take adds to a request's share, if so much is left.
func (a *allowance) take(amount int64, share *int64) error {
	for {
		used := a.used.Load()
		if used+amount > a.limit {
			return errBusy
		}
		if a.used.CompareAndSwap(used, used+amount) {
			*share += amount
			return nil
		}
	}
}

// pixelBytes is about what a pixel takes while it is decoded.
const pixelBytes = 8

// intake is what one request holds. A body counts as it arrives and images once it is whole, so a slow
// client holds next to nothing.
type intake struct {
	*server
	ctx                    context.Context
	body                   *bytes.Buffer
	source                 io.Reader
	heldImages, heldMemory int64
	jobs                   []*job
}

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// admit reads a request's body, and holds it for the length of use.
func (s *server) admit(r *http.Request, use func(in *intake, body []byte) error) error {
	switch {
	case r.ContentLength > s.MaxBody:
		return s.bodyTooLarge()
	case !s.ready.Load():
		return errWarmingUp
	case s.images.used.Load() >= s.images.limit:
		return errBusy
	}
	in := &intake{server: s, ctx: r.Context(), body: bodies.Get().(*bytes.Buffer), source: r.Body}
	defer in.release()
	var err error
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		in.source, err = gzip.NewReader(r.Body)
	case "deflate":
		in.source, err = zlib.NewReader(r.Body)
	default:
		return refuse(http.StatusUnsupportedMediaType, "the Content-Encoding %q is not gzip or deflate", encoding)
	}
	if err == nil {
		_, err = in.body.ReadFrom(in)
	}
	switch {
	case err == nil:
		return use(in, in.body.Bytes())
	case errors.As(err, new(refusal)):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, "the request took more than %v to arrive", s.Timeout)
	}
	return badRequest("cannot read the body: %v", err)
}

func (s *server) bodyTooLarge() error {
	return refuse(http.StatusRequestEntityTooLarge, "the body has more than the limit of %d bytes", s.MaxBody)
}

// Read passes the body on, within the limits.
func (in *intake) Read(to []byte) (int, error) {
	count, err := in.source.Read(to)
	if int64(in.body.Len()+count) > in.MaxBody {
		return 0, in.bodyTooLarge()
	}
	if busy := in.memory.take(int64(count), &in.heldMemory); busy != nil {
		return 0, busy
	}
	return count, err
}

func (in *intake) release() {
	for _, j := range in.jobs {
		if j.picture != nil {
			j.picture.Release()
		}
	}
	const worthKeeping = 4 << 20
	if in.body.Reset(); in.body.Cap() <= worthKeeping {
		bodies.Put(in.body)
	}
	in.images.used.Add(-in.heldImages)
	in.memory.used.Add(-in.heldMemory)
}

// reserve takes places in the queue.
func (in *intake) reserve(images int) error {
	if images > in.Queue {
		return refuse(http.StatusRequestEntityTooLarge, "%d images are more than the limit of %d", images, in.Queue)
	}
	return in.images.take(int64(images), &in.heldImages)
}

func (in *intake) reservePixels(pixels int64) error {
	if pixels > in.MaxPixels {
		return refuse(http.StatusRequestEntityTooLarge, "the image has %d pixels, and the limit is %d", pixels, in.MaxPixels)
	}
	if in.heldMemory+pixelBytes*pixels > in.memory.limit {
		return refuse(http.StatusRequestEntityTooLarge, "the images have too many pixels for one request")
	}
	return in.memory.take(pixelBytes*pixels, &in.heldMemory)
}

// addFile adds an image file, decoded as the commands do.
func (in *intake) addFile(raw []byte) error {
	pixels, err := picture.Measure(raw)
	if err != nil {
		return badRequest("%v", err)
	}
	if err := in.reservePixels(pixels); err != nil {
		return err
	}
	in.decoding <- struct{}{}
	defer func() { <-in.decoding }()
	shape := in.model.Network().Input
	opened, err := lazy.Decoder{Channels: shape.C, Input: image.Pt(shape.W, shape.H), NoFFmpeg: true}.Open(raw)
	if err != nil {
		return badRequest("%v", err)
	}
	// What waits in the queue is a JPEG's bytes, or else the pixels alone.
	spare := pixelBytes*pixels - 2*int64(opened.Bytes())
	in.memory.used.Add(-spare)
	in.heldMemory -= spare
	in.jobs = append(in.jobs, &job{picture: opened})
	return nil
}

// run queues the images that were added, and waits for all of them.
func (in *intake) run(s settings) (err error) {
	var done sync.WaitGroup
	done.Add(len(in.jobs))
	for _, j := range in.jobs {
		j.ctx, j.settings, j.done = in.ctx, s, &done
		in.batcher.add(j)
	}
	done.Wait()
	for _, j := range in.jobs {
		switch {
		case j.picture != nil && j.picture.Err != nil:
			return badRequest("%v", j.picture.Err)
		case errors.Is(j.err, context.Canceled):
			const clientHasGone = 499 // as nginx counts it
			return refuse(clientHasGone, "%v", j.err)
		case j.err != nil:
			return j.err
		}
	}
	return nil
}
