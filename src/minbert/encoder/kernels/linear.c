// The three products of a linear layer. Each returns true if it ran out of memory.
//
// A thread packs a panel straight from the fp32 weight into its own cache just before using it, so a
// weight in training needs no bf16 copy. No sum is split between threads, so their number changes no bit.
#include <omp.h>

#include "matrix.h"

typedef enum { AS_IT_IS, TRANSPOSED, PACKED } Form;

static bool multiply(int threads, Matrix left, Matrix right, Form form, Matrix out, Finish finish) {
    long tiles = divide_up(out.rows, TILE_ROWS), work = divide_up(out.columns, PANEL) * tiles;
    long vectors = panel_vectors(left.columns);
    pairs *scratch = allocate(threads * vectors * sizeof(pairs));
    if (!scratch) return true;
#pragma omp parallel num_threads(threads)
    {
        long thread = omp_get_thread_num(), team = omp_get_num_threads();
        for (long at = work * thread / team, end = work * (thread + 1) / team; at < end;) {
            long column = at / tiles * PANEL, row = at % tiles * TILE_ROWS;
            long count = min(tiles - at % tiles, end - at);
            pairs *panel = scratch + thread * vectors;
            if (form == PACKED) panel = (pairs *)right.data + at / tiles * vectors;
            else if (form == TRANSPOSED) pack_rows(right, column, panel);
            else pack_columns(right, column, panel);
            Finish part = finish;
            if (part.slopes) part.slopes += row * out.stride;
            long rows = count * TILE_ROWS;
            multiply_panel(row_range(left, row, rows), panel, row_range(out, row, rows), column, part);
            at += count;
        }
    }
    free(scratch);
    return false;
}

INLINE Matrix bf16_matrix(void *data, long rows, long columns) {
    return (Matrix){data, rows, columns, columns, false};
}

INLINE Matrix fp32_matrix(void *data, long rows, long columns) {
    return (Matrix){data, rows, columns, columns, true};
}

// For a weight that stays as it is. `panels` has room for [outputs, inputs] rounded up to 64 and 32.
EXPORT bool pack_weight(int threads, long outputs, long inputs, float *weight, pairs *panels) {
#pragma omp parallel for num_threads(threads)
    for (long row = 0; row < outputs; row += PANEL)
        pack_rows(fp32_matrix(weight, outputs, inputs), row, panels + row / PANEL * panel_vectors(inputs));
    return false;
}

// y = x @ weight.T + bias, from `panels` if given; with `gelu`, that of it, and its slopes if asked for.
EXPORT bool linear(int threads, long tokens, long outputs, long inputs, bf16 *x, float *weight, pairs *panels,
                   float *bias, long gelu, bf16 *slopes, bf16 *y) {
    Matrix right = panels ? (Matrix){.data = panels} : fp32_matrix(weight, outputs, inputs);
    return multiply(threads, bf16_matrix(x, tokens, inputs), right, panels ? PACKED : TRANSPOSED,
                    bf16_matrix(y, tokens, outputs), (Finish){bias, gelu, slopes});
}

// grad_x = grad @ weight, times `slopes` if given.
EXPORT bool input_gradient(int threads, long tokens, long outputs, long inputs, bf16 *grad, float *weight,
                           bf16 *slopes, bf16 *grad_x) {
    return multiply(threads, bf16_matrix(grad, tokens, outputs), fp32_matrix(weight, outputs, inputs),
                    AS_IT_IS, bf16_matrix(grad_x, tokens, inputs), (Finish){.slopes = slopes});
}

// grad_weight = grad.T @ x, and grad_bias = grad.sum(0).
EXPORT bool weight_gradient(int threads, long tokens, long outputs, long inputs, bf16 *grad, bf16 *x,
                            float *grad_weight, float *grad_bias) {
    long stride = round_up(tokens, 32) | 32;  // an odd number of cache lines, so that rows share no cache set
    Matrix left = {allocate(round_up(outputs, 32) * stride * sizeof(bf16)), outputs, tokens, stride, false};
    if (!left.data) return true;
#pragma omp parallel for num_threads(threads)
    for (long column = 0; column < outputs; column += 32)
        transpose_columns(bf16_matrix(grad, tokens, outputs), column, left, grad_bias);
    bool failed = multiply(threads, left, bf16_matrix(x, tokens, inputs), AS_IT_IS,
                           fp32_matrix(grad_weight, outputs, inputs), (Finish){0});
    free(left.data);
    return failed;
}
