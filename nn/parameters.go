package nn

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
	"github.com/darknet/darknet/weights"
)

// Initialize gives every parameter its starting value.
func (m *Model) Initialize(seed uint64) error {
	m.Seen, m.loaded = 0, 0
	return m.initialize(seed, func(*graph.Param) bool { return true })
}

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

func (m *Model) initialize(seed uint64, chosen func(*graph.Param) bool) error {
	return m.upload(chosen, func(param *graph.Param, buffer func() []float32) []float32 {
		values := buffer()
		clear(values)
		if param.Init != nil {
			param.Init(values, compute.NewStream(seed, 0, compute.InitialPurpose+uint32(param.Layer)).Image(int(param.Role)))
		}
		return values
	})
}

// Load takes all parameters from a file, whose size must be the network's.
func (m *Model) Load(file *weights.File) error {
	n := m.Network
	if int64(len(file.Values)) != n.storedValues(len(n.Layers)) {
		return n.sizeError(file)
	}
	sources, _, _ := n.divide(file.Values, false)
	m.Seen, m.loaded = file.Seen, len(n.Layers)
	return m.load(file, sources)
}

// LoadBackbone is Load for training. It also takes a file that ends early, on a layer, and obeys
// dontload and dontloadscales. What the file lacks is initialised, and then Seen is 0. It returns the
// number of the first layer that the file did not reach.
func (m *Model) LoadBackbone(file *weights.File, seed uint64) (layers int, err error) {
	n := m.Network
	if layers, err = n.Reach(file); err != nil {
		return 0, err
	}
	sources, _, _ := n.divide(file.Values, true)
	m.Seen, m.loaded = 0, layers
	if int64(len(file.Values)) == n.storedValues(len(n.Layers)) {
		m.Seen = file.Seen
	}
	if err := m.initialize(seed, func(param *graph.Param) bool { return param.Role.Stored() && sources[param] == nil }); err != nil {
		return 0, err
	}
	return layers, m.load(file, sources)
}

func (m *Model) load(file *weights.File, sources map[*graph.Param][]float32) error {
	inFile := func(param *graph.Param) bool { return sources[param] != nil }
	return m.upload(inFile, func(param *graph.Param, buffer func() []float32) []float32 {
		values, s := sources[param], param.Shape
		if param.Transposed || param.TransposedByHeader && file.Transposed() {
			values = transposed(make([]float32, len(values)), values, s.Len()/s.N, s.N)
		}
		if s.C == 1 || s.H*s.W == 1 {
			return values
		}
		return transposed(buffer(), values, s.C, s.H*s.W)
	})
}

// upload writes the values that produce returns for each chosen array. Arrays are produced in
// parallel, each thread in one buffer that it reuses.
func (m *Model) upload(chosen func(*graph.Param) bool, produce func(param *graph.Param, buffer func() []float32) []float32) error {
	if m.plans == nil {
		return errClosed
	}
	m.folded = false
	var device sync.Mutex
	return eachParam(m.Network.params, chosen, func(param *graph.Param, buffer func() []float32) error {
		values := produce(param, buffer)
		device.Lock()
		defer device.Unlock()
		return m.device.Write(m.parameters.Of(param.Role).Buffer, 4*param.Offset, compute.Bytes(values))
	})
}

// Weights returns the parameters as a file of the network's dialect.
func (m *Model) Weights() (*weights.File, error) {
	n := m.Network
	if m.plans == nil {
		return nil, errClosed
	}
	file := &weights.File{Header: n.header(), Values: make([]float32, n.storedValues(len(n.Layers)))}
	file.Seen = m.Seen
	targets, _, _ := n.divide(file.Values, false)
	var device sync.Mutex
	inFile := func(param *graph.Param) bool { return targets[param] != nil }
	return file, eachParam(n.params, inFile, func(param *graph.Param, buffer func() []float32) error {
		values, s := buffer(), param.Shape
		device.Lock()
		err := m.device.Read(m.parameters.Of(param.Role).Buffer, 4*param.Offset, compute.Bytes(values))
		device.Unlock()
		transposed(targets[param], values, s.H*s.W, s.C)
		if param.Transposed {
			copy(values, targets[param])
			transposed(targets[param], values, s.N, s.Len()/s.N)
		}
		return err
	})
}

// eachParam does a job for each chosen array, on several threads. buffer gives room for its values.
func eachParam(params []*graph.Param, chosen func(*graph.Param) bool, job func(param *graph.Param, buffer func() []float32) error) error {
	var next atomic.Int64
	var failure atomic.Pointer[error]
	var group sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8) {
		group.Go(func() {
			var room []float32
			for i := next.Add(1) - 1; i < int64(len(params)) && failure.Load() == nil; i = next.Add(1) - 1 {
				count := params[i].Shape.Len()
				buffer := func() []float32 {
					if count > len(room) {
						room = make([]float32, count)
					}
					return room[:count]
				}
				if !chosen(params[i]) {
					continue
				}
				if err := job(params[i], buffer); err != nil {
					failure.CompareAndSwap(nil, &err)
				}
			}
		})
	}
	group.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// transposed fills to with the transposes of the rows x columns matrices in from, and returns it.
func transposed(to, from []float32, rows, columns int) []float32 {
	if rows == 1 || columns == 1 {
		copy(to, from)
		return to
	}
	for start := 0; start < len(from); start += rows * columns {
		matrix := from[start : start+rows*columns]
		for column := range columns {
			line := to[start+column*rows:][:rows]
			for row := range line {
				line[row] = matrix[row*columns+column]
			}
		}
	}
	return to
}
