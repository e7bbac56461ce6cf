// The first and last stage of both tensor-core kernels in 8 bits. To their loads, two levels are one 16-bit
// element. A warp holds blocks of sums as in conv_fragments.cl, and stores them from its registers.
//
//   out       levels, or any wider type
//   wide      WIDE: the values of which out has the levels
//   residual  ADDED: levels, or any wider type
//   ranges    for each filter: out's gains, its zeros, the inverses of the residual's gains, its zeros
//   WHOLE     the filters are a multiple of 64, and each tensor can be moved 16 bytes at a time
//   QUADS     otherwise: four elements at a time
//   BORDERS   some windows reach past the input. The loads give level 0 there, which is not the value 0,
//             so a sum starts with the difference; level_weights.cl explains units and borders.
#include "conv_columns.cl"
#include "levels.cl"

#define IS_LEVELS(t) (sizeof(ELEMENT(t)) == 1)

// The rows and columns before the first and after the last have a class each, and those between share one.
typedef struct { int first_y, last_y, first_x, last_x, across, columns; } interior;

#define LEVEL_ARGUMENTS , TENSOR(wide), VECTOR(units), VECTOR(ranges), global const int *borders, ulong borders_offset, const interior inner

// Local memory has a float4 of each kind for each quad, with those of the four lanes side by side.
enum { SCALE, BIAS, GAIN, ZERO, ADDED_UNIT, ADDED_ZERO, KINDS };
#define AFFINE_SIZE (TILE_N / 4 * KINDS)
#define CONSTANT(block, quad, kind, lane) affine[(((block) * 4 + (quad)) * KINDS + (kind)) * 4 + (lane) % 4]
// Where the activations commute with a positive factor, out's gain goes into the constants before them.
// Without one between, the residual's zero goes into the bias.
#define SCALES_THROUGH(kind) (kind == LINEAR || kind == LEAKY || kind == RELU)
#define EARLY_GAIN (IS_LEVELS(out) && !WIDE && (!ADDED || IS_LEVELS(residual)) && SCALES_THROUGH(ACTIVATION) && SCALES_THROUGH(AFTER))
#define EARLY_ZERO (ADDED && IS_LEVELS(residual) && ACTIVATION == LINEAR)
#define LOAD_AFFINE(item, items) \
    UNROLL_BY(1) for (int i = item; i < TILE_N; i += items) { \
        int n = min(first_n + i / 64 * 64 + quad_start(i / 4, i / 16 % 4) + i % 4, g.n - 1); \
        float factor = VALUE(scale, n, 1.0f) * units[units_offset + n]; \
        float all[KINDS] = {factor, fma(-factor, units[units_offset + g.n + n], VALUE(bias, n, 0.0f)), \
            VALUE(ranges, n, 0.0f), VALUE(ranges, g.n + n, 0.0f), VALUE(ranges, 2 * g.n + n, 0.0f), RAISED + VALUE(ranges, 3 * g.n + n, 0.0f)}; \
        if (EARLY_ZERO) all[BIAS] -= all[ADDED_UNIT] * (all[ADDED_ZERO] - RAISED); \
        if (EARLY_GAIN) all[SCALE] *= all[GAIN], all[BIAS] *= all[GAIN], all[ADDED_UNIT] *= all[GAIN]; \
        FOR(kind, KINDS) ((local float *)&CONSTANT(i / 64, i / 16 % 4, kind, i / 4))[i % 4] = all[kind]; \
    }

// Starts the sums of a block of 16 rows, for so many columns.
#define START_SUMS(sums, lane, first_m, first_n, count) start_sums(sums, borders + borders_offset, inner, g, lane, first_m, first_n, count)
INLINE void start_sums(int *sums, global const int *borders, const interior inner, const geometry g, int lane, int first_m, int first_n, int count) {
    FOR(h, 2) {
        uint row = first_m + lane / 4 + 8 * h;
        int x = take(&row, g.grid_width), y = take(&row, g.grid_height);
        int kind = (min(y, inner.first_y) + max(y - inner.last_y, 0)) * inner.across + min(x, inner.first_x) + max(x - inner.last_x, 0);
        FOR(block, count / 64) {
            global const int2 *from = (global const int2 *)(borders + kind * inner.columns + min(first_n + 64 * block, inner.columns - 64)) + lane % 4;
            FOR(j, 8) {
                int2 pair = BORDERS ? from[4 * j] : (int2)(0);
                sums[32 * block + 4 * j + 2 * h] = pair.x, sums[32 * block + 4 * j + 2 * h + 1] = pair.y;
            }
        }
    }
}

// Moves as much of a quad as count says. Levels come raised, and go with their gains and zeros.
#define QUAD_ACCESS(t) \
    INLINE float4 load_quad_##t(global const ELEMENT(t) *from, int count) { \
        if (QUADS && count >= 4) return IS_LEVELS(t) ? raised_levels(*(global const uint *)from) : JOIN(load4_, t##_TYPE)(from); \
        float e[4]; \
        FOR(i, 4) e[i] = i < count ? JOIN(load1_, t##_TYPE)(from + i) + (IS_LEVELS(t) ? RAISED : 0.0f) : 0.0f; \
        return (float4)(e[0], e[1], e[2], e[3]); \
    } \
    INLINE void store_quad_##t(global ELEMENT(t) *to, float4 v, int count) { \
        const uint levels = IS_LEVELS(t) ? pack_levels(v) : 0; \
        const float e[4] = {v.x, v.y, v.z, v.w}; \
        if (QUADS && count >= 4 && IS_LEVELS(t)) *(global uint *)to = levels; \
        else if (QUADS && count >= 4) JOIN(store4_, t##_TYPE)(to, v); \
        else FOR(i, 4) if (i < count) { \
            if (IS_LEVELS(t)) to[i] = levels >> 8 * i; \
            else JOIN(store1_, t##_TYPE)(to + i, e[i]); \
        } \
    }
QUAD_ACCESS(out)
QUAD_ACCESS(wide)
QUAD_ACCESS(residual)

// With WHOLE, a lane's 16 channels of a row are four words of levels or eight of a 16-bit type.
#define WORDS(t) (4 * (int)sizeof(ELEMENT(t)))
#define EACH_VECTOR(t, row, words) if (first_m + ROW(row) < g.m) FOR(v, WORDS(t) / 4) { \
    global uint4 *place = (global uint4 *)AT(t, first_m + ROW(row), first_n + quad_start(lane, 0)) + v; \
    uint *w = words + 4 * v;
#define LOAD_WHOLE(t, row, words) EACH_VECTOR(t, row, words) uint4 got = *place; w[0] = got.x, w[1] = got.y, w[2] = got.z, w[3] = got.w; }
#define STORE_WHOLE(t, row, words) EACH_VECTOR(t, row, words) *place = (uint4)(w[0], w[1], w[2], w[3]); }
#define HALF_TYPE_uint8 fp16
#define HALF_TYPE_fp32 fp16
#define HALF_TYPE_fp16 fp16
#define HALF_TYPE_bf16 bf16
#define HALVES(action, t) JOIN(action, JOIN(HALF_TYPE_, t##_TYPE))
#define GET_QUAD(t, words) (IS_LEVELS(t) ? raised_levels(words[quad]) : HALVES(widen4_, t)((uint2)(words[2 * quad], words[2 * quad + 1])))
#define PUT_QUAD(t, words, v) \
    if (IS_LEVELS(t)) words[quad] = pack_levels(v); \
    else words[2 * quad] = HALVES(pack_, t)(v.lo), words[2 * quad + 1] = HALVES(pack_, t)(v.hi);

INLINE float4 activate4(int kind, float4 v) { return (float4)(activate(kind, v.x), activate(kind, v.y), activate(kind, v.z), activate(kind, v.w)); }

#define ROW(row) ((row) / 2 * rows_apart + (row) % 2 * 8 + lane / 4)
#define EACH_ROW FOR(row, 4) if (row < 2 * blocks)

// The residual of one call of STORE_BLOCKS, which a kernel may fetch ahead of the products if that is LIGHT.
typedef struct { uint rows[4][8]; } addends;
#define LIGHT (WHOLE && ADDED && IS_LEVELS(residual))
#define FETCH_ADDENDS(to, blocks, rows_apart, lane, first_m, first_n) fetch_addends(to, PASS(residual), g, blocks, rows_apart, lane, first_m, first_n)
INLINE void fetch_addends(addends *added, TENSOR(residual), const geometry g, int blocks, int rows_apart, int lane, int first_m, int first_n) {
    if (WHOLE && ADDED) EACH_ROW {
        FOR(word, 8) added->rows[row][word] = 0;
        if (first_n < g.n) LOAD_WHOLE(residual, row, added->rows[row])
    }
}

// Finishes 64 columns of two blocks of rows, or of one. The second's sums and rows are so far on.
#define STORE_BLOCKS(sums, added, blocks, sums_apart, rows_apart, lane, first_m, first_n, moments) \
    store_blocks(PASS(out), PASS(wide), PASS(residual), affine, g, ACTIVATION, AFTER, sums, added, blocks, sums_apart, rows_apart, lane, first_m, first_n)
INLINE void store_blocks(TENSOR(out), TENSOR(wide), TENSOR(residual), local const float4 *affine, const geometry g, SETTING(ACTIVATION), SETTING(AFTER),
        const int *sums, const addends *added, int blocks, int sums_apart, int rows_apart, int lane, int first_m, int first_n) {
    if (first_n >= g.n) return;
    const int block = (first_n - (int)get_group_id(0) * TILE_N) / 64;
    uint made[4][8], made_wide[4][8];
    FOR(quad, 4) if (WHOLE || first_n + 16 * quad < g.n) {
        float4 constants[KINDS];
        FOR(kind, KINDS) constants[kind] = CONSTANT(block, quad, kind, lane);
        const int n = first_n + quad_start(lane, quad);
        EACH_ROW {
            const int *own = sums + row / 2 * sums_apart + 8 * quad + 2 * (row % 2), m = first_m + ROW(row), count = m < g.m ? g.n - n : 0;
            float4 v = activate4(ACTIVATION, fma(convert_float4((int4)(own[0], own[1], own[4], own[5])), constants[SCALE], constants[BIAS]));
            if (ADDED) {
                float4 other = WHOLE ? GET_QUAD(residual, added->rows[row]) : load_quad_residual(AT(residual, m, n), count);
                v = IS_LEVELS(residual) ? fma(other - (EARLY_ZERO ? (float4)(RAISED) : constants[ADDED_ZERO]), constants[ADDED_UNIT], v) : v + other;
            }
            v = activate4(AFTER, v);
            if (WIDE && WHOLE) { PUT_QUAD(wide, made_wide[row], v) }
            else if (WIDE) store_quad_wide(AT(wide, m, n), v, count);
            if (IS_LEVELS(out)) v = EARLY_GAIN ? v + constants[ZERO] : fma(v, constants[GAIN], constants[ZERO]);
            if (WHOLE) { PUT_QUAD(out, made[row], v) }
            else store_quad_out(AT(out, m, n), v, count);
        }
    }
    if (WHOLE) EACH_ROW {
        STORE_WHOLE(out, row, made[row])
        if (WIDE) STORE_WHOLE(wide, row, made_wide[row])
    }
}
