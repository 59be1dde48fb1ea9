#include "gpu/request.h"

enum { MIXINGS_A_ROUND = 16, AGES_A_ROUND = 64, STEPS_A_ROUND = 9, CROWDED = 256 };
enum { FEWEST_THREADS = 128, STATES_A_THREAD = 16 };

/* A team is as large as its products can use, since they are most of its work, or its climbs. */
static int32_t runner_blocks(const Request *request, const Workspace *work) {
    const GridShape *shape = &work->shape;
    int64_t count = state_count(shape), effort = count + count * shock_nodes(shape) / 16;
    if (work->solo.room)
        return 1;
    if (work->blas)
        return blocks_for(count);
    if (has_few_nodes(shape) && !work->vectors)
        return count - shape->nz <= ONE_BLOCK_WORK ? 1 : blocks_for(request->climbs ? count : tasks_for(count, 4));
    return effort <= ONE_BLOCK_WORK ? 1 : blocks_for(least(effort / 2, (int64_t)shape->nx * THREADS / NARROWEST_TILE));
}

/* The most turns of `search` that a script can want before it pauses, or as many as are worth queueing. The more
 * requests a round has, the more it costs beside a turn that is not wanted. */
static int searches_ahead(const Request *request, int company) {
    const Script *script = request->script;
    const Future *future = &request->work->future;
    if (request->climbs && script->iteration.guessing)
        return SEARCHES_A_RUNG;
    if (script->rule == RULE_BELLMAN) {
        const int steps = company > CROWDED ? 2 * STEPS_A_ROUND : STEPS_A_ROUND;
        return (int)greatest(steps, !future->exists ? 0 : future->slots ? 12 : 36);
    }
    int searches = 0, mixes = script->rule == RULE_MIXING;
    for (int at = mixes ? 0 : script->at, stale = future->stale; at < script->start[script->routines]; at++) {
        int code = script->operation[at].code;
        searches += code == DO_RECORD ? stale : code == DO_MAXIMISE;
        stale = code == DO_RECORD ? !future->slots : stale || code == DO_MAXIMISE || code == DO_REFINE;
    }
    return mixes ? searches * MIXINGS_A_ROUND : searches;
}

/* On a crowded card, a model with few states takes a small block, so that more of them run at once. */
static int runner_threads(const Gpu *gpu, const Module *runner, const Workspace *work) {
    int threads = runner->alone.threads;
    while (threads > FEWEST_THREADS && !work->solo.room && gpu->members > runner->alone.resident &&
           state_count(&work->shape) <= threads / 2 * STATES_A_THREAD)
        threads /= 2;
    const int paired = (int)tasks_for(work->shape.nx, 64) * 32; /* a coarse grid may have just one point too many */
    return runner->kernel == KERNEL_CLIMBER && paired == threads + 32 && paired < TEAM_THREADS ? paired : threads;
}

static void measure_runner(Appetite *appetite, const Request *request, const Workspace *work, const Gpu *gpu) {
    const int64_t count = state_count(&work->shape),
                  room = request->script->rule == RULE_BELLMAN ? count * (work->single ? 8 : 16) : work->solo.room;
    const bool bare = appetite->module->kernel == KERNEL_BARE;
    appetite->blocks = bare ? blocks_for(count) : runner_blocks(request, work);
    appetite->threads = runner_threads(gpu, appetite->module, work);
    appetite->room = !bare && room <= gpu->room ? (int)room : 0;
}

static void measure_leg(Appetite *appetite, const Request *request, const Workspace *work, const Gpu *gpu) {
    Appetite *opener = &appetite[DUTY_OPENER], *sequel = &appetite[DUTY_SEQUEL], *search = &appetite[DUTY_SEARCH];
    measure_runner(sequel, request, work, gpu);
    if (opener->module == sequel->module)
        *opener = *sequel;
    else if (opener->module)
        measure_runner(opener, request, work, gpu);
    else
        *opener = (Appetite){0};
    const int method = request->script->rule == RULE_BELLMAN ? SEARCH_ALL : work->search.method;
    search->threads = request->searches ? search->module->alone.threads : 0;
    search->blocks = !request->searches   ? 0
                     : has_controls(work) ? blocks_for(search_extent(work) * lanes_a_state(&work->shape))
                                          : search_blocks(work, method, state_count(&work->shape));
}

/* A climber has the same kernels in every later leg. */
static const Module *later_module(const Request *request, Duty duty) {
    return !request->climbs ? NULL : duty == DUTY_OPENER ? request->bare : request->appetite[0][duty].module;
}

static void measure_later_legs(Request *request, const Gpu *gpu) {
    const Iteration *it = &request->script->iteration;
    Workspace work = *request->work;
    for (int rungs = it->rungs; rungs >= 0 && request->legs < MOST_LEGS; rungs--) {
        if (rungs)
            refine_axis(&work, it->axis[rungs - 1], 0);
        if (state_count(&work.shape) > MOST_FOR_A_CLIMBER)
            return;
        Appetite *appetite = request->appetite[request->legs++];
        for (Duty duty = DUTY_OPENER; duty < DUTIES; duty++)
            appetite[duty] = (Appetite){.module = later_module(request, duty)};
        if (rungs)
            measure_leg(appetite, request, &work, gpu), request->rung_legs++;
        else
            measure_runner(&appetite[DUTY_OPENER], request, &work, gpu);
    }
}

void request_measure(Request *request, const Gpu *gpu, int company) {
    const Script *script = request->script;
    request->at_search = runs_model(script_operation(script).code);
    request->searches = searches_ahead(request, company);
    request->ages = request->work->cohort.means ? (int)least(script->repeats[0], AGES_A_ROUND) : 0;
    request->legs = request->rung_legs = 1;
    measure_leg(request->appetite[0], request, request->work, gpu);
    if (request->climbs && script->iteration.unattended)
        measure_later_legs(request, gpu);
}

Appetite request_appetite(const Request *request, int leg, Duty duty) {
    return leg < request->legs ? request->appetite[leg][duty] : (Appetite){.module = later_module(request, duty)};
}
