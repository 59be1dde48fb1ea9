#include "solver/solve/handover.h"

#include "solver/kernel/spline.h"
#include "solver/solve/engine.h"

#include <string.h>

static void *copy_of(Arena *arena, const void *from, int64_t count, size_t size, bool *failed) {
    void *copy = arena_room(arena, count, size);
    *failed |= !copy;
    return copy ? memcpy(copy, from, (size_t)count * size) : NULL;
}

Status handover_keep(Engine *engine, int t, const double *iterate, int64_t size, const Snapshot *search,
                     int32_t searches) {
    Solution *solution = &engine->solution;
    Arena *arena = &solution->handed;
    Rank rank = engine->plan->controls.rank;
    int64_t states = searches ? search->states : engine->instance.count;
    bool failed = false;
    if (!engine->hands_back || engine->thinning > 1)
        return OK;
    if (!solution->handover)
        NEW(arena, solution->handover, solution->periods, engine->log);
    Handover *kept = &solution->handover[t];
    *kept = (Handover){copy_of(arena, iterate, size, sizeof *iterate, &failed), size, states, solution->offset,
                       .searches = searches};
    for (int d = 0; d < rank.axes && searches; d++) {
        kept->knots[d] = (int32_t)search->mesh->knots[d][LIST_COLUMNS];
        kept->knot[d] = copy_of(arena, search->mesh->knots[d] + LIST_ENTRIES, kept->knots[d], sizeof(double), &failed);
    }
    NEW_ROOM(arena, kept->option, searches * states, engine->log);
    NEW_ROOM(arena, kept->place, searches * states * rank.controls, engine->log);
    for (int32_t s = 0; s < searches; s++) {
        memcpy(kept->option + s * states, search[s].option, (size_t)states * sizeof(int32_t));
        memcpy(kept->place + s * states * rank.controls, search[s].place,
               (size_t)(states * rank.controls) * sizeof(double));
    }
    return failed ? OUT_OF_MEMORY(engine->log) : OK;
}

Handover handover_of(const Engine *engine, int t) {
    const Solution *solution = &engine->solution;
    int64_t count = engine->instance.count;
    return solution->handover ? solution->handover[t] : (Handover){solution->value + t * count, .states = count};
}

bool handover_policies(const Handover *from, Rank rank, Snapshot *search, int32_t searches) {
    int64_t states = from->states;
    bool fits = searches && from->searches == searches && search->states == states;
    for (int32_t s = 0; s < searches && fits; s++) {
        memcpy(search[s].option, from->option + s * states, (size_t)states * sizeof(int32_t));
        memcpy(search[s].place, from->place + s * states * rank.controls,
               (size_t)(states * rank.controls) * sizeof(double));
    }
    return fits;
}

static bool has_knots(const Handover *from, const Mesh *mesh, int d) {
    return from->knots[d] == mesh->knots[d][LIST_COLUMNS] &&
           !memcmp((const void *)from->knot[d], mesh->knots[d] + LIST_ENTRIES, (size_t)from->knots[d] * sizeof(double));
}

bool handover_lend(const Handover *values, const Handover *policies, Mesh *mesh, Rank rank, Snapshot *view) {
    bool fits = policies->searches == 1 && policies->states == mesh->states;
    for (int d = 0; d < rank.axes; d++)
        fits = fits && has_knots(values, mesh, d);
    *view = (Snapshot){.mesh = mesh, mesh->states, values->iterate, policies->place, .option = policies->option};
    return fits;
}

/* ---- From one mesh to another, where kinks have moved ---- */

/* Of points that have `planes` numbers, among which `slope` is the one along the axis, or 0 if there is none. Next to
 * doom, a new knot takes after the one that lives. */
static void blend(const double *low, const double *high, double share, double width, int planes, int slope,
                  double *out) {
    if (share == 0 || share == 1 || is_penalty(*low) || is_penalty(*high)) {
        memcpy(out, share == 1 || (share > 0 && *high > *low) ? high : low, (size_t)planes * sizeof *out);
        return;
    }
    for (int p = 0; p < planes; p++)
        out[p] = low[p] + share * (high[p] - low[p]);
    if (!slope || is_unbounded(low[slope], high[slope]))
        return;
    double chord = (*high - *low) / width, left = low[slope] - chord, right = high[slope] - chord, rest = 1 - share;
    out[0] += width * share * rest * (rest * left - share * right);
    out[slope] = chord + rest * (1 - 3 * share) * left + share * (3 * share - 2) * right;
}

/* Beside a kink, or between two close ones, a chord is mostly rounding. So a new knot lies on the nearer one's tangent.
 */
static void extend(const double *near, double distance, int planes, int slope, double *out) {
    memcpy(out, near, (size_t)planes * sizeof *out);
    if (slope && !is_penalty(*near) && !is_unbounded(near[slope], 0))
        *out += near[slope] * distance;
}

typedef struct {
    const double *old, *new;
    int32_t olds, news;
    int64_t step; /* in states */
    const Drift *drift;
    int32_t drifts;
} Respacing;

/* Where a new knot is to take its numbers from. */
static double source_of(const Respacing *axis, double x) {
    double reach = 2 * LONGEST_DRIFT * kink_gap(axis->old, axis->olds);
    for (int32_t k = 0; k < axis->drifts; k++)
        if (fabs(x - axis->drift[k].at) <= reach)
            return x + axis->drift[k].by;
    return x;
}

static void respace(const Respacing *axis, const double *from, int64_t lines, int planes, int slope, double *to) {
    double narrow = 1e5 * kink_gap(axis->old, axis->olds);
    for (int32_t i = 0, below = 0; i < axis->news; i++) {
        double x = source_of(axis, axis->new[i]);
        while (below + 2 < axis->olds && axis->old[below + 1] <= x)
            below++;
        double width = axis->old[below + 1] - axis->old[below], share = (x - axis->old[below]) / width;
        for (int64_t line = 0; line < lines; line++) {
            const double *low =
                from + (line_start(line, axis->olds, (int32_t)axis->step) + below * axis->step) * planes;
            const double *high = low + axis->step * planes;
            double *out = to + (line_start(line, axis->news, (int32_t)axis->step) + i * axis->step) * planes;
            if (width < narrow)
                extend(share > 0.5 ? high : low, x - axis->old[below + (share > 0.5)], planes, slope, out);
            else
                blend(low, high, share, width, planes, slope, out);
        }
    }
}

static Status resample(const Handover *from, const Engine *engine, const Mesh *mesh, int64_t size, double *iterate,
                       Arena *scratch) {
    const Controls *controls = &engine->plan->controls;
    const double *numbers = from->iterate;
    int planes = 1 + controls->rank.axes;
    int64_t states = from->states, each = size / (mesh ? mesh->states : states);
    int32_t points[MAX_AXES];
    memcpy(points, engine->instance.size + STATE, sizeof points);
    for (int d = 0; d < controls->rank.axes; d++)
        points[controls->axis[d]] = from->knots[d];
    for (int d = 0; d < controls->rank.axes && mesh; d++) {
        int x = controls->axis[d];
        Respacing axis = {
            from->knot[d],  mesh->knots[d] + LIST_ENTRIES, points[x], mesh->size[STATE + x], 1, mesh->drift[d],
            mesh->drifts[d]};
        if (has_knots(from, mesh, d))
            continue;
        for (int later = x + 1; later < MAX_AXES; later++)
            axis.step *= points[later];
        int64_t lines = states / axis.olds;
        double *moved;
        NEW(scratch, moved, lines * axis.news * each, engine->log);
        respace(&axis, numbers, lines, planes, 1 + d, moved);
        respace(&axis, numbers + planes * states, lines * (each - planes), 1, 0, moved + planes * lines * axis.news);
        numbers = moved, states = lines * axis.news, points[x] = axis.news;
    }
    memcpy(iterate, numbers, (size_t)size * sizeof *iterate);
    return OK;
}

Status handover_iterate(const Handover *from, const Engine *engine, const Mesh *mesh, int64_t size, double *iterate) {
    Arena scratch = {0};
    Status status = resample(from, engine, mesh, size, iterate, &scratch);
    arena_free(&scratch);
    return status;
}
