/* The searches of kernel/search.h, with the actions of many states gathered into blocks for the interpreter. */
#include "solver/cpu/simd/lanes.h"
#include "solver/plan/affine.h"

#include <float.h>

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

/* Of a model that does not look ahead: the objective, from the rewards. */
static inline void add_continuation(Lanes *lanes, const int32_t *lane, const int32_t *restrict next, int n) {
    const double *restrict reward = lanes->reward;
    const void *w = lanes->work->w;
    const bool single = lanes->work->single;
    if (lanes->one_row && !single) {
        gather(lanes->objective, (const double *)w + lanes->row[0], lanes->work->shape.nx, next, n);
        for (int i = 0; i < n; i++)
            lanes->objective[i] = action_value(reward[i], lanes->objective[i]);
    } else {
        for (int i = 0; i < n; i++)
            lanes->objective[i] =
                action_value(reward[i], load_real(w, lanes->row[lane ? lane[i] : i] + next[i], single));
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
    if (looks_ahead(lanes->work)) {
        look_ahead(lanes, lane, next, n, lanes->work->w, NULL);
        memcpy(lanes->objective, lanes->total, (size_t)n * sizeof *reward);
    } else {
        add_continuation(lanes, lane, next, n);
    }
    note_faults(lanes, lane, n);
}

static Candidate candidate(const Lanes *lanes, int i) {
    return (Candidate){lanes->objective[i], lanes->reward[i], lanes->action[i]};
}

/* takes ? offered : held. Stored back over `held`, that would compile to a masked store, which is slow on AMD. */
SHARED int64_t blend_bits(bool takes, int64_t offered, int64_t held) {
    return held ^ ((held ^ offered) & -(int64_t)takes);
}

SHARED double blend(bool takes, double offered, double held) {
    union {
        double number;
        int64_t bits;
    } a = {offered}, b = {held};
    a.bits = blend_bits(takes, a.bits, b.bits);
    return a.number;
}

#include "solver/cpu/simd/climb.inc"
#include "solver/cpu/simd/reclimb.inc"

/* The best objective of each lane so far, with its action and its reward. */
typedef struct {
    double *best, *action, *reward;
} Leaders;

/* All the states try one action at a time, so nothing is gathered and the running maximum is a vector. */
SHARED void try_action(Lanes *lanes, int n, int32_t action, Leaders leaders, bool in_order) {
    const Workspace *work = lanes->work;
    double w[LANES], *restrict best = leaders.best, *restrict chosen = leaders.action,
                               *restrict reward = leaders.reward;
    bool one_row = lanes->one_row || looks_ahead(work);
    int32_t buffer, next = *load_actions(lanes, &action, &buffer, 1);
    lanes->reward = interpreter_action(lanes->interpreter, n, true);
    if (!lanes->reward)
        return;
    if (looks_ahead(work))
        look_ahead(lanes, NULL, &next, n, work->w, NULL);
    const double *restrict tried = lanes->reward;
    double shared = continuation(work, lanes->row[0], next, work->single);
    for (int i = 0; i < n && !one_row; i++)
        w[i] = load_real(work->w, lanes->row[i] + next, work->single);
    int64_t faulty = 0;
    for (int i = 0; i < n; i++) {
        double offered = tried[i], objective = action_value(offered, one_row ? shared : w[i]), held = best[i];
        double old_reward = reward[i], old_action = chosen[i];
        bool better = (objective > held) | (!in_order & (objective == held) & (action < old_action));
        reward[i] = blend(better, offered, old_reward);
        chosen[i] = blend(better, action, old_action);
        best[i] = objective > held ? objective : held;
        faulty |= !(offered < INFINITY);
    }
    if (faulty)
        note_faults(lanes, NULL, n);
}

#include "solver/cpu/simd/bounded.inc"

static void search_options(const Workspace *work, Interpreter *interpreter, int64_t first, int n, const int32_t *option,
                           double *best, double *chosen, double *reduced) {
    Lanes lanes;
    double reward[LANES] = {0};
    start_lanes(&lanes, work, interpreter, reduced);
    load_run(&lanes, first, n);
    interpreter->one_action = true;
    for (int32_t action = 0; action < action_count(&work->shape); action++) {
        int64_t place = option ? (int64_t)option[action] * LANES : 0;
        try_action(&lanes, n, action, (Leaders){best + place, chosen + place, reward}, true);
    }
}

static void search_run(const Workspace *work, Interpreter *interpreter, int64_t first, int n, double *reduced) {
    Lanes lanes;
    double best[LANES], reward[LANES], chosen[LANES];
    Leaders leaders = {best, chosen, reward};
    start_lanes(&lanes, work, interpreter, reduced);
    for (int i = 0; i < n; i++)
        best[i] = -INFINITY, reward[i] = chosen[i] = 0;
    load_run(&lanes, first, n);
    interpreter->one_action = true;
    if (is_bounded(work, interpreter->closure->program))
        branch_and_bound(&lanes, n, &leaders);
    else
        for (int32_t action = 0; action < action_count(&work->shape); action++)
            try_action(&lanes, n, action, leaders, true);
    Pass pass = sole_pass(work);
    for (int i = 0; i < n; i++) {
        Window window = window_of(work, &pass, lanes.z[i], lanes.x[i]);
        window_settle(work, &pass, &window, (Candidate){best[i], reward[i], (int32_t)chosen[i]}, work->single, reduced);
    }
}

static void search_all(const Workspace *work, Interpreter *interpreter, int64_t first, int n, double *reduced) {
    const int32_t line = is_bounded(work, interpreter->closure->program) ? bounded_line(&work->shape) : 0;
    for (int run; n > 0; first += run, n -= run) {
        run = line ? (int)least(n, line - first % line) : n;
        search_run(work, interpreter, first, run, reduced);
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

/* Of a verifying pass over consecutive states. Most windows hold nothing that the climb has not tried, and vectors show
 * which. Gives how many states are still in doubt, with their lanes. */
static int find_doubts(const Workspace *work, const Pass *pass, int64_t first, int n, int32_t *restrict doubted) {
    const int32_t *restrict marks = (const int32_t *)work->scratch + first;
    int64_t doubts[LANES] = {0};
    for (int i = first ? 0 : 1, end = (int)least(n, pass->lines * pass->n - first - 1); i < end; i++)
        doubts[i] = !climb_has_tried(marks[i - 1], marks[i], marks[i + 1]);
    for (int64_t start = -(first % pass->n); start <= n; start += pass->n) /* the ends of the lines */
        for (int64_t i = greatest(start - 1, 0); i <= least(start, n - 1); i++)
            doubts[i] = true;
    return list_lanes(doubted, doubts, n);
}

/* The pass is copied to a local, which stores cannot alias. */
static void scan(const Workspace *work, const Pass *shared, Interpreter *interpreter, int64_t first, int n,
                 double *reduced) {
    const Pass copy = *shared, *pass = &copy;
    Lanes lanes;
    Window window[LANES];
    Candidate best[LANES];
    int32_t doubted[LANES];
    bool sifts = is_sifted(pass);
    if (sifts && !(n = find_doubts(work, shared, first, n, doubted)))
        return;
    start_lanes(&lanes, work, interpreter, reduced);
    int64_t line = first / pass->tasks;
    for (int64_t i = 0, before = line * pass->tasks; i < n; i++) {
        int64_t item = first + (sifts ? doubted[i] : i);
        for (; item - before >= pass->tasks; before += pass->tasks)
            line++;
        window[i] = window_of(work, pass, line, (int32_t)(item - before));
        lanes.z[i] = window[i].z;
        lanes.x[i] = window[i].x;
        best[i] = no_candidate();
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

const SearchLoops SIMD(SEARCH_LOOPS) = {climb_states, reclimb_states,        search_all, scan, record, search_options,
                                        weigh,        SIMD(optimise_states), find_roofs};
