/* What an estimate adds to the result of a solve, and what its search keeps of each point. */
#ifndef BELLMAN_OUTPUT_ESTIMATE_H
#define BELLMAN_OUTPUT_ESTIMATE_H

#include "output/layout.h"
#include "solver/solve/estimate/estimation.h"

/* A record's columns are the estimated parameters, and then these. */
enum { RECORD_TARGETS, RECORD_MESSAGE };
Status layout_of_point(Layout *layout, const Model *model, Log *log);

/* To the layout of the solve at the estimate. Everything is copied. */
Status layout_add_estimate(Layout *layout, const Engine *engine, const Estimation *estimation);

/* Each takes such a layout, with its engine. */
void estimate_describe(const Layout *layout, const Engine *engine, Text *text);
Status estimate_to_csv(const Layout *layout, const Engine *engine, const char *path);

#endif
