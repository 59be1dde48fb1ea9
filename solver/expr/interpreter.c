#include "solver/expr/interpreter.h"

#include "solver/base/isa.h"

#include <string.h>

FOR_EACH_ISA(StepLoops, STEP_LOOPS);

const StepLoops *step_loops(void) { return STEP_LOOPS[isa_best()]; }

Status interpreter_create_over(Interpreter **interpreters, int count, Arena *arena, const Program *program, Uses over,
                               Log *log) {
    for (const Lookup *table = program->table; table < program->table + program->tables; table++)
        over |= table->uses;
    NEW(arena, *interpreters, count, log);
    for (Interpreter *interpreter = *interpreters; interpreter < *interpreters + count; interpreter++) {
        *interpreter = (Interpreter){.loops = step_loops()};
        NEW(arena, interpreter->slot, (int64_t)program->slots * LANES, log);
        NEW_ROOM(arena, interpreter->at, VARIABLES, log);
        for (Uses left = over & USES_VARIABLES; left; left &= left - 1)
            memset(interpreter->at[__builtin_ctzll(left)], 0, sizeof *interpreter->at);
    }
    return OK;
}

Status interpreter_create(Interpreter **interpreters, int count, Arena *arena, const Program *program, Log *log) {
    return interpreter_create_over(interpreters, count, arena, program, USES_VARIABLES, log);
}

/* Most are as they were, and then stay in the cache of the thread that reads them. */
static void set_constant(double *slot, double x) {
    for (int i = *slot == x && signbit(*slot) == signbit(x) ? LANES : 0; i < LANES; i++)
        slot[i] = x;
}

void interpreter_set(Interpreter *interpreters, int count, const Closure *closure) {
    const Program *program = closure->program;
    for (Interpreter *interpreter = interpreters; interpreter < interpreters + count; interpreter++) {
        interpreter->closure = closure;
        for (const Step *step = program->step; step < program->step + program->steps; step++)
            if (step->op == STEP_CONSTANT || step->op == STEP_LITERAL)
                set_constant(interpreter->slot + (int64_t)step->slot * LANES, closure->constant[step->index]);
    }
}

static double *result_of(const Interpreter *interpreter, int step) {
    return interpreter->slot + (int64_t)interpreter->closure->program->step[step].slot * LANES;
}

const double *interpreter_run(Interpreter *interpreter, int n) {
    interpreter->loops->steps(interpreter, 0, interpreter->closure->program->steps, n);
    return result_of(interpreter, interpreter->closure->program->result);
}

void interpreter_state(Interpreter *interpreter, int n) {
    interpreter->lane = NULL;
    interpreter->loops->steps(interpreter, 0, interpreter->closure->program->carry, n);
}

void interpreter_carry(Interpreter *interpreter, const int32_t *lane, int n) {
    interpreter->lane = lane;
    interpreter->loops->steps(interpreter, interpreter->closure->program->carry, interpreter->closure->program->action,
                              n);
}

const double *interpreter_action(Interpreter *interpreter, int n, bool may_stop) {
    const Program *program = interpreter->closure->program;
    int from = program->action;
    if (may_stop && program->guard >= from) {
        interpreter->loops->steps(interpreter, from, program->guard + 1, n);
        from = program->guard + 1;
        const double *feasible = result_of(interpreter, program->guard);
        int i = n - 1;
        while (i >= 0 && feasible[i] == 0)
            i--;
        if (i < 0)
            return NULL;
    }
    interpreter->loops->steps(interpreter, from, program->draw, n);
    return result_of(interpreter, program->result);
}

void interpreter_action_for(Interpreter *interpreter, int n, int first, int end) {
    const Program *program = interpreter->closure->program;
    const int *output = program->output + program->section[interpreter->section].first;
    int last = 0;
    for (int k = first; k < end; k++)
        last = output[k] > last ? output[k] : last;
    interpreter->loops->steps(interpreter, program->action, last + 1, n);
}

void interpreter_draw(Interpreter *interpreter, int n) {
    const Program *program = interpreter->closure->program;
    interpreter->loops->steps(interpreter, program->draw, program->future, n);
}

void interpreter_future(Interpreter *interpreter, int n) {
    const Program *program = interpreter->closure->program;
    interpreter->loops->steps(interpreter, program->future, program->steps, n);
}

void interpreter_outputs(const Interpreter *interpreter, const double **output) {
    const Program *program = interpreter->closure->program;
    for (int k = program->section[interpreter->section].first; k < program_section_end(program, interpreter->section);
         k++)
        *output++ = result_of(interpreter, program->output[k]);
}
