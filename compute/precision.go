package compute

import "fmt"

// Precision is the arithmetic that a user asks of a device.
type Precision string

// The precisions. Auto, which the empty string means too, uses tensor cores where there are some:
// bf16 for training and fp16 for inference.
const (
	Auto Precision = "auto"
	FP32 Precision = "fp32"
	BF16 Precision = "bf16"
	FP16 Precision = "fp16"
	// INT8 multiplies in 8 bits where a Conv has Levels, and else in float32 on the host and in fp16 on tensor cores.
	INT8 Precision = "int8"
)

// ParsePrecision reads the value of --precision.
func ParsePrecision(name string) (Precision, error) {
	switch p := Precision(name); p {
	case "":
		return Auto, nil
	case Auto, FP32, BF16, FP16, INT8:
		return p, nil
	}
	return "", fmt.Errorf("unknown precision %q: use auto, fp32, bf16, fp16 or int8", name)
}
