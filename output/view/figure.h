/* A figure as numbers and labels, before it is drawn for a page or a terminal. */
#ifndef BELLMAN_FIGURE_H
#define BELLMAN_FIGURE_H

#include "solver/base/text.h"

enum { MOST_LINES = 8, MOST_SAMPLES = 400, MOST_CELLS = 56 /* along a side of a heat map */, FEW_POINTS = 30 };

typedef enum { STYLE_LINE, STYLE_DOTS, STYLE_BARS, STYLE_GUIDE } Style;

typedef struct {
    const char *label; /* may be NULL */
    Style style;
    int count;
    double *x, *y; /* a point that is not finite leaves a gap */
} Series;

typedef struct {
    const char *label;
    int nx, ny;
    double *x, *y, *z; /* the cells' centres, and ny rows of nx values */
    bool centred;      /* zero is the middle of the colours */
} Heat;

typedef struct Figure {
    const char *section, *title, *x_label, *y_label;
    const char *caption, *legend; /* may be NULL */
    bool ordered;                 /* the series are levels of what `legend` names */
    bool log_x, log_y;
    double outlier; /* values this many interquartile ranges out are left off the scale; 0 keeps all */
    int count;
    Series series[MOST_LINES + 1]; /* and a guide */
    Heat heat;                     /* drawn in place of series if it has cells */
    struct Figure *whole;          /* the same over the grids' full range, if this leaves some out */
    struct Figure *next;
} Figure;

#endif
