#include "solver/solve/estimate/local.h"

#include <cminpack.h>
#include <string.h>

static const double FIT_GAIN = 1e-9, SHORTEST = 1e-6, SHORTEST_RAGGED = 1e-5, FIRST_REACH = 0.2;
enum { MOST_STEPS = 50, MOST_RESTARTS = 4, WAITS = -1 };

/* MINPACK knows no bounds. A point beyond the box counts as the nearest one on it, and a parameter stays there, by a
 * column of zeros, if it lies beyond or is pressed against the side. */
static void hold_at_sides(const Local *local, int64_t point, const double *x, double *slope, int rows) {
    const Tried *tried = local->calls.tried;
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
    const Tried *tried = local->calls.tried;
    double place[MOST_ESTIMATED];
    for (int j = 0; j < n; j++)
        place[j] = within_box(x[j] - 1);
    int64_t point = calls_ask(&local->calls, place);
    if (!tried_knows(tried, point))
        return WAITS;
    if (wants == 2) {
        if (!slopes_find(&local->calls, point, local->ragged ? DIFFERENCE_WIDE : DIFFERENCE_FORWARD, slope, pitch))
            return WAITS;
        hold_at_sides(local, point, x, slope, pitch);
        return 0;
    }
    bool solved = isfinite(*tried_fit(tried, point));
    for (int i = 0; i < rows; i++)
        miss[i] = i >= tried->targets ? 0
                  : solved            ? tried_miss(tried, point)[i]
                                      : 10 * sqrt(*tried_fit(tried, local->calls.start));
    local->best = *tried_fit(tried, point) < *tried_fit(tried, local->best) ? point : local->best;
    return 0;
}

/* It starts again from the box if it has ended beyond, which frees a parameter that should come back. */
static Status search(Local *local, Arena *scratch, Log *log) {
    int n = local->calls.tried->parameters, rows = n > local->calls.tried->targets ? n : local->calls.tried->targets,
        pivot[MOST_ESTIMATED];
    double x[MOST_ESTIMATED], scale[MOST_ESTIMATED], spare[4][MOST_ESTIMATED], *miss, *slope;
    NEW(scratch, miss, 2 * rows, log);
    NEW(scratch, slope, n * rows, log);
    local->best = local->calls.start, local->calls.cursor = 0;
    for (int turn = 0, again = true; turn <= MOST_RESTARTS && again; turn++) {
        int64_t from = local->best;
        int steps, slopes;
        for (int j = 0; j < n; j++)
            x[j] = 1 + tried_place(local->calls.tried, from)[j], scale[j] = 1;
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
    return local->calls.asked.failed || local->calls.tried->numbers.failed ? OUT_OF_MEMORY(log) : status;
}
