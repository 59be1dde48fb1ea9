/* An economy loaded from a result, and checked so that agents can move through it without further checks. */
#ifndef BELLMAN_STORED_H
#define BELLMAN_STORED_H

#include "output/panel/rebuilt.h"
#include "solver/solve/engine.h"
#include "solver/solve/lottery.h"
#include "solver/solve/simulation/panel.h"

typedef struct {
    Reader reader;
    Arena arena;
    Space space;
    Economy economy;
    Rebuilt rebuilt;  /* only where the result's arrays do not tell all */
    Engine *engine;   /* under taste shocks: the model, solved again */
    Lottery *lottery; /* of each period, where the economy has one */
    int lotteries;
    int64_t points;         /* in the periods that were loaded */
    double *grid[MAX_RANK]; /* of each shock and state */
    const Column **column;  /* of each variable */
    const char *origin;     /* says where agents start */
    bool arbitrary_start;   /* it is nothing that the model asked for */
} StoredEconomy;

/* Loads as much of a horizon as is to be simulated. Call stored_free whatever the status. */
Status stored_load(StoredEconomy *stored, const char *path, const Simulation *simulation, Log *log);
void stored_free(StoredEconomy *stored);
/* ---- Parts of stored_load ---- */

/* Gives false unless the weights are probabilities, to rounding. */
bool stored_accumulate(double *weights, int64_t count);
/* Adds `step` times each index of a dataset to `flat`, or makes that NO_POLICY. */
Status stored_add_indices(StoredEconomy *stored, const Column *column, int64_t size, int64_t step, int32_t *flat);
/* The lotteries of the rebuilt model under the stored policy, and its entrants. */
Status stored_load_motion(StoredEconomy *stored, const Simulation *simulation);
/* Part of that under taste shocks, where the variables that follow the policy go by option. */
Status stored_load_options(StoredEconomy *stored, const Simulation *simulation);
Status stored_add_lottery(StoredEconomy *stored, const int32_t *next, int t); /* the one just built */
Status stored_weigh_initial(StoredEconomy *stored, double *mass);
/* Fills the economy's `start` with weights and names their origin. */
Status stored_weigh_start(StoredEconomy *stored);

#endif
