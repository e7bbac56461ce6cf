package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

const (
	regions    = 10
	regionSize = 3000
)

// memory holds all operands of a call, so that one comparison finds wrong values and stray writes.
type memory []float32

func newMemory(seed int, reach float32) memory {
	random, m := rand.New(rand.NewPCG(uint64(seed), 0)), make(memory, regions*regionSize)
	for i := range m {
		m[i] = reach * (2*random.Float32() - 1)
	}
	return m
}

// region returns an operand that is not aligned.
func (m memory) region(i int) *float32 { return &m[i*regionSize+1+i] }

// agree runs a routine and its twin on copies of the memory.
func agree[T any](t *testing.T, detail string, m memory, routine, twin func(*T), arguments func(m memory) *T) {
	t.Helper()
	got, want := slices.Clone(m), slices.Clone(m)
	routine(arguments(got))
	twin(arguments(want))
	if slices.Equal(want, m) {
		t.Fatalf("%s: the twin changed nothing", detail)
	}
	for i := range want {
		if difference := math.Abs(float64(got[i] - want[i])); !(difference <= 3e-5*(1+math.Abs(float64(want[i])))) {
			t.Fatalf("%s: region %d, element %d is %v, want %v", detail, i/regionSize, i%regionSize, got[i], want[i])
		}
	}
}

func eachAssemblySet(t *testing.T, test func(t *testing.T, set *Set)) {
	if len(assemblySets()) == 0 {
		t.Skip("there is no assembly for this CPU")
	}
	for _, set := range assemblySets() {
		t.Run(set.Name, func(t *testing.T) { test(t, set) })
	}
}

func table(count int, offset func(i int) int) *int32 {
	offsets := make([]int32, count)
	for i := range offsets {
		offsets[i] = int32(offset(i))
	}
	return &offsets[0]
}

// epilogue returns one of the four kinds.
func (m memory) epilogue(kind int) Epilogue {
	return []Epilogue{
		{},
		{Scale: m.region(3), Bias: m.region(4), Slope: 0.1},
		{Scale: m.region(3), Bias: m.region(4), Residual: m.region(5), Slope: 1, AfterSlope: 0},
		{Scale: m.region(3), Bias: m.region(4), Residual: m.region(5), Slope: 0, AfterSlope: 1},
	}[kind%4]
}

func (e Epilogue) capped(on bool) Epilogue {
	if on {
		e.Ceiling = 0.5
	}
	return e
}

func TestProductsAgreeWithTheirTwins(t *testing.T) {
	m := newMemory(1, 1)
	for i := range 2 * regionSize {
		m[i] = Pair(m[i], m[len(m)-1-i]) // sound both as a float and as a pair
	}
	eachAssemblySet(t, func(t *testing.T, set *Set) {
		narrowest := 1
		for _, tile := range set.Tiles {
			for _, columns := range []int{narrowest, narrowest + 1, max(tile.Columns-4, narrowest), tile.Columns - 1, tile.Columns} {
				for rows := 1; rows <= 2*tile.Rows+1; rows++ {
					depth := 1 + (rows+columns)%11
					arguments := func(m memory) *Product {
						return &Product{
							A: m.region(0), B: m.region(1), C: m.region(2), Rows: rows, Columns: columns, Depth: depth,
							RowOffsets: table(rows, func(i int) int { return i * 37 % 101 }), DepthOffsets: table(depth, func(k int) int { return k * k }),
							BStride: []int{67, tile.Columns, tile.Columns}[columns%3], CStride: columns + 3, ResidualStride: columns + 1,
							Accumulate: rows%3 == 0, Epilogue: m.epilogue(rows + columns/2).capped(rows%5 == 0),
							Beside: rows%2 == 0, Ahead: m.region(1), AheadStep: 40, Later: [2]Fetch{{m.region(6), rows % 3}, {m.region(7), rows % 2}},
						}
					}
					detail := fmt.Sprintf("%d rows of %d columns", rows, columns)
					agree(t, "Multiply, "+detail, m, tile.Multiply, multiply, arguments)
					agree(t, "Depthwise, "+detail, m, tile.Depthwise, depthwise, arguments)
					if tile.MultiplyPairs != nil {
						agree(t, "MultiplyPairs, "+detail, m, tile.MultiplyPairs, multiplyPairs, arguments)
					}
				}
			}
			narrowest = tile.Columns + 1
		}
	})
}

var awkwardCounts = []int{1, 2, 3, 4, 7, 8, 15, 16, 17, 35, 48}

func TestTransformsAgreeWithTheirTwins(t *testing.T) {
	m := newMemory(2, 0.25)
	eachAssemblySet(t, func(t *testing.T, set *Set) {
		for i, form := range set.Winograd {
			for _, name := range []string{"Input", "Filter", "Output", "Delta", "FilterDelta"} {
				routine := func(form Winograd) func(*Transform) {
					return reflect.ValueOf(form).FieldByName(name).Interface().(func(*Transform))
				}
				for turn, count := range awkwardCounts {
					cells := func(stride int, pixels bool) *int32 {
						return table(36, func(cell int) int {
							if pixels && cell%5 == turn {
								return -1
							}
							return cell * stride
						})
					}
					agree(t, fmt.Sprint(name, form.Size, ", count ", count), m, routine(form), routine(twins.Winograd[i]), func(m memory) *Transform {
						return &Transform{
							In: m.region(0), InOffsets: cells(count+1, name == "Input" || name == "Delta"),
							Out: m.region(2), OutOffsets: cells(count+2, name == "Output"), ResidualOffsets: cells(count+3, false),
							Count: count, Scratch: new([TransformScratch]float32), Epilogue: m.epilogue(turn), Accumulate: turn%2 == 0,
						}
					})
				}
			}
		}
	})
}

func TestSlidersAgreeWithTheirTwins(t *testing.T) {
	m := newMemory(5, 1)
	eachAssemblySet(t, func(t *testing.T, set *Set) {
		for _, slider := range set.Sliders {
			twin := func(s *Slide) { s.twin(&slider, set.Lanes) }
			columns := (slider.Pixels-1)*slider.Stride + slider.Width
			for turn, count := range awkwardCounts {
				spans := make([]Span, 1+turn%3)
				for i := range spans {
					left, right := (turn+i)%(slider.Width/2+1), (turn/2+i)%(slider.Width/2+1)
					spans[i] = Span{In: int32(7*i - left*count), Out: int32(i * (slider.Pixels - 1) * (count + 2)), First: int32(left), End: int32(columns - right)}
				}
				agree(t, fmt.Sprint(slider.Width, slider.Stride, slider.Pixels, ", count ", count), m, slider.Slide, twin, func(m memory) *Slide {
					return &Slide{
						In: m.region(0), Weights: m.region(1), Out: m.region(2), Spans: &spans[0], SpanCount: len(spans), Rows: 1 + turn%3, Count: count,
						RowOffsets: [SlideRows]int32{301, 0, 602}, InStride: count + 1, WeightStride: 16 * set.Lanes, OutStride: count + 2,
						Epilogue: m.epilogue(turn % 2).capped(turn%3 == 0),
					}
				})
			}
		}
	})
}

func mapArguments(count int) func(m memory) *Map {
	return func(m memory) *Map {
		arguments := &Map{Rows: 1 + count%4, Count: count, Scalars: [6]float32{0.3, 0.25, 0.9, 0.99, 2, 0.1}, Key: 0x9e3779b9}
		for i := range arguments.Operands {
			arguments.Operands[i] = Operand{m.region(i), count + i}
		}
		return arguments
	}
}

func TestMapsAgreeWithTheirTwins(t *testing.T) {
	eachAssemblySet(t, func(t *testing.T, set *Set) {
		for field, routine := range reflect.ValueOf(set.Maps).Fields() {
			twin := reflect.ValueOf(mapTwins).FieldByName(field.Name).Interface().(func(*Map))
			m := newMemory(3, 3)
			switch field.Name {
			case "Sigmoid", "SigmoidSlope", "Swish", "Gated", "GatedSlope", "Mish", "MishSlope", "ExactGELU", "HardSwish", "HardSigmoid", "Exp":
				for i := 0; i < regionSize; i += 3 {
					m[regionSize+i] *= 5
					m[2*regionSize+i+1] *= 100
				}
			case "Power":
				for i := regionSize; i < 2*regionSize; i++ {
					m[i] = float32(math.Exp(float64(5 * m[i])))
				}
			case "Adam":
				for i := 3 * regionSize; i < 4*regionSize; i++ {
					m[i] *= m[i]
				}
			case "Contest":
				for i := 0; i < regionSize; i += 2 {
					m[i] = -4
				}
			}
			for _, count := range awkwardCounts {
				agree(t, fmt.Sprint(field.Name, ", count ", count), m, routine.Interface().(func(*Map)), twin, func(m memory) *Map {
					arguments := mapArguments(count)(m)
					if field.Name == "Dropout" {
						arguments.Scalars[1] = 30000
					}
					return arguments
				})
			}
		}
		for _, count := range awkwardCounts {
			if set.RoundPairs != nil {
				got, want := newMemory(4, 3), newMemory(4, 3)
				set.RoundPairs(mapArguments(count)(got))
				if roundPairs(mapArguments(count)(want)); !slices.Equal(got, want) {
					t.Errorf("RoundPairs differs from its twin for count %d", count)
				}
			}
		}
	})
}
