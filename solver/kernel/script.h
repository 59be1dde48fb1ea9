/* Routines of operations, with a rule for which comes next, and a place in them. A back end runs the operation at that
 * place and calls script_advance, for as long as the state is SCRIPT_RUNNING. */
#ifndef BELLMAN_SCRIPT_H
#define BELLMAN_SCRIPT_H

#include "solver/kernel/iteration.h"
#include "solver/kernel/mixing.h"
#include "solver/kernel/search.h"

enum { MOST_OPERATIONS = 32, MOST_OPERATIONS_A_RUN = 4096 };

typedef enum {
    RULE_COUNT,   /* each routine in turn, `repeats` times */
    RULE_BELLMAN, /* that of iteration.h */
    RULE_MIXING,  /* one routine, for as long as mixing.h says */
} Rule;

typedef enum { SCRIPT_RUNNING, SCRIPT_PAUSED, SCRIPT_DONE } ScriptState;

typedef struct {
    Operation operation[MOST_OPERATIONS];
    uint8_t start[ROUTINES + 1];
    int32_t routines, repeats[ROUTINES];
    int32_t rule, state;
    int32_t routine, at;
    /* It pauses, so that the caller can report and cancel, after this many steps of the rule, or this much work. */
    int32_t steps_a_run;
    double budget, spent;
    int64_t slice;              /* of a search that is too long for one run */
    double reduced[REDUCTIONS]; /* of the present routine */
    union {
        Iteration iteration;
        Mixing mixing;
    };
    double sum[MOST_SUMS]; /* of the last operation that gave sums */
} Script;

SHARED Operation script_operation(const Script *script) { return script->operation[script->at]; }

/* Those of the policy, which an earlier step on this grid has stored. */
SHARED bool holds_rewards(const Workspace *work, const Script *script) {
    return script->rule == RULE_BELLMAN && (script->iteration.steps > 0 || script->iteration.phase == RECLIMBED) &&
           !work->single && !looks_ahead(work);
}

/* How many items there are for a search's `first` and `last` to count. */
SHARED int64_t search_extent(const Workspace *work) {
    int method = work->search.method;
    if (has_controls(work))
        return work->smooth.substage && mesh_states(work) > work->smooth.states ? mesh_states(work)
                                                                                : work->smooth.states;
    return method == SEARCH_DIVIDE                         ? other_actions(work)
           : method == SEARCH_ALL || method == SEARCH_LOST ? state_count(&work->shape)
                                                           : 1;
}

SHARED double whole_search_work(const Workspace *work) {
    if (!has_controls(work))
        return search_work(work, work->search.method);
    return (double)work->smooth.states * work->search.cost *
           (work->search.method == SEARCH_GLOBAL ? work->smooth.walk_cost : 1);
}

SHARED double script_search_work(const Workspace *work) {
    double all = whole_search_work(work);
    return work->search.method == SEARCH_LOST ? all * work->search.lost / (double)state_count(&work->shape) : all;
}

/* Lost states may lie together, so unless they are few their search is cut as finely as that of all. */
SHARED void open_search(Script *script, Workspace *work) {
    double slices = script_search_work(work) < script->budget ? 1 : whole_search_work(work) / script->budget;
    script->slice = (int64_t)ceil((double)search_extent(work) / slices);
    work->search.first = 0;
    work->search.last = script->slice;
}

SHARED int next_counted(Script *script) {
    int routine = script->routine;
    for (script->repeats[routine]--; routine < script->routines && script->repeats[routine] <= 0;)
        routine++;
    return routine < script->routines ? routine : FINISHED;
}

SHARED int next_routine(Script *script, Workspace *work) {
    if (has_controls(work) && script->rule == RULE_MIXING)
        return mixing_goes_on(&script->mixing, work, script->reduced, script->sum) ? 0 : FINISHED;
    return !has_controls(work) && script->rule == RULE_BELLMAN
               ? iteration_next(&script->iteration, work, script->reduced)
               : next_counted(script);
}

/* Moves on to the first operation from here that a back end has to run. */
SHARED void script_seek(Script *script, Workspace *work) {
    for (;;) {
        if (script->at == script->start[script->routine + 1]) {
            int routine = next_routine(script, work);
            if (routine == FINISHED) {
                script->state = SCRIPT_DONE;
                return;
            }
            script->routine = routine;
            script->at = script->start[routine];
            reductions_clear(script->reduced);
            continue;
        }
        int code = script_operation(script).code;
        if (code == DO_MAXIMISE)
            open_search(script, work);
        if (code == DO_MAXIMISE || code == DO_REFINE)
            work->future.stale = true;
        if (code == DO_SWAP)
            workspace_swap(work);
        else if (has_links(work) && code == DO_AGE)
            workspace_age(work, 1);
        else if (code == DO_DOOM ? work->doomed : code != DO_RECORD || work->future.stale)
            return;
        script->at++;
    }
}

/* Once it is at the start of a routine. */
SHARED void script_open(Script *script, Workspace *work) {
    work->search.apart = work->search.margins = 0; /* an earlier iteration may have left them set */
    reductions_clear(script->reduced);
    script_seek(script, work);
}

SHARED double pass_work(const Workspace *work) {
    return (double)state_count(&work->shape) * (1 + work->shape.nz * 0.0625);
}

/* After running on as far as `at`. */
SHARED void script_catch_up(Script *script, const Workspace *work, int at) {
    script->spent += (at - script->at) * (pass_work(work) + script->budget * (1.0 / MOST_OPERATIONS_A_RUN));
    script->at = at;
}

/* Call this once the present operation has run, and its reductions have been joined to the script's. A reward of NaN or
 * +inf ends the script. */
SHARED void script_advance(Script *script, Workspace *work) {
    Operation operation = script_operation(script);
    bool searched = operation.code == DO_MAXIMISE;
    int64_t extent = searched ? search_extent(work) : 0;
    double done = searched ? script_search_work(work) * (double)script->slice / (double)extent : pass_work(work);
    if (looks_ahead(work) && operation.code == DO_RECORD) {
        work->future.stale = !work->future.slots;
        done = (double)state_count(&work->shape) * 4 * work->search.cost;
    }
    if (looks_ahead(work) && work->uneven && operation.measured)
        centre_on_zero(script->reduced);
    script->spent += done + script->budget * (1.0 / MOST_OPERATIONS_A_RUN);
    if (searched && script->reduced[REDUCED_MINUS_FAULT] > -INFINITY) {
        script->state = SCRIPT_DONE;
    } else if (searched && work->search.last < extent) {
        work->search.first = work->search.last;
        work->search.last = least(work->search.first + script->slice, extent);
    } else {
        script->at++;
        script_seek(script, work);
    }
    bool due =
        script->spent >= script->budget || (!has_controls(work) && script->iteration.recorded >= script->steps_a_run);
    if (due && script->state == SCRIPT_RUNNING)
        script->state = SCRIPT_PAUSED;
}

#endif
