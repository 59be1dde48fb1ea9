#include "solver/solve/estimate/rounds.h"

#include "solver/solve/estimate/sobol.h"
#include "solver/solve/simulation/philox.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)MOST_ESTIMATED <= (int)SOBOL_AXES, "each parameter needs an axis");

/* Distances in the unit cube: within the first, two searches are on one course; beyond the second, at two minima. */
static const double MERGED = 0.02, APART = 0.1;
static const double SAME_FIT = 1e-4, NO_FIT = 1e-8; /* fits that differ by less than this share, and this amount */
static const double FIRST_CLOUD = 0.2, SHRINKING = 0.3;
enum { MOST_CANDIDATES = 2000, CLOUDS = 6, CLOUD_A_PARAMETER = 16 };

bool rounds_is_better(const Rounds *rounds, int64_t a, int64_t b) {
    const Tried *tried = &rounds->tried;
    return *tried_fit(tried, a) < (1 - SAME_FIT) * *tried_fit(tried, b) - NO_FIT;
}

/* Fills the part of the box that is within `reach` of a point. */
static void ask_cloud(Rounds *rounds, int64_t centre, double reach, int64_t draws) {
    uint32_t cloud = (uint32_t)rounds->clouds;
    for (uint32_t draw = 0; draw < draws && !rounds->tried.numbers.failed; draw++) {
        double place[MOST_ESTIMATED];
        for (int j = 0; j < rounds->tried.parameters; j++) {
            double x = tried_place(&rounds->tried, centre)[j], low = within_box(x - reach),
                   high = within_box(x + reach);
            place[j] =
                low + (high - low) * sobol(j, draw, philox((Philox){{(uint32_t)j, cloud}}, rounds->seed).word[0]);
        }
        tried_ask(&rounds->tried, place);
    }
}

static void start_at(Rounds *rounds, int64_t point) {
    rounds->local[rounds->locals++] = (Local){{&rounds->tried, .start = point}, rounds->ragged, .best = point};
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
    rounds->around = (Calls){tried, .start = tried_best(tried)};
    rounds->kind = ROUND_AROUND;
    for (int j = 0; j < tried->parameters; j++)
        for (int k = 0; k < SLICE_POINTS; k++) {
            double place[MOST_ESTIMATED];
            memcpy(place, tried_place(tried, rounds->around.start), (size_t)tried->parameters * sizeof *place);
            place[j] = k / (SLICE_POINTS - 1.0);
            rounds->slice[j][k] = tried_ask(tried, place);
        }
}

/* Steps can stall least squares far from the minimum, and these need no derivative. */
static void close_in(Rounds *rounds) {
    int64_t best = tried_best(&rounds->tried);
    int cloud = rounds->clouds % CLOUDS;
    if (rounds->kind == ROUND_LOCAL || cloud) {
        rounds->leader = cloud ? rounds->leader : best;
        rounds->clouds++, rounds->kind = ROUND_NEAR;
        ask_cloud(rounds, best, FIRST_CLOUD * pow(SHRINKING, cloud),
                  (int64_t)CLOUD_A_PARAMETER * rounds->tried.parameters);
    } else if (*tried_fit(&rounds->tried, best) < *tried_fit(&rounds->tried, rounds->leader) / 2 &&
               rounds->retries < MOST_RETRIES) {
        rounds->retries++;
        start_at(rounds, best);
    } else {
        ask_slices(rounds);
    }
}

static bool find_last_slopes(Rounds *rounds) {
    rounds->around.cursor = 0;
    return slopes_find(&rounds->around, rounds->around.start, rounds->ragged ? DIFFERENCE_WIDE : DIFFERENCE_CENTRAL,
                       rounds->slope, rounds->tried.targets);
}

/* A slice may have found a better basin. */
static void conclude(Rounds *rounds) {
    const Tried *tried = &rounds->tried;
    rounds->best = tried_best(tried), rounds->rival = -1;
    if (rounds_is_better(rounds, rounds->best, rounds->around.start) && rounds->retries++ < MOST_RETRIES) {
        start_at(rounds, rounds->best);
        return;
    }
    rounds->kind = ROUND_OVER, rounds->tired = true;
    for (const Local *local = rounds->local; local < rounds->local + rounds->locals; local++) {
        bool equal = !rounds_is_better(rounds, rounds->best, local->best);
        rounds->tired &= local->tired || !equal;
        if (tried_distance(tried, rounds->best, local->best) > APART &&
            (rounds->rival < 0 || rounds_is_better(rounds, local->best, rounds->rival)))
            rounds->rival = local->best;
    }
    rounds->tired &= !rounds->ragged;
}

Status rounds_next(Rounds *rounds, Log *log) {
    Tried *tried = &rounds->tried;
    tried->solved = tried->count;
    if (rounds->kind == ROUND_NONE) {
        NEW(&rounds->arena, rounds->slope, tried->parameters * tried->targets, log);
        tried_ask(tried, rounds->guess);
        ask_cloud(rounds, 0, 1, rounds->draws);
        rounds->kind = ROUND_GLOBAL;
    } else if (rounds->kind == ROUND_GLOBAL) {
        TRY(choose_starts(rounds, log));
    }
    while (tried->count == tried->solved && rounds->kind != ROUND_OVER && !tried->numbers.failed &&
           !rounds->around.asked.failed) {
        if (rounds->kind == ROUND_LOCAL)
            TRY(search_on(rounds, log));
        if ((rounds->kind == ROUND_LOCAL || rounds->kind == ROUND_NEAR) && tried->count == tried->solved)
            (rounds->ragged ? close_in : ask_slices)(rounds);
        if (rounds->kind == ROUND_AROUND && find_last_slopes(rounds) && tried->count == tried->solved)
            conclude(rounds);
    }
    return tried->numbers.failed || rounds->around.asked.failed ? OUT_OF_MEMORY(log) : OK;
}

void rounds_free(Rounds *rounds) {
    for (int k = 0; k < rounds->locals; k++)
        text_free(&rounds->local[k].calls.asked);
    text_free(&rounds->around.asked);
    text_free(&rounds->tried.numbers);
    arena_free(&rounds->arena);
}
