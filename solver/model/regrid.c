#include "solver/model/regrid.h"

enum { MOST_GROWTH = 4 }; /* of a formula's points */

static bool is_index(const Model *model, int variable) {
    Uses uses = USES(variable) | (variable < NEXT ? USES(variable - STATE + NEXT) : 0);
    for (const Node *node = model->graph.node; node < model->graph.node + model->graph.count; node++)
        if (node->op == OP_ITEM && node->uses & uses)
            return true;
    return false;
}

bool grid_approximates(const Instance *instance, int variable) {
    const Grid *grid = model_grid(instance->model, variable);
    const double *end = instance->end[variable], n = instance->points[variable];
    if (!model_has_variable(instance->model, variable) || grid->values.path || grid->law.values.path)
        return false;
    bool counts = end[1] - end[0] == n - 1 && end[0] == floor(end[0]);
    return n >= (grid->continuous ? 2 : SMALLEST_TRUE_GRID) && !(counts && is_index(instance->model, variable));
}

int longest_chosen_grid(const Instance *instance, int shortest) {
    int axis = -1;
    for (int x = 0; x < instance->model->states; x++)
        if (instance->points[NEXT + x] >= shortest && grid_approximates(instance, STATE + x) &&
            (axis < 0 || instance->points[NEXT + x] > instance->points[NEXT + axis]))
            axis = x;
    return axis;
}

int32_t shorter_grid(const Instance *instance, int state) {
    double points = fmin(instance->points[STATE + state], INT32_MAX); /* a longer grid is yet to be refused */
    return 2 * (int32_t)ceil((points - 1) / 16) + 1;
}

Regrid grid_finer(const Instance *instance, int variable, double times) {
    return (Regrid){variable, (instance->points[variable] - 1) * times + 1, NAN, NAN, NAN};
}

/* A formula's steps are taken to grow as its last two do. */
static double cells_to_reach(const double *point, int32_t cells, double times) {
    double step = point[cells] - point[cells - 1], reach = point[cells] - point[0], goal = times * reach;
    double growth = cells > 1 ? fmax(step / (point[cells - 1] - point[cells - 2]), 1) : 1, more = cells;
    for (; reach < goal && more < (double)MOST_GROWTH * cells; more++)
        reach += step *= growth;
    return more;
}

Regrid grid_wider(const Instance *instance, int variable, double times, bool lower) {
    const Grid *grid = model_grid(instance->model, variable);
    const double *end = instance->end[variable], cells = instance->points[variable] - 1;
    if (field_given(grid->point)) {
        double more = cells_to_reach(instance->grid[variable], (int32_t)cells, times);
        return (Regrid){variable, more + 1, NAN, NAN, more / cells};
    }
    double curvature = instance_value(instance, grid->curvature, 1);
    double more = ceil(cells * pow(times, 1 / fmax(curvature, 1)));
    return (Regrid){variable, more + 1, lower && end[0] > 0 ? end[0] / times : NAN,
                    end[0] + (end[1] - end[0]) * pow(more / cells, curvature), NAN};
}
