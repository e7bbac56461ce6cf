// Rounds weights as compute.Levels says, for conv_levels.cl. A work-group makes one column of the product.
//
//   packed    [column][tap][padded channel], signed bytes; the columns are padded to 64
//   units     [filter], then for each filter the sum that an input of zeros gives
//   borders   [class][column], the part of that sum which the taps outside the input would have added
//
// levels has the gains' inverses, then the zeros. A class is the taps inside: first and end row, first and end column.
#include "conv_columns.cl"
#include "team.cl"

#if PTX
INLINE float exact_quotient(float a, float b) {
    asm("div.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#else
INLINE float exact_quotient(float a, float b) { return a / b; }
#endif

#pragma OPENCL FP_CONTRACT OFF

kernel GROUP_SIZE(GROUP) void level_weights(TENSOR(weights), global char *packed, VECTOR(units), global int *borders, ulong borders_offset,
        global const float *levels, global const int4 *classes, int class_count, int filters, int taps, int taps_across, int channels, int padded) {
    local float shared[GROUP];
    const int column = get_group_id(0), filter = filter_in(column), item = get_local_id(0), count = taps * padded;
#define LEVELED(i) (filter < filters && (i) % padded < channels ? LOAD1(weights, filter * taps + (i) / padded, (i) % padded) * levels[(i) % padded] : 0.0f)
    float largest = 0.0f;
    for (int i = 2 * item; i < count; i += 2 * GROUP) {
        float even = LEVELED(i), odd = LEVELED(i + 1);
        largest = fmax(fmax(largest, fabs(even + odd)), fmax(fabs(even), fabs(odd)));
    }
    const float unit = fmax(exact_quotient(team_max(shared, largest, GROUP), 127.0f), 1e-30f), per_unit = exact_quotient(1.0f, unit);
    packed += (size_t)column * count;
    for (int i = item; i < count; i += GROUP) packed[i] = convert_char_sat_rte(LEVELED(i) * per_unit);

    // One more class has no tap inside.
    for (int k = 0; k <= class_count; k++) {
        const int4 inside = k < class_count ? classes[k] : (int4)(0);
        int sum = 0;
        for (int i = item; i < count; i += GROUP) {
            int y = i / padded / taps_across, x = i / padded % taps_across;
            if (i % padded < channels && (y < inside.x || y >= inside.y || x < inside.z || x >= inside.w)) sum += packed[i] * (int)levels[channels + i % padded];
        }
        const float total = team_sum(shared, sum, GROUP);
        if (item == 0 && k < class_count) borders[borders_offset + k * get_num_groups(0) + column] = total;
        if (item == 0 && k == class_count && filter < filters) units[units_offset + filter] = unit, units[units_offset + filters + filter] = total;
    }
}
