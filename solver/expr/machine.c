#include "solver/expr/machine.h"

#include "solver/cpu/isa.h"

Status machine_create(Machine **machines, int count, Arena *arena, const Program *program, Log *log) {
    NEW(arena, *machines, count, log);
    for (Machine *machine = *machines; machine < *machines + count; machine++) {
        *machine = (Machine){.program = program, .isa = isa_best()};
        NEW(arena, machine->slot, (int64_t)program->slots * LANES, log);
        NEW(arena, machine->at, VARIABLES, log);
        for (const Step *step = program->step; step < program->step + program->steps; step++)
            for (int i = 0; i < LANES && (step->op == STEP_CONSTANT || step->op == STEP_LITERAL); i++)
                machine->slot[(int64_t)step->slot * LANES + i] = program->constant[step->index];
    }
    return OK;
}

static double *result_of(const Machine *machine, int step) {
    return machine->slot + (int64_t)machine->program->step[step].slot * LANES;
}

const double *machine_run(Machine *machine, int n) {
    machine->isa->steps(machine, 0, machine->program->steps, n);
    return result_of(machine, machine->program->result);
}

void machine_state(Machine *machine, int n) {
    machine->lane = NULL;
    machine->isa->steps(machine, 0, machine->program->carry, n);
}

void machine_carry(Machine *machine, const int32_t *lane, int n) {
    machine->lane = lane;
    machine->isa->steps(machine, machine->program->carry, machine->program->action, n);
}

/* With one action, neighbouring states tend to be infeasible together, and NULL says that they all are. */
const double *machine_action(Machine *machine, int n) {
    const Program *program = machine->program;
    int from = program->action;
    if (machine->one_action && program->guard >= from) {
        machine->isa->steps(machine, from, program->guard + 1, n);
        from = program->guard + 1;
        const double *feasible = result_of(machine, program->guard);
        int i = n - 1;
        while (i >= 0 && feasible[i] == 0)
            i--;
        if (i < 0)
            return NULL;
    }
    machine->isa->steps(machine, from, program->steps, n);
    return result_of(machine, program->result);
}
