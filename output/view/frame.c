#include "output/view/frame.h"

#include "output/view/words.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KEPT = 4096 };

/* The drawable values along one direction. */
typedef struct {
    bool log, fractional;
    double low, high;
    int count;
    double kept[MOST_KEPT];
} Extent;

/* The limit keeps differences of drawable values finite. */
static double transform(double value, bool log) {
    value = log ? log10(value) : value;
    return fabs(value) < 1e300 ? value : NAN;
}

static void include(Extent *extent, double value) {
    value = transform(value, extent->log);
    if (isnan(value))
        return;
    extent->low = extent->count ? fmin(extent->low, value) : value;
    extent->high = extent->count ? fmax(extent->high, value) : value;
    extent->fractional |= value != rint(value);
    if (extent->count < MOST_KEPT)
        extent->kept[extent->count++] = value;
}

int compare_doubles(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* A few huge values would flatten all the others into one line. */
static void drop_outliers(Extent *extent, double outlier, Frame *frame) {
    if (!outlier || extent->count < 8)
        return;
    qsort(extent->kept, (size_t)extent->count, sizeof(double), compare_doubles);
    double lower = extent->kept[extent->count / 4], upper = extent->kept[extent->count * 3 / 4], span = upper - lower;
    bool below = extent->low<lower - outlier * span, above = extent->high> upper + outlier * span;
    if (span <= 1e-9 * fabs(upper) || (!below && !above))
        return;
    snprintf(frame->note, sizeof frame->note, "Extreme values are off the scale: those sampled run from %.3g to %.3g.",
             extent->low, extent->high);
    extent->low = below ? lower - 3 * span : extent->low;
    extent->high = above ? upper + 3 * span : extent->high;
}

static double round_step(double rough) {
    double power = pow(10, floor(log10(rough))), lead = rough / power;
    return power * (lead < 1.5 ? 1 : lead < 3.2 ? 2 : lead < 7.1 ? 5 : 10);
}

static Word tick_label(const Scale *scale, double value, double step) {
    Word word = {"0"};
    double largest = fmax(fabs(scale->low), fabs(scale->high));
    int last_digit = (int)floor(log10(step) + 1e-9);
    if (scale->log)
        snprintf(word.s, sizeof word.s, fabs(value) > 2 ? "1e%+.0f" : "%g", fabs(value) > 2 ? value : pow(10, value));
    else if (value != 0 && largest < 1e7 && largest >= 1e-4)
        snprintf(word.s, sizeof word.s, "%.*f", last_digit < 0 ? -last_digit : 0, value);
    else if (value != 0)
        snprintf(word.s, sizeof word.s, "%.*e", (int)floor(log10(fabs(value)) + 1e-9) - last_digit, value);
    return word;
}

static Scale fit(const Extent *extent, int ticks, double margin) {
    Scale scale = {.low = extent->low, .high = extent->high, .log = extent->log};
    double largest = fmax(fabs(scale.low), fabs(scale.high)), pad = margin * (scale.high - scale.low);
    if (scale.high - scale.low <= fmax(1e-12 * largest, 1e-290))
        pad = scale.log || largest < 1e-280 || (!extent->fractional && largest < 10) ? 1 : largest / 10;
    scale.low = scale.log ? floor(scale.low - pad) : scale.low - pad;
    scale.high = scale.log ? ceil(scale.high + pad) : scale.high + pad;
    double span = scale.high - scale.low, step = round_step(span / ticks);
    step = scale.log || !extent->fractional ? fmax(step, 1) : step;
    for (double first = ceil(scale.low / step - 1e-9); scale.ticks < MOST_TICKS; scale.ticks++) {
        double value = (first + scale.ticks) * step;
        if (value > scale.high + 1e-9 * step)
            break;
        scale.at[scale.ticks] = fmin(fmax((value - scale.low) / span, 0), 1);
        scale.label[scale.ticks] = tick_label(&scale, value + 0.0, step);
    }
    return scale;
}

double cell_edge(const double *centres, int count, int i) {
    return (centres[i ? i - 1 : 0] + centres[i < count ? i : count - 1]) / 2;
}

double bar_width(const Series *series) {
    double width = INFINITY;
    for (int i = 1; i < series->count; i++)
        width = fmin(width, fabs(series->x[i] - series->x[i - 1]));
    return isfinite(width) ? width : 1;
}

static void include_series(const Series *series, Extent *x, Extent *y) {
    for (int i = 0; i < series->count; i++) {
        include(x, series->x[i]);
        include(y, series->y[i]);
    }
    if (series->style == STYLE_BARS) {
        x->low -= bar_width(series) / 2;
        x->high += bar_width(series) / 2;
    }
}

static void fit_series(const Figure *figure, Frame *frame, int x_ticks, int y_ticks) {
    Extent x = {.log = figure->log_x}, y = {.log = figure->log_y};
    bool marks = false, bars = false;
    for (const Series *series = figure->series; series < figure->series + figure->count; series++) {
        include_series(series, &x, &y);
        marks |= series->style == STYLE_DOTS || (series->style == STYLE_LINE && series->count <= FEW_POINTS);
        bars |= series->style == STYLE_BARS;
    }
    frame->empty = !x.count || !y.count;
    drop_outliers(&y, figure->outlier, frame);
    if (bars) {
        y.low = 0;
        y.high = 1.05 * fmax(y.high, 0);
        y.fractional = true;
    }
    frame->x = fit(&x, x_ticks, marks && !x.log ? 0.03 : 0);
    frame->y = fit(&y, y_ticks, bars || y.log ? 0 : 0.04);
}

static Scale fit_cells(const double *centres, int count, bool log, int ticks) {
    Extent extent = {.log = log};
    for (int i = 0; i < count; i++)
        include(&extent, centres[i]);
    return fit(&extent, ticks, 0);
}

static void fit_heat(const Figure *figure, Frame *frame, int x_ticks, int y_ticks) {
    const Heat *heat = &figure->heat;
    Extent z = {0};
    for (int i = 0; i < heat->nx * heat->ny; i++)
        include(&z, heat->z[i]);
    frame->empty = !z.count;
    drop_outliers(&z, figure->outlier, frame);
    if (z.count < heat->nx * heat->ny)
        snprintf(frame->note + strlen(frame->note), sizeof frame->note - strlen(frame->note),
                 " Grey cells have no finite value.");
    if (heat->centred) {
        z.high = fmax(fabs(z.low), fabs(z.high));
        z.low = -z.high;
    }
    frame->x = fit_cells(heat->x, heat->nx, figure->log_x, x_ticks);
    frame->y = fit_cells(heat->y, heat->ny, figure->log_y, y_ticks);
    frame->z = fit(&z, y_ticks, 0);
}

Frame frame_fit(const Figure *figure, int x_ticks, int y_ticks) {
    Frame frame = {0};
    (figure->heat.nx ? fit_heat : fit_series)(figure, &frame, x_ticks, y_ticks);
    return frame;
}

double scale_place(const Scale *scale, double value) {
    double place = (transform(value, scale->log) - scale->low) / (scale->high - scale->low);
    return isfinite(place) ? place : NAN;
}

int scale_widest_label(const Scale *scale) {
    int widest = 1;
    for (int i = 0; i < scale->ticks; i++)
        widest = words_width(scale->label[i].s) > widest ? words_width(scale->label[i].s) : widest;
    return widest;
}

static bool in_unit(double place) { return place >= 0 && place <= 1; }

bool frame_point(const Frame *frame, const Series *series, int i, Spot *spot) {
    *spot = (Spot){scale_place(&frame->x, series->x[i]), scale_place(&frame->y, series->y[i])};
    return in_unit(spot->x) && in_unit(spot->y);
}

/* Slides `spot` along the line to `other` until it is level with the frame. */
static Spot pull_inside(Spot spot, Spot other) {
    double y = fmin(fmax(spot.y, 0), 1);
    return y == spot.y ? spot : (Spot){other.x + (spot.x - other.x) * ((y - other.y) / (spot.y - other.y)), y};
}

bool frame_segment(const Frame *frame, const Series *series, int i, Spot *from, Spot *to) {
    if (i < 1 || i >= series->count)
        return false;
    Spot a, b;
    frame_point(frame, series, i - 1, &a);
    frame_point(frame, series, i, &b);
    if (!in_unit(a.x) || !in_unit(b.x) || isnan(a.y) || isnan(b.y) || fmax(a.y, b.y) < 0 || fmin(a.y, b.y) > 1)
        return false;
    *from = pull_inside(a, b);
    *to = pull_inside(b, a);
    return true;
}
