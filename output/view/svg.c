#include "output/view/svg.h"

#include "output/view/marks.h"
#include "output/view/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 560, HEIGHT = 360, TOP = 14, BOTTOM = 52, LONGEST_LABEL = 44, LONGEST_KEY = 20, KEY_STEP = 19 };
static const double LETTER = 7.6; /* a generous mean width, as the reader's font is unknown */

Frame svg_frame(const Figure *figure) {
    Frame frame = frame_fit(figure, 6, 5);
    return scale_widest_label(&frame.x) > 6 ? frame_fit(figure, 3, 5) : frame;
}

static void open_text(double x, double y, const char *anchor, Text *out) {
    text_printf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
}

/* With a true minus sign, and 2e-08 as a power of ten. */
static void draw_number(double x, double y, const char *anchor, const char *number, Text *out) {
    bool negative = *number == '-';
    const char *digits = number + negative, *exponent = strchrnul(digits, 'e');
    bool bare_power = *exponent && !strncmp(digits, "1e", 2);
    open_text(x, y, anchor, out);
    text_printf(out, "%s%.*s", negative ? "−" : "", bare_power ? 0 : (int)(exponent - digits), digits);
    if (*exponent)
        text_printf(out, "%s10<tspan dy=\"-5\" font-size=\"10\">%s%ld</tspan>", bare_power ? "" : "×",
                    exponent[1] == '-' ? "−" : "", labs(strtol(exponent + 1, NULL, 10)));
    text_printf(out, "</text>");
}

/* A mere symbol stays upright. */
static void draw_label(double x, double y, int turn, const char *label, Text *out) {
    turn = words_width(label) > 2 ? turn : 0;
    text_printf(out, "<text transform=\"translate(%.1f %.1f) rotate(%d)\" text-anchor=\"middle\" font-size=\"14\">", x,
                y, turn);
    words_markup(out, label, LONGEST_LABEL);
    text_printf(out, "</text>\n");
}

static void draw_grid(const Frame *frame, Box box, Text *out) {
    text_printf(out, "<path stroke=\"#e8e8e8\" d=\"");
    for (int i = 0; i < frame->y.ticks; i++)
        text_printf(out, "M%.1f %.1fh%.1f", box.left, box_y(box, frame->y.at[i]), box.width);
    text_printf(out, "\"/>\n");
}

static void draw_axes(const Figure *figure, const Frame *frame, Box box, Text *out) {
    double bottom = box_y(box, 0);
    text_printf(out, "<path fill=\"none\" stroke=\"#222\" d=\"M%.1f %.1fV%.1fh%.1f", box.left, box.top, bottom,
                box.width);
    for (int i = 0; i < frame->x.ticks; i++)
        text_printf(out, "M%.1f %.1fv5", box_x(box, frame->x.at[i]), bottom);
    for (int i = 0; i < frame->y.ticks; i++)
        text_printf(out, "M%.1f %.1fh-5", box.left, box_y(box, frame->y.at[i]));
    text_printf(out, "\"/>\n");
    for (int i = 0; i < frame->x.ticks; i++)
        draw_number(box_x(box, frame->x.at[i]), bottom + 20, "middle", frame->x.label[i].s, out);
    for (int i = 0; i < frame->y.ticks; i++)
        draw_number(box.left - 8, box_y(box, frame->y.at[i]) + 4.5, "end", frame->y.label[i].s, out);
    draw_label(box_x(box, 0.5), HEIGHT - 10, 0, figure->x_label, out);
    draw_label(18, box_y(box, 0.5), -90, figure->y_label, out);
}

static double key_width(const char *label) { return label ? LETTER * fmin(words_width(label), LONGEST_KEY + 1) : 0; }

static double legend_width(const Figure *figure) {
    double width = key_width(figure->legend);
    for (int s = 0; s < figure->count; s++)
        width = figure->series[s].label ? fmax(width, 28 + key_width(figure->series[s].label)) : width;
    return width;
}

static void draw_key(double x, double y, const char *label, Text *out) {
    open_text(x, y + 4.5, "start", out);
    words_markup(out, label, LONGEST_KEY);
    text_printf(out, "</text>\n");
}

/* Beside the frame, where it hides nothing. Levels run upwards, as their lines mostly do. */
static void draw_legend(const Figure *figure, double x, Text *out) {
    double y = TOP + 8;
    int lines = figure->count - (figure->count && figure->series[figure->count - 1].style == STYLE_GUIDE);
    if (figure->legend) {
        draw_key(x, y, figure->legend, out);
        y += KEY_STEP;
    }
    for (int turn = 0; turn < figure->count; turn++) {
        int s = figure->ordered && turn < lines ? lines - 1 - turn : turn;
        if (!figure->series[s].label)
            continue;
        marks_open_line(figure, s, out);
        text_printf(out, "M%.1f %.1fh22\"/>", x, y);
        draw_key(x + 28, y, figure->series[s].label, out);
        y += KEY_STEP;
    }
}

static void draw_colour_key(const Heat *heat, const Scale *scale, Box box, Text *out) {
    Box bar = {box_x(box, 1) + 14, box.top, 14, box.height};
    marks_colour_bar(heat->centred, bar, out);
    for (int i = 0; i < scale->ticks; i++) {
        text_printf(out, "<path stroke=\"#222\" d=\"M%.1f %.1fh4\"/>", box_x(bar, 1), box_y(bar, scale->at[i]));
        draw_number(box_x(bar, 1) + 7, box_y(bar, scale->at[i]) + 4.5, "start", scale->label[i].s, out);
    }
    draw_label(WIDTH - 10, box_y(box, 0.5), -90, heat->label, out);
}

static Box place_frame(const Figure *figure, const Frame *frame) {
    double left = 38 + LETTER * scale_widest_label(&frame->y),
           overhang = 8 + LETTER * scale_widest_label(&frame->x) / 2;
    double right = figure->heat.nx ? 66 + LETTER * scale_widest_label(&frame->z) : 20 + legend_width(figure);
    return (Box){rint(left), TOP, rint(WIDTH - left - fmax(right, overhang)), HEIGHT - TOP - BOTTOM};
}

static void draw_contents(const Figure *figure, const Frame *frame, Text *out) {
    Box box = place_frame(figure, frame);
    if (figure->heat.nx) {
        marks_heat(&figure->heat, frame, box, out);
        draw_colour_key(&figure->heat, &frame->z, box, out);
    } else {
        draw_grid(frame, box, out);
        for (int s = 0; s < figure->count; s++)
            marks_series(figure, s, frame, box, out);
        draw_legend(figure, box_x(box, 1) + 14, out);
    }
    draw_axes(figure, frame, box, out);
}

void svg_figure(const Figure *figure, const Frame *frame, Text *out) {
    text_printf(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" role=\"img\" "
        "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"13\" fill=\"#222\">\n<title>",
        WIDTH, HEIGHT, WIDTH, HEIGHT);
    words_markup(out, figure->title, 200);
    text_printf(out, "</title>\n<rect width=\"%d\" height=\"%d\" fill=\"#fff\"/>\n", WIDTH, HEIGHT);
    if (frame->empty)
        draw_label(WIDTH / 2.0, HEIGHT / 2.0, 0, "No finite values to plot", out);
    else
        draw_contents(figure, frame, out);
    text_printf(out, "</svg>\n");
}
