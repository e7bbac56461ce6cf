package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/darknet/darknet/cluster"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/collective"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/opencl"
	"github.com/darknet/darknet/weights"
)

// trainOnEach runs a worker for each listed device, and returns the first one's model.
func trainOnEach(ctx context.Context, cfgPath string, options Options, count int) (model *engine.Model, result Result, err error) {
	if err := options.Device.Validate(); err != nil {
		return nil, result, err
	}
	if options.Source != nil {
		options.Source = &sharedSource{Source: options.Source}
	}
	failures := make([]error, count)
	var running sync.WaitGroup
	for rank, worker := range cluster.InProcess(count) {
		running.Go(func() {
			own := options
			own.Worker = worker
			trained, outcome, err := Run(ctx, cfgPath, own)
			if rank == 0 {
				model, result = trained, outcome
			} else if err == nil {
				err = trained.Close()
			}
			failures[rank] = cmp.Or(err, worker.Leave(err))
		})
	}
	running.Wait()
	causes := slices.DeleteFunc(slices.Clone(failures), func(err error) bool { return errors.Is(err, cluster.ErrOtherWorker) })
	if err = cmp.Or(append(causes, failures...)...); err != nil && model != nil {
		return nil, result, errors.Join(err, model.Close())
	}
	return model, result, err
}

// sharedSource lets the workers of one process take turns at a program's own source.
type sharedSource struct {
	compute.Source
	mutex sync.Mutex
}

func (s *sharedSource) Fill(request compute.BatchRequest, batch *compute.Batch) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.Source.Fill(request, batch)
}

// leads reports whether this worker is the one that writes and reports.
func (o Options) leads() bool { return o.Worker == nil || o.Worker.Rank() == 0 }

// forWorker gives a worker its own device and share of the cores, and silences all but the first.
func (o Options) forWorker() Options {
	if o.Worker == nil {
		return o
	}
	o.Device.Threads = cmp.Or(o.Device.Threads, o.Worker.Threads())
	numbers := engine.ListedDevices(o.Device)
	if numbers == nil && o.Device.Name != "host" {
		found, _ := opencl.Devices() // opening the device reports why there are none
		for i, device := range found {
			if device.ForWorkers {
				numbers = append(numbers, fmt.Sprint(i))
			}
		}
	}
	if numbers != nil {
		o.Device.Name = "opencl:" + numbers[o.Worker.LocalRank()%len(numbers)]
	}
	if !o.leads() {
		o.Device.Warn, o.Pulling, o.Downloading, o.Started, o.Progress = nil, nil, nil, nil, nil
	}
	return o
}

// joinOthers makes sure that all workers are about to do the same run. It returns nil for one alone.
func (t *training) joinOthers(network *nn.Network, values *weights.File, set *data.Set, source compute.Source) (nn.Group, error) {
	o := t.options
	if t.start.Workers = 1; o.Worker == nil {
		return nil, nil
	}
	t.start.Workers = o.Worker.Size()
	start := fmt.Append(nil, t.parameters.Seen)
	if values != nil {
		start = fmt.Append(start, " ", crc32.ChecksumIEEE(compute.Bytes(values.Values)))
	}
	return o.Worker, collective.Agree(o.Worker,
		collective.Fact{Name: "program's version", Value: buildFingerprint()},
		collective.Fact{Name: "cfg", Value: fmt.Append(nil, network.Dialect, network.File.String())},
		collective.Fact{Name: "data set", Value: dataFingerprint(set, source, network.Input.C)},
		collective.Fact{Name: "starting weights or the checkpoint", Value: start},
		collective.Fact{Name: "seed, steps or validation", Value: fmt.Append(nil, o.Seed, o.Steps, o.Validate, o.ValidateEpochs)},
	)
}

func buildFingerprint() []byte {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return nil
	}
	fingerprint := []byte(info.Main.Version)
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			fingerprint = append(fingerprint, setting.Value...)
		}
	}
	return fingerprint
}

// dataFingerprint covers the sizes, the labels, and images from all through the set, but not the paths.
func dataFingerprint(set *data.Set, source compute.Source, channels int) []byte {
	const samples = 64
	fingerprint := fmt.Append(nil, source.Layout().Examples, source.Layout().TruthPerImage, set.Labels)
	for _, split := range []*data.Split{set.Train, set.Test} {
		for i := 0; split != nil && i < min(samples, split.Len()); i++ {
			index := int(int64(i) * int64(split.Len()) / int64(min(samples, split.Len())))
			for e := range split.Part(channels, index, split.Len()) {
				fingerprint = fmt.Appendln(fingerprint, index, e.Class, e.Boxes, e.Width, e.Height, crc32.ChecksumIEEE(e.Pixels))
			}
		}
	}
	return fingerprint
}

// stoppingTogether returns a context that ends on all workers after the same step.
func (t *training) stoppingTogether(interrupt context.Context) context.Context {
	worker := t.options.Worker
	if worker == nil {
		t.agreeToStop = func() error { return nil }
		return interrupt
	}
	together, stop := context.WithCancel(context.WithoutCancel(interrupt))
	t.agreeToStop = func() error {
		interrupted, err := collective.Any(worker, interrupt.Err() != nil)
		if interrupted {
			stop()
		}
		return err
	}
	return together
}
