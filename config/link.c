/* Parses each name's expressions after those of the names it uses. The depth-first search keeps its own stack, as a
 * chain of definitions may be as long as the file. */
#include "config/loader.h"

enum { MOST_MEMBERS_SHOWN = 40 };

typedef struct {
    Symbol *symbol;
    int pending;    /* the next of its expressions to look through */
    const char *at; /* how far the search has come in the present one */
} LinkFrame;

/* A variable or an aggregate is a leaf of the graph, whatever its own expressions say. */
static bool is_needed(const Symbol *symbol, Suffix suffix) {
    if (symbol->kind == KIND_SHOCK || symbol->kind == KIND_STATE || symbol->kind == KIND_CHOICE)
        return suffix >= SUFFIX_MIN && suffix <= SUFFIX_MEAN;
    if (symbol->kind == KIND_LAW)
        return true;
    return suffix == SUFFIX_NONE &&
           (symbol->kind == KIND_PARAMETER || symbol->kind == KIND_DEFINITION || symbol->kind == KIND_MOMENT);
}

/* The next symbol that the frame's expressions need and that is not linked yet, or NULL. */
static Symbol *next_need(const Loader *loader, LinkFrame *frame) {
    for (;;) {
        Token token = token_at(frame->at);
        frame->at = token.end;
        if (token.kind == TOKEN_END && frame->pending == frame->symbol->last)
            return NULL;
        if (token.kind == TOKEN_END)
            frame->at = loader_pending(loader, frame->pending++)->text;
        Symbol *symbol = token.kind == TOKEN_NAME ? find_referent(loader, &token) : NULL;
        bool coordinate = token.length == 1 && *token.text == 'u' && token.kind == TOKEN_NAME &&
                          loader_pending(loader, frame->pending - 1)->place == PLACE_POINT;
        if (symbol && !coordinate && !symbol->linked && is_needed(symbol, token.suffix))
            return symbol;
    }
}

static void report_cycle(Loader *loader, const LinkFrame *stack, int depth, Symbol *start) {
    if (start->in_cycle)
        return;
    start->in_cycle = true;
    Text members = {0};
    int count = depth - start->depth + 1;
    for (int i = 0; i < count && i < MOST_MEMBERS_SHOWN; i++)
        text_printf(&members, "%s -> ", excerpt_string(stack[start->depth - 1 + i].symbol->name).s);
    if (count > MOST_MEMBERS_SHOWN)
        text_printf(&members, "(%s more) -> ", word_count(count - MOST_MEMBERS_SHOWN).s);
    loader_mistake(loader, start->path, "depends on itself, in the cycle %s%s", text_string(&members),
                   excerpt_string(start->name).s);
    loader->failed |= members.failed;
    text_free(&members);
}

static Status finish(Loader *loader, Symbol *symbol) {
    Model *model = loader->model;
    for (int i = symbol->first; i < symbol->last; i++)
        TRY(parse_pending(loader, loader_pending(loader, i)));
    if (symbol->kind == KIND_PARAMETER) {
        Parameter *parameter = &model->parameter[symbol->index];
        if (parameter->profile.path)
            parameter->field.node = graph_leaf(&model->graph, OP_PROFILE, symbol->index);
        parameter->field.node = graph_parameter(&model->graph, symbol->index, parameter->field.node);
    }
    symbol->linked = true;
    symbol->depth = 0;
    return OK;
}

static Status link_symbol(Loader *loader, Symbol *root, LinkFrame *stack) {
    stack[0] = (LinkFrame){root, root->first, ""};
    root->depth = 1;
    for (int depth = 1; depth;) {
        Symbol *next = next_need(loader, &stack[depth - 1]);
        if (!next) {
            TRY(finish(loader, stack[--depth].symbol));
        } else if (next->depth) {
            report_cycle(loader, stack, depth, next);
        } else {
            stack[depth++] = (LinkFrame){next, next->first, ""};
            next->depth = depth;
        }
    }
    return OK;
}

static Status link_all(Loader *loader, Arena *scratch) {
    LinkFrame *stack;
    NEW(scratch, stack, loader_symbols(loader), loader->log);
    for (int i = 0; i < loader_symbols(loader); i++)
        if (!loader_symbol(loader, i)->linked)
            TRY(link_symbol(loader, loader_symbol(loader, i), stack));
    for (int i = 0; i < loader_pendings(loader); i++)
        if (loader_pending(loader, i)->text)
            TRY(parse_pending(loader, loader_pending(loader, i)));
    return loader_failed(loader) ? OUT_OF_MEMORY(loader->log) : OK;
}

Status loader_link(Loader *loader) {
    if (loader_failed(loader))
        return OUT_OF_MEMORY(loader->log);
    Arena scratch = {0};
    Status status = link_all(loader, &scratch);
    arena_free(&scratch);
    return status;
}
