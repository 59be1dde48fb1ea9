/* Figures over time: profiles along the horizon, and the solver's own steps. */
#include "output/view/digest.h"
#include "output/view/sample.h"

#include <string.h>

static const char AGES[] = "Age profiles";

/* Follows item `item` of a column whose first axis is the period. */
static Status add_profile(Digest *digest, const Space *space, Figure *figure, const char *label, const Column *column,
                          int64_t item) {
    int count = at_most(space->periods, MOST_SAMPLES);
    Series *line;
    TRY(digest_series(digest, figure, label, STYLE_LINE, count, &line));
    TRY(sample_axis(&digest->reader, space->scale[0], count, line->x));
    return sample_line(&digest->reader, column, item, column_items(column) / space->periods, space->periods, count,
                       line->y);
}

static bool along_periods(const Space *space, const Column *column, int rank) {
    return column && column->rank == rank && !strcmp(column->axis[0], space->scale[0]->name);
}

static Status begin_profile(Digest *digest, const Space *space, const char *kind, const Column *column,
                            Figure **figure) {
    Figure contents = {.section = AGES,
                       .title = digest_words(digest, "%s %s", kind, column->name),
                       .x_label = digest_label(digest, space->scale[0], space->scale[0]->name),
                       .y_label = digest_label(digest, column, column->name)};
    return digest_figure(digest, contents, figure);
}

static Status plot_role(Digest *digest, const Space *space, Role role, const char *kind) {
    const Reader *reader = &digest->reader;
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (column->role != role || !along_periods(space, column, 1) || !digest_wants(digest, AGES))
            continue;
        Figure *figure;
        TRY(begin_profile(digest, space, kind, column, &figure));
        TRY(add_profile(digest, space, figure, NULL, column, 0));
    }
    return OK;
}

static Status plot_percentiles(Digest *digest, const Space *space, const Column *variable) {
    Reader *reader = &digest->reader;
    const Column *column = reader_find(reader, digest_words(digest, "stat_percentile_%s", variable->name)), *scale;
    if (!along_periods(space, column, 2) || !digest_wants(digest, AGES))
        return OK;
    Figure *figure;
    TRY(reader_need(reader, column->axis[1], &scale));
    TRY(begin_profile(digest, space, "Percentiles of", variable, &figure));
    figure->legend = "percentile";
    figure->ordered = true;
    for (int i = 0; i < at_most(column->shape[1], MOST_SAMPLES) && figure->count < MOST_LINES; i++) {
        double percent;
        TRY(reader_get(reader, scale, i, 1, TYPE_F64, &percent));
        if (percent >= 10 && percent <= 90)
            TRY(add_profile(digest, space, figure, digest_words(digest, "%g", percent), column, i));
    }
    return OK;
}

Status plot_ages(Digest *digest, const Space *space) {
    const Reader *reader = &digest->reader;
    if (!space_has_horizon(space))
        return OK;
    TRY(plot_role(digest, space, ROLE_AGGREGATE, "Aggregate"));
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++)
        if (column->role == ROLE_STATE || column->role == ROLE_DEFINITION)
            TRY(plot_percentiles(digest, space, column));
    return plot_role(digest, space, ROLE_PARAMETER, "Parameter");
}

/* The steps from `first` to before `end`. */
static Status add_steps(Digest *digest, Figure *figure, const char *label, const Column *bounds, int64_t first,
                        int64_t end) {
    int count = at_most(end - first, MOST_SAMPLES);
    Series *line;
    if (!count)
        return OK;
    TRY(digest_series(digest, figure, label, STYLE_LINE, count, &line));
    for (int i = 0; i < count; i++)
        line->x[i] = (double)(first + sample_index(end - first, count, i) + 1);
    return sample_line(&digest->reader, bounds, first, 1, end - first, count, line->y);
}

/* Coarse grids come first, so bisection finds the first step on the final one. */
static Status count_coarse_steps(Reader *reader, const Column *states, int64_t steps, int64_t *coarse) {
    double final, here;
    TRY(reader_get(reader, states, steps - 1, 1, TYPE_F64, &final));
    *coarse = 0;
    for (int64_t high = steps - 1; *coarse < high;) {
        int64_t middle = (*coarse + high) / 2;
        TRY(reader_get(reader, states, middle, 1, TYPE_F64, &here));
        if (here < final)
            *coarse = middle + 1;
        else
            high = middle;
    }
    return OK;
}

Status plot_convergence(Digest *digest) {
    Reader *reader = &digest->reader;
    const Column *bounds = reader_find(reader, "info_step_bound"), *states = reader_find(reader, "info_step_states");
    int64_t steps = bounds ? column_items(bounds) : 0, coarse;
    if (steps < 2 || !states || !digest_wants(digest, "Convergence"))
        return OK;
    TRY(count_coarse_steps(reader, states, steps, &coarse));
    bool estimated = reader_find(reader, "info_euler_error_mean");
    Figure contents = {.section = "Convergence",
                       .title = estimated ? "Estimated error after each round of steps" : "Error bound at each step",
                       .caption = !coarse     ? NULL
                                  : estimated ? "An estimate on a coarse grid refers to that grid's own solution."
                                              : "A bound on a coarse grid refers to that grid's own solution.",
                       .x_label = estimated ? "round" : "step",
                       .y_label = estimated ? "estimated error" : "error bound",
                       .log_y = true};
    Figure *figure;
    TRY(digest_figure(digest, contents, &figure));
    TRY(add_steps(digest, figure, coarse ? "final grid" : NULL, bounds, coarse, steps));
    TRY(add_steps(digest, figure, "coarse grids", bounds, 0, coarse));
    double tol = digest_number(digest, "info_tol");
    return tol > 0 ? digest_guide(digest, figure, "tolerance", 1, tol, (double)steps, tol) : OK;
}
