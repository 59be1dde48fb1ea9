#include "solver/solve/distribution/lumping.h"

#include "solver/base/host.h"
#include "solver/model/markov.h"
#include "solver/solve/distribution/moves.h"

#include <string.h>

enum { FEW_STATES = 1000, NODES_AT_ONCE = 32 };

/* Gives each row the number of the first that equals it, counting those that differ. */
static int32_t find_kinds(const double *p, int64_t n, int32_t *kind, int32_t *example) {
    int32_t kinds = 0;
    for (int64_t i = 0; i < n; i++) {
        for (kind[i] = 0; kind[i] < kinds && memcmp(p + i * n, p + example[kind[i]] * n, (size_t)n * sizeof *p) != 0;)
            kind[i]++;
        if (kind[i] == kinds)
            example[kinds++] = (int32_t)i;
    }
    return kinds;
}

Status policy_open(LumpedPolicy *policy, const Instance *instance, const Flows *flows, const Monitor *monitor) {
    *policy = (LumpedPolicy){instance, monitor, *flows, .kinds = 1};
    int32_t *own;
    NEW(&policy->arena, policy->kind, instance->nz, instance->log);
    NEW(&policy->arena, policy->example, instance->nz, instance->log);
    NEW(&policy->arena, own, instance->nz, instance->log);
    for (int64_t s = 0, nodes = 1; s < instance->model->shocks; nodes *= instance->size[SHOCK + s++]) {
        int64_t n = instance->size[SHOCK + s];
        int32_t kinds = find_kinds(instance_unforeseen(instance, (int)s), n, own, policy->example);
        for (int64_t z = nodes * n - 1; z >= 0; z--)
            policy->kind[z] = policy->kind[z / n] * kinds + own[z % n];
        policy->kinds *= kinds;
    }
    for (int32_t z = 0; z < instance->nz; z++)
        policy->example[policy->kind[z]] = z;
    NEW(&policy->arena, policy->cell_of, instance->nx + policy->kinds, instance->log);
    memset(policy->cell_of, -1, (size_t)(instance->nx + policy->kinds) * sizeof *policy->cell_of);
    policy->latest = policy->cell_of + instance->nx;
    return OK;
}

/* A product of tiny probabilities must not vanish, or the chain would no longer be the one whose classes are known. */
Status policy_join_shocks(LumpedPolicy *policy) {
    const Instance *instance = policy->instance;
    if (policy->joint)
        return OK;
    NEW(&policy->arena, policy->joint, policy->kinds * instance->nz, instance->log);
    for (int32_t kind = 0; kind < policy->kinds; kind++) {
        double *row = policy->joint + kind * instance->nz;
        row[0] = 1;
        for (int64_t s = 0, nodes = 1; s < instance->model->shocks; nodes *= instance->size[SHOCK + s++]) {
            int64_t n = instance->size[SHOCK + s];
            const double *p =
                instance_unforeseen(instance, (int)s) + policy->example[kind] / (instance->nz / nodes / n) % n * n;
            for (int64_t z = nodes * n - 1; z >= 0; z--)
                row[z] = row[z / n] > 0 && p[z % n] > 0 ? fmax(row[z / n] * p[z % n], LEAST_CHANCE) : 0;
        }
    }
    return OK;
}

/* Leaving counts as one more cell. */
static int32_t sort_key(const Lumping *lumping, const Move *move, bool by_target) {
    return !by_target ? move->cell : move->target == LEAVES ? lumping->cells : move->target;
}

/* A counting sort of the moves by their cell or their target. */
static Status sort_moves(const Lumping *lumping, bool by_target, Arena *arena, int32_t **sorted, int32_t **start) {
    const Move *move = lumping->move;
    NEW_ROOM(arena, *sorted, lumping->moves, lumping->policy->instance->log);
    NEW(arena, *start, lumping->cells + 2, lumping->policy->instance->log);
    for (int32_t m = 0; m < lumping->moves; m++)
        (*start)[sort_key(lumping, &move[m], by_target)]++;
    for (int32_t c = 0; c <= lumping->cells; c++)
        (*start)[c + 1] += (*start)[c];
    for (int32_t m = lumping->moves - 1; m >= 0; m--)
        (*sorted)[--(*start)[sort_key(lumping, &move[m], by_target)]] = m;
    return OK;
}

static Status number_nodes(Lumping *lumping, Arena *scratch) {
    LumpedPolicy *policy = lumping->policy;
    int32_t *by_target, *start, nodes = 0;
    TRY(sort_moves(lumping, true, scratch, &by_target, &start));
    NEW_ROOM(&lumping->arena, lumping->node, lumping->moves, policy->instance->log);
    NEW(&lumping->arena, lumping->first_node, lumping->cells + 1, policy->instance->log);
    for (int32_t c = 0; c < lumping->cells; c++) {
        int32_t first = nodes;
        for (int32_t at = start[c]; at < start[c + 1]; at++) {
            Move *move = &lumping->move[by_target[at]];
            int32_t kind = move->kind;
            if (policy->latest[kind] < 0)
                lumping->node[policy->latest[kind] = nodes++] = (ChainNode){kind, c};
            move->node = policy->latest[kind];
        }
        for (; first < nodes; first++)
            policy->latest[lumping->node[first].kind] = -1;
        lumping->first_node[c + 1] = nodes;
    }
    for (int32_t at = start[lumping->cells]; at < lumping->moves; at++)
        lumping->move[by_target[at]].node = nodes;
    return OK;
}

static Status plan_front(Lumping *lumping) {
    Log *log = lumping->policy->instance->log;
    int32_t *target, inside = lumping->first_node[lumping->cells];
    NEW_ROOM(&lumping->arena, target, lumping->moves, log);
    NEW_ROOM(&lumping->arena, lumping->shock, lumping->moves, log);
    for (int32_t at = 0; at < lumping->moves; at++)
        target[at] = lumping->move[lumping->by_cell[at]].node,
        lumping->shock[at] = lumping->move[lumping->by_cell[at]].z;
    lumping->front = (Front){inside + lumping->open, lumping->cells,      lumping->open,
                             lumping->first_node,    lumping->cell_start, .target = target};
    return front_plan(&lumping->front, &lumping->arena, log);
}

void lumping_flows(const Lumping *lumping, const double *mass, double floor, double *flow) {
    const Lottery *lottery = lumping->policy->flows.lottery;
    memset(flow, 0, (size_t)lumping->moves * sizeof *flow);
    for (int64_t i = 0, at = 0; i < lumping->states && lottery; i++) {
        int64_t state = lumping->state[i];
        double own = mass ? larger(mass[state], floor) : 1;
        for (int64_t edge = lottery->rows.start[state]; edge < lottery->rows.start[state + 1]; edge++)
            flow[lumping->edge_move[at++]] += own * lottery->rows.weight[edge];
    }
    for (int64_t i = 0; i < lumping->states && !lottery;) {
        int32_t m = lumping->move_of[i];
        double sum = 0;
        for (; i < lumping->states && lumping->move_of[i] == m; i++)
            sum += mass ? larger(mass[lumping->state[i]], floor) : 1;
        flow[m] += sum;
    }
}

/* The shares are those of cells of one point. Coarser cells get theirs from an iterate. */
static Status weigh_moves(Lumping *lumping) {
    const Flows *flows = &lumping->policy->flows;
    Log *log = lumping->policy->instance->log;
    if (flows->lottery) {
        NEW_ROOM(&lumping->arena, lumping->share, lumping->moves, log);
        lumping_flows(lumping, NULL, 0, lumping->share);
    }
    if (!lumping->open)
        return OK;
    NEW(&lumping->arena, lumping->entry, lumping->groups, log);
    for (int64_t i = 0; i < lumping->states; i++)
        lumping->entry[lumping->move[lumping->move_of[i]].group] +=
            flows->entrants ? flows->entrants[lumping->state[i]] : 1;
    markov_normalise(lumping->groups, lumping->entry);
    return OK;
}

static Status build(Lumping *lumping, const CellLayout *layout, Arena *scratch) {
    const LumpedPolicy *policy = lumping->policy;
    Front *front = &lumping->front;
    TRY(find_moves(lumping, layout, scratch));
    TRY(sort_moves(lumping, false, &lumping->arena, &lumping->by_cell, &lumping->cell_start));
    TRY(number_nodes(lumping, scratch));
    TRY(weigh_moves(lumping));
    TRY(plan_front(lumping));
    double nz = (double)policy->instance->nz, table = policy->joint ? 0 : policy->kinds * nz;
    front->cost += 12 * ((lumping->open ? front->nodes * nz : 0) + (table > 1e6 ? table : 0));
    lumping->bytes = (front->entries + table) * sizeof(double);
    return OK;
}

Status lumping_build(Lumping *lumping, const CellLayout *layout) {
    Arena scratch = {0};
    arena_free(&lumping->arena);
    *lumping = (Lumping){lumping->policy, lumping->state, lumping->states, .open = lumping->open};
    const Lottery *lottery = lumping->policy->flows.lottery;
    if (lumping->states >= INT32_MAX || (lottery && lottery->entries >= INT32_MAX))
        return FAIL(lumping->policy->instance->log, BAD_INPUT, "%s %s; the limit is %s",
                    word_count((double)(lottery ? lottery->entries : lumping->states)).s,
                    lottery ? "outcomes follow the policy" : "states share their fate", word_count(INT32_MAX - 1).s);
    Status status = build(lumping, layout, &scratch);
    arena_free(&scratch);
    return status == OK && lumping->states > FEW_STATES ? monitor_poll(lumping->policy->monitor) : status;
}

bool lumping_fits(const Lumping *lumping, double budget) {
    return lumping->front.cost <= budget && host_can_spare(lumping->bytes);
}

/* Moves from one cell come in order of their shock node, so the nodes that have none are those between. */
static double chance_outside(const Lumping *lumping, int32_t node) {
    const int32_t cell = lumping->node[node].cell;
    double chance = 0;
    int64_t z = 0;
    for (int32_t at = lumping->cell_start[cell]; at < lumping->cell_start[cell + 1]; at++)
        for (const Move *move = &lumping->move[lumping->by_cell[at]]; z <= move->z; z++)
            chance += z < move->z ? lumping_chances(lumping, node)[z] : 0;
    for (; z < lumping->policy->instance->nz; z++)
        chance += lumping_chances(lumping, node)[z];
    return chance;
}

static Status open_ends(const Lumping *lumping, Arena *scratch, FrontalChain *chain) {
    double *exit, *entry;
    NEW_ROOM(scratch, exit, lumping->front.nodes, chain->log);
    NEW(scratch, entry, lumping->front.nodes, chain->log);
    for (int32_t node = 0; node < lumping->front.nodes - 1; node++)
        exit[node] = chance_outside(lumping, node);
    for (int32_t m = 0; m < lumping->moves; m++)
        entry[lumping->move[m].node] +=
            lumping->entry[lumping->move[m].group] * (lumping->share ? lumping->share[m] : 1);
    chain->exit = exit, chain->entry = entry;
    return OK;
}

static Status solve(Lumping *lumping, Arena *scratch) {
    Log *log = lumping->policy->instance->log;
    const double **chance;
    double *share;
    NEW_ROOM(scratch, chance, lumping->front.nodes, log);
    NEW_ROOM(scratch, share, lumping->moves, log);
    for (int32_t node = 0; node < lumping->front.nodes - lumping->open; node++)
        chance[node] = lumping_chances(lumping, node);
    for (int32_t at = 0; at < lumping->moves; at++)
        share[at] = lumping->share ? lumping->share[lumping->by_cell[at]] : 1;
    FrontalChain chain = {&lumping->front, chance, lumping->shock, share, .monitor = lumping->policy->monitor,
                          .log = log};
    if (lumping->open)
        TRY(open_ends(lumping, scratch, &chain));
    return eliminate(&chain, lumping->weight);
}

Status lumping_solve(Lumping *lumping) {
    Arena scratch = {0};
    TRY(policy_join_shocks(lumping->policy));
    if (!lumping->weight)
        NEW_ROOM(&lumping->arena, lumping->weight, lumping->front.nodes, lumping->policy->instance->log);
    Status status = solve(lumping, &scratch);
    arena_free(&scratch);
    return status;
}

void lumping_masses(const Lumping *lumping, double *mass) {
    Wide total = {0};
    for (int32_t i = 0; i < lumping->front.nodes; i++)
        total = wide_plus(total, lumping->weight[i]);
    memset(mass, 0, (size_t)lumping->groups * sizeof *mass);
    int32_t inside = lumping->front.nodes - lumping->open;
    for (int32_t g = 0; g < lumping->groups && lumping->open; g++)
        mass[g] = wide_share(lumping->weight[inside], total) * lumping->entry[g];
    for (int32_t i = 0, nodes; i < inside; i += nodes) {
        const int32_t cell = lumping->node[i].cell, *start = lumping->cell_start + cell;
        const double *joint[NODES_AT_ONCE];
        double own[NODES_AT_ONCE];
        for (nodes = 0; nodes < NODES_AT_ONCE && i + nodes < inside && lumping->node[i + nodes].cell == cell; nodes++)
            own[nodes] = wide_share(lumping->weight[i + nodes], total),
            joint[nodes] = lumping_chances(lumping, i + nodes);
        for (int32_t at = start[0], group = -1; at < start[1]; at++) {
            const Move *move = &lumping->move[lumping->by_cell[at]];
            if (move->group == group)
                continue;
            double sum = mass[group = move->group];
            for (int32_t k = 0; k < nodes; k++)
                sum += own[k] * joint[k][move->z];
            mass[group] = sum;
        }
    }
}

static Status find_best_order(Lumping *lumping, CellLayout *layout) {
    double least_cost = INFINITY;
    for (int order = 0; order <= 2 * lumping->policy->instance->model->states; order++) {
        CellLayout tried = {.outer = (order - 1) / 2, .reversed = order % 2, .by_distance = !order};
        TRY(lumping_build(lumping, &tried));
        if (lumping->front.cost < least_cost)
            least_cost = lumping->front.cost, *layout = tried;
    }
    return OK;
}

static double likely_cost(const Lumping *lumping, const CellLayout *layout) {
    const LumpedPolicy *policy = lumping->policy;
    double nodes = fmin((double)lumping->states, (double)policy->kinds * (double)policy->instance->nx);
    double band = usual_move(lumping, layout) * nodes / (double)policy->instance->nx;
    return nodes / TILE * panel_cost(band / 2, band / 2);
}

Status lumping_build_exact(Lumping *lumping, double budget, double *dearer, bool thorough, CellLayout *layout) {
    const Instance *instance = lumping->policy->instance;
    *layout = (CellLayout){0};
    for (int x = 1; x < instance->model->states; x++)
        layout->outer = instance->size[STATE + x] > instance->size[STATE + layout->outer] ? x : layout->outer;
    if (thorough)
        TRY(find_best_order(lumping, layout));
    const double guess = !thorough && lumping->states > FEW_STATES ? likely_cost(lumping, layout) : 0;
    if ((lumping->front.cost = guess * fmax(dearer ? *dearer : 1, 1)) > 2 * budget)
        return OK;
    TRY(lumping_build(lumping, layout));
    if (dearer && guess > 0)
        *dearer = lumping->front.cost / guess;
    return OK;
}
