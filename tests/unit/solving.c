#include "tests/unit/solving.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const BACKEND_NAMES[BACKENDS] = {"cpu", "gpu"};

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

Shapes shapes_for(int backend, int on_cpu) {
    int first = setting("BELLMAN_TEST_SEED", 0);
    int count = setting("BELLMAN_TEST_SHAPES", backend == ON_GPU ? 12 : on_cpu);
    return (Shapes){first, first + count, setting("BELLMAN_TEST_DRAWS", backend == ON_GPU ? 30 : 4)};
}

Suite *suite_on_backends(const char *name, const TTest *const *tests, int count) {
    Suite *suite = suite_create(name);
    for (int backend = 0; backend < BACKENDS; backend++) {
        TCase *cases = tcase_create(BACKEND_NAMES[backend]);
        tcase_set_timeout(cases, 600 + setting("BELLMAN_TEST_SHAPES", 0));
        for (int t = 0; t < count; t++)
            tcase_add_loop_test(cases, tests[t], backend, backend + 1);
        suite_add_tcase(suite, cases);
    }
    return suite;
}

static void set_option(bellman_solver *solver, const char *name, const char *value) {
    ck_assert_int_eq(bellman_set_option(solver, name, value), BELLMAN_OK);
}

void set_method(bellman_solver *solver, int method) {
    set_option(solver, "method", method & VFI ? "vfi" : "auto");
    set_option(solver, "search", method & EXHAUSTIVE ? "exhaustive" : "auto");
    set_option(solver, "expectation", method & BLAS ? "blas" : "auto");
    set_option(solver, "precision", method & SINGLE ? "single" : "double");
}

void load_model(bellman_solver *solver, const char *text) {
    Text json = with_quotes(text);
    ck_assert_msg(!bellman_load_string(solver, text_string(&json)), "%.1000s", bellman_message(solver));
    text_free(&json);
}

/* Checking opens the card but compiles nothing, so a broken kernel cannot pass for a missing GPU. */
bellman_solver *open_solver(int backend) {
    bellman_solver *solver = bellman_create();
    ck_assert_ptr_nonnull(solver);
    set_option(solver, "backend", BACKEND_NAMES[backend]);
    load_model(solver, GROWTH);
    bellman_status status = bellman_check(solver);
    if (backend == ON_CPU || status != BELLMAN_MACHINE_FAULT) {
        ck_assert_msg(status == BELLMAN_OK, "%.1000s", bellman_message(solver));
        return solver;
    }
    printf("skipped on the GPU: %.*s\n", (int)strcspn(bellman_message(solver), "\n"), bellman_message(solver));
    fflush(stdout);
    bellman_destroy(solver);
    return NULL;
}

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    if (!memory)
        abort();
    return memory;
}

double *read_dataset(bellman_solver *solver, const char *name) {
    int64_t shape[BELLMAN_MAX_RANK], count = 1;
    for (int d = bellman_shape(solver, name, shape) - 1; d >= 0; d--)
        count *= shape[d];
    double *numbers = allocate(count, sizeof *numbers);
    ck_assert_msg(!bellman_read(solver, name, 0, count, numbers), "%.1000s", bellman_message(solver));
    return numbers;
}

static void locate(const Instance *instance, int from, int to, int64_t flat, int32_t *at) {
    for (int v = to - 1; v >= from && flat; v--)
        if (instance->size[v] > 1) {
            at[v] = (int32_t)(flat % instance->size[v]);
            flat /= instance->size[v];
        }
}

/* Action 0 evaluates every node, and the later ones only those that depend on the action. */
static void walk(Reference *reference, int64_t state, int64_t action) {
    const Instance *instance = &reference->input.instance;
    const Graph *graph = &instance->model->graph;
    double *value = reference->node;
    int32_t at[VARIABLES] = {0};
    locate(instance, SHOCK, NEXT, action ? 0 : state, at);
    locate(instance, NEXT, VARIABLES, action, at);
    for (int i = 0; i < graph->count; i++) {
        const Node *node = &graph->node[i];
        if (action && !(node->uses & USES_ACTION))
            continue;
        double operand[3] = {0};
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            operand[k] = value[node->operand[k]];
        value[i] = !(node->uses & USES_POINT) ? instance->scalar[i]
                   : node->op == OP_VARIABLE  ? instance->grid[node->index][at[node->index]]
                                              : op_apply(node->op, operand[0], operand[1], operand[2]);
    }
}

static void tabulate_period(Reference *reference, int t) {
    Instance *instance = &reference->input.instance;
    const Model *model = instance->model;
    instance_set_period(instance, t);
    reference->discount = instance_value(instance, model->discount, NAN);
    for (int64_t state = 0; state < instance->count; state++)
        for (int64_t action = 0; action < reference->actions; action++) {
            walk(reference, state, action);
            bool feasible = !field_given(model->feasible) || reference->node[model->feasible.node] != 0;
            double reward = feasible ? reference->node[model->reward.node] : -INFINITY;
            reference->reward[state * reference->actions + action] = reward;
            reference->refused |= !(reward < INFINITY);
        }
}

static long double probability(const Instance *instance, int64_t z, int64_t z_next) {
    long double p = 1;
    for (int s = instance->model->shocks - 1; s >= 0; s--) {
        int64_t n = instance->size[SHOCK + s];
        p *= instance->chain[s].transition[z % n * n + z_next % n];
        z /= n, z_next /= n;
    }
    return p;
}

/* Long doubles are slow at infinities, so inside the reference this number stands for -inf. */
static const long double DOOM = -1e4000L;

static void expect(Reference *reference, const long double *value) {
    const Instance *instance = &reference->input.instance;
    memset(reference->future, 0, (size_t)instance->count * sizeof *reference->future);
    for (int64_t z = 0; z < instance->nz; z++)
        for (int64_t z_next = 0; z_next < instance->nz; z_next++) {
            long double p = probability(instance, z, z_next), *future = reference->future + z * instance->nx;
            for (int64_t x = 0; x < instance->nx && p > 0; x++) {
                long double later = value[z_next * instance->nx + x];
                future[x] = later == DOOM || future[x] == DOOM ? DOOM : future[x] + reference->discount * p * later;
            }
        }
}

static long double objective(const Reference *reference, int64_t state, int64_t action) {
    const Instance *instance = &reference->input.instance;
    double reward = reference->reward[state * reference->actions + action];
    if (reward == -INFINITY)
        return DOOM;
    long double future = reference->future[state - state % instance->nx + action / instance->nh];
    return future == DOOM ? DOOM : reward + future;
}

/* Returns the largest change. */
static long double maximise(Reference *reference, const long double *later, long double *value, int64_t *policy) {
    long double change = 0;
    expect(reference, later);
    for (int64_t state = 0; state < reference->input.instance.count; state++) {
        long double best = DOOM;
        for (int64_t action = 0; action < reference->actions; action++) {
            long double tried = objective(reference, state, action);
            if (tried > best)
                best = tried, policy[state] = action;
        }
        change = fmaxl(change, fabsl(best - value[state]));
        value[state] = best;
    }
    return change;
}

static double magnitude(const Reference *reference) {
    long double size = 1;
    for (int64_t i = 0; i < reference->periods * reference->input.instance.count; i++)
        size = reference->value[i] == DOOM ? size : fmaxl(size, fabsl(reference->value[i]));
    return (double)size;
}

/* A policy is followed only once no more states are found doomed, since -inf would never wear off. */
static void iterate(Reference *reference, int64_t *policy) {
    int64_t count = reference->input.instance.count;
    long double *value = reference->value;
    tabulate_period(reference, 0);
    double gain = 1 / (1 - reference->discount);
    while (!reference->refused) {
        long double change = maximise(reference, value, value, policy);
        if (change < 1e-15 * magnitude(reference))
            break;
        for (int sweep = 0; sweep < 8 * gain && change < -DOOM / 2; sweep++) {
            expect(reference, value);
            for (int64_t state = 0; state < count; state++)
                value[state] = objective(reference, state, policy[state]);
        }
    }
    memcpy(value + count, value, (size_t)count * sizeof *value);
    reference->error = 4e-15 * gain * magnitude(reference);
}

static void induct(Reference *reference, int64_t *policy) {
    Instance *instance = &reference->input.instance;
    Field terminal = instance->model->terminal;
    long double *value = reference->value + reference->periods * instance->count;
    for (int64_t state = 0; state < instance->count && field_given(terminal); state++) {
        walk(reference, state, 0);
        value[state] = reference->node[terminal.node] == -INFINITY ? DOOM : reference->node[terminal.node];
    }
    for (int t = reference->periods - 1; t >= 0; t--, value -= instance->count) {
        tabulate_period(reference, t);
        maximise(reference, value, value - instance->count, policy);
    }
    reference->error = 4e-15 * reference->periods * magnitude(reference);
}

void reference_solve(Reference *reference, const char *text) {
    *reference = (Reference){.text = text};
    Instance *instance = &reference->input.instance;
    input_accept(&reference->input, text);
    ck_assert_int_eq(instance_build(instance), OK);
    reference->periods = instance->horizon ? instance->horizon : 1;
    reference->actions = instance->nx * instance->nh;
    reference->value = allocate((reference->periods + 1) * instance->count, sizeof(long double));
    reference->future = allocate(instance->count, sizeof(long double));
    reference->reward = allocate(instance->count * reference->actions, sizeof(double));
    reference->node = allocate(instance->model->graph.count, sizeof(double));
    int64_t *policy = allocate(instance->count, sizeof *policy), alive = 0;
    (instance->horizon ? induct : iterate)(reference, policy);
    free(policy);
    for (int64_t i = 0; i < reference->periods * instance->count; i++)
        alive += reference->value[i] != DOOM;
    reference->refused |= !alive;
}

void reference_free(Reference *reference) {
    free(reference->value);
    free(reference->future);
    free(reference->reward);
    free(reference->node);
    input_free(&reference->input);
}

/* Negative where any index is. */
static int64_t *read_actions(bellman_solver *solver, const Reference *reference) {
    const Instance *instance = &reference->input.instance;
    int64_t count = reference->periods * instance->count, *actions = allocate(count, sizeof *actions);
    for (int v = NEXT; v < VARIABLES; v++) {
        if (!model_has_variable(instance->model, v))
            continue;
        char name[64];
        snprintf(name, sizeof name, "%s%s_index", model_variable_name(instance->model, v), v < CHOICE ? "_next" : "");
        double *index = read_dataset(solver, name);
        for (int64_t i = 0; i < count; i++)
            actions[i] = index[i] < 0 || actions[i] < 0 ? -1 : actions[i] * instance->size[v] + (int64_t)index[i];
        free(index);
    }
    return actions;
}

static const char *disagreement(const Reference *reference, int64_t state, long double exact, double value,
                                int64_t action, double slack) {
    if (exact == DOOM)
        return value == -INFINITY && action == -1 ? NULL : "the state is doomed";
    if (!(fabsl(value - exact) <= slack))
        return "the value is outside the bound";
    if (action < 0 || action >= reference->actions || !(objective(reference, state, action) >= exact - 2 * slack))
        return "the policy is not the best";
    const double *reward = reference->reward + state * reference->actions;
    for (int64_t lower = 0; lower < action && reference->discount == 0; lower++)
        if (reward[lower] == reward[action] && objective(reference, state, lower) != DOOM)
            return "a tie did not go to the lowest index";
    return NULL;
}

void assert_agrees(bellman_solver *solver, Reference *reference) {
    int64_t count = reference->input.instance.count, *actions = read_actions(solver, reference);
    double *value = read_dataset(solver, "value"), bound = bellman_number(solver, "error_bound");
    for (int t = 0; t < reference->periods; t++) {
        if (reference->periods > 1)
            tabulate_period(reference, t);
        expect(reference, reference->value + (t + 1) * count);
        for (int64_t state = 0, i = t * count; state < count; state++, i++) {
            const char *fault =
                disagreement(reference, state, reference->value[i], value[i], actions[i], bound + reference->error);
            if (fault)
                ck_abort_msg("%s: period %d, state %lld, action %lld, value %.17g for %.17Lg, bound %g\n%.3000s", fault,
                             t, (long long)state, (long long)actions[i], value[i], reference->value[i], bound,
                             reference->text);
        }
    }
    free(value);
    free(actions);
}
