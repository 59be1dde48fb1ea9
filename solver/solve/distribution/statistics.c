/* Moments and inequality of each state and definition under the distribution. */
#include "solver/solve/distribution/distribution.h"
#include "solver/solve/distribution/stationary.h"
#include "solver/solve/warnings.h"

#include <string.h>

const double PERCENTS[PERCENTILES] = {1, 5, 10, 25, 50, 75, 90, 95, 99}, TOP_PERCENTS[TOP_SHARES] = {1, 5, 10, 20};

typedef struct {
    double value, mass;
} Atom;

/* Whole numbers that order as the doubles do. */
static uint64_t key_of_value(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

/* A radix sort, since qsort took a sixth of a large model's time. There is room for n more atoms after them. */
static void sort_atoms(Atom *atom, int64_t n) {
    enum { BITS = 11, DIGITS = 1 << BITS }; /* which makes an even number of passes */
    Atom *from = atom, *to = atom + n;
    for (int shift = 0; shift < 64; shift += BITS, to = from, from = from == atom ? atom + n : atom) {
        int64_t start[DIGITS + 1] = {0};
        for (int64_t i = 0; i < n; i++)
            start[(key_of_value(from[i].value) >> shift) % DIGITS + 1]++;
        for (int digit = 0; digit < DIGITS; digit++)
            start[digit + 1] += start[digit];
        for (int64_t i = 0; i < n; i++)
            to[start[(key_of_value(from[i].value) >> shift) % DIGITS]++] = from[i];
    }
}

/* A percentile is the least value with at least that much mass at or below it. Shares split the atom at their edge. */
static Statistics summarise(const Atom *atom, int64_t n) {
    Statistics result = {0};
    Total mean = {0, 0}, below = {0, 0};
    double size = 0;
    for (int64_t i = 0; i < n; i++) {
        total_add(&mean, atom[i].mass * atom[i].value);
        size += atom[i].mass * fabs(atom[i].value);
    }
    result.mean = mean.sum;
    int reached = 0;
    for (int64_t i = 0; i < n; i++) {
        double deviation = atom[i].value - result.mean, from = below.sum;
        total_add(&below, atom[i].mass);
        result.sd += atom[i].mass * deviation * deviation;
        result.gini += atom[i].mass * deviation * (from + below.sum - 1);
        while (reached < PERCENTILES && (below.sum >= PERCENTS[reached] / 100 - 1e-12 || i == n - 1))
            result.percentile[reached++] = atom[i].value;
        for (int k = 0; k < TOP_SHARES; k++)
            result.top_share[k] += atom[i].value * fmax(0, fmin(atom[i].mass, below.sum - (1 - TOP_PERCENTS[k] / 100)));
    }
    /* Shares of nothing, or of a debt, mean nothing, and a mean within the masses' own error of 0 may be either. */
    double total = result.mean > 10 * PROMISED_ERROR * size ? result.mean : NAN;
    result.sd = sqrt(result.sd);
    result.gini = fmax(result.gini, 0) / total;
    for (int k = 0; k < TOP_SHARES; k++)
        result.top_share[k] /= total;
    return result;
}

static Statistics undefined(void) {
    return (Statistics){NAN, NAN, NAN, {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}, {NAN, NAN, NAN, NAN}};
}

/* A state's grid is already in order. Returns the mass on its top point. */
static double describe_state(const Engine *engine, int x, const double *mass, Atom *atom, Statistics *result) {
    const Instance *instance = &engine->instance;
    int32_t n = instance->size[STATE + x], step = axis_step(&engine->period.work.shape, x);
    for (int32_t i = 0; i < n; i++)
        atom[i] = (Atom){instance->grid[STATE + x][i], 0};
    for (int64_t state = 0; state < instance->count;)
        for (int32_t i = 0; i < n; i++)
            for (int32_t k = 0; k < step; k++)
                atom[i].mass += mass[state++];
    *result = summarise(atom, n);
    return atom[n - 1].mass;
}

static Statistics describe_values(const double *values, const double *mass, int64_t count, Atom *atom) {
    int64_t n = 0;
    for (int64_t state = 0; state < count; state++) {
        if (mass[state] > 0 && !isfinite(values[state]))
            return undefined();
        if (mass[state] > 0)
            atom[n++] = (Atom){values[state], mass[state]};
    }
    sort_atoms(atom, n);
    return summarise(atom, n);
}

static Status describe(Engine *engine, Arena *scratch) {
    const Model *model = engine->model;
    Solution *solution = &engine->solution;
    int64_t count = engine->instance.count, periods = solution->periods;
    Atom *atom;
    double *values, top[MAX_AXES] = {0};
    NEW(scratch, atom, 2 * count, engine->log);
    NEW(scratch, values, count, engine->log);
    NEW(&solution->arena, solution->statistics, (model->states + model->definitions) * periods, engine->log);
    for (int t = 0; t < periods; t++) {
        const double *mass = solution->mass + t * count;
        for (int x = 0; x < model->states; x++)
            top[x] = fmax(top[x], describe_state(engine, x, mass, atom, &solution->statistics[x * periods + t]));
        for (int d = 0; d < model->definitions; d++) {
            TRY(solution_evaluate(engine, model->definition[d].field.node, t, 0, count, values));
            solution->statistics[(model->states + d) * periods + t] = describe_values(values, mass, count, atom);
        }
    }
    for (int x = 0; x < model->states; x++)
        if (top[x] > NOTICEABLE_MASS && engine->instance.size[STATE + x] >= SMALLEST_TRUE_GRID)
            log_warning(engine->log, "%.*g%% of the mass sits on the top point of the grid of %s; raise its max",
                        top[x] > 0.99 ? 3 : 2, 100 * top[x], model->state[x].name);
    if (solution->classes > 1)
        log_warning(engine->log,
                    "the policy has %s closed classes, and so several stationary distributions; this one is the "
                    "long-run average from an even start",
                    word_count((double)solution->classes).s);
    return OK;
}

Status distribution_describe(Engine *engine) {
    Arena scratch = {0};
    Status status = describe(engine, &scratch);
    arena_free(&scratch);
    return status;
}
