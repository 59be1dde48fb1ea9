/* The command line, a client of bellman.h like any other. */
#ifndef BELLMAN_APP_H
#define BELLMAN_APP_H

#include "api/bellman.h"

#include <limits.h>
#include <stdbool.h>

enum {
    SOLVE = 1,
    SWEEP = 2,
    CHECK = 4,
    MERGE = 8,
    SIMULATE = 16,
    SHOW = 32,
    REPORT = 64,
    DEVICES = 128,
    INIT = 256,
    ACCURACY = 512,
    PATH = 1024,
    JACOBIAN = 2048,
    ESTIMATE = 4096
};

typedef struct {
    const char *name; /* without dashes */
    const char *value;
} Flag;

typedef struct App App;

typedef struct {
    const char *name;
    int bit;
    int least_files, most_files;
    const char *usage, *purpose;
    int (*run)(App *app); /* returns a bellman_status */
} Command;

struct App {
    bellman_solver *solver;
    const Command *command;
    const char **files;
    Flag *flags;
    int file_count, flag_count;
    bool quiet, json;
    double start;
    double last_drawn; /* when the progress line was */
    bool drawn, saving;
};

void reserve_heap(void);
/* Returns an exit status. `sweep` replaces the commands sweep and estimate, for bellman-mpi. */
int app_main(int argc, char **argv, int (*sweep)(App *app));

/* arguments.c */
int parse_arguments(App *app, int argc, char **argv);
const char *flag_value(const App *app, const char *name);                           /* the last given, or NULL */
int flag_whole(const App *app, const char *name, uint64_t least, uint64_t *number); /* leaves it alone if absent */
bool flag_is_solver_option(const char *name);
void print_flags(int command);
int usage_error(const App *app, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* console.c */
double seconds_now(void);
int show_progress(const bellman_progress *progress, void *context);
/* Prints the last call's warnings and errors, and passes its status on. */
int tell(App *app, int status);
int out_of_memory(void); /* says so, and gives the status */
int print_summary(App *app, const char *file, const char *other_file);

/* signals.c */
void catch_signals(void);
int caught_signal(void);
/* Until this is called, the program ends half a second after a signal, whatever it is doing. */
void let_work_stop_itself(void);
void skip_hdf5_exit_handler(const App *app);
void expect_exit(void); /* until this is called, an exit counts as a crash */
/* Should the program die while writing `path`, its temporary file is removed. */
void guard_output(const char *path);

/* setup.c */
int apply_options(App *app);
const char *model_file(const App *app);
int load_model(App *app, const char *file);
/* The -o given, or else FILE's stem and `extension` in the current folder. */
const char *output_path(const App *app, const char *file, const char *extension, char buffer[PATH_MAX]);
/* Refuses an output that is unwritable, one of the inputs, or the `other` output. Does nothing for NULL. */
int check_output(App *app, const char *path, const char *other);

/* sweep.c */
bellman_sweep *create_sweep(App *app); /* or an estimation, if that is the command */
int configure_sweep(App *app, bellman_sweep *sweep, bool writes, char output[PATH_MAX]);
int conclude_sweep(App *app, int status, const char *output);

int run_solve(App *app), run_check(App *app), run_sweep(App *app), run_merge(App *app), run_simulate(App *app);
int run_path(App *app), run_jacobian(App *app);
int run_accuracy(App *app), run_show(App *app), run_report(App *app), run_devices(App *app), run_init(App *app);

#define CHECKED(call)                                                                                                  \
    do {                                                                                                               \
        int checked = (call);                                                                                          \
        if (checked)                                                                                                   \
            return checked;                                                                                            \
    } while (0)

#endif
