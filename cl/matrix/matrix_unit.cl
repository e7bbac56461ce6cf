// The matrix units of Intel and AMD, on elements of source's type. A sub-group of LANES adds a product of
// ROWS x 16 and 16 x COLUMNS. Of the sums, a lane holds SUMS neighbouring rows of column lane % COLUMNS.
//
//   UNIT     GPUs                                 a lane holds of the first factor    of the second
//   xmx8     Intel's with sub-groups from 8 on    two places of depth, in each row    a column
//   xmx16    Intel's with sub-groups from 16 on   one place of depth, in each row     a column
//   wmma11   AMD's RDNA 3                         a row, as does the lane 16 on       a column, likewise
//   wmma12   AMD's RDNA 4                         half a row                          half a column
//   mfma     AMD's CDNA, from 2 on                a quarter of a row                  a quarter of a column
//
//   EMULATED   plain loops stand in for the instruction, and the whole work-group must call it together
#include "tensor.cl"

#define xmx8 1
#define xmx16 2
#define wmma11 3
#define wmma12 4
#define mfma 5

#define INTEL (UNIT == xmx8 || UNIT == xmx16)
#define LANES (UNIT == xmx8 ? 8 : UNIT == xmx16 ? 16 : UNIT == mfma ? 64 : 32)
#define ROWS (INTEL ? 8 : 16)
#define COLUMNS (UNIT == xmx8 ? 8 : 16)
#define SUMS (ROWS * COLUMNS / LANES)
// The places of depth that a lane holds of a column.
#define HELD (UNIT == wmma12 ? 8 : UNIT == mfma ? 4 : 16)

typedef union { ushort16 all; ushort8 eights[2]; ushort4 fours[4]; uint pairs[8]; ushort at[16]; } fragment;

// Both take a matrix in local memory that has the depth along its lines, which are stride apart.
INLINE fragment load_line(local const ushort *from, int stride, int line, int lane) {
    fragment f = {(ushort16)(0)};
    from += line * stride + lane / 16 * HELD % 16;
    if (HELD == 4) f.fours[0] = *(local const ushort4 *)from;
    FOR(i, HELD / 8) f.eights[i] = ((local const ushort8 *)from)[i];
    return f;
}

INLINE fragment load_first(local const ushort *from, int stride, int lane) {
    // RDNA 3 gives a lane every other row of the sums, so the rows go in shuffled.
    if (!INTEL) return load_line(from, stride, UNIT == wmma11 ? lane % 2 * 8 + lane % 16 / 2 : lane % 16, lane);
    fragment f = {(ushort16)(0)};
    FOR(row, ROWS) {
        if (UNIT == xmx8) f.pairs[row] = ((local const uint *)(from + row * stride))[lane];
        else f.at[row] = from[row * stride + lane];
    }
    return f;
}

INLINE fragment load_second(local const ushort *from, int stride, int lane) { return load_line(from, stride, lane % COLUMNS, lane); }

#if EMULATED

#define SUB_GROUPS

// This follows the makers' documents, and not the loads above. exchange has room for two fragments a work-item.
static float8 multiply(fragment first, fragment second, float8 sums, local fragment *exchange) {
    const int lane = get_local_id(0) % LANES, column = lane % COLUMNS;
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange[2 * get_local_id(0)] = first;
    exchange[2 * get_local_id(0) + 1] = second;
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange += 2 * (get_local_id(0) - lane);
    union { float8 all; float at[8]; } made = {sums};
    for (int e = 0; e < SUMS; e++) for (int d = 0; d < 16; d++) {
        int row = UNIT == wmma11 ? 2 * e + lane / 16 : lane / COLUMNS * SUMS + e, holders = UNIT == wmma11 ? lane / 16 * 16 : d / HELD * 16;
        ushort a = UNIT == xmx8 ? exchange[d / 2 * 2].at[2 * row + d % 2] : UNIT == xmx16 ? exchange[2 * d].at[row] : exchange[2 * (holders + row)].at[d % HELD];
        made.at[e] += JOIN(unpack_, source_TYPE)(a).x * JOIN(unpack_, source_TYPE)(exchange[2 * (holders + column) + 1].at[d % HELD]).x;
    }
    return made.all;
}

#elif INTEL

#if UNIT == xmx8
#define SUB_GROUPS __attribute__((intel_reqd_sub_group_size(8)))
#define FIRST(f) as_int8(f.all)
#else
#define SUB_GROUPS __attribute__((intel_reqd_sub_group_size(16)))
#define FIRST(f) as_short8(f.eights[0])
#endif
#define PRODUCT_fp16 intel_sub_group_f16_f16_matrix_mad_k16
#define PRODUCT_bf16 intel_sub_group_bf16_bf16_matrix_mad_k16
#define multiply(first, second, sums, exchange) JOIN(PRODUCT_, source_TYPE)(FIRST(first), as_int8(second.all), sums)

#else

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define SUB_GROUPS
#if UNIT == wmma11
#define PRODUCT_fp16(a, b, sums) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(as_half16(a.all), as_half16(b.all), sums)
#define PRODUCT_bf16(a, b, sums) __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(as_short16(a.all), as_short16(b.all), sums)
#elif UNIT == wmma12
#define PRODUCT_fp16(a, b, sums) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(as_half8(a.eights[0]), as_half8(b.eights[0]), sums)
#define PRODUCT_bf16(a, b, sums) __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(as_short8(a.eights[0]), as_short8(b.eights[0]), sums)
#else
#define PRODUCT_fp16(a, b, sums) (float8)(__builtin_amdgcn_mfma_f32_16x16x16f16(as_half4(a.fours[0]), as_half4(b.fours[0]), sums.lo, 0, 0, 0), (float4)(0.0f))
#define PRODUCT_bf16(a, b, sums) (float8)(__builtin_amdgcn_mfma_f32_16x16x16bf16_1k(as_short4(a.fours[0]), as_short4(b.fours[0]), sums.lo, 0, 0, 0), (float4)(0.0f))
#endif
#define multiply(first, second, sums, exchange) JOIN(PRODUCT_, source_TYPE)(first, second, sums)

#endif

#if INTEL && !EMULATED
#define OWN_LANE get_sub_group_local_id()
#define OWN_SUB_GROUP get_sub_group_id()
#else
#define OWN_LANE (get_local_id(0) % LANES)
#define OWN_SUB_GROUP (get_local_id(0) / LANES)
#endif
