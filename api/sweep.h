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

#endif
