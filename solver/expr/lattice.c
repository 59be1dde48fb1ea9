#include "solver/expr/lattice.h"

#include <string.h>

static void lay_patterns(Lattice *lattice) {
    for (int64_t d = lattice->count - 1, fast = 0, period = 1; d >= 0 && period < SHORTEST_RUN; d--, fast++) {
        int32_t size = lattice->closure.size[lattice->variable[d]], index = 0;
        for (int64_t i = 0, stay = period; i < LANES + SHORTEST_RUN; i++) {
            lattice->pattern[fast][i] = index;
            if (!--stay)
                stay = period, index = index + 1 == size ? 0 : index + 1;
        }
        period *= size;
    }
}

static Status open_for_tasks(Lattice *lattice, Environment *environment, Goal goal, Uses over, int fastest, int each) {
    *lattice = (Lattice){.points = (int64_t)environment_points(environment, over)};
    for (Uses left = over & USES_VARIABLES; left; left &= left - 1)
        if (__builtin_ctzll(left) != fastest && environment->size[__builtin_ctzll(left)] > 1)
            lattice->variable[lattice->count++] = __builtin_ctzll(left);
    if (fastest >= 0)
        lattice->variable[lattice->count++] = fastest;
    TRY(closure_bind(&lattice->closure, &lattice->arena, environment, goal));
    lay_patterns(lattice);
    int workers = lattice->points > each ? pool_size(environment->pool) : 1;
    TRY(interpreter_create_over(&lattice->interpreter, workers, &lattice->arena, lattice->closure.program, over,
                                environment->log));
    interpreter_set(lattice->interpreter, workers, &lattice->closure);
    for (int v = CHOICE; v < VARIABLES; v++)
        for (int i = 0; i < workers * LANES && environment->draw[v]; i++)
            lattice->interpreter[i / LANES].at[v][i % LANES] = environment->draw[v];
    for (int i = 0; i < workers * LANES && environment->graph->node[goal.node].uses & USES_CUT; i++) {
        lattice->cut[i % LANES] = environment->cut;
        lattice->interpreter[i / LANES].input[INPUT_CUT] = lattice->cut;
    }
    return OK;
}

Status lattice_open(Lattice *lattice, Environment *environment, Goal goal, Uses over, int fastest) {
    return open_for_tasks(lattice, environment, goal, over, fastest, LATTICE_TASK);
}

void lattice_close(Lattice *lattice) { arena_free(&lattice->arena); }

Interpreter *lattice_seek(const Lattice *lattice, int worker, int64_t first, int n) {
    Interpreter *interpreter = &lattice->interpreter[worker];
    int64_t period = 1; /* how many points pass before this variable moves */
    for (int d = lattice->count - 1, fast = 0; d >= 0; d--, fast++) {
        int32_t size = lattice->closure.size[lattice->variable[d]];
        int32_t *restrict at = interpreter->at[lattice->variable[d]];
        int32_t index = (int32_t)(first / period % size);
        if (period < SHORTEST_RUN) {
            const int32_t *restrict pattern = lattice->pattern[fast] + first % period, back = index - size;
            for (int i = 0; i < n; i++)
                at[i] = pattern[i] + back + (pattern[i] + back < 0 ? size : 0);
        }
        for (int64_t done = 0, left = period - first % period; done < n && period >= SHORTEST_RUN; left = period) {
            for (int64_t end = least(done + left, n); done < end; done++)
                at[done] = index;
            index = index + 1 == size ? 0 : index + 1;
        }
        period *= size;
    }
    return interpreter;
}

enum { FILL_TASK = LATTICE_TASK / 4 }; /* what is worth a table is costly */

typedef struct {
    const Lattice *lattice;
    double *values;
} Filling;

static void fill_task(void *context, int64_t task, int worker) {
    const Filling *filling = context;
    int64_t end = least((task + 1) * FILL_TASK, filling->lattice->points);
    for (int64_t first = task * FILL_TASK; first < end; first += LANES) {
        int n = (int)least(LANES, end - first);
        const double *values = interpreter_run(lattice_seek(filling->lattice, worker, first, n), n);
        memcpy(filling->values + first, values, (size_t)n * sizeof *values);
    }
}

Status lattice_tabulate(Environment *environment, int node, Uses over, Compilation how, double *values) {
    Lattice lattice;
    Status status = open_for_tasks(&lattice, environment, (Goal){node, NO_NODE, how, NULL}, over, -1, FILL_TASK);
    if (status == OK)
        pool_for(environment->pool, tasks_for(lattice.points, FILL_TASK), fill_task, &(Filling){&lattice, values});
    lattice_close(&lattice);
    return status;
}
