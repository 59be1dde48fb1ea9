/* Words about a model before it is solved, and about its solution afterwards. */
#include "api/solver.h"

#include "output/estimate.h"
#include "output/result.h"
#include "solver/base/host.h"
#include "solver/solve/continuous/describe.h"
#include "solver/solve/footprint.h"
#include "solver/solve/index_checks.h"
#include "solver/solve/recursion/recursion.h"

#include <string.h>

static void describe_sizes(const Instance *instance, Text *text) {
    const char *times = "";
    for (int v = 0; v < NEXT; v++)
        if (model_has_variable(instance->model, v)) {
            text_printf(text, "%s%s %s", times, model_variable_name(instance->model, v),
                        word_count(instance->points[v]).s);
            times = " x ";
        }
    int controls = instance->model->controls;
    double actions = instance_points(instance, USES_ACTION);
    text_printf(text, " = %s states, each with ", word_count(instance_points(instance, USES_TODAY)).s);
    if (!controls || actions > 1)
        text_printf(text, "%s choices%s", word_count(actions).s, controls ? " on grids and " : "");
    if (controls)
        text_printf(text, "%d continuous choice%s", controls, controls > 1 ? "s" : "");
    if (instance_outcomes(instance) > 1)
        text_printf(text, " of %s outcomes", word_count(instance_outcomes(instance)).s);
    if (instance->horizon)
        text_printf(text, ", for %d periods", instance->horizon);
}

/* An autoregression's moments are given before `exp`, where they can be held against rho and sigma. */
static Status describe_chain(Instance *instance, int s, Text *text) {
    const Shock *shock = &instance->model->shock[s];
    const double *mass, *p = instance->chain[s].first;
    int64_t n = instance->chain[s].nodes;
    double *x, mean = 0, variance = 0, covariance = 0, size = 0;
    TRY(instance_stationary(instance, s, &mass));
    NEW(&instance->arena, x, n, instance->log);
    for (int64_t i = 0; i < n; i++) {
        x[i] = shock->exponentiate ? log(instance->grid[SHOCK + s][i]) : instance->grid[SHOCK + s][i];
        mean += mass[i] * x[i];
        size = fmax(size, fabs(x[i]));
    }
    for (int64_t i = 0; i < n; i++) {
        variance += mass[i] * (x[i] - mean) * (x[i] - mean);
        for (int64_t j = 0; j < n; j++)
            covariance += mass[i] * p[i * n + j] * (x[i] - mean) * (x[j] - mean);
    }
    bool varies = sqrt(variance) > 1e-14 * size;
    text_printf(text, "shock     %s%s: mean %.6g, sd %.6g, autocorrelation %.6g%s\n", shock->exponentiate ? "log " : "",
                shock->name, fabs(mean) > 1e-14 * size ? mean : 0, varies ? sqrt(variance) : 0,
                varies && fabs(covariance) > 1e-14 * variance ? covariance / variance : 0,
                instance->chain[s].ages ? " under the probabilities of t = 0" : "");
    return OK;
}

static void describe_period(const Plan *plan, Text *text) {
    text_printf(text, "period    ");
    stages_describe(&plan->stages, plan->model, text);
    text_printf(text, "\n");
}

static void describe_drivers(const bellman_solver *solver, const Instance *instance, Text *text) {
    const Model *model = &solver->model;
    bool ages = field_given(model->horizon);
    if (!recursion_is_monotone(model) || instance_has_taste(instance))
        text_printf(text, "method    %s, with %s\n",
                    ages                       ? "backward induction"
                    : solver->options.textbook ? "value iteration"
                                               : "accelerated value iteration",
                    !recursion_is_monotone(model) ? "an estimated error" : "a proved error bound");
    else
        text_printf(text, "method    %s, with a proved error bound%s\n",
                    ages                       ? "backward induction"
                    : solver->options.textbook ? "value iteration"
                                               : "modified policy iteration",
                    !ages && solver->plan.motion.varies ? " if the expected discount stays below 1" : "");
    if (model->distribution)
        text_printf(text, "then      %s%s\n",
                    ages ? "a cohort's distribution at each age" : "the stationary distribution",
                    model->unknowns ? ", for each trial of the unknowns" : "");
}

static void describe_search(const bellman_solver *solver, const Method *method, Text *text) {
    const Proof *proof = &method->proof;
    Exactness exactness = {0};
    exactness_note(&exactness, method);
    text_printf(text, "search    %s", exactness_words(exactness));
    if (exactness.proved)
        text_printf(text, " in %s%s%s", solver->model.state[proof->axis].name,
                    proof->order ? ", in order of resources" : "",
                    solver->plan.reward_ages ? " at t = 0; each period is proved afresh" : "");
    else if (proof->obstacle)
        text_printf(text, ", since %s", proof->obstacle);
    text_printf(text, "\n");
}

/* It ends at period 0, whose method is the one described. */
static Status check_choices(Period *period, Hump *hump, Arena *scratch) {
    Instance *instance = period->instance;
    if (instance->model->forecasts && !instance->model->controls) /* what is feasible is not known before the solve */
        return OK;
    for (int t = period->plan->reward_ages ? instance->horizon - 1 : 0; t >= 0; t--) {
        instance_set_period(instance, t);
        TRY(check_choice_indices(period));
        TRY(check_demands(period));
    }
    period->environment.positive = true; /* as far as can be told before the solve */
    if (instance->model->controls)
        return find_obstacles(period, hump);
    return method_choose(&period->method, scratch, period->plan, &period->environment, period->options);
}

static Status describe_method(bellman_solver *solver, Instance *instance) {
    Period period = {&solver->plan, instance, &solver->options, .monitor = &(Monitor){0}};
    Hump hump[MAX_CONTROLS] = {0};
    Status status = plan_environment(&solver->plan, instance, solver_pool(solver), &period.environment);
    if (status == OK)
        status = check_choices(&period, hump, &instance->arena);
    arena_free(&period.environment.arena);
    TRY(status);
    describe_period(&solver->plan, &solver->text);
    if (solver->model.controls)
        controls_describe(&period, hump, &solver->text);
    else if (instance_has_taste(instance))
        text_printf(&solver->text, "search    exhaustive, since taste shocks give every option a chance\n");
    else if (solver->model.forecasts)
        text_printf(&solver->text,
                    "search    monotone in each step where that can be proved of its E(...); otherwise exhaustive\n");
    else
        describe_search(solver, &period.method, &solver->text);
    describe_drivers(solver, instance, &solver->text);
    return OK;
}

static Status describe_plan(bellman_solver *solver, Instance *instance) {
    const Model *model = &solver->model;
    Text *text = &solver->text;
    TRY(instance_check(instance, model, solver->reuse.override, &solver->log));
    Footprint bytes = footprint(instance, &solver->options);
    text_printf(text, "%s is valid\nsizes     ", model->source);
    describe_sizes(instance, text);
    TRY(solver_choose_backend(solver, instance, 1));
    Heading heading = solver_heading(solver, "solve");
    double free_bytes = INFINITY, host = bytes.host + (solver->account.on_gpu ? 0 : bytes.backend);
    text_printf(text, "\nback end  %s (%s)\nmemory    %s", heading.backend, heading.device, word_bytes(host).s);
    if (solver->account.on_gpu) {
        text_printf(text, " on the host, %s on the GPU", word_bytes(bytes.backend).s);
        TRY(gpu_free_bytes(solver->gpu, &free_bytes, &solver->log));
    }
    text_printf(text, "\n");
    if (bytes.backend > free_bytes)
        return refuse_size(bytes.backend, free_bytes, "the model", "GPU memory", &solver->log);
    TRY(host_require(host, "the model", &solver->log));
    TRY(instance_build(instance));
    TRY(describe_method(solver, instance));
    for (int s = 0; s < model->shocks; s++)
        TRY(describe_chain(instance, s, text));
    for (int v = STATE; v < VARIABLES; v++)
        if (model_has_variable(model, v) && (v < NEXT || v >= CHOICE))
            text_printf(text, "%s%s: from %.6g to %.6g\n", v < NEXT ? "state     " : "choice    ",
                        model_variable_name(model, v), instance->grid[v][0], instance->grid[v][instance->size[v] - 1]);
    for (int u = 0; u < model->unknowns; u++)
        text_printf(text, "unknown   %s: from %.6g to %.6g%s\n", model->parameter[model->unknown[u].parameter].name,
                    instance_value(instance, model->unknown[u].min, NAN),
                    instance_value(instance, model->unknown[u].max, NAN),
                    model->unknown[u].calibrated ? ", calibrated" : "");
    for (int c = 0; c < model->changes; c++)
        text_printf(text, "change    %s, over a path of %d periods\n",
                    model->parameter[model->change[c].parameter].name, instance_dates(instance));
    return OK;
}

static Status describe_estimation(bellman_solver *solver) {
    const Model *model = &solver->model;
    Estimation estimation = {0};
    Instance typical = {0};
    Status status = estimation_open(&estimation, model, &typical, &solver->log);
    for (int e = 0; e < model->estimates && status == OK; e++)
        text_printf(&solver->text, "estimate  %s: from %.6g to %.6g\n",
                    model->parameter[model->estimated[e].parameter].name, estimation.low[e], estimation.high[e]);
    text_printf(&solver->text, "targets   %s%s\n", word_count(model->targets).s,
                estimation.rounds.ragged ? ", which are ragged" : "");
    instance_free(&typical);
    rounds_free(&estimation.rounds);
    return status;
}

static Status check(bellman_solver *solver) {
    TRY(solver_need_model(solver));
    TRY((config_has_estimation(solver->config) ? solver_load_estimation : solver_load_model)(solver, true));
    Instance instance;
    Status status = describe_plan(solver, &instance);
    instance_free(&instance);
    return status == OK && solver->model.estimates ? describe_estimation(solver) : status;
}

bellman_status bellman_check(bellman_solver *solver) { API_CALL(solver, check(solver)); }

static Status describe_scalars(bellman_solver *solver, Role role, const char *label) {
    const Layout *layout = &solver->layout;
    int shown = 0;
    for (int c = 0; c < layout->count; c++) {
        bool wanted = layout->column[c].role == role && !layout->column[c].rank && role != ROLE_PARAMETER;
        for (int u = 0; u < solver->model.unknowns && role == ROLE_PARAMETER; u++)
            wanted |= layout->source[c].origin == FROM_PARAMETER &&
                      layout->source[c].which == solver->model.unknown[u].parameter;
        double x;
        if (!wanted)
            continue;
        TRY(layout_fill(layout, c, &solver->engine, OK, 0, 1, &x));
        text_printf(&solver->text, "%s%s = %.*g", shown++ ? ", " : label, layout->column[c].name,
                    role == ROLE_RESIDUAL ? 2 : 7, isnan(x) ? NAN : x); /* never "-nan" */
    }
    text_printf(&solver->text, "%s", shown ? "\n" : "");
    return OK;
}

/* As with default, what is expected of tomorrow's choice may bring that choice about. */
static bool may_have_others(const bellman_solver *solver) {
    bool feeds_back = false;
    for (int k = 0; k < solver->plan.forecasts.count; k++)
        feeds_back |= solver->plan.forecasts.forecast[k].chosen;
    return feeds_back && !solver->engine.instance.horizon && !solver->engine.options.textbook;
}

static Status describe_solution(bellman_solver *solver) {
    const Solution *solution = &solver->engine.solution;
    Text *text = &solver->text;
    text_printf(text, "sizes     ");
    describe_sizes(&solver->engine.instance, text);
    if (strcmp(solver->account.kind, "solve") != 0)
        return describe_dated(solver);
    bool estimated = !recursion_is_monotone(&solver->model);
    text_printf(text, "\nsearch    %s\n%s%.2g (tol %.2g), %s after %lld iteration%s\n",
                exactness_words(solution->exactness), estimated ? "estimate  " : "bound     ",
                estimated ? solution->error_estimate : solution->error_bound, solution->tol,
                solution->converged ? "converged" : "NOT converged", (long long)solution->iterations,
                solution->iterations == 1 ? "" : "s");
    if (solution->converged && may_have_others(solver))
        text_printf(text, "solution  perhaps one of several; --method vfi gives the limit of ever longer horizons\n");
    if (solver->model.controls && !isnan(solution->euler_mean))
        text_printf(text, "Euler     errors of %.2g on average, and %.2g at most\n", solution->euler_mean,
                    solution->euler_max);
    TRY(describe_scalars(solver, ROLE_PARAMETER, "unknowns  "));
    TRY(describe_scalars(solver, ROLE_RESIDUAL, "residuals "));
    if (solution->crossing)
        text_printf(text, "found     a %s\n", solution->crossing);
    TRY(describe_scalars(solver, ROLE_AGGREGATE, "means     "));
    TRY(describe_scalars(solver, ROLE_MOMENT, "moments   "));
    accuracy_describe(&solver->accuracy, &solver->engine.instance, text);
    if (solver->account.is_estimate)
        estimate_describe(&solver->layout, &solver->engine, text);
    return OK;
}

static Status describe_json(bellman_solver *solver, const Heading *heading, double total_seconds) {
    const Account *account = &solver->account;
    static const char *const own[] = {
        "backend", "gpu_upload_bytes", "gpu_compiles", "gpu_peak_bytes", "solve_seconds", "total_seconds", NULL};
    Text *json = &solver->text;
    text_printf(json, "{");
    if (account->is_sweep)
        text_printf(json, "\"runs\": %lld, \"failed\": %lld, \"resumed\": %lld, ", (long long)account->runs,
                    (long long)account->failed, (long long)account->resumed);
    if (account->is_estimate)
        text_printf(json, "\"info_resumed\": %lld, ", (long long)account->resumed);
    TRY(result_json_members(&solver->layout, &solver->engine, own, json));
    text_printf(json, "\"backend\": \"%s\", \"info_device\": ", heading->backend);
    json_string(json, heading->device);
    text_printf(json,
                ", \"gpu_upload_bytes\": %lld, \"gpu_compiles\": %lld, \"gpu_peak_bytes\": %lld, \"solve_seconds\": "
                "%.6f, \"total_seconds\": %.6f}\n",
                (long long)account->gpu.upload_bytes, (long long)account->gpu.compiles,
                (long long)account->gpu.peak_bytes, account->solve_seconds, total_seconds);
    return OK;
}

static Status summarise(bellman_solver *solver, bool as_json, double total_seconds) {
    const Account *account = &solver->account;
    Text *text = &solver->text;
    if (!account->is_sweep && !bellman_has_result(solver))
        return FAIL(&solver->log, BAD_INPUT, "there is no result to summarise");
    Heading heading = solver_heading(solver, "solve");
    if (as_json)
        return describe_json(solver, &heading, total_seconds);
    int threads = pool_size(solver_pool(solver));
    text_printf(text, "back end  %s (%s", heading.backend, heading.device);
    text_printf(text, account->on_gpu ? ")\n" : threads == 1 ? ", %d thread)\n" : ", %d threads)\n", threads);
    if (account->is_sweep)
        text_printf(text, "runs      %s, of which %s failed and %s were kept from before\n",
                    word_count((double)account->runs).s, word_count((double)account->failed).s,
                    word_count((double)account->resumed).s);
    else
        TRY(describe_solution(solver));
    text_printf(text, "time      %s solving, %s in all\n", word_seconds(account->solve_seconds).s,
                word_seconds(total_seconds).s);
    return OK;
}

bellman_status bellman_summarise(bellman_solver *solver, int as_json, double total_seconds) {
    API_CALL(solver, summarise(solver, as_json, total_seconds));
}
