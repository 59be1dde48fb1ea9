/* Estimates the grids' error by solving again with one grid at a time finer, or wider. With q(k) the answer on k times
 * the cells, a grid's error is taken as |q(1) - q(4)| + |q(2) - q(4)| / 2. That is within 13% of it at the first and at
 * the second order, and needs two coincidences to be far too small where the error is ragged. A range's error
 * is what a wider one changes, and what further ones would, if a heavy tail makes that much. */
#include "api/solver.h"

#include "solver/solve/warnings.h"

#include <string.h>

enum { MOST_ROUNDS = 8, MOST_PROBES = 2 * MAX_AXES };
static const double LEAST_WITHIN = 1e-12, MOST_POINTS = 4e6, WIDENING = 4;
/* The relative error at which a range is widened again; and the most of one widening's change that the next is taken
 * to make. */
static const double WORTH_WIDENING = 1e-3, SLOWEST_DECAY = 0.8;

/* What is tried of one grid, and the greatest relative error that it showed. */
typedef struct {
    Regrid twice, fourfold, wider, widest;
    const char *name;
    double error[CAUSES];
} Probe;

typedef struct {
    bellman_solver *solver;
    Accuracy found;
    const char *json, *source; /* the model as it stands */
    int *column;               /* of each quantity */
    int64_t numbers;           /* of all of them */
    double *base, *twice, *fourfold;
    Probe probe[MOST_PROBES];
    int probes;
    /* Where a model reports nothing else, the one quantity is its values at t = 0. */
    bool of_values;
    int32_t size[NEXT];
    double *grid[NEXT];
} Audit;

static bool is_reported(const bellman_solver *solver, int c) {
    const Source *source = &solver->layout.source[c];
    bool unknown = false;
    for (int u = 0; u < solver->model.unknowns; u++)
        unknown |= source->origin == FROM_PARAMETER && source->which == solver->model.unknown[u].parameter;
    return unknown || source->origin == FROM_AGGREGATE || source->origin == FROM_MOMENT;
}

/* From the grid that the variable now has, at the points that it had. */
static Status read_values(Audit *job, int variable, double *numbers, Arena *scratch) {
    Engine *engine = &job->solver->engine;
    int v = variable < NEXT ? variable : STATE;
    int64_t inner = 1, n = engine->instance.size[v];
    const double *grid = engine->instance.grid[v];
    double *value;
    NEW(scratch, value, engine->instance.count, engine->log);
    TRY(solution_values(engine, 0, 0, engine->instance.count, value));
    for (int later = v + 1; later < NEXT; later++)
        inner *= job->size[later];
    for (int64_t i = 0, below = 0; i < job->size[v]; i++) {
        while (below + 1 < n && grid[below + 1] <= job->grid[v][i] + 1e-12 * (grid[n - 1] - grid[0]))
            below++;
        double share = below + 1 < n ? (job->grid[v][i] - grid[below]) / (grid[below + 1] - grid[below]) : 0;
        for (int64_t line = 0; line < job->numbers / job->size[v]; line++) {
            const double *from = value + (line / inner * n + below) * inner + line % inner;
            numbers[(line / inner * job->size[v] + i) * inner + line % inner] =
                share > 1e-9 ? (1 - share) * from[0] + share * from[inner] : from[0];
        }
    }
    return OK;
}

static Status read_quantities(Audit *job, int variable, double *numbers) {
    bellman_solver *solver = job->solver;
    Arena scratch = {0};
    Status status = job->of_values ? read_values(job, variable, numbers, &scratch) : OK;
    arena_free(&scratch);
    for (int q = 0; q < job->found.count && !job->of_values; numbers += job->found.quantity[q++].periods)
        TRY(layout_fill(&solver->layout, job->column[q], &solver->engine, OK, 0, job->found.quantity[q].periods,
                        numbers));
    return status;
}

/* An aggregate that is next to 0, such as net debt, is held against the mean size of what it sums. */
static Status measure_size(Audit *job, const Source *source, Uncertain *quantity, Arena *scratch) {
    Engine *engine = &job->solver->engine;
    double *values, gross = 0;
    NEW(scratch, values, engine->instance.count, engine->log);
    for (int t = 0; t < quantity->periods; t++) {
        quantity->size = fmax(quantity->size, fabs(quantity->value[t]));
        if (source->origin != FROM_AGGREGATE)
            continue;
        const double *mass = engine->solution.mass + t * engine->instance.count;
        double mean = 0;
        TRY(solution_evaluate(engine, engine->model->aggregate[source->which].field.node, t, 0, engine->instance.count,
                              values));
        for (int64_t i = 0; i < engine->instance.count; i++)
            mean += mass[i] > 0 ? mass[i] * fabs(values[i]) : 0;
        gross = fmax(gross, mean);
    }
    quantity->size = quantity->size < 1e-2 * gross ? gross : quantity->size;
    return OK;
}

/* Over the points at which both are finite. `b` may be NULL, for zeros. */
static double mean_gap(const double *a, const double *b, int64_t n, bool absolute) {
    double sum = 0, count = 0;
    for (int64_t i = 0; i < n; i++) {
        double gap = a[i] - (b ? b[i] : 0);
        if (isfinite(gap))
            sum += absolute ? fabs(gap) : gap, count++;
    }
    return sum / count;
}

static Status list_quantities(Audit *job) {
    bellman_solver *solver = job->solver;
    const Layout *layout = &solver->layout;
    Arena *arena = &job->found.arena;
    NEW(arena, job->found.quantity, layout->count, &solver->log);
    NEW(arena, job->column, layout->count, &solver->log);
    for (int c = 0; c < layout->count; c++)
        if (is_reported(solver, c)) {
            const Column *column = &layout->column[c];
            job->column[job->found.count] = c;
            job->found.quantity[job->found.count++] = (Uncertain){arena_printf(arena, "%s", column->name), column->rank,
                                                                  .periods = (int)column_items(column)};
            job->numbers += column_items(column);
        }
    if ((job->of_values = !job->found.count)) {
        job->found.quantity[job->found.count++] = (Uncertain){"value", .periods = 1};
        job->numbers = solver->engine.instance.count;
    }
    for (Uncertain *quantity = job->found.quantity; quantity < job->found.quantity + job->found.count; quantity++) {
        NEW(arena, quantity->value, quantity->periods, &solver->log);
        for (Cause cause = 0; cause < CAUSES; cause++)
            NEW(arena, quantity->error[cause], quantity->periods, &solver->log);
        if (!quantity->name)
            return OUT_OF_MEMORY(&solver->log);
    }
    NEW(arena, job->base, job->numbers, &solver->log);
    NEW(arena, job->twice, job->numbers, &solver->log);
    NEW(arena, job->fourfold, job->numbers, &solver->log);
    return OK;
}

static Status list_probes(Audit *job) {
    const Engine *engine = &job->solver->engine;
    const Instance *instance = &engine->instance;
    Arena *arena = &job->found.arena;
    memcpy(job->size, instance->size, sizeof job->size);
    for (int v = STATE; v < STATE + engine->model->states; v++) {
        NEW(arena, job->grid[v], instance->size[v], engine->log);
        memcpy(job->grid[v], instance->grid[v], (size_t)instance->size[v] * sizeof(double));
    }
    for (int v = STATE; v < TOMORROW; v = v + 1 == NEXT ? CHOICE : v + 1) {
        if (!grid_approximates(instance, v))
            continue;
        Probe *probe = &job->probe[job->probes++];
        *probe = (Probe){grid_finer(instance, v, 2), grid_finer(instance, v, 4),
                         .name = arena_printf(arena, "%s", model_variable_name(engine->model, v))};
        if (v < NEXT) {
            const bool lower = bottom_is_reached(engine, v - STATE);
            probe->wider = grid_wider(instance, v, WIDENING, lower);
            probe->widest = grid_wider(instance, v, WIDENING * WIDENING, lower);
        }
        if (!probe->name)
            return OUT_OF_MEMORY(engine->log);
    }
    return OK;
}

/* The solver holds the result for the model as it stands. */
static Status open_survey(Audit *job) {
    bellman_solver *solver = job->solver;
    job->json = arena_printf(&job->found.arena, "%s", text_string(&solver->model_json));
    job->source = arena_printf(&job->found.arena, "%s", solver->model.source);
    if (!job->json || !job->source)
        return OUT_OF_MEMORY(&solver->log);
    TRY(list_quantities(job));
    TRY(list_probes(job));
    TRY(read_quantities(job, STATE, job->base));
    Uncertain *quantity = job->found.quantity;
    if (job->of_values) {
        *quantity->value = mean_gap(job->base, NULL, job->numbers, false);
        quantity->size = mean_gap(job->base, NULL, job->numbers, true);
        return OK;
    }
    const double *number = job->base;
    for (int q = 0; q < job->found.count; number += quantity[q++].periods) {
        Arena scratch = {0};
        memcpy(quantity[q].value, number, (size_t)quantity[q].periods * sizeof *number);
        Status status = measure_size(job, &solver->layout.source[job->column[q]], &quantity[q], &scratch);
        arena_free(&scratch);
        TRY(status);
    }
    return OK;
}

static Status solve_cold(bellman_solver *solver) {
    solver->reuse.possible = false;
    engine_forget(&solver->engine);
    return solver_solve(solver);
}

static Status solve_regridded(Audit *job, Regrid regrid, double *numbers) {
    bellman_solver *solver = job->solver;
    TRY(config_read_text(&solver->config, job->json, strlen(job->json), job->source, &solver->log));
    TRY(config_regrid(solver->config, regrid, &solver->log));
    TRY(solve_cold(solver));
    return read_quantities(job, regrid.variable, numbers);
}

/* A grid on which the model cannot be solved gives NaN, and a line in `notes`. */
static Status try_grid(Audit *job, const Probe *probe, Regrid regrid, Cause cause, double *numbers, Text *notes) {
    bellman_solver *solver = job->solver;
    Config *own = solver->config;
    solver->config = NULL;
    log_clear(&solver->log);
    Status status = solve_regridded(job, regrid, numbers);
    config_free(solver->config);
    solver->config = own;
    solver->reuse.possible = false;
    if (status == OK || status == CANCELLED || (status == MACHINE_FAULT && !solver->engine.too_large))
        return status;
    const char *why = log_errors(&solver->log);
    text_printf(notes, "the error from the %s of %s is unknown, since a %s grid fails: %.*s\n",
                cause == CAUSE_GRID ? "points" : "range", probe->name, cause == CAUSE_GRID ? "finer" : "wider",
                (int)strcspn(why, "\n"), why);
    for (int64_t i = 0; i < job->numbers; i++)
        numbers[i] = NAN;
    return OK;
}

/* A number that is NaN on every grid, as at an age that nobody reaches, has no error. */
static double gap_at(const Audit *job, const double *a, const double *b, int64_t i) {
    return job->of_values ? mean_gap(a, b, job->numbers, true) : !isfinite(job->base[i]) ? 0 : fabs(a[i] - b[i]);
}

/* From the answers in `twice` and `fourfold`, which for a range are those of a wider one and of the widest tried. */
static double error_at(const Audit *job, Cause cause, int64_t i) {
    const double whole = gap_at(job, job->base, job->fourfold, i), last = gap_at(job, job->twice, job->fourfold, i);
    const double decay = fmin(last / gap_at(job, job->base, job->twice, i), SLOWEST_DECAY);
    return whole + last * (cause == CAUSE_GRID ? 0.5 : decay / (1 - decay));
}

/* Gives the greatest relative error. */
static double find_errors(Audit *job, Cause cause, bool adds) {
    double greatest_error = 0;
    int64_t i = 0;
    for (Uncertain *quantity = job->found.quantity; quantity < job->found.quantity + job->found.count; quantity++)
        for (int t = 0; t < quantity->periods; t++, i++) {
            double error = error_at(job, cause, i);
            quantity->error[cause][t] += adds ? error : 0;
            greatest_error = fmax(greatest_error, error > 0 ? error / quantity->size : 0);
        }
    return greatest_error;
}

/* The widest is tried only if it has no more points than the finest, and is done without if it fails. */
static Status survey_range(Audit *job, Probe *probe, Text *notes) {
    const size_t bytes = (size_t)job->numbers * sizeof(double);
    TRY(try_grid(job, probe, probe->wider, CAUSE_RANGE, job->twice, notes));
    const size_t before = notes->length;
    memcpy(job->fourfold, job->twice, bytes);
    if (find_errors(job, CAUSE_RANGE, false) > WORTH_WIDENING && probe->widest.n > probe->wider.n &&
        probe->widest.n <= probe->fourfold.n)
        TRY(try_grid(job, probe, probe->widest, CAUSE_RANGE, job->fourfold, notes));
    if (notes->length > before)
        memcpy(job->fourfold, job->twice, bytes);
    text_truncate(notes, before);
    probe->error[CAUSE_RANGE] = find_errors(job, CAUSE_RANGE, true);
    return OK;
}

static Status survey(Audit *job, Text *notes) {
    text_truncate(notes, 0);
    TRY(open_survey(job));
    for (Probe *probe = job->probe; probe < job->probe + job->probes; probe++) {
        size_t before = notes->length;
        TRY(try_grid(job, probe, probe->twice, CAUSE_GRID, job->twice, notes));
        if (notes->length == before)
            TRY(try_grid(job, probe, probe->fourfold, CAUSE_GRID, job->fourfold, notes));
        probe->error[CAUSE_GRID] = find_errors(job, CAUSE_GRID, true);
        if (probe->wider.n > 0)
            TRY(survey_range(job, probe, notes));
    }
    return OK;
}

/* The greatest error, of a quantity over time, as a share of its size; NaN if any is. */
static double relative_error(const Uncertain *quantity, Cause cause) {
    double most = 0;
    for (int t = 0; t < quantity->periods && !isnan(most); t++)
        most = larger(most, quantity->error[cause][t]); /* which is the second, if that is NaN */
    return most == 0 ? 0 : most / quantity->size;
}

static const Uncertain *first_outside(const Accuracy *found, double within, Cause *cause) {
    for (int k = CAUSES - 1; k >= 0; k--)
        for (const Uncertain *quantity = found->quantity; quantity < found->quantity + found->count; quantity++)
            if (!(relative_error(quantity, *cause = (Cause)k) < within))
                return quantity;
    return NULL;
}

/* Ranges come first, since widening one changes what its points must do. Errors are taken to be of the second order. */
static Status improve_grids(Audit *job, double within, Cause cause, bool *improved) {
    *improved = false;
    for (const Probe *probe = job->probe; probe < job->probe + job->probes; probe++) {
        double excess = probe->error[cause] * job->probes / within;
        Regrid regrid = cause == CAUSE_RANGE ? probe->wider : excess > 4 ? probe->fourfold : probe->twice;
        if (excess >= 1 && regrid.n <= MOST_POINTS) {
            TRY(config_regrid(job->solver->config, regrid, &job->solver->log));
            *improved = true;
        }
    }
    return OK;
}

static Status refine(Audit *job, double within, Text *notes) {
    bellman_solver *solver = job->solver;
    for (int round = 0;; round++) {
        Cause cause;
        bool improved;
        TRY(survey(job, notes));
        const Uncertain *outside = within > 0 ? first_outside(&job->found, within, &cause) : NULL;
        if (!outside || isnan(relative_error(outside, cause)) || round == MOST_ROUNDS)
            return OK;
        TRY(improve_grids(job, within, cause, &improved));
        if (!improved)
            return OK;
        arena_free(&job->found.arena);
        *job = (Audit){solver, .found = {.refined = true}};
        log_clear(&solver->log);
        TRY(solve_cold(solver));
    }
}

/* The model is solved once more, so that the result and the warnings are its own. */
static Status conclude(Audit *job, double within, const Text *notes) {
    bellman_solver *solver = job->solver;
    Cause cause;
    log_clear(&solver->log);
    for (const char *line = text_string(notes); *line; line += strcspn(line, "\n") + 1)
        log_warning(&solver->log, "%.*s", (int)strcspn(line, "\n"), line);
    if (!job->probes)
        log_warning(&solver->log, "no grid has a range and at least %d points, so there is none to refine",
                    SMALLEST_TRUE_GRID);
    TRY(solve_cold(solver));
    solver->accuracy = job->found, job->found = (Accuracy){0};
    TRY(layout_add_errors(&solver->layout, solver->accuracy.quantity, solver->accuracy.count, &solver->log));
    const Uncertain *outside = within > 0 ? first_outside(&solver->accuracy, within, &cause) : NULL;
    if (!outside)
        return OK;
    return FAIL(&solver->log, UNCONVERGED, "not within %g: the relative error of %s from the grids' %s is %s", within,
                outside->name, cause == CAUSE_GRID ? "points" : "ranges",
                isnan(relative_error(outside, cause)) ? "unknown" : "still above that after all the refining allowed");
}

static Status estimate_errors(bellman_solver *solver, double within) {
    if (within != 0 && !(within >= LEAST_WITHIN && within < 1))
        return FAIL(&solver->log, BAD_INPUT, "--within: must be at least %g and below 1, but is %s", LEAST_WITHIN,
                    word_number(within).s);
    TRY(solver_solve(solver));
    Audit job = {.solver = solver};
    Text notes = {0};
    Status status = refine(&job, within, &notes);
    if (status == OK)
        status = notes.failed ? OUT_OF_MEMORY(&solver->log) : conclude(&job, within, &notes);
    else
        layout_free(&solver->layout); /* it may be a probe's */
    arena_free(&job.found.arena);
    text_free(&notes);
    return status;
}

bellman_status bellman_accuracy(bellman_solver *solver, double within) {
    API_CALL(solver, estimate_errors(solver, within));
}

static double known_error(const Uncertain *quantity, int t) {
    return fmax(fabs(quantity->error[CAUSE_GRID][t]), 0) + fmax(fabs(quantity->error[CAUSE_RANGE][t]), 0);
}

void accuracy_describe(const Accuracy *accuracy, const Instance *instance, Text *text) {
    for (int v = STATE; v < TOMORROW && accuracy->refined; v = v + 1 == NEXT ? CHOICE : v + 1)
        if (grid_approximates(instance, v))
            text_printf(text, "refined   %s: %s points from %.6g to %.6g\n", model_variable_name(instance->model, v),
                        word_count(instance->points[v]).s, instance->end[v][0], instance->end[v][1]);
    for (const Uncertain *quantity = accuracy->quantity; quantity < accuracy->quantity + accuracy->count; quantity++) {
        int worst = 0;
        for (int t = 1; t < quantity->periods; t++)
            worst = known_error(quantity, t) > known_error(quantity, worst) ? t : worst;
        text_printf(text, "error     %s", quantity->name);
        if (quantity->by_period)
            text_printf(text, " at t = %d", worst);
        text_printf(text, " = %.7g: %.2g from the grid's points, %.2g from its range\n", quantity->value[worst],
                    fabs(quantity->error[CAUSE_GRID][worst]), fabs(quantity->error[CAUSE_RANGE][worst]));
    }
}
