#include "app/app.h"

#include <stdio.h>
#include <string.h>

static const char *model_file(const App *app) { return app->file_count ? app->files[0] : "params.json"; }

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

int run_solve(App *app) {
    char chosen[PATH_MAX], partial[PATH_MAX];
    const char *output = flag_value(app, "no-write") ? NULL : output_path(app, model_file(app), ".h5", chosen);
    CHECKED(load_model(app, model_file(app)));
    CHECKED(check_output(app, output, NULL));
    int status = tell(app, bellman_solve(app->solver));
    if (!bellman_has_result(app->solver))
        return status;
    if (output && status == BELLMAN_CANCELLED)
        output = partial_path(output, partial);
    app->saving = true;
    let_work_stop_itself();
    if (output)
        CHECKED(tell(app, bellman_save(app->solver, output)));
    if (output && status == BELLMAN_CANCELLED)
        fprintf(stderr, "bellman: interrupted; go on from here with --init %s\n", output);
    CHECKED(print_summary(app, output, NULL));
    return status;
}
