/* The shocks' product over a tile, and the expectation built on it. Included once for each type REAL. */
#define TYPED(name) JOIN(name, REAL)

typedef REAL TYPED(Vector) __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL)), may_alias));

/* out = matrix * in, for n rows of `width` numbers: four rows by two vectors at a time, held in registers. */
static void TYPED(multiply)(const REAL *restrict matrix, int32_t n, const REAL *restrict in, REAL *restrict out,
                            int64_t width) {
    typedef TYPED(Vector) Vector;
    const int64_t lanes = VECTOR_BYTES / sizeof(REAL), pitch = padded(n);
    for (int64_t column = 0; column < width; column += 2 * lanes)
        for (int32_t row = 0; row < n; row += 4) {
            Vector sum[4][2] = {{{0}}};
            for (int32_t k = 0; k < n; k++) {
                const Vector *x = (const Vector *)(in + k * width + column);
                for (int r = 0; r < 4; r++) {
                    sum[r][0] += matrix[k * pitch + row + r] * x[0];
                    sum[r][1] += matrix[k * pitch + row + r] * x[1];
                }
            }
            for (int r = 0; r < 4; r++)
                if (row + r < n) {
                    Vector *y = (Vector *)(out + (row + r) * width + column);
                    y[0] = sum[r][0];
                    y[1] = sum[r][1];
                }
        }
}

/* One shock after another, never their Kronecker product. Returns whichever buffer holds the result. */
static REAL *TYPED(apply_shocks)(const Tile *tile) {
    const Level *level = &tile->job->level;
    int64_t total = (int64_t)level->nz * tile->width, width = total;
    REAL *in = tile->buffer, *out = in + total;
    for (int s = 0; s < level->shocks; s++) {
        int32_t n = level->size[SHOCK + s];
        width /= n;
        for (int64_t at = 0; at < total; at += n * width)
            TYPED(multiply)(tile->job->matrix[s], n, in + at, out + at, width);
        REAL *done = out;
        out = in;
        in = done;
    }
    return in;
}

static void TYPED(measure)(const REAL *restrict fresh, const REAL *restrict w, int32_t n, double noise, double *tally) {
    double high = tally[TALLY_HIGH], low = tally[TALLY_MINUS_LOW], size = tally[TALLY_MAGNITUDE];
    double quiet_high = tally[TALLY_QUIET_HIGH], quiet_low = tally[TALLY_MINUS_QUIET_LOW];
#pragma omp simd reduction(max : high, low, size, quiet_high, quiet_low)
    for (int32_t i = 0; i < n; i++) {
        Change change = change_of(fresh[i], w[i], noise);
        high = larger(high, change.high);
        low = larger(low, change.minus_low);
        quiet_high = larger(quiet_high, change.quiet_high);
        quiet_low = larger(quiet_low, change.minus_quiet_low);
        size = larger(size, change.magnitude);
    }
    tally_change(tally, (Change){high, low, quiet_high, quiet_low, size});
}

void SIMD(TYPED(expect))(const Tile *tile) {
    const Job *job = tile->job;
    const Values *values = &job->values;
    const int32_t n = tile->count;
    for (int64_t z = 0; z < job->level.nz; z++) {
        const int64_t row = z * job->level.nx;
        const REAL *restrict w = (const REAL *)tile->from + row, *restrict reward =
                                                                     (const REAL *)values->reward + row + tile->first;
        const int32_t *restrict next = values->next + row + tile->first;
        REAL *restrict value = (REAL *)tile->buffer + z * tile->width, size = 0;
        int32_t signs = 0;
        for (int32_t i = 0; i < n; i++)
            signs |= next[i];
        if (signs < 0)
            for (int32_t i = 0; i < n; i++)
                value[i] = next[i] < 0 ? 0 : reward[i] + w[next[i]];
        else /* the usual case, which vectorises */
            for (int32_t i = 0; i < n; i++)
                value[i] = reward[i] + w[next[i]];
        for (int32_t i = n; i < tile->width; i++)
            value[i] = 0;
        if (tile->tally) {
#pragma omp simd reduction(max : size)
            for (int32_t i = 0; i < n; i++)
                size = size > (REAL)fabs(value[i]) ? size : (REAL)fabs(value[i]);
            tile->tally[TALLY_MAGNITUDE] = larger(tile->tally[TALLY_MAGNITUDE], size);
        }
    }
    const REAL *mean = TYPED(apply_shocks)(tile), discount = (REAL)values->discount;
    for (int64_t z = 0; z < job->level.nz; z++, mean += tile->width) {
        const REAL *restrict w = (const REAL *)tile->from + z * job->level.nx + tile->first;
        REAL *restrict fresh = (REAL *)tile->to + z * job->level.nx + tile->first;
        for (int32_t i = 0; i < n; i++)
            fresh[i] = discount * mean[i];
        for (int32_t i = 0; i < n && values->doomed; i++)
            fresh[i] = w[i] == -INFINITY ? w[i] : fresh[i];
        if (tile->tally)
            TYPED(measure)(fresh, w, n, values->noise, tile->tally);
    }
}

#undef TYPED
