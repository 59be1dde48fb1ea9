#include "solver/expr/closure.h"

#include "solver/expr/functions.h"
#include "solver/expr/lattice.h"

#include <string.h>

typedef struct Compiled {
    struct Compiled *next;
    Goal goal;
    Program program;
} Compiled;

Status programs_open(Programs *programs, const Graph *graph, Log *log) {
    *programs = (Programs){.mutex = BRIEF_MUTEX, .tables = {.mutex = BRIEF_MUTEX}};
    NEW(&programs->arena, programs->of_node, graph->count, log); /* NOLINT(bugprone-sizeof-expression) */
    return OK;
}

void programs_close(Programs *programs) {
    shelf_close(&programs->tables);
    arena_free(&programs->arena);
}

static const Program *find(const Environment *environment, Goal goal) {
    const Compiled *compiled = environment->programs->of_node[goal.node];
    while (compiled && !(compiled->goal.feasible == goal.feasible && compiled->goal.how == goal.how &&
                         compiled->goal.outputs == goal.outputs && program_suits(&compiled->program, environment)))
        compiled = compiled->next;
    return compiled ? &compiled->program : NULL;
}

static Status find_or_compile(Programs *programs, const Environment *environment, Goal goal, const Program **program) {
    Compiled *compiled;
    if ((*program = find(environment, goal)))
        return OK;
    NEW(&programs->arena, compiled, 1, environment->log);
    *compiled = (Compiled){.next = programs->of_node[goal.node], .goal = goal};
    TRY(program_compile(&compiled->program, &programs->arena, environment, goal));
    programs->of_node[goal.node] = compiled;
    programs->count++;
    *program = &compiled->program;
    return OK;
}

static double constant_value(const Constant *constant, const double *scalar) {
    switch (constant->derivation) {
    case CONSTANT_SAME: return scalar[constant->node];
    case CONSTANT_ONE_MINUS: return 1 - scalar[constant->node];
    case CONSTANT_OVER_ONE_MINUS: return 1 / (1 - scalar[constant->node]);
    default: return constant->literal;
    }
}

static void fill_constants(Closure *closure, const double *scalar) {
    for (int c = 0; c < closure->program->constants; c++)
        closure->constant[c] = constant_value(&closure->program->constant[c], scalar);
}

const double *known_table(const Environment *environment, int node) {
    const Node *own = &environment->graph->node[node];
    const Term *term = &environment->term[node];
    if (own->op == OP_VARIABLE)
        return environment->grid[own->index];
    bool fresh = (term->period == *environment->period || !(own->uses & USES_PERIOD)) &&
                 (term->edition == environment->edition || !(own->uses & USES_FORECAST));
    return fresh ? term->values : NULL;
}

static bool is_worth_shelving(const Program *program) {
    for (const Step *step = program->step; step < program->step + program->steps; step++)
        if (op_is_transcendental((Op)step->op))
            return true;
    return false;
}

/* The key of a node's table on the shelf; zeros if it is not to go there. */
static Status find_key(Environment *environment, int node, Arena *scratch, Hash *key) {
    const Uses uses = environment->graph->node[node].uses;
    const double points = environment_points(environment, uses);
    Closure closure;
    *key = (Hash){0};
    if (!shelf_takes(points) || uses & ((USES_POINT & ~USES_VARIABLES) | USES_FORECAST))
        return OK;
    TRY(closure_bind(&closure, scratch, environment, (Goal){node, NO_NODE, COMPILE_PLAIN, NULL}));
    if (!is_worth_shelving(closure.program))
        return OK;
    *key = hash_bytes(closure.program->fingerprint, closure.size, sizeof closure.size);
    *key = hash_bytes(*key, closure.constant, (size_t)closure.program->constants * sizeof(double));
    for (int t = 0; t < closure.program->tables; t++) {
        const Hash *known = closure_table_hash(&closure, t),
                   table = known ? *known : hash_bytes((Hash){0}, closure.table[t], closure_table_bytes(&closure, t));
        *key = hash_bytes(*key, &table, sizeof table);
    }
    key->high ^= (uint64_t)node;
    return OK;
}

static Status fill_term(Environment *environment, int node, Term *term) {
    const Uses uses = environment->graph->node[node].uses;
    const int64_t points = (int64_t)environment_points(environment, uses);
    Shelf *shelf = &environment->programs->tables;
    Arena scratch = {0};
    Hash key;
    const Status status = find_key(environment, node, &scratch, &key);
    arena_free(&scratch);
    TRY(status);
    if ((term->values = shelf_find(shelf, key)))
        return OK;
    if (!term->room)
        NEW_ROOM(&environment->arena, term->room, points, environment->log);
    TRY(lattice_tabulate(environment, node, uses, COMPILE_PLAIN, term->room));
    term->values = term->room;
    if (!hash_equal(key, (Hash){0}))
        shelf_offer(shelf, key, term->values, points);
    return OK;
}

static Status tabulate(Environment *environment, int i, const double **values) {
    const Node *node = &environment->graph->node[i];
    Term *term = &environment->term[i];
    const double *known = known_table(environment, i);
    if (node->op == OP_VARIABLE || op_is_table(node->op)) {
        *values = op_is_table(node->op) ? environment->list[i] : known;
        return OK;
    }
    if (!known)
        TRY(fill_term(environment, i, term));
    term->period = *environment->period, term->edition = environment->edition;
    *values = term->values;
    return OK;
}

Status closure_bind(Closure *closure, Arena *arena, Environment *environment, Goal goal) {
    if (!(closure->program = find(environment, goal))) {
        pthread_mutex_lock(&environment->programs->mutex);
        Status status = find_or_compile(environment->programs, environment, goal, &closure->program);
        pthread_mutex_unlock(&environment->programs->mutex);
        TRY(status);
    }
    const Program *program = closure->program;
    memcpy(closure->size, environment->size, sizeof closure->size);
    NEW(arena, closure->constant, program->constants, environment->log);
    NEW_ROOM(arena, closure->table, program->tables, environment->log);
    NEW_ROOM(arena, closure->table_count, 2 * program->tables, environment->log);
    closure->edition = closure->table_count + program->tables;
    fill_constants(closure, environment->scalar);
    closure->shelf = &environment->programs->tables;
    closure->aged = false;
    for (int t = 0; t < program->tables; t++) {
        const double *list = closure->table[t] =
            program->table[t].uses ? NULL : environment->list[program->table[t].node];
        closure->edition[t] = 0;
        if (list) {
            closure->table_count[t] = LIST_ENTRIES + (int64_t)(list[LIST_ROWS] * list[LIST_COLUMNS]);
            continue;
        }
        closure->table_count[t] = (int64_t)environment_points(environment, program->table[t].uses);
        TRY(tabulate(environment, program->table[t].node, &closure->table[t]));
        if (environment->graph->node[program->table[t].node].uses & USES_FORECAST)
            closure->edition[t] = 1 + environment->term[program->table[t].node].edition;
    }
    return OK;
}

bool closure_age(Closure *closure, const Environment *environment) {
    const Program *program = closure->program;
    for (const Lookup *table = program->table; table < program->table + program->tables; table++)
        if (table->uses && environment->graph->node[table->node].uses & (USES_PERIOD | USES_FORECAST))
            return false;
    if (!program_suits(program, environment))
        return false;
    fill_constants(closure, environment->scalar);
    return closure->aged = true;
}
