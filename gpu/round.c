#include "gpu/round.h"

enum { HARDWARE_QUEUES = 8 }; /* so the launches of no more streams run at once */

void requests_in_common(Request *const *request, int count, int *first, int *end) {
    const Module *common = request[count / 2]->appetite[0][DUTY_SEARCH].module;
    *first = *end = count / 2;
    while (*first && request[*first - 1]->appetite[0][DUTY_SEARCH].module == common)
        --*first;
    while (*end < count && request[*end]->appetite[0][DUTY_SEARCH].module == common)
        ++*end;
}

static int find_groups(const Round *round, int leg, Duty duty, Group *group) {
    int groups = 0;
    for (int i = 0; i < round->count; i++) {
        const Request *request = round->request[i];
        const Appetite appetite = request_appetite(request, leg, duty);
        if (!groups || appetite.module != group[groups - 1].appetite.module)
            group[groups++] = (Group){appetite, .first = i};
        Group *own = &group[groups - 1];
        own->end = i + 1, own->searches |= request->searches > 0 && leg < request->rung_legs;
        own->appetite.blocks = (int)greatest(own->appetite.blocks, appetite.blocks);
        own->appetite.threads = (int)greatest(own->appetite.threads, appetite.threads);
        own->appetite.room = (int)greatest(own->appetite.room, appetite.room);
    }
    return groups;
}

/* Scripts share the card evenly with those of other threads. Teams of one block need no cooperative launch. */
static Status launch_group(const Round *round, const Group *group, Resumption resumption, Log *log) {
    Gpu *gpu = round->gpu;
    const Appetite *appetite = &group->appetite;
    if (resumption == SEARCH_DONE ? !group->searches : !appetite->blocks)
        return OK;
    int members = gpu->members, scripts = group->end - group->first, resumed = resumption;
    const Occupancy team = members > 1 ? appetite->module->shared : appetite->module->alone;
    int share = team.resident / (int)greatest(least(members, (int64_t)HARDWARE_QUEUES * round->count), scripts);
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

static Status take_turns(const Round *round, int leg, Resumption resumption, int turns, Log *log) {
    Group *group = round->group;
    if (resumption != SEARCH_DONE) {
        turns--;
        for (int g = 0, groups = find_groups(round, leg, DUTY_OPENER, group); g < groups; g++)
            TRY(launch_group(round, &group[g], resumption, log));
    }
    if (!turns)
        return OK;
    int groups = find_groups(round, leg, DUTY_SEARCH, group);
    groups += find_groups(round, leg, DUTY_SEQUEL, group + groups);
    while (turns--)
        for (int g = 0; g < groups; g++)
            TRY(launch_group(round, &group[g], SEARCH_DONE, log));
    return OK;
}

Status round_take_turns(const Round *round, Resumption resumption, int turns, Log *log) {
    return take_turns(round, 0, resumption, turns, log);
}

/* Cohorts go on for many ages in a round, but a few of them do not hold up the rest of a batch. */
Status round_launch(const Round *round, Log *log) {
    int64_t searches = 0, ages = 0, legs = 0;
    bool waiting = true; /* all of them, for a search */
    for (Request *const *request = round->request; request < round->request + round->count; request++) {
        searches = greatest(searches, (*request)->searches);
        waiting &= (*request)->at_search;
        ages += (*request)->ages;
        legs = greatest(legs, (*request)->legs);
    }
    searches = greatest(searches, tasks_for(ages, round->count));
    TRY(take_turns(round, 0, waiting ? SEARCH_DONE : NOTHING_DONE, (int)searches + !waiting, log));
    for (int leg = 1; leg < legs; leg++)
        TRY(take_turns(round, leg, RUNG_DONE, 1 + SEARCHES_A_RUNG, log));
    return OK;
}
