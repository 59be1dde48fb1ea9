/* The CPU's inner loops, of which simd/ has a copy for each instruction set. */
#ifndef BELLMAN_LOOPS_H
#define BELLMAN_LOOPS_H

#include "solver/expr/interpreter.h"
#include "solver/kernel/optimise.h"
#include "solver/kernel/search.h"

/* By state, no more than the reward falls from the policy's action to the one below it, and to the one above. */
typedef struct {
    float down, up;
} Drop;

/* Each takes at most LANES consecutive states, or windows of the pass. */
typedef struct {
    /* `rewarded` says that the workspace holds the policy's rewards, in double precision. `drop` may be NULL. */
    void (*climb)(const Workspace *work, Interpreter *interpreter, int64_t first, int n, bool rewarded, Drop *drop,
                  double *reduced);
    /* The same again, with the drops that it left. It takes any number of states. */
    void (*reclimb)(const Workspace *work, Interpreter *interpreter, int64_t first, int n, Drop *drop, double *reduced);
    void (*search_all)(const Workspace *work, Interpreter *interpreter, int64_t first, int n, double *reduced);
    void (*scan)(const Workspace *work, const Pass *pass, Interpreter *interpreter, int64_t first, int n,
                 double *reduced);
    /* DO_RECORD. The arrays that it writes, and the policy, start at state `origin`, and slots lie `pitch` apart.
     * `state`, unless it is NULL, names the n states instead. */
    void (*record)(const Workspace *work, Interpreter *interpreter, const void *w, int64_t first, const int32_t *state,
                   int n, int64_t origin, int64_t pitch);
    /* Each state's best objective and action within each option. Both are [option][lane], and `option` is by action. */
    void (*search_options)(const Workspace *work, Interpreter *interpreter, int64_t first, int n, const int32_t *option,
                           double *best, double *action, double *reduced);
    /* The objective of the workspace's policy, which starts at the first of these states. */
    void (*weigh)(const Workspace *work, Interpreter *interpreter, int64_t first, const int32_t *state, int n,
                  double *objective);
    /* `choosers` is room for one in each lane. */
    void (*optimise)(const Workspace *work, Interpreter *interpreter, Chooser *choosers, int64_t first, int n,
                     double *reduced);
    /* For a GPU: the workspace's roofs over one block of states. It must be one that is_bounded. */
    void (*roofs)(const Workspace *work, Interpreter *interpreter, int64_t block, Roof *roof);
} SearchLoops;

enum { LONGEST_BOUNDED = 256, FEWEST_BOUNDED = 192, TINY_LINE = 8 };

/* How many states in a row lie along the last axis that is not tiny; 0 if that is too short. Bounds over lanes that
 * span much of a grid are too loose to pay. */
static inline int32_t bounded_line(const GridShape *shape) {
    int32_t states = 1, x = shape->states - 1;
    for (; x > 0 && shape->size[STATE + x] <= TINY_LINE / states; x--)
        states *= shape->size[STATE + x];
    return shape->size[STATE + x] >= FEWEST_BOUNDED ? states * shape->size[STATE + x] : 0;
}

static inline bool is_bounded(const Workspace *work, const Program *reward) {
    return work->search.bounded && !looks_ahead(work) && bounded_line(&work->shape) &&
           reward->steps <= LONGEST_BOUNDED && reward->result >= reward->action;
}

/* A block of columns, all shock rows deep, passes through two buffers of nz * width numbers. */
typedef struct {
    const Workspace *work;
    Operation operation;
    void *buffer;
    int32_t first, count, width; /* width is count rounded up to a multiple of TILE_UNIT */
    double *reduced;
} Tile;

enum { TILE_UNIT = 32 };

static inline bool outgrows_cache(const GridShape *shape) { return state_count(shape) > 1 << 19; }

typedef struct {
    void (*product[2])(const Tile *tile); /* in double precision, and in single */
    /* DO_INFLOW, or the lottery's operations, at n states of one shock node. They start a slice. */
    void (*link)(const Workspace *work, int code, const double *in, int32_t z, int32_t first, int n, double *out);
    /* Takes at most SUM_CHUNK states. */
    void (*combine)(const Workspace *work, Operation operation, int64_t first, int n, double *sums);
    void (*mix)(const Workspace *work, int64_t first, int n);
    void (*compare)(const Workspace *work, int64_t first, int n, double *sums);
} AlgebraLoops;

#endif
