/* Parses each name's expressions after those of the names it uses. The depth-first search keeps its own stack, as a
 * chain of definitions may be as long as the file. */
#include "config/loader.h"

enum { MOST_MEMBERS_SHOWN = 40, MOST_RECURRING = 32 };

typedef struct {
    Symbol *symbol;
    int pending;                   /* the next of its expressions to look through */
    const char *at;                /* how far the search has come in the present one */
    int brackets, expects, slopes; /* how many are open there, and how many were when an E( and a slope( opened, or 0 */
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

static void count_brackets(LinkFrame *frame, Token token) {
    frame->brackets += token.kind == TOKEN_CALL || token.kind == TOKEN_OPEN;
    if (token.kind == TOKEN_CALL && token.length == 1 && *token.text == 'E' && !frame->expects)
        frame->expects = frame->brackets;
    if (token.kind == TOKEN_CALL && spells(token.text, token.length, "slope") && !frame->slopes)
        frame->slopes = frame->brackets;
    frame->brackets = token.kind == TOKEN_END ? 0 : frame->brackets - (token.kind == TOKEN_CLOSE && frame->brackets);
    frame->expects *= frame->expects <= frame->brackets;
    frame->slopes *= frame->slopes <= frame->brackets;
}

/* Whether the frame, where it has come to, needs only tomorrow's value of the symbol. */
static bool looks_ahead_to(const LinkFrame *frame, const Symbol *symbol) {
    return frame->expects && !frame->slopes && symbol->kind == KIND_DEFINITION;
}

/* The next symbol that the frame's expressions need and that is not linked yet, or NULL. */
static Symbol *next_need(const Loader *loader, LinkFrame *frame) {
    for (;;) {
        Token token = token_at(frame->at);
        frame->at = token.end;
        count_brackets(frame, token);
        if (token.kind == TOKEN_END && frame->pending == frame->symbol->last)
            return NULL;
        if (token.kind == TOKEN_END)
            frame->at = loader_pending(loader, frame->pending++)->text;
        Symbol *symbol = token.kind == TOKEN_NAME ? find_referent(loader, &token) : NULL;
        bool coordinate = token.length == 1 && *token.text == 'u' && token.kind == TOKEN_NAME &&
                          loader_pending(loader, frame->pending - 1)->place == PLACE_POINT;
        if (symbol && !coordinate && !symbol->linked && is_needed(symbol, token.suffix) &&
            !(symbol->recurs && looks_ahead_to(frame, symbol)))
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
    if (loader->recurring == MOST_RECURRING)
        loader_mistake(loader, "define", "may have at most %d cycles through E(...)", MOST_RECURRING);
    loader->failed |= members.failed;
    text_free(&members);
}

/* A cycle is cut at a step that passes through E(...). Gives the depth that is then left, or 0 if there is no such
 * step. */
static int cut_cycle(Loader *loader, LinkFrame *stack, int depth, Symbol *start) {
    for (int at = depth; at >= start->depth && loader->recurring < MOST_RECURRING; at--) {
        Symbol *named = at == depth ? start : stack[at].symbol;
        if (!looks_ahead_to(&stack[at - 1], named))
            continue;
        named->recurs = true;
        loader->recurring++;
        while (depth > at)
            stack[--depth].symbol->depth = 0;
        return at;
    }
    return 0;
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
    stack[0] = (LinkFrame){root, root->first, .at = ""};
    root->depth = 1;
    for (int depth = 1; depth;) {
        Symbol *next = next_need(loader, &stack[depth - 1]);
        if (!next) {
            TRY(finish(loader, stack[--depth].symbol));
        } else if (next->depth) {
            int left = cut_cycle(loader, stack, depth, next);
            if (left)
                depth = left;
            else
                report_cycle(loader, stack, depth, next);
        } else {
            stack[depth++] = (LinkFrame){next, next->first, .at = ""};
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
