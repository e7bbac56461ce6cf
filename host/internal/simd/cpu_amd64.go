package simd

import (
	"encoding/binary"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"
)

func assemblySets() []*Set {
	var sets []*Set
	if x := &cpu.X86; x.HasAVX512F && x.HasAVX512VL && x.HasAVX512DQ && x.HasBMI2 {
		set := avx512
		if !x.HasAVX512BF16 {
			set.RoundPairs, set.Tiles = nil, slices.Clone(set.Tiles)
			for i := range set.Tiles {
				set.Tiles[i].MultiplyPairs = nil
			}
		}
		if !x.HasAVX512VNNI {
			set = set.withoutQuads()
		}
		sets = append(sets, &set)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		set := avx2
		if set.SlowQuads = !cpu.X86.HasAVXVNNI; !set.SlowQuads {
			set.Tiles = slices.Clone(set.Tiles)
			for i := range set.Tiles {
				set.Tiles[i].MultiplyQuads = set.Tiles[i].multiplyQuadsVNNI
			}
		}
		sets = append(sets, &set)
	}
	return sets
}

// Brand returns the processor's own name for itself, or "" where it has none.
func Brand() string {
	const firstLeaf, lastLeaf = 0x80000002, 0x80000004
	var words [4]uint32
	if cpuid(0x80000000, &words); words[0] < lastLeaf {
		return ""
	}
	var name []byte
	for leaf := uint32(firstLeaf); leaf <= lastLeaf; leaf++ {
		cpuid(leaf, &words)
		for _, word := range words {
			name = binary.LittleEndian.AppendUint32(name, word)
		}
	}
	return strings.Trim(string(name), " \x00")
}

// FlushDenormals makes the calling thread take denormal numbers as 0, because many x86 processors
// are a hundred times slower on them. The goroutine must be locked to its thread until it hands the
// result to RestoreDenormals.
func FlushDenormals() uint32 {
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	mode := floatMode()
	setFloatMode(mode | flushToZero | denormalsAreZero)
	return mode
}

// RestoreDenormals undoes FlushDenormals.
func RestoreDenormals(mode uint32) { setFloatMode(mode) }

// Pause tells the processor that the caller is spinning.
func Pause()

//go:noescape
func cpuid(leaf uint32, words *[4]uint32)

func floatMode() (mode uint32)

func setFloatMode(mode uint32)
