/* How the best choices are found, given the user's options and what can be proved of one instance. */
#ifndef BELLMAN_METHOD_H
#define BELLMAN_METHOD_H

#include "solver/plan/plan.h"
#include "solver/plan/proof.h"

typedef struct {
    bool textbook, exhaustive, blas, single;
    int64_t max_iterations; /* 0 for no cap */
} Options;

static inline bool is_single(const Model *model, const Options *options) {
    return options->single && !model->controls && !model_recurses(model) && !model_has_taste(model);
}

typedef struct {
    Proof proof;
    SearchMethod exact; /* the search that is sure to find the best action */
    bool guessed;       /* cheaper climbs go before it */
} Method;

Status method_choose(Method *method, Arena *arena, const Plan *plan, Environment *environment, const Options *options);

/* How searches were made exact, in some period. */
typedef struct {
    bool proved, checked, exhaustive;
    bool climbed, concave, enveloped, walked; /* of controls */
} Exactness;

void exactness_note(Exactness *exactness, const Method *method);
const char *exactness_words(Exactness exactness);

#endif
