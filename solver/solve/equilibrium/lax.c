#include "solver/solve/equilibrium/lax.h"

#include "solver/model/regrid.h"
#include "solver/solve/distribution/stationary.h"

enum { SHORTEST_THINNED = 800, FEWEST_STATES = 4000 };
static const double BRACKET_WIDTH = 1e-8, THIN_WIDTH = 1e-3;
/* The most error in a trial's distribution; and the share of the condition's size that the next may have. */
static const double ROUGHEST = 1e-2, EXPECTED_FALL = 0.3;

void lax_choose_rung(Market *market, const Instance *instance) {
    const Engine *engine = market->engine;
    const int axis = longest_chosen_grid(instance, SHORTEST_THINNED);
    market->has_rung = axis >= 0 && !engine->model->controls && !engine->options.textbook &&
                       instance_points(instance, USES_TODAY) >= FEWEST_STATES;
    if (market->has_rung)
        market->rung[axis] = shorter_grid(instance, axis);
}

/* The error in the distribution that leaves a condition of this size its sign, if the whole mass could move it by no
 * more than it moves over the range. Since that is a guess, the bracket's last ends are tried again in full. */
static double laxity_for(const Market *market, double size) {
    return fmin(size / market->farthest, ROUGHEST) / PROMISED_ERROR;
}

static Status evaluate_laxly(void *context, Point *point) {
    Market *market = context;
    Engine *engine = market->engine;
    bool inside = point->x[0] > 0 && point->x[0] < 1;
    double wanted = inside ? laxity_for(market, EXPECTED_FALL * fmin(market->nearest[0], market->nearest[1]))
                           : ROUGHEST / PROMISED_ERROR;
    Status status;
    do {
        engine->laxity = wanted;
        status = market_try(market, point);
        market->farthest = inside ? market->farthest : fmax(market->farthest, fabs(point->f[0]));
        wanted = laxity_for(market, fabs(point->f[0])) / 2;
    } while (status == OK && engine->solution.mass_error > PROMISED_ERROR * fmax(2 * wanted, 1));
    market->nearest[point->f[0] > 0] = fabs(point->f[0]);
    market->lax |= engine->solution.mass_error > PROMISED_ERROR;
    engine->laxity = 1;
    return status;
}

/* Whether it has the same sign in a trial that is not lax. */
static Status confirm_sign(Market *market, Point *point, bool *holds) {
    Point lax = *point;
    TRY(market_restore_values(market, lax.f[0] > 0));
    TRY(market_try(market, point));
    *holds &= lax.f[0] != 0 && (point->f[0] > 0) == (lax.f[0] > 0);
    return OK;
}

/* What is wrong on the thinner grid is not the model's fault. */
static Status bracket_thinly(Market *market, Bracket *bracket) {
    market->engine->rung = market->rung, market->tolerant = market->hopeful = true;
    Status status = root_bracket(evaluate_laxly, market, (Point){{0}, {0}}, 0, THIN_WIDTH, market->origin[0], bracket);
    market->engine->rung = NULL, market->tolerant = market->hopeful = false;
    return status;
}

static Status bracket_laxly(Market *market, Bracket *bracket) {
    bracket->found = false;
    if (market->has_rung)
        TRY(bracket_thinly(market, bracket));
    if (bracket->found)
        TRY(root_bracket_again(evaluate_laxly, market, BRACKET_WIDTH, market->origin[0], bracket));
    if (bracket->found)
        return OK;
    market->farthest = 0;
    return root_bracket(evaluate_laxly, market, (Point){{0}, {0}}, 0, BRACKET_WIDTH, market->origin[0], bracket);
}

Status lax_bracket(Market *market, Bracket *bracket) {
    bool holds = market->engine->provisional;
    if (holds)
        TRY(bracket_laxly(market, bracket));
    if (holds && market->lax && (holds = bracket->found)) {
        TRY(confirm_sign(market, &bracket->other, &holds));
        TRY(confirm_sign(market, &bracket->point, &holds));
    }
    return holds ? OK
                 : root_bracket(market_try, market, (Point){{0}, {0}}, 0, BRACKET_WIDTH, market->origin[0], bracket);
}
