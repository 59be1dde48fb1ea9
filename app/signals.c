/* The first Ctrl-C or SIGTERM asks the work to stop and save. A later Ctrl-C, or a crash, only tidies up. So does
 * a request that goes unheard while there is nothing to save: HDF5 can spin for ever on a damaged file. */
#include "app/app.h"

#include <errno.h>
#include <hdf5.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { FOLDERS = 2, DRAFTS = 3, PATIENCE_MICROSECONDS = 500000 };

static atomic_int caught;
static atomic_bool patient;
static double caught_at;
static char drafts[FOLDERS * DRAFTS][PATH_MAX + 64];
static int draft_count;
static bool working;

int caught_signal(void) { return caught; }
void let_work_stop_itself(void) { patient = true; }

/* The library names its temporary files so, in the folder of the file that they will become. */
void guard_output(const char *path) {
    char real[PATH_MAX];
    path = realpath(path, real) ? real : path;
    const char *slash = strrchr(path, '/');
    for (int i = 0; i < DRAFTS && draft_count < FOLDERS * DRAFTS; i++, draft_count++)
        snprintf(drafts[draft_count], sizeof *drafts, "%.*sbellman-%d-%d.tmp", slash ? (int)(slash + 1 - path) : 0,
                 path, (int)getpid(), i);
}

static void remove_drafts(void) {
    for (int i = 0; i < draft_count; i++)
        unlink(drafts[i]);
}

/* HDF5 meets some failed allocations with a crash, and others with a call to exit. */
static void abandon(void) {
    static const char message[] = "bellman: out of memory, and unable to go on\n";
    bool short_of_memory = errno == ENOMEM;
    remove_drafts();
    if (short_of_memory && write(STDERR_FILENO, message, sizeof message - 1))
        _exit(BELLMAN_MACHINE_FAULT);
}

static void on_crash(int number) {
    abandon();
    raise(number);
}

static void on_early_exit(void) {
    if (working)
        abandon();
}

void expect_exit(void) { working = false; }

/* HDF5's exit handler crashes after a close that ran out of memory, and our files are closed by then. But the call
 * itself allocates, so it is left out where no result is read or written. */
void skip_hdf5_exit_handler(const App *app) {
    const char *extension = app->file_count ? strrchr(app->files[0], '.') : ".json";
    if (!flag_value(app, "no-write") || flag_value(app, "init") || !extension || strcmp(extension, ".json") != 0)
        H5dont_atexit();
}

static void stop_now(int number) {
    remove_drafts();
    _exit(128 + number);
}

static void on_deadline(int number) {
    (void)number;
    if (!patient)
        stop_now(caught);
}

/* Schedulers and `timeout` may send one signal twice, so only a person's second Ctrl-C counts as impatience. */
static void on_request(int number) {
    if (!caught) {
        caught_at = seconds_now();
        caught = number;
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_deadline, .sa_flags = SA_RESTART}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = PATIENCE_MICROSECONDS}, NULL);
    } else if (number == SIGINT && seconds_now() > caught_at + 0.5) {
        stop_now(number);
    }
}

static void handle(int number, void (*handler)(int), int flags) {
    struct sigaction old, action = {.sa_handler = handler, .sa_flags = flags};
    bool taken = !sigaction(number, NULL, &old) && old.sa_handler != SIG_DFL;
    if (!taken || number == SIGINT || number == SIGTERM) /* nohup's and a sanitizer's choices stand */
        sigaction(number, &action, NULL);
}

void catch_signals(void) {
    const int requests[] = {SIGINT, SIGTERM, SIGHUP, SIGXCPU}, crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGQUIT};
    static char spare_stack[1 << 16]; /* for a crash that has used up the ordinary one */
    stack_t old;
    if (!sigaltstack(NULL, &old) && old.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    working = !atexit(on_early_exit);
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
        handle(requests[i], on_request, 0);
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        handle(crashes[i], on_crash, SA_RESETHAND | SA_NODEFER | SA_ONSTACK);
    handle(SIGXFSZ, SIG_IGN, 0); /* a limit on file size then shows as a failed write */
    handle(SIGPIPE, SIG_IGN, 0); /* Ctrl-C also ends a `tee`, and the work must still be saved */
}
