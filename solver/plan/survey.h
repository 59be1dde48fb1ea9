/* What an expression does on the grids themselves, found by evaluating it at every point of the variables it uses. */
#ifndef BELLMAN_SURVEY_H
#define BELLMAN_SURVEY_H

#include "solver/expr/environment.h"
#include "solver/plan/interval.h"

typedef struct {
    Interval range;
    double least_step, greatest_step; /* between neighbours along the variable asked for */
} Survey;

Status survey_node(Environment *environment, int node, int variable, Survey *survey);
/* The same where only the signs of the steps matter, and the range may be too wide. It can skip most of the points. */
Status survey_direction(Environment *environment, int node, int variable, Survey *survey);

#endif
