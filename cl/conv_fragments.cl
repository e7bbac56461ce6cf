// The last stage of both tensor-core kernels. A warp holds its sums in blocks of 16 rows by 64 columns,
// 32 floats a lane: sums[4*j + 2*h + e] is row lane/4 + 8*h, column 8*j + 2*(lane%4) + e.
//
//   STAGED    out is 16-bit and aligned. A block goes through the warp's 2 KB of local memory, so that
//             each lane stores 16 bytes. Otherwise lanes store what they hold.
//   RAGGED    with STAGED: the columns are no multiple of 8
//   PAIRS     otherwise: out is float32, and two columns can be stored at once
//   AFFINE    there is a scale, a bias or an activation
//   RESIDUAL  there is a residual or an After
//   MOMENTS   also sum each column's stored values and their squares; needs STAGED
#include "conv_geometry.cl"
#include "conv_last_stage.cl"

#define STAGING_WORDS 512

#if PTX
INLINE void sync_warp(void) { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }
INLINE uint local_address(local const void *pointer) { return (uint)(ulong)pointer; }
// Reading it anew keeps the last stage's addresses from being computed early and held in registers.
INLINE uint fresh_lane(void) {
    uint lane;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane % 32;
}
#else
INLINE void sync_warp(void) { barrier(CLK_LOCAL_MEM_FENCE); }
INLINE uint fresh_lane(void) { return get_local_id(0) % 32; }
#endif

#define STRING_(word) #word
#define STRING(word) STRING_(word)
#define PTX_TYPE_bf16 "bf16"
#define PTX_TYPE_fp16 "f16"
#define PTX_TYPE JOIN(PTX_TYPE_, source_TYPE)

// Rows are 8 chunks of 4 words. The XOR spreads a column's chunks over the banks.
INLINE int staged_word(int row, int chunk) { return row * 32 + (chunk ^ (row & 7)) * 4; }

#define BLOCK_PARAMETERS \
    TENSOR(out), TENSOR(residual), VECTOR(scale), VECTOR(bias), const geometry g, share s, SETTING(ACTIVATION), SETTING(AFTER), int accumulate
#define BLOCK_ARGUMENTS PASS(out), PASS(residual), scale, scale_offset, bias, bias_offset, g, s, ACTIVATION, AFTER, accumulate

INLINE void activate_block(BLOCK_PARAMETERS, float *sums, int lane, int first_n) {
    UNROLL for (int j = 0; j < 8; j++) UNROLL for (int e = 0; e < 2; e++) {
        int channel = s.group * g.n + min(first_n + 8 * j + 2 * (lane % 4) + e, g.n - 1);
        UNROLL for (int h = 0; h < 2; h++) sums[4 * j + 2 * h + e] = ACTIVATED(sums[4 * j + 2 * h + e], channel);
    }
}

#define STORE_ONE(pixel, channel, sum) do { \
    float one = sum; \
    if (RESIDUAL) one = activate(AFTER, residual ? one + LOAD1(residual, pixel, channel) : one); \
    if (PASS_KIND != FORWARD && accumulate) one += LOAD1(out, pixel, channel); \
    STORE1(out, pixel, channel, one); \
} while (0)

#if STAGED

INLINE void store_block(BLOCK_PARAMETERS, float *sums, int lane, int first_m, int first_n, local uint *staging, float4 *moments) {
    // What is added is fetched first, so that the four waits for it overlap.
    place places[4];
    float8 added[4];
    bool adds = RESIDUAL ? residual != 0 : PASS_KIND == BACKWARD && accumulate;
    UNROLL for (int i = 0; i < 4; i++) {
        place p = places[i] = place_of(g, s, first_m + 4 * i + lane / 8, first_n + lane % 8 * 8);
        added[i] = 0.0f;
        if (adds && p.count >= 8) added[i] = RESIDUAL ? LOAD_N(8, residual, p.pixel, p.channel) : LOAD_N(8, out, p.pixel, p.channel);
    }
    if (AFFINE) activate_block(BLOCK_ARGUMENTS, sums, lane, first_n);
    sync_warp();
    UNROLL for (int j = 0; j < 8; j++) UNROLL for (int h = 0; h < 2; h++)
        staging[staged_word(lane / 4 + 8 * h, j) + lane % 4] = JOIN(pack_, out_TYPE)((float2)(sums[4 * j + 2 * h], sums[4 * j + 2 * h + 1]));
    sync_warp();
    UNROLL for (int i = 0; i < 4; i++) {
        place p = places[i];
        local uint *chunk = staging + staged_word(4 * i + lane / 8, lane % 8);
        if (p.count >= 8) {
            uint4 words = *(local uint4 *)chunk;
            if (RESIDUAL || adds) {
                float values[8];
                SPREAD_8(values, JOIN(unpack8_, out_TYPE)(words) + added[i]);
                UNROLL for (int e = 0; e < 8; e++) values[e] = activate(AFTER, values[e]);
                words = JOIN(pack8_, out_TYPE)(GATHER_8(values));
            }
            *(global uint4 *)AT(out, p.pixel, p.channel) = words;
        } else if (RAGGED) {
            _Pragma("unroll 1") for (int e = 0; e < p.count; e++)
                STORE_ONE(p.pixel, p.channel + e, JOIN(unpack_, out_TYPE)(chunk[e / 2] >> e % 2 * 16).x);
        }
    }
    // Rows past the end are 0, as their inputs were.
    if (MOMENTS) UNROLL for (int row = 0; row < 16; row++) {
        float2 pair = JOIN(unpack_, out_TYPE)(staging[staged_word(row, lane / 4) + lane % 4]);
        *moments += (float4)(pair.x, pair.x * pair.x, pair.y, pair.y * pair.y);
    }
}

#else

INLINE void store_block(BLOCK_PARAMETERS, float *sums, int lane, int first_m, int first_n, local uint *staging, float4 *moments) {
    if (AFFINE) activate_block(BLOCK_ARGUMENTS, sums, lane, first_n);
    UNROLL for (int j = 0; j < 8; j++) UNROLL for (int h = 0; h < 2; h++) {
        place p = place_of(g, s, first_m + lane / 4 + 8 * h, first_n + 8 * j + 2 * (lane % 4));
        float2 pair = (float2)(sums[4 * j + 2 * h], sums[4 * j + 2 * h + 1]);
        if (PAIRS) {
            global float2 *to = (global float2 *)AT(out, p.pixel, p.channel);
            if (p.count > 0) *to = PASS_KIND != FORWARD && accumulate ? *to + pair : pair;
        } else {
            if (p.count > 0) STORE_ONE(p.pixel, p.channel, pair.x);
            if (p.count > 1) STORE_ONE(p.pixel, p.channel + 1, pair.y);
        }
    }
}

#endif

// Writes a work-group's moments as one row of pairs, for column_totals.cl. Before the barrier that
// precedes this, each warp has left its own in its staging memory, one float4 for each two columns.
INLINE void store_moments(global float *totals, const geometry g, local uint *staging, int item, int items, int warps_m, int warp_n) {
    for (int pair = item; pair < TILE_N / 2; pair += items) {
        int owner = pair / (warp_n / 2), n = get_group_id(0) * TILE_N + 2 * pair;
        float4 sum = 0.0f;
        for (int w = 0; w < warps_m; w++) sum += ((local float4 *)(staging + (w * (TILE_N / warp_n) + owner) * STAGING_WORDS))[pair % (warp_n / 2)];
        global float2 *row = (global float2 *)totals + get_group_id(1) * g.n;
        if (n < g.n) row[n] = sum.lo;
        if (n + 1 < g.n) row[n + 1] = sum.hi;
    }
}
