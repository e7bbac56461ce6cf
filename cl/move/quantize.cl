// compute.Quantize. A work-item takes WIDTH channels of PIXELS pixels. levels has the gains, then the zeros.
#include "levels.cl"

kernel void quantize(TENSOR(in), TENSOR(out), global const vec *levels, uint pixels, divisor vectors) {
    uint pixel = get_global_id(0), vector = take(&pixel, vectors), channel = vector * WIDTH;
    pixel *= PIXELS;
    if (pixel >= pixels) return;
    vec gain = levels[vector], zero = levels[vectors.value + vector], values[PIXELS];
    FOR(i, PIXELS) values[i] = fma(LOAD(in, min(pixel + i, pixels - 1), channel), gain, zero);
    FOR(i, PIXELS) if (pixel + i < pixels) {
#if WIDTH == 8
        *(global uint2 *)AT(out, pixel + i, channel) = (uint2)(pack_levels(values[i].lo), pack_levels(values[i].hi));
#elif WIDTH == 4
        *(global uint *)AT(out, pixel + i, channel) = pack_levels(values[i]);
#else
        *AT(out, pixel + i, channel) = pack_levels((float4)(values[i]));
#endif
    }
}
