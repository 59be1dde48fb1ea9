#include "solver/solve/estimate/tried.h"

#include <string.h>

int64_t tried_ask(Tried *tried, const double *place) {
    if (!text_extend(&tried->numbers, (size_t)(1 + tried->parameters + tried->targets) * sizeof(double)))
        return -1;
    *tried_fit(tried, tried->count) = INFINITY;
    memcpy(tried_place(tried, tried->count), place, (size_t)tried->parameters * sizeof *place);
    return tried->count++;
}

void tried_note(Tried *tried, int64_t point) {
    double fit = 0;
    for (const double *miss = tried_miss(tried, point), *end = miss + tried->targets; miss < end; miss++)
        fit += *miss * *miss;
    *tried_fit(tried, point) = isnan(fit) ? INFINITY : fit;
}

int64_t tried_best(const Tried *tried) {
    int64_t best = 0;
    for (int64_t point = 1; point < tried->solved; point++)
        best = *tried_fit(tried, point) < *tried_fit(tried, best) ? point : best;
    return best;
}

double tried_distance(const Tried *tried, int64_t a, int64_t b) {
    double sum = 0;
    for (int j = 0; j < tried->parameters; j++) {
        double apart = tried_place(tried, a)[j] - tried_place(tried, b)[j];
        sum += apart * apart;
    }
    return sqrt(sum);
}
