#include "gpu/round.h"

enum { MIXINGS_A_ROUND = 16, AGES_A_ROUND = 64, STEPS_A_ROUND = 9, CROWDED = 256 };
enum { FEWEST_THREADS = 128, STATES_A_THREAD = 16 };

/* A team is as large as its products can use, since they are most of its work, or its climbs. */
static int32_t runner_blocks(const Request *request) {
    const Workspace *work = request->work;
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
    if (request->climbs && script->iteration.guessing) /* the first search, and proofs */
        return company > 1 ? 3 : 2;
    if (script->rule == RULE_BELLMAN) {
        const int steps = company > CROWDED ? script->steps_a_run : STEPS_A_ROUND;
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

static void measure_runner(Appetite *appetite, const Request *request, const Gpu *gpu) {
    const Workspace *work = request->work;
    const int64_t count = state_count(&work->shape),
                  room = request->script->rule == RULE_BELLMAN ? count * (work->single ? 8 : 16) : work->solo.room;
    const bool bare = appetite->module->kernel == KERNEL_BARE;
    appetite->blocks = bare ? blocks_for(count) : runner_blocks(request);
    appetite->threads = runner_threads(gpu, appetite->module, work);
    appetite->room = !bare && room <= gpu->room ? (int)room : 0;
}

void request_measure(Request *request, const Gpu *gpu, int company) {
    const Workspace *work = request->work;
    const Script *script = request->script;
    Appetite *search = &request->appetite[DUTY_SEARCH];
    request->at_search = runs_model(script_operation(script).code);
    request->searches = searches_ahead(request, company);
    request->ages = work->cohort.means ? (int)least(script->repeats[0], AGES_A_ROUND) : 0;
    if (request->appetite[DUTY_OPENER].module)
        measure_runner(&request->appetite[DUTY_OPENER], request, gpu);
    measure_runner(&request->appetite[DUTY_SEQUEL], request, gpu);
    search->threads = request->searches ? search->module->alone.threads : 0;
    search->blocks = !request->searches ? 0
                     : has_controls(work)
                         ? blocks_for(search_extent(work) * lanes_a_state(&work->shape))
                         : search_blocks(work, script->rule == RULE_BELLMAN ? SEARCH_ALL : work->search.method,
                                         state_count(&work->shape));
}

static int find_groups(const Round *round, Duty duty, Group *group) {
    int groups = 0;
    for (int i = 0; i < round->count; i++) {
        const Appetite *appetite = &round->request[i]->appetite[duty];
        if (!groups || appetite->module != group[groups - 1].appetite.module)
            group[groups++] = (Group){*appetite, .first = i};
        Group *own = &group[groups - 1];
        own->end = i + 1, own->searches |= round->request[i]->searches > 0;
        own->appetite.blocks = (int)greatest(own->appetite.blocks, appetite->blocks);
        own->appetite.threads = (int)greatest(own->appetite.threads, appetite->threads);
        own->appetite.room = (int)greatest(own->appetite.room, appetite->room);
    }
    return groups;
}

/* Scripts share the card evenly with those of other threads. Teams of one block need no cooperative launch. */
static Status launch_group(const Round *round, const Group *group, Resumption resumption, Log *log) {
    Gpu *gpu = round->gpu;
    const Appetite *appetite = &group->appetite;
    if (resumption == SEARCH_DONE ? !group->searches : !appetite->module)
        return OK;
    int members = gpu->members, scripts = group->end - group->first, resumed = resumption;
    const Occupancy team = members > 1 ? appetite->module->shared : appetite->module->alone;
    int share = team.resident / (members > scripts ? members : scripts);
    Teams teams = {round->launches, round->place ? round->place + group->first : NULL,
                   (int)least(appetite->blocks, share > 1 ? share : 1)};
    void *arguments[] = {&teams, &resumed}, *function = appetite->module->function;
    const unsigned blocks = (unsigned)(teams.stride * scripts);
    if (teams.stride == 1)
        return GPU(gpu, log, cuLaunchKernel, function, blocks, 1, 1, (unsigned)appetite->threads, 1, 1,
                   (unsigned)appetite->room, round->stream, arguments, NULL);
    return GPU(gpu, log, cuLaunchCooperativeKernel, function, blocks, 1, 1, (unsigned)team.threads, 1, 1, 0,
               round->stream, arguments);
}

Status round_take_turns(const Round *round, Resumption resumption, int turns, Log *log) {
    Group *group = round->group;
    if (resumption != SEARCH_DONE) {
        turns--;
        for (int g = 0, groups = find_groups(round, DUTY_OPENER, group); g < groups; g++)
            TRY(launch_group(round, &group[g], resumption, log));
    }
    if (!turns)
        return OK;
    int groups = find_groups(round, DUTY_SEARCH, group);
    groups += find_groups(round, DUTY_SEQUEL, group + groups);
    while (turns--)
        for (int g = 0; g < groups; g++)
            TRY(launch_group(round, &group[g], SEARCH_DONE, log));
    return OK;
}

/* Cohorts go on for many ages in a round, but a few of them do not hold up the rest of a batch. */
Status round_launch(const Round *round, Log *log) {
    int64_t searches = 0, ages = 0;
    bool waiting = true; /* all of them, for a search */
    for (Request *const *request = round->request; request < round->request + round->count; request++) {
        searches = greatest(searches, (*request)->searches);
        waiting &= (*request)->at_search;
        ages += (*request)->ages;
    }
    searches = greatest(searches, tasks_for(ages, round->count));
    return round_take_turns(round, waiting ? SEARCH_DONE : NOTHING_DONE, (int)searches + !waiting, log);
}
