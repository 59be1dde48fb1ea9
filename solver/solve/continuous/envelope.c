#include "solver/solve/continuous/envelope.h"

#include "solver/kernel/optimise.h"
#include "solver/solve/policy.h"

#include <stdlib.h>

enum { HALVINGS = 30 };
/* By how many times a chord is steeper than W is at its ends. */
static const double SMALL_JUMP = 1.1, LARGE_JUMP = 8;
static const double NARROW = 1e-9; /* of the knots' extent: a cell no wider is one at a kink */

typedef struct {
    double gap; /* spending less the arrival, in the control's units, which the control does not change */
    int64_t state;
} Spender;

/* Arrays are by state, for one option. Along a line of the mesh, `root` is by knot instead. */
typedef struct {
    const Endogenous *form;
    Mesh *mesh;
    GridShape shape; /* in points */
    const double *knots, *w;
    int32_t n, step, tried, end; /* the last two count options */
    int64_t lines;
    int32_t *next, *choice, *seen;
    int64_t *origin; /* where in W the state's line starts */
    Spender *queue;  /* the states of each line in turn, by falling gap */
    double *low, *high, *spending, *start, *speed, *discount;
    double *floor, *ceiling, *root, *trial, *value;
    double *best, *place;
    int32_t *option;
    bool suits, jumps;
} Candidates;

static Status evaluate(const Candidates *job, int node, const double *control, double *values) {
    Policy policy = {job->next, job->choice, .control = {control, control, control}};
    return policy_evaluate(&job->mesh->environment, node, &policy, 0, job->mesh->states, values);
}

static const double *knot_of(const Candidates *job, int64_t state, int32_t j) {
    return job->w + 2 * (job->origin[state] + (int64_t)j * job->step);
}

static double gap_of(const Candidates *job, int64_t state) {
    return job->spending[state] - job->start[state] / job->speed[state];
}

static double narrow_width(const Candidates *job) {
    return NARROW * (job->knots[LIST_ENTRIES + job->n - 1] - job->knots[LIST_ENTRIES]);
}

/* Of W, in the cell below knot j. */
static bool has_jump(const Candidates *job, int64_t first, int32_t j, double size) {
    const double *low = knot_of(job, first, j - 1), *high = knot_of(job, first, j),
                 *knot = job->knots + LIST_ENTRIES + j;
    double most = size * (knot[0] - knot[-1]) * fmax(fabs(low[1]), fabs(high[1])) + 1e-10 * fabs(*low);
    return !is_penalty(*low) && !is_penalty(*high) && fabs(*high - *low) > most;
}

/* Of a large jump in a wide cell, the spline makes peaks of its own. */
static void note_jumps(Candidates *job, int64_t first) {
    const double *knot = job->knots + LIST_ENTRIES;
    for (int32_t j = 1; j < job->n; j++)
        if (has_jump(job, first, j, SMALL_JUMP)) {
            job->jumps = true;
            job->suits &= knot[j] - knot[j - 1] <= narrow_width(job) || !has_jump(job, first, j, LARGE_JUMP);
        }
}

static int by_falling_gap(const void *left, const void *right) {
    const Spender *a = left, *b = right;
    return a->gap != b->gap ? (a->gap < b->gap) - (a->gap > b->gap) : (a->state < b->state) - (a->state > b->state);
}

/* The grid's order mostly serves, one way or the other. It does not at a cliff, or where rounding roughens a floor. */
static void line_up(Candidates *job, int64_t first, Spender *queue) {
    const int64_t last = first + (job->n - 1LL) * job->step;
    const bool reversed = gap_of(job, last) > gap_of(job, first);
    bool sorted = true;
    for (int64_t k = 0; k < job->n; k++) {
        const int64_t state = reversed ? last - k * job->step : first + k * job->step;
        queue[k] = (Spender){gap_of(job, state), state};
        job->suits &= !isnan(queue[k].gap);
        sorted &= !k || queue[k].gap <= queue[k - 1].gap;
    }
    if (!sorted && job->suits)
        qsort(queue, (size_t)job->n, sizeof *queue, by_falling_gap);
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
    job->suits &= job->speed[first] != 0 && isfinite(job->speed[first]);
    note_jumps(job, first);
}

static Status take_up_option(Candidates *job) {
    const Endogenous *form = job->form;
    const int32_t action = job->tried / form->pieces, piece = job->tried % form->pieces;
    int node[] = {form->low[piece], form->high[piece], form->spending, form->start, form->speed, form->discount};
    double *array[] = {job->low, job->high, job->spending, job->start, job->speed, job->discount};
    for (int64_t s = 0; s < job->mesh->states; s++)
        job->next[s] = action / job->shape.nh, job->choice[s] = action % job->shape.nh;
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
        job->best[s] = value, job->option[s] = job->tried;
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

/* The top of a line's jump of this rank, a little way back from the edge; NaN if there is none. */
static double jump_top(const Candidates *job, int64_t first, int32_t rank) {
    for (int32_t j = 1; j < job->n; j++)
        if (has_jump(job, first, j, SMALL_JUMP) && !rank--) {
            const bool up = *knot_of(job, first, j) > *knot_of(job, first, j - 1);
            return job->knots[LIST_ENTRIES + j - !up] + (up ? 1 : -1) * narrow_width(job);
        }
    return NAN;
}

/* Each is a peak at which no first-order condition holds. */
static Status judge_jumps(Candidates *job) {
    for (int32_t rank = 0; job->jumps; rank++) {
        bool any = false;
        for (int64_t line = 0; line < job->lines; line++) {
            const int64_t first = line_start(line, job->n, job->step);
            const double top = jump_top(job, first, rank);
            any |= !isnan(top);
            for (int64_t s = first; s < first + (int64_t)job->n * job->step; s += job->step) {
                const double control = (top - job->start[s]) / job->speed[s];
                job->trial[s] = control > job->low[s] && control < job->high[s] ? control : NAN;
            }
        }
        if (!any)
            break;
        TRY(judge(job));
    }
    return OK;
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

typedef struct {
    double arrival, gap; /* of the state that would choose it */
    bool doomed;
    int32_t richer; /* how many states have a gap no less */
} Knot;

typedef struct {
    Candidates *job;
    const Spender *spender; /* of one line */
    int32_t rank;           /* of the peaks that are wanted */
    bool any;
} Queue;

/* It counts the richer from a knot that is near. */
static Knot knot_near(const Queue *queue, Knot near, double arrival, double gap) {
    Knot knot = {arrival, gap, false, near.richer};
    while (knot.richer < queue->job->n && queue->spender[knot.richer].gap >= gap)
        knot.richer++;
    while (knot.richer && queue->spender[knot.richer - 1].gap < gap)
        knot.richer--;
    return knot;
}

static void propose_in_cell(Queue *queue, Knot before, Knot here) {
    Candidates *job = queue->job;
    for (int64_t k = before.doomed ? 0 : before.richer; k < here.richer && !(before.doomed && here.doomed); k++) {
        int64_t s = queue->spender[k].state;
        double share = before.doomed ? 1
                       : here.doomed ? 0
                                     : (before.gap - queue->spender[k].gap) / (before.gap - here.gap);
        double control = before.arrival + share * (here.arrival - before.arrival) - job->start[s] / job->speed[s];
        double cell = here.arrival - before.arrival, inset = 1e-3 * fmin(cell, job->high[s] - job->low[s]);
        if (control >= job->low[s] - cell && control <= job->high[s] + cell && job->seen[s]++ == queue->rank)
            job->trial[s] = clamped(control, job->low[s] + inset, job->high[s] - inset), queue->any = true;
    }
}

/* Makes each state's peak of this rank its trial. Knots go by rising control. A cell in which the spending turns back
 * holds a kink, so the branch from each side goes on into it, at the rate of the last cell that had none. */
static bool propose_in_line(Candidates *job, int64_t line, int32_t rank) {
    const int64_t first = line_start(line, job->n, job->step);
    Queue queue = {job, job->queue + line * job->n, .rank = rank};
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
    for (int64_t line = 0; line < job->lines; line++)
        line_up(job, line_start(line, job->n, job->step), job->queue + line * job->n);
    for (int32_t rank = 0; job->suits; rank++) {
        bool any = false;
        for (int64_t s = 0; s < job->mesh->states; s++)
            job->trial[s] = NAN, job->seen[s] = 0;
        for (int64_t line = 0; line < job->lines; line++)
            any |= propose_in_line(job, line, rank);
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
    NEW(scratch, job->queue, states, log);
    for (int64_t s = 0; s < states; s++)
        job->best[s] = -INFINITY, job->option[s] = UNSEARCHED;
    for (; job->tried < job->end && job->suits; job->tried++) {
        TRY(take_up_option(job));
        TRY(judge_ends(job));
        if (job->tried % job->form->pieces % 2) /* a single point */
            continue;
        TRY(judge_jumps(job));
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
                      (only ? only - 1 : 0) * period->plan->endogenous.pieces,
                      (only ? only : action_count(shape)) * period->plan->endogenous.pieces,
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
