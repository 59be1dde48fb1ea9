#include "solver/solve/drawing.h"

#include "solver/cpu/cpu.h"

enum { OUTCOMES_A_TASK = 1 << 14, FEWEST_SHARED = 1024 };

static bool may_follow(const LotterySource *source, int32_t z, int32_t z_next) {
    for (int s = source->shape.shocks - 1; s >= 0; s--) {
        int32_t n = source->shape.size[SHOCK + s];
        if (instance_unforeseen(source->instance, s)[(int64_t)(z % n) * n + z_next % n] == 0)
            return false;
        z /= n, z_next /= n;
    }
    return true;
}

static Status find_barred(Drawing *drawing) {
    const LotterySource *source = drawing->source;
    int64_t nx = source->shape.nx;
    for (int64_t state = 0; state < state_count(&source->shape) && source->tomorrow; state++) {
        if (source->tomorrow[state] >= 0)
            continue;
        if (!drawing->barred)
            NEW(&drawing->arena, drawing->barred, state_count(&source->shape), source->environment->log);
        for (int32_t z = 0; z < source->shape.nz; z++)
            drawing->barred[z * nx + state % nx] =
                drawing->barred[z * nx + state % nx] || may_follow(source, z, (int32_t)(state / nx));
    }
    return OK;
}

/* Only the number of slots decides where a block ends, so no sum depends on the threads. */
Status drawing_open(Drawing *drawing, const LotterySource *source) {
    Pool *pool = source->environment->pool;
    int32_t slots = source->shape.draws << __builtin_popcount(source->shape.laws);
    int64_t rows = source->state ? source->rows : state_count(&source->shape), share = tasks_for(rows, pool_size(pool));
    int32_t lanes = (int32_t)least(tasks_for(OUTCOMES_A_TASK, slots), LANES);
    int64_t each =
        least(tasks_for(OUTCOMES_A_TASK, slots), least(rows + 1, share < FEWEST_SHARED ? FEWEST_SHARED : share));
    *drawing = (Drawing){source, .slots = slots, lanes, (int32_t)tasks_for(each, lanes) * lanes, .rows = rows};
    drawing->tasks = (int)least(tasks_for(rows, drawing->each), slots > OUTCOMES_A_TASK ? 4 : MOST_DRAWING_TASKS);
    drawing->pool = drawing->tasks > 1 ? pool : NULL;
    TRY(closure_bind(&drawing->closure, &drawing->arena, source->environment, source->plan->motion.link));
    TRY(interpreter_create(&drawing->interpreter, pool_size(drawing->pool), &drawing->arena, drawing->closure.program,
                           source->environment->log));
    interpreter_set(drawing->interpreter, pool_size(drawing->pool), &drawing->closure);
    return find_barred(drawing);
}

void drawing_close(Drawing *drawing) { arena_free(&drawing->arena); }

Status drawing_room(Drawing *drawing, int64_t blocks, Future *future) {
    double *weight;
    NEW(&drawing->arena, weight, blocks * drawing->lanes * drawing->slots, drawing->source->environment->log);
    *future = (Future){.slots = drawing->slots, .weight = weight};
    NEW(&drawing->arena, future->target, blocks * drawing->lanes * drawing->slots, drawing->source->environment->log);
    return OK;
}

static void shun_doom(const Drawing *drawing, const Future *future, int lane) {
    int32_t corners = 1 << __builtin_popcount(drawing->source->shape.laws);
    double *weight = future->weight;
    for (int64_t first = lane; first < (int64_t)drawing->slots * drawing->lanes;
         first += (int64_t)corners * drawing->lanes) {
        double all = 0, kept = 0, open = 0;
        int64_t end = first + (int64_t)corners * drawing->lanes;
        for (int64_t at = first; at < end; at += drawing->lanes) {
            bool barred = drawing->barred[future->target[at]];
            all += weight[at], kept += barred ? 0 : weight[at], open += !barred;
        }
        /* within 1e-10 of a barred point, none is kept */
        for (int64_t at = first; at < end && open > 0 && kept < all; at += drawing->lanes)
            weight[at] = drawing->barred[future->target[at]] ? 0 : kept > 0 ? weight[at] / kept * all : all / open;
    }
}

void drawing_record(const Drawing *drawing, int worker, int64_t first, int n, Future future) {
    const LotterySource *source = drawing->source;
    Interpreter *interpreter = &drawing->interpreter[worker];
    Workspace work = {.shape = source->shape,
                      .next = (int32_t *)source->next + first,
                      .choice = source->choice ? (int32_t *)source->choice + first : NULL,
                      .future = future};
    for (int k = 0; k < source->plan->model->controls; k++)
        interpreter->input[INPUT_CONTROL + k] = source->control[k] + first;
    cpu_search_loops()->record(&work, interpreter, NULL, first, source->state ? source->state + first : NULL, n, first,
                               drawing->lanes);
    for (int lane = 0; lane < n && drawing->barred; lane++)
        if (work.next[lane] >= 0)
            shun_doom(drawing, &future, lane);
}
