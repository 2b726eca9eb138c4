// The parts of a matrix product, each for one thread.
//
// The left factor is bf16 rows. The right one is cut into panels of 64 columns, each laid out as
// [depth / 2][64][2], since the instruction multiplies pairs of values that are neighbours in depth.
#pragma once
#include "vectors.h"

enum { TILE_ROWS = 6, PANEL_VECTORS = 4, PANEL = 16 * PANEL_VECTORS };  // 24 of the 32 registers hold sums

typedef struct {
    void *data;
    long rows, columns, stride;
    bool fp32;  // otherwise bf16
} Matrix;

// What happens to the sums on their way out. Any of these may be absent.
typedef struct {
    const float *bias;
    bool gelu;
    bf16 *slopes;  // laid out as the output. With `gelu` they are written, otherwise multiplied in.
} Finish;

// Rows of memory that are fetched into the cache a little at a time, while the sums are worked out.
typedef struct {
    const char *row;
    long rows, bytes, stride;
    long pace;  // cache lines for each 32 of a tile's depth
    long done;  // bytes of this row
} Upcoming;

INLINE long panel_vectors(long depth) { return round_up(depth, 32) / 2 * PANEL_VECTORS; }

// pack.c
void pack_columns(Matrix from, long column, pairs *panel);
void pack_rows(Matrix from, long row, pairs *panel);
void transpose_columns(Matrix from, long column, Matrix to, float *column_sums);

// tiles.c
void multiply_panel(Matrix left, const pairs *panel, Matrix out, long column, Finish finish, Upcoming *upcoming);

INLINE Matrix row_range(Matrix m, long start, long count) {
    m.data = (char *)m.data + start * m.stride * (m.fp32 ? 4 : 2);
    m.rows = min(count, m.rows - start);
    return m;
}
