#include "solver/expr/schedule.h"

enum { SHORTEST_BRANCH = 3 }; /* that is worth a look at its condition */

static const Branch ALWAYS = {NO_NODE, 0};

static bool is_constant(const Step *step) { return step->op == STEP_CONSTANT || step->op == STEP_LITERAL; }

static int stage_of(const Program *program, int s) {
    return (s >= program->carry) + (s >= program->action) + (s > program->guard) + (s >= program->draw) +
           (s >= program->future);
}

/* Of a step whose operand k is `first`; 0 if they make none. */
static int pair_of(const Step *first, const Step *second, int k) {
    enum { OP_TAKEN_FROM = -1 };
    int then = second->op == OP_SUB && k ? OP_TAKEN_FROM : second->op;
#define MATCH(a, b)                                                                                                    \
    if (first->op == OP_##a && then == OP_##b)                                                                         \
        return PAIR_##a##_##b;
    PAIRS(MATCH)
    return 0;
}

/* Gives each instruction its operands, as steps. */
static Status join_pairs(Program *program, Arena *scratch, Log *log) {
    int *uses;
    NEW(scratch, uses, program->steps, log);
    NEW(scratch, program->instruction, program->steps, log);
    uses[program->result] = 2;
    for (int k = 0; k < program->outputs; k++)
        uses[program->output[k]] = 2;
    for (const Step *step = program->step; step < program->step + program->steps; step++)
        for (int k = 0; k < 3 && step->operand[k] != NO_NODE; k++)
            uses[step->operand[k]]++;
    for (int s = 0; s < program->steps; s++) {
        const Step *step = &program->step[s];
        const int *x = step->operand;
        Instruction *own = &program->instruction[s];
        *own = (Instruction){step->op, is_constant(step) ? ~0U : step->idle, .in = {x[0], x[1], x[2]}};
        for (int k = 0; k < 2 && x[1] != NO_NODE && own->op == step->op; k++) {
            Instruction *first = &program->instruction[x[k]];
            const Step *earlier = &program->step[x[k]];
            int pair = pair_of(earlier, step, k);
            if (!pair || uses[x[k]] > 1 || first->op != earlier->op || stage_of(program, x[k]) != stage_of(program, s))
                continue;
            *own = (Instruction){pair, step->idle, .in = {first->in[0], first->in[first->in[1] != NO_NODE], x[!k]}};
            *first = (Instruction){first->op, ~0U, .in = {NO_NODE, NO_NODE, NO_NODE}};
        }
    }
    return OK;
}

/* Reuses registers, so that a long expression stays in the first-level cache. What outlives one run keeps its own. */
static Status assign_slots(Program *program, Arena *scratch, Log *log) {
    int *last_use, *vacant, vacancies = 0;
    NEW(scratch, last_use, program->steps, log);
    NEW(scratch, vacant, program->steps, log);
    for (int s = 0; s < program->steps; s++)
        for (const int *in = program->instruction[s].in, *end = in + 3; in < end && *in != NO_NODE; in++)
            last_use[*in] = s >= program->draw && *in < program->draw ? NO_NODE : s;
    for (int k = 0; k < program->outputs; k++)
        last_use[program->output[k]] = NO_NODE;
    for (int s = 0; s < program->steps; s++) {
        Step *step = &program->step[s];
        const int *in = program->instruction[s].in;
        bool constant = is_constant(step);
        if (!constant && program->instruction[s].idle == ~0U)
            continue;
        step->slot = constant || !vacancies ? program->slots++ : vacant[--vacancies];
        if (constant || step->op == STEP_CARRY || s == program->result)
            last_use[s] = NO_NODE;
        for (int k = 0; k < 3 && in[k] != NO_NODE && step->op != STEP_CARRY; k++)
            if (last_use[in[k]] == s) {
                vacant[vacancies++] = program->step[in[k]].slot;
                last_use[in[k]] = NO_NODE;
            }
    }
    return OK;
}

/* Turns the operands into places. The constants' blocks are spread over the sets of the cache. */
static void place_operands(Program *program) {
    for (int s = 0; s < program->steps; s++) {
        Instruction *own = &program->instruction[s];
        bool in_blocks = own->op > BEFORE_PAIRS ||
                         (own->op < STEP_CONSTANT && own->op != OP_BELOW && own->op != OP_SHARE && own->op != OP_POW);
        own->out = program->step[s].slot * LANES;
        for (int k = 0; k < 3; k++) {
            const Step *from = &program->step[own->in[k] == NO_NODE ? s : own->in[k]];
            bool repeats = in_blocks && is_constant(from);
            own->in[k] = from->slot * LANES + (repeats ? from->slot / 4 * LANE_BLOCK % LANES : 0);
            own->stride[k] = repeats ? 0 : LANE_BLOCK;
        }
    }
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
            length[user->branch.condition][user->branch.holds] += !is_constant(user);
        for (int k = 0; k < 3 && user->operand[k] != NO_NODE; k++) {
            bool guards = s == program->result && program->guard != NO_NODE; /* the caller may stop there itself */
            Branch use = guards ? ALWAYS : branch_of_use(user, k), *branch = &program->step[user->operand[k]].branch;
            *branch = !used[user->operand[k]] || same_branch(*branch, use) ? use : ALWAYS;
            used[user->operand[k]] = true;
        }
    }
    for (Step *step = program->step; step < program->step + program->steps; step++)
        if (step->branch.condition != NO_NODE &&
            (length[step->branch.condition][step->branch.holds] < SHORTEST_BRANCH || is_constant(step)))
            step->branch = ALWAYS;
    return OK;
}

Status schedule_steps(Program *program, Arena *scratch, Log *log) {
    TRY(find_branches(program, scratch, log));
    TRY(join_pairs(program, scratch, log));
    TRY(assign_slots(program, scratch, log));
    place_operands(program);
    return OK;
}
