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

enum { LOTTERY_STREAM = MAX_AXES, ENTRY_STREAM, TASTE_STREAM }; /* each shock has a stream of its own */

int64_t economy_option(const Economy *economy, uint64_t seed, int64_t agent, int64_t period, int64_t point) {
    if (!economy->menu || point == GONE)
        return point;
    const Menu *menu = &economy->menu[point / economy->count];
    const int64_t *start = menu->start + point % economy->count;
    return menu->before + *start +
           draw(menu->chance + *start, start[1] - *start, philox_uniform(seed, agent, period, TASTE_STREAM));
}

static int64_t sample_lottery(const Economy *economy, double uniform, int64_t point, int64_t option) {
    int64_t age = point / economy->count, state = point % economy->count;
    int64_t row = economy->menu ? option - economy->menu[age].before : state;
    const Sparse *rows = &economy->lottery[age];
    int64_t first = rows->start[row];
    int32_t target = rows->column[first + draw(rows->weight + first, rows->start[row + 1] - first, uniform)];
    return target < 0 ? GONE : point - state + target;
}

static int64_t sample_chains(const Economy *economy, uint64_t seed, int64_t agent, int64_t period, int64_t point) {
    for (int s = 0; s < economy->shocks; s++) {
        int64_t n = economy->size[s], node = economy_index(economy, s, point);
        int64_t row = node * n + (economy->age_step[s] ? point / economy->count * economy->age_step[s] : 0);
        if (economy->cumulative[s])
            point += economy->stride[s] *
                     (draw(economy->cumulative[s] + row, n, philox_uniform(seed, agent, period, s)) - node);
    }
    return point;
}

int64_t economy_step(const Economy *economy, uint64_t seed, int64_t agent, int64_t period, int64_t point,
                     bool *entered) {
    *entered = false;
    for (const Stage *stage = economy->stages.stage; stage < economy->stages.stage + economy->stages.count; stage++) {
        if (stage->link == DO_FOLLOW)
            point = sample_policy(economy, point);
        else if (stage->link == DO_AVERAGE)
            point = sample_lottery(economy, philox_uniform(seed, agent, period, LOTTERY_STREAM), point,
                                   economy_option(economy, seed, agent, period - 1, point));
        else if (stage->link == DO_EXPECT && point != GONE)
            point = sample_chains(economy, seed, agent, period, point);
        else if ((*entered = stage->transpose == DO_ENTER && point == GONE))
            point = draw(economy->entrants, economy->count, philox_uniform(seed, agent, period, ENTRY_STREAM));
    }
    return point + (economy->ages && point != GONE ? economy->count : 0);
}
