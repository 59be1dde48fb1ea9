/* A result file as one web page that needs no other file. */
#ifndef BELLMAN_REPORT_H
#define BELLMAN_REPORT_H

#include "solver/base/log.h"

Status report_result(const char *path, Text *html, Log *log);

#endif
