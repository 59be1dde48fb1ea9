#include "config/keys.h"

#include <strings.h>

const char *const GROWTH_KEYS[] = {"eta",  "beta", "alpha", "delta",   "mu",  "rho",  "sigma",       "nk",      "nz",
                                   "kmin", "kmax", "width", "process", "tol", "name", "description", "$schema", NULL};
const char *const MODEL_KEYS[] = {"parameters", "shocks",      "states",      "choices",  "define",
                                  "feasible",   "reward",      "objective",   "discount", "horizon",
                                  "terminal",   "initial",     "population",  "survival", "aggregates",
                                  "moments",    "equilibrium", "path",        "estimate", "targets",
                                  "tol",        "name",        "description", "$schema",  NULL};
const char *const SHOCK_KEYS[] = {"process", "n",   "rho",    "sigma",      "sd",      "mu",          "mean",
                                  "width",   "exp", "values", "transition", "weights", "description", NULL};
const char *const GRID_KEYS[] = {"min", "max", "n", "curvature", "point", "values", "taste", "description", NULL};
const char *const STATE_KEYS[] = {"min",  "max",        "n",     "curvature",   "point", "values",
                                  "next", "continuous", "taste", "description", NULL};
const char *const DRAW_KEYS[] = {"values", "weights", "description", NULL};
const char *const UNKNOWN_KEYS[] = {"min", "max", "zero", "calibrate", "description", NULL};
const char *const PATH_KEYS[] = {"periods", "change", "description", NULL};
const char *const ESTIMATED_KEYS[] = {"min", "max", "description", NULL};
const char *const TARGET_KEYS[] = {"value", "se", "description", "file", "column", NULL};
const char *const WRAPPER_KEYS[] = {"value", "description", NULL};

int keys_find(const char *const *keys, const char *key) {
    for (int k = 0; keys[k]; k++)
        if (!strcasecmp(keys[k], key))
            return k;
    return -1;
}

bool is_growth_file(const cJSON *root) {
    int lead = 0;
    for (const cJSON *item = root->child; item; item = item->next)
        lead += (keys_find(GROWTH_KEYS, item->string) >= 0) - (keys_find(MODEL_KEYS, item->string) >= 0);
    return lead >= 0 && !json_keyword(root, "reward") && !json_keyword(root, "states");
}
