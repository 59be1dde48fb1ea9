/* The inside of a Config. */
#ifndef BELLMAN_DOCUMENT_H
#define BELLMAN_DOCUMENT_H

#include "config/config.h"
#include "config/json.h"

struct Config {
    cJSON *root;    /* an object */
    cJSON *found;   /* of a result: the value of each unknown that has not been set since; may be NULL */
    Text tables;    /* the path of each table that it read, with its NUL */
    bool changed;   /* the file's own changes along a path have been replaced */
    bool estimates; /* its "estimate" and "targets" are to be read */
    Log targets;    /* what was wrong with their tables, which matters only then */
    char source[];
};

/* Reads the tables that it names, from the folder of `path`. */
Status config_inline_columns(Config *config, const char *path, Log *log);
/* Gives an object's key a value, which it takes over. NULL stands for memory that ran out. */
Status config_store(cJSON *object, const char *key, cJSON *value, Log *log);

#endif
