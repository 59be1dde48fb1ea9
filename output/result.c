#include "output/result.h"

#include "solver/base/host.h"
#include "solver/expr/lattice.h"

#include <string.h>

/* A small slab stays in cache between being filled and being written; a huge result wants fewer calls. */
static int64_t slab_items(int64_t items) { return least(items, items < 1 << 24 ? 1 << 15 : 1 << 20); }

static Status put_numbers(Writer *writer, const Layout *layout, int c, Engine *engine, Arena *scratch, Log *log) {
    int64_t items = column_items(&layout->column[c]), each = slab_items(items);
    double *slab;
    NEW(scratch, slab, each, log);
    for (int64_t first = 0; first < items; first += each) {
        int64_t count = least(each, items - first);
        TRY(layout_fill(layout, c, engine, OK, first, count, slab));
        TRY(writer_put(writer, c, first, count, filled_type(&layout->column[c]), slab));
        if (engine && first) {
            engine->monitor.progress = (Progress){"writing", first, NAN, NAN, NULL};
            TRY(monitor_poll(&engine->monitor));
        }
    }
    return OK;
}

Status result_put_column(Writer *writer, const Layout *layout, int c, Engine *engine, Log *log) {
    if (layout->source[c].origin == FROM_TEXT)
        return writer_put(writer, c, 0, 1, TYPE_TEXT, &layout->source[c].text);
    if (layout->source[c].origin == FROM_TEXTS)
        return writer_put(writer, c, 0, column_items(&layout->column[c]), TYPE_TEXT, layout->source[c].texts);
    Arena scratch = {0};
    Status status = put_numbers(writer, layout, c, engine, &scratch, log);
    arena_free(&scratch);
    return status;
}

Status result_save(const Layout *layout, Engine *engine, const Heading *heading, const char *path, Log *log) {
    Writer *writer;
    Status status = writer_open(&writer, path, heading, layout->column, layout->count, log);
    for (int c = 0; c < layout->count && status == OK; c++)
        status = result_put_column(writer, layout, c, engine, log);
    return writer_close(writer, status);
}

void json_string(Text *json, const char *text) {
    text_append(json, "\"", 1);
    for (; *text; text++)
        if (*text == '\n')
            text_append(json, "\\n", 2);
        else if ((unsigned char)*text < ' ')
            text_printf(json, "\\u%04x", *text);
        else if (*text == '"' || *text == '\\')
            text_append(json, (char[]){'\\', *text}, 2);
        else
            text_append(json, text, 1);
    text_append(json, "\"", 1);
}

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

Status result_json_members(const Layout *layout, Engine *engine, const char *const *taken, Text *json) {
    for (int c = 0; c < layout->count; c++) {
        const Column *column = &layout->column[c];
        if (column->rank || !strcmp(column->name, "config"))
            continue;
        if (is_among(column->name, taken)) {
            log_warning(engine->log, "the model's %s is left out of the JSON summary, which has its own", column->name);
            continue;
        }
        json_string(json, column->name);
        text_printf(json, ": ");
        union {
            double real;
            int32_t whole;
        } number;
        if (column->type == TYPE_TEXT) {
            json_string(json, layout->source[c].text);
        } else {
            TRY(layout_fill(layout, c, engine, OK, 0, 1, &number));
            double x = column->type == TYPE_I32 ? number.whole : number.real;
            text_printf(json, "%s", isfinite(x) ? word_number(x).s : "null");
        }
        text_printf(json, ", ");
    }
    return OK;
}

static Status refuse_axes(const Reader *reader, const Column *value) {
    Text axes = {0};
    for (int d = 0; d < value->rank; d++)
        text_printf(&axes, d ? ", %s" : "%s", value->axis[d]);
    log_error(reader->log,
              "%s: cannot start from a value on the axes (%s): they are not this model's shocks and states",
              reader->path, text_string(&axes));
    text_free(&axes);
    return BAD_INPUT;
}

static Status read_whole(Reader *reader, const Column *column, const double **out) {
    int64_t items = column_items(column);
    double *numbers;
    if (!items)
        return FAIL(reader->log, BAD_INPUT, "%s: the file is damaged: %s is empty", reader->path, column->name);
    TRY(host_require(24 * (double)items, "the result to start from", reader->log));
    NEW(&reader->arena, numbers, items, reader->log);
    *out = numbers;
    return reader_get(reader, column, 0, items, TYPE_F64, numbers);
}

Status result_read_guess(Reader *reader, const Model *model, Guess *guess) {
    const Column *value;
    TRY(reader_need(reader, "value", &value));
    int d = 0;
    for (int axis = 0; axis < model->shocks + model->states; axis++) {
        int variable = axis < model->shocks ? SHOCK + axis : STATE + axis - model->shocks;
        guess->size[axis] = 1;
        if (!model_has_variable(model, variable))
            continue;
        if (d == value->rank || strcmp(value->axis[d], model_variable_name(model, variable)) != 0)
            return refuse_axes(reader, value);
        guess->size[axis] = value->shape[d];
        TRY(read_whole(reader, reader_find(reader, value->axis[d++]), &guess->grid[axis]));
    }
    if (d != value->rank)
        return refuse_axes(reader, value);
    return read_whole(reader, value, &guess->value);
}
