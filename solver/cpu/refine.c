#include "solver/cpu/refine.h"

#include "solver/kernel/refine.h"

/* Away from the ends of a lone axis, each coarse cell has the stencils of the one before. */
static void find_stencils(const Workspace *work, int32_t first, int n, Stencil *stencil) {
    const int32_t cell = work->shape.states == 1 ? work->coarser.stride / work->shape.stride[0] : 0;
    const bool inside = cell > 1 && first >= 2 * cell && (first + n) / cell < work->coarser.size - 4;
    for (int i = 0; i < n; i++)
        if (inside && i >= cell)
            stencil[i] = stencil[i - cell], stencil[i].left++, stencil[i].first++;
        else
            stencil[i] = stencil_of(work, first + i);
}

SHARED void refine_columns(const Workspace *work, const Stencil *stencil, int32_t first, int n) {
    for (int32_t z = 0; z < work->shape.nz; z++)
        for (int i = 0; i < n; i++)
            refine_state(work, &stencil[i], z, first + i, work->w_next, work->scratch, work->single);
}

/* A coarse choice is off by up to half of its grid's step, which is two of the finer grid's. The top of a parabola
 * through it and its neighbours is far nearer. This is that place on the full grid, or NaN without a choice. */
SHARED double peak_of(const Workspace *work, const Drop *drop, int64_t row, int32_t x) {
    const int32_t at = work->next[row + x];
    double offset = 0;
    if (at > 0 && at < work->coarser.size - 2) { /* the last step may be a short one */
        const double *w = (const double *)work->w + row + at;
        const double below = drop[row + x].down, above = drop[row + x].up;
        const double down = below - (w[-1] - *w), up = above - (w[1] - *w);
        const bool smooth = fabs(down + up) < fabs(above - below) / 2; /* not a cliff, a limit or a fixed cost */
        offset = smooth ? (down - up) / (2 * (down + up)) : 0;
    }
    return at < 0 ? NAN : coarse_position(work, at) + work->coarser.stride * (fabs(offset) < 1 ? offset : 0);
}

SHARED void refine_by_peaks(const Workspace *work, const Drop *drop, const Stencil *stencil, int32_t first, int n) {
    const int32_t low = stencil->left, points = stencil[n - 1].left + 2 - low;
    double peak[LANES + 1] = {0};
    for (int32_t z = 0; z < work->shape.nz; z++) {
        const int64_t row = (int64_t)z * work->coarser.size, to = (int64_t)z * work->shape.nx + first;
        for (int c = 0; c < points; c++)
            peak[c] = peak_of(work, drop, row, low + c);
        for (int i = 0; i < n; i++) {
            const double *left = peak + (stencil[i].left - low), rise = left[1] - *left;
            const double place = (*left + stencil[i].share * rise) * stencil->fineness + 0.5;
            ((double *)work->w_next)[to + i] = refined_value(work, &stencil[i], row, false);
            ((int32_t *)work->scratch)[to + i] = fabs(rise) <= (double)STEEPEST_RISE * work->coarser.stride
                                                     ? (int32_t)least((int64_t)place, work->shape.nx - 1)
                                                     : refined_action(work, &stencil[i], row, first + i);
        }
    }
}

void refine_block(const Workspace *shared, const Drop *drop, int32_t first, int n) {
    Workspace work = *shared; /* a local, which stores cannot alias */
    Stencil stencil[LANES];
    if (n < 1)
        return;
    find_stencils(shared, first, n, stencil);
    if (work.shape.states > 1 || work.shape.laws || work.choice || work.single) {
        refine_columns(&work, stencil, first, n);
        return;
    }
    /* These hold already. Told so, the compiler makes a loop that is twice as quick. */
    work.shape.states = work.shape.nh = 1, work.coarser.axis = 0;
    if (drop)
        refine_by_peaks(&work, drop, stencil, first, n);
    else
        refine_columns(&work, stencil, first, n);
}
