/* The points of a state's or a choice's grid. */
#include "solver/expr/shelf.h"
#include "solver/model/decimal.h"
#include "solver/model/ranges.h"

#include <float.h>
#include <string.h>

bool increases(Instance *instance, const char *path, const double *grid, int64_t n, const char *remedy) {
    for (int64_t i = 1; i < n; i++)
        if (!(grid[i] > grid[i - 1])) {
            instance_error(instance, path,
                           "must increase strictly, but at position %lld (counting from 1) %s follows %s%s",
                           (long long)i + 1, word_number(grid[i]).s, word_number(grid[i - 1]).s, remedy);
            return false;
        }
    return true;
}

/* The formula at n values of u, evenly from 0 to 1. `known`, unless it is NULL, is what it gave the instance's like. */
static Status follow_formula(Instance *instance, Field formula, int32_t n, const double *known, double *points,
                             Arena *scratch) {
    const Node *node = instance->model->graph.node;
    double *value;
    bool *needed;
    int *varying, count = 0;
    NEW(scratch, value, formula.node + 1, instance->log);
    NEW(scratch, varying, formula.node + 1, instance->log);
    NEW(scratch, needed, instance->model->graph.count, instance->log);
    memcpy(value, instance->scalar, (size_t)(formula.node + 1) * sizeof *value);
    needed[formula.node] = true;
    graph_mark_operands(&instance->model->graph, needed);
    for (int i = 0; i <= formula.node; i++) {
        if (needed[i] && instance->unusable[i])
            return BAD_INPUT;
        if (needed[i] && node[i].uses & USES_COORDINATE)
            varying[count++] = i;
        if (needed[i] && known &&
            (op_reads_list(node[i].op) || (!(node[i].uses & USES_COORDINATE) && value[i] != instance->like->scalar[i])))
            known = NULL;
    }
    if (known) {
        memcpy(points, known, (size_t)n * sizeof *points);
        return OK;
    }
    for (int32_t j = 0; j < n; j++) {
        double u = n > 1 ? j / (n - 1.0) : 0;
        for (const int *i = varying; i < varying + count; i++)
            value[*i] = node[*i].op == OP_COORDINATE ? u : instance_apply(instance, value, *i);
        if (!isfinite(points[j] = value[formula.node])) {
            instance_error(instance, formula.path, "must be a finite number, but is %s at u = %s",
                           word_number(points[j]).s, word_number(u).s);
            return BAD_INPUT;
        }
    }
    return OK;
}

static Status formula_points(Instance *instance, Field formula, int32_t n, const double *known, double *points) {
    Arena scratch = {0};
    Status status = follow_formula(instance, formula, n, known, points, &scratch);
    arena_free(&scratch);
    return status;
}

static Status check_listed(Instance *instance, const Grid *grid, int variable, double end[2]) {
    double *values;
    int64_t count = grid->values.count;
    NEW(&instance->arena, values, count, instance->log);
    if (!range_read_list(instance, &grid->values, values) || !increases(instance, grid->values.path, values, count, ""))
        return BAD_INPUT;
    instance->grid[variable] = values;
    instance->points[variable] = (double)count;
    end[0] = values[0], end[1] = values[count - 1];
    return OK;
}

static Status check_formula(Instance *instance, const Grid *grid, double *n, double end[2]) {
    bool counted = range_read(instance, grid->n, A_COUNT, n);
    TRY(formula_points(instance, grid->point, counted && *n == 1 ? 1 : 2, NULL, end));
    if (counted && *n > 1 && !(end[1] > end[0]))
        instance_error(instance, grid->point.path, "must rise with u, but goes from %s at 0 to %s at 1",
                       word_number(end[0]).s, word_number(end[1]).s);
    return counted && (*n == 1 || end[1] > end[0]) ? OK : BAD_INPUT;
}

static Status check_spaced(Instance *instance, const Grid *grid, double *n, double end[2]) {
    double curvature;
    bool sound = range_read(instance, grid->min, ANY_NUMBER, &end[0]);
    sound &= range_read(instance, grid->max, ANY_NUMBER, &end[1]);
    bool counted = range_read(instance, grid->n, A_COUNT, n);
    if (sound && !(end[1] > end[0] || (end[1] == end[0] && *n == 1))) {
        instance_error(instance, grid->max.path, "must be above %s, but %s is not above %s", grid->min.path,
                       word_number(end[1]).s, word_number(end[0]).s);
        sound = false;
    }
    return range_read_or(instance, grid->curvature, POSITIVE, 1, &curvature) && sound && counted ? OK : BAD_INPUT;
}

static Status check_taste(Instance *instance, const Grid *grid, int variable) {
    double scale;
    if (!range_read_or(instance, grid->taste, NOT_NEGATIVE, 0, &scale))
        return BAD_INPUT;
    if (scale == 0 || !(grid->continuous || (variable < CHOICE && law_given(&grid->law))))
        return OK;
    instance_error(instance, grid->taste.path, "is for what is chosen on a grid, but this %s",
                   grid->continuous ? "is continuous" : "follows a law of motion; put the shocks on a choice");
    return BAD_INPUT;
}

/* An end that varies is checked where it is used. A choice that has no room anywhere is a slip. */
static Status check_range(Instance *instance, const Grid *grid, int variable) {
    double end[2] = {-INFINITY, INFINITY};
    bool sound = true;
    for (int top = 0; top < 2; top++) {
        Field field = top ? grid->max : grid->min;
        sound &= field_uses(instance->model, field) & (USES_POINT | USES_PERIOD) ||
                 range_read(instance, field, ANY_NUMBER, &end[top]);
    }
    if (sound && end[1] < end[0])
        instance_error(instance, grid->max.path, "must be at least %s, but %s is below %s", grid->min.path,
                       word_number(end[1]).s, word_number(end[0]).s);
    if (!sound || end[1] < end[0])
        return BAD_INPUT;
    memcpy(instance->end[variable], end, sizeof end);
    return OK;
}

Status grid_check(Instance *instance, int variable) {
    const Grid *grid = model_grid(instance->model, variable);
    double end[2] = {0, 0}, *n = &instance->points[variable];
    if (instance->checked[variable])
        return isnan(instance->end[variable][0]) ? BAD_INPUT : OK;
    instance->checked[variable] = true;
    TRY(check_taste(instance, grid, variable));
    if (grid->continuous && variable >= CHOICE)
        return check_range(instance, grid, variable);
    TRY(grid->values.path          ? check_listed(instance, grid, variable, end)
        : field_given(grid->point) ? check_formula(instance, grid, n, end)
                                   : check_spaced(instance, grid, n, end));
    instance->end[variable][0] = end[0];
    instance->end[variable][1] = end[*n > 1];
    return OK;
}

static void space_points(double low, double high, double curvature, int32_t n, double *points) {
    if (curvature == 1)
        space_evenly(low, high, n, points);
    for (int32_t i = 0; i < n - 1 && curvature != 1; i++)
        points[i] = low + (high - low) * pow(i / (n - 1.0), curvature);
}

static Status make_points(Instance *instance, const Grid *grid, int variable, double curvature) {
    int32_t n = instance->size[variable];
    double low = instance->end[variable][0], high = instance->end[variable][1], *points;
    NEW_ROOM(&instance->arena, points, n, instance->log);
    if (field_given(grid->point))
        TRY(formula_points(instance, grid->point, n, instance->like ? instance->like->grid[variable] : NULL, points));
    else
        space_points(low, high, curvature, n, points);
    points[n - 1] = high;
    for (int32_t i = 1; i < n - 1 && low < 0;
         i++) /* what only rounding keeps from 0 would count as debt or as wealth */
        points[i] = fabs(points[i]) < -4 * DBL_EPSILON * low * fmax(curvature, 1) ? 0 : points[i];
    instance->grid[variable] = points;
    if (field_given(grid->point))
        return increases(instance, grid->point.path, points, n, "") ? OK : BAD_INPUT;
    const char *remedy = "; the points are closer than double precision can tell apart";
    return increases(instance, grid->name, points, n, remedy) ? OK : BAD_INPUT;
}

Status grid_build(Instance *instance, int variable) {
    const Grid *grid = model_grid(instance->model, variable);
    if (instance->grid[variable] || (grid->continuous && variable >= CHOICE))
        return OK;
    const double *end = instance->end[variable], n = instance->size[variable];
    const double curvature = instance_value(instance, grid->curvature, 1), spacing[] = {end[0], end[1], n, curvature};
    const Hash key = hash_bytes((Hash){0}, spacing, sizeof spacing);
    Shelf *shelf = !field_given(grid->point) && shelf_takes(n) ? instance->shelf : NULL;
    if (shelf && (instance->grid[variable] = shelf_find(shelf, key)))
        return OK;
    TRY(make_points(instance, grid, variable, curvature));
    if (shelf)
        shelf_offer(shelf, key, instance->grid[variable], instance->size[variable]);
    return OK;
}
