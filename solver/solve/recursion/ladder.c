#include "solver/solve/recursion/ladder.h"

#include "solver/model/regrid.h"

#include <string.h>

enum { SHORTEST_THINNED = 600, MOST_COARSE_STEPS = 60 };

/* The longest of the states that are chosen on a grid; -1 if none is worth thinning. Smooth models take few steps
 * anyway. */
static int longest_axis(const Engine *engine) {
    const Instance *instance = &engine->instance;
    const Model *model = engine->model;
    bool kinked = model->forecasts && !model->controls && !model->has_objective && !instance_has_taste(instance);
    if (!kinked || instance->horizon || engine->tomorrow || engine->options.textbook)
        return -1;
    return longest_chosen_grid(instance, SHORTEST_THINNED);
}

/* An iterate is lines along the axis, whose points lie `step` apart. */
typedef struct {
    const double *from, *old, *new;
    double *to;
    int64_t olds, news, step;
} Refining;

static void refine_lines(void *context, int64_t task, int worker) {
    const Refining job = *(const Refining *)context;
    (void)worker;
    for (int64_t i = 0, below = 0; i < job.news; i++) {
        while (below + 2 < job.olds && job.old[below + 1] <= job.new[i])
            below++;
        const double share = (job.new[i] - job.old[below]) / (job.old[below + 1] - job.old[below]);
        const double *low = job.from + (task * job.olds + below) * job.step, *high = low + job.step;
        for (int64_t k = 0; k < job.step; k++)
            job.to[(task * job.news + i) * job.step + k] = low[k] + share * (high[k] - low[k]);
    }
}

static Status refine(Engine *engine, const Engine *coarse, int axis) {
    const Handover *found = coarse->solution.handover;
    Refining job = {found->iterate,
                    coarse->instance.grid[STATE + axis],
                    engine->instance.grid[STATE + axis],
                    NULL,
                    coarse->instance.size[STATE + axis],
                    engine->instance.size[STATE + axis],
                    axis_step(&coarse->period.work.shape, axis)};
    for (int64_t i = 0; i < found->size; i++)
        if (!isfinite(found->iterate[i]))
            return OK;
    NEW(&engine->solution.arena, job.to, found->size / job.olds * job.news, engine->log);
    pool_for(engine->backend->pool, found->size / job.olds / job.step, refine_lines, &job);
    engine->solution.start = job.to, engine->solution.start_method = coarse->period.method;
    return OK;
}

/* What is wrong with the shorter grid is not the model's fault. */
Status ladder_find_start(Engine *engine) {
    const int axis = longest_axis(engine);
    const size_t warnings = engine->log->warnings.length;
    int32_t rung[MAX_AXES] = {0};
    if (axis < 0)
        return OK;
    if (engine->rung)
        memcpy(rung, engine->rung, sizeof rung);
    rung[axis] = shorter_grid(&engine->instance, axis);
    Engine coarse = {engine->model,   engine->plan, engine->options, engine->backend,          engine->log,
                     engine->monitor, .rung = rung, .sharpening = 1, .dating = engine->dating, .hands_back = true};
    coarse.options.max_iterations = MOST_COARSE_STEPS;
    Status status = engine_find_policy(&coarse, engine->instance.override);
    text_truncate(&engine->log->warnings, warnings);
    if (status == OK)
        status = refine(engine, &coarse, axis);
    engine_free(&coarse);
    if (status != BAD_INPUT && status != UNCONVERGED)
        return status;
    log_forget_errors(engine->log);
    return OK;
}
