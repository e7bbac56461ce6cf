package simd

// Every arm64 processor has NEON.
func assemblySets() []*Set { return []*Set{&neon} }
