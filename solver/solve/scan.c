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
} Scanner;

static const Found NOTHING = {INFINITY, -INFINITY, -1};

static void scan_task(void *context, int64_t task, int worker) {
    Scanner *scanner = context;
    Found found = NOTHING;
    int64_t place = (scanner->done + task) * scanner->each, left = scanner->terms;
    int64_t end = least((place + scanner->each) * scanner->terms, scanner->lattice.points);
    double sum = 0;
    for (int64_t first = place * scanner->terms; first < end; first += LANES) {
        int n = (int)least(LANES, end - first);
        const double *values = interpreter_run(lattice_seek(&scanner->lattice, worker, first, n), n);
        for (int i = 0; i < n; i++) {
            sum += values[i];
            if (--left)
                continue;
            found.low = sum < found.low ? sum : found.low;
            found.high = larger(sum, found.high);
            found.first = sum > 0 && found.first < 0 ? place : found.first;
            place++, left = scanner->terms, sum = 0;
        }
    }
    scanner->found[task] = found;
}

static Status scan_rounds(Period *period, Scanner *scanner, bool until_found, Found *found) {
    int64_t tasks = tasks_for(scanner->lattice.points / scanner->terms, scanner->each);
    for (; scanner->done < tasks && !(until_found && found->first >= 0); scanner->done += TASKS_A_ROUND) {
        int64_t round = least(TASKS_A_ROUND, tasks - scanner->done);
        if (scanner->done)
            TRY(monitor_poll(period->monitor));
        pool_for(period->environment.pool, round, scan_task, scanner);
        for (const Found *part = scanner->found; part < scanner->found + round; part++)
            *found = (Found){fmin(found->low, part->low), fmax(found->high, part->high),
                             found->first < 0 ? part->first : found->first};
    }
    return OK;
}

static Status scan(Period *period, int node, bool summed, Found *found) {
    Environment *environment = &period->environment;
    Uses uses = environment->graph->node[node].uses;
    Scanner scanner = {.terms = summed ? (int64_t)environment_points(environment, uses & USES_AHEAD) : 1};
    scanner.each = scanner.terms < LATTICE_TASK ? LATTICE_TASK / scanner.terms : 1;
    *found = NOTHING;
    Status status = lattice_open(&scanner.lattice, environment, (Goal){node, NO_NODE, COMPILE_EXACT, NULL}, uses, -1);
    if (status == OK)
        status = scan_rounds(period, &scanner, !summed, found);
    lattice_close(&scanner.lattice);
    return status;
}

Status scan_for(Period *period, int condition, int32_t *at, bool *found) {
    Found result;
    TRY(scan(period, condition, false, &result));
    if ((*found = result.first >= 0))
        place_variables(period->instance->size, period->environment.graph->node[condition].uses, result.first, at);
    return OK;
}

Status scan_sums(Period *period, int node, double *low, double *high) {
    Found result;
    TRY(scan(period, node, true, &result));
    *low = result.low, *high = result.high;
    return OK;
}
