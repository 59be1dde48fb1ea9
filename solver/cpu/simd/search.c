/* The searches of kernel/search.h, with the actions of many states gathered into blocks for the machine. */
#include "solver/cpu/simd/simd.h"

#include <string.h>

typedef struct {
    const Job *job;
    Machine *machine;
    double *tally;
    int32_t z[LANES], x[LANES]; /* the states at hand */
    int64_t row[LANES];
    int32_t lane[LANES], action[LANES]; /* the actions at hand, and whose they are */
    const double *reward;
    double objective[LANES];
} Block;

/* Splits flat indices into `count` variables from `first` on. Doubles divide 32-bit numbers exactly, and in vectors. */
static void split_indices(Machine *machine, const Level *level, int first, int count, const int32_t *flat, int n) {
    if (!count)
        return;
    int32_t *restrict rest = memcpy(machine->at[first], flat, (size_t)n * sizeof *flat);
    for (int v = first + count - 1; v > first; v--) {
        int32_t size = level->size[v], *restrict at = machine->at[v];
        double inverse = 1.0 / size;
        for (int i = 0; i < n; i++) {
            int32_t quotient = (int32_t)((rest[i] + 0.5) * inverse);
            at[i] = rest[i] - quotient * size;
            rest[i] = quotient;
        }
    }
    for (int axis = 0; axis < count && (first == STATE || first == NEXT); axis++) {
        int32_t size = level->size[STATE + axis], stride = level->stride[axis], full = level->full[axis];
        int32_t *restrict at = machine->at[first + axis];
        for (int i = 0; i < n && stride > 1; i++)
            at[i] = full_index(at[i], size, stride, full);
    }
}

static void load_states(Block *block, int n) {
    const Level *level = &block->job->level;
    for (int i = 0; i < n; i++)
        block->row[i] = (int64_t)block->z[i] * level->nx;
    split_indices(block->machine, level, SHOCK, level->shocks, block->z, n);
    split_indices(block->machine, level, STATE, level->states, block->x, n);
    block->machine->one_action = false;
    machine_state(block->machine, n);
}

static void load_run(Block *block, int64_t first, int n) {
    int32_t nx = block->job->level.nx, z = (int32_t)(first / nx), x = (int32_t)(first % nx);
    for (int done = 0; done < n; x = 0, z++)
        for (int end = nx - x < n - done ? done + nx - x : n, start = done; done < end; done++) {
            block->z[done] = z;
            block->x[done] = x + done - start;
        }
    load_states(block, n);
    machine_carry(block->machine, NULL, n);
}

/* Hands actions to the machine, and returns their next states. */
static const int32_t *load_actions(Block *block, const int32_t *action, int32_t *next, int n) {
    const Level *level = &block->job->level;
    if (level->nh == 1) {
        split_indices(block->machine, level, NEXT, level->states, action, n);
        return action;
    }
    int32_t choice[LANES], nh = level->nh;
    double inverse = 1.0 / nh;
    for (int i = 0; i < n; i++) {
        next[i] = (int32_t)((action[i] + 0.5) * inverse);
        choice[i] = action[i] - next[i] * nh;
    }
    split_indices(block->machine, level, NEXT, level->states, next, n);
    split_indices(block->machine, level, CHOICE, level->choices, choice, n);
    return next;
}

static void note_faults(Block *block, const int32_t *lane, int n) {
    const double *reward = block->reward;
    int64_t faulty = 0;
    for (int i = 0; i < n; i++)
        faulty |= !(reward[i] < INFINITY);
    for (int i = 0; faulty && i < n; i++) {
        int state = lane ? lane[i] : i;
        if (!(reward[i] < INFINITY))
            block->tally[TALLY_MINUS_FAULT] =
                larger(block->tally[TALLY_MINUS_FAULT], -(double)(block->row[state] + block->x[state]));
    }
}

/* The reward and objective of n actions. With `lane` NULL, action i is state i's and the states are already carried. */
static void evaluate(Block *block, const int32_t *lane, int n) {
    int32_t buffer[LANES];
    const int32_t *restrict next = load_actions(block, block->action, buffer, n);
    if (lane)
        machine_carry(block->machine, lane, n);
    const double *restrict reward = block->reward = machine_action(block->machine, n);
    const void *w = block->job->values.w;
    bool single = block->job->single;
    for (int i = 0; i < n; i++)
        block->objective[i] = reward[i] + load_real(w, block->row[lane ? lane[i] : i] + next[i], single);
    note_faults(block, lane, n);
}

static Candidate candidate(const Block *block, int i) {
    return (Candidate){block->objective[i], block->reward[i], block->action[i]};
}

static void start_block(Block *block, const Job *job, Machine *machine, double *tally) {
    block->job = job;
    block->machine = machine;
    block->tally = tally;
}

/* The best action of each state so far, laid out for vectors. */
typedef struct {
    double objective[LANES], reward[LANES];
    int64_t action[LANES], start[LANES], ties[LANES];
} Summits;

/* Along a single axis most states are at the top already, and trying both neighbours in vectors shows which. */
static void try_neighbour(Block *restrict block, int n, int side, const double *height, Summits *restrict top) {
    int64_t last = block->job->level.nx - 1;
    for (int i = 0; i < n; i++)
        block->action[i] = (int32_t)(top->start[i] + (top->start[i] == (side < 0 ? 0 : last) ? 0 : side));
    evaluate(block, NULL, n);
    const double *restrict rewards = block->reward;
#pragma omp simd
    for (int i = 0; i < n; i++) {
        double objective = block->objective[i], held = top->objective[i], reward = rewards[i],
               old_reward = top->reward[i];
        int64_t action = block->action[i], old_action = top->action[i];
        top->ties[i] += is_level(height[i], objective) & (action != top->start[i]) & (height[i] > -INFINITY);
        top->reward[i] = objective > held ? reward : old_reward;
        top->action[i] = objective > held ? action : old_action;
        top->objective[i] = objective > held ? objective : held;
    }
}

static Candidate summit(const Summits *top, int i) {
    return (Candidate){top->objective[i], top->reward[i], (int32_t)top->action[i]};
}

/* Takes the first `active` states in block->lane the rest of the way. */
static void finish_climbs(Block *block, int active, Summits *top) {
    const Level level = block->job->level;
    Climb climb[LANES];
    for (int k = 0; k < active; k++) {
        int i = block->lane[k];
        climb[i] = climb_start(&level, summit(top, i));
        if (top->action[i] != top->start[i]) { /* goes on the way that it has moved */
            climb[i].reach = (int32_t)(top->action[i] - top->start[i]);
            climb[i].hits = climb[i].misses = 1;
        }
    }
    for (bool begun = false; active; begun = true) {
        int tried = active;
        active = 0;
        for (int k = 0; k < tried; k++) {
            int i = block->lane[k];
            if (begun)
                climb_observe(&climb[i], candidate(block, k));
            block->lane[active] = i;
            block->action[active] = climb_propose(&climb[i], &level);
            active += block->action[active] >= 0;
            top->objective[i] = climb[i].best.objective;
            top->reward[i] = climb[i].best.reward;
            top->action[i] = climb[i].best.action;
            top->ties[i] = climb[i].ties;
        }
        evaluate(block, block->lane, active);
    }
}

void SIMD(climb)(const Job *shared_job, Machine *machine, int64_t first, int n, double *tally) {
    const Job copy = *shared_job, *job = &copy; /* a local, which stores cannot alias */
    const int32_t *next = job->values.next + first;
    bool one_axis = job->level.states + job->level.choices == 1;
    Block block;
    Summits top;
    double height[LANES];
    start_block(&block, shared_job, machine, tally);
    load_run(&block, first, n);
    for (int i = 0; i < n; i++)
        block.action[i] = next[i] < 0 ? 0 : action_at(job, first + i);
    evaluate(&block, NULL, n);
    for (int i = 0; i < n; i++) {
        top.objective[i] = height[i] = block.objective[i];
        top.reward[i] = block.reward[i];
        top.action[i] = top.start[i] = block.action[i];
        top.ties[i] = 0;
    }
    for (int side = -1; side <= 1 && one_axis; side += 2)
        try_neighbour(&block, n, side, height, &top);
    int active = 0;
    for (int i = 0; i < n; i++) {
        block.lane[active] = i;
        active += (next[i] != DOOMED) & (!one_axis | (top.action[i] != top.start[i]));
    }
    finish_climbs(&block, active, &top);
    for (int i = 0; i < n; i++)
        if (next[i] != DOOMED)
            climb_settle(job, first + i, summit(&top, i), top.ties[i] >= 2, job->single, tally);
}

/* All the states try one action at a time, so nothing is gathered and the running maximum is a vector. */
void SIMD(search_all)(const Job *job, Machine *machine, int64_t first, int n, double *tally) {
    Block block;
    double best[LANES], reward[LANES], chosen[LANES], w[LANES];
    start_block(&block, job, machine, tally);
    load_run(&block, first, n);
    for (int i = 0; i < n; i++)
        best[i] = -INFINITY, reward[i] = chosen[i] = 0;
    machine->one_action = true;
    int64_t row = first / job->level.nx * job->level.nx;
    bool one_row = first + n <= row + job->level.nx;
    for (int32_t action = 0, buffer; action < job->level.nx * job->level.nh; action++) {
        int32_t next = *load_actions(&block, &action, &buffer, 1);
        const double *restrict tried = block.reward = machine_action(machine, n);
        if (!tried)
            continue;
        double shared = load_real(job->values.w, row + next, job->single);
        for (int i = 0; i < n && !one_row; i++)
            w[i] = load_real(job->values.w, block.row[i] + next, job->single);
        int64_t faulty = 0;
        for (int i = 0; i < n; i++) {
            double offered = tried[i], objective = offered + (one_row ? shared : w[i]), held = best[i];
            double old_reward = reward[i], old_action = chosen[i];
            reward[i] = objective > held ? offered : old_reward;
            chosen[i] = objective > held ? action : old_action;
            best[i] = objective > held ? objective : held;
            faulty |= !(offered < INFINITY);
        }
        if (faulty)
            note_faults(&block, NULL, n);
    }
    Pass pass = pass_of(job, 0, 1);
    for (int i = 0; i < n; i++) {
        Window window = window_of(job, &pass, block.z[i], block.x[i]);
        window_settle(job, &pass, &window, (Candidate){best[i], reward[i], (int32_t)chosen[i]}, job->single, tally);
    }
}

static void keep_best(Block *block, int n, Candidate *best) {
    evaluate(block, block->lane, n);
    Candidate held = best[block->lane[0]];
    for (int k = 0, i = block->lane[0]; k < n; k++) {
        bool fresh = block->lane[k] != i;
        i = block->lane[k];
        held.objective = fresh ? -INFINITY : held.objective;
        bool better = block->objective[k] > held.objective;
        held.objective = better ? block->objective[k] : held.objective;
        held.reward = better ? block->reward[k] : held.reward;
        held.action = better ? block->action[k] : held.action;
        best[i] = held;
    }
}

void SIMD(scan)(const Job *job, const Pass *pass, Machine *machine, int64_t first, int n, double *tally) {
    Block block;
    Window window[LANES];
    Candidate best[LANES];
    start_block(&block, job, machine, tally);
    int64_t line = first / pass->tasks;
    for (int32_t i = 0, task = (int32_t)(first % pass->tasks); i < n; i++) {
        window[i] = window_of(job, pass, line, task);
        block.z[i] = window[i].z;
        block.x[i] = window[i].x;
        best[i] = no_candidate();
        if (++task == pass->tasks)
            task = 0, line++;
    }
    load_states(&block, n);
    int filled = 0;
    for (int i = 0; i < n; i++)
        for (int32_t k = 0; k < window[i].count; k++) {
            block.lane[filled] = i;
            block.action[filled] = window[i].first + k * window[i].step;
            if (++filled == LANES)
                keep_best(&block, filled, best), filled = 0;
        }
    if (filled)
        keep_best(&block, filled, best);
    for (int i = 0; i < n; i++)
        window_settle(job, pass, &window[i], best[i], job->single, tally);
}
