package mppi

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
)

// Network is a dense network that stands for a robot's transition function. It can be kept as JSON.
//
// Its inputs are the control's speed and turn, their differences from the state's, and the first
// Extras of the state's extra values. Its outputs are what a time step adds to the state: the way
// ahead and to the left in the robot's own frame, yaw, speed, turn and those extra values.
type Network struct {
	TimeStep float32 `json:"time_step"`
	Extras   int     `json:"extras"`
	Layers   []Layer `json:"layers"` // a ReLU follows each but the last
	// Error is each output's root mean square error on transitions that were left out of the training.
	Error []float32 `json:"error"`
}

// Layer has a bias and a row of weights for each of its outputs.
type Layer struct {
	Biases  []float32   `json:"biases"`
	Weights [][]float32 `json:"weights"`
}

const (
	plainInputs, plainOutputs = 4, 5
	maxWidth, maxLayers       = 64, 8
)

const networkVersion = 1

// savedNetwork is a Network's JSON.
type savedNetwork struct {
	Version int `json:"version"`
	networkFields
}

// networkFields lacks a Network's methods, which would call themselves.
type networkFields Network

// MarshalJSON writes the network with the version of its format.
func (n Network) MarshalJSON() ([]byte, error) {
	return json.Marshal(savedNetwork{networkVersion, networkFields(n)})
}

// UnmarshalJSON refuses another version of the format, and layers that do not fit together.
func (n *Network) UnmarshalJSON(raw []byte) error {
	var saved savedNetwork
	if err := json.Unmarshal(raw, &saved); err != nil {
		return err
	}
	if saved.Version != networkVersion {
		return fmt.Errorf("the network's format has version %d, and this program reads version %d", saved.Version, networkVersion)
	}
	*n = Network(saved.networkFields)
	return n.check()
}

func inputsOf(s State, u Control) [plainInputs + maxExtras]float32 {
	return [...]float32{u.Speed, u.Turn, u.Speed - s.Speed, u.Turn - s.Turn, s.Extra[0], s.Extra[1], s.Extra[2]}
}

func outputsOf(from, to State) [plainOutputs + maxExtras]float32 {
	cos, sin := direction(from.Yaw)
	dx, dy := to.X-from.X, to.Y-from.Y
	return [...]float32{
		cos*dx + sin*dy, cos*dy - sin*dx, float32(math.Remainder(float64(to.Yaw-from.Yaw), 2*math.Pi)),
		to.Speed - from.Speed, to.Turn - from.Turn, to.Extra[0] - from.Extra[0], to.Extra[1] - from.Extra[1], to.Extra[2] - from.Extra[2],
	}
}

func (n *Network) check() error {
	if n.Extras < 0 || n.Extras > maxExtras || len(n.Layers) < 1 || len(n.Layers) > maxLayers {
		return fmt.Errorf("a network needs 1 to %d layers and 0 to %d extras", maxLayers, maxExtras)
	}
	inputs := plainInputs + n.Extras
	for l, layer := range n.Layers {
		outputs := len(layer.Biases)
		if outputs < 1 || outputs > maxWidth || len(layer.Weights) != outputs || l == len(n.Layers)-1 && outputs != plainOutputs+n.Extras {
			return fmt.Errorf("layer %d has %d biases and %d rows of weights, which does not fit the network", l, outputs, len(layer.Weights))
		}
		for _, row := range layer.Weights {
			if len(row) != inputs {
				return fmt.Errorf("layer %d has %d inputs, but a row of %d weights", l, inputs, len(row))
			}
			if !allFinite(row) || !allFinite(layer.Biases) {
				return fmt.Errorf("layer %d has a value that is not finite", l)
			}
		}
		inputs = outputs
	}
	return nil
}

func allFinite(values []float32) bool {
	return !slices.ContainsFunc(values, func(v float32) bool { return !(abs(v) <= math.MaxFloat32) })
}

func (n *Network) clone() *Network {
	copied := &Network{TimeStep: n.TimeStep, Extras: n.Extras}
	for _, layer := range n.Layers {
		rows := slices.Collect(slices.Chunk(slices.Concat(layer.Weights...), len(layer.Weights[0])))
		copied.Layers = append(copied.Layers, Layer{slices.Clone(layer.Biases), rows})
	}
	return copied
}

// forward takes the inputs from g.values[0], and returns the outputs.
func (n *Network) forward(g *group, s *stages) *[maxWidth]lanes {
	for l, layer := range n.Layers {
		var floor float32
		if l == len(n.Layers)-1 {
			floor = -math.MaxFloat32
		}
		for o, weights := range layer.Weights {
			s.neuron(&g.values[(l+1)%2][o], g.values[l%2][:len(weights)], weights, layer.Biases[o], floor)
		}
	}
	return &g.values[len(n.Layers)%2]
}

// advance is the host's twin of the function that source writes.
func (n *Network) advance(g *group, s *stages) {
	in := &g.values[0]
	in[0], in[1], in[2] = g.newSpeed, g.newTurn, g.change
	for i := range groupSize {
		in[3][i] = g.newTurn[i] - g.turn[i]
	}
	copy(in[plainInputs:], g.extra[:n.Extras])
	out := n.forward(g, s)
	for i := range groupSize {
		g.x[i] += g.cos[i]*out[0][i] - g.sin[i]*out[1][i]
		g.y[i] += g.sin[i]*out[0][i] + g.cos[i]*out[1][i]
		g.yaw[i], g.speed[i], g.turn[i] = g.yaw[i]+out[2][i], g.speed[i]+out[3][i], g.turn[i]+out[4][i]
	}
	for e := range n.Extras {
		for i := range groupSize {
			g.extra[e][i] += out[plainOutputs+e][i]
		}
	}
}
