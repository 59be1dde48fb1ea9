#include "solver/solve/simulation/economy.h"

#include "solver/solve/simulation/philox.h"

/* The first item whose cumulative weight passes `uniform` of the total, so never one of weight 0. */
static int64_t draw(const double *cumulative, int64_t count, double uniform) {
    double target = uniform * cumulative[count - 1];
    int64_t first = 0;
    for (; count > 1; count -= count / 2)
        first += cumulative[first + count / 2 - 1] <= target ? count / 2 : 0;
    return first;
}

int64_t economy_start(const Economy *economy, uint64_t seed, int64_t agent) {
    return draw(economy->start, economy->count, philox_uniform(seed, agent, 0, 0));
}

static int64_t sample_policy(const Economy *economy, int64_t point) {
    int64_t row_length = economy->shocks ? economy->stride[economy->shocks - 1] : economy->count;
    return point - point % row_length + economy->next[point];
}

static int64_t sample_chains(const Economy *economy, uint64_t seed, int64_t agent, int64_t period, int64_t point) {
    for (int s = 0; s < economy->shocks; s++) {
        int64_t n = economy->size[s], node = economy_index(economy, s, point);
        point += economy->stride[s] *
                 (draw(economy->cumulative[s] + node * n, n, philox_uniform(seed, agent, period, s)) - node);
    }
    return point;
}

int64_t economy_step(const Economy *economy, uint64_t seed, int64_t agent, int64_t period, int64_t point) {
    for (int s = 0; s < economy->stages.count; s++) {
        Opcode link = economy->stages.stage[s]->link;
        if (link == DO_FOLLOW)
            point = sample_policy(economy, point);
        else if (link == DO_EXPECT)
            point = sample_chains(economy, seed, agent, period, point);
    }
    return point + (economy->ages ? economy->count : 0);
}
