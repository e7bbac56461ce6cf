// A convolution's three passes as one matrix product, out[m][n] = sum over d of left[m][d]*right[n][d],
// whose operands are gathered as they are loaded. A row is a pixel of a grid; each of its taps reaches
// one pixel of the source.
//
//   PASS_KIND source    factor    m       n               d
//   FORWARD   In        Weights   row     filter          tap, channel
//   BACKWARD  OutDelta  Weights   row     channel         tap, filter
//   WEIGHTS   In        OutDelta  filter  tap, channel    row
//
// The grid's axes 0 and 1 share out the tiles. Axis 2 is the groups and, fastest, the splits of d,
// whose partial sums conv_finish.cl adds up.
#include "activation.cl"

#define FORWARD 0
#define BACKWARD 1
#define WEIGHTS 2

// A kernel may be told that each row has one tap, on the pixel of its own number.
#ifndef POINTWISE
#define POINTWISE 0
#endif

// Whether an operand's neighbours in memory lie along m or n, and not along d.
#define LEFT_ACROSS (PASS_KIND == WEIGHTS)
#define RIGHT_ACROSS (PASS_KIND != FORWARD)

// The twin of the Go type geometry, which explains the fields.
typedef struct {
    int m, n, depth, steps, steps_per_split;
    divisor splits;
    int rows;
    divisor grid_width, grid_height;
    int source_height, source_width, source_channels;
    divisor padded_channels;
    int stride_y, stride_x, origin_y, origin_x, spacing_y, spacing_x;
    int taps;
    divisor taps_across;
    int filter_taps, first_tap, tap_step_y, tap_step_x;
    int out_pixels, out_height, out_width, out_step_y, out_step_x, out_y, out_x;
} geometry;

#define CONV_ARGUMENTS \
    TENSOR(source), TENSOR(factor), TENSOR(out), TENSOR(residual), VECTOR(scale), VECTOR(bias), \
    const geometry g, SETTING(ACTIVATION), SETTING(AFTER), int accumulate

#if PASS_KIND == WEIGHTS
#define LEFT (factor + factor_offset)
#define RIGHT (source + source_offset)
#define left_TYPE factor_TYPE
#define right_TYPE source_TYPE
#else
#define LEFT (source + source_offset)
#define RIGHT (factor + factor_offset)
#define left_TYPE source_TYPE
#define right_TYPE factor_TYPE
#endif

// The share of a work-group.
typedef struct { int group, split, first_step, steps; } share;

INLINE share share_of(const geometry g) {
    uint z = get_group_id(2);
    share s;
    s.split = take(&z, g.splits);
    s.group = z;
    s.first_step = s.split * g.steps_per_split;
    s.steps = min(g.steps_per_split, g.steps - s.first_step);
    return s;
}

// Where a row's first tap falls in the source.
typedef struct { int image, y, x; } anchor;

INLINE anchor anchor_of(const geometry g, uint row) {
    anchor a;
    a.x = (int)take(&row, g.grid_width) * g.stride_x + g.origin_x;
    a.y = (int)take(&row, g.grid_height) * g.stride_y + g.origin_y;
    a.image = row;
    return a;
}

// A place along the axis of taps and channels. count channels are left in its tap, or none.
typedef struct { int dy, dx, tap, channel, count; } reach;

INLINE reach reach_of(const geometry g, uint index) {
    reach r = {0, 0, 0, index, g.source_channels - (int)index};
    if (POINTWISE) return r;
    r.channel = take(&index, g.padded_channels);
    r.count = (int)index < g.taps ? g.source_channels - r.channel : 0;
    int across = take(&index, g.taps_across), down = index;
    r.dy = down * g.spacing_y;
    r.dx = across * g.spacing_x;
    r.tap = g.first_tap + down * g.tap_step_y + across * g.tap_step_x;
    return r;
}

// Elements that follow each other in memory, from at on. There are count; what lies beyond counts as 0.
typedef struct { int at, count; } run;

// Called in unrolled loops. What depends only on the row, or only on the reach, is computed once.
INLINE run gathered(const geometry g, uint stride, int group, int row, reach r) {
    run direct = {row * stride + group * g.source_channels + r.channel, row < g.rows ? r.count : 0};
    if (POINTWISE) return direct;
    anchor a = anchor_of(g, row);
    int y = row < g.rows ? a.y : -0x40000000;
    bool inside = (uint)(y + r.dy) < (uint)g.source_height & (uint)(a.x + r.dx) < (uint)g.source_width;
    uint corner = ((a.image * g.source_height + a.y) * g.source_width + a.x) * stride;
    run found = {corner + ((r.dy * g.source_width + r.dx) * stride + group * g.source_channels + r.channel), inside ? r.count : 0};
    return found;
}

INLINE run left_run(const geometry g, uint source_stride, uint factor_stride, int group, int m, int d) {
    if (PASS_KIND != WEIGHTS) return gathered(g, source_stride, group, m, reach_of(g, d));
    run found = {d * factor_stride + (group * g.m + m), d < g.rows ? g.m - m : 0};
    return found;
}

INLINE run right_run(const geometry g, uint source_stride, uint factor_stride, int group, int n, int d) {
    if (PASS_KIND == WEIGHTS) return gathered(g, source_stride, group, d, reach_of(g, n));
    reach r = reach_of(g, d);
    run forward = {(group * g.n + n) * g.filter_taps * factor_stride + (r.tap * factor_stride + r.channel), n < g.n ? r.count : 0};
    run backward = {((group * g.source_channels + r.channel) * g.filter_taps + r.tap) * factor_stride + n, r.count > 0 ? g.n - n : 0};
    if (PASS_KIND == FORWARD) return forward;
    return backward;
}

// Where out[m][n] goes, and how many more channels may follow it.
typedef struct { int pixel, channel, count; } place;

INLINE place place_of(const geometry g, share s, int m, int n) {
    place p = {m, s.group * g.n + n, g.n - n};
    if (PASS_KIND == WEIGHTS) {
        reach r = reach_of(g, n);
        p.pixel = (s.group * g.m + m) * g.filter_taps + r.tap;
        p.channel = r.channel;
        p.count = r.count;
    } else if (PASS_KIND == BACKWARD && g.out_step_y * g.out_step_x > 1) {
        uint row = m;
        int x = take(&row, g.grid_width), y = take(&row, g.grid_height);
        p.pixel = (row * g.out_height + y * g.out_step_y + g.out_y) * g.out_width + x * g.out_step_x + g.out_x;
    }
    p.pixel += s.split * g.out_pixels;
    if (m >= g.m) p.count = 0;
    return p;
}
