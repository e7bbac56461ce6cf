// The product of conv_geometry.cl on Hopper. Two work-items of a last warp group have the copy engine
// gather tiles into a ring of STAGES; the other warp groups multiply them. The ring runs on across
// tiles, so the next tile's operands arrive during this one's last stage.
//
//   local memory   | stage 0 | stage 1 | ... | 2 KB for each warp's stores | FULL, FREE of each stage | scales, biases |
//
//   one stage      +-- TILE_D ---+             the tile of out   +------- TILE_N -------+
//                  | left        | TILE_M                        | warp group 0         | ITEM_M
//                  +-------------+                               +----------------------+
//                  | right       | TILE_N                        | warp group 1         |
//                  +-------------+                               +----------------------+
//
//   TILE_M, TILE_N   outputs of a work-group, which takes every get_num_groups(1)-th tile along m
//   TILE_D           depth of a step: 64, or forward also 32 or 16
//   ITEM_M           rows of a warp group, a multiple of 64; it has all TILE_N columns
//   TEAMS            teams of warp groups, which take the tiles in turn: one multiplies while the others store
//   LAG              steps of products that stay in flight while the next are started, 0 or 1
//   REGISTERS        of each work-item at the start; the copying warp group then keeps
//                    COPY_REGISTERS and the others get PRODUCT_REGISTERS
#include "hopper.cl"

#define BLOCKS (ITEM_M / 64)
#define LEFT_BYTES (TILE_M * ROW_BYTES)
#define RIGHT_BYTES (TILE_N * ROW_BYTES)
#define STAGE_BYTES (LEFT_BYTES + RIGHT_BYTES)
#define RING_BYTES (STAGES * STAGE_BYTES)
#define STAGING_BYTES (STAGED ? WARPS * STAGING_WORDS * 4 : 0)
// Each stage has a barrier for being full and one for being free.
#define FULL(stage) (ring + RING_BYTES + STAGING_BYTES + 16 * (stage))
#define FREE(stage) (FULL(stage) + 8)
// A team may look at the ring once the team before has seen its last stage full.
#define TURN(team) (FULL(STAGES) + 8 * (team))
#define BARRIER_VECTORS (STAGES + (TEAMS + 1) / 2)

// The last stage takes 64 columns of two blocks at a time.
#define EACH_PAIR UNROLL for (int i = 0; i < BLOCKS; i += 2) FOR(j, TILE_N / 64)
#define PAIRED (i + 1 < BLOCKS ? 2 : 1)

// A reach whose channel counts from the first of all groups.
INLINE reach reach_in(const geometry g, int group, uint index) {
    reach r = reach_of(g, index);
    r.channel += group * g.source_channels;
    return r;
}

INLINE void copy_left(address to, address full, global const uint *maps, global const ushort *from, const geometry g, int group, int first_m, int d) {
    if (PASS_KIND != WEIGHTS) copy_taps(to, full, maps, from, anchor_of(g, first_m), reach_in(g, group, d));
    else UNROLL for (int i = 0; i < TILE_M / 64; i++) copy_box(to + i * BOX_BYTES, full, maps + MAP_WORDS, from, group * g.m + first_m + 64 * i, 0, d);
}

INLINE void copy_right(address to, address full, global const uint *maps, global const ushort *from, const geometry g, int group, int first_n, int d) {
    reach r = reach_in(g, PASS_KIND == BACKWARD ? group : 0, d);
    if (PASS_KIND == FORWARD) copy_box(to, full, maps + MAP_WORDS, from, r.channel, r.tap, group * g.n + first_n);
    else UNROLL for (int i = 0; i < TILE_N / 64; i++) {
        if (PASS_KIND == BACKWARD) copy_box(to + i * BOX_BYTES, full, maps + MAP_WORDS, from, first_n + 64 * i, r.tap, r.channel);
        // Columns past the end repeat the last box. Their sums are not stored.
        else copy_taps(to + i * BOX_BYTES, full, maps, from, anchor_of(g, d), reach_in(g, group, min(first_n + 64 * i, g.n - 64)));
    }
}

// maps holds the tensor maps of source and factor.
kernel GROUP_SIZE(32 * WARPS + 128 * PTX) void conv_wgmma(TENSOR_ARGUMENTS, global const uint *maps) {
    // Only NVIDIA's compiler is known to keep so large an alignment.
    local uint4 memory[(1024 * !PTX + RING_BYTES + STAGING_BYTES) / 16 + BARRIER_VECTORS + AFFINE_SIZE] __attribute__((aligned(PTX ? 1024 : 16)));
    local uchar *aligned = (local uchar *)memory + (PTX ? 0 : -(uint)(ulong)memory & 1023);
    local float4 *affine = (local float4 *)(aligned + RING_BYTES + STAGING_BYTES) + BARRIER_VECTORS;
    const uint item = get_local_id(0), lane = item % 32, warp = warp_number();
    const int first_n = get_group_id(0) * TILE_N;
    const address ring = address_of(aligned);
    const share s = share_of(g);
    uint stage = 0, parity = 0;

#if PTX
    LIMIT_REGISTERS();
    if (item < STAGES) {
        init_barrier(FULL(item), 2);
        init_barrier(FREE(item), TEAM_WARPS);
        if (TEAMS > 1 && item < TEAMS) init_barrier(TURN(item), TEAM_WARPS);
        publish_barriers();
    }
    PREFETCH_MAPS();
    barrier(CLK_LOCAL_MEM_FENCE);
    if (warp >= WARPS) {
        GIVE_UP_REGISTERS();
        if (lane != 0) return;
        if (warp == WARPS) {
            EACH_TILE UNROLL_BY(1) for (int done = 0; done < s.steps; done++) {
                await(FREE(stage), parity ^ 1);
                expect_bytes(FULL(stage), LEFT_BYTES);
                copy_left(ring + stage * STAGE_BYTES, FULL(stage), maps, LEFT, g, s.group, first_m, (s.first_step + done) * TILE_D);
                ADVANCE(stage, parity)
            }
        } else if (warp == WARPS + 1) {
            EACH_TILE UNROLL_BY(1) for (int done = 0; done < s.steps; done++) {
                await(FREE(stage), parity ^ 1);
                expect_bytes(FULL(stage), RIGHT_BYTES);
                copy_right(ring + stage * STAGE_BYTES + LEFT_BYTES, FULL(stage), maps, RIGHT, g, s.group, first_n, (s.first_step + done) * TILE_D);
                ADVANCE(stage, parity)
            }
        } else {
            CHECK_MAPS();
        }
        return;
    }
    TAKE_REGISTERS();
#endif

    local uint *all_staging = (local uint *)(aligned + RING_BYTES), *staging = all_staging + warp * STAGING_WORDS;
    LOAD_AFFINE(item, 32 * WARPS)
    if (AFFINE || DELTA_SUMS || LEVELS) SYNC_MULTIPLIERS();
    float4 moments[TILE_N / 64];
    UNROLL for (int j = 0; j < TILE_N / 64; j++) moments[j] = 0.0f;
    const uint team = warp / TEAM_WARPS, group_m = warp % TEAM_WARPS / 4 * ITEM_M, warp_m = group_m + warp % 4 * 16;
    uint round = 0;
#define PREFETCH(first_m) FOR(i, BLOCKS) prefetch_residual(PASS(residual), g, s, fresh_lane(), (first_m) + warp_m + 64 * i, 16, first_n, TILE_N)
    if (!DELTA_SUMS) PREFETCH(get_group_id(1) * TILE_M + team * TILES_APART);
    EACH_TILE_FROM(team, TEAMS) {
        // A shallow product is over too soon to fetch its own residual.
        PREFETCH(first_m + TEAMS * TILES_APART);
        addends added[(BLOCKS + 1) / 2][TILE_N / 64];
        if (LIGHT) EACH_PAIR FETCH_ADDENDS(&added[i / 2][j], PAIRED, 64, fresh_lane(), first_m + warp_m + 64 * i, first_n + 64 * j);
        accumulator sums[BLOCKS][TILE_N / 2];
        FOR(i, BLOCKS) START_SUMS(sums[i], fresh_lane(), first_m + warp_m + 64 * i, first_n, TILE_N);
        FOR(i, BLOCKS) pin_sums(sums[i]);
#if TEAMS > 1
        const uint steps_before = (round * TEAMS + team) * s.steps;
        stage = steps_before % STAGES, parity = steps_before / STAGES % 2;
        await(TURN(team), (round++ + (team == 0)) % 2);
#endif
        uint previous = 0;
        UNROLL_BY(1) for (int done = 0; done < s.steps; done++) {
            address left = ring + stage * STAGE_BYTES, right = left + LEFT_BYTES;
            AWAIT_COPY(FULL(stage), parity, (copy_left(left, ring, maps, LEFT, g, s.group, first_m, (s.first_step + done) * TILE_D),
                copy_right(right, ring, maps, RIGHT, g, s.group, first_n, (s.first_step + done) * TILE_D)));
            left += group_m * ROW_BYTES;
            begin_products();
            UNROLL for (int d = 0; d < TILE_D; d += 16) FOR(i, BLOCKS)
                multiply(sums[i], left + i * BOX_BYTES + d * (LEFT_ACROSS ? ROW_BYTES : 2), right + d * (RIGHT_ACROSS ? ROW_BYTES : 2));
            commit_products();
            AWAIT_PRODUCTS(LAG);
            if (!LAG || done > 0) RELEASE(FREE(LAG ? previous : stage));
            previous = stage;
            ADVANCE(stage, parity)
        }
#if TEAMS > 1
        if (lane == 0) arrive(TURN(team + 1 < TEAMS ? team + 1 : 0));
#endif
        AWAIT_PRODUCTS(0);
        if (LAG) RELEASE(FREE(previous));
        const uint lane = fresh_lane();
        FOR(i, BLOCKS) pin_sums(sums[i]);
        EACH_PAIR {
            if (!LIGHT) FETCH_ADDENDS(&added[i / 2][j], PAIRED, 64, lane, first_m + warp_m + 64 * i, first_n + 64 * j);
            STORE_BLOCKS(sums[i] + 32 * j, &added[i / 2][j], PAIRED, TILE_N / 2, 64, lane, first_m + warp_m + 64 * i, first_n + 64 * j, moments + j);
        }
    }
    LEAVE_MOMENTS();
}
