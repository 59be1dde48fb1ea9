#include "solver/plan/stage.h"

static void list_names(const Model *model, int first, int end, Text *text) {
    const char *comma = "";
    for (int v = first; v < end; v++)
        if (model_has_variable(model, v)) {
            text_printf(text, "%s%s%s", comma, model_variable_name(model, v), v < CHOICE ? "'" : "");
            comma = ", ";
        }
}

static void describe_choose(const Model *model, Text *text) {
    text_printf(text, "choose ");
    list_names(model, NEXT, VARIABLES, text);
    text_printf(text, " on %s", model->states + model->choices > 1 ? "their grids" : "its grid");
}

static void describe_expect(const Model *model, Text *text) {
    text_printf(text, "expect over ");
    list_names(model, SHOCK, STATE, text);
    text_printf(text, ", and discount");
}

static void describe_discount(const Model *model, Text *text) {
    (void)model;
    text_printf(text, "discount");
}

/* V(z, x) = max over (x', h) of reward(z, x, x', h) + W(z, x'). Its link is the index of the best x'. */
static const Stage CHOOSE = {ARRAY_W, ARRAY_VALUE, DO_MAXIMISE, DO_VALUE, DO_FOLLOW, DO_INFLOW, describe_choose};

/* W(z, x') = discount * the sum over z' of P(z, z') V(z', x'). Its link is the chain. */
static const Stage EXPECT = {ARRAY_VALUE, ARRAY_W, DO_NOTHING, DO_EXPECT, DO_EXPECT, DO_SPREAD, describe_expect};

/* W(x') = discount * V(x'). Nothing moves. */
static const Stage DISCOUNT = {ARRAY_VALUE, ARRAY_W, DO_NOTHING, DO_EXPECT, DO_NOTHING, DO_NOTHING, describe_discount};

Stages stages_plan(int shocks) { return (Stages){2, {&CHOOSE, shocks ? &EXPECT : &DISCOUNT}}; }

static void append_operation(Routine *routine, Operation operation) {
    if (operation.code != DO_NOTHING && routine->count < LONGEST_ROUTINE)
        routine->operation[routine->count++] = operation;
}

static void append(Routine *routine, Opcode code, int in, int out) {
    append_operation(routine, (Operation){.code = code, .in = (uint8_t)in, .out = (uint8_t)out});
}

Routine routine_of(Opcode code, int in, int out) {
    Routine routine = {0};
    append(&routine, code, in, out);
    return routine;
}

Routine routine_join(Routine first, Routine second) {
    for (int i = 0; i < second.count; i++)
        append_operation(&first, second.operation[i]);
    return first;
}

/* A product leaves out -inf, so that probability 0 times -inf is 0. This puts it back where it may follow. */
static Routine with_doom(Routine routine) {
    Routine both = {0};
    for (int i = 0; i < routine.count; i++) {
        Operation operation = routine.operation[i];
        append_operation(&both, operation);
        operation.code = operation.code == DO_EXPECT ? DO_DOOM : DO_NOTHING;
        append_operation(&both, operation);
    }
    return both;
}

/* Runs `codes` in turn from `in` to `out`. A product takes in the operation before it, which saves a pass over memory.
 * The results that remain go by turns to `between` and `out`. */
static Routine compose(const Opcode *codes, int count, int in, int between, int out) {
    Routine routine = {0};
    for (int i = 0; i < count; i++) {
        Operation *last = routine.operation + (routine.count ? routine.count - 1 : 0);
        if (routine.count && can_feed(last->code, codes[i]))
            *last = (Operation){.code = codes[i], .feed = last->code};
        else
            append(&routine, codes[i], 0, 0);
    }
    for (int i = 0; i < routine.count; i++) {
        routine.operation[i].in = i ? routine.operation[i - 1].out : (uint8_t)in;
        routine.operation[i].out = (uint8_t)((routine.count - i) % 2 ? out : between);
    }
    return routine;
}

/* The stages after this one give W, and it and those before it give V. */
static int last_before_w(const Stages *stages) {
    int s = stages->count - 1;
    while (stages->stage[s]->reads != ARRAY_W)
        s--;
    return s;
}

static Routine step_back(const Stages *stages, int from, int to, bool improving) {
    Routine routine = {0};
    for (int s = from; s >= to; s--) {
        const Stage *stage = stages->stage[s];
        if (improving && stage->improve != DO_NOTHING) {
            append(&routine, DO_FORGET, 0, 0);
            append(&routine, stage->improve, stage->reads, 0);
        }
        append(&routine, stage->evaluate, stage->reads, stage->writes);
    }
    return with_doom(routine);
}

Routine stages_backward(const Stages *stages) { return step_back(stages, stages->count - 1, 0, true); }

Routine stages_continuation(const Stages *stages) {
    return step_back(stages, stages->count - 1, last_before_w(stages) + 1, true);
}

Routine stages_choices(const Stages *stages) { return step_back(stages, last_before_w(stages), 0, true); }

Routine stages_value(const Stages *stages) { return step_back(stages, last_before_w(stages), 0, false); }

Routine stages_improve(const Stages *stages) {
    Routine routine = {0};
    for (int s = last_before_w(stages); s >= 0; s--)
        append(&routine, stages->stage[s]->improve, stages->stage[s]->reads, 0);
    return routine;
}

Routine stages_evaluate(const Stages *stages, int in, int out, bool measured) {
    Opcode codes[MOST_STAGES];
    for (int i = 0, first = last_before_w(stages); i < stages->count; i++)
        codes[i] = stages->stage[(first - i + stages->count) % stages->count]->evaluate;
    Routine routine = compose(codes, stages->count, in, ARRAY_VALUE, out);
    routine.operation[routine.count - 1].measured = measured;
    return routine;
}

Routine stages_doom(const Stages *stages) {
    Routine routine = stages_evaluate(stages, ARRAY_W, ARRAY_W_NEXT, false);
    routine.operation[routine.count - 1].code = DO_DOOM;
    return routine;
}

Routine stages_link(const Stages *stages, int in, int between, int out) {
    Opcode codes[MOST_STAGES];
    for (int i = 0; i < stages->count; i++)
        codes[i] = stages->stage[stages->count - 1 - i]->link;
    return with_doom(compose(codes, stages->count, in, between, out));
}

Routine stages_transpose(const Stages *stages, int in, int between, int out) {
    Opcode codes[MOST_STAGES];
    for (int i = 0; i < stages->count; i++)
        codes[i] = stages->stage[i]->transpose;
    return compose(codes, stages->count, in, between, out);
}
