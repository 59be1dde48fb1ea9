/* The points at which a problem with controls is solved. A mesh differs from the model's grids only along the smooth
 * states: it may be thinner, lie midway between them, or have more knots where the model writes a kink. */
#ifndef BELLMAN_MESH_H
#define BELLMAN_MESH_H

#include "solver/expr/functions.h"
#include "solver/solve/continuous/kinks.h"

/* It must stay where it is. */
typedef struct {
    Environment environment; /* its arena holds the rest */
    const double *grid[VARIABLES];
    int32_t size[VARIABLES];
    const double *knots[MAX_SMOOTH]; /* as lists, of the smooth states */
    int64_t states;
    Drift *drift[MAX_SMOOTH];
    int32_t drifts[MAX_SMOOTH];
} Mesh;

/* Call mesh_free whatever the status. */
Status mesh_with_kinks(Mesh *mesh, Period *period);
Status mesh_thinned(Mesh *mesh, const Period *period, const int32_t *stride);
Status mesh_of_knots(Mesh *mesh, const Period *period, double *const *list);
Status mesh_midway(Mesh *mesh, const Period *period);
Status mesh_doubled(Mesh *mesh, const Period *period); /* the first smooth state's points, and those midway */
void mesh_free(Mesh *mesh);

/* The first state of a line along an axis of n points, which lie `step` apart. */
static inline int64_t line_start(int64_t line, int32_t n, int32_t step) { return line / step * step * n + line % step; }

/* For each state of the grids in `onto`, the one of `from` that is nearest. */
Status mesh_nearest(const Environment *from, const Environment *onto, Arena *arena, int64_t **nearest);

/* From the first knot of smooth state d to its last. */
static inline double knot_extent(const Mesh *mesh, int d) {
    const double *knot = mesh->knots[d] + LIST_ENTRIES;
    return knot[(int64_t)mesh->knots[d][LIST_COLUMNS] - 1] - *knot;
}

/* Whether V, a value and its slopes at each state, lies below each of its tangents at the neighbouring knots along the
 * smooth states in `axes`, and rises along those in `rising`. With one smooth state, a dent may be `slack` deep. */
bool mesh_is_concave(const Mesh *mesh, const Controls *controls, const double *value, unsigned axes, unsigned rising,
                     double slack);

#endif
