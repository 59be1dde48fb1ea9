#include "solver/solve/estimate/errors.h"

#include "solver/base/quad.h"

#include <string.h>

/* What the other columns leave of one, as a share of it, that differences could not tell from 0. */
static const double COLLINEAR = 1e-3, COLLINEAR_RAGGED = 2e-2;

/* Gram and Schmidt, ending with column `last`; gives what is left of that. A column is passed over if it is marked, and
 * gets marked if no more than `collinear` of it is left. */
static double orthogonalise(int n, int m, const double *columns, int last, double collinear, bool *passed,
                            double *basis) {
    double left = 0;
    for (int turn = 1, kept = 0; turn <= n; turn++) {
        int j = (last + turn) % n;
        double *own = memcpy(basis + kept * m, columns + j * m, (size_t)m * sizeof *basis),
               whole = sqrt(dot(own, own, m));
        for (int k = 0; k < kept; k++) {
            double along = dot(own, basis + k * m, m);
            for (int i = 0; i < m; i++)
                own[i] -= along * basis[k * m + i];
        }
        left = sqrt(dot(own, own, m));
        passed[j] |= !(left > collinear * whole);
        for (int i = 0; i < m && !passed[j]; i++)
            own[i] /= left;
        kept += !passed[j];
    }
    return passed[last] ? 0 : left;
}

/* Whether a parameter is identified does not turn on the targets' weights, so for that each row gets length 1. */
Status standard_errors(int parameters, int targets, const double *slope, const double *faint, bool ragged,
                       double *error, Log *log) {
    Arena scratch = {0};
    double *level;
    NEW(&scratch, level, 2 * parameters * targets, log);
    double *basis = level + parameters * targets;
    for (int i = 0; i < targets; i++) {
        double length = 0;
        for (int at = i; at < parameters * targets; at += targets)
            length = hypot(length, level[at] = fabs(slope[at]) > faint[i] ? slope[at] : 0);
        for (int at = i; at < parameters * targets && length > 0; at += targets)
            level[at] /= length;
    }
    for (int j = 0; j < parameters; j++) {
        bool passed[MOST_ESTIMATED] = {false};
        orthogonalise(parameters, targets, level, j, ragged ? COLLINEAR_RAGGED : COLLINEAR, passed, basis);
        error[j] = 1 / orthogonalise(parameters, targets, slope, j, 0, passed, basis);
    }
    arena_free(&scratch);
    return OK;
}
