// Kernelgen makes the OpenCL form of cell functions, dynamics and costs that are written in Go.
// Mark each such function with the comment //darknet:kernel, and put this line in one file of the package:
//
//	//go:generate go run github.com/darknet/darknet/robot/kernelgen
//
// It writes kernels_gen.go, with a function NAMEKernel for each NAME. docs/robots.md has the subset of Go that it takes.
package main

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/robot/internal/subset"
)

func main() {
	check := flag.Bool("check", false, "write nothing, and fail if the generated file is out of date")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: kernelgen [-check] [FOLDER]")
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() > 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(cmp.Or(flag.Arg(0), "."), *check); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(folder string, check bool) error {
	p, err := subset.Load(folder)
	if err != nil {
		return err
	}
	text, err := p.Generate()
	if err != nil {
		return err
	}
	path := filepath.Join(folder, subset.FileName)
	if !check {
		return atomicfile.WriteBytes(path, text)
	}
	if old, err := os.ReadFile(path); err != nil || !bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), text) {
		return fmt.Errorf("%s is out of date: run go generate", path)
	}
	return nil
}
