/* The start of a path. What a sum of responses misses is of the second order in the deviations, so it lies in the early
 * dates, and brief passes, through those alone, remove most of it. One of them may also end the search. */
#include "solver/solve/anderson.h"
#include "solver/solve/path/path.h"

#include <string.h>

static const double WIDEST_SHARE = 0.7; /* of the dates; a longer pass had better be whole */
/* A pass leaves out the dates whose deviations are under a share of the largest, and so misses a few hundredths of that
 * share of the second order. The first pass measures that order; later ones may miss less than the goal. */
static const double FIRST_SHARE = 0.02, GOALS_OF_SHARE = 5;
/* A pass that is to be the last leaves out this share of what the one before did, so it measures the sum's error on
 * deviations that are far larger than any that it leaves. The step after it is taken to miss as small a share, but no
 * less than some times what the step before did. */
static const double LAST_SHARE = 0.02, SAFETY = 10;
static const double LEAST_GAIN = 0.5;
enum { MOST_BRIEF_PASSES = 12, MOST_LAST_PASSES = 2 };

typedef struct {
    Path *path;
    int rows;
    Anderson anderson;
    double *image, *best;
    double *before; /* what the pass before added to the sum */
    bool found;
} Prediction;

static void step(Prediction *job) {
    Path *path = job->path;
    memcpy(job->best, path->unknown, (size_t)job->rows * sizeof(double));
    system_solve(&path->system, path->residual, job->image);
    for (int row = 0; row < job->rows; row++)
        job->image[row] = path->unknown[row] - job->image[row];
    anderson_step(&job->anderson, path->unknown, job->image);
    path_set_unknowns(path);
}

/* The most by which the last two passes differ in what they add to the sum, in an output's unit. */
static double measure_news(Prediction *job) {
    const Responses *responses = &job->path->responses;
    const int64_t dates = job->path->timeline.dates;
    double news = 0;
    for (const Output *output = responses->output; output < responses->output + responses->outputs; output++)
        for (int64_t at = output->node->index * dates; at < (output->node->index + 1) * dates; at++) {
            double own = fabs(responses->missed[at] - job->before[at]) / output->unit;
            news = own <= news || isnan(news) ? news : own, job->before[at] = responses->missed[at];
        }
    return news;
}

/* The last step is too short to need a pass. */
static Status finish(Prediction *job) {
    Path *path = job->path;
    const int searched = path->searched;
    path->searched = 0;
    TRY(path_pass(path, path->timeline.dates));
    path->searched = searched;
    job->found = path->error <= path_goal(path);
    return job->found ? path_fill_dates(path) : OK;
}

static int dates_to_search(Path *path, double share, bool last) {
    Responses *responses = &path->responses;
    const Timeline *timeline = &path->timeline;
    int faded = last ? (int)greatest(responses_faded(responses, timeline, path->searched, LAST_SHARE, 1),
                                     responses_unfelt(responses, timeline))
                     : responses_faded(responses, timeline, 0, share, 1);
    return (int)greatest(faded, timeline->leads + 2);
}

/* A pass that fails or gains too little is undone. */
static Status descend(Prediction *job) {
    Path *path = job->path;
    const double goal = path_goal(path);
    double share = FIRST_SHARE;
    const bool finishes = path->responses.purpose == TO_FINISH;
    bool near = false;
    memcpy(job->best, path->unknown, (size_t)job->rows * sizeof(double));
    for (int pass = 0, lasts = 0; pass < MOST_BRIEF_PASSES && lasts < MOST_LAST_PASSES; pass++) {
        lasts += near;
        const double before = path->error;
        path->searched = dates_to_search(path, share, near);
        if (path->searched + path->timeline.lags > WIDEST_SHARE * path->timeline.dates)
            break;
        Status status = path_pass(path, path->timeline.dates);
        if (status == CANCELLED || status == MACHINE_FAULT)
            return status;
        if (status != OK || !(path->error < fmax(LEAST_GAIN * before, goal))) {
            log_forget_errors(path->timeline.log);
            memcpy(path->unknown, job->best, (size_t)job->rows * sizeof(double));
            break;
        }
        const double gain = fmin(path->error / before, 1), left = fmax(LAST_SHARE, SAFETY * gain);
        const double news = measure_news(job);
        step(job);
        if (near && LAST_SHARE * news <= goal && fmin(left, 1) * path->error <= goal)
            return finish(job);
        near |= (finishes ? fmin(left, 1) : 1) * gain * path->error < goal;
        if (near && !finishes)
            break;
        share = fmin(share, GOALS_OF_SHARE * goal / path->error);
    }
    return OK;
}

static Status predict(Prediction *job, Arena *scratch) {
    Path *path = job->path;
    const Timeline *timeline = &path->timeline;
    NEW(scratch, job->image, job->rows, timeline->log);
    NEW(scratch, job->best, job->rows, timeline->log);
    NEW(scratch, job->before, (int64_t)timeline->model->aggregates * timeline->dates, timeline->log);
    TRY(anderson_open(&job->anderson, job->rows, MOST_DEPTH, scratch, timeline->log));
    path->searched = 0;
    TRY(path_pass(path, timeline->dates));
    path->first_error = fmax(path->first_error, path->error);
    step(job);
    job->anderson.steps = 0;
    return descend(job);
}

Status path_predict(Path *path) {
    Arena scratch = {0};
    Prediction job = {path, .rows = path->system.unknowns * path->timeline.dates};
    Status status = predict(&job, &scratch);
    path->searched = job.found && status == OK ? path->searched : path->timeline.dates;
    arena_free(&scratch);
    return status;
}
