// The inner loops of a matrix product. A tile's sums stay in registers for the whole depth.
#include "matrix.h"

typedef uint32_t __attribute__((may_alias)) pair;

INLINE void sum_tile(Matrix left, long row, const pairs *panel, int vectors, floats tile[][PANEL_VECTORS]) {
    const pair *rows[TILE_ROWS];
    floats sums[TILE_ROWS][PANEL_VECTORS];
    for (int r = 0; r < TILE_ROWS; r++) {  // past the end, the last row is repeated and not written
        rows[r] = (pair *)((bf16 *)left.data + min(row + r, left.rows - 1) * left.stride);
        for (int v = 0; v < vectors; v++) sums[r][v] = all(0);
    }
    for (long k = 0; k < divide_up(left.columns, 2); k++, panel += PANEL_VECTORS)
#pragma GCC unroll 6
        for (int r = 0; r < TILE_ROWS; r++) {
            pairs value = _mm512_set1_epi32(rows[r][k]);
            for (int v = 0; v < vectors; v++) sums[r][v] = add_products(sums[r][v], value, panel[v]);
        }
    for (int r = 0; r < TILE_ROWS; r++)
        for (int v = 0; v < vectors; v++) tile[r][v] = sums[r][v];
}

INLINE void write(floats x, Matrix out, long row, long column, Finish finish) {
    long at = row * out.stride + column;
    if (finish.bias) x += _mm512_loadu_ps(finish.bias + column);
    if (finish.gelu) {
        floats slope;
        x = gelu(x, &slope);
        if (finish.slopes) store(finish.slopes + at, slope);
    } else if (finish.slopes) {
        x *= load(finish.slopes + at);
    }
    if (out.fp32) _mm512_storeu_ps((float *)out.data + at, x);
    else store((bf16 *)out.data + at, x);
}

// The output is seldom in the cache, so it is fetched while its sums are worked out.
INLINE void fetch_output(Matrix out, long row, long column, Finish finish) {
    for (int r = 0; r < TILE_ROWS; r++)
        for (int c = 0; c < PANEL; c += out.fp32 ? 16 : 32) {
            long at = (row + r) * out.stride + column + c;
            __builtin_prefetch((char *)out.data + at * (out.fp32 ? 4 : 2), 1, 2);
            if (finish.slopes) __builtin_prefetch(finish.slopes + at, 0, 2);
        }
}

INLINE void tiles(Matrix left, const pairs *panel, Matrix out, long column, Finish finish, int vectors) {
    for (long row = 0; row < left.rows; row += TILE_ROWS) {
        floats tile[TILE_ROWS][PANEL_VECTORS];
        fetch_output(out, row, column, finish);
        sum_tile(left, row, panel, vectors, tile);
        for (long r = 0; r < min(TILE_ROWS, left.rows - row); r++)
            for (int v = 0; v < vectors; v++) write(tile[r][v], out, row + r, column + 16 * v, finish);
    }
}

// Up to 64 columns of `out`, from `column` on, 16 at a time. An odd depth needs a zero after each left row.
void multiply_panel(Matrix left, const pairs *panel, Matrix out, long column, Finish finish) {
    switch (divide_up(out.columns - column, 16)) {  // a constant lets the compiler unroll into registers
        case 1: tiles(left, panel, out, column, finish, 1); break;
        case 2: tiles(left, panel, out, column, finish, 2); break;
        case 3: tiles(left, panel, out, column, finish, 3); break;
        default: tiles(left, panel, out, column, finish, 4);
    }
}
