package cluster

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/darknet/darknet/internal/collective"
)

// together runs a job on each of count workers, and returns their errors.
func together(count int, job func(w *Worker) error) []error {
	failures := make([]error, count)
	var running sync.WaitGroup
	for rank, w := range InProcess(count) {
		running.Go(func() {
			failures[rank] = job(w)
			_ = w.Leave(failures[rank])
		})
	}
	running.Wait()
	return failures
}

func expectSums(t *testing.T, w *Worker, sum func([]float32) error) error {
	for _, length := range []int{0, 1, 3, 1001, 5*threadValues + 7} {
		values := make([]float32, length)
		for i := range values {
			values[i] = float32(i * (w.Rank() + 1))
		}
		if err := sum(values); err != nil {
			return err
		}
		for i, value := range values {
			if value != float32(i*w.Size()*(w.Size()+1)/2) {
				t.Errorf("%d workers: value %d of %d is %v", w.Size(), i, length, value)
				break
			}
		}
	}
	return nil
}

func TestEveryWorkerGetsTheSum(t *testing.T) {
	for count := 1; count <= 5; count++ {
		if err := errors.Join(together(count, func(w *Worker) error {
			if yes, err := collective.Any(w, w.Rank() == 2); err != nil || yes != (count > 2) {
				t.Errorf("%d workers: Any gives %v, %v", count, yes, err)
			}
			return expectSums(t, w, w.Sum)
		})...); err != nil {
			t.Error(err)
		}
	}
}

func TestAWindowSumsMoreThanItHolds(t *testing.T) {
	for count := 2; count <= 5; count++ {
		memory := make([]float32, 10*threadValues+3)
		if err := errors.Join(together(count, func(w *Worker) error {
			shared := newWindow(memory, w.Rank(), count, 3)
			shared.fence = w.transport.(seat).meet
			return expectSums(t, w, shared.sum)
		})...); err != nil {
			t.Error(err)
		}
	}
}

func TestGatherCarriesMessagesOfAnyLength(t *testing.T) {
	message := func(rank int) []byte { return bytes.Repeat([]byte{255, byte(rank), 128}, rank*33333) }
	together(3, func(w *Worker) error {
		messages, err := collective.Gather(w, message(w.Rank()))
		for rank := range 3 {
			if err != nil || !bytes.Equal(messages[rank], message(rank)) {
				t.Errorf("worker %d got worker %d's message wrong: %v", w.Rank(), rank, err)
			}
		}
		return err
	})
}

func TestAllHearOfADisagreement(t *testing.T) {
	for _, err := range together(3, func(w *Worker) error {
		return collective.Agree(w, collective.Fact{Name: "version"}, collective.Fact{Name: "cfg", Value: []byte{byte(w.Rank() / 2)}})
	}) {
		if err == nil || !strings.HasSuffix(err.Error(), ": worker 2 differs from worker 0 in the cfg") {
			t.Errorf("got %v", err)
		}
	}
}

func TestNoWorkerWaitsForOneThatFailed(t *testing.T) {
	failures := together(3, func(w *Worker) error {
		if w.Rank() == 1 {
			return errors.New("out of memory")
		}
		return w.Sum([]float32{1})
	})
	for _, err := range []error{failures[0], failures[2]} {
		if !errors.Is(err, ErrOtherWorker) || !strings.Contains(err.Error(), "worker 1: out of memory") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyALaunchOfSeveralRanksNeedsMPI(t *testing.T) {
	for settings, want := range map[string]bool{
		"": false, "PMI_SIZE=1": false, "PMI_SIZE=2": true, "OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0": false, "OMPI_COMM_WORLD_SIZE=4": true,
		"SLURM_STEP_NUM_TASKS=8": false, "SLURM_STEP_NUM_TASKS=8 PMIX_RANK=3": true, "SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0": false,
	} {
		for _, setting := range strings.Fields("PMI_SIZE= OMPI_COMM_WORLD_SIZE= PMIX_RANK= SLURM_STEP_NUM_TASKS= " + settings) {
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
		}
		if Launched() != want {
			t.Errorf("%q: want %v", settings, want)
		}
	}
}
