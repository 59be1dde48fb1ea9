#ifndef BELLMAN_API_SWEEP_H
#define BELLMAN_API_SWEEP_H

#include "api/solver.h"
#include "config/points.h"
#include "output/sweep/journal.h"

#include <pthread.h>
#include <stdatomic.h>

struct bellman_sweep {
    bellman_solver *solver;
    Arena arena;
    bool loaded, from_table, resume;
    const char *output, *csv;
    Points points;
    struct Estimating *estimating; /* in their place, if the runs come in the rounds of an estimation */
    SweepShape shape;
    Layout layout;
    Journal journal;
    double states, run_bytes, run_host_bytes; /* of a typical run */
    bool complete;                            /* the result file already holds every run */
    pthread_mutex_t mutex;                    /* for the book-keeping below */
    Log book_log;
    Status book_status;
    void *record;
    int64_t cursor, stored;
    double start;
    atomic_bool cancelled;
    _Atomic double last_report;
};

/* Reports progress, at most every few hundredths of a second. False once the sweep is cancelled. */
bool sweep_keep_going(bellman_sweep *sweep);
Status sweep_work(bellman_sweep *sweep, const bellman_exchange *exchange);
void sweep_override(const bellman_sweep *sweep, int64_t run, double *override);

/* estimate.c. The first takes the options that only an estimation has. */
Status estimate_set_option(bellman_sweep *sweep, const char *name, const char *value);
/* Loads the model, and lays out a record. The first round is empty. */
Status estimate_plan(bellman_sweep *sweep, Instance *typical, Hash *settings);
/* On resuming where there is a result and no journal. */
Status estimate_may_replace(bellman_sweep *sweep, Reader *reader);
void estimate_override(const bellman_sweep *sweep, int64_t run, double *override);
/* Takes a whole record in, unless it is of other values than its run now has. */
bool estimate_note(bellman_sweep *sweep, const void *record);
bellman_progress estimate_progress(const bellman_sweep *sweep);
Status estimate_next_round(bellman_sweep *sweep, const double **round, int64_t *length);
Status estimate_finish(bellman_sweep *sweep);
void estimate_free(bellman_sweep *sweep);

#endif
