/* A product with the shocks' matrices over one tile. Included once for each type REAL. */
#define TYPED(name) JOIN(name, REAL)

typedef REAL TYPED(Vector) __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL)), may_alias));

#define COLUMN TYPED(Vector)
#include "solver/kernel/chain.inc"

/* out = scale * matrix * in, for n rows of `width` vectors. Those of `out` are `pitch` numbers apart. */
static inline void TYPED(multiply)(const TYPED(Weights) *restrict matrix, int32_t n, const COLUMN *restrict in,
                                   int32_t width, REAL scale, REAL *restrict out, int64_t pitch) {
    for (int32_t column = 0; column < width; column += COLUMNS)
        for (int32_t row = 0; row < n; row += 4) {
            COLUMN sum[4][COLUMNS] = {{{0}}};
            TYPED(chain_rows)(matrix + row / 4, padded(n) / 4, n, in + column, width, sum);
            for (int r = 0; r < 4; r++)
                for (int c = 0; c < COLUMNS && row + r < n; c++)
                    ((COLUMN *)(out + (row + r) * pitch))[column + c] = scale * sum[r][c];
        }
}

/* One shock after another, never their Kronecker product, and then the discount. The last shock of a whole tile goes
 * straight to `fresh`, so that its sums overlap the waits for that memory. */
static void TYPED(apply_shocks)(const Tile *tile, REAL *fresh) {
    enum { NUMBERS = VECTOR_BYTES / sizeof(REAL) };
    const Workspace *work = tile->work;
    const int64_t nx = work->shape.nx, total = (int64_t)work->shape.nz * tile->width;
    const REAL discount = (REAL)work->discount;
    REAL *in = tile->buffer, *out = in + total;
    for (int s = 0; s < work->shape.shocks; s++) {
        const void *matrix = product_matrix(work, tile->operation, s);
        const int32_t n = work->shape.size[SHOCK + s], width = shock_step(&work->shape, s) * tile->width;
        if (s == work->shape.shocks - 1 && tile->count == tile->width) {
            for (int64_t z = 0; z < work->shape.nz; z += n)
                TYPED(multiply)(matrix, n, (COLUMN *)(in + z * width), width / NUMBERS, discount, fresh + z * nx, nx);
            return;
        }
        for (int64_t at = 0; at < total; at += (int64_t)n * width)
            TYPED(multiply)(matrix, n, (COLUMN *)(in + at), width / NUMBERS, 1, out + at, width);
        REAL *done = out;
        out = in;
        in = done;
    }
    for (int64_t z = 0; z < work->shape.nz; z++, in += tile->width, fresh += nx)
        for (int32_t i = 0; i < tile->count; i++)
            fresh[i] = discount * in[i];
}

static void TYPED(measure)(const REAL *restrict fresh, const REAL *restrict w, int32_t n, double noise,
                           double *reduced) {
    double high = -INFINITY, low = -INFINITY, clear_high = -INFINITY, clear_low = -INFINITY, size = -INFINITY;
    double top = -INFINITY, bottom = -INFINITY;
#pragma omp simd reduction(max : high, low, size, clear_high, clear_low, top, bottom)
    for (int32_t i = 0; i < n; i++) {
        Change change = change_of(fresh[i], w[i], noise);
        high = larger(high, change.high);
        low = larger(low, change.minus_low);
        clear_high = larger(clear_high, change.clear_high);
        clear_low = larger(clear_low, change.minus_clear_low);
        top = larger(top, change.top);
        bottom = larger(bottom, change.minus_bottom);
        size = larger(size, change.magnitude);
    }
    reduce_change(reduced, (Change){high, low, clear_high, clear_low, top, bottom, size});
}

static void TYPED(span)(const REAL *restrict fresh, const REAL *restrict w, int32_t n, double noise, double *reduced) {
    double high = reduced[REDUCED_CLEAR_HIGH], low = reduced[REDUCED_MINUS_CLEAR_LOW];
#pragma omp simd reduction(max : high, low)
    for (int32_t i = 0; i < n; i++) {
        Change change = change_of(fresh[i], w[i], noise);
        high = larger(high, change.clear_high);
        low = larger(low, change.minus_clear_low);
    }
    reduced[REDUCED_CLEAR_HIGH] = high, reduced[REDUCED_MINUS_CLEAR_LOW] = low;
}

static void TYPED(measure_size)(const REAL *restrict value, int32_t n, double *reduced) {
    REAL size = 0;
#pragma omp simd reduction(max : size)
    for (int32_t i = 0; i < n; i++)
        size = size > (REAL)fabs(value[i]) ? size : (REAL)fabs(value[i]);
    reduced[REDUCED_MAGNITUDE] = larger(reduced[REDUCED_MAGNITUDE], size);
}

static void TYPED(add_outcome)(REAL *restrict value, const REAL *restrict weight, const int32_t *restrict target,
                               const REAL *restrict w, int32_t n) {
    for (int32_t i = 0; i < n; i++)
        value[i] += (REAL)kept_value(weight[i], w[target[i]]);
}

/* One row of the product's input. The usual cases have loops of their own, which vectorise. */
static void TYPED(feed)(const Tile *tile, int32_t z, const REAL *restrict in, REAL *restrict value) {
    const Workspace *work = tile->work;
    const bool single = sizeof(REAL) == sizeof(float);
    const int64_t row = (int64_t)z * work->shape.nx, first = row + tile->first;
    const int32_t n = tile->count, feed = tile->operation.feed;
    const bool valued = feed == DO_VALUE && all_have_actions(work->next + first, n);
    if (valued && looks_ahead(work)) {
        const Future *future = &work->future;
        memcpy(value, (const REAL *)work->reward + first, (size_t)n * sizeof *value);
        for (int64_t slot = 0, at = first; slot < future->slots; slot++, at += state_count(&work->shape))
            TYPED(add_outcome)(value, (const REAL *)future->weight + at, future->target + at, in, n);
    } else if (valued) {
        const int32_t *restrict next = work->next + first;
        const REAL *restrict reward = (const REAL *)work->reward + first, *restrict w = in + row;
        bool gathered = !single && GATHERS_WINDOWS;
        if (gathered)
            gather((double *)value, (const double *)w, work->shape.nx, next, n);
        for (int32_t i = 0; i < n; i++)
            value[i] = (REAL)action_value(reward[i], gathered ? value[i] : w[next[i]]);
    } else if (feed == DO_NOTHING) {
        for (int32_t i = 0; i < n; i++)
            value[i] = (REAL)finite_part(in[first + i]);
    } else if (feed == DO_INFLOW && !single) {
        apply_link(work, feed, (const double *)in, z, tile->first, n, (double *)value);
    } else {
        for (int32_t i = 0; i < n; i++)
            value[i] = (REAL)finite_part(pointwise(work, feed, in, z, tile->first + i, NULL, single));
    }
    for (int32_t i = n; i < tile->width; i++)
        value[i] = 0;
}

/* A tile reads a little of many rows, which is more streams than the hardware follows. So it asks for the next's. */
static void TYPED(prefetch)(const Tile *tile, int32_t z, const REAL *in, REAL *out) {
    const Workspace *work = tile->work;
    const int64_t first = (int64_t)z * work->shape.nx + tile->first + tile->width;
    if (!outgrows_cache(&work->shape) || tile->first + 2 * (int64_t)tile->width > work->shape.nx)
        return;
    for (int64_t at = first; at < first + tile->width; at += CACHE_LINE / sizeof(REAL)) {
        __builtin_prefetch(in + at);
        __builtin_prefetch(out + at, 1);
        if (tile->operation.feed == DO_VALUE) {
            __builtin_prefetch((const REAL *)work->reward + at);
            __builtin_prefetch(work->next + at);
        }
    }
}

static void TYPED(product)(const Tile *tile) {
    const Workspace *work = tile->work;
    const Operation operation = tile->operation;
    const REAL *in = workspace_array(work, operation.in);
    REAL *out = workspace_array(work, operation.out), *value = tile->buffer;
    const int32_t n = tile->count;
    for (int32_t z = 0; z < work->shape.nz; z++, value += tile->width) {
        TYPED(prefetch)(tile, z, in, out);
        TYPED(feed)(tile, z, in, value);
        if (operation.measured == MEASURED)
            TYPED(measure_size)(value, n, tile->reduced);
    }
    TYPED(apply_shocks)(tile, out + tile->first);
    const bool doomed = keeps_doom(work, operation);
    for (int64_t z = 0; z < work->shape.nz; z++) {
        const REAL *restrict old = in + z * work->shape.nx + tile->first;
        REAL *restrict fresh = out + z * work->shape.nx + tile->first;
        for (int32_t i = 0; i < n && doomed; i++)
            fresh[i] = old[i] == -INFINITY ? old[i] : fresh[i];
        if (operation.measured)
            (operation.measured == SPANNED ? TYPED(span) : TYPED(measure))(fresh, old, n, work->noise, tile->reduced);
    }
}

#undef COLUMN
#undef TYPED
