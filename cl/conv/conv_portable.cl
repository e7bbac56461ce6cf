// The product of conv_geometry.cl in OpenCL C 1.2 and float32. A work-group makes one tile of out, a step
// of the depth at a time. One work-item's sums are marked, for ITEM_M = ITEM_N = 8:
//
//                              right_tile[stage][d][n]
//                              +--+-------+--+-------+
//                        DEPTH |##|       |##|       |
//   left_tile[stage][d][m]     +--+-------+--+-------+
//   +---+--------+---+----+    +--+-------+--+-------+
//   |###|        |###|    |    |##|       |##|       |  4 rows
//   +---+--------+---+----+    |  |       |  |       |          TILE_M
//           TILE_M             |##|       |##|       |  4 rows
//                              +--+--- TILE_N -------+
//
// Axis 0 of the grid counts all tiles, along n first, as some devices end the other axes at 65,535.
//
//   TILE_M, TILE_N    outputs of a work-group
//   TILE_D            depth of one step; two steps lie in local memory, each as [d][m] and [d][n]
//   TEAMS             that each take DEPTH of every step, so that a product with few tiles still fills the device
//   ITEM_M, ITEM_N    outputs of a work-item, in blocks of 4x4 spread evenly over the tile
//   LEFT_VECTORS, RIGHT_VECTORS, OUT_VECTORS   runs of four elements are whole and aligned
#include "conv_geometry.cl"

#define ITEMS_M (TILE_M / ITEM_M)
#define ITEMS_N (TILE_N / ITEM_N)
#define ITEMS (ITEMS_M * ITEMS_N)
#define DEPTH (TILE_D / TEAMS)
#define QUADS (ITEM_N / 4)
// In float4s. The extra column, and the gap after each 8 rows, spread a transposing store over the banks.
#define LEFT_ROW (TILE_M / 4 + 1)
#define RIGHT_ROW (TILE_N / 4 + 1)
#define ROW_AT(d, row) ((d) * (row) + (uint)(d) / 8 * 2)
#define STAGE_SIZE (ROW_AT(DEPTH, LEFT_ROW) + ROW_AT(DEPTH, RIGHT_ROW))
#define TRADED (TEAMS / 2 * TILE_M * TILE_N / 4)
#define left_tile(d) (stage + ROW_AT(d, LEFT_ROW))
#define right_tile(d) (stage + ROW_AT(DEPTH, LEFT_ROW) + ROW_AT(d, RIGHT_ROW))

// A tile is loaded as runs of four. Work-items lie side by side along a run's own axis.
#define RUNS_INNER(across, size) (((across) ? (size) : DEPTH) / 4)
#define RUNS_EACH(size) (((size) * DEPTH / 4 + ITEMS - 1) / ITEMS)
#define EACH_RUN(across, size) \
    UNROLL for (int i = 0; i < RUNS_EACH(size); i++) { \
        int inner = item % RUNS_INNER(across, size) * 4, outer = item / RUNS_INNER(across, size) + i * (ITEMS / RUNS_INNER(across, size)); \
        int along = (across) ? inner : outer, d = (across) ? outer : inner; \
        if ((size) * DEPTH / 4 >= ITEMS || item < (size) * DEPTH / 4)

#define FETCH(side, pointer, vectors, across, size, first, depth) EACH_RUN(across, size) { \
        run r = side##_run(g, source_stride, factor_stride, s.group, first + along, depth + d); \
        float4 value = 0.0f; \
        if (vectors) { \
            if (r.count > 0) value = JOIN(load4_, side##_TYPE)(pointer + r.at); \
        } else { \
            if (r.count > 0) value.x = JOIN(load1_, side##_TYPE)(pointer + r.at); \
            if (r.count > 1) value.y = JOIN(load1_, side##_TYPE)(pointer + r.at + 1); \
            if (r.count > 2) value.z = JOIN(load1_, side##_TYPE)(pointer + r.at + 2); \
            if (r.count > 3) value.w = JOIN(load1_, side##_TYPE)(pointer + r.at + 3); \
        } \
        side##_next[i] = value; \
    } }

#define DEPOSIT(side, across, size) EACH_RUN(across, size) { \
        if (across) { \
            side##_tile(d)[along / 4] = side##_next[i]; \
        } else { \
            ((local float *)side##_tile(d))[along] = side##_next[i].x; \
            ((local float *)side##_tile(d + 1))[along] = side##_next[i].y; \
            ((local float *)side##_tile(d + 2))[along] = side##_next[i].z; \
            ((local float *)side##_tile(d + 3))[along] = side##_next[i].w; \
        } \
    } }

typedef union { float4 all; float at[4]; } quad;
#define LOAD_QUAD(to, t, p) { \
    if (OUT_VECTORS && p.count > 0) to.all = LOAD_N(4, t, p.pixel, p.channel); \
    if (!OUT_VECTORS) FOR(e, 4) if (e < p.count) to.at[e] = LOAD1(t, p.pixel, p.channel + e); \
}

kernel GROUP_SIZE(TEAMS * ITEMS) void conv_portable(CONV_ARGUMENTS) {
    local float4 memory[2 * TEAMS * STAGE_SIZE > TRADED ? 2 * TEAMS * STAGE_SIZE : TRADED];
    local float2 affine[TILE_N];
    const uint item = get_local_id(0) % ITEMS, team = TEAMS > 1 ? get_local_id(0) / ITEMS : 0;
    // The teams' small tiles are bound by local memory, which serves four neighbours faster if they lie 2x2.
    const int item_m = TEAMS > 1 ? item / (2 * ITEMS_N) * 2 + item % 2 : item / ITEMS_N, item_n = (TEAMS > 1 ? item / 2 : item) % ITEMS_N;
    const uint tile = get_group_id(0), across = ((uint)g.n + TILE_N - 1) / TILE_N;
    const int first_m = tile / across * TILE_M, first_n = tile % across * TILE_N;
    const share s = share_of(g);

    float4 sums[ITEM_M][QUADS], left_next[RUNS_EACH(TILE_M)], right_next[RUNS_EACH(TILE_N)];
    FOR(i, ITEM_M) FOR(j, QUADS) sums[i][j] = 0.0f;

    FETCH(left, LEFT, LEFT_VECTORS, LEFT_ACROSS, TILE_M, first_m, s.first_step * TILE_D + team * DEPTH)
    FETCH(right, RIGHT, RIGHT_VECTORS, RIGHT_ACROSS, TILE_N, first_n, s.first_step * TILE_D + team * DEPTH)
    if (PASS_KIND == FORWARD) for (int n = get_local_id(0); n < TILE_N; n += TEAMS * ITEMS) {
        int channel = s.group * g.n + min(first_n + n, g.n - 1);
        affine[n] = (float2)(VALUE(scale, channel, 1.0f), VALUE(bias, channel, 0.0f));
    }
    for (int done = 0; done < s.steps; done++) {
        local float4 *stage = memory + (2 * team + done % 2u) * STAGE_SIZE;
        int next_depth = (s.first_step + done + 1) * TILE_D + team * DEPTH;
        DEPOSIT(left, LEFT_ACROSS, TILE_M)
        DEPOSIT(right, RIGHT_ACROSS, TILE_N)
        // Few work-groups hide no latency, and a barrier after the loads keeps the compiler from putting them off.
        if (TEAMS == 1) barrier(CLK_LOCAL_MEM_FENCE);
        FETCH(left, LEFT, LEFT_VECTORS, LEFT_ACROSS, TILE_M, first_m, next_depth)
        FETCH(right, RIGHT, RIGHT_VECTORS, RIGHT_ACROSS, TILE_N, first_n, next_depth)
        if (TEAMS > 1) barrier(CLK_LOCAL_MEM_FENCE);
        FOR(d, DEPTH) FOR(i, ITEM_M / 4) {
            float4 a = left_tile(d)[item_m + i * ITEMS_M];
            FOR(j, QUADS) {
                float4 b = right_tile(d)[item_n + j * ITEMS_N];
                sums[4 * i][j] += a.x * b;
                sums[4 * i + 1][j] += a.y * b;
                sums[4 * i + 2][j] += a.z * b;
                sums[4 * i + 3][j] += a.w * b;
            }
        }
    }

    // Two teams at a time each give the other half of their rows, until every row has one owner.
    int first_row = 0;
#if TEAMS > 1
    UNROLL for (int apart = 1; apart < TEAMS; apart *= 2) {
        const int kept = ITEM_M / 2 / apart;
        const bool later = team & apart;
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR(i, ITEM_M / 2) if (i < kept) FOR(j, QUADS) {
            memory[((i * QUADS + j) * TEAMS + team) * ITEMS + item] = later ? sums[i][j] : sums[kept + i][j];
            sums[i][j] = later ? sums[kept + i][j] : sums[i][j];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR(i, ITEM_M / 2) if (i < kept) FOR(j, QUADS) sums[i][j] += memory[((i * QUADS + j) * TEAMS + (team ^ apart)) * ITEMS + item];
        first_row += later ? kept : 0;
    }
#endif

    // The rows move up through the registers, so that this can be a loop, which builds much faster.
    _Pragma("unroll 1") for (int row = first_row; row < first_row + ITEM_M / TEAMS; row++) {
        const int m = first_m + (item_m + row / 4 * ITEMS_M) * 4 + row % 4;
        place places[QUADS];
        quad others[QUADS];
        FOR(j, QUADS) {
            const place p = places[j] = place_of(g, s, m, first_n + (item_n + j * ITEMS_N) * 4);
            others[j].all = 0.0f;
            if (residual) LOAD_QUAD(others[j], residual, p)
            if (accumulate) LOAD_QUAD(others[j], out, p)
        }
        FOR(j, QUADS) {
            const place p = places[j];
            quad made = {sums[0][j]};
            FOR(e, 4) {
                float2 a = PASS_KIND == FORWARD ? affine[(item_n + j * ITEMS_N) * 4 + e] : (float2)(1.0f, 0.0f);
                made.at[e] = activate(AFTER, activate(ACTIVATION, made.at[e] * a.x + a.y) + others[j].at[e]);
            }
            if (OUT_VECTORS && p.count > 0) STORE_N(4, out, p.pixel, p.channel, made.all);
            if (!OUT_VECTORS) FOR(e, 4) if (e < p.count) STORE1(out, p.pixel, p.channel + e, made.at[e]);
            FOR(i, ITEM_M / TEAMS - 1) sums[i][j] = sums[i + 1][j];
        }
    }
}
