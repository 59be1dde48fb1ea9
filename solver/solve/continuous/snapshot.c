#include "solver/solve/continuous/snapshot.h"

#include "solver/kernel/optimise.h"

#include <string.h>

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

int32_t split_option(const Workspace *work, int32_t option, int32_t *choice) {
    int32_t action = option < 0 ? 0 : option / piece_count(&work->smooth);
    if (choice)
        *choice = action % work->shape.nh;
    return option < 0 ? DOOMED : action / work->shape.nh;
}
