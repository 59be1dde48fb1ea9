#include "solver/solve/distribution/cohort.h"

#include "solver/solve/distribution/start.h"
#include "solver/solve/footprint.h"
#include "solver/solve/links.h"

enum { MASS = ARRAY_VECTOR, SCATTERED };
_Static_assert((int)MOST_MEANS <= (int)MOST_SUMS, "the scratch array has room for so many sums");

typedef struct {
    Engine *engine;
    Links links;
    Closure closure;
    Arena scratch, numbers;
} Following;

/* A lottery has to be kept clear of doom, which the host does. */
bool cohort_stays(const Engine *engine) {
    return engine->solution.held && !engine->solution.doomed && engine->plan->means.count &&
           instance_outcomes(&engine->instance) <= MOST_COHORT_OUTCOMES;
}

static Status lay_out(Following *job) {
    Engine *engine = job->engine;
    Backend *backend = engine->backend;
    Workspace *work = &job->links.work;
    Cohort *cohort = &work->cohort;
    TRY(links_open(&job->links, &engine->period, LINK_VECTORS, true, &job->scratch));
    work->next = engine->period.work.next, work->choice = engine->period.work.choice;
    *cohort = engine->period.work.cohort;
    cohort->means = engine->plan->means.count;
    TRY(backend->operations->hold(backend, STORE_LOTTERY, (size_t)cohort_bytes(&engine->instance, cohort->means),
                                  (void **)&cohort->term));
    cohort->mean = cohort->term + cohort->means * cohort->states;
    int32_t slots = (int32_t)instance_outcomes(&engine->instance);
    double *weight = cohort->mean + (int64_t)cohort->means * engine->instance.horizon;
    work->future = (Future){.exists = true,
                            .stale = true,
                            .outcomes = slots,
                            .slots = slots,
                            .target = (int32_t *)(weight + slots * cohort->states),
                            .weight = weight};
    return OK;
}

static Status take_up_age(Following *job, int t) {
    Engine *engine = job->engine;
    Backend *backend = engine->backend;
    instance_set_period(&engine->instance, t);
    TRY(links_age(&job->links));
    if (!t || !closure_age(&job->closure, &engine->period.environment)) {
        arena_free(&job->numbers);
        TRY(closure_bind(&job->closure, &job->numbers, &engine->period.environment, engine->plan->means.goal));
        TRY(backend->operations->load(backend, job->closure.program, &job->links.work));
    }
    return backend->operations->set(backend, &job->closure);
}

/* Ages that share their numbers share a script. */
static Status follow_ages(Following *job) {
    Engine *engine = job->engine;
    const int periods = engine->instance.horizon;
    bool ages = engine->plan->means.ages;
    for (int s = 0; s < engine->model->shocks; s++)
        ages |= engine->instance.chain[s].ages;
    const Routine age = {5,
                         {{DO_RECORD, .in = MASS},
                          {DO_WEIGH, .in = MASS},
                          {DO_SCATTER, .in = MASS, .out = SCATTERED},
                          {DO_SPREAD, .in = SCATTERED, .out = MASS},
                          {.code = DO_AGE}}};
    for (int t = 0, alike = ages ? 1 : periods; t < periods; t += alike) {
        TRY(take_up_age(job, t));
        job->links.script = (Script){0};
        script_add(&job->links.script, age, alike);
        TRY(links_run(&job->links));
        TRY(monitor_poll(&engine->monitor));
    }
    return OK;
}

/* All have the same chance to survive, so it leaves the means as they are, for as long as anyone does. */
static Status keep_means(Engine *engine, const double *mean) {
    const Means *means = &engine->plan->means;
    Solution *solution = &engine->solution;
    const int periods = solution->periods;
    NEW(&solution->arena, solution->aggregate, (int64_t)engine->model->aggregates * periods, engine->log);
    NEW(&solution->arena, solution->alive, periods, engine->log);
    for (int64_t i = 0; i < (int64_t)engine->model->aggregates * periods; i++)
        solution->aggregate[i] = NAN;
    double alive = 1;
    for (int t = 0; t < periods && alive > 0; t++) {
        solution->alive[t] = alive;
        for (int k = 0; k < means->count; k++)
            solution->aggregate[(int64_t)means->aggregate[k] * periods + t] = mean[(int64_t)t * means->count + k];
        if (field_given(engine->model->survival))
            instance_set_period(&engine->instance, t);
        alive *= instance_value(&engine->instance, engine->model->survival, 1);
    }
    solution->mass_residual = 0;
    return OK;
}

static Status average(Following *job) {
    Engine *engine = job->engine;
    const int64_t count = (int64_t)engine->plan->means.count * engine->instance.horizon;
    double *mass, *mean;
    NEW(&job->scratch, mass, engine->instance.count, engine->log);
    NEW(&job->scratch, mean, count, engine->log);
    TRY(lay_out(job));
    const double *held = job->links.work.cohort.mean;
    TRY(initial_masses(&engine->instance, mass));
    TRY(links_put(&job->links, 0, mass));
    TRY(follow_ages(job));
    TRY(backend_get(engine->backend, mean, held, (size_t)count * sizeof *mean));
    return keep_means(engine, mean);
}

Status cohort_average(Engine *engine) {
    Following job = {.engine = engine};
    Status status = average(&job);
    arena_free(&job.numbers);
    arena_free(&job.scratch);
    return status;
}
