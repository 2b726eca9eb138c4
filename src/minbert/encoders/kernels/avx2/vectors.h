// Arithmetic on AVX2 vectors of 8 floats.
#pragma once
#include <immintrin.h>
#include <math.h>
#include <omp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))
#define EXPORT __attribute__((visibility("default")))
#define LOG2_E 1.44269504f

typedef __m256 floats;

INLINE long min(long a, long b) { return a < b ? a : b; }
INLINE long round_up(long a, long b) { return (a + b - 1) / b * b; }
INLINE floats all(float value) { return _mm256_set1_ps(value); }
INLINE floats load(const float *from) { return _mm256_loadu_ps(from); }
INLINE void store(float *to, floats x) { _mm256_storeu_ps(to, x); }
INLINE floats swap_halves(floats x) { return _mm256_permute2f128_ps(x, x, 1); }
INLINE floats swap_pairs(floats x) { return _mm256_permute_ps(x, _MM_SHUFFLE(1, 0, 3, 2)); }
INLINE floats swap_neighbours(floats x) { return _mm256_permute_ps(x, _MM_SHUFFLE(2, 3, 0, 1)); }

INLINE float largest(floats x) {
    x = _mm256_max_ps(x, swap_halves(x));
    x = _mm256_max_ps(x, swap_pairs(x));
    return _mm256_max_ps(x, swap_neighbours(x))[0];
}

INLINE float sum(floats x) {
    x += swap_halves(x);
    x += swap_pairs(x);
    return x[0] + x[1];
}

// 2^x for x <= 0, to a relative 3e-7. The floor keeps products clear of slow denormal numbers.
INLINE floats power_of_two(floats x) {
    x = _mm256_max_ps(all(-60), x);
    __m256i whole = _mm256_cvtps_epi32(x);
    floats f = x - _mm256_cvtepi32_ps(whole);
    floats series = 1 + f * (0.69314697f + f * (0.24022120f + f * (0.05550713f + f * (0.00967554f + f * 0.00132765f))));
    return (floats)_mm256_add_epi32((__m256i)series, _mm256_slli_epi32(whole, 23));
}

// x times the normal distribution function, by Abramowitz and Stegun 26.2.16 (to 1e-5).
INLINE floats gelu(floats x) {
    floats size = _mm256_andnot_ps(all(-0.0f), x), t = 1 / (1 + 0.33267f * size);
    floats density = 0.39894228f * power_of_two(x * x * (-0.5f * LOG2_E));
    return _mm256_max_ps(x, all(0)) - size * density * t * (0.4361836f + t * (-0.1201676f + t * 0.9372980f));
}
