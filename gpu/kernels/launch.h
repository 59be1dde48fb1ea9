/* What the host hands to the kernels, and reads back. Compiled as C and as CUDA.
 *
 * Two kernels take turns on a script. `search` holds one model's reward, and runs DO_MAXIMISE and DO_RECORD.
 * `run_script` is the same for every model: it runs all other operations and applies the rule, until it comes to one of
 * those. Each returns at once if it is not wanted, so the host can queue several turns without waiting for any.
 * A third, `solo`, holds a reward too, and runs DO_SOLO from end to end. */
#ifndef BELLMAN_LAUNCH_H
#define BELLMAN_LAUNCH_H

#include "solver/kernel/script.h"

/* A solo mostly waits on its slowest state, so its blocks are small, and several share a multiprocessor. */
enum { TEAM_THREADS = 512, SOLO_THREADS = 256 };
#if defined(SOLO) && SOLO
enum { THREADS = SOLO_THREADS };
#else
enum { THREADS = TEAM_THREADS };
#endif
enum { TILE_BYTES = 40960, NARROWEST_TILE = 8, INLINE_WORDS = 32, FEW_NODES = 32, KEY_SLOTS = 3 };
enum { ONE_BLOCK_WORK = 4096 }; /* below this, a barrier across blocks costs more than it spreads */

/* What has been done elsewhere of the script's present operation, when `run_script` starts. */
typedef enum { NOTHING_DONE, SEARCH_DONE, GEMMS_DONE } Resumption;

/* `run_script` is compiled for one kind of workspace, given as SINGLE, LINKS, PRODUCT, LOOKS_AHEAD, CONTROLS and
 * PRICES, since that is several times quicker than for all, and leaves each operation more registers. PRODUCT is one of
 * these or, for one shock of few nodes, their number rounded up. */
enum { BY_GEMMS = -1, IN_TILES };

/* Each block works on a copy of this. */
typedef struct {
    Workspace work;
    uint64_t word[INLINE_WORDS]; /* the reward's constants, then the addresses of its tables */
    const uint64_t *more_words;  /* all of them instead, if they do not fit */
    int32_t blocks;              /* how many `run_script` may use */
    int32_t gathered;            /* the scratch array holds a product's input, for cuBLAS */
    Script script;
} LaunchArguments;

/* Where a team's blocks meet. It starts as zeros. Reductions are kept as keys that order as their doubles do, so that
 * an atomic maximum joins them. */
typedef struct {
    uint64_t searched[REDUCTIONS], measured[KEY_SLOTS][REDUCED_DIED];
    uint32_t arrivals;
} Meeting;

typedef struct {
    LaunchArguments arguments;
    Meeting meeting;
} Launch;

/* Of the kernel `deliver`. */
typedef struct {
    uint32_t *to;
    const uint32_t *from;
    int64_t words;
} Parcel;

SHARED bool has_few_nodes(const GridShape *shape) {
    return shape->shocks == 1 && shape->nz <= FEW_NODES && !(state_count(shape) >> 32);
}

/* How many columns of the states fit a block's shared memory, all shock rows deep. */
SHARED int32_t tile_capacity(const GridShape *shape, int32_t item_bytes) {
    return TILE_BYTES / item_bytes / (shape->shocks > 1 ? 2 : 1) / shape->nz;
}

typedef struct {
    int32_t single, links, product, looks_ahead, controls, forecasts, prices, solo;
    int32_t delivers; /* it is not `run_script` that is wanted, but `deliver` */
} RunnerKind;

SHARED RunnerKind runner_kind(const Workspace *work) {
    RunnerKind delivery = {0, 0, 0, 0, 0, 0, 0, 0, true};
    if (!work)
        return delivery;
    const int32_t nodes = work->shape.nz <= 4 ? 4 : (work->shape.nz + 7) & ~7;
    RunnerKind kind = {work->single,
                       work->vectors != 0,
                       work->blas                    ? BY_GEMMS
                       : has_few_nodes(&work->shape) ? nodes
                                                     : IN_TILES,
                       work->future.exists,
                       work->smooth.rank.controls > 0,
                       work->smooth.outlook != 0,
                       work->prices != 0,
                       work->solo.room != 0,
                       false};
    return kind;
}

SHARED int32_t blocks_for(int64_t threads) { return (int32_t)least(tasks_for(threads, THREADS), 1 << 20); }

/* How many blocks a search of so many states can use. */
SHARED int32_t search_blocks(const Workspace *work, int method, int64_t states) {
    const GridShape *shape = &work->shape;
    if (method == SEARCH_DIVIDE)
        return (states << work->search.branching) <= ONE_BLOCK_WORK / 2
                   ? 1
                   : blocks_for(2 * states << work->search.branching);
    bool wide = (method == SEARCH_ALL || method == SEARCH_LOST) && (int64_t)action_count(shape) * shape->draws >= 64;
    return blocks_for(states * (wide ? 32 : 1));
}

/* Of a search for controls. The order of a sum over draws depends on this alone. */
SHARED int32_t lanes_a_state(const GridShape *shape) { return shape->draws >= 16 ? 32 : 1; }

/* cuBLAS goes back and forth between the scratch array and the output, and starts in the scratch array. */
SHARED void *gemm_result(const Workspace *work, Operation operation) {
    return work->shape.shocks % 2 ? workspace_array(work, operation.out) : work->scratch;
}

#endif
