#include "app/app.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Writes the solver's text, and never over a file. Gives 0 or an errno. */
static int write_new(const App *app, const char *path) {
    FILE *file = fopen(path, "wxe");
    bool written = file && fputs(bellman_text(app->solver), file) >= 0;
    if (file && !fclose(file) && written)
        return 0;
    int cause = errno;
    if (file)
        remove(path);
    if (cause != EEXIST)
        fprintf(stderr, "bellman: %s: cannot write: %s\n", path, strerror(cause));
    return cause;
}

/* The model finds its table beside itself, under the gallery's name. */
static int write_table(const App *app, const char *model) {
    char path[2 * PATH_MAX];
    const char *slash = strrchr(model, '/');
    int folder = slash ? (int)(slash + 1 - model) : 0;
    snprintf(path, sizeof path, "%.*s%.*s.csv", folder, model, (int)strcspn(app->files[0], "."), app->files[0]);
    for (char *c = path + folder; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (bellman_gallery(app->solver, path + folder) != BELLMAN_OK)
        return 0;
    int cause = write_new(app, path);
    if (cause == EEXIST)
        fprintf(stderr, "bellman: warning: %s already exists, and the model will read it as it is\n", path);
    else if (!cause && !app->quiet)
        printf("wrote %s, the model's table\n", path);
    return cause && cause != EEXIST ? BELLMAN_MACHINE_FAULT : 0;
}

int run_init(App *app) {
    char path[PATH_MAX];
    CHECKED(tell(app, bellman_gallery(app->solver, app->file_count ? app->files[0] : NULL)));
    if (!app->file_count) {
        printf("%s\n`bellman init NAME` writes NAME.json here.\n", bellman_text(app->solver));
        return 0;
    }
    if (*bellman_text(app->solver) != '{')
        return usage_error(app, "%s is a table, which comes with its model; leave out the .csv", app->files[0]);
    int cause = write_new(app, output_path(app, app->files[0], ".json", path));
    if (cause == EEXIST)
        return usage_error(app, "%s already exists; move it, or name another file with -o", path);
    if (cause)
        return BELLMAN_MACHINE_FAULT;
    CHECKED(write_table(app, path));
    if (!app->quiet)
        printf("wrote %s; solve it with: bellman solve %s\n", path, path);
    return 0;
}
