#include "output/view/sample.h"

#include "output/view/figure.h"

int64_t sample_index(int64_t size, int count, int i) {
    return i == count - 1 ? size - 1 : llround((double)(size - 1) * i / (count - 1));
}

Status sample_line(Reader *reader, const Column *column, int64_t first, int64_t stride, int64_t size, int count,
                   double *numbers) {
    int64_t positions[MOST_SAMPLES];
    for (int i = 0; i < count; i++)
        positions[i] = first + stride * sample_index(size, count, i);
    return reader_pick(reader, column, positions, count, numbers);
}

Status sample_axis(Reader *reader, const Column *scale, int count, double *numbers) {
    return sample_line(reader, scale, 0, 1, column_items(scale), count, numbers);
}

Status sample_spread(Reader *reader, const Column *column, int64_t first, int64_t count, Spread *spread) {
    double slab[SLAB], low = INFINITY, high = -INFINITY, sum = 0, finite = 0;
    for (int64_t done = 0; done < count; done += SLAB) {
        int length = at_most(count - done, SLAB);
        TRY(reader_get(reader, column, first + done, length, TYPE_F64, slab));
        for (int i = 0; i < length; i++)
            if (isfinite(slab[i])) {
                low = slab[i] < low ? slab[i] : low;
                high = slab[i] > high ? slab[i] : high;
                sum += slab[i];
                finite++;
            }
    }
    *spread = finite ? (Spread){low, high, sum / finite} : (Spread){NAN, NAN, NAN};
    return OK;
}
