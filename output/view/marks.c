#include "output/view/marks.h"

#include "output/view/palette.h"

#include <math.h>

enum { SHADES = 63, NO_SHADE = SHADES }; /* an odd number, so that zero has a shade of its own */

/* To a tenth of a unit, which no printer resolves. */
static double snap(double coordinate) { return rint(10 * coordinate) / 10; }

static Spot on_canvas(Box box, Spot spot) { return (Spot){snap(box_x(box, spot.x)), snap(box_y(box, spot.y))}; }

void marks_open_line(const Figure *figure, int series, Text *out) {
    static const char *const dashes[] = {"none", "7 4", "2 3", "9 3 2 3"}; /* these show a line that lies on another */
    bool guide = figure->series[series].style == STYLE_GUIDE, cases = figure->legend && !figure->ordered;
    text_printf(out, "<path fill=\"none\" stroke=\"#%06x\" stroke-width=\"%g\" stroke-linejoin=\"round\"",
                palette_series(figure, series), guide ? 1 : 1.8);
    if (guide || cases)
        text_printf(out, " stroke-dasharray=\"%s\"", guide ? "4 3" : dashes[series % 4]);
    text_printf(out, " d=\"");
}

static void draw_line(const Figure *figure, int s, const Frame *frame, Box box, Text *out) {
    Spot pen = {NAN, NAN}, from, to;
    marks_open_line(figure, s, out);
    for (int i = 1; i < figure->series[s].count; i++) {
        if (!frame_segment(frame, &figure->series[s], i, &from, &to))
            continue;
        from = on_canvas(box, from);
        to = on_canvas(box, to);
        bool joined = from.x == pen.x && from.y == pen.y;
        if (!joined)
            text_printf(out, "M%g %gl", from.x, from.y);
        text_printf(out, "%s%g %g", joined ? " " : "", snap(to.x - from.x), snap(to.y - from.y));
        pen = to;
    }
    text_printf(out, "\"/>\n");
}

/* A line gets dots if it has few points, and otherwise only where a point stands alone. */
static void draw_dots(const Figure *figure, int s, const Frame *frame, Box box, Text *out) {
    const Series *series = &figure->series[s];
    bool all = series->style == STYLE_DOTS || series->count <= FEW_POINTS, open = false;
    bool crowd = series->style == STYLE_DOTS && series->count > 100;
    for (int i = 0; i < series->count; i++) {
        Spot spot, from, to;
        if (!frame_point(frame, series, i, &spot) ||
            (!all && (frame_segment(frame, series, i, &from, &to) || frame_segment(frame, series, i + 1, &from, &to))))
            continue;
        if (!open)
            text_printf(out, "<path stroke=\"#%06x\" stroke-width=\"%g\" stroke-linecap=\"round\" d=\"",
                        palette_series(figure, s),
                        crowd                ? 3.2
                        : series->count > 12 ? 4
                                             : 5.5);
        open = true;
        spot = on_canvas(box, spot);
        text_printf(out, "M%g %gh.01", spot.x, spot.y);
    }
    if (open)
        text_printf(out, "\"/>\n");
}

/* Between two corners, kept inside the frame. */
static void add_rectangle(Box box, Spot low, Spot high, Text *out) {
    if (isnan(low.x + low.y + high.x + high.y))
        return;
    low = on_canvas(box, (Spot){fmax(low.x, 0), fmax(low.y, 0)});
    high = on_canvas(box, (Spot){fmin(high.x, 1), fmin(high.y, 1)});
    text_printf(out, "M%g %gH%gV%gH%gz", low.x, low.y, high.x, high.y, low.x);
}

static void draw_bars(const Figure *figure, int s, const Frame *frame, Box box, Text *out) {
    const Series *series = &figure->series[s];
    double half = 0.43 * bar_width(series);
    text_printf(out, "<path fill=\"#%06x\" d=\"", palette_series(figure, s));
    for (int i = 0; i < series->count; i++)
        add_rectangle(box, (Spot){scale_place(&frame->x, series->x[i] - half), 0},
                      (Spot){scale_place(&frame->x, series->x[i] + half), scale_place(&frame->y, series->y[i])}, out);
    text_printf(out, "\"/>\n");
}

void marks_series(const Figure *figure, int series, const Frame *frame, Box box, Text *out) {
    Style style = figure->series[series].style;
    if (style == STYLE_BARS)
        draw_bars(figure, series, frame, box, out);
    if (style == STYLE_LINE || style == STYLE_GUIDE)
        draw_line(figure, series, frame, box, out);
    if (style == STYLE_LINE || style == STYLE_DOTS)
        draw_dots(figure, series, frame, box, out);
}

static void open_shade(int shade, bool centred, Text *out) {
    text_printf(out, "<path shape-rendering=\"crispEdges\" fill=\"#%06x\" d=\"",
                shade == NO_SHADE ? 0xcccccc : palette_heat((shade + 0.5) / SHADES, centred));
}

/* One path a shade, with neighbours in a row joined, takes a fraction of the bytes of an element a cell. */
static void draw_shade(const Heat *heat, const int *shades, int shade, const double *x, const double *y, Box box,
                       Text *out) {
    bool open = false;
    for (int j = 0; j < heat->ny; j++)
        for (int i = 0; i < heat->nx; i++) {
            int first = i;
            while (i < heat->nx && shades[j * heat->nx + i] == shade)
                i++;
            if (i == first)
                continue;
            if (!open)
                open_shade(shade, heat->centred, out);
            open = true;
            add_rectangle(box, (Spot){cell_edge(x, heat->nx, first), cell_edge(y, heat->ny, j)},
                          (Spot){cell_edge(x, heat->nx, i), cell_edge(y, heat->ny, j + 1)}, out);
        }
    if (open)
        text_printf(out, "\"/>\n");
}

void marks_heat(const Heat *heat, const Frame *frame, Box box, Text *out) {
    double x[MOST_CELLS], y[MOST_CELLS];
    int shades[MOST_CELLS * MOST_CELLS] = {0};
    for (int i = 0; i < heat->nx; i++)
        x[i] = scale_place(&frame->x, heat->x[i]);
    for (int j = 0; j < heat->ny; j++)
        y[j] = scale_place(&frame->y, heat->y[j]);
    for (int c = 0; c < heat->nx * heat->ny; c++) {
        double place = scale_place(&frame->z, heat->z[c]);
        shades[c] = isnan(place) ? NO_SHADE : (int)fmin(fmax(place * SHADES, 0), SHADES - 1);
    }
    for (int shade = 0; shade <= NO_SHADE; shade++)
        draw_shade(heat, shades, shade, x, y, box, out);
}

void marks_colour_bar(bool centred, Box box, Text *out) {
    for (int shade = 0; shade < SHADES; shade++) {
        open_shade(shade, centred, out);
        add_rectangle(box, (Spot){0, (double)shade / SHADES}, (Spot){1, (shade + 1.0) / SHADES}, out);
        text_printf(out, "\"/>");
    }
}
