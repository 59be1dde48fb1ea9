#include "solver/solve/discounting.h"

#include "solver/solve/scan.h"

#include <float.h>

static const double ROUNDED_APART = 1e-14;

/* The range over all choices has fewer variables than that over the open ones, and nearly always serves. */
Status period_discount(Period *period) {
    const Plan *plan = period->plan;
    Workspace *work = &period->work;
    work->uneven = false;
    work->discount = work->modulus =
        plan->motion.varies ? 1 : instance_value(period->instance, plan->model->discount, 0);
    if (!plan->motion.varies)
        return OK;

    double low, high;
    TRY(scan_range(period, plan->motion.discount, true, &low, &high));
    bool chosen = field_uses(plan->model, plan->model->discount) & USES_ACTION;
    if (period->instance->horizon ? high == INFINITY || (high > 1 && chosen) : high >= 1)
        TRY(scan_range(period, plan->open_discount, true, &low, &high));
    work->modulus = fmax(high, 0);
    work->uneven = !(high - low <= ROUNDED_APART);
    period->discount_error = (work->uneven ? 0 : fmax(high - low, 0)) + work->shape.draws * DBL_EPSILON;
    return OK;
}
