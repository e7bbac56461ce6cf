package simd

import "math"

// matrix has room for the largest transform.
type matrix struct {
	rows, columns int
	values        [6][6]float32
}

func (m matrix) transposed() matrix {
	t := matrix{rows: m.columns, columns: m.rows}
	for i := range m.rows {
		for j := range m.columns {
			t.values[j][i] = m.values[i][j]
		}
	}
	return t
}

// winogradTwins builds the Toom-Cook matrices of some points and infinity. Points near 1 keep the
// matrices' entries, and so the rounding errors, small.
func winogradTwins(points ...float64) Winograd {
	size, infinity := len(points)-1, len(points)
	input, filter, delta := matrix{rows: size + 2, columns: size + 2}, matrix{rows: size + 2, columns: 3}, matrix{rows: size + 2, columns: size}
	for i := range input.rows {
		// Row i of the input's matrix is the polynomial whose roots are all other points.
		polynomial, divisor := &input.values[i], 1.0
		polynomial[0] = 1
		for j, root := range points {
			if j == i {
				continue
			}
			var lower float32
			for k, coefficient := range *polynomial {
				polynomial[k], lower = lower-float32(root)*coefficient, coefficient
			}
			if i != infinity {
				divisor *= points[i] - root
			}
		}
		for k := 0; i != infinity && k < max(size, 3); k++ {
			power := math.Pow(points[i], float64(k))
			filter.values[i][k], delta.values[i][k] = float32(power/divisor), float32(power)
		}
	}
	filter.values[infinity][2], delta.values[infinity][size-1] = 1, 1
	output, filterDelta := delta.transposed(), filter.transposed()
	plain := func(_ *Transform, _ *float32, value float32, _, _ int) float32 { return value }
	return Winograd{
		Size: size, Input: input.transform(plain), Filter: filter.transform(plain), Delta: delta.transform(plain),
		Output: output.transform(func(t *Transform, _ *float32, value float32, cell, channel int) float32 {
			if t.Residual == nil {
				return t.apply(value, channel, 0)
			}
			return t.apply(value, channel, int(*at(t.ResidualOffsets, cell)))
		}),
		FilterDelta: filterDelta.transform(func(t *Transform, old *float32, value float32, _, _ int) float32 {
			if t.Accumulate {
				value += *old
			}
			return value
		}),
	}
}

// transform returns the routine that computes m * cells * mᵀ and passes each result through finish.
func (m *matrix) transform(finish func(t *Transform, old *float32, value float32, cell, channel int) float32) func(*Transform) {
	return func(t *Transform) {
		for channel := range t.Count {
			var half [6][6]float32
			for cell := range m.columns * m.columns {
				if offset := int(*at(t.InOffsets, cell)); offset >= 0 {
					value, i, k := *at(t.In, offset+channel), cell/m.columns, cell%m.columns
					for j := range m.rows {
						if factor := m.values[j][k]; factor != 0 {
							half[j][i] += factor * value
						}
					}
				}
			}
			for cell := range m.rows * m.rows {
				if offset := int(*at(t.OutOffsets, cell)); offset >= 0 {
					var sum float32
					i, j := cell/m.rows, cell%m.rows
					for k := range m.columns {
						if factor := m.values[i][k]; factor != 0 {
							sum += factor * half[j][k]
						}
					}
					to := at(t.Out, offset+channel)
					*to = finish(t, to, sum, cell, channel)
				}
			}
		}
	}
}
