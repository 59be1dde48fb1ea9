#include "solver/solve/distribution/start.h"

#include "solver/expr/environment.h"
#include "solver/expr/functions.h"
#include "solver/model/markov.h"

#include <string.h>

/* Spreads each of the first `count` masses over an axis of n points, in place. */
static void spread_over(double *mass, int64_t count, const double *share, int64_t n) {
    for (int64_t i = count * n - 1; i >= 0; i--)
        mass[i] = mass[i / n] * share[i % n];
}

static Status weigh_shocks(Instance *instance, bool entering, double *mass) {
    mass[0] = 1;
    for (int64_t s = 0, nodes = 1; s < instance->model->shocks; nodes *= instance->size[SHOCK + s++]) {
        const double *own = entering ? instance->chain[s].initial : NULL;
        if (instance->model->shock[s].integrated)
            continue;
        if (!own)
            TRY(instance_stationary(instance, (int)s, &own));
        spread_over(mass, nodes, own, instance->size[SHOCK + s]);
    }
    return OK;
}

Status shock_masses(Instance *instance, double *mass) { return weigh_shocks(instance, false, mass); }

typedef struct {
    Instance *instance;
    Arena scratch;
    double *list[MAX_AXES]; /* each state's grid, as in expr/functions.h */
    double *share, *value;  /* of a state's points; by node */
    int32_t at[VARIABLES];
} Entrance;

static Status refuse_start(const Entrance *job, int x, double start) {
    const Instance *instance = job->instance;
    const Model *model = instance->model;
    Text text = {0};
    for (int s = 0; s < model->shocks; s++)
        if (field_uses(model, model->state[x].initial) & USES(SHOCK + s))
            text_printf(&text, "%s%s = %.10g", text.length ? ", " : " at ", model->shock[s].name,
                        instance->grid[SHOCK + s][job->at[SHOCK + s]]);
    int item = find_bad_index(instance, job->value, model->state[x].initial.node);
    if (item != NO_NODE) {
        text_printf(&text, ", since ");
        describe_index(instance, job->value, item, &text);
    }
    log_error(instance->log, "%s: %s: must lie on the grid, from %s to %s, but is %s%s", model->source,
              model->state[x].initial.path, word_number(instance->end[STATE + x][0]).s,
              word_number(instance->end[STATE + x][1]).s, word_number(start).s, log_part(instance->log, &text));
    text_free(&text);
    return BAD_INPUT;
}

static Status share_points(Entrance *job, int x) {
    const Instance *instance = job->instance;
    Field initial = instance->model->state[x].initial;
    int32_t n = instance->size[STATE + x];
    for (int32_t i = 0; i < n; i++)
        job->share[i] = field_given(initial) ? 0 : 1.0 / n;
    if (!field_given(initial))
        return OK;

    double start = instance->scalar[initial.node];
    if (field_uses(instance->model, initial) & USES_POINT) {
        instance_walk(instance, job->at, initial.node, job->value);
        start = job->value[initial.node];
    }
    int32_t below = list_below(job->list[x], start);
    double share = grid_share(job->list[x], start, below);
    if (!(share >= 0 && share <= 1) || (n == 1 && start != instance->grid[STATE + x][0]))
        return refuse_start(job, x, start);
    job->share[below] = 1 - share;
    job->share[below + 1] = share;
    return OK;
}

static Status enter(Entrance *job, double *mass) {
    Instance *instance = job->instance;
    const Model *model = instance->model;
    double *of_shocks;
    NEW(&job->scratch, of_shocks, instance->nz, instance->log);
    NEW(&job->scratch, job->share, instance->nx + 1, instance->log);
    NEW(&job->scratch, job->value, model->graph.count, instance->log);
    for (int x = 0; x < model->states; x++)
        TRY(instance_grid_list(instance, x, &job->scratch, &job->list[x]));
    TRY(weigh_shocks(instance, true, of_shocks));
    memset(mass, 0, (size_t)instance->count * sizeof *mass);
    for (int64_t z = 0; z < instance->nz; z++, mass += instance->nx) {
        place_variables(instance->size, USES_AXES(SHOCK), z, job->at);
        mass[0] = of_shocks[z];
        for (int64_t x = 0, count = 1; x < model->states && of_shocks[z] > 0; count *= instance->size[STATE + x++]) {
            TRY(share_points(job, (int)x));
            spread_over(mass, count, job->share, instance->size[STATE + x]);
        }
    }
    return OK;
}

Status initial_masses(Instance *instance, double *mass) {
    Entrance job = {.instance = instance};
    Status status = enter(&job, mass);
    arena_free(&job.scratch);
    return status;
}

/* From a node that has mass in the long run, the chain reaches only that node's closed class. */
static Status has_several_long_runs(Instance *instance, int s, bool *several) {
    const Chain *chain = &instance->chain[s];
    const double *even;
    double *own;
    int64_t heaviest = 0;
    TRY(instance_stationary(instance, s, &even));
    NEW(&instance->arena, own, chain->nodes, instance->log);
    for (int64_t i = 0; i < chain->nodes; i++)
        heaviest = even[i] > even[heaviest] ? i : heaviest;
    own[heaviest] = 1;
    TRY(markov_long_run(chain->nodes, chain->first, own, instance->log));
    for (int64_t i = 0; i < chain->nodes; i++)
        *several |= own[i] == 0 && even[i] > 1e-12;
    return OK;
}

Status warn_of_long_runs(Instance *instance) {
    for (int s = 0; s < instance->model->shocks; s++) {
        const Shock *shock = &instance->model->shock[s];
        bool several = false;
        if (shock->transition.count && !instance->chain[s].initial)
            TRY(has_several_long_runs(instance, s, &several));
        if (several)
            log_warning(instance->log,
                        "shock %s has several long runs, so agents start from the one that an even spread leads to; "
                        "give its weights under \"initial\"",
                        shock->name);
    }
    return OK;
}
