/* The panel's HDF5 and CSV files, written a batch at a time. Neither appears unless it is whole. */
#ifndef BELLMAN_PANEL_FILES_H
#define BELLMAN_PANEL_FILES_H

#include "output/panel/batch.h"
#include "output/writer.h"
#include "solver/base/draft.h"

#include <stdio.h>

typedef struct {
    Log *log;
    Writer *writer;
    Draft draft;
    FILE *csv;
} PanelFiles;

/* Call panel_close whatever the status. */
Status panel_open(PanelFiles *files, Economy *economy, const Simulation *simulation);
Status panel_put(PanelFiles *files, const Batch *batch);
/* Puts the files in place if `status` is OK, and leaves no trace otherwise. */
Status panel_close(PanelFiles *files, Status status);

#endif
