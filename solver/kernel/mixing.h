/* Anderson's acceleration (1965) of the Bellman operator, as a rule that a back end asks whether to go on. The next V
 * is the mix of the last few images whose residuals mix to the least. */
#ifndef BELLMAN_MIXING_H
#define BELLMAN_MIXING_H

#include "solver/kernel/reductions.h"
#include "solver/kernel/workspace.h"

enum { LONGEST_STALL = 40, STEPS_A_RATE = 16 };

/* Set the members down to `plain`, and leave the rest zero. */
typedef struct {
    double goal;       /* it stops at this residual */
    int64_t max_steps; /* at least 1 */
    int64_t plain;     /* steps to take without mixing */

    int64_t steps;
    int32_t stalled, setbacks;
    bool died;
    double residual, least_residual, least_square, discount;
    double marked, rate;                     /* the residual some plain steps ago, and how it has shrunk in a step */
    double product[MIXED * (MIXED + 1) / 2]; /* of the residuals in two slots */
} Mixing;

SHARED int slot_before(int slot, int back) { return (slot + MIXED - back) % MIXED; }

/* DO_MIX adds to the newest image the weighted differences from it: so what all share, such as doom, is kept exactly.
 */
SHARED double *image_before(const Smooth *smooth, int back) {
    return smooth->image + slot_before(smooth->slot, back) * smooth->pitch * (1 + smooth->rank.axes);
}

/* A number that is huge counts in the residual by its share, which cannot show that a mix has changed its sign. */
SHARED double mixed_number(double newest, double change, double scale) {
    double most = fabs(newest) > scale ? fabs(newest) / 2 : INFINITY, above = change < -most ? -most : change;
    return newest + (above > most ? most : above);
}

/* How many sums DO_COMPARE gives: the products of the new residual with itself and with those before it. */
SHARED int compared_sums(const Smooth *smooth) { return smooth->terms < MIXED ? smooth->terms + 1 : MIXED; }

SHARED const double *residual_before(const Smooth *smooth, int back) {
    return smooth->residual + slot_before(smooth->slot, back) * smooth->pitch;
}

/* Least squares by the normal equations, leaving out each residual that the newer ones nearly span. */
SHARED void weigh_images(const Mixing *mixing, Smooth *smooth) {
    int n = smooth->terms, newest = smooth->slot;
    double a[MIXED][MIXED], *weight = smooth->weight, own = mixing->product[triangle(newest, newest)];
    for (int i = 1; i < n; i++) {
        int row = slot_before(newest, i);
        weight[i] = own - mixing->product[triangle(row, newest)];
        for (int j = 1; j <= i; j++)
            a[i][j] = mixing->product[triangle(row, slot_before(newest, j))] - own + weight[i] + weight[j];
    }
    for (int i = 1; i < n; i++) {
        double floor =
            1e-11 * a[i][i] + 1e-14 * mixing->product[triangle(slot_before(newest, i), slot_before(newest, i))];
        for (int j = 1; j <= i; j++) {
            for (int k = 1; k < j; k++)
                a[i][j] -= a[i][k] * a[j][k];
            a[i][j] = j < i ? a[i][j] * a[j][j] : a[i][i] > floor ? 1 / sqrt(a[i][i]) : 0;
        }
        for (int k = 1; k < i; k++)
            weight[i] -= a[i][k] * weight[k];
        weight[i] *= a[i][i];
    }
    for (int i = n - 1; i > 0; i--) {
        for (int k = i + 1; k < n; k++)
            weight[i] -= a[k][i] * weight[k];
        weight[i] *= a[i][i];
    }
}

/* Plain steps cannot fail, so each setback is followed by twice as many. */
SHARED void set_back(Mixing *mixing) {
    mixing->plain = mixing->steps + (2 << (mixing->setbacks < 8 ? mixing->setbacks : 8));
    mixing->setbacks++;
    mixing->stalled = 0;
    mixing->least_square = mixing->least_residual = INFINITY;
}

/* After a step that gave these reductions and sums. The newest image is then in the slot before the workspace's. Where
 * the discount reaches 1 there may be several fixed points, and only plain steps lead to the right one. */
SHARED bool mixing_goes_on(Mixing *mixing, Workspace *work, const double *reduced, const double *sum) {
    Smooth *smooth = &work->smooth;
    bool mixed = smooth->terms > 1, first = !mixing->steps++;
    for (int back = 0; back < compared_sums(smooth); back++)
        mixing->product[triangle(smooth->slot, slot_before(smooth->slot, back))] = sum[back];
    if (first)
        mixing->least_square = mixing->least_residual = INFINITY;
    if (mixed && !(sum[0] <= 100 * mixing->least_square) && reduced[REDUCED_DIED] <= 0) {
        set_back(mixing);
        smooth->terms = 1;
        return true;
    }

    mixing->died = reduced[REDUCED_DIED] > 0;
    mixing->residual = larger(reduced[REDUCED_RESIDUAL], 0);
    smooth->leeway = mixing->residual;
    mixing->discount = reduced[REDUCED_DISCOUNT] * work->discount;
    if (mixing->steps % STEPS_A_RATE == 1) {
        mixing->rate = first ? 1 : pow(mixing->residual / mixing->marked, 1.0 / STEPS_A_RATE);
        mixing->marked = mixing->residual;
    }
    mixing->stalled = mixing->residual < 0.9 * mixing->least_residual || !mixed ? 0 : mixing->stalled + 1;
    mixing->least_residual = mixing->stalled ? mixing->least_residual : mixing->residual;
    mixing->least_square = mixing->died ? INFINITY : fmin(mixing->least_square, sum[0]);
    if (mixing->stalled > LONGEST_STALL)
        set_back(mixing);

    bool plain = mixing->died || mixing->steps <= mixing->plain || mixing->discount >= 1;
    smooth->terms = plain || first ? 1 : compared_sums(smooth);
    mixing->plain = mixing->died ? mixing->steps + 1 : mixing->plain;
    weigh_images(mixing, smooth);
    smooth->slot = (smooth->slot + 1) % MIXED;
    work->search.method = SEARCH_NEAR;
    return mixing->steps < mixing->max_steps && (mixing->died || mixing->residual > mixing->goal);
}

#endif
