#include "solver/solve/distribution/atoms.h"

#include "solver/solve/distribution/stationary.h"

#include <float.h>
#include <string.h>

/* Whole numbers that order as the doubles do. */
static uint64_t key_of_value(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

static void merge(const Atom *left, const Atom *middle, const Atom *end, Atom *to) {
    const Atom *right = middle;
    while (left < middle && right < end) {
        const bool crosses = right->value < left->value;
        *to++ = *(crosses ? right : left);
        right += crosses, left += !crosses;
    }
    memcpy(to, left < middle ? left : right, (size_t)(left < middle ? middle - left : end - right) * sizeof *to);
}

/* Most values rise along a grid, and so come in a few runs that are in order. Gives false if there are more. */
static bool merge_runs(Atom *atom, int64_t n) {
    enum { MOST_RUNS = 32 };
    int64_t start[2 * MOST_RUNS + 1] = {0}, runs = 1;
    for (int64_t i = 1; i < n && runs <= MOST_RUNS; i++)
        if (!(atom[i].value >= atom[i - 1].value))
            start[runs++] = i;
    if (runs > MOST_RUNS)
        return false;
    for (int64_t r = runs; r <= 2L * MOST_RUNS; r++)
        start[r] = n;
    Atom *from = atom, *to = atom + n;
    for (int64_t width = 1; width < runs; width *= 2, to = from, from = from == atom ? atom + n : atom)
        for (int64_t r = 0; r < runs; r += 2 * width)
            merge(from + start[r], from + start[r + width], from + start[r + 2 * width], to + start[r]);
    if (from != atom)
        memcpy(atom, from, (size_t)n * sizeof *atom);
    return true;
}

/* Otherwise by radix, since qsort took a sixth of a large model's time. */
void atoms_sort(Atom *atom, int64_t n) {
    enum { BITS = 11, DIGITS = 1 << BITS }; /* which makes an even number of passes */
    if (merge_runs(atom, n))
        return;
    Atom *from = atom, *to = atom + n;
    for (int shift = 0; shift < 64; shift += BITS, to = from, from = from == atom ? atom + n : atom) {
        int64_t start[DIGITS + 1] = {0};
        for (int64_t i = 0; i < n; i++)
            start[(key_of_value(from[i].value) >> shift) % DIGITS + 1]++;
        for (int digit = 0; digit < DIGITS; digit++)
            start[digit + 1] += start[digit];
        for (int64_t i = 0; i < n; i++)
            to[start[(key_of_value(from[i].value) >> shift) % DIGITS]++] = from[i];
    }
}

double atoms_mean(const Atom *atom, int64_t n) {
    Total total = {0, 0};
    double wild = 0; /* infinities and NaN, which would turn the compensation to NaN */
    for (int64_t i = 0; i < n; i++)
        if (isfinite(atom[i].value))
            total_add(&total, atom[i].mass * atom[i].value);
        else
            wild += atom[i].value;
    return total.sum + wild;
}

double atoms_sd(const Atom *atom, int64_t n, double mean) {
    double variance = 0, widest = DBL_MIN;
    for (int64_t i = 0; i < n; i++)
        widest = larger(fabs(atom[i].value - mean), widest);
    double unit = ldexp(1, -ilogb(fmin(widest, DBL_MAX))); /* or the squares could leave the range of doubles */
    for (int64_t i = 0; i < n; i++)
        variance += atom[i].mass * ((atom[i].value - mean) * unit) * ((atom[i].value - mean) * unit);
    return sqrt(variance) / unit;
}

/* Shares of nothing, or of a debt, mean nothing, and a mean within the masses' own error of 0 may be either. */
double atoms_whole(const Atom *atom, int64_t n, double mean) {
    double size = 0;
    for (int64_t i = 0; i < n; i++)
        size += atom[i].mass * fabs(atom[i].value);
    return mean > 10 * PROMISED_ERROR * size ? mean : NAN;
}

double atoms_spread(const Atom *atom, int64_t n, double mean) {
    Total below = {0, 0};
    double spread = 0;
    for (int64_t i = 0; i < n; i++) {
        double from = below.sum;
        total_add(&below, atom[i].mass);
        spread += atom[i].mass * (atom[i].value - mean) * (from + below.sum - 1);
    }
    return fmax(spread, 0);
}

void atoms_percentiles(const Atom *atom, int64_t n, const double *percent, int count, double *value) {
    Total below = {0, 0};
    for (int64_t i = 0, reached = 0; i < n && reached < count; i++) {
        total_add(&below, atom[i].mass);
        while (reached < count &&
               ((percent[reached] < 100 && below.sum >= percent[reached] / 100 - 1e-12) || i == n - 1))
            value[reached++] = atom[i].value;
    }
}

void atoms_tops(const Atom *atom, int64_t n, const double *percent, int count, double *held) {
    Total above = {0, 0};
    double whole = 0; /* of the atoms above */
    for (int64_t i = n - 1, k = 0; k < count; k++) {
        const double wanted = percent[k] / 100;
        for (; i >= 0 && atom[i].mass < wanted - above.sum; i--) {
            whole += atom[i].value * atom[i].mass;
            total_add(&above, atom[i].mass);
        }
        held[k] = whole + (i >= 0 && above.sum < wanted ? atom[i].value * (wanted - above.sum) : 0);
    }
}
