#include "solver/solve/continuous/kinks.h"

#include "solver/base/order.h"

#include <stdlib.h>
#include <string.h>

/* Of the gap. Kinks that are further apart need knots of their own, or one would have both side knots on one side. */
static const double SAME_PLACE = 0.125;
static const double MOST_EVALUATIONS = 2e7;

typedef struct {
    Instance *instance;
    const double *grid;
    int variable, root;
    int32_t n, at[VARIABLES];
    int *node, nodes; /* those that the root needs, and that vary */
    double *value;
    double kink[MOST_KINKS], gap;
    int kinks;
    bool crowded;
    Kinks *found;
} Surveying;

static double bend_at(Surveying *job, double x) {
    for (const int *i = job->node; i < job->node + job->nodes; i++) {
        const Node *node = &job->instance->model->graph.node[*i];
        job->value[*i] = node->op != OP_VARIABLE        ? instance_apply(job->instance, job->value, *i)
                         : node->index == job->variable ? x
                                                        : job->instance->grid[node->index][job->at[node->index]];
    }
    return isnan(job->value[job->root]) ? 0 : job->value[job->root];
}

static void note_kink(Surveying *job, double x) {
    for (Drift *drift = job->found->drift; drift < job->found->drift + job->found->drifts; drift++)
        if (fabs(x - drift->at) <= LONGEST_DRIFT * job->gap) {
            drift->by = x - drift->at;
            return;
        }
    for (int k = 0; k < job->kinks; k++)
        if (fabs(job->kink[k] - x) <= SAME_PLACE * job->gap)
            return;
    if (!(job->crowded |= job->kinks == MOST_KINKS))
        job->kink[job->kinks++] = x;
}

/* Finds each change between two points, by halving. */
static void find_changes(Surveying *job, double low, double at_low, double end, double at_end) {
    while (at_low != at_end && !job->crowded) {
        double high = end, at_high = at_end;
        while (high - low > job->gap / 64) {
            double middle = (low + high) / 2, at_middle = bend_at(job, middle);
            if (at_middle == at_low)
                low = middle;
            else
                high = middle, at_high = at_middle;
        }
        note_kink(job, high);
        low = high, at_low = at_high;
    }
}

static Status survey_bend(Surveying *job, Arena *scratch) {
    Instance *instance = job->instance;
    const Graph *graph = &instance->model->graph;
    bool *needed;
    NEW(scratch, needed, graph->count, instance->log);
    needed[job->root] = true;
    graph_mark_operands(graph, needed);
    job->nodes = 0;
    for (int i = 0; i <= job->root; i++)
        if (needed[i] && graph->node[i].uses & USES_POINT)
            job->node[job->nodes++] = i;

    Uses uses = graph->node[job->root].uses, others = uses & USES_VARIABLES & ~USES(job->variable);
    int periods = uses & USES_PERIOD ? instance->horizon : 1;
    double lines = instance_points(instance, others);
    job->crowded |= lines * periods * job->n > MOST_EVALUATIONS;
    for (int t = 0; t < periods && !job->crowded; t++) {
        instance_set_period(instance, t);
        memcpy(job->value, instance->scalar, (size_t)(job->root + 1) * sizeof *job->value);
        for (int64_t line = 0; line < (int64_t)lines && !job->crowded; line++) {
            place_variables(instance->size, others, line, job->at);
            double before = bend_at(job, job->grid[0]);
            for (int32_t i = 1; i < job->n; i++) {
                double here = bend_at(job, job->grid[i]);
                find_changes(job, job->grid[i - 1], before, job->grid[i], here);
                before = here;
            }
        }
    }
    return OK;
}

static Status survey_bends(Surveying *job, const Controls *controls, int d, Arena *scratch) {
    NEW(scratch, job->node, job->instance->model->graph.count, job->instance->log);
    NEW(scratch, job->value, job->instance->model->graph.count, job->instance->log);
    for (const Bend *bend = controls->bend; bend < controls->bend + controls->bends; bend++) {
        int known = job->kinks;
        job->root = bend->node, job->crowded = false;
        if (bend->axis == d)
            TRY(survey_bend(job, scratch));
        if (!job->crowded)
            continue;
        job->kinks = known;
        log_warning(
            job->instance->log,
            "the model has more than %d kinks or jumps in %s, so some are met only to within a step of its grid",
            MOST_KINKS, model_variable_name(job->instance->model, job->variable));
    }
    return OK;
}

/* A point of the grid serves for any knot that is near it. */
static void place_knots(const Surveying *job, Kinks *kinks) {
    double *knot = kinks->knot;
    for (int k = 0; k < 3 * job->kinks; k++)
        knot[k] = job->kink[k / 3] + (k % 3 - 1) * job->gap;
    qsort(knot, 3 * (size_t)job->kinks, sizeof *knot, by_size);
    for (int k = 0, above = 0; k < 3 * job->kinks; k++) {
        double x = knot[k];
        while (above < job->n && job->grid[above] < x)
            above++;
        if (above && above < job->n && x - job->grid[above - 1] > job->gap / 2 && job->grid[above] - x > job->gap / 2 &&
            !(kinks->knots && x - knot[kinks->knots - 1] <= SAME_PLACE * job->gap))
            knot[kinks->knots++] = x;
    }
}

Status kinks_find(Period *period, int d, Kinks *kinks) {
    Instance *instance = period->instance;
    int variable = STATE + period->plan->controls.axis[d];
    Surveying job = {instance, instance->grid[variable], variable, .n = instance->size[variable], .found = kinks};
    Arena scratch = {0};
    kinks->knots = kinks->drifts = 0;
    job.gap = kink_gap(job.grid, job.n);
    Status status = period->plan->controls.bends ? survey_bends(&job, &period->plan->controls, d, &scratch) : OK;
    for (; period->tomorrow && kinks->drifts < job.kinks; kinks->drifts++)
        kinks->drift[kinks->drifts] = (Drift){job.kink[kinks->drifts], 0};
    if (status == OK && period->plan->controls.bends &&
        (job.instance = period->tomorrow)) /* its V is to lie on this mesh */
        status = survey_bends(&job, &period->plan->controls, d, &scratch);
    arena_free(&scratch);
    place_knots(&job, kinks);
    return status;
}
