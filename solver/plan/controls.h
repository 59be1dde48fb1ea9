/* The shape of a problem with continuous choices, read off the graph once for a model.
 * Controls are searched one inside another. A condition that is affine in the innermost control it holds becomes a
 * limit of that control's range, and a kink that is affine in it becomes a stop, which cuts the range into pieces. So
 * limits and kinks are met exactly, and however they move with the state, a search sees only places from 0 to 1. */
#ifndef BELLMAN_CONTROLS_H
#define BELLMAN_CONTROLS_H

#include "solver/plan/form.h"
#include "solver/plan/jet.h"
#include "solver/plan/motion.h"

enum { MOST_STOPS = 6, MOST_BENDS = 64, MOST_RULES = MOST_CONDITIONS + 16 };

typedef struct {
    int control, leaf;
    Uses uses;
    int min, max;  /* as declared, or the grid's ends */
    int low, high; /* within the limits; these and the stops may hold outer controls */
    int stops, stop[MOST_STOPS];
    int condition[MOST_STOPS]; /* what changes at each */
    Uses shifted_by;           /* the outer controls that may take a stop past another, or past a feasible end */
} Control;

/* A node that is constant between the kinks or jumps that the model writes in one smooth state. */
typedef struct {
    int node, axis;
} Bend;

typedef struct {
    Rank rank;
    Control level[MAX_CONTROLS];           /* outermost first */
    int axis[MAX_SMOOTH], law[MAX_SMOOTH]; /* each smooth state, and its next value */
    int reward;
    int rules, rule[MOST_RULES]; /* the conditions that a choice must meet */
    int slack[MOST_RULES];       /* of each, as slack_of gives it */
    bool walled;                 /* what is feasible may end inside a control's range, as at an inner one's limit */
    bool jumps;                  /* the reward or a law may, somewhere that is no stop */
    int bends;
    Bend bend[MOST_BENDS];
    int consumption; /* the argument of the utility function, or NO_NODE */
} Controls;

/* Adds nodes to the graph. */
Status controls_find(Controls *controls, Model *model, const Motion *motion, Log *log);

/* The controls that a node holds other than through a forecast. */
Uses direct_controls(Graph *graph, int node);

/* The larger side of an inequality less the smaller, or 1 where an `or` waives it; NO_NODE if the node is none. */
int slack_of(Graph *graph, int condition, bool snapped);

/* Of `waived or limit`, where only the second holds a control: that one's place; otherwise -1. */
int side_of_limit(const Graph *graph, int condition);
/* The innermost level whose control the node holds, or -1. */
int level_of(const Controls *controls, Uses uses);
/* Whether a node is affine in that control. */
bool is_limit(Graph *graph, const Controls *controls, int slack);
/* W is level past a grid's ends, so min(..., x.max) or max(..., x.min) around a law of x that holds a control adds no
 * kink. */
int without_holds(const Model *model, int x, int law);
/* Of a node that is affine in the leaf. */
int root_of(Graph *graph, int node, int leaf, int slope);

#endif
