/* A model as its file describes it: names resolved, every number still an expression of the parameters. It never
 * changes once planned, so threads share it. An Instance gives it numbers. */
#ifndef BELLMAN_MODEL_H
#define BELLMAN_MODEL_H

#include "solver/base/arena.h"
#include "solver/expr/graph.h"

enum { MAX_UNKNOWNS = 32, MOST_DRAWN_VALUES = 100, MOST_CHANGES = 1000, USUAL_DATES = 300, MOST_DATES = 10000 };

/* One expression of the file. `path` is how messages name it ("shocks.z.rho"), and is NULL if the key is absent. */
typedef struct {
    int node;
    const char *path;
} Field;

/* A list of numbers, or a matrix by rows. Literals stay out of the graph, as a matrix may hold millions. */
typedef struct {
    int64_t count;
    double *number;
    int *node; /* NULL if all are literals; otherwise NO_NODE at each literal */
    const char *path;
} List;

typedef struct {
    const char *name, *description; /* description may be NULL */
    Field field;                    /* its OP_PARAMETER node */
    List profile;                   /* one number a period; its nodes come before the OP_PROFILE that reads it */
    int64_t columns;                /* of a list of lists; otherwise 0 */
    bool indexed;                   /* the list is only indexed or interpolated, so the parameter itself is no number */
} Parameter;

typedef enum { PROCESS_BROKEN, PROCESS_ROUWENHORST, PROCESS_TAUCHEN, PROCESS_NORMAL, PROCESS_EXPLICIT } Process;

typedef struct {
    const char *name, *description;
    Process process;
    Field n, rho, sigma, sd, mu, mean, width; /* one of sigma and sd; at most one of mu and mean */
    bool exponentiate;
    List values, transition, weights; /* PROCESS_EXPLICIT: n values, and n x n probabilities or n weights */
    List initial;                     /* the weights of entrants' nodes, if it has a path */
    bool foreseen;                    /* some expression uses its next value */
    bool integrated;                  /* and none uses today's, so that its axis has one point, and no result has it */
} Shock;

/* How a state moves if it is not chosen: to `value`, or else by a draw among `values`. */
typedef struct {
    Field value;
    List values, weights;
} Law;

/* A state or a choice: `values`, or `n` and `point`, or else min, max, n and perhaps curvature. A continuous
 * choice has only min and max. A continuous state has a law, whose value is its control. */
typedef struct {
    const char *name, *description;
    Field min, max, n, curvature, point;
    List values;
    Field taste;
    bool continuous;
    int control;   /* its number, if it is */
    Field initial; /* states only, like the law */
    Law law;
} Grid;

/* A definition, an aggregate or a moment. */
typedef struct {
    const char *name, *description;
    Field field;
} Formula;

/* An E(x) of the file. */
typedef struct {
    int node;
    int operand;  /* x, which in a cycle comes later in the graph */
    int last;     /* x after the last period, or where iteration starts; NO_NODE if it has no value there */
    bool decides; /* the choice depends on it */
    bool recurs;  /* it closes a cycle */
} Expectation;

typedef struct {
    int parameter;
    Field min, max, zero;
    bool calibrated; /* on a path it keeps its first value, and its condition binds only the first steady state */
} Unknown;

/* A parameter along a path: a formula of the date, or else its first values, of which the last stays. */
typedef struct {
    int parameter;
    Field formula;
    List first;
} Reform;

enum { MOST_ESTIMATED = 32, MOST_TARGETS = 2000, ALL_AGES = -1 };

typedef struct {
    int parameter;
    Field min, max;
} Estimated;

/* One number that an estimate is to match. */
typedef struct {
    bool is_moment; /* or else an aggregate */
    int index, age;
    Field value, se;
} Datum;

/* A range that a kind of file imposes on a number, beyond what every model needs. */
typedef struct {
    Field field;
    double low, high;
    bool excludes_low, excludes_high;
} Requirement;

typedef struct {
    Arena arena;
    Graph graph;
    const char *source; /* the file's name, for messages */
    const char *name, *description;
    int parameters, shocks, states, choices, definitions, aggregates, moments, unknowns, requirements;
    Parameter *parameter;
    Shock shock[MAX_AXES];
    Grid state[MAX_AXES], choice[MAX_AXES];
    Formula *definition, *aggregate, *moment;
    int controls, control[MAX_CONTROLS]; /* the variable of each: NEXT + x or CHOICE + h */
    Unknown unknown[MAX_UNKNOWNS];
    Requirement *requirement;
    int changes;
    Reform *change;
    Field dates;            /* how many periods a path has */
    int estimates, targets; /* these and their lists: only if they were asked for */
    Estimated estimated[MOST_ESTIMATED];
    Datum *target;
    int expectations, forecasts; /* the latter: those that decide */
    Expectation *expectation;    /* in the graph's order */
    bool has_objective;          /* which `reward` then holds, with a discount of 0 */
    bool free_start;             /* `terminal` is 1 only for want of another */
    Field feasible, reward, discount, horizon, terminal, population, survival, tol;
    bool has_initial;
    bool distribution; /* whether to compute it */
} Model;

void model_free(Model *model);

int model_find_parameter(const Model *model, const char *name); /* -1 if there is none */
int model_followers(const Model *model);                        /* how many nodes follow the policy, such as E(...) */
bool model_has_taste(const Model *model);                       /* though the scales may be 0 */
bool model_recurses(const Model *model);                        /* see instance_recurses */
bool model_reads_list(const Model *model, int parameter);       /* some expression indexes or interpolates it */
bool model_reads_aggregate(const Model *model, int aggregate);  /* by a target or an expression */
/* Whether the node reads a chain, a grid's end or a list that is made from a marked node. */
bool model_builds_on(const Model *model, const Node *node, const bool *marked);
bool model_has_variable(const Model *model, int variable); /* as an axis of a result, or chosen on a grid */
bool model_is_control(const Model *model, int variable);
Uses list_uses(const Model *model, const List *list);
bool shock_ages(const Model *model, int shock); /* its probabilities depend on t */
/* A next value, or a draw, has the name of its state or shock. */
const char *model_variable_name(const Model *model, int variable);

static inline const Grid *model_grid(const Model *model, int variable) {
    return variable < CHOICE ? &model->state[variable % MAX_AXES] : &model->choice[variable - CHOICE];
}
static inline bool field_given(Field field) { return field.path; }
static inline const char *change_path(const Reform *change) {
    return field_given(change->formula) ? change->formula.path : change->first.path;
}
static inline const Formula *target_formula(const Model *model, const Datum *target) {
    return (target->is_moment ? model->moment : model->aggregate) + target->index;
}
static inline bool law_given(const Law *law) { return law->value.path || law->values.path; }
static inline Uses field_uses(const Model *model, Field field) {
    return field_given(field) ? model->graph.node[field.node].uses : 0;
}
/* The variables of today on which tomorrow's state depends. */
Uses model_future_variables(const Model *model);
/* A bit for each of tomorrow's variables that a choice looks ahead to, from TOMORROW on. */
uint32_t model_ahead(const Model *model);

#endif
