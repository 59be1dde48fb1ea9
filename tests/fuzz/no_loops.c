/* A shelf surveys what it keeps by the interpreter's loops. No fuzzed instance has one, so they need not be linked. */
#include "solver/expr/interpreter.h"

#include <stdlib.h>

const StepLoops *step_loops(void) { abort(); }
