package driver

import (
	"slices"
	"strings"
	"testing"
)

func TestWorkersTakeEachSeparateCardOnce(t *testing.T) {
	const amd, nvidia, intel, layered = 0x1002, 0x10de, 0x8086, 0x1414
	card := func(on uintptr, vendor int64, uuid string) *Device {
		return &Device{GPU: true, Version: "OpenCL 3.0 ", platform: platform{id: on}, vendor: vendor, uuid: uuid}
	}
	builtIn, old := card(9, intel, ""), card(8, amd, "")
	builtIn.sharedMemory, old.Version = true, "OpenCL 1.1 Mesa 22.3.6"
	for name, c := range map[string]struct {
		devices []*Device
		want    []int
	}{
		"two cards and a built-in GPU": {[]*Device{card(1, nvidia, "a"), card(1, nvidia, "b"), builtIn, {}}, []int{0, 1}},
		"a built-in GPU alone":         {[]*Device{builtIn, {}}, []int{0}},
		"one card, by its UUID":        {[]*Device{card(1, nvidia, "a"), card(2, layered, "a")}, []int{0}},
		"two cards, two drivers":       {[]*Device{card(1, amd, ""), card(1, amd, ""), card(2, amd, "a"), card(2, amd, "b")}, []int{0, 1}},
		"two vendors":                  {[]*Device{card(1, nvidia, "a"), card(2, amd, "b")}, []int{0, 1}},
		"an old driver":                {[]*Device{old, card(2, amd, "")}, []int{1}},
		"no GPU":                       {[]*Device{{}}, nil},
	} {
		if got := WorkerGPUs(c.devices); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestADeviceBelowVersion12IsRefusedAndListedLast(t *testing.T) {
	old := &Device{Name: "Radeon", GPU: true, Version: "OpenCL 1.1 Mesa 22.3.6"}
	if _, err := old.Open(Options{}); err == nil || !strings.Contains(err.Error(), "has OpenCL 1.1") {
		t.Errorf("got %v", err)
	}
	if cpu := (&Device{Version: "OpenCL 1.2 pocl"}); cpu.usable() != nil || old.rank() >= cpu.rank() {
		t.Errorf("ranks %d and %d, %v", old.rank(), cpu.rank(), cpu.usable())
	}
}
