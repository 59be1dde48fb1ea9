/* Options by name, as the command line gives them. */
#include "api/solver.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_THREADS = 4096 };

Status option_word(const char *name, const char *value, const char *words, int *index, Log *log) {
    const char *word = words;
    for (*index = 0;; ++*index) {
        size_t length = strcspn(word, "|");
        if (strlen(value) == length && !strncasecmp(word, value, length))
            return OK;
        if (!word[length])
            return FAIL(log, BAD_INPUT, "--%s: must be one of %s, but is \"%s\"", name, words, value);
        word += length + 1;
    }
}

Status option_whole(const char *name, const char *value, int64_t low, int64_t high, int64_t *number, Log *log) {
    char *end;
    double x = strtod(value, &end);
    if (end == value || *end || x != floor(x) || !(x >= (double)low && x <= (double)high))
        return FAIL(log, BAD_INPUT, "--%s: must be a whole number from %lld to %s, but is \"%s\"", name, (long long)low,
                    word_count((double)high).s, value);
    *number = (int64_t)x;
    return OK;
}

/* The back ends hold the pool and the card, so they go with either. */
static void release_machine(bellman_solver *solver) {
    layout_free(&solver->layout);
    engine_free(&solver->engine);
    solver->engine = (Engine){0};
    backend_destroy(solver->backend);
    gpu_close(solver->gpu);
    pool_destroy(solver->pool);
    solver->backend = NULL;
    solver->gpu = NULL;
    solver->pool = NULL;
    solver->account = (Account){0};
}

static Status set_machine(bellman_solver *solver, const char *name, const char *value, int low, int *setting) {
    int64_t number;
    TRY(option_whole(name, value, low, MOST_THREADS, &number, &solver->log));
    if (*setting != number)
        release_machine(solver);
    *setting = (int)number;
    return OK;
}

static Status set_option(bellman_solver *solver, const char *name, const char *value) {
    Options *options = &solver->options;
    const struct {
        const char *name, *words;
        bool *second;
    } switches[] = {{"method", "auto|vfi", &options->textbook},
                    {"search", "auto|exhaustive", &options->exhaustive},
                    {"expectation", "auto|blas", &options->blas},
                    {"precision", "double|single", &options->single},
                    {"distribution", "no|yes", &solver->distribution}};
    int index;
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++)
        if (!strcmp(name, switches[i].name)) {
            TRY(option_word(name, value, switches[i].words, &index, &solver->log));
            *switches[i].second = index;
            return OK;
        }
    if (!strcmp(name, "backend")) {
        TRY(option_word(name, value, "auto|cpu|gpu", &index, &solver->log));
        solver->choice = (BackendChoice)index;
        return OK;
    }
    if (!strcmp(name, "init")) {
        text_truncate(&solver->init, 0);
        text_printf(&solver->init, "%s", value);
        return solver->init.failed ? OUT_OF_MEMORY(&solver->log) : OK;
    }
    if (!strcmp(name, "max-iterations"))
        return option_whole(name, value, 1, (int64_t)1e15, &options->max_iterations, &solver->log);
    if (!strcmp(name, "threads"))
        return set_machine(solver, name, value, 1, &solver->threads);
    if (!strcmp(name, "gpu")) {
        TRY(set_machine(solver, name, value, 0, &solver->gpu_ordinal));
        solver->share.card_named = true;
        return OK;
    }
    return FAIL(&solver->log, BAD_INPUT, "there is no option called %s", name);
}

bellman_status bellman_set_option(bellman_solver *solver, const char *name, const char *value) {
    API_CALL(solver, set_option(solver, name, value));
}
