#include "output/dated.h"

#include "output/append.h"
#include "solver/base/host.h"

#include <string.h>

typedef enum { AT_NO_DATE, AT_FIRST, AT_LAST, AT_DATE_0, AT_EVERY_DATE } When;

/* Where a column comes from. */
struct Drawn {
    When when;
    int from; /* a column of the steady state's layout */
    double *numbers;
};

/* ---- A path ---- */

static Status draw(Dated *dated, int from, When when, const char *prefix) {
    Layout *layout = dated->layout;
    Log *log = dated->path->timeline.log;
    Column column = dated->steady.column[from];
    if (when == AT_EVERY_DATE && column.rank == MAX_RANK)
        return FAIL(log, BAD_INPUT, "%s has too many axes to gain one for the period; use --keep summary", column.name);
    if (when == AT_EVERY_DATE) {
        memmove(column.shape + 1, column.shape, (size_t)column.rank * sizeof *column.shape);
        memmove(column.axis + 1, column.axis, (size_t)column.rank++ * sizeof *column.axis);
        column.shape[0] = layout->column->shape[0], column.axis[0] = layout->column->name;
    }
    if (*prefix) {
        column.role = ROLE_INFO;
        if (!(column.name = arena_printf(&layout->arena, "%s%s", prefix, column.name)))
            return OUT_OF_MEMORY(log);
    }
    dated->drawn[layout->count] = (struct Drawn){when, .from = from};
    append(layout, column, (Source){.origin = FROM_LIST});
    return OK;
}

/* Of what describes one solve, a path keeps the steady states' errors. */
static Status draw_column(Dated *dated, int c, bool keep_all) {
    const Column *column = &dated->steady.column[c];
    Source source = dated->steady.source[c];
    bool number = column->role == ROLE_PARAMETER || column->role == ROLE_AGGREGATE || column->role == ROLE_MOMENT ||
                  column->role == ROLE_RESIDUAL;
    if (number || column->role == ROLE_VALUE)
        TRY(draw(dated, c, number || keep_all ? AT_EVERY_DATE : AT_DATE_0, ""));
    if (number || column->role == ROLE_VALUE || source.origin == FROM_BOUND || source.origin == FROM_ESTIMATE) {
        TRY(draw(dated, c, AT_FIRST, BEFORE_PREFIX));
        return draw(dated, c, AT_LAST, AFTER_PREFIX);
    }
    if (column->role == ROLE_SHOCK && keep_all)
        TRY(draw(dated, c, AT_EVERY_DATE, "stat_nodes_"));
    if (source.origin == FROM_GRID || source.origin == FROM_TOL)
        return draw(dated, c, source.origin == FROM_GRID ? AT_DATE_0 : AT_FIRST, "");
    if (source.origin == FROM_TRANSITION || source.origin >= FROM_STATISTIC)
        return draw(dated, c, keep_all ? AT_EVERY_DATE : AT_DATE_0, "");
    if (column->role == ROLE_AXIS && strcmp(column->name, "info_step") != 0)
        append(dated->layout, *column, source);
    return OK;
}

/* The whole of a column of the steady state's layout, as doubles. */
static Status read_column(const Dated *dated, int from, Engine *engine, double *out) {
    TRY(layout_read(&dated->steady, from, engine, 0, column_items(&dated->steady.column[from]), out));
    if (engine->instance.period)
        instance_set_period(&engine->instance, 0);
    return OK;
}

typedef enum { TAKE_FIRST, TAKE_OWN, ADD_DEVIATION } Action;

/* An index has no deviation, and neither has what is not finite. */
static Status gather_column(Dated *dated, const struct Drawn *drawn, Engine *engine, int date, Action action,
                            double weight) {
    const Column *column = &dated->steady.column[drawn->from];
    int64_t items = column_items(column);
    double *numbers = drawn->numbers + date * items;
    if (action != ADD_DEVIATION)
        return read_column(dated, drawn->from, action == TAKE_OWN ? engine : dated->path->ends.first, numbers);
    TRY(read_column(dated, drawn->from, engine, dated->own));
    TRY(read_column(dated, drawn->from, dated->path->ends.first, dated->first));
    for (int64_t i = 0; i < items && column->type != TYPE_I32; i++)
        numbers[i] += isfinite(dated->own[i] - dated->first[i]) ? weight * (dated->own[i] - dated->first[i]) : 0;
    return OK;
}

/* A flat path's dates are all the same, so the first is copied. */
static Status gather(Dated *dated, Action action, double weight) {
    const Path *path = dated->path;
    for (int date = 0; date < path->timeline.dates; date++) {
        for (const struct Drawn *drawn = dated->drawn; drawn < dated->drawn + dated->layout->count; drawn++) {
            int64_t items = column_items(&dated->steady.column[drawn->from]);
            bool error = drawn->when != AT_EVERY_DATE && dated->steady.source[drawn->from].origin >= FROM_TOL &&
                         dated->steady.source[drawn->from].origin <= FROM_ESTIMATE;
            Engine *engine = drawn->when == AT_FIRST  ? path->ends.first
                             : drawn->when == AT_LAST ? path->ends.last
                                                      : path_date(path, date);
            if (date && drawn->when == AT_EVERY_DATE && action == TAKE_FIRST)
                memcpy(drawn->numbers + date * items, drawn->numbers, (size_t)items * sizeof(double));
            else if (date ? drawn->when == AT_EVERY_DATE : drawn->when != AT_NO_DATE)
                TRY(gather_column(dated, drawn, engine, date, error && action ? TAKE_OWN : action, weight));
        }
        if (action != TAKE_FIRST)
            TRY(date_rest(path_date(path, date)));
        TRY(monitor_poll(&path->ends.first->monitor));
    }
    return OK;
}

Status dated_take(Dated *dated) { return gather(dated, TAKE_OWN, 1); }
Status dated_add(Dated *dated, double weight) { return gather(dated, ADD_DEVIATION, weight); }

static Status allocate(Dated *dated, Log *log) {
    Layout *layout = dated->layout;
    int64_t longest = 0;
    double items = 0;
    for (int c = 0; c < layout->count; c++)
        items += (double)column_items(&layout->column[c]);
    TRY(host_require(8 * items, "the path's result", log));
    for (int c = 0; c < layout->count; c++)
        if (dated->drawn[c].when != AT_NO_DATE) {
            NEW(&layout->arena, dated->drawn[c].numbers, column_items(&layout->column[c]), log);
            layout->source[c].list = dated->drawn[c].numbers;
            longest = (int64_t)fmax((double)longest, (double)column_items(&dated->steady.column[dated->drawn[c].from]));
        }
    NEW(&layout->arena, dated->own, longest, log);
    NEW(&layout->arena, dated->first, longest, log);
    return OK;
}

Status dated_open(Dated *dated, Layout *layout, const Path *path, bool keep_all, const char *config) {
    Log *log = path->timeline.log;
    const char *axis = "period";
    TRY(layout_of_solve(layout, path->ends.first, config, "", log));
    *dated = (Dated){layout, *layout, .path = path};
    int most = 3 * layout->count + 8;
    for (int c = 0; c < layout->count; c++) /* the model's own names came first */
        axis = strcmp(layout->column[c].name, "period") ? axis : "info_period";
    layout->count = 0;
    TRY(append_room(layout, most, log));
    NEW(&layout->arena, dated->drawn, most, log);
    append_axis(layout, axis, path->timeline.dates);
    for (int c = 0; c < dated->steady.count; c++)
        TRY(draw_column(dated, c, keep_all));
    append_text(layout, "config", config);
    TRY(allocate(dated, log));
    return gather(dated, TAKE_FIRST, 0);
}

void dated_finish(Dated *dated, bool linear, const char *warnings) {
    append_whole(dated->layout, "iterations", "passes through the periods", TYPE_I64, (double)dated->path->passes);
    append_whole(dated->layout, "converged", NULL, TYPE_I32, 1);
    append_text(dated->layout, "info_method", linear ? "linear" : "nonlinear");
    append_text(dated->layout, "info_warnings", warnings);
}

/* ---- A Jacobian ---- */

Status layout_of_jacobian(Layout *layout, const Engine *engine, const int *parameter, int inputs, const char *config,
                          double **numbers, const char ***warnings) {
    const Model *model = engine->model;
    int dates = instance_dates(&engine->instance), outputs = model->aggregates;
    const char **names;
    TRY(host_require(8.0 * outputs * inputs * dates * dates, "the Jacobian", engine->log));
    TRY(append_room(layout, 8, engine->log));
    NEW(&layout->arena, *numbers, (int64_t)outputs * inputs * dates * dates, engine->log);
    NEW(&layout->arena, names, outputs + inputs, engine->log);
    for (int k = 0; k < outputs + inputs; k++)
        names[k] = k < outputs ? model->aggregate[k].name : model->parameter[parameter[k - outputs]].name;
    append_texts(layout, "output", "output", names, outputs);
    append_texts(layout, "input", "input", names + outputs, inputs);
    append_axis(layout, "period", dates);
    append_axis(layout, "date", dates);
    append(layout,
           (Column){"jacobian",
                    "derivative of the output in the period by the input at the date",
                    ROLE_INFO,
                    TYPE_F64,
                    4,
                    {outputs, inputs, dates, dates},
                    {"output", "input", "period", "date"}},
           (Source){.origin = FROM_LIST, .list = *numbers});
    append_whole(layout, "converged", NULL, TYPE_I32, 1);
    append_text(layout, "config", config);
    append_text(layout, "info_warnings", "");
    *warnings = &layout->source[layout->count - 1].text;
    return OK;
}
