#include "solver/solve/recursion/nests.h"

#include "solver/expr/environment.h"

/* The smallest scale above `below`, or inf. */
static double next_scale(const Instance *instance, double below) {
    double scale = INFINITY;
    for (int v = NEXT; v < TOMORROW; v++)
        scale = instance_taste(instance, v) > below ? fmin(scale, instance_taste(instance, v)) : scale;
    return scale;
}

Status nests_open(Nests *nests, const Instance *instance, Arena *arena) {
    int32_t step[TOMORROW] = {0}, actions = (int32_t)instance_points(instance, USES_ACTION);
    *nests = (Nests){.options = 1};
    for (double scale = 0; (scale = next_scale(instance, scale)) < INFINITY;) { /* NOLINT(cert-flp30-c) */
        for (int v = TOMORROW - 1; v >= NEXT; v--)
            if (instance_taste(instance, v) == scale) {
                step[v] = nests->options;
                nests->options *= instance->size[v];
            }
        nests->scale[nests->levels] = scale;
        nests->span[nests->levels++] = nests->options;
    }
    if (nests->levels)
        NEW(arena, nests->option, actions, instance->log);
    for (int32_t action = 0, at[VARIABLES] = {0}; action < actions && nests->levels; action++) {
        place_variables(instance->size, USES_ACTION, action, at);
        for (int v = NEXT; v < TOMORROW; v++)
            nests->option[action] += step[v] * at[v];
    }
    return OK;
}

/* The end of the run, from entry `first` on, that shares a nest of `span` options. */
static int64_t nest_end(const int32_t *option, int64_t first, int64_t n, int32_t span) {
    int64_t end = first + 1;
    for (int64_t limit = span > 1 ? (option[first] / span + 1LL) * span : 0; end < n && option[end] < limit;)
        end++;
    return end;
}

/* Each member of the nest is a run of `span` options, whose worth stands at its first entry. Only differences from the
 * best are raised, so nothing overflows. */
static double weigh_nest(double scale, int32_t span, const int32_t *option, int64_t n, double *worth, double *chance) {
    double best = -INFINITY, total = 0;
    for (int64_t i = 0; i < n; i = nest_end(option, i, n, span))
        best = larger(worth[i], best);
    for (int64_t i = 0, end; i < n; i = end) {
        double gap = (worth[i] - best) / scale, odds = gap > -700 ? exp(gap) : 0;
        total += odds;
        for (end = nest_end(option, i, n, span); i < end; i++)
            chance[i] *= odds;
    }
    for (int64_t i = 0; i < n && total > 0; i++)
        chance[i] /= total;
    return best + scale * log(total);
}

double nests_weigh(const Nests *nests, const int32_t *option, int64_t n, double *worth, double *chance) {
    for (int64_t i = 0; i < n; i++)
        chance[i] = 1;
    for (int level = 0; level < nests->levels; level++)
        for (int64_t i = 0, end; i < n; i = end) {
            end = nest_end(option, i, n, nests->span[level]);
            worth[i] = weigh_nest(nests->scale[level], level ? nests->span[level - 1] : 1, option + i, end - i,
                                  worth + i, chance + i);
        }
    return n ? worth[0] : -INFINITY;
}
