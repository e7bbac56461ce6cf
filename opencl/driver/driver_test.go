package driver

import (
	"bytes"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const scaleSource = `kernel void scale(global float *values, int count, float factor) {
	int i = get_global_id(0);
	if (i < count) values[i] *= factor;
}`

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func open(t *testing.T, options Options) *Context {
	t.Helper()
	devices, err := Devices()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	return openDevice(t, must(devices, err)(t)[0], options)
}

func openDevice(t *testing.T, d *Device, options Options) *Context {
	t.Helper()
	c := must(d.Open(options))(t)
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func checkScales(t *testing.T, c *Context) *Kernel {
	t.Helper()
	kernel := must(must(c.Build(scaleSource, ""))(t).Kernel("scale"))(t)
	buffer := must(c.NewBuffer(16))(t)
	got := make([]float32, 4)
	if err := errors.Join(c.Write(buffer, 0, Bytes([]float32{1, 2, 3})), kernel.SetArgs(buffer, 2, float32(3)),
		kernel.Launch(Range{2}, Range{8}), c.Read(buffer, 0, Bytes(got))); err != nil {
		t.Fatal(err)
	}
	if want := []float32{3, 6, 3, 0}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	return kernel
}

func TestPoCLNamesItsVendorAndHasNoLocalMemoryOfItsOwn(t *testing.T) {
	d := open(t, Options{}).device
	if d.Platform != "Portable Computing Language" || d.GPU {
		t.Skipf("the device is %s", d.Name)
	}
	if d.Vendor == "" || d.Vendor == d.Name || !d.LocalIsCached {
		t.Errorf("the vendor is %q, and LocalIsCached %v", d.Vendor, d.LocalIsCached)
	}
}

func TestKernelRunsAndIsTimed(t *testing.T) {
	kernel := checkScales(t, open(t, Options{Profiling: true}))
	if took := must(must(kernel.LaunchTimed(Range{2}, Range{8}))(t).Duration())(t); took <= 0 {
		t.Errorf("the launch took %v", took)
	}
}

func TestLaunchAllocatesNothing(t *testing.T) {
	kernel := checkScales(t, open(t, Options{}))
	var there, back Signal
	defer there.Release()
	defer back.Release()
	launch := func(order Order) bool { return kernel.LaunchInOrder(Range{2}, Range{8}, order) == nil }
	allocations := testing.AllocsPerRun(200, func() {
		if kernel.SetBits(1, 2) != nil || !launch(Order{Done: &there}) || !launch(Order{Side: true, After: &there, Done: &back}) || !launch(Order{After: &back}) {
			t.Error("the launch failed")
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations a launch", allocations)
	}
}

func TestUnregisteredDriverWorksWithoutLoader(t *testing.T) {
	devices, _ := firstLibrary([]string{"libpocl.so.2"}, vendorPlatforms)
	if len(devices) == 0 {
		t.Skip("needs PoCL")
	}
	c := openDevice(t, devices[0], Options{})
	checkScales(t, c)
	checkLongTransfer(t, c)
}

func TestTransfersLongerThanTheStagingRing(t *testing.T) { checkLongTransfer(t, open(t, Options{})) }

func checkLongTransfer(t *testing.T, c *Context) {
	t.Helper()
	want := make([]byte, (writeSegments+2)*segmentBytes+7)
	for i := range want {
		want[i] = byte(i + i>>11 + i>>21)
	}
	buffer, got := must(c.NewBuffer(len(want)+3))(t), make([]byte, len(want))
	defer buffer.Release()
	if err := errors.Join(c.Write(buffer, 3, want), c.Read(buffer, 3, got)); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the bytes differ; error %v", err)
	}
	if c.Write(buffer, 4, want) == nil {
		t.Error("a write past the end was accepted")
	}
}

func TestABufferLargerThanOneFillHoldsZeros(t *testing.T) {
	defer func(was uintptr) { mostFilled = was }(mostFilled)
	mostFilled = 256
	c := open(t, Options{})
	const size = 3*256 + 37
	// The second buffer is likely to get the memory that the first one soiled.
	for range 2 {
		buffer, got := must(c.NewBuffer(size))(t), make([]byte, size)
		must(0, errors.Join(c.Read(buffer, 0, got), c.Write(buffer, 0, bytes.Repeat([]byte{7}, size)), c.Finish()))(t)
		buffer.Release()
		if !bytes.Equal(got, make([]byte, size)) {
			t.Fatalf("got %v", got)
		}
	}
}

func TestPinnedMemoryIsMovedInPartsAndFreeAtOnce(t *testing.T) {
	c := open(t, Options{})
	pinned, buffer := must(c.NewPinned(9))(t), must(c.NewBuffer(6))(t)
	defer buffer.Release()
	memory := pinned.Bytes()
	copy(memory, "abcdefghi")
	must(0, c.Write(buffer, 1, memory[5:]))(t)
	copy(memory, ".........")
	if must(0, c.Read(buffer, 2, memory[3:6]))(t); string(memory) != "...ghi..." {
		t.Errorf("got %q", memory)
	}
	if c.Read(buffer, 0, memory) == nil {
		t.Error("read beyond the buffer")
	}
	pinned.Release()
	pinned.Release()
	checkScales(t, c)
}

func TestBuildErrorHasTheLog(t *testing.T) {
	_, err := open(t, Options{}).Build("kernel void broken() { misspelt = 1; }", "")
	if failure := new(BuildError); !errors.As(err, &failure) || !strings.Contains(failure.Log, "misspelt") {
		t.Errorf("got %v", err)
	}
}

func TestDamagedCacheIsRebuilt(t *testing.T) {
	c := open(t, Options{CacheDir: filepath.Join(t.TempDir(), "programs")})
	checkScales(t, c)
	checkScales(t, c)
	entry := c.cacheEntry(scaleSource, "")
	content := must(os.ReadFile(string(entry)))(t)
	if err := os.WriteFile(string(entry), content[:len(content)/2], 0o644); err != nil {
		t.Fatal(err)
	}
	if entry.load() != nil {
		t.Fatal("half a file was loaded")
	}
	checkScales(t, c)
	if entry.load() == nil {
		t.Error("the entry was not written again")
	}
}

func TestInterruptStillReachesGoAfterABuild(t *testing.T) {
	checkScales(t, open(t, Options{}))
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	if err := must(os.FindProcess(os.Getpid()))(t).Signal(os.Interrupt); err != nil {
		t.Skip(err)
	}
	select {
	case <-interrupts:
	case <-time.After(time.Minute):
		t.Error("the signal was lost")
	}
}

func TestArchitectureInstructionsAreUncovered(t *testing.T) {
	got := uncoverArchitecture([]byte(".target sm_90, x\n.entry k()\n{\n/*ENTRY .maxnreg 8 ENTRY*/ exit;/*ARCH fence; ARCH*/}"), 90)
	if want := ".target sm_90a, x\n.entry k()\n .maxnreg 8 \n{\n fence; }"; string(got) != want {
		t.Errorf("got %q", got)
	}
}
