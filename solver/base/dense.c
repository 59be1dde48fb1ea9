#include "solver/base/dense.h"

#include "solver/base/portable.h"

#include <dlfcn.h>
#include <stdio.h>

#ifdef BELLMAN_WHEEL /* pip has OpenBLAS under other names */
#define OPENBLAS_LIBRARY "libscipy_openblas.so"
#define NAMED(name) "scipy_" name
#else
#define OPENBLAS_LIBRARY "libopenblas.so.0"
#define NAMED(name) name
#endif

enum { BY_ROWS = 101, BY_COLUMNS, AS_IT_IS = 111, TRANSPOSED, UPPER = 121, LOWER, OWN_DIAGONAL = 131, UNIT_DIAGONAL };
enum { LEFT = 141 };
enum { BLOCK = 160 };

static struct {
    void (*gemm)(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
    void (*trsv)(int, int, int, int, int, const double *, int, double *, int);
    void (*getrf)(const int *, const int *, double *, const int *, int *, int *);
    void (*complex_getrf)(const int *, const int *, double complex *, const int *, int *, int *);
    void (*laswp)(const int *, double *, const int *, const int *, const int *, const int *, const int *);
    void (*trsm)(int, int, int, int, int, int, int, double, const double *, int, double *, int);
    int (*threads)(void);
    void (*set_threads)(int);
    char failure[256];
} blas;

static void open_library(void) {
    const struct {
        void **function;
        const char *name;
    } wanted[] = {{(void **)&blas.gemm, NAMED("cblas_dgemm")},
                  {(void **)&blas.trsv, NAMED("cblas_dtrsv")},
                  {(void **)&blas.getrf, NAMED("dgetrf_")},
                  {(void **)&blas.complex_getrf, NAMED("zgetrf_")},
                  {(void **)&blas.laswp, NAMED("dlaswp_")},
                  {(void **)&blas.trsm, NAMED("cblas_dtrsm")},
                  {(void **)&blas.threads, NAMED("openblas_get_num_threads")},
                  {(void **)&blas.set_threads, NAMED("openblas_set_num_threads")}};
    void *library = dlopen(OPENBLAS_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    for (size_t k = 0; k < sizeof wanted / sizeof *wanted && !*blas.failure; k++)
        if (!library || !(*wanted[k].function = dlsym(library, wanted[k].name)))
            snprintf(blas.failure, sizeof blas.failure, "%s", dlerror());
}

static void open_once(void *unused, size_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)unused, (void)bytes;
    pthread_once(&once, open_library);
}

void dense_open_soon(Pool *pool) { pool_send(pool, open_once, NULL, 0); }

Status dense_open(Log *log) {
    open_once(NULL, 0);
    return *blas.failure ? FAIL(log, MACHINE_FAULT,
                                "this needs OpenBLAS, which cannot be opened (%s); install libopenblas0-pthread, or "
                                "see docs/installation.md",
                                blas.failure)
                         : OK;
}

/* OpenBLAS rounds differently with each count of threads. That count is the whole process's, so it is put back. */
static void take_one_thread(bool takes) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static int users, before;
    pthread_mutex_lock(&mutex);
    if (takes && !users)
        before = blas.threads();
    users += takes ? 1 : -1;
    blas.set_threads(users ? 1 : before);
    pthread_mutex_unlock(&mutex);
}

/* A product of one block would leave a second thread idle. */
static int64_t block_height(const Products *job) {
    return job->m <= 2 * BLOCK && job->n <= BLOCK ? tasks_for(job->m, 16) * 8 : BLOCK;
}

static void multiply_block(void *context, int64_t task, int worker) {
    const Products *job = context;
    int64_t across = tasks_for(job->n, BLOCK), i = task / across * block_height(job), j = task % across * BLOCK;
    (void)worker;
    blas.gemm(BY_ROWS, AS_IT_IS, TRANSPOSED, (int)least(block_height(job), job->m - i), (int)least(BLOCK, job->n - j),
              job->length, 1, job->a + i * job->length, job->length, job->b + j * job->length, job->length, 0,
              job->out + i * job->n + j, job->n);
}

void dense_products(Pool *pool, Products products) {
    take_one_thread(true);
    pool_for(pool, tasks_for(products.m, block_height(&products)) * tasks_for(products.n, BLOCK), multiply_block,
             &products);
    take_one_thread(false);
}

typedef struct {
    int rows, columns, first, width;
    double *matrix;
    const int *pivot;
} Elimination;

/* A block of columns follows the panel's exchanges of rows and, if it lies to the right, its elimination. */
static void follow_panel(void *context, int64_t task, int worker) {
    const Elimination *job = context;
    int from = (int)task * BLOCK, count = (int)least(BLOCK, job->columns - from), end = job->first + job->width;
    double *block = job->matrix + (int64_t)from * job->rows, *panel = job->matrix + (int64_t)job->first * job->rows;
    (void)worker;
    if (from != job->first)
        blas.laswp(&count, block, &job->rows, &(int){job->first + 1}, &end, job->pivot, &(int){1});
    if (from <= job->first)
        return;
    blas.trsm(BY_COLUMNS, LEFT, LOWER, AS_IT_IS, UNIT_DIAGONAL, job->width, count, 1, panel + job->first, job->rows,
              block + job->first, job->rows);
    blas.gemm(BY_COLUMNS, AS_IT_IS, AS_IT_IS, job->rows - end, count, job->width, -1, panel + end, job->rows,
              block + job->first, job->rows, 1, block + end, job->rows);
}

int dense_factor(Pool *pool, int rows, int columns, double *matrix, int *pivot, int done) {
    Elimination job = {rows, columns, done, (int)least(BLOCK, columns - done), matrix, pivot};
    int ignored;
    take_one_thread(true);
    blas.getrf(&(int){rows - done}, &job.width, matrix + (int64_t)done * rows + done, &rows, pivot + done, &ignored);
    for (int j = done; j < done + job.width; j++)
        pivot[j] += done;
    pool_for(pool, tasks_for(columns, BLOCK), follow_panel, &job);
    take_one_thread(false);
    return done + job.width;
}

double complex dense_determinant(int n, double complex *matrix, int *pivot) {
    double complex product = 1;
    int ignored;
    take_one_thread(true);
    blas.complex_getrf(&n, &n, matrix, &n, pivot, &ignored);
    take_one_thread(false);
    for (int j = 0; j < n; j++)
        product *= pivot[j] == j + 1 ? matrix[j * n + j] : -matrix[j * n + j];
    return product;
}

void dense_solve(int rows, int columns, const double *factors, const int *pivot, double *b) {
    for (int i = 0; i < columns; i++) {
        double moved = b[i];
        b[i] = b[pivot[i] - 1], b[pivot[i] - 1] = moved;
    }
    take_one_thread(true);
    blas.trsv(BY_COLUMNS, LOWER, AS_IT_IS, UNIT_DIAGONAL, columns, factors, rows, b, 1);
    blas.trsv(BY_COLUMNS, UPPER, AS_IT_IS, OWN_DIAGONAL, columns, factors, rows, b, 1);
    take_one_thread(false);
}
