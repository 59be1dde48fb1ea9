/* What ranges and tables share: each adds one axis to a sweep, and the runs are the product of the axes. */
#ifndef BELLMAN_SWEEP_AXIS_H
#define BELLMAN_SWEEP_AXIS_H

#include "config/points.h"

struct PointsAxis {
    PointsAxis *slower; /* the axis added before this one */
    int64_t count;
    int first, columns; /* its own columns of the sweep */
    double *values;     /* count x columns, by rows; NULL for even points from low to high */
    long double low, high;
};

/* The name of a parameter, or "tol". */
const char *points_name(const Model *model, int parameter);
/* Refuses a parameter that may not be varied, or that already is. `where` starts the message. */
Status points_check_column(const Points *points, const Model *model, int parameter, const char *where, Log *log);
Status points_check_count(const Points *points, double count, const char *where, Log *log);
/* Adds an axis that has passed both checks. Its values must live in the sweep's arena. */
Status points_add(Points *points, PointsAxis axis, const int *parameters, Log *log);

#endif
