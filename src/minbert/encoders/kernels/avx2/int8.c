// A linear layer in 8-bit integers, between fp32 states, for AVX2. Returns true if out of memory.
//
// Such a CPU multiplies bytes into 16-bit lanes, and widening each result would take as long again. So a lane
// adds up 16 products before it is widened. It may wrap around on the way, but its final sum fits: a token is
// scaled until the 16 inputs of any lane have a norm of `most_norm` at most (the Cauchy-Schwarz inequality).
//
// A panel has 16 outputs. For each 32 inputs it has the lanes' starting values, which take the zero point out,
// and then the weights as [8][16][4].
#include "vectors.h"

#define EACH_SUM _Pragma("GCC unroll 6") for (int r = 0; r < ROWS; r++) _Pragma("GCC unroll 2") for (int v = 0; v < 2; v++)

enum { ROWS = 6, PANEL = 16, STRETCH = 32, STRETCH_VECTORS = 2 + 2 * STRETCH / 4, BLOCK = 8 * ROWS };

typedef int32_t __attribute__((may_alias)) quad;

// Gives the size of one step. A token's bytes lie among those of its tile, as [stretches][ROWS][32].
INLINE float round_token(const float *x, long inputs, const float *evening, long zero, float most_norm, uint8_t *bytes) {
    floats low = all(0), high = all(0), squares = all(0);
    for (long i = 0; i < inputs; i += STRETCH) {
        floats sum = all(0);
        for (long j = i; j < i + STRETCH; j += 8) {
            floats evened = load(x + j) * load(evening + j);
            low = _mm256_min_ps(low, evened), high = _mm256_max_ps(high, evened), sum += evened * evened;
        }
        sum += swap_halves(sum);
        squares = _mm256_max_ps(squares, sum + swap_neighbours(sum));
    }
    float step = fmaxf(largest(high) / (255 - zero), largest(-low) / zero);
    step = fmaxf(fmaxf(step, sqrtf(largest(squares)) / most_norm), 1e-30f);
    for (long i = 0; i < inputs; i += STRETCH) {
        __m256i whole[4], shift = _mm256_set1_epi16(zero);
        for (int j = 0; j < 4; j++)
            whole[j] = _mm256_cvtps_epi32(load(x + i + 8 * j) * load(evening + i + 8 * j) * (1 / step));
        __m256i packed = _mm256_packus_epi16(_mm256_add_epi16(_mm256_packs_epi32(whole[0], whole[1]), shift),
                                             _mm256_add_epi16(_mm256_packs_epi32(whole[2], whole[3]), shift));
        packed = _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        _mm256_storeu_si256((void *)(bytes + i * ROWS), packed);
    }
    return step;
}

// Not inlined, and with `asm`, so that the compiler keeps all 12 vectors of lanes in registers.
static __attribute__((noinline)) void sum_tile(const quad *rows, long stretches, const __m256i *panel,
                                               volatile __m256i tile[ROWS][2]) {
    EACH_SUM tile[r][v] = _mm256_setzero_si256();
    for (; stretches--; rows += ROWS * STRETCH / 4, panel += STRETCH_VECTORS) {
        __m256i lanes[ROWS][2];
        EACH_SUM lanes[r][v] = panel[v];
#pragma GCC unroll 8
        for (int k = 0; k < STRETCH / 4; k++)
#pragma GCC unroll 6
            for (int r = 0; r < ROWS; r++) {
                __m256i value, product;
                asm volatile("vbroadcastss %4, %2; vpmaddubsw %5, %2, %3; vpmaddubsw %6, %2, %2;"
                             "vpaddw %3, %0, %0; vpaddw %2, %1, %1"
                             : "+x"(lanes[r][0]), "+x"(lanes[r][1]), "=&x"(value), "=&x"(product)
                             : "m"(rows[r * STRETCH / 4 + k]), "x"(panel[2 + 2 * k]), "x"(panel[3 + 2 * k]));
            }
        EACH_SUM tile[r][v] = _mm256_add_epi32(tile[r][v], _mm256_madd_epi16(lanes[r][v], _mm256_set1_epi16(1)));
    }
}

EXPORT bool int8_linear(int threads, long tokens, long outputs, long inputs, float *x, float *evening, long zero,
                        __m256i *panels, double most_norm, float *steps, float *bias, long with_gelu, float *y) {
    long block = min(BLOCK, round_up(tokens / threads + 1, ROWS)), stretches = inputs / STRETCH;
    uint8_t *scratch = calloc(threads * block, inputs);
    if (!scratch) return true;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (long first = 0; first < tokens; first += block) {
        uint8_t *bytes = scratch + omp_get_thread_num() * block * inputs;
        long count = min(block, tokens - first);
        float token_steps[BLOCK];
        for (long t = 0; t < count; t++)
            token_steps[t] = round_token(x + (first + t) * inputs, inputs, evening, zero, most_norm,
                                         bytes + (t - t % ROWS) * inputs + t % ROWS * STRETCH);
        for (long column = 0; column < outputs; column += PANEL)
            for (long t = 0; t < count; t += ROWS) {
                __m256i tile[ROWS][2];
                for (long r = 0; r < ROWS; r++) __builtin_prefetch(y + (first + t + r) * outputs + column, 1);
                sum_tile((quad *)(bytes + t * inputs), stretches, panels + column / PANEL * stretches * STRETCH_VECTORS, tile);
                for (long r = 0; r < min(ROWS, count - t); r++)
                    for (long v = 0, at = column; v < 2; v++, at += 8) {
                        floats out = _mm256_cvtepi32_ps(tile[r][v]) * load(steps + at);
                        out = _mm256_fmadd_ps(out, all(token_steps[t + r]), load(bias + at));
                        store(y + (first + t + r) * outputs + at, with_gelu ? gelu(out) : out);
                    }
            }
    }
    free(scratch);
    return false;
}
