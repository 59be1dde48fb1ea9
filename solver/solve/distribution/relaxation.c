#include "solver/solve/distribution/relaxation.h"

#include "solver/base/host.h"
#include "solver/base/isa.h"
#include "solver/base/quad.h"
#include "solver/base/subnormals.h"
#include "solver/solve/itinerary.h"

#include <string.h>

FOR_EACH_ISA(RelaxationLoops, RELAXATION_LOOPS);

enum { SWEEPS = 4, MOST_CLASSES = 64, MOST_PERIODS_A_SWEEP = 8 }; /* the last: in work */
static const double LEAST_EXIT = 1e-9;                            /* a smaller chance is mostly rounding */

/* Along one long grid, cells of many points make a lumped chain that is both cheap and close. A card moves the mass
 * between its corrections so cheaply that a shorter grid will do, if that is the only one. */
bool relaxation_pays(const Instance *instance, bool on_host) {
    const int32_t many_points = on_host || instance->model->states > 1 ? 4096 : 1024;
    bool pays = true;
    for (int x = 0; x < instance->model->states; x++)
        pays &= instance->size[STATE + x] < many_points;
    return pays;
}

static int64_t edges_of(const LumpedPolicy *policy) {
    return policy->flows.lottery ? policy->flows.lottery->entries : policy->instance->count;
}

static bool suits(const Relaxation *relaxation, const Classes *classes) {
    const LumpedPolicy *policy = relaxation->policy;
    const Instance *instance = policy->instance;
    double edges = (double)edges_of(policy) / (double)instance->count, period = edges;
    for (int s = 0; s < instance->model->shocks; s++)
        period += instance->size[SHOCK + s];
    double bytes = sizeof(Call) + edges * sizeof(Leg) + sizeof(double) * (2 * USUAL_DEPTH + 6);
    return host_can_spare(bytes * (double)instance->count) && classes->count <= MOST_CLASSES &&
           (!classes->renewed || policy->flows.entrants) &&
           edges * relaxation->width <= MOST_PERIODS_A_SWEEP * period &&
           (double)(instance->nx + policy->kinds + 1) * relaxation->width < INT32_MAX;
}

/* Along the longest grids. */
static void choose_axes(const Instance *instance, Itinerary *itinerary) {
    int32_t step = 1;
    for (int x = instance->model->states - 1; x >= 0; step *= instance->size[STATE + x--]) {
        int longer = 0;
        for (int other = 0; other < instance->model->states; other++)
            longer += instance->size[STATE + other] + (other < x) > instance->size[STATE + x];
        if (longer < MOST_HEADINGS && instance->size[STATE + x] > 1)
            itinerary->size[itinerary->axes] = instance->size[STATE + x], itinerary->step[itinerary->axes++] = step;
    }
}

static inline double chance_of(const Flows *flows, int64_t edge) {
    return flows->lottery ? flows->lottery->rows.weight[edge] : 1;
}

/* `place` has room for a number for each point. */
static void find_headings(const Flows *flows, const Classes *classes, const Itinerary *itinerary, int32_t *place) {
    const int32_t nx = itinerary->nx;
    for (int64_t state = 0; state < (int64_t)itinerary->nz * nx; state++)
        itinerary->heading[state] = classes->recurrent[state] ? 0 : NO_HEADING;
    for (int d = 0; d < itinerary->axes; d++) {
        for (int32_t x = 0; x < nx; x++)
            place[x] = x / itinerary->step[d] % itinerary->size[d];
        for (int32_t z = 0, state = 0; z < itinerary->nz; z++)
            for (int32_t x = 0; x < nx; x++, state++) {
                double drift = 0;
                for (int64_t edge = first_edge(flows, state), end = first_edge(flows, state + 1);
                     edge < end && classes->recurrent[state]; edge++) {
                    int32_t to = edge_target(flows, nx, z, edge).x;
                    drift += to == LEAVES ? 0 : chance_of(flows, edge) * (place[to] - place[x]);
                }
                itinerary->heading[state] |= (drift < 0) << d;
            }
    }
}

/* Gives false if some state is hardly ever left. */
static bool list_calls(Relaxation *relaxation, const Itinerary *itinerary) {
    const LumpedPolicy *policy = relaxation->policy;
    const Flows flows = policy->flows;
    const int32_t nx = itinerary->nx, width = relaxation->width;
    Leg *leg = relaxation->leg;
    bool left = true;
    for (int64_t i = 0; i < itinerary->stops; i++) {
        const Stop stop = itinerary->stop[i];
        const int32_t state = stop.z * nx + stop.x;
        const int64_t first = first_edge(&flows, state), end = first_edge(&flows, state + 1);
        double exit = 1;
        for (int64_t edge = first; edge < end; edge++, leg++) {
            Target target = edge_target(&flows, nx, stop.z, edge);
            *leg = target.x == LEAVES
                       ? (Leg){nx * width, policy->kinds * width, chance_of(&flows, edge)}
                       : (Leg){target.x * width, policy->kind[target.z] * width, chance_of(&flows, edge)};
            exit -= target.x == stop.x ? leg->chance * relaxation->chain[leg->row + stop.z] : 0;
        }
        relaxation->call[i] = (Call){state, stop.x * width + stop.z, (int32_t)(end - first), 1 / exit};
        left &= exit > LEAST_EXIT;
    }
    return left;
}

static Status lay_out(Relaxation *relaxation, const Classes *classes, Arena *scratch) {
    const LumpedPolicy *policy = relaxation->policy;
    const Instance *instance = policy->instance;
    const int64_t width = relaxation->width;
    Itinerary itinerary = {(int32_t)instance->nz, .nx = (int32_t)instance->nx};
    choose_axes(instance, &itinerary);
    TRY(itinerary_open(&itinerary, scratch, instance->log));
    find_headings(&policy->flows, classes, &itinerary, itinerary.point);
    itinerary_plan(&itinerary);
    NEW(&relaxation->arena, relaxation->call, itinerary.stops, instance->log);
    NEW(&relaxation->arena, relaxation->leg, edges_of(policy), instance->log);
    NEW(&relaxation->arena, relaxation->chain, (policy->kinds + 1) * width, instance->log);
    NEW(&relaxation->arena, relaxation->waiting, (instance->nx + 1) * width, instance->log);
    for (int32_t kind = 0; kind < policy->kinds; kind++)
        memcpy(relaxation->chain + kind * width, policy->joint + kind * instance->nz,
               (size_t)instance->nz * sizeof(double));
    relaxation->chain[policy->kinds * width] = 1;
    relaxation->calls = list_calls(relaxation, &itinerary) ? itinerary.stops : 0;
    return OK;
}

Status relaxation_open(Relaxation *relaxation, LumpedPolicy *policy, const Classes *classes) {
    const Instance *instance = policy->instance;
    *relaxation = (Relaxation){.policy = policy, .width = row_width(instance->nz)};
    if (!suits(relaxation, classes))
        return OK;
    TRY(policy_join_shocks(policy));
    NEW(&relaxation->arena, relaxation->before, instance->count, instance->log);
    TRY(anderson_open(&relaxation->anderson, instance->count, USUAL_DEPTH, &relaxation->arena, instance->log));
    Arena scratch = {0};
    Status status = lay_out(relaxation, classes, &scratch);
    arena_free(&scratch);
    return status;
}

static void let_in(const Relaxation *relaxation) {
    const Instance *instance = relaxation->policy->instance;
    const double *entrants = relaxation->policy->flows.entrants;
    double *left = relaxation->waiting + instance->nx * relaxation->width;
    for (int64_t z = 0; *left > 0 && z < instance->nz; z++)
        for (int64_t x = 0; x < instance->nx; x++)
            relaxation->waiting[x * relaxation->width + z] += *left * entrants[z * instance->nx + x];
    *left = 0;
}

void relaxation_sweep(const Relaxation *relaxation, const double *mass, double *moved) {
    unsigned mode = subnormals_flush();
    memset(relaxation->waiting, 0,
           (size_t)(relaxation->policy->instance->nx + 1) * (size_t)relaxation->width * sizeof(double));
    for (int sweep = 0; sweep <= SWEEPS; sweep++) {
        let_in(relaxation);
        RELAXATION_LOOPS[isa_best()]->sweep(relaxation, sweep ? NULL : mass, moved);
    }
    subnormals_restore(mode);
}

double relaxation_mix(Relaxation *relaxation, const double *moved, double *mass) {
    const int64_t count = relaxation->policy->instance->count;
    double *before = memcpy(relaxation->before, mass, (size_t)count * sizeof *mass), change[2] = {0, 0};
    unsigned mode = subnormals_flush();
    anderson_step(&relaxation->anderson, mass, moved);
    for (int64_t state = 0; state < count; state++) {
        mass[state] = larger(mass[state], moved[state] / 16); /* a mix may go far astray in a tail */
        change[state % 2] += fabs(mass[state] - before[state]);
    }
    subnormals_restore(mode);
    return change[0] + change[1];
}
