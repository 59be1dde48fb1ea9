/* Figures of the policies, the value and the definitions. */
#include "output/view/digest.h"
#include "output/view/sample.h"
#include "output/view/slice.h"
#include "output/view/words.h"

#include <string.h>

enum { BRIEF_LINES = 3, HEAT_VIEW = 1, MOST_VIEWS = MAX_RANK + 1 };
static const char POLICIES[] = "Policies", SCHEDULES[] = "Schedules", RESULTS[] = "Value and definitions";

/* An array to plot. */
typedef struct {
    const Column *column;
    const char *section, *title, *label;
    int state;   /* the axis of which it is the next value, or -1 */
    bool change; /* subtract today's value of that state */
    double outlier;
    bool ahead;          /* its states are the next ones */
    const Column *minus; /* may be NULL */
} Subject;

typedef enum { NAMES = 1, VALUES = 2 } Listing;

/* Lists the `axes` at a position: "z, e", "0.9, 1" or "z = 0.9, e = 1". */
static Status list_axes(Digest *digest, const Space *space, unsigned axes, int64_t position, unsigned listing,
                        const char **list) {
    *list = "";
    for (int d = 0; d < space->rank; d++) {
        if (!(axes >> d & 1) || space->size[d] == 1)
            continue;
        double value;
        TRY(reader_get(&digest->reader, space->scale[d], space_index(space, d, position), 1, TYPE_F64, &value));
        *list =
            digest_words(digest, "%s%s%s%s%s", *list, **list ? ", " : "", listing & NAMES ? space->scale[d]->name : "",
                         listing == (NAMES | VALUES) ? " = " : "", listing & VALUES ? word_rounded(value, 4).s : "");
    }
    return OK;
}

static Status begin_figure(Digest *digest, const Space *space, const Subject *subject, const Slice *slice,
                           Figure **figure) {
    const char *held;
    const Column *x = space->scale[slice->x];
    TRY(list_axes(digest, space, ~(slice->varied | 1U << slice->x), slice_start(space, slice, 0), NAMES | VALUES,
                  &held));
    Figure contents = {.section = subject->section,
                       .title = subject->title,
                       .caption = *held ? digest_words(digest, "At %s.", held) : NULL,
                       .x_label =
                           digest_label(digest, x, subject->ahead ? digest_words(digest, "%s'", x->name) : x->name),
                       .y_label = subject->label,
                       .outlier = subject->outlier};
    return digest_figure(digest, contents, figure);
}

static Status sample_points(Digest *digest, const Space *space, int axis, int count, double *numbers) {
    return sample_line(&digest->reader, space->scale[axis], space->from[axis], 1, space->span[axis], count, numbers);
}

static Status sample_subject(Digest *digest, const Space *space, const Subject *subject, int64_t start, int x,
                             int count, double *numbers) {
    double less[MOST_SAMPLES] = {0};
    if (subject->minus)
        TRY(sample_line(&digest->reader, subject->minus, start, space->stride[x], space->span[x], count, less));
    TRY(sample_line(&digest->reader, subject->column, start, space->stride[x], space->span[x], count, numbers));
    for (int i = 0; i < count; i++)
        numbers[i] -= less[i];
    return OK;
}

static Status add_line(Digest *digest, const Space *space, const Subject *subject, const Slice *slice, int line,
                       Figure *figure) {
    int x = slice->x, count = at_most(space->span[x], MOST_SAMPLES);
    int64_t start = slice_start(space, slice, line);
    const char *label;
    Series *series;
    TRY(list_axes(digest, space, slice->varied, start, VALUES, &label));
    TRY(digest_series(digest, figure, *label ? label : NULL, STYLE_LINE, count, &series));
    TRY(sample_points(digest, space, x, count, series->x));
    TRY(sample_subject(digest, space, subject, start, x, count, series->y));
    for (int i = 0; i < count && subject->change; i++)
        series->y[i] -= series->x[i];
    return OK;
}

static Status plot_lines(Digest *digest, const Space *space, const Subject *subject, const Slice *slice) {
    Figure *figure;
    TRY(begin_figure(digest, space, subject, slice, &figure));
    if (slice->varied) {
        TRY(list_axes(digest, space, slice->varied, 0, NAMES, &figure->legend));
        figure->title = digest_words(digest, "%s, by %s", subject->title, figure->legend);
        figure->ordered = !(slice->varied & (slice->varied - 1));
    }
    for (int line = 0; line < slice->lines; line++)
        TRY(add_line(digest, space, subject, slice, line, figure));
    if (subject->state != slice->x && !subject->minus)
        return OK;
    double low = figure->series->x[0], high = figure->series->x[figure->series->count - 1];
    if (subject->change || subject->minus)
        return digest_guide(digest, figure, NULL, low, 0, high, 0);
    return digest_guide(digest, figure, "no change", low, low, high, high);
}

static Status plot_plane(Digest *digest, const Space *space, const Subject *subject, int x, int y) {
    Slice slice = {x, 1U << y, at_most(space->span[y], MOST_CELLS)};
    Figure *figure;
    TRY(begin_figure(digest, space, subject, &slice, &figure));
    TRY(digest_heat(digest, figure, subject->label, at_most(space->span[x], MOST_CELLS), slice.lines));
    Heat *heat = &figure->heat;
    heat->centred = subject->change || subject->minus;
    figure->y_label = digest_label(digest, space->scale[y], space->scale[y]->name);
    figure->title =
        digest_words(digest, "%s, over %s and %s", subject->title, space->scale[x]->name, space->scale[y]->name);
    TRY(sample_points(digest, space, x, heat->nx, heat->x));
    TRY(sample_points(digest, space, y, heat->ny, heat->y));
    for (int j = 0; j < heat->ny; j++) {
        double *row = heat->z + j * heat->nx;
        TRY(sample_subject(digest, space, subject, slice_start(space, &slice, j), x, heat->nx, row));
        for (int i = 0; i < heat->nx && subject->change; i++)
            row[i] -= subject->state == x ? heat->x[i] : heat->y[j];
    }
    return OK;
}

/* The lines by shock come first, then the heat map, then lines by each other axis. */
static Status draw_view(Digest *digest, const Space *space, const Subject *subject, int view) {
    int x, y;
    Slice slice;
    TRY(space_check(&digest->reader, space, subject->column));
    if (view == HEAT_VIEW) {
        if (!slice_plane(space, &x, &y) || (subject->change && subject->state != x && subject->state != y))
            return OK;
        return digest_wants(digest, subject->section) ? plot_plane(digest, space, subject, x, y) : OK;
    }
    x = subject->state >= 0 && space->size[subject->state] > TINY_AXIS ? subject->state : slice_main_axis(space);
    if (!slice_choose(space, x, view ? view - 1 : 0, digest->brief ? BRIEF_LINES : MOST_LINES, &slice))
        return OK;
    return digest_wants(digest, subject->section) ? plot_lines(digest, space, subject, &slice) : OK;
}

static Status plot_view(Digest *digest, const Space *space, const Subject *subject, int view) {
    const Figure *before = digest->last;
    Space whole = space_whole(space);
    TRY(draw_view(digest, space, subject, view));
    Figure *narrow = digest->last;
    if (narrow == before || !memcmp(whole.span, space->span, sizeof whole.span))
        return OK;
    int in_section = digest->in_section--; /* the other takes no place of its own */
    Status status = draw_view(digest, &whole, subject, view);
    if (narrow->next)
        digest_add_whole(digest, narrow, narrow->next, "The range is where nearly all agents are.");
    narrow->next = NULL;
    digest->last = narrow, digest->in_section = in_section;
    return status;
}

/* In a terminal every next state looks like the diagonal, so there the change stands in for it. */
static Status plot_next_state(Digest *digest, const Space *space, int state, int view) {
    const char *name = space->scale[state]->name;
    Subject subject = {.section = POLICIES, .label = digest_words(digest, "%s'", name), .state = state};
    subject.title = digest_words(digest, "Policy %s", subject.label);
    TRY(space_companion(&digest->reader, space, state, "_next", &subject.column));
    bool tiny = space->size[state] <= TINY_AXIS;
    if (tiny || !digest->brief)
        TRY(plot_view(digest, space, &subject, view));
    subject.change = true;
    subject.label = digest_words(digest, "%s' - %s", name, name);
    subject.title = digest_words(digest, "Policy as the change %s", subject.label);
    return tiny ? OK : plot_view(digest, space, &subject, view);
}

static Status plot_role(Digest *digest, const Space *space, Role role, const char *section, double outlier, int view) {
    const Reader *reader = &digest->reader;
    for (const Column *column = reader->columns; column < reader->columns + reader->count; column++) {
        if (column->role != role)
            continue;
        const char *label = role == ROLE_VALUE ? "value" : digest_label(digest, column, column->name);
        const char *title = role == ROLE_VALUE ? "Value" : column->name;
        title = role == ROLE_CHOICE ? digest_words(digest, "Choice %s", title) : title;
        TRY(plot_view(digest, space, &(Subject){column, section, title, label, -1, .outlier = outlier}, view));
    }
    return OK;
}

/* Its axes are those of the values, less the states that are not chosen. */
static Status plot_schedule(Digest *digest, const Space *space, const Column *column) {
    Space own = space_whole(space);
    Slice slice;
    own.value = column, own.rank = 0;
    for (int d = 0; d < space->rank; d++)
        if (own.rank < column->rank && !strcmp(column->axis[own.rank], space->scale[d]->name) &&
            column->shape[own.rank] == space->size[d]) {
            own.scale[own.rank] = space->scale[d], own.span[own.rank] = space->size[d];
            own.size[own.rank++] = space->size[d];
        } else if (d < space->first_state) {
            return reader_damaged(&digest->reader, column->name);
        }
    if (own.rank != column->rank || own.rank == space->first_state)
        return reader_damaged(&digest->reader, column->name);
    for (int64_t d = own.rank - 1, stride = 1; d >= 0; stride *= own.size[d--])
        own.stride[d] = stride;
    const char *name = column->name + strlen(SCHEDULE_PREFIX);
    Subject subject = {column,
                       SCHEDULES,
                       digest_words(digest, "Schedule of %s", name),
                       digest_label(digest, column, name),
                       -1,
                       .outlier = 1000,
                       .ahead = true};
    int x = slice_main_axis(&own);
    slice_choose(&own, x < own.first_state ? own.rank - 1 : x, 0, MOST_LINES, &slice);
    return digest_wants(digest, SCHEDULES) ? plot_lines(digest, &own, &subject, &slice) : OK;
}

Status plot_functions(Digest *digest, const Space *space) {
    int lead = slice_main_axis(space);
    for (int view = 0; view < MOST_VIEWS; view++) {
        if (lead >= space->first_state)
            TRY(plot_next_state(digest, space, lead, view));
        for (int state = space->first_state; state < space->rank; state++)
            if (state != lead)
                TRY(plot_next_state(digest, space, state, view));
        TRY(plot_role(digest, space, ROLE_CHOICE, POLICIES, 0, view));
    }
    for (const Column *column = digest->reader.columns; column < digest->reader.columns + digest->reader.count;
         column++)
        if (!strncmp(column->name, SCHEDULE_PREFIX, strlen(SCHEDULE_PREFIX)))
            TRY(plot_schedule(digest, space, column));
    for (int view = 0; view < MOST_VIEWS; view++)
        TRY(plot_role(digest, space, ROLE_VALUE, RESULTS, 20, view));
    for (int view = 0; view < MOST_VIEWS; view++) /* a definition's spikes are often the point of it */
        TRY(plot_role(digest, space, ROLE_DEFINITION, RESULTS, 1000, view));
    return OK;
}

Status plot_gains(Digest *digest, const Space *space, const Column *value) {
    Subject gain = {value, GAINS,         "Gain in value",      "value less the first steady state's",
                    -1,    .outlier = 20, .minus = space->value};
    for (int view = 0; view < MOST_VIEWS; view++)
        TRY(plot_view(digest, space, &gain, view));
    for (int view = 0; view < MOST_VIEWS; view++)
        TRY(plot_role(digest, space, ROLE_DEFINITION, "Definitions in period 0", 1000, view));
    return OK;
}
