#include "gpu/kit.h"

#include <string.h>

enum { WORTH_A_CLIMBER = 2048 }; /* states */

static bool is_plain(const Workspace *work) {
    return !work->blas && !work->prices && !looks_ahead(work) && !has_controls(work) && !has_links(work);
}

/* A climber spares launches, which matter in a batch or a long ladder. It takes longer to compile than the others. */
Status kit_load(Kit *kit, Gpu *gpu, const Program *reward, const Workspace *work, Pause pause, Log *log) {
    const int64_t states = state_count(&work->shape);
    const bool climbs = work->search.guessed && is_plain(work) && (pause.submit || states >= WORTH_A_CLIMBER);
    Recipe recipe[MOST_RECIPES];
    const Module *module[MOST_RECIPES];
    int count = 0;
    if (climbs)
        recipe[count++] = (Recipe){KERNEL_CLIMBER, work, reward};
    recipe[count++] = (Recipe){KERNEL_SEARCH, work, reward};
    if (!work->solo.room && (!climbs || states > MOST_FOR_A_CLIMBER))
        recipe[count++] = (Recipe){KERNEL_RUNNER, work, NULL};
    if (climbs)
        recipe[count++] = (Recipe){KERNEL_BARE, work, NULL};
    TRY(device_modules(gpu, recipe, count, pause, module, log));
    kit->search = module[climbs];
    kit->climber = climbs ? module[0] : NULL, kit->bare = climbs ? module[count - 1] : NULL;
    return OK;
}

static Status find_runner(Kit *kit, Gpu *gpu, const Workspace *work, const Module **runner, Log *log) {
    const Recipe recipe = {KERNEL_RUNNER, work, NULL};
    const Variant variant = variant_of(recipe);
    const Module *found = kit->runner;
    if (memcmp(&variant, &kit->variant, sizeof variant) != 0)
        TRY(device_modules(gpu, &recipe, 1, (Pause){0}, &found, log));
    kit->variant = variant, *runner = kit->runner = found;
    return OK;
}

/* From its present routine on. */
static bool has_products(const Script *script, int routines) {
    bool any = false;
    for (int at = script->start[script->routine]; at < script->start[routines]; at++)
        any |= is_product(script->operation[at].code);
    return any;
}

Status kit_equip(Kit *kit, Gpu *gpu, Request *request, Log *log) {
    const Workspace *work = request->work;
    const Script *script = request->script;
    Appetite *first = request->appetite[0];
    const Module **opener = &first[DUTY_OPENER].module, **sequel = &first[DUTY_SEQUEL].module;
    const bool suits = kit->climber && is_plain(work), iterates = suits && script->rule == RULE_BELLMAN;
    const bool opens = iterates && (script->routine == OPEN || script->routine == CARRY);
    first[DUTY_SEARCH].module = kit->search;
    request->climbs = iterates && state_count(&work->shape) <= MOST_FOR_A_CLIMBER;
    request->bare = kit->bare;
    if (work->solo.room)
        *sequel = kit->search;
    else if (request->climbs)
        *sequel = kit->climber;
    else if (suits && !iterates && !has_products(script, script->routines))
        *sequel = kit->bare;
    else
        TRY(find_runner(kit, gpu, work, sequel, log));
    if (opens && has_products(script, script->routine + 1))
        return find_runner(kit, gpu, work, opener, log);
    *opener = opens ? kit->bare : request->climbs ? NULL : *sequel;
    return OK;
}
