package bag_test

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/robot/bag"
)

// unchunked returns an MCAP file's first messages without compression, where a change reaches their decoders.
func unchunked(file []byte) []byte {
	const magic, chunk, message, beforeCompression, mostMessages = 8, 6, 5, 28, 40
	plain, decoder, messages := file[:magic:magic], Must(zstd.NewReader(nil)), 0
	defer decoder.Close()
	for rest := file[magic:]; len(rest) > magic && messages < mostMessages; {
		size := 9 + binary.LittleEndian.Uint64(rest[1:])
		record := rest[:size]
		if rest = rest[size:]; record[0] == chunk {
			rest = append(Must(decoder.DecodeAll(record[9+beforeCompression+4+len("zstd")+8:], nil)), rest...)
			continue
		}
		if plain = append(plain, record...); record[0] == message {
			messages++
		}
	}
	return plain
}

// unpackedBag returns the records of a bag's first chunk as a bag of their own, for the same reason.
func unpackedBag(file []byte) []byte {
	start := bytes.Index(file, []byte("BZh"))
	records := Must(io.ReadAll(bzip2.NewReader(bytes.NewReader(file[start:][:binary.LittleEndian.Uint32(file[start-4:])]))))
	return append([]byte("#ROSBAG V2.0\n"), records...)
}

func FuzzRecording(f *testing.F) {
	f.Add(unchunked(Must(os.ReadFile("testdata/chunks/chunks.mcap"))))
	f.Add(Must(os.ReadFile("testdata/odometry.bag")))
	f.Add(unpackedBag(Must(os.ReadFile("testdata/odometry.bag"))))
	f.Fuzz(func(t *testing.T, content []byte) {
		path := filepath.Join(t.TempDir(), "recording")
		Check(t, os.WriteFile(path, content, 0o644))
		r, err := bag.Open(t.Context(), path, func(string) {})
		if err != nil {
			return
		}
		for _, topic := range r.Topics() {
			if s, err := r.Choose(bag.Choice{Topics: []string{topic.Name}}); err == nil {
				_ = s.Each(t.Context(), func(reading *bag.Reading) error {
					if !reading.Pose.Finite() {
						t.Errorf("%s has a reading at %v", topic.Name, reading.Pose)
					}
					return nil
				})
			}
		}
		Check(t, r.Close())
	})
}
