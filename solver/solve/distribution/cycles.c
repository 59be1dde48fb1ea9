#include "solver/solve/distribution/cycles.h"

#include "solver/model/markov.h"
#include "solver/solve/simulation/philox.h"

enum { WINDOW = 6, PLAIN_SUM = 16 }; /* an iteration crawls if WINDOW cycles gain less than one digit */
static const double ROUNDING = 1e-14;

void fit_marginal(const ClassSolve *job, const int64_t *state, int64_t states, double *mass) {
    const int64_t nx = job->instance->nx;
    const bool renewed = job->stationary->classes.renewed;
    double total = 0;
    for (int64_t i = 0, first = 0; first < states; first = i) {
        int64_t z = state[first] / nx;
        Total row = {0, 0};
        while (i < states && state[i] < (z + 1) * nx) {
            double part = 0;
            for (int64_t end = least(i + PLAIN_SUM, states); i < end && state[i] < (z + 1) * nx; i++)
                part += mass[state[i]] = larger(mass[state[i]], LEAST_MASS);
            total_add(&row, part);
        }
        double wanted = renewed ? row.sum : fmax(job->marginal[z], 1e-250), factor = wanted / row.sum;
        for (int64_t k = first; k < i; k++)
            mass[state[k]] *= factor;
        total += wanted;
    }
    for (int64_t i = 0; i < states && fabs(total - 1) > ROUNDING / 10; i++)
        mass[state[i]] /= total;
}

void cycles_start(ClassSolve *job, double *mass, bool rough) {
    const double *given = job->stationary->start;
    for (size_t i = 0; i < unsolved_count(job); i++) {
        const Lumping *lumping = &unsolved_at(job, i)->correction.lumping;
        for (const int64_t *state = lumping->state; state < lumping->state + lumping->states; state++) {
            double draw = rough ? philox_uniform(0, *state, 0, 0) : 0;
            mass[*state] = (rough ? draw * draw * draw * draw : given ? given[*state] : 0) + 1e-30;
        }
        fit_marginal(job, lumping->state, lumping->states, mass);
    }
}

/* The mean of two periods in a row has no swing of period two. As many enter in each as leave in the first, which
 * spares the back end a sum. Gives the largest change in a class. */
static Status move_and_correct(ClassSolve *job, double *mass, double *change) {
    Links *links = job->stationary->links;
    bool renewed = job->stationary->classes.renewed;
    TRY(stationary_link(job->stationary));
    TRY(links_put(links, 0, mass));
    links->work.shift = renewed ? lottery_leavers(job->stationary->flows.lottery, mass) : 0;
    links->work.combination = (Combination){3, {0, 0.5, 0.5}};
    links_push(links, 0, 1, job->effort.periods);
    links_combine(links, 0, false);
    TRY(links_run(links));
    TRY(links_get(links, 0, job->moved));
    if (renewed)
        markov_normalise(job->instance->count, job->moved);
    *change = 0;
    job->work += cycle_work(links, job->effort);
    for (size_t i = 0; i < unsolved_count(job); i++) {
        double own;
        TRY(correction_apply(&unsolved_at(job, i)->correction, job->moved, mass, &own));
        *change = own <= *change ? *change : own;
    }
    return OK;
}

/* Gives the change in all classes together. */
static double relax(ClassSolve *job, double *mass) {
    relaxation_sweep(&job->relaxation, mass, job->moved);
    for (size_t i = 0; i < unsolved_count(job); i++) {
        const Lumping *lumping = &unsolved_at(job, i)->correction.lumping;
        fit_marginal(job, lumping->state, lumping->states, job->moved);
    }
    return relaxation_mix(&job->relaxation, job->moved, mass);
}

static Status cycle(ClassSolve *job, double *mass, double *change) {
    Monitor *monitor = job->stationary->links->period->monitor;
    if (job->relaxes)
        *change = relax(job, mass);
    else
        TRY(move_and_correct(job, mass, change));
    monitor->progress = (Progress){"distribution", ++job->cycles, *change, NAN, NULL};
    return monitor_poll(monitor);
}

static double gap_between_starts(const ClassSolve *job) {
    double widest = 0;
    for (size_t i = 0; i < unsolved_count(job); i++) {
        const Lumping *lumping = &unsolved_at(job, i)->correction.lumping;
        double gap = 0;
        for (const int64_t *state = lumping->state; state < lumping->state + lumping->states; state++)
            gap += fabs(job->mass[*state] - job->other[*state]);
        widest = gap <= widest ? widest : gap;
    }
    return widest;
}

/* The changes still to come, if they shrink as the last few did. */
static Status estimate_error(const ClassSolve *job, const double *change, int cycles, double *error) {
    int back = (int)least(cycles, WINDOW / 2);
    double last = change[cycles % (WINDOW + 1)];
    double rate = back ? pow(last / change[(cycles - back) % (WINDOW + 1)], 1.0 / back) : 1;
    *error = last <= ROUNDING ? last : rate < 1 ? last / (1 - rate) : INFINITY;
    for (size_t i = 0; i < unsolved_count(job) && *error < PROMISED_ERROR; i++) {
        double doubt;
        TRY(correction_doubt(&unsolved_at(job, i)->correction, &doubt));
        *error = fmax(*error, doubt / 10);
    }
    return OK;
}

Status cycles_run(ClassSolve *job, double *mass, double goal, double *error) {
    double change[WINDOW + 1];
    for (size_t i = 0; i < unsolved_count(job); i++)
        correction_forget(&unsolved_at(job, i)->correction);
    job->relaxation.anderson.steps = 0;
    for (int cycles = 0;; cycles++) {
        double *last = &change[cycles % (WINDOW + 1)];
        TRY(cycle(job, mass, last));
        if (mass == job->other)
            *error = *last < 1e3 * goal ? gap_between_starts(job) : INFINITY;
        else
            TRY(estimate_error(job, change, cycles, error));
        if (*error <= goal || (cycles >= WINDOW && !(*last < change[(cycles + 1) % (WINDOW + 1)] / 10)))
            return OK;
    }
}
