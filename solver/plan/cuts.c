#include "solver/plan/cuts.h"

#include "solver/expr/calculus.h"
#include "solver/plan/narrows.h"
#include "solver/plan/operation.h"

typedef struct {
    Model *model;
    Graph *graph;
    Optimisation rest; /* what has not yet gone to a substage */
} Cutter;

static Uses control_uses(const Controls *controls, int from, int to) {
    Uses uses = 0;
    for (int k = from; k < to; k++)
        uses |= controls->level[k].uses;
    return uses;
}

/* The nodes of the future, which a cut has to be the only way into. The law comes first. */
static int future_of(Cutter *cutter, int levels, int **node) {
    Optimisation *rest = &cutter->rest;
    int count = 0;
    node[count++] = &rest->controls.law[0];
    node[count++] = &rest->search.node[OUTPUT_CHANCE];
    node[count++] = &rest->search.node[OUTPUT_DISCOUNT];
    for (int x = 0, at = OUTPUT_LAWS; x < cutter->model->states; x++)
        for (int k = 0; k < 2 && law_given(&cutter->model->state[x].law); k++, at++)
            if (x != rest->controls.axis[0])
                node[count++] = &rest->search.node[at];
    for (Control *level = rest->controls.level + levels; level < rest->controls.level + rest->controls.rank.controls;
         level++)
        node[count++] = &level->min, node[count++] = &level->max;
    return count;
}

/* The other laws wait for the last substage, so in this one each leads to where its state is. */
static void keep_in_place(Cutter *cutter, Outputs *search) {
    Graph *graph = cutter->graph;
    for (int x = 0, at = OUTPUT_LAWS; x < cutter->model->states; x++)
        if (law_given(&cutter->model->state[x].law)) {
            int state = graph_leaf(graph, OP_VARIABLE, STATE + x);
            int below = search->node[at++] = graph_on_grid(graph, OP_BELOW, x, state, NO_NODE, NO_NODE);
            search->node[at++] = graph_on_grid(graph, OP_SHARE, x, state, below, NO_NODE);
        }
}

static Arrival arrival_of(Graph *graph, const Controls *controls) {
    int open = NO_NODE, law = controls->law[0];
    for (int r = 0; r < controls->rules; r++) {
        int slack = controls->slack[r];
        if (!(uses_of(graph, controls->rule[r]) & USES_CONTROLS))
            open = graph_both(graph, open, controls->rule[r]);
        else if (slack != NO_NODE && graph_is_affine(graph, slack, USES_CONTROLS))
            open = graph_both(graph, open, graph_compare(graph, OP_GE, slack, graph_number(graph, 0)));
    }
    Arrival arrival = {law, law, law};
    if (open != NO_NODE) {
        arrival.low = graph_if(graph, open, law, graph_number(graph, INFINITY));
        arrival.high = graph_if(graph, open, law, graph_number(graph, -INFINITY));
    }
    for (int k = controls->rank.controls - 1; k >= 0; k--)
        for (int top = 0; top < 2; top++) {
            int *end = top ? &arrival.high : &arrival.low;
            int at_low = graph_replace(graph, *end, controls->level[k].leaf, controls->level[k].low);
            int at_high = graph_replace(graph, *end, controls->level[k].leaf, controls->level[k].high);
            *end = graph_or_zero(graph, graph_fold(graph, top ? OP_MAX : OP_MIN, at_low, at_high));
        }
    return arrival;
}

static void add_substage(Cuts *cuts, Model *model, const Optimisation *problem) {
    cuts->arrival[cuts->objective.sections] = arrival_of(&model->graph, &problem->controls);
    objective_add(&cuts->objective, model, problem);
}

/* Takes the chances of some of tomorrow's shocks out of the rest's, and gives their product. */
static int take_chances(Cutter *cutter, Uses draws, int *chance) {
    Graph *graph = cutter->graph;
    int taken = graph_number(graph, 1);
    for (int s = 0; s < cutter->model->shocks; s++)
        if (draws & USES(TOMORROW + s)) {
            int own = graph_chance(graph, s, shock_ages(cutter->model, s) ? USES_PERIOD : 0);
            taken = graph_fold(graph, OP_MUL, taken, own);
            *chance = graph_replace(graph, *chance, own, graph_number(graph, 1));
        }
    return taken;
}

/* Tries to make a substage of what is `early`, which includes the outermost `levels` controls and perhaps some draws.
 */
static Status try_cut(Cuts *cuts, Cutter *cutter, int levels, Uses early, Log *log) {
    Graph *graph = cutter->graph;
    Cutter trial = *cutter;
    Controls *later = &trial.rest.controls;
    Optimisation before = cutter->rest;
    Uses late = (USES_AHEAD & ~early) | control_uses(later, levels, later->rank.controls);
    int one = graph_number(graph, 1), *discount = &trial.rest.search.node[OUTPUT_DISCOUNT];
    before.search.node[OUTPUT_CHANCE] = take_chances(cutter, early, &trial.rest.search.node[OUTPUT_CHANCE]);
    before.ahead = (unsigned)((early & USES_AHEAD) >> TOMORROW);
    trial.rest.ahead &= ~before.ahead;
    before.discounts &= !(uses_of(graph, *discount) & late);
    before.search.node[OUTPUT_DISCOUNT] = before.discounts ? *discount : one;
    *discount = before.discounts ? one : *discount;
    trial.rest.discounts &= !before.discounts;

    int *where[MOST_OUTPUTS], root[MOST_OUTPUTS], roots = future_of(&trial, levels, where), cut;
    for (int r = 0; r < roots; r++)
        root[r] = *where[r];
    TRY(narrows_find(graph, root, roots, early, late, &cut, log));
    if (cut == NO_NODE)
        return OK;
    graph_substitute(graph, root, roots, &(Seed){cut, graph_leaf(graph, OP_INPUT, INPUT_CUT)}, 1);
    for (int r = 0; r < roots; r++)
        *where[r] = root[r];

    before.controls.rank.controls = levels;
    before.controls.law[0] = cut;
    keep_in_place(cutter, &before.search);
    add_substage(cuts, cutter->model, &before);
    cuts->first = cuts->count++ ? cuts->first : before;

    later->rank.controls -= levels;
    for (int k = 0; k < later->rank.controls; k++) {
        Control *level = &later->level[k];
        *level = later->level[k + levels];
        level->low = level->min;
        level->high = graph_or_zero(graph, graph_fold(graph, OP_MAX, level->max, level->min));
    }
    later->reward = graph_number(graph, 0);
    later->rules = 0;
    trial.rest.cut = true;
    *cutter = trial;
    return OK;
}

/* The smallest sets of independent shocks come first. */
static Status cut_again(Cuts *cuts, Cutter *cutter, Log *log) {
    unsigned left = cutter->rest.ahead, free = 0;
    for (int s = 0; s < cutter->model->shocks; s++)
        free |= (unsigned)cutter->model->shock[s].integrated << s & left;
    int count = cuts->count, levels = cutter->rest.controls.rank.controls;
    Uses early = USES_CUT | control_uses(&cutter->rest.controls, 0, levels);
    for (int size = 1; size <= __builtin_popcount(free); size++)
        for (unsigned set = 1; set <= free && cuts->count == count; set++)
            if (!(set & ~free) && set != left && __builtin_popcount(set) == size)
                TRY(try_cut(cuts, cutter, levels, early | (Uses)set << TOMORROW, log));
    return OK;
}

/* How many controls, from the outermost, act before any cut. */
static int early_levels(const Graph *graph, const Controls *controls) {
    Uses today = uses_of(graph, controls->reward);
    for (int r = 0; r < controls->rules; r++)
        today |= uses_of(graph, controls->rule[r]);
    int levels = controls->rank.controls;
    while (levels && !(today & controls->level[levels - 1].uses))
        levels--;
    return levels;
}

static const char *first_obstacle(const Graph *graph, const Controls *controls, int levels) {
    bool stops = false;
    for (int k = 0; k < controls->rank.controls; k++)
        stops |= controls->level[k].stops;
    return controls->rank.axes != 1                        ? "more than one state, or none, moves with the choices"
           : stops || controls->bends                      ? "the model writes a kink, which has to be met exactly"
           : uses_of(graph, controls->reward) & USES_AHEAD ? "the reward depends on tomorrow's shocks"
           : !levels                                       ? "the reward holds no continuous choice"
                                                           : NULL;
}

static const char *cause_of_no_cut(const Graph *graph, const Optimisation *period) {
    for (int at = OUTPUT_LAWS; at < period->search.count; at++) {
        const Uses uses = uses_of(graph, period->search.node[at]);
        if (uses & USES_AXES(CHOICE) && !(uses & USES_CONTROLS))
            return "a choice on a grid moves another state by its law (choosing that state itself may be quicker)";
    }
    return "tomorrow does not depend on the state and the choices through one linear amount";
}

Status cuts_find(Cuts *cuts, Model *model, const Optimisation *period, Log *log) {
    Graph *graph = &model->graph;
    const Controls *controls = &period->controls;
    Cutter cutter = {model, graph, .rest = *period};
    int levels = early_levels(graph, controls), laws = (period->search.count - OUTPUT_LAWS) / 2;
    *cuts = (Cuts){0};
    if (!period->ahead && levels == controls->rank.controls && laws == controls->rank.axes)
        return OK;
    if ((cuts->obstacle = first_obstacle(graph, controls, levels)))
        return OK;

    Uses early = USES(STATE + controls->axis[0]) | control_uses(controls, 0, levels) | USES_AXES(CHOICE);
    for (int x = 0; x < model->states; x++)
        early |= law_given(&model->state[x].law) ? 0 : USES(STATE + x);
    TRY(try_cut(cuts, &cutter, levels, early, log));
    for (int count = 1; cuts->count == count && count + 1 < MOST_SECTIONS; count++)
        TRY(cut_again(cuts, &cutter, log));
    if (cuts->count)
        add_substage(cuts, model, &cutter.rest);
    else
        cuts->obstacle = cause_of_no_cut(graph, period);
    return OK;
}
