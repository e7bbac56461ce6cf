package golden

import (
	"bytes"
	"embed"
	"encoding/json"
	"math"
	"path"
	"testing"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/weights"
)

//go:embed testdata
var testdata embed.FS

// goldenCase is a case.json.
type goldenCase struct {
	Name, Reference string
	Batch           int
	Outputs         []array
	Deltas          []array `json:"first_step_deltas"`
	After           string
	Truth           struct {
		File  string
		Boxes [][][]float32 `json:"boxes_x_y_w_h_class"`
	}
	Steps []struct {
		Rate float32 `json:"learning_rate"`
		Loss float32
	}
	Decoded struct {
		Thresh float32
		Boxes  [][]float32 // layer, image, x, y, w, h, objectness, and each class's probability
	}
}

type array struct {
	Layer int
	File  string
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func readCases(t *testing.T) []*goldenCase {
	var cases []*goldenCase
	for _, entry := range must(testdata.ReadDir("testdata"))(t) {
		if c := (&goldenCase{Name: entry.Name()}); entry.IsDir() {
			if err := json.Unmarshal(c.read(t, "case.json"), c); err != nil {
				t.Fatal(err)
			}
			cases = append(cases, c)
		}
	}
	if len(cases) != 51 {
		t.Fatalf("%d cases, want 51", len(cases))
	}
	return cases
}

func (c *goldenCase) read(t *testing.T, name string) []byte {
	return must(testdata.ReadFile(path.Join("testdata", c.Name, name)))(t)
}

func (c *goldenCase) floats(t *testing.T, name string) []float32 {
	raw := c.read(t, name)
	values := make([]float32, len(raw)/4)
	copy(compute.Bytes(values), raw)
	return values
}

func (c *goldenCase) weights(t *testing.T, name string) *weights.File {
	return must(weights.Read(name, bytes.NewReader(c.read(t, name))))(t)
}

func (c *goldenCase) network(t *testing.T) *nn.Network {
	dialect := compute.AlexeyAB
	if c.Reference == "pjreddie" {
		dialect = compute.PJReddie
	}
	file := must(cfg.Parse("net.cfg", bytes.NewReader(c.read(t, "net.cfg"))))(t)
	return must(nn.NewNetwork(file, nn.Options{Dialect: dialect}))(t)
}

// input returns the batch, channels last.
func (c *goldenCase) input(t *testing.T, s compute.Shape) []float32 {
	planes := c.floats(t, "input.f32")
	values, pixels := make([]float32, len(planes)), s.H*s.W
	for i, value := range planes {
		image, channel, pixel := i/s.Len(), i/pixels%s.C, i%pixels
		values[image*s.Len()+pixel*s.C+channel] = value
	}
	return values
}

func (c *goldenCase) truth(t *testing.T) []float32 {
	if c.Truth.Boxes == nil {
		return c.floats(t, c.Truth.File)
	}
	const room = 30 * compute.BoxValues
	truth := make([]float32, c.Batch*room)
	for image, boxes := range c.Truth.Boxes {
		for i, box := range boxes {
			copy(truth[image*room+i*compute.BoxValues:], box)
		}
	}
	return truth
}

// oneBatch is a source that gives the same images in every step.
type oneBatch struct {
	images        int
	values, truth []float32
}

func (s oneBatch) Layout() compute.SourceLayout {
	return compute.SourceLayout{Examples: s.images, TruthPerImage: len(s.truth) / s.images}
}

func (s oneBatch) Fill(request compute.BatchRequest, batch *compute.Batch) error {
	part := func(all []float32) []float32 {
		each := len(all) / s.images
		return all[request.FirstImage*each:][:request.Shape.N*each]
	}
	batch.Values, batch.Truth = part(s.values), part(s.truth)
	return nil
}

func near(got, want float32) bool {
	return math.Abs(float64(got-want)) <= 2e-4+1e-4*math.Abs(float64(want))
}

func compare(t *testing.T, what string, got, want []float32) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d values, want %d", what, len(got), len(want))
	}
	for i := range got {
		if !near(got[i], want[i]) {
			t.Errorf("%s: value %d is %v, want %v", what, i, got[i], want[i])
			return
		}
	}
}
