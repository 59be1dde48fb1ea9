/* What several commands do first. */
#include "app/app.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int apply_options(App *app) {
    int status = 0;
    for (const Flag *flag = app->flags; flag < app->flags + app->flag_count; flag++)
        if (flag_is_solver_option(flag->name))
            status |= tell(app, bellman_set_option(app->solver, flag->name, flag->value));
    return status & BELLMAN_MACHINE_FAULT ? BELLMAN_MACHINE_FAULT : status;
}

static int apply_override(App *app, const char *assignment) {
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return usage_error(app, "--set %s: must be NAME=VALUE", assignment);
    char name[1024];
    snprintf(name, sizeof name, "%.*s", (int)(equals - assignment), assignment);
    return tell(app, bellman_set_text(app->solver, name, equals + 1));
}

int load_model(App *app, const char *file) {
    CHECKED(tell(app, bellman_load_file(app->solver, file)));
    int status = 0;
    for (const Flag *flag = app->flags; flag < app->flags + app->flag_count; flag++)
        if (!strcmp(flag->name, "set"))
            status |= apply_override(app, flag->value);
    return status & BELLMAN_MACHINE_FAULT ? BELLMAN_MACHINE_FAULT : status;
}

const char *output_path(const App *app, const char *file, const char *extension, char buffer[PATH_MAX]) {
    const char *given = flag_value(app, "output"), *slash = strrchr(file, '/'), *name = slash ? slash + 1 : file,
               *dot = strrchr(name, '.');
    if (given)
        snprintf(buffer, PATH_MAX, "%s", given);
    else
        snprintf(buffer, PATH_MAX, "%.*s%s", dot && dot != name ? (int)(dot - name) : (int)strlen(name), name,
                 extension);
    return buffer;
}

int check_output(App *app, const char *path, const char *other) {
    if (!path)
        return 0;
    if (other && !strcmp(path, other))
        return usage_error(app, "-o and --csv name the same file, %s", path);
    const char *others[] = {other, flag_value(app, "points"), app->file_count ? NULL : "params.json"};
    guard_output(path);
    CHECKED(tell(app, bellman_check_output(app->solver, path, app->files, app->file_count)));
    return tell(app, bellman_check_output(app->solver, path, others, 3));
}
