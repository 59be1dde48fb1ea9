#include "solver/plan/concavity.h"

#include "solver/expr/calculus.h"
#include "solver/expr/functions.h"
#include "solver/plan/interval.h"
#include "solver/plan/operation.h"

static Uses uses_from(const Controls *controls, int k) {
    Uses uses = 0;
    for (; k < controls->rank.controls; k++)
        uses |= controls->level[k].uses;
    return uses;
}

static bool holds(const Graph *graph, int node, Uses uses) {
    return node != NO_NODE && !graph->failed && graph->node[node].uses & uses;
}

/* The condition that it holds at some corner of the controls' ranges; NO_NODE if those are not known. Where a range is
 * empty its lower corner does not count. Its upper one does if other controls can open it, since the corner at which
 * they do lies between two such. */
static int at_some_corner(Graph *graph, const Controls *controls, int condition) {
    for (int k = controls->rank.controls - 1; k >= 0; k--) {
        const Control *level = &controls->level[k];
        int end[2] = {level->low, level->high};
        for (int top = 0; top < 2; top++) {
            end[top] = !holds(graph, end[top], USES_CONTROLS) ? end[top] : top ? level->max : level->min;
            if (!graph_is_affine(graph, end[top], USES_CONTROLS))
                return NO_NODE;
        }
        const bool moves = holds(graph, end[0], USES_CONTROLS) || holds(graph, end[1], USES_CONTROLS);
        const int open = graph_compare(graph, OP_LE, moves ? end[0] : level->min, moves ? end[1] : level->max);
        const int at_low = graph_replace(graph, condition, level->leaf, end[0]),
                  at_high = graph_replace(graph, condition, level->leaf, end[1]);
        condition = moves ? graph_either(graph, graph_both(graph, open, at_low), at_high)
                          : graph_both(graph, open, graph_either(graph, at_low, at_high));
    }
    return condition;
}

/* What a rule or the end of a range keeps a node above, whatever the controls; or else the node itself. */
static int least_allowed(Graph *graph, const Controls *controls, int node) {
    for (int r = 0; r < controls->rules + controls->rank.controls; r++) {
        const Control *level = &controls->level[r < controls->rules ? 0 : r - controls->rules];
        int slack = r < controls->rules ? controls->slack[r] : graph_fold(graph, OP_SUB, level->max, level->leaf);
        int limit = graph_or_zero(graph, graph_cancel(graph, graph_fold(graph, OP_SUB, node, slack)));
        if (!holds(graph, limit, USES_CONTROLS))
            return limit;
    }
    return node;
}

static void add_risk(Hump *hump, Graph *graph, const Controls *controls, int low, int floor) {
    int risk = at_some_corner(graph, controls, graph_compare(graph, OP_LT, low, floor));
    const int limit = least_allowed(graph, controls, low);
    if (limit != low)
        risk = graph_both(graph, risk, graph_compare(graph, OP_LT, limit, floor));
    hump->obstacle = risk == NO_NODE ? "the range of a choice is not linear in the others" : hump->obstacle;
    hump->risk = graph_either(graph, hump->risk, risk);
}

/* The one factor of a product that holds any of `uses`; NO_NODE if there are more. */
static int only_factor(const Graph *graph, int i, Uses uses) {
    for (;;) {
        const Node *node = &graph->node[i];
        bool scales = node->op == OP_MUL || (node->op == OP_DIV && !holds(graph, node->operand[1], uses));
        if (node->op != OP_NEG && !scales)
            return i;
        if (holds(graph, node->operand[0], uses) && holds(graph, node->operand[1], uses))
            return NO_NODE;
        i = node->operand[!holds(graph, node->operand[0], uses)];
    }
}

/* x' = a(y) + s * b(y) * (a draw) is affine in y and in s * b(y). That amount has a convex range if b is affine and
 * never below 0, and if nothing else depends on s. */
static bool is_share(Hump *hump, Graph *graph, const Controls *controls, int k, int law) {
    const Control *share = &controls->level[controls->rank.controls - 1];
    Uses others = uses_from(controls, k) & ~share->uses;
    bool alone = !(direct_controls(graph, controls->reward) & share->uses) && !share->stops &&
                 !holds(graph, share->low, others) && !holds(graph, share->high, others);
    for (int r = 0; r < controls->rules; r++)
        alone &= !holds(graph, controls->rule[r], share->uses) || !holds(graph, controls->rule[r], others);
    for (int d = 0; d < controls->rank.axes; d++)
        alone &= controls->law[d] == law || !holds(graph, controls->law[d], share->uses);
    if (!alone || !graph_is_affine(graph, law, share->uses) || !graph_is_affine(graph, law, others))
        return false;
    int slope = graph_derivative(graph, law, share->leaf);
    int amount = holds(graph, slope, others) ? only_factor(graph, slope, others) : NO_NODE;
    if (amount == NO_NODE || holds(graph, amount, USES_AHEAD))
        return false;
    add_risk(hump, graph, controls, amount, graph_number(graph, 0));
    return true;
}

static void find_hump(Hump *hump, Model *model, const Motion *motion, const Controls *controls, int k) {
    Graph *graph = &model->graph;
    Uses uses = uses_from(controls, k);
    *hump = (Hump){.risk = NO_NODE};
    unsigned smooth = 0;
    for (int d = 0; d < controls->rank.axes; d++) {
        int law = controls->law[d];
        smooth |= 1U << controls->axis[d];
        hump->axes |= (unsigned)holds(graph, law, uses) << d;
        if (!holds(graph, law, uses) || model->state[controls->axis[d]].continuous)
            continue;
        hump->rising |= 1U << d;
        hump->shares |= !graph_is_affine(graph, law, uses) && is_share(hump, graph, controls, k, law);
        add_risk(hump, graph, controls, law, graph_leaf(graph, OP_GRID_MIN, STATE + controls->axis[d]));
    }
    for (int x = 0; x < model->states; x++)
        if (law_given(&model->state[x].law) && !(smooth >> x & 1) && holds(graph, motion->next[x], uses))
            hump->obstacle = "a law of motion jumps with it";
    if (holds(graph, motion->search.node[OUTPUT_CHANCE], uses) ||
        holds(graph, motion->search.node[OUTPUT_DISCOUNT], uses))
        hump->obstacle = "a chance or the discount depends on it";
    for (int inner = k + 1; inner < controls->rank.controls; inner++)
        if (controls->level[inner].shifted_by & uses)
            hump->obstacle = "a kink in another choice moves with it, or that choice's range does";
}

void humps_find(Hump *hump, Model *model, const Motion *motion, const Controls *controls) {
    for (int k = 0; k < controls->rank.controls; k++)
        find_hump(&hump[k], model, motion, controls, k);
}

/* ---- The rules of composition, with signs from interval arithmetic ---- */

typedef enum { BENT = 0, CONVEX = 1, CONCAVE = 2, AFFINE = CONVEX | CONCAVE } Convexity;

typedef struct {
    const Environment *environment;
    const Controls *controls;
    int nodes;
    bool *needed;
    Interval *range;
    Convexity *curvature;
    /* Where it is not NaN: the node is this power of something concave and not negative. -inf stands for the
     * exponential of something convex. */
    double *power;
    const Forecasts *forecasts;
} Composer;

enum { DEEPEST_PRODUCT = 6 };
static const Interval ANY = {-INFINITY, INFINITY, true};

static Interval hull_of(const double *values, int64_t count) {
    Interval hull = {INFINITY, -INFINITY, false};
    for (int64_t i = 0; i < count; i++)
        hull.low = values[i] < hull.low ? values[i] : hull.low, hull.high = larger(values[i], hull.high);
    return hull;
}

static Interval range_of(const Composer *composer, int i) {
    const Environment *environment = composer->environment;
    const Node *node = &environment->graph->node[i];
    const double *list = environment->list[i];
    Interval x[3] = {{0}};
    for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
        x[k] = composer->range[node->operand[k]];
    if (!(node->uses & USES_POINT))
        return interval_point(environment->scalar[i]);
    for (const Control *level = composer->controls->level;
         level < composer->controls->level + composer->controls->rank.controls; level++)
        if (level->leaf == i)
            return (Interval){composer->range[level->min].low, composer->range[level->max].high, false};
    switch (node->op) {
    case OP_VALUE: return (Interval){environment->positive ? 0 : -INFINITY, INFINITY, false};
    case OP_FORECAST: return composer->range[composer->forecasts->forecast[node->index].now.node];
    case OP_VARIABLE: {
        const double *grid = environment->grid[node->index];
        const int32_t n = environment->size[node->index];
        return node->index >= STATE && node->index < CHOICE ? (Interval){*grid, grid[n - 1], false} : hull_of(grid, n);
    }
    case OP_ITEM: return hull_of(list + LIST_ENTRIES, (int64_t)(list[LIST_ROWS] * list[LIST_COLUMNS]));
    case OP_INTERP: return hull_of(list + LIST_ENTRIES + (int64_t)list[LIST_COLUMNS], (int64_t)list[LIST_COLUMNS]);
    case OP_SNAP: return x[0];
    default: return op_is_pure(node->op) && !op_reads_list(node->op) ? interval_apply(node->op, x[0], x[1], x[2]) : ANY;
    }
}

/* A control's range comes from nodes that may be later, so there is a pass for each. */
static void find_ranges(const Composer *composer) {
    const Controls *controls = composer->controls;
    for (int i = 0; i < composer->nodes; i++)
        composer->range[i] = ANY;
    for (int pass = 0; pass <= controls->rank.controls; pass++)
        for (int i = 0; i < composer->nodes; i++) {
            if (!composer->needed[i])
                continue;
            composer->range[i] = range_of(composer, i);
            for (int r = 0; r < controls->rules; r++)
                if (controls->slack[r] == i)
                    composer->range[i].low = fmax(composer->range[i].low, 0);
        }
}

static Convexity flipped(Convexity x) { return (Convexity)((x & CONVEX ? CONCAVE : 0) | (x & CONCAVE ? CONVEX : 0)); }

static Convexity scaled(Convexity x, Interval factor) {
    return factor.low >= 0 && factor.high <= 0 ? AFFINE
           : factor.low >= 0                   ? x
           : factor.high <= 0                  ? flipped(x)
                                               : x & flipped(x);
}

/* A power that is not whole has no value below 0. */
static Convexity of_power(Convexity base, Interval range, Interval p) {
    bool positive = range.low >= 0 || (p.low == p.high && p.low != floor(p.low));
    if (p.low == 1 && p.high == 1)
        return base;
    if (p.low >= 0 && p.high <= 1)
        return positive ? base & CONCAVE : BENT;
    if (p.low >= 1)
        return range.low >= 0 ? base & CONVEX : base == AFFINE && (positive || interval_is_even(p)) ? CONVEX : BENT;
    return p.high <= 0 && positive && base & CONCAVE ? CONVEX : BENT;
}

/* A product of powers, each of something concave and not negative. */
typedef struct {
    Interval factor;
    double rising, falling; /* the sums of the positive and of the negative exponents */
    bool sound;
    int base, bases; /* the last, and how often it has changed */
} Monomial;

static void multiply(const Composer *composer, int i, double power, Uses uses, int depth, Monomial *product) {
    const Node *node = &composer->environment->graph->node[i];
    Interval range = composer->range[i], exponent = node->op == OP_POW ? composer->range[node->operand[1]] : ANY;
    if (!(node->uses & uses)) {
        product->factor = interval_apply(OP_MUL, product->factor, range, range);
    } else if (node->op == OP_NEG && fabs(power) == 1 && depth < DEEPEST_PRODUCT) {
        product->factor = interval_apply(OP_MUL, product->factor, interval_point(-1), range);
        multiply(composer, node->operand[0], power, uses, depth + 1, product);
    } else if ((node->op == OP_MUL || node->op == OP_DIV) && fabs(power) == 1 && depth < DEEPEST_PRODUCT) {
        multiply(composer, node->operand[0], power, uses, depth + 1, product);
        multiply(composer, node->operand[1], node->op == OP_MUL ? power : -power, uses, depth + 1, product);
    } else if (isfinite(composer->power[i])) {
        *(power * composer->power[i] > 0 ? &product->rising : &product->falling) += power * composer->power[i];
        product->bases += 2;
    } else {
        bool raised = node->op == OP_SQRT || exponent.low == exponent.high;
        int base = raised ? node->operand[0] : i;
        power *= !raised ? 1 : node->op == OP_SQRT ? 0.5 : exponent.low;
        *(power > 0 ? &product->rising : &product->falling) += power;
        product->bases += base != product->base, product->base = base;
        product->sound &=
            composer->curvature[base] & CONCAVE && (composer->range[base].low >= 0 || power != floor(power));
    }
}

/* Cobb and Douglas's function is concave, and a product of negative powers is convex. So is h * h * h. */
static Convexity of_product(const Composer *composer, int i, Uses uses) {
    Monomial product = {interval_point(1), .sound = true, .base = NO_NODE};
    multiply(composer, i, 1, uses, 0, &product);
    bool raised =
        product.bases == 1 && composer->curvature[product.base] == AFFINE && product.rising + product.falling >= 1;
    Convexity own = !product.sound                                        ? BENT
                    : product.rising == 0 || raised                       ? CONVEX
                    : product.falling == 0 && product.rising <= 1 + 1e-12 ? CONCAVE
                                                                          : BENT;
    return scaled(own, product.factor);
}

/* A piece lies on one side of each stop. */
static bool is_stop(const Composer *composer, int i) {
    const Node *node = &composer->environment->graph->node[i];
    bool found = false;
    for (int k = 0; k < composer->controls->rank.controls; k++)
        for (int s = 0; s < composer->controls->level[k].stops; s++)
            found |= composer->controls->level[k].condition[s] == i;
    for (int k = 0; k < 2 && node->operand[k] != NO_NODE; k++)
        found &= composer->curvature[node->operand[k]] == AFFINE;
    return found;
}

static double power_of(const Composer *composer, int i) {
    bool plain = isnan(composer->power[i]) && composer->curvature[i] & CONCAVE && composer->range[i].low >= 0;
    return plain ? 1 : composer->power[i];
}

/* Sums of equal powers, up to the first, are that power of a mean, and such a mean is concave. So is a certainty
 * equivalent, and an aggregator with a constant elasticity. */
static double find_power(const Composer *composer, int i, Uses uses) {
    const Graph *graph = composer->environment->graph;
    const Node *node = &graph->node[i];
    if (!(node->uses & uses) || !op_is_pure(node->op))
        return NAN;
    int side = !holds(graph, node->operand[0], uses), own = node->operand[side], other = node->operand[!side];
    if (node->op == OP_EXP)
        return composer->curvature[own] & CONVEX ? -INFINITY : NAN;
    if (other == NO_NODE || own == NO_NODE)
        return NAN;
    double power = power_of(composer, own);
    Interval fixed = holds(graph, other, uses) ? ANY : composer->range[other];
    switch (node->op) {
    case OP_MUL: return fixed.low >= 0 ? power : NAN;
    case OP_DIV: return fixed.low >= 0 && (!side || isfinite(power)) ? (side ? -power : power) : NAN;
    case OP_POW: return !side && fixed.low == fixed.high && fixed.low != 0 && isfinite(power) ? power * fixed.low : NAN;
    case OP_ADD: {
        double second = fixed.low >= 0 ? power : power_of(composer, other);
        return power <= 1 + 1e-12 && (power == second || fabs(power - second) <= 1e-12) ? power : NAN;
    }
    default: return NAN;
    }
}

static Convexity of_known_power(double power) { return power < 0 ? CONVEX : power <= 1 + 1e-12 ? CONCAVE : BENT; }

static Convexity curvature_of(const Composer *composer, int i, Uses uses) {
    const Graph *graph = composer->environment->graph;
    const Node *node = &graph->node[i];
    const int *of = node->operand;
    if (!(node->uses & uses) || node->op == OP_INPUT || is_stop(composer, i))
        return AFFINE;
    Convexity x[3] = {AFFINE, AFFINE, AFFINE};
    for (int k = 0; k < 3 && of[k] != NO_NODE; k++)
        x[k] = composer->curvature[of[k]];
    bool first = holds(graph, of[0], uses), second = holds(graph, of[1], uses);
    switch (node->op) {
    case OP_NEG: return flipped(x[0]);
    case OP_SNAP: return x[0];
    case OP_ADD: return x[0] & x[1];
    case OP_SUB: return x[0] & flipped(x[1]);
    case OP_MUL:
        if (first && second)
            return of[0] == of[1] && x[0] == AFFINE ? CONVEX : of_product(composer, i, uses);
        return scaled(x[second], composer->range[of[first]]);
    case OP_DIV:
        if (!second)
            return scaled(x[0], composer->range[of[1]]);
        return first ? of_product(composer, i, uses)
                     : scaled(of_power(x[1], composer->range[of[1]], interval_point(-1)), composer->range[of[0]]) |
                           of_product(composer, i, uses);
    case OP_EXP: return x[0] & CONVEX;
    case OP_LOG: return composer->power[of[0]] < 0 ? CONVEX : x[0] & CONCAVE;
    case OP_SQRT: return x[0] & CONCAVE;
    case OP_CRRA: return !second && composer->range[of[1]].low >= 0 ? x[0] & CONCAVE : BENT;
    case OP_POW: return second ? BENT : of_power(x[0], composer->range[of[0]], composer->range[of[1]]);
    case OP_ABS: return x[0] == AFFINE ? CONVEX : BENT;
    case OP_MIN: return x[0] & x[1] & CONCAVE;
    case OP_MAX: return x[0] & x[1] & CONVEX;
    case OP_IF: return !first || is_stop(composer, of[0]) ? x[1] & x[2] : BENT;
    default: return BENT;
    }
}

/* The leaves in `uses` that are no inputs are tomorrow's value and states, which are concave in today's controls. */
static void compose_nodes(const Composer *composer, Uses uses) {
    for (int i = 0; i < composer->nodes; i++) {
        const Node *node = &composer->environment->graph->node[i];
        if (!composer->needed[i] || node->op == OP_FORECAST)
            continue;
        bool arrives = node->uses & uses && (node->op == OP_VALUE || node->op == OP_VARIABLE);
        composer->power[i] = composer->forecasts->count ? find_power(composer, i, uses) : NAN;
        composer->curvature[i] =
            (arrives ? CONCAVE : curvature_of(composer, i, uses)) | of_known_power(composer->power[i]);
    }
}

static void compose_forecasts(const Composer *composer) {
    Uses uses = USES_VALUE;
    for (int d = 0; d < composer->controls->rank.axes; d++)
        uses |= USES(STATE + composer->controls->axis[d]);
    if (composer->forecasts->count)
        compose_nodes(composer, uses);
    for (int k = 0; k < composer->forecasts->count; k++) {
        const Forecast *forecast = &composer->forecasts->forecast[k];
        double power = forecast->chosen ? NAN : power_of(composer, forecast->now.node);
        composer->curvature[forecast->leaf] = forecast->chosen ? BENT : composer->curvature[forecast->now.node];
        composer->power[forecast->leaf] = power <= 1 ? power : NAN;
    }
}

static const char *find_obstacle(const Composer *composer, Hump *hump, int k) {
    const Controls *controls = composer->controls;
    const Graph *graph = composer->environment->graph;
    const Convexity *curvature = composer->curvature;
    Uses uses = uses_from(controls, k);
    compose_nodes(composer, uses);
    if ((hump->bent = !(curvature[controls->reward] & CONCAVE)))
        return "the reward is not shown to be concave in it";
    bool convex = true;
    for (int r = 0; r < controls->rules; r++)
        convex &= !holds(graph, controls->rule[r], uses) ||
                  (controls->slack[r] != NO_NODE && curvature[controls->slack[r]] & CONCAVE);
    for (int inner = k; inner < controls->rank.controls; inner++)
        convex &= curvature[controls->level[inner].min] & CONVEX && curvature[controls->level[inner].max] & CONCAVE;
    if (!convex)
        return "the feasible set is not shown to be convex";
    for (int d = 0; d < controls->rank.axes; d++) {
        bool shared = hump->shares && holds(graph, controls->law[d], uses_from(controls, controls->rank.controls - 1));
        if (!shared && !(curvature[controls->law[d]] & CONCAVE))
            return "a law of motion is not shown to be concave in it";
    }
    return NULL;
}

static Status compose(Composer *composer, Hump *hump, Arena *scratch) {
    const Controls *controls = composer->controls;
    Log *log = composer->environment->log;
    NEW(scratch, composer->needed, composer->nodes, log);
    composer->needed[controls->reward] = true;
    for (int k = 0; k < composer->forecasts->count; k++)
        composer->needed[composer->forecasts->forecast[k].now.node] = true;
    for (int r = 0; r < controls->rules; r++)
        composer->needed[controls->slack[r] == NO_NODE ? controls->rule[r] : controls->slack[r]] = true;
    for (int k = 0; k < controls->rank.controls; k++)
        composer->needed[controls->level[k].min] = composer->needed[controls->level[k].max] = true;
    for (int d = 0; d < controls->rank.axes; d++)
        composer->needed[controls->law[d]] = true;
    graph_mark_operands(composer->environment->graph, composer->needed);
    while (!composer->forecasts->count && !composer->needed[composer->nodes - 1]) /* most nodes are derivatives */
        composer->nodes--;
    NEW(scratch, composer->range, composer->nodes, log);
    NEW(scratch, composer->curvature, composer->nodes, log);
    NEW(scratch, composer->power, composer->nodes, log);
    find_ranges(composer);
    compose_forecasts(composer);
    for (int k = 0; k < controls->rank.controls; k++) {
        const char *obstacle = find_obstacle(composer, &hump[k], k);
        hump[k].obstacle = hump[k].obstacle ? hump[k].obstacle : obstacle;
    }
    return OK;
}

Status humps_prove(Hump *hump, const Controls *controls, const Forecasts *forecasts, const Environment *environment) {
    Arena scratch = {0};
    Status status = compose(
        &(Composer){environment, controls, .nodes = environment->graph->count, .forecasts = forecasts}, hump, &scratch);
    arena_free(&scratch);
    return status;
}
