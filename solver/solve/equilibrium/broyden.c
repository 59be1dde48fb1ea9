/* Broyden's method (1965): Newton's steps, with slopes that each trial corrects along its own direction. */
#include "solver/solve/equilibrium/roots.h"

enum { MOST_STEPS = 60, SETBACKS = 4, RENEWALS = 3 };
static const double DIFFERENCE = 1e-4, LONGEST_STEP = 0.25, NEGLIGIBLE = 1e-9;
/* The shortest move that shows a bend above a trial's noise. What a step must leave for the next to be trusted. */
static const double TELLING_MOVE = 3e-3, SURE_GAIN = 0.2;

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

/* A market's condition is often steep beside a pole, as savings are near r = 1 / beta - 1. So one unknown's is taken
 * for a hyperbola, f(x + d) = f + slope d / (1 - bend d), through its last three points. */
static double bent(const Slopes *slopes, double move) { return fmin(fmax(1 - slopes->bend * move, 0.25), 4); }

static double chord(const Point *a, const Point *b) { return (b->f[0] - a->f[0]) / (b->x[0] - a->x[0]); }

static void fit_bend(Slopes *slopes, const Point *first, const Point *second, const Point *third) {
    double before = chord(first, second), across = chord(first, third), move = third->x[0] - second->x[0];
    if (before * across > 0 && before * chord(second, third) > 0 && fabs(move) > TELLING_MOVE * slopes->zoom[0])
        slopes->bend = (across / before - 1) / move;
}

/* Moves the hyperbola's origin. */
static void slide(Slopes *slopes, double move) {
    double factor = bent(slopes, move);
    slopes->of[0][0] /= factor * factor, slopes->bend /= factor;
}

typedef struct {
    const SmoothSearch *search;
    Slopes *slopes;
    Point *point, other; /* the best; the last one tried besides, or that itself */
    double distance;     /* how far the root seems to be */
    bool trusted;        /* the last step was not tried */
} Secants;

static void learn(Secants *descent, const Point *trial, bool gains) {
    Slopes *slopes = descent->slopes;
    const Point *point = descent->point;
    correct(slopes, point, trial);
    if (slopes->n > 1 || !(fabs(trial->x[0] - point->x[0]) > NEGLIGIBLE * slopes->zoom[0]))
        return;
    double move = trial->x[0] - point->x[0];
    slopes->bend /= bent(slopes, move);
    if (descent->other.x[0] != point->x[0] && descent->other.x[0] != trial->x[0])
        fit_bend(slopes, &descent->other, point, trial);
    slopes->of[0][0] *= bent(slopes, -move);
    if (!gains)
        slide(slopes, -move);
    descent->other = gains ? *point : *trial;
}

static bool is_short(const Secants *descent, const double *step) {
    bool all = descent->distance <= descent->search->untried;
    for (int j = 0; j < descent->slopes->n; j++)
        all &= fabs(step[j]) * descent->slopes->zoom[j] <=
               descent->search->untried * zoom_at(descent->point->x[j], descent->search->origin[j]);
    return all;
}

/* Until a few steps in a row have failed. */
static Status descend(Secants *descent) {
    const SmoothSearch *search = descent->search;
    Slopes *slopes = descent->slopes;
    Point *point = descent->point;
    double step[MAX_UNKNOWNS], ignored[MAX_UNKNOWNS], reach = LONGEST_STEP, last_left = 1;
    for (int steps = 0, setbacks = 0;; steps++) {
        Point trial;
        double distance = descent->distance = slopes_step(slopes, point, step);
        double share = fmin(1 / bent(slopes, -step[0] * slopes->zoom[0]), reach / distance);
        if (holds(slopes, point, search->slack) || steps == MOST_STEPS + 2 * slopes->n || setbacks == SETBACKS ||
            !(share > 0) || !slopes_move(slopes, point, step, share, &trial))
            return OK;
        if ((descent->trusted = last_left < SURE_GAIN && is_short(descent, step))) {
            slide(slopes, trial.x[0] - point->x[0]);
            *point = trial;
            return OK;
        }
        TRY(search->evaluate(search->context, &trial));
        double left = slopes_step(slopes, &trial, ignored);
        bool gains = left < (1 - share / 10) * distance || holds(slopes, &trial, search->slack);
        /* Slopes that have just served a far longer step better are not at fault: the trial before was rough. */
        bool noisy = slopes->n == 1 && last_left < 0.05 && left > last_left * distance && gains;
        last_left = noisy ? 1 : left / distance;
        if (left < 10 * distance && !noisy)
            learn(descent, &trial, gains);
        reach = gains ? fmin(2 * reach, LONGEST_STEP) : share * distance / 2;
        setbacks = gains ? 0 : setbacks + 1;
        if (gains)
            *point = trial;
    }
}

Status root_smooth(const SmoothSearch *search, Slopes *slopes, Point *point, bool *met) {
    TRY(search->evaluate(search->context, point));
    *met = false;
    for (int i = 0; i < slopes->n; i++)
        if (!isfinite(point->f[i]))
            return OK;
    for (int round = 0; round <= RENEWALS && !*met; round++) {
        Point before = *point;
        Secants descent = {search, slopes, point, .other = before};
        bool renews = round || !slopes->known, moved = false;
        for (int j = 0; j < slopes->n && renews; j++)
            slopes->zoom[j] = round ? zoom_at(point->x[j], search->origin[j]) : 1;
        if (renews) {
            TRY(slopes_estimate(slopes, search->evaluate, search->context, point, DIFFERENCE));
            descent.other.x[0] += DIFFERENCE * slopes->zoom[0];
            descent.other.f[0] += DIFFERENCE * slopes->of[0][0] * slopes->scale[0];
        }
        TRY(descend(&descent));
        *met = descent.trusted || holds(slopes, point, search->slack) || (descent.distance <= NEGLIGIBLE && renews);
        for (int j = 0; j < slopes->n; j++)
            moved |= point->x[j] != before.x[j];
        if (renews && !moved)
            break;
    }
    return OK;
}
