/* What the host hands to the kernels, and reads back. Compiled as C and as CUDA.
 *
 * Two kernels take turns on a script. `search` holds one model's reward, and runs DO_MAXIMISE and DO_RECORD.
 * `run_script` is the same for every model: it runs all other operations and applies the rule, until it comes to one of
 * those. Each returns at once if it is not wanted, so the host can queue several turns without waiting for any.
 * A climber is a `run_script` that holds the reward too, and so goes on through SEARCH_CLIMB. It has only what the rule
 * of iteration.h needs after its opening. The rest of such a solve is left to a bare `run_script`, which has no
 * product, and takes the script from rung to rung. `solo` holds a reward too, and runs DO_SOLO from end to end. */
#ifndef BELLMAN_LAUNCH_H
#define BELLMAN_LAUNCH_H

#include "solver/kernel/rungs.h"

/* A solo mostly waits on its slowest state, so its blocks are small, and several share a multiprocessor. */
enum { TEAM_THREADS = 512, SOLO_THREADS = 256 };
#if defined(SOLO) && SOLO
enum { THREADS = SOLO_THREADS };
#else
enum { THREADS = TEAM_THREADS };
#endif
enum { TILE_BYTES = 40960, NARROWEST_TILE = 8, INLINE_WORDS = 32, FEW_NODES = 32, KEY_SLOTS = 3 };
enum { ONE_BLOCK_WORK = 4096 }; /* below this, a barrier across blocks costs more than it spreads */

/* What has been done elsewhere of the script's present operation, when `run_script` starts. The last bids a bare one go
 * on from a rung that is done. */
typedef enum { NOTHING_DONE, SEARCH_DONE, GEMMS_DONE, RUNG_DONE } Resumption;

/* The values of PRODUCT, beside the number of nodes, rounded up, of one shock that has few. */
enum { NO_PRODUCT = -2, BY_GEMMS, IN_TILES };

/* Each block works on a copy of this. */
typedef struct {
    Workspace work;
    uint64_t word[INLINE_WORDS];         /* the reward's constants, then the addresses of its tables */
    const uint64_t *more_words;          /* all of them instead, if they do not fit */
    int32_t blocks;                      /* how many `run_script` may use */
    int32_t gathered;                    /* the scratch array holds a product's input, for cuBLAS */
    int32_t legs;                        /* how many more times it may go on from a rung */
    int32_t blocks_then[MOST_RUNGS + 1]; /* by the rungs that will then be to come */
    Script script;
} LaunchArguments;

/* Where a team's blocks meet. It starts as zeros. Reductions are kept as keys that order as their doubles do, so that
 * an atomic maximum joins them. */
typedef struct {
    uint64_t searched[REDUCTIONS], measured[KEY_SLOTS][REDUCTIONS];
    uint32_t arrivals;
} Meeting;

typedef struct {
    LaunchArguments arguments;
    Meeting meeting;
} Launch;

/* A kernel's argument. Each team has so many blocks, and the Launch in its place, or the first if that is NULL. */
typedef struct {
    Launch *launches;
    const int32_t *place;
    int32_t stride;
} Teams;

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

SHARED int32_t blocks_for(int64_t threads) { return (int32_t)least(tasks_for(threads, THREADS), 1 << 20); }

/* How many blocks a search of so many states can use. */
SHARED int32_t search_blocks(const Workspace *work, int method, int64_t states) {
    const GridShape *shape = &work->shape;
    if (method == SEARCH_DIVIDE)
        return (states << work->search.branching) <= ONE_BLOCK_WORK / 2
                   ? 1
                   : blocks_for(4 * states << work->search.branching);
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
