#include "solver/solve/distribution/relaxation.h"
#include "solver/base/quad.h"
#include "solver/base/simd.h"

SHARED void sweep_calls(const Relaxation *relaxation, const int32_t width, const double *start, double *passed) {
    const Relaxation own = *relaxation;
    const Leg *leg = own.leg;
    for (const Call *call = own.call; call < own.call + own.calls; call++) {
        const double mass = passed[call->state] = start ? start[call->state] : own.waiting[call->at] * call->stay;
        for (const Leg *end = leg + call->legs; leg < end; leg++)
            add_multiple(own.waiting + leg->to, mass * leg->chance, own.chain + leg->row, width);
        own.waiting[call->at] = 0;
    }
}

static void sweep(const Relaxation *relaxation, const double *start, double *passed) {
    if (relaxation->width == QUAD)
        sweep_calls(relaxation, QUAD, start, passed);
    else if (relaxation->width == 2 * QUAD)
        sweep_calls(relaxation, 2 * QUAD, start, passed);
    else
        sweep_calls(relaxation, relaxation->width, start, passed);
}

const RelaxationLoops SIMD(RELAXATION_LOOPS) = {sweep};
