// The product of conv_geometry.cl on mma.sync, for NVIDIA from Ampere on. Every work-item gathers
// chunks of 8 elements into local memory with cp.async, STAGES-1 steps ahead of the products, and
// loads a slice's fragments while the slice before is multiplied.
//
//   local memory: a ring of STAGES       one stage, in chunks           the tile of out, by warps
//   +---------+---------+---------+      +---+---+---+---+              +--------+--------+
//   | in use  | arrived | copying |      | 0 | 1 | 2 | 3 |  TILE_M      | warp 0 | warp 1 | ITEM_M
//   +---------+---------+---------+      | 1 | 0 | 3 | 2 |  left rows   +--------+--------+
//                                        +---+---+---+---+              | warp 2 | warp 3 |
//                                        |  permuted too |  TILE_N      +--------+--------+
//                                        +--- TILE_D ----+  right rows      64
//
//   TILE_M, TILE_N   outputs of a work-group, which takes every get_num_groups(1)-th tile along m
//   TILE_D           depth of one step, 32 or 64; a slice is 16 deep
//   ITEM_M           rows of a warp, which has 64 columns
//
// Without PTX, plain loops stand in for the instructions.
#include "conv_mma_gather.cl"

#define SLICES (TILE_D / 16)
#define BLOCKS (ITEM_M / 16)

#if PTX

typedef struct { uint left[BLOCKS][4], right[4][4]; } fragments;

#define LOAD_MATRICES(suffix, to, address) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" suffix ".shared.b16 {%0, %1, %2, %3}, [%4];" \
        : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(address))

// Loads 16x16 elements as four 8x8 matrices, in the order that mma wants for its left or right operand.
// A block's address differs from the warp's first by an XOR within the row and a constant.
INLINE void load_block(uint *to, uint tile, bool right, bool across, uint width, uint first, uint block, uint slice, uint lane) {
    uint odd = lane / 8 % 2 * 8, late = lane / 16 * 8;
    uint along = first + (right ? late : odd), d = right ? odd : late;
    uint start = tile + 16 * chunk_at(width, (across ? d : along) + lane % 8, (across ? along : d) / 8);
    uint address = (start ^ 32 * (across ? block : slice)) + 256 * width * (across ? slice : block);
    if (across) LOAD_MATRICES(".trans", to, address);
    else LOAD_MATRICES("", to, address);
}

INLINE void load_slice(fragments *f, local const uint4 *stage, uint warp_m, uint warp_n, uint slice, uint lane) {
    UNROLL for (int j = 0; j < 4; j++) load_block(f->right[j], local_address(stage + LEFT_CHUNKS), true, RIGHT_ACROSS, RIGHT_WIDTH, warp_n, j, slice, lane);
    UNROLL for (int i = 0; i < BLOCKS; i++) load_block(f->left[i], local_address(stage), false, LEFT_ACROSS, LEFT_WIDTH, warp_m, i, slice, lane);
}

INLINE void multiply(accumulator sums[BLOCKS][32], const fragments *f) {
    UNROLL for (int i = 0; i < BLOCKS; i++) UNROLL for (int j = 0; j < 8; j++) {
        const uint *a = f->left[i], *b = f->right[j / 2] + j % 2 * 2;
        mma(sums[i] + 4 * j, (uint4)(a[0], a[1], a[2], a[3]), (uint2)(b[0], b[1]), 0);
    }
}

#else

// A lane cannot reach the others' fragments here, so it multiplies as it loads.
typedef struct { accumulator products[BLOCKS][32]; } fragments;

static ushort tile_element(local const uint4 *tile, bool across, uint width, uint along, uint d) {
    uint row = across ? d : along, inner = across ? along : d;
    return ((local const ushort *)(tile + chunk_at(width, row, inner / 8)))[inner % 8];
}

static void load_slice(fragments *f, local const uint4 *stage, uint warp_m, uint warp_n, uint slice, uint lane) {
    for (int i = 0; i < BLOCKS; i++) for (int at = 0; at < 32; at++) {
        accumulator sum = 0;
        for (uint d = 16 * slice; d < 16 * slice + 16; d++)
            sum += element_product(tile_element(stage, LEFT_ACROSS, LEFT_WIDTH, warp_m + 16 * i + lane / 4 + at / 2 % 2 * 8, d),
                tile_element(stage + LEFT_CHUNKS, RIGHT_ACROSS, RIGHT_WIDTH, warp_n + at / 4 * 8 + lane % 4 * 2 + at % 2, d));
        f->products[i][at] = sum;
    }
}

static void multiply(accumulator sums[BLOCKS][32], const fragments *f) {
    for (int i = 0; i < BLOCKS; i++) for (int at = 0; at < 32; at++) sums[i][at] += f->products[i][at];
}

#endif

#define NEXT_STAGE() \
    AWAIT_COPIES(STAGES - 2); \
    barrier(CLK_LOCAL_MEM_FENCE); \
    freed = stage; \
    stage = stage == stages + (STAGES - 1) * STAGE_CHUNKS ? stages : stage + STAGE_CHUNKS;

// The barrier comes before a step's last slice, whose fragments are loaded by then.
#define STEP(gathers) { \
    UNROLL for (int slice = 0; slice < SLICES - 1; slice++) { \
        load_slice(&f[(slice + 1) % 2], stage, warp_m, warp_n, slice + 1, lane); \
        if (gathers) gather(&t, g, item, freed, (s.first_step + done + STAGES - 1) * TILE_D, slice, SLICES - 1); \
        multiply(sums, &f[slice % 2]); \
    } \
    commit_copies(); \
    NEXT_STAGE() \
    load_slice(&f[0], stage, warp_m, warp_n, 0, lane); \
    multiply(sums, &f[1]); \
}

kernel GROUP_SIZE(ITEMS) void conv_mma(TENSOR_ARGUMENTS) {
    local uint4 stages[STAGES * STAGE_CHUNKS] __attribute__((aligned(128)));
    local float4 affine[AFFINE_SIZE];
    const uint item = get_local_id(0), lane = item % 32, warp = item / 32;
    const uint warp_m = warp / WARPS_N * ITEM_M, warp_n = warp % WARPS_N * 64;
    const int first_n = get_group_id(0) * TILE_N;
    const share s = share_of(g);
    local uint *staging = (local uint *)stages + warp * STAGING_WORDS;
    float4 moments = 0.0f;

    for (int first_m = get_group_id(1) * TILE_M; first_m < g.m; first_m += get_num_groups(1) * TILE_M) {
        gatherer t;
        start_gathering(&t, PASS(source), PASS(factor), g, s.group, item, first_m, first_n);
        UNROLL_BY(1) for (int ahead = 0; ahead < STAGES - 1; ahead++) {
            if (ahead < s.steps) gather(&t, g, item, stages + ahead * STAGE_CHUNKS, (s.first_step + ahead) * TILE_D, 0, 1);
            commit_copies();
        }
        if (first_m == get_group_id(1) * TILE_M) LOAD_AFFINE(item, ITEMS)
        prefetch_residual(PASS(residual), g, s, lane, first_m + warp_m, ITEM_M, first_n + warp_n, 64);
        accumulator sums[BLOCKS][32];
        FOR(i, BLOCKS) START_SUMS(sums[i], lane, first_m + warp_m + 16 * i, first_n + warp_n, 64);
        fragments f[2];
        local uint4 *stage = stages + (STAGES - 1) * STAGE_CHUNKS, *freed;
        NEXT_STAGE()
        load_slice(&f[0], stage, warp_m, warp_n, 0, lane);
        int done = 0;
#if PTX
        UNROLL_BY(1) for (; done + STAGES - 1 < s.steps; done++) STEP(true)
#endif
        UNROLL_BY(1) for (; done < s.steps; done++) STEP(!PTX && done + STAGES - 1 < s.steps)
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint lane = fresh_lane();
        UNROLL for (int i = 0; i < BLOCKS; i += 2) {
            addends added;
            FETCH_ADDENDS(&added, i + 1 < BLOCKS ? 2 : 1, 16, lane, first_m + warp_m + 16 * i, first_n + warp_n);
            STORE_BLOCKS(sums[0] + 32 * i, &added, i + 1 < BLOCKS ? 2 : 1, 32, 16, lane, first_m + warp_m + 16 * i, first_n + warp_n, &moments);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (MOMENTS) {
        ((local float4 *)staging)[lane] = moments;
        barrier(CLK_LOCAL_MEM_FENCE);
        store_moments(totals + totals_offset, g, (local uint *)stages, item, ITEMS, WARPS_M, 64);
    }
}
