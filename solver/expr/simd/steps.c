/* The steps of a Program, each as a loop over lanes. Loops run to a whole number of vectors, and spare lanes hold
 * leftovers: so a point gives the same bits in whichever lane it falls. */
#include "solver/expr/interpreter.h"
#include "solver/expr/simd/cells.h"
#include "solver/expr/simd/powers.h"

#include <string.h>

/* glibc's vector logarithm and exponential, by the names that the x86-64 vector ABI gives them. */
#ifdef HAVE_LIBMVEC
#if VECTOR_BYTES == 64
#define VECTOR_ABI "_ZGVeN8v_"
#elif VECTOR_BYTES == 32
#define VECTOR_ABI "_ZGVdN4v_"
#else
#define VECTOR_ABI "_ZGVbN2v_"
#endif
Doubles vector_log(Doubles x) __asm__(VECTOR_ABI "log");
Doubles vector_exp(Doubles x) __asm__(VECTOR_ABI "exp");
#define IN_PLACE(function, x, n)                                                                                       \
    for (int at = 0; at < (n); at += DOUBLES)                                                                          \
    (*(Doubles *)((x) + at) = vector_##function(*(Doubles *)((x) + at)))
#else
#define IN_PLACE(function, x, n)                                                                                       \
    for (int at = 0; at < (n); at++)                                                                                   \
    (x)[at] = function((x)[at])
#endif

/* The library drops to scalar code for the special arguments that infeasible choices give, so it never sees them. */
static void logarithm(double *restrict out, const double *restrict x, int n) {
    EACH_LANE out[i] = x[i] > 0 ? x[i] : 1;
    IN_PLACE(log, out, n);
    EACH_LANE out[i] = x[i] > 0 ? out[i] : x[i] == 0 ? -INFINITY : NAN;
}

static void exponential(double *restrict out, const double *restrict x, int n) {
    EACH_LANE out[i] = x[i] == x[i] ? x[i] : 0;
    IN_PLACE(exp, out, n);
    EACH_LANE out[i] = x[i] == x[i] ? out[i] : NAN;
}

#define FOUR_CASES(CASE, k) CASE(k) CASE((k) + 1) CASE((k) + 2) CASE((k) + 3)
#define SIXTEEN_CASES(CASE, k)                                                                                         \
    FOUR_CASES(CASE, k) FOUR_CASES(CASE, (k) + 4) FOUR_CASES(CASE, (k) + 8) FOUR_CASES(CASE, (k) + 12)

static void power(double *restrict out, const double *restrict x, const double *scale, int halves, int n) {
    double factor = scale ? *scale : 1;
#define POWER(k)                                                                                                       \
    case k:                                                                                                            \
        if (scale)                                                                                                     \
            EACH_LANE out[i] = half_utility(x[i], k, factor);                                                          \
        else                                                                                                           \
            EACH_LANE out[i] = half_power(x[i], k);                                                                    \
        break;
    /* NOLINTNEXTLINE(bugprone-branch-clone): each case has its own constant */
    switch (halves) { SIXTEEN_CASES(POWER, -MOST_HALVES - 1) SIXTEEN_CASES(POWER, 0) default : break; }
}

/* A run of states mostly has one shock and consecutive points, and checking that is quicker than gathering. */
static bool rises_by(const int32_t *at, int n, int32_t step) {
    int32_t differs = 0;
    if (n < DOUBLES || at[n - 1] - at[0] != step * (n - 1))
        return false;
    for (int i = 1; i < n; i++)
        differs |= at[i] - at[i - 1] - step;
    return !differs;
}

/* Where every lane has the same draw and the table holds nothing else; otherwise -1. */
static int32_t common_entry(const Interpreter *interpreter, Uses uses, int n) {
    int32_t entry = 0;
    for (; uses; uses &= uses - 1) {
        int v = __builtin_ctzll(uses);
        if (v < TOMORROW || !rises_by(interpreter->at[v], n, 0))
            return -1;
        entry = entry * interpreter->closure->size[v] + interpreter->at[v][0];
    }
    return entry;
}

static void look_up(const Interpreter *interpreter, int t, double *restrict out, int n) {
    const Lookup *table = &interpreter->closure->program->table[t];
    const double *restrict values = interpreter->closure->table[t];
    int32_t only = __builtin_ctzll(table->uses), entry = common_entry(interpreter, table->uses, n);
    if (entry >= 0) {
        EACH_LANE out[i] = values[entry];
        return;
    }
    if (table->uses == USES(only)) {
        const int32_t *restrict at = interpreter->at[only];
        if (only >= NEXT ? interpreter->one_action : rises_by(at, n, 0))
            EACH_LANE out[i] = values[at[0]];
        else if (only < NEXT && rises_by(at, n, 1))
            memcpy(out, values + at[0], (size_t)n * sizeof *out);
        else
            gather(out, values, interpreter->closure->table_count[t], at, n);
        return;
    }
    int32_t index[LANES] = {0};
    for (Uses left = table->uses; left; left &= left - 1) {
        int v = __builtin_ctzll(left);
        const int32_t *restrict at = interpreter->at[v], *restrict lane = v < NEXT ? interpreter->lane : NULL;
        int32_t size = interpreter->closure->size[v];
        if (v >= NEXT && interpreter->one_action) {
            int32_t shared = at[0];
            EACH_LANE index[i] = index[i] * size + shared;
        } else if (lane) {
            EACH_LANE index[i] = index[i] * size + at[lane[i]];
        } else {
            EACH_LANE index[i] = index[i] * size + at[i];
        }
    }
    gather(out, values, interpreter->closure->table_count[t], index, n);
}

/* The others are not done for spare lanes. */
SHARED bool is_quick(Op op) {
    return !op_reads_list(op) && !op_is_transcendental(op) && op != OP_MOD && op != OP_ROUND;
}

#define EACH_BLOCK(lanes, formula)                                                                                     \
    for (int left = n; left > 0;                                                                                       \
         left -= LANE_BLOCK, out += LANE_BLOCK, x += stride[0], y += stride[1], z += stride[2])                        \
        _Pragma("omp simd") for (int i = 0; i < (lanes); i++) {                                                        \
            __attribute__((unused)) double a = x[i], b = y[i], c = z[i];                                               \
            out[i] = formula;                                                                                          \
        }

#define CASE(name, formula)                                                                                            \
    case OP_##name: EACH_BLOCK(is_quick(OP_##name) ? LANE_BLOCK : least(LANE_BLOCK, left), formula) break;

SHARED double plain_arithmetic(Op op, double a, double b) {
    return op == OP_NEG ? -a : op == OP_ABS ? fabs(a) : op == OP_ADD ? a + b : op == OP_SUB ? a - b : a * b;
}

#define THEN_ADD(x) ((x) + c)
#define THEN_SUB(x) ((x)-c)
#define THEN_TAKEN_FROM(x) (c - (x))
#define THEN_MUL(x) ((x)*c)
#define PAIR_CASE(first, second)                                                                                       \
    case PAIR_##first##_##second: EACH_BLOCK(LANE_BLOCK, THEN_##second(plain_arithmetic(OP_##first, a, b))) break;

static void list_function(const Instruction *now, const double *restrict list, double *slot, int n) {
    const double *restrict x = slot + now->in[0], *restrict y = slot + now->in[1], *restrict z = slot + now->in[2];
    const int64_t stride[3] = {now->stride[0], now->stride[1], now->stride[2]};
    double *restrict out = slot + now->out;
    switch (now->op) {
        LIST_FUNCTIONS(CASE) /* NOLINT(clang-analyzer-deadcode.DeadStores): not every function reads three operands */
    default: break;
    }
}

static void find_intervals(const double *list, double *restrict out, const double *x, int n) {
    int32_t below[LANES];
    find_cells(list, x, below, n);
    EACH_LANE out[i] = below[i];
}

/* As grid_share. */
static void find_shares(const double *list, double *restrict out, const double *restrict x,
                        const double *restrict interval, int n) {
    const int64_t cells = (int64_t)list[LIST_COLUMNS] - 1;
    int32_t below[LANES];
    double high[LANES];
    if (!cells) {
        EACH_LANE out[i] = grid_share(list, x[i], 0);
        return;
    }
    EACH_LANE below[i] = (int32_t)interval[i];
    gather(out, list + LIST_ENTRIES, cells, below, n);
    gather(high, list + LIST_ENTRIES + 1, cells, below, n);
    EACH_LANE out[i] = share_between(x[i], out[i], high[i]);
}

/* Whether any lane takes the branch. */
static bool is_taken(const Interpreter *interpreter, Branch branch, int n) {
    const Step *step = &interpreter->closure->program->step[branch.condition];
    const double *condition = interpreter->slot + (int64_t)step->slot * LANES;
    const Masks other = (Masks){0} - !branch.holds;
    int i = 0;
    for (; i + DOUBLES <= n; i += DOUBLES)
        if (any_lane((*(const Doubles *)(condition + i) != 0) ^ other))
            return true;
    while (i < n && (condition[i] != 0) != branch.holds)
        i++;
    return i < n;
}

/* Any step but plain arithmetic. */
__attribute__((noinline)) static void other_step(Interpreter *interpreter, const Instruction *now, int index, int n) {
    const int whole = (n + DOUBLES - 1) / DOUBLES * DOUBLES;
    const double *a = interpreter->slot + now->in[0], *b = interpreter->slot + now->in[1];
    double *out = interpreter->slot + now->out;
    switch (now->op) {
    case STEP_TABLE: look_up(interpreter, index, out, n); break;
    case STEP_INPUT: memcpy(out, interpreter->input[index], (size_t)n * sizeof *out); break;
    case STEP_EXPECTATION:
        memcpy(out, interpreter->expectation[index] + interpreter->first, (size_t)n * sizeof *out);
        break;
    case STEP_CARRY:
        if (interpreter->lane)
            gather(out, a, LANES, interpreter->lane, n);
        else
            memcpy(out, a, (size_t)n * sizeof *out);
        break;
    case OP_BELOW: find_intervals(interpreter->closure->table[index], out, a, n); break;
    case OP_SHARE: find_shares(interpreter->closure->table[index], out, a, b, n); break;
    case OP_POW: real_powers(out, a, b, n); break;
    case STEP_LOOSE_POWER:
    case STEP_HALF_POWER: power(out, a, NULL, index, whole); break;
    case STEP_UTILITY: power(out, a, b, index, whole); break;
    case STEP_VECTOR_LOG: logarithm(out, a, whole); break;
    case STEP_VECTOR_EXP: exponential(out, a, whole); break;
    default: list_function(now, interpreter->closure->table[index], interpreter->slot, n);
    }
}

static void steps(Interpreter *interpreter, int from, int to, int n) {
    const Program *program = interpreter->closure->program;
    const Step *step = program->step + from;
    const unsigned section = 1U << interpreter->section;
    double *const slot = interpreter->slot;
    Branch known = {NO_NODE, 0};
    bool taken = true;
    for (const Instruction *now = program->instruction + from, *end = now + (to - from); now < end; now++, step++) {
        if (now->idle & section)
            continue;
        if (step->branch.condition != NO_NODE) {
            taken = same_branch(step->branch, known) ? taken : is_taken(interpreter, known = step->branch, n);
            if (!taken)
                continue;
        }
        const double *restrict x = slot + now->in[0], *restrict y = slot + now->in[1], *restrict z = slot + now->in[2];
        const int64_t stride[3] = {now->stride[0], now->stride[1], now->stride[2]};
        double *restrict out = slot + now->out;
        switch (now->op == OP_POW ? NO_NODE : now->op) { /* it has loops of its own */
            PURE_FUNCTIONS(CASE)                         /* NOLINT(clang-analyzer-deadcode.DeadStores): likewise */
            PAIRS(PAIR_CASE)                             /* NOLINT(clang-analyzer-deadcode.DeadStores): likewise */
        default: other_step(interpreter, now, step->index, n);
        }
    }
}

static Extremes extremes(const double *values, const int32_t *at, int n) {
    double low = values[0], high = values[0], smallest = INFINITY, greatest = -INFINITY, nan = isnan(values[0]);
#pragma omp simd reduction(min : low, smallest) reduction(max : high, greatest, nan)
    for (int i = 1; i < n; i++) {
        double x = values[i], step = x - values[i - 1], wraps = !at || at[i] ? 0 : INFINITY, bad = x == x ? 0 : 1;
        low = low < x ? low : x;
        high = high > x ? high : x;
        smallest = smallest < step + wraps ? smallest : step + wraps;
        greatest = greatest > step - wraps ? greatest : step - wraps;
        nan = nan > bad ? nan : bad;
    }
    return (Extremes){low, high, smallest, greatest, nan > 0};
}

const StepLoops SIMD(STEP_LOOPS) = {steps, extremes};
