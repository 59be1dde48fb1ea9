#include "solver/expr/lattice.h"

#include <string.h>

Status lattice_open(Lattice *lattice, Environment *environment, Goal goal, Uses over, int fastest) {
    *lattice = (Lattice){.points = (int64_t)environment_points(environment, over)};
    for (int v = 0; v < VARIABLES; v++)
        if (over & USES(v) && v != fastest && environment->size[v] > 1)
            lattice->variable[lattice->count++] = v;
    if (fastest >= 0)
        lattice->variable[lattice->count++] = fastest;
    TRY(closure_bind(&lattice->closure, &lattice->arena, environment, goal));
    int workers = lattice->points > LATTICE_TASK ? pool_size(environment->pool) : 1;
    TRY(interpreter_create(&lattice->interpreter, workers, &lattice->arena, lattice->closure.program,
                           environment->log));
    interpreter_set(lattice->interpreter, workers, &lattice->closure);
    for (int v = TOMORROW; v < VARIABLES; v++)
        for (int i = 0; i < workers * LANES && environment->draw[v]; i++)
            lattice->interpreter[i / LANES].at[v][i % LANES] = environment->draw[v];
    for (int i = 0; i < workers * LANES && environment->graph->node[goal.node].uses & USES_CUT; i++) {
        lattice->cut[i % LANES] = environment->cut;
        lattice->interpreter[i / LANES].input[INPUT_CUT] = lattice->cut;
    }
    return OK;
}

void lattice_close(Lattice *lattice) { arena_free(&lattice->arena); }

Interpreter *lattice_seek(const Lattice *lattice, int worker, int64_t first, int n) {
    enum { SHORTEST_RUN = 8 }; /* that is worth filling in vectors */
    Interpreter *interpreter = &lattice->interpreter[worker];
    int64_t period = 1; /* how many points pass before this variable moves */
    for (int d = lattice->count - 1; d >= 0; d--) {
        int32_t size = lattice->closure.size[lattice->variable[d]], *at = interpreter->at[lattice->variable[d]];
        int32_t index = (int32_t)(first / period % size);
        int64_t left = period == 1 ? size - index : period - first % period;
        bool brief = (period == 1 ? size : period) < SHORTEST_RUN;
        for (int64_t i = 0, stay = period - first % period; i < n && brief; i++) {
            at[i] = index;
            if (!--stay)
                stay = period, index = index + 1 == size ? 0 : index + 1;
        }
        for (int done = 0; done < n && !brief;) {
            int run = (int)least(left, n - done), rise = period == 1;
            for (int i = 0; i < run; i++)
                at[done + i] = index + rise * i;
            done += run;
            index = rise || index + 1 == size ? 0 : index + 1;
            left = rise ? size : period;
        }
        period *= size;
    }
    return interpreter;
}

typedef struct {
    const Lattice *lattice;
    double *values;
} Filling;

static void fill_task(void *context, int64_t task, int worker) {
    const Filling *filling = context;
    int64_t end = least((task + 1) * LATTICE_TASK, filling->lattice->points);
    for (int64_t first = task * LATTICE_TASK; first < end; first += LANES) {
        int n = (int)least(LANES, end - first);
        const double *values = interpreter_run(lattice_seek(filling->lattice, worker, first, n), n);
        memcpy(filling->values + first, values, (size_t)n * sizeof *values);
    }
}

Status lattice_tabulate(Environment *environment, int node, Uses over, Compilation how, double *values) {
    Lattice lattice;
    Status status = lattice_open(&lattice, environment, (Goal){node, NO_NODE, how, NULL}, over, -1);
    if (status == OK)
        pool_for(environment->pool, tasks_for(lattice.points, LATTICE_TASK), fill_task, &(Filling){&lattice, values});
    lattice_close(&lattice);
    return status;
}
