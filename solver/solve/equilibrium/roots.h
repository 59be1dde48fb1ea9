/* Zeros of functions that may jump. Every unknown runs from 0 to 1. */
#ifndef BELLMAN_ROOTS_H
#define BELLMAN_ROOTS_H

#include "solver/model/model.h"

typedef struct {
    double x[MAX_UNKNOWNS], f[MAX_UNKNOWNS];
} Point;

/* Fills point->f from point->x, with NaN where the function has no value. */
typedef Status Evaluate(void *context, Point *point);

typedef struct {
    Point point;   /* the end of the last bracket with the smaller residual */
    Point other;   /* its other end */
    Point ends[2]; /* of the whole range */
    double slope;  /* the least across any bracket that was not yet narrow */
    double beside; /* how fast the condition grows away from zero, just outside the last bracket */
    bool found;
} Bracket;

/* How large an unknown at x is beside its range, if it is 0 at `origin`, and at most 1. Steps shrink with this. */
static inline double zoom_at(double x, double origin) { return fmin(fmax(50 * fabs(x - origin), 1e-12), 1); }

/* Brings f[i] to a change of sign within `width` times the zoom, by moving x[i] alone. */
Status root_bracket(Evaluate *evaluate, void *context, Point start, int i, double width, double origin,
                    Bracket *bracket);
/* The same for one unknown, from the bracket of a like condition. It finds none unless there is one near that. */
Status root_bracket_again(Evaluate *evaluate, void *context, double width, double origin, Bracket *bracket);

/* From `point`, as near to a joint zero as the jumps allow. `keep` is called whenever the last point evaluated becomes
 * the answer so far. Found means that some mix of the conditions' values within 1% of the ranges around it is zero. */
Status root_system(Evaluate *evaluate, Status (*keep)(void *context), void *context, int n, const double *origin,
                   Point *point, bool *found, Log *log);

/* The conditions' derivatives, with each unknown in units of its zoom. */
typedef struct {
    int n;
    bool known;
    double of[MAX_UNKNOWNS][MAX_UNKNOWNS]; /* [condition][unknown], each row divided by its scale */
    double scale[MAX_UNKNOWNS], zoom[MAX_UNKNOWNS];
    double bend; /* of one unknown's condition, where that is known: f'' / 2f', by shares of its range */
} Slopes;

Status slopes_estimate(Slopes *slopes, Evaluate *evaluate, void *context, const Point *at, double width);
/* Gives its length, which is the measure of progress, since that does not depend on the units of the conditions. */
double slopes_step(const Slopes *slopes, const Point *at, double *step);
/* The point that a share of a step leads to, within the ranges. Gives false if that is no move. */
bool slopes_move(const Slopes *slopes, const Point *from, const double *step, double share, Point *to);

/* What a smooth condition is brought down to, where rounding allows. */
#define CONDITION_GOAL 8e-9

typedef struct {
    Evaluate *evaluate;
    void *context;
    const double *origin;
    double slack;   /* what multiplies the goal */
    double untried; /* a last step that is no longer than this, beside the zoom, is taken on trust */
} SmoothSearch;

/* From `point`, for conditions that are smooth, until they hold. It gives up early if they are not. The slopes may be
 * known from a like problem, and are left for the next. */
Status root_smooth(const SmoothSearch *search, Slopes *slopes, Point *point, bool *met);

/* What a change of sign turns out to be, from the mildest. */
typedef enum { CROSSING_NONE, CROSSING_ROOT, CROSSING_STEP, CROSSING_JUMP, CROSSING_POLE } Crossing;

const char *crossing_name(Crossing crossing);
/* From the conditions at a point, and their change over a tenth of each range either way, which this measures.
 * `worst` is the condition that decides. */
Status crossing_at(Evaluate *evaluate, void *context, int n, const Point *point, Crossing *crossing, int *worst);
/* The same for one unknown, from both ends of its last bracket. */
Status crossing_of_bracket(Evaluate *evaluate, void *context, const Bracket *bracket, Crossing *crossing);

enum { MOST_PROBES = 1 + 8 * MAX_UNKNOWNS };

/* Whether some weighted mean of the points' conditions, each divided by its scale, is zero. */
bool hull_holds_zero(const Point *points, int count, int n, const double *scale);

#endif
