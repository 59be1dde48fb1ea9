/* The CPU's inner loops. The files in simd/ are compiled once for each instruction set, and one is picked at run time.
 */
#ifndef BELLMAN_ISA_H
#define BELLMAN_ISA_H

#include "solver/expr/machine.h"
#include "solver/kernel/search.h"
#include "solver/proof/survey.h"

/* A block of columns, all shock rows deep, passes through two buffers of nz * width numbers. */
typedef struct {
    const Job *job;
    const void *from;
    void *to, *buffer;
    int32_t first, count, width; /* width is count rounded up to TILE_UNIT or more */
    double *tally;               /* NULL if nothing is to be measured */
} Tile;

enum { TILE_UNIT = 32 };

typedef struct Isa {
    const char *name;
    void (*steps)(Machine *machine, int from, int to, int n);
    void (*survey)(const double *values, const int32_t *at, int n, Survey *survey);
    /* Each takes at most LANES consecutive states, or windows of the pass. */
    void (*climb)(const Job *job, Machine *machine, int64_t first, int n, double *tally);
    void (*search_all)(const Job *job, Machine *machine, int64_t first, int n, double *tally);
    void (*scan)(const Job *job, const Pass *pass, Machine *machine, int64_t first, int n, double *tally);
    void (*expect[2])(const Tile *tile); /* in double precision, and in single */
    void (*push)(const Tile *tile);
    /* Each takes at most SUM_CHUNK states. */
    void (*combine)(const Masses *masses, int64_t count, int64_t first, int n);
    void (*dots)(const Masses *masses, int64_t count, int64_t first, int n, double *sums);
} Isa;

const Isa *isa_best(void);

#endif
