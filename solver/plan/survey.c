#include "solver/plan/survey.h"

#include "solver/expr/lattice.h"

static const Survey EMPTY = {{INFINITY, -INFINITY, false}, INFINITY, -INFINITY};

typedef struct {
    Lattice lattice;
    int variable;
    Survey *partial; /* one a thread */
} Surveyor;

static void merge(Survey *into, const Survey *other) {
    into->range = (Interval){fmin(into->range.low, other->range.low), fmax(into->range.high, other->range.high),
                             into->range.nan || other->range.nan};
    into->least_step = fmin(into->least_step, other->least_step);
    into->greatest_step = fmax(into->greatest_step, other->greatest_step);
}

/* Blocks overlap by one point, so that no step is missed. */
static void survey_task(void *context, int64_t task, int worker) {
    Surveyor *surveyor = context;
    Survey total = EMPTY;
    int64_t end = least((task + 1) * LATTICE_TASK + 1, surveyor->lattice.points);
    for (int64_t first = task * LATTICE_TASK; first < end; first += LANES - 1) {
        int n = (int)least(LANES, end - first);
        Interpreter *interpreter = lattice_seek(&surveyor->lattice, worker, first, n);
        Extremes block =
            interpreter->loops->extremes(interpreter_run(interpreter, n), interpreter->at[surveyor->variable], n);
        merge(&total, &(Survey){{block.low, block.high, block.nan}, block.least_step, block.greatest_step});
    }
    merge(&surveyor->partial[worker], &total);
}

static Status run_survey(Surveyor *surveyor, Environment *environment, int node, Survey *survey) {
    Uses uses = environment->graph->node[node].uses;
    Pool *pool = environment->pool;
    TRY(lattice_open(&surveyor->lattice, environment, (Goal){node, NO_NODE, COMPILE_EXACT, NULL},
                     uses | USES(surveyor->variable), surveyor->variable));
    NEW(&surveyor->lattice.arena, surveyor->partial, pool_size(pool), environment->log);
    for (int worker = 0; worker < pool_size(pool); worker++)
        surveyor->partial[worker] = EMPTY;
    pool_for(pool, tasks_for(surveyor->lattice.points, LATTICE_TASK), survey_task, surveyor);
    *survey = EMPTY;
    for (int worker = 0; worker < pool_size(pool); worker++)
        merge(survey, &surveyor->partial[worker]);
    return OK;
}

Status survey_node(Environment *environment, int node, int variable, Survey *survey) {
    Surveyor surveyor = {.variable = variable};
    Status status = run_survey(&surveyor, environment, node, survey);
    lattice_close(&surveyor.lattice);
    return status;
}

enum { WORTH_SPLITTING = 1 << 15, DEEPEST_SPLIT = 5 };

static Survey reversed(Survey survey) { return (Survey){survey.range, -survey.greatest_step, -survey.least_step}; }

/* Rounding keeps order, so a sum of rising terms rises, and so does a rising term times a positive one that is fixed.
 */
static Survey combine(Op op, Survey a, Survey b) {
    Interval range = interval_apply(op, a.range, b.range, b.range);
    bool fixed_a = a.least_step == 0 && a.greatest_step == 0, fixed_b = b.least_step == 0 && b.greatest_step == 0;
    if (op == OP_SUB)
        b = reversed(b);
    if (op == OP_MUL || op == OP_DIV) {
        Interval factor = fixed_b ? b.range : a.range;
        if ((!fixed_b && (op == OP_DIV || !fixed_a)) || (factor.low < 0 && factor.high > 0))
            return (Survey){range, -INFINITY, INFINITY};
        a = b = factor.low >= 0 ? (fixed_b ? a : b) : reversed(fixed_b ? a : b);
    }
    return (Survey){range, a.least_step >= 0 && b.least_step >= 0 ? 0 : -INFINITY,
                    a.greatest_step <= 0 && b.greatest_step <= 0 ? 0 : INFINITY};
}

static Status survey_terms(Environment *environment, int i, int variable, int depth, Survey *survey) {
    const Node *node = &environment->graph->node[i];
    Uses uses = node->uses & USES_POINT;
    if (!(uses & USES(variable))) {
        *survey = (Survey){interval_point(environment->scalar[i]), 0, 0};
        if (uses)
            TRY(survey_node(environment, i, __builtin_ctzll(uses), survey));
        *survey = (Survey){survey->range, 0, 0};
        return OK;
    }
    if (uses != USES(variable) && node->op >= OP_ADD && node->op <= OP_DIV && depth < DEEPEST_SPLIT &&
        environment_points(environment, uses) > WORTH_SPLITTING) {
        Survey a, b;
        TRY(survey_terms(environment, node->operand[0], variable, depth + 1, &a));
        TRY(survey_terms(environment, node->operand[1], variable, depth + 1, &b));
        *survey = combine(node->op, a, b);
        if (depth || (interval_is_finite(survey->range) && (survey->least_step == 0 || survey->greatest_step == 0)))
            return OK;
    }
    return survey_node(environment, i, variable, survey);
}

Status survey_direction(Environment *environment, int node, int variable, Survey *survey) {
    return survey_terms(environment, node, variable, 0, survey);
}
