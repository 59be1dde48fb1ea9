/* The searches of kernel/search.h, with the actions of many states gathered into blocks for the interpreter. */
#include "solver/base/simd.h"
#include "solver/cpu/loops.h"

#include <string.h>

typedef struct {
    const Workspace *work;
    Interpreter *interpreter;
    double *reduced;
    int32_t z[LANES], x[LANES]; /* the states at hand */
    int64_t row[LANES];
    int32_t lane[LANES], action[LANES]; /* the actions at hand, and whose they are */
    const double *reward;
    double objective[LANES];
    double future[LANES], total[LANES]; /* of a model that looks ahead */
} Lanes;

/* Splits flat indices into `count` variables from `first` on. Doubles divide 32-bit numbers exactly, and in vectors. */
static void split_indices(Interpreter *interpreter, const GridShape *shape, int first, int count, const int32_t *flat,
                          int n) {
    if (!count)
        return;
    int32_t *restrict rest = memcpy(interpreter->at[first], flat, (size_t)n * sizeof *flat);
    for (int v = first + count - 1; v > first; v--) {
        int32_t size = shape->size[v], *restrict at = interpreter->at[v];
        double inverse = 1.0 / size;
        for (int i = 0; i < n; i++) {
            int32_t quotient = (int32_t)((rest[i] + 0.5) * inverse);
            at[i] = rest[i] - quotient * size;
            rest[i] = quotient;
        }
    }
    for (int axis = 0; axis < count && (first == STATE || first == NEXT); axis++) {
        int32_t size = shape->size[first + axis], stride = shape->stride[axis], full = shape->full[axis];
        int32_t *restrict at = interpreter->at[first + axis];
        for (int i = 0; i < n && stride > 1; i++)
            at[i] = full_index(at[i], size, stride, full);
    }
}

static void load_states(Lanes *lanes, int n) {
    const GridShape *shape = &lanes->work->shape;
    for (int i = 0; i < n; i++)
        lanes->row[i] = (int64_t)lanes->z[i] * shape->nx;
    split_indices(lanes->interpreter, shape, SHOCK, shape->shocks, lanes->z, n);
    split_indices(lanes->interpreter, shape, STATE, shape->states, lanes->x, n);
    lanes->interpreter->one_action = false;
    interpreter_state(lanes->interpreter, n);
}

static void load_run(Lanes *lanes, int64_t first, int n) {
    int32_t nx = lanes->work->shape.nx, z = (int32_t)(first / nx), x = (int32_t)(first % nx);
    for (int done = 0; done < n; x = 0, z++)
        for (int end = nx - x < n - done ? done + nx - x : n, start = done; done < end; done++) {
            lanes->z[done] = z;
            lanes->x[done] = x + done - start;
        }
    load_states(lanes, n);
    interpreter_carry(lanes->interpreter, NULL, n);
}

/* The n states that are named, or else those from `first` on, each with the policy's action from entry `at` on. One
 * that has no action is given the first. */
static void load_chosen(Lanes *lanes, int64_t first, const int32_t *state, int n, int64_t at) {
    const Workspace *work = lanes->work;
    for (int i = 0; i < n; i++)
        lanes->action[i] = work->next[at + i] < 0 ? 0 : action_at(work, at + i);
    if (!state) {
        load_run(lanes, first, n);
        return;
    }
    for (int32_t i = 0, nx = work->shape.nx; i < n; i++)
        lanes->z[i] = state[i] / nx, lanes->x[i] = state[i] % nx;
    load_states(lanes, n);
    interpreter_carry(lanes->interpreter, NULL, n);
}

/* Hands actions to the interpreter, and returns their next states. */
static const int32_t *load_actions(Lanes *lanes, const int32_t *action, int32_t *next, int n) {
    const GridShape *shape = &lanes->work->shape;
    if (shape->nh == 1) {
        for (int h = 0; h < shape->choices; h++) /* their grids have one point, which they may not have had before */
            memset(lanes->interpreter->at[CHOICE + h], 0, (size_t)n * sizeof(int32_t));
        split_indices(lanes->interpreter, shape, NEXT, shape->states, action, n);
        return action;
    }
    int32_t choice[LANES], nh = shape->nh;
    double inverse = 1.0 / nh;
    for (int i = 0; i < n; i++) {
        next[i] = (int32_t)((action[i] + 0.5) * inverse);
        choice[i] = action[i] - next[i] * nh;
    }
    split_indices(lanes->interpreter, shape, NEXT, shape->states, next, n);
    split_indices(lanes->interpreter, shape, CHOICE, shape->choices, choice, n);
    return next;
}

#include "solver/cpu/simd/outcomes.inc"

static void note_faults(Lanes *lanes, const int32_t *lane, int n) {
    const double *reward = lanes->reward;
    int64_t faulty = 0;
    for (int i = 0; i < n; i++)
        faulty |= !(reward[i] < INFINITY);
    for (int i = 0; faulty && i < n; i++) {
        int state = lane ? lane[i] : i;
        if (!(reward[i] < INFINITY))
            lanes->reduced[REDUCED_MINUS_FAULT] =
                larger(lanes->reduced[REDUCED_MINUS_FAULT], -(double)(lanes->row[state] + lanes->x[state]));
    }
}

/* The reward and objective of n actions. With `lane` NULL, action i is state i's and the states are already carried. */
static void evaluate(Lanes *lanes, const int32_t *lane, int n) {
    int32_t buffer[LANES];
    const int32_t *restrict next = load_actions(lanes, lanes->action, buffer, n);
    if (lane)
        interpreter_carry(lanes->interpreter, lane, n);
    const double *restrict reward = lanes->reward = interpreter_action(lanes->interpreter, n, looks_ahead(lanes->work));
    if (!reward) {
        for (int i = 0; i < n; i++)
            lanes->objective[i] = lanes->total[i] = -INFINITY;
        lanes->reward = lanes->total;
        return;
    }
    const void *w = lanes->work->w;
    bool single = lanes->work->single;
    if (looks_ahead(lanes->work)) {
        look_ahead(lanes, lane, next, n, w, NULL);
        memcpy(lanes->objective, lanes->total, (size_t)n * sizeof *reward);
    } else {
        for (int i = 0; i < n; i++)
            lanes->objective[i] =
                action_value(reward[i], load_real(w, lanes->row[lane ? lane[i] : i] + next[i], single));
    }
    note_faults(lanes, lane, n);
}

static Candidate candidate(const Lanes *lanes, int i) {
    return (Candidate){lanes->objective[i], lanes->reward[i], lanes->action[i]};
}

static void start_lanes(Lanes *lanes, const Workspace *work, Interpreter *interpreter, double *reduced) {
    lanes->work = work;
    lanes->interpreter = interpreter;
    lanes->reduced = reduced;
}

/* The best action of each state so far, laid out for vectors. */
typedef struct {
    double objective[LANES], reward[LANES];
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
        top->reward[i] = objective > held ? reward : old_reward;
        top->action[i] = objective > held ? action : old_action;
        top->objective[i] = objective > held ? objective : held;
    }
}

static Candidate summit(const Summits *top, int i) {
    return (Candidate){top->objective[i], top->reward[i], (int32_t)top->action[i]};
}

/* Takes the first `active` states in lanes->lane the rest of the way. */
static void finish_climbs(Lanes *lanes, int active, Summits *top) {
    const GridShape shape = lanes->work->shape;
    Climb climb[LANES];
    for (int k = 0; k < active; k++) {
        int i = lanes->lane[k];
        climb[i] = climb_start(&shape, summit(top, i));
        if (top->action[i] != top->start[i]) { /* goes on the way that it has moved */
            climb[i].reach = (int32_t)(top->action[i] - top->start[i]);
            climb[i].hits = climb[i].misses = 1;
        }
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

static void climb_states(const Workspace *shared, Interpreter *interpreter, int64_t first, int n, double *reduced) {
    const Workspace copy = *shared, *work = &copy; /* a local, which stores cannot alias */
    const int32_t *next = work->next + first;
    bool one_axis = work->shape.controls == 1;
    Lanes lanes;
    Summits top;
    double height[LANES];
    start_lanes(&lanes, shared, interpreter, reduced);
    load_run(&lanes, first, n);
    for (int i = 0; i < n; i++)
        lanes.action[i] = next[i] < 0 ? 0 : action_at(work, first + i);
    evaluate(&lanes, NULL, n);
    for (int i = 0; i < n; i++) {
        top.objective[i] = height[i] = lanes.objective[i];
        top.reward[i] = lanes.reward[i];
        top.action[i] = top.start[i] = lanes.action[i];
        top.ties[i] = 0;
    }
    for (int side = -1; side <= 1 && one_axis; side += 2)
        try_neighbour(&lanes, n, side, height, &top);
    int active = 0;
    for (int i = 0; i < n; i++) {
        lanes.lane[active] = i;
        active += (next[i] != DOOMED) & (!one_axis | (top.action[i] != top.start[i]));
    }
    finish_climbs(&lanes, active, &top);
    for (int i = 0; i < n; i++)
        if (next[i] != DOOMED)
            climb_settle(work, first + i, summit(&top, i), top.ties[i] >= 2, work->single, reduced);
}

/* All the states try one action at a time, so nothing is gathered and the running maximum is a vector. */
SHARED void try_all(Lanes *lanes, int64_t first, int n, const int32_t *option, double *restrict bests,
                    double *restrict actions, double *restrict reward) {
    const Workspace *work = lanes->work;
    Interpreter *interpreter = lanes->interpreter;
    double w[LANES];
    load_run(lanes, first, n);
    interpreter->one_action = true;
    int64_t row = first / work->shape.nx * work->shape.nx;
    bool one_row = first + n <= row + work->shape.nx || looks_ahead(work);
    for (int32_t action = 0, buffer; action < action_count(&work->shape); action++) {
        int32_t next = *load_actions(lanes, &action, &buffer, 1);
        lanes->reward = interpreter_action(interpreter, n, true);
        if (!lanes->reward)
            continue;
        if (looks_ahead(work))
            look_ahead(lanes, NULL, &next, n, work->w, NULL);
        const double *restrict tried = lanes->reward;
        int64_t place = option ? (int64_t)option[action] * LANES : 0;
        double *best = bests + place, *chosen = actions + place;
        double shared = continuation(work, row, next, work->single);
        for (int i = 0; i < n && !one_row; i++)
            w[i] = load_real(work->w, lanes->row[i] + next, work->single);
        int64_t faulty = 0;
        for (int i = 0; i < n; i++) {
            double offered = tried[i], objective = action_value(offered, one_row ? shared : w[i]), held = best[i];
            double old_reward = reward[i], old_action = chosen[i];
            reward[i] = objective > held ? offered : old_reward;
            chosen[i] = objective > held ? action : old_action;
            best[i] = objective > held ? objective : held;
            faulty |= !(offered < INFINITY);
        }
        if (faulty)
            note_faults(lanes, NULL, n);
    }
}

static void search_options(const Workspace *work, Interpreter *interpreter, int64_t first, int n, const int32_t *option,
                           double *best, double *action, double *reduced) {
    Lanes lanes;
    double reward[LANES] = {0};
    start_lanes(&lanes, work, interpreter, reduced);
    try_all(&lanes, first, n, option, best, action, reward);
}

static void search_all(const Workspace *work, Interpreter *interpreter, int64_t first, int n, double *reduced) {
    Lanes lanes;
    double best[LANES], reward[LANES], chosen[LANES];
    start_lanes(&lanes, work, interpreter, reduced);
    for (int i = 0; i < n; i++)
        best[i] = -INFINITY, reward[i] = chosen[i] = 0;
    try_all(&lanes, first, n, NULL, best, chosen, reward);
    Pass pass = pass_of(work, 0, 1);
    for (int i = 0; i < n; i++) {
        Window window = window_of(work, &pass, lanes.z[i], lanes.x[i]);
        window_settle(work, &pass, &window, (Candidate){best[i], reward[i], (int32_t)chosen[i]}, work->single, reduced);
    }
}

static void keep_best(Lanes *lanes, int n, Candidate *best) {
    evaluate(lanes, lanes->lane, n);
    Candidate held = best[lanes->lane[0]];
    for (int k = 0, i = lanes->lane[0]; k < n; k++) {
        bool fresh = lanes->lane[k] != i;
        i = lanes->lane[k];
        held.objective = fresh ? -INFINITY : held.objective;
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `evaluate` has set it */
        bool better = lanes->objective[k] > held.objective;
        held.objective = better ? lanes->objective[k] : held.objective;
        held.reward = better ? lanes->reward[k] : held.reward;
        held.action = better ? lanes->action[k] : held.action;
        best[i] = held;
    }
}

static void scan(const Workspace *work, const Pass *pass, Interpreter *interpreter, int64_t first, int n,
                 double *reduced) {
    Lanes lanes;
    Window window[LANES];
    Candidate best[LANES];
    start_lanes(&lanes, work, interpreter, reduced);
    int64_t line = first / pass->tasks;
    for (int32_t i = 0, task = (int32_t)(first % pass->tasks); i < n; i++) {
        window[i] = window_of(work, pass, line, task);
        lanes.z[i] = window[i].z;
        lanes.x[i] = window[i].x;
        best[i] = no_candidate();
        if (++task == pass->tasks)
            task = 0, line++;
    }
    load_states(&lanes, n);
    int filled = 0;
    for (int i = 0; i < n; i++)
        for (int32_t k = 0; k < window[i].count; k++) {
            lanes.lane[filled] = i;
            lanes.action[filled] = window[i].first + k * window[i].step;
            if (++filled == LANES)
                keep_best(&lanes, filled, best), filled = 0;
        }
    if (filled)
        keep_best(&lanes, filled, best);
    for (int i = 0; i < n; i++)
        window_settle(work, pass, &window[i], best[i], work->single, reduced);
}

static void weigh(const Workspace *work, Interpreter *interpreter, int64_t first, const int32_t *state, int n,
                  double *objective) {
    Lanes lanes;
    double ignored[REDUCTIONS] = {0};
    start_lanes(&lanes, work, interpreter, ignored);
    load_chosen(&lanes, first, state, n, 0);
    evaluate(&lanes, NULL, n);
    for (int i = 0; i < n; i++)
        objective[i] = work->next[i] < 0 ? -INFINITY : lanes.objective[i];
}

/* Nothing reads what comes of a state that has no action. */
static void record(const Workspace *work, Interpreter *interpreter, const void *w, int64_t first, const int32_t *state,
                   int n, int64_t origin, int64_t pitch) {
    Lanes lanes;
    int32_t buffer[LANES];
    start_lanes(&lanes, work, interpreter, NULL);
    load_chosen(&lanes, first, state, n, first - origin);
    first -= origin;
    const int32_t *next = load_actions(&lanes, lanes.action, buffer, n);
    lanes.reward = interpreter_action(interpreter, n, false);
    look_ahead(&lanes, NULL, next, n, w, work->future.slots ? &(Slots){first, pitch} : NULL);
    for (int i = 0; i < n && work->reward; i++)
        store_real(work->reward, first + i, storable(lanes.total[i], work->single), work->single);
}

#include "solver/cpu/simd/optimise.inc"

const SearchLoops SIMD(SEARCH_LOOPS) = {climb_states, search_all, scan, record, search_options, weigh, optimise};
