#include "solver/solve/continuous/mesh.h"

#include "solver/base/isa.h"
#include "solver/kernel/ascent.h"
#include "solver/kernel/harvest.h"
#include "solver/kernel/spline.h"
#include "solver/solve/continuous/chords.h"

#include <string.h>

FOR_EACH_ISA(ChordLoops, CHORD_LOOPS);

static Status mesh_open(Mesh *mesh, const Period *period) {
    TRY(plan_environment(period->plan, period->instance, period->environment.pool, &mesh->environment));
    memcpy(mesh->grid, period->instance->grid, sizeof mesh->grid);
    memcpy(mesh->size, period->instance->size, sizeof mesh->size);
    mesh->environment.grid = mesh->grid;
    mesh->environment.size = mesh->size;
    mesh->states = period->instance->count;
    return OK;
}

/* Gives smooth state d room for n knots. */
static Status resize(Mesh *mesh, const Period *period, int d, int32_t n, double **knot) {
    int variable = STATE + period->plan->controls.axis[d];
    double *list;
    NEW(&mesh->environment.arena, list, LIST_ENTRIES + (int64_t)n, period->instance->log);
    list[LIST_ROWS] = 1, list[LIST_COLUMNS] = n;
    mesh->knots[d] = list;
    mesh->states = mesh->states / mesh->size[variable] * n;
    mesh->size[variable] = n;
    mesh->grid[variable] = *knot = list + LIST_ENTRIES;
    return OK;
}

Status mesh_with_kinks(Mesh *mesh, Period *period) {
    TRY(mesh_open(mesh, period));
    for (int d = 0; d < period->plan->controls.rank.axes; d++) {
        int variable = STATE + period->plan->controls.axis[d];
        const double *grid = period->instance->grid[variable];
        int32_t n = period->instance->size[variable];
        double *knot;
        Kinks kinks;
        TRY(kinks_find(period, d, &kinks));
        TRY(resize(mesh, period, d, n + kinks.knots, &knot));
        if ((mesh->drifts[d] = kinks.drifts)) {
            NEW(&mesh->environment.arena, mesh->drift[d], kinks.drifts, period->instance->log);
            memcpy(mesh->drift[d], kinks.drift, (size_t)kinks.drifts * sizeof(Drift));
        }
        for (int32_t i = 0, k = 0; i < n;)
            *knot++ = k < kinks.knots && kinks.knot[k] < grid[i] ? kinks.knot[k++] : grid[i++];
    }
    return OK;
}

Status mesh_thinned(Mesh *mesh, const Period *period, const int32_t *stride) {
    TRY(mesh_open(mesh, period));
    for (int d = 0; d < period->plan->controls.rank.axes; d++) {
        int variable = STATE + period->plan->controls.axis[d];
        int32_t full = period->instance->size[variable], n = strided_size(full, stride[d]);
        double *knot;
        TRY(resize(mesh, period, d, n, &knot));
        for (int32_t i = 0; i < n; i++)
            knot[i] = period->instance->grid[variable][full_index(i, n, stride[d], full)];
    }
    return OK;
}

Status mesh_of_knots(Mesh *mesh, const Period *period, double *const *list) {
    TRY(mesh_open(mesh, period));
    for (int d = 0; d < period->plan->controls.rank.axes; d++) {
        double *knot;
        TRY(resize(mesh, period, d, (int32_t)list[d][LIST_COLUMNS], &knot));
        memcpy(knot, list[d] + LIST_ENTRIES, (size_t)list[d][LIST_COLUMNS] * sizeof *knot);
    }
    return OK;
}

Status mesh_midway(Mesh *mesh, const Period *period) {
    TRY(mesh_open(mesh, period));
    for (int d = 0; d < period->plan->controls.rank.axes; d++) {
        int variable = STATE + period->plan->controls.axis[d];
        const double *grid = period->instance->grid[variable];
        int32_t apart = period->instance->size[variable] > 1, n = period->instance->size[variable] - apart;
        double *knot;
        TRY(resize(mesh, period, d, n, &knot));
        for (int32_t i = 0; i < n; i++)
            knot[i] = (grid[i] + grid[i + apart]) / 2;
    }
    return OK;
}

Status mesh_doubled(Mesh *mesh, const Period *period) {
    const int variable = STATE + period->plan->controls.axis[0];
    const double *grid = period->instance->grid[variable];
    double *knot;
    TRY(mesh_open(mesh, period));
    TRY(resize(mesh, period, 0, 2 * period->instance->size[variable] - 1, &knot));
    for (int32_t i = 0; i < mesh->size[variable]; i++)
        knot[i] = i % 2 ? (grid[i / 2] + grid[i / 2 + 1]) / 2 : grid[i / 2];
    return OK;
}

void mesh_free(Mesh *mesh) { arena_free(&mesh->environment.arena); }

/* The list is spread out in place, one variable at a time. */
Status mesh_nearest(const Environment *from, const Environment *onto, Arena *arena, int64_t **nearest) {
    int64_t count = 1, step = 1, *index;
    NEW(arena, index, environment_points(onto, USES_TODAY), onto->log);
    for (int v = NEXT - 1; v >= 0; step *= from->size[v], count *= onto->size[v--]) {
        const double *old = from->grid[v], *new = onto->grid[v];
        for (int32_t i = onto->size[v] - 1, near = from->size[v] - 1; i >= 0; i--) {
            while (near && (old == new ? near > i : new[i] - old[near - 1] < old[near] - new[i]))
                near--;
            for (int64_t k = 0; k < count; k++)
                index[i * count + k] = index[k] + near * step;
        }
    }
    *nearest = index;
    return OK;
}

typedef struct {
    const Mesh *mesh;
    int axes;
    int32_t size[MAX_SMOOTH], at[MAX_SMOOTH];
    int64_t step[MAX_SMOOTH]; /* in numbers */
    double slack;
    double narrow; /* a cell that is no wider lies within the margin that an outer control keeps from its ends */
} Tangents;

/* By which a value may stray from a tangent, as a share of the rise: where slopes are those of the values, and not. */
static const double EXACT_STRAY = 1e-6, ROUGH_STRAY = 5e-3;

/* What a value may stray by goes with the steps along every axis, since all of them enter its interpolation.
 * A doomed neighbour must be doomed as far as the end, or the finite values would not lie in a convex set. */
static bool lies_below(const Tangents *tangents, const double *here, const int *move) {
    const double *there = here, *end = here;
    double rise = 0, gross = 0;
    int moves = 0, kinked = -1; /* the axis along which it moves up across a kink */
    for (int d = 0; d < tangents->axes; d++) {
        int32_t from = tangents->at[d], to = from + move[d];
        if (to < 0 || to == tangents->size[d] || (move[d] && fabs(here[1 + d]) == STEEP))
            return true;
        const double *knot = tangents->mesh->knots[d] + LIST_ENTRIES;
        int32_t beside = move[d] ? to : from ? from - 1 : tangents->size[d] > 1;
        gross += fabs(here[1 + d]) == STEEP ? 0 : fabs(here[1 + d] * (knot[beside] - knot[from]));
        if (!move[d])
            continue;
        rise += here[1 + d] * (knot[to] - knot[from]);
        there += move[d] * tangents->step[d];
        end += (move[d] > 0 ? tangents->size[d] - 1 - from : -from) * tangents->step[d];
        kinked = move[d] > 0 && is_kink_cell(knot, tangents->size[d], knot[to] - knot[from]) ? d : kinked;
        moves++;
    }
    if (is_penalty(*there))
        return moves > 1 || is_penalty(*end);
    if (moves == 1 && kinked >= 0 && fabs(there[1 + kinked]) != STEEP &&
        slope_excess(here[1 + kinked], there[1 + kinked]) > 0)
        return false;
    const bool rough =
        tangents->axes > 1 || (gross <= tangents->narrow * fabs(here[1]) && move[0] * (there[1] - here[1]) <= 0);
    return *there <= *here + rise + (rough ? ROUGH_STRAY : EXACT_STRAY) * gross + tangents->slack +
                         1e-12 * (fabs(*here) + fabs(*there));
}

static bool all_lie_below(Tangents tangents, const double *value, int (*move)[MAX_SMOOTH], int moves, unsigned rising) {
    int64_t left[MAX_SMOOTH]; /* of the numbers before the next knot */
    memcpy(left, tangents.step, sizeof left);
    for (const double *here = value; here < value + tangents.mesh->states * (1 + tangents.axes);
         here += 1 + tangents.axes) {
        for (int m = 0; m < moves && !is_penalty(*here); m++)
            if (!lies_below(&tangents, here, move[m]))
                return false;
        for (int d = 0; d < tangents.axes; d++) {
            if (rising >> d & 1 && !is_penalty(*here) && here[1 + d] < 0)
                return false;
            if (!(left[d] -= 1 + tangents.axes))
                left[d] = tangents.step[d],
                tangents.at[d] = tangents.at[d] + 1 < tangents.size[d] ? tangents.at[d] + 1 : 0;
        }
    }
    return true;
}

/* What is enough with one smooth state, and holds of nearly every V: each chord lies between its ends' slopes. */
static bool chords_lie_between(const Tangents *tangents, const double *value, bool rising) {
    const double *knot = tangents->mesh->knots[0] + LIST_ENTRIES, *end = value + 2 * tangents->mesh->states;
    const int64_t step = tangents->step[0], n = tangents->size[0];
    const ChordLoops *loops = CHORD_LOOPS[isa_best()];
    for (const double *line = value; line < end; line += n * step)
        for (const double *start = line; start < line + step; start += 2)
            if (!loops->lie_between(start, step, knot, n, rising ? 0 : -INFINITY))
                return false;
    return n > 1;
}

bool mesh_is_concave(const Mesh *mesh, const Controls *controls, const double *value, unsigned axes, unsigned rising,
                     double slack) {
    int planes = 1 + controls->rank.axes, move[27][MAX_SMOOTH], moves = 0;
    Tangents tangents = {mesh, controls->rank.axes, .slack = controls->rank.axes == 1 ? slack : 0};
    for (int d = 0; d < tangents.axes; d++) {
        tangents.size[d] = mesh->size[STATE + controls->axis[d]];
        tangents.step[d] = planes;
        for (int v = STATE + controls->axis[d] + 1; v < NEXT; v++)
            tangents.step[d] *= mesh->size[v];
    }
    if (tangents.axes == 1 && chords_lie_between(&tangents, value, rising & 1))
        return true;
    if (tangents.axes == 1 && controls->rank.controls > 1)
        tangents.narrow = 10 * MARGIN * knot_extent(mesh, 0);
    for (int code = 1; code < 27; code++) {
        unsigned moved = 0;
        for (int d = 0, rest = code; d < MAX_SMOOTH; d++, rest /= 3)
            moved |= (unsigned)((move[moves][d] = (rest % 3 + 1) % 3 - 1) != 0) << d;
        moves += !(moved & ~axes);
    }
    return all_lie_below(tangents, value, move, moves, rising);
}
