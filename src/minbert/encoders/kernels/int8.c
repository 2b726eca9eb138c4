// A linear layer in 8-bit integers, with the arithmetic of encoders/int8.py. Returns true if out of memory.
//
// A thread rounds a block of tokens to bytes, and takes it through every panel of the weight. A panel has 64
// outputs, laid out as [inputs / 4][64][4], since the instruction multiplies four neighbours at a time.
#include <math.h>
#include <omp.h>

#include "matrix.h"

enum { BLOCK = 16 * TILE_ROWS };

typedef uint32_t __attribute__((may_alias)) quad;

// Gives the size of one step.
INLINE float round_token(const bf16 *x, long inputs, const float *evening, long zero, uint8_t *bytes) {
    floats low = all(0), high = all(0);
    for (long i = 0; i < inputs; i += 16) {
        floats evened = load(x + i) * _mm512_loadu_ps(evening + i);
        low = _mm512_min_ps(low, evened), high = _mm512_max_ps(high, evened);
    }
    float step = fmaxf(_mm512_reduce_max_ps(high) / (255 - zero), _mm512_reduce_min_ps(low) / -zero);
    step = fmaxf(step, 1e-30f);
    for (long i = 0; i < inputs; i += 16) {
        __m512i whole = _mm512_cvtps_epi32(load(x + i) * _mm512_loadu_ps(evening + i) * (1 / step));
        whole = _mm512_add_epi32(whole, _mm512_set1_epi32(zero));
        _mm_storeu_si128((void *)(bytes + i), _mm512_cvtepi32_epi8(whole));
    }
    return step;
}

// Not inlined, so that the compiler keeps all 24 sums in registers.
static __attribute__((noinline)) void sum_tile(const quad *rows, long depth, const __m512i *panel,
                                               __m512i tile[TILE_ROWS][PANEL_VECTORS]) {
    __m512i sums[TILE_ROWS][PANEL_VECTORS] = {0};
    for (long k = 0; k < depth; k++, panel += PANEL_VECTORS)
#pragma GCC unroll 6
        for (int r = 0; r < TILE_ROWS; r++) {
            __m512i value = _mm512_set1_epi32(rows[r * depth + k]);
#pragma GCC unroll 4
            for (int v = 0; v < PANEL_VECTORS; v++)  // with the intrinsic, GCC copies each sum in each step
                asm("vpdpbusd %2, %1, %0" : "+v"(sums[r][v]) : "v"(value), "v"(panel[v]));
        }
#pragma GCC unroll 6
    for (int r = 0; r < TILE_ROWS; r++)
#pragma GCC unroll 4
        for (int v = 0; v < PANEL_VECTORS; v++) tile[r][v] = sums[r][v];
}

#define EACH _Pragma("GCC unroll 4") for (int v = 0; v < PANEL_VECTORS; v++)

// `totals` are the sums of each output's weights, by which the zero point is taken out again.
EXPORT bool int8_linear(int threads, long tokens, long outputs, long inputs, bf16 *x, float *evening, long zero,
                        __m512i *panels, int32_t *totals, float *steps, float *bias, long with_gelu, bf16 *y) {
    long block = min(BLOCK, round_up(divide_up(tokens, threads), TILE_ROWS));
    uint8_t *scratch = calloc(threads * block, inputs);
    if (!scratch) return true;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (long first = 0; first < tokens; first += block) {
        uint8_t *bytes = scratch + omp_get_thread_num() * block * inputs;
        long count = min(block, tokens - first);
        float token_steps[BLOCK];
        for (long t = 0; t < count; t++)
            token_steps[t] = round_token(x + (first + t) * inputs, inputs, evening, zero, bytes + t * inputs);
        for (long column = 0; column < outputs; column += PANEL) {
            __m512i tile[TILE_ROWS][PANEL_VECTORS], shift[PANEL_VECTORS];
            EACH shift[v] = _mm512_mullo_epi32(_mm512_loadu_si512(totals + column + 16 * v), _mm512_set1_epi32(zero));
            for (long t = 0; t < count; t++) {
                if (t % TILE_ROWS == 0)
                    sum_tile((quad *)(bytes + t * inputs), inputs / 4, panels + column * inputs / 64, tile);
                floats out[PANEL_VECTORS], slope;
                EACH out[v] = _mm512_cvtepi32_ps(_mm512_sub_epi32(tile[t % TILE_ROWS][v], shift[v]));
                EACH out[v] *= _mm512_loadu_ps(steps + column + 16 * v);
                EACH out[v] = _mm512_fmadd_ps(out[v], all(token_steps[t]), _mm512_loadu_ps(bias + column + 16 * v));
                if (with_gelu) EACH out[v] = gelu(out[v], &slope);
                EACH store(y + (first + t) * outputs + column + 16 * v, out[v]);
            }
        }
    }
    free(scratch);
    return false;
}
