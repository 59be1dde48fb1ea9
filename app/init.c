#include "app/app.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

int run_init(App *app) {
    char path[PATH_MAX];
    CHECKED(tell(app, bellman_gallery(app->solver, app->file_count ? app->files[0] : NULL)));
    if (!app->file_count) {
        printf("%s\n`bellman init NAME` writes NAME.json here.\n", bellman_text(app->solver));
        return 0;
    }
    FILE *file = fopen(output_path(app, app->files[0], ".json", path), "wxe");
    if (!file && errno == EEXIST)
        return usage_error(app, "%s already exists; move it, or name another file with -o", path);
    bool written = file && fputs(bellman_text(app->solver), file) >= 0;
    if (!file || fclose(file) || !written) {
        fprintf(stderr, "bellman: %s: cannot write: %s\n", path, strerror(errno));
        if (file)
            remove(path);
        return BELLMAN_MACHINE_FAULT;
    }
    if (!app->quiet)
        printf("wrote %s; solve it with: bellman solve %s\n", path, path);
    return 0;
}
