/* The product with one shock's matrix, four rows at a time, so that each input is read once for four sums.
 * Include this with REAL for a weight, COLUMN for a number or a vector of them, COLUMNS for how many go side by side,
 * MULTIPLY_ADD(a, b, c) for a * b + c, CHAIN_UNROLL for a hint to the compiler, and TYPED(name) to tell copies apart.
 */

typedef struct __attribute__((aligned(16))) {
    REAL of[4];
} TYPED(Weights);

/* sum[r] = the sum over k < n of weights[k * pitch].of[r] * in[k * stride] */
SHARED void TYPED(chain_rows)(const TYPED(Weights) * weights, int32_t pitch, int32_t n, const COLUMN *in,
                              int32_t stride, COLUMN sum[4][COLUMNS]) {
    CHAIN_UNROLL
    for (int32_t k = 0; k < n; k++, weights += pitch, in += stride) {
        TYPED(Weights) weight = *weights;
        for (int r = 0; r < 4; r++)
            for (int c = 0; c < COLUMNS; c++)
                sum[r][c] = MULTIPLY_ADD(weight.of[r], in[c], sum[r][c]);
    }
}
