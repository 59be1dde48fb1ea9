/* Simulates a result, and writes the panel. */
#ifndef BELLMAN_SIMULATE_H
#define BELLMAN_SIMULATE_H

#include "solver/solve/simulation/panel.h"

/* Files to write; either may be NULL. */
typedef struct {
    const char *hdf5, *csv;
} PanelPaths;

/* Appends the panel's moments to `summary`. */
Status simulate_result(const char *path, const Simulation *simulation, PanelPaths paths, Text *summary, Log *log);

#endif
