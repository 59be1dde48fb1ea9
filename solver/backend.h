/* What the solver asks of the CPU or a GPU: memory, and the operators of kernel/job.h. Everything that decides
 * (stopping, the ladder of grids, backward induction, Krylov steps, root finding) is written once, above this. */
#ifndef BELLMAN_BACKEND_H
#define BELLMAN_BACKEND_H

#include "solver/expr/program.h"
#include "solver/kernel/job.h"

typedef enum { STORE_VALUES, STORE_ORDER, STORE_MASSES, STORES } Store;

typedef struct Backend Backend;

typedef struct {
    /* Refuses, before anything is allocated, a model that needs more than there is here and on the host. */
    Status (*admit)(Backend *backend, double bytes, double host_bytes);
    /* Memory for operators to write. It keeps its address and contents until it has to grow. */
    Status (*reserve)(Backend *backend, Store store, size_t bytes, void **memory);
    /* Makes an array readable by operators until `let_go`. The caller leaves it unchanged until then. */
    Status (*share)(Backend *backend, const void *array, size_t bytes, const void **shared);
    void (*let_go)(Backend *backend);
    /* Sets the reward for the searches that follow, until `let_go`. */
    Status (*bind)(Backend *backend, const Program *reward, const Job *job);
    Status (*put)(Backend *backend, void *memory, const void *host, size_t bytes);
    Status (*get)(Backend *backend, void *host, const void *memory, size_t bytes);
    Status (*run)(Backend *backend, const Job *job, Tally *tally);
    /* Whether, left to choose, it would take the library product for these shocks. */
    bool (*prefers_blas)(const Level *level);
    void (*destroy)(Backend *backend);
} BackendOperations;

struct Backend {
    const BackendOperations *operations;
    Log *log;
    Pool *pool;         /* for work on the host; may be NULL */
    double pace;        /* simple rewards evaluated in a second, roughly: long work is cut up by this */
    double sweep_limit; /* states swept in one go; this shapes the answer, so it must not depend on the threads */
};

Status cpu_create(Backend **backend, Pool *pool, Log *log);

static inline void backend_destroy(Backend *backend) {
    if (backend)
        backend->operations->destroy(backend);
}

#endif
