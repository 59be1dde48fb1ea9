/* Hands the whole solve of a small model to a back end that can take it alone: see Solo. */
#ifndef BELLMAN_SOLO_H
#define BELLMAN_SOLO_H

#include "solver/solve/continuous/settling.h"

bool solo_suits(const Settling *job);
/* From `now` if it has `started`, and otherwise cold. If the back end gets near the answer that becomes `now`, which
 * has then started, and may have settled. */
Status solo_settle(Settling *job, bool *started);

#endif
