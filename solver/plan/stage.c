#include "solver/plan/stage.h"

/* Those that are chosen on grids, or else those that are controls. Gives how many there are. */
static int list_names(const Model *model, bool continuous, const char *opening, Text *text) {
    int count = 0;
    for (int v = NEXT; v < TOMORROW; v++)
        if (continuous ? model_is_control(model, v) : model_has_variable(model, v))
            text_printf(text, "%s%s%s", count++ ? ", " : opening, model_variable_name(model, v), v < CHOICE ? "'" : "");
    return count;
}

static void list_shocks(const Model *model, bool foreseen, Text *text) {
    for (int s = 0, listed = 0; s < model->shocks; s++)
        if (model->shock[s].foreseen == foreseen)
            text_printf(text, "%s%s%s", listed++ ? ", " : "", model->shock[s].name,
                        model->shock[s].integrated ? " (integrated out)" : "");
}

static void describe_choose(const Model *model, Text *text) {
    int on_grids = list_names(model, false, "choose ", text), foreseen = 0;
    text_printf(text, "%s", on_grids > 1 ? " on their grids" : on_grids ? " on its grid" : "");
    if (list_names(model, true, on_grids ? ", and " : "choose ", text))
        text_printf(text, " continuously");
    else if (!on_grids)
        text_printf(text, "nothing is chosen");
    if (model->forecasts)
        text_printf(text, ", given %d E(...)", model->forecasts);
    for (int s = 0; s < model->shocks; s++)
        foreseen += model->shock[s].foreseen;
    text_printf(text, "%s", foreseen ? "; then draw " : "");
    list_shocks(model, true, text);
    for (const Grid *state = model->state; state < model->state + model->states; state++)
        if (law_given(&state->law) && !state->continuous)
            text_printf(text, field_given(state->law.value) ? "; then move %s by its law" : "; then draw %s",
                        state->name);
}

static void describe_expect(const Model *model, Text *text) {
    text_printf(text, "expect over ");
    list_shocks(model, false, text);
    text_printf(text, "%s", model->has_objective ? "" : ", and discount");
}

static void describe_discount(const Model *model, Text *text) {
    text_printf(text, "%s", model->has_objective ? "weigh the future by the objective" : "discount");
}

static void describe_enter(const Model *model, Text *text) {
    (void)model;
    text_printf(text, "replace those who leave");
}

/* V(z, x) = max over (x', h) of reward(z, x, x', h) + W(z, x'). Its link is the index of the best x'.
 * Looking ahead, W(z, x') gives way to the sum over the action's outcomes of chance * discount * W(outcome). The link
 * is then the lottery over the best action's outcomes, as it is where some agents leave. */
static Stage choose(StageNeeds needs) {
    return (Stage){ARRAY_W,
                   ARRAY_VALUE,
                   DO_MAXIMISE,
                   needs.looks_ahead ? DO_RECORD : DO_NOTHING,
                   DO_VALUE,
                   needs.lottery ? DO_AVERAGE : DO_FOLLOW,
                   needs.lottery ? DO_GATHER : DO_INFLOW,
                   describe_choose};
}

/* W(z, x') = discount * the sum over z' of P(z, z') V(z', x'). Its link is the chain. */
static const Stage EXPECT = {ARRAY_VALUE, ARRAY_W, .evaluate = DO_EXPECT, DO_EXPECT, DO_SPREAD, describe_expect};
/* W(x') = discount * V(x'). Nothing moves. */
static const Stage DISCOUNT = {ARRAY_VALUE, ARRAY_W, .evaluate = DO_EXPECT, .describe = describe_discount};
/* mass(s) += leavers * initial(s). Entrants are other agents, so no value passes back. */
static const Stage ENTER = {ARRAY_VALUE, ARRAY_VALUE, .transpose = DO_ENTER, .describe = describe_enter};

Stages stages_plan(StageNeeds needs) {
    return (Stages){2 + needs.entry, {choose(needs), needs.chains ? EXPECT : DISCOUNT, ENTER}};
}

void stages_describe(const Stages *stages, const Model *model, Text *text) {
    for (int s = 0; s < stages->count; s++) {
        text_printf(text, "%s", s ? "; then " : "");
        stages->stage[s].describe(model, text);
    }
}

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
    while (stages->stage[s].reads != ARRAY_W)
        s--;
    return s;
}

static Routine step_back(const Stages *stages, int from, int to, bool improving) {
    Routine routine = {0};
    for (int s = from; s >= to; s--) {
        const Stage *stage = &stages->stage[s];
        if (improving && stage->improve != DO_NOTHING) {
            append(&routine, DO_FORGET, 0, 0);
            append(&routine, stage->improve, stage->reads, 0);
        }
        append(&routine, stage->prepare, stage->reads, 0);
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
        append(&routine, stages->stage[s].improve, stages->stage[s].reads, 0);
    return routine;
}

Routine stages_evaluate(const Stages *stages, int in, int out, Measurement measured) {
    Opcode codes[MOST_STAGES] = {0};
    for (int i = 0, first = last_before_w(stages); i < stages->count; i++)
        codes[i] = stages->stage[(first - i + stages->count) % stages->count].evaluate;
    Routine routine = compose(codes, stages->count, in, ARRAY_VALUE, out);
    routine.operation[routine.count - 1].measured = measured;
    return routine_join(routine_of(stages->stage[last_before_w(stages)].prepare, in, 0), routine);
}

Routine stages_bellman(const Stages *stages) {
    return routine_join(stages_improve(stages), stages_evaluate(stages, ARRAY_W, ARRAY_W_NEXT, MEASURED));
}

Routine stages_doom(const Stages *stages) {
    Routine routine = stages_evaluate(stages, ARRAY_W, ARRAY_W_NEXT, UNMEASURED);
    routine.operation[routine.count - 1].code = DO_DOOM;
    return routine;
}

PolicyIteration stages_iteration(const Stages *stages) {
    Routine steps = {0};
    for (int step = 1; step <= STEPS_A_CHECK; step++)
        steps = routine_join(steps, stages_evaluate(stages, step % 2 ? ARRAY_W : ARRAY_W_NEXT,
                                                    step % 2 ? ARRAY_W_NEXT : ARRAY_W,
                                                    step == STEPS_A_CHECK ? SPANNED : UNMEASURED));
    return (PolicyIteration){.apply_bellman = stages_bellman(stages),
                             .improve_policy = stages_improve(stages),
                             .measure_step = stages_evaluate(stages, ARRAY_W, ARRAY_W_NEXT, MEASURED),
                             .mark_doom = routine_join(stages_doom(stages), routine_of(DO_SWAP, 0, 0)),
                             .recentre = routine_of(DO_SHIFT, ARRAY_W, ARRAY_W),
                             .evaluate_policy = steps,
                             .damp = routine_join(stages_evaluate(stages, ARRAY_W, ARRAY_W_NEXT, UNMEASURED),
                                                  routine_of(DO_MEAN, ARRAY_W_NEXT, ARRAY_W)),
                             .carry =
                                 routine_join(routine_of(DO_REFINE, ARRAY_W, ARRAY_W_NEXT), routine_of(DO_SWAP, 0, 0)),
                             .close = routine_summarised(stages_value(stages))};
}

Routine stages_link(const Stages *stages, int in, int between, int out) {
    Opcode codes[MOST_STAGES] = {0};
    for (int i = 0; i < stages->count; i++)
        codes[i] = stages->stage[stages->count - 1 - i].link;
    return with_doom(compose(codes, stages->count, in, between, out));
}

Routine stages_chain(int in, int out) { return with_doom(routine_of(DO_EXPECT, in, out)); }

Routine stages_transpose(const Stages *stages, int in, int between, int out) {
    Opcode codes[MOST_STAGES] = {0};
    for (int i = 0; i < stages->count; i++)
        codes[i] = stages->stage[i].transpose;
    return compose(codes, stages->count, in, between, out);
}
