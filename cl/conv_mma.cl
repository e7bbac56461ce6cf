// The product of conv_geometry.cl on mma.sync, for NVIDIA from Ampere on. Every work-item gathers
// chunks of 8 elements into local memory with cp.async, STAGES-1 steps ahead of the products.
//
//   TILE_M, TILE_N   outputs of a work-group, which takes every get_num_groups(1)-th tile along m
//   TILE_D           depth of one step, 32 or 64
//   ITEM_M           rows of a warp, which has 64 columns
//
// A tile lies as it does in global memory, [m][d] or [d][m], with the chunks of a row permuted so
// that ldmatrix meets no bank twice. Without PTX, plain loops stand in for the instructions.
#include "conv_fragments.cl"

#define WARPS_M (TILE_M / ITEM_M)
#define WARPS_N (TILE_N / 64)
#define ITEMS (32 * WARPS_M * WARPS_N)
#define LEFT_CHUNKS (TILE_M * TILE_D / 8)
#define STAGE_CHUNKS ((TILE_M + TILE_N) * TILE_D / 8)

INLINE uint chunk_at(bool across, uint size, uint along, uint d) {
    uint row = across ? d : along, chunk = (across ? along : d) / 8, chunks = (across ? size : TILE_D) / 8;
    return row * chunks + (chunk ^ (chunks == 4 ? row / 2 % 4 : row % 8));
}

#if PTX

INLINE void copy_chunk(local uint4 *to, global const ushort *from, run r) {
    // With a size of 0 nothing is read, so the address may be anywhere.
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" :: "r"(local_address(to)), "l"(from + r.at), "r"(2 * clamp(r.count, 0, 8)));
}
INLINE void commit_copies(void) { asm volatile("cp.async.commit_group;"); }
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" :: "n"(pending) : "memory")

#define LOAD_MATRICES(suffix, to, address) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" suffix ".shared.b16 {%0, %1, %2, %3}, [%4];" \
        : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(address))

// Loads 16x16 elements as four 8x8 matrices, in the order that mma wants for its left or right operand.
INLINE void load_fragment(uint *to, local const uint4 *tile, bool right, bool across, uint size, uint along, uint d, uint lane) {
    uint odd = lane / 8 % 2 * 8, late = lane / 16 * 8;
    along += (right ? late : odd) + (across ? 0 : lane % 8);
    d += (right ? odd : late) + (across ? lane % 8 : 0);
    uint address = local_address(tile) + 16 * chunk_at(across, size, along, d);
    if (across) LOAD_MATRICES(".trans", to, address);
    else LOAD_MATRICES("", to, address);
}

INLINE void multiply(float sums[ITEM_M / 16][32], local const uint4 *stage, uint warp_m, uint warp_n, uint d, uint lane) {
    uint a[ITEM_M / 16][4], b[4][4];
    UNROLL for (int i = 0; i < ITEM_M / 16; i++) load_fragment(a[i], stage, false, LEFT_ACROSS, TILE_M, warp_m + 16 * i, d, lane);
    UNROLL for (int j = 0; j < 4; j++) load_fragment(b[j], stage + LEFT_CHUNKS, true, RIGHT_ACROSS, TILE_N, warp_n + 16 * j, d, lane);
    UNROLL for (int j = 0; j < 8; j++) UNROLL for (int i = 0; i < ITEM_M / 16; i++) {
        float *c = sums[i] + 4 * j;
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." PTX_TYPE "." PTX_TYPE ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[i][0]), "r"(a[i][1]), "r"(a[i][2]), "r"(a[i][3]), "r"(b[j / 2][j % 2 * 2]), "r"(b[j / 2][j % 2 * 2 + 1]));
    }
}

#else

INLINE void copy_chunk(local uint4 *to, global const ushort *from, run r) {
    for (int e = 0; e < 8; e++) ((local ushort *)to)[e] = e < r.count ? from[r.at + e] : 0;
}
INLINE void commit_copies(void) {}
#define AWAIT_COPIES(pending)

static float tile_element(local const uint4 *tile, bool across, uint size, uint along, uint d) {
    return JOIN(unpack_, source_TYPE)(((local const ushort *)(tile + chunk_at(across, size, along, d)))[(across ? along : d) % 8]).x;
}

static void multiply(float sums[ITEM_M / 16][32], local const uint4 *stage, uint warp_m, uint warp_n, uint d, uint lane) {
    for (int i = 0; i < ITEM_M / 16; i++) for (int at = 0; at < 32; at++) for (uint k = d; k < d + 16; k++)
        sums[i][at] += tile_element(stage, LEFT_ACROSS, TILE_M, warp_m + 16 * i + lane / 4 + at / 2 % 2 * 8, k)
            * tile_element(stage + LEFT_CHUNKS, RIGHT_ACROSS, TILE_N, warp_n + at / 4 * 8 + lane % 4 * 2 + at % 2, k);
}

#endif

// Work-items lie side by side along the axis that is contiguous in global memory.
#define GATHER_TILE(side, pointer, across, size, first, tile, depth) \
    UNROLL for (uint i = 0; i < (size) * TILE_D / 8 / ITEMS; i++) { \
        const uint chunks = ((across) ? (size) : TILE_D) / 8; \
        uint inner = item % chunks * 8, outer = item / chunks + i * (ITEMS / chunks); \
        uint along = (across) ? inner : outer, d = (across) ? outer : inner; \
        copy_chunk(tile + chunk_at(across, size, along, d), pointer, side##_run(g, source_stride, factor_stride, s.group, first + along, depth + d)); \
    }
#define GATHER_LEFT(stage, at) GATHER_TILE(left, LEFT, LEFT_ACROSS, TILE_M, first_m, stages + (stage) * STAGE_CHUNKS, (s.first_step + (at)) * TILE_D)
#define GATHER_RIGHT(stage, at) \
    GATHER_TILE(right, RIGHT, RIGHT_ACROSS, TILE_N, first_n, stages + (stage) * STAGE_CHUNKS + LEFT_CHUNKS, (s.first_step + (at)) * TILE_D)

kernel GROUP_SIZE(ITEMS) void conv_mma(CONV_ARGUMENTS, VECTOR(totals)) {
    local uint4 stages[STAGES * STAGE_CHUNKS] __attribute__((aligned(128)));
    local float4 affine[AFFINE_PAIRS];
    const uint item = get_local_id(0), lane = item % 32, warp = item / 32;
    const uint warp_m = warp / WARPS_N * ITEM_M, warp_n = warp % WARPS_N * 64;
    const int first_n = get_group_id(0) * TILE_N;
    const share s = share_of(g);
    local uint *staging = (local uint *)stages + warp * STAGING_WORDS;
    float4 moments = 0.0f;

    for (int first_m = get_group_id(1) * TILE_M; first_m < g.m; first_m += get_num_groups(1) * TILE_M) {
        float sums[ITEM_M / 16][32];
        UNROLL for (int i = 0; i < ITEM_M / 16; i++) UNROLL for (int j = 0; j < 32; j++) sums[i][j] = 0.0f;
        _Pragma("unroll 1") for (int ahead = 0; ahead < STAGES - 1; ahead++) {
            if (ahead < s.steps) {
                GATHER_LEFT(ahead, ahead)
                GATHER_RIGHT(ahead, ahead)
            }
            commit_copies();
        }
        if (first_m == get_group_id(1) * TILE_M) LOAD_AFFINE(item, ITEMS)
        _Pragma("unroll 1") for (int done = 0, stage = 0, freed = STAGES - 1; done < s.steps; done++) {
            AWAIT_COPIES(STAGES - 2);
            barrier(CLK_LOCAL_MEM_FENCE);
            bool more = done + STAGES - 1 < s.steps;
            UNROLL for (int d = 0; d < TILE_D; d += 16) {
                multiply(sums, stages + stage * STAGE_CHUNKS, warp_m, warp_n, d, lane);
                if (d == 0 && more) GATHER_LEFT(freed, done + STAGES - 1)
                if (d == 16 && more) GATHER_RIGHT(freed, done + STAGES - 1)
            }
            commit_copies();
            freed = stage;
            stage = stage == STAGES - 1 ? 0 : stage + 1;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint lane = fresh_lane();
        UNROLL for (int i = 0; i < ITEM_M / 16; i++)
            store_block(BLOCK_ARGUMENTS, sums[i], lane, first_m + warp_m + 16 * i, first_n + warp_n, staging, &moments);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (MOMENTS) {
        ((local float4 *)staging)[lane] = moments;
        barrier(CLK_LOCAL_MEM_FENCE);
        store_moments(totals + totals_offset, g, (local uint *)stages, item, ITEMS, WARPS_M, 64);
    }
}
