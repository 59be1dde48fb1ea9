/* The outcomes of a policy, a block of states at a time, as DO_RECORD would keep them. */
#ifndef BELLMAN_DRAWING_H
#define BELLMAN_DRAWING_H

#include "solver/expr/interpreter.h"
#include "solver/solve/lottery.h"

enum { MOST_DRAWING_TASKS = 64 };

/* Call drawing_close whatever the status. */
typedef struct {
    const LotterySource *source;
    Arena arena;
    Closure closure;
    Pool *pool;
    Interpreter *interpreter;   /* one for each thread */
    bool *barred;               /* by state, or NULL if none is */
    int32_t slots, lanes, each; /* `each` rows make a task, and are recorded `lanes` at a time */
    int tasks;                  /* of a round */
    int64_t first, rows;        /* the round's first; all */
} Drawing;

Status drawing_open(Drawing *drawing, const LotterySource *source);
void drawing_close(Drawing *drawing);
/* Room for the outcomes of so many blocks, one after another. */
Status drawing_room(Drawing *drawing, int64_t blocks, Future *future);
/* Records the block of n rows from `first` on, with its slots `lanes` apart. */
void drawing_record(const Drawing *drawing, int worker, int64_t first, int n, Future future);

#endif
