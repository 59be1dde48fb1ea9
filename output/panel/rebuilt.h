/* The model of a result, built again from its config. */
#ifndef BELLMAN_REBUILT_H
#define BELLMAN_REBUILT_H

#include "config/config.h"
#include "output/view/space.h"
#include "solver/plan/plan.h"

/* Start from {0}. It must then stay where it is. */
typedef struct {
    Config *config;
    Model model;
    Plan plan;
    Instance instance;
    Environment environment;
    int variable[MAX_RANK]; /* of each axis of the space, from its first shock on */
} Rebuilt;

/* Does nothing the second time. Call rebuilt_free whatever the status. */
Status rebuild(Rebuilt *rebuilt, Reader *reader, const Space *space);
void rebuilt_free(Rebuilt *rebuilt);

#endif
