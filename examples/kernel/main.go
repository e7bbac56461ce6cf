// Kernel runs two OpenCL kernels of its own through opencl/driver: a vector sum and the sum of
// 10 million integers. It checks each against the CPU, and times it with and without the transfers,
// which for so little arithmetic are most of the cost.
package main

import (
	_ "embed"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/darknet/darknet/opencl/driver"
)

//go:embed sums.cl
var source string

const count = 10_000_000

func main() {
	device := must(driver.Devices())[0]
	queue := must(device.Open(driver.Options{}))
	program := must(queue.Build(source, ""))
	fmt.Printf("%s, %d elements, median of %d runs\n", device.Name, count, runs)
	fmt.Printf("%-12s %14s %16s %14s\n", "", "kernel alone", "with transfers", "one CPU core")
	addVectors(queue, must(program.Kernel("add")))
	sumIntegers(queue, must(program.Kernel("sum")))
	program.Release()
	check(queue.Close())
}

func addVectors(queue *driver.Context, kernel *driver.Kernel) {
	defer kernel.Release()
	a, b := make([]float32, count), make([]float32, count)
	for i := range a {
		a[i], b[i] = rand.Float32(), rand.Float32()
	}
	onA, onB, onC := must(queue.NewBuffer(4*count)), must(queue.NewBuffer(4*count)), must(queue.NewBuffer(4*count))
	defer onA.Release()
	defer onB.Release()
	defer onC.Release()
	check(kernel.SetArgs(onA, onB, onC, count))

	got, want := make([]float32, count), make([]float32, count)
	launch := func() { check(kernel.Launch(driver.Range{count}, driver.Range{})) }
	whole := median(func() {
		check(queue.Write(onA, 0, driver.Bytes(a)))
		check(queue.Write(onB, 0, driver.Bytes(b)))
		launch()
		check(queue.Read(onC, 0, driver.Bytes(got)))
	})
	// A launch only queues work, so an honest timing waits for it.
	alone := median(func() { launch(); check(queue.Finish()) })
	cpu := median(func() {
		for i := range want {
			want[i] = a[i] + b[i]
		}
	})
	report("vector sum", slices.Equal(got, want), alone, whole, cpu)
}

func sumIntegers(queue *driver.Context, kernel *driver.Kernel) {
	defer kernel.Release()
	const groups = 2048
	items := 256
	for items > kernel.MaxWorkGroup() {
		items /= 2
	}
	values := make([]int32, count)
	for i := range values {
		values[i] = rand.Int32()
	}
	onValues, onTotals := must(queue.NewBuffer(4*count)), must(queue.NewBuffer(8*groups))
	defer onValues.Release()
	defer onTotals.Release()
	check(kernel.SetArgs(onValues, onTotals, driver.Local(8*items), count))

	var got, want int64
	totals := make([]int64, groups)
	launch := func() { check(kernel.Launch(driver.Range{groups * items}, driver.Range{items})) }
	whole := median(func() {
		check(queue.Write(onValues, 0, driver.Bytes(values)))
		launch()
		check(queue.Read(onTotals, 0, driver.Bytes(totals)))
		got = sum(totals)
	})
	alone := median(func() { launch(); check(queue.Finish()) })
	cpu := median(func() { want = sum(values) })
	report("integer sum", got == want, alone, whole, cpu)
}

func sum[T int32 | int64](values []T) (total int64) {
	for _, value := range values {
		total += int64(value)
	}
	return total
}

const runs = 7

// median times work in milliseconds, after one run to warm up.
func median(work func()) float64 {
	work()
	times := make([]float64, runs)
	for i := range times {
		start := time.Now()
		work()
		times[i] = 1e3 * time.Since(start).Seconds()
	}
	slices.Sort(times)
	return times[runs/2]
}

func report(name string, right bool, alone, whole, cpu float64) {
	if !right {
		log.Fatal(name, ": the device and the CPU disagree")
	}
	fmt.Printf("%-12s %11.3f ms %13.3f ms %11.3f ms   equal to the CPU's\n", name, alone, whole, cpu)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
