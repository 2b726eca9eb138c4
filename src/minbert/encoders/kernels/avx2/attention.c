// Attention on packed fp32 tokens, forward only. torch's takes several times as long over short sequences.
#include "vectors.h"

enum { QUERIES = 4, COLUMNS = 16 };  // of a tile

#define EACH_QUERY _Pragma("GCC unroll 4") for (int r = 0; r < QUERIES; r++)

// out[r][:columns] = factors[r] * left[r][:depth] @ right[:depth][:columns]
INLINE void multiply(float *const left[QUERIES], const float *right, long stride, long depth, long columns,
                     const float factors[QUERIES], float *const out[QUERIES]) {
    for (long column = 0; column < columns; column += COLUMNS) {
        floats sums[QUERIES][2] = {0};
        for (long k = 0; k < depth; k++) EACH_QUERY {
            sums[r][0] += left[r][k] * load(right + k * stride + column);
            sums[r][1] += left[r][k] * load(right + k * stride + column + 8);
        }
        EACH_QUERY store(out[r] + column, sums[r][0] * factors[r]), store(out[r] + column + 8, sums[r][1] * factors[r]);
    }
}

// Turns scores into weights, and gives their sum.
INLINE float exponentiate(float *scores, long length) {
    floats high = all(-INFINITY), total = all(0);
    long whole = (length - 1) / 8 * 8;
    floats is_past_end = _mm256_cmp_ps((floats){0, 1, 2, 3, 4, 5, 6, 7}, all(length - whole), _CMP_GE_OQ);
    store(scores + whole, _mm256_blendv_ps(load(scores + whole), high, is_past_end));
    for (long j = 0; j < length; j += 8) high = _mm256_max_ps(high, load(scores + j));
    high = all(largest(high));
    for (long j = 0; j < length; j += 8) {
        floats weights = power_of_two(load(scores + j) - high);
        store(scores + j, weights), total += weights;
    }
    return sum(total);
}

// Returns true if out of memory.
EXPORT bool attention(int threads, long sequences, long longest, long heads, long width, long *starts, long *lengths,
                      float *qkv, float *out) {
    long room = round_up(longest, COLUMNS) + 8;  // rows a power of two apart would share places in the cache
    long hidden = heads * width, floats_a_thread = (2 * width + QUERIES) * room;
    float *scratch = calloc(threads * floats_a_thread, sizeof(float));
    if (!scratch) return true;
#pragma omp parallel for num_threads(threads) schedule(dynamic, 4)
    for (long job = 0; job < sequences * heads; job++) {
        long start = starts[job / heads], length = lengths[job / heads], offset = job % heads * width;
        float *keys = scratch + omp_get_thread_num() * floats_a_thread, *values = keys + width * room;
        float *tokens = qkv + start * 3 * hidden + offset;
        for (long j = 0; j < length; j++) {
            for (long d = 0; d < width; d += 16) {  // the next head's, which the CPU does not foresee
                for (long part = 0; part < 3; part++) __builtin_prefetch(tokens + (3 * j + part) * hidden + width + d);
                __builtin_prefetch(out + (start + j) * hidden + offset + width + d, 1);
            }
            for (long d = 0; d < width; d++) keys[d * room + j] = tokens[(3 * j + 1) * hidden + d];
            for (long d = 0; d < width; d += 8) store(values + j * width + d, load(tokens + (3 * j + 2) * hidden + d));
        }
        for (long first = 0; first < length; first += QUERIES) {
            float *queries[QUERIES], *scores[QUERIES], *results[QUERIES], factors[QUERIES];
            EACH_QUERY {
                long token = min(first + r, length - 1);  // the last one fills its tile up
                queries[r] = tokens + token * 3 * hidden, results[r] = out + (start + token) * hidden + offset;
                scores[r] = values + (width + r) * room, factors[r] = LOG2_E / sqrtf(width);
            }
            multiply(queries, keys, room, width, length, factors, scores);
            EACH_QUERY factors[r] = 1 / exponentiate(scores[r], length);
            multiply(scores, values, width, length, width, factors, results);
        }
    }
    free(scratch);
    return false;
}
