/* Under taste shocks a result holds only means over each state's options, which may be far more numbers than it. So the
 * model is solved again, and must come to the same values. */
#include "output/layout.h"
#include "output/panel/stored.h"
#include "solver/base/host.h"
#include "solver/cpu/cpu.h"
#include "solver/solve/following.h"

#include <string.h>

static bool keep_going(void *context, const Progress *progress) {
    const Simulation *simulation = context;
    (void)progress;
    return !simulation->keep_going || simulation->keep_going(simulation->context, 0);
}

static Status solve_again(StoredEconomy *stored, const Simulation *simulation) {
    Rebuilt *rebuilt = &stored->rebuilt;
    Log *log = stored->reader.log;
    const char *method;
    double converged;
    TRY(reader_number(&stored->reader, "converged", &converged));
    if (converged != 1)
        return FAIL(log, BAD_INPUT, "%s: the solve had not converged, so the chances of the options are not known",
                    stored->reader.path);
    TRY(reader_text(&stored->reader, "info_method", &method));
    NEW(&stored->arena, stored->engine, 1, log);
    Engine *engine = stored->engine;
    *engine = (Engine){&rebuilt->model,
                       &rebuilt->plan,
                       {.textbook = !strcmp(method, "vfi")},
                       .log = log,
                       .monitor = {keep_going, .context = (void *)simulation},
                       .sharpening = 1};
    TRY(cpu_create(&engine->backend, simulation->pool, log));
    bool distribution = rebuilt->model.distribution;
    rebuilt->model.distribution = false;
    Status status = engine_trial(engine, rebuilt->instance.override);
    rebuilt->model.distribution = distribution;
    return status;
}

static Status compare_values(StoredEconomy *stored) {
    const Solution *solution = &stored->engine->solution;
    const Column *column;
    double *value, tol;
    TRY(reader_number(&stored->reader, "info_tol", &tol));
    TRY(reader_need(&stored->reader, "value", &column));
    NEW(&stored->arena, value, stored->points, stored->reader.log);
    TRY(reader_get(&stored->reader, column, 0, stored->points, TYPE_F64, value));
    for (int64_t point = 0; point < stored->points; point++)
        if (value[point] != solution->value[point] &&
            !(fabs(value[point] - solution->value[point]) <= 100 * (tol + solution->tol) + 1e-9 * fabs(value[point])))
            return FAIL(stored->reader.log, BAD_INPUT,
                        "%s: solving its model again gives other values, so the chances of its options are not known; "
                        "solve it with this release, and simulate that",
                        stored->reader.path);
    return OK;
}

static Status load_variable(StoredEconomy *stored, const Layout *layout, int v) {
    Engine *engine = stored->engine;
    int c = 0;
    while (c < layout->count && strcmp(layout->column[c].name, stored->column[v]->name) != 0)
        c++;
    if (c == layout->count || layout->source[c].origin < FROM_CONTROL || layout->source[c].origin == FROM_CHANCE)
        return reader_damaged(&stored->reader, stored->column[v]->name);
    Variable *variable = &stored->economy.variable[v];
    *variable = (Variable){.axis = BY_OPTION};
    TRY(host_require(8.0 * (double)solution_options(engine), "the simulation", stored->reader.log));
    NEW(&stored->arena, variable->values, solution_options(engine), stored->reader.log);
    for (int t = 0; t < stored->points / stored->space.count; t++)
        TRY(layout_fill_options(&layout->source[c], engine, t, variable->values + engine->solution.menu[t].before));
    return OK;
}

static Status load_variables(StoredEconomy *stored) {
    Layout layout;
    Status status = layout_of_solve(&layout, stored->engine, "", "", stored->reader.log);
    for (int v = 0; v < stored->economy.variables && status == OK; v++)
        if (stored->economy.variable[v].next || stored->economy.variable[v].axis == BY_POINT)
            status = load_variable(stored, &layout, v);
    layout_free(&layout);
    return status;
}

Status stored_load_options(StoredEconomy *stored, const Simulation *simulation) {
    TRY(solve_again(stored, simulation));
    TRY(compare_values(stored));
    TRY(load_variables(stored));
    Engine *engine = stored->engine;
    int64_t count = stored->space.count;
    for (int t = 0; t < stored->points / count; t++) {
        const Menu *menu = &engine->solution.menu[t];
        TRY(following_options(engine, t, true, 0, &stored->lottery[stored->lotteries++]));
        TRY(stored_add_lottery(stored, menu->next, t));
    }
    for (int64_t point = 0; point < stored->points; point++) { /* only now, since means need the chances as they were */
        const Menu *menu = &engine->solution.menu[point / count];
        const int64_t *start = menu->start + point % count;
        bool open = stored_accumulate(menu->chance + *start, start[1] - *start);
        stored->economy.next[point] = open ? 0 : NO_POLICY;
    }
    stored->economy.menu = engine->solution.menu;
    return OK;
}
