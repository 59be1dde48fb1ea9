#include "solver/expr/program.h"

#include "solver/expr/functions.h"
#include "solver/expr/schedule.h"

enum { LARGEST_JOINT_TABLE = 1 << 20, STEPS_A_NODE = 12 };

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
    const Environment *environment;
    const Node *node;
    Mark *mark;
    int nodes;
    Compilation how;
} Compiler;

static bool is_scalar(const Node *node) { return !(node->uses & USES_POINT); }

static bool is_action_term(const Compiler *compiler, const Node *node) {
    return compiler->how >= COMPILE_SEARCH && node->uses & (USES_ACTION | USES_AHEAD | USES_INPUTS);
}

static bool is_draw_term(const Compiler *compiler, const Node *node) {
    return compiler->how >= COMPILE_SEARCH && node->uses & (USES_AHEAD | USES_FUTURE);
}

static bool tests_operand(Op op, int k) {
    return op_is_comparison(op) || op == OP_NOT || op == OP_AND || op == OP_OR || op == OP_FLOOR || op == OP_ROUND ||
           op == OP_MOD || op == OP_ITEM || (op == OP_IF && !k);
}

/* The classes of an exponent. A smaller number is a power's count of halves. */
enum { WHOLE_POWER = MOST_HALVES + 1, OTHER_POWER, LOGARITHM };

static bool is_half_power(double exponent) {
    return fabs(2 * exponent) <= MOST_HALVES && 2 * exponent == floor(2 * exponent);
}

/* Under a condition, only the powers that one correctly rounded operation gives may be made cheaper. */
static int answer(const Environment *environment, Question question, int node) {
    double x = environment->scalar[node];
    switch (question) {
    case ASK_POWER: return is_half_power(x) ? (int)(2 * x) : x == floor(x) ? WHOLE_POWER : OTHER_POWER;
    case ASK_STRICT_POWER: return x == 2 || x == 1 || x == 0.5 || x == 0 || x == -1 ? (int)(2 * x) : WHOLE_POWER;
    case ASK_UTILITY:
        return !isfinite(x)           ? WHOLE_POWER
               : is_log_utility(x)    ? LOGARITHM
               : is_half_power(1 - x) ? (int)(2 * (1 - x))
                                      : OTHER_POWER;
    default: break;
    }
    Uses uses = environment->graph->node[node].uses;
    return environment_points(environment, uses) <=
           fmax(LARGEST_JOINT_TABLE, uses & USES_FORECAST ? 4 * environment_points(environment, USES_TODAY) : 0);
}

/* The only way in which the compiler may look at numbers. */
static int ask(const Compiler *compiler, Question question, int node) {
    Assumption assumption = {question, node, answer(compiler->environment, question, node)};
    compiler->program->assumption[compiler->program->assumptions++] = assumption;
    return assumption.answer;
}

bool program_suits(const Program *program, const Environment *environment) {
    for (const Assumption *made = program->assumption; made < program->assumption + program->assumptions; made++)
        if (answer(environment, made->question, made->node) != made->answer)
            return false;
    return true;
}

/* A joint table holds no state that may be thinned. With forecasts none is, so a price gets one of its own. */
static bool fits_table(const Compiler *compiler, int i) {
    Uses uses = compiler->node[i].uses & USES_POINT;
    if (compiler->how == COMPILE_PLAIN || uses & (USES_EXPECTATION | USES_INPUTS))
        return false;
    Uses barred = USES_AXES(STATE) | (compiler->node[i].uses & USES_FORECAST ? 0 : USES_AXES(NEXT));
    return !(uses & (uses - 1)) || (!(uses & barred) && ask(compiler, ASK_TABLE_FITS, i));
}

static void mark_costly(Compiler *compiler) {
    for (int i = 0; i < compiler->nodes; i++) {
        const Node *node = &compiler->node[i];
        Op op = node->op;
        bool priced = compiler->how == COMPILE_PRICED && node->uses & USES_FORECAST;
        bool costly =
            op_is_transcendental(op) || op == OP_SQRT || (op == OP_DIV && !priced) || op == OP_MOD || op_reads_list(op);
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            costly |= compiler->mark[node->operand[k]].costly &&
                      (!priced || compiler->node[node->operand[k]].uses & USES_FORECAST);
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
        mark->hoisted = mark->costly && hoisted < MOST_HOISTED && fits_table(compiler, i);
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
    program->step[program->steps] = (Step){op, {a, b, c}, .index = index, .branch = {NO_NODE, 0}};
    return program->steps++;
}

static int emit_unary(Program *program, int op, int a, int index) {
    return emit(program, op, a, NO_NODE, NO_NODE, index);
}
static int emit_binary(Program *program, int op, int a, int b) { return emit(program, op, a, b, NO_NODE, 0); }

static int emit_constant(Program *program, Constant constant) {
    program->constant[program->constants] = constant;
    int op = constant.derivation == CONSTANT_LITERAL ? STEP_LITERAL : STEP_CONSTANT;
    return emit_unary(program, op, NO_NODE, program->constants++);
}

static int emit_literal(Program *program, double number) {
    return emit_constant(program, (Constant){CONSTANT_LITERAL, NO_NODE, number});
}

static int emit_table(Program *program, int node, Uses uses) {
    program->table[program->tables] = (Lookup){node, uses};
    return emit_unary(program, STEP_TABLE, NO_NODE, program->tables++);
}

/* Nodes that read the same list share its table. */
static int list_table(const Compiler *compiler, int i) {
    Program *program = compiler->program;
    const Node *node = &compiler->node[i];
    for (int t = 0; t < program->tables; t++) {
        const Node *other = &compiler->node[program->table[t].node];
        if (!program->table[t].uses && other->op == node->op && other->index == node->index &&
            other->number == node->number)
            return t;
    }
    program->table[program->tables] = (Lookup){i, 0};
    return program->tables++;
}

static int emit_exp_log(Program *program, int base, int exponent) {
    int logarithm = emit_unary(program, STEP_VECTOR_LOG, base, 0);
    return emit_unary(program, STEP_VECTOR_EXP, emit_binary(program, OP_MUL, exponent, logarithm), 0);
}

static int emit_power(Program *program, int base, int exponent, int halves, bool strict) {
    if (halves == WHOLE_POWER)
        return emit_binary(program, OP_POW, base, exponent);
    if (halves == OTHER_POWER)
        return emit_exp_log(program, base, exponent);
    if (halves % 2) /* the root of -0 is -0, and its reciprocal would be -inf */
        base = emit_binary(program, OP_ADD, base, emit_literal(program, 0));
    return emit_unary(program, strict ? STEP_HALF_POWER : STEP_LOOSE_POWER, base, halves);
}

/* `gamma` is a node, and `halves` the class of 1 - gamma. */
static int emit_utility(Program *program, int c, bool positive, int gamma, int halves) {
    int scale = halves == LOGARITHM ? NO_NODE : emit_constant(program, (Constant){CONSTANT_OVER_ONE_MINUS, gamma, 0});
    if (halves <= MOST_HALVES && positive)
        return emit_binary(program, OP_MUL, emit_unary(program, STEP_LOOSE_POWER, c, halves), scale);
    if (halves <= MOST_HALVES)
        return emit(program, STEP_UTILITY, c, scale, NO_NODE, halves);
    int size = positive ? c : emit_unary(program, OP_ABS, c, 0), utility;
    if (halves == LOGARITHM) {
        utility = emit_unary(program, STEP_VECTOR_LOG, size, 0);
    } else {
        int power = emit_exp_log(program, size, emit_constant(program, (Constant){CONSTANT_ONE_MINUS, gamma, 0}));
        utility = emit_binary(program, OP_MUL, power, scale);
    }
    if (positive)
        return utility;
    int negative = emit_binary(program, OP_LT, c, emit_literal(program, 0));
    return emit(program, OP_IF, negative, emit_literal(program, -INFINITY), utility, 0);
}

static int emit_function(const Compiler *compiler, int i) {
    const Node *node = &compiler->node[i];
    Program *program = compiler->program;
    int operand[3], exponent = node->operand[1];
    for (int k = 0; k < 3; k++)
        operand[k] = node->operand[k] == NO_NODE ? NO_NODE : compiler->mark[node->operand[k]].step;
    bool strict = compiler->mark[i].strict;
    if (node->op == OP_POW && is_scalar(&compiler->node[exponent]))
        return emit_power(program, operand[0], operand[1],
                          ask(compiler, strict ? ASK_STRICT_POWER : ASK_POWER, exponent), strict);
    if (node->op == OP_CRRA && !strict && is_scalar(&compiler->node[exponent])) {
        int halves = ask(compiler, ASK_UTILITY, exponent);
        if (halves != WHOLE_POWER)
            return emit_utility(program, operand[0], compiler->mark[node->operand[0]].positive, exponent, halves);
    }
    if (!strict && (node->op == OP_LOG || node->op == OP_EXP))
        return emit_unary(program, node->op == OP_LOG ? STEP_VECTOR_LOG : STEP_VECTOR_EXP, operand[0], 0);
    return emit(program, (int)node->op, operand[0], operand[1], operand[2],
                op_reads_list(node->op) ? list_table(compiler, i) : 0);
}

static int emit_node(const Compiler *compiler, int i) {
    const Node *node = &compiler->node[i];
    if (node->op == OP_NUMBER)
        return emit_literal(compiler->program, node->number);
    if (is_scalar(node))
        return emit_constant(compiler->program, (Constant){CONSTANT_SAME, i, 0});
    if (node->op == OP_INPUT)
        return emit_unary(compiler->program, STEP_INPUT, NO_NODE, node->index);
    if (op_follows_policy(node->op))
        return emit_unary(compiler->program, STEP_EXPECTATION, NO_NODE, i);
    if (node->op == OP_VARIABLE || op_is_table(node->op) || compiler->mark[i].hoisted)
        return emit_table(compiler->program, i, node->uses & USES_POINT);
    return emit_function(compiler, i);
}

/* Feasibility comes first among the terms of the action, so that a back end can stop there. */
static void emit_nodes(const Compiler *compiler) {
    Program *program = compiler->program;
    Mark *mark = compiler->mark;
    for (int i = 0; i < compiler->nodes; i++)
        if (mark[i].needed && !is_action_term(compiler, &compiler->node[i]))
            mark[i].step = emit_node(compiler, i);
    program->carry = program->steps;
    for (int i = 0; i < compiler->nodes; i++)
        if (mark[i].carried && !is_scalar(&compiler->node[i]) && !is_action_term(compiler, &compiler->node[i]))
            mark[i].step = emit_unary(program, STEP_CARRY, mark[i].step, 0);
    program->action = program->steps;
    for (int guards = 1; guards >= 0; guards--)
        for (int i = 0; i < compiler->nodes; i++)
            if (mark[i].needed && mark[i].guards == guards && is_action_term(compiler, &compiler->node[i]) &&
                !is_draw_term(compiler, &compiler->node[i]))
                mark[i].step = emit_node(compiler, i);
    program->draw = program->steps;
    for (Uses future = 0; future <= USES_FUTURE; future += USES_FUTURE) {
        program->future = program->steps;
        for (int i = 0; i < compiler->nodes; i++)
            if (mark[i].needed && is_draw_term(compiler, &compiler->node[i]) &&
                (compiler->node[i].uses & USES_FUTURE) == future)
                mark[i].step = emit_node(compiler, i);
    }
}

int program_section_end(const Program *program, int section) {
    return section + 1 < program->sections ? program->section[section + 1].first : program->outputs;
}

static void mark_idle(Program *program, const Outputs *outputs) {
    program->sections = outputs->sections;
    for (int s = 0; s < program->steps; s++)
        program->step[s].idle = (1U << outputs->sections) - 1;
    for (int p = 0; p < outputs->sections; p++)
        program->section[p] = outputs->section[p];
    for (int p = 0; p < outputs->sections; p++)
        for (int k = outputs->section[p].first; k < program_section_end(program, p); k++)
            program->step[program->output[k]].idle &= ~(1U << p);
    for (int s = program->steps - 1; s >= 0; s--)
        for (int k = 0; k < 3 && program->step[s].operand[k] != NO_NODE; k++)
            program->step[program->step[s].operand[k]].idle &= program->step[s].idle;
}

static Hash fingerprint_of(const Program *program) {
    int parts[] = {program->carry, program->action, program->draw, program->future, program->guard, program->result};
    Hash hash = hash_bytes((Hash){0}, parts, sizeof parts);
    hash = hash_bytes(hash, program->output, (size_t)program->outputs * sizeof(int));
    hash = hash_bytes(hash, program->section, sizeof program->section);
    hash = hash_bytes(hash, program->step, (size_t)program->steps * sizeof(Step));
    for (int c = 0; c < program->constants; c++)
        hash = hash_bytes(hash, &program->constant[c].literal, sizeof(double));
    for (int t = 0; t < program->tables; t++)
        hash = hash_bytes(hash, &program->table[t].uses, sizeof(Uses));
    return hash;
}

/* The arrays are made in `scratch`, as long as they could be. */
static Status compile(Compiler *compiler, Arena *scratch, Goal goal) {
    int root = goal.node, feasible = goal.feasible;
    Program *program = compiler->program;
    Log *log = compiler->environment->log;
    bool split = compiler->how >= COMPILE_SEARCH;
    NEW(scratch, compiler->mark, compiler->nodes, log);
    NEW(scratch, program->assumption, 2 * (int64_t)compiler->nodes, log);
    mark_costly(compiler);
    compiler->mark[root].needed = true;
    compiler->mark[root].carried = split;
    compiler->mark[root].strict = compiler->how <= COMPILE_EXACT;
    for (int k = 0; goal.outputs && k < program->outputs; k++) {
        compiler->mark[goal.outputs->node[k]].needed = true;
        compiler->mark[goal.outputs->node[k]].carried = split;
    }
    if (feasible != NO_NODE) {
        Mark *mark = &compiler->mark[feasible];
        mark->needed = mark->strict = mark->guards = true;
        mark->carried = split;
        mark_positive(compiler, feasible, 0);
    }
    int64_t needed = mark_needed(compiler) + 1;
    NEW(scratch, program->step, STEPS_A_NODE * needed, log);
    NEW(scratch, program->constant, STEPS_A_NODE / 2 * needed, log);
    NEW(scratch, program->table, MOST_TABLES, log);
    emit_nodes(compiler);
    program->result = compiler->mark[root].step;
    if (feasible != NO_NODE) {
        program->guard = compiler->mark[feasible].step;
        program->result = emit(program, OP_IF, program->guard, program->result, emit_literal(program, -INFINITY), 0);
    }
    for (int k = 0; goal.outputs && k < program->outputs; k++)
        program->output[k] = compiler->mark[goal.outputs->node[k]].step;
    if (goal.outputs)
        mark_idle(program, goal.outputs);
    program->draw = program->outputs ? program->draw : program->steps;
    program->future = program->outputs && feasible == NO_NODE ? program->future : program->steps;
    return schedule_steps(program, scratch, log);
}

static void *kept(Arena *arena, const void *items, int count, size_t size) {
    return arena_copy(arena, items, (size_t)count * size);
}

Status program_compile(Program *program, Arena *arena, const Environment *environment, Goal goal) {
    *program = (Program){.guard = NO_NODE, .outputs = goal.outputs ? goal.outputs->count : 0};
    int nodes = (goal.node > goal.feasible ? goal.node : goal.feasible) + 1;
    for (int k = 0; goal.outputs && k < program->outputs; k++)
        nodes = goal.outputs->node[k] < nodes ? nodes : goal.outputs->node[k] + 1;
    Compiler compiler = {program, environment, environment->graph->node, NULL, nodes, goal.how};
    Arena scratch = {0};
    Status status = compile(&compiler, &scratch, goal);
    if (status == OK) {
        program->fingerprint = fingerprint_of(program);
        program->step = kept(arena, program->step, program->steps, sizeof(Step));
        program->instruction = kept(arena, program->instruction, program->steps, sizeof(Instruction));
        program->constant = kept(arena, program->constant, program->constants, sizeof(Constant));
        program->table = kept(arena, program->table, program->tables, sizeof(Lookup));
        program->assumption = kept(arena, program->assumption, program->assumptions, sizeof(Assumption));
        if (!program->step || !program->instruction || !program->constant || !program->table || !program->assumption)
            status = OUT_OF_MEMORY(environment->log);
    }
    arena_free(&scratch);
    return status;
}
