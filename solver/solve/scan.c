#include "solver/solve/scan.h"

#include "solver/expr/lattice.h"

enum { TASKS_A_ROUND = 256 };

typedef struct {
    double low, high;
    int64_t first; /* the first sum above 0, or -1 */
} Found;

typedef struct {
    Lattice lattice;
    int64_t terms, each, done; /* in a sum; sums in a task; tasks before this round */
    Found found[TASKS_A_ROUND];
} ScanJob;

static const Found NOTHING = {INFINITY, -INFINITY, -1};

static void scan_task(void *context, int64_t task, int worker) {
    ScanJob *job = context;
    Found found = NOTHING;
    int64_t place = (job->done + task) * job->each, left = job->terms;
    int64_t end = least((place + job->each) * job->terms, job->lattice.points);
    double sum = 0;
    for (int64_t first = place * job->terms; first < end; first += LANES) {
        int n = (int)least(LANES, end - first);
        const double *values = interpreter_run(lattice_seek(&job->lattice, worker, first, n), n);
        for (int i = 0; i < n; i++) {
            sum += values[i];
            if (--left)
                continue;
            found.low = sum < found.low ? sum : found.low;
            found.high = larger(sum, found.high);
            found.first = sum > 0 && found.first < 0 ? place : found.first;
            place++, left = job->terms, sum = 0;
        }
    }
    job->found[task] = found;
}

static Status scan_rounds(Period *period, ScanJob *job, bool until_found, Found *found) {
    int64_t tasks = tasks_for(job->lattice.points / job->terms, job->each);
    for (; job->done < tasks && !(until_found && found->first >= 0); job->done += TASKS_A_ROUND) {
        int64_t round = least(TASKS_A_ROUND, tasks - job->done);
        if (job->done)
            TRY(monitor_poll(period->monitor));
        pool_for(period->environment.pool, round, scan_task, job);
        for (const Found *part = job->found; part < job->found + round; part++)
            *found = (Found){fmin(found->low, part->low), fmax(found->high, part->high),
                             found->first < 0 ? part->first : found->first};
    }
    return OK;
}

static Status scan(Period *period, int node, bool summed, bool until_found, Found *found) {
    Environment *environment = &period->environment;
    Uses uses = environment->graph->node[node].uses;
    ScanJob job = {.terms = summed ? (int64_t)environment_points(environment, uses & USES_AHEAD) : 1};
    job.each = job.terms < LATTICE_TASK ? LATTICE_TASK / job.terms : 1;
    *found = NOTHING;
    Status status = lattice_open(&job.lattice, environment, (Goal){node, NO_NODE, COMPILE_EXACT, NULL}, uses, -1);
    if (status == OK)
        status = scan_rounds(period, &job, until_found, found);
    lattice_close(&job.lattice);
    return status;
}

Status scan_for(Period *period, int condition, int32_t *at, bool *found) {
    Found result;
    TRY(scan(period, condition, false, true, &result));
    if ((*found = result.first >= 0))
        place_variables(period->instance->size, period->environment.graph->node[condition].uses, result.first, at);
    return OK;
}

Status scan_range(Period *period, int node, bool summed, double *low, double *high) {
    Found result;
    TRY(scan(period, node, summed, false, &result));
    *low = result.low, *high = result.high;
    return OK;
}
