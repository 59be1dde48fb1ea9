/* Shock nodes that can be followed by the same nodes are of one kind. The search runs on pairs (kind, next state),
 * which have the same closed classes as the states do, and for the usual dense chains only one edge a state. Those
 * who leave go to one more pair, the door, which the entrants' states follow. */
#include "solver/solve/distribution/classes.h"

#include "solver/base/hash.h"

typedef struct {
    int64_t kinds, *start; /* the nodes that may follow kind k are follower[start[k]..start[k + 1]) */
    int32_t *kind, *follower;
    int64_t nodes;
} Support;

typedef struct {
    int64_t pair, opened;
    int64_t follower, end; /* in the support or, for the door, among all states */
    int32_t x, edge;       /* the pair's point, and how many of the follower's edges are done */
    int32_t fate;          /* of the earlier components that are reached from here */
} Visit;

typedef struct {
    const Instance *instance;
    Flows flows;
    int64_t door;
    bool *reached; /* by state; NULL if all that have an action are */
    Support support;
    int64_t *rank; /* 0 before a pair is seen, then the least rank that it reaches, and -1 once its component is done */
    int64_t *open, opened;
    Visit *visit;
    int32_t *fate; /* of each pair, once its component is done */
    Classes *classes;
} Walk;

static Status support_of_shock(const Instance *instance, int s, Arena *arena, Support *support) {
    int64_t n = instance->size[SHOCK + s];
    Hash *pattern;
    *support = (Support){.nodes = n};
    NEW(arena, pattern, n, instance->log);
    NEW(arena, support->start, n + 1, instance->log);
    NEW(arena, support->kind, n, instance->log);
    NEW(arena, support->follower, n * n, instance->log);
    for (int64_t i = 0; i < n; i++) {
        int32_t *list = support->follower + support->start[support->kinds], length = 0, kind = 0;
        for (int32_t j = 0; j < n; j++)
            if (instance_unforeseen(instance, s)[i * n + j] > 0)
                list[length++] = j;
        pattern[support->kinds] = hash_bytes((Hash){0}, list, (size_t)length * sizeof *list);
        while (!hash_equal(pattern[kind], pattern[support->kinds]))
            kind++;
        support->kind[i] = kind;
        if (kind == support->kinds)
            support->start[++support->kinds] = list + length - support->follower;
    }
    return OK;
}

static Status join_supports(const Support *a, const Support *b, Arena *arena, Log *log, Support *joint) {
    *joint = (Support){.kinds = a->kinds * b->kinds, .nodes = a->nodes * b->nodes};
    NEW(arena, joint->start, joint->kinds + 1, log);
    NEW(arena, joint->kind, joint->nodes, log);
    NEW(arena, joint->follower, a->start[a->kinds] * b->start[b->kinds], log);
    for (int64_t z = 0; z < joint->nodes; z++)
        joint->kind[z] = (int32_t)(a->kind[z / b->nodes] * b->kinds + b->kind[z % b->nodes]);
    for (int64_t k = 0, at = 0; k < joint->kinds; joint->start[++k] = at)
        for (int64_t i = a->start[k / b->kinds]; i < a->start[k / b->kinds + 1]; i++)
            for (int64_t j = b->start[k % b->kinds]; j < b->start[k % b->kinds + 1]; j++)
                joint->follower[at++] = (int32_t)(a->follower[i] * b->nodes + b->follower[j]);
    return OK;
}

static inline int64_t pair_after(const Walk *walk, int32_t z, int64_t edge) {
    int64_t nx = walk->instance->nx;
    Target target = edge_target(&walk->flows, (int32_t)nx, z, edge);
    return target.x == LEAVES ? walk->door : walk->support.kind[target.z] * nx + target.x;
}

static Visit visit_of(const Walk *walk, int64_t pair) {
    int64_t kind = pair / walk->instance->nx;
    if (pair == walk->door)
        return (Visit){pair, walk->opened, 0, walk->instance->count, .fate = NO_FATE};
    return (Visit){pair,
                   walk->opened,
                   walk->support.start[kind],
                   walk->support.start[kind + 1],
                   (int32_t)(pair - kind * walk->instance->nx),
                   .fate = NO_FATE};
}

static Visit enter(Walk *walk, int64_t pair) {
    walk->open[walk->opened++] = pair;
    walk->rank[pair] = walk->opened;
    return visit_of(walk, pair);
}

/* The visit's present follower, or -1 if that is a state that no entrant has. */
static inline int64_t follower_of(const Walk *walk, const Visit *visit, int32_t *z) {
    if (visit->pair != walk->door)
        return (*z = walk->support.follower[visit->follower]) * walk->instance->nx + visit->x;
    *z = 0; /* a lottery's edges do not need it */
    return walk->flows.entrants[visit->follower] > 0 ? visit->follower : -1;
}

/* The pair at the end of the visit's next edge, or -1 after the last. */
static inline int64_t peek(const Walk *walk, Visit *visit) {
    for (int32_t z; visit->follower < visit->end; visit->follower++, visit->edge = 0) {
        int64_t state = follower_of(walk, visit, &z);
        if (state >= 0 && first_edge(&walk->flows, state) + visit->edge < first_edge(&walk->flows, state + 1))
            return pair_after(walk, z, first_edge(&walk->flows, state) + visit->edge);
    }
    return -1;
}

static int32_t join_fates(int32_t a, int32_t b) { return a == NO_FATE ? b : b == NO_FATE || a == b ? a : CONTESTED; }

static void close_component(Walk *walk, const Visit *root) {
    bool closed = root->fate == NO_FATE;
    int32_t fate = closed ? walk->classes->count++ : root->fate, z;
    while (walk->opened >= root->opened) {
        int64_t pair = walk->open[--walk->opened];
        walk->rank[pair] = -1;
        walk->fate[pair] = fate;
        walk->classes->renewed |= closed && pair == walk->door;
        if (!closed && !walk->reached)
            continue;
        for (Visit visit = visit_of(walk, pair); visit.follower < visit.end; visit.follower++) {
            int64_t state = follower_of(walk, &visit, &z);
            if (state >= 0 && closed)
                walk->classes->recurrent[state] = true;
            if (state >= 0 && walk->reached)
                walk->reached[state] = true;
        }
    }
}

/* Tarjan's search for strong components, with a stack of its own. A pair's rank starts as its place on `open`. */
static void search_from(Walk *walk, int64_t start) {
    int64_t *rank = walk->rank, to;
    Visit *top = walk->visit;
    for (*top = enter(walk, start);;) {
        for (; (to = peek(walk, top)) >= 0 && rank[to]; top->edge++) {
            top->fate = rank[to] < 0 ? join_fates(top->fate, walk->fate[to]) : top->fate;
            rank[top->pair] = rank[to] > 0 && rank[to] < rank[top->pair] ? rank[to] : rank[top->pair];
        }
        if (to >= 0) {
            *++top = enter(walk, to);
            continue;
        }
        if (rank[top->pair] == top->opened)
            close_component(walk, top);
        if (top == walk->visit)
            return;
        top[-1].fate = join_fates(top[-1].fate, top->fate);
        top--;
    }
}

static void settle_states(Walk *walk) {
    const Instance *instance = walk->instance;
    for (int32_t z = 0; z < instance->nz; z++)
        for (int64_t state = z * instance->nx; state < (z + 1) * instance->nx; state++) {
            bool living = walk->reached ? walk->reached[state] : walk->flows.next[state] >= 0;
            int32_t fate = NO_FATE;
            for (int64_t edge = first_edge(&walk->flows, state); living && edge < first_edge(&walk->flows, state + 1);
                 edge++) {
                int64_t pair = pair_after(walk, z, edge);
                if (!walk->rank[pair])
                    search_from(walk, pair);
                fate = join_fates(fate, walk->fate[pair]);
            }
            walk->classes->fate[state] = fate;
        }
}

static Status walk_all(Walk *walk, Arena *arena) {
    const Instance *instance = walk->instance;
    Support *none = &walk->support; /* without shocks, one node follows itself */
    *none = (Support){.kinds = 1, .nodes = 1};
    NEW(arena, none->start, 2, instance->log);
    NEW(arena, none->kind, 1, instance->log);
    NEW(arena, none->follower, 1, instance->log);
    none->start[1] = 1;
    for (int s = 0; s < instance->model->shocks; s++) {
        Support so_far = walk->support, one;
        TRY(support_of_shock(instance, s, arena, &one));
        TRY(join_supports(&so_far, &one, arena, instance->log, &walk->support));
    }
    walk->door = walk->support.kinds * instance->nx;
    int64_t pairs = walk->door + 1;
    NEW(arena, walk->rank, pairs, instance->log);
    NEW(arena, walk->fate, pairs, instance->log);
    NEW_ROOM(arena, walk->open, pairs, instance->log);
    NEW_ROOM(arena, walk->visit, pairs, instance->log);
    if (walk->flows.entrants) { /* a first pass finds the states that entrants reach */
        NEW(arena, walk->reached, instance->count, instance->log);
        for (int64_t state = 0; state < instance->count; state++)
            walk->reached[state] = walk->flows.entrants[state] > 0;
        settle_states(walk);
    }
    settle_states(walk);
    return OK;
}

Status find_closed_classes(const Instance *instance, const Flows *flows, Arena *arena, Classes *classes) {
    *classes = (Classes){0};
    NEW(arena, classes->fate, instance->count, instance->log);
    NEW(arena, classes->recurrent, instance->count, instance->log);
    Arena scratch = {0};
    Status status = walk_all(&(Walk){.instance = instance, .flows = *flows, .classes = classes}, &scratch);
    arena_free(&scratch);
    return status;
}
