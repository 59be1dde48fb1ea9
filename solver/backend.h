/* What the solver asks of the CPU or a GPU. A back end holds arrays and runs scripts on them (kernel/script.h). It
 * decides nothing: the rule is the script's own, so both back ends take the same steps in it and stop at the same
 * point. */
#ifndef BELLMAN_BACKEND_H
#define BELLMAN_BACKEND_H

#include "solver/base/dense.h"
#include "solver/expr/closure.h"
#include "solver/kernel/script.h"

typedef enum {
    STORE_VALUES,
    STORE_ORDER,
    STORE_ROOFS,
    STORE_CHAINS,
    STORE_LINKS,
    STORE_LOTTERY,
    STORE_SLICES,
    STORE_CUTS,
    STORE_POLICIES,
    STORE_PRICES,
    STORES
} Store;

typedef struct Backend Backend;

typedef struct {
    void *host;
    const void *memory;
    size_t bytes;
} Copy;

typedef struct {
    /* Structure: makes ready the code for a reward. It is compiled once, whatever the numbers. */
    Status (*load)(Backend *backend, const Program *reward, const Workspace *work);
    /* Numbers: gives that reward its constants and tables, which stay where they are until the next call or `release`.
     * A closure that is `aged` is the one that it was last given. */
    Status (*set)(Backend *backend, const Closure *reward);

    /* Refuses, before anything is allocated, a model that needs more than there is here and on the host. */
    Status (*admit)(Backend *backend, double bytes, double host_bytes);
    /* Memory for operations to write. It keeps its address and contents until it has to grow. */
    Status (*hold)(Backend *backend, Store store, size_t bytes, void **memory);
    /* Makes an array readable by operations. The caller leaves it unchanged until `release`. */
    Status (*share)(Backend *backend, const void *array, size_t bytes, const void **shared);
    void (*release)(Backend *backend);
    Status (*put)(Backend *backend, void *memory, const void *host, size_t bytes);
    Status (*get)(Backend *backend, const Copy *copy, int copies); /* several at once take one wait */

    /* Runs a script from where it stands, and updates it and the workspace. It may return before the script is done. */
    Status (*run)(Backend *backend, Workspace *work, Script *script);
    /* The same and then a `get`, but it does not wait, and leaves the workspace as it is. The script and the copies are
     * brought up to date by the next `get`, which may be of nothing. Only a back end that `queues` has it. */
    Status (*queue)(Backend *backend, const Workspace *work, Script *script, const Copy *copy, int copies);

    /* Of matrices on the host, by its BLAS. */
    Status (*multiply)(Backend *backend, Products products);

    /* Whether, left to choose, it would take the library's product for these shocks. */
    bool (*prefers_blas)(const GridShape *shape);
    void (*destroy)(Backend *backend);
} BackendOperations;

struct Backend {
    const BackendOperations *operations;
    Log *log;
    Pool *pool;          /* for work on the host; may be NULL */
    double pace;         /* simple rewards evaluated in a second, roughly: long work is cut up by this */
    int steps_a_run;     /* steps of an iteration that are worth taking before it reports; at most MOST_RECORDED */
    int periods_a_cycle; /* periods that are worth moving mass on before the host looks at it */
    int breadth;         /* rewards that it evaluates side by side for the cost of one more pass of a search */
    int room;            /* bytes of quick memory that a Solo may have; 0 if it takes none */
    int queues;          /* the most states of a workspace for `queue` */
    Backend *host;       /* itself, if its steps run on the host's own threads; otherwise one whose steps do */
};

static inline bool backend_is_host(const Backend *backend) { return backend->host == backend; }

static inline Status backend_get(Backend *backend, void *host, const void *memory, size_t bytes) {
    return backend->operations->get(backend, &(Copy){host, memory, bytes}, 1);
}

static inline void backend_set_log(Backend *backend, Log *log) { backend->log = backend->host->log = log; }

static inline void backend_destroy(Backend *backend) {
    if (backend)
        backend->operations->destroy(backend);
}

#endif
