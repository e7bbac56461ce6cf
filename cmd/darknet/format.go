package main

import (
	"fmt"
	"math"
	"time"

	"github.com/darknet/darknet/compute"
)

// describeDevice names the hardware and its kernel tier or instruction set.
func describeDevice(info compute.Info) string {
	return fmt.Sprintf("%s, %s kernels", info.Name, info.Kernels)
}

func formatBytes(bytes int64) string {
	switch size := float64(bytes); {
	case size >= 1e9:
		return fmt.Sprintf("%.2f GB", size/1e9)
	case size >= 1e6:
		return fmt.Sprintf("%.1f MB", size/1e6)
	default:
		return fmt.Sprintf("%.1f kB", size/1e3)
	}
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// formatShape prints one image's width, height and channels, in Darknet's order.
func formatShape(s compute.Shape) string { return fmt.Sprintf("%dx%dx%d", s.W, s.H, s.C) }

// finite gives null in JSON, which has no NaN and no infinity.
func finite(value float64) any {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return value
}
