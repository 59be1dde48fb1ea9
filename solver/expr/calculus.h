/* Derivatives and substitutions, as new nodes of the graph. Here NO_NODE stands for 0. */
#ifndef BELLMAN_CALCULUS_H
#define BELLMAN_CALCULUS_H

#include "solver/expr/graph.h"

/* What stands for a node: its derivative, or its replacement. */
typedef struct {
    int node, image;
} Seed;

/* Each replaces the `count` nodes. A leaf without a seed is a constant, or stays as it is. At a kink, a derivative is
 * that of the branch which gives the value. */
void graph_differentiate(Graph *graph, int *nodes, int count, const Seed *seed, int seeds);
void graph_substitute(Graph *graph, int *nodes, int count, const Seed *seed, int seeds);
int graph_derivative(Graph *graph, int node, int leaf);
int graph_replace(Graph *graph, int node, int leaf, int image);

/* The same, with each sum rid of the terms that it both adds and subtracts, as m - (m - s) is of m. */
int graph_cancel(Graph *graph, int node);

/* A function of the point, with each number in it as in a path's first steady state. */
int graph_steady(Graph *graph, int node);

/* Whether a node is a + b . x, where x are the leaves in `uses`, and a and b do not depend on them. */
bool graph_is_affine(Graph *graph, int node, Uses uses);

/* graph_apply, but with numbers worked out, and with sums with 0 and products with 1 left out. */
int graph_fold(Graph *graph, Op op, int a, int b);
static inline int graph_abs(Graph *graph, int a) { return graph_fold(graph, OP_ABS, a, NO_NODE); }
int graph_if(Graph *graph, int condition, int a, int b);
/* A node for what may be NO_NODE. */
int graph_or_zero(Graph *graph, int node);

/* A comparison. If it holds a control, sides that differ only by rounding are equal: a control can be put on a limit or
 * a kink no more exactly than that. */
int graph_compare(Graph *graph, Op op, int a, int b);
/* A number that stands for a condition. If it moves with a control, it becomes such a comparison with 0. */
int graph_condition(Graph *graph, int node);
/* The left side of a comparison, as it was written. */
int graph_compared(const Graph *graph, int comparison);

#endif
