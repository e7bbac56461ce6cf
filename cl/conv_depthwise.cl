// The passes of conv_geometry.cl where each channel is a group of its own, so there is no matrix.
// The geometry is that of one channel. In FORWARD and BACKWARD, factor has one pixel for each tap.
#include "columns.cl"
#include "conv_geometry.cl"
#include "conv_last_stage.cl"

#if PASS_KIND != WEIGHTS

kernel void conv_depthwise(CONV_ARGUMENTS, divisor vectors) {
    uint row = get_global_id(0);
    int channel = take(&row, vectors) * WIDTH;
    if ((int)row >= g.rows) return;
    lanes sum;
    sum.all = 0.0f;
    for (int tap = 0; tap < g.taps; tap++) {
        reach r = reach_of(g, tap);
        run found = gathered(g, source_stride, channel, row, r);
        if (found.count > 0) sum.all += LOAD(source, 0, found.at) * LOAD(factor, r.tap, channel);
    }
    share whole = {channel, 0, 0, 0};
    place p = place_of(g, whole, row, 0);
    FINISH_N(WIDTH, p.pixel, channel, sum.at);
}

#else

// Laid out as columns.cl says, with a pair of taps along axis 2. Each work-group leaves a partial sum.
kernel GROUP_SIZE(GROUP) void conv_depthwise(CONV_ARGUMENTS, int channels, int lane_bits) {
    local vec shared[2 * GROUP];
    column c = column_of(lane_bits);
    int tap = 2 * get_group_id(2);
    vec first = 0.0f, second = 0.0f;
    for (int row = c.first_pixel; row < g.rows && c.channel < channels; row += c.pixel_step) {
        run a = gathered(g, source_stride, c.channel, row, reach_of(g, tap));
        run b = gathered(g, source_stride, c.channel, row, reach_of(g, tap + 1));
        vec delta = LOAD(factor, row, c.channel);
        if (a.count > 0) first += delta * LOAD(source, 0, a.at);
        if (b.count > 0) second += delta * LOAD(source, 0, b.at);
    }
    sum_rows(shared, lane_bits, &first, &second);
    if (get_local_id(0) >> lane_bits != 0 || c.channel >= channels) return;
    lanes a, b;
    a.all = first;
    b.all = second;
    UNROLL for (int lane = 0; lane < WIDTH; lane++) {
        int pixel = get_group_id(0) * g.out_pixels + (c.channel + lane) * g.taps + tap;
        STORE1(out, pixel, 0, a.at[lane]);
        if (tap + 1 < g.taps) STORE1(out, pixel + 1, 0, b.at[lane]);
    }
}

#endif
