#include "solver/solve/continuous/describe.h"

#include "solver/solve/continuous/stepper.h"

static void name_control(const Plan *plan, int k, Text *text) {
    int variable = plan->model->control[plan->controls.level[k].control];
    text_printf(text, "%s%s", model_variable_name(plan->model, variable), variable < CHOICE ? "'" : "");
}

static void describe_cuts(const Period *period, Text *text) {
    const Plan *plan = period->plan;
    const char *obstacle = period->options->exhaustive ? "the search is to be exhaustive" : plan->cuts.obstacle;
    if (!plan->cuts.count && !plan->cuts.obstacle)
        return;
    if (obstacle) {
        text_printf(text, "stages    all choices and draws in one, since %s\n", obstacle);
        return;
    }
    text_printf(text, "stages    each on a grid of its own: ");
    for (int p = 0, level = 0; p <= plan->cuts.count; p++) {
        const Section *section = &plan->cuts.objective.section[p];
        int words = 0;
        text_printf(text, "%s", p ? "; then " : "");
        for (int k = 0; k < section->controls; k++) {
            text_printf(text, "%s", words++ ? ", " : "");
            name_control(plan, level++, text);
        }
        for (int v = TOMORROW; v < VARIABLES; v++)
            if (section->ahead >> (v - TOMORROW) & 1)
                text_printf(text, "%s%s'", words++ ? ", " : "",
                            v < DRAW ? plan->model->shock[v - TOMORROW].name : plan->model->state[v - DRAW].name);
        text_printf(text, "%s", words ? "" : "the laws of motion");
    }
    text_printf(text, "\n");
}

static void describe_level(const Period *period, const Hump *hump, int k, Text *text) {
    const Control *level = &period->plan->controls.level[k];
    const char *slower = k ? NULL : envelope_obstacle(period, hump);
    const char *way = k || slower ? "a scan of its range" : "the upper envelope of endogenous grids";
    text_printf(text, "search    ");
    name_control(period->plan, k, text);
    if (hump[k].obstacle)
        text_printf(text, ": %s, and Newton's method at each peak, since %s", way, hump[k].obstacle);
    else
        text_printf(text, ": Newton's method, with %s wherever the value is not concave", way);
    if (slower)
        text_printf(text, "; no endogenous grids, since %s", slower);
    if (level->stops)
        text_printf(text, "; it may stop at %d kink%s", level->stops, level->stops > 1 ? "s" : "");
    text_printf(text, "%s\n", period->plan->reward_ages ? " (at t = 0)" : "");
}

void controls_describe(const Period *period, const Hump *hump, Text *text) {
    describe_cuts(period, text);
    for (int k = 0; k < period->plan->controls.rank.controls; k++)
        describe_level(period, hump, k, text);
}
