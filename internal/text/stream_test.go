package text

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAStreamGivesTheLinesOfAFile(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r\r\n", "\r"} {
		content := "\ufeff" + strings.Repeat(" café"+ending+ending, 300) + "last"
		for _, raw := range []string{content, wide(content, false), wide(content, true)} {
			count := 0
			err := EachLine(iotest.OneByteReader(strings.NewReader(raw)), "x", 1<<20, func(line string) error {
				if count++; line != "café" {
					return errors.New(line)
				}
				return nil
			})
			if count != 301 || err == nil || err.Error() != "x:601: last" {
				t.Errorf("%.30q: got %d lines and %v", raw, count, err)
			}
		}
	}
}

func TestAStreamNamesItsFault(t *testing.T) {
	for want, r := range map[string]io.Reader{
		"x: this is not a text":   strings.NewReader("\x00\x00\x00\x01\x00\n"),
		"x: larger":               strings.NewReader(strings.Repeat("\n", 3<<20)),
		"x:2: the line is longer": strings.NewReader("\n" + strings.Repeat("a", 3<<19)),
		"x: unexpected EOF":       io.MultiReader(strings.NewReader("cut"), iotest.ErrReader(io.ErrUnexpectedEOF)),
	} {
		if err := EachLine(r, "x", 2<<20, errors.New); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALogsLimitIsForWhatItHoldsUnzipped(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, strings.Repeat("step\n", 200))
	_ = packer.Close()
	for _, c := range []struct {
		limit int64
		cut   int
		want  string
	}{{1000, 0, "<nil>"}, {999, 0, "x: larger than the limit"}, {1000, 5, "x: damaged or cut-off gzip"}} {
		err := EachLogLine(bytes.NewReader(packed.Bytes()[:packed.Len()-c.cut]), "x", c.limit, func(string) error { return nil })
		if !strings.HasPrefix(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
