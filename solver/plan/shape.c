#include "solver/plan/shape.h"

#include "solver/expr/functions.h"
#include "solver/plan/survey.h"

#include <float.h>

enum { ANY_PIVOT = -2 };

/* The first four describe a function of one pivot. The last two hold in (x, x') once pivots are known to be ordered. */
typedef struct {
    int pivot;
    bool concave, convex, rises, falls;
    bool supermodular, submodular;
} Shape;

static const Shape CONSTANT = {ANY_PIVOT, true, true, true, true, true, true};
static const Shape MODULAR = {NO_PIVOT, false, false, false, false, true, true};
static const Shape UNKNOWN = {NO_PIVOT, false, false, false, false, false, false};

typedef struct {
    Environment *environment;
    const Form *form;
    const Node *node;
    Interval *loose, *range; /* over all points, and over the feasible ones */
    Shape *shape;
    Rounding *rounding;
} Analysis;

static Shape negated(Shape s) {
    return (Shape){s.pivot, s.convex, s.concave, s.falls, s.rises, s.submodular, s.supermodular};
}

/* What two shapes have in common, which is also what their sum has. */
static Shape common(Shape a, Shape b) {
    int pivot = a.pivot == ANY_PIVOT ? b.pivot : b.pivot == ANY_PIVOT || b.pivot == a.pivot ? a.pivot : NO_PIVOT;
    bool one = pivot != NO_PIVOT;
    return (Shape){pivot,
                   one && a.concave && b.concave,
                   one && a.convex && b.convex,
                   one && a.rises && b.rises,
                   one && a.falls && b.falls,
                   a.supermodular && b.supermodular,
                   a.submodular && b.submodular};
}

static Shape scaled(Shape s, Interval factor) {
    return factor.low >= 0 ? s : factor.high <= 0 ? negated(s) : common(s, negated(s));
}

static Shape compose(Shape inner, bool concave, bool convex, bool rises, bool falls) {
    bool affine = inner.concave && inner.convex;
    concave = concave && (affine || (rises && inner.concave) || (falls && inner.convex));
    convex = convex && (affine || (rises && inner.convex) || (falls && inner.concave));
    return (Shape){inner.pivot,
                   concave,
                   convex,
                   (rises && inner.rises) || (falls && inner.falls),
                   (rises && inner.falls) || (falls && inner.rises),
                   concave,
                   convex};
}

static Shape power_shape(Shape base, Interval range, Interval e) {
    if (range.low >= 0)
        return compose(base, e.low >= 0 && e.high <= 1, e.low >= 1 || e.high <= 0, e.low >= 0, e.high <= 0);
    return e.low > 0 && interval_is_even(e) ? compose(base, false, true, false, range.high <= 0) : UNKNOWN;
}

static Shape shape_of(const Analysis *analysis, int i) {
    const Form *form = analysis->form;
    const Node *node = &analysis->node[i];
    if (!form_mixes(form, node))
        return form_ignores(form, node) ? CONSTANT : MODULAR;
    if (form->linear[i])
        return form->pivot_of[i] == NO_PIVOT ? MODULAR
                                             : (Shape){form->pivot_of[i], true, true, true, false, true, true};
    int first = node->operand[0], second = node->operand[node->operand[1] != NO_NODE];
    Shape a = analysis->shape[first], b = analysis->shape[second], both = common(a, b);
    Interval x = analysis->range[first], y = analysis->range[second];
    bool fixed_a = form_ignores(form, &analysis->node[first]), fixed_b = form_ignores(form, &analysis->node[second]);
    switch (node->op) {
    case OP_NEG: return negated(a);
    case OP_ADD: return both;
    case OP_SUB: return common(a, negated(b));
    case OP_MUL: return fixed_a ? scaled(b, x) : fixed_b ? scaled(a, y) : UNKNOWN;
    case OP_DIV:
        return fixed_b                ? scaled(a, y)
               : fixed_a && y.low > 0 ? scaled(compose(b, false, true, false, true), x)
                                      : UNKNOWN;
    case OP_EXP: return compose(a, false, true, true, false);
    case OP_LOG:
    case OP_SQRT: return compose(a, true, false, true, false);
    case OP_ABS: return compose(a, false, true, x.low >= 0, x.high <= 0);
    case OP_POW: return fixed_b ? power_shape(a, x, y) : UNKNOWN;
    case OP_CRRA: return fixed_b && y.low >= 0 ? compose(a, true, false, true, false) : UNKNOWN;
    case OP_MIN: return (Shape){both.pivot, both.concave, false, both.rises, both.falls, both.concave, false};
    case OP_MAX: return (Shape){both.pivot, false, both.convex, both.rises, both.falls, false, both.convex};
    case OP_IF:
        if (fixed_a && x.low == x.high && !x.nan)
            return analysis->shape[node->operand[x.low != 0 ? 1 : 2]];
        return fixed_a ? common(b, analysis->shape[node->operand[2]]) : UNKNOWN;
    default: return UNKNOWN;
    }
}

/* Narrows the range of node i to where the conditions hold. */
static Interval narrow(const Analysis *analysis, int i, Interval range) {
    const Node *node = &analysis->node[i];
    for (int c = 0; c < analysis->form->conditions; c++) {
        const Node *test = &analysis->node[analysis->form->condition[c].node];
        if (test->op < OP_LT || test->op > OP_GE)
            continue;
        int larger = test->operand[test->op < OP_GT], smaller = test->operand[test->op >= OP_GT];
        bool strict = test->op == OP_LT || test->op == OP_GT;
        double low = analysis->loose[smaller].low, high = analysis->loose[larger].high;
        if (i == larger)
            range.low = fmax(range.low, strict ? nextafter(low, INFINITY) : low);
        if (i == smaller)
            range.high = fmin(range.high, strict ? nextafter(high, -INFINITY) : high);
        if (node->op == OP_SUB && node->operand[0] == larger && node->operand[1] == smaller)
            range.low = fmax(range.low, strict ? DBL_TRUE_MIN : 0);
    }
    return range;
}

/* An interval cannot say whether an index is whole. */
static Interval range_of_list(Op op, const double *list, Interval operand) {
    int64_t count = (int64_t)(list[LIST_ROWS] * list[LIST_COLUMNS]);
    Interval range = {INFINITY, -INFINITY, op == OP_ITEM || operand.nan};
    for (int64_t i = op == OP_ITEM ? 0 : count / 2; i < count; i++)
        range =
            (Interval){fmin(range.low, list[LIST_ENTRIES + i]), fmax(range.high, list[LIST_ENTRIES + i]), range.nan};
    return range;
}

static Status range_of(const Analysis *analysis, int i, const Interval *known, Interval *range) {
    Environment *environment = analysis->environment;
    const Node *node = &analysis->node[i];
    Uses uses = node->uses & USES_POINT;
    if (!uses) {
        *range = interval_point(environment->scalar[i]);
        return OK;
    }
    int variable = 63 - __builtin_clzll(uses);
    if (node->op == OP_VARIABLE) {
        const double *grid = environment->grid[variable];
        *range = interval_point(grid[0]);
        for (int32_t j = variable < STATE ? 0 : environment->size[variable] - 1; j < environment->size[variable]; j++)
            *range = (Interval){fmin(range->low, grid[j]), fmax(range->high, grid[j]), false};
        return OK;
    }
    if (node->op == OP_FORECAST) {
        Survey survey = {{-INFINITY, INFINITY, true}, 0, 0};
        if (environment->list[i])
            TRY(survey_node(environment, i, variable, &survey));
        *range = survey.range;
        return OK;
    }
    Interval operand[3] = {{0}};
    for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
        operand[k] = known[node->operand[k]];
    *range = op_reads_list(node->op) ? range_of_list(node->op, environment->list[i], operand[0])
                                     : interval_apply(node->op, operand[0], operand[1], operand[2]);
    /* Intervals cannot see that if(a > 0, log(a), 0) is safe, but a look at its few points can. */
    if (range->nan && ((node->op == OP_IF && known == analysis->range) || node->op == OP_ITEM) &&
        environment_points(environment, uses) <= 4 * environment_points(environment, USES_TODAY)) {
        Survey survey;
        TRY(survey_node(environment, i, variable, &survey));
        *range = survey.range.nan ? *range : survey.range;
    }
    return OK;
}

static void note_limits(const Analysis *analysis, int i, Curvature *curvature) {
    const Node *node = &analysis->node[i];
    Shape shape = analysis->shape[i];
    if (interval_is_finite(analysis->range[i]) || !(node->uses & USES(STATE + analysis->form->axis)))
        return;
    if (shape.pivot >= 0) {
        curvature->bounded_below[shape.pivot] |= !(shape.concave ? shape.falls : shape.convex && shape.rises);
        curvature->bounded_above[shape.pivot] |= !(shape.concave ? shape.rises : shape.convex && shape.falls);
    }
    curvature->excludes_states |= !form_mixes(analysis->form, node) || analysis->form->linear[i];
}

/* Terms of x alone or of x' alone count as exact: whatever they are rounded to, the proof checks their order. */
static Rounding rounding_of(const Analysis *analysis, int i) {
    const Node *node = &analysis->node[i];
    Interval range[3] = {{0}};
    Rounding operand[3] = {{0}};
    if (!form_mixes(analysis->form, node))
        return operand[0];
    for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++) {
        range[k] = analysis->range[node->operand[k]];
        operand[k] = analysis->rounding[node->operand[k]];
    }
    return rounding_apply(node->op, range, operand);
}

/* Every step's bound allows for a few roundoffs. More are added to it, and many more leave no concavity to rely on. */
static void judge_rounding(Rounding rounding, Interval reward, Curvature *curvature) {
    enum { USUAL = 32, MANY = 100 };
    double size = fmax(fabs(reward.low), fabs(reward.high));
    if (isfinite(rounding.absolute + rounding.relative))
        curvature->rounding = (Rounding){rounding.absolute, fmax(rounding.relative - USUAL, 0)};
    if (!(rounding.absolute < INFINITY && rounding.absolute <= MANY * size && rounding.relative <= MANY * MANY))
        curvature->obstacle = "the reward takes the difference of nearly equal terms, and rounding leaves it ragged";
}

static Status analyse(Analysis *analysis, Arena *scratch, Curvature *curvature) {
    const Form *form = analysis->form;
    NEW(scratch, analysis->loose, form->nodes, analysis->environment->log);
    NEW(scratch, analysis->range, form->nodes, analysis->environment->log);
    NEW(scratch, analysis->shape, form->nodes, analysis->environment->log);
    NEW(scratch, analysis->rounding, form->nodes, analysis->environment->log);
    for (int i = 0; i < form->nodes; i++)
        if (form->relevant[i])
            TRY(range_of(analysis, i, analysis->loose, &analysis->loose[i]));
    for (int i = 0; i < form->nodes; i++) {
        if (!form->relevant[i])
            continue;
        TRY(range_of(analysis, i, analysis->range, &analysis->range[i]));
        analysis->range[i] = narrow(analysis, i, analysis->range[i]);
        analysis->shape[i] = shape_of(analysis, i);
        analysis->rounding[i] = rounding_of(analysis, i);
        note_limits(analysis, i, curvature);
    }
    Interval reward = analysis->range[form->reward];
    for (const Condition *condition = form->condition; condition < form->condition + form->conditions; condition++) {
        const Node *test = &analysis->node[condition->node];
        if (condition->pivot != NO_PIVOT)
            curvature->bounded_below[condition->pivot] = true;
        else if (test->uses & USES(STATE + form->axis))
            curvature->excludes_states = true;
        reward.nan |= analysis->loose[condition->node].nan;
        if (condition->inverted)
            reward.nan |= analysis->loose[test->operand[0]].nan || analysis->loose[test->operand[1]].nan;
    }
    Shape whole = analysis->shape[form->reward];
    curvature->likes_pivot = form->pivots == 1 && whole.pivot == 0 && whole.rises && whole.concave;
    if (!whole.supermodular)
        curvature->obstacle = "the reward is not a concave function of resources less the next state";
    else if (reward.nan || reward.high == INFINITY)
        curvature->obstacle = "the reward might be NaN or +inf at a feasible choice";
    else
        judge_rounding(analysis->rounding[form->reward], reward, curvature);
    return OK;
}

Status shape_reward(Environment *environment, const Form *form, Curvature *curvature) {
    *curvature = (Curvature){0};
    Arena scratch = {0};
    Analysis analysis = {.environment = environment, .form = form, .node = environment->graph->node};
    Status status = analyse(&analysis, &scratch, curvature);
    arena_free(&scratch);
    return status;
}
