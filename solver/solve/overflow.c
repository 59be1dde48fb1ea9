#include "solver/solve/overflow.h"

bool may_have_overflowed(const Plan *plan, int x, const double *values, int64_t count) {
    bool any = false;
    for (int64_t state = 0; state < count && plan->forecasts.lost[x] != NO_NODE; state++)
        any |= !isnormal(values[state]);
    return any;
}

Status report_overflow(const Instance *instance, const Environment *environment, const double *values,
                       const double *lost, bool fatal, bool *reported) {
    const Model *model = instance->model;
    int64_t state = 0, count = (int64_t)environment_points(environment, USES_TODAY);
    while (state < count && (isnormal(values[state]) || !(lost[state] > 0)))
        state++;
    if (state == count)
        return OK;
    int32_t at[VARIABLES];
    Text words = {0};
    place_variables(environment->size, USES_TODAY, state, at);
    text_printf(&words, "E(...): a power or an exponential inside it %s double precision, at ",
                fabs(values[state]) < 1 ? "underflows" : "overflows");
    for (int v = 0; v < NEXT; v++)
        if (model_has_variable(model, v))
            text_printf(&words, "%s = %.10g, ", model_variable_name(model, v), environment->grid[v][at[v]]);
    text_printf(&words, "so a certainty equivalent would be wrong; use units in which the values are nearer 1");
    if (fatal)
        log_error(instance->log, "%s: %s", model->source, log_part(instance->log, &words));
    else
        log_warning(instance->log, "%s", log_part(instance->log, &words));
    text_free(&words);
    if (reported)
        *reported = true;
    return fatal ? BAD_INPUT : OK;
}
