package main

import (
	"fmt"
	"strings"
)

// neon writes Go's arm64 assembly. That lacks most vector arithmetic, which is encoded here.
// R0 to R15 and V0 to V30 are allocated; the registers below are kept apart.
type neon struct {
	lines strings.Builder
}

const (
	neonAddress = "R19"
	neonValue   = "R20"
	neonTail    = "R21"
	neonSpare   = 31
)

func (n *neon) text() string {
	return "#include \"go_asm.h\"\n#include \"textflag.h\"\n" + n.lines.String()
}

func (n *neon) line(format string, values ...any) { fmt.Fprintf(&n.lines, "\t"+format+"\n", values...) }

func (n *neon) encode(name string, bits uint32, to, a, b int) {
	n.line("WORD $0x%08x // %s v%d, v%d, v%d", bits|uint32(b<<16|a<<5|to), name, to, a, b)
}

func (n *neon) lanes() int                        { return 4 }
func (n *neon) registers() (scalars, vectors int) { return 16, neonSpare }

// memory returns an operand, after adding the index to the base if there is one.
func (n *neon) memory(a address) string {
	base := fmt.Sprint("R", a.base.number)
	if a.index != nil {
		n.line("ADD R%d<<2, %s, %s", a.index.number, base, neonAddress)
		base = neonAddress
	}
	if a.field != "" {
		return fmt.Sprintf("(%s+%d)(%s)", a.field, a.offset, base)
	}
	return fmt.Sprintf("%d(%s)", a.offset, base)
}

func (n *neon) begin(name string, arguments *register) {
	fmt.Fprintf(&n.lines, "\nTEXT ·%s(SB), NOSPLIT, $0-8\n", name)
	n.line("MOVD p+0(FP), R%d", arguments.number)
}

func (n *neon) end()              { n.line("RET") }
func (n *neon) label(name string) { fmt.Fprintf(&n.lines, "\n%s:\n", name) }

func (n *neon) jump(c condition, label string) {
	n.line("%s %s", []string{always: "B", equal: "BEQ", unequal: "BNE", less: "BLT", greater: "BGT"}[c], label)
}

func (n *neon) branch(c condition, a *register, constant int, label string) {
	if c != always {
		n.line("CMP $%d, R%d", constant, a.number)
	}
	n.jump(c, label)
}

func (n *neon) branchOnMemory(c condition, a *register, b address, label string) {
	n.line("MOVD %s, %s", n.memory(b), neonValue)
	n.line("CMP %s, R%d", neonValue, a.number)
	n.jump(c, label)
}

func (n *neon) set(to *register, constant int)  { n.line("MOVD $%d, R%d", constant, to.number) }
func (n *neon) mask(to *register, constant int) { n.line("AND $%d, R%d", constant, to.number) }

func (n *neon) read(to *register, from address, w width) {
	n.line("%s %s, R%d", map[width]string{flag: "MOVBU", offset: "MOVW", word: "MOVD"}[w], n.memory(from), to.number)
}

func (n *neon) write(to address, from *register) { n.line("MOVD R%d, %s", from.number, n.memory(to)) }

func (n *neon) locate(to *register, a address) {
	if a.index != nil && a.offset == 0 {
		n.line("ADD R%d<<2, R%d, R%d", a.index.number, a.base.number, to.number)
		return
	}
	n.line("MOVD $%s, R%d", n.memory(a), to.number)
}

func (n *neon) advance(to *register, by address) {
	n.line("MOVD %s, %s", n.memory(by), neonValue)
	n.line("ADD %s, R%d", neonValue, to.number)
}

func (n *neon) advanceBy(to, bytes *register) { n.line("ADD R%d, R%d", bytes.number, to.number) }
func (n *neon) prefetch(a address, level int) { n.line("PRFM %s, PLDL%dKEEP", n.memory(a), level) }
func (n *neon) setTail(count *register)       { n.line("MOVD R%d, %s", count.number, neonTail) }

func (n *neon) load(to *register, from address)  { n.line("FMOVQ %s, F%d", n.memory(from), to.number) }
func (n *neon) store(to address, from *register) { n.line("FMOVQ F%d, %s", from.number, n.memory(to)) }

func (n *neon) loadBytes(to, base, index *register) {
	n.line("FMOVS (R%d)(R%d), F%d", base.number, index.number, to.number)
	n.line("VUXTL V%d.B8, V%[1]d.H8", to.number)
	n.line("VUXTL V%d.H4, V%[1]d.S4", to.number)
}

// storeTail writes one, two or three lanes.
func (n *neon) storeTail(to address, from *register) {
	n.line("MOVD $%s, %s", n.memory(to), neonAddress)
	n.line("VST1.P V%d.S[0], 4(%s)", from.number, neonAddress)
	n.line("TBZ $1, %s, 4(PC)", neonTail)
	n.line("VST1.P V%d.S[1], 4(%s)", from.number, neonAddress)
	n.line("TBZ $0, %s, 2(PC)", neonTail)
	n.line("VST1 V%d.S[2], (%s)", from.number, neonAddress)
}

func (n *neon) broadcast(to *register, from address) {
	n.line("MOVWU %s, %s", n.memory(from), neonValue)
	n.line("VDUP %s, V%d.S4", neonValue, to.number)
}

func (n *neon) constant(to *register, bits uint32) {
	if bits == 0 {
		n.line("VMOVI $0, V%d.B16", to.number)
		return
	}
	n.line("MOVD $%#x, %s", bits, neonValue)
	n.line("VDUP %s, V%d.S4", neonValue, to.number)
}

var neonOperations = []struct {
	name string
	bits uint32
}{
	add: {"fadd", 0x4e20d400}, subtract: {"fsub", 0x4ea0d400}, times: {"fmul", 0x6e20dc00}, divide: {"fdiv", 0x6e20fc00},
	maximum: {"fmax", 0x4e20f400}, minimum: {"fmin", 0x4ea0f400},
	addIntegers: {"add", 0x4ea08400}, timesIntegers: {"mul", 0x4ea09c00}, exclusiveOr: {"eor", 0x6e201c00},
	squareRoot: {"fsqrt", 0x6ea1f800}, toFloat: {"scvtf", 0x4e21d800},
}

func (n *neon) apply(op operation, to, a, b *register) {
	o := neonOperations[op]
	if b == nil {
		n.line("WORD $0x%08x // %s v%d, v%d", o.bits|uint32(a.number<<5|to.number), o.name, to.number, a.number)
		return
	}
	n.encode(o.name, o.bits, to.number, a.number, b.number)
}

func (n *neon) shift(to, a *register, left int) {
	if left > 0 {
		n.line("VSHL $%d, V%d.S4, V%d.S4", left, a.number, to.number)
	} else {
		n.line("VUSHR $%d, V%d.S4, V%d.S4", -left, a.number, to.number)
	}
}

func (n *neon) move(to, from int) {
	if to != from {
		n.line("VMOV V%d.B16, V%d.B16", from, to)
	}
}

func (n *neon) multiplyAdd(to, a, b, c *register) {
	sum := to.number
	if to == a {
		sum = neonSpare
	}
	n.move(sum, c.number)
	n.line("VFMLA V%d.S4, V%d.S4, V%d.S4", b.number, a.number, sum)
	n.move(to.number, sum)
}

func (n *neon) multiplyAddScalar(sums, factors []*register, from address, spare *register) {
	n.line("FMOVS (R%d)(R%d<<2), F%d", from.base.number, from.index.number, spare.number)
	for i, sum := range sums {
		n.encode("fmla by lane 0", 0x4f801000, sum.number, factors[i].number, spare.number)
	}
}

// The dot product has one sign for both factors.
func (n *neon) signedLevels() bool { return true }

func (n *neon) multiplyAddQuads(sums, factors []*register, from address, spare, _, _ *register) {
	n.line("FMOVS (R%d)(R%d<<2), F%d", from.base.number, from.index.number, spare.number)
	for i, sum := range sums {
		n.encode("sdot by lane 0", 0x4f80e000, sum.number, factors[i].number, spare.number)
	}
}

func (n *neon) storeBytes(base, index, from, spare *register) {
	n.line("VUZP1 V%d.H8, V%[1]d.H8, V%d.H8", from.number, spare.number)
	n.line("VUZP1 V%d.B16, V%[1]d.B16, V%[1]d.B16", spare.number)
	n.line("FMOVS F%d, (R%d)(R%d)", spare.number, base.number, index.number)
}

func (n *neon) choose(to, a, b, x, y *register) {
	n.encode("fcmgt", 0x6ea0e400, to.number, a.number, b.number)
	n.encode("bsl", 0x6e601c00, to.number, x.number, y.number)
}
