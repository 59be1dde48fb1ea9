/* The tables and figures of a transition path. */
#include "output/view/digest.h"
#include "output/view/sample.h"
#include "output/view/words.h"

#include <string.h>

enum { SHOWN_AGES = 5, FEWEST_PERIODS = 12 };
static const char RESPONSES[] = "Responses";
static const double STILL = 1e-12;  /* a share of its level, by which a number that has not moved may differ */
static const double SETTLED = 0.01; /* a share of its largest distance from where it ends */

typedef struct {
    Digest *digest;
    const Column *axis;
    Table *table, *still;
} PathView;

static const Column *find_end(Digest *digest, const char *prefix, const Column *column) {
    const Column *end = reader_find(&digest->reader, digest_words(digest, "%s%s", prefix, column->name));
    return end && column_items(end) * column->shape[0] == column_items(column) ? end : NULL;
}

/* Item `item` of each period, or its change. The scale would make much of mere rounding, so that is taken out. */
static Status add_response(const PathView *view, Figure *figure, const char *label, const Column *column, int64_t item,
                           double first, bool change) {
    Reader *reader = &view->digest->reader;
    int64_t periods = column->shape[0];
    int count = at_most(periods, MOST_SAMPLES);
    Series *line;
    TRY(digest_series(view->digest, figure, label, STYLE_LINE, count, &line));
    TRY(sample_axis(reader, view->axis, count, line->x));
    TRY(sample_line(reader, column, item, column_items(column) / periods, periods, count, line->y));
    for (int i = 0; i < count; i++)
        line->y[i] = (fabs(line->y[i] - first) <= STILL * fabs(first) ? first : line->y[i]) - (change ? first : 0);
    return OK;
}

static Status begin_response(const PathView *view, const Column *column, const char *title, Figure **figure) {
    Figure contents = {.section = RESPONSES,
                       .title = digest_words(view->digest, "%s %s", title, column->name),
                       .x_label = "period",
                       .y_label = digest_label(view->digest, column, column->name)};
    return digest_figure(view->digest, contents, figure);
}

/* How many points it takes for every line to settle. */
static int unsettled_points(const Figure *figure) {
    int points = 0;
    for (const Series *line = figure->series; line < figure->series + figure->count; line++) {
        double most = 0;
        for (int i = line->count - 1; i >= 0 && line->style == STYLE_LINE; i--)
            most = fmax(most, fabs(line->y[i] - line->y[line->count - 1]));
        for (int i = points; i < line->count && line->style == STYLE_LINE; i++)
            points = fabs(line->y[i] - line->y[line->count - 1]) <= SETTLED * most ? points : i + 1;
    }
    return points;
}

static Status focus_on_motion(Digest *digest, Figure *figure) {
    int points = (int)fmax(1.25 * unsettled_points(figure), FEWEST_PERIODS);
    Figure *whole;
    double *ends;
    if (points > 0.7 * figure->series->count)
        return OK;
    NEW(&digest->arena, whole, 1, digest->reader.log);
    NEW(&digest->arena, ends, 2, digest->reader.log);
    *whole = *figure;
    ends[1] = figure->series->x[points - 1];
    for (Series *series = figure->series; series < figure->series + figure->count; series++)
        if (series->style == STYLE_GUIDE)
            series->x = ends;
        else
            series->count = points;
    digest_add_whole(digest, figure, whole, "It hardly moves after these periods.");
    return OK;
}

static Status describe_number(const PathView *view, const Column *column, const Column *const ends[2]) {
    Digest *digest = view->digest;
    double end[2], start, last = (double)column->shape[0] - 1;
    Spread spread;
    Figure *figure;
    for (int k = 0; k < 2; k++)
        TRY(reader_get(&digest->reader, ends[k], 0, 1, TYPE_F64, &end[k]));
    TRY(reader_get(&digest->reader, column, 0, 1, TYPE_F64, &start));
    TRY(sample_spread(&digest->reader, column, 0, column->shape[0], &spread));
    double farthest = spread.high - end[0] > end[0] - spread.low ? spread.high : spread.low;
    if (column->role == ROLE_PARAMETER && !(fabs(farthest - end[0]) > STILL * fabs(end[0]))) {
        table_text(view->still, "%s", column->name);
        table_number(view->still, end[0], 8);
        table_text(view->still, "%s", column->description ? column->description : "");
        return OK;
    }
    table_text(view->table, "%s", column->name);
    const double numbers[] = {end[0], start, farthest, end[1]};
    for (int k = 0; k < 4; k++)
        table_number(view->table, numbers[k], 7);
    if (!digest_wants(digest, RESPONSES))
        return OK;
    TRY(begin_response(view, column, "Path of", &figure));
    TRY(add_response(view, figure, NULL, column, 0, end[0], false));
    TRY(digest_guide(digest, figure, end[1] == end[0] ? "steady state" : "steady states", 0, end[0], last, end[0]));
    if (end[1] != end[0]) {
        figure->caption =
            digest_words(digest, "The first steady state is at %.6g, and the last at %.6g.", end[0], end[1]);
        TRY(digest_guide(digest, figure, NULL, 0, end[1], last, end[1]));
    }
    return focus_on_motion(digest, figure);
}

static Status plot_by_age(const PathView *view, const Column *column, const Column *before) {
    Digest *digest = view->digest;
    int lines = at_most(column->shape[1], SHOWN_AGES);
    Figure *figure;
    if (column->role != ROLE_AGGREGATE || !digest_wants(digest, RESPONSES))
        return OK;
    TRY(begin_response(view, column, "Change at each age in", &figure));
    figure->legend = "t", figure->ordered = true;
    for (int line = 0; line < lines; line++) {
        int64_t age = sample_index(column->shape[1], lines, line);
        double first;
        TRY(reader_get(&digest->reader, before, age, 1, TYPE_F64, &first));
        TRY(add_response(view, figure, digest_words(digest, "%lld", (long long)age), column, age, first, true));
    }
    TRY(digest_guide(digest, figure, "first steady state", 0, 0, (double)column->shape[0] - 1, 0));
    return focus_on_motion(digest, figure);
}

static Status describe_responses(const PathView *view, Role role, int rank) {
    Reader *reader = &view->digest->reader;
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (column->role != role || column->rank != rank)
            continue;
        const Column *const ends[] = {find_end(view->digest, BEFORE_PREFIX, column),
                                      find_end(view->digest, AFTER_PREFIX, column)};
        if (!ends[0] || !ends[1] || strcmp(column->axis[0], view->axis->name) != 0)
            return reader_damaged(reader, column->name);
        TRY(rank == 1 ? describe_number(view, column, ends) : plot_by_age(view, column, ends[0]));
    }
    return OK;
}

/* An unknown that never moves has been calibrated, and its condition does not bind the path. */
static Status describe_residuals(Digest *digest, Table *table) {
    Reader *reader = &digest->reader;
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        Spread spread;
        if (column->role != ROLE_RESIDUAL)
            continue;
        const Column *unknown = reader_find(reader, digest_words(digest, "%.*s", residual_stem(column), column->name));
        if (!unknown || unknown->type == TYPE_TEXT)
            return reader_damaged(reader, column->name);
        TRY(sample_spread(reader, unknown, 0, column_items(unknown), &spread));
        if (spread.low == spread.high)
            continue;
        TRY(sample_spread(reader, column, 0, column_items(column), &spread));
        add_fact(table, digest_words(digest, "largest %s", column->name),
                 word_rounded(fmax(spread.high, -spread.low), 2).s);
    }
    return OK;
}

/* Of one age, in period 0. */
static Status find_winners(Reader *reader, const Space *space, const Column *const column[3], int64_t age, double *gain,
                           double *share) {
    double slab[3][SLAB];
    *gain = *share = 0;
    for (int64_t done = 0; done < space->count; done += SLAB) {
        int length = at_most(space->count - done, SLAB);
        for (int k = 0; k < 3; k++)
            TRY(reader_get(reader, column[k], age * space->count + done, length, TYPE_F64, slab[k]));
        for (int i = 0; i < length; i++) {
            *gain += slab[2][i] != 0 ? slab[2][i] * (slab[0][i] - slab[1][i]) : 0;
            *share += slab[0][i] > slab[1][i] || isnan(slab[2][i]) ? slab[2][i] : 0;
        }
    }
    return OK;
}

static Status describe_winners(Digest *digest, const Space *space, const Column *value, Table *table) {
    static const char *const title[] = {"Mean gain in value", "Share who gain"};
    const Column *const column[] = {value, space->value, reader_find(&digest->reader, "distribution")};
    int count = at_most(space->periods, MOST_SAMPLES);
    double found[2][MOST_SAMPLES] = {{0}};
    if (!column[2] || (space_has_horizon(space) && digest->brief))
        return OK;
    TRY(space_check(&digest->reader, space, column[2]));
    for (int i = 0; i < count; i++)
        TRY(find_winners(&digest->reader, space, column, sample_index(space->periods, count, i), &found[0][i],
                         &found[1][i]));
    for (int k = 0; k < 2; k++) {
        Figure contents = {GAINS, digest_words(digest, "%s, by age", title[k]), "t", .y_label = k ? "share" : "value"};
        Figure *figure;
        Series *line;
        if (!space_has_horizon(space)) {
            add_fact(table, k ? "share who gain" : "mean gain in value", word_rounded(found[k][0], 4).s);
            continue;
        }
        TRY(digest_figure(digest, contents, &figure));
        TRY(digest_series(digest, figure, NULL, STYLE_LINE, count, &line));
        TRY(sample_axis(&digest->reader, space->scale[0], count, line->x));
        memcpy(line->y, found[k], (size_t)count * sizeof(double));
    }
    return OK;
}

Status describe_path(Digest *digest) {
    Reader *reader = &digest->reader;
    PathView view = {digest, .axis = reader_find(reader, "info_period")};
    const Column *value;
    Space space;
    if (!view.axis)
        TRY(reader_need(reader, "period", &view.axis));
    TRY(reader_need(reader, "value", &value));
    TRY(space_read(reader, BEFORE_PREFIX "value", &space));
    space.dated = view.axis->name;
    TRY(space_check(reader, &space, value));
    if (!column_is_scale(view.axis) || !column_items(view.axis))
        return reader_damaged(reader, view.axis->name);
    digest->sound = true;
    digest->verdict = digest_words(digest, "A transition path of %s periods.", word_count(column_items(view.axis)).s);
    view.table = digest_table(digest, RESPONSES, "name|before|period 0|farthest|after");
    view.still = digest_table(digest, "Parameters that do not move", "name|value|");
    TRY(describe_responses(&view, ROLE_AGGREGATE, 1));
    TRY(describe_responses(&view, ROLE_MOMENT, 1));
    TRY(describe_responses(&view, ROLE_PARAMETER, 1));
    TRY(describe_responses(&view, ROLE_AGGREGATE, 2));
    Table *facts = digest_table(digest, "Solution", NULL);
    TRY(describe_winners(digest, &space, value, facts));
    TRY(describe_residuals(digest, facts));
    describe_origin(digest, facts);
    TRY(focus_on_mass(digest, &space));
    return plot_gains(digest, &space, value);
}
