/* What the files of api/ share. */
#ifndef BELLMAN_API_SOLVER_H
#define BELLMAN_API_SOLVER_H

#include "api/accuracy.h"
#include "api/bellman.h"
#include "api/share.h"
#include "config/config.h"
#include "gpu/gpu.h"
#include "output/layout.h"
#include "output/reader.h"

#include <locale.h>

typedef enum { BACKEND_AUTO, BACKEND_CPU, BACKEND_GPU } BackendChoice;

/* What the last solve or sweep reports beyond its datasets. */
typedef struct {
    const char *kind; /* of the result, as in Heading */
    bool on_gpu;
    double solve_seconds;
    GpuCounters gpu;
    bool is_sweep, is_estimate;
    Word fingerprint; /* of an estimate's input and options */
    int64_t runs, failed, resumed;
} Account;

/* The model is loaded again only when more than a number has changed. */
typedef struct {
    bool possible, distribution; /* the second as the model was loaded */
    double *override;            /* the numbers set since, as for instance_check */
    Text warnings;               /* of loading */
} Reuse;

struct bellman_solver {
    Log log;
    Text text;
    Config *config;
    bool from_distribution; /* the model came from a result that had one */
    Options options;
    BackendChoice choice;
    bool distribution;
    int threads, gpu_ordinal;
    MachineShare share;
    Text init;
    bellman_progress_callback *callback;
    void *callback_context;
    Pool *pool;
    Gpu *gpu;
    Backend *backend;
    bool backend_is_gpu;
    Hash structure; /* of the model, once a back end is chosen */
    char cpu_name[128];
    Model model;
    Plan plan;
    Reuse reuse;
    /* These belong to the last solve. */
    Text model_json, result_warnings;
    Engine engine;
    Layout layout;
    Reader file; /* in place of that, a result that has been opened, if it has a path */
    Account account;
    Accuracy accuracy;
};

/* Every public function that can fail runs between these: they clear the log, and read and print numbers as C does. */
locale_t api_enter(bellman_solver *solver);
bellman_status api_leave(bellman_solver *solver, locale_t outer, Status status);

#define API_CALL(solver, call)                                                                                         \
    locale_t outer = api_enter(solver);                                                                                \
    return api_leave(solver, outer, call)

/* Drops the last result, and loads and plans the model. With `check_ranges` it may keep the last one instead, so give
 * instances `reuse.override`. */
Status solver_load_model(bellman_solver *solver, bool check_ranges);
Status solver_load_estimation(bellman_solver *solver, bool check_ranges); /* with "estimate" and "targets" */
Status solver_need_model(bellman_solver *solver);
/* After loading: gives the engine a back end and its options, and times a job on it. */
typedef Status Job(bellman_solver *solver, void *context);
Status solver_run(bellman_solver *solver, Job *job, void *context);
Status solver_keep_warnings(bellman_solver *solver); /* in result_warnings, with any errors */
Status solver_solve_loaded(bellman_solver *solver);
Status solver_save(bellman_solver *solver, const char *path);
Status solver_solve(bellman_solver *solver);
void solver_close_file(bellman_solver *solver);
Pool *solver_pool(bellman_solver *solver);
int solver_threads(const bellman_solver *solver);
Heading solver_heading(bellman_solver *solver, const char *kind);
bool solver_report(const bellman_solver *solver, const bellman_progress *progress); /* false to cancel */

/* Settles account.on_gpu for `runs` solves like the instance, which has been checked. Opens the GPU if it is taken. */
Status solver_choose_backend(bellman_solver *solver, Instance *instance, double runs);
const char *name_cpu(bellman_solver *solver);

Status describe_dated(bellman_solver *solver); /* the summary of a path or a Jacobian */

Status option_word(const char *name, const char *value, const char *words, int *index, Log *log); /* words: "a|b" */
Status option_whole(const char *name, const char *value, int64_t low, int64_t high, int64_t *number, Log *log);

#endif
