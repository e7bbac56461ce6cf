// The forward and backward products of conv_geometry.cl without local memory or barriers, for GPUs whose
// local memory is only their cache. A work-item loads its own operands, four of the depth at a time.
// Its neighbours along n read the same pixels, and those along m the same weights.
//
//   HALVES   forward: both operands are fp16, in aligned runs of eight. They are multiplied two at a time
//            in fp16, where four products at most are added before they go into a float32 sum.
//
// The other macros are those of conv_portable.cl. Every run of four is whole and aligned, and ITEM_M is 4.
#if HALVES
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#include "conv_geometry.cl"
#include "conv_last_stage.cl"

#define ITEMS_N (TILE_N / ITEM_N)
#define ITEMS (TILE_M / ITEM_M * ITEMS_N)
#define QUADS (ITEM_N / 4)

typedef union { float4 all; float at[4]; } quad;

kernel GROUP_SIZE(ITEMS) void conv_direct(CONV_ARGUMENTS) {
    const uint item = get_local_id(0), tile = get_group_id(0), across = ((uint)g.n + TILE_N - 1) / TILE_N;
    // Each 16 work-items lie 4x4, so that a GPU that runs so many together loads the least.
    const int first_m = tile / across * TILE_M + (item / (4 * ITEMS_N) * 4 + item % 4) * ITEM_M;
    const int first_n = tile % across * TILE_N + item / 4 % ITEMS_N * ITEM_N;
    if (first_m >= g.m || first_n >= g.n) return;
    const share s = share_of(g);
    const int end = min((s.first_step + s.steps) * TILE_D, g.depth);
    const uint filter_size = g.filter_taps * factor_stride;

    quad sums[ITEM_M][QUADS];
    FOR(i, ITEM_M) FOR(j, QUADS) sums[i][j].all = 0.0f;
    for (int d = s.first_step * TILE_D; d < end;) {
        // Within a tap the operands follow each other. Columns past the end repeat the first ones.
        run rows[ITEM_M];
        int columns[QUADS];
        FOR(i, ITEM_M) rows[i] = left_run(g, source_stride, factor_stride, s.group, first_m + i, d);
        FOR(j, QUADS) columns[j] = right_run(g, source_stride, factor_stride, s.group, first_n + 4 * j < g.n ? first_n + 4 * j : first_n, d).at;
        const int count = min(reach_of(g, d).count, end - d);
#if HALVES
        UNROLL_BY(1) for (int done = 0; done < count; done += 8) {
            half8 a[ITEM_M];
            FOR(i, ITEM_M) a[i] = as_half8(rows[i].count > 0 ? *(global const uint4 *)(LEFT + (rows[i].at + done)) : (uint4)(0));
            FOR(j, QUADS) FOR(e, 4) {
                const half8 w = *(global const half8 *)(RIGHT + (columns[j] + e * filter_size + done));
                FOR(i, ITEM_M) {
                    const half2 pair = fma(a[i].s67, w.s67, fma(a[i].s45, w.s45, fma(a[i].s23, w.s23, a[i].s01 * w.s01)));
                    sums[i][j].at[e] = sums[i][j].at[e] + (float)pair.x + (float)pair.y;
                }
            }
        }
#else
        UNROLL_BY(1) for (int done = 0; done < count; done += 4) {
            quad a[ITEM_M];
            FOR(i, ITEM_M) a[i].all = rows[i].count > 0 ? JOIN(load4_, left_TYPE)(LEFT + (rows[i].at + done)) : (float4)(0.0f);
            // A load has four columns at one depth, or four of the depth for one column.
            FOR(j, QUADS) FOR(e, 4) {
                const quad w = {JOIN(load4_, right_TYPE)(RIGHT + (columns[j] + (RIGHT_ACROSS ? (done + e) * filter_size : e * filter_size + done)))};
                FOR(i, ITEM_M) FOR(k, 4) sums[i][j].at[RIGHT_ACROSS ? k : e] += a[i].at[RIGHT_ACROSS ? e : k] * w.at[k];
            }
        }
#endif
        d += count;
    }

    // The rows move up through the registers, so that this can be a loop, which builds much faster.
    _Pragma("unroll 1") for (int m = first_m; m < first_m + ITEM_M; m++) FOR(j, QUADS) {
        const place p = place_of(g, s, m, first_n + 4 * j);
        if (p.count > 0) FINISH_N(4, p.pixel, p.channel, sums[0][j].at);
        FOR(i, ITEM_M - 1) sums[i][j] = sums[i + 1][j];
    }
}
