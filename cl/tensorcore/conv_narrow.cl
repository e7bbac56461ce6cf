// Convolutions of at most four CHANNELS, as first layers are, on mma.sync. They are bound by memory, so
// a lane loads a pixel's channels straight into its fragment. A work-group takes 32 filters, and in each
// round one row for each work-item. Axis 1 of the grid shares out the rounds.
//
//   a step of the forward pass, as a warp holds it        its sums
//   lane%4     0       1       2       3                  lane%4   0     1      2      3
//          +-------+-------+-------+-------+                     +-----+------+------+------+
//   lane/4 | tap 0 | tap 1 | tap 2 | tap 3 |  32 rows     lane/4 | 0-7 | 8-15 | 16-23| 24-31|  filters
//   + 8*i  | a pixel's 4 channels, 8 bytes |              + 8*i  +-----+------+------+------+
//          +-------+-------+-------+-------+
//
//   STEPS, AHEAD      forward: the taps over 4, and how many of these steps are loaded at once
//   AFFINE, MOMENTS   as in conv_fragments.cl
//   QUANTIZES         out is levels, whose gains and then zeros are given
//
// Loads come last in a loop, for its next turn. Within one turn the compiler would wait for each in turn.
#include "conv_spot.cl"
#include "levels.cl"

#define FIRST_ROUND ((int)get_group_id(1) * GROUP)
#define NEXT_ROUND (first + (int)get_num_groups(1) * GROUP)
#define EACH_ROUND UNROLL_BY(1) for (int first = FIRST_ROUND; first < g.rows; first = NEXT_ROUND)

INLINE uint2 load_pixel(spot p, shift s) { return load_if(inside(p, s), s.from, p.at); }

#if PASS_KIND == FORWARD

// A step is 4 taps deep, one for each lane of a row. The filters are so ordered that a lane ends
// with 8 neighbours, which it stores at once.
kernel GROUP_SIZE(GROUP) void conv_narrow(CONV_ARGUMENTS, VECTOR(levels), VECTOR(totals)) {
    local uint exchange[PTX ? 1 : 8 * GROUP];
    local uint2 weights[STEPS][2][32][2] __attribute__((aligned(16)));
    local shift taps[4 * STEPS];
    local float2 moments[MOMENTS ? GROUP / 4 : 1][33];
    const uint item = get_local_id(0), lane = item % 32;
    const int first_n = get_group_id(0) * 32, channel = first_n + lane % 4 * 8;

    for (uint i = item; i < 128 * STEPS; i += GROUP) {
        uint owner = i / 2 % 32, tap = i / 128 * 4 + owner % 4, block = i / 64 % 2 * 2 + i % 2;
        int filter = first_n + owner / 8 * 8 + 2 * block + owner / 4 % 2;
        ((local uint2 *)weights)[i] = filter < g.n && tap < g.taps ? *(global const uint2 *)AT(factor, filter * g.taps + tap, 0) : (uint2)(0);
    }
    for (uint tap = item; tap < 4 * STEPS; tap += GROUP) taps[tap] = shift_of(g, source + source_offset, source_stride, reach_of(g, tap * 4));
    float scales[8], biases[8];
    FOR(e, 8) {
        scales[e] = AFFINE && channel < g.n ? VALUE(scale, channel + e, 1.0f) : 1.0f;
        biases[e] = AFFINE && channel < g.n ? VALUE(bias, channel + e, 0.0f) : 0.0f;
    }
    const bool quantizes = QUANTIZES && channel < g.n;
    const float8 gains = quantizes ? vload8(0, levels + channel) : (float8)(0.0f), zeros = quantizes ? vload8(0, levels + g.n + channel) : (float8)(0.0f);
    barrier(CLK_LOCAL_MEM_FENCE);

    float8 total = 0.0f, squares = 0.0f;
    spot own, rows[4];
    uint2 x[AHEAD][4];
#define FIND_ROWS(first) own = spot_of(g, source_stride, first + item); FOR(i, 4) rows[i] = spot_from_lane(own, lane / 4 + 8 * i, exchange);
#define LOAD_STEPS(step) FOR(j, AHEAD) FOR(i, 4) x[j][i] = load_pixel(rows[i], taps[4 * (step + j) + lane % 4]);
#define MULTIPLY(step) FOR(j, AHEAD) FOR(i, 2) FOR(block, 4) { \
        uint2 upper = x[j][2 * i] & channels, lower = x[j][2 * i + 1] & channels; \
        mma(sums[i][block], (uint4)(upper.x, lower.x, upper.y, lower.y), weights[step + j][block / 2][lane][block % 2], exchange); \
    }
    const uint2 channels = as_uint2(~0ul >> (64 - 16 * CHANNELS));
    FIND_ROWS(FIRST_ROUND)
    LOAD_STEPS(0)
    EACH_ROUND {
        float sums[2][4][4];
        FOR(i, 2) FOR(block, 4) FOR(e, 4) sums[i][block][e] = 0.0f;
        UNROLL_BY(1) for (int step = AHEAD; step < STEPS; step += AHEAD) {
            MULTIPLY(step - AHEAD)
            LOAD_STEPS(step)
        }
        MULTIPLY(STEPS - AHEAD)
        FIND_ROWS(NEXT_ROUND)
        LOAD_STEPS(0)
        FOR(i, 4) {
            float v[8];
            FOR(e, 8) {
                v[e] = sums[i / 2][e / 2][i % 2 * 2 + e % 2];
                if (AFFINE) v[e] = activate(ACTIVATION, fma(v[e], scales[e], biases[e]));
            }
            float8 values = (float8)(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
            int row = first + item - lane + lane / 4 + 8 * i;
#if QUANTIZES
            values = fma(values, gains, zeros);
            if (row < g.rows && channel < g.n) *(global uint2 *)AT(out, row, channel) = (uint2)(pack_levels(values.lo), pack_levels(values.hi));
#else
            uint4 packed = JOIN(narrow8_, out_TYPE)(values);
            if (row < g.rows && channel < g.n) *(global uint4 *)AT(out, row, channel) = packed;
            // Rows past the end are 0, as their inputs were.
            float8 stored = JOIN(widen8_, out_TYPE)(packed);
            total += stored;
            squares += stored * stored;
#endif
        }
    }
    if (!MOMENTS) return;
    union { float8 all; float at[8]; } a = {total}, b = {squares};
    FOR(e, 8) moments[item / 4][lane % 4 * 8 + e] = (float2)(a.at[e], b.at[e]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item >= 32 || first_n + (int)item >= g.n) return;
    float2 sum = 0.0f;
    for (int i = 0; i < GROUP / 4; i++) sum += moments[i][item];
    ((global float2 *)(totals + totals_offset))[get_group_id(1) * g.n + first_n + item] = sum;
}

#else

// Element e of two rows, as a pair along the depth.
INLINE uint pair_of(uint2 first, uint2 second, int e) {
    uint a = e < 2 ? first.x : first.y, b = e < 2 ? second.x : second.y;
#if PTX
    asm("prmt.b32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(e % 2 ? 0x7632 : 0x5410));
    return a;
#else
    return e % 2 ? a >> 16 | (b & 0xffff0000) : (a & 0xffff) | b << 16;
#endif
}

// The depth is 16 rows, 4 to a lane, which has 4 filters on the left and one of 8 taps on the right.
// Axis 2 of the grid takes 16 taps at a time. out is a partial sum for each place on axis 1.
kernel GROUP_SIZE(GROUP) void conv_narrow(CONV_ARGUMENTS) {
    local uint exchange[PTX ? 1 : 8 * GROUP];
    local float of_warps[GROUP / 32][CHANNELS * 16][32];
    const uint item = get_local_id(0), lane = item % 32;
    const int first_m = get_group_id(0) * 32, first_tap = get_group_id(2) * 16, filter = first_m + lane / 4 * 4;
    shift taps[2];
    FOR(h, 2) taps[h] = shift_of(g, source + source_offset, source_stride, reach_of(g, (first_tap + 8 * h + lane / 4) * 4));

    float sums[CHANNELS][2][2][4];
    FOR(c, CHANNELS) FOR(h, 2) FOR(m, 2) FOR(e, 4) sums[c][h][m][e] = 0.0f;
    uint2 deltas[8], x[2][8];
#define LOAD_ROUND(first) { \
        const int row = first + item - lane + lane % 4, rows = filter < g.m ? g.rows - row : 0; \
        FOR(i, 8) deltas[i] = load_if(4 * i < rows, AT(factor, row, filter), 4 * i * factor_stride); \
        spot own = spot_of(g, source_stride, first + item); \
        FOR(i, 8) { \
            spot p = spot_from_lane(own, lane % 4 + 4 * i, exchange); \
            FOR(h, 2) x[h][i] = load_pixel(p, taps[h]); \
        } \
    }
    LOAD_ROUND(FIRST_ROUND)
    EACH_ROUND {
        FOR(k, 2) FOR(c, CHANNELS) FOR(h, 2) FOR(m, 2) {
            const uint2 *d = deltas + 4 * k, *p = x[h] + 4 * k;
            mma(sums[c][h][m], (uint4)(pair_of(d[0], d[1], 2 * m), pair_of(d[0], d[1], 2 * m + 1), pair_of(d[2], d[3], 2 * m), pair_of(d[2], d[3], 2 * m + 1)),
                (uint2)(pair_of(p[0], p[1], c), pair_of(p[2], p[3], c)), exchange);
        }
        LOAD_ROUND(NEXT_ROUND)
    }
    FOR(c, CHANNELS) FOR(h, 2) FOR(m, 2) FOR(e, 4) of_warps[item / 32][16 * c + 8 * h + 4 * m + e][lane] = sums[c][h][m][e];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = item / 32; at < CHANNELS * 16; at += GROUP / 32) {
        float sum = 0.0f;
        for (int warp = 0; warp < GROUP / 32; warp++) sum += of_warps[warp][at][lane];
        int own_filter = filter + at / 2 % 4, tap = first_tap + at / 8 % 2 * 8 + lane % 4 * 2 + at % 2;
        if (own_filter < g.m && tap < g.taps) STORE1(out, get_group_id(1) * g.out_pixels + own_filter * g.taps + tap, at / 16, sum);
    }
}

#endif
