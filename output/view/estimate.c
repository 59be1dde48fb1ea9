/* The tables and figures of an estimate. */
#include "output/view/digest.h"
#include "output/view/sample.h"
#include "solver/model/model.h"

#include <string.h>

static const char SECTION[] = "Fit";
enum { AGE, OWN, DATA, SE, PARTS };

typedef struct {
    int count;
    const char **name;
    double *part[PARTS];
} Targets;

static Status read_targets(Digest *digest, Targets *targets) {
    static const char *const datasets[] = {"info_target_t", "stat_target_model", "stat_target_data", "stat_target_se"};
    Reader *reader = &digest->reader;
    const Column *column;
    TRY(reader_need(reader, "info_target_name", &column));
    if (column->type != TYPE_TEXT)
        return reader_damaged(reader, column->name);
    targets->count = at_most(column_items(column), MOST_TARGETS);
    NEW(&digest->arena, targets->name, targets->count, reader->log);
    TRY(reader_get_texts(reader, column, 0, targets->count, &digest->arena, targets->name));
    for (int k = 0; k < PARTS; k++) {
        NEW(&digest->arena, targets->part[k], targets->count, reader->log);
        TRY(reader_need(reader, datasets[k], &column));
        TRY(reader_get(reader, column, 0, targets->count, TYPE_F64, targets->part[k]));
    }
    return OK;
}

/* The data, or so many standard errors from them. */
static Status add_data(Digest *digest, Figure *figure, const Targets *targets, int first, int count, int errors) {
    int shown = at_most(count, MOST_SAMPLES);
    Series *series;
    TRY(digest_series(digest, figure,
                      errors > 0 ? "2 se"
                      : errors   ? NULL
                                 : "data",
                      errors ? STYLE_GUIDE : STYLE_DOTS, shown, &series));
    for (int k = 0; k < shown; k++) {
        int64_t i = first + sample_index(count, shown, k);
        series->x[k] = targets->part[AGE][i], series->y[k] = targets->part[DATA][i] + errors * targets->part[SE][i];
    }
    return OK;
}

static Status plot_by_age(Digest *digest, const Targets *targets, int first, int count) {
    const Column *column = reader_find(&digest->reader, targets->name[first]);
    if (!column || column->rank != 1 || !digest_wants(digest, SECTION))
        return OK;
    Figure contents = {SECTION, digest_words(digest, "Model and data for %s", column->name), "t",
                       .y_label = digest_label(digest, column, column->name)};
    int ages = at_most(column->shape[0], MOST_SAMPLES);
    Figure *figure;
    Series *line;
    TRY(digest_figure(digest, contents, &figure));
    TRY(digest_series(digest, figure, "model", STYLE_LINE, ages, &line));
    TRY(sample_axis(&digest->reader, column, ages, line->y));
    for (int k = 0; k < ages; k++)
        line->x[k] = (double)sample_index(column->shape[0], ages, k);
    TRY(add_data(digest, figure, targets, first, count, 0));
    TRY(add_data(digest, figure, targets, first, count, 2));
    return add_data(digest, figure, targets, first, count, -2);
}

static Status describe_targets(Digest *digest, Table *table) {
    Targets targets = {0};
    TRY(read_targets(digest, &targets));
    for (int i = 0, first = 0; i < targets.count; i++) {
        double age = targets.part[AGE][i];
        table_text(table, isnan(age) ? "%s" : "%s at t = %.0f", targets.name[i], age);
        for (int k = OWN; k < PARTS; k++)
            table_number(table, targets.part[k][i], k == SE ? 4 : 6);
        if (i + 1 < targets.count && !strcmp(targets.name[i], targets.name[i + 1]))
            continue;
        if (!isnan(age))
            TRY(plot_by_age(digest, &targets, first, i + 1 - first));
        first = i + 1;
    }
    return OK;
}

static Status plot_slice(Digest *digest, const char *name) {
    const Column *x, *fit;
    if (!digest_wants(digest, SECTION))
        return OK;
    TRY(reader_need(&digest->reader, digest_words(digest, SLICE_PREFIX "%s", name), &x));
    TRY(reader_need(&digest->reader, digest_words(digest, ALONG_PREFIX "%s", name), &fit));
    Figure contents = {SECTION, digest_words(digest, "Fit along %s", name), name, "root of the fit",
                       .caption = "The other parameters are held at their estimates."};
    int count = at_most(column_items(x), MOST_SAMPLES);
    Figure *figure;
    Series *line;
    TRY(digest_figure(digest, contents, &figure));
    TRY(digest_series(digest, figure, NULL, STYLE_LINE, count, &line));
    TRY(sample_axis(&digest->reader, x, count, line->x));
    TRY(sample_axis(&digest->reader, fit, count, line->y));
    for (int k = 0; k < count; k++) /* which is straight on either side of an exact fit, as few points can show */
        line->y[k] = sqrt(line->y[k]);
    return OK;
}

Status describe_estimate(Digest *digest) {
    const Reader *reader = &digest->reader;
    if (!reader_find(reader, "stat_fit"))
        return OK;
    const char *title = digest_words(digest, "Estimates, with a fit of %.4g", digest_number(digest, "stat_fit"));
    Table *table = digest_table(digest, title, "parameter|estimate|se");
    TRY(describe_targets(digest, digest_table(digest, "Targets", "target|model|data|se")));
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (strncmp(column->name, SE_PREFIX, strlen(SE_PREFIX)) != 0)
            continue;
        const char *name = column->name + strlen(SE_PREFIX);
        table_text(table, "%s", name);
        table_number(table, digest_number(digest, name), 7);
        table_number(table, digest_number(digest, column->name), 4);
        TRY(plot_slice(digest, name));
    }
    return OK;
}
