#include "solver/plan/proof.h"

#include "solver/base/host.h"
#include "solver/expr/lattice.h"
#include "solver/plan/shape.h"
#include "solver/plan/survey.h"

#include <stdlib.h>

/* Parts that were regrouped must step by more than this share of their size, or rounding could reverse them. */
static const double CLEAR_STEP = 1e-13;

typedef struct {
    double key;
    int32_t point;
} Ranked;

typedef struct {
    Environment *environment;
    const Form *form;
    Proof *proof;
    int turn[MOST_PIVOTS]; /* turn * pivot falls with the choice, so it must rise with the state */
    double size[MOST_PIVOTS];
    bool reversed; /* the grid's order, from the top down, will do */
} Prover;

static double size_of(Interval range) { return fmax(fabs(range.low), fabs(range.high)); }

static bool rises(const Survey *survey, Part part, int sign, double size) {
    double step = part.sign * sign > 0 ? survey->least_step : -survey->greatest_step;
    return part.regrouped ? step > CLEAR_STEP * size : step >= 0;
}

static Status survey_part(const Prover *prover, Part part, int variable, Survey *survey) {
    return (part.regrouped ? survey_node : survey_direction)(prover->environment, part.node,
                                                             variable + prover->form->axis, survey);
}

/* A choice that costs more than another, and leads to no better future, is never the best. So where the future moves
 * one way along the grid, the choices that matter are in order of cost, whatever the price schedule (Gordon and Qiu
 * 2018). */
static bool dominate(Prover *prover, const Curvature *curvature) {
    unsigned bit = 1U << prover->form->axis, rising = prover->environment->rising & bit;
    prover->proof->by_dominance = curvature->likes_pivot && !curvature->bounded_above[0] &&
                                  curvature->bounded_below[0] && !prover->form->pivot[0].next.regrouped &&
                                  (rising || prover->environment->falling & bit);
    prover->turn[0] = rising ? 1 : -1;
    return prover->proof->by_dominance;
}

/* Sets `sorted` if the grid's own order will do. The first pivot that is bounded below fixes the direction. */
static Status orient(Prover *prover, const Curvature *curvature, bool *sorted) {
    const Form *form = prover->form;
    Proof *proof = prover->proof;
    Survey today[MOST_PIVOTS], next;
    for (int p = form->pivots - 1; p >= 0; p--) {
        TRY(survey_part(prover, form->pivot[p].today, STATE, &today[p]));
        TRY(survey_part(prover, form->pivot[p].next, NEXT, &next));
        prover->size[p] = size_of(today[p].range) + size_of(next.range);
        prover->turn[p] = rises(&next, form->pivot[p].next, -1, prover->size[p]) ? 1 : -1;
        if (!interval_is_finite(today[p].range) || !interval_is_finite(next.range))
            proof->obstacle = "resources are not finite at every point";
        else if (!rises(&next, form->pivot[p].next, -prover->turn[p], prover->size[p]) && !dominate(prover, curvature))
            proof->obstacle = "the cost of the next state does not move one way along its grid";
        if (curvature->bounded_below[p] != curvature->bounded_above[p])
            proof->flipped = (prover->turn[p] < 0) == curvature->bounded_below[p];
    }
    *sorted = prover->reversed = true;
    proof->nested = !curvature->excludes_states;
    for (int p = 0; p < form->pivots; p++) {
        prover->turn[p] *= proof->flipped ? -1 : 1;
        *sorted &= rises(&today[p], form->pivot[p].today, prover->turn[p], prover->size[p]);
        prover->reversed &= rises(&today[p], form->pivot[p].today, -prover->turn[p], prover->size[p]);
        proof->nested &= !(prover->turn[p] > 0 ? curvature->bounded_above : curvature->bounded_below)[p];
    }
    return OK;
}

static int by_key(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->point - b->point;
}

typedef struct {
    const Prover *prover;
    int pivot;
    Lattice lattice;
    Ranked *ranked; /* a line for each thread */
    bool *failed;   /* likewise */
} Sorter;

/* The first pivot sets the order of a line, and every pivot must rise along it. */
static void sort_line(void *context, int64_t line, int worker) {
    const Sorter *sorter = context;
    const Prover *prover = sorter->prover;
    Part part = prover->form->pivot[sorter->pivot].today;
    int32_t n = prover->environment->size[STATE + prover->form->axis], *order = prover->proof->order + line * n;
    Ranked *ranked = sorter->ranked + (int64_t)worker * n;
    for (int64_t first = 0; first < n; first += LANES) {
        int count = (int)least(LANES, n - first);
        const double *values = interpreter_run(lattice_seek(&sorter->lattice, worker, line * n + first, count), count);
        for (int i = 0; i < count; i++)
            ranked[first + i] = (Ranked){part.sign * prover->turn[sorter->pivot] * values[i], (int32_t)first + i};
    }
    if (!sorter->pivot) {
        qsort(ranked, (size_t)n, sizeof *ranked, by_key);
        for (int32_t i = 0; i < n; i++)
            order[i] = ranked[i].point;
    }
    for (int32_t i = 1; i < n; i++) {
        double step = ranked[sorter->pivot ? order[i] : i].key - ranked[sorter->pivot ? order[i - 1] : i - 1].key;
        if (part.regrouped ? step <= CLEAR_STEP * prover->size[sorter->pivot] : step < 0)
            sorter->failed[worker] = true;
    }
}

static Status sort_by_pivot(Sorter *sorter) {
    const Prover *prover = sorter->prover;
    Environment *environment = prover->environment;
    int variable = STATE + prover->form->axis, node = prover->form->pivot[sorter->pivot].today.node;
    int64_t n = environment->size[variable];
    int64_t count = (int64_t)environment_points(environment, USES_TODAY);
    Pool *pool = count > LATTICE_TASK ? environment->pool : NULL;
    int workers = pool_size(pool);
    TRY(host_require(2.0 * workers * n * sizeof(Ranked), "ordering the states", environment->log));
    TRY(lattice_open(&sorter->lattice, environment, (Goal){node, NO_NODE, COMPILE_EXACT, NULL}, USES_TODAY, variable));
    NEW(&sorter->lattice.arena, sorter->ranked, workers * n, environment->log);
    NEW(&sorter->lattice.arena, sorter->failed, workers, environment->log);
    pool_for(pool, count / n, sort_line, sorter);
    for (int worker = 0; worker < workers; worker++)
        if (sorter->failed[worker])
            prover->proof->obstacle = "no one order of the states suits every term and constraint";
    return OK;
}

static Status sort_states(const Prover *prover, Arena *arena) {
    Environment *environment = prover->environment;
    int64_t count = (int64_t)environment_points(environment, USES_TODAY);
    int32_t n = environment->size[STATE + prover->form->axis];
    for (int p = 0; p < prover->form->pivots && !prover->reversed; p++)
        if (environment->graph->node[prover->form->pivot[p].today.node].uses & (USES_ACTION | USES_AHEAD))
            prover->proof->obstacle =
                "resources do not rise with the state, and their order depends on a choice or on tomorrow";
    if (!prover->proof->obstacle)
        NEW(arena, prover->proof->order, count, environment->log);
    for (int64_t i = 0; i < count && prover->reversed; i++)
        prover->proof->order[i] = n - 1 - (int32_t)(i % n);
    for (int p = 0; p < prover->form->pivots && !prover->proof->obstacle && !prover->reversed; p++) {
        Sorter sorter = {.prover = prover, .pivot = p};
        Status status = sort_by_pivot(&sorter);
        lattice_close(&sorter.lattice);
        TRY(status);
    }
    return OK;
}

static Status prove_axis(Environment *environment, Arena *arena, const Form *form, Proof *proof) {
    Prover prover = {.environment = environment, .form = form, .proof = proof};
    Curvature curvature = {.obstacle = "a constraint ties the next state to the state in a way that no theorem covers"};
    bool sorted = true;
    curvature.obstacle = form->obstacle ? form->obstacle : curvature.obstacle;
    if (form->possible)
        TRY(shape_reward(environment, form, &curvature));
    *proof = (Proof){.axis = form->axis,
                     .obstacle = curvature.obstacle,
                     .reward_error = curvature.rounding.absolute,
                     .reward_share = curvature.rounding.relative};
    if (!proof->obstacle)
        TRY(orient(&prover, &curvature, &sorted));
    if (!proof->obstacle && !sorted)
        TRY(sort_states(&prover, arena));
    proof->holds = !proof->obstacle;
    return OK;
}

/* The longest axis saves the most. */
Status prove_monotone(Environment *environment, const Form *form, int states, Arena *arena, Proof *proof) {
    const int32_t *size = environment->size + NEXT;
    bool tried[MAX_AXES] = {false};
    for (int attempt = 0; attempt < states; attempt++) {
        int axis = -1;
        for (int x = 0; x < states; x++)
            axis = !tried[x] && (axis < 0 || size[x] > size[axis]) ? x : axis;
        tried[axis] = true;
        Proof candidate;
        TRY(prove_axis(environment, arena, &form[axis], &candidate));
        if (!attempt || (candidate.holds && size[axis] > 8))
            *proof = candidate;
        if (proof->holds)
            break;
    }
    return OK;
}
