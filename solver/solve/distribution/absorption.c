/* Most states can end in one class only. The rest are followed by elimination, or until their mass has drained.
 * Agents who leave come back as the start does, so the classes share the mass as they share that of those who never
 * leave. */
#include "solver/model/markov.h"
#include "solver/solve/distribution/stationary.h"

typedef struct {
    Stationary *stationary;
    Arena scratch;
    Lumping contested;
    double *share; /* of their mass, by class */
} Absorption;

/* Each node sends mass out of the set in proportion to the time that is spent there. */
static Status follow_exactly(Absorption *job) {
    const Classes *classes = &job->stationary->classes;
    Lumping *lumping = &job->contested;
    const Instance *instance = lumping->policy->instance;
    const Flows *flows = &lumping->policy->flows;
    Wide *arrived;
    int32_t *point; /* of each cell that is chosen */
    NEW(&job->scratch, arrived, classes->count, instance->log);
    NEW(&job->scratch, point, lumping->cells, instance->log);
    TRY(lumping_solve(lumping));
    for (int64_t i = 0, at = 0; i < lumping->states; i++)
        for (int64_t edge = first_edge(flows, lumping->state[i]); edge < first_edge(flows, lumping->state[i] + 1);
             edge++) {
            int32_t cell = lumping->move[lumping->edge_move[at++]].target;
            if (cell != LEAVES)
                point[cell] = edge_target(flows, (int32_t)instance->nx, 0, edge).x;
        }

    for (int32_t node = 0; node < lumping->front.nodes - 1; node++)
        for (int64_t z = 0; z < instance->nz; z++) {
            int32_t fate = classes->fate[z * instance->nx + point[lumping->node[node].cell]];
            if (fate >= 0)
                arrived[fate] = wide_plus(
                    arrived[fate], wide_times(lumping->weight[node], wide_of(lumping_chances(lumping, node)[z])));
        }
    for (int32_t c = 0; c < classes->count; c++)
        job->share[c] = wide_share(arrived[c], lumping->weight[lumping->front.nodes - 1]);
    return OK;
}

/* Moves the mass on, counts in what has met its fate, and gives what has not. */
static Status drain(Absorption *job, int periods, double *mass, double *left) {
    Links *links = job->stationary->links;
    const int32_t *fate = job->stationary->classes.fate;
    TRY(stationary_link(job->stationary));
    TRY(links_put(links, 0, mass));
    links->work.shift = 0;
    links_push(links, 0, 1, periods);
    TRY(links_run(links));
    TRY(links_get(links, 2 - periods % 2, mass));
    *left = 0;
    for (int64_t state = 0; state < state_count(&links->work.shape); state++) {
        *(fate[state] >= 0 ? &job->share[fate[state]] : left) += mass[state];
        mass[state] = fate[state] >= 0 ? 0 : mass[state];
    }
    links->period->monitor->progress.error = *left;
    return monitor_poll(links->period->monitor);
}

static double start_of(const Stationary *stationary, int64_t state) {
    return stationary->flows.entrants ? stationary->flows.entrants[state] : stationary->classes.fate[state] != NO_FATE;
}

static Status settle_contested(Absorption *job, double whole, double *error) {
    enum { CYCLES_AN_EFFORT = 20 };
    Lumping *lumping = &job->contested;
    const Instance *instance = lumping->policy->instance;
    Effort effort = effort_first(job->stationary->links);
    double *mass;
    NEW(&job->scratch, mass, instance->count, instance->log);
    for (int64_t i = 0; i < lumping->states; i++)
        mass[lumping->state[i]] = start_of(job->stationary, lumping->state[i]) / whole;
    do {
        CellLayout layout;
        if (effort.raises < 2)
            TRY(lumping_build_exact(lumping, effort.exact, NULL, effort.raises, &layout));
        if (lumping_fits(lumping, effort.exact)) {
            *error = 0;
            return follow_exactly(job);
        }
        for (int cycle = 0; cycle < CYCLES_AN_EFFORT; cycle++) {
            TRY(drain(job, effort.periods, mass, error));
            if (*error < PROMISED_ERROR / 100)
                return OK;
        }
    } while (effort_raise(&effort));
    return OK;
}

static Status share_out(Absorption *job, double *share, double *error) {
    Stationary *stationary = job->stationary;
    const Instance *instance = stationary->policy.instance;
    const Classes *classes = &stationary->classes;
    int64_t contested = 0, *list;
    double at_stake = 0;
    for (int64_t state = 0; state < instance->count; state++) {
        int32_t fate = classes->fate[state];
        contested += fate == CONTESTED;
        *(fate >= 0 ? &share[fate] : &at_stake) += start_of(stationary, state);
    }
    NEW(&job->scratch, job->share, classes->count, instance->log);
    NEW(&job->scratch, list, contested, instance->log);
    for (int64_t state = 0, i = 0; i < contested; state++)
        if (classes->fate[state] == CONTESTED)
            list[i++] = state;
    job->contested = (Lumping){&stationary->policy, list, contested, .open = true};
    *error = 0;
    if (at_stake > 0)
        TRY(settle_contested(job, at_stake, error));
    for (int32_t c = 0; c < classes->count; c++)
        share[c] += at_stake * job->share[c];
    *error *= at_stake / markov_normalise(classes->count, share);
    return OK;
}

Status absorb(Stationary *stationary, double *share, double *error) {
    Absorption job = {.stationary = stationary};
    Status status = share_out(&job, share, error);
    arena_free(&job.contested.arena);
    arena_free(&job.scratch);
    return status;
}
