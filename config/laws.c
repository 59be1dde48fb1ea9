/* How states move when they are not chosen, and which of tomorrow's shocks the model looks at. */
#include "config/loader.h"
#include "solver/expr/parse.h"

static void read_draw(Loader *loader, const cJSON *draw, const char *path, Law *law) {
    check_object(loader, draw, path, DRAW_KEYS);
    read_text_key(loader, draw, path, "description");
    law->values.path = path; /* it is drawn, whatever mistakes follow */
    if (require_key(loader, draw, path, "values"))
        read_list_key(loader, draw, path, "values", PLACE_LAW, &law->values);
    if (require_key(loader, draw, path, "weights"))
        read_list_key(loader, draw, path, "weights", PLACE_LAW, &law->weights);
    long long values = law->values.count, weights = law->weights.count;
    if (values > MOST_DRAWN_VALUES)
        loader_mistake(loader, law->values.path, "has %lld entries; the limit is %d", values, MOST_DRAWN_VALUES);
    else if (values && weights && values != weights)
        loader_mistake(loader, law->weights.path, "has %lld entries, but needs %lld: one for each of the values",
                       weights, values);
}

void read_law(Loader *loader, const cJSON *state, const char *path, int x) {
    Grid *grid = &loader->model->state[x];
    const cJSON *next = cJSON_IsObject(state) ? json_keyword(state, "next") : NULL;
    int first = loader_pendings(loader);
    bool continuous = cJSON_IsObject(state) && read_continuous_state(loader, state, path, x);
    if (!next && !continuous)
        return;
    if (cJSON_IsObject(next) && !json_keyword(next, "value"))
        read_draw(loader, next, loader_path(loader, path, "next"), &grid->law);
    else
        read_field_key(loader, state, path, "next", PLACE_LAW, &grid->law.value);
    const char *name = arena_printf(&loader->model->arena, "%s'", grid->name);
    loader->failed |= !name;
    if (name)
        declare(loader, name, loader_path(loader, path, "next"), KIND_LAW, x, first);
}

/* Inside E(...) a shock is tomorrow's, but a slope within that is again a function of the state. */
static void find_shocks(Loader *loader, const char *text, bool *today) {
    bool expected[DEEPEST_NESTING + 1] = {false};
    int depth = 0;
    for (Token token = token_at(text); token.kind != TOKEN_END; token = token_at(token.end)) {
        bool call = token.kind == TOKEN_CALL;
        if ((call || token.kind == TOKEN_OPEN) && depth < DEEPEST_NESTING) {
            expected[depth + 1] = (call && token.length == 1 && *token.text == 'E') ||
                                  (expected[depth] && !(call && spells(token.text, token.length, "slope")));
            depth++;
        }
        depth -= token.kind == TOKEN_CLOSE && depth;
        const Symbol *symbol = token.kind == TOKEN_NAME ? find_symbol(loader, token.text, token.length) : NULL;
        if (symbol && symbol->kind == KIND_SHOCK) {
            loader->model->shock[symbol->index].foreseen |= token.suffix == SUFFIX_PRIME;
            today[symbol->index] |= token.suffix == SUFFIX_NONE && !expected[depth];
        }
    }
}

void classify_shocks(Loader *loader) {
    bool today[MAX_AXES] = {false};
    for (int i = 0; i < loader_pendings(loader); i++)
        find_shocks(loader, loader_pending(loader, i)->text, today);
    for (int s = 0; s < loader->model->shocks; s++) {
        Shock *shock = &loader->model->shock[s];
        shock->integrated = shock->foreseen && !today[s] && (shock->process == PROCESS_NORMAL || shock->weights.count);
        if (shock->integrated && shock->initial.count)
            log_warning(loader->log, "%s: %s: has no effect, since only tomorrow's draw of the shock is used",
                        loader->model->source, shock->initial.path);
    }
}
