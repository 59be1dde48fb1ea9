/* Cells of a CSV file. The caller writes the commas and the line ends. */
#ifndef BELLMAN_CSV_H
#define BELLMAN_CSV_H

#include "solver/base/text.h"

/* Reads back as the same double. NaN is an empty cell. */
void csv_number(Text *line, double x);
/* Quoted where needed, and after an apostrophe where a spreadsheet would take it for a formula. */
void csv_text(Text *line, const char *text);

#endif
