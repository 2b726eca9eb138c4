// Rearranges matrices into the layouts that tiles.c reads, rounding to bf16 and padding with zeros.
#include "matrix.h"

// 32 neighbours in a row, as bf16.
INLINE pairs read(Matrix m, long row, long column) {
    uint32_t real = row < m.rows ? first(m.columns - column) : 0;
    if (!real) return _mm512_setzero_si512();
    long at = row * m.stride + column;
    if (!m.fp32) return _mm512_maskz_loadu_epi16(real, (bf16 *)m.data + at);
    floats low = _mm512_maskz_loadu_ps(real, (float *)m.data + at);
    floats high = _mm512_maskz_loadu_ps(real >> 16, (float *)m.data + at + 16);
    return (pairs)_mm512_cvtne2ps_pbh(high, low);
}

// 32 neighbours in a row, each paired with the value under it.
INLINE void read_two_rows(Matrix m, long row, long column, pairs *left, pairs *right) {
    words lane = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    words picks = lane | (lane + 32) << 16;
    pairs upper = read(m, row, column), lower = read(m, row + 1, column);
    *left = _mm512_permutex2var_epi16(upper, (pairs)picks, lower);
    *right = _mm512_permutex2var_epi16(upper, (pairs)(picks + 0x100010), lower);
}

// Four perfect shuffles transpose 16 x 16 pairs.
INLINE void transpose(pairs block[16]) {
    words picks = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    for (int round = 0; round < 4; round++) {
        pairs next[16];
        for (int i = 0; i < 8; i++) {
            next[2 * i] = _mm512_permutex2var_epi32(block[i], (pairs)picks, block[i + 8]);
            next[2 * i + 1] = _mm512_permutex2var_epi32(block[i], (pairs)(picks + 8), block[i + 8]);
        }
        for (int i = 0; i < 16; i++) block[i] = next[i];
    }
}

// The panel of `from` that starts at `column`.
void pack_columns(Matrix from, long column, pairs *panel) {
    for (long row = 0; row < from.rows; row += 2, panel += PANEL_VECTORS) {
        read_two_rows(from, row, column, panel, panel + 1);
        read_two_rows(from, row, column + 32, panel + 2, panel + 3);
    }
}

// The panel of `from` transposed that starts at `row`.
void pack_rows(Matrix from, long row, pairs *panel) {
    for (long v = 0; v < PANEL_VECTORS && row + 16 * v < from.rows; v++)
        for (long column = 0; column < from.columns; column += 32) {
            pairs block[16];
            for (int i = 0; i < 16; i++) block[i] = read(from, row + 16 * v + i, column);
            transpose(block);
            for (int i = 0; i < 16; i++) panel[(column / 2 + i) * PANEL_VECTORS + v] = block[i];
        }
}

// 32 columns of `from` become rows of `to`, which has room for both sizes rounded up to 32.
void transpose_columns(Matrix from, long column, Matrix to, float *column_sums) {
    floats sums[2] = {all(0), all(0)};
    pairs ones = _mm512_set1_epi16(0x3f80);
    for (long row = 0; row < from.rows; row += 32) {
        pairs blocks[2][16];
        for (int i = 0; i < 16; i++) read_two_rows(from, row + 2 * i, column, &blocks[0][i], &blocks[1][i]);
        for (int half = 0; half < 2; half++) {
            for (int i = 0; i < 16; i++) sums[half] = add_products(sums[half], blocks[half][i], ones);
            transpose(blocks[half]);
            bf16 *corner = (bf16 *)to.data + (column + 16 * half) * to.stride + row;
            for (int i = 0; i < 16; i++) _mm512_storeu_si512(corner + i * to.stride, blocks[half][i]);
        }
    }
    for (long half = 0, at = column; column_sums && half < 2; half++, at += 16)
        _mm512_mask_storeu_ps(column_sums + at, first(from.columns - at), sums[half]);
}
