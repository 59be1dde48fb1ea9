/* The SVG for a figure's data: lines, dots, bars and cells. */
#ifndef BELLMAN_MARKS_H
#define BELLMAN_MARKS_H

#include "output/view/frame.h"

/* Where the frame lies on the canvas, whose y runs downwards. */
typedef struct {
    double left, top, width, height;
} Box;

static inline double box_x(Box box, double place) { return box.left + place * box.width; }
static inline double box_y(Box box, double place) { return box.top + (1 - place) * box.height; }

/* Starts a path with a series' stroke, up to the opening quote of its `d`. */
void marks_open_line(const Figure *figure, int series, Text *out);
void marks_series(const Figure *figure, int series, const Frame *frame, Box box, Text *out);
void marks_heat(const Heat *heat, const Frame *frame, Box box, Text *out);
void marks_colour_bar(bool centred, Box box, Text *out);

#endif
