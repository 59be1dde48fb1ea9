/* The tables of forecasts, for choices on grids. A table's points are the shock nodes, by `inner` more each. */
#ifndef BELLMAN_PRICES_H
#define BELLMAN_PRICES_H

#include "solver/kernel/workspace.h"

/* Where the points lead. Those that differ only in what no law of motion reads share a row of the lottery, whose
 * targets they shift. Point (z, i) has the sums of the entries z and nz + i of `row`, and of `shift`. */
typedef struct {
    Sparse lottery;
    const int32_t *row, *shift;
    int32_t nz, inner;
} Leads;

/* What a back end needs to make the tables by itself, where each x is a function of the state and the action. */
typedef struct Prices {
    Leads leads;
    double *table[MOST_FORECASTS];
    const double *operand[MOST_FORECASTS]; /* each x, over the variables that it uses */
    const int32_t *place[MOST_FORECASTS];  /* in that, as a sum: by z, by x, by `next` and by `choice`, end to end */
} Prices;

/* The sum is plain, so that it passes infinities on. */
SHARED double mean_ahead(const Leads *leads, const double *values, int32_t z, int32_t i) {
    const int32_t row = leads->row[z] + leads->row[leads->nz + i];
    double sum = 0;
    values += leads->shift[z] + leads->shift[leads->nz + i];
    for (int64_t entry = leads->lottery.start[row], end = leads->lottery.start[row + 1]; entry < end; entry++)
        sum += leads->lottery.weight[entry] * values[leads->lottery.column[entry]];
    return sum;
}

/* DO_OPERAND at one state. */
SHARED double operand_at(const Workspace *work, int k, int32_t z, int32_t x) {
    const GridShape *shape = &work->shape;
    const int64_t state = (int64_t)z * shape->nx + x;
    const int32_t *by_z = work->prices->place[k], *by_x = by_z + shape->nz, *by_next = by_x + shape->nx;
    const int32_t next = work->next[state], choice = work->choice ? work->choice[state] : 0;
    return next < 0 ? 0 : work->prices->operand[k][by_z[z] + by_x[x] + by_next[next] + by_next[shape->nn + choice]];
}

/* DO_FORECAST at one point. Gives how far that has moved. */
SHARED double reprice(const Prices *prices, int k, const double *mean, double discount, int32_t z, int32_t i) {
    double *entry = prices->table[k] + (int64_t)z * prices->leads.inner + i, old = *entry;
    return fabs((*entry = mean_ahead(&prices->leads, mean, z, i) / discount) - old);
}

#endif
