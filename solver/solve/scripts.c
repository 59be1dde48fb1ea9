#include "solver/solve/scripts.h"

#include "solver/base/host.h"

#include <string.h>

static const double RUN_SECONDS = 0.1;

static bool is_plain_pass(int code) {
    return code < DO_DOOM || is_product(code) || code == DO_MIX || code == DO_WEIGH || code == DO_SCATTER ||
           code == DO_OPERAND || code == DO_FORECAST;
}

void script_extend(Script *script, Routine routine) {
    const int first = script->start[script->routines - 1], end = script->start[script->routines];
    Operation *added = memcpy(script->operation + end, routine.operation, (size_t)routine.count * sizeof *added);
    for (int i = end == first; i < routine.count; i++)
        added[i - 1].runs_on =
            !added[i - 1].measured && is_plain_pass(added[i - 1].code) && is_plain_pass(added[i].code);
    script->start[script->routines] += (uint8_t)routine.count;
}

void script_add(Script *script, Routine routine, int repeats) {
    if (!repeats)
        return;
    script->start[script->routines + 1] = script->start[script->routines];
    script->repeats[script->routines++] = repeats;
    script_extend(script, routine);
}

void script_begin(Script *script, Workspace *work, const Backend *backend) {
    script->budget = RUN_SECONDS * backend->pace;
    script->steps_a_run = backend->steps_a_run;
    script_open(script, work);
}

Status script_resume(Script *script, Workspace *work, Backend *backend, Monitor *monitor) {
    if (script->state == SCRIPT_DONE)
        return OK;
    double start = host_seconds();
    script->state = SCRIPT_RUNNING;
    script->spent = 0;
    TRY(backend->operations->run(backend, work, script));
    if (script->state != SCRIPT_DONE && script_operation(script).code == DO_MAXIMISE && work->search.first) {
        double seconds = host_seconds() - start, *left = &monitor->progress.seconds_left;
        *left =
            fmax(seconds * (double)(search_extent(work) - work->search.first) / (double)script->slice, *left - seconds);
    }
    return OK;
}

Status script_run(Script *script, Workspace *work, Backend *backend, Monitor *monitor) {
    script_begin(script, work, backend);
    for (;;) {
        TRY(script_resume(script, work, backend, monitor));
        if (script->state == SCRIPT_DONE)
            return OK;
        TRY(monitor_poll(monitor));
    }
}
