#include "solver/solve/simulation/moments.h"

Status moments_create(Moments *moments, int variables, Arena *arena, Log *log) {
    *moments = (Moments){.variables = variables, .crossed = variables < MOST_CROSSED ? variables : MOST_CROSSED};
    NEW(arena, moments->own, variables, log);
    NEW(arena, moments->lag, variables, log);
    NEW(arena, moments->cross, moments->crossed * moments->crossed, log);
    return OK;
}

/* Summing from the first item makes the mean of a constant exact, and so its variance 0. */
static double mean_of(const double *x, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += x[i] - x[0];
    return x[0] + sum / count;
}

static Pair measure_pair(const double *x, const double *y, int count) {
    if (!count)
        return (Pair){0};
    Pair pair = {.count = count, .x = mean_of(x, count), .y = mean_of(y, count)};
    for (int i = 0; i < count; i++) {
        pair.xx += (x[i] - pair.x) * (x[i] - pair.x);
        pair.yy += (y[i] - pair.y) * (y[i] - pair.y);
        pair.xy += (x[i] - pair.x) * (y[i] - pair.y);
    }
    return pair;
}

/* Of x with itself `lag` rows earlier, in the rows that count. */
static Pair measure_lag(const double *x, int lag, int count, const bool *counts) {
    double now[CHUNK], before[CHUNK];
    int pairs = 0;
    for (int i = 0; i < count; i++)
        if (counts[i]) {
            now[pairs] = x[i];
            before[pairs++] = x[i - lag];
        }
    return measure_pair(now, before, pairs);
}

void moments_measure(Moments *moments, const double *values, int64_t stride, int count, const bool *present,
                     const bool *continues) {
    for (int v = 0; v < moments->variables; v++) {
        moments->own[v] = measure_lag(values + v * stride, 0, count, present);
        moments->lag[v] = measure_lag(values + v * stride, 1, count, continues);
    }
    for (int v = 0; v < moments->crossed; v++)
        for (int w = 0; w < v; w++) {
            double sum = 0;
            for (int i = 0; i < count; i++)
                if (present[i])
                    sum += (values[v * stride + i] - moments->own[v].x) * (values[w * stride + i] - moments->own[w].x);
            moments->cross[v * moments->crossed + w] = sum;
        }
}

/* What a product of the gaps between two groups' means adds to a co-moment (Chan, Golub and LeVeque). */
static double gap_weight(const Pair *a, const Pair *b) { return a->count * b->count / (a->count + b->count); }

static void merge_pair(Pair *total, const Pair *part) {
    if (!part->count)
        return;
    double dx = part->x - total->x, dy = part->y - total->y, weight = gap_weight(total, part);
    total->xx += part->xx + weight * dx * dx;
    total->yy += part->yy + weight * dy * dy;
    total->xy += part->xy + weight * dx * dy;
    total->count += part->count;
    total->x += dx * (part->count / total->count);
    total->y += dy * (part->count / total->count);
}

void moments_merge(Moments *total, const Moments *part) {
    double weight = part->own->count > 0 ? gap_weight(total->own, part->own) : 0;
    for (int v = 0; v < total->crossed; v++)
        for (int w = 0, at = v * total->crossed; w < v; w++, at++)
            total->cross[at] +=
                part->cross[at] + weight * (part->own[v].x - total->own[v].x) * (part->own[w].x - total->own[w].x);
    for (int v = 0; v < total->variables; v++) {
        merge_pair(&total->own[v], &part->own[v]);
        merge_pair(&total->lag[v], &part->lag[v]);
    }
}
