// c = a + b, one element for each work-item.
kernel void add(global const float *a, global const float *b, global float *c, int count) {
    int i = get_global_id(0);
    if (i < count) c[i] = a[i] + b[i];
}

// Each work-group sums one run of the values into totals[group]. The size of a group is a power of 2.
kernel void sum(global const int *values, global long *totals, local long *partial, int count) {
    int item = get_local_id(0), items = get_local_size(0);
    int run = (count + get_num_groups(0) - 1) / get_num_groups(0);
    int first = get_group_id(0) * run, end = min(first + run, count);

    long total = 0;
    for (int i = first + item; i < end; i += items) total += values[i];
    partial[item] = total;

    for (int active = items / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < active) partial[item] += partial[item + active];
    }
    if (item == 0) totals[get_group_id(0)] = partial[0];
}
