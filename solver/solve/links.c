#include "solver/solve/links.h"

#include "solver/expr/lattice.h"
#include "solver/solve/footprint.h"
#include "solver/solve/slices.h"

#include <stdatomic.h>
#include <string.h>

/* What one core multiplies while a number goes to a GPU and back, and while a kernel is launched and waited for. */
enum { NODES_A_COPY = 16, WORK_A_LAUNCH = 400000 };

static Status open_on(Backend *backend, Links *links, Period *period, int vectors, bool forward, Arena *arena) {
    const Instance *instance = period->instance;
    LinkBytes bytes = link_bytes(instance, vectors, period->work.blas);
    *links = (Links){.period = period,
                     .backend = backend,
                     .work = {.shape = period->work.shape, .blas = period->work.blas, .discount = 1},
                     .vectors = vectors,
                     .forward = forward};
    Workspace *work = &links->work;
    NEW(arena, links->indices, bytes.indices / sizeof(int32_t), instance->log);
    TRY(backend->operations->hold(backend, STORE_LINKS, (size_t)bytes.total, &work->scratch));
    work->vectors = (double *)work->scratch + (size_t)bytes.scratch / sizeof(double);
    int32_t *indices = (int32_t *)(work->vectors + (size_t)bytes.vectors / sizeof(double));
    work->start = indices;
    work->source = indices += instance->count + instance->nz;
    work->next = indices + instance->count;
    return period_share_matrices(period, backend, work, forward);
}

Status links_open(Links *links, Period *period, int vectors, bool forward, Arena *arena) {
    return open_on(period->backend, links, period, vectors, forward, arena);
}

Status links_open_near(Links *links, Period *period, bool forward, Arena *arena) {
    const GridShape *shape = &period->work.shape;
    bool quicker = shock_nodes(shape) <= NODES_A_COPY * pool_size(period->backend->pool) ||
                   state_count(shape) * shock_nodes(shape) <= WORK_A_LAUNCH;
    return open_on(quicker && !period->work.blas ? period->backend->host : period->backend, links, period, LINK_VECTORS,
                   forward, arena);
}

Status links_age(Links *links) {
    return period_age_matrices(links->period, links->backend, &links->work, links->forward);
}

/* A counting sort of one row's states by where they go. */
static void invert_row(void *context, int64_t z, int worker) {
    const Links *links = context;
    const Instance *instance = links->period->instance;
    int32_t nx = (int32_t)instance->nx, *start = links->indices + z * (instance->nx + 1);
    int32_t *source = links->indices + instance->count + instance->nz + z * nx, *next = source + instance->count;
    (void)worker;
    memset(start, 0, ((size_t)nx + 1) * sizeof *start);
    for (int32_t x = 0; x < nx; x++)
        if (next[x] >= 0)
            start[next[x]]++;
    for (int32_t x = 0; x < nx; x++)
        start[x + 1] += start[x];
    for (int32_t x = nx - 1; x >= 0; x--)
        if (next[x] >= 0)
            source[--start[next[x]]] = x;
}

Status links_set_policy(Links *links, const int32_t *next) {
    const Instance *instance = links->period->instance;
    Backend *backend = links->backend;
    size_t count = (size_t)instance->count, before_next = 2 * count + (size_t)instance->nz;
    memcpy(links->indices + before_next, next, count * sizeof *next);
    pool_for(instance->count > LATTICE_TASK ? backend->pool : NULL, instance->nz, invert_row, links);
    links->work.crowded = false;
    for (size_t i = 1; i < count + (size_t)instance->nz; i++)
        links->work.crowded |= links->indices[i] - links->indices[i - 1] > 4 * CROWD;
    TRY(backend->operations->put(backend, (void *)links->work.start, links->indices,
                                 (before_next + count) * sizeof *next));
    return links->forward ? slices_lay(backend, &links->work) : OK;
}

/* A counting sort of the entries by their target. Those who leave are left out. */
static void transpose(const Lottery *lottery, int64_t *start, int32_t *column, double *weight) {
    const Sparse *rows = &lottery->rows;
    for (int64_t entry = 0; entry < lottery->entries; entry++)
        if (rows->column[entry] != LEAVES)
            start[rows->column[entry]]++;
    for (int64_t state = 0; state < lottery->states; state++)
        start[state + 1] += start[state];
    for (int64_t state = lottery->states - 1; state >= 0; state--)
        for (int64_t entry = rows->start[state]; entry < rows->start[state + 1]; entry++)
            if (rows->column[entry] != LEAVES) {
                int64_t at = --start[rows->column[entry]];
                column[at] = (int32_t)state;
                weight[at] = rows->weight[entry];
            }
}

static Status put_lottery(Links *links, const Lottery *lottery, const double *entrants, Arena *scratch) {
    Backend *backend = links->backend;
    size_t states = (size_t)lottery->states, entries = (size_t)lottery->entries;
    Sparse rows = lottery->rows;
    if (links->forward) {
        int64_t *start;
        int32_t *column;
        double *weight;
        NEW(scratch, start, states + 1, backend->log);
        NEW(scratch, column, entries, backend->log);
        NEW(scratch, weight, entries, backend->log);
        transpose(lottery, start, column, weight);
        rows = (Sparse){start, column, weight};
    }
    const void *part[] = {entrants, rows.start, rows.weight, rows.column};
    const size_t bytes[] = {entrants ? 8 * states : 0, 8 * (states + 1), 8 * entries, 4 * entries};
    char *held[4];
    TRY(backend->operations->hold(backend, STORE_LOTTERY, bytes[0] + bytes[1] + bytes[2] + bytes[3], (void **)held));
    for (int k = 0; k < 4; k++) {
        held[k] = k ? held[k - 1] + bytes[k - 1] : held[0];
        if (bytes[k])
            TRY(backend->operations->put(backend, held[k], part[k], bytes[k]));
    }
    links->work.entrants = (const double *)held[0];
    links->work.lottery = (Sparse){(const int64_t *)held[1], (const int32_t *)held[3], (const double *)held[2]};
    return slices_lay(backend, &links->work);
}

Status links_set_lottery(Links *links, const Lottery *lottery, const double *entrants) {
    Arena scratch = {0};
    Status status = put_lottery(links, lottery, entrants, &scratch);
    arena_free(&scratch);
    return status;
}

static size_t vector_bytes(const Links *links) { return (size_t)state_count(&links->work.shape) * sizeof(double); }

Status links_put(Links *links, int vector, const double *numbers) {
    Backend *backend = links->backend;
    return backend->operations->put(backend, workspace_array(&links->work, ARRAY_VECTOR + vector), numbers,
                                    vector_bytes(links));
}

Status links_get(Links *links, int vector, double *numbers) {
    Backend *backend = links->backend;
    return backend_get(backend, numbers, workspace_array(&links->work, ARRAY_VECTOR + vector), vector_bytes(links));
}

static void add(Links *links, Routine routine, int repeats) {
    if (links->script.state == SCRIPT_DONE)
        links->script = (Script){0};
    script_add(&links->script, routine, repeats);
}

/* The vector after the caller's is for what lies between stages. */
static Routine link_of(const Links *links, int from, int to) {
    const Stages *stages = &links->period->plan->stages;
    return (links->forward ? stages_transpose : stages_link)(stages, ARRAY_VECTOR + from, ARRAY_VECTOR + links->vectors,
                                                             ARRAY_VECTOR + to);
}

static Status run_on(Links *links, Routine routine, const double *from, double *to) {
    TRY(links_put(links, 0, from));
    add(links, routine, 1);
    TRY(links_run(links));
    return links_get(links, 1, to);
}

/* The link of sign * x, with NaN taken for -inf and +inf for 0: a link carries -inf just where it may follow. */
static Status apply_signed(Links *links, Routine link, double sign, const double *x, double *part) {
    links->work.doomed = false;
    for (int64_t state = 0, count = state_count(&links->work.shape); state < count; state++) {
        double y = sign * x[state];
        part[state] = y == INFINITY ? 0 : isnan(y) ? -INFINITY : y;
        links->work.doomed |= part[state] == -INFINITY;
    }
    return run_on(links, link, part, part);
}

typedef struct {
    const double *x;
    atomic_bool doomed, wild; /* it holds -inf; it holds +inf or NaN */
} Infinities;

static void find_infinities(void *context, int64_t first, int64_t end, int stretch) {
    Infinities *job = context;
    int64_t doomed = 0, wild = 0;
    (void)stretch;
    for (const double *x = job->x + first; x < job->x + end; x++)
        doomed |= *x == -INFINITY, wild |= !(*x < INFINITY);
    if (doomed)
        job->doomed = true;
    if (wild)
        job->wild = true;
}

Status links_expect(Links *links, bool whole, const double *x, double *spare, double *mean) {
    int64_t count = state_count(&links->work.shape);
    Routine link = whole ? link_of(links, 0, 1) : stages_chain(ARRAY_VECTOR, ARRAY_VECTOR + 1);
    Infinities found = {x, false, false};
    pool_stretches(links->backend->pool, count, find_infinities, &found);
    links->work.doomed = found.doomed;
    if (!found.wild)
        return run_on(links, link, x, mean);
    TRY(apply_signed(links, link, 1, x, mean));
    TRY(apply_signed(links, link, -1, x, spare));
    for (int64_t state = 0; state < count; state++)
        mean[state] += spare[state] == -INFINITY ? INFINITY : 0; /* NaN, if -inf may follow as well */
    return OK;
}

/* The host's back end needs no copies. */
static Status run_between(Links *links, bool whole, const double *from, double *to) {
    const bool direct = from != to && backend_is_host(links->backend);
    const int in = direct ? ARRAY_W_NEXT : ARRAY_VECTOR, out = direct ? ARRAY_W : ARRAY_VECTOR + 1;
    Routine routine = whole ? link_of(links, in - ARRAY_VECTOR, out - ARRAY_VECTOR)
                            : routine_of(links->forward ? DO_SPREAD : DO_EXPECT, in, out);
    if (!direct)
        return run_on(links, routine, from, to);
    links->work.w_next = (void *)from, links->work.w = to;
    add(links, routine, 1);
    return links_run(links);
}

Status links_follow(Links *links, const double *from, double *to) { return run_between(links, true, from, to); }

Status links_chain(Links *links, const double *from, double *to) { return run_between(links, false, from, to); }

void links_push(Links *links, int from, int to, int periods) {
    add(links, link_of(links, from, to), 1);
    add(links, routine_join(link_of(links, to, to + 1), link_of(links, to + 1, to)), (periods - 1) / 2);
    add(links, link_of(links, to, to + 1), (periods - 1) % 2);
}

void links_combine(Links *links, int to, bool measured) {
    Routine routine = routine_of(DO_COMBINE, 0, ARRAY_VECTOR + to);
    routine.operation[0].measured = measured;
    add(links, routine, 1);
}

Status links_run(Links *links) {
    Status status = script_run(&links->script, &links->work, links->backend, links->period->monitor);
    links->script.state = SCRIPT_DONE;
    return status;
}
