#include "solver/solve/distribution/correction.h"

#include <string.h>

static const double MOST_SAVED = 8;     /* the factor by which halving an axis may cut the cost */
static const double HIGH_BARRIER = 1e6; /* a basin's mass over that of the way into it */

static Status build(Correction *correction, const CellLayout *layout, double budget) {
    TRY(lumping_build(&correction->lumping, layout));
    correction->lumped = lumping_fits(&correction->lumping, budget);
    return OK;
}

Status correction_open(Correction *correction, CellLayout layout, double budget, int *halvings) {
    Lumping *lumping = &correction->lumping;
    const Instance *instance = lumping->policy->instance;
    correction->lumped = false;
    if (halvings && memcmp(halvings, layout.halvings, sizeof layout.halvings) != 0) {
        CellLayout likely = layout;
        double cost = lumping->front.cost;
        memcpy(likely.halvings, halvings, sizeof likely.halvings);
        TRY(build(correction, &likely, budget));
        correction->lumped &= lumping->front.cost > budget / MOST_SAVED;
        lumping->front.cost = correction->lumped ? lumping->front.cost : cost;
    }
    while (!correction->lumped) {
        double saved = 1;
        while ((saved == 1 || saved * budget < lumping->front.cost) && layout_coarsen(&layout, instance))
            saved *= MOST_SAVED;
        if (saved == 1)
            return OK;
        TRY(build(correction, &layout, budget));
        if (halvings)
            memcpy(halvings, layout.halvings, sizeof layout.halvings);
    }
    if (!lumping->share)
        NEW(&lumping->arena, lumping->share, lumping->moves, instance->log);
    NEW(&lumping->arena, correction->factor, lumping->moves, instance->log);
    NEW(&lumping->arena, correction->found, lumping->groups, instance->log);
    NEW(&lumping->arena, correction->solved, lumping->groups, instance->log);
    NEW(&lumping->arena, correction->mixed, lumping->groups, instance->log);
    return anderson_open(&correction->anderson, lumping->groups, USUAL_DEPTH, &lumping->arena, instance->log);
}

void correction_forget(Correction *correction) {
    correction->primed = false;
    correction->anderson.steps = 0;
}

static void aggregate(Correction *correction, const double *moved) {
    Lumping *lumping = &correction->lumping;
    memset(correction->found, 0, (size_t)lumping->groups * sizeof(double));
    lumping_flows(lumping, moved, LEAST_MASS, lumping->share);
    for (int32_t m = 0; m < lumping->moves; m++)
        correction->found[lumping->move[m].group] += lumping->share[m];
    for (int32_t m = 0; m < lumping->moves; m++)
        lumping->share[m] /= correction->found[lumping->move[m].group];
}

/* A mix may go far astray in a tail, which hardly counts in it. There the lumped chain's own answer stands. */
static void accelerate(Correction *correction) {
    int32_t groups = correction->lumping.groups;
    double *mixed = correction->mixed;
    if (correction->primed)
        anderson_step(&correction->anderson, mixed, correction->solved);
    Total total = {0, 0};
    for (int32_t g = 0; g < groups; g++) {
        double solved = correction->solved[g];
        mixed[g] = correction->primed && mixed[g] > solved / 4 && mixed[g] < solved * 4 ? mixed[g] : solved;
        total_add(&total, mixed[g]);
    }
    for (int32_t g = 0; g < groups; g++)
        mixed[g] /= total.sum;
    correction->primed = true;
}

Status correction_apply(Correction *correction, const double *moved, double *mass, double *change) {
    Lumping *lumping = &correction->lumping;
    const double *factor = correction->lumped ? correction->factor : NULL;
    if (factor) {
        aggregate(correction, moved);
        TRY(lumping_solve(lumping));
        lumping_masses(lumping, correction->solved);
        accelerate(correction);
        for (int32_t m = 0; m < lumping->moves; m++)
            correction->factor[m] =
                correction->mixed[lumping->move[m].group] / correction->found[lumping->move[m].group];
    }
    double sum = 0;
    for (int64_t i = 0; i < lumping->states; i++) {
        int64_t state = lumping->state[i];
        double fresh = larger(moved[state], LEAST_MASS) * (factor ? factor[lumping->move_of[i]] : 1);
        fresh = larger(fresh, LEAST_MASS);
        sum += fabs(fresh - mass[state]);
        mass[state] = fresh;
    }
    *change = sum;
    return OK;
}

/* pass[c] becomes the least mass on the best way from the heaviest cell to c. All are logarithms. Of an open set, the
 * last of the cells is the way out and back. */
static void find_passes(const Lumping *lumping, const double *height, double *pass) {
    int32_t top = 0;
    for (int32_t c = 0; c < lumping->cells + lumping->open; c++) {
        top = height[c] > height[top] ? c : top;
        pass[c] = -INFINITY;
    }
    pass[top] = height[top];
    for (int round = 0, raised = 1; raised; round++) {
        raised = 0;
        for (int32_t i = 0; i < lumping->moves; i++) {
            const Move *move = &lumping->move[lumping->by_cell[round % 2 ? lumping->moves - 1 - i : i]];
            int32_t target = move->target == LEAVES ? lumping->cells : move->target;
            int32_t low = pass[move->cell] < pass[target] ? move->cell : target;
            double level = fmin(larger(pass[move->cell], pass[target]), height[low]);
            raised |= level > pass[low];
            pass[low] = larger(pass[low], level);
        }
    }
}

Status correction_doubt(const Correction *correction, double *doubt) {
    const Lumping *lumping = &correction->lumping;
    Arena scratch = {0};
    double *height, barrier = 0, lowest = 0;
    *doubt = 0;
    if (!correction->lumped)
        return OK;
    int32_t cells = lumping->cells + lumping->open;
    NEW(&scratch, height, 2 * cells, lumping->policy->instance->log);
    double *pass = height + cells;
    for (int32_t c = 0; c < cells; c++)
        height[c] = -INFINITY;
    for (int32_t i = 0; i < lumping->front.nodes; i++) {
        int32_t cell = i < lumping->front.nodes - lumping->open ? lumping->node[i].cell : lumping->cells;
        height[cell] = larger(height[cell], wide_log2(lumping->weight[i]));
    }
    find_passes(lumping, height, pass);
    double top = -INFINITY;
    for (int32_t c = 0; c < lumping->cells; c++)
        top = larger(top, height[c]);
    for (int32_t c = 0; c < lumping->cells; c++)
        if (height[c] - pass[c] > log2(HIGH_BARRIER))
            barrier = 1, lowest = fmin(lowest, pass[c] - top);
    arena_free(&scratch);
    for (int32_t g = 0; g < lumping->groups && barrier > 0; g++)
        if (correction->found[g] > 1e30 * LEAST_MASS)
            *doubt = fmax(*doubt, fabs(correction->solved[g] / correction->found[g] - 1));
    if (lowest < log2(1e40 * LEAST_MASS)) /* the way in has underflowed */
        *doubt = INFINITY;
    return OK;
}
