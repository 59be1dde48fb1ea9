/* Progress, warnings, errors and the summary. */
#include "app/app.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static const double QUIET_SECONDS = 0.4, REDRAW_SECONDS = 0.1;

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void erase_line(App *app) {
    if (app->drawn)
        fputs("\r\033[K", stderr);
    app->drawn = false;
}

static void draw_line(App *app, const bellman_progress *progress) {
    char line[200];
    bool bounds = !strcmp(progress->task, "value") || !strcmp(progress->task, "period");
    double left = progress->seconds_left;
    int at = snprintf(line, sizeof line, "%s %lld", strcmp(progress->task, "value") ? progress->task : "iteration",
                      (long long)progress->step);
    if (progress->steps)
        at += snprintf(line + at, sizeof line - (size_t)at, " of %lld", (long long)progress->steps);
    if (!isnan(progress->error))
        at += snprintf(line + at, sizeof line - (size_t)at, ", %s %.1e",
                       bounds                               ? "bound"
                       : strcmp(progress->task, "estimate") ? "residual"
                                                            : "best fit",
                       progress->error);
    if (left < 1e9)
        snprintf(line + at, sizeof line - (size_t)at, ", about %.0f %s left",
                 ceil(left < 120    ? left
                      : left < 7200 ? left / 60
                                    : left / 3600),
                 left < 120    ? "s"
                 : left < 7200 ? "min"
                               : "h");
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, "\r%.*s\033[K", size.ws_col > 1 ? size.ws_col - 1 : 79, line);
    app->drawn = true;
}

/* A signal stops the work, but not the saving of it. */
int show_progress(const bellman_progress *progress, void *context) {
    App *app = context;
    double now = seconds_now();
    if (progress->step || caught_signal()) /* there is work to save, or the request is about to be heard */
        let_work_stop_itself();
    if (!app->quiet && progress->note) {
        erase_line(app);
        fprintf(stderr, "%s %2lld: %s\n",
                !strcmp(progress->task, "path")      ? "pass"
                : strcmp(progress->task, "estimate") ? "trial"
                                                     : "point",
                (long long)progress->step, progress->note);
    } else if (!app->quiet && now > app->start + QUIET_SECONDS && now > app->last_drawn + REDRAW_SECONDS) {
        app->last_drawn = now;
        if (isatty(STDERR_FILENO))
            draw_line(app, progress);
    }
    return caught_signal() && !app->saving;
}

/* A line that starts with a space goes on from the one before. */
static void print_lines(const char *prefix, const char *text) {
    for (int length; *text; text += length + (text[length] == '\n')) {
        length = (int)strcspn(text, "\n");
        fputs(*text == ' ' ? "" : prefix, stderr);
        for (int at = 0, plain; at < length; at += plain + 1) { /* a file's own text must not steer the terminal */
            for (plain = 0;
                 at + plain < length && ((unsigned char)text[at + plain] >= ' ' || text[at + plain] == '\t');)
                plain++;
            fprintf(stderr, "%.*s%s", plain, text + at, at + plain < length ? "?" : "");
        }
        fputc('\n', stderr);
    }
}

int tell(App *app, int status) {
    erase_line(app);
    print_lines("bellman: warning: ", bellman_warnings(app->solver));
    print_lines("bellman: ", bellman_message(app->solver));
    return status;
}

int out_of_memory(void) {
    fputs("bellman: out of memory\n", stderr);
    return BELLMAN_MACHINE_FAULT;
}

int print_summary(App *app, const char *file, const char *other_file) {
    if (app->quiet && !app->json)
        return 0;
    CHECKED(tell(app, bellman_summarise(app->solver, app->json, seconds_now() - app->start)));
    fputs(bellman_text(app->solver), stdout);
    if (!app->json && (file || other_file))
        printf("wrote     %s%s%s\n", file ? file : "", file && other_file ? " and " : "", other_file ? other_file : "");
    return 0;
}
