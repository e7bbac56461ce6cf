// The tensor cores' smallest product, which a warp takes together, on elements of source's type.
#include "tensor.cl"

#define STRING_(word) #word
#define STRING(word) STRING_(word)
#define PTX_TYPE_bf16 "bf16"
#define PTX_TYPE_fp16 "f16"
#define PTX_TYPE JOIN(PTX_TYPE_, source_TYPE)

// With LEVELS, each element of the left is two unsigned bytes and each of the right two signed ones.
#ifndef LEVELS
#define LEVELS 0
#endif
#if LEVELS
typedef int accumulator;
#define ADDS_TO(sum) "+r"(sum)
#define PTX_PRODUCT "k32.s32.u8.s8"
#define PTX_SMALL_PRODUCT "k32.row.col.s32.u8.s8.s32"
INLINE int element_product(ushort left, ushort right) { return (left & 0xff) * (char)right + (left >> 8) * (char)(right >> 8); }
#else
typedef float accumulator;
#define ADDS_TO(sum) "+f"(sum)
#define PTX_PRODUCT "k16.f32." PTX_TYPE "." PTX_TYPE
#define PTX_SMALL_PRODUCT "k16.row.col.f32." PTX_TYPE "." PTX_TYPE ".f32"
INLINE float element_product(ushort left, ushort right) { return JOIN(unpack_, source_TYPE)(left).x * JOIN(unpack_, source_TYPE)(right).x; }
#endif

// Adds 16x16 times 16x8. With r = lane/4 and k = 2*(lane%4), a lane holds these pairs:
//
//   a      left[r][k], left[r+8][k], left[r][k+8], left[r+8][k+8]
//   b      right[k][r], right[k+8][r]
//   sums   out[r][k], out[r+8][k]
//
// Without PTX, the lanes trade values through exchange, which has room for 8 words a work-item, and the
// whole work-group must call these functions together.
#if PTX

INLINE void mma(accumulator *sums, uint4 a, uint2 b, local uint *exchange) {
    asm volatile("mma.sync.aligned.m16n8" PTX_SMALL_PRODUCT " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : ADDS_TO(sums[0]), ADDS_TO(sums[1]), ADDS_TO(sums[2]), ADDS_TO(sums[3]) : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

INLINE uint from_lane(uint value, uint lane, local uint *exchange) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(value) : "r"(lane));
    return value;
}

#else

static local uint *publish(uint8 words, local uint *exchange) {
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore8(words, get_local_id(0), exchange);
    barrier(CLK_LOCAL_MEM_FENCE);
    return exchange + get_local_id(0) / 32 * 256;
}

static void mma(accumulator *sums, uint4 a, uint2 b, local uint *exchange) {
    local uint *warp = publish((uint8)(a, b, b), exchange);
    uint lane = get_local_id(0) % 32;
    for (int at = 0; at < 4; at++) for (int pair = 0; pair < 8; pair++) {
        uint left = warp[8 * (lane / 4 * 4 + pair % 4) + at / 2 + pair / 4 * 2];
        uint right = warp[8 * ((lane % 4 * 2 + at % 2) * 4 + pair % 4) + 4 + pair / 4];
        sums[at] += element_product(left, right) + element_product(left >> 16, right >> 16);
    }
}

static uint from_lane(uint value, uint lane, local uint *exchange) { return publish((uint8)(value), exchange)[8 * lane]; }

#endif
