// Ops that move values about. One work-item makes WIDTH channels of one output pixel.
#include "tensor.cl"

// compute.Fill.
kernel void fill(TENSOR(out), uint count, divisor vectors, float value) {
    uint pixel = get_global_id(0);
    if (pixel >= count) return;
    uint channel = take(&pixel, vectors) * WIDTH;
    STORE(out, pixel, channel, (vec)value);
}

// compute.Gather. The table holds distances from the start of an image, gaps included. With in_runs, a vec's lanes are neighbours there too.
kernel void gather(TENSOR(in), TENSOR(out), uint count, divisor vectors, global const int *table, ulong table_offset,
                   uint in_area, divisor out_area, int in_runs, float scale, int accumulate) {
    uint pixel = get_global_id(0);
    if (pixel >= count) return;
    uint channel = take(&pixel, vectors) * WIDTH;
    uint image = pixel;
    table += table_offset + take(&image, out_area) * vectors.value * WIDTH + channel;
    lanes value;
    if (in_runs) value.all = table[0] < 0 ? (vec)(0.0f) : scale * LOAD(in, image * in_area, table[0]);
    else FOR(i, WIDTH) value.at[i] = table[i] < 0 ? 0.0f : scale * LOAD1(in, image * in_area, table[i]);
    if (accumulate) value.all += LOAD(out, pixel, channel);
    STORE(out, pixel, channel, value.all);
}

// compute.Upsample.
kernel void repeat_pixels(TENSOR(in), TENSOR(out), uint count, divisor vectors, uint in_height, uint in_width,
                     divisor out_height, divisor out_width, divisor factor, float scale, int accumulate) {
    uint pixel = get_global_id(0);
    if (pixel >= count) return;
    uint channel = take(&pixel, vectors) * WIDTH;
    uint image = pixel, x = quotient(take(&image, out_width), factor), y = quotient(take(&image, out_height), factor);
    vec value = 0.0f;
    if (y < in_height && x < in_width) value = scale * LOAD(in, (image * in_height + y) * in_width + x, channel);
    if (accumulate) value += LOAD(out, pixel, channel);
    STORE(out, pixel, channel, value);
}

// compute.Downsample.
kernel void sum_blocks(TENSOR(in), TENSOR(out), uint count, divisor vectors, uint in_height, uint in_width,
                       divisor out_height, divisor out_width, divisor factor, float scale, int accumulate) {
    uint pixel = get_global_id(0);
    if (pixel >= count) return;
    uint channel = take(&pixel, vectors) * WIDTH;
    uint image = pixel, left = take(&image, out_width) * factor.value, top = take(&image, out_height) * factor.value;
    vec sum = 0.0f;
    for (uint y = top; y < min(top + factor.value, in_height); y++) {
        for (uint x = left; x < min(left + factor.value, in_width); x++) sum += LOAD(in, (image * in_height + y) * in_width + x, channel);
    }
    sum *= scale;
    if (accumulate) sum += LOAD(out, pixel, channel);
    STORE(out, pixel, channel, sum);
}
