// Package golden holds, in its tests, 51 tiny networks with the numbers that the original Darknets
// compute for them: outputs, losses, the deltas of heads, and the weights after three updates.
//
// The cases run on the host and on the first OpenCL device, in float32. They are embedded, so the
// binary from go test -c runs anywhere. DARKNET_TEST_OPENCL=N picks another OpenCL device.
package golden
