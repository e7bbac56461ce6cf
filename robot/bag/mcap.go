package bag

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// An MCAP file is a run of records, each an opcode, a size of 64 bits and a body. A chunk's body
// holds more records. The summary that follows the data is not needed.
const (
	mcapFooter  = 0x02
	mcapSchema  = 0x03
	mcapChannel = 0x04
	mcapMessage = 0x05
	mcapChunk   = 0x06
	mcapDataEnd = 0x0f
)

type mcapReader struct {
	*sink
	schemas  map[uint16]string
	channels map[uint16]channel
	zstd     *zstd.Decoder
	ended    bool
}

func readMCAP(path string, s *sink) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	in := bufio.NewReaderSize(file, 1<<16)
	if err := skip(in, int64(len(mcapMagic))); err != nil {
		return err
	}
	r := mcapReader{sink: s, schemas: map[uint16]string{}, channels: map[uint16]channel{}, zstd: newZstd()}
	defer r.zstd.Close()
	if err := r.records(in, true); err != nil || r.ended {
		return err
	}
	return io.ErrUnexpectedEOF
}

func (r *mcapReader) records(in io.Reader, outermost bool) error {
	for !r.ended {
		var head [9]byte
		if _, err := io.ReadFull(in, head[:]); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		var err error
		switch op, size := head[0], int64(binary.LittleEndian.Uint64(head[1:])); {
		case size < 0 || op == 0:
			err = errors.New("a record is not valid")
		case op == mcapSchema || op == mcapChannel:
			err = r.declare(op, in, size)
		case op == mcapMessage:
			err = r.message(in, size)
		case op == mcapChunk && outermost:
			body := &io.LimitedReader{R: in, N: size}
			err = r.endChunk(body, r.chunk(body))
		default:
			r.ended, err = outermost && (op == mcapDataEnd || op == mcapFooter), skip(in, size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *mcapReader) declare(op byte, in io.Reader, size int64) error {
	body, err := r.read(in, size)
	if err != nil {
		return err
	}
	w := wire{data: body}
	if id := w.uint16(); op == mcapSchema {
		r.schemas[id] = w.text()
		delete(r.schemas, 0) // which stands for none
	} else if schema, topic, encoding := w.uint16(), w.text(), w.text(); encoding == "cdr" || encoding == "ros1" {
		r.channels[id] = channel{topic, r.schemas[schema], encoding == "ros1"}
	} else {
		r.channels[id] = channel{topic: topic, messageType: r.schemas[schema] + " in " + encoding}
	}
	return w.err
}

func (r *mcapReader) message(in io.Reader, size int64) error {
	const headBytes = 22 // the channel, a sequence number, and the times of logging and of publishing
	head, err := r.read(in, min(size, headBytes))
	w := wire{data: head}
	id, _, received := w.uint16(), w.uint32(), w.uint64()
	if err := errors.Join(err, w.err); err != nil {
		return err
	}
	if c, known := r.channels[id]; known {
		return r.offer(c, int64(received), in, size-headBytes)
	}
	return skip(in, size-headBytes)
}

func (r *mcapReader) chunk(body io.Reader) error {
	const headBytes = 32 // two times, the size unpacked, its checksum, and the size of the compression's name
	head, err := r.read(body, headBytes)
	if err != nil {
		return err
	}
	checksum := binary.LittleEndian.Uint32(head[24:])
	tail, err := r.read(body, int64(binary.LittleEndian.Uint32(head[28:]))+8)
	if err != nil {
		return err
	}
	records := io.LimitReader(body, int64(binary.LittleEndian.Uint64(tail[len(tail)-8:])))
	switch compression := string(tail[:len(tail)-8]); compression {
	case "":
	case "zstd":
		if err := r.zstd.Reset(records); err != nil {
			return err
		}
		records = r.zstd
	case "lz4":
		records = lz4.NewReader(records)
	default:
		return fmt.Errorf("a chunk has the unknown compression %q", compression)
	}
	sum := crc32.NewIEEE()
	if err := r.records(io.TeeReader(records, sum), false); err != nil {
		return err
	}
	if checksum != 0 && checksum != sum.Sum32() {
		return errors.New("a chunk has a wrong checksum")
	}
	return nil
}
