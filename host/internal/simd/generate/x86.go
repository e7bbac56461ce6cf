package main

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86File is the one assembly file that all x86 targets share.
type x86File struct {
	*build.Context
	constants map[uint32]operand.Mem
	tailMasks operand.Mem
}

func newX86File() *x86File {
	f := &x86File{Context: build.NewContext(), constants: map[uint32]operand.Mem{}}
	f.tailMasks = f.StaticGlobal("tailMasks")
	f.DataAttributes(attr.RODATA | attr.NOPTR)
	for i := range 8 {
		f.AppendDatum(operand.I64(i/4 - 1))
	}
	return f
}

func (f *x86File) text() (string, error) {
	file, err := f.Result()
	if err != nil {
		return "", err
	}
	file.Includes = append(file.Includes, "go_asm.h")
	if err := pass.Compile.Execute(file); err != nil {
		return "", err
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "avo"}).Print(file)
	_, afterHeader, _ := strings.Cut(string(text), "\n\n")
	return afterHeader, err
}

// x86 is AVX2 with FMA, or AVX-512 at either width.
type x86 struct {
	*x86File
	width  int
	avx512 bool
	vnni   bool
}

// BP stays the frame pointer, for profilers, and dynamic linking takes R15.
var x86Scalars = []reg.GPPhysical{
	reg.RAX, reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14,
}

// AVX2 has no mask registers, so its last vector register serves as one.
var avx2Mask = reg.Y15

func (x *x86) lanes() int { return x.width }

func (x *x86) registers() (scalars, vectors int) {
	if x.avx512 {
		return len(x86Scalars), 32
	}
	return len(x86Scalars), 15
}

func (x *x86) s(r *register) reg.GPPhysical { return x86Scalars[r.number] }

func (x *x86) v(r *register) reg.Physical {
	return reg.Vector.Lookup(reg.Index(r.number), map[int]reg.Spec{8: reg.S256, 16: reg.S512}[x.width])
}

func (x *x86) memory(a address) operand.Mem {
	m := operand.Mem{Base: x.s(a.base), Disp: a.offset, Symbol: operand.Symbol{Name: a.field}}
	if a.index != nil {
		m.Index, m.Scale = x.s(a.index), 4
	}
	return m
}

func (x *x86) begin(name string, arguments *register) {
	x.Function(name)
	x.Attributes(attr.NOSPLIT)
	x.SignatureExpr("func(p *struct{})")
	x.Load(x.Param("p"), x.s(arguments))
}

func (x *x86) end() {
	x.VZEROUPPER()
	x.RET()
}

func (x *x86) label(name string) { x.Label(name) }

func (x *x86) jump(c condition, label string) {
	[]func(operand.Op){always: x.JMP, equal: x.JEQ, unequal: x.JNE, less: x.JLT, greater: x.JGT}[c](operand.LabelRef(label))
}

func (x *x86) branch(c condition, a *register, constant int, label string) {
	switch {
	case c == always:
	case constant == 0:
		x.TESTQ(x.s(a), x.s(a))
	default:
		x.CMPQ(x.s(a), operand.I32(constant))
	}
	x.jump(c, label)
}

func (x *x86) branchOnMemory(c condition, a *register, b address, label string) {
	x.CMPQ(x.s(a), x.memory(b))
	x.jump(c, label)
}

func (x *x86) set(to *register, constant int)  { x.MOVQ(operand.I32(constant), x.s(to)) }
func (x *x86) mask(to *register, constant int) { x.ANDQ(operand.I32(constant), x.s(to)) }

func (x *x86) read(to *register, from address, w width) {
	map[width]func(from, to operand.Op){flag: x.MOVBQZX, offset: x.MOVLQSX, word: x.MOVQ}[w](x.memory(from), x.s(to))
}

func (x *x86) write(to address, from *register) { x.MOVQ(x.s(from), x.memory(to)) }
func (x *x86) locate(to *register, a address)   { x.LEAQ(x.memory(a), x.s(to)) }
func (x *x86) advance(to *register, by address) { x.ADDQ(x.memory(by), x.s(to)) }
func (x *x86) advanceBy(to, bytes *register)    { x.ADDQ(x.s(bytes), x.s(to)) }

func (x *x86) prefetch(a address, level int) {
	[]func(operand.Op){1: x.PREFETCHT0, 2: x.PREFETCHT1}[level](x.memory(a))
}

// setTail comes before any scalar but the argument and count is live, so the last one is free.
func (x *x86) setTail(count *register) {
	spare := x86Scalars[len(x86Scalars)-1]
	if x.avx512 {
		x.MOVQ(operand.I32(-1), spare)
		x.BZHIQ(x.s(count), spare, spare)
		x.KMOVW(spare.As32(), reg.K1)
		return
	}
	x.LEAQ(x.tailMasks, spare)
	x.NEGQ(x.s(count))
	x.VMOVUPS(operand.Mem{Base: spare, Index: x.s(count), Scale: 4, Disp: 32}, avx2Mask)
}

func (x *x86) load(to *register, from address)  { x.VMOVUPS(x.memory(from), x.v(to)) }
func (x *x86) store(to address, from *register) { x.VMOVUPS(x.v(from), x.memory(to)) }

func (x *x86) loadBytes(to, base, index *register) {
	x.VPMOVZXBD(operand.Mem{Base: x.s(base), Index: x.s(index), Scale: 1}, x.v(to))
}

func (x *x86) storeHalf(to address, from *register) {
	x.VMOVUPS(reg.Vector.Lookup(reg.Index(from.number), reg.S128), x.memory(to))
}

func (x *x86) storeTail(to address, from *register) {
	if x.avx512 {
		x.VMOVUPS(x.v(from), reg.K1, x.memory(to))
	} else {
		x.VMASKMOVPS(x.v(from), avx2Mask, x.memory(to))
	}
}

func (x *x86) broadcast(to *register, from address) { x.VBROADCASTSS(x.memory(from), x.v(to)) }

func (x *x86) constant(to *register, bits uint32) {
	if bits == 0 {
		x.VXORPS(x.v(to), x.v(to), x.v(to))
		return
	}
	if _, known := x.constants[bits]; !known {
		x.constants[bits] = x.ConstData(fmt.Sprintf("bits%08x", bits), operand.U32(bits))
	}
	x.VBROADCASTSS(x.constants[bits], x.v(to))
}

func (x *x86) apply(op operation, to, a, b *register) {
	switch op {
	case squareRoot:
		x.VSQRTPS(x.v(a), x.v(to))
	case toFloat:
		x.VCVTDQ2PS(x.v(a), x.v(to))
	default:
		[]func(...operand.Op){
			add: x.VADDPS, subtract: x.VSUBPS, times: x.VMULPS, divide: x.VDIVPS, maximum: x.VMAXPS, minimum: x.VMINPS,
			addIntegers: x.VPADDD, timesIntegers: x.VPMULLD, exclusiveOr: x.VXORPS,
		}[op](x.v(b), x.v(a), x.v(to))
	}
}

func (x *x86) shift(to, a *register, left int) {
	if left > 0 {
		x.VPSLLD(operand.U8(left), x.v(a), x.v(to))
	} else {
		x.VPSRLD(operand.U8(-left), x.v(a), x.v(to))
	}
}

func (x *x86) multiplyAdd(to, a, b, c *register) {
	if to == a {
		x.VFMADD213PS(x.v(c), x.v(b), x.v(to))
		return
	}
	if to != c {
		x.VMOVAPS(x.v(c), x.v(to))
	}
	x.VFMADD231PS(x.v(b), x.v(a), x.v(to))
}

func (x *x86) multiplyAddScalar(sums, factors []*register, from address, spare *register) {
	x.broadcast(spare, from)
	for i, sum := range sums {
		x.multiplyAdd(sum, spare, factors[i], sum)
	}
}

func (x *x86) choose(to, a, b, onTrue, onFalse *register) {
	const greaterOrdered = operand.U8(0x1e)
	if x.avx512 {
		x.VCMPPS(greaterOrdered, x.v(b), x.v(a), reg.K2)
		x.VBLENDMPS(x.v(onTrue), x.v(onFalse), reg.K2, x.v(to))
	} else {
		x.VCMPPS(greaterOrdered, x.v(b), x.v(a), x.v(to))
		x.VBLENDVPS(x.v(to), x.v(onTrue), x.v(onFalse), x.v(to))
	}
}
