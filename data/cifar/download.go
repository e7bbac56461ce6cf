package cifar

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// origin is where the archive comes from and what it must be.
type origin struct {
	url, sum string
	bytes    int64
	// connect is the patience for the first answer, and stall that for any later bytes.
	connect, stall time.Duration
}

// download writes the archive and checks it. A connection that breaks is picked up where it ended,
// for as long as each try brings something new.
func (o origin) download(ctx context.Context, to io.Writer, progress func(done, total int64)) error {
	sum := sha256.New()
	var done int64
	var writing error
	keep := func(p []byte) bool {
		if _, writing = to.Write(p); writing != nil {
			return false
		}
		_, _ = sum.Write(p)
		if done += int64(len(p)); progress != nil {
			progress(done, o.bytes)
		}
		return true
	}
	for {
		before := done
		err := o.fetch(ctx, done, keep)
		switch {
		case writing != nil:
			return writing
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && done == 0:
			return err
		case err != nil && done == before:
			return fmt.Errorf("the download broke off after %d of %d bytes: %w", done, o.bytes, err)
		case err == nil || done == o.bytes:
			if got := hex.EncodeToString(sum.Sum(nil)); got != o.sum {
				return fmt.Errorf("%s gave %d bytes with the SHA-256 checksum %s; the archive has %d and %s", o.url, done, got, o.bytes, o.sum)
			}
			return nil
		}
	}
}

// fetch passes the archive's bytes from an offset on to keep, until that returns false.
func (o origin) fetch(ctx context.Context, offset int64, keep func([]byte) bool) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := o.connect
	if offset > 0 {
		patience = o.stall
	}
	watchdog := time.AfterFunc(patience, func() { cancel(fmt.Errorf("no answer from %s", o.url)) })
	defer watchdog.Stop()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, o.url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", "identity") // or the client may unpack the archive
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var skip int64
	if response.StatusCode == http.StatusOK {
		skip = offset
	} else if response.StatusCode != http.StatusPartialContent {
		return fmt.Errorf("%s answers %s", o.url, response.Status)
	}
	body, buffer := io.LimitReader(response.Body, skip+o.bytes-offset), make([]byte, 1<<18)
	for {
		watchdog.Reset(o.stall)
		n, err := body.Read(buffer)
		skipped := min(skip, int64(n))
		if skip -= skipped; !keep(buffer[skipped:n]) || errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
