#include "solver/solve/distribution/front.h"

enum { COST_OF_A_PANEL = 4500, COST_OF_A_ROW = 160, COST_OF_A_COLUMN = 90, COST_OF_AN_ENTRY = 4, COST_OF_AN_EDGE = 18 };

double panel_cost(double rows, double columns) {
    return COST_OF_A_PANEL + COST_OF_A_ROW * rows + (COST_OF_A_COLUMN + COST_OF_AN_ENTRY * rows) * columns;
}

/* The steps between which a node has a column. From its own step to the last it has a row. */
typedef struct {
    int32_t first, last;
} Tenure;

static void find_tenures(const Front *front, Tenure *tenure) {
    for (int32_t step = 0; step < front->steps; step++)
        for (int32_t node = front->first_node[step]; node < front->first_node[step + 1]; node++)
            tenure[node] = (Tenure){INT32_MAX, step};
    if (front->open)
        tenure[front->nodes - 1] = (Tenure){0, 0};
    for (int32_t step = 0; step < front->steps; step++)
        for (int32_t edge = front->first_edge[step];
             edge < front->first_edge[step + 1] && front->first_node[step] < front->first_node[step + 1]; edge++) {
            Tenure *own = &tenure[front->target[edge]];
            *own = (Tenure){(int32_t)least(own->first, step), (int32_t)greatest(own->last, step)};
        }
}

/* A counting sort, by the last step. It leaves in `gone` how many could go. */
static void put_in_order(Front *front, const Tenure *tenure) {
    const int32_t inside = front->nodes - front->open;
    for (int32_t node = 0; node < inside; node++)
        front->gone[tenure[node].last + 1]++;
    for (int32_t step = 0; step < front->steps; step++)
        front->gone[step + 1] += front->gone[step];
    front->order[front->nodes - 1] = front->nodes - 1;
    for (int32_t node = 0; node < inside; node++)
        front->order[front->gone[tenure[node].last]++] = node;
}

/* Nodes wait for a whole panel of them, until the last step. `opened` is the new columns of each. */
static void count_work(Front *front, const int32_t *opened) {
    int32_t rows = front->open, columns = front->open, gone = 0;
    for (int32_t step = 0; step < front->steps; step++) {
        const int32_t nodes = front->first_node[step + 1] - front->first_node[step];
        const int32_t edges = front->first_edge[step + 1] - front->first_edge[step];
        const int32_t could = (int32_t)least(front->gone[step], front->nodes - 1);
        front->gone[step] = step + 1 < front->steps ? could - could % TILE : could;
        front->rows = (int32_t)greatest(front->rows, rows += nodes);
        front->columns = (int32_t)greatest(front->columns, columns += opened[step]);
        front->edges = (int32_t)greatest(front->edges, edges);
        front->cost += COST_OF_AN_EDGE * (double)nodes * edges;
        for (; gone < front->gone[step]; gone += TILE, rows -= TILE, columns -= TILE)
            front->cost += panel_cost(rows, columns), front->entries += TILE * (double)(rows + 1);
    }
    front->entries += ((double)front->rows + TILE) * ((double)front->columns + TILE);
}

static Status plan(Front *front, Arena *scratch, Log *log) {
    Tenure *tenure;
    int32_t *opened;
    NEW_ROOM(scratch, tenure, front->nodes, log);
    NEW(scratch, opened, front->steps, log);
    find_tenures(front, tenure);
    put_in_order(front, tenure);
    for (int32_t node = 0; node < front->nodes - front->open; node++)
        opened[least(tenure[node].first, tenure[node].last)]++;
    count_work(front, opened);
    return OK;
}

Status front_plan(Front *front, Arena *arena, Log *log) {
    Arena scratch = {0};
    NEW_ROOM(arena, front->order, front->nodes, log);
    NEW(arena, front->gone, front->steps + 1, log);
    Status status = plan(front, &scratch, log);
    arena_free(&scratch);
    return status;
}
