#include "app/app.h"

#include <stdlib.h>
#include <string.h>

static int begin(App *app, const char *extension, char chosen[PATH_MAX], const char **output, int64_t *periods) {
    uint64_t given = 0;
    *output = flag_value(app, "no-write") ? NULL : output_path(app, model_file(app), extension, chosen);
    CHECKED(flag_whole(app, "periods", 1, &given));
    *periods = given > INT_MAX ? INT_MAX : (int64_t)given;
    CHECKED(load_model(app, model_file(app)));
    CHECKED(check_output(app, *output, NULL));
    return check_output(app, flag_value(app, "csv"), *output);
}

static int save(App *app, const char *output) {
    const char *csv = flag_value(app, "csv");
    app->saving = true;
    let_work_stop_itself();
    if (output)
        CHECKED(tell(app, bellman_save(app->solver, output)));
    if (csv)
        CHECKED(tell(app, bellman_save_table(app->solver, csv)));
    return print_summary(app, output, csv);
}

int run_path(App *app) {
    char chosen[PATH_MAX];
    const char *output, *keep = flag_value(app, "keep");
    int64_t periods;
    bool all = keep && !strcmp(keep, "all");
    if (keep && !all && strcmp(keep, "summary") != 0)
        return usage_error(app, "--keep: must be summary or all, but is \"%s\"", keep);
    CHECKED(begin(app, ".path.h5", chosen, &output, &periods));
    CHECKED(tell(app, bellman_path(app->solver, periods, flag_value(app, "linear") != NULL, all)));
    return save(app, output);
}

static int differentiate(App *app, char *list, const char **inputs) {
    char chosen[PATH_MAX];
    const char *output;
    int64_t periods;
    int count = 0;
    for (const Flag *flag = app->flags; flag < app->flags + app->flag_count; flag++)
        for (char *rest = strcmp(flag->name, "inputs") ? NULL : memcpy(list, flag->value, strlen(flag->value) + 1);
             rest;) {
            inputs[count] = strsep(&rest, ",");
            list += strlen(inputs[count++]) + 1;
        }
    CHECKED(begin(app, ".jacobian.h5", chosen, &output, &periods));
    CHECKED(tell(app, bellman_jacobian(app->solver, inputs, count, periods)));
    return save(app, output);
}

int run_jacobian(App *app) {
    size_t length = 1;
    if (!flag_value(app, "inputs"))
        return usage_error(app, "jacobian needs --inputs, as in --inputs r,w");
    for (const Flag *flag = app->flags; flag < app->flags + app->flag_count; flag++)
        length += strlen(flag->value) + 1;
    char *list = malloc(length);
    const char **inputs = calloc(length, sizeof *inputs);
    int status = list && inputs ? differentiate(app, list, inputs) : out_of_memory();
    free(list);
    free((void *)inputs);
    return status;
}
