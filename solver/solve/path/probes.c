/* Measures a Tangent: the spline's weights by differences, and the policy's responses by searches. */
#include "solver/base/quad.h"
#include "solver/kernel/spline.h"
#include "solver/solve/path/tangent.h"

#include <string.h>

/* A probe moves a slope by a share of itself. A spline's own numbers are moved by a share of its bend. */
static const double PROBE = 3e-6, OF_BEND = 1e-4, LEAST_BEND = 1e-5;

typedef struct {
    Tangent *tangent;
    Arena scratch;
    Engine date;
    double *list[MAX_SMOOTH], *arrival[MAX_SMOOTH];
    double *steady, *w, *probed; /* V as the handover holds it; W by planes; likewise, under a probe */
    double *seen, *g;            /* [responses, then outputs][state]: the difference of a probe's two sides */
    double *values, *squares;    /* the latter: of g, by state and axis */
} Probing;

static void cells_of(const Probing *job, int64_t state, Cell *cell) {
    int axes = job->tangent->axes;
    for (int d = 0; d < axes; d++) {
        double x = job->arrival[d][state];
        cell[d] = cell_of(job->list[d], list_below(job->list[d], x), (1 + axes) << d, axes > 1, x);
    }
}

/* Less the first corner's value, which would only add rounding. */
static void gather_cell(const Tangent *tangent, const double *w, int64_t state, double *numbers) {
    int planes = 1 + tangent->axes;
    for (int corner = 0; corner < 1 << tangent->axes; corner++)
        for (int p = 0; p < planes; p++)
            numbers[corner * planes + p] =
                w[p * tangent->rest->instance.count + tangent->lowest[state] + tangent->offset[corner]] -
                (p ? 0 : w[tangent->lowest[state]]);
}

/* An edge depends on the two slopes and on the difference of the two values. */
static void weigh_edge(const double *numbers, int axes, const Cell *cell, int d, int corner, double *weight) {
    const int planes = 1 + axes, low = corner * planes, high = low + cell[d].step;
    const int place[3] = {low + 1 + d, high + 1 + d, high};
    double own[4] = {0, numbers[place[0]], numbers[high] - numbers[low], numbers[place[1]]};
    double chord = own[2] * cell[d].fineness, blend = corner_weight(cell, axes, corner, 1 << d);
    double step = OF_BEND * fmax(fmin(fabs(own[1] - chord), fabs(own[3] - chord)), LEAST_BEND * fabs(chord));
    Cell edge = cell[d];
    edge.step = 2;
    weight[low * planes] += blend;
    for (int k = 0; k < 3; k++) {
        double *moved = own + (k == 2 ? 2 : 1 + 2 * k), before = *moved;
        double by = (step > 0 ? step : 1) * (k == 2 ? edge.width : 1);
        *moved = before + by;
        Curve up = edge_at(own, 0, &edge, NULL);
        *moved = before - by;
        Curve down = edge_at(own, 0, &edge, NULL);
        *moved = before;
        double value = blend * (up.value - down.value) / (2 * by);
        double slope = edge.held ? 0 : blend * (up.slope - down.slope) / (2 * by);
        weight[place[k] * planes] += value, weight[place[k] * planes + 1 + d] += slope;
        if (k == 2)
            weight[low * planes] -= value, weight[low * planes + 1 + d] -= slope;
    }
}

static void weigh_task(void *context, int64_t task, int worker) {
    const Probing *job = context;
    const Tangent *tangent = job->tangent;
    const GridShape *shape = &tangent->rest->period.work.shape;
    const int axes = tangent->axes, planes = 1 + axes;
    (void)worker;
    for (int64_t state = task * TANGENT_TASK; state < least((task + 1) * TANGENT_TASK, state_count(shape)); state++) {
        double numbers[(1 + MAX_SMOOTH) << MAX_SMOOTH], weight[(1 + MAX_SMOOTH) * (1 + MAX_SMOOTH) << MAX_SMOOTH];
        memset(weight, 0, (size_t)tangent_weights(axes) * sizeof *weight);
        Cell cell[MAX_SMOOTH];
        cells_of(job, state, cell);
        tangent->lowest[state] = (int32_t)(state - state % shape->nx);
        for (int d = 0; d < axes; d++) {
            tangent->lowest[state] += cell[d].below * tangent->offset[1 << d];
            tangent->share[state * axes + d] = cell[d].share;
        }
        gather_cell(tangent, job->w, state, numbers);
        for (int corner = 0; corner < 1 << axes; corner++) {
            weight[corner * planes * planes] += (1 - axes) * corner_weight(cell, axes, corner, 0);
            for (int d = 0; d < axes; d++)
                if (!(corner >> d & 1))
                    weigh_edge(numbers, axes, cell, d, corner, weight);
        }
        for (int k = 0; k < tangent_weights(axes); k++)
            tangent->weight[state * tangent_weights(axes) + k] = (float)weight[k];
    }
}

/* W of the V that the steady state's handover now holds. */
static Status expect_handover(Probing *job, double *w) {
    Tangent *tangent = job->tangent;
    const double *v = handover_of(tangent->rest, 0).iterate;
    int64_t count = tangent->rest->instance.count;
    for (int64_t state = 0; state < count; state++)
        for (int p = 0; p <= tangent->axes; p++)
            tangent->change[p * count + state] = v[state * (1 + tangent->axes) + p];
    TRY(tangent_link(tangent));
    return tangent_expect(tangent, tangent->change, w);
}

static Status note(Probing *job, int node, int sign, int row) {
    int64_t count = job->date.instance.count;
    TRY(solution_evaluate(&job->date, node, 0, 0, count, job->values));
    for (int64_t state = 0; state < count; state++)
        job->seen[row * count + state] += sign * job->values[state];
    return OK;
}

/* Moves only V's slopes along axis d: all one way, or by turns. One of the two moves W's at any point of a cell. */
static Status probe(Probing *job, int d, bool by_turns, int sign, const double *override, const Dating *dating) {
    Tangent *tangent = job->tangent;
    Engine *rest = tangent->rest;
    const int axes = tangent->axes, planes = 1 + axes;
    const int64_t count = rest->instance.count, knots = (int64_t)job->list[d][LIST_COLUMNS];
    double *v = handover_of(rest, 0).iterate;
    for (int64_t state = 0; state < count; state++)
        v[state * planes + 1 + d] *=
            1 + (by_turns && state / tangent->offset[1 << d] % knots % 2 ? -sign : sign) * PROBE;
    Status status = expect_handover(job, job->probed);
    if (status == OK)
        status = date_choose(&job->date, override, dating, rest);
    memcpy(v, job->steady, (size_t)(count * planes) * sizeof *v);
    TRY(status);
    for (int e = 0; e < axes; e++)
        TRY(note(job, rest->plan->controls.law[e], sign, planes + e));
    for (int o = 0; o < tangent->outputs; o++)
        TRY(note(job, rest->model->aggregate[tangent->output[o].node->index].field.node, sign, planes + axes + o));
    const double *today = handover_of(&job->date, 0).iterate;
    for (int64_t state = 0; state < count; state++) {
        const float *weight = tangent->weight + state * tangent_weights(axes) + (1 + d) * planes;
        for (int p = 0; p < planes; p++)
            job->seen[p * count + state] += sign * (today[state * planes + p] - v[state * planes + p]);
        for (int corner = 0; corner < 1 << axes; corner++, weight += planes * planes) {
            int64_t at = (1 + d) * count + tangent->lowest[state] + tangent->offset[corner];
            job->seen[state] -= sign * weight[0] * (job->probed[at] - job->w[at]);
            job->g[state] += sign * weight[1 + d] * (job->probed[at] - job->w[at]);
        }
    }
    return OK;
}

/* Each proportion is fitted to the two probes by least squares. */
static void add_probe(const Probing *job, int d) {
    const Tangent *tangent = job->tangent;
    const int axes = tangent->axes, responses = tangent_responses(axes);
    const int64_t count = tangent->rest->instance.count;
    for (int64_t state = 0; state < count; state++) {
        double g = job->g[state];
        job->squares[state * axes + d] += g * g;
        for (int k = 0; k < responses; k++)
            tangent->response[(state * axes + d) * responses + k] += g * job->seen[k * count + state];
        for (int o = 0; o < tangent->outputs; o++)
            tangent->gain[(o * count + state) * axes + d] += g * job->seen[(responses + o) * count + state];
    }
}

static Status scale_responses(Probing *job) {
    const Tangent *tangent = job->tangent;
    Engine *rest = tangent->rest;
    const int axes = tangent->axes;
    const int64_t count = rest->instance.count;
    bool exits = field_given(rest->model->survival);
    if (exits)
        TRY(solution_evaluate(rest, rest->model->survival.node, 0, 0, count, job->values));
    for (int64_t state = 0; state < count; state++) {
        double mass = rest->solution.mass[state], staying = mass * (exits ? job->values[state] : 1);
        Cell cell[MAX_SMOOTH];
        cells_of(job, state, cell);
        for (int d = 0; d < axes; d++) {
            double square = job->squares[state * axes + d], factor = square > 0 ? 1 / square : 0;
            double *response = tangent->response + (state * axes + d) * tangent_responses(axes);
            for (int p = 0; p <= axes; p++)
                response[p] *= factor;
            for (int e = 0; e < axes; e++)
                response[1 + axes + e] *= cell[e].held ? 0 : factor * staying * cell[e].fineness;
            for (int o = 0; o < tangent->outputs; o++) {
                double *gain = tangent->gain + (o * count + state) * axes + d;
                *gain = mass > 0 ? *gain * factor * mass : 0;
            }
            for (int e = 0; e < axes; e++)
                tangent->gain[(tangent->outputs * count + state) * axes + d] +=
                    (double)(e * count + state) * response[1 + axes + e];
        }
    }
    return OK;
}

static Status measure(Probing *job, const double *override, const Dating *dating) {
    Tangent *tangent = job->tangent;
    Engine *rest = tangent->rest;
    const int axes = tangent->axes;
    const int64_t count = rest->instance.count, numbers = count * (1 + axes);
    const int64_t seen = count * (tangent_responses(axes) + tangent->outputs + 1);
    Handover handover = handover_of(rest, 0);
    for (int d = 0; d < axes; d++) {
        NEW(&job->scratch, job->list[d], LIST_ENTRIES + handover.knots[d], rest->log);
        job->list[d][LIST_ROWS] = 1, job->list[d][LIST_COLUMNS] = handover.knots[d];
        memcpy(job->list[d] + LIST_ENTRIES, handover.knot[d], (size_t)handover.knots[d] * sizeof(double));
        NEW(&job->scratch, job->arrival[d], count, rest->log);
        TRY(solution_evaluate(rest, rest->plan->controls.law[d], 0, 0, count, job->arrival[d]));
    }
    NEW(&job->scratch, job->steady, numbers, rest->log);
    NEW(&job->scratch, job->w, numbers, rest->log);
    NEW(&job->scratch, job->probed, numbers, rest->log);
    NEW(&job->scratch, job->seen, seen, rest->log);
    job->g = job->seen + seen - count;
    NEW(&job->scratch, job->values, count, rest->log);
    NEW(&job->scratch, job->squares, count * axes, rest->log);
    memcpy(job->steady, handover.iterate, (size_t)numbers * sizeof(double));
    TRY(expect_handover(job, job->w));
    pool_for(rest->backend->pool, tasks_for(count, TANGENT_TASK), weigh_task, job);
    for (int k = 0; k < 2 * axes; k++) {
        memset(job->seen, 0, (size_t)seen * sizeof(double));
        for (int sign = 1; sign >= -1; sign -= 2)
            TRY(probe(job, k / 2, k % 2, sign, override, dating));
        add_probe(job, k / 2);
    }
    return scale_responses(job);
}

Status tangent_open(Tangent *tangent, const double *override, const Dating *dating) {
    Engine *rest = tangent->rest;
    const Controls *controls = &rest->plan->controls;
    const int axes = tangent->axes = controls->rank.axes;
    const int64_t count = rest->instance.count;
    for (int d = 0; d < axes; d++)
        for (int corner = 0; corner < 1 << axes; corner++)
            tangent->offset[corner] += corner >> d & 1 ? axis_step(&rest->period.work.shape, controls->axis[d]) : 0;
    NEW(&tangent->arena, tangent->lowest, count, rest->log);
    NEW(&tangent->arena, tangent->weight, count * tangent_weights(axes) + QUAD, rest->log);
    NEW(&tangent->arena, tangent->response, count * axes * tangent_responses(axes), rest->log);
    NEW(&tangent->arena, tangent->gain, count * (tangent->outputs + 1) * axes, rest->log);
    NEW(&tangent->arena, tangent->share, count * axes, rest->log);
    NEW(&tangent->arena, tangent->moved, count * axes, rest->log);
    NEW(&tangent->arena, tangent->change, count * (1 + axes), rest->log);
    NEW(&tangent->arena, tangent->w, count * (1 + axes), rest->log);
    NEW(&tangent->arena, tangent->partial, tasks_for(count, TANGENT_TASK) * (tangent->outputs + 1), rest->log);
    Probing job = {.tangent = tangent};
    date_open(&job.date, rest->first ? rest->first : rest);
    job.date.keeps_peaks = true;
    Status status = measure(&job, override, dating);
    engine_free(&job.date);
    arena_free(&job.scratch);
    return status;
}
