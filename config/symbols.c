/* The names that a file gives, and those that it may not. */
#include "config/loader.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 200 }; /* netCDF allows 256 bytes, and datasets add to a name */

const char *kind_name(Kind kind) {
    static const char *const names[] = {"a parameter",  "a shock",  "a state",      "a choice", "a definition",
                                        "an aggregate", "a moment", "a next state", "a name"};
    return names[kind];
}

Symbol *find_symbol(const Loader *loader, const char *text, size_t length) {
    int i = names_find(&loader->names, text, length);
    return i == NO_NAME ? NULL : loader_symbol(loader, i);
}

Symbol *find_referent(const Loader *loader, const Token *name) {
    Symbol *symbol = find_symbol(loader, name->text, name->length);
    bool moves = symbol && symbol->kind == KIND_STATE && law_given(&loader->model->state[symbol->index].law);
    return moves && name->suffix == SUFFIX_PRIME ? symbol + 1 : symbol; /* a law is declared right after its state */
}

void offer_symbols(const Loader *loader, unsigned kinds, Nearest *nearest) {
    for (int i = 0; i < loader_symbols(loader) && loader_is_heard(loader); i++)
        if (kinds >> loader_symbol(loader, i)->kind & 1)
            nearest_offer(nearest, loader_symbol(loader, i)->name);
}

int find_owner(Loader *loader, const char *name, const char *path, Kind kind) {
    Nearest nearest = {.text = name, .length = strlen(name)};
    const Symbol *symbol = find_symbol(loader, name, nearest.length);
    if (symbol && symbol->kind == kind)
        return symbol->index;
    if (symbol && symbol->kind != KIND_BROKEN) {
        loader_mistake(loader, path, "must name %s, but names %s", kind_name(kind), kind_name(symbol->kind));
    } else if (!symbol) {
        offer_symbols(loader, 1U << kind, &nearest);
        loader_mistake(loader, path, "must name %s, but there is none of this name%s", kind_name(kind),
                       nearest_suggestion(&nearest).s);
    }
    return -1;
}

static bool is_dataset(const char *name) {
    static const char *const datasets[] = {"value", "distribution", "config", "error_bound", "iterations", "converged"};
    for (size_t i = 0; i < sizeof datasets / sizeof *datasets; i++)
        if (!strcmp(name, datasets[i]))
            return true;
    return false;
}

static void check_name(Loader *loader, const char *name, const char *path) {
    size_t length = identifier_length(name);
    const char *stray = name + length;
    if (*stray)
        loader_mistake(loader, path,
                       "a name is made of letters, digits and _, and starts with no digit, so \"%s\" "
                       "cannot stand here%s",
                       excerpt(stray, 1).s, character_hint(character_at(stray).code));
    else if (!length || length > LONGEST_NAME)
        loader_mistake(loader, path, "a name must be 1 to %d bytes long", LONGEST_NAME);
    else if (token_at(name).kind != TOKEN_NAME || !strcmp(name, "inf"))
        loader_mistake(loader, path, "\"%s\" has a meaning of its own in expressions; choose another name", name);
    else if (!strncmp(name, "stat_", 5) || !strncmp(name, "info_", 5))
        loader_mistake(loader, path, "names that start with %.5s are kept for the result's own datasets", name);
    else if (is_dataset(name))
        loader_mistake(loader, path, "would clash with the result's dataset \"%s\"; choose another name", name);
    else if (loader->has_horizon && !strcmp(name, "t"))
        loader_mistake(loader, path, "with a horizon, \"t\" is the period; choose another name");
}

void declare(Loader *loader, const char *name, const char *path, Kind kind, int index, int first) {
    Symbol *earlier = kind == KIND_LAW ? NULL : find_symbol(loader, name, strlen(name));
    bool is_new = !earlier && kind != KIND_LAW;
    if (is_new)
        check_name(loader, name, path);
    else if (earlier && earlier->kind == kind)
        loader_mistake(loader, path, "duplicate key; keep one");
    else if (earlier)
        loader_mistake(loader, path, "the name is used twice: it is also %s", earlier->path);
    if (earlier)
        earlier->used_twice = true;
    Symbol symbol = {.name = name, .path = path, .kind = kind, .index = index, .first = first};
    symbol.last = loader_pendings(loader);
    text_append(&loader->symbols, (const char *)&symbol, sizeof symbol);
    if (is_new && !loader->symbols.failed)
        names_put(&loader->names, name, loader_symbols(loader) - 1);
}

static void check_dataset(Loader *loader, const char *owner, const char *suffix, const char *kind) {
    char name[LONGEST_NAME + 16];
    size_t length = (size_t)snprintf(name, sizeof name, "%s%s", owner, suffix);
    const Symbol *symbol = length < sizeof name ? find_symbol(loader, name, length) : NULL;
    if (symbol)
        loader_mistake(loader, symbol->path,
                       "would clash with the result's dataset \"%s\", for the %s %s; choose another name",
                       excerpt_string(name).s, kind, excerpt_string(owner).s);
}

void check_datasets(Loader *loader) {
    const Model *model = loader->model;
    for (int s = 0; s < model->shocks; s++) {
        check_dataset(loader, model->shock[s].name, "_next", "shock");
        check_dataset(loader, model->shock[s].name, "_transition", "shock");
    }
    for (int x = 0; x < model->states; x++) {
        check_dataset(loader, model->state[x].name, "_next", "state");
        check_dataset(loader, model->state[x].name, "_next_index", "state");
    }
    for (int h = 0; h < model->choices; h++) {
        check_dataset(loader, model->choice[h].name, "_index", "choice");
        check_dataset(loader, model->choice[h].name, "_grid", "choice");
    }
    for (int u = 0; u < model->unknowns; u++)
        check_dataset(loader, model->parameter[model->unknown[u].parameter].name, "_residual", "unknown");
}
