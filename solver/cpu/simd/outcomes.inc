/* The outcomes of kernel/outcomes.h, for the actions of a block of lanes. Part of search.c. */

/* Where outcomes are kept: the first lane's place in the first slot, and how far apart the slots lie. */
typedef struct {
    int64_t at, pitch;
} Slots;

static void add_outcomes(double *restrict future, const double *restrict chance, const double *restrict discount,
                         const int32_t *restrict target, const void *w, int n, bool single) {
    if (single)
        for (int i = 0; i < n; i++)
            future[i] += outcome_value(chance[i], discount[i], ((const float *)w)[target[i]]);
    else
        for (int i = 0; i < n; i++)
            future[i] += outcome_value(chance[i], discount[i], ((const double *)w)[target[i]]);
}

static void visit_corners(Lanes *lanes, const double *const *output, const int32_t *origin, int32_t offset, int n,
                          const void *w, Slots *slots) {
    const Workspace *work = lanes->work;
    const GridShape *shape = &work->shape;
    for (int corner = 0; corner < 1 << __builtin_popcount(shape->laws); corner++) {
        double chance[LANES];
        int32_t target[LANES];
        for (int i = 0; i < n; i++)
            chance[i] = output[OUTPUT_CHANCE][i], target[i] = origin[i] + offset;
        for (uint32_t left = shape->laws, law = 0; left; left &= left - 1, law++) {
            const double *below = output[OUTPUT_LAWS + 2 * law], *share = output[OUTPUT_LAWS + 2 * law + 1];
            int32_t upper = corner >> law & 1, step = law_step(shape, __builtin_ctz(left));
            for (int i = 0; i < n; i++) {
                chance[i] = corner_chance(chance[i], share[i], upper);
                target[i] += ((int32_t)below[i] + upper) * step;
            }
        }
        if (!slots) {
            add_outcomes(lanes->future, chance, output[OUTPUT_DISCOUNT], target, w, n, work->single);
            continue;
        }
        for (int i = 0; i < n; i++)
            keep_outcome(&work->future, slots->at + i, target[i], outcome_weight(chance[i], output[OUTPUT_DISCOUNT][i]),
                         work->single);
        slots->at += slots->pitch;
    }
}

/* After interpreter_action, makes the reward of each of n actions its whole objective for w. With `slots`, the outcomes
 * are kept there instead, and it is only the expected reward. */
static void look_ahead(Lanes *lanes, const int32_t *lane, const int32_t *next, int n, const void *w, Slots *slots) {
    const Workspace *work = lanes->work;
    const double *output[MOST_OUTPUTS], *reward = lanes->reward;
    int32_t origin[LANES];
    interpreter_outputs(lanes->interpreter, output);
    find_origins(lanes, lane, next, n, origin);
    for (int i = 0; i < n; i++)
        lanes->future[i] = lanes->total[i] = 0;
    for (int32_t draw = 0; draw < work->shape.draws; draw++) {
        int32_t offset = load_draw(lanes->interpreter, &work->shape, draw, n);
        interpreter_draw(lanes->interpreter, n);
        for (int i = 0; i < n; i++)
            lanes->total[i] = add_reward(work, lanes->total[i], output[OUTPUT_CHANCE][i], reward[i]);
        visit_corners(lanes, output, origin, offset, n, w, slots);
    }
    for (int i = 0; i < n; i++)
        lanes->total[i] = with_future(lanes->total[i], lanes->future[i]);
    lanes->reward = lanes->total;
}
