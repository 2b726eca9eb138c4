// The three products of a linear layer. Each returns true if it ran out of memory.
//
// A thread packs a panel straight from the fp32 weight into its own cache just before using it, so a
// weight in training needs no bf16 copy. No sum is split between threads, so their number changes no bit.
#include <omp.h>

#include "matrix.h"

typedef enum { AS_IT_IS, TRANSPOSED, PACKED } Form;  // of the right factor

enum { BLOCK = 8 * TILE_ROWS };  // rows that a thread claims at a time

typedef struct {
    Matrix left, right;
    Form form;
    Matrix out;
    Finish finish;
} Product;

// The memory that a panel is made from, paced to arrive over the work on one panel.
static Upcoming source(Product p, long column) {
    long size = p.right.fp32 ? 4 : 2, depth = p.left.columns, width = min(PANEL, p.out.columns - column);
    long stride = p.right.stride * size, bytes = panel_vectors(depth) * sizeof(pairs);
    long pace = min(8, divide_up(32 * PANEL * size / 64, divide_up(p.left.rows, TILE_ROWS)));
    const char *data = p.right.data;
    if (p.form == PACKED) return (Upcoming){data + column / PANEL * bytes, 1, bytes, 0, pace};
    if (p.form == TRANSPOSED) return (Upcoming){data + column * stride, width, depth * size, stride, pace};
    return (Upcoming){data + column * size, depth, width * size, stride, pace};
}

static const pairs *make_panel(Product p, long column, pairs *scratch) {
    if (p.form == PACKED) return (pairs *)p.right.data + column / PANEL * panel_vectors(p.left.columns);
    (p.form == TRANSPOSED ? pack_rows : pack_columns)(p.right, column, scratch);
    return scratch;
}

// Does the blocks of a panel's rows that no other thread has claimed.
static void work_on(Product p, long column, long next_column, long *claimed, pairs *scratch) {
    const pairs *panel = NULL;
    Upcoming upcoming = source(p, next_column);
    for (long row; (row = __atomic_fetch_add(claimed, BLOCK, __ATOMIC_RELAXED)) < p.left.rows;) {
        if (!panel) panel = make_panel(p, column, scratch);
        Finish finish = p.finish;
        if (finish.slopes) finish.slopes += row * p.out.stride;
        Matrix left = row_range(p.left, row, BLOCK), out = row_range(p.out, row, BLOCK);
        multiply_panel(left, panel, out, column, finish, &upcoming);
    }
}

// Threads walk the panels toward each other in twos, so that a slowed core does not hold up the rest.
static bool multiply(int threads, Product p) {
    long panels = divide_up(p.out.columns, PANEL), vectors = panel_vectors(p.left.columns);
    long claimed[panels][8];  // a cache line each
    for (long i = 0; i < panels; i++) *claimed[i] = 0;
    pairs *scratch = allocate(threads * vectors * sizeof(pairs));
    if (!scratch) return true;
#pragma omp parallel num_threads(threads)
    {
        long thread = omp_get_thread_num(), odd = thread % 2, step = odd ? panels - 1 : 1;
        long at = ((thread + odd) * panels / threads + odd * step) % panels;
        for (long i = 0; i < panels; i++, at = (at + step) % panels)
            work_on(p, at * PANEL, (at + step) % panels * PANEL, claimed[at], scratch + thread * vectors);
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
    Matrix left = bf16_matrix(x, tokens, inputs), out = bf16_matrix(y, tokens, outputs);
    return multiply(threads, (Product){left, right, panels ? PACKED : TRANSPOSED, out, {bias, gelu, slopes}});
}

// grad_x = grad @ weight, times `slopes` if given.
EXPORT bool input_gradient(int threads, long tokens, long outputs, long inputs, bf16 *grad, float *weight,
                           bf16 *slopes, bf16 *grad_x) {
    Matrix left = bf16_matrix(grad, tokens, outputs), right = fp32_matrix(weight, outputs, inputs);
    Matrix out = bf16_matrix(grad_x, tokens, inputs);
    return multiply(threads, (Product){left, right, AS_IT_IS, out, {.slopes = slopes}});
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
    Matrix right = bf16_matrix(x, tokens, inputs), out = fp32_matrix(grad_weight, outputs, inputs);
    bool failed = multiply(threads, (Product){left, right, AS_IT_IS, out, {0}});
    free(left.data);
    return failed;
}
