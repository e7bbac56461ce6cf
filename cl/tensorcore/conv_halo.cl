// The forward and backward pass of a 3x3 convolution that keeps the image's size, on Hopper. conv_wgmma.cl copies
// a pixel once for each tap. Here a tile's pixels, and a halo of one row of the image on either side, are copied
// once for each 64 channels, and the warps gather every tap from those into registers. That halves what the
// second cache sends, and the power saved lets the card run faster.
//
//   local memory   | ring of STAGES of weights | halo 0 | halo 1 | staging | a row of zeros | barriers | scales, biases |
//
//   a halo         | width + 1 | the tile's TILE_M pixels | width + 1 |     within HALO_ROWS
//
// The other macros are those of conv_wgmma.cl. Each warp group has 64 rows.
#include "hopper.cl"

#define STAGE_BYTES (TILE_N * ROW_BYTES)
#define HALO_BYTES (HALO_ROWS * ROW_BYTES)
#define HALO(i) (STAGES * STAGE_BYTES + (i) * HALO_BYTES)
#define STAGING HALO(2)
#define ZEROS (STAGING + WARPS * STAGING_WORDS * 4)
#define BARRIERS (ZEROS + ROW_BYTES)
// Each stage has a barrier for being full and one for being free, and so has each halo after them.
#define SLOTS (STAGES + 2)
#define FULL(slot) (ring + BARRIERS + 16 * (slot))
#define FREE(slot) (FULL(slot) + 8)

// A round is 64 channels of a tile. The halos take the rounds in turn.
#define EACH_ROUND UNROLL_BY(1) for (int channel = 0; channel < g.source_channels; channel += 64, round++)
#define HALO_SLOT (STAGES + round % 2)
#define HALO_PARITY (round / 2 % 2)

// One copy takes at most 256 rows.
INLINE void copy_halo(address to, address full, global const uint *maps, global const ushort *from, const geometry g, int first_m, int channel) {
    FOR(part, 2) copy_box(to + part * HALO_BYTES / 2, full, maps, from, channel, 0, first_m - g.source_width - 1 + part * HALO_ROWS / 2);
}

INLINE void copy_weights(address to, address full, global const uint *maps, global const ushort *from, int first_n, int tap, int channel) {
    if (PASS_KIND == FORWARD) copy_box(to, full, maps + MAP_WORDS, from, channel, tap, first_n);
    else FOR(i, TILE_N / 64) copy_box(to + i * BOX_BYTES, full, maps + MAP_WORDS, from, first_n + 64 * i, 8 - tap, channel);
}

// Returns a bit for each tap of a row that falls inside the image.
INLINE uint taps_inside(const geometry g, uint row) {
    const bool exists = (int)row < g.rows;
    const int x = take(&row, g.grid_width), y = take(&row, g.grid_height);
    return exists ? ((x > 0) | 2 | (x + 1 < g.source_width) << 2) * ((y > 0) | 8 | (y + 1 < g.source_height) << 6) : 0;
}

// maps holds the tensor maps of source and factor.
kernel GROUP_SIZE(32 * WARPS + 128 * PTX) void conv_halo(TENSOR_ARGUMENTS, global const uint *maps) {
    local uint4 memory[(1024 * !PTX + BARRIERS) / 16 + SLOTS + AFFINE_SIZE] __attribute__((aligned(PTX ? 1024 : 16)));
    local uint exchange[PTX ? 1 : 32 * WARPS];
    local uchar *aligned = (local uchar *)memory + (PTX ? 0 : -(uint)(ulong)memory & 1023);
    local float4 *affine = (local float4 *)(aligned + BARRIERS) + SLOTS;
    const uint item = get_local_id(0), lane = item % 32, warp = warp_number();
    const int first_n = get_group_id(0) * TILE_N;
    const address ring = address_of(aligned);
    const share s = {0, 0, 0, g.steps};
    uint stage = 0, parity = 0, round = 0;
    if (item < ROW_BYTES / 4) ((local uint *)(aligned + ZEROS))[item] = 0;

#if PTX
    LIMIT_REGISTERS();
    if (item < SLOTS) {
        init_barrier(FULL(item), 1);
        init_barrier(FREE(item), WARPS);
        publish_barriers();
    }
    PREFETCH_MAPS();
    barrier(CLK_LOCAL_MEM_FENCE);
    if (warp >= WARPS) {
        GIVE_UP_REGISTERS();
        if (lane != 0) return;
        if (warp == WARPS) {
            EACH_TILE EACH_ROUND {
                await(FREE(HALO_SLOT), HALO_PARITY ^ 1);
                expect_bytes(FULL(HALO_SLOT), HALO_BYTES);
                copy_halo(ring + HALO(round % 2), FULL(HALO_SLOT), maps, LEFT, g, first_m, channel);
            }
        } else if (warp == WARPS + 1) {
            EACH_TILE EACH_ROUND UNROLL_BY(1) for (int tap = 0; tap < 9; tap++) {
                await(FREE(stage), parity ^ 1);
                expect_bytes(FULL(stage), STAGE_BYTES);
                copy_weights(ring + stage * STAGE_BYTES, FULL(stage), maps, RIGHT, first_n, tap, channel);
                ADVANCE(stage, parity)
            }
        } else {
            CHECK_MAPS();
        }
        return;
    }
    TAKE_REGISTERS();
#endif

    local uint *all_staging = (local uint *)(aligned + STAGING), *staging = all_staging + warp * STAGING_WORDS;
    LOAD_AFFINE(item, 32 * WARPS)
    if (AFFINE || DELTA_SUMS) SYNC_MULTIPLIERS();
    float4 moments[TILE_N / 64];
    FOR(j, TILE_N / 64) moments[j] = 0.0f;
    EACH_TILE {
        addends added[TILE_N / 64];
        FOR(j, TILE_N / 64) FETCH_ADDENDS(&added[j], 1, 0, fresh_lane(), first_m + 16 * warp, first_n + 64 * j);
        if (RESIDUAL) prefetch_residual(PASS(residual), g, s, fresh_lane(), first_m + 16 * warp, 16, first_n, TILE_N);
        const uint own_row = 16 * warp + lane % 16, inside = taps_inside(g, first_m + own_row);
        accumulator sums[TILE_N / 2];
        FOR(at, TILE_N / 2) sums[at] = 0.0f;
        pin_sums(sums);
        EACH_ROUND {
            AWAIT_COPY(FULL(HALO_SLOT), HALO_PARITY, copy_halo(ring + HALO(round % 2), ring, maps, LEFT, g, first_m, channel));
            UNROLL_BY(1) for (int down = 0; down < 3; down++) FOR(across, 3) {
                // A tap outside the image reads the zeros, in the banks that its pixel would have had.
                const uint row = own_row + down * g.source_width + across;
                const uint start = (inside >> 3 * down >> across & 1 ? HALO(round % 2) + row * ROW_BYTES : ZEROS) + 16 * (lane / 16 ^ row % 8);
                const rows left = gather_rows(ring, start, exchange);
                const address right = ring + stage * STAGE_BYTES;
                AWAIT_COPY(FULL(stage), parity, copy_weights(right, ring, maps, RIGHT, first_n, 3 * down + across, channel));
                begin_products();
                FOR(i, 4) multiply_rows(sums, &left, i, right + 16 * i * (RIGHT_ACROSS ? ROW_BYTES : 2));
                commit_products();
                AWAIT_PRODUCTS(0);
                RELEASE(FREE(stage));
                ADVANCE(stage, parity)
            }
            RELEASE(FREE(HALO_SLOT));
        }
        const uint lane = fresh_lane();
        pin_sums(sums);
        FOR(j, TILE_N / 64) STORE_BLOCKS(sums + 32 * j, &added[j], 1, 0, 0, lane, first_m + 16 * warp, first_n + 64 * j, moments + j);
    }
    LEAVE_MOMENTS();
}
