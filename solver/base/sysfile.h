/* The kernel's text files, under /proc and /sys. Any of them may be missing. */
#ifndef BELLMAN_SYSFILE_H
#define BELLMAN_SYSFILE_H

#include "solver/base/text.h"

/* The whole file, or no text. The caller frees it. */
Text sysfile_read(const char *folder, const char *name);
/* The number after `key` on the line that starts with it, or `otherwise` if there is none or it is negative. */
double sysfile_number(const char *folder, const char *name, const char *key, double otherwise);

#endif
