/* Broyden's method (1965): Newton's steps, with slopes that each trial corrects along its own direction. */
#include "solver/solve/equilibrium/roots.h"

enum { MOST_STEPS = 60, SETBACKS = 4, RENEWALS = 3 };
static const double DIFFERENCE = 1e-4, LONGEST_STEP = 0.25, NEGLIGIBLE = 1e-9;

/* Small beside its slope too, so that a condition in tiny units is not met everywhere. */
static bool holds(const Slopes *slopes, const Point *point, double slack) {
    bool all = true;
    for (int i = 0; i < slopes->n; i++)
        all &= fabs(point->f[i]) <= slack * CONDITION_GOAL * fmin(slopes->scale[i], 1);
    return all;
}

static void correct(Slopes *slopes, const Point *from, const Point *to) {
    double move[MAX_UNKNOWNS], squares = 0;
    for (int j = 0; j < slopes->n; j++) {
        move[j] = (to->x[j] - from->x[j]) / slopes->zoom[j];
        squares += move[j] * move[j];
    }
    for (int i = 0; i < slopes->n && squares > NEGLIGIBLE * NEGLIGIBLE; i++) {
        double surprise = (to->f[i] - from->f[i]) / slopes->scale[i];
        for (int j = 0; j < slopes->n; j++)
            surprise -= slopes->of[i][j] * move[j];
        for (int j = 0; j < slopes->n; j++)
            slopes->of[i][j] += surprise * move[j] / squares;
    }
}

/* Until a few steps in a row have failed. `distance` is then how far the root seems to be. */
static Status descend(Evaluate *evaluate, void *context, double slack, Slopes *slopes, Point *point, double *distance) {
    double step[MAX_UNKNOWNS], ignored[MAX_UNKNOWNS], reach = LONGEST_STEP, last_left = 1;
    for (int steps = 0, setbacks = 0;; steps++) {
        Point trial;
        *distance = slopes_step(slopes, point, step);
        double share = fmin(1, reach / *distance);
        if (holds(slopes, point, slack) || steps == MOST_STEPS + 2 * slopes->n || setbacks == SETBACKS ||
            !(share > 0) || !slopes_move(slopes, point, step, share, &trial))
            return OK;
        TRY(evaluate(context, &trial));
        double left = slopes_step(slopes, &trial, ignored);
        bool gains = left < (1 - share / 10) * *distance || holds(slopes, &trial, slack);
        /* Slopes that have just served a far longer step better are not at fault: the trial before was rough. */
        bool noisy = slopes->n == 1 && last_left < 0.05 && left > last_left * *distance && gains;
        last_left = noisy ? 1 : left / *distance;
        if (left < 10 * *distance && !noisy)
            correct(slopes, point, &trial);
        reach = gains ? fmin(2 * reach, LONGEST_STEP) : share * *distance / 2;
        setbacks = gains ? 0 : setbacks + 1;
        if (gains)
            *point = trial;
    }
}

Status root_smooth(Evaluate *evaluate, void *context, const double *origin, double slack, Slopes *slopes, Point *point,
                   bool *met) {
    TRY(evaluate(context, point));
    *met = false;
    for (int i = 0; i < slopes->n; i++)
        if (!isfinite(point->f[i]))
            return OK;
    for (int round = 0; round <= RENEWALS && !*met; round++) {
        double distance;
        Point before = *point;
        bool renews = round || !slopes->known, moved = false;
        for (int j = 0; j < slopes->n && renews; j++)
            slopes->zoom[j] = round ? zoom_at(point->x[j], origin[j]) : 1;
        if (renews)
            TRY(slopes_estimate(slopes, evaluate, context, point, DIFFERENCE));
        TRY(descend(evaluate, context, slack, slopes, point, &distance));
        *met = holds(slopes, point, slack) || (distance <= NEGLIGIBLE && renews);
        for (int j = 0; j < slopes->n; j++)
            moved |= point->x[j] != before.x[j];
        if (renews && !moved)
            break;
    }
    return OK;
}
