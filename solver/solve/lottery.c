#include "solver/solve/lottery.h"

#include "solver/base/host.h"
#include "solver/solve/drawing.h"
#include "solver/solve/footprint.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_OUTCOMES = 24 };

typedef struct {
    int32_t target, slot;
    double chance;
} Outcome;

/* What one task found: for each of its states the number of outcomes, and those end to end. */
typedef struct {
    int32_t *count;
    Outcome *outcome;
    int64_t outcomes, before; /* the latter: the lottery's entries before them */
} Finding;

typedef struct {
    Drawing drawing;
    Lottery *lottery;
    Future *future; /* one for each thread */
    bool *counts;   /* by slot */
    Finding finding[MOST_DRAWING_TASKS];
} Enlisting;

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

static inline int32_t list_outcomes(const Enlisting *job, const Future *future, int lane, int64_t state,
                                    Outcome *restrict outcome) {
    const Drawing *drawing = &job->drawing;
    double survival = drawing->source->survival ? drawing->source->survival[state] : 1;
    int32_t count = 0;
    bool rises = true;
    if (drawing->source->next[state] < 0)
        return 0;
    if (survival < 1)
        outcome[count++] = (Outcome){LEAVES, 0, 1 - survival};
    for (int32_t slot = 0, last = LEAVES; slot < drawing->slots; slot++) {
        int64_t at = (int64_t)slot * drawing->lanes + lane;
        double chance = survival * ((const double *)future->weight)[at];
        rises &= future->target[at] > last;
        outcome[count] = (Outcome){last = future->target[at], slot, chance};
        count += job->counts[slot] & (chance > 0);
    }
    return rises ? count : merge(outcome, count);
}

static void list_task(void *context, int64_t task, int worker) {
    Enlisting *restrict job = context;
    const Drawing *drawing = &job->drawing;
    const Future future = job->future[worker];
    int64_t begin = drawing->first + task * drawing->each, end = least(begin + drawing->each, drawing->rows);
    int32_t *count = job->finding[task].count;
    Outcome *outcome = job->finding[task].outcome;
    for (int64_t first = begin; first < end; first += drawing->lanes) {
        int n = (int)least(drawing->lanes, end - first);
        drawing_record(drawing, worker, first, n, future);
        for (int lane = 0; lane < n; lane++)
            outcome += *count++ = list_outcomes(job, &future, lane, first + lane, outcome);
    }
    job->finding[task].outcomes = outcome - job->finding[task].outcome;
}

static void choose_slots(Enlisting *job) {
    const LotterySource *source = job->drawing.source;
    int laws = __builtin_popcount(source->shape.laws);
    for (int32_t slot = 0, at[VARIABLES]; slot < job->drawing.slots; slot++) {
        place_variables(source->shape.size, USES_AHEAD, slot >> laws, at);
        job->counts[slot] = true;
        for (int v = TOMORROW; v < VARIABLES; v++)
            job->counts[slot] &= !(source->fixed & USES(v)) || at[v] == source->environment->draw[v];
    }
}

static Status open_listing(Enlisting *job, const LotterySource *source) {
    Drawing *drawing = &job->drawing;
    Log *log = source->environment->log;
    TRY(drawing_open(drawing, source));
    NEW(&drawing->arena, job->future, pool_size(drawing->pool), log);
    for (int worker = 0; worker < pool_size(drawing->pool); worker++)
        TRY(drawing_room(drawing, 1, &job->future[worker]));
    for (Finding *finding = job->finding; finding < job->finding + drawing->tasks; finding++) {
        NEW(&drawing->arena, finding->count, drawing->each, log);
        NEW(&drawing->arena, finding->outcome, drawing->each * (drawing->slots + 1), log);
    }
    NEW(&drawing->arena, job->counts, drawing->slots, log);
    choose_slots(job);
    return OK;
}

static void append_task(void *context, int64_t task, int worker) {
    const Enlisting *job = context;
    const Finding *finding = &job->finding[task];
    const int64_t first = job->drawing.first + task * job->drawing.each;
    int64_t *start = (int64_t *)job->lottery->start.data + first + 1, entries = finding->before;
    int32_t *target = (int32_t *)job->lottery->target.data + entries;
    double *chance = (double *)job->lottery->chance.data + entries;
    (void)worker;
    for (int64_t i = 0, rows = least(job->drawing.each, job->drawing.rows - first); i < rows; i++)
        start[i] = entries += finding->count[i];
    for (int64_t i = 0; i < finding->outcomes; i++)
        target[i] = finding->outcome[i].target, chance[i] = finding->outcome[i].chance;
}

static Status append(Enlisting *job, int64_t tasks) {
    Lottery *lottery = job->lottery;
    const Drawing *drawing = &job->drawing;
    int64_t before = lottery->entries;
    for (Finding *finding = job->finding; finding < job->finding + tasks; finding++)
        finding->before = lottery->entries, lottery->entries += finding->outcomes;
    text_extend(&lottery->start,
                (size_t)least(tasks * drawing->each, drawing->rows - drawing->first) * sizeof(int64_t));
    text_extend(&lottery->target, (size_t)(lottery->entries - before) * sizeof(int32_t));
    text_extend(&lottery->chance, (size_t)(lottery->entries - before) * sizeof(double));
    if (lottery->start.failed || lottery->target.failed || lottery->chance.failed)
        return OUT_OF_MEMORY(drawing->source->environment->log);
    pool_for(drawing->pool, tasks, append_task, job);
    return OK;
}

/* How many outcomes differ is known only now, so the first round tells whether there is memory for all. */
static Status list_all(Enlisting *job, const LotterySource *source) {
    Lottery *lottery = job->lottery;
    Drawing *drawing = &job->drawing;
    Log *log = source->environment->log;
    TRY(open_listing(job, source));
    int64_t rows = lottery->states = drawing->rows;
    text_append(&lottery->start, (const char *)&lottery->entries, sizeof lottery->entries);
    for (int round = 0; drawing->first < rows; round++) {
        if (round == 1)
            TRY(host_require((double)lottery->entries / (double)drawing->first * (double)rows * BYTES_AN_OUTCOME,
                             "following the policy's outcomes", log));
        if (round)
            TRY(monitor_poll(source->monitor));
        int64_t tasks = least(drawing->tasks, tasks_for(rows - drawing->first, drawing->each));
        pool_for(drawing->pool, tasks, list_task, job);
        TRY(append(job, tasks));
        drawing->first += tasks * drawing->each;
    }
    return lottery->start.failed ? OUT_OF_MEMORY(log) : OK;
}

Status lottery_build(Lottery *lottery, const LotterySource *source) {
    Enlisting job = {.lottery = lottery};
    lottery->entries = 0;
    text_truncate(&lottery->start, 0);
    text_truncate(&lottery->target, 0);
    text_truncate(&lottery->chance, 0);
    Status status = list_all(&job, source);
    lottery->rows = (Sparse){(const int64_t *)lottery->start.data, (const int32_t *)lottery->target.data,
                             (const double *)lottery->chance.data};
    drawing_close(&job.drawing);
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
        longest = greatest(longest, rows->start[menu->start[state + 1]] - rows->start[menu->start[state]]);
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
    double *mean;
} Averaging;

/* The sums are plain, so that they pass infinities on. */
static void average_stretch(void *context, int64_t first, int64_t end, int stretch) {
    const Averaging job = *(const Averaging *)context;
    (void)stretch;
    for (int64_t row = first; row < end; row++) {
        double sum = job.mean[row];
        for (int64_t entry = job.rows.start[row]; entry < job.rows.start[row + 1]; entry++)
            sum += job.rows.weight[entry] * job.values[job.rows.column[entry]];
        job.mean[row] = sum;
    }
}

void lottery_add_means(const Lottery *lottery, const double *values, Pool *pool, double *mean) {
    pool_stretches(pool, lottery->states, average_stretch, &(Averaging){lottery->rows, values, mean});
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
