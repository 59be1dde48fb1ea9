#include "output/estimate.h"

#include "output/append.h"
#include "output/csv.h"
#include "solver/base/draft.h"
#include "solver/solve/distribution/moments.h"

#include <string.h>

Status layout_of_point(Layout *layout, const Model *model, Log *log) {
    TRY(append_room(layout, model->estimates + 2, log));
    for (int e = 0; e < model->estimates; e++)
        append(layout, (Column){.rank = 1}, (Source){.origin = FROM_PARAMETER, .which = model->estimated[e].parameter});
    append(layout, (Column){.rank = 2, .shape = {0, model->targets}}, (Source){.origin = FROM_TARGET});
    append(layout, (Column){.type = TYPE_TEXT, .rank = 1}, (Source){.origin = FROM_MESSAGE});
    return OK;
}

/* A column called prefix + name, along the last axis added or along none. It gives room for the numbers. */
typedef struct {
    Layout *layout;
    const Column *axis;
    Log *log;
} Adding;

static Status add(const Adding *job, const char *prefix, const char *name, const char *description, double **numbers) {
    Column column = {arena_printf(&job->layout->arena, "%s%s", prefix, name), .description = description};
    if (job->axis)
        column.rank = 1, column.shape[0] = job->axis->shape[0], column.axis[0] = job->axis->name;
    NEW(&job->layout->arena, *numbers, column_items(&column), job->log);
    append(job->layout, column, (Source){.origin = FROM_LIST, .list = *numbers});
    return column.name ? OK : OUT_OF_MEMORY(job->log);
}

static void go_along(Adding *job, const char *name, int64_t length) {
    job->axis = &job->layout->column[job->layout->count];
    append_axis(job->layout, name, length);
}

static const char *name_of(const Model *model, int e) { return model->parameter[model->estimated[e].parameter].name; }

static Status add_targets(Adding *job, const Engine *engine, const Estimation *estimation, double *fit) {
    const Model *model = engine->model;
    const char **names;
    double *age, *own, *data, *se;
    go_along(job, "info_target", model->targets);
    NEW(&job->layout->arena, names, model->targets, job->log);
    append_texts(job->layout, "info_target_name", "info_target", names, model->targets);
    TRY(add(job, "info_target_t", "", "its age, or NaN", &age));
    TRY(add(job, "stat_target_model", "", NULL, &own));
    TRY(add(job, "stat_target_data", "", NULL, &data));
    TRY(add(job, "stat_target_se", "", NULL, &se));
    for (int i = 0; i < model->targets; i++) {
        const Datum *target = &model->target[i];
        names[i] = target_formula(model, target)->name, age[i] = target->age == ALL_AGES ? NAN : (double)target->age;
        own[i] = moments_target(engine, target), data[i] = estimation->data[i], se[i] = estimation->se[i];
        *fit += (own[i] - data[i]) / se[i] * ((own[i] - data[i]) / se[i]);
    }
    return OK;
}

static double fit_of(const Tried *tried, int64_t point) {
    return isfinite(*tried_fit(tried, point)) ? *tried_fit(tried, point) : NAN;
}

static Status add_tried(Adding *job, const Model *model, const Estimation *estimation) {
    const Tried *tried = &estimation->rounds.tried;
    double *numbers;
    go_along(job, "info_tried", tried->count);
    for (int e = 0; e <= model->estimates; e++) {
        TRY(add(job, "info_tried_", e < model->estimates ? name_of(model, e) : "fit", NULL, &numbers));
        for (int64_t point = 0; point < tried->count; point++)
            numbers[point] = e < model->estimates ? estimation_value(estimation, point, e) : fit_of(tried, point);
    }
    return OK;
}

/* The estimate takes its place among each slice's points. */
static Status add_slices(Adding *job, const Model *model, const Estimation *estimation) {
    const Rounds *rounds = &estimation->rounds;
    double *x, *fit;
    go_along(job, "info_slice", SLICE_POINTS + 1);
    for (int e = 0; e < model->estimates; e++) {
        int64_t centre = rounds->around.start;
        int place = (int)ceil(tried_place(&rounds->tried, centre)[e] * (SLICE_POINTS - 1));
        TRY(add(job, SLICE_PREFIX, name_of(model, e), NULL, &x));
        TRY(add(job, ALONG_PREFIX, name_of(model, e), "the fit, with the other parameters at the estimate", &fit));
        for (int k = 0; k <= SLICE_POINTS; k++) {
            int64_t point = k == place ? centre : rounds->slice[e][k - (k > place)];
            x[k] = estimation_value(estimation, point, e), fit[k] = fit_of(&rounds->tried, point);
        }
    }
    return OK;
}

Status layout_add_estimate(Layout *layout, const Engine *engine, const Estimation *estimation) {
    const Model *model = engine->model;
    Adding job = {layout, .log = engine->log};
    double *fit, *se;
    TRY(append_room(layout, 4 * model->estimates + 10, engine->log));
    TRY(add(&job, "stat_fit", "", "sum of the squares of (model - data) / se", &fit));
    for (int e = 0; e < model->estimates; e++) {
        TRY(add(&job, SE_PREFIX, name_of(model, e), "standard error", &se));
        *se = estimation->standard_error[e];
    }
    TRY(add_targets(&job, engine, estimation, fit));
    TRY(add_tried(&job, model, estimation));
    return add_slices(&job, model, estimation);
}

/* The columns, in the order in which they were added. */
typedef struct {
    const Source *fit, *se;
    const double *own, *data, *target_se;
    int64_t tried;
} Comparison;

static Comparison tables_of(const Layout *layout, const Model *model) {
    int c = layout->count - 1;
    while (strcmp(layout->column[c].name, "stat_fit") != 0)
        c--;
    const Source *fit = &layout->source[c], *own = fit + 1 + model->estimates + 3;
    return (Comparison){fit,         fit + 1,     own[0].list,
                        own[1].list, own[2].list, layout->column[own + 3 - layout->source].shape[0]};
}

static double estimate_of(const Engine *engine, int e) {
    return instance_value(&engine->instance, engine->model->parameter[engine->model->estimated[e].parameter].field,
                          NAN);
}

void estimate_describe(const Layout *layout, const Engine *engine, Text *text) {
    const Model *model = engine->model;
    Comparison tables = tables_of(layout, model);
    text_printf(text, "fit       %.6g, the least of %s points\n\n%-22s%14s%14s\n", *tables.fit->list,
                word_count((double)tables.tried).s, "parameter", "estimate", "se");
    for (int e = 0; e < model->estimates; e++)
        text_printf(text, "%-22s%14.7g%14.4g\n", name_of(model, e), estimate_of(engine, e), *tables.se[e].list);
    text_printf(text, "\n%-16s%6s%14s%14s%14s\n", "target", field_given(model->horizon) ? "t" : "", "model", "data",
                "se");
    for (int i = 0; i < model->targets; i++)
        text_printf(text, "%-16s%6s%14.7g%14.7g%14.4g\n", target_formula(model, &model->target[i])->name,
                    model->target[i].age == ALL_AGES ? "" : word_number(model->target[i].age).s, tables.own[i],
                    tables.data[i], tables.target_se[i]);
    text_printf(text, "\n");
}

static void add_row(Text *text, const char *kind, const char *name, const double numbers[4]) {
    text_printf(text, "%s,", kind);
    csv_text(text, name);
    for (int k = 0; k < 4; k++) {
        text_printf(text, ",");
        csv_number(text, numbers[k]);
    }
    text_printf(text, "\n");
}

Status estimate_to_csv(const Layout *layout, const Engine *engine, const char *path) {
    const Model *model = engine->model;
    Comparison tables = tables_of(layout, model);
    Text text = {0};
    text_printf(&text, "kind,name,t,model,data,se\n");
    for (int e = 0; e < model->estimates; e++)
        add_row(&text, "parameter", name_of(model, e),
                (double[]){NAN, estimate_of(engine, e), NAN, *tables.se[e].list});
    for (int i = 0; i < model->targets; i++)
        add_row(&text, "target", target_formula(model, &model->target[i])->name,
                (double[]){model->target[i].age == ALL_AGES ? NAN : (double)model->target[i].age, tables.own[i],
                           tables.data[i], tables.target_se[i]});
    Status status = text.failed ? OUT_OF_MEMORY(engine->log) : draft_write(path, text.data, text.length, engine->log);
    text_free(&text);
    return status;
}
