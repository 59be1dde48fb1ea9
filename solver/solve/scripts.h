/* Writing scripts, and seeing them through on a back end. */
#ifndef BELLMAN_SCRIPTS_H
#define BELLMAN_SCRIPTS_H

#include "solver/backend.h"
#include "solver/plan/stage.h"
#include "solver/solve/monitor.h"

/* Start from {0}. The routine runs `repeats` times under RULE_COUNT; if that is 0 it is left out. */
void script_add(Script *script, Routine routine, int repeats);
void script_extend(Script *script, Routine routine); /* its last routine */
/* Puts the script at its first operation. */
void script_begin(Script *script, Workspace *work, const Backend *backend);
/* One run, until the script is done or pauses. The monitor is told how long a search that is under way has left. */
Status script_resume(Script *script, Workspace *work, Backend *backend, Monitor *monitor);
/* From start to finish, polling the monitor at each pause. */
Status script_run(Script *script, Workspace *work, Backend *backend, Monitor *monitor);

#endif
