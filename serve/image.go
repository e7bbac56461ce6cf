package serve

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"

	"github.com/darknet/darknet/internal/engine"
)

func (s *server) task() string {
	if s.model.Network().IsDetector() {
		return "detect"
	}
	return "classify"
}

func (s *server) description(w http.ResponseWriter, _ *http.Request) error {
	return s.reply(w, object{"name": s.Name, "task": s.task(), "labels": s.model.Labels(), "device": s.model.Device().Name})
}

// origin starts an answer as it starts the commands' JSON.
type origin struct {
	Source string `json:"source"`
	Frame  int    `json:"frame"`
}

// image answers /detect or /classify.
func (s *server) image(detecting bool) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if detecting != s.model.Network().IsDetector() {
			return badRequest("this model does not do that: post to /%s", s.task())
		}
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return badRequest("the parameters are not NAME=VALUE&NAME=VALUE: %v", err)
		}
		wanted := s.defaults()
		for name, values := range query {
			if known, err := wanted.set(name, values[0]); err != nil {
				return err
			} else if !known {
				return badRequest("unknown parameter %q: use thresh, nms, letterbox or top", name)
			}
		}
		var found job
		var from origin
		err = s.admit(r, func(in *intake, body []byte) (err error) {
			if body, from.Source, err = fileOf(r, body); err != nil {
				return err
			}
			if err := in.reserve(1); err != nil {
				return err
			}
			if err := in.addFile(body); err != nil {
				return err
			}
			err = in.run(wanted)
			found = *in.jobs[0]
			return err
		})
		if err != nil {
			return err
		}
		if detecting {
			return s.reply(w, struct {
				origin
				Detections []engine.Detection `json:"detections"`
			}{from, found.detections})
		}
		return s.reply(w, struct {
			origin
			Predictions []engine.Prediction `json:"predictions"`
		}{from, found.predictions})
	}
}

// fileOf returns the body, or the first file of a form with its name.
func fileOf(r *http.Request, body []byte) (file []byte, name string, err error) {
	kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind != "multipart/form-data" {
		return body, "-", nil
	}
	for form := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]); err == nil && name == ""; {
		var part *multipart.Part
		if part, err = form.NextPart(); err == nil {
			name = part.FileName()
			file, err = io.ReadAll(part)
		}
	}
	if err != nil {
		return nil, "", badRequest("the form has no whole file: %v", err)
	}
	return file, name, nil
}

func (s *server) defaults() settings { return settings{detect: s.Detect, top: s.Top} }

// leastThreshold keeps one request from filling the device with a candidate for every class of every slot.
const leastThreshold = 0.001

// set takes a request's parameter, and reports whether it is one of ours.
func (s *settings) set(name, value string) (known bool, err error) {
	share := func(least float64, into *float32) {
		number, failure := strconv.ParseFloat(value, 64)
		if *into = max(float32(number), engine.Zero); failure != nil || !(number >= least && number <= 1) {
			err = badRequest("%s must be a number from %v to 1, not %q", name, least, value)
		}
	}
	switch name {
	case "thresh":
		share(leastThreshold, &s.detect.Threshold)
	case "nms":
		share(0, &s.detect.Overlap)
	case "letterbox":
		if s.detect.Letterbox, err = strconv.ParseBool(value); err != nil {
			err = badRequest("letterbox must be true or false, not %q", value)
		}
	case "top":
		if s.top, err = strconv.Atoi(value); err != nil || s.top < 0 {
			err = badRequest("top must be a number of classes, or 0 for all, not %q", value)
		}
	default:
		return false, nil
	}
	return true, err
}
