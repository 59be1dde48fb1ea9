/* Everything that operations read and write: arrays in a back end's memory, and the numbers that go with them. */
#ifndef BELLMAN_WORKSPACE_H
#define BELLMAN_WORKSPACE_H

#include "solver/kernel/grid.h"
#include "solver/kernel/roof.h"
#include "solver/plan/jet.h"
#include "solver/plan/operation.h"

enum { DOOMED = -1, UNSEARCHED = -2 }; /* in `next` */
enum { SUM_CHUNK = 1024, MOST_SUMS = 3 + 2 * MAX_AXES, CROWD = 256, MIXED = 10 };

/* Of DO_MAXIMISE. */
typedef struct {
    int32_t method;
    int32_t axis, flipped, nested; /* these and the order are the Proof's */
    int32_t bounded;               /* SEARCH_ALL may pass over actions that are shown to lose */
    int32_t branching;             /* a pass of SEARCH_DIVIDE cuts each gap into 2 << this many */
    int32_t breadth;               /* the back end's, from which that follows */
    int32_t guessed;               /* most searches will be SEARCH_CLIMB, by the rule of iteration.h */
    int32_t proved;                /* it is SEARCH_DIVIDE that is exact, so SEARCH_ALL will hardly be asked for */
    /* Unless it is 0, SEARCH_VERIFY takes only the states that are this far apart, and SEARCH_DIVIDE only the others.
     */
    int32_t apart;
    int32_t margins; /* that SEARCH_VERIFY only asks if each does clearly better than with its neighbours' choices */
    const int32_t *order;
    int64_t first, last; /* the states of SEARCH_ALL and SEARCH_LOST; the other actions of SEARCH_DIVIDE */
    double huge;         /* an objective this large rounds away differences that matter to other states */
    double reward_error, reward_share; /* as in Proof */
    double cost;                       /* of one reward, against the simplest */
    double lost;                       /* how many states SEARCH_LOST has to do */
    Roofs roofs;
} Search;

/* Of DO_REFINE: the grid that it comes from, which is finer only where an interrupted solve is thinned. */
typedef struct {
    int32_t axis, size, stride;
    double floor; /* stands in for -inf */
} Coarser;

/* Of DO_COMBINE. */
typedef struct {
    int32_t terms;
    double weight[MOST_VECTORS];
} Combination;

/* Of a model in which choices look ahead. Its searches take an action's whole objective for its reward. DO_RECORD then
 * keeps the policy's true reward and its outcomes, if they are few. Otherwise nothing is kept, and DO_RECORD works out
 * the whole objective again before each step. */
typedef struct {
    int32_t exists, stale;
    int32_t uncertain_reward; /* it differs from draw to draw */
    int32_t outcomes, slots;  /* slots is outcomes, or 0 */
    int32_t *target;          /* [slot][state] */
    void *weight;             /* likewise: chance times discount */
} Future;

/* One of the searches into which a period is cut: see plan/cuts.h. All but the first take a state's value of the cut,
 * and its action, as given. The first leaves its V in an image; the others' is the W of the one before. */
typedef struct {
    int32_t section, level, controls; /* of the program; its outermost control, and how many it has */
    int32_t draws, size;              /* the latter along the smooth state */
    uint32_t ahead;
    int64_t states;
    double cost;
    const double *knots, *cut;
    const int32_t *action;
    double *w, *value;
    int32_t *option;
} Substage;

/* The forecasts of a search for controls. Each has a layer like W for each draw of the variables in `fixed`. */
typedef struct {
    int32_t count, layers;
    uint32_t fixed;                /* as `ahead` in GridShape */
    double factor[MOST_FORECASTS]; /* what undoes the scaling of each */
    double *layer;
    double *chosen; /* each forecast at each state's choice */
} Outlook;

/* Of a model that has controls. A smooth state is one whose next value moves with them. V and W then hold, for each
 * point of a mesh, the value and then its slopes along the smooth states; the shape's nx counts all of those, so that a
 * product treats them alike. A search may take its states from another mesh, and leaves its V in an image. */
typedef struct {
    Rank rank;
    int32_t axis[MAX_SMOOTH], pieces[MAX_CONTROLS];
    int32_t size[MAX_AXES]; /* of the mesh that is searched */
    int32_t unproved;       /* a bit for each level at which there may be several peaks */
    int32_t compares;       /* the meshes are the same, so there is a residual */
    int32_t locates;        /* a doomed state says how far the feasible ones are: see jet.h */
    int32_t frozen;         /* SEARCH_NEAR keeps each option */
    int32_t kinked;         /* the mesh has knots for kinks */
    int32_t walled;         /* what is feasible may end inside a control's range */
    int32_t slot, terms;    /* where the image goes; how many of those before it DO_MIX takes */
    int32_t only;           /* unless it is 0, the one action that is searched, plus 1 */
    int64_t states, pitch;  /* of the mesh that is searched; of the largest */
    double leeway;    /* the error in V that a search may risk to save a try; if 0, the controls give the very value */
    double scale;     /* beyond this, a value's residual is relative */
    double walk_cost; /* how much more SEARCH_GLOBAL costs than SEARCH_NEAR */
    const double *knots[MAX_SMOOTH]; /* of W's mesh, as lists */
    double *image, *residual;        /* by slot */
    double *place, *control;         /* by level */
    int32_t *option;
    const Substage *substage; /* NULL if the period is not cut; DO_MAXIMISE names one by its `out` */
    const Substage *entered;  /* in a back end's own copy, during that; NULL for the first */
    const Outlook *outlook;   /* NULL without forecasts */
    double weight[MIXED];     /* of the images, from the newest back */
} Smooth;

/* The policies of a life cycle with controls, where they stay on the back end. `control` and `mean` are those of the
 * present age, as are the workspace's `next` and `choice`. The last outputs of the program are what is to be averaged,
 * and DO_RECORD keeps them in `term`. */
typedef struct {
    int32_t controls, of_level[MAX_CONTROLS];
    int32_t means;
    int64_t states, pitch; /* of the grids; how far apart the controls lie */
    const int64_t *source; /* for each state, its place in the mesh; NULL if that is the grids */
    double *control, *mean;
    double *term; /* [mean][state] */
} Cohort;

/* The whole stationary solve of a small model with one state, which is smooth, and one peak: V, then the best responses
 * midway between the points, and then the distribution. The reward's tables are over the points and those between. */
typedef struct {
    int32_t room;               /* bytes of quick memory; 0 if the workspace is not a solo's */
    int32_t warm;               /* V and the policy hold a start */
    int32_t responds, balances; /* each stays set only if that was done */
    int32_t arrival;            /* the level whose control is the next state, or -1 */
    int32_t rising, tol_given;  /* as in Hump; as in Instance */
    int32_t steps;              /* on the full mesh; 0 unless the last was exact, and from a concave V */
    double tol, sharpening;
    double residual, mass_residual;
    const double *chain; /* [z][z'], of all shocks together */
    double *spare;       /* SOLO_SPARE times the pitch */
    double *response, *mass;
    double *factors;
    int64_t tiles; /* that those have room for, each of nz x nz */
} Solo;

enum { SOLO_SPARE = 11, MOST_SOLO_NODES = 32, MOST_BALANCED_NODES = 16 };

/* A sparse matrix by rows: row s has the entries from start[s] to before start[s + 1]. */
typedef struct {
    const int64_t *start;
    const int32_t *column;
    const double *weight;
} Sparse;

/* For the CPU's vectors, a link is kept in slices of so many states of one shock node. A slice is one row of a Sparse:
 * the first entry of each state, then the second, and so on, padded with weights of 0. One whose states have many is
 * empty. */
enum { SLICE = 8 };

/* Arrays typed void hold floats if `single`, and doubles otherwise. A workspace with vectors is never single. */
typedef struct {
    GridShape shape;
    int32_t single, blas;
    int32_t uneven; /* see `modulus` */
    void *w, *w_next;
    double *vectors;
    void *scratch; /* MOST_SUMS doubles for each SUM_CHUNK states; for searches an index, for cuBLAS a number a state */

    void *reward;
    int32_t *next, *choice; /* flat indices; choice is NULL if nh is 1 */
    /* The inverse of `next`. With i = z * (nx + 1) + x', (z, x') is reached from source[start[i]..start[i + 1]) of
     * row z. */
    const int32_t *start, *source;
    int32_t crowded; /* some state has several times CROWD sources */

    int32_t doomed; /* values may hold -inf */
    /* For each shock, entry [k * padded(n) + i] weighs input node k in output node i. A probability so small that it
     * would slow the product with subnormal numbers is stored as -0. */
    const void *matrix[MAX_AXES], *transposed[MAX_AXES];
    double discount, shift; /* the discount is that of a product */
    double modulus; /* the most by which a step of W passes a constant on; if `uneven`, it is less from some states */
    Future future;
    Smooth smooth;
    Cohort cohort;
    Solo solo;
    Sparse lottery, slices; /* the latter: of that, or of the inverse of `next`; it may be all NULL */
    const double *entrants;
    const struct Prices *prices; /* NULL unless it may make the tables of forecasts */
    double noise;                /* the share of |W| that is rounding */

    Search search;
    Coarser coarser;
    Combination combination;
} Workspace;

/* A GPU's kernels are compiled for one case or the other. */
#ifdef LOOKS_AHEAD
SHARED bool looks_ahead(const Workspace *) { return LOOKS_AHEAD; }
#else
SHARED bool looks_ahead(const Workspace *work) { return work->future.exists; }
#endif

#ifdef LINKS
SHARED bool has_links(const Workspace *) { return LINKS; }
#else
SHARED bool has_links(const Workspace *work) { return work->vectors; }
#endif

#ifdef CONTROLS
SHARED bool has_controls(const Workspace *) { return CONTROLS; }
#else
SHARED bool has_controls(const Workspace *work) { return work->smooth.pitch; }
#endif

#ifdef FORECASTS
SHARED bool has_forecasts(const Workspace *) { return FORECASTS; }
#else
SHARED bool has_forecasts(const Workspace *work) { return work->smooth.outlook; }
#endif

SHARED bool keeps_choices(const Workspace *work) { return !ONE_AXIS && work->choice; }

SHARED int32_t piece_count(const Smooth *smooth) { return smooth->pieces[0] * smooth->pieces[1] * smooth->pieces[2]; }

/* Of W's mesh. */
SHARED int64_t mesh_states(const Workspace *work) { return state_count(&work->shape) / (1 + work->smooth.rank.axes); }

/* The states whose laws are not smooth. */
SHARED uint32_t lottery_laws(const Workspace *work) {
    uint32_t laws = work->shape.laws;
    for (int d = 0; d < work->smooth.rank.axes; d++)
        laws &= ~(1U << work->smooth.axis[d]);
    return laws;
}

SHARED void *workspace_array(const Workspace *work, int name) {
    return name == ARRAY_W ? work->w
           : name == ARRAY_W_NEXT || !has_links(work)
               ? work->w_next
               : (void *)(work->vectors + (name - ARRAY_VECTOR) * state_count(&work->shape));
}

SHARED void workspace_swap(Workspace *work) {
    void *w = work->w;
    work->w = work->w_next;
    work->w_next = w;
}

SHARED void workspace_age(Workspace *work, int64_t ages) {
    Cohort *cohort = &work->cohort;
    work->next += ages * cohort->states;
    work->choice = work->choice ? work->choice + ages * cohort->states : 0;
    cohort->control += ages * cohort->states;
    cohort->mean = cohort->mean ? cohort->mean + ages * cohort->means : 0;
    work->future.stale = true;
}

SHARED const void *product_matrix(const Workspace *work, Operation operation, int shock) {
    return operation.code == DO_SPREAD ? work->transposed[shock] : work->matrix[shock];
}

/* How many sums a measured DO_COMBINE gives. */
SHARED int combination_sums(Operation operation) { return operation.out - ARRAY_VECTOR + 2; }

SHARED int32_t padded(int32_t n) { return (n + 3) & ~3; }

/* Rewards are stored no larger than this, so that sums of them stay finite. A solution that reaches it is refused. */
SHARED double reward_limit(bool single) { return single ? 1e30 : 1e290; }

SHARED double storable(double reward, bool single) {
    double limit = reward_limit(single), held = reward < -limit ? -limit : reward > limit ? limit : reward;
    if (single && held != 0 && fabs(held) < 0x1p-126) /* so that values too small for floats can be told from zeros */
        held = held > 0 ? 0x1p-126 : -0x1p-126;
    return single ? (float)held : held;
}

SHARED double load_real(const void *array, int64_t i, bool single) {
    return single ? ((const float *)array)[i] : ((const double *)array)[i];
}

SHARED void store_real(void *array, int64_t i, double x, bool single) {
    if (single)
        ((float *)array)[i] = (float)x;
    else
        ((double *)array)[i] = x;
}

#endif
