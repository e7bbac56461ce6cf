package results

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/internal/view"
)

// Stream serves the frames of CreateJSON over HTTP, as AlexeyAB's -json_port does. A client gets one
// array, of the frames from when it connects. One that lags misses some, and delays nothing.
type Stream struct {
	Address string // that it listens on

	server   *http.Server
	local    bool
	elements func(Image, []detect.Detection) []any
	ended    chan struct{}
	clients  sync.Map // of chan []byte
}

// ServeJSON listens on HOST:PORT.
func ServeJSON(address string, names []string) (*Stream, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the results: %w", err)
	}
	s := &Stream{Address: listener.Addr().String(), elements: frameElements(names), ended: make(chan struct{})}
	s.local, s.server = view.IsLocal(s.Address), &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

func (s *Stream) serve(w http.ResponseWriter, r *http.Request) {
	// A web page could otherwise reach the loopback under its own name.
	if s.local && r.Host != "" && !view.IsLocal(r.Host) {
		http.Error(w, "this stream is for this machine", http.StatusForbidden)
		return
	}
	const backlog = 256
	frames := make(chan []byte, backlog)
	s.clients.Store(frames, nil)
	defer s.clients.Delete(frames)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-cache")
	_, _ = io.WriteString(w, "[\n")
	for separator := ""; http.NewResponseController(w).Flush() == nil; {
		select {
		case frame := <-frames:
			_, _ = fmt.Fprintf(w, "%s%s", separator, frame) // the next flush has the error
			separator = ", \n"
		case <-r.Context().Done():
			return
		case <-s.ended:
			if len(frames) == 0 {
				_, _ = io.WriteString(w, "\n]\n")
				return
			}
		}
	}
}

// Add implements Writer.
func (s *Stream) Add(at Image, detections []detect.Detection) error {
	frame, err := json.Marshal(s.elements(at, detections)[0])
	if err != nil {
		return err
	}
	for client := range s.clients.Range {
		select {
		case client.(chan []byte) <- frame:
		default:
		}
	}
	return nil
}

// Close gives the clients a second to take the end of their arrays.
func (s *Stream) Close() error {
	close(s.ended)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.server.Shutdown(ctx) // those that are left are cut off
	return s.server.Close()
}
