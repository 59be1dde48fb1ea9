#include "solver/solve/period.h"

#include "solver/kernel/rungs.h"
#include "solver/solve/fault.h"
#include "solver/solve/footprint.h"

#include <float.h>
#include <string.h>

GridShape shape_of(const Instance *instance) {
    const Model *model = instance->model;
    GridShape shape = {.shocks = model->shocks,
                       .states = model->states,
                       .choices = model->choices,
                       .nz = (int32_t)instance->nz,
                       .nx = (int32_t)instance->nx,
                       .nh = (int32_t)instance->nh,
                       .nn = (int32_t)instance_points(instance, USES_AXES(NEXT)),
                       .draws = (int32_t)instance_points(instance, USES_AHEAD),
                       .controls = model->choices,
                       .ahead = model_ahead(model)};
    memcpy(shape.size, instance->size, sizeof shape.size);
    for (int x = 0; x < MAX_AXES; x++)
        shape.full[x] = instance->size[STATE + x], shape.stride[x] = 1;
    for (int x = 0; x < model->states; x++) {
        shape.controls += model_has_variable(model, NEXT + x);
        shape.laws |= (uint32_t)law_given(&model->state[x].law) << x;
    }
    return shape;
}

static Status lay_out(Period *period, bool *kept) {
    Backend *backend = period->backend;
    Workspace *work = &period->work;
    GridShape shape = shape_of(period->instance);
    bool single = is_single(period->plan->model, period->options),
         blas = period->options->blas || backend->operations->prefers_blas(&shape);
    Future future = {.exists = period->plan->motion.exists,
                     .uncertain_reward =
                         (field_uses(period->plan->model, period->plan->model->reward) & USES_AHEAD) != 0,
                     .outcomes = (int32_t)instance_outcomes(period->instance),
                     .slots = recorded_outcomes(period->instance)};
    *kept = *kept && !memcmp(&shape, &work->shape, sizeof shape) && work->single == single && work->blas == blas &&
            work->future.exists == future.exists && work->future.slots == future.slots &&
            work->future.uncertain_reward == future.uncertain_reward;
    if (*kept)
        return OK;
    *work = (Workspace){.shape = shape, .single = single, .blas = blas, .future = future};
    if (period->plan->model->controls) /* a Stepper has arrays of its own */
        return OK;
    ValueBytes bytes = value_bytes(period->instance, single, blas);
    char *memory;
    TRY(backend->operations->hold(backend, STORE_VALUES, (size_t)bytes.total, (void **)&memory));
    work->w = memory;
    work->w_next = memory += (size_t)bytes.reals;
    work->reward = memory += (size_t)bytes.reals;
    work->future.weight = memory += (size_t)bytes.reals;
    work->future.target = (int32_t *)(memory += future.slots * (size_t)bytes.reals);
    work->scratch = memory += future.slots * (size_t)bytes.indices;
    work->next = (int32_t *)(memory += (size_t)bytes.scratch);
    work->choice = shape.nh > 1 ? (int32_t *)(memory + (size_t)bytes.indices) : NULL;
    work->noise = (single ? 8 : 4) * unit_roundoff(single); /* a maximum picks out the lucky roundings */
    return OK;
}

static size_t matrix_bytes(const Workspace *work, int shock) {
    size_t n = (size_t)work->shape.size[SHOCK + shock];
    return n * (size_t)padded((int32_t)n) * (work->single ? sizeof(float) : sizeof(double));
}

static void fill_matrix(const Workspace *work, const double *p, int64_t n, bool transposed, void *matrix) {
    double tiny = work->single ? 1e-30 : 1e-290;
    for (int64_t k = 0, pitch = padded((int32_t)n); k < n; k++)
        for (int64_t i = 0; i < n; i++) {
            double entry = transposed ? p[k * n + i] : p[i * n + k];
            store_real(matrix, k * pitch + i, entry >= tiny ? entry : entry > 0 ? -0.0 : 0.0, work->single);
        }
}

Status period_share_matrices(Period *period, Backend *backend, Workspace *work, bool transposed) {
    for (int s = 0; s < work->shape.shocks; s++) {
        void *matrix = arena_alloc(&period->matrices, (int64_t)matrix_bytes(work, s), 1);
        if (!matrix)
            return OUT_OF_MEMORY(period->instance->log);
        fill_matrix(work, instance_unforeseen(period->instance, s), work->shape.size[SHOCK + s], transposed, matrix);
        TRY(backend->operations->share(backend, matrix, matrix_bytes(work, s),
                                       &(transposed ? work->transposed : work->matrix)[s]));
    }
    return OK;
}

/* What is shared must not change, so the matrices of an age go in a store. */
Status period_age_matrices(Period *period, Backend *backend, Workspace *work, bool transposed) {
    size_t start[MAX_AXES + 1] = {0};
    char *host, *held;
    for (int s = 0; s < MAX_AXES; s++)
        start[s + 1] = start[s] + (period->instance->chain[s].ages ? matrix_bytes(work, s) : 0);
    if (!start[MAX_AXES])
        return OK;
    TRY(backend->operations->hold(backend, STORE_CHAINS, start[MAX_AXES], (void **)&held));
    Arena scratch = {0};
    NEW(&scratch, host, start[MAX_AXES], period->instance->log);
    for (int s = 0; s < MAX_AXES; s++)
        if (start[s + 1] > start[s]) {
            fill_matrix(work, instance_unforeseen(period->instance, s), work->shape.size[SHOCK + s], transposed,
                        host + start[s]);
            (transposed ? work->transposed : work->matrix)[s] = held + start[s];
        }
    Status status = backend->operations->put(backend, held, host, start[MAX_AXES]);
    arena_free(&scratch);
    return status;
}

double period_chance(const Period *period, int32_t z, int32_t z_next) {
    const GridShape *shape = &period->work.shape;
    double chance = 1;
    for (int s = shape->shocks - 1; s >= 0; s--) {
        const int32_t n = shape->size[SHOCK + s];
        chance *= instance_unforeseen(period->instance, s)[z % n * n + z_next % n];
        z /= n, z_next /= n;
    }
    return chance;
}

static double row_error(const Instance *instance) {
    double total = 0;
    for (int s = 0; s < instance->model->shocks; s++) {
        const Chain *chain = &instance->chain[s];
        int64_t n = chain->nodes;
        double worst = 0;
        for (int64_t i = 0; i < n * (chain->periods ? chain->periods : 1); i++) {
            Total sum = {0, 0};
            for (int64_t j = 0; j < n; j++)
                total_add(&sum, chain->first[i * n + j]);
            worst = fmax(worst, fabs(sum.sum - 1));
        }
        total += worst + DBL_EPSILON;
    }
    for (int x = 0; x < instance->model->states; x++) /* weights are divided by their sum */
        total += (double)instance->model->state[x].law.weights.count * DBL_EPSILON;
    return total;
}

Status period_open(Period *period, bool *kept) {
    TRY(plan_environment(period->plan, period->instance, period->backend->pool, &period->environment));
    TRY(lay_out(period, kept));
    period->row_error = row_error(period->instance);
    return period_share_matrices(period, period->backend, &period->work, false);
}

void period_close(Period *period) {
    if (period->backend)
        period->backend->operations->release(period->backend);
    arena_free(&period->environment.arena);
    arena_free(&period->matrices);
    arena_free(&period->numbers);
    arena_free(&period->bound);
}

Status period_rest(Period *period) {
    period_close(period);
    return plan_environment(period->plan, period->instance, period->backend->pool, &period->environment);
}

static double reward_cost(const Program *program, const Workspace *work) {
    double steps = looks_ahead(work) ? 4.0 * work->future.outcomes : 0;
    for (const Step *step = program->step + program->action; step < program->step + program->steps; step++) {
        bool vector = step->op == STEP_VECTOR_LOG || step->op == STEP_VECTOR_EXP || op_reads_list((Op)step->op);
        bool scalar = op_is_transcendental((Op)step->op) || step->op == OP_MOD;
        steps += (scalar ? 60 : vector ? 8 : 1) * (step < program->step + program->draw ? 1.0 : work->shape.draws);
    }
    return fmax(1, steps / 8);
}

Status period_find_reward(Period *period) {
    arena_free(&period->numbers);
    return closure_bind(&period->reward, &period->numbers, &period->environment, period->plan->reward);
}

Status period_send_reward(Period *period) {
    Backend *backend = period->backend;
    TRY(backend->operations->load(backend, period->reward.program, &period->work));
    return backend->operations->set(backend, &period->reward);
}

Status period_set_reward(Period *period) {
    TRY(period_find_reward(period));
    return period_send_reward(period);
}

void period_take_method(Period *period) {
    const Proof *proof = &period->method.proof;
    period->work.search =
        (Search){.axis = proof->axis,
                 .flipped = proof->flipped,
                 .nested = proof->nested,
                 .bounded = !period->options->exhaustive,
                 .breadth = period->backend->breadth,
                 .proved = period->method.exact == SEARCH_DIVIDE && !instance_recurses(period->instance),
                 .guessed = period->method.guessed && !instance_recurses(period->instance),
                 .huge = huge_objective(0, 0, period->instance->tol),
                 .reward_error = proof->reward_error,
                 .reward_share = proof->reward_share,
                 .cost = reward_cost(period->reward.program, &period->work)};
}

Status period_bind(Period *period) {
    arena_free(&period->bound);
    TRY(period_find_reward(period));
    TRY(method_choose(&period->method, &period->bound, period->plan, &period->environment, period->options));
    period_take_method(period);
    return period_send_reward(period);
}

/* The line of the full grids that a line of the thinned ones belongs to. */
static int64_t full_line(const GridShape *shape, int axis, int64_t line) {
    int64_t full = 0, scale = 1;
    for (int x = shape->states - 1; x >= 0; x--) {
        if (x == axis)
            continue;
        int32_t n = shape->size[STATE + x];
        full += scale * full_index((int32_t)(line % n), n, shape->stride[x], shape->full[x]);
        scale *= shape->full[x];
        line /= n;
    }
    return full + scale * line;
}

/* The proof's order of the states, with those that the grids skip left out. */
static Status put_order(Period *period, Arena *scratch) {
    const GridShape *shape = &period->work.shape;
    const Proof *proof = &period->method.proof;
    Backend *backend = period->backend;
    int32_t n = shape->size[STATE + proof->axis], full = shape->full[proof->axis];
    int32_t stride = shape->stride[proof->axis], *order;
    int64_t count = state_count(shape), at = 0;
    NEW(scratch, order, count, period->instance->log);
    for (int64_t line = 0; line < count / n; line++) {
        const int32_t *points = proof->order + full_line(shape, proof->axis, line) * full;
        for (int32_t i = 0; i < full; i++)
            if (points[i] == full - 1 || (points[i] % stride == 0 && points[i] / stride < n - 1))
                order[at++] = points[i] == full - 1 ? n - 1 : points[i] / stride;
    }
    void *memory;
    TRY(backend->operations->hold(backend, STORE_ORDER, (size_t)period->instance->count * sizeof *order, &memory));
    period->work.search.order = memory;
    return backend->operations->put(backend, memory, order, (size_t)count * sizeof *order);
}

static bool needs_order(const Period *period) {
    return period->method.exact == SEARCH_DIVIDE && period->method.proof.order;
}

bool period_grids_need_host(const Period *period) {
    return period->method.exact != SEARCH_DIVIDE || needs_order(period);
}

Status period_follow_grids(Period *period) {
    TRY(roofs_find(period));
    if (!needs_order(period))
        return OK;
    Arena scratch = {0};
    Status status = put_order(period, &scratch);
    arena_free(&scratch);
    return status;
}

Status period_set_grids(Period *period, const int32_t *stride) {
    for (int x = 0; x < period->work.shape.states; x++)
        period->work.shape.stride[x] = stride ? stride[x] : 1;
    follow_strides(&period->work);
    return period_follow_grids(period);
}

Status period_keep_grids(Period *period) {
    Instance *instance = period->instance;
    GridShape *shape = &period->work.shape;
    for (int x = 0; x < shape->states; x++) {
        int32_t n = shape->size[STATE + x];
        double *points;
        NEW_ROOM(&instance->arena, points, n, instance->log);
        for (int32_t i = 0; i < n; i++)
            points[i] = instance->grid[STATE + x][full_index(i, n, shape->stride[x], shape->full[x])];
        instance->grid[NEXT + x] = instance->grid[STATE + x] = points;
        instance->points[STATE + x] = instance->size[STATE + x] = shape->full[x] = n;
        instance->points[NEXT + x] = instance->size[NEXT + x] = shape->size[NEXT + x];
        shape->stride[x] = 1;
    }
    instance->nx = shape->nx;
    instance->count = state_count(shape);
    arena_free(&period->environment.arena);
    return plan_environment(period->plan, instance, period->backend->pool, &period->environment);
}

Status period_put_values(Period *period, double *values) {
    Workspace *work = &period->work;
    int64_t count = period->instance->count;
    Arena scratch = {0};
    float *narrow = NULL;
    if (work->single)
        NEW(&scratch, narrow, count, period->instance->log);
    work->doomed = false;
    for (int64_t state = 0; state < count; state++) {
        work->doomed |= values[state] == -INFINITY;
        values[state] = values[state] == -INFINITY ? values[state] : storable(values[state], work->single);
        if (narrow)
            narrow[state] = (float)values[state];
    }
    Status status = period->backend->operations->put(period->backend, workspace_array(work, ARRAY_VALUE),
                                                     narrow ? (void *)narrow : values,
                                                     (size_t)count * (narrow ? sizeof *narrow : sizeof *values));
    arena_free(&scratch);
    return status;
}

Status period_check_rewards(Period *period, const Script *script) {
    double state = -script->reduced[REDUCED_MINUS_FAULT];
    return state < INFINITY ? explain_fault(period->plan, period->instance, &period->environment, &period->work.shape,
                                            (int64_t)state)
                            : OK;
}

Status period_run(Period *period, Routine routine, SearchMethod method, Script *script) {
    *script = (Script){0};
    script_add(script, routine, 1);
    period->work.search.method = method;
    TRY(script_run(script, &period->work, period->backend, period->monitor));
    return period_check_rewards(period, script);
}

/* A round is as long as the last one's rate of gain suggests. What all of W gains alike it would go on gaining, so that
 * is left in the workspace's `shift`. */
Status period_evaluate(Period *period, double goal) {
    enum { MOST_CHECKS = 1024, MOST_A_ROUND = 32 };
    const double discount = period->work.discount;
    double before = INFINITY, span;
    Script script;
    for (int checks = 2, done = 0; done < MOST_CHECKS; before = span) {
        script = (Script){0};
        script_add(&script, period->plan->iteration.evaluate_policy, checks);
        TRY(script_run(&script, &period->work, period->backend, period->monitor));
        span = span_above_rounding(script.reduced), done += checks;
        if (!(span > 2 * goal && span < before))
            break;
        if (before < INFINITY)
            checks = (int)fmin(ceil(checks * log(2 * goal / span) / log(span / before)), MOST_A_ROUND);
    }
    double middle = (script.reduced[REDUCED_CLEAR_HIGH] - script.reduced[REDUCED_MINUS_CLEAR_LOW]) / 2;
    period->work.shift = isfinite(middle) ? middle * discount / (1 - discount) : 0;
    return OK;
}

Routine period_settled_values(const Period *period) {
    return routine_join(routine_of(DO_SHIFT, ARRAY_W, ARRAY_W), stages_value(&period->plan->stages));
}

/* Values that hardly differ may still go with rewards that decide clearly, so a climb is asked if it stands level. */
Status period_find_ties(Period *period, double bound, double scale, bool *tied) {
    Script script;
    if (period->work.single || !(bound > UNDECIDED * scale) || bound > period->instance->tol)
        return OK;
    TRY(period_run(period, stages_improve(&period->plan->stages), SEARCH_CLIMB, &script));
    *tied |= script.reduced[REDUCED_FLAT] > 0;
    return OK;
}

Status period_check_magnitude(const Period *period, double magnitude) {
    if (magnitude < reward_limit(period->work.single) / 4)
        return OK;
    return FAIL(period->instance->log, BAD_INPUT, "%s: values reach %.1e, too large for %s",
                period->plan->model->source, magnitude,
                period->work.single ? "single precision; use --precision double"
                                    : "double precision; rescale the reward");
}
