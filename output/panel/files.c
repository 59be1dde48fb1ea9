#include "output/panel/files.h"

#include "output/csv.h"
#include "output/view/sample.h"

#include <errno.h>
#include <string.h>

enum { AGENT, PERIOD, SEED, BURN, FIRST_VARIABLE }; /* the columns of the HDF5 file */

/* An axis gives up its name to a variable of the model. */
static const char *axis_name(const Economy *economy, const char *name, const char *otherwise) {
    for (int v = 0; v < economy->variables; v++)
        if (!strcmp(economy->variable[v].column->name, name))
            return otherwise;
    return name;
}

static Status describe_columns(Economy *economy, const Simulation *simulation, Column **described) {
    const char *agent = axis_name(economy, "agent", "info_agent"), *t = axis_name(economy, "t", "info_t");
    Column *columns;
    NEW(&economy->arena, columns, FIRST_VARIABLE + economy->variables, economy->reader.log);
    columns[AGENT] = (Column){agent, "agent", ROLE_AXIS, TYPE_I64, 1, {simulation->agents}, {agent}};
    columns[PERIOD] = (Column){t, "period", ROLE_AXIS, TYPE_I64, 1, {simulation->periods}, {t}};
    columns[SEED] =
        (Column){.name = "info_seed", .description = "seed, as text since it has 64 bits", .type = TYPE_TEXT};
    columns[BURN] = (Column){.name = "info_burn", .description = "periods before the first recorded", .type = TYPE_I64};
    for (int v = 0; v < economy->variables; v++) {
        const Column *source = economy->variable[v].column;
        columns[FIRST_VARIABLE + v] = (Column){
            source->name, source->description, source->role, TYPE_F64, 2, {simulation->agents, simulation->periods},
            {agent, t}};
    }
    *described = columns;
    return OK;
}

static Status open_hdf5(PanelFiles *files, Economy *economy, const Simulation *simulation, const Column *columns) {
    Heading heading = economy->reader.heading;
    heading.kind = "panel";
    heading.version = BELLMAN_VERSION;
    const char *seed = arena_printf(&economy->arena, "%llu", (unsigned long long)simulation->seed);
    if (!seed)
        return OUT_OF_MEMORY(files->log);
    TRY(writer_open(&files->writer, simulation->panel, &heading, columns, FIRST_VARIABLE + economy->variables,
                    files->log));
    TRY(writer_put(files->writer, SEED, 0, 1, TYPE_TEXT, &seed));
    return writer_put(files->writer, BURN, 0, 1, TYPE_I64, &simulation->burn);
}

static Status cannot_write(const PanelFiles *files) {
    return FAIL(files->log, MACHINE_FAULT, "%s: cannot write: %s", files->draft.path, strerror(errno));
}

static Status put_text(PanelFiles *files, const Text *text) {
    if (text->failed)
        return OUT_OF_MEMORY(files->log);
    return fwrite(text->data, 1, text->length, files->csv) == text->length ? OK : cannot_write(files);
}

static Status open_csv(PanelFiles *files, const char *path, const Column *columns, int count) {
    TRY(draft_begin(&files->draft, path, files->log));
    files->csv = fopen(files->draft.temporary, "wbe");
    if (!files->csv)
        return draft_end(&files->draft, cannot_write(files), files->log);
    Text header = {0};
    for (int c = 0; c < count; c++)
        if (columns[c].rank) {
            text_printf(&header, "%s", c ? "," : "");
            csv_text(&header, columns[c].name);
        }
    text_append(&header, "\n", 1);
    Status status = put_text(files, &header);
    text_free(&header);
    return status;
}

Status panel_open(PanelFiles *files, Economy *economy, const Simulation *simulation) {
    *files = (PanelFiles){.log = economy->reader.log};
    Column *columns;
    TRY(describe_columns(economy, simulation, &columns));
    if (simulation->panel)
        TRY(open_hdf5(files, economy, simulation, columns));
    return simulation->csv ? open_csv(files, simulation->csv, columns, FIRST_VARIABLE + economy->variables) : OK;
}

/* Items `first` to before `end` of an axis that counts from `origin`. */
static Status put_axis(Writer *writer, int column, int64_t first, int64_t end, int64_t origin) {
    int64_t numbers[SLAB];
    for (; first < end; first += SLAB) {
        int length = at_most(end - first, SLAB);
        for (int i = 0; i < length; i++)
            numbers[i] = origin + first + i;
        TRY(writer_put(writer, column, first, length, TYPE_I64, numbers));
    }
    return OK;
}

/* The axes too may be larger than memory, so they are written as the rows reach them. */
static Status put_hdf5(Writer *writer, const Batch *batch) {
    int64_t end = batch->first + batch->count, periods = batch->simulation->periods;
    TRY(put_axis(writer, AGENT, batch->first_agent, batch->first_agent + batch->agents, 0));
    TRY(put_axis(writer, PERIOD, batch->first, end < periods ? end : periods, batch->simulation->burn));
    for (int v = 0; v < batch->economy->variables; v++)
        TRY(writer_put(writer, FIRST_VARIABLE + v, batch->first, batch->count, TYPE_F64, batch_values(batch, v)));
    return OK;
}

Status panel_put(PanelFiles *files, const Batch *batch) {
    for (int c = 0; files->csv && c < batch->chunks; c++)
        TRY(put_text(files, &batch->chunk[c].csv));
    return files->writer ? put_hdf5(files->writer, batch) : OK;
}

Status panel_close(PanelFiles *files, Status status) {
    bool has_csv = files->csv;
    if (has_csv && fclose(files->csv) && status == OK)
        status = cannot_write(files);
    status = writer_close(files->writer, status);
    return has_csv ? draft_end(&files->draft, status, files->log) : status;
}
