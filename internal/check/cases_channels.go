package check

import "github.com/darknet/darknet/compute"

func init() {
	s := shape(2, 3, 5, 11)
	for name, norm := range map[string]compute.Norm{
		"positive": compute.PositiveShare, "exponential": compute.ExponentialShare,
		"shifted": compute.ShiftedShare, "length": compute.UnitLength,
	} {
		register(everyLayout(Case{Name: "channel-norm/" + name, Build: func(b *Builder) {
			in := b.Tensor(s, Between(-4, 4))
			b.Add(
				&compute.ChannelNorm{Norm: norm, In: in, Out: b.Tensor(s)},
				&compute.ChannelNormBackward{Norm: norm, In: in, OutDelta: b.Tensor(s), InDelta: b.Tensor(s), Accumulate: b.Accumulate},
			)
		}})...)
	}
	for name, size := range map[string]int{"size5": 5, "size4": 4, "size25": 25} {
		register(everyLayout(Case{Name: "response-norm/" + name, Build: func(b *Builder) {
			in, response := b.Tensor(s, Between(-2, 2)), compute.Response{Size: size, Alpha: 0.1, Beta: 0.75, Kappa: 2}
			b.Add(
				&compute.ResponseNorm{Response: response, In: in, Out: b.Tensor(s)},
				&compute.ResponseNormBackward{Response: response, In: in, OutDelta: b.Tensor(s), InDelta: b.Tensor(s), Accumulate: b.Accumulate},
			)
		}})...)
	}
}
