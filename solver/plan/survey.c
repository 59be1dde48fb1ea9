#include "solver/plan/survey.h"

#include "solver/expr/lattice.h"

static const Survey EMPTY = {{INFINITY, -INFINITY, false}, INFINITY, -INFINITY};

typedef struct {
    const Lattice *lattice;
    int variable;
    const double *table; /* unless it is NULL, the values, which then need no lattice */
    int64_t points;
    Survey *partial; /* one a thread */
} Surveyor;

static void merge(Survey *into, const Survey *other) {
    into->range = (Interval){fmin(into->range.low, other->range.low), fmax(into->range.high, other->range.high),
                             into->range.nan || other->range.nan};
    into->least_step = fmin(into->least_step, other->least_step);
    into->greatest_step = fmax(into->greatest_step, other->greatest_step);
}

static Survey survey_of(Extremes all) {
    return (Survey){{all.low, all.high, all.nan}, all.least_step, all.greatest_step};
}

static Extremes survey_block(const Surveyor *surveyor, int worker, int64_t first, int n) {
    if (surveyor->table)
        return step_loops()->extremes(surveyor->table + first, NULL, n);
    Interpreter *interpreter = lattice_seek(surveyor->lattice, worker, first, n);
    return step_loops()->extremes(interpreter_run(interpreter, n), interpreter->at[surveyor->variable], n);
}

/* Blocks overlap by one point, so that no step is missed. */
static void survey_task(void *context, int64_t task, int worker) {
    Surveyor *surveyor = context;
    Survey total = EMPTY;
    int64_t end = least((task + 1) * LATTICE_TASK + 1, surveyor->points),
            each = surveyor->table ? LATTICE_TASK + 1 : LANES;
    for (int64_t first = task * LATTICE_TASK; first < end; first += each - 1) {
        const Survey block = survey_of(survey_block(surveyor, worker, first, (int)least(each, end - first)));
        merge(&total, &block);
    }
    merge(&surveyor->partial[worker], &total);
}

static Status run_survey(Surveyor *surveyor, const Environment *environment, Survey *survey) {
    Pool *pool = surveyor->points > LATTICE_TASK ? environment->pool : NULL;
    Arena scratch = {0};
    surveyor->partial = survey;
    if (pool)
        NEW(&scratch, surveyor->partial, pool_size(pool), environment->log);
    for (int worker = 0; worker < pool_size(pool); worker++)
        surveyor->partial[worker] = EMPTY;
    pool_for(pool, tasks_for(surveyor->points, LATTICE_TASK), survey_task, surveyor);
    *survey = surveyor->partial[0];
    for (int worker = 1; worker < pool_size(pool); worker++)
        merge(survey, &surveyor->partial[worker]);
    arena_free(&scratch);
    return OK;
}

Status survey_node(Environment *environment, int node, int variable, Survey *survey) {
    const Uses uses = environment->graph->node[node].uses;
    Surveyor surveyor = {.variable = variable,
                         .points = environment->size[variable],
                         .table = (uses & ~USES_PERIOD) == USES(variable) ? known_table(environment, node) : NULL};
    const ShelfLabel *label = shelf_label(&environment->programs->tables, surveyor.table, surveyor.points);
    if (label && isfinite(label->extremes.high - label->extremes.low) && !label->extremes.nan) {
        *survey = survey_of(label->extremes);
        return OK;
    }
    if (surveyor.table)
        return run_survey(&surveyor, environment, survey);
    Lattice lattice;
    Status status = lattice_open(&lattice, environment, (Goal){node, NO_NODE, COMPILE_EXACT, NULL},
                                 uses | USES(variable), variable);
    surveyor.lattice = &lattice, surveyor.points = lattice.points;
    if (status == OK)
        status = run_survey(&surveyor, environment, survey);
    lattice_close(&lattice);
    return status;
}

enum { WORTH_SPLITTING = 256, DEEPEST_SPLIT = 5 };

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

/* Two terms of the one variable may move together though they pull apart, so they are left as one. */
static bool splits(const Environment *environment, const Node *node, int variable) {
    const Node *all = environment->graph->node;
    const Uses uses = node->uses & USES_POINT;
    return node->op >= OP_ADD && node->op <= OP_DIV && environment_points(environment, uses) > WORTH_SPLITTING &&
           (uses != USES(variable) || !(all[node->operand[0]].uses & all[node->operand[1]].uses & uses));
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
    if (node->op == OP_VARIABLE && variable >= STATE && variable < TOMORROW && environment->size[variable] > 1) {
        const double *grid = environment->grid[variable]; /* which rises */
        *survey = (Survey){{grid[0], grid[environment->size[variable] - 1], false}, 0, INFINITY};
        return OK;
    }
    if (splits(environment, node, variable) && depth < DEEPEST_SPLIT) {
        Survey a, b;
        TRY(survey_terms(environment, node->operand[0], variable, depth + 1, &a));
        TRY(survey_terms(environment, node->operand[1], variable, depth + 1, &b));
        *survey = combine(node->op, a, b);
        bool clear = interval_is_finite(survey->range) && (survey->least_step == 0 || survey->greatest_step == 0);
        if (clear || (depth && uses != USES(variable)))
            return OK;
    }
    return survey_node(environment, i, variable, survey);
}

Status survey_direction(Environment *environment, int node, int variable, Survey *survey) {
    return survey_terms(environment, node, variable, 0, survey);
}
