/* The link that a solution's policy gives in one period. */
#ifndef BELLMAN_FOLLOWING_H
#define BELLMAN_FOLLOWING_H

#include "solver/solve/engine.h"
#include "solver/solve/links.h"

static inline bool has_lottery(const Plan *plan) { return plan->stages.stage[0].link == DO_AVERAGE; }

/* Puts the instance at period t and, if the plan has one, builds the lottery. The policy must be on the host. Agents
 * leave only with `exits`. `fixed` is as in LotterySource. */
Status following_find(Engine *engine, int t, bool exits, Uses fixed, Lottery *lottery);
/* The lottery before a state's options are mixed: it has a row for each. */
Status following_options(Engine *engine, int t, bool exits, Uses fixed, Lottery *lottery);
/* Gives the links what that found. */
Status following_load(Engine *engine, Links *links, int t, const Lottery *lottery);
/* In place of both: moves a mass on once, by forward links. Nobody enters. */
Status following_push(Engine *engine, Links *links, int t, const double *mass, double *moved);

#endif
