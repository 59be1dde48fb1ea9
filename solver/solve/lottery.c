#include "solver/solve/lottery.h"

#include "solver/base/host.h"
#include "solver/cpu/cpu.h"
#include "solver/solve/footprint.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { OUTCOMES_A_TASK = 1 << 14, TASKS_A_ROUND = 64, FEW_OUTCOMES = 24, FEWEST_SHARED = 1024 };

typedef struct {
    int32_t target, slot;
    double chance;
} Outcome;

/* What one task found: for each of its states the number of outcomes, and those end to end. */
typedef struct {
    int32_t *count;
    Outcome *outcome;
} Finding;

typedef struct {
    const LotterySource *source;
    Arena arena;
    Closure closure;
    Interpreter *interpreter; /* this and the next: one for each thread */
    Future *future;
    bool *barred;               /* by state, or NULL if none is */
    bool *counts;               /* by slot */
    int32_t slots, lanes, each; /* `each` states make a task, and are recorded `lanes` at a time */
    int64_t first, rows;        /* the round's first; all */
    Finding finding[TASKS_A_ROUND];
} Drawing;

static int by_target(const void *left, const void *right) {
    const Outcome *a = left, *b = right;
    return a->target != b->target ? (a->target > b->target) - (a->target < b->target) : a->slot - b->slot;
}

/* Sorts outcomes, and makes one of those that have one target. Gives how many are left. */
static int32_t merge(Outcome *outcome, int32_t count) {
    if (count > FEW_OUTCOMES)
        qsort(outcome, (size_t)count, sizeof *outcome, by_target);
    for (int32_t i = 1; i < count && count <= FEW_OUTCOMES; i++) {
        Outcome moved = outcome[i];
        int32_t place = i;
        for (; place && outcome[place - 1].target > moved.target; place--)
            outcome[place] = outcome[place - 1];
        outcome[place] = moved;
    }
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++)
        if (kept && outcome[kept - 1].target == outcome[i].target)
            outcome[kept - 1].chance += outcome[i].chance;
        else
            outcome[kept++] = outcome[i];
    return kept;
}

static void shun_doom(const Drawing *job, const Future *future, int lane) {
    int32_t corners = 1 << __builtin_popcount(job->source->shape.laws);
    double *weight = future->weight;
    for (int64_t first = lane; first < (int64_t)job->slots * job->lanes; first += (int64_t)corners * job->lanes) {
        double all = 0, kept = 0, open = 0;
        int64_t end = first + (int64_t)corners * job->lanes;
        for (int64_t at = first; at < end; at += job->lanes) {
            bool barred = job->barred[future->target[at]];
            all += weight[at], kept += barred ? 0 : weight[at], open += !barred;
        }
        for (int64_t at = first; at < end && open > 0 && kept < all;
             at += job->lanes) /* none is kept within 1e-10 of it */
            weight[at] = job->barred[future->target[at]] ? 0 : kept > 0 ? weight[at] / kept * all : all / open;
    }
}

static inline int32_t list_outcomes(const Drawing *job, const Future *future, int lane, int64_t state,
                                    Outcome *restrict outcome) {
    double survival = job->source->survival ? job->source->survival[state] : 1;
    int32_t count = 0;
    bool rises = true;
    if (job->source->next[state] < 0)
        return 0;
    if (job->barred)
        shun_doom(job, future, lane);
    if (survival < 1)
        outcome[count++] = (Outcome){LEAVES, 0, 1 - survival};
    for (int32_t slot = 0, last = LEAVES; slot < job->slots; slot++) {
        int64_t at = (int64_t)slot * job->lanes + lane;
        double chance = survival * ((const double *)future->weight)[at];
        rises &= future->target[at] > last;
        outcome[count] = (Outcome){last = future->target[at], slot, chance};
        count += job->counts[slot] & (chance > 0);
    }
    return rises ? count : merge(outcome, count);
}

static void draw_task(void *context, int64_t task, int worker) {
    const Drawing *restrict job = context;
    const LotterySource *source = job->source;
    Workspace work = {.shape = source->shape, .future = job->future[worker]};
    int64_t begin = job->first + task * job->each, end = least(begin + job->each, job->rows);
    int32_t *count = job->finding[task].count;
    Outcome *outcome = job->finding[task].outcome;
    for (int64_t first = begin; first < end; first += job->lanes) {
        int n = (int)least(job->lanes, end - first);
        work.next = (int32_t *)source->next + first;
        work.choice = source->choice ? (int32_t *)source->choice + first : NULL;
        for (int k = 0; k < source->plan->model->controls; k++)
            job->interpreter[worker].input[INPUT_CONTROL + k] = source->control[k] + first;
        cpu_search_loops()->record(&work, &job->interpreter[worker], NULL, first,
                                   source->state ? source->state + first : NULL, n, first, job->lanes);
        for (int lane = 0; lane < n; lane++)
            outcome += *count++ = list_outcomes(job, &work.future, lane, first + lane, outcome);
    }
}

static void choose_slots(Drawing *job) {
    const LotterySource *source = job->source;
    int laws = __builtin_popcount(source->shape.laws);
    for (int32_t slot = 0, at[VARIABLES]; slot < job->slots; slot++) {
        place_variables(source->shape.size, USES_AHEAD, slot >> laws, at);
        job->counts[slot] = true;
        for (int v = TOMORROW; v < VARIABLES; v++)
            job->counts[slot] &= !(source->fixed & USES(v)) || at[v] == source->environment->draw[v];
    }
}

static bool may_follow(const LotterySource *source, int32_t z, int32_t z_next) {
    for (int s = source->shape.shocks - 1; s >= 0; s--) {
        int32_t n = source->shape.size[SHOCK + s];
        if (instance_unforeseen(source->instance, s)[(int64_t)(z % n) * n + z_next % n] == 0)
            return false;
        z /= n, z_next /= n;
    }
    return true;
}

static Status find_barred(Drawing *job) {
    const LotterySource *source = job->source;
    int64_t nx = source->shape.nx;
    for (int64_t state = 0; state < state_count(&source->shape) && source->tomorrow; state++) {
        if (source->tomorrow[state] >= 0)
            continue;
        if (!job->barred)
            NEW(&job->arena, job->barred, state_count(&source->shape), source->environment->log);
        for (int32_t z = 0; z < source->shape.nz; z++)
            job->barred[z * nx + state % nx] =
                job->barred[z * nx + state % nx] || may_follow(source, z, (int32_t)(state / nx));
    }
    return OK;
}

static Status open_drawing(Drawing *job, int tasks, int workers) {
    const LotterySource *source = job->source;
    Log *log = source->environment->log;
    TRY(closure_bind(&job->closure, &job->arena, source->environment, source->plan->motion.link));
    TRY(interpreter_create(&job->interpreter, workers, &job->arena, job->closure.program, log));
    interpreter_set(job->interpreter, workers, &job->closure);
    NEW(&job->arena, job->future, workers, log);
    for (Future *future = job->future; future < job->future + workers; future++) {
        double *weight;
        NEW(&job->arena, weight, job->lanes * job->slots, log);
        *future = (Future){.slots = job->slots, .weight = weight};
        NEW(&job->arena, future->target, job->lanes * job->slots, log);
    }
    for (Finding *finding = job->finding; finding < job->finding + tasks; finding++) {
        NEW(&job->arena, finding->count, job->each, log);
        NEW(&job->arena, finding->outcome, job->each * (job->slots + 1), log);
    }
    NEW(&job->arena, job->counts, job->slots, log);
    choose_slots(job);
    return find_barred(job);
}

static void append(Lottery *lottery, const Finding *finding, int64_t states) {
    int64_t before = lottery->entries, *start = text_extend(&lottery->start, (size_t)states * sizeof *start);
    size_t added = 0;
    for (int64_t i = 0; i < states && start; i++)
        start[i] = before + (int64_t)(added += (size_t)finding->count[i]);
    lottery->entries += (int64_t)added;
    int32_t *target = text_extend(&lottery->target, added * sizeof *target);
    double *chance = text_extend(&lottery->chance, added * sizeof *chance);
    for (size_t i = 0; i < added && target && chance; i++)
        target[i] = finding->outcome[i].target, chance[i] = finding->outcome[i].chance;
}

/* How many outcomes differ is known only now, so the first round tells whether there is memory for all. */
static Status draw_all(Drawing *job, Lottery *lottery) {
    const LotterySource *source = job->source;
    Log *log = source->environment->log;
    int64_t states = lottery->states;
    int tasks = (int)least(tasks_for(states, job->each), job->slots > OUTCOMES_A_TASK ? 4 : TASKS_A_ROUND);
    Pool *pool = tasks > 1 ? source->environment->pool : NULL;
    TRY(open_drawing(job, tasks, pool_size(pool)));
    text_append(&lottery->start, (const char *)&lottery->entries, sizeof lottery->entries);
    for (int round = 0; job->first < states; round++) {
        if (round == 1)
            TRY(host_require((double)lottery->entries / (double)job->first * (double)states * BYTES_AN_OUTCOME,
                             "following the policy's outcomes", log));
        if (round)
            TRY(monitor_poll(source->monitor));
        int64_t now = least(tasks, tasks_for(states - job->first, job->each));
        pool_for(pool, now, draw_task, job);
        for (int task = 0; task < now; task++, job->first += job->each)
            append(lottery, &job->finding[task], least(job->each, states - job->first));
    }
    return lottery->start.failed || lottery->target.failed || lottery->chance.failed ? OUT_OF_MEMORY(log) : OK;
}

Status lottery_build(Lottery *lottery, const LotterySource *source) {
    Drawing job = {source, .slots = source->shape.draws << __builtin_popcount(source->shape.laws)};
    lottery->states = job.rows = source->state ? source->rows : state_count(&source->shape);
    job.each = (int32_t)least(tasks_for(OUTCOMES_A_TASK, job.slots), job.rows + 1);
    int64_t share = tasks_for(job.rows, pool_size(source->environment->pool));
    job.each = (int32_t)least(job.each, share < FEWEST_SHARED ? FEWEST_SHARED : share);
    job.lanes = (int32_t)least(job.each, LANES);
    lottery->entries = 0;
    text_truncate(&lottery->start, 0);
    text_truncate(&lottery->target, 0);
    text_truncate(&lottery->chance, 0);
    Status status = draw_all(&job, lottery);
    lottery->rows = (Sparse){(const int64_t *)lottery->start.data, (const int32_t *)lottery->target.data,
                             (const double *)lottery->chance.data};
    arena_free(&job.arena);
    return status;
}

void lottery_add_controls(LotterySource *source, double *const *control, int periods) {
    const Instance *instance = source->instance;
    int t = instance->period;
    for (int k = 0; k < instance->model->controls; k++)
        source->control[k] = control[k] + t * instance->count;
    if (instance->model->controls && (!instance->horizon || t + 1 < periods))
        source->tomorrow = source->next + (instance->horizon ? instance->count : 0);
}

void lottery_use_menu(LotterySource *source, const Menu *menu) {
    source->next = menu->next, source->choice = menu->choice;
    source->state = menu->state, source->rows = menu->count;
    for (int k = 0; k < MAX_CONTROLS; k++)
        source->control[k] = menu->control[k];
}

/* No row grows by merging, so each is written over those that it is made from. */
Status lottery_mix(Lottery *lottery, const Menu *menu, int64_t states, Log *log) {
    const Sparse *rows = &lottery->rows;
    Arena scratch = {0};
    Text start = {0};
    Outcome *outcome;
    int64_t longest = 0;
    for (int64_t state = 0; state < states; state++)
        longest = -least(-longest, rows->start[menu->start[state]] - rows->start[menu->start[state + 1]]);
    NEW(&scratch, outcome, longest, log);
    lottery->entries = 0;
    text_append(&start, (const char *)&lottery->entries, sizeof lottery->entries);
    for (int64_t state = 0; state < states; state++) {
        int32_t count = 0;
        for (int64_t option = menu->start[state]; option < menu->start[state + 1]; option++)
            for (int64_t entry = rows->start[option]; entry < rows->start[option + 1]; entry++) {
                outcome[count] = (Outcome){rows->column[entry], count, menu->chance[option] * rows->weight[entry]};
                count += outcome[count].chance >= DBL_MIN;
            }
        for (int32_t i = 0, kept = merge(outcome, count); i < kept; i++, lottery->entries++) {
            ((int32_t *)lottery->target.data)[lottery->entries] = outcome[i].target;
            ((double *)lottery->chance.data)[lottery->entries] = outcome[i].chance;
        }
        text_append(&start, (const char *)&lottery->entries, sizeof lottery->entries);
    }
    arena_free(&scratch);
    text_free(&lottery->start);
    text_truncate(&lottery->target, (size_t)lottery->entries * sizeof(int32_t));
    text_truncate(&lottery->chance, (size_t)lottery->entries * sizeof(double));
    lottery->start = start, lottery->rows.start = (const int64_t *)start.data, lottery->states = states;
    return start.failed ? OUT_OF_MEMORY(log) : OK;
}

typedef struct {
    Sparse rows;
    const double *values;
    bool adds;
    double *mean;
} Averaging;

/* The sums are plain, so that they pass infinities on. */
static void average_stretch(void *context, int64_t first, int64_t end, int stretch) {
    const Averaging job = *(const Averaging *)context;
    (void)stretch;
    for (int64_t row = first; row < end; row++) {
        double sum = job.adds ? job.mean[row] : 0;
        for (int64_t entry = job.rows.start[row]; entry < job.rows.start[row + 1]; entry++)
            sum += job.rows.weight[entry] * job.values[job.rows.column[entry]];
        job.mean[row] = sum;
    }
}

void lottery_means(const Lottery *lottery, const double *values, bool adds, Pool *pool, double *mean) {
    pool_stretches(pool, lottery->states, average_stretch, &(Averaging){lottery->rows, values, adds, mean});
}

void lottery_push(const Lottery *lottery, const double *mass, double *moved) {
    const Sparse rows = lottery->rows;
    memset(moved, 0, (size_t)lottery->states * sizeof *moved);
    for (int64_t state = 0; state < lottery->states; state++)
        for (int64_t entry = rows.start[state]; entry < rows.start[state + 1]; entry++)
            if (rows.column[entry] != LEAVES)
                moved[rows.column[entry]] += rows.weight[entry] * mass[state];
}

void lottery_drop_leavers(Lottery *lottery) {
    int32_t *target = (int32_t *)lottery->target.data;
    for (int64_t entry = 0; entry < lottery->entries; entry++)
        if (target[entry] == LEAVES)
            target[entry] = 0, ((double *)lottery->chance.data)[entry] = 0;
}

void lottery_free(Lottery *lottery) {
    text_free(&lottery->start);
    text_free(&lottery->target);
    text_free(&lottery->chance);
    *lottery = (Lottery){0};
}

double lottery_leavers(const Lottery *lottery, const double *mass) {
    const Sparse *rows = &lottery->rows;
    Total total = {0, 0};
    for (int64_t state = 0; state < lottery->states; state++)
        if (rows->start[state] < rows->start[state + 1] && rows->column[rows->start[state]] == LEAVES)
            total_add(&total, mass[state] * rows->weight[rows->start[state]]);
    return total.sum;
}
