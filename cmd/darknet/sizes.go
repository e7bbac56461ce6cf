package main

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// sizeFlag is a number of bytes, typed with or without a unit.
type sizeFlag int64

func (f *sizeFlag) Type() string   { return "size" }
func (f *sizeFlag) String() string { return humanize.IBytes(uint64(*f)) }

func (f *sizeFlag) Set(typed string) error {
	bytes, err := humanize.ParseBytes(typed)
	if err != nil || strings.Contains(typed, ",") { // the library would read 1,5GB as 15 GB
		return errors.New("give a size such as 500MB or 1.5GB")
	}
	*f = sizeFlag(min(bytes, math.MaxInt64))
	return nil
}

// imageCacheFlag is TrainOptions.ImageCache, typed as auto or as a size.
type imageCacheFlag int64

func (f *imageCacheFlag) Type() string { return "size" }

func (f *imageCacheFlag) String() string {
	if *f == 0 {
		return "auto"
	}
	return new(sizeFlag(max(*f, 0))).String()
}

func (f *imageCacheFlag) Set(typed string) error {
	if typed == "auto" {
		*f = 0
		return nil
	}
	err := (*sizeFlag)(f).Set(typed)
	*f = cmp.Or(*f, -1) // to the library 0 means auto
	return err
}
