// The last stage of both tensor-core kernels. A warp holds its sums in blocks of 16 rows by 64 columns,
// 32 floats a lane: sums[4*j + 2*h + e] is row lane/4 + 8*h, column 8*j + 2*(lane%4) + e.
//
//   LEVELS    the sums are of 8-bit products, and conv_levels.cl has the last stage
//   STAGED    out is 16-bit and aligned. A block goes through the warp's 2 KB of local memory, so that
//             each lane stores 16 bytes. Otherwise lanes store what they hold.
//   RAGGED    with STAGED: the columns are no multiple of 8
//   PAIRS     otherwise: out is float32, and two columns can be stored at once
//   AFFINE    there is a scale, a bias or an activation
//   RESIDUAL  there is a residual or an After
//   ADDS      whether to add to out: a constant, or the argument accumulate
//   MOMENTS   also leave two sums for each column; needs STAGED. Forward, they are of the stored values
//             and their squares. Backward, they are those of normalize.cl for the batch norm that out is
//             the OutDelta of: residual is its In, and scale, bias and ACTIVATION are its own too.
#include "conv_geometry.cl"
#include "mma.cl"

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
INLINE uint load_pair_if(bool present, global const ushort *from, int at) {
    uint pair = 0;
    asm volatile("{ .reg .pred p; .reg .b64 a; setp.ne.u32 p, %3, 0; mad.wide.s32 a, %2, 2, %1; @p ld.global.u32 %0, [a]; }"
        : "+r"(pair) : "l"(from), "r"(at), "r"((uint)present));
    return pair;
}
#else
INLINE uint load_pair_if(bool present, global const ushort *from, int at) { return present ? *(global const uint *)(from + at) : 0; }
INLINE void sync_warp(void) { barrier(CLK_LOCAL_MEM_FENCE); }
INLINE uint fresh_lane(void) { return get_local_id(0) % 32; }
#endif

#define TENSOR_ARGUMENTS CONV_ARGUMENTS LEVEL_ARGUMENTS, VECTOR(mean), VECTOR(variance), VECTOR(totals)
#define DELTA_SUMS (MOMENTS && PASS_KIND == BACKWARD)

// Has the second cache fetch the residual that a warp's last stage will read.
INLINE void prefetch_residual(TENSOR(residual), const geometry g, share s, int lane, int first_m, int rows, int first_n, int columns) {
#if PTX
    if ((DELTA_SUMS || RESIDUAL) && residual) UNROLL for (int i = 0; i < rows * columns / 64; i += 32) {
        int m = first_m + (i + lane) / (columns / 64), n = first_n + (i + lane) % (columns / 64) * 64;
        if (i + lane < rows * columns / 64 && m < g.m && n < g.n) asm volatile("prefetch.global.L2 [%0];" :: "l"(AT(residual, m, s.group * g.n + n)));
    }
#endif
}

#if LEVELS
#include "conv_levels.cl"
#else

#define LEVEL_ARGUMENTS
#define START_SUMS(sums, lane, first_m, first_n, count) FOR(at, (count) / 2) sums[at] = 0.0f
// With DELTA_SUMS, a lane's two columns of the batch norm's input, for up to two blocks. A kernel may fetch them ahead of the products.
typedef struct { uint rows[2][16]; } addends;
#define LIGHT DELTA_SUMS
#define FETCH_ADDENDS(to, blocks, rows_apart, lane, first_m, first_n) \
    if (DELTA_SUMS) FOR(block, (blocks)) fetch_rows((to)->rows[block], PASS(residual), g, s, lane, (first_m) + block * (rows_apart), first_n)
#define STORE_BLOCKS(sums, added, blocks, sums_apart, rows_apart, lane, first_m, first_n, moments) FOR(block, (blocks)) \
    store_block(BLOCK_ARGUMENTS, (sums) + block * (sums_apart), (added)->rows[block], lane, (first_m) + block * (rows_apart), first_n, staging, moments)

INLINE void fetch_rows(uint *to, TENSOR(residual), const geometry g, share s, int lane, int first_m, int first_n) {
    const int rows = first_n + 2 * lane < g.n ? g.m - first_m : 0;
    FOR(row, 16) to[row] = load_pair_if(row < rows, (global ushort *)AT(residual, first_m, s.group * g.n + first_n + 2 * lane), row * residual_stride);
}

// Rows are 8 chunks of 4 words. The XOR spreads a column's chunks over the banks.
INLINE int staged_word(int row, int chunk) { return row * 32 + (chunk ^ (row & 7)) * 4; }

// Keeps the scales and biases of a tile's columns in local memory: both of two columns in each float4.
// A batch norm's means follow them, four in each.
#define AFFINE_SIZE (DELTA_SUMS ? TILE_N * 3 / 4 : AFFINE ? TILE_N / 2 : 1)
#define LOAD_AFFINE(item, items) \
    UNROLL_BY(1) for (int pair = item; (AFFINE || DELTA_SUMS) && pair < TILE_N / 2; pair += items) { \
        int even = s.group * g.n + min(first_n + 2 * pair, g.n - 1), odd = s.group * g.n + min(first_n + 2 * pair + 1, g.n - 1); \
        affine[pair] = (float4)(VALUE(scale, even, 1.0f), VALUE(scale, odd, 1.0f), VALUE(bias, even, 0.0f), VALUE(bias, odd, 0.0f)); \
        if (!DELTA_SUMS) continue; \
        affine[pair].xy *= rsqrt((float2)(VALUE(variance, even, 0.0f), VALUE(variance, odd, 0.0f)) + EPSILON); \
        float2 means = ((local float2 *)affine)[TILE_N + pair] = (float2)(VALUE(mean, even, 0.0f), VALUE(mean, odd, 0.0f)); \
        affine[pair].zw -= means * affine[pair].xy; \
    }

#define BLOCK_PARAMETERS \
    TENSOR(out), TENSOR(residual), local const float4 *affine, const geometry g, share s, SETTING(ACTIVATION), SETTING(AFTER), int accumulate
#define BLOCK_ARGUMENTS PASS(out), PASS(residual), affine, g, s, ACTIVATION, AFTER, accumulate

INLINE void activate_block(BLOCK_PARAMETERS, float *sums, int lane, int first_n) {
    UNROLL for (int j = 0; j < 8; j++) {
        float4 a = affine[(first_n - (int)get_group_id(0) * TILE_N) / 2 + 4 * j + lane % 4];
        UNROLL for (int h = 0; h < 2; h++) {
            sums[4 * j + 2 * h] = activate(ACTIVATION, fma(sums[4 * j + 2 * h], a.x, a.z));
            sums[4 * j + 2 * h + 1] = activate(ACTIVATION, fma(sums[4 * j + 2 * h + 1], a.y, a.w));
        }
    }
}

#if STAGED

// In local memory, a lane moves chunk lane%8 of rows lane/8 + 4*i.
#define EACH_CHUNK UNROLL for (int i = 0; i < 4; i++)
#define CHUNK (staging + staged_word(4 * i + lane / 8, lane % 8))
#define EACH_RAGGED(count) UNROLL_BY(1) for (int e = 0; RAGGED && e < (count); e++)
#define PAIR(j, h) staging[staged_word(lane / 4 + 8 * (h), j) + lane % 4]
#define ADDED(p) (RESIDUAL ? (global ushort *)AT(residual, p.pixel, p.channel) : AT(out, p.pixel, p.channel))

INLINE void store_block(BLOCK_PARAMETERS, float *sums, const uint *normalized, int lane, int first_m, int first_n, local uint *staging, float4 *moments) {
    place places[4];
    uint4 added[4];
    const bool adds = RESIDUAL ? residual != 0 : ADDS;
    EACH_CHUNK {
        places[i] = place_of(g, s, first_m + 4 * i + lane / 8, first_n + lane % 8 * 8);
        added[i] = adds && places[i].count >= 8 ? *(global uint4 *)ADDED(places[i]) : (uint4)(0);
    }
    if (AFFINE) activate_block(BLOCK_ARGUMENTS, sums, lane, first_n);
    sync_warp();
    if (adds) {
        // What is added comes the other way through local memory, so that the sum is rounded once.
        EACH_CHUNK {
            *(local uint4 *)CHUNK = added[i];
            if (places[i].count < 8) EACH_RAGGED(places[i].count) CHUNK[e / 2] |= (uint)ADDED(places[i])[e] << e % 2 * 16;
        }
    }
    if (RESIDUAL || ADDS) sync_warp();
    UNROLL for (int j = 0; j < 8; j++) UNROLL for (int h = 0; h < 2; h++) {
        float2 pair = (float2)(sums[4 * j + 2 * h], sums[4 * j + 2 * h + 1]);
        if (adds) pair += JOIN(unpack_, out_TYPE)(PAIR(j, h));
        PAIR(j, h) = JOIN(pack_, out_TYPE)((float2)(activate(AFTER, pair.x), activate(AFTER, pair.y)));
    }
    sync_warp();
    EACH_CHUNK {
        global ushort *to = AT(out, places[i].pixel, places[i].channel);
        if (places[i].count >= 8) *(global uint4 *)to = *(local uint4 *)CHUNK;
        else EACH_RAGGED(places[i].count) to[e] = CHUNK[e / 2] >> e % 2 * 16;
    }
    // Rows past the end are 0, as their inputs were.
    const int own = DELTA_SUMS ? (first_n - (int)get_group_id(0) * TILE_N) / 2 + lane : 0;
    float2 total = 0.0f, weighted = 0.0f;
    uint inputs[8];
    FOR(row, 8) inputs[row] = DELTA_SUMS ? normalized[row] : 0;
    // Unrolled, the slopes of all blocks would be started at once, and take more registers than there are.
    UNROLL_BY(1) for (int first = 0; MOMENTS && first < 16; first += 8) FOR(row, 8) {
        float2 pair = JOIN(unpack_, out_TYPE)(staging[32 * first + staged_word(row, lane / 4) + lane % 4]), by = pair;
        if (DELTA_SUMS) {
            by = JOIN(unpack_, out_TYPE)(inputs[row]), inputs[row] = normalized[8 + row];
            float2 before = fma(by, affine[own].xy, affine[own].zw);
            pair *= (float2)(slope(ACTIVATION, before.x), slope(ACTIVATION, before.y));
        }
        total += pair, weighted = fma(pair, by, weighted);
    }
    // Sixteen rows of a 16-bit type lose nothing to a mean that is taken off afterwards.
    if (DELTA_SUMS) weighted -= ((local const float2 *)affine)[TILE_N + own] * total;
    if (MOMENTS) *moments += (float4)(total.x, weighted.x, total.y, weighted.y);
}

#else

#define STORE_ONE(pixel, channel, sum) do { \
    float one = sum; \
    if (RESIDUAL) one = activate(AFTER, residual ? one + LOAD1(residual, pixel, channel) : one); \
    if (ADDS) one += LOAD1(out, pixel, channel); \
    STORE1(out, pixel, channel, one); \
} while (0)

INLINE void store_block(BLOCK_PARAMETERS, float *sums, const uint *normalized, int lane, int first_m, int first_n, local uint *staging, float4 *moments) {
    if (AFFINE) activate_block(BLOCK_ARGUMENTS, sums, lane, first_n);
    UNROLL for (int j = 0; j < 8; j++) UNROLL for (int h = 0; h < 2; h++) {
        place p = place_of(g, s, first_m + lane / 4 + 8 * h, first_n + 8 * j + 2 * (lane % 4));
        float2 pair = (float2)(sums[4 * j + 2 * h], sums[4 * j + 2 * h + 1]);
        global float2 *to = (global float2 *)AT(out, p.pixel, p.channel);
        if (PAIRS && p.count > 1) *to = ADDS ? *to + pair : pair;
        if (PAIRS ? p.count == 1 : p.count > 0) STORE_ONE(p.pixel, p.channel, pair.x);
        if (!PAIRS && p.count > 1) STORE_ONE(p.pixel, p.channel + 1, pair.y);
    }
}

#endif

#endif

// Writes a work-group's moments as one row of pairs, for totals.cl. Before the barrier that
// precedes this, each warp has left its own in its staging memory, one float4 for each two columns.
INLINE void store_moments(global float *totals, const geometry g, local uint *staging, int item, int items, int warps_m, int warp_n) {
    for (int pair = item; pair < TILE_N / 2; pair += items) {
        int owner = pair / (warp_n / 2), n = get_group_id(0) * TILE_N + 2 * pair;
        float4 sum = 0.0f;
        for (int w = 0; w < warps_m; w++) sum += ((local float4 *)(staging + (w * (TILE_N / warp_n) + owner) * STAGING_WORDS))[pair % (warp_n / 2)];
        global float2 *row = (global float2 *)totals + (get_group_id(1) * get_num_groups(2) + get_group_id(2)) * g.n;
        if (n < g.n) row[n] = sum.lo;
        if (n + 1 < g.n) row[n + 1] = sum.hi;
    }
}
