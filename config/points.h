/* The runs of a sweep: a product of ranges, or the rows of a table. */
#ifndef BELLMAN_POINTS_H
#define BELLMAN_POINTS_H

#include "solver/base/hash.h"
#include "solver/model/model.h"

enum { MOST_RUNS = 10000000 };

typedef struct PointsAxis PointsAxis;

/* Start from {0}. */
typedef struct {
    Arena arena;
    int64_t runs;
    int columns;
    int *parameter; /* what each column sets; model->parameters stands for tol */
    PointsAxis *axis;
} Points;

/* Adds one NAME=SPEC, to vary faster than those before it. An equilibrium unknown cannot be varied. */
Status points_vary(Points *points, const Model *model, const char *assignment, Log *log);
Status points_read_file(Points *points, const Model *model, const char *path, Log *log);
Status points_read_text(Points *points, const Model *model, const char *bytes, size_t length, const char *source,
                        Log *log);
void points_free(Points *points);

/* Fills an Instance's `override` (parameters + 1 numbers, NaN where not varied) for one run. */
void points_override(const Points *points, const Model *model, int64_t run, double *override);
/* Equal for two sweeps that give the same parameters the same values in the same order. */
Hash points_hash(const Points *points, Hash seed);

#endif
