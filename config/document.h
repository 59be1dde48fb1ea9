/* The inside of a Config. */
#ifndef BELLMAN_DOCUMENT_H
#define BELLMAN_DOCUMENT_H

#include "config/config.h"
#include "config/json.h"

struct Config {
    cJSON *root; /* an object */
    char source[];
};

/* Reads the tables that it names, from the folder of `path`. */
Status config_inline_columns(Config *config, const char *path, Log *log);

#endif
