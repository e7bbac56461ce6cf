package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/internal/graph"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/nn"
)

// BenchOptions say what Bench times.
type BenchOptions struct {
	Options
	// Train times a training step, with sampling and augmentation, in place of inference.
	Train bool
	// Batch is the number of images: by default 1, or for training the cfg's.
	Batch int
	// Duration is about how long the timing lasts, after warming up: by default a second.
	Duration time.Duration
	// Launches times each kernel too. The profiling makes the whole a little slower.
	Launches bool
}

// BenchResult is the time of one batch.
type BenchResult struct {
	Network *nn.Network
	Device  compute.Info
	Batch   int
	// Median and Fastest are over Runs timings. Each timing of training is the mean of a run of steps.
	Median, Fastest time.Duration
	Runs            int
	// Setup is the time from the call to the end of the first batch.
	Setup       time.Duration
	DeviceBytes int64
	Launches    []nn.Launch // each with its median time
}

// Bench times a network on made-up pictures. Inference includes the upload from pinned memory, the
// read-back and a detector's decoding and NMS. With an empty weightsPath the weights are random, and no box is found.
func Bench(ctx context.Context, cfgPath, weightsPath string, options BenchOptions) (result BenchResult, err error) {
	began := time.Now()
	options.Device.Profiling = options.Launches
	if !options.Train {
		if options.Options, cfgPath, weightsPath, err = options.unpacked(cfgPath, weightsPath); err != nil {
			return result, err
		}
	}
	if options.Train && options.Batch > 0 {
		options.Set = append([]string{fmt.Sprint("batch=", options.Batch), "subdivisions=1"}, options.Set...)
	}
	network, values, err := options.readNetwork(cfgPath, weightsPath, options.Train)
	if err != nil {
		return result, err
	}
	m, err := options.openModel(network)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, m.Close()) }()
	m.labels = fitLabels(nil, classCount(network))
	switch {
	case values == nil:
		err = m.engine.Randomize(1)
	case options.Train:
		_, err = m.engine.LoadBackbone(values, 1)
	default:
		err = m.engine.Load(values)
	}
	if err != nil {
		return result, err
	}
	var work benchWork
	if options.Train {
		work, err = m.trainingWork()
	} else {
		work, err = m.inferenceWork(max(options.Batch, 1), values == nil)
	}
	if err != nil {
		return result, err
	}
	result = BenchResult{Network: network, Device: m.info, Batch: work.batch}
	if err := work.run(1); err != nil {
		return result, err
	}
	result.Setup = time.Since(began)
	if err = result.time(ctx, work, cmp.Or(options.Duration, time.Second)); err == nil && options.Launches {
		result.Launches, err = medianLaunches(work.profile)
	}
	result.DeviceBytes = m.engine.DeviceBytes()
	return result, err
}

// benchWork is what is timed.
type benchWork struct {
	batch   int
	queued  bool                  // one run need not wait for the one before
	run     func(times int) error // returns when all are done
	profile func() ([]nn.Launch, error)
}

func (m *Model) inferenceWork(batch int, randomWeights bool) (benchWork, error) {
	shape := m.network.Input
	if shape.N = batch; !graph.Fits(shape) {
		return benchWork{}, fmt.Errorf("a batch of %d images is too large", batch)
	}
	lane := plan.Of(m.engine.Handle()).NewLanes(1, &m.mutex)[0]
	input := nn.Input{Images: batch, Bytes: lane.Room(shape.Len())} // where a file would be decoded
	_, _ = rand.NewChaCha8([32]byte{}).Read(input.Bytes)            // it never fails
	threshold := m.Threshold(DetectOptions{})
	if randomWeights {
		threshold = 1 // they would give thousands of boxes, which no trained network does
	}
	once := func() error {
		if !m.network.IsDetector() {
			_, err := lane.Forward(input)
			return err
		}
		found, err := lane.Detect(input, threshold, 0)
		for _, candidates := range found {
			detect.Resolve(candidates, detect.Fit{}, m.nms(DetectOptions{}))
		}
		return err
	}
	return benchWork{
		batch: batch,
		run: func(times int) (err error) {
			for ; times > 0 && err == nil; times-- {
				err = once()
			}
			return err
		},
		profile: func() ([]nn.Launch, error) { return m.engine.Profile(input) },
	}, nil
}

func (m *Model) trainingWork() (benchWork, error) {
	set, err := data.Open(data.Synthetic, data.Options{Detector: m.network.IsDetector(), Classes: len(m.labels)})
	if err != nil {
		return benchWork{}, err
	}
	source, err := NewSource(set, m.network, ResidentBudget(m.info))
	if err != nil {
		return benchWork{}, err
	}
	m.engine.Seen = 0
	trainer, err := nn.NewTrainer(m.engine, source, nn.TrainerOptions{Seed: 1})
	if err != nil {
		return benchWork{}, err
	}
	run := func(times int) error {
		for range times {
			if _, err := trainer.Step(); err != nil {
				return err
			}
		}
		_, err := trainer.Flush()
		return err
	}
	return benchWork{batch: m.network.Batch, queued: true, run: run, profile: trainer.Profile}, nil
}

func (r *BenchResult) time(ctx context.Context, work benchWork, duration time.Duration) error {
	const leastRuns, queuedRuns = 3, 10
	timings := func(duration time.Duration, least, times int) (each []time.Duration, err error) {
		for end := time.Now().Add(duration); len(each) < least || time.Now().Before(end); {
			start := time.Now()
			if err := cmp.Or(ctx.Err(), work.run(times)); err != nil {
				return nil, err
			}
			each = append(each, time.Since(start)/time.Duration(times))
		}
		slices.Sort(each)
		return each, nil
	}
	warming, err := timings(duration/4, 1, 1)
	if err != nil {
		return err
	}
	times := 1
	if work.queued {
		times = max(int(duration/queuedRuns/max(warming[0], 1)), 1)
	}
	each, err := timings(duration, leastRuns, times)
	if err == nil {
		r.Median, r.Fastest, r.Runs = each[len(each)/2], each[0], len(each)
	}
	return err
}

// medianLaunches passes over the profiles that have other launches than the first, as some steps do.
func medianLaunches(profile func() ([]nn.Launch, error)) ([]nn.Launch, error) {
	const profiles = 5
	var first []nn.Launch
	var durations [][]time.Duration
	for range profiles {
		launches, err := profile()
		if err != nil {
			return nil, err
		}
		if first == nil {
			first, durations = launches, make([][]time.Duration, len(launches))
		}
		for i := 0; i < len(first) && len(launches) == len(first); i++ {
			durations[i] = append(durations[i], launches[i].Duration)
		}
	}
	for i, each := range durations {
		slices.Sort(each)
		first[i].Duration = each[len(each)/2]
	}
	return first, nil
}
