/* What the CPU's interpreter needs beyond a program's steps: their instructions, and which it may pass over. */
#ifndef BELLMAN_EXPR_SCHEDULE_H
#define BELLMAN_EXPR_SCHEDULE_H

#include "solver/expr/program.h"

Status schedule_steps(Program *program, Arena *scratch, Log *log);

#endif
