#include "solver/stage.h"

#include "solver/base/host.h"
#include "solver/fault.h"
#include "solver/footprint.h"
#include "solver/kernel/transfer.h"

#include <float.h>
#include <string.h>

enum { FEW_ACTIONS = 8 };
static const double SLICE_SECONDS = 0.1;

static double unit_roundoff(bool single) { return (single ? FLT_EPSILON : DBL_EPSILON) / 2; }

Status stage_allocate(Engine *engine) {
    const Instance *instance = &engine->instance;
    const Model *model = engine->model;
    Backend *backend = engine->backend;
    Level level = {model->shocks,
                   model->states,
                   model->choices,
                   (int32_t)instance->nz,
                   (int32_t)instance->nx,
                   (int32_t)instance->nh,
                   {0},
                   {0},
                   {0}};
    memcpy(level.size, instance->size, sizeof level.size);
    for (int x = 0; x < MAX_AXES; x++)
        level.full[x] = instance->size[STATE + x], level.stride[x] = 1;
    bool blas = engine->options.blas || backend->operations->prefers_blas(&level);
    Job *job = &engine->job;
    if (engine->warm && !memcmp(&level, &job->level, sizeof level) && job->single == engine->options.single &&
        job->blas == blas)
        return OK;
    engine_forget(engine);
    *job = (Job){.single = engine->options.single, .blas = blas, .level = level};
    ValueBytes bytes = value_bytes(instance, job->single, blas);
    char *memory;
    TRY(backend->operations->reserve(backend, STORE_VALUES, (size_t)bytes.total, (void **)&memory));
    Values *values = &job->values;
    values->w = memory;
    values->spare = memory += (size_t)bytes.reals;
    values->reward = memory += (size_t)bytes.reals;
    values->scratch = memory += (size_t)bytes.reals;
    values->next = (int32_t *)(memory += (size_t)bytes.scratch);
    values->choice = instance->nh > 1 ? (int32_t *)(memory + (size_t)bytes.indices) : NULL;
    values->noise = (job->single ? 8 : 4) * unit_roundoff(job->single); /* a maximum picks out the lucky roundings */
    return OK;
}

Status stage_share_matrices(Engine *engine, Job *job, bool forward) {
    Backend *backend = engine->backend;
    size_t size = job->single ? sizeof(float) : sizeof(double);
    double tiny = job->single ? 1e-30 : 1e-290; /* smaller entries would slow the product with subnormal numbers */
    for (int s = 0; s < engine->model->shocks; s++) {
        const double *p = engine->instance.chain[s].transition;
        int64_t n = engine->instance.size[SHOCK + s], pitch = padded((int32_t)n);
        void *matrix = arena_alloc(&engine->stage.arena, n * pitch, size);
        if (!matrix)
            return OUT_OF_MEMORY(engine->log);
        for (int64_t k = 0; k < n; k++)
            for (int64_t i = 0; i < n; i++) {
                double entry = forward ? p[k * n + i] : p[i * n + k];
                store_real(matrix, k * pitch + i, entry < tiny ? 0 : entry, job->single);
            }
        TRY(backend->operations->share(backend, matrix, (size_t)(n * pitch) * size, &job->matrix[s]));
    }
    return OK;
}

static double row_error(const Instance *instance) {
    double total = 0;
    for (int s = 0; s < instance->model->shocks; s++) {
        int64_t n = instance->size[SHOCK + s];
        double worst = 0;
        for (int64_t i = 0; i < n; i++) {
            Total sum = {0, 0};
            for (int64_t j = 0; j < n; j++)
                total_add(&sum, instance->chain[s].transition[i * n + j]);
            worst = fmax(worst, fabs(sum.sum - 1));
        }
        total += worst + DBL_EPSILON;
    }
    return total;
}

static double reward_cost(const Program *program) {
    double steps = 0;
    for (const Step *step = program->step + program->action; step < program->step + program->steps; step++) {
        bool vector = step->op == STEP_VECTOR_LOG || step->op == STEP_VECTOR_EXP;
        bool scalar = step->op == OP_POW || step->op == OP_CRRA || step->op == OP_LOG || step->op == OP_EXP;
        steps += scalar ? 60 : vector ? 8 : 1;
    }
    return fmax(1, steps / 8);
}

Search exact_search(const Instance *instance, const Options *options, const Proof *proof) {
    return !options->exhaustive && proof->holds && instance->size[STATE + proof->axis] > FEW_ACTIONS ? SEARCH_DIVIDE
                                                                                                     : SEARCH_ALL;
}

bool search_is_guessed(const Instance *instance, const Options *options) {
    return !options->exhaustive && !options->textbook && !instance->horizon &&
           instance->nx * instance->nh > FEW_ACTIONS;
}

Status stage_prepare(Engine *engine) {
    const Model *model = engine->model;
    const Instance *instance = &engine->instance;
    Backend *backend = engine->backend;
    Stage *stage = &engine->stage;
    backend->operations->let_go(backend);
    arena_free(&stage->arena);
    *stage = (Stage){.row_error = row_error(instance)};
    TRY(program_compile(&stage->reward, &stage->arena, instance, backend->pool, model->reward.node,
                        field_given(model->feasible) ? model->feasible.node : NO_NODE, COMPILE_SEARCH));
    if (!engine->options.exhaustive)
        TRY(prove_monotone(instance, backend->pool, &stage->arena, &stage->proof));
    stage->cost = reward_cost(&stage->reward);
    stage->exact = exact_search(instance, &engine->options, &stage->proof);
    Solution *solution = &engine->solution;
    *(stage->exact == SEARCH_DIVIDE                   ? &solution->proved
      : search_is_guessed(instance, &engine->options) ? &solution->checked
                                                      : &solution->exhaustive) = true;
    Values *values = &engine->job.values;
    values->huge = 10 * fmax(instance->tol, 1e-8) / unit_roundoff(false);
    values->axis = stage->proof.axis;
    values->flipped = stage->proof.flipped;
    values->nested = stage->proof.nested;
    memset(engine->job.transition, 0, sizeof engine->job.transition);
    TRY(stage_share_matrices(engine, &engine->job, false));
    return backend->operations->bind(backend, &stage->reward, &engine->job);
}

/* The full line that a line of the level belongs to. */
static int64_t full_line(const Level *level, int axis, int64_t line) {
    int64_t full = 0, scale = 1;
    for (int x = level->states - 1; x >= 0; x--) {
        if (x == axis)
            continue;
        int32_t n = level->size[STATE + x];
        full += scale * full_index((int32_t)(line % n), n, level->stride[x], level->full[x]);
        scale *= level->full[x];
        line /= n;
    }
    return full + scale * line;
}

/* The proof's order of the states, with those that the level skips left out. */
static Status put_order(Engine *engine, Arena *scratch) {
    const Level *level = &engine->job.level;
    Backend *backend = engine->backend;
    int axis = engine->stage.proof.axis;
    int32_t n = level->size[STATE + axis], full = level->full[axis], stride = level->stride[axis], *order;
    int64_t count = level_count(level), at = 0;
    NEW(scratch, order, count, engine->log);
    for (int64_t line = 0; line < count / n; line++) {
        const int32_t *points = engine->stage.proof.order + full_line(level, axis, line) * full;
        for (int32_t i = 0; i < full; i++)
            if (points[i] == full - 1 || (points[i] % stride == 0 && points[i] / stride < n - 1))
                order[at++] = points[i] == full - 1 ? n - 1 : points[i] / stride;
    }
    void *memory;
    TRY(backend->operations->reserve(backend, STORE_ORDER, (size_t)engine->instance.count * sizeof *order, &memory));
    engine->job.values.order = memory;
    return backend->operations->put(backend, memory, order, (size_t)count * sizeof *order);
}

Status stage_set_level(Engine *engine, const int32_t *stride) {
    Level *level = &engine->job.level;
    level->nx = 1;
    for (int x = 0; x < level->states; x++) {
        level->stride[x] = stride ? stride[x] : 1;
        level->nx *= level->size[STATE + x] = level->size[NEXT + x] = strided_size(level->full[x], level->stride[x]);
    }
    engine->job.values.order = NULL;
    if (engine->stage.exact != SEARCH_DIVIDE || !engine->stage.proof.order)
        return OK;
    Arena scratch = {0};
    Status status = put_order(engine, &scratch);
    arena_free(&scratch);
    return status;
}

Status stage_run(Engine *engine, int operators) {
    Backend *backend = engine->backend;
    Job *job = &engine->job;
    for (int s = 0; s < job->level.shocks && operators & DO_DOOM && !job->transition[s]; s++) {
        size_t n = (size_t)job->level.size[SHOCK + s];
        TRY(backend->operations->share(backend, engine->instance.chain[s].transition, n * n * sizeof(double),
                                       (const void **)&job->transition[s]));
    }
    job->operators = operators;
    TRY(backend->operations->run(backend, job, &engine->tally));
    if (operators & DO_SEARCH && engine->tally.of[TALLY_MINUS_FAULT] > -INFINITY)
        return explain_fault(&engine->instance, &job->level, (int64_t)-engine->tally.of[TALLY_MINUS_FAULT],
                             engine->log);
    return OK;
}

double stage_search_work(const Engine *engine, Search search) {
    const Level *level = &engine->job.level;
    double actions = (double)level->nx * level->nh, n = level->size[STATE + engine->stage.proof.axis];
    double each = search == SEARCH_DIVIDE                             ? actions / n * (log2(n) + 4) * 4
                  : search == SEARCH_CLIMB || search == SEARCH_VERIFY ? 16
                                                                      : actions;
    return (double)level_count(level) * each * engine->stage.cost;
}

Status stage_search(Engine *engine, Search search, double lost, int before, int after) {
    Values *values = &engine->job.values;
    int64_t count = level_count(&engine->job.level);
    int64_t total = search == SEARCH_DIVIDE                         ? other_actions(&engine->job)
                    : search == SEARCH_ALL || search == SEARCH_LOST ? count
                                                                    : 1;
    double slices = stage_search_work(engine, search) / (SLICE_SECONDS * engine->backend->pace);
    if (search == SEARCH_LOST && slices * lost < (double)count)
        slices = 1;
    int64_t each = (int64_t)ceil((double)total / fmax(slices, 1));
    double died = -INFINITY, start = host_seconds(), later = engine->progress.seconds_left;
    values->search = search;
    for (values->first = 0; values->first < total; values->first = values->last) {
        if (values->first) {
            double left = (host_seconds() - start) * (double)(total - values->first) / (double)values->first;
            engine->progress.seconds_left = fmax(left, later - (host_seconds() - start));
            TRY(engine_poll(engine));
        }
        values->last = values->first + each < total ? values->first + each : total;
        TRY(stage_run(engine, DO_SEARCH | (values->first ? 0 : before) | (values->last < total ? 0 : after)));
        engine->tally.of[TALLY_DIED] = died = fmax(died, engine->tally.of[TALLY_DIED]);
    }
    return OK;
}

Status stage_put_values(Engine *engine, double *values) {
    Backend *backend = engine->backend;
    Values *held = &engine->job.values;
    bool single = engine->job.single;
    int64_t count = engine->instance.count;
    Arena scratch = {0};
    int32_t *next;
    held->shift = 0;
    held->doomed = false;
    TRY(stage_run(engine, DO_SHIFT | DO_FORGET));
    NEW(&scratch, next, count, engine->log);
    for (int64_t state = 0; state < count; state++) {
        next[state] = values[state] == -INFINITY ? DOOMED : 0;
        values[state] = storable(values[state], single);
        if (single)
            memcpy((char *)values + (size_t)state * sizeof(float), &(float){(float)values[state]}, sizeof(float));
    }
    Status status = backend->operations->put(backend, held->next, next, (size_t)count * sizeof *next);
    arena_free(&scratch);
    TRY(status);
    return backend->operations->put(backend, held->reward, values,
                                    (size_t)count * (single ? sizeof(float) : sizeof(double)));
}

void stage_swap(Engine *engine) {
    void *w = engine->job.values.w;
    engine->job.values.w = engine->job.values.spare;
    engine->job.values.spare = w;
}

Status stage_finish(Engine *engine, double *sum) {
    Solution *solution = &engine->solution;
    TRY(stage_run(engine, DO_VALUE));
    *sum = engine->tally.sum[SUM_VALUES];
    solution->doomed += engine->instance.count - (int64_t)engine->tally.sum[SUM_FINITE];
    for (int k = 0; k < 2 * engine->model->states; k++)
        solution->at_end[k / 2][k % 2] += (int64_t)engine->tally.sum[SUM_AT_ENDS + k];
    return OK;
}

/* Counts roundings: a sum of n terms and its matrix for each shock; storing the reward (which may be twice the
 * magnitude), comparing stored rewards, adding and discounting; and the comparisons that a search relies on, of
 * which divide and conquer chains one a level. */
double stage_rounding(const Engine *engine, Search search, double magnitude) {
    const Level *level = &engine->job.level;
    double stored = engine->job.single ? 9 : 2, compared = search == SEARCH_ALL ? 2 : 8;
    for (int s = 0; s < level->shocks; s++)
        stored += level->size[SHOCK + s] + engine->job.single;
    if (search == SEARCH_DIVIDE)
        compared = 2 * ceil(log2(level->size[STATE + engine->stage.proof.axis] + 1)) + 2;
    double underflow = magnitude > 0 || engine->job.single ? stored * (engine->job.single ? FLT_MIN : DBL_MIN) : 0;
    return underflow + magnitude * (stored * unit_roundoff(engine->job.single) + compared * unit_roundoff(false));
}

Status stage_check_magnitude(Engine *engine, double magnitude) {
    if (magnitude < reward_limit(engine->job.single) / 4)
        return OK;
    return FAIL(engine->log, BAD_INPUT, "%s: values reach %.1e, too large for %s", engine->model->source, magnitude,
                engine->job.single ? "single precision; use --precision double"
                                   : "double precision; rescale the reward");
}
