/* The tables and figures of a simulated panel. Its agents are drawn alike, so the first few stand for all. */
#include "output/view/digest.h"
#include "output/view/sample.h"
#include "output/view/words.h"
#include "solver/base/order.h"

#include <stdlib.h>

enum { SAMPLED_AGENTS = 500, SHOWN_AGENTS = 5, LEVELS = 5 };
static const char ACROSS[] = "Across agents", LIVES[] = "A few agents";

typedef Status Plot(Digest *digest, const Column *column, const Column *t, Figure *figure);

static Status add_series(Digest *digest, const Column *t, Figure *figure, int label, Series **line) {
    TRY(digest_series(digest, figure, digest_words(digest, "%d", label), STYLE_LINE,
                      at_most(column_items(t), MOST_SAMPLES), line));
    return sample_axis(&digest->reader, t, (*line)->count, (*line)->x);
}

static Status read_life(Digest *digest, const Column *column, int64_t agent, double *numbers) {
    int64_t periods = column->shape[1];
    return sample_line(&digest->reader, column, agent * periods, 1, periods, at_most(periods, MOST_SAMPLES), numbers);
}

/* Agents who have left are NaN, and do not count. */
static Status plot_percentiles(Digest *digest, const Column *column, const Column *t, Figure *figure) {
    static const int percent[LEVELS] = {10, 25, 50, 75, 90};
    int agents = at_most(column->shape[0], SAMPLED_AGENTS), periods = at_most(column->shape[1], MOST_SAMPLES);
    double *lives, across[SAMPLED_AGENTS];
    Series *line[LEVELS];
    figure->title = digest_words(digest, "Percentiles of %s", column->name);
    figure->legend = "percentile", figure->ordered = true;
    figure->caption = agents < column->shape[0] ? digest_words(digest, "Of the first %d agents.", agents) : NULL;
    NEW(&digest->arena, lives, agents * periods, digest->reader.log);
    for (int agent = 0; agent < agents; agent++)
        TRY(read_life(digest, column, agent, lives + agent * periods));
    for (int k = 0; k < LEVELS; k++)
        TRY(add_series(digest, t, figure, percent[k], &line[k]));
    for (int i = 0; i < periods; i++) {
        int count = 0;
        for (int agent = 0; agent < agents; agent++)
            count += !isnan(across[count] = lives[agent * periods + i]);
        qsort(across, (size_t)count, sizeof *across, by_size);
        for (int k = 0; k < LEVELS; k++)
            line[k]->y[i] = count ? across[(count * percent[k] - 1) / 100] : NAN;
    }
    return OK;
}

static Status plot_lives(Digest *digest, const Column *column, const Column *t, Figure *figure) {
    figure->title = digest_words(digest, "%s, by agent", column->name), figure->legend = "agent";
    for (int agent = 0; agent < at_most(column->shape[0], SHOWN_AGENTS); agent++) {
        Series *line;
        TRY(add_series(digest, t, figure, agent, &line));
        TRY(read_life(digest, column, agent, line->y));
    }
    return OK;
}

/* The states come first, since a terminal shows only one figure. */
static Status plot_variables(Digest *digest, const char *section, Plot *plot) {
    static const Role roles[] = {ROLE_STATE, ROLE_CHOICE, ROLE_DEFINITION, ROLE_SHOCK};
    Reader *reader = &digest->reader;
    for (size_t k = 0; k < sizeof roles / sizeof *roles; k++)
        for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
            const Column *t;
            Figure *figure;
            if (column->rank != 2 || column->role != roles[k] || !digest_wants(digest, section))
                continue;
            TRY(reader_need(reader, column->axis[1], &t));
            if (!column_items(column) || column_items(t) != column->shape[1])
                return reader_damaged(reader, column->name);
            Figure contents = {section, .x_label = t->name, .y_label = digest_label(digest, column, column->name)};
            TRY(digest_figure(digest, contents, &figure));
            TRY(plot(digest, column, t, figure));
        }
    return OK;
}

Status describe_panel(Digest *digest) {
    const Reader *reader = &digest->reader;
    Table *facts = digest_table(digest, "Simulation", NULL), *table = digest_table(digest, "Variables", "name|kind|");
    const Column *last = NULL;
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++)
        if (column->rank == 2) {
            table_text(table, "%s", column->name);
            table_text(table, "%s", column->role == ROLE_NEXT ? "next state" : role_name(column->role));
            table_text(table, "%s", column->description ? column->description : "");
            last = column;
        }
    if (!last)
        return reader_damaged(reader, "its variables");
    digest->sound = true;
    digest->verdict = "A simulated panel.";
    add_fact(facts, "agents", word_count(last->shape[0]).s);
    add_fact(facts, "periods", word_count(last->shape[1]).s);
    add_fact(facts, "burn", word_count(digest_number(digest, "info_burn")).s);
    add_fact(facts, "seed", digest_text(digest, "info_seed"));
    describe_origin(digest, facts);
    TRY(plot_variables(digest, ACROSS, plot_percentiles));
    return plot_variables(digest, LIVES, plot_lives);
}
