package main

import (
	"errors"
	"strconv"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/text"
)

// share is the value of a flag that runs from 0 to 1.
type share float32

func newShare(value *float32, fallback float32) *share {
	*value = fallback
	return (*share)(value)
}

func (s *share) Type() string   { return "share" }
func (s *share) String() string { return strconv.FormatFloat(float64(*s), 'g', -1, 32) }

func (s *share) Set(typed string) error {
	value, err := text.ParseFloat(typed)
	if err != nil || value < 0 || value > 1 {
		return errors.New("give a number from 0 to 1")
	}
	*s = share(max(float32(value), darknet.Zero))
	return nil
}
