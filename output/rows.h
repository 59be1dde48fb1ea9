/* The columns of a result that run along one axis, as CSV. */
#ifndef BELLMAN_ROWS_H
#define BELLMAN_ROWS_H

#include "output/layout.h"
#include "output/reader.h"

Status sweep_to_csv(Reader *reader, const char *path);
/* Of a layout whose first column is that axis, and which holds its own numbers. */
Status layout_to_csv(const Layout *layout, const char *path, Log *log);

#endif
