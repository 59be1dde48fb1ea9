#include "output/panel/simulate.h"

#include "output/panel/files.h"
#include "output/panel/summary.h"

static const double MOST_STEPS = 1e15;

static Status check_request(const char *path, const Simulation *simulation, PanelPaths paths, Log *log) {
    if (simulation->agents < 1 || simulation->periods < 1 || simulation->burn < 0)
        return FAIL(log, BAD_INPUT, "--agents and --periods must be at least 1, and --burn at least 0");
    double steps = (double)simulation->agents * ((double)simulation->burn + (double)simulation->periods);
    if (steps > MOST_STEPS)
        return FAIL(log, BAD_INPUT, "the simulation would take %.3g steps; the limit is %.3g", steps, MOST_STEPS);
    const char *panel = paths.hdf5, *csv = paths.csv;
    if ((panel && same_file(panel, path)) || (csv && same_file(csv, path)))
        return FAIL(log, BAD_INPUT, "%s: the panel would replace the result that it is drawn from", path);
    if (panel && csv && same_file(panel, csv))
        return FAIL(log, BAD_INPUT, "%s: -o and --csv name the same file", csv);
    return OK;
}

static Status warn_of_doubts(StoredEconomy *stored, const Simulation *simulation) {
    Reader *reader = &stored->reader;
    double converged;
    TRY(reader_number(reader, "converged", &converged));
    if (converged != 1)
        log_warning(reader->log, "%s: the solve had not converged, so the agents' policy may be wrong", reader->path);
    if (stored->arbitrary_start && !simulation->burn)
        log_warning(reader->log,
                    "%s: the result has no distribution, so agents start evenly over the states and the moments "
                    "reflect that start; give --burn, or solve with --distribution",
                    reader->path);
    return OK;
}

static Status write_panel(Panel *panel, PanelFiles *files) {
    while (panel_rows_left(panel)) {
        TRY(panel_advance(panel));
        TRY(panel_files_put(files));
    }
    return OK;
}

static Status summarise(StoredEconomy *stored, const Simulation *simulation, const Moments *moments, Text *summary) {
    text_printf(summary, "%s agent%s over %s period%s", word_count((double)simulation->agents).s,
                simulation->agents == 1 ? "" : "s", word_count((double)simulation->periods).s,
                simulation->periods == 1 ? "" : "s");
    if (simulation->burn)
        text_printf(summary, " after a burn of %s", word_count((double)simulation->burn).s);
    text_printf(summary, ", seed %llu\nStarted from %s\n", (unsigned long long)simulation->seed, stored->origin);
    return moments_print(moments, stored, summary);
}

static Status simulate_economy(StoredEconomy *stored, const Simulation *simulation, PanelPaths paths, Text *summary) {
    Panel panel;
    PanelFiles files;
    TRY(warn_of_doubts(stored, simulation));
    TRY(panel_create(&panel, &stored->economy, simulation, &stored->arena, stored->reader.log));
    Status status = panel_files_open(&files, stored, &panel, paths);
    if (status == OK)
        status = write_panel(&panel, &files);
    if (status == OK)
        status = summarise(stored, simulation, &panel.moments, summary);
    return panel_files_close(&files, status);
}

Status simulate_result(const char *path, const Simulation *simulation, PanelPaths paths, Text *summary, Log *log) {
    StoredEconomy stored;
    TRY(check_request(path, simulation, paths, log));
    Status status = stored_load(&stored, path, simulation, log);
    if (status == OK)
        status = simulate_economy(&stored, simulation, paths, summary);
    stored_free(&stored);
    return status;
}
