/* A panel's moments, as tables. */
#ifndef BELLMAN_PANEL_SUMMARY_H
#define BELLMAN_PANEL_SUMMARY_H

#include "output/panel/stored.h"
#include "solver/solve/simulation/moments.h"

Status moments_print(const Moments *moments, StoredEconomy *stored, Text *out);

#endif
