/* The outcomes of an action. In each draw, every state that has a law goes to one of two points. A corner says which,
 * with a bit for each law, and its chance is the product of theirs. */
#ifndef BELLMAN_OUTCOMES_H
#define BELLMAN_OUTCOMES_H

#include "solver/kernel/workspace.h"

/* How far the chosen next states lie into a row. */
SHARED int32_t chosen_offset(const GridShape *shape, int32_t next) {
    int32_t offset = 0, step = 1;
    ROLLED
    for (int x = shape->states - 1; x >= 0; step *= shape->size[STATE + x--])
        if (!(shape->laws >> x & 1)) {
            offset += next % shape->size[NEXT + x] * step;
            next /= shape->size[NEXT + x];
        }
    return offset;
}

/* How far apart the states of neighbouring points of a variable lie; 0 on an axis that has no neighbours. */
SHARED int32_t law_step(const GridShape *shape, int state) {
    return shape->size[STATE + state] > 1 ? axis_step(shape, state) : 0;
}

SHARED int32_t foreseen_step(const GridShape *shape, int shock) {
    return shape->size[SHOCK + shock] > 1 ? shock_step(shape, shock) * shape->nx : 0;
}

/* Where a program has the k-th of a Cohort's terms. */
SHARED int term_output(uint32_t laws, int k) {
    for (; laws; laws &= laws - 1)
        k += 2;
    return OUTPUT_LAWS + k;
}

/* A draw that cannot happen may have a next value of NaN. */
SHARED double corner_chance(double chance, double share, bool upper) {
    return chance == 0 ? 0 : chance * (upper ? share : 1 - share);
}

SHARED double outcome_weight(double chance, double discount) { return chance == 0 ? 0 : chance * discount; }

/* Doom counts whatever the discount. */
SHARED double outcome_value(double chance, double discount, double w) {
    return chance == 0 ? 0 : w == -INFINITY ? w * chance : chance * discount * w;
}

/* The expected reward so far, after one more draw. */
SHARED double add_reward(const Workspace *work, double sum, double chance, double reward) {
    return work->future.uncertain_reward ? sum + outcome_weight(chance, reward) : reward;
}

/* The future of a choice that is ruled out may be NaN. */
SHARED double with_future(double reward, double future) { return reward == -INFINITY ? reward : reward + future; }

SHARED void keep_outcome(const Future *future, int64_t at, int32_t target, double weight, bool single) {
    future->target[at] = target;
    store_real(future->weight, at, weight, single);
}

/* One recorded outcome's part in a state's value. */
SHARED double kept_value(double weight, double w) { return weight == 0 ? 0 : weight * w; }

enum { LONGEST_PLAIN_SUM = 8 };

SHARED double sparse_row(const Sparse *matrix, const double *in, int64_t row) {
    int64_t entry = matrix->start[row], end = matrix->start[row + 1];
    Total total = {0, 0};
    if (end - entry <= LONGEST_PLAIN_SUM) {
        for (int64_t at = entry; at < end; at++)
            total.sum += matrix->weight[at] * in[matrix->column[at]];
        if (total.sum == total.sum)
            return total.sum;
        total.sum = 0;
    }
    bool doomed = false; /* -inf would turn the compensation to NaN */
    for (; entry < end; entry++) {
        double x = in[matrix->column[entry]];
        doomed |= x == -INFINITY;
        total_add(&total, matrix->weight[entry] * x);
    }
    return doomed ? -INFINITY : total.sum;
}

#endif
