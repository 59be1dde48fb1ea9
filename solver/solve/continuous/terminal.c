#include "solver/solve/continuous/terminal.h"

#include "solver/expr/lattice.h"
#include "solver/kernel/optimise.h"
#include "solver/solve/fault.h"
#include "solver/solve/index_checks.h"

#include <string.h>

static Status explain_terminal_at(const Stepper *stepper, int64_t state) {
    Instance instance = *stepper->period->instance;
    memcpy(instance.grid, stepper->full.grid, sizeof instance.grid);
    memcpy(instance.size, stepper->full.size, sizeof instance.size);
    GridShape shape = shape_of(&instance);
    return explain_terminal(&instance, &shape, state);
}

/* The value is taken to fall to -inf at the first point that has it. Those beyond say how far that is: see jet.h. */
static void locate_doom(const Mesh *mesh, const GridShape *shape, int axis, double *value) {
    const double *knot = mesh->knots[0] + LIST_ENTRIES;
    int32_t n = mesh->size[STATE + axis], step = axis_step(shape, axis);
    for (int64_t line = 0; line < mesh->states / n; line++)
        for (int way = -1; way <= 1; way += 2) {
            double edge = NAN;
            for (int32_t k = 1, i = way > 0 ? 1 : n - 2; k < n; k++, i += way) {
                double *at = value + 2 * (line_start(line, n, step) + (int64_t)i * step),
                       stored = -DOOM_SLOPE * fabs(knot[i] - edge);
                if (!is_penalty(at[-2LL * way * step]))
                    edge = knot[i];
                else if (is_penalty(*at) && !isnan(edge) && (!is_well_doomed(*at) || stored > *at))
                    at[0] = stored, at[1] = -way * DOOM_SLOPE;
            }
        }
}

Status terminal_on_mesh(Stepper *stepper, double *value, double *plane) {
    Mesh *mesh = &stepper->full;
    int planes = 1 + stepper->rank.axes;
    TRY(check_terminal_indices(stepper->period));
    for (int p = 0; p < planes; p++) {
        TRY(lattice_tabulate(&mesh->environment, stepper->period->plan->terminal[p], USES_TODAY, COMPILE_EXACT, plane));
        for (int64_t state = 0; state < mesh->states; state++) {
            double *at = value + state * planes, x = plane[state];
            if (!p && !(x < INFINITY))
                return explain_terminal_at(stepper, state);
            at[p] = !p ? (is_penalty(x) ? BARELY_DOOMED : x) : is_penalty(*at) ? 0 : stored_slope(x);
        }
    }
    if (planes == 2 && stepper->work.smooth.locates)
        locate_doom(mesh, &stepper->work.shape, stepper->controls->axis[0], value);
    return OK;
}
