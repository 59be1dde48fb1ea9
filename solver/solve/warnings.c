#include "solver/solve/warnings.h"

#include "solver/solve/fault.h"
#include "solver/solve/scan.h"

static const double SMALLEST_SINGLE = 1e-30;
static const double NEGLIGIBLE_MASS = 1e-12, NOTICEABLE_SHARE = 1e-4; /* the latter: of a state's mean size */

/* Over all periods. */
static double mass_choosing_end(const Engine *engine, int x, bool top) {
    const Solution *solution = &engine->solution;
    double mass = 0;
    for (int64_t i = 0; i < solution->periods * engine->instance.count; i++)
        mass += solution->mass[i] > 0 && solution_at_end(engine, x, top, i, 1) ? solution->mass[i] : 0;
    return mass;
}

/* Of a mass at an end of state x. Under a heavy tail, very few there may hold much of the whole. */
static bool is_noticeable(const Engine *engine, int x, double end, double mass) {
    const Instance *instance = &engine->instance;
    const int64_t step = axis_step(&engine->period.work.shape, x), n = instance->size[STATE + x];
    if (!(mass > NEGLIGIBLE_MASS && mass <= NOTICEABLE_MASS))
        return mass > NOTICEABLE_MASS;
    double held = 0;
    for (int64_t i = 0; i < engine->solution.periods * instance->count; i++)
        held += fmax(engine->solution.mass[i], 0) * fabs(instance->grid[STATE + x][i / step % n]);
    return mass * fabs(end) > NOTICEABLE_SHARE * held / engine->solution.periods;
}

/* A distribution says who is there. Without one, a state or two that stay at an end, where the rest move away from it,
 * only show the policy being rounded to the grid. */
static void warn_of_end(const Engine *engine, int x, bool top, double end) {
    const Solution *solution = &engine->solution;
    const int64_t states = solution->at_end[x][top], n = engine->instance.size[STATE + x];
    const double mass = states && solution->mass ? mass_choosing_end(engine, x, top) : 0;
    if (solution->mass ? !is_noticeable(engine, x, end, mass)
                       : states < engine->instance.count / n && states <= 1 + n / 10000)
        return;
    Text share = {0};
    if (solution->mass)
        text_printf(&share, ", with %.2g of the mass", mass / solution->periods);
    log_warning(engine->log,
                "the policy presses on the %s end of the grid of %s (%.6g) in %s state%s%s; widen the grid unless that "
                "limit is meant",
                top ? "top" : "bottom", engine->model->state[x].name, end, word_count((double)states).s,
                states == 1 ? "" : "s", log_part(engine->log, &share));
    text_free(&share);
}

bool bottom_is_reached(const Engine *engine, int x) {
    const Solution *solution = &engine->solution;
    int64_t step = axis_step(&engine->period.work.shape, x), n = engine->instance.size[STATE + x];
    double mass = 0;
    for (int64_t i = 0; i < solution->periods * engine->instance.count && solution->mass; i++)
        mass += i / step % n == 0 && solution->mass[i] > 0 ? solution->mass[i] : 0;
    return solution->mass ? mass > NOTICEABLE_MASS : solution->at_end[x][0] > 0;
}

/* A lowest point at or below zero is taken for a borrowing limit, which is meant to bind. */
void warn_of_ends(const Engine *engine) {
    const Instance *instance = &engine->instance;
    for (int x = 0; x < engine->model->states; x++)
        for (int top = 0; top < 2 && instance->size[STATE + x] >= SMALLEST_TRUE_GRID; top++) {
            double end = instance->grid[STATE + x][top ? instance->size[STATE + x] - 1 : 0];
            if (top || end > 0)
                warn_of_end(engine, x, top, end);
        }
}

static const double COARSE_EULER_ERROR = 0.02;

static void warn_of_undefined(const Engine *engine) {
    const Uses over = engine->plan->forecasts.over;
    int32_t at[VARIABLES];
    Text where = {0};
    place_variables(engine->instance.size, over, engine->solution.undefined - 1, at);
    list_variables(&engine->instance, at, over, &where);
    log_warning(
        engine->log,
        "an E(...) is NaN for some choices, as at %s; a comparison with it is false, which may rule them out. Guard "
        "what is inside with if(...), since 0 times an infinity is NaN",
        log_part(engine->log, &where));
    text_free(&where);
}

static void warn_of_estimates(const Engine *engine) {
    const Solution *solution = &engine->solution;
    if (solution->converged && !engine->instance.horizon && solution->error_estimate > engine->instance.tol)
        log_warning(
            engine->log,
            "rounding puts tol %.3g out of reach: the iteration has settled, and the error is estimated at %.3g",
            engine->instance.tol, solution->error_estimate);
    if (solution->converged && solution->regret > solution->tol)
        log_warning(
            engine->log,
            "some choices tie more closely than the grids can tell, and the iteration went back and forth between "
            "them; one of each is kept, which may lose %.2g of value, and less on more points",
            solution->regret);
    if (solution->undefined)
        warn_of_undefined(engine);
    bool jumps = false;
    for (int k = 0; k < engine->plan->forecasts.count && !instance_has_taste(&engine->instance); k++)
        jumps |= (engine->model->graph.node[engine->plan->forecasts.forecast[k].now.node].uses & USES_ACTION) != 0;
    if (jumps && engine->plan->controls.rank.axes)
        log_warning(engine->log,
                    "an E(...) jumps with tomorrow's choice on a grid, and is smoothed between the points, so "
                    "the error falls only as fast as the grid's step; see bellman accuracy");
    if (engine->plan->controls.jumps)
        log_warning(
            engine->log,
            "a condition on a continuous choice is not linear in it, or is one of more than %d, so a jump there "
            "may be missed; to meet it exactly, make its side a choice on a grid, and tie the two in \"feasible\" by "
            "an inequality; an == or a != has to be linear",
            MOST_STOPS);
    if (solution->converged && engine->model->has_objective && solution->magnitude == 0)
        log_warning(engine->log, "every value is 0, which this objective never leaves; give a \"terminal\" above 0");
    else if (solution->converged && solution->euler_mean > COARSE_EULER_ERROR)
        log_warning(engine->log,
                    "between grid points the policy is off by %.2g%% on average; add points where the value bends, and "
                    "see bellman accuracy",
                    100 * solution->euler_mean);
}

void warn_of_solution(const Engine *engine) {
    const Solution *solution = &engine->solution;
    if (solution->doomed)
        log_warning(engine->log,
                    "%s of %s states have value -inf: every policy from them risks a state with no feasible choice",
                    word_count((double)solution->doomed).s,
                    word_count((double)(solution->periods * engine->instance.count)).s);
    if (engine->options.single && !is_single(engine->model, &engine->options))
        log_warning(engine->log, "%s double precision, so that is used",
                    engine->model->controls ? "continuous choices need"
                                            : "taste shocks, an objective and E(...) in the equation need");
    if (engine->model->controls || engine->model->has_objective || engine->model->forecasts)
        warn_of_estimates(engine);
    else if (solution->converged && solution->unproved)
        log_warning(engine->log,
                    "the expected discount reaches %.6g, so no bound is proved; the error is estimated at %.2g",
                    engine->period.work.modulus, solution->error_estimate);
    else if (solution->converged && solution->error_bound > engine->instance.tol)
        log_warning(engine->log,
                    "rounding in %s precision puts tol %.3g out of reach: every state has settled at its own rounding "
                    "level, and the error bound is %.3g",
                    engine->period.work.single ? "single" : "double", engine->instance.tol, solution->error_bound);
    if (solution->converged && solution->magnitude == 0 && !solution->held && !engine->model->has_objective &&
        (engine->model->controls || action_count(&engine->period.work.shape) > 1))
        log_warning(engine->log, "every value is 0; if that is because the reward underflows, all choices tie and the "
                                 "policy means nothing: use units nearer 1");
    if (solution->converged && solution->tied && solution->unresolved <= UNDECIDED)
        log_warning(engine->log, "the values differ by little more than their rounding, which may decide the policy; "
                                 "drop any constant from the reward, or use units nearer 1");
    if (solution->converged && solution->unresolved > UNDECIDED && action_count(&engine->period.work.shape) > 1)
        log_warning(
            engine->log,
            "tol %.3g is too loose to decide the policy: the error bound is %.2g times the scale of the values; "
            "lower it, or leave it out, and it will follow that scale",
            engine->instance.tol, solution->unresolved);
    if (engine->period.work.single && solution->magnitude > 0 && solution->magnitude < SMALLEST_SINGLE)
        log_warning(engine->log,
                    "values below %.0e are too small for single precision to decide the policy; use "
                    "--precision double, or rescale the reward",
                    SMALLEST_SINGLE);
    if (solution->converged)
        warn_of_ends(engine);
}

typedef struct {
    int64_t states;
    double mass; /* the most in any period */
} Overshoot;

/* A law of few variables is first tried at all their points, and mostly stays within its grid. */
static Status find_overshoot(Engine *engine, int beyond, double *chance, Overshoot *found) {
    const Solution *solution = &engine->solution;
    int64_t count = engine->instance.count;
    Uses uses = engine->model->graph.node[beyond].uses;
    bool few = !(uses & USES_CONTROLS) && instance_points(&engine->instance, uses & ~USES_AHEAD) < (double)count;
    for (int t = 0; t < solution->periods; t++) {
        int32_t at[VARIABLES];
        bool possible = true;
        double mass = 0;
        instance_set_period(&engine->instance, t);
        if (few)
            TRY(scan_for(&engine->period, beyond, at, &possible));
        if (possible)
            TRY(solution_expect(engine, beyond, t, 0, count, chance));
        for (int64_t state = 0; state < count && possible; state++)
            if (chance[state] > 0) {
                found->states++;
                mass += solution->mass ? chance[state] * solution->mass[t * count + state] : 1;
            }
        found->mass = fmax(found->mass, mass);
    }
    return OK;
}

static Status warn_of_law(Engine *engine, int x, double *chance) {
    for (int top = 0; top < 2; top++) {
        Overshoot found = {0};
        TRY(find_overshoot(engine, engine->plan->motion.beyond[x][top], chance, &found));
        if (engine->solution.mass ? is_noticeable(engine, x, engine->instance.end[STATE + x][top], found.mass)
                                  : found.mass > 0)
            log_warning(engine->log,
                        "under the policy, the next value of %s passes the %s end of its grid (%.6g) from %s state%s, "
                        "and is held there; widen the grid, or write the limit with %s(...) if it is meant",
                        engine->model->state[x].name, top ? "top" : "bottom", engine->instance.end[STATE + x][top],
                        word_count((double)found.states).s, found.states == 1 ? "" : "s", top ? "min" : "max");
    }
    return OK;
}

static Status warn_of_bunching(Engine *engine, int x, double *chance) {
    const Bunching *bunching = &engine->plan->bunching[x];
    const Solution *solution = &engine->solution;
    const int64_t count = engine->instance.count;
    double most = 0, likeliest = 1, place;
    int64_t worst = 0; /* among the states of all periods */
    if (bunching->chance == NO_NODE || !solution->mass)
        return OK;
    for (int t = 0; t < solution->periods - (engine->instance.horizon > 0); t++) {
        const double *mass = solution->mass + t * count;
        double split = 0;
        TRY(solution_expect(engine, bunching->chance, t, 0, count, chance));
        for (int64_t i = 0; i < count; i++)
            split += mass[i] * chance[i] > 0 ? mass[i] * chance[i] : 0;
        for (int64_t i = 0, heaviest = -1; i < count && split > most; i++)
            if (chance[i] > 0 && (heaviest < 0 || mass[i] > mass[heaviest]))
                heaviest = i, worst = t * count + i, likeliest = chance[i];
        most = fmax(most, split);
    }
    if (most <= NOTICEABLE_MASS)
        return OK;
    TRY(solution_expect(engine, bunching->place, (int)(worst / count), worst % count, 1, &place));
    const double *end = engine->instance.end[STATE + x], unit = 1e-9 * (end[1] - end[0]);
    log_warning(
        engine->log,
        "%.2g of the mass lands on %s = %.6g, where an aggregate, a moment or the reward jumps, but the grid has "
        "no point there. The lottery puts it on either side, an error that bellman accuracy may miss; put a "
        "point there",
        most, engine->model->state[x].name, fabs(place / likeliest) < unit ? 0 : place / likeliest);
    return OK;
}

Status warn_of_laws(Engine *engine) {
    Arena scratch = {0};
    Status status = OK;
    double *chance;
    if (!engine->period.work.shape.laws || !engine->solution.converged)
        return OK;
    NEW(&scratch, chance, engine->instance.count, engine->log);
    for (int x = 0; x < engine->model->states && status == OK; x++) {
        if (law_given(&engine->model->state[x].law) && !engine->model->state[x].continuous)
            status = warn_of_law(engine, x, chance);
        status = status == OK ? warn_of_bunching(engine, x, chance) : status;
    }
    arena_free(&scratch);
    return status;
}

/* Whether a node asks that something of one chosen variable be equal to a number, or be that near one. */
static bool pins_choice(const Graph *graph, const Node *node) {
    const Uses uses = node->uses & ~USES_DATE;
    if (!uses || uses & (uses - 1) || !(uses & USES_ACTION))
        return false;
    return node->op == OP_EQ ||
           ((node->op == OP_LT || node->op == OP_LE) && graph->node[node->operand[0]].op == OP_ABS);
}

static Status find_missed_points(Engine *engine, bool *inside) {
    const Model *model = engine->model;
    Uses warned = 0;
    inside[model->feasible.node] = true;
    graph_mark_terms(&model->graph, inside);
    for (int i = 0; i <= model->feasible.node; i++) {
        const Uses uses = model->graph.node[i].uses & USES_ACTION;
        int32_t at[VARIABLES];
        bool met = true;
        if (inside[i] && !(uses & warned) && pins_choice(&model->graph, &model->graph.node[i]))
            TRY(scan_for(&engine->period, i, at, &met));
        if (met)
            continue;
        warned |= uses;
        log_warning(
            engine->log,
            "\"feasible\" ties %s%s to a value that is no point of its grid, so that case never arises; put the "
            "value on the grid, unless that is meant",
            model_variable_name(model, __builtin_ctzll(uses)), uses & USES_AXES(NEXT) ? "'" : "");
    }
    return OK;
}

Status warn_of_missed_points(Engine *engine) {
    Arena scratch = {0};
    bool *inside;
    if (!field_given(engine->model->feasible))
        return OK;
    NEW(&scratch, inside, engine->model->graph.count, engine->log);
    Status status = find_missed_points(engine, inside);
    arena_free(&scratch);
    return status;
}
