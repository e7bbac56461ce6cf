package train

import (
	"cmp"

	"github.com/darknet/darknet/internal/parallel"
)

// saver writes files in the background, one group at a time.
type saver struct {
	done chan error // nil when idle
	err  error
}

// start waits for the group before, and starts the jobs side by side unless that one failed.
func (s *saver) start(jobs ...func() error) error {
	if err := s.wait(); err != nil {
		return err
	}
	done := make(chan error, 1)
	s.done = done
	go func() {
		failures := make([]error, len(jobs))
		parallel.For(len(jobs), len(jobs), 1, func(i, _ int) { failures[i] = jobs[i]() })
		done <- cmp.Or(failures...)
	}()
	return nil
}

func (s *saver) busy() bool { return s.done != nil && len(s.done) == 0 }

// failure returns the error of the groups that have ended.
func (s *saver) failure() error {
	if s.busy() {
		return nil
	}
	return s.wait()
}

func (s *saver) wait() error {
	if s.done != nil {
		s.err, s.done = <-s.done, nil
	}
	return s.err
}
