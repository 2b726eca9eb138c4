// Arithmetic on AVX-512 vectors: 16 fp32 values, or 16 pairs of bf16 values.
#pragma once
#include <immintrin.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))
#define EXPORT __attribute__((visibility("default")))

typedef uint16_t bf16;
typedef __m512 floats;
typedef __m512i pairs;
typedef uint32_t words __attribute__((vector_size(64)));

INLINE long min(long a, long b) { return a < b ? a : b; }
INLINE long divide_up(long a, long b) { return (a + b - 1) / b; }
INLINE long round_up(long a, long b) { return divide_up(a, b) * b; }
INLINE void *allocate(long bytes) { return aligned_alloc(64, round_up(bytes, 64)); }

// A mask of the first `count` lanes, of 32 at most.
INLINE uint32_t first(long count) { return count >= 32 ? ~0u : count > 0 ? (1u << count) - 1 : 0; }

INLINE floats all(float value) { return _mm512_set1_ps(value); }
INLINE float sum(floats x) { return _mm512_reduce_add_ps(x); }

INLINE floats load(const bf16 *from) {
    return (floats)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from)), 16);
}

INLINE void store(bf16 *to, floats x) { _mm256_storeu_si256((void *)to, (__m256i)_mm512_cvtneps_pbh(x)); }

// total + a.first * b.first + a.second * b.second in each lane: the instruction that all this is for.
INLINE floats add_products(floats total, pairs a, pairs b) {
    return _mm512_dpbf16_ps(total, (__m512bh)a, (__m512bh)b);
}

// 2^x for x <= 0, to a relative 6e-5. The floor keeps products clear of slow denormal numbers.
INLINE floats power_of_two(floats x) {
    x = _mm512_max_ps(all(-60), x);
    floats whole = _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT), f = x - whole;
    floats series = 1 + f * (0.69314718f + f * (0.24022651f + f * (0.05550411f + f * 0.00961813f)));
    return _mm512_scalef_ps(series, whole);
}

#define LOG2_E 1.44269504f

// x times the normal distribution function, by Abramowitz and Stegun 26.2.16 (to 1e-5), and its slope.
INLINE floats gelu(floats x, floats *slope) {
    floats density = 0.39894228f * power_of_two(x * x * (-0.5f * LOG2_E));
    floats t = _mm512_rcp14_ps(1 + 0.33267f * _mm512_abs_ps(x));
    floats tail = density * t * (0.4361836f + t * (-0.1201676f + t * 0.9372980f));
    floats below = _mm512_mask_sub_ps(tail, _mm512_cmp_ps_mask(x, all(0), _CMP_GT_OQ), all(1), tail);
    *slope = below + x * density;
    return x * below;
}

// Dropout by a keyed hash of each value's place, so that the backward pass needs no stored mask.
typedef struct {
    uint64_t seed;
    float rate;
} Dropout;

// 0 or 1 / (1 - rate) for the 16 values from `place` on. The mixer is Wellons's lowbias32.
INLINE floats dropout_factors(Dropout dropout, long place) {
    if (!dropout.rate) return all(1);
    words x = (words){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    x += (uint32_t)(place + dropout.seed);
    x = (x ^ x >> 16) * 0x7feb352d + (uint32_t)(dropout.seed >> 32);
    x = (x ^ x >> 15) * 0x846ca68b;
    uint32_t threshold = dropout.rate * 4294967295.0;
    __mmask16 kept = _mm512_cmpge_epu32_mask((pairs)x, _mm512_set1_epi32(threshold));
    return _mm512_maskz_mov_ps(kept, all(1 / (1 - dropout.rate)));
}
