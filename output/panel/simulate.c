#include "output/panel/simulate.h"

#include "output/panel/files.h"

static const double MOST_STEPS = 1e15;

static Status check_request(const char *path, const Simulation *simulation, Log *log) {
    if (simulation->agents < 1 || simulation->periods < 1 || simulation->burn < 0)
        return FAIL(log, BAD_INPUT, "--agents and --periods must be at least 1, and --burn at least 0");
    double steps = (double)simulation->agents * ((double)simulation->burn + (double)simulation->periods);
    if (steps > MOST_STEPS)
        return FAIL(log, BAD_INPUT, "the simulation would take %.3g steps; the limit is %.3g", steps, MOST_STEPS);
    const char *panel = simulation->panel, *csv = simulation->csv;
    if ((panel && same_file(panel, path)) || (csv && same_file(csv, path)))
        return FAIL(log, BAD_INPUT, "%s: the panel would replace the result that it is drawn from", path);
    if (panel && csv && same_file(panel, csv))
        return FAIL(log, BAD_INPUT, "%s: -o and --csv name the same file", csv);
    return OK;
}

static Status warn_of_doubts(Economy *economy, const Simulation *simulation) {
    Reader *reader = &economy->reader;
    double converged;
    TRY(reader_number(reader, "converged", &converged));
    if (converged != 1)
        log_warning(reader->log, "%s: the solve had not converged, so the agents' policy may be wrong", reader->path);
    if (economy->arbitrary_start && !simulation->burn)
        log_warning(reader->log,
                    "%s: the result has no distribution, so agents start evenly over the states and the moments "
                    "reflect that start; give --burn, or solve with --distribution",
                    reader->path);
    return OK;
}

static Status run_batches(Batch *batch, PanelFiles *files, Moments *moments) {
    while (batch_rows_left(batch)) {
        TRY(batch_advance(batch));
        TRY(panel_put(files, batch));
        for (int c = 0; c < batch->chunks; c++)
            moments_merge(moments, &batch->chunk[c].moments);
    }
    return OK;
}

static Status summarise(Economy *economy, const Simulation *simulation, const Moments *moments, Text *summary) {
    text_printf(summary, "%s agent%s over %s period%s", word_count((double)simulation->agents).s,
                simulation->agents == 1 ? "" : "s", word_count((double)simulation->periods).s,
                simulation->periods == 1 ? "" : "s");
    if (simulation->burn)
        text_printf(summary, " after a burn of %s", word_count((double)simulation->burn).s);
    text_printf(summary, ", seed %llu\nStarted from %s\n", (unsigned long long)simulation->seed, economy->origin);
    return moments_print(moments, economy, summary);
}

static Status simulate_economy(Economy *economy, const Simulation *simulation, Text *summary) {
    Moments moments;
    Batch batch = {0};
    PanelFiles files;
    TRY(warn_of_doubts(economy, simulation));
    TRY(moments_create(&moments, economy->variables, &economy->arena, economy->reader.log));
    Status status = panel_open(&files, economy, simulation);
    if (status == OK)
        status = batch_create(&batch, economy, simulation);
    if (status == OK)
        status = run_batches(&batch, &files, &moments);
    if (status == OK)
        status = summarise(economy, simulation, &moments, summary);
    batch_free(&batch);
    return panel_close(&files, status);
}

Status simulate_result(const char *path, const Simulation *simulation, Text *summary, Log *log) {
    Economy economy;
    TRY(check_request(path, simulation, log));
    Status status = economy_load(&economy, path, simulation->burn + simulation->periods, log);
    if (status == OK)
        status = simulate_economy(&economy, simulation, summary);
    economy_free(&economy);
    return status;
}
