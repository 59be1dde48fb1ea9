/* A program with its numbers. Making one compiles nothing that was compiled before. */
#ifndef BELLMAN_CLOSURE_H
#define BELLMAN_CLOSURE_H

#include "solver/expr/program.h"
#include "solver/expr/shelf.h"

/* Every program compiled for one graph. Threads may share it. */
typedef struct Programs {
    pthread_mutex_t mutex;
    Arena arena;
    struct Compiled *_Atomic *of_node; /* lists that only grow, at their heads, so that reading takes no lock */
    int count;
    Shelf tables;
} Programs;

Status programs_open(Programs *programs, const Graph *graph, Log *log);
void programs_close(Programs *programs);

enum { HELD_TABLE = -1 }; /* the edition of a table that lies in a back end's own memory */

typedef struct {
    const Program *program;
    double *constant;
    const double **table;
    int64_t *table_count;
    int64_t *edition;   /* of a table that holds a forecast: it is never 0, and changes when that does */
    const Shelf *shelf; /* where some tables may be */
    int32_t size[VARIABLES];
    bool aged; /* only its constants have changed since it was bound */
} Closure;

static inline size_t closure_table_bytes(const Closure *closure, int t) {
    return (size_t)closure->table_count[t] * sizeof(double);
}

/* NULL unless it is at hand. */
static inline const Hash *closure_table_hash(const Closure *closure, int t) {
    const ShelfLabel *label = shelf_label(closure->shelf, closure->table[t], closure->table_count[t]);
    return label ? &label->hash : NULL;
}

/* The values of a variable, or of a term that has been tabulated for the present age; otherwise NULL. */
const double *known_table(const Environment *environment, int node);
/* The tables belong to the environment, and those that depend on the age last until it is bound at another. */
Status closure_bind(Closure *closure, Arena *arena, Environment *environment, Goal goal);
/* Takes up the environment's present age and gives true, unless that needs other tables or another program. */
bool closure_age(Closure *closure, const Environment *environment);

#endif
