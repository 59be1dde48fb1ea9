#include "solver/solve/continuous/snapshot.h"

#include "solver/base/order.h"
#include "solver/kernel/spline.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 33, FEW_IN = 10 };
static const double GOLDEN_SHARE = 0.6180339887498949; /* its multiples fall evenly on any grids */
/* Below this share of V, rounding in a rise begins to tell on the policy. And the tolerance's most, in slight rises. */
static const double FAINT_RISE = 1e-8, RESOLVED_RISE = 1e-6;

Status snapshot_room(Snapshot *snapshot, Mesh *mesh, Rank rank) {
    Log *log = mesh->environment.log;
    arena_free(&snapshot->arena);
    *snapshot = (Snapshot){.mesh = mesh, .states = mesh->states};
    NEW_ROOM(&snapshot->arena, snapshot->value, mesh->states * (1 + rank.axes), log);
    NEW_ROOM(&snapshot->arena, snapshot->place, mesh->states * rank.controls, log);
    NEW_ROOM(&snapshot->arena, snapshot->control, mesh->states * rank.controls, log);
    NEW_ROOM(&snapshot->arena, snapshot->option, mesh->states, log);
    return OK;
}

Status snapshot_open(Snapshot *snapshot, Mesh *mesh, Rank rank) {
    const size_t bytes = (size_t)mesh->states * sizeof(double);
    TRY(snapshot_room(snapshot, mesh, rank));
    memset(snapshot->value, 0, bytes * (size_t)(1 + rank.axes));
    memset(snapshot->place, 0, bytes * (size_t)rank.controls);
    memset(snapshot->control, 0, bytes * (size_t)rank.controls);
    for (int64_t state = 0; state < mesh->states; state++)
        snapshot->option[state] = UNSEARCHED;
    return OK;
}

Status snapshot_copy(Snapshot *snapshot, Mesh *mesh, Rank rank, const Snapshot *from) {
    size_t states = (size_t)from->states;
    TRY(snapshot_open(snapshot, mesh, rank));
    memcpy(snapshot->value, from->value, states * (size_t)(1 + rank.axes) * sizeof(double));
    memcpy(snapshot->place, from->place, states * (size_t)rank.controls * sizeof(double));
    memcpy(snapshot->option, from->option, states * sizeof(int32_t));
    return OK;
}

Status snapshot_carry_policy(const Snapshot *from, Snapshot *to, Rank rank) {
    Arena scratch = {0};
    int64_t *nearest;
    TRY(mesh_nearest(&from->mesh->environment, &to->mesh->environment, &scratch, &nearest));
    for (int64_t state = 0; state < to->states; state++) {
        to->option[state] = from->option[nearest[state]];
        for (int k = 0; k < rank.controls; k++)
            to->place[k * to->states + state] = from->place[k * from->states + nearest[state]];
    }
    arena_free(&scratch);
    return OK;
}

bool snapshot_has_doom(const Snapshot *snapshot) {
    int32_t any = 0;
    for (int64_t state = 0; state < snapshot->states; state++)
        any |= snapshot->option[state] == DOOMED;
    return any;
}

/* Along one line, in one direction. */
static void extend_tangents(Snapshot *snapshot, int64_t first, int64_t step, const double *knot, int32_t knots) {
    const int way = step > 0 ? 1 : -1;
    for (int64_t i = 1, state = first + step; i < knots; i++, state += step) {
        double *own = snapshot->value + 2 * state;
        const double *beside = own - 2 * step;
        if (snapshot->option[state] != DOOMED || is_penalty(*beside))
            continue;
        own[0] = beside[0] + beside[1] * (knot[way * i] - knot[way * (i - 1)]), own[1] = beside[1];
        snapshot->option[state] = is_penalty(*own) || is_unbounded(own[1], 0) ? DOOMED : UNSEARCHED;
    }
}

void snapshot_revive(Snapshot *snapshot, int axis) {
    const Mesh *mesh = snapshot->mesh;
    const double *knot = mesh->knots[0] + LIST_ENTRIES;
    int32_t knots = mesh->size[STATE + axis], step = 1;
    for (int v = STATE + axis + 1; v < NEXT; v++)
        step *= mesh->size[v];
    for (int64_t line = 0; line < snapshot->states / knots; line++) {
        int64_t first = line_start(line, knots, step), last = first + (int64_t)(knots - 1) * step;
        extend_tangents(snapshot, last, -step, knot + knots - 1, knots);
        extend_tangents(snapshot, first, step, knot, knots);
    }
}

/* How much a state's slopes would change V over the whole mesh; 0 if it is doomed. */
static double rise_at(const Snapshot *snapshot, Rank rank, int64_t state) {
    const double *own = snapshot->value + state * (1 + rank.axes);
    double rise = 0;
    for (int d = 0; d < rank.axes && !is_penalty(*own); d++)
        rise += fabs(own[1 + d]) * knot_extent(snapshot->mesh, d);
    return rise;
}

bool snapshot_is_blurred(const Snapshot *snapshot, Rank rank) {
    int64_t blurred = 0;
    for (int64_t state = 0; state < snapshot->states; state++) {
        const double rise = rise_at(snapshot, rank, state), size = fabs(snapshot->value[state * (1 + rank.axes)]);
        if (size > 0 && size < SMALLEST_SCALE)
            return true;
        blurred += rise > 0 && rise < FAINT_RISE * size;
    }
    return blurred > snapshot->states / FEW_IN;
}

double snapshot_convex_share(const Snapshot *snapshot, int32_t step, int32_t knots) {
    int64_t convex = 0;
    for (int64_t state = 0; state < snapshot->states; state++)
        convex += state / step % knots + 1 < knots &&
                  snapshot->value[2 * (state + step) + 1] > snapshot->value[2 * state + 1];
    return (double)convex / (double)snapshot->states;
}

/* One that all but a few states exceed, of those that rounding lets show. */
static double slight_rise(const Snapshot *snapshot, Rank rank) {
    double rise[SAMPLES];
    int samples = 0;
    for (int k = 1; k <= SAMPLES; k++) {
        const int64_t state = (int64_t)(fmod(k * GOLDEN_SHARE, 1) * (double)snapshot->states);
        rise[samples] = rise_at(snapshot, rank, state);
        samples += rise[samples] > 1e-3 * FAINT_RISE * fabs(snapshot->value[state * (1 + rank.axes)]);
    }
    qsort(rise, (size_t)samples, sizeof *rise, by_size);
    return samples ? rise[samples / FEW_IN] : INFINITY;
}

typedef struct {
    const double *value;
    int64_t planes;
    double top[MOST_STRETCHES], bottom[MOST_STRETCHES];
} Ranging;

static void range_stretch(void *context, int64_t first, int64_t end, int stretch) {
    Ranging *job = context;
    double top = -INFINITY, bottom = INFINITY;
    for (const double *value = job->value + first * job->planes; value < job->value + end * job->planes;
         value += job->planes)
        if (shows_scale(*value))
            top = larger(top, *value), bottom = *value < bottom ? *value : bottom;
    job->top[stretch] = top, job->bottom[stretch] = bottom;
}

Measure snapshot_measure(const Snapshot *snapshot, Rank rank, const Instance *instance, Pool *pool) {
    int samples = 0;
    double sample[SAMPLES], top = -INFINITY, bottom = INFINITY;
    Ranging job = {snapshot->value, .planes = 1 + rank.axes};
    for (int k = pool_stretches(pool, snapshot->states, range_stretch, &job); k--;)
        top = larger(top, job.top[k]), bottom = fmin(bottom, job.bottom[k]);
    for (int64_t state = 0; state < snapshot->states;) {
        if (shows_scale(snapshot->value[state * job.planes]))
            sample[samples++] = fabs(snapshot->value[state * job.planes]);
        int64_t due = tasks_for(samples * snapshot->states, SAMPLES);
        state = due > state ? due : state + 1;
    }
    if (!samples)
        return (Measure){instance->tol, 1e300, 0, top, 0, 0};
    qsort(sample, (size_t)samples, sizeof *sample, by_size);
    Measure measure = measure_of(top, bottom, sample[samples / 2], instance->tol, instance->tol_given);
    if (!instance->tol_given &&
        rank.axes) /* a constant that differs between states widens the scale, but decides nothing */
        measure.tol = fmin(measure.tol, RESOLVED_RISE * slight_rise(snapshot, rank));
    return measure;
}
