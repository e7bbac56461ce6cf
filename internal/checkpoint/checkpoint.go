// Package checkpoint reads and writes the one file from which a training run goes on. The file holds
// the weights too, so that no crash can leave it and a .weights file out of step.
package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"regexp"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/curve"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/memory"
	"github.com/darknet/darknet/weights"
)

// The file is the magic, then the lengths of the run's JSON and of the optimiser's state as 64 bits
// each, those two, a .weights file, and a CRC-32C of all before it.
const (
	family  = "darknet checkpoint "
	version = "1"
	magic   = family + version + "\n"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Run is what a run knows of itself beside its numbers.
type Run struct {
	Dialect   compute.Dialect
	Settings  uint32 // a checksum of the cfg
	Examples  int    // in the training set
	Labels    uint32 // a checksum of the class names
	Decoder   string `json:",omitempty"` // of the set's JPEG files
	FirstStep int    // the steps that the weights had when the run began
	Average   float64
	LogBytes  int64 // the log's length at this step
	Scores    []curve.Score
}

// File is a checkpoint.
type File struct {
	Run
	State   []byte // the trainer's
	Weights *weights.File
}

// Write replaces the file at path, atomically.
func (f *File) Write(path string) error {
	run, err := json.Marshal(f.Run)
	if err != nil {
		return err
	}
	head := binary.LittleEndian.AppendUint64([]byte(magic), uint64(len(run)))
	head = append(binary.LittleEndian.AppendUint64(head, uint64(len(f.State))), run...)
	return atomicfile.Write(path, func(file io.Writer) error {
		sum := crc32.New(castagnoli)
		w := io.MultiWriter(file, sum)
		for _, part := range [][]byte{head, f.State} {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
		if _, err := f.Weights.WriteTo(w); err != nil {
			return err
		}
		return binary.Write(file, binary.LittleEndian, sum.Sum32())
	})
}

// Read reads the file at path. For a file that does not exist, the error wraps fs.ErrNotExist.
func Read(path string) (*File, error) {
	if info, err := os.Stat(path); err == nil {
		if err := memory.Check("reading it", 2*info.Size()); err != nil { // the weights are copied out of it
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := parse(path, content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

var (
	errDamaged = errors.New("the checkpoint is damaged or cut short")
	anyVersion = regexp.MustCompile("^" + family + `(\d{1,4})\n`)
)

func parse(path string, content []byte) (*File, error) {
	const lengths, sum = 16, 4
	if found := anyVersion.FindSubmatch(content); found != nil && string(found[1]) != version {
		return nil, fmt.Errorf("the checkpoint has version %s, but this program reads version %s", found[1], version)
	}
	end := len(content) - sum
	if end < len(magic)+lengths || !bytes.HasPrefix(content, []byte(magic)) ||
		crc32.Checksum(content[:end], castagnoli) != binary.LittleEndian.Uint32(content[end:]) {
		return nil, errDamaged
	}
	run, state := binary.LittleEndian.Uint64(content[len(magic):]), binary.LittleEndian.Uint64(content[len(magic)+8:])
	body := content[len(magic)+lengths : end]
	if run > uint64(len(body)) || state > uint64(len(body))-run {
		return nil, errDamaged
	}
	f := &File{State: body[run : run+state]}
	err := json.Unmarshal(body[:run], &f.Run)
	if err == nil {
		f.Weights, err = weights.Read(path, bytes.NewReader(body[run+state:]))
	}
	return f, err
}
