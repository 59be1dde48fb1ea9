/* Shock nodes that can be followed by the same nodes are of one kind. The search runs on pairs (kind, next state),
 * which have the same closed classes as the states do, and for the usual dense chains only one edge a state. */
#include "solver/solve/distribution/classes.h"

#include "solver/base/hash.h"

typedef struct {
    int64_t kinds, *start; /* the nodes that may follow kind k are follower[start[k]..start[k + 1]) */
    int32_t *kind, *follower;
    int64_t nodes;
} Support;

typedef struct {
    int64_t pair, edge, opened;
    int32_t fate; /* of the earlier components that are reached from here */
} Visit;

typedef struct {
    const Instance *instance;
    const int32_t *next;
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
            if (instance->chain[s].transition[i * n + j] > 0)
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

static int64_t pair_after(const Walk *walk, int64_t z, int64_t x) {
    int64_t nx = walk->instance->nx;
    return walk->support.kind[z] * nx + walk->next[z * nx + x];
}

static Visit enter(Walk *walk, int64_t pair) {
    walk->open[walk->opened++] = pair;
    walk->rank[pair] = walk->opened;
    return (Visit){pair, walk->support.start[pair / walk->instance->nx], walk->opened, NO_FATE};
}

static int32_t join_fates(int32_t a, int32_t b) { return a == NO_FATE ? b : b == NO_FATE || a == b ? a : CONTESTED; }

static void close_component(Walk *walk, const Visit *root) {
    int64_t nx = walk->instance->nx;
    bool closed = root->fate == NO_FATE;
    int32_t fate = closed ? walk->classes->count++ : root->fate;
    while (walk->opened >= root->opened) {
        int64_t pair = walk->open[--walk->opened], kind = pair / nx, x = pair % nx;
        walk->rank[pair] = -1;
        walk->fate[pair] = fate;
        for (int64_t e = walk->support.start[kind]; e < walk->support.start[kind + 1] && closed; e++)
            walk->classes->recurrent[walk->support.follower[e] * nx + x] = true;
    }
}

/* Tarjan's search for strong components, with a stack of its own. A pair's rank starts as its place on `open`. */
static void search_from(Walk *walk, int64_t start) {
    int64_t nx = walk->instance->nx, *rank = walk->rank;
    Visit *top = walk->visit;
    for (*top = enter(walk, start);;) {
        int64_t end = walk->support.start[top->pair / nx + 1], x = top->pair % nx, to = 0;
        for (; top->edge < end && rank[to = pair_after(walk, walk->support.follower[top->edge], x)]; top->edge++) {
            top->fate = rank[to] < 0 ? join_fates(top->fate, walk->fate[to]) : top->fate;
            rank[top->pair] = rank[to] > 0 && rank[to] < rank[top->pair] ? rank[to] : rank[top->pair];
        }
        if (top->edge < end) {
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
    int64_t pairs = walk->support.kinds * instance->nx;
    NEW(arena, walk->rank, pairs, instance->log);
    NEW(arena, walk->fate, pairs, instance->log);
    NEW(arena, walk->open, pairs, instance->log);
    NEW(arena, walk->visit, pairs, instance->log);
    for (int64_t z = 0; z < instance->nz; z++)
        for (int64_t x = 0, state = z * instance->nx; x < instance->nx; x++, state++) {
            int64_t pair = walk->next[state] < 0 ? -1 : pair_after(walk, z, x);
            if (pair >= 0 && !walk->rank[pair])
                search_from(walk, pair);
            walk->classes->fate[state] = pair < 0 ? NO_FATE : walk->fate[pair];
        }
    return OK;
}

Status find_closed_classes(const Instance *instance, const int32_t *next, Arena *arena, Classes *classes) {
    *classes = (Classes){0};
    NEW(arena, classes->fate, instance->count, instance->log);
    NEW(arena, classes->recurrent, instance->count, instance->log);
    Arena scratch = {0};
    Status status = walk_all(&(Walk){.instance = instance, .next = next, .classes = classes}, &scratch);
    arena_free(&scratch);
    return status;
}
