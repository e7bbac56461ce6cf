// The product of conv_geometry.cl on the units of matrix_unit.cl. A work-group makes one tile of out. The right
// operand is the unit's first factor, so that a lane ends with neighbouring channels of one pixel.
//
//   one of two stages     +-- TILE_D --+pad+         the tile of out, by sub-groups
//                  TILE_M | left       |   |         +-- SUB_N --+-----------+
//                         +------------+---+   SUB_M | 0         | 1         |
//                  TILE_N | right      |   |         +-----------+-----------+
//                         +------------+---+         | 2         | ...
//
//   TILE_M, TILE_N, TILE_D   as in conv_portable.cl; TILE_D is 32
//   ITEM_M, ITEM_N           their product is the sums of a work-item
//   OUT_VECTORS              runs of four results are aligned
#include "conv_geometry.cl"
#include "conv_last_stage.cl"
#include "matrix_unit.cl"

#define ITEMS (TILE_M * TILE_N / (ITEM_M * ITEM_N))
#define SUB_N (LANES == 64 ? 64 : 32)
#define SUB_M (LANES * ITEM_M * ITEM_N / SUB_N)
#define BLOCKS_M (SUB_M / COLUMNS)
#define BLOCKS_N (SUB_N / ROWS)
#define QUADS (ITEM_M * ITEM_N / 4)
#define LINE (TILE_D + 8)

typedef union { ushort8 all; ushort at[8]; } chunk;

// A tile is loaded in chunks of 8 elements. Four neighbouring work-items take 64 bytes of memory.
#define CHUNKS_EACH(size) ((size) * TILE_D / 8 / ITEMS)
#define EACH_CHUNK(across, size) FOR(i, CHUNKS_EACH(size)) { \
    const int at = item + i * ITEMS; \
    const int along = (across) ? at % 4 * 8 + at / (4 * TILE_D) * 32 : at / 4, d = (across) ? at / 4 % TILE_D : at % 4 * 8;

#define FETCH(side, pointer, across, size, first, depth) EACH_CHUNK(across, size) \
    run r = side##_run(g, source_stride, factor_stride, s.group, first + along, depth + d); \
    side##_next[i].all = r.count > 0 ? *(global const ushort8 *)(pointer + r.at) : (ushort8)(0); \
    side##_counts[i] = r.count; \
}

// What follows a pixel's last channel may be anything.
#define DEPOSIT(side, tile, across, size) EACH_CHUNK(across, size) \
    chunk c = side##_next[i]; \
    if (side##_counts[i] < 8) FOR(e, 8) c.at[e] = e < side##_counts[i] ? c.at[e] : 0; \
    if (across) FOR(e, 8) (tile)[(along + e) * LINE + d] = c.at[e]; \
    else *(local ushort8 *)((tile) + along * LINE + d) = c.all; \
}

kernel GROUP_SIZE(ITEMS) SUB_GROUPS void conv_matrix(CONV_ARGUMENTS) {
    local ushort8 stages[2][(TILE_M + TILE_N) * LINE / 8];
    local fragment exchange[EMULATED ? 2 * ITEMS : 1];
    const uint item = get_local_id(0), lane = OWN_LANE, tile = get_group_id(0), tiles_n = ((uint)g.n + TILE_N - 1) / TILE_N;
    const int first_m = tile / tiles_n * TILE_M, first_n = tile % tiles_n * TILE_N;
    const int sub_m = OWN_SUB_GROUP / (TILE_N / SUB_N) * SUB_M, sub_n = OWN_SUB_GROUP % (TILE_N / SUB_N) * SUB_N;
    const share s = share_of(g);

    float8 sums[BLOCKS_M][BLOCKS_N];
    chunk left_next[CHUNKS_EACH(TILE_M)], right_next[CHUNKS_EACH(TILE_N)];
    int left_counts[CHUNKS_EACH(TILE_M)], right_counts[CHUNKS_EACH(TILE_N)];
    FOR(i, BLOCKS_M) FOR(j, BLOCKS_N) sums[i][j] = 0.0f;

    FETCH(left, LEFT, LEFT_ACROSS, TILE_M, first_m, s.first_step * TILE_D)
    FETCH(right, RIGHT, RIGHT_ACROSS, TILE_N, first_n, s.first_step * TILE_D)
    for (int done = 0; done < s.steps; done++) {
        local ushort *left = (local ushort *)stages[done % 2u], *right = left + TILE_M * LINE;
        DEPOSIT(left, left, LEFT_ACROSS, TILE_M)
        DEPOSIT(right, right, RIGHT_ACROSS, TILE_N)
        barrier(CLK_LOCAL_MEM_FENCE);
        FETCH(left, LEFT, LEFT_ACROSS, TILE_M, first_m, (s.first_step + done + 1) * TILE_D)
        FETCH(right, RIGHT, RIGHT_ACROSS, TILE_N, first_n, (s.first_step + done + 1) * TILE_D)
        FOR(slice, TILE_D / 16) {
            fragment pixels[BLOCKS_M];
            FOR(i, BLOCKS_M) pixels[i] = load_second(left + (sub_m + i * COLUMNS) * LINE + 16 * slice, LINE, lane);
            FOR(j, BLOCKS_N) {
                const fragment filters = load_first(right + (sub_n + j * ROWS) * LINE + 16 * slice, LINE, lane);
                FOR(i, BLOCKS_M) sums[i][j] = multiply(filters, pixels[i], sums[i][j], exchange);
            }
        }
    }

    // The quads move up through the registers, so that this can be a loop.
    float4 quads[QUADS];
    FOR(i, BLOCKS_M) FOR(j, BLOCKS_N) FOR(h, SUMS / 4) quads[(i * BLOCKS_N + j) * SUMS / 4 + h] = h ? sums[i][j].hi : sums[i][j].lo;
    _Pragma("unroll 1") for (uint q = 0; q < QUADS; q++) {
        const uint block = q / (SUMS / 4);
        const place p = place_of(g, s, first_m + sub_m + block / BLOCKS_N * COLUMNS + lane % COLUMNS,
            first_n + sub_n + block % BLOCKS_N * ROWS + lane / COLUMNS * SUMS + q % (SUMS / 4) * 4);
        float values[4];
        SPREAD_4(values, quads[0]);
        if (OUT_VECTORS && p.count >= 4) FINISH(4, p.pixel, p.channel, values);
        else FOR(e, 4) if (e < p.count) FINISH(1, p.pixel, p.channel + e, values + e);
        FOR(i, QUADS - 1) quads[i] = quads[i + 1];
    }
}
