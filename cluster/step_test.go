package cluster_test

import (
	"fmt"
	"testing"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/cluster"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/nn"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func cifar(b *testing.B, batch int) *nn.Network {
	file := must(cfg.Load("cifar.cfg"))(b)
	file.Net.Set("batch", fmt.Sprint(batch))
	file.Net.Set("learning_rate", "0")
	return must(nn.NewNetwork(file, nn.Options{}))(b)
}

// instant is a group of so many workers whose sums take no time.
type instant int

func (instant) Rank() int           { return 0 }
func (g instant) Size() int         { return int(g) }
func (instant) Sum([]float32) error { return nil }

// A step of cifar.cfg on the best device, alone and as one of two workers. The difference is the
// deltas' way to the host and back. docs/train.md builds its estimate on this.
func BenchmarkStep(b *testing.B) {
	device := must(darknet.OpenDevice(darknet.DeviceOptions{}))(b)
	defer func() { must(0, device.Close())(b) }()
	fmt.Println("device:", device.Info().Name)
	set := must(data.Open(data.Synthetic, data.Options{Classes: 10}))(b)
	for _, images := range []int{16, 128, 1024} {
		for _, workers := range []int{1, 2} {
			b.Run(fmt.Sprintf("images=%d/workers=%d", images, workers), func(b *testing.B) {
				network := cifar(b, images*workers)
				model := must(nn.NewModel(network, device, nn.ModelOptions{}))(b)
				defer func() { must(0, model.Close())(b) }()
				must(0, model.Initialize(1))(b)
				augmentation := must(data.ReadAugmentation(network.File, network.Dialect))(b)
				options := data.SourceOptions{Augmentation: augmentation, Input: network.Input, TruthPerImage: 10, Budget: 1 << 30}
				trainer := must(nn.NewTrainer(model, must(set.Train.Source(options))(b), nn.TrainerOptions{Group: instant(workers)}))(b)
				steps := func(count int) {
					for range count {
						must(trainer.Step())(b)
					}
					must(trainer.Flush())(b)
				}
				steps(1)
				b.ResetTimer()
				steps(b.N)
			})
		}
	}
}

// One sum of cifar.cfg's deltas. Start it by an MPI launcher, with a fixed count such as -test.benchtime=50x.
func BenchmarkSum(b *testing.B) {
	if !cluster.Launched() {
		b.Skip("needs an MPI launcher")
	}
	worker := must(cluster.Join())(b)
	deltas := make([]float32, cifar(b, 1).WeightsBytes()/4)
	must(0, worker.Sum(deltas))(b)
	b.SetBytes(int64(4 * len(deltas)))
	for b.Loop() {
		must(0, worker.Sum(deltas))(b)
	}
	must(0, worker.Leave(nil))(b)
}
