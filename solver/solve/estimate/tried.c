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

int64_t calls_ask(Calls *calls, const double *place) {
    const int64_t *asked = (const int64_t *)calls->asked.data;
    size_t bytes = (size_t)calls->tried->parameters * sizeof *place, count = calls->asked.length / sizeof *asked;
    if (calls->cursor < count)
        return asked[calls->cursor++];
    int64_t point = memcmp((const void *)place, tried_place(calls->tried, calls->start), bytes) ? -1 : calls->start;
    for (size_t k = 0; k < count && point < 0; k++)
        point = memcmp((const void *)place, tried_place(calls->tried, asked[k]), bytes) ? -1 : asked[k];
    point = point < 0 ? tried_ask(calls->tried, place) : point;
    if (point >= 0)
        text_append(&calls->asked, (const char *)&point, sizeof point);
    calls->cursor++;
    return calls->asked.failed ? -1 : point;
}
