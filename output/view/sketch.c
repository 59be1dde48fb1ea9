#include "output/view/sketch.h"

#include "output/view/frame.h"
#include "output/view/words.h"

#include <math.h>
#include <string.h>

enum { ROWS = 14, WIDEST = 100, NARROWEST = 10, LONGEST_KEY = 24, DOTS_ACROSS = 2, DOTS_DOWN = 4, INKS = 4 };

typedef struct {
    const Figure *figure;
    Frame frame;
    bool colour, unicode;
    int margin, columns, key_width; /* left of the frame, inside it, and right of it */
    unsigned char dots[ROWS][WIDEST], owner[ROWS][WIDEST];
    int key[ROWS]; /* 1 + the series named beside the row, or 0 */
} Sketch;

static int dot_at(double place, int dots) { return (int)lround(fmin(fmax(place, 0), 1) * (dots - 1)); }

static int row_at(double place) { return dot_at(1 - place, ROWS * DOTS_DOWN) / DOTS_DOWN; }

static int column_at(const Sketch *sketch, double place) {
    return dot_at(place, sketch->columns * DOTS_ACROSS) / DOTS_ACROSS;
}

static bool is_guide(const Sketch *sketch, int s) { return sketch->figure->series[s].style == STYLE_GUIDE; }

/* A guide is dotted, and gives way to the data. */
static void set_dot(Sketch *sketch, int s, Spot spot) {
    static const unsigned char braille[DOTS_DOWN][DOTS_ACROSS] = {{1, 8}, {2, 16}, {4, 32}, {64, 128}};
    int x = dot_at(spot.x, sketch->columns * DOTS_ACROSS), y = dot_at(1 - spot.y, ROWS * DOTS_DOWN);
    int row = y / DOTS_DOWN, column = x / DOTS_ACROSS;
    if (is_guide(sketch, s) && (x % 4 || sketch->dots[row][column]))
        return;
    sketch->dots[row][column] |= braille[y % DOTS_DOWN][x % DOTS_ACROSS];
    sketch->owner[row][column] = (unsigned char)s;
}

/* The free row nearest to where the line ends, so that lines can be told apart without colour. */
static void place_key(Sketch *sketch, int s, int end) {
    for (int turn = 0; turn < 2 * ROWS; turn++) {
        int row = end + (turn % 2 ? -(turn + 1) / 2 : turn / 2);
        if (row >= 0 && row < ROWS && !sketch->key[row]) {
            sketch->key[row] = s + 1;
            return;
        }
    }
}

static void trace(Sketch *sketch, int s) {
    const Series *series = &sketch->figure->series[s];
    int end = -1;
    for (int i = 0; i < series->count; i++) {
        Spot from, to;
        if (series->style == STYLE_DOTS || !frame_segment(&sketch->frame, series, i, &from, &to)) {
            if (!frame_point(&sketch->frame, series, i, &to))
                continue;
            from = to;
        }
        int steps =
            1 + (int)fmax(fabs(to.x - from.x) * sketch->columns * DOTS_ACROSS, fabs(to.y - from.y) * ROWS * DOTS_DOWN);
        for (int k = 0; k <= steps; k++)
            set_dot(sketch, s, (Spot){from.x + (to.x - from.x) * k / steps, from.y + (to.y - from.y) * k / steps});
        end = row_at(to.y);
    }
    if (end >= 0 && series->label && sketch->key_width && !is_guide(sketch, s))
        place_key(sketch, s, end);
}

/* A negative series ends the colour. */
static void set_ink(const Sketch *sketch, int s, Text *out) {
    static const int inks[INKS] = {36, 33, 35, 32};
    if (sketch->colour)
        text_printf(out, "\033[%dm", s < 0 ? 0 : is_guide(sketch, s) ? 2 : inks[s % INKS]);
}

static char ascii_mark(const Sketch *sketch, int s) { return is_guide(sketch, s) ? '.' : "*o+x"[s % INKS]; }

static void print_cell(const Sketch *sketch, int row, int column, Text *out) {
    int dots = sketch->dots[row][column], s = sketch->owner[row][column];
    set_ink(sketch, s, out);
    if (sketch->unicode)
        text_printf(out, "\xe2%c%c", 0xa0 | dots >> 6, 0x80 | (dots & 0x3f)); /* U+2800 + dots */
    else
        text_printf(out, "%c", ascii_mark(sketch, s));
    set_ink(sketch, -1, out);
}

static void print_key(const Sketch *sketch, int s, Text *out) {
    Text key = {0};
    const char *legend = sketch->figure->legend;
    if (!sketch->unicode)
        text_printf(&key, "%c ", ascii_mark(sketch, s));
    text_printf(&key, "%s%s%s", legend ? legend : "", legend ? " = " : "", sketch->figure->series[s].label);
    set_ink(sketch, s, out);
    words_clip(out, text_string(&key), sketch->key_width - 1);
    set_ink(sketch, -1, out);
    out->failed |= key.failed;
    text_free(&key);
}

static void print_row(const Sketch *sketch, int row, Text *out) {
    const char *tick = "";
    for (int i = 0; i < sketch->frame.y.ticks; i++)
        tick = row_at(sketch->frame.y.at[i]) == row ? sketch->frame.y.label[i].s : tick;
    text_printf(out, "%*s %s", sketch->margin - 2, tick, sketch->unicode ? (*tick ? "┤" : "│") : *tick ? "+" : "|");
    int at = 0;
    for (int column = 0; column < sketch->columns; column++)
        if (sketch->dots[row][column]) {
            words_repeat(out, " ", column - at);
            print_cell(sketch, row, column, out);
            at = column + 1;
        }
    if (sketch->key[row]) {
        words_repeat(out, " ", sketch->columns + 1 - at);
        print_key(sketch, sketch->key[row] - 1, out);
    }
    text_printf(out, "\n");
}

static void print_x_axis(const Sketch *sketch, Text *out) {
    const Scale *scale = &sketch->frame.x;
    bool ticked[WIDEST] = {0};
    for (int i = 0; i < scale->ticks; i++)
        ticked[column_at(sketch, scale->at[i])] = true;
    text_printf(out, "%*s%s", sketch->margin - 1, "", sketch->unicode ? "└" : "+");
    for (int column = 0; column < sketch->columns; column++)
        text_printf(out, "%s", sketch->unicode ? (ticked[column] ? "┬" : "─") : ticked[column] ? "+" : "-");
    text_printf(out, "\n");
    for (int i = 0, at = 0, end = sketch->margin + sketch->columns; i < scale->ticks; i++) {
        int length = (int)strlen(scale->label[i].s);
        int start = (int)fmin(sketch->margin + column_at(sketch, scale->at[i]) - (length >> 1), end - length);
        if (start > at) {
            text_printf(out, "%*s%s", start - at, "", scale->label[i].s);
            at = start + length;
        }
    }
    text_printf(out, "\n");
    words_repeat(out, " ", sketch->margin + (int)fmax(sketch->columns - words_width(sketch->figure->x_label), 0) / 2);
    words_clip(out, sketch->figure->x_label, sketch->columns);
    text_printf(out, "\n");
}

static int key_width(const Figure *figure, bool unicode, int room) {
    int widest = 0, prefix = (figure->legend ? words_width(figure->legend) + 4 : 1) + (unicode ? 0 : 2);
    for (int s = 0; s < figure->count; s++)
        if (figure->series[s].label && figure->series[s].style != STYLE_GUIDE)
            widest = (int)fmax(widest, prefix + words_width(figure->series[s].label));
    widest = (int)fmin(widest, LONGEST_KEY);
    return 2 * widest <= room ? widest : 0;
}

void sketch_figure(const Figure *figure, int width, bool colour, bool unicode, Text *out) {
    Sketch sketch = {.figure = figure, .colour = colour, .unicode = unicode};
    width = width < WIDEST ? width : WIDEST;
    sketch.frame = frame_fit(figure, width < 60 ? 3 : 5, 4);
    sketch.margin = scale_widest_label(&sketch.frame.y) + 4;
    sketch.key_width = key_width(figure, unicode, width - sketch.margin);
    sketch.columns = width - sketch.margin - sketch.key_width;
    if (sketch.frame.empty || sketch.columns < NARROWEST) {
        words_wrap(out, sketch.frame.empty ? "No finite values to plot." : "No room to plot.", 0, width);
        return;
    }
    for (int s = 0; s < figure->count; s++)
        trace(&sketch, s);
    for (int row = 0; row < ROWS; row++)
        print_row(&sketch, row, out);
    print_x_axis(&sketch, out);
    if (figure->caption)
        words_wrap(out, figure->caption, 0, width);
    if (*sketch.frame.note)
        words_wrap(out, sketch.frame.note, 0, width);
}
