#ifndef BELLMAN_API_SWEEP_H
#define BELLMAN_API_SWEEP_H

#include "api/solver.h"
#include "config/points.h"
#include "output/sweep/journal.h"

#include <pthread.h>
#include <stdatomic.h>

/* Where the runs come from, and what becomes of them. */
typedef struct {
    Status (*set_option)(bellman_sweep *sweep, const char *name, const char *value);
    /* Gives the shape, the layout of a record, the journal's plan and a typical run. */
    Status (*plan)(bellman_sweep *sweep, Instance *typical);
    /* On resuming where there is a result and no journal. */
    Status (*meet_result)(bellman_sweep *sweep, Reader *reader);
    void (*override)(const bellman_sweep *sweep, int64_t run, double *override);
    /* Takes a whole record in, unless it is of other values than its run now has. */
    bool (*note)(bellman_sweep *sweep, const void *record);
    bellman_progress (*progress)(const bellman_sweep *sweep);
    Status (*finish)(bellman_sweep *sweep);
} SweepKind;

extern const SweepKind SWEEP_OF_POINTS;

struct bellman_sweep {
    bellman_solver *solver;
    const SweepKind *kind;
    Arena arena;
    bool loaded, from_table, resume;
    bool needs_journal; /* even if no result is to be written */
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
/* Adds the model, and the options that a result depends on. */
Hash sweep_hash_settings(const bellman_sweep *sweep, Hash seed);
static inline int64_t sweep_done(const bellman_sweep *sweep) { return sweep->stored + sweep->solver->account.resumed; }

/* These two do nothing to a sweep of points. */
Status estimate_next_round(bellman_sweep *sweep, const double **round, int64_t *length);
void estimate_free(bellman_sweep *sweep);

#endif
