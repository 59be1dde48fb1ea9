#include "solver/solve/continuous/snapshot.h"

#include "solver/base/order.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 33 };

Status snapshot_open(Snapshot *snapshot, Mesh *mesh, Rank rank) {
    Log *log = mesh->environment.log;
    arena_free(&snapshot->arena);
    *snapshot = (Snapshot){.mesh = mesh, .states = mesh->states};
    NEW(&snapshot->arena, snapshot->value, mesh->states * (1 + rank.axes), log);
    NEW(&snapshot->arena, snapshot->place, mesh->states * rank.controls, log);
    NEW(&snapshot->arena, snapshot->control, mesh->states * rank.controls, log);
    NEW(&snapshot->arena, snapshot->option, mesh->states, log);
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
    for (int64_t state = 0; state < snapshot->states; state++)
        if (snapshot->option[state] == DOOMED)
            return true;
    return false;
}

/* Values may span a hundred orders of magnitude, and the policy of the rich turns on the smallest. */
Measure snapshot_measure(const Snapshot *snapshot, Rank rank, const Instance *instance) {
    int samples = 0;
    double sample[SAMPLES], top = -INFINITY, bottom = INFINITY;
    for (int64_t state = 0; state < snapshot->states; state++) {
        double value = snapshot->value[state * (1 + rank.axes)];
        if (is_penalty(value) || value == 0)
            continue;
        top = larger(top, value), bottom = value < bottom ? value : bottom;
        if (state * SAMPLES >= samples * snapshot->states)
            sample[samples++] = fabs(value);
    }
    if (!samples)
        return (Measure){instance->tol, 1e300, 0, top, 0};
    qsort(sample, (size_t)samples, sizeof *sample, by_size);
    double magnitude = fmax(top, -bottom), nearest = fmax(bottom > 0 ? bottom : top < 0 ? -top : INFINITY, 1e-250);
    double tol =
        instance->tol * (instance->tol_given ? 1 : fmin(fmin(fmax(top - bottom, 1e-15 * magnitude), nearest), 1));
    double scale = fmax(1e9 * tol, fmin(100 * sample[samples / 2], 1e5 * nearest));
    return (Measure){tol, scale, 16 * DBL_EPSILON * fmin(magnitude, scale), top, fmin(top - bottom, scale)};
}
