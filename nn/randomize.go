package nn

import "github.com/darknet/darknet/internal/graph"

// Randomize gives the model random weights that can run inference, for timing. After Initialize alone
// the rolling variances are 0, and the values overflow within a few layers.
func (m *Model) Randomize(seed uint64) error {
	if err := m.Initialize(seed); err != nil {
		return err
	}
	isVariance := func(param *graph.Param) bool { return param.Name == "rolling variances" }
	return m.upload(isVariance, func(_ *graph.Param, buffer func() []float32) []float32 {
		values := buffer()
		for i := range values {
			values[i] = 1
		}
		return values
	})
}
