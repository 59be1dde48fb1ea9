#include "solver/solve/path/expected.h"

#include "solver/base/host.h"
#include "solver/base/quad.h"
#include "solver/solve/following.h"
#include "solver/solve/simulation/philox.h"

#include <string.h>

static const double FIT = 1e-5; /* of an output's probe */

typedef struct {
    Expected *expected;
    Engine *rest;
    Output *output;
    int outputs;
    Arena scratch;
    Links links;
    Lottery lottery;
    double *probe;  /* each state's mass, times a draw around 0 */
    double *series; /* [output][k]: the probe's product with E(k), which tells whether a sample will do */
    double *moving[2];
} Foreseeing;

static double *vector_of(const Foreseeing *job, int output, int sample) {
    return job->expected->vector + ((int64_t)output * job->expected->sampling.count + sample) * date_points(job->rest);
}

/* Whoever is carried takes the place of an entrant. */
static void allow_for_entrants(const Engine *rest, double *expected) {
    int64_t count = rest->instance.horizon || !field_given(rest->model->survival) ? 0 : rest->instance.count;
    double mean = 0;
    for (int64_t state = 0; state < count; state++)
        mean += rest->solution.entrants[state] * expected[state];
    for (int64_t state = 0; state < count; state++)
        expected[state] -= mean;
}

static Status begin(Foreseeing *job) {
    Expected *expected = job->expected;
    int64_t vectors = (int64_t)job->outputs * expected->sampling.count;
    arena_free(&expected->arena);
    TRY(host_require(8 * (double)date_points(job->rest) * (double)vectors, "the Jacobian", job->rest->log));
    NEW_SOON(job->rest->backend->pool, &expected->arena, expected->vector, date_points(job->rest) * vectors,
             job->rest->log);
    for (int o = 0; o < job->outputs; o++) {
        TRY(date_weigh(job->rest, job->output[o].node, vector_of(job, o, 0), &job->output[o].unit));
        allow_for_entrants(job->rest, vector_of(job, o, 0));
    }
    return links_open_near(&job->links, &job->rest->period, false, &job->scratch);
}

static Status take_link(Foreseeing *job, int t) {
    TRY(following_find(job->rest, t, true, 0, &job->lottery));
    lottery_drop_leavers(&job->lottery);
    return following_load(job->rest, &job->links, t, &job->lottery);
}

/* Each age's link takes the next age's E(k - 1) back to its own E(k). */
static Status follow_ages(Foreseeing *job) {
    const Solution *solution = &job->rest->solution;
    int64_t count = job->rest->instance.count;
    TRY(begin(job));
    for (int t = solution->periods - 2; t >= 0; t--) {
        if (solution->alive && !(solution->alive[t] > 0))
            continue;
        TRY(take_link(job, t));
        for (int o = 0; o < job->outputs; o++)
            for (int k = 1; k < job->expected->sampling.periods && t + k < solution->periods; k++)
                TRY(links_follow(&job->links, vector_of(job, o, k - 1) + (t + 1) * count,
                                 vector_of(job, o, k) + t * count));
    }
    instance_set_period(&job->rest->instance, 0);
    return OK;
}

static Status follow_periods(Foreseeing *job) {
    const Sampling *sampling = &job->expected->sampling;
    TRY(begin(job));
    TRY(take_link(job, 0));
    for (int o = 0; o < job->outputs; o++) {
        double *series = job->series + (int64_t)o * sampling->periods, *last = vector_of(job, o, 0);
        *series = dot(job->probe, last, job->rest->instance.count);
        for (int k = 1, sample = 1; k < sampling->periods; k++) {
            double *next = k == sampling->period[sample] ? vector_of(job, o, sample++) : job->moving[k % 2];
            TRY(links_follow(&job->links, last, next));
            allow_for_entrants(job->rest, last = next);
            series[k] = dot(job->probe, next, job->rest->instance.count);
        }
    }
    return OK;
}

static bool all_fit(const Foreseeing *job) {
    const Sampling *sampling = &job->expected->sampling;
    bool fit = true;
    for (int o = 0; o < job->outputs && fit; o++)
        fit = sampling_fits(sampling, job->series + (int64_t)o * sampling->periods, FIT);
    return fit;
}

static Status follow_sparsely(Foreseeing *job) {
    Sampling *sampling = &job->expected->sampling;
    const Engine *rest = job->rest;
    NEW(&job->scratch, job->probe, rest->instance.count, rest->log);
    for (int k = 0; k < 2; k++)
        NEW(&job->scratch, job->moving[k], rest->instance.count, rest->log);
    NEW(&job->scratch, job->series, (int64_t)job->outputs * sampling->periods, rest->log);
    for (int64_t state = 0; state < rest->instance.count; state++)
        job->probe[state] = rest->solution.mass[state] * (philox_uniform(0, state, 0, 0) - 0.5);
    sampling_space(sampling, sampling->periods, false);
    TRY(follow_periods(job));
    if (all_fit(job))
        return OK;
    sampling_space(sampling, sampling->periods, job->expected->swings = true);
    return follow_periods(job);
}

Status expected_find(Expected *expected, Engine *rest, Output *output, int outputs, Sampling sampling) {
    Foreseeing job = {expected, rest, output, .outputs = outputs};
    expected->sampling = sampling;
    sampling_space(&expected->sampling, sampling.periods, true);
    Status status = rest->instance.horizon ? follow_ages(&job) : follow_sparsely(&job);
    lottery_free(&job.lottery);
    arena_free(&job.scratch);
    return status;
}

void expected_series(const Expected *expected, int output, const double *mass, int64_t points, double *series) {
    const Sampling *sampling = &expected->sampling;
    const double *vector = expected->vector + (int64_t)output * sampling->count * points;
    for (int sample = 0; sample < sampling->count; sample++)
        series[sampling->period[sample]] = dot(vector + sample * points, mass, points);
    sampling_fill(sampling, series, 1);
}
