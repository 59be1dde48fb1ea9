#ifndef BELLMAN_ORDER_H
#define BELLMAN_ORDER_H

/* For qsort on doubles. */
static inline int by_size(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

#endif
