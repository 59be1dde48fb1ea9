/* The keys of each kind of object. Each table ends with NULL; a test keeps bellman.schema.json in step. */
#ifndef BELLMAN_KEYS_H
#define BELLMAN_KEYS_H

#include "config/json.h"

extern const char *const GROWTH_KEYS[];
extern const char *const MODEL_KEYS[];
extern const char *const SHOCK_KEYS[];
extern const char *const GRID_KEYS[];
extern const char *const STATE_KEYS[];
extern const char *const DRAW_KEYS[];
extern const char *const UNKNOWN_KEYS[];
extern const char *const PATH_KEYS[];
extern const char *const ESTIMATED_KEYS[];
extern const char *const TARGET_KEYS[];
extern const char *const WRAPPER_KEYS[];

/* GROWTH_KEYS starts with this many parameters. */
enum { GROWTH_PARAMETERS = 12, MOST_KEYS = 32 };

/* The place of `key`, in any letter case, or -1. */
int keys_find(const char *const *keys, const char *key);
/* A file without a reward is a growth file, unless its other keys show a model file that lacks one. */
bool is_growth_file(const cJSON *root);

#endif
