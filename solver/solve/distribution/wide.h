/* Numbers that are not negative and never underflow. Mass behind a barrier of a thousand unlikely steps is far below
 * any double, and still decides how two basins share the rest. */
#ifndef BELLMAN_WIDE_H
#define BELLMAN_WIDE_H

#include "solver/base/portable.h"

/* digits * 2^(256 * scale), with digits 0 or from 2^-128 to 2^128. */
typedef struct {
    double digits;
    int64_t scale;
} Wide;

SHARED Wide wide_scaled(double digits, int64_t scale) {
    for (; digits >= 0x1p128; scale++)
        digits *= 0x1p-256;
    for (; digits < 0x1p-128 && digits > 0; scale--)
        digits *= 0x1p256;
    return (Wide){digits, scale};
}

SHARED Wide wide_of(double x) { return wide_scaled(x, 0); }
SHARED Wide wide_times(Wide a, Wide b) { return wide_scaled(a.digits * b.digits, a.scale + b.scale); }
SHARED Wide wide_over(Wide a, Wide b) { return wide_scaled(a.digits / b.digits, a.scale - b.scale); }

SHARED Wide wide_plus(Wide a, Wide b) {
    if (a.digits == 0 || (b.digits > 0 && b.scale > a.scale)) {
        Wide smaller = a;
        a = b, b = smaller;
    }
    return wide_scaled(a.digits + (a.scale == b.scale       ? b.digits
                                   : a.scale == b.scale + 1 ? b.digits * 0x1p-256
                                                            : 0),
                       a.scale);
}

SHARED int64_t wide_bits(Wide a) { return ilogb(a.digits) + 256 * a.scale; }
SHARED double wide_log2(Wide a) { return log2(a.digits) + 256 * (double)a.scale; }

/* a / total, where that is at most 1. */
SHARED double wide_share(Wide a, Wide total) {
    Wide share = wide_over(a, total);
    return !share.scale ? share.digits : share.scale < -5 ? 0 : ldexp(share.digits, 256 * (int)share.scale);
}

#endif
