package mppi_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/darknet/darknet/host"
	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/opencl/driver"
	"github.com/darknet/darknet/robot/mppi"
)

func TestSimulationsFollowTheirCircles(t *testing.T) {
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		c := controller(t, room(t, device), mppi.Bicycle())
		var starts []mppi.State
		var controls [][]mppi.Control
		for run := range 70 {
			u := mppi.Control{Speed: 1 + float32(run)/14, Turn: 0.3}
			starts, controls = append(starts, mppi.State{Speed: u.Speed, Turn: u.Turn}), append(controls, slices.Repeat([]mppi.Control{u}, run))
		}
		for run, h := range Must(c.Simulate(starts, controls)) {
			speed := float64(starts[run].Speed)
			radius := max(0.33/math.Tan(0.3), speed*speed/8) // the steering's, or the grip's
			if len(h.States) != run+1 || !slices.Equal(h.Controls, controls[run]) {
				t.Fatalf("run %d has %d states and the controls %v", run, len(h.States), h.Controls)
			}
			sin, cos := math.Sincos(speed * 0.05 * float64(run) / radius)
			if end := h.States[run]; math.Hypot(float64(end.X)-radius*sin, float64(end.Y)-radius*(1-cos)) > 0.02 {
				t.Errorf("run %d ends as %+v, off its circle of %v m", run, end, radius)
			}
		}
	})
}

// A robot whose motor lags keeps its true speed in an extra value, which the network must find.
func TestALearnedNetworkPredictsAndSteers(t *testing.T) {
	lagging := mppi.DifferentialDrive()
	lagging.Dynamics.Go = func(s mppi.State, u mppi.Control, dt float32, _ []float32) mppi.State {
		s.Speed, s.Turn, s.Yaw, s.Extra[0] = u.Speed, u.Turn, s.Yaw+u.Turn*dt, s.Extra[0]+(u.Speed-s.Extra[0])*dt/0.3
		sin, cos := math.Sincos(float64(s.Yaw))
		s.X, s.Y = s.X+s.Extra[0]*float32(cos)*dt, s.Y+s.Extra[0]*float32(sin)*dt
		return s
	}
	truth := controller(t, room(t, nil), lagging)
	trainer := Must(host.Open(host.Options{Threads: 1}))
	defer func() { Check(t, trainer.Close()) }()
	learned := Must(mppi.Learn(t.Context(), trainer, Must(truth.Explore(600, 30)), mppi.LearnOptions{TimeStep: 0.05, Extras: 1, Hidden: []int{29}, Steps: 5000}))
	if len(learned.Error) != 6 || slices.Max(learned.Error) > 2e-3 || slices.Min(learned.Error) <= 0 {
		t.Errorf("the errors are %v", learned.Error)
	}
	config := mppi.DifferentialDrive()
	Check(t, json.Unmarshal(Must(json.Marshal(learned)), &config.Network))
	controls := [][]mppi.Control{slices.Repeat([]mppi.Control{{Speed: 0.9, Turn: 0.6}}, 30)}
	want := Must(truth.Simulate([]mppi.State{start}, controls))[0].States[30]
	onHost := Must(controller(t, room(t, nil), config).Simulate([]mppi.State{start}, controls))[0].States[30]
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		c := controller(t, room(t, device), config)
		got := Must(c.Simulate([]mppi.State{start}, controls))[0].States[30]
		if place(got).Distance(place(want)) > 0.03 || place(got).Distance(place(onHost)) > 1e-4 {
			t.Errorf("after 1.5 s it predicts %+v; the truth is %+v, and the host predicts %+v", got, want, onHost)
		}
		s := start
		for range 170 {
			s = Must(truth.Simulate([]mppi.State{s}, [][]mppi.Control{{Must(c.Step(s)).Control}}))[0].States[1]
		}
		if place(s).Distance(goal) > 0.15 {
			t.Errorf("the true robot ends as %+v", s)
		}
	})
}
