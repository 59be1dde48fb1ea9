/* Newton's method on a path, with the steady state's derivatives throughout and Anderson's acceleration. */
#include "solver/solve/anderson.h"
#include "solver/solve/path/path.h"

#include <string.h>

/* Errors, beside the terms of a condition. A small change needs a share of its first error as well. Where no step gains
 * any more, the next three are rounding, and the most that is let through with a warning: of smooth policies, and of
 * those that move in steps. */
static const double GOAL = 2e-9, SHARE_OF_FIRST = 3e-5, FINEST = 1e-13, NOISE = 1e-7, ROUGH = 1e-5, STEPPED = 5e-3;
static const double MOST_LEFT = 0.1;     /* of the first error, which for a small change may itself be under ROUGH */
static const double IN_OWN_UNITS = 5e-9; /* with what the last steady state leaves, within the promised 1e-8 */
/* A spare condition that holds of itself is within the first of these, or else the second share of the first error. */
static const double SPARE_NOISE = 1e-8, SPARE_SHARE = 1e-3;
static const double LATE_SHARE = 0.2; /* of the goal */
enum { SPARING_PASSES = 4, MOST_PASSES = 60, MOST_IDLE = 4, MOST_HALVINGS = 4 };

typedef struct {
    Path *path;
    int rows;
    Anderson anderson;
    double *move, *image, *best, *best_move;
    double length, best_length, best_error; /* lengths are of moves, which fall more steadily than errors do */
    bool at_best;
} Descent;

/* A trial at which the model makes no sense is merely a bad one. */
static Status try_unknowns(Descent *descent, int unmoved, bool tolerant) {
    Path *path = descent->path;
    Status status = path_pass(path, unmoved);
    descent->length = INFINITY, descent->at_best = false;
    if (tolerant && (status == BAD_INPUT || status == UNCONVERGED)) {
        log_forget_errors(path->timeline.log);
        path->error = INFINITY;
        return OK;
    }
    TRY(status);
    system_solve(&path->system, path->residual, descent->move);
    descent->length = 0;
    for (int row = 0; row < descent->rows; row++)
        descent->length = hypot(descent->length, descent->move[row]);
    return OK;
}

static void keep_best(Descent *descent) {
    memcpy(descent->best, descent->path->unknown, (size_t)descent->rows * sizeof(double));
    memcpy(descent->best_move, descent->move, (size_t)descent->rows * sizeof(double));
    descent->best_length = descent->length, descent->best_error = descent->path->error, descent->at_best = true;
}

static void go_to_best(Descent *descent) {
    memcpy(descent->path->unknown, descent->best, (size_t)descent->rows * sizeof(double));
    memcpy(descent->move, descent->best_move, (size_t)descent->rows * sizeof(double));
    descent->anderson.steps = 0;
}

/* Late dates are mostly near enough already. Drops their moves, and gives the first of them. */
static int spare_late_dates(Descent *descent, double goal) {
    const Path *path = descent->path;
    int dates = path->timeline.dates, late = 0;
    for (int row = 0; row < descent->rows; row++)
        if (!(fabs(descent->move[row]) < LATE_SHARE * goal &&
              fabs(path->residual[row]) < LATE_SHARE * goal * path->system.size[row / dates]))
            late = row % dates < late ? late : row % dates + 1;
    for (int row = 0; row < descent->rows; row++)
        path->unknown[row] = row % dates < late ? path->unknown[row] : descent->best[row];
    return late;
}

static double promised_error(const Path *path) {
    double promised = GOAL;
    for (int u = 0; u < path->system.unknowns; u++)
        promised = fmin(promised, IN_OWN_UNITS / path->system.size[u]);
    return promised;
}

double path_goal(const Path *path) {
    return fmax(fmin(promised_error(path), SHARE_OF_FIRST * path->first_error), FINEST);
}

static Status iterate(Descent *descent, bool smooth) {
    Path *path = descent->path;
    double enough = smooth ? ROUGH : STEPPED, noise = smooth ? NOISE : STEPPED;
    double promised = promised_error(path), goal = path_goal(path);
    for (int pass = 0, idle = 0, halvings = 0; pass < MOST_PASSES && descent->best_error > goal; pass++) {
        for (int row = 0; row < descent->rows; row++)
            descent->image[row] = path->unknown[row] - ldexp(descent->move[row], -halvings);
        anderson_step(&descent->anderson, path->unknown, descent->image);
        bool spares = descent->at_best && !halvings && pass < SPARING_PASSES && !path_is_summed(path);
        TRY(try_unknowns(descent, spares ? spare_late_dates(descent, goal) : path->timeline.dates, true));
        idle = descent->length < (descent->best_error <= noise ? 0.6 : 0.95) * descent->best_length ? 0 : idle + 1;
        if (descent->length < descent->best_length || path->error <= goal)
            keep_best(descent);
        if (idle > (descent->best_error > promised) && descent->best_error <= noise)
            break;
        if (idle < MOST_IDLE && descent->length < 4 * descent->best_length)
            continue;
        if (++halvings > (descent->best_error <= enough ? 1 : MOST_HALVINGS))
            break;
        go_to_best(descent);
        idle = 0;
    }
    go_to_best(descent);
    return descent->at_best ? OK : try_unknowns(descent, path->timeline.dates, false);
}

/* A condition that is left to itself near the start has been passed down from the end, by a root that explodes. */
static Status judge(Path *path, bool smooth, double magnified) {
    Log *log = path->timeline.log;
    const int dates = path->timeline.dates, date = path->worst % dates;
    const char *name = path->system.name[path->worst / dates];
    const double residual = magnified * path->residual[path->worst];
    const bool spare = smooth && system_spares(&path->system, path->worst), early = 2 * date < dates - 1;
    path->hopeless = spare && early && path->error > fmin(NOISE, fmax(SPARE_NOISE, SPARE_SHARE * path->first_error));
    if (path->hopeless)
        return FAIL(log, UNCONVERGED,
                    "no path was found: the condition of %s is %.3g in period %d, and no unknown is left to meet it. "
                    "One that acts only through lag(...) does too little in its own period, as where an interest rate "
                    "moves spending more when it is paid than when it is set; the model then has only explosive paths",
                    name, residual, date);
    if (path->error > (smooth ? fmin(ROUGH, fmax(MOST_LEFT * path->first_error, NOISE)) : STEPPED))
        return FAIL(log, UNCONVERGED, "no path was found: at best, the condition of %s is %.3g in period %d%s", name,
                    residual, date, spare ? "; give it more periods" : "");
    if (path->error > NOISE)
        log_warning(log, "the conditions are not met exactly: that of %s is %.2g in period %d. %s", name, residual,
                    date,
                    spare    ? "Give it more periods"
                    : smooth ? "Some choice may jump as prices move"
                             : "The policy moves in steps of a grid; refine that, or use \"continuous\" or \"taste\"");
    return OK;
}

static Status find(Descent *descent, double magnified, Arena *scratch) {
    Path *path = descent->path;
    Log *log = path->timeline.log;
    bool smooth = date_is_smooth(path->ends.first);
    double **vectors[] = {&descent->move, &descent->image, &descent->best, &descent->best_move};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        NEW(scratch, *vectors[k], descent->rows, log);
    TRY(anderson_open(&descent->anderson, descent->rows, MOST_DEPTH, scratch, log));
    TRY(try_unknowns(descent, path->timeline.dates, false));
    path->first_error = fmax(path->first_error, path->error);
    keep_best(descent);
    TRY(iterate(descent, smooth));
    return judge(path, smooth, magnified);
}

Status path_newton(Path *path, double magnified) {
    Arena scratch = {0};
    Descent descent = {path, .rows = path->system.unknowns * path->timeline.dates};
    Status status = descent.rows ? find(&descent, magnified, &scratch) : path_pass(path, path->timeline.dates);
    arena_free(&scratch);
    return status;
}
