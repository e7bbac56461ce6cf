package golden

import (
	"slices"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/nn"
)

// checkBoxes matches each image's candidates, as a set, with the boxes that Darknet decoded.
func (c *goldenCase) checkBoxes(t *testing.T, model *nn.Model, input nn.Input) {
	found := must(model.Detect(input, c.Decoded.Thresh))(t)
	for _, row := range c.Decoded.Boxes {
		layer, image, box, objectness, probabilities := int(row[0]), int(row[1]), row[2:6], row[6], row[7:]
		// AlexeyAB's [region] reports 1 in place of the objectness.
		anyObjectness := model.Network.Layers[layer].Type == "region" && c.Reference == "alexeyab"
		for class, probability := range probabilities {
			if probability == 0 {
				continue
			}
			at := slices.IndexFunc(found[image], func(got compute.Candidate) bool {
				return got.Class == class && near(got.Probability, probability) && (anyObjectness || near(got.Objectness, objectness)) &&
					slices.EqualFunc([]float32{got.X, got.Y, got.W, got.H}, box, near)
			})
			if at < 0 {
				t.Fatalf("class %d of the box %v is missing", class, row)
			}
			found[image] = slices.Delete(found[image], at, at+1)
		}
	}
	if extra := slices.Concat(found...); len(extra) > 0 {
		t.Errorf("%d boxes are not expected, such as %+v", len(extra), extra[0])
	}
}
