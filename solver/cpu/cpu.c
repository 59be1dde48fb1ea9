/* The CPU back end: cuts each operator into tasks for the pool. No result depends on which thread takes which. */
#include "solver/backend.h"
#include "solver/base/host.h"
#include "solver/cpu/isa.h"
#include "solver/expr/lattice.h"
#include "solver/kernel/transfer.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    TILE_NUMBERS = 16384,
    WIDEST_TILE = 1024,
    STATES_A_TASK = 4096,
    SMALLEST_SHARED_LOOP = 2048,
    FLUSH_TO_ZERO = 0x8040
};

typedef struct {
    alignas(64) double of[TALLIES];
} ThreadTally;

typedef struct {
    Backend base;
    const Isa *isa;
    Arena store[STORES], bound, tiles, own;
    size_t store_bytes[STORES], tile_bytes;
    void *memory[STORES];
    char *buffers;
    Machine *machine;
    ThreadTally *tally;
    /* the loop in hand */
    const Job *job;
    Tile tile;
    Pass pass;
    int64_t first, end, each;
    bool measuring;
} Cpu;

static Status admit(Backend *backend, double bytes, double host_bytes) {
    return host_require(bytes + host_bytes, "the model", backend->log);
}

static Status reserve(Backend *backend, Store store, size_t bytes, void **memory) {
    Cpu *cpu = (Cpu *)backend;
    if (bytes > cpu->store_bytes[store]) {
        arena_free(&cpu->store[store]);
        cpu->memory[store] = arena_alloc(&cpu->store[store], (int64_t)bytes, 1);
        cpu->store_bytes[store] = cpu->memory[store] ? bytes : 0;
    }
    *memory = cpu->memory[store];
    return *memory ? OK : OUT_OF_MEMORY(backend->log);
}

static Status share(Backend *backend, const void *array, size_t bytes, const void **shared) {
    (void)backend, (void)bytes;
    *shared = array;
    return OK;
}

static void let_go(Backend *backend) { arena_free(&((Cpu *)backend)->bound); }

static Status bind(Backend *backend, const Program *reward, const Job *job) {
    Cpu *cpu = (Cpu *)backend;
    (void)job;
    return machine_create(&cpu->machine, pool_size(backend->pool), &cpu->bound, reward, backend->log);
}

static Status copy(Backend *backend, void *to, const void *from, size_t bytes) {
    (void)backend;
    memcpy(to, from, bytes);
    return OK;
}

/* Runs `body` on [first, end) in tasks of `each`. Waking threads for less `work` than this would cost time. */
static void spread(Cpu *cpu, int64_t first, int64_t end, int64_t each, double work, PoolTask *body) {
    cpu->first = first, cpu->end = end, cpu->each = each;
    pool_for(work < SMALLEST_SHARED_LOOP ? NULL : cpu->base.pool, tasks_for(end - first, each), body, cpu);
}

static int task_range(const Cpu *cpu, int64_t task, int64_t *first) {
    *first = cpu->first + task * cpu->each;
    return (int)least(cpu->each, cpu->end - *first);
}

static void spread_states(Cpu *cpu, int64_t each, PoolTask *body) {
    int64_t count = level_count(&cpu->job->level);
    spread(cpu, 0, count, each, (double)count, body);
}

static void clear_tallies(Cpu *cpu) {
    for (int worker = 0; worker < pool_size(cpu->base.pool); worker++)
        for (int entry = 0; entry < TALLIES; entry++)
            cpu->tally[worker].of[entry] = tally_start(entry);
}

static void join_tallies(const Cpu *cpu, double *tally) {
    for (int entry = 0; entry < TALLIES; entry++) {
        tally[entry] = tally_start(entry);
        for (int worker = 0; worker < pool_size(cpu->base.pool); worker++)
            tally[entry] = tally_join(entry, tally[entry], cpu->tally[worker].of[entry]);
    }
}

/* ---- Operators of one state at a time ---- */

#define STATE_TASK(name, statement)                                                                                    \
    static void name(void *context, int64_t task, int worker) {                                                        \
        const Job *job = ((const Cpu *)context)->job;                                                                  \
        int64_t state;                                                                                                 \
        int n = task_range(context, task, &state);                                                                     \
        int32_t nx = job->level.nx, z = (int32_t)(state / nx), x = (int32_t)(state % nx);                              \
        for ((void)worker; n--; state++, x = x + 1 < nx ? x + 1 : (z++, 0))                                            \
            (statement);                                                                                               \
    }

STATE_TASK(shift_task, shift_state(job, state, job->single))
STATE_TASK(forget_task, job->values.next[state] = UNSEARCHED)
STATE_TASK(unpack_task, set_action(job, state, ((int32_t *)job->values.scratch)[state]))
STATE_TASK(doom_task, doom_state(job, z, x, job->single))
STATE_TASK(mark_task, mark_place(job, z, x))
STATE_TASK(value_task,
           store_real(job->values.spare, state, state_value(job, state - x, state, job->single), job->single))

static void refine_task(void *context, int64_t task, int worker) {
    const Job copy = *((const Cpu *)context)->job, *job = &copy; /* a local, which stores cannot alias */
    Stencil stencil[LANES];
    int64_t first;
    int n = task_range(context, task, &first);
    (void)worker;
    for (int i = 0; i < n; i++)
        stencil[i] = stencil_of(job, (int32_t)first + i);
    for (int32_t z = 0; z < job->level.nz; z++)
        for (int i = 0; i < n; i++)
            refine_state(job, &stencil[i], z, (int32_t)first + i, job->single);
}

static void sum_values_task(void *context, int64_t task, int worker) {
    const Job *job = ((const Cpu *)context)->job;
    int64_t first;
    int n = task_range(context, task, &first), sums = value_sums(&job->level);
    (void)worker;
    for (int k = 0; k < sums; k++) {
        double sum = 0;
        for (int i = 0; i < n; i++)
            sum += value_term(job, k, first + i, job->single);
        ((double *)job->values.scratch)[task * sums + k] = sum;
    }
}

static void add_partials(const Job *job, const double *partial, int sums, double *sum) {
    for (int k = 0; k < sums; k++) {
        Total total = {0, 0};
        for (int64_t chunk = 0; chunk < tasks_for(level_count(&job->level), SUM_CHUNK); chunk++)
            total_add(&total, partial[chunk * sums + k]);
        sum[k] = total.sum;
    }
}

/* ---- Searches ---- */

static void search_task(void *context, int64_t task, int worker) {
    Cpu *cpu = context;
    int64_t first;
    int n = task_range(cpu, task, &first);
    Search search = (Search)cpu->job->values.search;
    if (search == SEARCH_CLIMB || (search == SEARCH_ALL && cpu->each == LANES))
        (search == SEARCH_CLIMB ? cpu->isa->climb : cpu->isa->search_all)(cpu->job, &cpu->machine[worker], first, n,
                                                                          cpu->tally[worker].of);
    else
        cpu->isa->scan(cpu->job, &cpu->pass, &cpu->machine[worker], first, n, cpu->tally[worker].of);
}

/* Few windows are wide ones, so threads take them in smaller lots. */
static void scan(Cpu *cpu, int64_t first, int64_t end, double work) {
    int64_t each = (end - first) / (4 * (int64_t)pool_size(cpu->base.pool));
    spread(cpu, first, end, each < 1 ? 1 : each > LANES / 4 ? LANES : each, work, search_task);
}

static void search(Cpu *cpu) {
    const Job *job = cpu->job;
    const Values *values = &job->values;
    int64_t count = level_count(&job->level);
    cpu->pass = pass_of(job, 0, 1);
    if (values->search == SEARCH_CLIMB) {
        spread(cpu, 0, count, LANES, 8.0 * (double)count, search_task);
    } else if (values->search == SEARCH_VERIFY) {
        spread_states(cpu, STATES_A_TASK, mark_task);
        scan(cpu, 0, count, 8.0 * (double)count);
    } else if (values->search != SEARCH_DIVIDE) {
        scan(cpu, values->first, values->last, (double)(values->last - values->first) * job->level.nx * job->level.nh);
    } else {
        for (int64_t other = values->first; other < values->last; other++)
            for (int32_t half = widest_half(job); half; half /= 2) {
                cpu->pass = pass_of(job, (int32_t)other, half);
                scan(cpu, 0, cpu->pass.lines * cpu->pass.tasks, 2.0 * (double)count);
            }
    }
}

/* ---- Products with the shocks' matrices ---- */

/* A distribution's far tail underflows, and subnormal numbers cost a hundred times the rest. Returns the old mode. */
static unsigned flush_subnormals(const Job *job) {
#ifdef __x86_64__
    unsigned mode = __builtin_ia32_stmxcsr();
    if (job->operators & ON_MASSES)
        __builtin_ia32_ldmxcsr(mode | FLUSH_TO_ZERO);
    return mode;
#else
    return (void)job, 0;
#endif
}

static void restore_mode(unsigned mode) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(mode);
#endif
    (void)mode;
}

static void tile_task(void *context, int64_t task, int worker) {
    const Cpu *cpu = context;
    Tile tile = cpu->tile;
    int64_t first;
    tile.count = task_range(cpu, task, &first);
    tile.first = (int32_t)first;
    tile.width = (int32_t)tasks_for(tile.count, TILE_UNIT) * TILE_UNIT;
    tile.buffer = cpu->buffers + (size_t)worker * cpu->tile_bytes;
    tile.tally = cpu->measuring ? cpu->tally[worker].of : NULL;
    unsigned mode = flush_subnormals(cpu->job);
    (cpu->job->operators & DO_PUSH ? cpu->isa->push : cpu->isa->expect[cpu->job->single])(&tile);
    restore_mode(mode);
}

static int64_t tile_width(const Level *level) {
    int64_t width = least(TILE_NUMBERS / level->nz, level->nx / 8 + TILE_UNIT - 1) / TILE_UNIT * TILE_UNIT;
    return width < TILE_UNIT ? TILE_UNIT : width > WIDEST_TILE ? WIDEST_TILE : width;
}

static Status reserve_tiles(Cpu *cpu, const Level *level) {
    size_t bytes = 2 * (size_t)level->nz * (size_t)tile_width(level) * sizeof(double);
    if (bytes <= cpu->tile_bytes)
        return OK;
    arena_free(&cpu->tiles);
    cpu->buffers = arena_alloc(&cpu->tiles, pool_size(cpu->base.pool), bytes);
    cpu->tile_bytes = cpu->buffers ? bytes : 0;
    return cpu->buffers ? OK : OUT_OF_MEMORY(cpu->base.log);
}

static void product(Cpu *cpu, const void *from, void *to, bool measuring) {
    const Level *level = &cpu->job->level;
    cpu->tile = (Tile){.job = cpu->job, .from = from, .to = to};
    cpu->measuring = measuring;
    spread(cpu, 0, level->nx, tile_width(level), (double)level_count(level), tile_task);
}

static void sweep(Cpu *cpu) {
    const Values *values = &cpu->job->values;
    double tally[TALLIES];
    for (int done = 2; done <= values->sweeps; done += 2) {
        bool check = done % SWEEPS_A_CHECK == 0;
        product(cpu, values->w, values->spare, false);
        product(cpu, values->spare, values->w, check);
        if (check) {
            join_tallies(cpu, tally);
            clear_tallies(cpu);
            if (quiet_span(tally) <= values->goal)
                break;
        }
    }
}

static void vector_task(void *context, int64_t task, int worker) {
    const Cpu *cpu = context;
    const Masses *masses = &cpu->job->masses;
    int64_t first, count = level_count(&cpu->job->level);
    int n = task_range(cpu, task, &first);
    (void)worker;
    unsigned mode = flush_subnormals(cpu->job);
    if (cpu->job->operators & DO_COMBINE)
        cpu->isa->combine(masses, count, first, n);
    if (cpu->job->operators & DO_DOTS)
        cpu->isa->dots(masses, count, first, n, masses->partial + task * (masses->to + 2));
    restore_mode(mode);
}

static void run_masses(Cpu *cpu, Tally *tally) {
    const Job *job = cpu->job;
    const Masses *masses = &job->masses;
    for (int push = 0; push < masses->pushes && job->operators & DO_PUSH; push++)
        product(cpu, push_source(job, push), push_target(job, push), false);
    if (job->operators & (DO_COMBINE | DO_DOTS))
        spread_states(cpu, SUM_CHUNK, vector_task);
    if (job->operators & DO_DOTS)
        add_partials(job, masses->partial, masses->to + 2, tally->sum);
}

static void run_values(Cpu *cpu, Tally *tally) {
    const Job *job = cpu->job;
    clear_tallies(cpu);
    if (job->operators & DO_SHIFT)
        spread_states(cpu, STATES_A_TASK, shift_task);
    if (job->operators & DO_FORGET)
        spread_states(cpu, STATES_A_TASK, forget_task);
    if (job->operators & DO_REFINE) {
        spread(cpu, 0, job->level.nx, LANES, (double)level_count(&job->level), refine_task);
        spread_states(cpu, STATES_A_TASK, unpack_task);
    }
    if (job->operators & DO_DOOM)
        spread_states(cpu, LANES, doom_task);
    if (job->operators & DO_SWEEP)
        sweep(cpu);
    if (job->operators & DO_SEARCH)
        search(cpu);
    if (job->operators & DO_MEASURE)
        product(cpu, job->values.w, job->values.spare, true);
    join_tallies(cpu, tally->of);
    if (job->operators & DO_VALUE) {
        spread_states(cpu, STATES_A_TASK, value_task);
        spread_states(cpu, SUM_CHUNK, sum_values_task);
        add_partials(job, job->values.scratch, value_sums(&job->level), tally->sum);
    }
}

static Status run(Backend *backend, const Job *job, Tally *tally) {
    Cpu *cpu = (Cpu *)backend;
    TRY(reserve_tiles(cpu, &job->level));
    cpu->job = job;
    (job->operators & ON_MASSES ? run_masses : run_values)(cpu, tally);
    return OK;
}

static bool prefers_blas(const Level *level) {
    (void)level;
    return false;
}

static void destroy(Backend *backend) {
    Cpu *cpu = (Cpu *)backend;
    for (int store = 0; store < STORES; store++)
        arena_free(&cpu->store[store]);
    arena_free(&cpu->bound);
    arena_free(&cpu->tiles);
    arena_free(&cpu->own);
    free(cpu);
}

Status cpu_create(Backend **backend, Pool *pool, Log *log) {
    static const BackendOperations operations = {admit, reserve, share, let_go,       bind,
                                                 copy,  copy,    run,   prefers_blas, destroy};
    Cpu *cpu = calloc(1, sizeof *cpu);
    *backend = (Backend *)cpu;
    if (!cpu)
        return OUT_OF_MEMORY(log);
    cpu->base = (Backend){
        .operations = &operations, .log = log, .pool = pool, .pace = 4e8 * pool_size(pool), .sweep_limit = 4e8};
    cpu->isa = isa_best();
    NEW(&cpu->own, cpu->tally, pool_size(pool), log);
    return OK;
}
