package serve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/darknet/darknet/compute"
)

// The Open Inference Protocol, with Triton's extensions for binary tensors and the model's configuration.

const (
	inputName    = "images"
	modelVersion = "1"
	// lengthHeader gives the length of the JSON in a body that goes on with tensors.
	lengthHeader = "Inference-Header-Content-Length"
	// detectionFields are the image's place in the request, the class, its probability and the box.
	detectionFields = 7
)

// tensor is an input or an output, or the description of one.
type tensor struct {
	Name       string          `json:"name"`
	Datatype   string          `json:"datatype"`
	Shape      []int           `json:"shape"`
	Parameters *parameters     `json:"parameters,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
}

type parameters struct {
	Size           *int  `json:"binary_data_size,omitempty"`
	Binary         *bool `json:"binary_data,omitempty"`
	Classification int   `json:"classification,omitempty"`
}

type inferRequest struct {
	ID              string
	Parameters      map[string]any
	Inputs, Outputs []tensor
}

func (s *server) named(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if r.PathValue("name") != s.Name || cmp.Or(r.PathValue("version"), modelVersion) != modelVersion {
			return refuse(http.StatusNotFound, "the one model here is %q, in version %s", s.Name, modelVersion)
		}
		return next(w, r)
	}
}

func (s *server) serverMetadata(w http.ResponseWriter, _ *http.Request) error {
	return s.reply(w, object{"name": "darknet", "version": s.Version, "extensions": []string{"binary_tensor_data", "model_configuration"}})
}

func (s *server) index(w http.ResponseWriter, _ *http.Request) error {
	state := "LOADING"
	if s.ready.Load() {
		state = "READY"
	}
	return s.reply(w, []object{{"name": s.Name, "version": modelVersion, "state": state}})
}

func (s *server) input() tensor {
	shape := s.model.Network().Input
	return tensor{Name: inputName, Datatype: "FP32", Shape: []int{-1, shape.C, shape.H, shape.W}}
}

func (s *server) output() tensor {
	if s.model.Network().IsDetector() {
		return tensor{Name: "detections", Datatype: "FP32", Shape: []int{-1, detectionFields}}
	}
	return tensor{Name: "probabilities", Datatype: "FP32", Shape: []int{-1, len(s.model.Labels())}}
}

func (s *server) modelMetadata(w http.ResponseWriter, _ *http.Request) error {
	return s.reply(w, object{
		"name": s.Name, "versions": []string{modelVersion}, "platform": "darknet", "inputs": []tensor{s.input()}, "outputs": []tensor{s.output()},
	})
}

func (s *server) modelConfig(w http.ResponseWriter, _ *http.Request) error {
	list := func(t tensor) []object {
		return []object{{"name": t.Name, "data_type": "TYPE_" + t.Datatype, "dims": t.Shape}}
	}
	// With a max_batch_size of 0, the dims are whole shapes.
	return s.reply(w, object{"name": s.Name, "platform": "darknet", "max_batch_size": 0, "input": list(s.input()), "output": list(s.output())})
}

func (s *server) infer(w http.ResponseWriter, r *http.Request) error {
	var request inferRequest
	var jobs []*job
	err := s.admit(r, func(in *intake, body []byte) error {
		binary, err := s.parse(r, body, &request)
		if err != nil {
			return err
		}
		wanted := settings{detect: s.Detect, planes: request.Inputs[0].Datatype == "FP32"}
		for name, value := range request.Parameters {
			if name == "top" {
				continue // the output has every class
			}
			if _, err := wanted.set(name, fmt.Sprint(value)); err != nil {
				return err
			}
		}
		if err := in.addTensor(request.Inputs[0], binary); err != nil {
			return err
		}
		jobs = in.jobs
		return in.run(wanted)
	})
	if err != nil {
		return err
	}
	return s.answerInference(w, request, jobs)
}

// parse reads a request's JSON, and returns the bytes after it.
func (s *server) parse(r *http.Request, body []byte, request *inferRequest) (binary []byte, err error) {
	length, err := strconv.Atoi(cmp.Or(r.Header.Get(lengthHeader), strconv.Itoa(len(body))))
	if err != nil || length < 0 || length > len(body) {
		return nil, badRequest("%s is not a length within the body's %d bytes", lengthHeader, len(body))
	}
	text := bytes.TrimPrefix(body[:length], []byte("\ufeff")) // as Windows saves a request's file
	// Decoded, JSON takes many times its size, so all of it but the input's data must be short.
	const longestRest = 64 << 10
	var bulk struct {
		Inputs [1]struct{ Data json.RawMessage }
	}
	if err = json.Unmarshal(text, &bulk); err == nil && length-len(bulk.Inputs[0].Data) > longestRest {
		return nil, refuse(http.StatusRequestEntityTooLarge, "beside the input's data, the JSON has more than %d bytes", longestRest)
	}
	if err == nil {
		err = json.Unmarshal(text, request)
	}
	if err != nil {
		return nil, badRequest("the request is not the protocol's JSON: %v", err)
	}
	if len(request.Inputs) != 1 || len(request.Outputs) > 1 {
		return nil, badRequest("give the one input, %q, and ask for no more than the one output, %q", inputName, s.output().Name)
	}
	if name := request.Inputs[0].Name; name != inputName {
		return nil, badRequest("the input is %q, not %q", inputName, name)
	}
	for _, asked := range request.Outputs {
		if asked.Name != s.output().Name {
			return nil, badRequest("the output is %q, not %q", s.output().Name, asked.Name)
		}
		if asked.Parameters != nil && asked.Parameters.Classification != 0 {
			return nil, badRequest("the classification extension is not offered: GET /model lists the labels")
		}
	}
	return body[length:], nil
}

func (s *server) answerInference(w http.ResponseWriter, request inferRequest, jobs []*job) (err error) {
	output, values := s.output(), []float32{}
	for i, j := range jobs {
		for _, d := range j.detections {
			values = append(values, float32(i), float32(d.Class), d.Probability, d.X, d.Y, d.W, d.H)
		}
		row := make([]float32, len(j.predictions))
		for _, p := range j.predictions {
			row[p.Class] = p.Probability
		}
		values = append(values, row...)
	}
	output.Shape[0] = len(values) / output.Shape[1]

	binary := request.Parameters["binary_data_output"] == true
	if len(request.Outputs) > 0 && request.Outputs[0].Parameters != nil && request.Outputs[0].Parameters.Binary != nil {
		binary = *request.Outputs[0].Parameters.Binary
	}
	if binary {
		output.Parameters = &parameters{Size: new(4 * len(values))}
	} else if output.Data, err = json.Marshal(values); err != nil {
		return err
	}
	answer := object{"model_name": s.Name, "model_version": modelVersion, "outputs": []tensor{output}}
	if request.ID != "" {
		answer["id"] = request.ID
	}
	if !binary {
		return s.reply(w, answer)
	}
	header, err := json.Marshal(answer)
	if err == nil {
		w.Header().Set(lengthHeader, strconv.Itoa(len(header)))
		s.send(w, "application/octet-stream", slices.Concat(header, compute.Bytes(values)))
	}
	return err
}
