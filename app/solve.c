#include "app/app.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int run_check(App *app) {
    CHECKED(load_model(app, model_file(app)));
    int status = bellman_check(app->solver);
    if (!app->quiet && status != BELLMAN_BAD_INPUT)
        fputs(bellman_text(app->solver), stdout);
    fflush(stdout);
    return tell(app, status);
}

static const char *partial_path(const char *output, char buffer[PATH_MAX]) {
    size_t length = strlen(output);
    length -= length > 3 && !strcmp(output + length - 3, ".h5") ? 3 : 0;
    snprintf(buffer, PATH_MAX, "%.*s.partial.h5", (int)length, output);
    return buffer;
}

/* A model does unless it has a horizon, or its error may be an estimate. */
static bool takes_init(const App *app) {
    return bellman_shape(app->solver, "t", NULL) < 0 && bellman_shape(app->solver, "info_error_estimate", NULL) < 0;
}

/* `within` is NULL for a plain solve. */
static int solve_and_save(App *app, const double *within) {
    char chosen[PATH_MAX], partial[PATH_MAX];
    const char *output =
        flag_value(app, "no-write") ? NULL : output_path(app, model_file(app), within ? ".accuracy.h5" : ".h5", chosen);
    CHECKED(load_model(app, model_file(app)));
    CHECKED(check_output(app, output, NULL));
    int status = tell(app, within ? bellman_accuracy(app->solver, *within) : bellman_solve(app->solver));
    if (!bellman_has_result(app->solver))
        return status;
    if (output && status == BELLMAN_CANCELLED)
        output = partial_path(output, partial);
    app->saving = true;
    let_work_stop_itself();
    if (output)
        CHECKED(tell(app, bellman_save(app->solver, output)));
    if (output && status == BELLMAN_CANCELLED)
        fprintf(stderr, "bellman: interrupted; %s %s\n",
                takes_init(app) ? "go on from here with --init" : "the work so far is in", output);
    CHECKED(print_summary(app, output, NULL));
    return status;
}

int run_solve(App *app) { return solve_and_save(app, NULL); }

int run_accuracy(App *app) {
    const char *given = flag_value(app, "within");
    char *end = NULL;
    double within = given ? strtod(given, &end) : 0;
    if (given && (*end || !(within > 0)))
        return usage_error(app, "--within: must be a number above 0, such as 0.001, but is \"%s\"", given);
    return solve_and_save(app, &within);
}
