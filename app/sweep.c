#include "app/app.h"

#include <stdio.h>
#include <string.h>

/* Each shard has its own default name, so that the tasks of a job array never write one file. */
static const char *sweep_output(const App *app, char output[PATH_MAX]) {
    const char *shard = flag_value(app, "shard");
    char extension[64] = ".h5";
    if (app->command->bit == ESTIMATE)
        snprintf(extension, sizeof extension, ".estimate.h5");
    if (shard && strchr(shard, '/'))
        snprintf(extension, sizeof extension, ".%.*s-of-%s.h5", (int)strcspn(shard, "/"), shard,
                 strchr(shard, '/') + 1);
    return output_path(app, app->files[0], extension, output);
}

bellman_sweep *create_sweep(App *app) {
    return (app->command->bit == ESTIMATE ? bellman_estimate_create : bellman_sweep_create)(app->solver);
}

int configure_sweep(App *app, bellman_sweep *sweep, bool writes, char output[PATH_MAX]) {
    static const char *const passed[] = {"vary", "points", "keep", "resume", "shard", "csv", "seed", "draws", "starts"};
    *output = '\0';
    if (!sweep)
        return out_of_memory();
    CHECKED(load_model(app, app->files[0]));
    for (const Flag *flag = app->flags; flag < app->flags + app->flag_count; flag++)
        for (size_t i = 0; i < sizeof passed / sizeof *passed; i++)
            if (!strcmp(flag->name, passed[i]))
                CHECKED(tell(app, bellman_sweep_set_option(sweep, flag->name, flag->value)));
    if (writes && !flag_value(app, "no-write")) {
        CHECKED(check_output(app, sweep_output(app, output), NULL));
        CHECKED(tell(app, bellman_sweep_set_option(sweep, "output", output)));
    }
    return writes ? check_output(app, flag_value(app, "csv"), *output ? output : NULL) : 0;
}

int conclude_sweep(App *app, int status, const char *output) {
    if (status == BELLMAN_OK ||
        (status == BELLMAN_NOT_CONVERGED && (app->command->bit == SWEEP || bellman_has_result(app->solver))))
        CHECKED(print_summary(app, *output ? output : NULL, flag_value(app, "csv")));
    return status;
}

int run_sweep(App *app) {
    char output[PATH_MAX];
    bellman_sweep *sweep = create_sweep(app);
    int status = configure_sweep(app, sweep, true, output);
    if (!status)
        status = conclude_sweep(app, tell(app, bellman_sweep_run(sweep)), output);
    bellman_sweep_destroy(sweep);
    return status;
}

int run_merge(App *app) {
    const char *output = flag_value(app, "output"), *csv = flag_value(app, "csv");
    if (!output)
        return usage_error(app, "merge needs -o RESULT.h5");
    CHECKED(check_output(app, output, NULL));
    CHECKED(check_output(app, csv, output));
    int status = tell(app, bellman_merge(app->solver, app->files, app->file_count, output, csv));
    if (!app->quiet && (status == BELLMAN_OK || status == BELLMAN_NOT_CONVERGED))
        printf("merged %d shard%s into %s\n", app->file_count, app->file_count == 1 ? "" : "s", output);
    return status;
}
