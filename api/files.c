/* The commands that work on files and need no model. */
#include "api/solver.h"

#include "output/panel/simulate.h"
#include "output/rows.h"
#include "output/sweep/merge.h"
#include "output/view/report.h"
#include "output/view/show.h"
#include "solver/base/draft.h"
#include "solver/base/embedded.h"
#include "solver/base/host.h"

#include <string.h>
#include <strings.h>

extern const Embedded gallery[], gallery_tables[];

static Status review_merged(Reader *reader, const char *output, const char *csv, Log *log) {
    int64_t runs, failed;
    TRY(reader_open(reader, output, log));
    if (csv)
        TRY(sweep_to_csv(reader, csv));
    TRY(sweep_count_failures(reader, &runs, &failed));
    return failed
               ? FAIL(log, UNCONVERGED, "%lld of the %lld runs had failed; status and info_message say which and why",
                      (long long)failed, (long long)runs)
               : OK;
}

static Status merge(bellman_solver *solver, const char *const *shards, int count, const char *output, const char *csv) {
    if (count < 1)
        return FAIL(&solver->log, BAD_INPUT, "there are no shards to merge");
    TRY(merge_shards(shards, count, output, &solver->log));
    Reader reader;
    Status status = review_merged(&reader, output, csv, &solver->log);
    reader_close(&reader);
    return status;
}

bellman_status bellman_merge(bellman_solver *solver, const char *const *shards, int count, const char *output,
                             const char *csv) {
    API_CALL(solver, merge(solver, shards, count, output, csv));
}

typedef struct {
    const bellman_solver *solver;
    double start;
} Watch;

static bool relay_share(void *context, double share) {
    const Watch *watch = context;
    double left = share > 0 ? (host_seconds() - watch->start) * (1 - share) / share : NAN;
    return solver_report(watch->solver, &(bellman_progress){"simulate", (int64_t)(100 * share), 100, NAN, left, NULL});
}

bellman_status bellman_simulate(bellman_solver *solver, const char *result, int64_t agents, int64_t periods,
                                int64_t burn, uint64_t seed, const char *panel, const char *csv) {
    Watch watch = {solver, host_seconds()};
    Simulation simulation = {.agents = agents,
                             .periods = periods,
                             .burn = burn,
                             .seed = seed,
                             .pool = solver_pool(solver),
                             .keep_going = relay_share,
                             .context = &watch};
    API_CALL(solver, simulate_result(result, &simulation, (PanelPaths){panel, csv}, &solver->text, &solver->log));
}

static Status report(bellman_solver *solver, const char *result, const char *page) {
    Text html = {0};
    Status status = report_result(result, &html, &solver->log);
    if (status == OK)
        status = draft_write(page, html.data, html.length, &solver->log);
    text_free(&html);
    return status;
}

bellman_status bellman_report(bellman_solver *solver, const char *result, const char *page) {
    API_CALL(solver, report(solver, result, page));
}

bellman_status bellman_show(bellman_solver *solver, const char *result, int width, int colour, int unicode) {
    API_CALL(solver, show_result(result, width, colour, unicode, &solver->text, &solver->log));
}

static const char *gallery_name(const Embedded *file, int *length) {
    const char *name = strrchr(file->path, '/') + 1;
    *length = (int)strcspn(name, ".");
    return name;
}

static Status list_model(bellman_solver *solver, const Embedded *file) {
    int length;
    const char *name = gallery_name(file, &length);
    text_printf(&solver->text, "%-23.*s", length, name);
    TRY(config_title(file->text, file->path, &solver->text, &solver->log));
    text_printf(&solver->text, "\n");
    return OK;
}

static Status find_model(bellman_solver *solver, const char *wanted) {
    for (const Embedded *file = gallery_tables; file->path && wanted; file++)
        if (!strcasecmp(wanted, strrchr(file->path, '/') + 1)) {
            text_printf(&solver->text, "%s", file->text);
            return OK;
        }
    for (const Embedded *file = gallery; file->path; file++) {
        int length;
        const char *name = gallery_name(file, &length);
        if (!wanted) {
            TRY(list_model(solver, file));
        } else if (!strncasecmp(wanted, name, (size_t)length) &&
                   (!wanted[length] || !strcmp(wanted + length, ".json"))) {
            text_printf(&solver->text, "%s", file->text);
            return OK;
        }
    }
    if (!wanted)
        return OK;
    TRY(find_model(solver, NULL));
    text_truncate(&solver->text, solver->text.length - 1);
    log_error(&solver->log, "the gallery has no model called %s. It has:\n%s", wanted, text_string(&solver->text));
    text_truncate(&solver->text, 0);
    return BAD_INPUT;
}

bellman_status bellman_gallery(bellman_solver *solver, const char *name) { API_CALL(solver, find_model(solver, name)); }
