/* The table of commands, help, and the exit status. */
#include "app/app.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const Command COMMANDS[] = {
    {"solve", SOLVE, 0, 1, "[FILE] [-o RESULT.h5] [options]", "solve a model (FILE defaults to params.json)",
     run_solve},
    {"accuracy", ACCURACY, 0, 1, "[FILE] [--within EPS] [-o RESULT.h5] [options]",
     "solve a model, and estimate the error that its grids leave", run_accuracy},
    {"path", PATH, 0, 1, "[FILE] [--change NAME=EXPR ...] [--periods T] [--linear] [options]",
     "find the transition after a shock or a reform", run_path},
    {"jacobian", JACOBIAN, 0, 1, "[FILE] --inputs NAME,... [--periods T] [options]",
     "differentiate each period's aggregates by parameters at each date", run_jacobian},
    {"estimate", ESTIMATE, 1, 1, "FILE [--seed S] [--csv TABLE.csv] [options]",
     "find the parameters that match the targets, with standard errors", run_sweep},
    {"sweep", SWEEP, 1, 1, "FILE (--vary NAME=SPEC ... | --points TABLE.csv) [options]",
     "solve a model at many parameter values", run_sweep},
    {"merge", MERGE, 1, INT_MAX, "SHARD.h5 ... -o RESULT.h5", "join the shards of a sweep", run_merge},
    {"simulate", SIMULATE, 1, 1, "RESULT.h5 --agents N --periods T [options]", "draw a panel of agents from a result",
     run_simulate},
    {"check", CHECK, 0, 1, "[FILE] [options]", "validate a model and say how it would be solved", run_check},
    {"show", SHOW, 1, 1, "RESULT.h5", "summarise and plot a result in the terminal", run_show},
    {"report", REPORT, 1, 1, "RESULT.h5 [-o PAGE.html]", "make a page of figures from a result", run_report},
    {"init", INIT, 0, 1, "[NAME] [-o FILE]", "copy a model from the gallery, or list them", run_init},
    {"devices", DEVICES, 0, 0, "", "say what the CPU and each GPU offer", run_devices},
};
enum { COMMAND_COUNT = sizeof COMMANDS / sizeof *COMMANDS };

static const Command *find_command(const char *name) {
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (!strcmp(COMMANDS[i].name, name))
            return &COMMANDS[i];
    return NULL;
}

static void print_commands(FILE *out) {
    fputs("bellman solves dynamic programmes on a GPU or a CPU, with a proved error bound.\n\nusage: bellman COMMAND "
          "...\n\n",
          out);
    for (int i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-10s%s\n", COMMANDS[i].name, COMMANDS[i].purpose);
    fputs("\n`bellman COMMAND --help` lists a command's options, and `bellman --version` gives the version.\n"
          "To begin: bellman init savings && bellman solve savings.json && bellman show savings.h5\n",
          out);
}

static int print_help(const Command *command) {
    if (command) {
        printf("usage: bellman %s %s\n\n%s\n", command->name, command->usage, command->purpose);
    } else {
        print_commands(stdout);
        fputs("\nusage: bellman solve [FILE] [-o RESULT.h5] [options]\n", stdout);
    }
    print_flags(command ? command->bit : SOLVE);
    fputs("\nexit status: 0 done, 2 bad usage or input, 3 not converged, 4 machine fault, 128+N on signal N\n", stdout);
    return 0;
}

static bool asks_for_help(const char *word) {
    return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

static int dispatch(App *app, int argc, char **argv, int (*sweep)(App *app)) {
    if (argc < 2) {
        print_commands(stderr);
        return BELLMAN_BAD_INPUT;
    }
    if (asks_for_help(argv[1]))
        return print_help(argc > 2 ? find_command(argv[2]) : NULL);
    if (!strcmp(argv[1], "--version"))
        return printf("bellman %s\n", bellman_version()) < 0;
    if (!(app->command = find_command(argv[1])))
        return usage_error(app, "there is no command called %s%s", argv[1],
                           strstr(argv[1], ".json") ? "; to solve it, put `solve` first" : "");
    app->solver = bellman_create();
    app->files = calloc((size_t)argc, sizeof *app->files);
    app->flags = calloc((size_t)argc, sizeof *app->flags);
    if (!app->solver || !app->files || !app->flags)
        return out_of_memory();
    CHECKED(parse_arguments(app, argc - 2, argv + 2));
    if (flag_value(app, "help"))
        return print_help(app->command);
    app->quiet = flag_value(app, "quiet");
    app->json = flag_value(app, "json");
    catch_signals();
    skip_hdf5_exit_handler(app);
    bellman_on_progress(app->solver, show_progress, app);
    CHECKED(apply_options(app));
    return app->command->bit & (SWEEP | ESTIMATE) ? sweep(app) : app->command->run(app);
}

/* Were a standard stream closed, the next file opened would take its number, and messages would be written into it. */
static void hold_standard_streams(void) {
    for (int stream = 0; stream < 3; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return;
}

int app_main(int argc, char **argv, int (*sweep)(App *app)) {
    App app = {.start = seconds_now()};

    reserve_heap();
    hold_standard_streams();
    setenv("OPENBLAS_NUM_THREADS", "1", true); /* our own threads share its work out, so it need start none */
    int status = dispatch(&app, argc, argv, sweep);
    if (fflush(stdout) || ferror(stdout)) {
        status = errno == EPIPE ? 128 + SIGPIPE : BELLMAN_MACHINE_FAULT;
        if (status == BELLMAN_MACHINE_FAULT)
            fprintf(stderr, "bellman: cannot write to standard output: %s\n", strerror(errno));
    }
    expect_exit();
    bellman_destroy(app.solver);
    free(app.files);
    free(app.flags);
    return caught_signal() ? 128 + caught_signal() : status == BELLMAN_CANCELLED ? BELLMAN_MACHINE_FAULT : status;
}
