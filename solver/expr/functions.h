/* The functions of the expression language, defined once for the tree walk, the vector loops and the GPU. */
#ifndef BELLMAN_FUNCTIONS_H
#define BELLMAN_FUNCTIONS_H

#include "solver/expr/variables.h"

SHARED bool is_log_utility(double gamma) { return fabs(gamma - 1) < 1e-9; }

/* fabs keeps -0 from turning the sign of an infinity. */
SHARED double crra(double c, double gamma) {
    if (c < 0)
        return -INFINITY;
    return is_log_utility(gamma) ? log(c) : pow(fabs(c), 1 - gamma) / (1 - gamma);
}

/* A negative number has no fractional power, though pow gives -inf one. */
SHARED double real_power(double x, double y) { return x == -INFINITY && y != floor(y) ? x - x : pow(x, y); }

/* Unlike fmin and fmax these pass NaN on, so that a faulty reward cannot hide behind one. */
SHARED double lesser(double a, double b) { return a < b || a != a ? a : b; }
SHARED double greater(double a, double b) { return a > b || a != a ? a : b; }

/* NaN is neither true nor false, so it is passed on, unless the other operand settles the matter. */
SHARED double both(double a, double b) { return ((a == 0) | (b == 0)) ? 0 : a != a ? a : b != b ? b : 1; }
SHARED double either(double a, double b) { return ((fabs(a) > 0) | (fabs(b) > 0)) ? 1 : a != a ? a : b != b ? b : 0; }

/* The remainder has the sign of the divisor, so that a cycle goes on below 0. */
SHARED double modulo(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest + 0.0;
}

/* A list starts with its numbers of rows and of columns. */
enum { LIST_ROWS, LIST_COLUMNS, LIST_ENTRIES };

/* NaN unless both indices are whole and in range. */
SHARED double list_item(const double *list, double row, double column) {
    bool found = row >= 0 && row < list[LIST_ROWS] && row == floor(row) && column >= 0 && column < list[LIST_COLUMNS] &&
                 column == floor(column);
    return found ? list[LIST_ENTRIES + (int64_t)(row * list[LIST_COLUMNS] + column)] : INFINITY - INFINITY;
}

/* The point of a rising first row that starts x's interval; past an end, the nearest interval's. */
SHARED int32_t list_below(const double *list, double x) {
    int32_t below = 0;
    for (int32_t width = (int32_t)list[LIST_COLUMNS] - 1; width > 1; width -= width / 2)
        below += list[LIST_ENTRIES + below + width / 2] <= x ? width / 2 : 0;
    return below;
}

/* Through two rows, the rising xs and the ys, and level beyond their ends. */
SHARED double list_interp(const double *list, double x) {
    int32_t n = (int32_t)list[LIST_COLUMNS];
    const double *xs = list + LIST_ENTRIES, *ys = xs + n;
    if (!(x > xs[0] && x < xs[n - 1]))
        return x != x ? x : ys[x <= xs[0] ? 0 : n - 1];
    int32_t below = list_below(list, x);
    return ys[below] + (ys[below + 1] - ys[below]) * ((x - xs[below]) / (xs[below + 1] - xs[below]));
}

SHARED double list_tilt(const double *list, double x) {
    int32_t n = (int32_t)list[LIST_COLUMNS], below = list_below(list, x);
    const double *xs = list + LIST_ENTRIES, *ys = xs + n;
    return x >= xs[0] && x < xs[n - 1] ? (ys[below + 1] - ys[below]) / (xs[below + 1] - xs[below]) : 0;
}

/* How far x lies along an interval. Within rounding of a point it is that point, so that a neighbour, which may be
 * doomed, is not risked. */
SHARED double share_between(double x, double low, double high) {
    const double share = (x - low) / (high - low), near = 1e-10;
    return fabs(share) <= near ? 0 : fabs(share - 1) <= near ? 1 : share;
}

/* The same of a grid's interval: below 0 or above 1 past an end. */
SHARED double grid_share(const double *list, double x, double below) {
    const double *point = list + LIST_ENTRIES + (int32_t)below;
    return list[LIST_COLUMNS] > 1 ? share_between(x, point[0], point[1]) : x != x ? x : 0;
}

/* The mean of the lottery that stands for x. */
SHARED double grid_held(const double *list, double x, double below, double share) {
    return share <= 0 || share >= 1 ? list[LIST_ENTRIES + (int32_t)below + (share >= 1)] : x;
}

/* X(name, formula in `list` and the operands a, b and c) */
#define LIST_FUNCTIONS(X)                                                                                              \
    X(ITEM, list_item(list, a, b))                                                                                     \
    X(INTERP, list_interp(list, a))                                                                                    \
    X(TILT, list_tilt(list, a))                                                                                        \
    X(BELOW, list_below(list, a))                                                                                      \
    X(SHARE, grid_share(list, a, b))                                                                                   \
    X(HELD, grid_held(list, a, b, c))

/* x^(halves / 2) by products, a root and a division. Callers pass a constant, so the branches fold away. */
SHARED double half_power(double x, int halves) {
    int magnitude = halves < 0 ? -halves : halves;
    double power = magnitude & 1 ? sqrt(x) : 1, square = x;
#ifdef __CUDACC__
    if (halves == -1)
        return rsqrt(x);
#endif
    power = magnitude & 2 ? power * square : power;
    square *= square;
    power = magnitude & 4 ? power * square : power;
    square *= square;
    power = magnitude & 8 ? power * square : power;
    return halves < 0 ? 1 / power : power;
}

SHARED double half_utility(double c, int halves, double scale) {
    double utility = half_power(fabs(c), halves) * scale;
    return c < 0 ? -INFINITY : utility;
}

enum { MOST_HALVES = 15 };

/* X(name, formula in the operands a, b and c) */
#define PURE_FUNCTIONS(X)                                                                                              \
    X(NEG, -a)                                                                                                         \
    X(NOT, a == 0 ? 1.0 : a != a ? a : 0.0)                                                                            \
    X(ABS, fabs(a))                                                                                                    \
    X(EXP, exp(a))                                                                                                     \
    X(LOG, log(a))                                                                                                     \
    X(SQRT, sqrt(a))                                                                                                   \
    X(FLOOR, floor(a))                                                                                                 \
    X(ROUND, round(a))                                                                                                 \
    X(NORMCDF, erfc(a * -0.7071067811865476) / 2)                                                                      \
    X(ADD, a + b)                                                                                                      \
    X(SUB, a - b)                                                                                                      \
    X(MUL, (a * b))                                                                                                    \
    X(DIV, a / b)                                                                                                      \
    X(POW, real_power(a, b))                                                                                           \
    X(CRRA, crra(a, b))                                                                                                \
    X(MIN, lesser(a, b))                                                                                               \
    X(MAX, greater(a, b))                                                                                              \
    X(MOD, modulo(a, b))                                                                                               \
    X(LT, a < b ? 1.0 : 0.0)                                                                                           \
    X(LE, a <= b ? 1.0 : 0.0)                                                                                          \
    X(GT, a > b ? 1.0 : 0.0)                                                                                           \
    X(GE, a >= b ? 1.0 : 0.0)                                                                                          \
    X(EQ, a == b ? 1.0 : 0.0)                                                                                          \
    X(NE, a != b ? 1.0 : 0.0)                                                                                          \
    X(AND, both(a, b))                                                                                                 \
    X(OR, either(a, b))                                                                                                \
    X(IF, a == 0 ? c : a != a ? a : b)                                                                                 \
    X(SNAP, fabs(a - b) < 2e-15 * c ? b : a)

#endif
