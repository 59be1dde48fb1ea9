#include "solver/cpu/cpu.h"

#include "solver/base/host.h"
#include "solver/base/isa.h"
#include "solver/cpu/operations.h"

#include <stdlib.h>

FOR_EACH_ISA(SearchLoops, SEARCH_LOOPS);
FOR_EACH_ISA(AlgebraLoops, ALGEBRA_LOOPS);

/* Of values whose pages are found by a second thread, while the first tabulates and starts on coarse grids. */
enum { LEAST_POPULATED = 1 << 20, MOST_POPULATED = 16 << 20 };

enum { MOST_WITH_DROPS = 1 << 25 }; /* states: beyond that, memory is dearer than time */

/* Memory that only grows. */
typedef struct {
    Arena arena;
    size_t bytes;
    char *memory;
} Reserve;

typedef struct {
    Backend base;
    Cores cores;
    Reserve store[STORES], drops;
    Reserve *tiles; /* by thread: together they would take a huge page, and use little of it */
    int workers;
    Arena code, desks;
    Hash loaded; /* the fingerprint of the program that the interpreters were made for */
} Cpu;

static Status load(Backend *backend, const Program *reward, const Workspace *work) {
    Cpu *cpu = (Cpu *)backend;
    (void)work;
    if (hash_equal(cpu->loaded, reward->fingerprint))
        return OK;
    arena_free(&cpu->code);
    cpu->loaded = (Hash){0};
    TRY(interpreter_create(&cpu->cores.interpreter, pool_size(backend->pool), &cpu->code, reward, backend->log));
    cpu->loaded = reward->fingerprint;
    return OK;
}

static Status set(Backend *backend, const Closure *reward) {
    interpreter_set(((Cpu *)backend)->cores.interpreter, pool_size(backend->pool), reward);
    return OK;
}

double cpu_spare_bytes(double states) { return states <= MOST_WITH_DROPS ? states * sizeof(Drop) : 0; }

static Status admit(Backend *backend, double bytes, double host_bytes) {
    return host_require(bytes + host_bytes, "the model", backend->log);
}

static Status grow(Reserve *reserve, size_t bytes, Log *log) {
    if (bytes > reserve->bytes) {
        arena_free(&reserve->arena);
        reserve->memory = arena_alloc(&reserve->arena, (int64_t)bytes, 1);
        reserve->bytes = reserve->memory ? bytes : 0;
    }
    return reserve->memory ? OK : OUT_OF_MEMORY(log);
}

static Status hold(Backend *backend, Store store, size_t bytes, void **memory) {
    Reserve *reserve = &((Cpu *)backend)->store[store];
    const bool fresh = bytes > reserve->bytes;
    TRY(grow(reserve, bytes, backend->log));
    if (fresh && store == STORE_VALUES && bytes >= LEAST_POPULATED && bytes <= MOST_POPULATED)
        pool_send(backend->pool, arena_populate, reserve->memory, bytes);
    *memory = reserve->memory;
    return OK;
}

static Status share(Backend *backend, const void *array, size_t bytes, const void **shared) {
    (void)backend, (void)bytes;
    *shared = array;
    return OK;
}

static void release(Backend *backend) { (void)backend; }

static Status put(Backend *backend, void *memory, const void *host, size_t bytes) {
    pool_copy(backend->pool, memory, host, bytes);
    return OK;
}

static Status get(Backend *backend, const Copy *copy, int copies) {
    for (; copies--; copy++)
        pool_copy(backend->pool, copy->host, copy->memory, copy->bytes);
    return OK;
}

static Status run(Backend *backend, Workspace *work, Script *script) {
    Cpu *cpu = (Cpu *)backend;
    size_t bytes = desk_bytes(work);
    for (int worker = 0; worker < pool_size(backend->pool); worker++)
        if (bytes > cpu->tiles[worker].bytes) {
            TRY(grow(&cpu->tiles[worker], bytes, backend->log));
            cpu->cores.desk[worker].buffer = cpu->tiles[worker].memory;
        }
    if (drop_bytes(work, script) > cpu->drops.bytes) {
        TRY(grow(&cpu->drops, drop_bytes(work, script), backend->log));
        cpu->cores.drop = (Drop *)cpu->drops.memory, cpu->cores.drops = NO_DROPS;
    }
    while (script->state == SCRIPT_RUNNING) {
        cores_run(&cpu->cores, work, script);
        script_advance(script, work);
    }
    return OK;
}

static Status multiply(Backend *backend, Products products) {
    dense_products(backend->pool, products);
    return OK;
}

static bool prefers_blas(const GridShape *shape) {
    (void)shape;
    return false;
}

static void destroy(Backend *backend) {
    Cpu *cpu = (Cpu *)backend;
    for (int store = 0; store < STORES; store++)
        arena_free(&cpu->store[store].arena);
    for (int worker = 0; worker < cpu->workers; worker++)
        arena_free(&cpu->tiles[worker].arena);
    arena_free(&cpu->code);
    arena_free(&cpu->drops.arena);
    arena_free(&cpu->desks);
    free(cpu);
}

const SearchLoops *cpu_search_loops(void) { return SEARCH_LOOPS[isa_best()]; }

Status cpu_create(Backend **backend, Pool *pool, Log *log) {
    static const BackendOperations operations = {load, set, admit, hold,     share,        release, put,
                                                 get,  run, NULL,  multiply, prefers_blas, destroy};
    Cpu *cpu = calloc(1, sizeof *cpu);
    *backend = (Backend *)cpu;
    if (!cpu)
        return OUT_OF_MEMORY(log);
    cpu->base =
        (Backend){&operations,       log, pool, .pace = 4e8 * pool_size(pool), .steps_a_run = 1, .periods_a_cycle = 16,
                  .host = &cpu->base};
    cpu->cores = (Cores){.pool = pool, .searches = cpu_search_loops(), .algebra = ALGEBRA_LOOPS[isa_best()]};
    NEW(&cpu->desks, cpu->cores.desk, pool_size(pool), log);
    NEW(&cpu->desks, cpu->tiles, pool_size(pool), log);
    cpu->workers = pool_size(pool);
    for (int worker = 0; worker < cpu->workers; worker++)
        reductions_clear(cpu->cores.desk[worker].reduced);
    return OK;
}
