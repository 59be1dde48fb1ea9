/* The inside of a Config. */
#ifndef BELLMAN_DOCUMENT_H
#define BELLMAN_DOCUMENT_H

#include "config/config.h"
#include "config/json.h"

struct Config {
    cJSON *root; /* an object */
    char source[];
};

#endif
