/* Each closed class is solved by itself: by elimination where that is cheap, and otherwise by an iteration in which
 * all such classes move together. That is the one of relaxation.h and, if that crawls, the one of correction.h. */
#include "solver/solve/distribution/stationary.h"

#include "solver/model/markov.h"
#include "solver/solve/distribution/cycles.h"
#include "solver/solve/distribution/start.h"

#include <string.h>

enum { LIKELY_PERIODS = 240, MOST_PERIODS = 1 << 16 }; /* of a whole iteration; of one cycle */
static const double ALWAYS_CHEAP = 1e6, AMPLE_LUMPING = 1e7, LONGEST_CYCLE = 2e10;
/* What periods cost on a card, with their copies, beside their work on the host; and the least that they do. */
static const double CARD_SHARE = 0.125, CARD_TRIP = 3e6;
static const double WARM_SHARE = 0.8; /* of the work from one start, if that is the last distribution */

static double period_work(const Links *links) {
    return (16.0 + shock_nodes(&links->work.shape)) * (double)state_count(&links->work.shape);
}

double cycle_work(const Links *links, Effort effort) {
    const double periods = effort.periods * period_work(links);
    return effort.coarse + (backend_is_host(links->backend) ? periods : CARD_SHARE * periods + CARD_TRIP);
}

Effort effort_first(const Links *links) {
    double period = period_work(links);
    return (Effort){links->backend->periods_a_cycle, fmin(8 * period, AMPLE_LUMPING + period),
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
    Precedent *precedent = part == 1 && !job->effort.raises ? job->stationary->precedent : NULL;
    *solved = false;
    if (job->effort.raises < 2)
        TRY(lumping_build_exact(lumping, budget, precedent ? &precedent->dearer : NULL, job->effort.raises,
                                &unsolved->layout));
    else
        TRY(lumping_build(lumping, &unsolved->layout));
    *solved = lumping_fits(lumping, budget);
    int *halvings = precedent ? precedent->halvings : NULL;
    if (!*solved)
        return job->relaxes
                   ? OK
                   : correction_open(&unsolved->correction, unsolved->layout, part * job->effort.coarse, halvings);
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

/* The next way to try, after one has crawled. It gives false if there is none. */
static bool escalate(ClassSolve *job) {
    if (!job->relaxes)
        return effort_raise(&job->effort);
    job->relaxes = false, job->stationary->precedent->crawled = true;
    arena_free(&job->relaxation.arena);
    return true;
}

static void add_iterate(const ClassSolve *job, double *mass) {
    for (int64_t state = 0; state < job->instance->count && job->mass; state++)
        mass[state] += job->mass[state];
}

/* The second start may only have been slow. */
static bool start_mattered(const ClassSolve *job) {
    double gap = 0;
    for (int64_t state = 0; state < job->instance->count && job->doubted; state++)
        gap += fabs(job->stationary->mass[state] - job->doubted[state]);
    return gap > PROMISED_ERROR;
}

/* Parts of a class may exchange mass too rarely for any change to show it, and lie too mixed for cells to part them.
 * Then the answer depends on the start, which a second one reveals. */
static Status converge(ClassSolve *job, double *error) {
    Stationary *stationary = job->stationary;
    NEW(&stationary->arena, job->mass, job->instance->count, job->instance->log);
    NEW(&stationary->arena, job->other, job->instance->count, job->instance->log);
    NEW(&stationary->arena, job->moved, job->instance->count, job->instance->log);
    cycles_start(job, job->mass, false);
    if (job->relaxes)
        TRY(relaxation_open(&job->relaxation, &stationary->policy, &stationary->classes));
    if (job->relaxes && !job->relaxation.calls && escalate(job))
        TRY(take_on_again(job));
    for (bool second_begun = false; unsolved_count(job);) {
        TRY(cycles_run(job, job->mass, stationary->slack * PROMISED_ERROR / ESTIMATE_MARGIN, error));
        bool settled = *error <= stationary->slack * PROMISED_ERROR / ESTIMATE_MARGIN;
        if (settled && stationary->confirm) {
            if (!second_begun)
                cycles_start(job, job->other, true);
            second_begun = true;
            TRY(cycles_run(job, job->other, PROMISED_ERROR, error));
            settled = *error <= PROMISED_ERROR;
            if (!settled && !job->doubted) {
                NEW(&stationary->arena, job->doubted, job->instance->count, job->instance->log);
                add_iterate(job, memcpy(job->doubted, stationary->mass, (size_t)job->instance->count * sizeof(double)));
            }
        }
        if (settled || !escalate(job))
            return OK;
        TRY(take_on_again(job));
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
    if (job->work > 0 && !stationary->confirm)
        stationary->precedent->work = job->work;
    stationary->error += iteration_error;
    add_iterate(job, stationary->mass);
    stationary->start_mattered = start_mattered(job);
    for (int64_t i = 0; i < job->start[stationary->classes.count]; i++) {
        int64_t state = job->member[i];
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
    ClassSolve job = {stationary, period->instance, .effort = effort_first(stationary->links)};
    if (stationary->precedent->work > 0) /* from one start, where a confirmation takes two */
        job.effort.exact = (stationary->confirm ? 2 : WARM_SHARE) * stationary->precedent->work;
    job.relaxes =
        !stationary->precedent->crawled && relaxation_pays(job.instance, backend_is_host(stationary->links->backend));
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
