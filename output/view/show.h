/* A result file as a summary and plots for the terminal. */
#ifndef BELLMAN_SHOW_H
#define BELLMAN_SHOW_H

#include "solver/base/log.h"

/* No line is wider than `width` columns, or than 20 if that is more. Without `unicode` the plots are drawn in ASCII. */
Status show_result(const char *path, int width, bool colour, bool unicode, Text *out, Log *log);

#endif
