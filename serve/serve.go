// Package serve answers HTTP requests with a model: an image posted to /detect or /classify, and the
// Open Inference Protocol under /v2. It batches the requests of many clients on the device, and sheds
// what it cannot hold. No request can name a file or an address for it to open.
package serve

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/darknet/darknet/internal/engine"
)

// The defaults of Options.
const (
	DefaultBatchDelay = time.Millisecond
	DefaultMaxBatch   = 16
	DefaultMaxBody    = 32 << 20
	DefaultMaxPixels  = 64_000_000
	DefaultQueue      = 256
	DefaultTimeout    = 30 * time.Second
)

// Options are a server's settings. The zero value suits loopback.
type Options struct {
	// Name and Version are the model's and the server's under /v2. Name is "model" by default.
	Name, Version string
	// Token, if set, must come as "Authorization: Bearer TOKEN" with all but the page and the health checks.
	// Without one, only a loopback address and its names are served.
	Token string

	// Detect and Top, by default 5, hold where a request does not say otherwise.
	Detect engine.DetectOptions
	Top    int

	// MaxBatch is the most images that run together, or fewer where the model does best so.
	MaxBatch int
	// BatchDelay is the longest that an image waits for others to share its batch. On an idle device none waits.
	BatchDelay time.Duration

	// A request with more than MaxBody bytes, or an image with more than MaxPixels, gets 413.
	MaxBody, MaxPixels int64
	// Queue is the most images that are in hand. A request that would add to them gets 503.
	Queue int
	// Timeout is how long a client may take to send a request, and to take an answer.
	Timeout time.Duration

	// Ready, if set, is called when the model has been warmed up.
	Ready func()
}

// ErrNeedsToken is the error of serving an address other than loopback without a token.
var ErrNeedsToken = errors.New("an address other than loopback needs a token")

// CheckAddress returns the error that Run would give for a listener's address.
func (o Options) CheckAddress(address net.Addr) error {
	if tcp, ok := address.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() && o.Token == "" {
		return ErrNeedsToken
	}
	return nil
}

type server struct {
	Options
	model    *engine.Model
	batcher  *batcher
	metrics  *metrics
	ready    atomic.Bool
	images   allowance
	memory   allowance // for the bodies and the pixels in hand
	decoding chan struct{}
}

// Run serves a model, a *darknet.Model, until the context ends. It then finishes the requests in hand
// and returns nil. It closes the listener, and leaves the model open.
func Run(ctx context.Context, listener net.Listener, model *engine.Model, options Options) error {
	s, err := newServer(model, options)
	if err = cmp.Or(err, options.CheckAddress(listener.Addr())); err != nil {
		return errors.Join(err, listener.Close())
	}
	defer s.batcher.start()()
	web := &http.Server{
		Handler: s.routes(), MaxHeaderBytes: 16 << 10,
		ReadHeaderTimeout: min(s.Timeout, 10*time.Second), ReadTimeout: s.Timeout, IdleTimeout: 2 * time.Minute,
	}
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(listener) }()

	if err = s.batcher.warmUp(s.defaults()); err == nil {
		if s.ready.Store(true); s.Ready != nil {
			s.Ready()
		}
		select {
		case <-ctx.Done():
		case err = <-ended:
		}
	}
	// Every request ends by itself, as clients have their time limits.
	return errors.Join(err, web.Shutdown(context.WithoutCancel(ctx)))
}

func newServer(model *engine.Model, o Options) (*server, error) {
	if min(int64(o.Top), int64(o.MaxBatch), int64(o.BatchDelay), o.MaxBody, o.MaxPixels, int64(o.Queue), int64(o.Timeout)) < 0 {
		return nil, errors.New("a server's limits cannot be negative")
	}
	if err := model.Network().Unusable(); err != nil {
		return nil, err
	}
	o.Name, o.Top, o.MaxBatch = cmp.Or(o.Name, "model"), cmp.Or(o.Top, 5), min(cmp.Or(o.MaxBatch, DefaultMaxBatch), model.BatchSize())
	o.BatchDelay, o.Timeout = cmp.Or(o.BatchDelay, DefaultBatchDelay), cmp.Or(o.Timeout, DefaultTimeout)
	o.MaxBody, o.MaxPixels, o.Queue = cmp.Or(o.MaxBody, DefaultMaxBody), cmp.Or(o.MaxPixels, DefaultMaxPixels), cmp.Or(o.Queue, DefaultQueue)
	s := &server{Options: o, model: model, decoding: make(chan struct{}, runtime.GOMAXPROCS(0))}
	s.images.limit, s.memory.limit = int64(o.Queue), max(1<<30, 2*(o.MaxBody+pixelBytes*o.MaxPixels))
	s.metrics = newMetrics(&s.images)
	s.batcher = &batcher{model: model, most: o.MaxBatch, delay: o.BatchDelay, queue: make(chan *job, o.Queue), metrics: s.metrics}
	return s, nil
}
