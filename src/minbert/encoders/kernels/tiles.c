// The inner loops of a matrix product. A tile's sums stay in registers for the whole depth.
#include "matrix.h"

typedef uint32_t __attribute__((may_alias)) pair;
typedef floats Tile[TILE_ROWS][PANEL_VECTORS];

INLINE void fetch_some(Upcoming *next) {
    for (long i = 0; i < next->pace && next->rows > 0; i++) {
        __builtin_prefetch(next->row + next->done, 0, 2);
        if ((next->done += 64) >= next->bytes) next->row += next->stride, next->rows--, next->done = 0;
    }
}

INLINE void sum_tile(Matrix left, long row, const pairs *panel, int vectors, Tile tile, Upcoming *upcoming) {
    const pair *rows[TILE_ROWS];
    Tile sums;
    for (int r = 0; r < TILE_ROWS; r++) {  // past the end, the last row is repeated and not written
        rows[r] = (pair *)((bf16 *)left.data + min(row + r, left.rows - 1) * left.stride);
        for (int v = 0; v < vectors; v++) sums[r][v] = all(0);
    }
    for (long k = 0, depth = divide_up(left.columns, 2); k < depth;) {
        if (upcoming) fetch_some(upcoming);
        for (long end = min(k + 16, depth); k < end; k++, panel += PANEL_VECTORS)
#pragma GCC unroll 6
            for (int r = 0; r < TILE_ROWS; r++) {
                pairs value = _mm512_set1_epi32(rows[r][k]);
                for (int v = 0; v < vectors; v++) sums[r][v] = add_products(sums[r][v], value, panel[v]);
            }
    }
    for (int r = 0; r < TILE_ROWS; r++)
        for (int v = 0; v < vectors; v++) tile[r][v] = sums[r][v];
}

// A step at a time for all of a row's vectors, so that their chains of dependent instructions overlap.
#define EACH _Pragma("GCC unroll 4") for (int v = 0; v < vectors; v++)

INLINE void write_row(floats *x, int vectors, Matrix out, long row, long column, Finish finish) {
    long at = row * out.stride + column;
    floats slopes[PANEL_VECTORS];
    if (finish.bias) EACH x[v] += _mm512_loadu_ps(finish.bias + column + 16 * v);
    if (finish.gelu) {
        EACH x[v] = gelu(x[v], &slopes[v]);
        if (finish.slopes) EACH store(finish.slopes + at + 16 * v, slopes[v]);
    } else if (finish.slopes) {
        EACH x[v] *= load(finish.slopes + at + 16 * v);
    }
    if (out.fp32) EACH _mm512_storeu_ps((float *)out.data + at + 16 * v, x[v]);
    else EACH store((bf16 *)out.data + at + 16 * v, x[v]);
}

INLINE void tiles(Matrix left, const pairs *panel, Matrix out, long column, Finish finish, Upcoming *upcoming,
                  int vectors) {
    for (long row = 0; row < left.rows; row += TILE_ROWS) {
        Tile tile;
        sum_tile(left, row, panel, vectors, tile, upcoming);
        for (long r = 0; r < min(TILE_ROWS, left.rows - row); r++)
            write_row(tile[r], vectors, out, row + r, column, finish);
    }
}

// Up to 64 columns of `out`, from `column` on, 16 at a time. An odd depth needs a zero after each left row.
void multiply_panel(Matrix left, const pairs *panel, Matrix out, long column, Finish finish,
                    Upcoming *upcoming) {
    switch (divide_up(out.columns - column, 16)) {  // a constant lets the compiler unroll into registers
        case 1: tiles(left, panel, out, column, finish, upcoming, 1); break;
        case 2: tiles(left, panel, out, column, finish, upcoming, 2); break;
        case 3: tiles(left, panel, out, column, finish, upcoming, 3); break;
        default: tiles(left, panel, out, column, finish, upcoming, 4);
    }
}
