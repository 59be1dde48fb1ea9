#include "solver/solve/path/tangent.h"

#include "solver/base/isa.h"
#include "solver/kernel/spline.h"
#include "solver/solve/footprint.h"

#include <string.h>

FOR_EACH_ISA(TangentLoops, TANGENT_LOOPS);

static double tangent_bytes(const Tangent *tangent, int axes) {
    return 8 * (double)tangent->rest->instance.count *
           (double)(tangent_weights(axes) + axes * (20 + 4 * tangent->outputs));
}

bool tangent_suits(const Tangent *tangent) {
    const Engine *rest = tangent->rest;
    const Model *model = rest->model;
    const Controls *controls = &rest->plan->controls;
    const GridShape *shape = &rest->period.work.shape;
    bool suits = controls->rank.axes && date_is_smooth(rest) && model->distribution && !rest->instance.horizon &&
                 !instance_recurses(&rest->instance) && !rest->plan->motion.varies && !shape->ahead &&
                 __builtin_popcount(shape->laws) == controls->rank.axes && !rest->solution.doomed &&
                 handover_of(rest, 0).states == rest->instance.count &&
                 !(field_uses(model, model->survival) & (USES_CONTROLS | USES_EXPECTATION)) &&
                 tangent_bytes(tangent, controls->rank.axes) <= MOST_LINEARISED_BYTES;
    for (int d = 0; d < controls->rank.axes; d++)
        suits &= shape->size[STATE + controls->axis[d]] > 1;
    for (const Output *output = tangent->output; output < tangent->output + tangent->outputs; output++)
        suits &= output->node->op == OP_AGGREGATE &&
                 !(field_uses(model, model->aggregate[output->node->index].field) & USES_EXPECTATION);
    return suits;
}

Status tangent_link(Tangent *tangent) {
    for (int forward = 0; forward < 2; forward++)
        TRY(links_open_near(&tangent->links[forward], &tangent->rest->period, forward, &tangent->arena));
    tangent->links[0].work.discount = instance_value(&tangent->rest->instance, tangent->rest->model->discount, 0);
    return OK;
}

Status tangent_expect(Tangent *tangent, const double *v, double *w) {
    for (int64_t p = 0, count = tangent->rest->instance.count; p <= tangent->axes; p++)
        TRY(links_chain(&tangent->links[0], v + p * count, w + p * count));
    return OK;
}

static double difference(const Engine *up, const Engine *down, int64_t at, double apart) {
    return (up->solution.handover->iterate[at] - down->solution.handover->iterate[at]) / apart;
}

void tangent_difference(const Engine *up, const Engine *down, double apart, double *change) {
    const int planes = 1 + up->plan->controls.rank.axes;
    for (int64_t state = 0, count = up->instance.count; state < count; state++)
        for (int p = 0; p < planes; p++)
            change[p * count + state] = difference(up, down, state * planes + p, apart);
}

double tangent_gap(const Tangent *tangent, const Engine *up, const Engine *down, double apart) {
    const Engine *rest = tangent->rest;
    double gap = 0, size = 0;
    for (int64_t state = 0, count = rest->instance.count; state < count; state++)
        for (int p = 1; p <= tangent->axes; p++) {
            int64_t at = state * (1 + tangent->axes) + p;
            double slope = fabs(rest->solution.handover->iterate[at]), own = difference(up, down, at, apart);
            double weight = slope > 0 ? rest->solution.mass[state] / slope : 0;
            gap += weight * fabs(tangent->change[p * count + state] - own), size += weight * fabs(own);
        }
    return gap / size;
}

typedef struct {
    const Tangent *tangent;
    int wanted;
} Stepping;

static void step_task(void *context, int64_t task, int worker) {
    const Stepping *job = context;
    const Tangent *tangent = job->tangent;
    int64_t first = task * TANGENT_TASK;
    (void)worker;
    TANGENT_LOOPS[isa_best()]->step(tangent, first, (int)least(TANGENT_TASK, tangent->rest->instance.count - first),
                                    job->wanted, tangent->partial + task * (tangent->outputs + 1));
}

/* The derivative of the lottery over a cell's corners. No mass leaves its row before the shocks move it. */
SHARED void shift_row(const Tangent *tangent, int axes, int64_t z) {
    const int64_t nx = tangent->rest->instance.nx;
    double *restrict shifted = tangent->w;
    memset(shifted + z * nx, 0, (size_t)nx * sizeof *shifted);
    for (int64_t state = z * nx; state < (z + 1) * nx; state++) {
        Cell cell[MAX_SMOOTH];
        for (int d = 0; d < axes; d++)
            cell[d].share = tangent->share[state * axes + d], cell[d].fineness = tangent->moved[state * axes + d];
        UNROLLED
        for (int corner = 0; corner < 1 << axes; corner++) {
            double sum = -0.0;
            for (int d = 0; d < axes; d++)
                sum += corner_tilt(cell, axes, corner, 1 << d, d);
            shifted[tangent->lowest[state] + tangent->offset[corner]] += sum;
        }
    }
}

static void shift_task(void *context, int64_t z, int worker) {
    const Tangent *tangent = context;
    (void)worker;
    if (tangent->axes == 1)
        shift_row(tangent, 1, z);
    else if (tangent->axes == 2)
        shift_row(tangent, 2, z);
    else
        shift_row(tangent, MAX_SMOOTH, z);
}

static Status step_back(Tangent *tangent, int wanted) {
    TRY(tangent_expect(tangent, tangent->change, tangent->w));
    pool_for(tangent->rest->backend->pool, tasks_for(tangent->rest->instance.count, TANGENT_TASK), step_task,
             &(Stepping){tangent, wanted});
    return OK;
}

Status tangent_back(Tangent *tangent) { return step_back(tangent, 0); }

Status tangent_step(Tangent *tangent, double *effect, double *probed) {
    int64_t tasks = tasks_for(tangent->rest->instance.count, TANGENT_TASK);
    TRY(step_back(tangent, effect ? tangent->outputs + 1 : 1));
    for (int o = effect ? 0 : tangent->outputs; o <= tangent->outputs; o++) {
        double *sum = o < tangent->outputs ? effect + o : probed;
        *sum = 0;
        for (int64_t task = 0; task < tasks; task++)
            *sum += tangent->partial[task * (tangent->outputs + 1) + o];
    }
    return OK;
}

Status tangent_shift(Tangent *tangent, double *shifted) {
    pool_for(tangent->rest->backend->pool, tangent->rest->instance.nz, shift_task, tangent);
    return links_chain(&tangent->links[1], tangent->w, shifted);
}
