#include "solver/expr/schedule.h"

enum { SHORTEST_BRANCH = 3 }; /* that is worth a look at its condition */

static const Branch ALWAYS = {NO_NODE, 0};

/* Reuses registers, so that a long expression stays in the first-level cache. What outlives one run keeps its own. */
static Status assign_slots(Program *program, Arena *scratch, Log *log) {
    int *last_use, *vacant, vacancies = 0;
    NEW(scratch, last_use, program->steps, log);
    NEW(scratch, vacant, program->steps, log);
    for (int s = 0; s < program->steps; s++)
        for (int k = 0; k < 3 && program->step[s].operand[k] != NO_NODE; k++)
            last_use[program->step[s].operand[k]] =
                s >= program->draw && program->step[s].operand[k] < program->draw ? NO_NODE : s;
    for (int k = 0; k < program->outputs; k++)
        last_use[program->output[k]] = NO_NODE;
    for (int s = 0; s < program->steps; s++) {
        Step *step = &program->step[s];
        bool constant = step->op == STEP_CONSTANT || step->op == STEP_LITERAL;
        step->slot = constant || !vacancies ? program->slots++ : vacant[--vacancies];
        if (constant || step->op == STEP_CARRY || s == program->result)
            last_use[s] = NO_NODE;
        for (int k = 0; k < 3 && step->operand[k] != NO_NODE && step->op != STEP_CARRY; k++)
            if (last_use[step->operand[k]] == s) {
                vacant[vacancies++] = program->step[step->operand[k]].slot;
                last_use[step->operand[k]] = NO_NODE;
            }
    }
    return OK;
}

/* Where a step needs its operand k. The condition must be known by the time that the operand is worked out. */
static Branch branch_of_use(const Step *user, int k) {
    int operand = user->operand[k];
    if (user->branch.condition != NO_NODE && user->branch.condition < operand)
        return user->branch;
    return user->op == OP_IF && k && user->operand[0] < operand ? (Branch){user->operand[0], k == 1} : ALWAYS;
}

/* A penalty, say, is not worked out for a block of feasible points. A branch ends at a carry, where lanes change. */
static Status find_branches(Program *program, Arena *scratch, Log *log) {
    bool *used;
    int(*length)[2];
    NEW(scratch, used, program->steps, log);
    NEW(scratch, length, program->steps, log);
    used[program->result] = true;
    for (int k = 0; k < program->outputs; k++)
        used[program->output[k]] = true;
    for (int s = program->steps - 1; s >= 0; s--) {
        Step *user = &program->step[s];
        user->branch = s < program->action && s >= program->carry ? ALWAYS : user->branch;
        if (user->branch.condition != NO_NODE)
            length[user->branch.condition][user->branch.holds] += user->op != STEP_CONSTANT && user->op != STEP_LITERAL;
        for (int k = 0; k < 3 && user->operand[k] != NO_NODE; k++) {
            bool guards = s == program->result && program->guard != NO_NODE; /* the caller may stop there itself */
            Branch use = guards ? ALWAYS : branch_of_use(user, k), *branch = &program->step[user->operand[k]].branch;
            *branch = !used[user->operand[k]] || same_branch(*branch, use) ? use : ALWAYS;
            used[user->operand[k]] = true;
        }
    }
    for (Step *step = program->step; step < program->step + program->steps; step++)
        if (step->branch.condition != NO_NODE &&
            (length[step->branch.condition][step->branch.holds] < SHORTEST_BRANCH || step->op == STEP_CONSTANT ||
             step->op == STEP_LITERAL))
            step->branch = ALWAYS;
    return OK;
}

Status schedule_steps(Program *program, Arena *scratch, Log *log) {
    TRY(find_branches(program, scratch, log));
    return assign_slots(program, scratch, log);
}
