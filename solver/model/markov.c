#include "solver/model/markov.h"

#include "solver/base/arena.h"
#include "solver/base/portable.h"

#include <string.h>

double markov_normalise(int64_t n, double *row) {
    Total total = {0, 0};
    for (int64_t j = 0; j < n; j++)
        total_add(&total, row[j]);
    double sum = total.sum;
    for (int64_t j = 0; j < n && sum > 0 && sum != 1; j++)
        row[j] /= sum;
    return sum;
}

static double centred(int64_t i, int64_t n) { return n > 1 ? (double)(2 * i - (n - 1)) / (double)(n - 1) : 0; }

/* Row i is Binomial(i, p) + Binomial(n - 1 - i, 1 - p). Sums of positive terms keep every entry accurate. */
static Status convolve_binomials(Arena *arena, int64_t n, double rho, double *transition, Log *log) {
    double *pascal, p = (1 + rho) / 2, q = (1 - rho) / 2;
    NEW(arena, pascal, n * (n + 1) / 2, log);
    pascal[0] = 1;
    for (int64_t trials = 1; trials < n; trials++) {
        double *row = pascal + trials * (trials + 1) / 2, *above = row - trials;
        for (int64_t k = 0; k <= trials; k++)
            row[k] = (k < trials ? q * above[k] : 0) + (k ? p * above[k - 1] : 0);
    }
    for (int64_t i = 0; i < (n + 1) / 2; i++) {
        int64_t rest = n - 1 - i;
        const double *stay_up = pascal + i * (i + 1) / 2, *stay_down = pascal + rest * (rest + 1) / 2;
        double *row = memset(transition + i * n, 0, (size_t)n * sizeof *row);
        for (int64_t k = 0; k <= i; k++)
            for (int64_t m = 0; m <= rest && stay_up[k] > 0; m++)
                row[k + m] += stay_up[k] * stay_down[rest - m];
        markov_normalise(n, row);
        for (int64_t j = 0; j < n; j++)
            transition[rest * n + n - 1 - j] = row[j];
    }
    return OK;
}

Status markov_rouwenhorst(int64_t n, double rho, double *nodes, double *transition, Log *log) {
    for (int64_t i = 0; i < n; i++)
        nodes[i] = sqrt((double)(n - 1)) * centred(i, n);
    Arena arena = {0};
    Status status = convolve_binomials(&arena, n, rho, transition, log);
    arena_free(&arena);
    return status;
}

/* Measured from the nearer tail, so that small probabilities keep their digits and mirrored entries agree. */
static double normal_mass(double low, double high) {
    if (low + high < 0)
        return (erfc(-high * M_SQRT1_2) - erfc(-low * M_SQRT1_2)) / 2;
    return (erfc(low * M_SQRT1_2) - erfc(high * M_SQRT1_2)) / 2;
}

void markov_tauchen(int64_t n, double rho, double width, double *nodes, double *transition) {
    double sigma = sqrt(1 - rho * rho);
    for (int64_t i = 0; i < n; i++)
        nodes[i] = width * centred(i, n);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++) {
            double low = j ? ((nodes[j - 1] + nodes[j]) / 2 - rho * nodes[i]) / sigma : -INFINITY;
            double high = j < n - 1 ? ((nodes[j] + nodes[j + 1]) / 2 - rho * nodes[i]) / sigma : INFINITY;
            transition[i * n + j] = normal_mass(low, high);
        }
}

/* Of the orthonormal Hermite polynomials at x: the sum of the squares of the first n, and how many roots of the next
 * lie above x, which is how often their signs change (Sturm). */
static int64_t hermite(int64_t n, double x, double *squares) {
    double before = 0, now = 1;
    int64_t changes = 0;
    *squares = 0;
    for (int64_t k = 0; k < n; k++) {
        double next = (x * now - sqrt((double)k) * before) / sqrt((double)k + 1);
        changes += (next < 0) != (now < 0);
        *squares += now * now;
        before = now, now = next;
    }
    return changes;
}

void markov_normal(int64_t n, double *nodes, double *transition) {
    for (int64_t above = 0; above < (n + 1) / 2; above++) {
        double low = 0, high = 2 * above + 1 == n ? 0 : 2 * sqrt((double)n), squares;
        for (double x = high / 2; x > low && x < high; x = (low + high) / 2)
            *(hermite(n, x, &squares) > above ? &low : &high) = x;
        hermite(n, high, &squares);
        nodes[above] = -high, nodes[n - 1 - above] = high;
        transition[above] = transition[n - 1 - above] = 1 / squares;
    }
    markov_normalise(n, transition);
    for (int64_t i = 1; i < n; i++)
        memcpy(transition + i * n, transition, (size_t)n * sizeof *transition);
}

/* If all rows share a part of their mass, each step shrinks the error by that part (Doeblin): n^2 work, not n^3. */
static bool iterate_if_mixing(int64_t n, const double *transition, double *mass, double *next) {
    double shared = 0;
    memcpy(next, transition, (size_t)n * sizeof *next);
    for (int64_t i = 1; i < n; i++)
        for (int64_t j = 0; j < n; j++)
            next[j] = transition[i * n + j] < next[j] ? transition[i * n + j] : next[j];
    for (int64_t j = 0; j < n; j++)
        shared += next[j];
    double steps = ceil(40 / shared);
    if (!(steps < (double)n / 3))
        return false;
    for (int step = 0; step < steps; step++) {
        memset(next, 0, (size_t)n * sizeof *next);
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = 0; j < n; j++)
                next[j] += mass[i] * transition[i * n + j];
        memcpy(mass, next, (size_t)n * sizeof *next);
    }
    return true;
}

/* Removes states from the last down, sending each one's inflow and starting mass where it would go next (Grassmann,
 * Taksar and Heyman 1985). Nothing is subtracted, so rare transitions lose no accuracy. A state with nowhere to go
 * is the last of a closed class, and stays: leave[k] is then 0. */
static void eliminate(int64_t n, double *p, double *mass, double *leave, double *out) {
    for (int64_t k = n - 1; k >= 0; k--) {
        int64_t first = n, last = 0;
        for (int64_t j = 0; j < n; j++) {
            out[j] = j < k || (j > k && leave[j] == 0) ? p[k * n + j] : 0;
            first = out[j] > 0 && j < first ? j : first;
            last = out[j] > 0 ? j + 1 : last;
        }
        leave[k] = markov_normalise(n, out);
        for (int64_t i = 0; i <= k && leave[k] > 0; i++) {
            double *row = i < k ? p + i * n : mass, inflow = row[k];
            for (int64_t j = first; j < last && inflow > 0; j++)
                row[j] += inflow * out[j];
        }
    }
}

/* Rebuilds the closed class of `root` in `weight`, from the balance of flows into and out of each removed state. */
static void rebuild_class(int64_t n, const double *p, const double *leave, int64_t root, double *weight) {
    memset(weight, 0, (size_t)n * sizeof *weight);
    weight[root] = 1;
    for (int64_t k = root + 1; k < n; k++) {
        double inflow = 0;
        for (int64_t i = root; i < k && leave[k] > 0; i++)
            inflow += weight[i] * p[i * n + k];
        for (int64_t i = root; i < k && inflow > leave[k]; i++) /* keeps the largest weight at 1 */
            weight[i] *= leave[k] / inflow;
        weight[k] = inflow > leave[k] ? 1 : inflow > 0 ? inflow / leave[k] : 0;
    }
    markov_normalise(n, weight);
}

static Status long_run(Arena *arena, int64_t n, const double *transition, double *mass, Log *log) {
    double *p, *leave, *work, *absorbed;
    NEW(arena, work, n, log);
    if (iterate_if_mixing(n, transition, mass, work))
        return OK;
    NEW(arena, p, n * n, log);
    NEW(arena, leave, n, log);
    NEW(arena, absorbed, n, log);
    memcpy(p, transition, (size_t)(n * n) * sizeof *p);
    memcpy(absorbed, mass, (size_t)n * sizeof *mass);
    eliminate(n, p, absorbed, leave, work);
    memset(mass, 0, (size_t)n * sizeof *mass);
    for (int64_t root = 0; root < n; root++) {
        if (leave[root] > 0 || absorbed[root] == 0)
            continue;
        rebuild_class(n, p, leave, root, work);
        for (int64_t k = root; k < n; k++)
            mass[k] += absorbed[root] * work[k];
    }
    return OK;
}

Status markov_long_run(int64_t n, const double *transition, double *mass, Log *log) {
    Arena arena = {0};
    Status status = long_run(&arena, n, transition, mass, log);
    arena_free(&arena);
    markov_normalise(n, mass);
    return status;
}
