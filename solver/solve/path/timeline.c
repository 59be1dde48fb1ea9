#include "solver/solve/path/timeline.h"

#include <string.h>

static bool is_moving(const Node *node) { return node->op == OP_SHIFT && node->index != SHIFT_STEADY; }
static bool follows_agents(const Node *node) { return node->uses & USES_AGGREGATE; }
static int64_t row_length(const Timeline *timeline) { return (int64_t)timeline->slots * timeline->ages; }

typedef struct {
    int lags, leads, depth;
} Nesting;

static Nesting deeper(Nesting a, Nesting b) {
    return (Nesting){(int)fmax(a.lags, b.lags), (int)fmax(a.leads, b.leads), (int)fmax(a.depth, b.depth)};
}

static Nesting nesting_of_list(const List *list, const Nesting *nesting, int known) {
    Nesting most = {0};
    for (int64_t k = 0; k < list->count && list->node; k++)
        most = list->node[k] != NO_NODE && list->node[k] < known ? deeper(most, nesting[list->node[k]]) : most;
    return most;
}

/* A statistic of a shock or a grid is taken to hold all that comes before it in the graph. */
static Status measure_nesting(Timeline *timeline) {
    const Model *model = timeline->model;
    Nesting *nesting, most = {0};
    NEW(&timeline->arena, nesting, model->graph.count, timeline->log);
    for (int i = 0; i < model->graph.count; i++) {
        const Node *node = &model->graph.node[i];
        Nesting own = node->op >= OP_SHOCK_MIN && node->op <= OP_GRID_MAX ? most : (Nesting){0};
        if (node->op == OP_PROFILE || node->op == OP_ITEM || node->op == OP_INTERP)
            own =
                deeper(nesting_of_list(&model->parameter[node->index].profile, nesting, i),
                       node->op == OP_INTERP ? nesting_of_list(&model->parameter[(int)node->number].profile, nesting, i)
                                             : own);
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE && node->op != OP_STATISTIC; k++)
            own = deeper(own, nesting[node->operand[k]]);
        if (is_moving(node)) {
            timeline->turns |= node->index == SHIFT_LAG && own.leads;
            own.depth++, own.lags += node->index == SHIFT_LAG, own.leads += node->index == SHIFT_LEAD;
            timeline->depth[follows_agents(node)] = (int)fmax(timeline->depth[follows_agents(node)], own.depth);
        }
        most = deeper(most, nesting[i] = own);
    }
    timeline->lags = most.lags, timeline->leads = most.leads;
    return OK;
}

static Status lay_out(Timeline *timeline) {
    double *given;
    NEW(&timeline->arena, timeline->dating, timeline->dates + 1, timeline->log);
    NEW(&timeline->arena, given, (timeline->dates + 3) * row_length(timeline), timeline->log);
    NEW(&timeline->arena, timeline->condition, (int64_t)timeline->dates * timeline->model->unknowns, timeline->log);
    for (int date = 0; date <= timeline->dates; date++, given += row_length(timeline))
        timeline->dating[date] = (Dating){timeline->slot, given, timeline->ages, .passing = true, .nudged = NO_NODE};
    timeline->before = given, timeline->after = given + row_length(timeline);
    return OK;
}

Status timeline_open(Timeline *timeline, const Instance *like, const double *override, int dates, bool changes) {
    const Model *model = like->model;
    *timeline = (Timeline){.model = model, .override = override, .log = like->log, .dates = dates, .ages = 1};
    NEW(&timeline->arena, timeline->slot, model->graph.count, like->log);
    NEW(&timeline->arena, timeline->node, model->graph.count, like->log);
    for (int u = 0; u < model->unknowns; u++)
        timeline->slot[model->parameter[model->unknown[u].parameter].field.node] = true;
    for (int c = 0; c < model->changes && changes; c++)
        timeline->slot[model->parameter[model->change[c].parameter].field.node] = true;
    for (int i = 0; i < model->graph.count; i++) {
        const Node *node = &model->graph.node[i];
        bool needs = timeline->slot[i] || node->op == OP_AGGREGATE || node->op == OP_STATISTIC ||
                     (node->op == OP_SHIFT && !(node->uses & USES_POINT));
        timeline->slot[i] = needs ? timeline->slots : -1;
        if (needs)
            timeline->node[timeline->slots++] = i;
        timeline->ages = needs && node->uses & USES_PERIOD ? like->horizon : timeline->ages;
    }
    TRY(measure_nesting(timeline));
    return lay_out(timeline);
}

Status timeline_open_like(Timeline *timeline, const Timeline *like, int dates) {
    *timeline = *like;
    timeline->arena = (Arena){0}, timeline->dates = dates;
    TRY(lay_out(timeline));
    timeline_rest_like(timeline, like);
    return OK;
}

static void read_slots(const Timeline *timeline, Instance *instance, double *row) {
    for (int age = timeline->ages - 1; age >= 0; age--) {
        instance_set_period(instance, age);
        for (int k = 0; k < timeline->slots; k++)
            row[(int64_t)k * timeline->ages + age] = instance->scalar[timeline->node[k]];
    }
}

static void spread_after(Timeline *timeline) {
    for (Dating *dating = timeline->dating; dating <= timeline->dating + timeline->dates; dating++) {
        memcpy(dating->given, timeline->after, (size_t)row_length(timeline) * sizeof(double));
        dating->nudged = NO_NODE;
    }
}

void timeline_rest(Timeline *timeline, Instance *before, Instance *after) {
    read_slots(timeline, before, timeline->before);
    read_slots(timeline, after, timeline->after);
    spread_after(timeline);
}

void timeline_rest_like(Timeline *timeline, const Timeline *like) {
    memcpy(timeline->before, like->after, (size_t)row_length(timeline) * sizeof(double));
    memcpy(timeline->after, like->after, (size_t)row_length(timeline) * sizeof(double));
    spread_after(timeline);
}

void timeline_set(Timeline *timeline, int date, int node, double value) {
    for (int age = 0; age < timeline->ages; age++)
        timeline_at(timeline, date, node)[age] = value;
}

/* Gives the dates on either side what they read of this one, or of the steady state beyond. */
static void pass_on(Timeline *timeline, Instance *instance, int date, bool late) {
    for (int age = timeline->ages - 1; age >= 0; age--) {
        if (timeline->ages > 1)
            instance_set_period(instance, age);
        for (int k = 0; k < timeline->slots; k++) {
            const Node *node = &timeline->model->graph.node[timeline->node[k]];
            int64_t at = (int64_t)k * timeline->ages + age;
            int reader = date - node->index;
            if (is_moving(node) && follows_agents(node) == late && reader >= 0 && reader < timeline->dates)
                timeline->dating[reader].given[at] = instance->scalar[node->operand[0]];
        }
    }
}

/* Lists the scalars that differ from date to date. Their count is negative if a chain, a grid or a list does. */
static Status find_dated(const Timeline *timeline, Arena *arena, int **dated, int *count) {
    const Model *model = timeline->model;
    bool *differs;
    NEW(arena, differs, model->graph.count, timeline->log);
    NEW(arena, *dated, model->graph.count, timeline->log);
    for (const Dating *dating = timeline->dating; dating < timeline->dating + timeline->dates; dating++)
        if (dating->nudged != NO_NODE)
            differs[dating->nudged] = true;
    *count = 0;
    for (int i = 0; i < model->graph.count && *count >= 0; i++) {
        const Node *node = &model->graph.node[i];
        differs[i] |= timeline->slot[i] >= 0;
        for (int k = 0; k < 3 && node->operand[k] != NO_NODE; k++)
            differs[i] |= differs[node->operand[k]];
        if (model_builds_on(model, node, differs))
            *count = -1;
        else if (differs[i] && !(node->uses & USES_POINT))
            (*dated)[(*count)++] = i;
    }
    return OK;
}

/* Until the last pass some numbers are stale, so their mistakes mean nothing. A date's own instance reports those. */
static Status go_through(Timeline *timeline, bool late) {
    const Model *model = timeline->model;
    Arena scratch = {0};
    Instance instance = {0};
    Log ignored = {0};
    int *dated, count;
    Status status = find_dated(timeline, &scratch, &dated, &count);
    for (int date = 0; date < timeline->dates && status != MACHINE_FAULT; date++) {
        if (date && count >= 0) {
            instance_redate(&instance, &timeline->dating[date], dated, count);
        } else {
            instance_free(&instance);
            log_forget_errors(&ignored);
            status = instance_evaluate(&instance, model, timeline->override, &timeline->dating[date], &ignored);
        }
        if (status != MACHINE_FAULT)
            pass_on(timeline, &instance, date, late);
        for (int u = 0; u < model->unknowns && status != MACHINE_FAULT; u++)
            timeline->condition[(int64_t)u * timeline->dates + date] =
                instance_value(&instance, model->unknown[u].zero, NAN);
    }
    instance_free(&instance);
    log_free(&ignored);
    arena_free(&scratch);
    return status == MACHINE_FAULT ? OUT_OF_MEMORY(timeline->log) : OK;
}

Status timeline_shift(Timeline *timeline) {
    for (int k = 0; k < timeline->slots; k++) {
        const Node *node = &timeline->model->graph.node[timeline->node[k]];
        if (node->op == OP_SHIFT && node->index == SHIFT_LAG)
            memcpy(timeline_at(timeline, 0, timeline->node[k]), timeline->before + (int64_t)k * timeline->ages,
                   (size_t)timeline->ages * sizeof(double));
    }
    for (int pass = 0; pass < timeline->depth[0]; pass++)
        TRY(go_through(timeline, false));
    return OK;
}

Status timeline_conclude(Timeline *timeline) {
    for (int pass = 0; pass <= timeline->depth[1]; pass++)
        TRY(go_through(timeline, true));
    return OK;
}
