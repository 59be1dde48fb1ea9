/* Figures of the distribution. Mass cannot be sampled, so all of a period is read and summed into groups. */
#include "output/view/digest.h"
#include "output/view/frame.h"
#include "output/view/sample.h"
#include "output/view/slice.h"

enum { MOST_GROUPS = 4096, MOST_PERIODS = 5, BINS = 60, FOCUS_PERIODS = 16, FEWEST_DRAWN = 12 };
static const char SECTION[] = "Distribution";
static const double UNDRAWN = 1e-3; /* beyond each end of a function's figure */
static const double TAIL = 5e-4;    /* mass beyond the ends of a histogram */

/* A state's points in groups of neighbours, with the mass of each. */
typedef struct {
    int axis, groups;
    int64_t from, span, width;
    double *x, *mass;
} Marginal;

typedef struct {
    const char *label;
    Marginal state[MAX_AXES];
    Marginal side[2]; /* of the joint distribution, if there is one */
    double *joint;
} PeriodMass;

static Status begin_marginal(Digest *digest, const Space *space, int axis, int most, Marginal *marginal) {
    int64_t size = space->span[axis], width = (size + most - 1) / most, centres[MOST_GROUPS];
    *marginal = (Marginal){.axis = axis,
                           .from = space->from[axis],
                           .span = size,
                           .groups = (int)((size + width - 1) / width),
                           .width = width};
    NEW(&digest->arena, marginal->x, marginal->groups, digest->reader.log);
    NEW(&digest->arena, marginal->mass, marginal->groups, digest->reader.log);
    for (int g = 0; g < marginal->groups; g++)
        centres[g] = space->from[axis] + (g * width + (g + 1 < marginal->groups ? (g + 1) * width : size) - 1) / 2;
    return reader_pick(&digest->reader, space->scale[axis], centres, marginal->groups, marginal->x);
}

/* Negative for a point that is not drawn. */
static int64_t group_of(const Space *space, const Marginal *marginal, int64_t position) {
    int64_t index = space_index(space, marginal->axis, position) - marginal->from;
    return index >= 0 && index < marginal->span ? index / marginal->width : -1;
}

static void add_mass(const Space *space, PeriodMass *period, int64_t position, double mass) {
    for (Marginal *state = period->state; state < period->state + MAX_AXES && state->width; state++)
        state->mass[group_of(space, state, position)] += mass;
    const Marginal *x = period->side, *y = x + 1;
    if (period->joint && group_of(space, x, position) >= 0 && group_of(space, y, position) >= 0)
        period->joint[group_of(space, y, position) * x->groups + group_of(space, x, position)] += mass;
}

static Status read_period(Digest *digest, const Space *space, const Column *column, int64_t t, PeriodMass *period) {
    int x, y;
    Space whole = space_whole(space);
    period->label = space_has_horizon(space) ? digest_words(digest, "%lld", (long long)t) : NULL;
    for (int d = space->first_state; d < space->rank; d++)
        TRY(begin_marginal(digest, &whole, d, MOST_GROUPS, &period->state[d - space->first_state]));
    if (slice_plane(space, &x, &y)) {
        TRY(begin_marginal(digest, space, x, MOST_CELLS, &period->side[0]));
        TRY(begin_marginal(digest, space, y, MOST_CELLS, &period->side[1]));
        NEW(&digest->arena, period->joint, MOST_CELLS * MOST_CELLS, digest->reader.log);
    }
    double slab[SLAB];
    for (int64_t done = 0; done < space->count; done += SLAB) {
        int length = at_most(space->count - done, SLAB);
        TRY(reader_get(&digest->reader, column, t * space->count + done, length, TYPE_F64, slab));
        for (int i = 0; i < length; i++)
            if (slab[i] > 0)
                add_mass(space, period, done + i, slab[i]);
    }
    return OK;
}

static int quantile_group(const Marginal *marginal, double share) {
    int g = 0;
    for (double below = marginal->mass[0]; g + 1 < marginal->groups && below < share;)
        below += marginal->mass[++g];
    return g;
}

/* A range is cut only where that gains much, and keeps a margin. */
static void narrow_axis(Space *space, const Marginal *marginal) {
    const double *x = marginal->x;
    int first = quantile_group(marginal, UNDRAWN), last = quantile_group(marginal, 1 - UNDRAWN),
        end = marginal->groups - 1;
    double margin = (x[last] - x[first]) / 10, low = x[first] - margin, high = x[last] + margin;
    while (last - first < fmin(end, FEWEST_DRAWN) || (first && x[first] > low) || (last < end && x[last] < high)) {
        bool few = last - first < FEWEST_DRAWN;
        first -= first && (few || x[first] > low), last += last < end && (few || x[last] < high);
    }
    if (!(x[last] - x[first] < 0.7 * (x[end] - x[0])))
        return;
    space->from[marginal->axis] = first * marginal->width;
    space->span[marginal->axis] =
        (last < end ? (last + 1) * marginal->width : marginal->span) - first * marginal->width;
}

Status focus_on_mass(Digest *digest, Space *space) {
    const Column *column = reader_find(&digest->reader, "distribution");
    int count = at_most(space->periods, FOCUS_PERIODS);
    PeriodMass all = {0};
    if (!column)
        return OK;
    TRY(space_check(&digest->reader, space, column));
    for (int p = 0; p < count; p++) {
        PeriodMass own = {0};
        TRY(read_period(digest, space, column, sample_index(space->periods, count, p), p ? &own : &all));
        for (int s = 0; s < space->rank - space->first_state; s++)
            for (int g = 0; g < own.state[s].groups; g++)
                all.state[s].mass[g] += own.state[s].mass[g];
    }
    for (Marginal *state = all.state; state < all.state + MAX_AXES && state->width; state++) {
        double total = 0;
        for (int g = 0; g < state->groups; g++)
            total += state->mass[g];
        for (int g = 0; g < state->groups; g++)
            state->mass[g] /= total;
        if (total > 0)
            space->held[state->axis] = quantile_group(state, 0.5) * state->width;
        if (total > 0 && state->groups > FEWEST_DRAWN)
            narrow_axis(space, state);
    }
    return OK;
}

static double edge_of(const Marginal *marginal, int g) { return cell_edge(marginal->x, marginal->groups, g); }

/* Spreading each group over its cell keeps an uneven grid from showing as a pattern in the bins. */
static double mass_below(const Marginal *marginal, double x) {
    double below = 0;
    for (int g = 0; g < marginal->groups && edge_of(marginal, g) < x; g++)
        below +=
            marginal->mass[g] * fmin((x - edge_of(marginal, g)) / (edge_of(marginal, g + 1) - edge_of(marginal, g)), 1);
    return below;
}

static Figure state_figure(Digest *digest, const Column *state, const char *title, const char *y_label) {
    return (Figure){.section = SECTION,
                    .title = digest_words(digest, "%s of %s", title, state->name),
                    .x_label = digest_label(digest, state, state->name),
                    .y_label = y_label};
}

static Status plot_histogram(Digest *digest, const Column *state, const Marginal *marginal) {
    int first = quantile_group(marginal, TAIL), last = quantile_group(marginal, 1 - TAIL);
    bool binned = last - first >= 12;
    first = marginal->groups <= 12 ? 0 : first;
    last = marginal->groups <= 12 ? marginal->groups - 1 : last;
    int bins = at_most(last + 1 - first, BINS);
    double low = edge_of(marginal, first), width = (edge_of(marginal, last + 1) - low) / bins;
    Figure *figure;
    Series *bars;
    TRY(digest_figure(digest, state_figure(digest, state, "Distribution", "share of the population"), &figure));
    TRY(digest_series(digest, figure, NULL, STYLE_BARS, bins, &bars));
    for (int b = 0; b < bins; b++) {
        bars->x[b] = binned ? low + (b + 0.5) * width : marginal->x[first + b];
        bars->y[b] = binned ? mass_below(marginal, low + (b + 1) * width) - mass_below(marginal, low + b * width)
                            : marginal->mass[first + b];
    }
    if (binned)
        figure->caption = digest_words(digest, "In bins %.3g wide, which hold at least 99.9%% of the mass.", width);
    return OK;
}

/* The line ends at group `last`. */
static Status add_cumulative(Digest *digest, Figure *figure, const char *label, const Marginal *marginal, int last) {
    int count = at_most(last + 1, MOST_SAMPLES);
    double below = 0;
    Series *line;
    TRY(digest_series(digest, figure, label, STYLE_LINE, count, &line));
    for (int i = 0, g = 0; i < count; i++) {
        for (; g <= sample_index(last + 1, count, i); g++)
            below += marginal->mass[g];
        line->x[i] = marginal->x[sample_index(last + 1, count, i)];
        line->y[i] = below;
    }
    return OK;
}

/* The total, or NaN where debts are so large that shares of it mean nothing. */
static double total_held(const Marginal *marginal) {
    double total = 0, debt = 0;
    for (int g = 0; g < marginal->groups; g++) {
        total += marginal->mass[g] * marginal->x[g];
        debt -= marginal->mass[g] * fmin(marginal->x[g], 0);
    }
    return total > debt ? total : NAN;
}

static Status add_lorenz(Digest *digest, Figure *figure, const char *label, const Marginal *marginal) {
    double total = total_held(marginal), people = 0, held = 0;
    Series *line;
    TRY(digest_series(digest, figure, label, STYLE_LINE, MOST_SAMPLES, &line));
    for (int i = 0, g = 0; i < MOST_SAMPLES; i++) {
        line->x[i] = (double)i / (MOST_SAMPLES - 1);
        for (; g < marginal->groups && people + marginal->mass[g] < line->x[i]; g++) {
            people += marginal->mass[g];
            held += marginal->mass[g] * marginal->x[g];
        }
        line->y[i] = (held + (g < marginal->groups ? (line->x[i] - people) * marginal->x[g] : 0)) / total;
    }
    return OK;
}

static Status begin_by_period(Digest *digest, const Space *space, Figure contents, Figure **figure) {
    contents.ordered = space_has_horizon(space);
    contents.legend = contents.ordered ? space->scale[0]->name : NULL;
    return digest_figure(digest, contents, figure);
}

static Status plot_cumulative(Digest *digest, const Space *space, const PeriodMass *periods, int count, int s) {
    const Column *state = space->scale[space->first_state + s];
    int last = 0;
    for (int p = 0; p < count; p++)
        last = (int)fmax(last, quantile_group(&periods[p].state[s], 1 - TAIL));
    Figure *figure;
    TRY(begin_by_period(digest, space, state_figure(digest, state, "Cumulative distribution", "share at or below"),
                        &figure));
    for (int p = 0; p < count; p++)
        TRY(add_cumulative(digest, figure, periods[p].label, &periods[p].state[s], last));
    return OK;
}

static Status plot_lorenz(Digest *digest, const Space *space, const PeriodMass *periods, int count, int s) {
    const Column *state = space->scale[space->first_state + s];
    Figure contents =
        state_figure(digest, state, "Lorenz curve", digest_words(digest, "share of total %s", state->name));
    Figure *figure = NULL;
    contents.x_label = digest_words(digest, "share of the population, lowest %s first", state->name);
    double gini = digest_number(digest, digest_words(digest, "stat_gini_%s", state->name));
    contents.caption = isnan(gini) ? NULL : digest_words(digest, "The Gini coefficient is %.3f.", gini);
    for (int p = 0; p < count; p++) {
        if (isnan(total_held(&periods[p].state[s])))
            continue;
        if (!figure)
            TRY(begin_by_period(digest, space, contents, &figure));
        TRY(add_lorenz(digest, figure, periods[p].label, &periods[p].state[s]));
    }
    return figure ? digest_guide(digest, figure, "equality", 0, 0, 1, 1) : OK;
}

static Status plot_joint(Digest *digest, const Space *space, const PeriodMass *period) {
    const Marginal *x = period->side, *y = x + 1;
    const Column *across = space->scale[x->axis], *up = space->scale[y->axis];
    Figure contents = state_figure(digest, across, "Joint distribution", digest_label(digest, up, up->name)), *figure;
    contents.title = digest_words(digest, "%s and %s", contents.title, up->name);
    contents.caption = period->label ? digest_words(digest, "At %s = %s.", space->scale[0]->name, period->label) : NULL;
    contents.heat = (Heat){"share of the population", x->groups, y->groups, x->x, y->x, period->joint, false};
    return digest_figure(digest, contents, &figure);
}

Status plot_distribution(Digest *digest, const Space *space) {
    const Column *column = reader_find(&digest->reader, "distribution");
    if (!column || !digest_wants(digest, SECTION))
        return OK;
    TRY(space_check(&digest->reader, space, column));
    PeriodMass periods[MOST_PERIODS] = {0};
    int count = at_most(space->periods, MOST_PERIODS);
    for (int p = 0; p < count; p++)
        TRY(read_period(digest, space, column, sample_index(space->periods, count, p), &periods[p]));
    for (int d = space->first_state, s = 0; d < space->rank; d++, s++) {
        if (count == 1)
            TRY(plot_histogram(digest, space->scale[d], &periods->state[s]));
        if (count > 1 || space->size[d] > TINY_AXIS)
            TRY(plot_cumulative(digest, space, periods, count, s));
        if (space->size[d] > TINY_AXIS)
            TRY(plot_lorenz(digest, space, periods, count, s));
    }
    return periods[count / 2].joint ? plot_joint(digest, space, &periods[count / 2]) : OK;
}
