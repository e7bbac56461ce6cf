// Package darknet trains and runs Darknet networks (.cfg and .weights files) on any OpenCL device
// or on the CPU. It holds the few calls that most programs need; the darknet command uses the same.
package darknet
