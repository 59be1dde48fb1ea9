#include "solver/solve/estimate/slopes.h"

#include <string.h>

/* By kind: the first step and the longest, as shares of the box; and the bend that is slight enough. */
static const struct {
    double first, longest, slight;
} STEPS[] = {{1e-5, 1e-3, INFINITY}, {1e-3, 5e-3, 0.01}, {0.02, 0.33, 0.05}};
static const double SHORTEST = 1e-7, FACTOR = 4;

/* One parameter's search for its step. */
typedef struct {
    double step, factor;    /* to be tried; what leads to the next */
    double best_step, bend; /* the least bend so far. It is infinite if nothing has moved. */
    int idle;               /* steps tried since that */
    bool done;
    int64_t point[2];
} Straddle;

/* On either side or, near a side of the box, both on the other. A forward difference needs one. */
static bool ask_around(Calls *calls, int64_t centre, int j, bool single, Straddle *probe) {
    double place[MOST_ESTIMATED], step = probe->step;
    memcpy(place, tried_place(calls->tried, centre), (size_t)calls->tried->parameters * sizeof *place);
    double x = place[j], moves[] = {x + step <= 1 ? step : -step, x - step < 0   ? 2 * step
                                                                  : x + step > 1 ? -2 * step
                                                                                 : -step};
    for (int k = 0; k < 2; k++) {
        place[j] = within_box(x + moves[k]);
        probe->point[k] = k && single ? centre : calls_ask(calls, place);
    }
    return tried_knows(calls->tried, probe->point[0]) && tried_knows(calls->tried, probe->point[1]);
}

/* Gives how much the slopes to the two points differ, as a share of their sum. Unless `slope` is NULL, it gets that of
 * the parabola through all three. A point that could not be solved leaves the other alone. */
static double take_difference(const Tried *tried, int64_t centre, const int64_t *point, int j, double *slope) {
    double move[2], apart = 0, together = 0;
    for (int k = 0; k < 2; k++)
        move[k] =
            isfinite(*tried_fit(tried, point[k])) ? tried_place(tried, point[k])[j] - tried_place(tried, centre)[j] : 0;
    int a = move[0] == 0, b = move[1] != 0 && move[1] != move[0];
    for (int i = 0; i < tried->targets && move[a] != 0; i++) {
        double own = tried_miss(tried, centre)[i];
        double first = (tried_miss(tried, point[a])[i] - own) / move[a],
               second = (tried_miss(tried, point[b])[i] - own) / move[b];
        apart = hypot(apart, first - second), together = hypot(together, first + second);
        if (slope)
            slope[i] = a == b ? first : (first * move[1] - second * move[0]) / (move[1] - move[0]);
    }
    return together == 0 ? INFINITY : a == b ? 1 : apart / together;
}

/* A bend that shorter steps lessen is curvature, and one that they worsen is noise, which longer ones may span. Strong
 * curvature yields only after a few; but below a ragged moment's steps lie straight stretches that would mislead. */
static void choose_next(Straddle *probe, Difference kind, double bend) {
    bool better = bend < probe->bend, shortens = probe->factor < 1;
    bool hopeful =
        kind == DIFFERENCE_WIDE ? probe->bend < 0.5 && bend < 1.5 * probe->bend : isfinite(bend) && probe->idle < 2;
    probe->idle = better ? 0 : probe->idle + 1;
    probe->best_step = better ? probe->step : probe->best_step, probe->bend = fmin(probe->bend, bend);
    bool goes_on = better || (shortens ? hopeful : isinf(probe->bend));
    bool turns = shortens && !goes_on && probe->best_step == STEPS[kind].first;
    probe->factor = turns ? FACTOR : probe->factor;
    probe->step = (turns ? STEPS[kind].first : probe->step) * probe->factor;
    probe->done = probe->bend < STEPS[kind].slight || !(goes_on || turns) || probe->step < SHORTEST ||
                  probe->step > STEPS[kind].longest;
}

bool slopes_find(Calls *calls, int64_t centre, Difference kind, double *slope, int pitch) {
    const Tried *tried = calls->tried;
    Straddle probe[MOST_ESTIMATED];
    memset(slope, 0, (size_t)tried->parameters * (size_t)pitch * sizeof *slope);
    for (int j = 0; j < tried->parameters; j++)
        probe[j] = (Straddle){STEPS[kind].first, 1 / FACTOR, STEPS[kind].first, .bend = INFINITY};
    for (bool known = true, done = false, single = kind == DIFFERENCE_FORWARD; !done; single = false) {
        for (int j = 0; j < tried->parameters; j++)
            known &= probe[j].done || ask_around(calls, centre, j, single, &probe[j]);
        if (!known)
            return false;
        done = true;
        for (int j = 0; j < tried->parameters; j++) {
            if (probe[j].done)
                continue;
            double bend = take_difference(tried, centre, probe[j].point, j, NULL);
            if (bend < probe[j].bend)
                take_difference(tried, centre, probe[j].point, j, slope + (int64_t)j * pitch);
            choose_next(&probe[j], kind, bend);
            done &= probe[j].done;
        }
    }
    return true;
}
