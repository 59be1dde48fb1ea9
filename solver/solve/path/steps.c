#include "solver/solve/path/steps.h"

#include "solver/model/steps.h"
#include "solver/solve/path/date.h"

enum { MOST_NAMED = 8 };
static const double CROWDED = 1e-3; /* of the mass */
static const double AT_KINK = 1e-6;

static void add_name(Text *names, int *count, const char *name) {
    if (++*count <= MOST_NAMED + 1)
        text_printf(names, "%s%s", *count > 1 ? ", " : "", *count > MOST_NAMED ? "and more" : name);
}

/* What a derivative moves. */
typedef struct {
    Engine *engine;
    Arena scratch;
    bool path;
    bool *moves; /* by node */
} Moving;

static Status find_moves(Moving *moving, const int *input, int inputs) {
    const Model *model = moving->engine->model;
    int *parameter;
    NEW(&moving->scratch, parameter, model->changes + model->unknowns, moving->engine->log);
    for (int c = 0; c < model->changes && moving->path; c++)
        parameter[inputs++] = model->change[c].parameter;
    for (int u = 0; u < model->unknowns && moving->path; u++)
        if (!model->unknown[u].calibrated)
            parameter[inputs++] = model->unknown[u].parameter;
    return steps_moving(model, moving->path ? parameter : input, inputs, &moving->scratch, moving->engine->log,
                        &moving->moves);
}

static Status list_steps(Moving *moving, Text *names) {
    const Model *model = moving->engine->model;
    bool *steps;
    int count = 0;
    TRY(steps_find(model, moving->moves, &moving->scratch, moving->engine->log, &steps));
    for (int p = 0; p < model->parameters; p++)
        if (!model->parameter[p].indexed && steps[model->parameter[p].field.node])
            add_name(names, &count, model->parameter[p].name);
    for (int k = 0; k < model->aggregates + (moving->path ? model->moments : 0); k++) {
        const Formula *formula = k < model->aggregates ? &model->aggregate[k] : &model->moment[k - model->aggregates];
        if (steps[formula->field.node])
            add_name(names, &count, formula->name);
    }
    return OK;
}

/* The share of agents whose next value of state x lies on a limit that moves inside its grid. One that goes with a
 * state spreads them over many cells, whose errors cancel. */
static Status mass_on_limit(Moving *moving, int x, int limit, double *share) {
    Engine *engine = moving->engine;
    const Model *model = engine->model;
    const Solution *solution = &engine->solution;
    const int64_t count = engine->instance.count;
    const double *grid = engine->instance.grid[STATE + x], top = grid[engine->instance.size[STATE + x] - 1];
    const bool moves = moving->moves[limit] && !(model->graph.node[limit].uses & (USES_AXES(STATE) | USES_CONTROLS));
    double *value;
    NEW(&moving->scratch, value, count, engine->log);
    for (int t = 0; t < solution->periods && moves; t++) {
        const double *mass = solution->mass + t * count, *next = solution->control[model->state[x].control] + t * count;
        TRY(solution_evaluate(engine, limit, t, 0, count, value));
        for (int64_t i = 0; i < count; i++)
            if (mass[i] > 0 && next[i] > *grid && next[i] < top && fabs(next[i] - value[i]) <= 1e-9 * (top - *grid))
                *share += mass[i] / solution->periods;
    }
    instance_set_period(&engine->instance, 0);
    return OK;
}

static Status warn_of_limits(Moving *moving) {
    const Engine *engine = moving->engine;
    const Controls *controls = &engine->plan->controls;
    for (int x = 0; x < engine->model->states && engine->solution.mass; x++) {
        const Grid *state = &engine->model->state[x];
        double share = 0;
        for (const Control *level = controls->level; level < controls->level + controls->rank.controls; level++)
            for (int side = 0; side < 2 && state->continuous && level->control == state->control; side++)
                TRY(mass_on_limit(moving, x, side ? level->high : level->low, &share));
        if (share > CROWDED)
            log_warning(engine->log,
                        "%.2g of the mass lies on a limit of %s that moves between the points of its grid, so "
                        "derivatives vary widely with that grid's size; take a nonlinear path, or let the state be the "
                        "distance from the limit",
                        share, state->name);
    }
    return OK;
}

/* Of those in single numbers. One in a state is met by next to no agents. */
static void warn_of_kinks(const Moving *moving) {
    const Engine *engine = moving->engine;
    const Graph *graph = &engine->model->graph;
    bool kinked = false;
    for (int i = 0; i < graph->count; i++) {
        const Node *node = &graph->node[i];
        if (!moving->moves[i] || node->uses & USES_POINT ||
            (node->op != OP_MAX && node->op != OP_MIN && node->op != OP_ABS))
            continue;
        double a = engine->instance.scalar[node->operand[0]];
        double b = node->op == OP_ABS ? 0 : engine->instance.scalar[node->operand[1]];
        kinked |= isfinite(a) && fabs(a - b) <= AT_KINK * (fabs(a) + 0.01);
    }
    if (kinked)
        log_warning(engine->log, "a max, min or abs is at its kink in the steady state, so a rise and a fall differ "
                                 "and there is no derivative; take a nonlinear path");
}

static Status warn(Moving *moving, const int *input, int inputs, Text *names) {
    Log *log = moving->engine->log;
    TRY(find_moves(moving, input, inputs));
    TRY(list_steps(moving, names));
    if (names->length)
        log_warning(log,
                    "%s: a percentile, or anything that jumps at a threshold, moves in steps, so its derivative means "
                    "little; take it from a nonlinear path, or smooth the threshold with normcdf",
                    log_part(log, names));
    warn_of_kinks(moving);
    return warn_of_limits(moving);
}

Status warn_of_steps(Engine *engine, const int *input, int inputs) {
    Moving moving = {engine, .path = !inputs};
    Text names = {0};
    if (!date_is_smooth(engine)) {
        log_warning(engine->log,
                    "the policy moves only in steps of a grid, so a derivative means little, and these are "
                    "differences over about 1%%; make the choice \"continuous\", or give it a \"taste\"");
        return OK;
    }
    Status status = warn(&moving, input, inputs, &names);
    text_free(&names);
    arena_free(&moving.scratch);
    return status;
}
