//go:build !amd64

package simd

// Brand returns the processor's own name for itself, or "" where it has none.
func Brand() string { return "" }

// FlushDenormals does nothing here: only x86 processors are slow on denormal numbers.
func FlushDenormals() uint32 { return 0 }

// RestoreDenormals undoes FlushDenormals.
func RestoreDenormals(uint32) {}

// Pause tells the processor that the caller is spinning.
func Pause() {}
