#include "solver/expr/lattice.h"

#include <string.h>

Status lattice_open(Lattice *lattice, const Instance *instance, Pool *pool, int node, Uses over, int fastest,
                    Compilation how) {
    *lattice = (Lattice){.points = (int64_t)instance_points(instance, over)};
    for (int v = 0; v < VARIABLES; v++)
        if (over & USES(v) && v != fastest && instance->size[v] > 1)
            lattice->variable[lattice->count++] = v;
    if (fastest >= 0)
        lattice->variable[lattice->count++] = fastest;
    TRY(program_compile(&lattice->program, &lattice->arena, instance, pool, node, NO_NODE, how));
    int workers = lattice->points > LATTICE_TASK ? pool_size(pool) : 1;
    return machine_create(&lattice->machine, workers, &lattice->arena, &lattice->program, instance->log);
}

void lattice_close(Lattice *lattice) { arena_free(&lattice->arena); }

Machine *lattice_seek(const Lattice *lattice, int worker, int64_t first, int n) {
    Machine *machine = &lattice->machine[worker];
    int64_t period = 1; /* how many points pass before this variable moves */
    for (int d = lattice->count - 1; d >= 0; d--) {
        int32_t size = lattice->program.size[lattice->variable[d]], *at = machine->at[lattice->variable[d]];
        int32_t index = (int32_t)(first / period % size);
        int64_t left = period == 1 ? size - index : period - first % period;
        for (int done = 0; done < n;) {
            int run = (int)least(left, n - done), rise = period == 1;
            for (int i = 0; i < run; i++)
                at[done + i] = index + rise * i;
            done += run;
            index = rise || index + 1 == size ? 0 : index + 1;
            left = rise ? size : period;
        }
        period *= size;
    }
    return machine;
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
        const double *values = machine_run(lattice_seek(filling->lattice, worker, first, n), n);
        memcpy(filling->values + first, values, (size_t)n * sizeof *values);
    }
}

Status lattice_tabulate(const Instance *instance, Pool *pool, int node, Uses over, Compilation how, double *values) {
    Lattice lattice;
    Status status = lattice_open(&lattice, instance, pool, node, over, -1, how);
    if (status == OK)
        pool_for(pool, tasks_for(lattice.points, LATTICE_TASK), fill_task, &(Filling){&lattice, values});
    lattice_close(&lattice);
    return status;
}
