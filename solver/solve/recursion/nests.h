/* Taste shocks, as a nested logit. An option is a joint value of all that has them. Options are numbered so that each
 * nest is a run, and the choices that have none are maximised over within an option. */
#ifndef BELLMAN_NESTS_H
#define BELLMAN_NESTS_H

#include "solver/model/instance.h"

typedef struct {
    int levels; /* one for each scale, the smallest and innermost first; 0 without taste shocks */
    double scale[2 * MAX_AXES];
    int32_t span[2 * MAX_AXES]; /* the options in one nest of the level */
    int32_t options;
    int32_t *option; /* by action */
} Nests;

Status nests_open(Nests *nests, const Instance *instance, Arena *arena);

/* scale * log of the sum of exp(worth / scale), nest within nest, over one state's n options, which rise. It gives each
 * its chance, and overwrites their worths. */
double nests_weigh(const Nests *nests, const int32_t *option, int64_t n, double *worth, double *chance);

#endif
