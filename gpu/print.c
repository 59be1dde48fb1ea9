/* Prints a Program as CUDA, from its steps and never from the user's text. */
#include "gpu/compile.h"
#include "solver/expr/functions.h"

#include <inttypes.h>
#include <string.h>

static const char *function_name(int op) {
    switch (op) {
#define CASE(name, formula)                                                                                            \
    case OP_##name: return "op_" #name;
        PURE_FUNCTIONS(CASE)
        LIST_FUNCTIONS(CASE)
#undef CASE
    case STEP_VECTOR_LOG: return "log";
    case STEP_VECTOR_EXP: return "exp";
    case STEP_HALF_POWER: return "half_power";
    case STEP_LOOSE_POWER: return "loose_power<APPROXIMATE>";
    case STEP_UTILITY: return "half_utility";
    default: return "";
    }
}

static void print_operand(const Program *program, int s, Text *source) {
    const Step *step = &program->step[s];
    uint64_t bits;
    if (step->op == STEP_LITERAL) {
        memcpy(&bits, &program->constant[step->index].literal, sizeof bits);
        text_printf(source, "__longlong_as_double(0x%016" PRIx64 "ULL)", bits);
    } else if (step->op == STEP_CONSTANT) {
        text_printf(source, "data.c%d", step->index);
    } else {
        text_printf(source, "v%d", s);
    }
}

static void print_lookup(const Program *program, int t, Text *source) {
    Uses uses = program->table[t].uses;
    text_printf(source, "__ldg(data.t%d + ", t);
    for (int open = __builtin_popcountll(uses); open; open--)
        text_printf(source, "(");
    for (Uses left = uses; left; left &= left - 1) {
        int v = __builtin_ctzll(left);
        if (left != uses)
            text_printf(source, " * own.work.shape.size[%d] + ",
                        v); /* joint tables hold no states, so no coarse grids */
        text_printf(source, "at[%d])", v);
    }
    text_printf(source, ")");
}

/* Whether to return at an infeasible choice. A reward of plain arithmetic is quicker without the branch, since the
 * compiler can then overlap several choices. */
static bool stops_at_guard(const Program *program) {
    if (program->outputs)
        return program->guard >= program->action;
    for (int s = program->guard + 1; s < program->steps && program->guard >= program->action; s++) {
        const Step *step = &program->step[s];
        bool plain = step->op == OP_ADD || step->op == OP_SUB || step->op == OP_MUL || step->op == OP_NEG ||
                     step->op == OP_IF || (step->op >= STEP_CONSTANT && step->op <= STEP_TABLE) ||
                     (step->op == STEP_LOOSE_POWER && step->index % 2 == 0);
        if (!plain || s > program->guard + 12)
            return true;
    }
    return false;
}

static void print_steps(const Program *program, int section, int from, int to, Text *source) {
    for (int s = from; s < to; s++) {
        const Step *step = &program->step[s];
        if (step->op == STEP_CONSTANT || step->op == STEP_LITERAL || step->idle >> section & 1)
            continue;
        text_printf(source, step->op == STEP_CARRY ? "        v%d = " : "        const double v%d = ", s);
        if (step->op == STEP_TABLE) {
            print_lookup(program, step->index, source);
        } else if (step->op == STEP_INPUT) {
            text_printf(source, "input[%d]", step->index);
        } else {
            text_printf(source, "%s(", function_name(step->op));
            if (op_reads_list((Op)step->op))
                text_printf(source, "data.t%d, ", step->index);
            for (int k = 0; k < 3 && step->operand[k] != NO_NODE; k++) {
                text_printf(source, "%s", k ? ", " : "");
                print_operand(program, step->operand[k], source);
                if (!k && step->op >= STEP_HALF_POWER && step->op <= STEP_UTILITY)
                    text_printf(source, ", %d", step->index);
            }
            text_printf(source, ")");
        }
        text_printf(source,
                    s == program->guard && stops_at_guard(program) ? ";\n        if (v%d == 0) return false;\n" : ";\n",
                    s);
    }
}

static void print_data(const Program *program, Text *source) {
    text_printf(source, "struct Data {\n");
    for (int c = 0; c < program->constants; c++)
        text_printf(source, "    double c%d;\n", c);
    for (int t = 0; t < program->tables; t++)
        text_printf(source, "    const double *t%d;\n", t);
    text_printf(source, "    __device__ __forceinline__ Data(const uint64_t *word) {\n");
    for (int c = 0; c < program->constants; c++)
        text_printf(source, "        c%d = __longlong_as_double(word[%d]);\n", c, c);
    for (int t = 0; t < program->tables; t++)
        text_printf(source, "        t%d = (const double *)word[%d];\n", t, program->constants + t);
    text_printf(source, "    }\n};\n");
}

/* Those from step `end` on are not known yet. */
static void print_outputs(const Program *program, int section, const char *name, int end, Text *source) {
    text_printf(source, "        const double %s[] = {", name);
    for (int k = program->section[section].first; k < program_section_end(program, section); k++) {
        int op = program->step[program->output[k]].op;
        if (program->output[k] < end || op == STEP_CONSTANT || op == STEP_LITERAL)
            print_operand(program, program->output[k], source);
        else
            text_printf(source, "0");
        text_printf(source, ", ");
    }
    text_printf(source, "};\n");
}

/* For each of its lane's draws it calls look(outputs), which puts W in `input`, and then visit(outputs, counts). */
static void print_jets(const Program *program, int section, Text *source) {
    text_printf(
        source,
        "    }\n    template <typename Look, typename Visit> __device__ __forceinline__ void jets(const Data &data, "
        "int32_t *at, const double *input, int lane, int lanes, Look look, Visit visit) const {\n");
    print_steps(program, section, program->action, program->draw, source);
    text_printf(source, "        for (int32_t draw = lane, draws = AHEAD ? own.work.shape.draws : 1; draw - lane < "
                        "draws; draw += lanes) {\n"
                        "        locate_draw<AHEAD>(min(draw, draws - 1), at);\n");
    print_steps(program, section, program->draw, program->future, source);
    print_outputs(program, section, "early", program->future, source);
    text_printf(source, "        look(early);\n");
    print_steps(program, section, program->future, program->steps, source);
    print_outputs(program, section, "output", program->steps, source);
    text_printf(source, "        visit(output, draw < draws);\n        }\n    }\n};\n");
}

/* It calls visit(reward, outputs) for each draw, or returns false at an infeasible choice. */
static void print_draws(const Program *program, Text *source) {
    text_printf(source, "    }\n    template <typename Visit> __device__ __forceinline__ bool draws(const Data &data, "
                        "int32_t *at, Visit visit) const {\n");
    print_steps(program, 0, program->action, program->draw, source);
    text_printf(source, "        for (int32_t draw = 0; draw < (AHEAD ? own.work.shape.draws : 1); draw++) {\n"
                        "        locate_draw<AHEAD>(draw, at);\n");
    print_steps(program, 0, program->draw, program->steps, source);
    print_outputs(program, 0, "output", program->steps, source);
    text_printf(source, "        visit(");
    print_operand(program, program->result, source);
    text_printf(source, ", output);\n        }\n        return true;\n    }\n};\n");
}

static void print_state(const Program *program, int section, Text *source) {
    text_printf(source, "    static constexpr bool APPROXIMATE = false;\n");
    for (int s = program->carry; s < program->action; s++)
        text_printf(source, "    double v%d;\n", s);
    text_printf(source, "    __device__ __forceinline__ void prepare(const Data &data, const int32_t *at) {\n");
    print_steps(program, section, 0, program->action, source);
}

static void print_sections(const Program *program, const Workspace *work, Text *source) {
    text_printf(source,
                "constexpr int SECTIONS = %d, AXES = %d, OUTPUTS = %d;\nconstexpr unsigned LOTTERY_LAWS = %u;\n"
                "template <int> struct Section;\n",
                program->sections, work->smooth.rank.axes, program->outputs, lottery_laws(work));
    text_printf(source, "constexpr int NODES = %d;\n", work->solo.room ? work->shape.nz : 0);
    for (int p = 0; p < program->sections; p++) {
        text_printf(source,
                    "template <> struct Section<%d> {\n    static constexpr int LEVELS = %d;\n"
                    "    static constexpr unsigned AHEAD = %u;\n",
                    p, program->section[p].controls, program->section[p].ahead);
        print_state(program, p, source);
        print_jets(program, p, source);
    }
}

void print_reward(const Program *program, const Workspace *work, Text *source) {
    const GridShape *shape = &work->shape;
    text_printf(source, "constexpr int SHOCKS = %d, STATES = %d, CHOICES = %d, MEANS = %d, UNROLL = %d;\n",
                shape->shocks, shape->states, shape->choices, work->cohort.means,
                program->steps - program->action <= 12 && !stops_at_guard(program) ? 16 : 2);
    text_printf(source, "constexpr unsigned LAWS = %u, AHEAD = %u;\nconstexpr int CORNERS = %d;\n", shape->laws,
                shape->ahead, 1 << __builtin_popcount(shape->laws));
    text_printf(source, "constexpr bool MONOTONE = %d;\n", work->search.proved);
    print_data(program, source);
    if (has_controls(work)) {
        print_sections(program, work, source);
        return;
    }
    text_printf(source, "struct Today {\n    double input[MAX_CONTROLS];\n");
    print_state(program, 0, source);
    if (program->outputs) {
        print_draws(program, source);
        return;
    }
    text_printf(source,
                "    }\n    template <bool APPROXIMATE> __device__ __forceinline__ bool reward(const Data &data, "
                "const int32_t *at, double "
                "&reward) const {\n");
    /* The caller is told whether the choice is feasible, so the last step, which gives -inf if not, is left out. */
    bool guarded = program->guard != NO_NODE;
    print_steps(program, 0, program->action, program->steps - guarded, source);
    text_printf(source, "        reward = ");
    print_operand(program, guarded ? program->step[program->result].operand[1] : program->result, source);
    text_printf(source, ";\n        const double feasible = ");
    if (guarded)
        print_operand(program, program->guard, source);
    text_printf(source, "%s;\n", guarded ? "" : "1");
    text_printf(
        source,
        "        reward = feasible != feasible ? feasible : reward;\n        return feasible != 0;\n    }\n};\n");
}
