/* The commands that only look: show, report and devices. */
#include "app/app.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static int terminal_width(void) {
    struct winsize size = {0};
    long columns = strtol(setting("COLUMNS"), NULL, 10);
    return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col
           : columns > 0 && columns < 10000                        ? (int)columns
                                                                   : 80;
}

static bool terminal_reads_utf8(void) {
    const char *locale = *setting("LC_ALL")     ? setting("LC_ALL")
                         : *setting("LC_CTYPE") ? setting("LC_CTYPE")
                                                : setting("LANG");
    return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
}

static int print_text(App *app, int status) {
    CHECKED(tell(app, status));
    fputs(bellman_text(app->solver), stdout);
    return 0;
}

int run_show(App *app) {
    bool colour = isatty(STDOUT_FILENO) && !*setting("NO_COLOR") && strcmp(setting("TERM"), "dumb") != 0;
    return print_text(app, bellman_show(app->solver, app->files[0], terminal_width(), colour, terminal_reads_utf8()));
}

int run_devices(App *app) { return print_text(app, bellman_devices(app->solver)); }

int run_report(App *app) {
    char page[PATH_MAX];
    CHECKED(check_output(app, output_path(app, app->files[0], ".html", page), NULL));
    CHECKED(tell(app, bellman_report(app->solver, app->files[0], page)));
    if (!app->quiet)
        printf("wrote %s\n", page);
    return 0;
}
