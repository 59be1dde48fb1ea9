/* SEARCH_CLIMB, for a block of states. Part of search.c. */

enum { PLAIN_STEPS = 3 };

/* The best action of each state so far, laid out for vectors. */
typedef struct {
    double objective[LANES], reward[LANES];
    double beside[2][LANES]; /* on a single axis, the rewards below and above: -inf past an end, NaN if not known */
    int64_t action[LANES], start[LANES], ties[LANES];
} Summits;

/* Along a single axis most states are at the top already, and trying both neighbours in vectors shows which. */
static void try_neighbour(Lanes *restrict lanes, int n, int side, const double *height, Summits *restrict top) {
    int64_t last = action_count(&lanes->work->shape) - 1;
    for (int i = 0; i < n; i++)
        lanes->action[i] = (int32_t)(top->start[i] + (top->start[i] == (side < 0 ? 0 : last) ? 0 : side));
    evaluate(lanes, NULL, n);
    const double *restrict rewards = lanes->reward;
#pragma omp simd
    for (int i = 0; i < n; i++) {
        double objective = lanes->objective[i], held = top->objective[i], reward = rewards[i],
               old_reward = top->reward[i];
        int64_t action = lanes->action[i], old_action = top->action[i];
        top->ties[i] += is_level(height[i], objective) & (action != top->start[i]) & (height[i] > -INFINITY);
        top->beside[side > 0][i] = blend(action == top->start[i], -INFINITY, reward);
        bool gains = climb_gains(objective, held, side < 0, false);
        top->reward[i] = blend(gains, reward, old_reward);
        top->action[i] = blend_bits(gains, action, old_action);
        top->objective[i] = blend(gains, objective, held);
    }
}

static Candidate summit(const Summits *top, int i) {
    return (Candidate){top->objective[i], top->reward[i], (int32_t)top->action[i]};
}

/* Most of the others are there a step or two on. Takes the first `active` states in lanes->lane one further, and
 * leaves those that gained. */
static int step_on(Lanes *restrict lanes, int active, Summits *restrict top) {
    int64_t last = action_count(&lanes->work->shape) - 1;
    int gained = 0;
    for (int k = 0; k < active; k++) {
        int64_t at = top->action[lanes->lane[k]], to = at > top->start[lanes->lane[k]] ? at + 1 : at - 1;
        lanes->action[k] = (int32_t)(to < 0 ? 0 : least(to, last));
    }
    evaluate(lanes, lanes->lane, active);
    for (int k = 0; k < active; k++) {
        int i = lanes->lane[k];
        double objective = lanes->objective[k], held = top->objective[i];
        bool steps_down = lanes->action[k] < top->action[i];
        bool was_level = top->ties[i] > 0;
        bool gains = climb_gains(objective, held, steps_down, was_level);
        bool level = is_level(held, objective) & (lanes->action[k] != top->action[i]);
        bool rises = top->action[i] > top->start[i];
        top->beside[!rises][i] = blend(gains, top->reward[i], top->beside[!rises][i]);
        top->beside[rises][i] = blend(gains, NAN, lanes->action[k] == top->action[i] ? -INFINITY : lanes->reward[k]);
        top->ties[i] = blend_bits(objective > held, 0, top->ties[i]) + level;
        top->reward[i] = blend(gains, lanes->reward[k], top->reward[i]);
        top->action[i] = blend_bits(gains, lanes->action[k], top->action[i]);
        top->objective[i] = larger(objective, held);
        lanes->lane[gained] = i;
        gained += gains;
    }
    return gained;
}

/* Takes the first `active` states in lanes->lane the rest of the way. */
static void finish_climbs(Lanes *lanes, int active, Summits *top) {
    const GridShape shape = lanes->work->shape;
    Climb climb[LANES];
    for (int k = 0; k < active; k++) {
        int i = lanes->lane[k];
        climb[i] = climb_resume(&shape, summit(top, i), (int32_t)top->start[i], 2, (int32_t)top->ties[i]);
    }
    for (bool begun = false; active; begun = true) {
        int tried = active;
        active = 0;
        for (int k = 0; k < tried; k++) {
            int i = lanes->lane[k];
            if (begun)
                climb_observe(&climb[i], candidate(lanes, k));
            lanes->lane[active] = i;
            lanes->action[active] = climb_propose(&climb[i], &shape);
            active += lanes->action[active] >= 0;
            top->objective[i] = climb[i].best.objective;
            top->reward[i] = climb[i].best.reward;
            top->action[i] = climb[i].best.action;
            top->ties[i] = climb[i].ties;
        }
        evaluate(lanes, lanes->lane, active);
    }
}

static void settle_climbs(const Workspace *restrict work, int64_t first, int n, const Summits *restrict top,
                          double *reduced) {
    const int32_t *next = work->next + first;
    int64_t unusual = work->choice || work->single;
    for (int i = 0; i < n; i++)
        unusual |= (next[i] == DOOMED) | (top->ties[i] >= 2) | !(fabs(top->objective[i]) < work->search.huge);
    if (!unusual && !work->choice) {
#pragma omp simd
        for (int i = 0; i < n; i++)
            adopt(work, first + i, summit(top, i), false);
        return;
    }
    for (int i = 0; i < n; i++)
        if (next[i] != DOOMED)
            climb_settle(work, first + i, summit(top, i), top->ties[i] >= 2, work->single, reduced);
}

/* Takes the lanes' states from their actions, which have been evaluated, to the top. */
static void ascend(Lanes *restrict lanes, const int32_t *next, int n, Summits *restrict top) {
    const bool one_axis = lanes->work->shape.controls == 1;
    double height[LANES], first_reward[LANES];
    for (int i = 0; i < n; i++) {
        top->objective[i] = height[i] = lanes->objective[i];
        top->reward[i] = first_reward[i] = lanes->reward[i];
        top->action[i] = top->start[i] = lanes->action[i];
        top->ties[i] = 0;
    }
    for (int side = -1; side <= 1 && one_axis; side += 2)
        try_neighbour(lanes, n, side, height, top);
    int64_t goes_on[LANES];
    for (int i = 0; i < n; i++) {
        goes_on[i] = (next[i] != DOOMED) & (!one_axis | (top->action[i] != top->start[i]));
        top->ties[i] = blend_bits(top->objective[i] > height[i], 0, top->ties[i]);
    }
    for (int i = 0; i < n && one_axis; i++) {
        top->beside[0][i] = blend(top->action[i] > top->start[i], first_reward[i], top->beside[0][i]);
        top->beside[1][i] = blend(top->action[i] < top->start[i], first_reward[i], top->beside[1][i]);
    }
    int active = list_lanes(lanes->lane, goes_on, n);
    for (int steps = 0; steps < PLAIN_STEPS && one_axis && active; steps++)
        active = step_on(lanes, active, top);
    finish_climbs(lanes, active, top);
}

/* A float that is surely no greater. */
SHARED float rounded_down(double x) {
    x = x > FLT_MAX ? FLT_MAX : x;
    return (float)(x - 2 * FLT_EPSILON * fabs(x) - FLT_MIN);
}

SHARED Drop drop_at(const Summits *top, int i) {
    return (Drop){rounded_down(top->reward[i] - top->beside[0][i]), rounded_down(top->reward[i] - top->beside[1][i])};
}

static void climb_states(const Workspace *shared, Interpreter *interpreter, int64_t first, int n, bool rewarded,
                         Drop *restrict drop, double *reduced) {
    const Workspace copy = *shared, *work = &copy; /* a local, which stores cannot alias */
    const int32_t *next = work->next + first;
    Lanes lanes;
    Summits top;
    start_lanes(&lanes, shared, interpreter, reduced);
    load_chosen(&lanes, first, NULL, n, first);
    if (rewarded && all_have_actions(next, n)) {
        lanes.reward = (const double *)work->reward + first;
        add_continuation(&lanes, NULL, next, n);
    } else {
        evaluate(&lanes, NULL, n);
    }
    ascend(&lanes, next, n, &top);
    settle_climbs(work, first, n, &top, reduced);
    for (int i = 0; i < n && drop; i++)
        drop[first + i] = drop_at(&top, i);
}
