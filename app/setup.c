/* What several commands do first. */
#include "app/app.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_NAME = 1024 };

int apply_options(App *app) {
    int status = 0;
    for (const Flag *flag = app->flags; flag < app->flags + app->flag_count; flag++)
        if (flag_is_solver_option(flag->name))
            status |= tell(app, bellman_set_option(app->solver, flag->name, flag->value));
    return status & BELLMAN_MACHINE_FAULT ? BELLMAN_MACHINE_FAULT : status;
}

const char *model_file(const App *app) { return app->file_count ? app->files[0] : "params.json"; }

static const char *name_in(const char *assignment, char name[LONGEST_NAME]) {
    snprintf(name, LONGEST_NAME, "%.*s", (int)strcspn(assignment, "="), assignment);
    return name;
}

static int apply_override(App *app, const Flag *flag) {
    const char *equals = strchr(flag->value, '=');
    if (!equals)
        return usage_error(app, "--%s %s: must be NAME=VALUE", flag->name, flag->value);
    char name[LONGEST_NAME];
    return tell(app, (strcmp(flag->name, "change") ? bellman_set_text : bellman_change)(
                         app->solver, name_in(flag->value, name), equals + 1));
}

static bool fixed_before(const App *app, const Flag *flag) {
    char name[LONGEST_NAME], other[LONGEST_NAME];
    for (const Flag *earlier = app->flags; earlier < flag; earlier++)
        if (!strcmp(earlier->name, "fix") && !strcmp(name_in(earlier->value, other), name_in(flag->value, name)))
            return true;
    return false;
}

/* Unknowns are fixed first, so that setting one draws no warning in whichever order the options come. */
int load_model(App *app, const char *file) {
    int status = tell(app, bellman_load_file(app->solver, file));
    if (status && access(file, F_OK) && bellman_gallery(app->solver, file) == BELLMAN_OK)
        fprintf(stderr, "bellman: the gallery has that model; `bellman init %s` copies it here\n", file);
    CHECKED(status);
    char name[LONGEST_NAME];
    for (const Flag *flag = app->flags; flag < app->flags + app->flag_count; flag++)
        if (!strcmp(flag->name, "fix") && !fixed_before(app, flag))
            status |= tell(app, bellman_fix(app->solver, name_in(flag->value, name)));
    for (const Flag *flag = app->flags; flag < app->flags + app->flag_count; flag++)
        if (!strcmp(flag->name, "set") || !strcmp(flag->name, "change") ||
            (!status && !strcmp(flag->name, "fix") && strchr(flag->value, '=')))
            status |= apply_override(app, flag);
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
