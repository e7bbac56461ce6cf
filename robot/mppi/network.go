package mppi

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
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
	blockSize                 = 8 // outputs in one vector of the OpenCL form
)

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

// source writes the network as dynamics with the weights in the code, where a GPU needs no loads for them.
func (n *Network) source() string {
	var s strings.Builder
	s.WriteString("State dynamics(State s, Control u, float dt, global const float *arguments) {\n")
	s.WriteString("const float8 v0_0 = (float8)(u.speed, u.turn, u.speed - s.speed, u.turn - s.turn, s.extra[0], s.extra[1], s.extra[2], 0.0f);\n")
	for l, layer := range n.Layers {
		for first := 0; first < len(layer.Biases); first += blockSize {
			name, end := fmt.Sprintf("v%d_%d", l+1, first/blockSize), min(first+blockSize, len(layer.Biases))
			fmt.Fprintf(&s, "float8 %s = %s;\n", name, vectorLiteral(first, end, func(o int) float32 { return layer.Biases[o] }))
			for i := range layer.Weights[0] {
				weights := vectorLiteral(first, end, func(o int) float32 { return layer.Weights[o][i] })
				fmt.Fprintf(&s, "%s += v%d_%d.s%d * %s;\n", name, l, i/blockSize, i%blockSize, weights)
			}
			if l < len(n.Layers)-1 {
				fmt.Fprintf(&s, "%s = max(%[1]s, 0.0f);\n", name)
			}
		}
	}
	fmt.Fprintf(&s, `const float8 out = v%d_0;
const float2 heading = direction(s.yaw);
const State next = {s.x + heading.x * out.s0 - heading.y * out.s1, s.y + heading.y * out.s0 + heading.x * out.s1, s.yaw + out.s2,
    s.speed + out.s3, s.turn + out.s4, {s.extra[0] + out.s5, s.extra[1] + out.s6, s.extra[2] + out.s7}};
return next;
}`, len(n.Layers))
	return s.String()
}

// vectorLiteral writes the values of some outputs, and zeros after them.
func vectorLiteral(first, end int, value func(output int) float32) string {
	words := slices.Repeat([]string{"0.0f"}, blockSize)
	for o := first; o < end; o++ {
		words[o-first] = strconv.FormatFloat(float64(value(o)), 'e', -1, 32) + "f"
	}
	return "(float8)(" + strings.Join(words, ", ") + ")"
}
