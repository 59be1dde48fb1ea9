/* The datasets of a result, and where each gets its numbers. The file, the library's arrays, the JSON summary and a
 * sweep's records are all drawn from this one list. */
#ifndef BELLMAN_LAYOUT_H
#define BELLMAN_LAYOUT_H

#include "output/column.h"
#include "solver/solve/engine.h"

typedef enum {
    FROM_TEXT,     /* text */
    FROM_TEXTS,    /* texts[i] */
    FROM_LIST,     /* list[i] */
    FROM_COUNTING, /* number + i */
    FROM_GRID,     /* of variable `which`; this and all that follow differ from run to run */
    FROM_TRANSITION,
    FROM_PARAMETER,
    FROM_TOL,
    FROM_STATUS,
    FROM_MESSAGE,
    FROM_BOUND,
    FROM_ESTIMATE,
    FROM_EULER_MEAN,
    FROM_EULER_MAX,
    FROM_ITERATIONS,
    FROM_CONVERGED,
    FROM_VALUE_MEAN,
    FROM_TRIALS,
    FROM_RESIDUAL,
    FROM_MASS_RESIDUAL,
    FROM_CLASSES,
    FROM_STEP_BOUND,
    FROM_STEP_STATES,
    FROM_AGGREGATE,
    FROM_ALIVE,
    FROM_MOMENT,
    FROM_TARGET,
    FROM_STATISTIC, /* of subject `which`, from member `offset` of Statistics on */
    FROM_VALUE,
    FROM_MASS,
    FROM_SCHEDULE,
    FROM_CONTROL, /* from here on they follow the policy, as means over a state's options */
    FROM_NODE,
    FROM_CHANCE, /* of each point of variable `which` */
    FROM_LAW,    /* of state `which` */
    FROM_INDEX,  /* of variable `which` in the policy */
} Origin;

typedef struct {
    Origin origin;
    int which, offset;
    double number;
    const double *list;
    const char *text, *const *texts;
} Source;

typedef struct {
    Arena arena;
    Column *column;
    Source *source;
    int count;
} Layout;

typedef struct {
    int64_t first, count, total; /* this shard's runs, and the whole sweep's */
    int shard, shards, horizon;  /* the longest horizon of any run */
    bool keep_all;
    const char *varied, *fingerprint;
} SweepShape;

typedef enum { CAUSE_GRID, CAUSE_RANGE, CAUSES } Cause;

/* A quantity of the result, with its estimated error from each cause. */
typedef struct {
    const char *name;
    bool by_period;
    int periods;
    double *value, *error[CAUSES];
    double size; /* what makes an error relative */
} Uncertain;

/* Call layout_free whatever the status. Texts are not copied. */
Status layout_of_solve(Layout *layout, const Engine *engine, const char *config, const char *warnings, Log *log);
Status layout_of_sweep(Layout *layout, const Instance *instance, const Options *options, const SweepShape *shape,
                       const char *config, Log *log);
/* To the layout of a solve. The errors are not copied. */
Status layout_add_errors(Layout *layout, const Uncertain *quantity, int count, Log *log);
void layout_free(Layout *layout);

/* The type in which layout_fill gives a column's numbers. */
static inline Type filled_type(const Column *column) { return column->type == TYPE_I32 ? TYPE_I32 : TYPE_F64; }

/* A source's numbers at each of period t's options, of a control, a node, a law or a variable's points. */
Status layout_fill_options(const Source *source, Engine *engine, int t, double *values);

/* One run's numbers of a column, from item `first` on. What a failed or interrupted run lacks is NaN, or -1.
 * `engine` may be NULL for origins before FROM_GRID. */
Status layout_fill(const Layout *layout, int c, Engine *engine, Status outcome, int64_t first, int64_t count,
                   void *out);
/* The same, always as doubles. */
Status layout_read(const Layout *layout, int c, Engine *engine, int64_t first, int64_t count, double *out);

#endif
