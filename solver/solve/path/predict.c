/* The start of a path. What a sum of responses misses is of the second order in the deviations, so it lies in the early
 * dates, and passes through those alone remove most of it. No result rests on them: a whole pass always follows. */
#include "solver/solve/anderson.h"
#include "solver/solve/path/path.h"

#include <string.h>

static const double WIDEST_SHARE = 0.7; /* of the dates; a longer pass had better be whole, which may end the search */
/* A pass leaves out the dates whose deviations are under a share of the largest, and so misses a few hundredths of that
 * share of the second order. The first pass measures that order; later ones may miss less than the goal. */
static const double FIRST_SHARE = 0.02, GOALS_OF_SHARE = 5;
static const double LEAST_GAIN = 0.5;
enum { MOST_BRIEF_PASSES = 12 };

typedef struct {
    Path *path;
    int rows;
    Anderson anderson;
    double *image, *best;
} Prediction;

static void step(Prediction *job) {
    Path *path = job->path;
    system_solve(&path->system, path->residual, job->image);
    for (int row = 0; row < job->rows; row++)
        job->image[row] = path->unknown[row] - job->image[row];
    anderson_step(&job->anderson, path->unknown, job->image);
}

/* A pass that fails or gains too little is undone. */
static Status pass_briefly(Prediction *job) {
    Path *path = job->path;
    const Timeline *timeline = &path->timeline;
    const size_t bytes = (size_t)job->rows * sizeof(double);
    double share = FIRST_SHARE;
    memcpy(job->best, path->unknown, bytes);
    for (int pass = 0; pass < MOST_BRIEF_PASSES; pass++) {
        double before = path->error;
        path_set_unknowns(path);
        path->searched = (int)greatest(responses_faded(&path->responses, timeline, share), 1);
        if (path->searched + timeline->lags > WIDEST_SHARE * timeline->dates)
            break;
        Status status = path_pass(path, timeline->dates);
        if (status == CANCELLED || status == MACHINE_FAULT)
            return status;
        if (status != OK || !(path->error < LEAST_GAIN * before)) {
            log_forget_errors(timeline->log);
            memcpy(path->unknown, job->best, bytes);
            break;
        }
        memcpy(job->best, path->unknown, bytes);
        step(job);
        if (path->error * (path->error / before) < path_goal(path))
            break;
        share = fmin(share, GOALS_OF_SHARE * path_goal(path) / path->error);
    }
    return OK;
}

static Status predict(Prediction *job, Arena *scratch) {
    Path *path = job->path;
    Log *log = path->timeline.log;
    NEW(scratch, job->image, job->rows, log);
    NEW(scratch, job->best, job->rows, log);
    TRY(anderson_open(&job->anderson, job->rows, MOST_DEPTH, scratch, log));
    path->searched = 0;
    TRY(path_pass(path, path->timeline.dates));
    path->first_error = fmax(path->first_error, path->error);
    step(job);
    job->anderson.steps = 0;
    return pass_briefly(job);
}

Status path_predict(Path *path) {
    Arena scratch = {0};
    Prediction job = {path, .rows = path->system.unknowns * path->timeline.dates};
    Status status = predict(&job, &scratch);
    path->searched = path->timeline.dates;
    arena_free(&scratch);
    return status;
}
