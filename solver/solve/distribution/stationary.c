/* Each closed class is solved by itself: by elimination where that is cheap, and otherwise by an iteration in which
 * all such classes move together. That is the one of relaxation.h and, if that crawls, the one of correction.h. */
#include "solver/solve/distribution/stationary.h"

#include "solver/model/markov.h"
#include "solver/solve/distribution/correction.h"
#include "solver/solve/distribution/relaxation.h"
#include "solver/solve/distribution/start.h"
#include "solver/solve/simulation/philox.h"

#include <string.h>

/* An iteration crawls if WINDOW cycles gain less than one digit, and is expected to take about LIKELY_PERIODS. */
enum { WINDOW = 6, LIKELY_PERIODS = 240, MOST_PERIODS = 1 << 16, PLAIN_SUM = 16 };
static const double ALWAYS_CHEAP = 1e6, AMPLE_LUMPING = 1e7, LONGEST_CYCLE = 2e10, ROUNDING = 1e-14;

Effort effort_first(const Links *links) {
    const GridShape *shape = &links->work.shape;
    double period = (16.0 + shock_nodes(shape)) * (double)state_count(shape);
    return (Effort){links->backend->periods_a_cycle, fmin(4 * period, AMPLE_LUMPING + period),
                    LIKELY_PERIODS * period + ALWAYS_CHEAP, 0};
}

bool effort_raise(Effort *effort) {
    if (effort->coarse > LONGEST_CYCLE && effort->raises >= 2)
        return false;
    effort->periods = (int)least(3 * (int64_t)effort->periods, MOST_PERIODS);
    effort->coarse *= 4;
    effort->exact *= 4;
    effort->raises++;
    return true;
}

/* A class that is being iterated on. */
typedef struct {
    Correction correction;
    CellLayout layout;
} Unsolved;

typedef struct {
    Stationary *stationary;
    const Instance *instance;
    Effort effort;
    int64_t *member, *start;      /* class c is member[start[c]..start[c + 1]) */
    double *marginal;             /* of the shocks */
    Text unsolved;                /* a growing array of Unsolved */
    double *mass, *other, *moved; /* two iterates, in which each unsolved class has mass 1, and one moved on */
    int64_t cycles;
    Relaxation relaxation;
    bool relaxes;
} ClassSolve;

static Unsolved *unsolved_at(const ClassSolve *job, size_t i) { return (Unsolved *)job->unsolved.data + i; }
static size_t unsolved_count(const ClassSolve *job) { return job->unsolved.length / sizeof(Unsolved); }

static Status list_members(ClassSolve *job) {
    const Classes *classes = &job->stationary->classes;
    NEW(&job->stationary->arena, job->start, (int64_t)classes->count + 1, job->instance->log);
    for (int64_t state = 0; state < job->instance->count; state++)
        if (classes->recurrent[state])
            job->start[classes->fate[state]]++;
    for (int32_t c = 0; c < classes->count; c++)
        job->start[c + 1] += job->start[c];
    NEW(&job->stationary->arena, job->member, job->start[classes->count], job->instance->log);
    for (int64_t state = job->instance->count - 1; state >= 0; state--)
        if (classes->recurrent[state])
            job->member[--job->start[classes->fate[state]]] = state;
    return OK;
}

/* Scales a class to mass 1, with each shock node at its own long-run mass: the slowest modes are often the shocks'.
 * Where agents leave, that is not known. */
static void fit_marginal(const ClassSolve *job, const int64_t *state, int64_t states, double *mass) {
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

static Status solve_exactly(ClassSolve *job, Lumping *lumping) {
    double *mass;
    NEW(&lumping->arena, mass, lumping->groups, job->instance->log);
    TRY(lumping_solve(lumping));
    lumping_masses(lumping, mass);
    for (int64_t i = 0; i < lumping->states; i++)
        job->stationary->mass[lumping->state[i]] = mass[lumping->move[lumping->move_of[i]].group];
    return OK;
}

/* Solves the class if the effort runs to that, and otherwise lumps it. Each class has its share of the effort. Other
 * orders of the states are tried only once an iteration has crawled. */
static Status take_on(ClassSolve *job, Unsolved *unsolved, bool *solved) {
    Lumping *lumping = &unsolved->correction.lumping;
    double part = (double)lumping->states / (double)job->start[job->stationary->classes.count];
    double budget = part * job->effort.exact + ALWAYS_CHEAP;
    *solved = false;
    if (job->relaxes && job->stationary->hasty)
        return OK;
    if (job->effort.raises < 2)
        TRY(lumping_build_exact(lumping, budget, job->effort.raises, &unsolved->layout));
    else
        TRY(lumping_build(lumping, &unsolved->layout));
    *solved = lumping_fits(lumping, budget);
    if (!*solved)
        return job->relaxes ? OK : correction_open(&unsolved->correction, unsolved->layout, part * job->effort.coarse);
    Status status = solve_exactly(job, lumping);
    arena_free(&lumping->arena);
    return status;
}

/* In a class on one point of the grids, only the shocks move. */
static Status take_on_class(ClassSolve *job, int32_t c) {
    const int64_t *state = job->member + job->start[c], states = job->start[c + 1] - job->start[c];
    bool renewed = job->stationary->classes.renewed, solved = !renewed;
    for (int64_t i = 1; i < states && solved; i++)
        solved = (state[i] - state[0]) % job->instance->nx == 0;
    if (solved) {
        for (int64_t i = 0; i < states; i++)
            job->stationary->mass[state[i]] = 1;
        fit_marginal(job, state, states, job->stationary->mass);
        return OK;
    }
    Unsolved unsolved = {.correction = {.lumping = {&job->stationary->policy, state, states, .open = renewed}}};
    Status status = take_on(job, &unsolved, &solved);
    if (status == OK && !solved)
        text_append(&job->unsolved, (const char *)&unsolved, sizeof unsolved);
    if (status != OK || job->unsolved.failed)
        arena_free(&unsolved.correction.lumping.arena);
    return job->unsolved.failed ? OUT_OF_MEMORY(job->instance->log) : status;
}

static Status take_on_again(ClassSolve *job) {
    for (size_t i = unsolved_count(job); i--;) {
        Unsolved *unsolved = unsolved_at(job, i);
        const Lumping *lumping = &unsolved->correction.lumping;
        bool solved;
        TRY(take_on(job, unsolved, &solved));
        if (!solved)
            continue;
        for (int64_t k = 0; k < lumping->states; k++)
            job->mass[lumping->state[k]] = job->other[lumping->state[k]] = 0;
        *unsolved = *unsolved_at(job, unsolved_count(job) - 1);
        text_truncate(&job->unsolved, job->unsolved.length - sizeof *unsolved);
    }
    return OK;
}

static Status stop_relaxing(ClassSolve *job) {
    job->relaxes = false, job->stationary->crawled = true;
    arena_free(&job->relaxation.arena);
    return take_on_again(job);
}

/* From the start that was given, or else from a rough one that gives any part of a class a share of its own. */
static void start_iterate(ClassSolve *job, double *mass, bool rough) {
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

/* Goes on until the error is down to `goal`, or the iteration crawls. The second start's error is its gap to the first.
 */
static Status iterate(ClassSolve *job, double *mass, double goal, double *error) {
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

/* Parts of a class may exchange mass too rarely for any change to show it, and lie too mixed for cells to part them.
 * Then the answer depends on the start, which a second one reveals. */
static Status converge(ClassSolve *job, double *error) {
    Stationary *stationary = job->stationary;
    NEW(&stationary->arena, job->mass, job->instance->count, job->instance->log);
    NEW(&stationary->arena, job->other, job->instance->count, job->instance->log);
    NEW(&stationary->arena, job->moved, job->instance->count, job->instance->log);
    start_iterate(job, job->mass, false);
    if (job->relaxes)
        TRY(relaxation_open(&job->relaxation, &stationary->policy, &stationary->classes));
    if (job->relaxes && !job->relaxation.calls)
        TRY(stop_relaxing(job));
    for (bool second_begun = false; unsolved_count(job);) {
        TRY(iterate(job, job->mass, stationary->slack * PROMISED_ERROR / 20, error));
        bool settled = *error <= stationary->slack * PROMISED_ERROR / 20;
        if (settled && stationary->confirm) {
            if (!second_begun)
                start_iterate(job, job->other, true);
            second_begun = true;
            TRY(iterate(job, job->other, PROMISED_ERROR, error));
            settled = *error <= PROMISED_ERROR;
            stationary->start_mattered |= !settled && *error < INFINITY;
        }
        if (settled || (!job->relaxes && !effort_raise(&job->effort)))
            return OK;
        TRY(job->relaxes ? stop_relaxing(job) : take_on_again(job));
    }
    *error = 0;
    return OK;
}

static Status solve_classes(ClassSolve *job) {
    Stationary *stationary = job->stationary;
    double *share, iteration_error = 0;
    NEW(&stationary->arena, share, stationary->classes.count, job->instance->log);
    NEW(&stationary->arena, job->marginal, job->instance->nz, job->instance->log);
    TRY(shock_masses(stationary->links->period->instance, job->marginal));
    TRY(absorb(stationary, share, &stationary->error));
    TRY(list_members(job));
    for (int32_t c = 0; c < stationary->classes.count; c++) {
        TRY(take_on_class(job, c));
        if (c % 4096 == 4095)
            TRY(monitor_poll(stationary->policy.monitor));
    }
    if (unsolved_count(job))
        TRY(converge(job, &iteration_error));
    stationary->error += iteration_error;
    for (int64_t i = 0; i < job->start[stationary->classes.count]; i++) {
        int64_t state = job->member[i];
        stationary->mass[state] += job->mass ? job->mass[state] : 0;
        stationary->mass[state] *= share[stationary->classes.fate[state]];
    }
    markov_normalise(job->instance->count, stationary->mass);
    return OK;
}

Status stationary_link(Stationary *stationary) {
    const Flows *flows = &stationary->flows;
    if (stationary->linked)
        return OK;
    stationary->linked = true;
    return flows->lottery ? links_set_lottery(stationary->links, flows->lottery, flows->entrants)
                          : links_set_policy(stationary->links, flows->next);
}

Status stationary_solve(Stationary *stationary) {
    const Period *period = stationary->links->period;
    ClassSolve job = {stationary, period->instance, .effort = effort_first(stationary->links),
                      .relaxes = !stationary->crawled && relaxation_pays(period->instance)};
    TRY(find_closed_classes(job.instance, &stationary->flows, &stationary->arena, &stationary->classes));
    TRY(monitor_poll(period->monitor));
    TRY(policy_open(&stationary->policy, job.instance, &stationary->flows, period->monitor));
    Status status = solve_classes(&job);
    for (size_t i = 0; i < unsolved_count(&job); i++)
        arena_free(&unsolved_at(&job, i)->correction.lumping.arena);
    text_free(&job.unsolved);
    arena_free(&job.relaxation.arena);
    return status;
}

void stationary_free(Stationary *stationary) {
    arena_free(&stationary->policy.arena);
    arena_free(&stationary->arena);
}
