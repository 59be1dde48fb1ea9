#include "solver/solve/path/steps.h"

#include "solver/model/steps.h"
#include "solver/solve/path/date.h"

enum { MOST_NAMED = 8 };

static void add_name(Text *names, int *count, const char *name) {
    if (++*count <= MOST_NAMED + 1)
        text_printf(names, "%s%s", *count > 1 ? ", " : "", *count > MOST_NAMED ? "and more" : name);
}

static Status list_steps(const Engine *engine, const int *input, int inputs, Arena *scratch, Text *names) {
    const Model *model = engine->model;
    bool *steps, path = !inputs;
    int *moving, count = 0;
    NEW(scratch, moving, model->changes + model->unknowns, engine->log);
    for (int c = 0; c < model->changes && path; c++)
        moving[inputs++] = model->change[c].parameter;
    for (int u = 0; u < model->unknowns && path; u++)
        if (!model->unknown[u].calibrated)
            moving[inputs++] = model->unknown[u].parameter;
    TRY(steps_find(model, path ? moving : input, inputs, scratch, engine->log, &steps));
    for (int p = 0; p < model->parameters; p++)
        if (!model->parameter[p].indexed && steps[model->parameter[p].field.node])
            add_name(names, &count, model->parameter[p].name);
    for (int k = 0; k < model->aggregates + (path ? model->moments : 0); k++) {
        const Formula *formula = k < model->aggregates ? &model->aggregate[k] : &model->moment[k - model->aggregates];
        if (steps[formula->field.node])
            add_name(names, &count, formula->name);
    }
    return OK;
}

Status warn_of_steps(const Engine *engine, const int *input, int inputs) {
    Arena scratch = {0};
    Text names = {0};
    if (!date_is_smooth(engine)) {
        log_warning(engine->log,
                    "the policy moves only in steps of a grid, so a derivative means little, and these are "
                    "differences over about 1%%; make the choice \"continuous\", or give it a \"taste\"");
        return OK;
    }
    Status status = list_steps(engine, input, inputs, &scratch, &names);
    if (names.length)
        log_warning(engine->log,
                    "%s: a percentile, or anything that jumps at a threshold, moves in steps, so its derivative means "
                    "little; take it from a nonlinear path, or smooth the threshold with normcdf",
                    log_part(engine->log, &names));
    text_free(&names);
    arena_free(&scratch);
    return status;
}
