/* The datasets of a path, which are a solve's at many dates, and of a Jacobian. Both hold their own numbers. */
#ifndef BELLMAN_DATED_H
#define BELLMAN_DATED_H

#include "output/layout.h"
#include "solver/solve/path/path.h"

typedef struct {
    Layout *layout;
    Layout steady; /* the first steady state's, in the other's arena */
    const Path *path;
    struct Drawn *drawn; /* by column */
    double *own, *first; /* room for any column of that */
} Dated;

/* Lays out a path that has been opened, as if it were flat. Call layout_free whatever the status. */
Status dated_open(Dated *dated, Layout *layout, const Path *path, bool keep_all, const char *config);
/* Takes the numbers of the path as it has been solved and concluded. */
Status dated_take(Dated *dated);
/* In place of that, adds a multiple of their deviation from the first steady state. */
Status dated_add(Dated *dated, double weight);
void dated_finish(Dated *dated, bool linear, const char *warnings);

/* `numbers` gets room for [aggregate][input][period][date]. The names must stay. `warnings` points to where that text
 * is to be put. */
Status layout_of_jacobian(Layout *layout, const Engine *engine, const int *parameter, int inputs, const char *config,
                          double **numbers, const char ***warnings);

#endif
