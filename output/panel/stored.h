/* An economy loaded from a result, and checked so that agents can move through it without further checks. */
#ifndef BELLMAN_STORED_H
#define BELLMAN_STORED_H

#include "output/view/space.h"
#include "solver/solve/simulation/economy.h"

typedef struct {
    Reader reader;
    Arena arena;
    Space space;
    Economy economy;
    int64_t points;         /* in the periods that were loaded */
    double *grid[MAX_RANK]; /* of each shock and state */
    const Column **column;  /* of each variable */
    const char *origin;     /* says where agents start */
    bool arbitrary_start;   /* it is nothing that the model asked for */
} StoredEconomy;

/* Loads the first `periods` of a horizon. Call stored_free whatever the status. */
Status stored_load(StoredEconomy *stored, const char *path, int64_t periods, Log *log);
void stored_free(StoredEconomy *stored);
/* Fills the economy's `start` with weights and names their origin. Part of stored_load. */
Status stored_weigh_start(StoredEconomy *stored);

#endif
