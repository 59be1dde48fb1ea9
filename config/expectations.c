/* Each E(...) of a file: the cycles that it closes, whether the choice depends on it, and what it looks at after the
 * last period. */
#include "config/loader.h"
#include "solver/expr/calculus.h"

#include <string.h>

static const Uses CHOSEN = USES_ACTION | USES_CONTROLS | USES_EXPECTATION | USES_PERIOD;

typedef struct {
    Loader *loader;
    Model *model;
    Arena scratch;
    int nodes;
    bool *needed; /* by node: the equation or a cycle reaches it, through any number of E(...) */
    int *list;    /* room for a node of each expectation, or of each symbol */
    Seed *seed;
    int seeds;
    bool *lapses; /* by symbol: it is 0 after the last period, only because it varies by period */
} Expecting;

/* The node of a definition, a choice, a next state or a parameter that varies by period; otherwise NO_NODE. */
static int node_of(Model *model, const Symbol *symbol) {
    int i = symbol->index;
    switch (symbol->kind) {
    case KIND_PARAMETER:
        return field_uses(model, model->parameter[i].field) & USES_PERIOD ? model->parameter[i].field.node : NO_NODE;
    case KIND_DEFINITION: return model->definition[i].field.node;
    case KIND_LAW: return field_given(model->state[i].law.value) ? model->state[i].law.value.node : NO_NODE;
    case KIND_STATE: return graph_leaf(&model->graph, OP_VARIABLE, NEXT + i);
    case KIND_CHOICE:
        return model->choice[i].continuous
                   ? graph_leaf(&model->graph, OP_INPUT, INPUT_CONTROL + model->choice[i].control)
                   : graph_leaf(&model->graph, OP_VARIABLE, CHOICE + i);
    default: return NO_NODE;
    }
}

static void close_cycles(Expecting *job) {
    Model *model = job->model;
    Graph *graph = &model->graph;
    for (int i = 0; i < job->nodes; i++) {
        Node node = graph->node[i];
        if (node.op == OP_NAME && loader_symbol(job->loader, node.index)->recurs)
            job->seed[job->seeds++] = (Seed){i, node_of(model, loader_symbol(job->loader, node.index))};
        if (node.op != OP_EXPECT)
            continue;
        job->list[model->expectations] = node.operand[0];
        model->expectation[model->expectations++] =
            (Expectation){i, .last = node.index - 1, .recurs = graph->node[node.operand[0]].uses & USES_NAME};
    }
    graph_substitute(graph, job->list, model->expectations, job->seed, job->seeds);
    for (int e = 0; e < model->expectations; e++)
        model->expectation[e].operand = job->list[e];
}

static void reach_ahead(Expecting *job) {
    const Model *model = job->model;
    for (bool more = true; more;) {
        graph_mark_operands(&model->graph, job->needed);
        more = false;
        for (const Expectation *e = model->expectation; e < model->expectation + model->expectations; e++)
            if (job->needed[e->node] && !job->needed[e->operand])
                more = job->needed[e->operand] = true;
    }
}

static void find_forecasts(Expecting *job) {
    Model *model = job->model;
    job->needed[model->reward.node] = true;
    if (field_given(model->feasible))
        job->needed[model->feasible.node] = true;
    reach_ahead(job);
    bool slopes = false;
    for (int i = 0; i < model->graph.count; i++)
        slopes |= job->needed[i] && (model->graph.node[i].op == OP_SLOPE || model->graph.node[i].op == OP_BEFORE);
    for (Expectation *e = model->expectation; e < model->expectation + model->expectations; e++)
        model->forecasts += e->decides = job->needed[e->node];
    for (const Expectation *e = model->expectation; e < model->expectation + model->expectations; e++)
        job->needed[e->node] |= e->recurs;
    reach_ahead(job);
    if (slopes)
        loader_mistake(job->loader, model->reward.path,
                       "a choice cannot depend on slope(...), or on steady(...) of what is chosen, even inside E(...)");
    if (model->forecasts > MOST_FORECASTS)
        loader_mistake(job->loader, model->reward.path, "the choice depends on %d different E(...); the limit is %d",
                       model->forecasts, MOST_FORECASTS);
}

/* Gives `named` a node for each symbol that has a key which is needed. The other keys are annotations. */
static Status read_keys(Expecting *job, const cJSON *terminal, int *named) {
    Loader *loader = job->loader;
    const Model *model = job->model;
    int known = model->graph.count;
    bool *ahead;
    NEW(&job->scratch, ahead, known, loader->log);
    for (const Expectation *e = model->expectation; e < model->expectation + model->expectations; e++)
        ahead[e->operand] |= job->needed[e->node];
    graph_mark_operands(&model->graph, ahead);
    for (const cJSON *item = cJSON_IsObject(terminal) ? terminal->child : NULL; item; item = item->next) {
        Token name = token_at(item->string);
        const Symbol *symbol = name.kind == TOKEN_NAME && !*name.end ? find_referent(loader, &name) : NULL;
        bool fits = symbol && name.suffix ==
                                  (symbol->kind == KIND_STATE || symbol->kind == KIND_LAW ? SUFFIX_PRIME : SUFFIX_NONE);
        int node = fits ? node_of(job->model, symbol) : NO_NODE, first = loader_pendings(loader);
        if (node == NO_NODE || node >= known || !ahead[node])
            continue;
        const char *path = loader_path(loader, "terminal", item->string);
        int *entry = &named[symbol - loader_symbol(loader, 0)];
        if (*entry != NO_NODE)
            loader_mistake(loader, path, "duplicate key; keep one");
        read_scalar(loader, unwrap(loader, item, path, NULL), (Location){.path = path}, PLACE_TERMINAL, entry);
        if (loader_pendings(loader) > first)
            TRY(parse_pending(loader, loader_pending(loader, first)));
    }
    return OK;
}

/* A name that `terminal` gives has that value. A definition that then holds nothing chosen has its own, and any other
 * name is 0. */
static void end_names(Expecting *job, const int *named) {
    Model *model = job->model;
    Graph *graph = &model->graph;
    int symbols = loader_symbols(job->loader), zero = graph_number(graph, 0);
    job->seeds = 0;
    job->seed[job->seeds++] =
        (Seed){graph_leaf(graph, OP_VALUE, 0), field_given(model->terminal) ? model->terminal.node : zero};
    for (int s = 0; s < symbols; s++) {
        job->list[s] = node_of(model, loader_symbol(job->loader, s));
        if (named[s] != NO_NODE && !graph->failed && graph->node[job->list[s]].uses & CHOSEN)
            job->seed[job->seeds++] = (Seed){job->list[s], named[s]};
    }
    graph_substitute(graph, job->list, symbols, job->seed, job->seeds);
    job->seeds = 1;
    job->seed[job->seeds++] = (Seed){graph_leaf(graph, OP_PERIOD, 0), zero};
    for (int s = 0; s < symbols && !graph->failed; s++) {
        const Symbol *symbol = loader_symbol(job->loader, s);
        bool formula = symbol->kind == KIND_DEFINITION || (symbol->kind == KIND_PARAMETER && job->list[s] != NO_NODE);
        bool own = formula && !(graph->node[job->list[s]].uses & CHOSEN);
        int image = named[s] != NO_NODE ? named[s] : own ? job->list[s] : zero;
        job->lapses[s] =
            formula && !own && named[s] == NO_NODE && (graph->node[job->list[s]].uses & CHOSEN) == USES_PERIOD;
        if (formula || symbol->kind == KIND_LAW)
            job->seed[job->seeds++] = (Seed){graph_leaf(graph, OP_NAME, s), image};
        else if (job->list[s] != NO_NODE)
            job->seed[job->seeds++] = (Seed){node_of(model, symbol), image};
    }
}

/* A growth factor of 0 would wipe out every value. */
static Status warn_of_lapses(Expecting *job) {
    const Model *model = job->model;
    bool *reached;
    NEW(&job->scratch, reached, model->graph.count, job->loader->log);
    for (const Expectation *e = model->expectation; e < model->expectation + model->expectations; e++)
        if (job->needed[e->node] && e->last != NO_NODE)
            reached[e->last] = true;
    graph_mark_terms(&model->graph, reached);
    for (int i = 0; i < model->graph.count; i++) {
        const Node *node = &model->graph.node[i];
        if (reached[i] && (node->op == OP_PERIOD || (node->op == OP_NAME && job->lapses[node->index])))
            log_warning(job->loader->log, "%s: inside E(...), %s is 0 after the last period; %s", model->source,
                        node->op == OP_PERIOD ? "t" : excerpt_string(loader_symbol(job->loader, node->index)->name).s,
                        node->op == OP_PERIOD
                            ? "to give it a value there, use a parameter that \"terminal\" names"
                            : "give it a value under \"terminal\", or take it out of E(...) if today's is meant");
    }
    return OK;
}

/* An E(...) that only reports has no value after the last period, unless it needs nothing but states and `value`. */
static Status end_expectations(Expecting *job) {
    Model *model = job->model;
    Graph *graph = &model->graph;
    bool *chosen;
    NEW(&job->scratch, chosen, graph->count, job->loader->log);
    for (int i = 0; i < graph->count; i++) {
        const Node *node = &graph->node[i];
        chosen[i] = node->op != OP_VALUE && !op_is_pure(node->op) && node->uses & CHOSEN;
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            chosen[i] |= chosen[node->operand[k]];
    }
    for (int e = 0; e < model->expectations; e++) {
        const Expectation *expectation = &model->expectation[e];
        job->list[e] = job->needed[expectation->node] || !chosen[expectation->operand] ? expectation->last : NO_NODE;
    }
    graph_substitute(graph, job->list, model->expectations, job->seed, job->seeds);
    for (int e = 0; e < model->expectations; e++)
        model->expectation[e].last = job->list[e];
    return OK;
}

static Status expect(Expecting *job, const cJSON *terminal, int count) {
    Loader *loader = job->loader;
    Model *model = job->model;
    int symbols = loader_symbols(loader), *named;
    NEW(&model->arena, model->expectation, count, loader->log);
    NEW(&job->scratch, job->list, count + symbols, loader->log);
    NEW(&job->scratch, job->seed, 2 + symbols, loader->log);
    NEW(&job->scratch, job->lapses, symbols, loader->log);
    NEW(&job->scratch, named, symbols, loader->log);
    memset(named, 0xff, (size_t)symbols * sizeof *named);
    close_cycles(job);
    NEW(&job->scratch, job->needed, model->graph.count, loader->log);
    if (loader_failed(loader))
        return OK;
    find_forecasts(job);
    TRY(read_keys(job, terminal, named));
    end_names(job, named);
    if (loader_failed(loader))
        return OK;
    TRY(warn_of_lapses(job));
    return end_expectations(job);
}

Status read_expectations(Loader *loader, const cJSON *terminal) {
    Model *model = loader->model;
    Expecting job = {loader, model, .nodes = model->graph.count};
    int count = 0;
    if (loader->mistaken)
        return OK;
    for (int i = 0; i < job.nodes; i++)
        count += model->graph.node[i].op == OP_EXPECT;
    Status status = count ? expect(&job, terminal, count) : OK;
    arena_free(&job.scratch);
    if (terminal && !loader->has_horizon && !model_recurses(model) && !loader->recurring && !loader->mistaken)
        log_warning(loader->log,
                    "%s: terminal: has no effect: without a \"horizon\" it is only where iteration starts, and this "
                    "model has one solution",
                    model->source);
    return status == OK && loader_failed(loader) ? OUT_OF_MEMORY(loader->log) : status;
}
