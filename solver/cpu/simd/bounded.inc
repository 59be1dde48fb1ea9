/* The search of all actions by branch and bound. A box of actions is passed over if its objective is shown to fall
 * short, in every lane, of the best so far, with no reward in it that is a fault. Side 0 of a box is the lanes. Part of
 * search.c. */

enum { SMALLEST_BOX = 24 };

typedef struct {
    int32_t low[VARIABLES],
        high[VARIABLES]; /* of the shocks and states, on the full grids; of actions, on those in use */
} Region;

/* The objective is at most level + slope u, where u goes from -1 to 1 over the lanes. */
typedef struct {
    double level, slope;
} Ceiling;

typedef struct {
    Lanes *lanes;
    Leaders *leaders;
    int n, sides;
    int variable[2 * MAX_AXES]; /* of the sides from 1 on: those of actions that have several points, the last first */
    double u[LANES];
    double excused[LANES]; /* infinite for a state that needs no search, and otherwise -inf */
    Affine form[LONGEST_BOUNDED];
} Bounding;

/* Numbers over some variables, the last varying fastest. A table's lie on the full grids, and W's on those in use. */
typedef struct {
    const void *values;
    Uses uses;
    bool full, single;
} Array;

static int64_t entry_of(const Bounding *job, const Array *array, const int32_t *at) {
    const GridShape *shape = &job->lanes->work->shape;
    int64_t entry = 0;
    for (Uses left = array->uses; left; left &= left - 1) {
        int v = __builtin_ctzll(left), x = v - NEXT;
        bool thinned = array->full && v >= NEXT && v < CHOICE;
        entry = entry * (array->full ? job->lanes->interpreter->closure->size : shape->size)[v] +
                (thinned ? full_index(at[v], shape->size[v], shape->stride[x], shape->full[x]) : at[v]);
    }
    return entry;
}

static bool advance(const Region *box, Uses uses, int32_t *at) {
    for (; uses; uses ^= USES(63 - __builtin_clzll(uses))) {
        int v = 63 - __builtin_clzll(uses);
        if (++at[v] <= box->high[v])
            return true;
        at[v] = box->low[v];
    }
    return false;
}

static double box_points(const Region *box, Uses uses) {
    double points = 1;
    for (; uses; uses &= uses - 1)
        points *= box->high[__builtin_ctzll(uses)] - box->low[__builtin_ctzll(uses)] + 1;
    return points;
}

/* Widens `range` by some numbers, and `gaps` by their distances from a line. */
static void fit_line(const double *x, int n, double start, double step, Interval *range, Interval *gaps) {
    double low = range->low, high = range->high, least_gap = gaps->low, most_gap = gaps->high, nan = 0;
#pragma omp simd reduction(min : low, least_gap) reduction(max : high, most_gap, nan)
    for (int i = 0; i < n; i++) {
        double gap = x[i] - (start + step * i), bad = x[i] == x[i] ? 0 : 1;
        low = low < x[i] ? low : x[i], high = high > x[i] ? high : x[i];
        least_gap = least_gap < gap ? least_gap : gap, most_gap = most_gap > gap ? most_gap : gap;
        nan = nan > bad ? nan : bad;
    }
    *range = (Interval){low, high, range->nan || nan > 0}, *gaps = (Interval){least_gap, most_gap, range->nan};
}

/* The range of an array over a box, and that of its distances from these slopes. */
static void fit_array(const Bounding *job, const Array *array, const Region *box, const double *slope, Interval *range,
                      Interval *gaps) {
    const int last = 63 - __builtin_clzll(array->uses);
    const GridShape *shape = &job->lanes->work->shape;
    bool adjacent = !array->single && !(array->full && last >= NEXT && last < CHOICE && shape->stride[last - NEXT] > 1);
    int32_t at[VARIABLES];
    memcpy(at, box->low, sizeof at);
    *range = *gaps = (Interval){INFINITY, -INFINITY, false};
    do {
        double start = 0, step = 0;
        for (int side = 1; side < SIDES && side <= job->sides; side++) {
            int v = job->variable[side - 1];
            double each = slope[side] == 0 ? 0 : 2 * slope[side] / (box->high[v] - box->low[v]);
            start += each * (at[v] - box->low[v]) - slope[side], step = v == last ? each : step;
        }
        int64_t entry = entry_of(job, array, at);
        double one = load_real(array->values, entry, array->single);
        fit_line(adjacent ? (const double *)array->values + entry : &one,
                 adjacent ? box->high[last] - box->low[last] + 1 : 1, start, step, range, gaps);
    } while (advance(box, array->uses ^ (adjacent ? USES(last) : 0), at));
}

/* One that costs more to read than the box does to search is not read. */
static Affine table_form(const Bounding *job, int t, const Region *box) {
    const Closure *closure = job->lanes->interpreter->closure;
    const Array table = {closure->table[t], closure->program->table[t].uses, .full = true};
    const double *values = table.values;
    double slope[SIDES] = {0};
    Interval range, gaps;
    if (box_points(box, table.uses) > 4 * box_points(box, USES_ACTION))
        return affine_of_range((Interval){-INFINITY, INFINITY, true});
    for (int side = 1; side < SIDES && side <= job->sides; side++) {
        int32_t far[VARIABLES], v = job->variable[side - 1];
        memcpy(far, box->low, sizeof far);
        far[v] = box->high[v];
        double rise = values[entry_of(job, &table, far)] - values[entry_of(job, &table, box->low)];
        slope[side] = isfinite(rise) ? rise / 2 : 0;
    }
    fit_array(job, &table, box, slope, &range, &gaps);
    return affine_of_fit(range, slope, gaps);
}

static const double *carried(const Interpreter *interpreter, int s) {
    return interpreter->slot + (int64_t)interpreter->closure->program->step[s].slot * LANES;
}

static void widen_to_lanes(const Lanes *lanes, int n, bool begins, Region *box) {
    const GridShape *shape = &lanes->work->shape;
    for (int v = SHOCK; v < NEXT; v++)
        for (int i = 0; i < n && (v < STATE ? v - SHOCK < shape->shocks : v - STATE < shape->states); i++) {
            int32_t at = lanes->interpreter->at[v][i];
            box->low[v] = (i || !begins) && box->low[v] < at ? box->low[v] : at;
            box->high[v] = box->high[v] > at ? box->high[v] : at;
        }
}

/* The constants and the terms of n states, which are the same for every box. If they fit the lanes, they are loaded. */
static void form_states(Bounding *job, int64_t first, int n, Region *box) {
    const Interpreter *interpreter = job->lanes->interpreter;
    const Program *program = interpreter->closure->program;
    double rise[LONGEST_BOUNDED];
    Interval range[LONGEST_BOUNDED], gaps[LONGEST_BOUNDED];
    if (n > LANES)
        load_run(job->lanes, first + n - 1, 1);
    for (int s = program->carry; s < program->action; s++) {
        rise[s] = carried(interpreter, s)[n > LANES ? 0 : n - 1];
        range[s] = gaps[s] = (Interval){INFINITY, -INFINITY, false};
    }
    for (int done = 0; done < n; done += LANES) {
        int lanes = (int)least(LANES, n - done);
        if (n > LANES)
            load_run(job->lanes, first + done, lanes);
        widen_to_lanes(job->lanes, lanes, !done, box);
        for (int s = program->carry; s < program->action; s++) {
            const double *x = carried(interpreter, s);
            rise[s] = done ? rise[s] : isfinite(rise[s] - *x) ? rise[s] - *x : 0;
            double step = n > 1 ? rise[s] / (n - 1) : 0;
            fit_line(x, lanes, step * done - rise[s] / 2, step, &range[s], &gaps[s]);
        }
    }
    for (int s = 0; s < program->steps; s++)
        if (program->step[s].op == STEP_CONSTANT || program->step[s].op == STEP_LITERAL)
            job->form[s] = affine_of_range(interval_point(interpreter->closure->constant[program->step[s].index]));
        else if (s >= program->carry && s < program->action)
            job->form[s] = affine_of_fit(range[s], (double[SIDES]){rise[s] / 2}, gaps[s]);
}

/* A bound on the reward. Its slopes along the sides that move W are left out of the level, and given negated. */
static Ceiling reward_ceiling(Bounding *job, const Region *box, double *against) {
    const Closure *closure = job->lanes->interpreter->closure;
    const Program *program = closure->program;
    for (int s = program->action; s < program->draw; s++) {
        const Step *step = &program->step[s];
        const Affine *in[3] = {NULL};
        for (int k = 0; k < 3; k++)
            in[k] = step->operand[k] == NO_NODE ? in[0] : &job->form[step->operand[k]];
        if (step->op == STEP_TABLE)
            job->form[s] = table_form(job, step->index, box);
        else if (step->op != STEP_CONSTANT && step->op != STEP_LITERAL)
            job->form[s] = affine_step(step, op_reads_list((Op)step->op) ? closure->table[step->index] : NULL, in[0],
                                       in[1], in[2]);
    }
    Affine reward = job->form[program->result];
    if (reward.range.nan || fabs(reward.range.high) == INFINITY)
        return (Ceiling){reward.range.nan ? INFINITY : reward.range.high, 0};
    if (reward.error == INFINITY)
        reward = affine_of_range(interval_point(reward.range.high));
    double level = reward.centre + reward.error, size = fabs(reward.centre) + reward.error;
    for (int side = 0; side < SIDES; side++) {
        bool moves_w = side && side <= job->sides && job->variable[side - 1] < CHOICE;
        against[side] = moves_w ? -reward.slope[side] : 0;
        level += side && !moves_w ? fabs(reward.slope[side]) : 0, size += fabs(reward.slope[side]);
    }
    return (Ceiling){level + AFFINE_ROUNDING * size, reward.slope[0]};
}

static Ceiling ceiling_of(Bounding *job, const Region *box) {
    const Workspace *work = job->lanes->work;
    double against[SIDES] = {0};
    Ceiling reward = reward_ceiling(job, box, against);
    if (fabs(reward.level) == INFINITY)
        return reward;
    const Array w = {(const char *)work->w + job->lanes->row[0] * (work->single ? sizeof(float) : sizeof(double)),
                     (USES(work->shape.states) - 1) << NEXT, .single = work->single};
    Interval range, gaps;
    fit_array(job, &w, box, against, &range, &gaps);
    return (Ceiling){range.nan ? INFINITY : raised_by(reward.level, gaps.high), reward.slope};
}

static bool may_win(const Bounding *job, Ceiling ceiling) {
    int64_t wins = 0;
    for (int i = 0; i < job->n; i++)
        wins |= may_reach(ceiling.level, ceiling.slope, job->u[i], larger(job->leaders->best[i], job->excused[i]));
    return wins;
}

static void try_box(Bounding *job, const Region *box) {
    const int32_t *size = job->lanes->work->shape.size;
    Uses sides = 0;
    int32_t at[VARIABLES];
    memcpy(at, box->low, sizeof at);
    for (int k = 0; k < job->sides; k++)
        sides |= USES(job->variable[k]);
    do {
        int32_t action = 0;
        for (int k = job->sides - 1; k >= 0; k--)
            action = action * size[job->variable[k]] + at[job->variable[k]];
        try_action(job->lanes, job->n, action, *job->leaders, false);
    } while (advance(box, sides, at));
}

/* A side of a few points is likely to be a switch, so it is cut first. The half that promises more goes first. */
static void search_box(Bounding *job, const Region *box) {
    if (box_points(box, USES_ACTION) <= SMALLEST_BOX) {
        try_box(job, box);
        return;
    }
    int cut = 0;
    for (int32_t k = 0, most = 0; k < job->sides; k++) {
        int32_t v = job->variable[k], width = box->high[v] - box->low[v];
        width = width && job->lanes->work->shape.size[v] < 5 ? INT32_MAX : width;
        if (width > most)
            most = width, cut = v;
    }
    Region half[2] = {*box, *box};
    half[0].high[cut] = box->low[cut] + (box->high[cut] - box->low[cut]) / 2;
    half[1].low[cut] = half[0].high[cut] + 1;
    const Ceiling ceiling[2] = {ceiling_of(job, &half[0]), ceiling_of(job, &half[1])};
    for (int turn = 0, k = ceiling[1].level > ceiling[0].level; turn < 2; turn++, k ^= 1)
        if (may_win(job, ceiling[k]))
            search_box(job, &half[k]);
}

/* Of the n states that have been loaded. */
static void branch_and_bound(Lanes *lanes, int n, Leaders *leaders) {
    const Workspace *work = lanes->work;
    Bounding job;
    Region box = {{0}, {0}};
    job.lanes = lanes, job.leaders = leaders, job.n = n, job.sides = 0;
    for (int i = 0; i < n; i++) {
        job.u[i] = side_coordinate(i, n);
        job.excused[i] = work->next[lanes->row[i] + lanes->x[i]] == DOOMED ? INFINITY : -INFINITY;
    }
    for (int v = TOMORROW - 1; v >= NEXT; v--)
        if (work->shape.size[v] > 1)
            box.high[v] = work->shape.size[v] - 1, job.variable[job.sides++] = v;
    form_states(&job, lanes->row[0] + lanes->x[0], n, &box);
    search_box(&job, &box);
}

static void find_roofs(const Workspace *work, Interpreter *interpreter, int64_t block, Roof *roof) {
    const Roofs *roofs = &work->search.roofs;
    const int cut = NEXT + roofs->axis, n = block_states(roofs, block);
    Lanes lanes;
    Bounding job;
    Region box = {{0}, {0}};
    start_lanes(&lanes, work, interpreter, NULL);
    load_run(&lanes, block_start(roofs, block), (int)least(n, LANES));
    job.lanes = &lanes, job.sides = 1, job.variable[0] = cut;
    form_states(&job, block_start(roofs, block), n, &box);
    for (int v = NEXT; v < TOMORROW; v++)
        box.high[v] = work->shape.size[v] - 1;
    for (int32_t k = 0; k < roofs->boxes; k++) {
        double against[SIDES] = {0};
        box.low[cut] = k * roofs->width;
        box.high[cut] = (int32_t)least((int64_t)box.low[cut] + roofs->width, work->shape.size[cut]) - 1;
        Ceiling ceiling = reward_ceiling(&job, &box, against);
        roof[k] = (Roof){ceiling.level, ceiling.slope, .tilt = -against[1]};
    }
}
