// LayerNorm(residual + dropout(x)) in one pass over memory each way. Each returns true if out of memory.
#include <math.h>
#include <omp.h>

#include "vectors.h"

// For the backward pass it keeps, if given room, the states before weight and bias, and each row's 1 / σ.
EXPORT bool add_norm(int threads, long tokens, long width, long seed, double rate, double eps, bf16 *residual,
                     bf16 *x, float *weight, float *bias, bf16 *y, bf16 *standardized, float *scales) {
    Dropout dropout = {seed, rate};
#pragma omp parallel for num_threads(threads)
    for (long t = 0; t < tokens; t++) {
        floats row[width / 16], total = all(0), squares = all(0);
        for (long i = 0, at = t * width; i < width / 16; i++, at += 16) {
            row[i] = load(residual + at) + load(x + at) * dropout_factors(dropout, at);
            total += row[i];
        }
        float mean = sum(total) / width;
        for (long i = 0; i < width / 16; i++) squares += (row[i] - mean) * (row[i] - mean);
        float scale = 1 / sqrtf(sum(squares) / width + (float)eps);
        if (scales) scales[t] = scale;
        for (long i = 0, at = t * width; i < width / 16; i++, at += 16) {
            floats z = (row[i] - mean) * scale;
            if (standardized) store(standardized + at, z);
            store(y + at, z * _mm512_loadu_ps(weight + 16 * i) + _mm512_loadu_ps(bias + 16 * i));
        }
    }
    return false;
}

// Each thread adds its tokens' gradients of weight and bias to its own part of `sums`, [threads, 2, width].
EXPORT bool add_norm_backward(int threads, long tokens, long width, long seed, double rate, bf16 *grad,
                              bf16 *standardized, float *scales, float *weight, bf16 *grad_residual,
                              bf16 *grad_x, floats *sums) {
    Dropout dropout = {seed, rate};
#pragma omp parallel for num_threads(threads) schedule(static)
    for (long t = 0; t < tokens; t++) {
        floats *grad_weight = sums + omp_get_thread_num() * 2 * width / 16, *grad_bias = grad_weight + width / 16;
        floats row[width / 16], total = all(0), along = all(0);
        for (long i = 0, at = t * width; i < width / 16; i++, at += 16) {
            floats g = load(grad + at), z = load(standardized + at);
            grad_weight[i] += g * z;
            grad_bias[i] += g;
            row[i] = g * _mm512_loadu_ps(weight + 16 * i);
            total += row[i];
            along += row[i] * z;
        }
        float mean = sum(total) / width, slope = sum(along) / width;
        for (long i = 0, at = t * width; i < width / 16; i++, at += 16) {
            floats g = (row[i] - mean - load(standardized + at) * slope) * scales[t];
            store(grad_residual + at, g);
            if (rate) store(grad_x + at, g * dropout_factors(dropout, at));
        }
    }
    return false;
}
