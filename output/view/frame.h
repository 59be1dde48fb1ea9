/* The ranges and ticks that fit a figure. */
#ifndef BELLMAN_FRAME_H
#define BELLMAN_FRAME_H

#include "output/view/figure.h"

enum { MOST_TICKS = 16 };

typedef struct {
    double low, high; /* exponents of ten if `log` */
    bool log;
    int ticks;
    double at[MOST_TICKS]; /* from 0 at `low` to 1 at `high` */
    Word label[MOST_TICKS];
} Scale;

typedef struct {
    Scale x, y, z;
    bool empty;     /* there is no finite point */
    char note[160]; /* says what was left off the scale, if anything */
} Frame;

typedef struct {
    double x, y; /* each from 0 to 1 inside the frame */
} Spot;

/* With about as many ticks as asked for. */
Frame frame_fit(const Figure *figure, int x_ticks, int y_ticks);
double scale_place(const Scale *scale, double value); /* NaN if the value cannot be drawn */
int scale_widest_label(const Scale *scale);

/* Each gives false if nothing of the point, or of the line from point i - 1 to point i, is inside the frame. */
bool frame_point(const Frame *frame, const Series *series, int i, Spot *spot);
bool frame_segment(const Frame *frame, const Series *series, int i, Spot *from, Spot *to);

/* Where cell i of `count` begins, halfway from its neighbour's centre; i may be `count`. */
double cell_edge(const double *centres, int count, int i);
double bar_width(const Series *series);
int compare_doubles(const void *a, const void *b);

#endif
