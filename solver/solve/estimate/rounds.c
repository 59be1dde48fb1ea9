#include "solver/solve/estimate/rounds.h"

#include "solver/solve/estimate/sobol.h"
#include "solver/solve/simulation/philox.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)MOST_ESTIMATED <= (int)SOBOL_AXES, "each parameter needs an axis");

/* Distances in the unit cube: within the first, two searches are on one course; beyond the second, at two minima. */
static const double MERGED = 0.02, APART = 0.1;
static const double SAME_FIT = 1e-4, NO_FIT = 1e-8; /* fits that differ by less than this share, and this amount */
enum { MOST_CANDIDATES = 2000 };

static bool is_better(const Tried *tried, int64_t a, int64_t b) {
    return *tried_fit(tried, a) < (1 - SAME_FIT) * *tried_fit(tried, b) - NO_FIT;
}

static void ask_everywhere(Rounds *rounds) {
    tried_ask(&rounds->tried, rounds->guess);
    for (uint32_t draw = 0; draw < rounds->draws; draw++) {
        double place[MOST_ESTIMATED];
        for (int j = 0; j < rounds->tried.parameters; j++)
            place[j] = sobol(j, draw, philox((Philox){{(uint32_t)j}}, rounds->seed).word[0]);
        tried_ask(&rounds->tried, place);
    }
}

static void start_at(Rounds *rounds, int64_t point) {
    rounds->local[rounds->locals++] = (Local){&rounds->tried, rounds->ragged, point, .best = point};
    rounds->kind = ROUND_LOCAL;
}

static int by_fit(const void *left, const void *right, void *tried) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    double x = *tried_fit(tried, a), y = *tried_fit(tried, b);
    return x != y ? (x > y) - (x < y) : (a > b) - (a < b);
}

/* A point with a better one near it probably lies in the same basin (Rinnooy Kan and Timmer 1987). */
static Status choose_starts(Rounds *rounds, Log *log) {
    Tried *tried = &rounds->tried;
    double count = (double)tried->count, near = 0.3 * pow(4 * log1p(count) / count, 1.0 / tried->parameters);
    int64_t *order;
    NEW(&rounds->arena, order, tried->count, log);
    for (int64_t point = 0; point < tried->count; point++)
        order[point] = point;
    qsort_r(order, (size_t)tried->count, sizeof *order, by_fit, tried);
    rounds->kind = ROUND_OVER;
    for (int k = 0; k < fmin(count, MOST_CANDIDATES) && rounds->locals < rounds->starts; k++) {
        bool alone = isfinite(*tried_fit(tried, order[k]));
        for (int better = 0; better < k && alone; better++)
            alone = tried_distance(tried, order[k], order[better]) > near;
        if (alone)
            start_at(rounds, order[k]);
    }
    return OK;
}

static bool follows_another(const Rounds *rounds, const Local *local) {
    bool follows = false;
    for (const Local *other = rounds->local; other < rounds->local + rounds->locals; other++)
        follows |= *tried_fit(&rounds->tried, other->best) < *tried_fit(&rounds->tried, local->best) &&
                   tried_distance(&rounds->tried, other->best, local->best) < MERGED;
    return follows;
}

static Status search_on(Rounds *rounds, Log *log) {
    for (Local *local = rounds->local; local < rounds->local + rounds->locals; local++) {
        local->over |= follows_another(rounds, local);
        if (!local->over)
            TRY(local_go_on(local, log));
    }
    return OK;
}

static void ask_slices(Rounds *rounds) {
    Tried *tried = &rounds->tried;
    text_free(&rounds->around.asked);
    rounds->around = (Local){tried, rounds->ragged, .start = tried_best(tried)};
    rounds->kind = ROUND_AROUND;
    for (int j = 0; j < tried->parameters; j++)
        for (int k = 0; k < SLICE_POINTS; k++) {
            double place[MOST_ESTIMATED];
            memcpy(place, tried_place(tried, rounds->around.start), (size_t)tried->parameters * sizeof *place);
            place[j] = k / (SLICE_POINTS - 1.0);
            rounds->slice[j][k] = tried_ask(tried, place);
        }
}

/* A slice may have found a better basin. */
static void conclude(Rounds *rounds) {
    const Tried *tried = &rounds->tried;
    rounds->best = tried_best(tried), rounds->rival = -1;
    if (is_better(tried, rounds->best, rounds->around.start) && rounds->retries++ < MOST_RETRIES) {
        start_at(rounds, rounds->best);
        return;
    }
    rounds->kind = ROUND_OVER, rounds->tired = true;
    for (const Local *local = rounds->local; local < rounds->local + rounds->locals; local++) {
        bool equal = !is_better(tried, rounds->best, local->best);
        rounds->tired &= local->tired || !equal;
        rounds->rival = equal && tried_distance(tried, rounds->best, local->best) > APART ? local->best : rounds->rival;
    }
    rounds->tired &= !rounds->ragged;
}

Status rounds_next(Rounds *rounds, Log *log) {
    Tried *tried = &rounds->tried;
    tried->solved = tried->count;
    if (rounds->kind == ROUND_NONE) {
        NEW(&rounds->arena, rounds->slope, tried->parameters * tried->targets, log);
        ask_everywhere(rounds);
        rounds->kind = ROUND_GLOBAL;
    } else if (rounds->kind == ROUND_GLOBAL) {
        TRY(choose_starts(rounds, log));
    }
    while (tried->count == tried->solved && rounds->kind != ROUND_OVER && !tried->numbers.failed &&
           !rounds->around.asked.failed) {
        if (rounds->kind == ROUND_LOCAL)
            TRY(search_on(rounds, log));
        if (rounds->kind == ROUND_LOCAL && tried->count == tried->solved)
            ask_slices(rounds);
        if (rounds->kind == ROUND_AROUND && local_slopes(&rounds->around, rounds->slope) &&
            tried->count == tried->solved)
            conclude(rounds);
    }
    return tried->numbers.failed || rounds->around.asked.failed ? OUT_OF_MEMORY(log) : OK;
}

void rounds_free(Rounds *rounds) {
    for (int k = 0; k < rounds->locals; k++)
        text_free(&rounds->local[k].asked);
    text_free(&rounds->around.asked);
    text_free(&rounds->tried.numbers);
    arena_free(&rounds->arena);
}
