package mppi_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/robot/mppi"
)

const savedNetwork = `{"version":1,"time_step":0.05,"extras":0,"layers":[{"biases":[0,0,0,0,0],` +
	`"weights":[[0.05,0,0,0],[0,0,0,0],[0,0.05,0,0],[0,0,1,0],[0,0,0,1]]}],"error":null}`

func TestANetworksJSONIsKeptOrRefused(t *testing.T) {
	var n mppi.Network
	Check(t, json.Unmarshal([]byte(savedNetwork), &n))
	if got := string(Must(json.Marshal(n))); got != savedNetwork {
		t.Errorf("got %s", got)
	}
	for want, change := range map[string][2]string{"version 2": {":1,", ":2,"}, "a row of 3": {"0.05,0,0,0", "0,0,0"}} {
		err := json.Unmarshal([]byte(strings.Replace(savedNetwork, change[0], change[1], 1)), &n)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzNetwork(f *testing.F) {
	f.Add([]byte(savedNetwork))
	f.Fuzz(func(t *testing.T, raw []byte) {
		config := mppi.DifferentialDrive()
		if json.Unmarshal(raw, &config.Network) != nil || config.Network == nil || config.Network.TimeStep != config.TimeStep {
			return
		}
		config.Horizon = 4
		if u := Must(controller(t, room(t, nil), config).Step(start)).Control; !near(u.Speed, 0, 1) || !near(u.Turn, 0, 1) {
			t.Errorf("the control %+v is not within the robot's limits", u)
		}
	})
}
