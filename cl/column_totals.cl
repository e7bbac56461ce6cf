// Adds up the rows of pairs that work-groups of an earlier launch left, and finishes each channel.
#include "columns.cl"

INLINE float2 total(global const float *sums, int rows, int channels, local float *shared, int lane_bits, column c) {
    global const float2 *pairs = (global const float2 *)sums + min(c.channel, channels - 1);
    float2 sum = 0.0f;
    for (int row = c.first_pixel; row < rows; row += 4 * c.pixel_step) {
        UNROLL for (int i = 0; i < 4; i++) {
            int at = row + i * c.pixel_step;
            sum += at < rows ? pairs[at * channels] : (float2)(0.0f);
        }
    }
    float first = sum.x, second = sum.y;
    sum_rows(shared, lane_bits, &first, &second);
    return (float2)(first, second);
}

// compute.Moments, from the sums of values and of their squares, both less a shift if there is one.
kernel GROUP_SIZE(GROUP) void finish_moments(VECTOR(sums), int rows, int channels, int lane_bits, float pixels,
        VECTOR(shift), VECTOR(mean), VECTOR(variance), VECTOR(rolling_mean), VECTOR(rolling_variance), float rate) {
    local float shared[2 * GROUP];
    column c = column_of(lane_bits);
    // Read before the sums, so that the two waits for memory overlap.
    int channel = min(c.channel, channels - 1);
    bool finishes = c.first_pixel == 0 && c.channel < channels;
    float old_mean = finishes ? VALUE(rolling_mean, channel, 0.0f) : 0.0f;
    float old_variance = finishes ? VALUE(rolling_variance, channel, 0.0f) : 0.0f;
    float2 sum = total(sums + sums_offset, rows, channels, shared, lane_bits, c);
    if (!finishes) return;
    float m = sum.x / pixels, spread = sum.y - m * sum.x;
    float v = (spread < 0.0f ? 0.0f : spread) / fmax(pixels - 1.0f, 1.0f);
    m += VALUE(shift, channel, 0.0f);
    mean[mean_offset + channel] = m;
    variance[variance_offset + channel] = v;
    if (rolling_mean) rolling_mean[rolling_mean_offset + channel] = (1.0f - rate) * old_mean + rate * m;
    if (rolling_variance) rolling_variance[rolling_variance_offset + channel] = (1.0f - rate) * old_variance + rate * v;
}

// The parameters' deltas of compute.NormalizeBackward, from the sums of g and of g*(In - Mean),
// and the two corrections that the input's delta needs.
kernel GROUP_SIZE(GROUP) void finish_normalize_sums(VECTOR(sums), int rows, int channels, int lane_bits, float pixels,
        VECTOR(variance), VECTOR(scale_delta), VECTOR(bias_delta), VECTOR(corrections), int accumulate) {
    local float shared[2 * GROUP];
    column c = column_of(lane_bits);
    int channel = min(c.channel, channels - 1);
    float inverse = variance ? rsqrt(variance[variance_offset + channel] + EPSILON) : 1.0f;
    float2 sum = total(sums + sums_offset, rows, channels, shared, lane_bits, c);
    if (c.first_pixel != 0 || c.channel >= channels) return;
    if (bias_delta) bias_delta[bias_delta_offset + channel] = sum.x + (accumulate ? bias_delta[bias_delta_offset + channel] : 0.0f);
    if (scale_delta)
        scale_delta[scale_delta_offset + channel] = sum.y * inverse + (accumulate ? scale_delta[scale_delta_offset + channel] : 0.0f);
    if (corrections) {
        corrections[corrections_offset + channel] = sum.x / pixels;
        corrections[corrections_offset + channels + channel] = sum.y * inverse * inverse / pixels;
    }
}

// compute.Fold.
kernel void fold(int channels, VECTOR(mean), VECTOR(variance), VECTOR(scale), VECTOR(bias), VECTOR(out_scale), VECTOR(out_bias)) {
    int channel = get_global_id(0);
    if (channel >= channels) return;
    float factor = VALUE(scale, channel, 1.0f) / sqrt(variance[variance_offset + channel] + EPSILON);
    out_scale[out_scale_offset + channel] = factor;
    out_bias[out_bias_offset + channel] = VALUE(bias, channel, 0.0f) - mean[mean_offset + channel] * factor;
}
