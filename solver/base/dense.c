#include "solver/base/dense.h"

#include "solver/base/portable.h"

#include <dlfcn.h>
#include <stdio.h>

enum { BY_ROWS = 101, BY_COLUMNS, AS_IT_IS = 111, TRANSPOSED, UPPER = 121, LOWER, OWN_DIAGONAL = 131, UNIT_DIAGONAL };
enum { BLOCK = 160 };

static struct {
    void (*gemm)(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
    void (*trsv)(int, int, int, int, int, const double *, int, double *, int);
    void (*getrf)(const int *, const int *, double *, const int *, int *, int *);
    int (*threads)(void);
    void (*set_threads)(int);
    char failure[256];
} blas;

static void open_library(void) {
    const struct {
        void **function;
        const char *name;
    } wanted[] = {{(void **)&blas.gemm, "cblas_dgemm"},
                  {(void **)&blas.trsv, "cblas_dtrsv"},
                  {(void **)&blas.getrf, "dgetrf_"},
                  {(void **)&blas.threads, "openblas_get_num_threads"},
                  {(void **)&blas.set_threads, "openblas_set_num_threads"}};
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    for (size_t k = 0; k < sizeof wanted / sizeof *wanted && !*blas.failure; k++)
        if (!library || !(*wanted[k].function = dlsym(library, wanted[k].name)))
            snprintf(blas.failure, sizeof blas.failure, "%s", dlerror());
}

Status dense_open(Log *log) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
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

typedef struct {
    int m, n, length;
    const double *a, *b;
    double *out;
} Products;

static void multiply_block(void *context, int64_t task, int worker) {
    const Products *job = context;
    int64_t across = tasks_for(job->n, BLOCK), i = task / across * BLOCK, j = task % across * BLOCK;
    (void)worker;
    blas.gemm(BY_ROWS, AS_IT_IS, TRANSPOSED, (int)least(BLOCK, job->m - i), (int)least(BLOCK, job->n - j), job->length,
              1, job->a + i * job->length, job->length, job->b + j * job->length, job->length, 0,
              job->out + i * job->n + j, job->n);
}

void dense_products(Pool *pool, int m, int n, int length, const double *a, const double *b, double *out) {
    take_one_thread(true);
    pool_for(pool, tasks_for(m, BLOCK) * tasks_for(n, BLOCK), multiply_block, &(Products){m, n, length, a, b, out});
    take_one_thread(false);
}

int dense_factor(int rows, int columns, double *matrix, int *pivot, double tiny) {
    int ignored;
    take_one_thread(true);
    blas.getrf(&rows, &columns, matrix, &rows, pivot, &ignored);
    take_one_thread(false);
    for (int j = 0; j < columns; j++)
        if (!(fabs(matrix[(int64_t)j * rows + j]) > tiny))
            return j;
    return -1;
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
