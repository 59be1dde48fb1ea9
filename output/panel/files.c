#include "output/panel/files.h"

#include "output/csv.h"
#include "output/view/sample.h"

#include <errno.h>
#include <string.h>

enum { AGENT, PERIOD, SEED, BURN, FIRST_VARIABLE }; /* the columns of the HDF5 file */

/* An axis gives up its name to a variable of the model. */
static const char *axis_name(const StoredEconomy *stored, const char *name, const char *otherwise) {
    for (int v = 0; v < stored->economy.variables; v++)
        if (!strcmp(stored->column[v]->name, name))
            return otherwise;
    return name;
}

static Status describe_columns(StoredEconomy *stored, const Simulation *simulation, Column **described) {
    const char *agent = axis_name(stored, "agent", "info_agent"), *t = axis_name(stored, "t", "info_t");
    Column *columns;
    NEW(&stored->arena, columns, FIRST_VARIABLE + stored->economy.variables, stored->reader.log);
    columns[AGENT] = (Column){agent, "agent", ROLE_AXIS, TYPE_I64, 1, {simulation->agents}, {agent}};
    columns[PERIOD] = (Column){t, "period", ROLE_AXIS, TYPE_I64, 1, {simulation->periods}, {t}};
    columns[SEED] =
        (Column){.name = "info_seed", .description = "seed, as text since it has 64 bits", .type = TYPE_TEXT};
    columns[BURN] = (Column){.name = "info_burn", .description = "periods before the first recorded", .type = TYPE_I64};
    for (int v = 0; v < stored->economy.variables; v++) {
        const Column *source = stored->column[v];
        columns[FIRST_VARIABLE + v] = (Column){
            source->name, source->description, source->role, TYPE_F64, 2, {simulation->agents, simulation->periods},
            {agent, t}};
    }
    *described = columns;
    return OK;
}

static Status open_hdf5(PanelFiles *files, StoredEconomy *stored, const char *path, const Column *columns) {
    const Simulation *simulation = files->panel->simulation;
    Heading heading = stored->reader.heading;
    heading.kind = "panel";
    heading.version = BELLMAN_VERSION;
    const char *seed = arena_printf(&stored->arena, "%llu", (unsigned long long)simulation->seed);
    if (!seed)
        return OUT_OF_MEMORY(files->log);
    TRY(writer_open(&files->writer, path, &heading, columns, FIRST_VARIABLE + stored->economy.variables, files->log));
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

Status panel_files_open(PanelFiles *files, StoredEconomy *stored, const Panel *panel, PanelPaths paths) {
    *files = (PanelFiles){.log = stored->reader.log, .panel = panel};
    Column *columns;
    NEW(&stored->arena, files->rows, panel->capacity / CHUNK, files->log);
    TRY(describe_columns(stored, panel->simulation, &columns));
    if (paths.hdf5)
        TRY(open_hdf5(files, stored, paths.hdf5, columns));
    return paths.csv ? open_csv(files, paths.csv, columns, FIRST_VARIABLE + stored->economy.variables) : OK;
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
static Status put_hdf5(Writer *writer, const Panel *panel) {
    int64_t end = panel->first + panel->count, periods = panel->simulation->periods;
    TRY(put_axis(writer, AGENT, panel->first_agent, panel->first_agent + panel->agents, 0));
    TRY(put_axis(writer, PERIOD, panel->first, end < periods ? end : periods, panel->simulation->burn));
    for (int v = 0; v < panel->economy->variables; v++)
        TRY(writer_put(writer, FIRST_VARIABLE + v, panel->first, panel->count, TYPE_F64, panel_values(panel, v)));
    return OK;
}

static void print_row(const Panel *panel, int row, Text *csv) {
    const Simulation *simulation = panel->simulation;
    long long agent = (panel->first + row) / simulation->periods, period = (panel->first + row) % simulation->periods;
    text_printf(csv, "%lld,%lld", agent, simulation->burn + period);
    for (int v = 0; v < panel->economy->variables; v++) {
        text_append(csv, ",", 1);
        csv_number(csv, panel_values(panel, v)[row]);
    }
    text_append(csv, "\n", 1);
}

static void print_chunk(void *context, int64_t chunk, int worker) {
    const PanelFiles *files = context;
    (void)worker;
    text_truncate(&files->rows[chunk], 0);
    for (int64_t row = chunk * CHUNK; row < least(files->panel->count, (chunk + 1) * CHUNK); row++)
        print_row(files->panel, (int)row, &files->rows[chunk]);
}

Status panel_files_put(PanelFiles *files) {
    const Panel *panel = files->panel;
    int chunks = files->csv ? panel->chunks : 0;
    pool_for(panel->simulation->pool, chunks, print_chunk, files);
    for (int c = 0; c < chunks; c++)
        TRY(put_text(files, &files->rows[c]));
    return files->writer ? put_hdf5(files->writer, panel) : OK;
}

Status panel_files_close(PanelFiles *files, Status status) {
    for (int c = 0; files->rows && c < files->panel->capacity / CHUNK; c++)
        text_free(&files->rows[c]);
    bool has_csv = files->csv;
    if (has_csv && fclose(files->csv) && status == OK)
        status = cannot_write(files);
    status = writer_close(files->writer, status);
    return has_csv ? draft_end(&files->draft, status, files->log) : status;
}
