/* A jet is the objective's value with its derivatives. The variables are the controls, outermost first, and then the
 * smooth states. Second derivatives are kept only where one variable is a control. */
#ifndef BELLMAN_JET_H
#define BELLMAN_JET_H

#include "solver/expr/variables.h"

typedef struct {
    int32_t controls, axes;
} Rank;

/* What is infeasible is not -inf, but so low that it may as well be, and falls with the violation: so a search can
 * climb to the feasible set, and a limit that binds has a multiplier. A doomed state is stored as one of two numbers,
 * by whether it misses that set by nothing, like zero wealth under log utility. With a horizon and one smooth state, a
 * state that misses it by more is stored as DOOM_SLOPE times its distance from it, with that for its slope. */
#define PENALTY_STEP (-1e150)
#define PENALTY_SLOPE 1e200
#define BARELY_DOOMED (-1e200)
#define WELL_DOOMED (-1e300)
#define DOOM_SLOPE 1e285
/* Stands in for a slope that is not finite. */
#define STEEP 1e130

#define LEAST_VALUE (-1e100)

SHARED bool is_penalty(double value) { return value < LEAST_VALUE; }
SHARED bool is_well_doomed(double stored) { return stored < -1e250; }
SHARED double stored_doom(double penalty) { return penalty > -1e-10 * PENALTY_SLOPE ? BARELY_DOOMED : WELL_DOOMED; }

SHARED int jet_variables(Rank rank) { return rank.controls + rank.axes; }
SHARED int jet_slope(int v) { return 1 + v; }

/* k is a control, and v is no earlier. */
SHARED int jet_curvature(Rank rank, int k, int v) { return 1 + jet_variables(rank) * (k + 1) - k * (k + 1) / 2 + v; }
SHARED int jet_length(Rank rank) { return jet_curvature(rank, rank.controls, rank.controls); }

/* Where the parts of an objective's outputs start. The reward's jet comes first. */
typedef struct {
    int open;     /* 0 if no values of the controls could be feasible */
    int control;  /* their values */
    int chance;   /* this and the rest: of a draw */
    int arrival;  /* the next value of each smooth state */
    int later;    /* the jet of all that the draw brings */
    int discount; /* 1 unless it varies */
    int density;  /* by control: how many steps of the grids its whole piece would cross at this rate */
    int laws;     /* for each other law, as in outcomes.h; with forecasts, the jet of W alone comes last */
} JetOutputs;

SHARED JetOutputs jet_outputs(Rank rank) {
    JetOutputs at;
    at.open = jet_length(rank);
    at.control = at.open + 1;
    at.chance = at.control + rank.controls;
    at.arrival = at.chance + 1;
    at.later = at.arrival + rank.axes;
    at.discount = at.later + jet_length(rank);
    at.density = at.discount + 1;
    at.laws = at.density + rank.controls;
    return at;
}

#endif
