package mppi

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// blockSize is the number of outputs in one vector.
const blockSize = 8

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
