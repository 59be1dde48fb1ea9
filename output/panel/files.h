/* The panel's HDF5 and CSV files, written a stretch at a time. Neither appears unless it is whole. */
#ifndef BELLMAN_PANEL_FILES_H
#define BELLMAN_PANEL_FILES_H

#include "output/panel/simulate.h"
#include "output/panel/stored.h"
#include "output/writer.h"
#include "solver/base/draft.h"

#include <stdio.h>

typedef struct {
    Log *log;
    Writer *writer;
    Draft draft;
    FILE *csv;
    const Panel *panel;
    Text *rows; /* of CSV, for each chunk */
} PanelFiles;

/* Call panel_files_close whatever the status. */
Status panel_files_open(PanelFiles *files, StoredEconomy *stored, const Panel *panel, PanelPaths paths);
Status panel_files_put(PanelFiles *files);
/* Puts the files in place if `status` is OK, and leaves no trace otherwise. */
Status panel_files_close(PanelFiles *files, Status status);

#endif
