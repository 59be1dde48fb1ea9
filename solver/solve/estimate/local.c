#include "solver/solve/estimate/local.h"

#include <cminpack.h>
#include <string.h>

/* Shares of the box: the steps of a forward difference, a central one, and one that must span a ragged moment's steps.
 */
static const double FORWARD = 1e-5, CENTRAL = 1e-3, WIDE = 0.02;
static const double FIT_GAIN = 1e-9, SHORTEST = 1e-6, SHORTEST_RAGGED = 1e-4, FIRST_REACH = 0.2;
enum { WIDENINGS = 2, WIDER = 4, MOST_STEPS = 50, MOST_RESTARTS = 4, WAITS = -1 };

static bool is_known(const Local *local, int64_t point) { return point >= 0 && point < local->tried->solved; }
static double within(double x) { return fmin(fmax(x, 0), 1); }

static int64_t ask(Local *local, const double *place) {
    const int64_t *asked = (const int64_t *)local->asked.data;
    size_t bytes = (size_t)local->tried->parameters * sizeof *place, count = local->asked.length / sizeof *asked;
    if (local->cursor < count)
        return asked[local->cursor++];
    int64_t point = memcmp((const void *)place, tried_place(local->tried, local->start), bytes) ? -1 : local->start;
    for (size_t k = 0; k < count && point < 0; k++)
        point = memcmp((const void *)place, tried_place(local->tried, asked[k]), bytes) ? -1 : asked[k];
    point = point < 0 ? tried_ask(local->tried, place) : point;
    if (point >= 0)
        text_append(&local->asked, (const char *)&point, sizeof point);
    local->cursor++;
    return local->asked.failed ? -1 : point;
}

static int64_t ask_beside(Local *local, int64_t centre, int j, double step) {
    double place[MOST_ESTIMATED];
    memcpy(place, tried_place(local->tried, centre), (size_t)local->tried->parameters * sizeof *place);
    place[j] = within(place[j] + step);
    return ask(local, place);
}

/* The centre stands in for a side that could not be solved. Gives whether any miss moves. */
static bool take_difference(const Tried *tried, int64_t centre, int64_t *side, int j, double *slope) {
    bool moves = false;
    for (int k = 0; k < 2; k++)
        side[k] = isfinite(*tried_fit(tried, side[k])) ? side[k] : centre;
    double apart = tried_place(tried, side[0])[j] - tried_place(tried, side[1])[j];
    for (int i = 0; i < tried->targets; i++) {
        slope[i] = apart != 0 ? (tried_miss(tried, side[0])[i] - tried_miss(tried, side[1])[i]) / apart : 0;
        moves |= slope[i] != 0;
    }
    return moves;
}

/* A difference that shows nothing is taken again, wider and on both sides. Columns lie `rows` apart. */
static bool find_slopes(Local *local, int64_t centre, bool central, double *slope, int rows) {
    const Tried *tried = local->tried;
    double step = local->ragged ? WIDE : central ? CENTRAL : FORWARD;
    bool found[MOST_ESTIMATED] = {false};
    for (int turn = 0; turn <= (local->ragged ? WIDENINGS : 1); turn++, step *= WIDER) {
        int64_t side[MOST_ESTIMATED][2] = {{0}};
        bool known = true, both = central || local->ragged || turn;
        for (int j = 0; j < tried->parameters; j++)
            for (int k = 0; k < 2 && !found[j]; k++) {
                bool wanted = both || k == (tried_place(tried, centre)[j] + step > 1);
                side[j][k] = wanted ? ask_beside(local, centre, j, k ? -step : step) : centre;
                known &= is_known(local, side[j][k]);
            }
        if (!known)
            return false;
        for (int j = 0; j < tried->parameters; j++)
            found[j] = found[j] || take_difference(tried, centre, side[j], j, slope + (int64_t)j * rows);
    }
    return true;
}

bool local_slopes(Local *local, double *slope) {
    local->cursor = 0;
    return find_slopes(local, local->start, true, slope, local->tried->targets);
}

/* MINPACK knows no bounds. A point beyond the box counts as the nearest one on it, and a parameter stays there, by a
 * column of zeros, if it lies beyond or is pressed against the side. */
static void hold_at_sides(const Local *local, int64_t point, const double *x, double *slope, int rows) {
    const Tried *tried = local->tried;
    for (int j = 0; j < tried->parameters; j++, slope += rows) {
        double rise = 0;
        for (int i = 0; i < tried->targets; i++)
            rise += slope[i] * tried_miss(tried, point)[i];
        if (x[j] < 1 || x[j] > 2 || (x[j] == 1 && rise > 0) || (x[j] == 2 && rise < 0))
            memset(slope, 0, (size_t)rows * sizeof *slope);
    }
}

/* Its x is a place plus 1, since its tolerances are relative. Rows past the targets are 0. */
static int answer(void *context, int rows, int n, const double *x, double *miss, double *slope, int pitch, int wants) {
    Local *local = context;
    const Tried *tried = local->tried;
    double place[MOST_ESTIMATED];
    for (int j = 0; j < n; j++)
        place[j] = within(x[j] - 1);
    int64_t point = ask(local, place);
    if (!is_known(local, point))
        return WAITS;
    if (wants == 2) {
        memset(slope, 0, (size_t)n * (size_t)pitch * sizeof *slope);
        if (!find_slopes(local, point, false, slope, pitch))
            return WAITS;
        hold_at_sides(local, point, x, slope, pitch);
        return 0;
    }
    bool solved = isfinite(*tried_fit(tried, point));
    for (int i = 0; i < rows; i++)
        miss[i] = i >= tried->targets ? 0
                  : solved            ? tried_miss(tried, point)[i]
                                      : 10 * sqrt(*tried_fit(tried, local->start));
    local->best = *tried_fit(tried, point) < *tried_fit(tried, local->best) ? point : local->best;
    return 0;
}

/* It starts again from the box if it has ended beyond, which frees a parameter that should come back. */
static Status search(Local *local, Arena *scratch, Log *log) {
    int n = local->tried->parameters, rows = n > local->tried->targets ? n : local->tried->targets,
        pivot[MOST_ESTIMATED];
    double x[MOST_ESTIMATED], scale[MOST_ESTIMATED], spare[4][MOST_ESTIMATED], *miss, *slope;
    NEW(scratch, miss, 2 * rows, log);
    NEW(scratch, slope, n * rows, log);
    local->best = local->start, local->cursor = 0;
    for (int turn = 0, again = true; turn <= MOST_RESTARTS && again; turn++) {
        int64_t from = local->best;
        int steps, slopes;
        for (int j = 0; j < n; j++)
            x[j] = 1 + tried_place(local->tried, from)[j], scale[j] = 1;
        int outcome = lmder(answer, local, rows, n, x, miss, slope, rows, FIT_GAIN,
                            local->ragged ? SHORTEST_RAGGED : SHORTEST, 0, MOST_STEPS, scale, 2, FIRST_REACH / sqrt(n),
                            0, &steps, &slopes, pivot, spare[0], spare[1], spare[2], spare[3], miss + rows);
        if (outcome == WAITS)
            return OK;
        again = local->tired = outcome == 5;
        for (int j = 0; j < n; j++)
            again |= (x[j] < 1 || x[j] > 2) && local->best != from;
    }
    local->over = true;
    return OK;
}

Status local_go_on(Local *local, Log *log) {
    Arena scratch = {0};
    Status status = search(local, &scratch, log);
    arena_free(&scratch);
    return local->asked.failed || local->tried->numbers.failed ? OUT_OF_MEMORY(log) : status;
}
