#include "api/solver.h"

#include "solver/base/cgroup.h"
#include "solver/base/host.h"

static Status share_machine(bellman_solver *solver, int place, int processes, int cores) {
    if (place < 0 || place >= processes)
        return FAIL(&solver->log, BAD_INPUT, "a process's place must be from 0 to %d, but is %d", processes - 1, place);
    solver->share.place = place;
    solver->share.others = processes - 1;
    if (solver->threads)
        return OK;
    double quota = ceil((ceil(cgroup_cores()) - place) / processes); /* the first places take the remainder */
    return (Status)bellman_set_option(solver, "threads",
                                      word_number(fmax(1, fmin(fmin(cores, quota), host_cores()))).s);
}

bellman_status bellman_share_machine(bellman_solver *solver, int place, int processes, int cores) {
    API_CALL(solver, share_machine(solver, place, processes, cores));
}

/* The number of cards that the processes take in turn. */
static int cards_in_use(const MachineShare *share) {
    return share->card_named || !share->others ? 1 : (int)fmax(1, gpu_count());
}

Status share_open_gpu(bellman_solver *solver, Log *log) {
    if (solver->gpu)
        return OK;
    pool_start(solver_pool(solver)); /* while CUDA starts */
    return gpu_open(&solver->gpu, solver->gpu_ordinal + solver->share.place % cards_in_use(&solver->share), log);
}

/* Half of the memory is left for runs larger than those sampled, though a process's only run may take all of it. */
static double runs_in(double bytes, double each, int place, int processes) {
    return fmax(floor(bytes / 2 / processes / each), !place || (place + 1) * each <= bytes);
}

Status share_runs(bellman_solver *solver, double host_bytes, double device_bytes, double *runs) {
    int place = solver->share.place, others = solver->share.others;
    /* A ulimit is each process's own. */
    *runs = fmin(runs_in(host_available_bytes(), host_bytes, 0, 1),
                 runs_in(host_common_bytes(), host_bytes, place, others + 1));
    if (solver->account.on_gpu) {
        int cards = cards_in_use(&solver->share), on_card = (others - place % cards) / cards + 1;
        double free_bytes;
        TRY(gpu_free_bytes(solver->gpu, &free_bytes, &solver->log));
        *runs = fmin(*runs, runs_in(free_bytes, device_bytes, place / cards, on_card));
    }
    if (*runs < 1)
        log_warning(&solver->log, "process %d of the %d on its machine stays idle: the memory holds too few runs",
                    place + 1, others + 1);
    return OK;
}
