/* The tables of a solve. */
#include "output/view/digest.h"
#include "output/view/sample.h"
#include "output/view/words.h"

#include <string.h>

static const char *about(const Column *column) { return column->description ? column->description : ""; }

void add_fact(Table *table, const char *name, const char *fact) {
    if (!*fact)
        return;
    table_text(table, "%s", name);
    table_text(table, "%s", fact);
}

static void add_scalar(Digest *digest, Table *table, const char *name, const char *dataset) {
    double number = digest_number(digest, dataset);
    add_fact(table, name, isnan(number) ? "" : word_rounded(number, 3).s);
}

void describe_origin(Digest *digest, Table *table) {
    const Heading *heading = &digest->reader.heading;
    add_fact(table, "method", digest_text(digest, "info_method"));
    add_fact(table, "search", digest_text(digest, "info_search"));
    add_fact(table, "precision", digest_text(digest, "info_precision"));
    add_fact(table, "solved on", digest_words(digest, "%s (%s)", heading->backend, heading->device));
    add_fact(table, "written by", digest_words(digest, "bellman %s", heading->version));
}

static Status add_grid(Digest *digest, Table *table, const char *name, const char *kind, const Column *grid) {
    double ends[2];
    TRY(sample_axis(&digest->reader, grid, 2, ends));
    table_text(table, "%s", name);
    table_text(table, "%s", kind);
    table_count(table, column_items(grid));
    table_number(table, ends[0], 5);
    table_number(table, ends[1], 5);
    table_text(table, "%s", about(grid));
    return OK;
}

static Status describe_model(Digest *digest, const Space *space) {
    Reader *reader = &digest->reader;
    Table *table = digest_table(digest, "Model", "name|kind|points|from|to|");
    for (int d = 0; d < space->rank; d++) {
        const char *kind = d < space->first_shock ? "period" : role_name(space->scale[d]->role);
        TRY(add_grid(digest, table, space->scale[d]->name, kind, space->scale[d]));
    }
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        const Column *grid =
            column->role == ROLE_CHOICE ? reader_find(reader, digest_words(digest, "%s_grid", column->name)) : NULL;
        if (grid)
            TRY(add_grid(digest, table, column->name, "choice", grid));
    }
    return OK;
}

static Status describe_solution(Digest *digest, const Space *space) {
    double converged, bound;
    TRY(reader_number(&digest->reader, "converged", &converged));
    TRY(reader_number(&digest->reader, "error_bound", &bound));
    digest->sound = converged == 1;
    const char *verdict = digest->sound ? "Converged" : "Not converged";
    double estimate = digest_number(digest, "info_error_estimate");
    digest->verdict =
        isfinite(bound) ? digest_words(digest, "%s, with an error bound of %.3g.", verdict, bound)
        : isfinite(estimate)
            ? digest_words(digest, "%s, with no bound on the error, which is estimated at %.3g.", verdict, estimate)
            : digest_words(digest, "%s, with no bound on the error.", verdict);
    Table *table = digest_table(digest, "Solution", NULL);
    add_fact(table, "states", word_count(column_items(space->value)).s);
    add_fact(table, "error bound", word_rounded(bound, 3).s);
    add_scalar(digest, table, "mean Euler error", "info_euler_error_mean");
    add_scalar(digest, table, "largest Euler error", "info_euler_error_max");
    add_scalar(digest, table, "tolerance", "info_tol");
    add_scalar(digest, table, "iterations", "iterations");
    add_scalar(digest, table, "equilibrium trials", "info_trials");
    if (!space_has_horizon(space)) {
        add_scalar(digest, table, "distribution residual", "info_distribution_residual");
        add_scalar(digest, table, "closed classes", "info_closed_classes");
    }
    describe_origin(digest, table);
    return OK;
}

static void describe_equilibrium(Digest *digest) {
    const Reader *reader = &digest->reader;
    Table *table = digest_table(digest, "Equilibrium", "unknown|value|residual");
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        int length = residual_stem(column);
        if (!length)
            continue;
        const char *name = digest_words(digest, "%.*s", length, column->name);
        table_text(table, "%s", name);
        table_number(table, digest_number(digest, name), 8);
        table_number(table, digest_number(digest, column->name), 3);
    }
}

/* One that varies by period shows its range. */
static Status describe_role(Digest *digest, Role role, const char *title) {
    Reader *reader = &digest->reader;
    Table *table = digest_table(digest, title, "name|value|");
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (column->role != role)
            continue;
        table_text(table, "%s", column->name);
        Spread spread;
        TRY(sample_spread(reader, column, 0, column_items(column), &spread));
        if (spread.low < spread.high)
            table_text(table, "%s to %s by period", word_rounded(spread.low, 4).s, word_rounded(spread.high, 4).s);
        else
            table_number(table, column->rank ? spread.low : digest_number(digest, column->name), 8);
        table_text(table, "%s", about(column));
    }
    return OK;
}

/* The item of a statistic at `level` of its axis, such as 50 for the median, or NaN. */
static Status read_level(Digest *digest, const char *name, double level, double *number) {
    enum { MOST_LEVELS = 32 };
    double levels[MOST_LEVELS];
    const Column *column = reader_find(&digest->reader, name), *scale;
    *number = NAN;
    if (!column || column->rank != 1)
        return OK;
    int count = at_most(column->shape[0], MOST_LEVELS);
    TRY(reader_need(&digest->reader, column->axis[0], &scale));
    TRY(reader_get(&digest->reader, scale, 0, count, TYPE_F64, levels));
    for (int i = 0; i < count; i++)
        if (levels[i] == level)
            return reader_get(&digest->reader, column, i, 1, TYPE_F64, number);
    return OK;
}

static Status add_statistics(Digest *digest, Table *table, const char *name) {
    static const struct {
        const char *prefix;
        double level;
    } wanted[] = {{"mean", 0},        {"sd", 0},   {"percentile", 10}, {"percentile", 50},
                  {"percentile", 90}, {"gini", 0}, {"top_share", 10}};
    table_text(table, "%s", name);
    for (size_t w = 0; w < sizeof wanted / sizeof *wanted; w++) {
        const char *dataset = digest_words(digest, "stat_%s_%s", wanted[w].prefix, name);
        double number = digest_number(digest, dataset);
        if (wanted[w].level)
            TRY(read_level(digest, dataset, wanted[w].level, &number));
        table_number(table, number, 4);
    }
    return OK;
}

static Status describe_statistics(Digest *digest) {
    const Reader *reader = &digest->reader;
    const size_t prefix = strlen("stat_mean_");
    Table *table = digest_table(digest, "Under the distribution", "name|mean|sd|p10|median|p90|Gini|top 10%");
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++)
        if (!column->rank && !strncmp(column->name, "stat_mean_", prefix))
            TRY(add_statistics(digest, table, column->name + prefix));
    return OK;
}

/* Along the periods, the worst. */
static Status describe_accuracy(Digest *digest) {
    static const char GRID[] = "stat_grid_error_";
    Reader *reader = &digest->reader;
    Table *table = digest_table(digest, "Estimated errors", "name|from the grids' steps|from their ranges");
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (strncmp(column->name, GRID, strlen(GRID)) != 0)
            continue;
        const char *name = column->name + strlen(GRID);
        const Column *cause[] = {column, NULL};
        TRY(reader_need(reader, digest_words(digest, "stat_range_error_%s", name), &cause[1]));
        table_text(table, "%s", name);
        for (int k = 0; k < 2; k++) {
            Spread spread;
            TRY(sample_spread(reader, cause[k], 0, column_items(cause[k]), &spread));
            table_number(table, fmax(spread.high, -spread.low), 2);
        }
    }
    return OK;
}

Status describe_solve(Digest *digest, const Space *space) {
    TRY(describe_model(digest, space));
    TRY(describe_role(digest, ROLE_PARAMETER, "Parameters"));
    TRY(describe_solution(digest, space));
    describe_equilibrium(digest);
    TRY(describe_role(digest, ROLE_AGGREGATE, "Aggregates"));
    TRY(describe_role(digest, ROLE_MOMENT, "Moments"));
    TRY(describe_accuracy(digest));
    return describe_statistics(digest);
}
