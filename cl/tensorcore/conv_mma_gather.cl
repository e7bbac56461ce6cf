// How conv_mma.cl fills a stage. A tile lies as it does in global memory, [m][d] or [d][m], with the
// 16-byte chunks of a row permuted so that ldmatrix meets no bank twice. A work-item copies the same
// chunk of several rows. What is fixed for a tile or for a step is worked out once, since address
// arithmetic competes with the products for the same issue slots.
//
//   RAGGED_DEPTH   the source's channels are no multiple of 8
//
// In the backward pass, the channels of each tap are padded to whole steps.
#include "conv_fragments.cl"
#include "conv_spot.cl"

#define WARPS_M (TILE_M / ITEM_M)
#define WARPS_N (TILE_N / 64)
#define ITEMS (32 * WARPS_M * WARPS_N)
#define LEFT_CHUNKS (TILE_M * TILE_D / 8)
#define STAGE_CHUNKS ((TILE_M + TILE_N) * TILE_D / 8)
// Chunks in a tile's row, and the rows that each work-item copies.
#define LEFT_WIDTH ((LEFT_ACROSS ? TILE_M : TILE_D) / 8)
#define RIGHT_WIDTH ((RIGHT_ACROSS ? TILE_N : TILE_D) / 8)
#define LEFT_COPIES (LEFT_CHUNKS / ITEMS)
#define RIGHT_COPIES (TILE_N * TILE_D / 8 / ITEMS)
#define INNER(width) (item % (width) * 8)
#define OUTER(width, i) (item / (width) + (i) * (ITEMS / (width)))

INLINE uint chunk_at(uint width, uint row, uint chunk) { return row * width + (chunk ^ (width == 4 ? row / 2 % 4 : row % 8)); }

#if PTX

// Copies a chunk, or fills it with zeros. Unless exact, what follows the first count elements comes too.
INLINE void copy_chunk(local uint4 *to, global const ushort *from, int at, bool present, int count, bool exact) {
    // Left to itself, the compiler takes four instructions for this.
    asm("mad.wide.s32 %0, %1, 2, %0;" : "+l"(from) : "r"(at));
    if (exact) asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" :: "r"(local_address(to)), "l"(from), "r"(present ? 2 * min(count, 8) : 0));
    else asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, absent; }"
        :: "r"(local_address(to)), "l"(from), "r"((uint)present));
}
INLINE void commit_copies(void) { asm volatile("cp.async.commit_group;"); }
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" :: "n"(pending) : "memory")

// Keeps the compiler from working a value out again in every step.
#define HOLD(value) asm volatile("" : "+r"(value))

// The work-items of a tile's row each find one row's spot, and pass it round.
#define FROM_ITEM(value, i) asm volatile("shfl.sync.idx.b32 %0, %0, %1, %2, 0xffffffff;" : "+r"(value) : "r"(i), "n"((32 - RIGHT_WIDTH) << 8 | 31))
INLINE spot shared_spot(const geometry g, uint stride, int row, spot own, int i) {
    FROM_ITEM(own.at, i);
    FROM_ITEM(own.position, i);
    return own;
}

#else

INLINE void copy_chunk(local uint4 *to, global const ushort *from, int at, bool present, int count, bool exact) {
    for (int e = 0; e < 8; e++) ((local ushort *)to)[e] = present && e < count ? from[at + e] : 0;
}
INLINE void commit_copies(void) {}
#define AWAIT_COPIES(pending)
#define HOLD(value)
INLINE spot shared_spot(const geometry g, uint stride, int row, spot own, int i) { return spot_of(g, stride, row); }

#endif

// What a work-item keeps through a tile.
typedef struct {
    global const ushort *source, *factor;
    uint source_stride, factor_stride;
    int across;  // elements left in the rows of the factor, if those lie across
    spot rows[LEFT_COPIES];
    int filters[RIGHT_COPIES];
    shift column;
} gatherer;

INLINE void start_gathering(gatherer *t, TENSOR(source), TENSOR(factor), const geometry g, int group, uint item, int first_m, int first_n) {
    t->source = source + source_offset + group * g.source_channels;
    t->factor = factor + factor_offset;
    t->source_stride = source_stride;
    t->factor_stride = factor_stride;
    if (PASS_KIND == WEIGHTS) {
        t->across = g.m - first_m - INNER(LEFT_WIDTH);
        t->factor += group * g.m + first_m + INNER(LEFT_WIDTH);
        t->column = shift_of(g, t->source, source_stride, reach_of(g, first_n + INNER(RIGHT_WIDTH)));
        return;
    }
    UNROLL for (int i = 0; i < LEFT_COPIES; i++) {
        t->rows[i] = spot_of(g, source_stride, first_m + OUTER(LEFT_WIDTH, i));
        HOLD(t->rows[i].at);
        HOLD(t->rows[i].position);
    }
    if (PASS_KIND == BACKWARD) {
        t->across = g.n - first_n - INNER(RIGHT_WIDTH);
        t->factor += group * g.source_channels * g.filter_taps * factor_stride + first_n + INNER(RIGHT_WIDTH);
        return;
    }
    UNROLL for (int i = 0; i < RIGHT_COPIES; i++) {
        int filter = first_n + OUTER(RIGHT_WIDTH, i);
        t->filters[i] = filter < (LEVELS ? (g.n + 63) & ~63 : g.n) ? (group * g.n + filter) * g.filter_taps * factor_stride : -1;
        HOLD(t->filters[i]);
    }
}

#define EACH_COPY(side, before) \
    UNROLL for (int i = 0; i < side##_COPIES; i++) if (((before) + i) * parts / (LEFT_COPIES + RIGHT_COPIES) == part)
// Rows that are 8 apart have the same permutation.
#define CHUNK_OF(width, i) \
    (chunk_at(width, OUTER(width, (i) % ((8 * width + ITEMS - 1) / ITEMS)), item % width) + ((i) - (i) % ((8 * width + ITEMS - 1) / ITEMS)) * ITEMS)
#define EACH_LEFT EACH_COPY(LEFT, 0)
#define EACH_RIGHT EACH_COPY(RIGHT, LEFT_COPIES)
#define TO_LEFT (stage + CHUNK_OF(LEFT_WIDTH, i))
#define TO_RIGHT (stage + LEFT_CHUNKS + CHUNK_OF(RIGHT_WIDTH, i))

// Starts one of several parts of the copies of the step at depth d.
INLINE void gather(const gatherer *t, const geometry g, uint item, local uint4 *stage, int d, int part, int parts) {
    if (PASS_KIND == WEIGHTS) {
        int row = d + OUTER(LEFT_WIDTH, 0), rows = t->across > 0 ? g.rows - row : 0;
        global const ushort *from = t->factor + row * t->factor_stride;
        EACH_LEFT copy_chunk(TO_LEFT, from, i * (ITEMS / LEFT_WIDTH) * t->factor_stride, i * (ITEMS / LEFT_WIDTH) < rows, t->across, false);
        spot own = spot_of(g, t->source_stride, d + OUTER(RIGHT_WIDTH, item % RIGHT_WIDTH));
        EACH_RIGHT {
            spot p = shared_spot(g, t->source_stride, d + OUTER(RIGHT_WIDTH, i), own, i);
            copy_chunk(TO_RIGHT, t->column.from, p.at, inside(p, t->column), t->column.count, RAGGED_DEPTH);
        }
        return;
    }
    const int inner = INNER(LEFT_WIDTH);
    reach r = reach_of(g, PASS_KIND == FORWARD ? d + inner : d), own = r;
    if (PASS_KIND == BACKWARD) own.channel += inner, own.count -= inner;
    shift s = shift_of(g, t->source, t->source_stride, own);
    EACH_LEFT copy_chunk(TO_LEFT, s.from, t->rows[i].at, inside(t->rows[i], s), s.count, RAGGED_DEPTH);
    if (PASS_KIND == FORWARD) {
        global const ushort *from = t->factor + (r.tap * (int)t->factor_stride + r.channel);
        EACH_RIGHT copy_chunk(TO_RIGHT, from, t->filters[i], r.count > 0 & t->filters[i] >= 0, r.count, false);
    } else {
        int filter = OUTER(RIGHT_WIDTH, 0), filters = t->across > 0 ? r.count - filter : 0;
        uint apart = g.filter_taps * t->factor_stride;
        global const ushort *from = t->factor + ((r.channel + filter) * apart + r.tap * t->factor_stride);
        EACH_RIGHT copy_chunk(TO_RIGHT, from, i * (ITEMS / RIGHT_WIDTH) * apart, i * (ITEMS / RIGHT_WIDTH) < filters, t->across, false);
    }
}
