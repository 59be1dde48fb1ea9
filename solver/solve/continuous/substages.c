#include "solver/solve/continuous/substages.h"

#include "solver/kernel/optimise.h"
#include "solver/solve/footprint.h"
#include "solver/solve/scan.h"

/* In units of the pitch: the cuts' values come first, so that one copy fetches them. */
static double *array_at(const Substages *substages, const Workspace *work, int place) {
    return substages->memory + work->smooth.pitch * place;
}

static Status put(const Substages *substages, const void *memory, const void *host, size_t bytes) {
    Backend *backend = substages->period->backend;
    return backend->operations->put(backend, (void *)memory, host, bytes);
}

Status substages_open(Substages *substages, Period *period, const Workspace *work) {
    int cuts = period->options->exhaustive ? 0 : period->plan->cuts.count;
    *substages = (Substages){period, .cuts = cuts};
    if (!cuts)
        return OK;
    NEW(&substages->arena, substages->knots, work->smooth.pitch, period->instance->log);
    NEW(&substages->arena, substages->values, 2 * work->smooth.pitch * cuts, period->instance->log);
    return period->backend->operations->hold(
        period->backend, STORE_CUTS, (size_t)cut_bytes((double)work->smooth.pitch, cuts), (void **)&substages->memory);
}

Status substages_age(Substages *substages) {
    Period *period = substages->period;
    bool sound = true;
    for (int k = 0; k <= substages->cuts && substages->cuts && sound; k++) {
        const Arrival *arrival = &period->plan->cuts.arrival[k];
        double low[2], high[2], other;
        for (int end = 0; end <= (k > 0); end++) {
            period->environment.cut = !k ? 0 : end ? substages->high[k - 1] : substages->low[k - 1];
            TRY(scan_range(period, arrival->low, false, &low[end], &high[end]));
            if (arrival->high != arrival->low)
                TRY(scan_range(period, arrival->high, false, &other, &high[end]));
        }
        substages->low[k] = fmin(low[0], low[k > 0]);
        substages->high[k] = fmax(high[0], high[k > 0]);
        for (int before = 0; before < k; before++)
            substages->falls[before] = (before + 1 < k && substages->falls[before]) != (high[1] < high[0]);
        double width = substages->high[k] - substages->low[k];
        sound = k == substages->cuts || (width < INFINITY && width > 1e-3 * fabs(substages->high[k]));
    }
    substages->cuts *= sound && period->instance->size[STATE + period->plan->controls.axis[0]] > 1;
    substages->laid = NULL;
    return OK;
}

double section_cost(const Program *program, int section, double draws) {
    double cost = 40 + 8 * draws;
    for (int s = program->action; s < program->steps; s++)
        cost += program->step[s].idle >> section & 1 ? 0 : s < program->draw ? 0.25 : draws / 4;
    return cost;
}

static void describe(Substages *substages, const Mesh *mesh, const Program *program, const Workspace *work) {
    int cuts = substages->cuts;
    int32_t *indices = (int32_t *)array_at(substages, work, 4 * cuts + 1);
    for (int k = 0, level = 0; k <= cuts; level += program->section[k++].controls) {
        const Section *section = &program->section[k];
        double draws = environment_points(&mesh->environment, (Uses)section->ahead << TOMORROW);
        substages->substage[k] =
            (Substage){k,
                       level,
                       section->controls,
                       (int32_t)draws,
                       mesh->size[STATE + work->smooth.axis[0]],
                       section->ahead,
                       mesh->states,
                       4 * section_cost(program, k, draws),
                       .knots = k < cuts ? array_at(substages, work, 2 * cuts + k) : work->smooth.knots[0],
                       .cut = k ? array_at(substages, work, 3 * cuts + k - 1) : NULL,
                       .action = indices,
                       .w = k < cuts ? array_at(substages, work, 2 * k) : work->w,
                       .value = k ? array_at(substages, work, 2 * (k - 1)) : NULL,
                       .option = indices + work->smooth.pitch};
    }
}

static Status lay_cut(Substages *substages, const Mesh *mesh, const Workspace *work, int k, double *cut) {
    const double *grid = mesh->knots[0] + LIST_ENTRIES;
    double *list = substages->knots, *knot = list + LIST_ENTRIES;
    int32_t n = mesh->size[STATE + work->smooth.axis[0]], step = axis_step(&work->shape, work->smooth.axis[0]);
    list[LIST_ROWS] = 1, list[LIST_COLUMNS] = n;
    for (int32_t i = 0; i < n; i++) {
        double share =
            (substages->falls[k] ? grid[n - 1] - grid[n - 1 - i] : grid[i] - grid[0]) / (grid[n - 1] - grid[0]);
        knot[i] = substages->low[k] * (1 - share) + substages->high[k] * share;
    }
    /* With nothing saved any share is as good, but the slope has to be that of the best one: so stay just inside. */
    double inset = substages->substage[k + 1].controls ? 1e-18 * (knot[n - 1] - knot[0]) : 0;
    double low = knot[0] + (inset ? inset + 1e-14 * fabs(knot[0]) : 0);
    double high = knot[n - 1] - (inset ? inset + 1e-14 * fabs(knot[n - 1]) : 0);
    for (int64_t state = 0; state < mesh->states; state++)
        cut[state] = clamped(knot[state / step % n], low, high);
    TRY(put(substages, substages->substage[k].knots, list, (LIST_ENTRIES + (size_t)n) * sizeof *list));
    return put(substages, substages->substage[k + 1].cut, cut, (size_t)mesh->states * sizeof *cut);
}

/* After the first substage, a state that is chosen on a grid stays where it is. */
static int32_t staying_action(const GridShape *shape, int64_t state) {
    int32_t next = 0;
    for (int x = 0; x < shape->states && shape->nn > 1; x++)
        if (!(shape->laws >> x & 1))
            next += (int32_t)(state / axis_step(shape, x) % shape->size[STATE + x]) * next_step(shape, x);
    return next * shape->nh;
}

static Status lay(Substages *substages, const Mesh *mesh, Workspace *work, Arena *scratch) {
    double *cut;
    int32_t *indices; /* the actions, and then options of 0 */
    NEW(scratch, cut, mesh->states, substages->period->instance->log);
    NEW(scratch, indices, 2 * work->smooth.pitch, substages->period->instance->log);
    for (int k = substages->cuts - 1; k >= 0; k--)
        TRY(lay_cut(substages, mesh, work, k, cut));
    for (int64_t state = 0; state < mesh->states; state++)
        indices[state] = staying_action(&work->shape, state);
    TRY(put(substages, substages->substage[0].action, indices, 2 * (size_t)work->smooth.pitch * sizeof *indices));
    return put(substages, work->smooth.substage, substages->substage, sizeof substages->substage);
}

Status substages_lay(Substages *substages, const Mesh *mesh, const Program *program, Workspace *work) {
    work->smooth.substage = substages->cuts ? (Substage *)array_at(substages, work, 4 * substages->cuts + 3) : NULL;
    if (!substages->cuts || substages->laid == mesh)
        return OK;
    Arena scratch = {0};
    describe(substages, mesh, program, work);
    Status status = lay(substages, mesh, work, &scratch);
    arena_free(&scratch);
    substages->laid = mesh;
    return status;
}

Routine substages_backward(const Substages *substages) {
    Routine routine = {0};
    for (int k = substages->cuts; k > 0; k--)
        routine = routine_join(routine, routine_of(DO_MAXIMISE, ARRAY_W, k));
    return routine;
}

Status substages_fetch(Substages *substages, const Workspace *work, bool *sound) {
    Backend *backend = substages->period->backend;
    int64_t pitch = work->smooth.pitch, states = substages->laid->states;
    int32_t n = substages->substage[0].size, step = axis_step(&work->shape, work->smooth.axis[0]);
    TRY(backend_get(backend, substages->values, substages->memory,
                    2 * (size_t)(pitch * (substages->cuts - 1) + states) * sizeof(double)));
    *sound = true;
    for (int k = 0; k < substages->cuts; k++)
        for (int64_t line = 0; line < states / n; line++) {
            const double *value = substages->values + 2 * (pitch * k + line_start(line, n, step));
            int32_t doomed = 0;
            for (int64_t i = 0; i < n; i++)
                doomed += is_penalty(value[2 * i * step]);
            double end = value[substages->falls[k] ? 2 * (n - 1LL) * step : 0];
            *sound &= doomed == n || doomed == (is_penalty(end) && !is_well_doomed(end));
        }
    return OK;
}

static Status aim(Substages *substages, const Snapshot *snapshot, const Workspace *work, bool *sound, Arena *scratch) {
    const Plan *plan = substages->period->plan;
    Log *log = substages->period->instance->log;
    int64_t states = snapshot->states;
    int32_t *next, *choice;
    double *cut, low = substages->low[0], high = substages->high[0], slack = 1e-10 * (high - low);
    NEW(scratch, next, states, log);
    NEW(scratch, choice, states, log);
    NEW(scratch, cut, states, log);
    Policy policy = {next, .choice = choice};
    for (int k = 0; k < plan->controls.rank.controls; k++)
        policy.control[plan->controls.level[k].control] = snapshot->control + k * states;
    for (int64_t state = 0; state < states; state++)
        next[state] = split_option(work, snapshot->option[state], &choice[state]);
    TRY(policy_evaluate(&snapshot->mesh->environment, plan->cuts.arrival[0].node, &policy, 0, states, cut));
    for (int64_t state = 0; state < states; state++) {
        *sound &= !(cut[state] < low - slack || cut[state] > high + slack);
        cut[state] = next[state] < 0 ? high : clamped(cut[state], low, high);
        next[state] = next[state] < 0 ? 0 : snapshot->option[state];
    }
    Substage *again = &substages->substage[substages->cuts + 1];
    *again = substages->substage[1];
    again->states = states, again->size = snapshot->mesh->size[STATE + work->smooth.axis[0]];
    again->cut = array_at(substages, work, 4 * substages->cuts);
    again->action = (int32_t *)array_at(substages, work, 4 * substages->cuts + 2);
    again->value = work->scratch;
    TRY(put(substages, again->cut, cut, (size_t)states * sizeof *cut));
    TRY(put(substages, again->action, next, (size_t)states * sizeof *next));
    return put(substages, work->smooth.substage + substages->cuts + 1, again, sizeof *again);
}

Status substages_aim(Substages *substages, const Snapshot *policy, const Workspace *work, bool *sound) {
    Arena scratch = {0};
    Status status = aim(substages, policy, work, sound, &scratch);
    arena_free(&scratch);
    return status;
}
