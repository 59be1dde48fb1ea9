/* An expression as straight-line steps, which the CPU runs over blocks of points and the GPU back end prints as CUDA.
 * A program is structure alone, and a Closure gives it numbers. So one serves every parameter vector and age, unless
 * an exponent changes its class (a square, a root, any other power) or a table outgrows its limit. */
#ifndef BELLMAN_PROGRAM_H
#define BELLMAN_PROGRAM_H

#include "solver/base/hash.h"
#include "solver/expr/environment.h"

/* A step is one of these, or a pure Op. One that reads a list finds it in table[index]. */
enum {
    STEP_CONSTANT = OP_HELD + 1, /* constant[index] */
    STEP_LITERAL,                /* the same, known not to depend on a parameter */
    STEP_TABLE,                  /* table[index] at the point */
    STEP_INPUT,                  /* Input `index`, which the caller supplies */
    STEP_EXPECTATION,            /* the values of node `index`, such as an E(...), which the caller supplies */
    STEP_CARRY,                  /* brings a term of the state to the steps that follow the action */
    STEP_HALF_POWER,             /* a^(index / 2) */
    STEP_LOOSE_POWER,            /* the same, where no condition depends on the last bit */
    STEP_UTILITY,                /* crra with 1 - gamma = index / 2 and b = 1 / (1 - gamma) */
    STEP_VECTOR_LOG,             /* to a few units in the last place, so never under a condition */
    STEP_VECTOR_EXP,
};

/* One side of the `if`s that have a condition, which is a step. */
typedef struct {
    int condition, holds;
} Branch;

static inline bool same_branch(Branch a, Branch b) { return a.condition == b.condition && a.holds == b.holds; }

typedef struct {
    int op, operand[3], index;
    Branch branch; /* the only one that needs it; or its condition is NO_NODE */
    int slot;      /* the CPU's register */
    unsigned idle; /* a bit for each section that does not need it */
} Step;

/* The CPU does a step of plain arithmetic together with the one that alone uses it, with the same rounding and one
 * pass fewer. X(the first, the second), where the first is of a and b, and the second of its result x and of c. */
#define PAIRS_AFTER(X, first) X(first, ADD) X(first, SUB) X(first, TAKEN_FROM) X(first, MUL)
#define PAIRS(X) PAIRS_AFTER(X, NEG) PAIRS_AFTER(X, ABS) PAIRS_AFTER(X, ADD) PAIRS_AFTER(X, SUB) PAIRS_AFTER(X, MUL)
#define PAIR_NAME(first, second) PAIR_##first##_##second,
enum { BEFORE_PAIRS = STEP_VECTOR_EXP, PAIRS(PAIR_NAME) };

/* Lanes go in blocks. A constant's one block is read again and again, which keeps a long program in the cache. */
enum { LANES = 128, LANE_BLOCK = 16 };

/* A step as the CPU takes it. Places count in numbers from the first register. */
typedef struct {
    int op;
    unsigned idle; /* as in Step; all bits if there is nothing to do */
    int out, in[3], stride[3];
} Instruction;

/* How a constant follows from the number x of its node. */
typedef enum { CONSTANT_LITERAL, CONSTANT_SAME, CONSTANT_ONE_MINUS, CONSTANT_OVER_ONE_MINUS } Derivation;

typedef struct {
    Derivation derivation;
    int node;
    double literal;
} Constant;

/* A node's values over the product of the grids in `uses`, the last variable varying fastest. If there
 * are none, the list that the node reads. */
typedef struct {
    int node;
    Uses uses;
} Lookup;

typedef enum {
    COMPILE_PLAIN,  /* every operation as written */
    COMPILE_EXACT,  /* the same numbers, with costly terms of few variables tabulated */
    COMPILE_FAST,   /* also with powers and logarithms made cheaper, except under conditions */
    COMPILE_SEARCH, /* also split into terms of the state, of the action and of tomorrow's draws */
    COMPILE_PRICED, /* also with no table for mere arithmetic on a forecast, so that a back end can move prices alone */
} Compilation;

/* Outputs that are worked out apart from the others: those of one search for controls. */
typedef struct {
    int first, controls;
    unsigned ahead; /* its draws, as in GridShape */
} Section;

/* Nodes that are wanted beside a goal's own. */
enum { MOST_OUTPUTS = 120, MOST_SECTIONS = 4 };
typedef struct {
    int count, node[MOST_OUTPUTS];
    int sections;
    Section section[MOST_SECTIONS];
} Outputs;

/* `node` where `feasible` holds (everywhere, if it is NO_NODE), and -inf elsewhere. */
typedef struct {
    int node, feasible;
    Compilation how;
    const Outputs *outputs; /* may be NULL; they must outlast the program */
} Goal;

/* Something about the numbers that shaped a program. */
typedef enum { ASK_POWER, ASK_STRICT_POWER, ASK_UTILITY, ASK_TABLE_FITS } Question;

typedef struct {
    Question question;
    int node, answer;
} Assumption;

typedef struct {
    /* Steps before `carry` depend on the state alone, those up to `action` carry their results, those up to `draw`
     * are run for each action, and the rest for each of its draws: from `future` on, once W is known where it leads.
     * Constants may stand anywhere. */
    Step *step;
    Instruction *instruction; /* by step */
    int steps, carry, action, draw, future;
    int guard;                         /* the step that decides feasibility, or NO_NODE */
    int result;                        /* a step */
    int outputs, output[MOST_OUTPUTS]; /* likewise */
    int sections;
    Section section[MOST_SECTIONS];
    Constant *constant;
    Lookup *table;
    Assumption *assumption;
    int constants, tables, assumptions, slots;
    Hash fingerprint; /* the same for programs that need the same code, whatever their model */
} Program;

enum { MOST_HOISTED = 32, MOST_TABLES = VARIABLES + MOST_HOISTED + 2 * MOST_LISTS + 4 * MAX_AXES + MOST_FORECASTS + 1 };

Status program_compile(Program *program, Arena *arena, const Environment *environment, Goal goal);
/* The output after a section's last. */
int program_section_end(const Program *program, int section);
/* Whether the program would come out the same for these numbers. */
bool program_suits(const Program *program, const Environment *environment);

#endif
