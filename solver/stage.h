/* Puts one period's problem on the back end, and runs its searches. */
#ifndef BELLMAN_STAGE_H
#define BELLMAN_STAGE_H

#include "solver/engine.h"

/* Lays out `engine->job` for the instance. Keeps the last solution if the sizes are the same. */
Status stage_allocate(Engine *engine);
/* Compiles the reward, tries the proof and binds both, for the instance's present period. */
Status stage_prepare(Engine *engine);
/* Takes every stride[x]-th point of state x. */
Status stage_set_level(Engine *engine, const int32_t *stride);

/* Gives `job` the shocks' matrices, for pushing mass forward or for expectations. */
Status stage_share_matrices(Engine *engine, Job *job, bool forward);

Status stage_run(Engine *engine, int operators);
/* A whole search, with other operators before and after it, in pieces short enough to cancel between.
 * `lost` is the number of states for SEARCH_LOST. */
Status stage_search(Engine *engine, Search search, double lost, int before, int after);
/* Rewards that one such search evaluates, roughly. */
double stage_search_work(const Engine *engine, Search search);

/* Makes the back end's V these values, so that DO_MEASURE takes their expectation. Uses up `values`. */
Status stage_put_values(Engine *engine, double *values);
void stage_swap(Engine *engine); /* w and spare */
/* Runs DO_VALUE, adds its counts to the solution, and gives the sum of the finite values. */
Status stage_finish(Engine *engine, double *sum);

/* The most by which rounding moves one step of the iteration, when values are no larger than `magnitude`. */
double stage_rounding(const Engine *engine, Search search, double magnitude);
Status stage_check_magnitude(Engine *engine, double magnitude);

/* An exact search for the instance, given what has been proved. */
Search exact_search(const Instance *instance, const Options *options, const Proof *proof);
/* Whether cheaper guesses precede it. */
bool search_is_guessed(const Instance *instance, const Options *options);

#endif
