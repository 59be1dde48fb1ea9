/* The trials of a search for an equilibrium: each solves the model at one point, and reads the conditions there. */
#ifndef BELLMAN_MARKET_H
#define BELLMAN_MARKET_H

#include "solver/solve/engine.h"
#include "solver/solve/equilibrium/roots.h"

typedef struct {
    Engine *engine;
    Arena arena;
    double *override, low[MAX_UNKNOWNS], high[MAX_UNKNOWNS];
    double origin[MAX_UNKNOWNS]; /* the share of its range at which each unknown is 0 */
    Point last, before;          /* the last two trials */
    int64_t trials, earlier;     /* the latter: on thinner grids */
    int thinning;                /* of the first rung */
    bool has_rung;               /* choices are on a grid, and a thinner one comes first */
    int32_t rung[MAX_AXES];      /* as in Engine, for that */
    bool thin;                   /* the last trial was on thinner grids */
    double start;
    size_t warnings; /* the length of the log before any trial */
    bool probing;    /* the trial is no candidate for the answer */
    bool tolerant;   /* a point where the model makes no sense is merely a bad point */
    bool hopeful;    /* and so is one where it does not converge */
    /* Next to a jump the policy turns on the last digits of W, so the answer is solved again from the very W that
     * gave its residual. One unknown keeps a W for each sign. */
    void *kept[2];
    size_t kept_bytes[2];
    double kept_at[2];           /* one unknown's x */
    double nearest[2], farthest; /* the size of its condition: the latest of each sign, and the largest at an end */
    bool lax;                    /* some trial's distribution has been solved only roughly */
} Market;

double market_unknown(const Market *market, const Point *point, int u);
double market_worst(const Market *market, const Point *point); /* the size of the largest condition */
void market_describe(const Market *market, const Point *point, bool conditions, Text *text);

Status market_try(void *context, Point *point); /* an Evaluate */
Status market_keep(void *context);              /* the last trial's W, in slot 0 */
Status market_restore_values(Market *market, int slot);
/* Leaves the engine at the point, solved in full from the W in the slot. */
Status market_return_to(Market *market, Point point, int slot);

#endif
