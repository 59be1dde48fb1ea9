/* All of a model's expressions as one graph. Equal subexpressions share a node, and a node's operands always come
 * before it, so every analysis is one loop over the nodes, however deep or repetitive the definitions. */
#ifndef BELLMAN_GRAPH_H
#define BELLMAN_GRAPH_H

#include "solver/expr/variables.h"

typedef enum {
    OP_BROKEN, /* stands in for an expression whose mistake has been reported */
    OP_NUMBER,
    OP_PARAMETER, /* parameter `index`, equal to its operand unless overridden */
    OP_PROFILE,   /* this period's entry in the list of parameter `index` */
    OP_PERIOD,
    OP_DATE,      /* `period`, in a path's change */
    OP_SHOCK_MIN, /* of shock `index`; added after the nodes of that shock's fields */
    OP_SHOCK_MAX,
    OP_SHOCK_MEAN,
    OP_GRID_MIN, /* of variable `index`, likewise */
    OP_GRID_MAX,
    OP_COORDINATE, /* the u of a grid's formula */
    OP_VARIABLE,   /* variable `index` */
    OP_INPUT,      /* Input `index`: a number that comes with each point, and lies on no grid */
    OP_CHANCE,     /* of tomorrow's node of shock `index` */
    OP_FORECAST,  /* an E(...) as the equation reads it: table `index`, over the variables that the future depends on */
    OP_NAME,      /* inside E(...), stands in for symbol `index` until all are known */
    OP_AGGREGATE, /* the mean of aggregate `index` */
    OP_STATISTIC, /* Statistic `index` of its operands: x; a percentage or y; a condition */
    OP_VALUE,     /* this and the next three are tabulated once the policy is known */
    OP_SLOPE,     /* of its operand, along state `index` */
    OP_BEFORE,    /* its operand under the policy of a path's first steady state */
    OP_EXPECT,    /* node `index` - 1, if any, is its operand as it reads after the last period */
    OP_SHIFT,     /* its operand at another date of a path, as Shift `index` says; elsewhere, the operand itself */
    OP_NEG,       /* from here on, pure functions of the operands */
    OP_NOT,
    OP_ABS,
    OP_EXP,
    OP_LOG,
    OP_SQRT,
    OP_FLOOR,
    OP_ROUND,
    OP_NORMCDF,
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_POW,
    OP_CRRA,
    OP_MIN,
    OP_MAX,
    OP_MOD,
    OP_LT,
    OP_LE,
    OP_GT,
    OP_GE,
    OP_EQ,
    OP_NE,
    OP_AND,
    OP_OR,
    OP_IF,
    OP_SNAP,   /* a, or b if they differ by no more than the rounding of numbers as large as c */
    OP_ITEM,   /* these three also read a list: that of parameter `index`, at a row and a column */
    OP_INTERP, /* through the lists of parameters `index` and `number` */
    OP_TILT,   /* the slope of that */
    OP_BELOW,  /* these three read the grid of state `index`: see functions.h */
    OP_SHARE,
    OP_HELD,
} Op;

typedef enum { STAT_MEAN, STAT_SD, STAT_GINI, STAT_PERCENTILE, STAT_TOP_SHARE, STAT_CORR, STAT_ENTRANTS } Statistic;

typedef enum { SHIFT_LAG = -1, SHIFT_STEADY, SHIFT_LEAD } Shift;

/* What a node depends on: a bit for each variable, and the flags below. */
typedef uint64_t Uses;
#define USES(variable) ((Uses)1 << (variable))
#define USES_AXES(first) ((USES(MAX_AXES) - 1) << (first))
#define USES_TODAY (USES_AXES(SHOCK) | USES_AXES(STATE))
#define USES_ACTION (USES_AXES(NEXT) | USES_AXES(CHOICE))
#define USES_AHEAD (USES_AXES(TOMORROW) | USES_AXES(DRAW))
#define USES_VARIABLES (USES(VARIABLES) - 1)
#define USES_PERIOD USES(VARIABLES)
#define USES_EXPECTATION USES(VARIABLES + 1)
#define USES_AGGREGATE USES(VARIABLES + 2)
#define USES_BROKEN USES(VARIABLES + 3)
#define USES_COORDINATE USES(VARIABLES + 4)
#define USES_CONTROL(k) USES(VARIABLES + 5 + (k))
#define USES_CONTROLS (USES_CONTROL(MAX_CONTROLS) - USES_CONTROL(0))
#define USES_FUTURE USES_CONTROL(MAX_CONTROLS)
#define USES_CUT USES_CONTROL(MAX_CONTROLS + 1)
#define USES_VALUE USES_CONTROL(MAX_CONTROLS + 2) /* value or slope(...), outside any E(...) */
#define USES_NAME USES_CONTROL(MAX_CONTROLS + 3)  /* likewise, an OP_NAME */
#define USES_FORECAST USES_CONTROL(MAX_CONTROLS + 4)
#define USES_DATE USES_CONTROL(MAX_CONTROLS + 5)
#define USES_INPUTS (USES_CONTROLS | USES_FUTURE | USES_CUT)
/* Without any of these, a node is one number. */
#define USES_POINT (USES_VARIABLES | USES_EXPECTATION | USES_COORDINATE | USES_INPUTS)

enum { NO_NODE = -1, MOST_LISTS = 32 };

typedef struct {
    Op op;
    int operand[3]; /* NO_NODE where unused */
    int index;
    double number;
    Uses uses;
    bool partial;  /* it holds an operation that is NaN for some finite operands, and no comparison hides that */
    bool doubtful; /* it holds a condition that is partial */
} Node;

/* Start from {0}. When memory runs out `failed` is set and every addition returns node 0: test it before reading. */
typedef struct {
    Node *node;
    int count, capacity;
    int *bucket;
    bool failed;
} Graph;

int graph_number(Graph *graph, double number);
int graph_leaf(Graph *graph, Op op, int index);
int graph_parameter(Graph *graph, int index, int formula);
int graph_apply(Graph *graph, Op op, int a, int b, int c);
/* An operand that the statistic lacks is the number 0, and an absent condition the number 1. */
int graph_statistic(Graph *graph, Statistic statistic, int x, int second, int condition);
int graph_item(Graph *graph, int list, int row, int column);
int graph_interp(Graph *graph, int x, int xs, int ys);
int graph_tilt(Graph *graph, int interp);
int graph_expect(Graph *graph, int x, int last);
int graph_forecast(Graph *graph, int table, Uses over);
int graph_slope(Graph *graph, int x, int state);
int graph_shift(Graph *graph, int x, Shift shift);
int graph_before(Graph *graph, int x);
/* `given` is what the probability depends on, besides tomorrow's node. */
int graph_chance(Graph *graph, int shock, Uses given);
int graph_on_grid(Graph *graph, Op op, int state, int a, int b, int c);
/* Node i's own operation, of other operands. */
int graph_reapply(Graph *graph, int i, const int *operand);
/* The condition that a or b holds, or that both do. One that is NO_NODE is left out. */
int graph_either(Graph *graph, int a, int b);
int graph_both(Graph *graph, int a, int b);
void graph_free(Graph *graph);

/* Marks, in `reached`, the operands of every marked node down to the leaves. */
void graph_mark_operands(const Graph *graph, bool *reached);
/* The same, but not into E(...), slope(...) or a statistic. */
void graph_mark_terms(const Graph *graph, bool *reached);

/* The meaning of each pure function. `list` is as in functions.h, for those that read one. */
double op_apply_to_list(Op op, const double *list, double a, double b, double c);
double op_apply(Op op, double a, double b, double c);

static inline bool op_is_pure(Op op) { return op >= OP_NEG; }
static inline bool op_is_table(Op op) { return op == OP_CHANCE || op == OP_FORECAST; }
static inline bool op_follows_policy(Op op) { return op >= OP_VALUE && op <= OP_EXPECT; }
static inline bool op_reads_list(Op op) { return op >= OP_ITEM && op <= OP_HELD; }
static inline bool op_reads_grid(Op op) { return op >= OP_BELOW && op <= OP_HELD; }
static inline bool op_is_transcendental(Op op) {
    return op == OP_EXP || op == OP_LOG || op == OP_POW || op == OP_CRRA || op == OP_NORMCDF;
}
static inline bool op_is_comparison(Op op) { return op >= OP_LT && op <= OP_NE; }

#endif
