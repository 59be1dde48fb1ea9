/* libbellman: dynamic programming on a GPU or a CPU, with a proved error bound.
 *
 *     bellman_solver *solver = bellman_create();
 *     if (bellman_load_file(solver, "savings.json") || bellman_set(solver, "beta", 0.95) || bellman_solve(solver))
 *         fputs(bellman_message(solver), stderr);
 *     printf("%g\n", bellman_number(solver, "error_bound"));
 *     bellman_destroy(solver);
 *
 * The library never prints or exits, and does not depend on the locale. Use a solver from one thread at a time;
 * different solvers may work at once. A string that a solver returns lasts until its next call that returns a status.
 * Structures that the library fills may gain members at the end. */
#ifndef BELLMAN_H
#define BELLMAN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define BELLMAN_API __attribute__((visibility("default")))

/* The first four are also the program's exit codes. */
typedef enum {
    BELLMAN_OK = 0,
    BELLMAN_BAD_INPUT = 2,
    BELLMAN_NOT_CONVERGED = 3, /* there may still be a result to read or save: see bellman_has_result */
    BELLMAN_MACHINE_FAULT = 4, /* no GPU, too little memory, a full disk */
    BELLMAN_CANCELLED = 5      /* by the progress callback; likewise */
} bellman_status;

typedef struct bellman_solver bellman_solver;

BELLMAN_API const char *bellman_version(void);
/* NULL if memory has run out. */
BELLMAN_API bellman_solver *bellman_create(void);
BELLMAN_API void bellman_destroy(bellman_solver *solver);

/* The last call's errors and its warnings, one a line, and the text that it made. Each is "" if there is none. */
BELLMAN_API const char *bellman_message(const bellman_solver *solver);
BELLMAN_API const char *bellman_warnings(const bellman_solver *solver);
BELLMAN_API const char *bellman_text(const bellman_solver *solver);

/* ---- Setting up ---- */

/* A growth file, a model file, or a result whose model is to be solved again. Loading checks only that the text is
 * JSON: other mistakes come, all together, from bellman_check or bellman_solve, after any overrides. */
BELLMAN_API bellman_status bellman_load_file(bellman_solver *solver, const char *path);
BELLMAN_API bellman_status bellman_load_string(bellman_solver *solver, const char *json);
/* Takes another solver's model as it now stands, overrides included, and reads no file. */
BELLMAN_API bellman_status bellman_load_copy(bellman_solver *solver, const bellman_solver *other);

/* Overrides a parameter, or "tol", until the next load. The text may be an expression of other parameters. */
BELLMAN_API bellman_status bellman_set(bellman_solver *solver, const char *name, double value);
BELLMAN_API bellman_status bellman_set_text(bellman_solver *solver, const char *name, const char *value);
/* Holds an unknown of the equilibrium at its value, and drops its condition, until the next load. If the model came
 * from a result, that is the value that was found. */
BELLMAN_API bellman_status bellman_fix(bellman_solver *solver, const char *name);

/* The command line's options, without the dashes:
 *     backend  auto, cpu or gpu      method     auto or vfi         search        auto or exhaustive
 *     expectation  auto or blas      precision  double or single    distribution  yes or no
 *     threads, max-iterations  a positive whole number              gpu           which card, from 0
 *     init     the path of a result to start the next solve from */
BELLMAN_API bellman_status bellman_set_option(bellman_solver *solver, const char *name, const char *value);

typedef struct {
    const char *task; /* "value", "period", "distribution", "trial", "jacobian", "path", "writing", "sweep", "estimate"
                         or "simulate" */
    int64_t step, steps; /* steps is 0 if unknown */
    double error;        /* the bound, residual or condition that is being driven to zero; may be NaN */
    double seconds_left; /* NaN if unknown */
    const char *
        note; /* after an equilibrium trial or a pass through a path, the conditions; or a better fit; otherwise NULL */
} bellman_progress;

/* Called several times a second, never twice at once, and in a sweep from other threads. Return nonzero to cancel. */
typedef int bellman_progress_callback(const bellman_progress *progress, void *context);
BELLMAN_API void bellman_on_progress(bellman_solver *solver, bellman_progress_callback *callback, void *context);

/* ---- Solving ---- */

/* Validates, and describes in bellman_text what a solve would do. */
BELLMAN_API bellman_status bellman_check(bellman_solver *solver);
/* Starts from the last solution if the sizes are the same, which is faster and agrees within the error bounds. */
BELLMAN_API bellman_status bellman_solve(bellman_solver *solver);
/* Solves, and estimates the grids' error by solving again on finer and wider ones: the result gains
 * stat_grid_error_NAME and stat_range_error_NAME. Unless `within` is 0, it first refines the loaded model's grids until
 * every relative error is below that. */
BELLMAN_API bellman_status bellman_accuracy(bellman_solver *solver, double within);

/* Changes a parameter along a path, until the next load: by an expression of `period`, or a list such as "[1, 2]". The
 * first call discards the changes that the file has. */
BELLMAN_API bellman_status bellman_change(bellman_solver *solver, const char *name, const char *value);
/* Finds the transition path, or its first-order form. With `keep_all` the result has every period's arrays. Unless
 * `periods` is 0, it replaces the model's until the next load. A failure leaves no result. */
BELLMAN_API bellman_status bellman_path(bellman_solver *solver, int64_t periods, int linear, int keep_all);
/* The result is jacobian(output, input, period, date), of the aggregates by these parameters. Likewise. */
BELLMAN_API bellman_status bellman_jacobian(bellman_solver *solver, const char *const *inputs, int count,
                                            int64_t periods);

/* ---- The result: the datasets of the result file, by the same names ---- */

enum { BELLMAN_MAX_RANK = 18 };

BELLMAN_API int bellman_has_result(const bellman_solver *solver);
/* Drops the result, and reads the datasets of this file in its place, until the next work or `open`. */
BELLMAN_API bellman_status bellman_open(bellman_solver *solver, const char *result);
/* Leaves JSON in bellman_text: the result's "attributes", and its "datasets", each with its "name", "type", "role",
 * "shape", "axes" and, if it has them, "description" and "texts". */
BELLMAN_API bellman_status bellman_contents(bellman_solver *solver);
/* The name of dataset 0, 1, ..., and then NULL. */
BELLMAN_API const char *bellman_dataset(const bellman_solver *solver, int index);
/* Returns the rank, or -1 if there is no such dataset. `shape` may be NULL. */
BELLMAN_API int bellman_shape(const bellman_solver *solver, const char *name, int64_t shape[BELLMAN_MAX_RANK]);
/* Copies `count` numbers, from position `first` in C order. */
BELLMAN_API bellman_status bellman_read(bellman_solver *solver, const char *name, int64_t first, int64_t count,
                                        double *out);
/* A dataset's first number, or NaN. */
BELLMAN_API double bellman_number(bellman_solver *solver, const char *name);

/* Writes beside `path` and renames, so a fault never damages an existing file. */
BELLMAN_API bellman_status bellman_save(bellman_solver *solver, const char *path);
/* A path as CSV, with a row for each period. */
BELLMAN_API bellman_status bellman_save_table(bellman_solver *solver, const char *file);
/* Finds out ahead of long work whether `path` can be written, and refuses it if it is one of `inputs`. */
BELLMAN_API bellman_status bellman_check_output(bellman_solver *solver, const char *path, const char *const *inputs,
                                                int count);
/* Describes the last result in bellman_text, for people or as one JSON object. */
BELLMAN_API bellman_status bellman_summarise(bellman_solver *solver, int as_json, double total_seconds);

/* ---- Sweeps ---- */

/* Runs of the solver's model, with its options. It reports through the solver, which must outlive it. */
typedef struct bellman_sweep bellman_sweep;

BELLMAN_API bellman_sweep *bellman_sweep_create(bellman_solver *solver);
BELLMAN_API void bellman_sweep_destroy(bellman_sweep *sweep);

/* The command line's options, without the dashes, after any bellman_set:
 *     vary  NAME=SPEC, repeatable    points  a table's path     keep    summary or all     shard  I/N
 *     output, csv  paths to write    resume  yes or no */
BELLMAN_API bellman_status bellman_sweep_set_option(bellman_sweep *sweep, const char *name, const char *value);
/* Solves every run and writes the files. BELLMAN_NOT_CONVERGED says that some runs failed. */
BELLMAN_API bellman_status bellman_sweep_run(bellman_sweep *sweep);

/* An estimation is a sweep whose runs come in rounds. Its options are seed, draws, starts, output, csv and resume.
 * Running it leaves the estimates in the loaded model, and the result in the solver. */
BELLMAN_API bellman_sweep *bellman_estimate_create(bellman_solver *solver);

/* To spread one sweep over processes, as bellman-mpi does. One process calls begin, hands out runs with claim, takes
 * their records with store, and calls finish. The others call join. Any of them may call work. Claim and store may be
 * called while work runs on another thread. */
typedef struct {
    int64_t (*claim)(void *context);                 /* the next run to solve, or -1 */
    int (*store)(void *context, const void *record); /* nonzero stops the work */
    void *context;
} bellman_exchange; /* its functions are never called twice at once */

/* Before begin or join: this is process `place`, from 0, of `processes` on its machine, and `cores` are its alone. They
 * divide the memory and any quota of CPU time, and take the cards in turn. The options threads and gpu prevail. */
BELLMAN_API bellman_status bellman_share_machine(bellman_solver *solver, int place, int processes, int cores);

BELLMAN_API bellman_status bellman_sweep_begin(bellman_sweep *sweep);
BELLMAN_API bellman_status bellman_sweep_join(bellman_sweep *sweep);
BELLMAN_API size_t bellman_sweep_record_size(const bellman_sweep *sweep);
BELLMAN_API int64_t bellman_sweep_claim(bellman_sweep *sweep);
BELLMAN_API bellman_status bellman_sweep_store(bellman_sweep *sweep, const void *record);
/* With a NULL exchange, uses this process's own claim and store. */
BELLMAN_API bellman_status bellman_sweep_work(bellman_sweep *sweep, const bellman_exchange *exchange);
/* After work, and once all records are stored, the process that began calls next_round. Unless `length` is then 0, it
 * sends those numbers to the others, which take them, and all work again. A plain sweep has no further round. */
BELLMAN_API bellman_status bellman_sweep_next_round(bellman_sweep *sweep, const double **round, int64_t *length);
BELLMAN_API bellman_status bellman_sweep_take_round(bellman_sweep *sweep, const double *round, int64_t length);
BELLMAN_API bellman_status bellman_sweep_finish(bellman_sweep *sweep);

/* ---- Files and the machine. The solver serves for messages, threads and progress, and needs no model. ---- */

/* `csv` may be NULL. BELLMAN_NOT_CONVERGED says that the merged sweep holds failed runs. */
BELLMAN_API bellman_status bellman_merge(bellman_solver *solver, const char *const *shards, int count,
                                         const char *output, const char *csv);
/* Leaves the panel's moments in bellman_text. `panel` and `csv` may be NULL. */
BELLMAN_API bellman_status bellman_simulate(bellman_solver *solver, const char *result, int64_t agents, int64_t periods,
                                            int64_t burn, uint64_t seed, const char *panel, const char *csv);
BELLMAN_API bellman_status bellman_report(bellman_solver *solver, const char *result, const char *page);

/* These leave their answer in bellman_text. */
BELLMAN_API bellman_status bellman_show(bellman_solver *solver, const char *result, int width, int colour, int unicode);
BELLMAN_API bellman_status bellman_devices(bellman_solver *solver);
/* The JSON of a gallery model; with a NULL name, the list of them. A model that reads a table, such as health, needs
 * it in a file beside it: the name health.csv gives its text. */
BELLMAN_API bellman_status bellman_gallery(bellman_solver *solver, const char *name);

#ifdef __cplusplus
}
#endif
#endif
