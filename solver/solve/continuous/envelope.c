#include "solver/solve/continuous/envelope.h"

#include "solver/kernel/optimise.h"
#include "solver/solve/policy.h"

enum { HALVINGS = 30 };

/* Arrays are by state, for one action. Along a line of the mesh, `root` is by knot instead. */
typedef struct {
    const Endogenous *form;
    Mesh *mesh;
    GridShape shape; /* in points */
    const double *knots, *w;
    int32_t n, step, action, end;
    int64_t lines;
    int32_t *next, *choice, *seen;
    int64_t *origin; /* where in W the state's line starts */
    double *low, *high, *spending, *start, *speed, *discount;
    double *floor, *ceiling, *root, *trial, *value;
    double *best, *place;
    int32_t *option;
    bool suits;
} Candidates;

static Status evaluate(const Candidates *job, int node, const double *control, double *values) {
    Policy policy = {job->next, job->choice, .control = {control, control, control}};
    return policy_evaluate(&job->mesh->environment, node, &policy, 0, job->mesh->states, values);
}

static const double *knot_of(const Candidates *job, int64_t state, int32_t j) {
    return job->w + 2 * (job->origin[state] + (int64_t)j * job->step);
}

/* The top of a jump is a peak at which no first-order condition holds. */
static bool has_jump(const Candidates *job, int64_t first) {
    bool jumps = false;
    for (int32_t j = 1; j < job->n; j++) {
        const double *low = knot_of(job, first, j - 1), *high = knot_of(job, first, j),
                     *knot = job->knots + LIST_ENTRIES + j;
        double most = 4 * (knot[0] - knot[-1]) * (fabs(low[1]) + fabs(high[1])) + 1e-10 * fabs(*low);
        jumps |= !is_penalty(*low) && !is_penalty(*high) && fabs(*high - *low) > most;
    }
    return jumps;
}

/* Its spending lies between the least and the most that any of its states can afford. */
static void open_line(Candidates *job, int64_t first) {
    const GridShape *shape = &job->shape;
    int64_t origin = first + chosen_offset(shape, job->next[first]), end = first + (int64_t)job->n * job->step;
    for (int x = 0; x < shape->states; x++)
        origin -= shape->laws >> x & 1 ? 0 : first / axis_step(shape, x) % shape->size[STATE + x] * axis_step(shape, x);
    double floor = INFINITY, ceiling = -INFINITY;
    for (int64_t s = first; s < end; s += job->step)
        if (job->high[s] > job->low[s]) {
            floor = fmin(floor, job->spending[s] + job->low[s]);
            ceiling = fmax(ceiling, job->spending[s] + job->high[s]);
        }
    for (int64_t s = first; s < end; s += job->step)
        job->origin[s] = origin, job->floor[s] = floor, job->ceiling[s] = ceiling;
    job->suits &= job->speed[first] != 0 && isfinite(job->speed[first]) && !has_jump(job, first);
}

static Status open_action(Candidates *job) {
    const Endogenous *form = job->form;
    int node[] = {form->low, form->high, form->spending, form->start, form->speed, form->discount};
    double *array[] = {job->low, job->high, job->spending, job->start, job->speed, job->discount};
    for (int64_t s = 0; s < job->mesh->states; s++)
        job->next[s] = job->action / job->shape.nh, job->choice[s] = job->action % job->shape.nh;
    for (size_t k = 0; k < sizeof node / sizeof *node; k++)
        TRY(evaluate(job, node[k], NULL, array[k]));
    for (int64_t line = 0; line < job->lines; line++)
        open_line(job, line_start(line, job->n, job->step));
    return OK;
}

/* Keeps each state's trial if it is the best so far. A trial of NaN is none. */
static Status judge(Candidates *job) {
    TRY(evaluate(job, job->form->reward, job->trial, job->value));
    for (int64_t s = 0; s < job->mesh->states; s++) {
        if (isnan(job->trial[s]) || job->value[s] == -INFINITY)
            continue;
        double arrival = job->start[s] + job->speed[s] * job->trial[s], local[LOCAL_TERMS];
        Cell cell = cell_of(job->knots, list_below(job->knots, arrival), 2 * job->step, false, arrival);
        spline_at(knot_of(job, s, cell.below), 1, &cell, local);
        double value = job->value[s] + job->discount[s] * local[0];
        job->suits &= value < INFINITY;
        if (is_penalty(local[0]) || !(value > job->best[s]))
            continue;
        job->best[s] = value, job->option[s] = job->action;
        job->place[s] = job->high[s] > job->low[s] ? (job->trial[s] - job->low[s]) / (job->high[s] - job->low[s]) : 0;
    }
    return OK;
}

static Status judge_own_peaks(Candidates *job) {
    for (int64_t s = 0; s < job->mesh->states; s++)
        job->trial[s] = (job->low[s] + job->high[s]) / 2;
    for (int halving = 2; halving < 2 + HALVINGS; halving++) {
        double share = ldexp(1, -halving);
        TRY(evaluate(job, job->form->slope, job->trial, job->value));
        for (int64_t s = 0; s < job->mesh->states; s++)
            job->trial[s] += (job->value[s] > 0 ? share : -share) * (job->high[s] - job->low[s]);
    }
    return judge(job);
}

/* Past its ends W is level, so there is no peak there but one of the reward's own. */
static Status judge_level_ground(Candidates *job) {
    bool peaked = job->form->bequest != NO_NODE;
    for (int end = 0; end < 2; end++) {
        for (int64_t s = 0; s < job->mesh->states; s++)
            job->trial[s] = job->floor[s] + (end ? 1 - 1e-9 : 1e-9) * (job->ceiling[s] - job->floor[s]);
        TRY(evaluate(job, job->form->marginal, job->trial, end ? job->value : job->root));
    }
    for (int64_t s = 0; s < job->mesh->states; s++)
        peaked |= job->root[s] > 0 && job->value[s] < 0;
    return peaked ? judge_own_peaks(job) : OK;
}

static Status judge_ends(Candidates *job) {
    bool passes = false;
    for (int end = 0; end < 2; end++) {
        bool any = false;
        for (int64_t s = 0; s < job->mesh->states; s++)
            job->trial[s] = end ? job->high[s] : job->low[s];
        TRY(judge(job));
        for (int64_t s = 0; s < job->mesh->states; s++) {
            double control = (job->knots[LIST_ENTRIES + end * (job->n - 1)] - job->start[s]) / job->speed[s];
            double margin = 1e-9 * (job->high[s] - job->low[s]);
            bool inside = control > job->low[s] + margin && control < job->high[s] - margin;
            job->trial[s] = inside ? control : NAN;
            any |= inside;
        }
        if (any)
            TRY(judge(job));
        passes |= any;
    }
    return passes ? judge_level_ground(job) : OK;
}

/* The spending at which the marginal reward offsets each knot's slope. */
static Status invert(Candidates *job) {
    int64_t states = job->mesh->states;
    for (int64_t s = 0; s < states; s++)
        job->root[s] = job->knots[LIST_ENTRIES + s / job->step % job->n], job->value[s] = 0;
    if (job->form->bequest != NO_NODE)
        TRY(evaluate(job, job->form->bequest, job->root, job->value));
    for (int64_t s = 0; s < states; s++) {
        job->suits &= !isnan(job->value[s]);
        job->trial[s] =
            -job->discount[s] * job->speed[s] * knot_of(job, s, (int32_t)(s / job->step % job->n))[1] - job->value[s];
        job->root[s] = (job->floor[s] + job->ceiling[s]) / 2;
    }
    for (int halving = 2; halving < 2 + HALVINGS; halving++) {
        double share = ldexp(1, -halving);
        TRY(evaluate(job, job->form->marginal, job->root, job->value));
        for (int64_t s = 0; s < states; s++)
            job->root[s] += (job->value[s] > job->trial[s] ? share : -share) * (job->ceiling[s] - job->floor[s]);
    }
    return OK;
}

/* Spending less the arrival, in the control's units, which the control does not change. */
static double gap_of(const Candidates *job, int64_t state) {
    return job->spending[state] - job->start[state] / job->speed[state];
}

typedef struct {
    double arrival, gap; /* of the state that would choose it */
    bool doomed;
    int32_t richer; /* how many states have a gap no less */
} Knot;

/* The states of a line, by falling gap. */
typedef struct {
    Candidates *job;
    int64_t top, down;
    int32_t rank; /* of the peaks that are wanted */
    bool any;
} Queue;

/* It counts the richer from a knot that is near. */
static Knot knot_near(const Queue *queue, Knot near, double arrival, double gap) {
    Knot knot = {arrival, gap, false, near.richer};
    while (knot.richer < queue->job->n && gap_of(queue->job, queue->top + knot.richer * queue->down) >= gap)
        knot.richer++;
    while (knot.richer && gap_of(queue->job, queue->top + (knot.richer - 1) * queue->down) < gap)
        knot.richer--;
    return knot;
}

static void propose_in_cell(Queue *queue, Knot before, Knot here) {
    Candidates *job = queue->job;
    for (int64_t k = before.doomed ? 0 : before.richer; k < here.richer && !(before.doomed && here.doomed); k++) {
        int64_t s = queue->top + k * queue->down;
        double share = before.doomed ? 1 : here.doomed ? 0 : (before.gap - gap_of(job, s)) / (before.gap - here.gap);
        double control = before.arrival + share * (here.arrival - before.arrival) - job->start[s] / job->speed[s];
        double cell = here.arrival - before.arrival, inset = 1e-3 * fmin(cell, job->high[s] - job->low[s]);
        if (control >= job->low[s] - cell && control <= job->high[s] + cell && job->seen[s]++ == queue->rank)
            job->trial[s] = clamped(control, job->low[s] + inset, job->high[s] - inset), queue->any = true;
    }
}

/* Makes each state's peak of this rank its trial. Knots go by rising control. A cell in which the spending turns back
 * holds a kink, so the branch from each side goes on into it, at the rate of the last cell that had none. */
static bool propose_in_line(Candidates *job, int64_t first, int32_t rank) {
    int64_t last = first + (job->n - 1LL) * job->step;
    bool reversed = gap_of(job, last) > gap_of(job, first);
    Queue queue = {job, reversed ? last : first, reversed ? -job->step : job->step, .rank = rank};
    for (int64_t i = 1; i < job->n && !rank; i++)
        job->suits &= gap_of(job, queue.top + i * queue.down) <= gap_of(job, queue.top + (i - 1) * queue.down);
    Knot before = {.doomed = true};
    double rate = 1;
    for (int32_t i = 0; i < job->n; i++) {
        int32_t j = job->speed[first] > 0 ? i : job->n - 1 - i;
        double arrival = job->knots[LIST_ENTRIES + j] / job->speed[first], cell = arrival - before.arrival;
        bool doomed = is_penalty(*knot_of(job, first, j));
        Knot here = knot_near(&queue, before, arrival,
                              doomed ? -INFINITY : job->root[first + (int64_t)j * job->step] - arrival);
        here.doomed = doomed;
        double own = before.doomed || doomed ? NAN : (before.gap - here.gap) / cell;
        if (i)
            propose_in_cell(&queue, before, here);
        if (own < 1 - 1e-3) {
            propose_in_cell(&queue, before, knot_near(&queue, before, arrival, before.gap - rate * cell));
            propose_in_cell(&queue, knot_near(&queue, here, before.arrival, here.gap + rate * cell), here);
        }
        rate = own >= 1 ? own : rate;
        before = here;
    }
    return queue.any;
}

static Status judge_peaks(Candidates *job) {
    for (int32_t rank = 0; job->suits; rank++) {
        bool any = false;
        for (int64_t s = 0; s < job->mesh->states; s++)
            job->trial[s] = NAN, job->seen[s] = 0;
        for (int64_t line = 0; line < job->lines; line++)
            any |= propose_in_line(job, line_start(line, job->n, job->step), rank);
        if (!any)
            return OK;
        TRY(judge(job));
    }
    return OK;
}

static Status find(Candidates *job, Period *period, Arena *scratch) {
    Log *log = period->instance->log;
    int64_t states = job->mesh->states;
    double **array[] = {&job->low,   &job->high,    &job->spending, &job->start, &job->speed, &job->discount,
                        &job->floor, &job->ceiling, &job->root,     &job->trial, &job->value, &job->best};
    for (size_t k = 0; k < sizeof array / sizeof *array; k++)
        NEW(scratch, *array[k], states, log);
    NEW(scratch, job->next, states, log);
    NEW(scratch, job->choice, states, log);
    NEW(scratch, job->seen, states, log);
    NEW(scratch, job->origin, states, log);
    for (int64_t s = 0; s < states; s++)
        job->best[s] = -INFINITY, job->option[s] = UNSEARCHED;
    for (; job->action < job->end && job->suits; job->action++) {
        TRY(open_action(job));
        TRY(judge_ends(job));
        TRY(invert(job));
        TRY(judge_peaks(job));
        TRY(monitor_poll(period->monitor));
    }
    return OK;
}

Status envelope_find(Period *period, Mesh *mesh, const GridShape *shape, int32_t only, const double *knots,
                     const double *w, double *place, int32_t *option, bool *done) {
    int axis = period->plan->controls.axis[0];
    Candidates job = {&period->plan->endogenous,
                      mesh,
                      *shape,
                      knots,
                      w,
                      shape->size[STATE + axis],
                      axis_step(shape, axis),
                      only ? only - 1 : 0,
                      only ? only : action_count(shape),
                      .lines = mesh->states / shape->size[STATE + axis],
                      .place = place,
                      .option = option};
    Arena scratch = {0};
    job.suits = job.n > 1;
    Status status = find(&job, period, &scratch);
    arena_free(&scratch);
    *done = job.suits;
    return status;
}
