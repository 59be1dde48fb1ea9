#include "solver/plan/method.h"

enum { FEW_ACTIONS = 8 };

Status method_choose(Method *method, Arena *arena, const Plan *plan, Environment *environment, const Options *options) {
    *method = (Method){.exact = SEARCH_ALL};
    if (options->exhaustive)
        return OK;
    TRY(prove_monotone(environment, plan->form, plan->model->states, arena, &method->proof));
    if (method->proof.holds && environment->size[NEXT + method->proof.axis] > FEW_ACTIONS)
        method->exact = SEARCH_DIVIDE;
    method->guessed = !options->textbook && !field_given(plan->model->horizon) &&
                      environment_points(environment, USES_ACTION) > FEW_ACTIONS;
    return OK;
}

void exactness_note(Exactness *exactness, const Method *method) {
    *(method->exact == SEARCH_DIVIDE ? &exactness->proved
      : method->guessed              ? &exactness->checked
                                     : &exactness->exhaustive) = true;
}

const char *exactness_words(Exactness exactness) {
    if (exactness.walked)
        return exactness.concave ? "concave in some periods; in others, the best of all peaks that a scan finds"
                                 : "not proved concave: the best of all peaks that a scan finds";
    if (exactness.enveloped)
        return exactness.concave ? "concave in some periods; in others, the best of all peaks on endogenous grids"
                                 : "not proved concave: the best of all peaks on endogenous grids";
    if (exactness.concave)
        return "concave, so the peak is global";
    if (exactness.climbed)
        return "unfinished: the peak nearest to the last policy";
    if (exactness.proved)
        return exactness.checked || exactness.exhaustive ? "proved monotone in some periods, exhaustive in others"
                                                         : "proved monotone";
    return exactness.checked ? "guessed, then checked against all choices" : "exhaustive";
}
