package cifar

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// Side is the width and height of every image.
const Side = 32

const (
	plane       = Side * Side
	imageBytes  = 3 * plane
	recordBytes = 1 + imageBytes
	// The limits are five times what the official archive needs.
	maxBatchBytes   = 50_000 * recordBytes
	maxArchiveBytes = 1 << 30
	batchFolder     = "cifar-10-batches-bin"
)

// batchFiles has the training batches, then the test batch.
var batchFiles = []string{"data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin", "data_batch_4.bin", "data_batch_5.bin", "test_batch.bin"}

// Images holds images as interleaved RGB, one after another, and the class of each.
type Images struct {
	Pixels  []byte
	Classes []byte
}

// Labels returns the names of the classes.
func Labels() []string {
	return strings.Fields("airplane automobile bird cat deer dog frog horse ship truck")
}

// Holds reports whether a folder has the official batches or their archive, and returns the path to Read.
func Holds(folder string) (path string, ok bool) {
	for _, path := range []string{folder, filepath.Join(folder, batchFolder)} {
		if _, err := os.Stat(filepath.Join(path, batchFiles[0])); err == nil {
			return path, true
		}
	}
	path = filepath.Join(folder, archiveName)
	_, err := os.Stat(path)
	return path, err == nil
}

// Read loads the official binary archive, or the folder of batches that it unpacks to.
func Read(path string) (train, test Images, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return train, test, err
	}
	batches := make([]*io.SectionReader, len(batchFiles))
	if info.IsDir() {
		for i, name := range batchFiles {
			file, err := os.Open(filepath.Join(path, name))
			if err != nil {
				return train, test, err
			}
			defer func() { _ = file.Close() }()
			size, _ := file.Seek(0, io.SeekEnd) // a failure gives 0, which is refused below
			batches[i] = io.NewSectionReader(file, 0, size)
		}
	} else {
		err := eachBatch(path, func(i int, content io.Reader, size int64) error {
			var whole strings.Builder
			whole.Grow(int(size))
			_, err := io.Copy(&whole, content)
			batches[i] = io.NewSectionReader(strings.NewReader(whole.String()), 0, size)
			return err
		})
		if err != nil {
			return train, test, err
		}
	}
	if train, test, err = readBatches(batches); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return train, test, err
}

func checkBatchSize(name string, size int64) error {
	if size == 0 || size%recordBytes != 0 || size > maxBatchBytes {
		return fmt.Errorf("%s has %d bytes, not 1 to %d records of %d: it is cut off or not CIFAR-10", name, size, maxBatchBytes/recordBytes, recordBytes)
	}
	return nil
}

func readBatches(batches []*io.SectionReader) (train, test Images, err error) {
	starts := []int{0}
	for i, batch := range batches {
		if err := checkBatchSize(batchFiles[i], batch.Size()); err != nil {
			return train, test, err
		}
		starts = append(starts, starts[i]+int(batch.Size()/recordBytes))
	}
	count, firstTest := starts[len(batches)], starts[len(batches)-1]
	all := Images{make([]byte, count*imageBytes), make([]byte, count)}
	failures := make([]error, len(batches))
	var group sync.WaitGroup
	for i, batch := range batches {
		group.Go(func() {
			if err := all.part(starts[i], starts[i+1]).read(batch); err != nil {
				failures[i] = fmt.Errorf("%s: %w", batchFiles[i], err)
			}
		})
	}
	group.Wait()
	return all.part(0, firstTest), all.part(firstTest, count), errors.Join(failures...)
}

func (m Images) part(from, to int) Images {
	return Images{m.Pixels[from*imageBytes : to*imageBytes : to*imageBytes], m.Classes[from:to:to]}
}

// read fills the images from records: a class, then a plane for each colour.
func (m Images) read(batch io.Reader) error {
	const recordsAtOnce = 128
	buffer, classes := make([]byte, recordsAtOnce*recordBytes), len(Labels())
	for i := 0; i < len(m.Classes); {
		records := buffer[:min(recordsAtOnce, len(m.Classes)-i)*recordBytes]
		if _, err := io.ReadFull(batch, records); err != nil {
			return err
		}
		for record := range slices.Chunk(records, recordBytes) {
			if m.Classes[i] = record[0]; int(record[0]) >= classes {
				return fmt.Errorf("image %d has class %d, past the last", i, record[0])
			}
			in, out := (*[imageBytes]byte)(record[1:]), (*[imageBytes]byte)(m.Pixels[i*imageBytes:])
			for p := range plane {
				out[3*p], out[3*p+1], out[3*p+2] = in[p], in[plane+p], in[2*plane+p]
			}
			i++
		}
	}
	return nil
}

// eachBatch passes each of batchFiles in an archive to visit, by its index. No other entry and no
// path in the archive is ever used.
func eachBatch(archive string, visit func(i int, content io.Reader, size int64) error) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	damaged := func(err error) error { return fmt.Errorf("%s: damaged or cut-off archive: %w", archive, err) }
	plain := &io.LimitedReader{R: file, N: maxArchiveBytes}
	if hasGzipMagic(file) { // some browsers unpack the outer layer
		if plain.R, err = gzip.NewReader(file); err != nil {
			return damaged(err)
		}
	}
	missing := slices.Clone(batchFiles)
	for entries := tar.NewReader(plain); ; {
		header, err := entries.Next()
		if err == io.EOF {
			if _, err = io.Copy(io.Discard, plain); err == nil && plain.N > 0 { // reaches gzip's checksum
				break
			}
		}
		if plain.N <= 0 || err == nil && header.Size > plain.N {
			return fmt.Errorf("%s: holds more than the limit of %d bytes", archive, maxArchiveBytes)
		} else if err != nil {
			return damaged(err)
		}
		name := path.Base(header.Name)
		if at := slices.Index(missing, name); at >= 0 && header.Typeflag == tar.TypeReg {
			missing = slices.Delete(missing, at, at+1)
			if err := checkBatchSize(name, header.Size); err != nil {
				return fmt.Errorf("%s: %w", archive, err)
			}
			if err := visit(slices.Index(batchFiles, name), entries, header.Size); errors.Is(err, io.ErrUnexpectedEOF) {
				return damaged(err)
			} else if err != nil {
				return fmt.Errorf("%s: %w", archive, err)
			}
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s has no %s: the only archive that is read is CIFAR-10's binary version, %s; unpack a folder of images first", archive, missing[0], archiveName)
	}
	return nil
}

func hasGzipMagic(file io.ReaderAt) bool {
	var magic [2]byte
	_, err := file.ReadAt(magic[:], 0)
	return err == nil && magic == [2]byte{0x1f, 0x8b}
}
