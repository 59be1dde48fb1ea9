#include "solver/expr/program.h"

#include "solver/expr/lattice.h"
#include "solver/kernel/functions.h"

enum { MOST_HOISTED = 32, LARGEST_JOINT_TABLE = 1 << 20, STEPS_A_NODE = 12 };

typedef struct {
    bool needed, costly, hoisted;
    bool strict;   /* a condition depends on it */
    bool guards;   /* feasibility depends on it */
    bool positive; /* wherever the choice is feasible */
    bool carried;  /* a term of the state that a term of the action reads */
    int step;
} Mark;

typedef struct {
    Program *program;
    const Instance *instance;
    const Node *node;
    Mark *mark;
    int nodes;
    Compilation how;
} Compiler;

static bool is_scalar(const Node *node) { return !(node->uses & USES_POINT); }

static bool is_action_term(const Compiler *compiler, const Node *node) {
    return compiler->how == COMPILE_SEARCH && node->uses & USES_ACTION;
}

static bool tests_operand(Op op, int k) {
    return op_is_comparison(op) || op == OP_NOT || op == OP_AND || op == OP_OR || op == OP_FLOOR || (op == OP_IF && !k);
}

static bool fits_table(const Compiler *compiler, const Node *node) {
    Uses uses = node->uses & USES_POINT;
    if (compiler->how == COMPILE_PLAIN || uses & USES_EXPECTATION)
        return false;
    return !(uses & (uses - 1)) || (!(uses & (USES_AXES(STATE) | USES_AXES(NEXT))) &&
                                    instance_points(compiler->instance, uses) <= LARGEST_JOINT_TABLE);
}

static void mark_costly(Compiler *compiler) {
    for (int i = 0; i < compiler->nodes; i++) {
        const Node *node = &compiler->node[i];
        Op op = node->op;
        bool costly = op == OP_EXP || op == OP_LOG || op == OP_SQRT || op == OP_DIV || op == OP_POW || op == OP_CRRA;
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            costly |= compiler->mark[node->operand[k]].costly;
        compiler->mark[i].costly = costly && !is_scalar(node);
    }
}

/* Finds `c > 0` among the first few conditions that must all hold. */
static void mark_positive(Compiler *compiler, int condition, int depth) {
    const Node *node = &compiler->node[condition];
    for (int k = 0; k < 2 && node->op == OP_AND && depth < 4; k++)
        mark_positive(compiler, node->operand[k], depth + 1);
    if (node->op != OP_GT && node->op != OP_LT)
        return;
    const Node *limit = &compiler->node[node->operand[node->op == OP_GT]];
    if (limit->op == OP_NUMBER && limit->number >= 0)
        compiler->mark[node->operand[node->op == OP_LT]].positive = true;
}

/* Walks down from the roots, stopping at numbers and at the terms that become tables. Returns how many it met. */
static int mark_needed(Compiler *compiler) {
    int needed = 0, hoisted = 0;
    for (int i = compiler->nodes - 1; i >= 0; i--) {
        const Node *node = &compiler->node[i];
        Mark *mark = &compiler->mark[i];
        needed += mark->needed;
        if (!mark->needed || is_scalar(node) || !op_is_pure(node->op))
            continue;
        mark->hoisted = mark->costly && hoisted < MOST_HOISTED && fits_table(compiler, node);
        hoisted += mark->hoisted;
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE && !mark->hoisted; k++) {
            Mark *operand = &compiler->mark[node->operand[k]];
            operand->needed = true;
            operand->strict |= mark->strict || tests_operand(node->op, k);
            operand->guards |= mark->guards;
            operand->carried |= is_action_term(compiler, node);
        }
    }
    return needed;
}

static int emit(Program *program, int op, int a, int b, int c, int index) {
    program->step[program->steps] = (Step){op, {a, b, c}, index, 0};
    return program->steps++;
}

static int emit_unary(Program *program, int op, int a, int index) {
    return emit(program, op, a, NO_NODE, NO_NODE, index);
}
static int emit_binary(Program *program, int op, int a, int b) { return emit(program, op, a, b, NO_NODE, 0); }

static int emit_number(Program *program, int op, double number) {
    program->constant[program->constants] = number;
    return emit_unary(program, op, NO_NODE, program->constants++);
}

static int emit_table(Program *program, const Instance *instance, Uses uses, const double *values) {
    program->table[program->tables] = (Table){uses, (int64_t)instance_points(instance, uses), values};
    return emit_unary(program, STEP_TABLE, NO_NODE, program->tables++);
}

static bool is_half_power(double exponent) {
    return fabs(2 * exponent) <= MOST_HALVES && 2 * exponent == floor(2 * exponent);
}

static int emit_exp_log(Program *program, int base, int exponent) {
    int logarithm = emit_unary(program, STEP_VECTOR_LOG, base, 0);
    return emit_unary(program, STEP_VECTOR_EXP, emit_binary(program, OP_MUL, exponent, logarithm), 0);
}

/* Under a condition, only the powers that one correctly rounded operation gives. */
static int emit_power(Program *program, int base, int exponent, double value, bool strict) {
    bool one_rounding = value == 2 || value == 1 || value == 0.5 || value == 0 || value == -1;
    if (strict ? one_rounding : is_half_power(value)) {
        if (value != floor(value)) /* the root of -0 is -0, and its reciprocal would be -inf */
            base = emit_binary(program, OP_ADD, base, emit_number(program, STEP_LITERAL, 0));
        return emit_unary(program, strict ? STEP_HALF_POWER : STEP_LOOSE_POWER, base, (int)(2 * value));
    }
    if (strict || !(value != floor(value)))
        return emit_binary(program, OP_POW, base, exponent);
    return emit_exp_log(program, base, exponent);
}

static int emit_utility(Program *program, int c, bool positive, double gamma) {
    bool logarithmic = is_log_utility(gamma);
    int scale = logarithmic ? NO_NODE : emit_number(program, STEP_CONSTANT, 1 / (1 - gamma));
    int halves = is_half_power(1 - gamma) ? (int)(2 * (1 - gamma)) : 0;
    if (halves && positive)
        return emit_binary(program, OP_MUL, emit_unary(program, STEP_LOOSE_POWER, c, halves), scale);
    if (halves)
        return emit(program, STEP_UTILITY, c, scale, NO_NODE, halves);
    int size = positive ? c : emit_unary(program, OP_ABS, c, 0), utility;
    if (logarithmic) {
        utility = emit_unary(program, STEP_VECTOR_LOG, size, 0);
    } else {
        int power = emit_exp_log(program, size, emit_number(program, STEP_CONSTANT, 1 - gamma));
        utility = emit_binary(program, OP_MUL, power, scale);
    }
    if (positive)
        return utility;
    int negative = emit_binary(program, OP_LT, c, emit_number(program, STEP_LITERAL, 0));
    return emit(program, OP_IF, negative, emit_number(program, STEP_LITERAL, -INFINITY), utility, 0);
}

static int emit_function(const Compiler *compiler, int i) {
    const Node *node = &compiler->node[i];
    Program *program = compiler->program;
    int operand[3];
    for (int k = 0; k < 3; k++)
        operand[k] = node->operand[k] == NO_NODE ? NO_NODE : compiler->mark[node->operand[k]].step;
    bool strict = compiler->mark[i].strict;
    if ((node->op == OP_POW || node->op == OP_CRRA) && is_scalar(&compiler->node[node->operand[1]])) {
        double number = compiler->instance->scalar[node->operand[1]];
        if (node->op == OP_POW)
            return emit_power(program, operand[0], operand[1], number, strict);
        if (!strict && isfinite(number))
            return emit_utility(program, operand[0], compiler->mark[node->operand[0]].positive, number);
    }
    if (!strict && (node->op == OP_LOG || node->op == OP_EXP))
        return emit_unary(program, node->op == OP_LOG ? STEP_VECTOR_LOG : STEP_VECTOR_EXP, operand[0], 0);
    return emit(program, (int)node->op, operand[0], operand[1], operand[2], 0);
}

/* The search, the proof and the definitions tend to hoist the same terms, so the instance keeps them. */
static Status tabulate_term(const Instance *instance, Pool *pool, int i) {
    Uses uses = instance->model->graph.node[i].uses;
    Term *term = &instance->term[i];
    if (term->values && (term->period == instance->period || !(uses & USES_PERIOD)))
        return OK;
    if (!term->values)
        NEW(instance->term_arena, term->values, instance_points(instance, uses), instance->log);
    term->period = instance->period;
    return lattice_tabulate(instance, pool, i, uses, COMPILE_PLAIN, term->values);
}

static Status emit_node(const Compiler *compiler, Pool *pool, int i) {
    const Instance *instance = compiler->instance;
    const Node *node = &compiler->node[i];
    Mark *mark = &compiler->mark[i];
    Uses uses = node->uses & USES_POINT;
    if (is_scalar(node)) {
        mark->step =
            emit_number(compiler->program, node->op == OP_NUMBER ? STEP_LITERAL : STEP_CONSTANT, instance->scalar[i]);
    } else if (node->op == OP_VARIABLE) {
        mark->step = emit_table(compiler->program, instance, uses, instance->grid[node->index]);
    } else if (node->op == OP_EXPECT) {
        mark->step = emit_unary(compiler->program, STEP_EXPECTATION, NO_NODE, i);
    } else if (mark->hoisted) {
        TRY(tabulate_term(instance, pool, i));
        mark->step = emit_table(compiler->program, instance, uses, instance->term[i].values);
    } else {
        mark->step = emit_function(compiler, i);
    }
    return OK;
}

/* Feasibility comes first among the terms of the action, so that a back end can stop there. */
static Status emit_nodes(const Compiler *compiler, Pool *pool) {
    Program *program = compiler->program;
    Mark *mark = compiler->mark;
    for (int i = 0; i < compiler->nodes; i++)
        if (mark[i].needed && !is_action_term(compiler, &compiler->node[i]))
            TRY(emit_node(compiler, pool, i));
    program->carry = program->steps;
    for (int i = 0; i < compiler->nodes; i++)
        if (mark[i].carried && !is_scalar(&compiler->node[i]) && !is_action_term(compiler, &compiler->node[i]))
            mark[i].step = emit_unary(program, STEP_CARRY, mark[i].step, 0);
    program->action = program->steps;
    for (int guards = 1; guards >= 0; guards--)
        for (int i = 0; i < compiler->nodes; i++)
            if (mark[i].needed && mark[i].guards == guards && is_action_term(compiler, &compiler->node[i]))
                TRY(emit_node(compiler, pool, i));
    return OK;
}

/* Reuses registers, so that a long expression stays in the first-level cache. What outlives one run keeps its own. */
static Status assign_slots(Program *program, Arena *scratch, Log *log) {
    int *last_use, *vacant, vacancies = 0;
    NEW(scratch, last_use, program->steps, log);
    NEW(scratch, vacant, program->steps, log);
    for (int s = 0; s < program->steps; s++)
        for (int k = 0; k < 3 && program->step[s].operand[k] != NO_NODE; k++)
            last_use[program->step[s].operand[k]] = s;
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

static Status compile(Compiler *compiler, Arena *arena, Arena *scratch, Pool *pool, int root, int feasible) {
    Program *program = compiler->program;
    Log *log = compiler->instance->log;
    bool split = compiler->how == COMPILE_SEARCH;
    NEW(scratch, compiler->mark, compiler->nodes, log);
    mark_costly(compiler);
    compiler->mark[root].needed = true;
    compiler->mark[root].carried = split;
    compiler->mark[root].strict = compiler->how <= COMPILE_EXACT;
    if (feasible != NO_NODE) {
        Mark *mark = &compiler->mark[feasible];
        mark->needed = mark->strict = mark->guards = true;
        mark->carried = split;
        mark_positive(compiler, feasible, 0);
    }
    int64_t needed = mark_needed(compiler) + 1;
    NEW(arena, program->step, STEPS_A_NODE * needed, log);
    NEW(arena, program->constant, STEPS_A_NODE / 2 * needed, log);
    NEW(arena, program->table, VARIABLES + MOST_HOISTED, log);
    TRY(emit_nodes(compiler, pool));
    program->result = compiler->mark[root].step;
    if (feasible != NO_NODE) {
        program->guard = compiler->mark[feasible].step;
        int never = emit_number(program, STEP_LITERAL, -INFINITY);
        program->result = emit(program, OP_IF, program->guard, program->result, never, 0);
    }
    return assign_slots(program, scratch, log);
}

Status program_compile(Program *program, Arena *arena, const Instance *instance, Pool *pool, int node, int feasible,
                       Compilation how) {
    *program = (Program){.guard = NO_NODE};
    for (int v = 0; v < VARIABLES; v++)
        program->size[v] = instance->size[v];
    Compiler compiler = {program, instance, instance->model->graph.node, NULL, (node > feasible ? node : feasible) + 1,
                         how};
    Arena scratch = {0};
    Status status = compile(&compiler, arena, &scratch, pool, node, feasible);
    arena_free(&scratch);
    return status;
}
