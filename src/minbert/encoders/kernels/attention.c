// Attention for one head of one sequence at a time, straight from and to the packed matrices.
//
// There is no padding, and the backward pass works the weights out again rather than storing them.
#include <math.h>
#include <omp.h>

#include "matrix.h"

enum { BLOCK = 8 * TILE_ROWS };  // queries whose fp32 scores are held at once

typedef struct {
    Matrix q, k, v, out;           // [L, D]; in the backward pass `out` is its gradient
    Matrix grad_q, grad_k, grad_v;  // [L, D]
    Dropout dropout;
    long place;  // of the first weight, for dropout
} Head;

typedef struct {
    pairs *keys, *values;                 // panels
    Matrix scores, grad_weights;          // [BLOCK, L] fp32
    Matrix weights, grad_scores, turned;  // [L, L] bf16
} Scratch;

INLINE float *fp32_row(Matrix m, long row) { return (float *)m.data + row * m.stride; }
INLINE bf16 *bf16_row(Matrix m, long row) { return (bf16 *)m.data + row * m.stride; }

static long panels_size(long length, long width) { return round_up(length, PANEL) * round_up(width, PANEL); }
static long square_stride(long length) { return round_up(length, 32) | 32; }

static long scratch_bytes(long length, long width) {
    long stride = square_stride(length);
    return 2 * panels_size(length, width) * sizeof(bf16) + 2 * BLOCK * stride * sizeof(float) +
           3 * stride * stride * sizeof(bf16);
}

static Scratch divide_scratch(void *memory, long length, long width) {
    long stride = square_stride(length), panels = panels_size(length, width);
    bf16 *keys = memory, *values = keys + panels;
    float *scores = (float *)(values + panels);
    bf16 *squares = (bf16 *)(scores + 2 * BLOCK * stride);
    return (Scratch){
        (pairs *)keys,
        (pairs *)values,
        {scores, BLOCK, length, stride, true},
        {scores + BLOCK * stride, BLOCK, length, stride, true},
        {squares, length, length, stride, false},
        {squares + stride * stride, length, length, stride, false},
        {squares + 2 * stride * stride, length, length, stride, false},
    };
}

static void pack_transposed(Matrix m, pairs *panels) {
    for (long row = 0; row < m.rows; row += PANEL, panels += panel_vectors(m.columns))
        pack_rows(m, row, panels);
}

static void pack(Matrix m, pairs *panels) {
    for (long column = 0; column < m.columns; column += PANEL, panels += panel_vectors(m.rows))
        pack_columns(m, column, panels);
}

static void multiply(Matrix left, const pairs *panels, Matrix out) {
    for (long column = 0; column < out.columns; column += PANEL, panels += panel_vectors(left.columns))
        multiply_panel(left, panels, out, column, (Finish){0}, NULL);
}

// Turns scores into softmax's numerators, zero past the end, and returns one over their sum.
INLINE float exponentiate(float *scores, long length, float scale) {
    floats *row = (floats *)scores, top = all(-INFINITY), total = all(0);
    for (long i = 0; 16 * i < length; i++) top = _mm512_mask_max_ps(top, first(length - 16 * i), top, row[i]);
    top = all(_mm512_reduce_max_ps(top));
    for (long i = 0; 16 * i < length; i++) {
        row[i] = _mm512_maskz_mov_ps(first(length - 16 * i), power_of_two((row[i] - top) * (scale * LOG2_E)));
        total += row[i];
    }
    return 1 / sum(total);
}

static void forward(Head head, Scratch s) {
    long length = head.q.rows;
    float scale = 1 / sqrtf(head.q.columns);
    pack_transposed(head.k, s.keys);
    pack(head.v, s.values);
    for (long start = 0; start < length; start += BLOCK) {
        Matrix q = row_range(head.q, start, BLOCK);
        multiply(q, s.keys, s.scores);
        for (long r = 0; r < q.rows; r++) {
            float *scores = fp32_row(s.scores, r), share = exponentiate(scores, length, scale);
            for (long c = 0; c < length; c += 16) {
                floats kept = dropout_factors(head.dropout, head.place + (start + r) * length + c);
                store(bf16_row(s.weights, r) + c, _mm512_load_ps(scores + c) * share * kept);
            }
        }
        multiply(row_range(s.weights, 0, q.rows), s.values, row_range(head.out, start, BLOCK));
    }
}

// One query's weights after dropout, and the gradient of its scores.
INLINE void softmax_backward(Head head, Scratch s, long query, long r) {
    long length = head.q.rows;
    float scale = 1 / sqrtf(head.q.columns), share = exponentiate(fp32_row(s.scores, r), length, scale);
    floats *weights = (floats *)fp32_row(s.scores, r), *grads = (floats *)fp32_row(s.grad_weights, r);
    floats expected = all(0);
    for (long i = 0; 16 * i < length; i++) {
        floats kept = dropout_factors(head.dropout, head.place + query * length + 16 * i);
        weights[i] *= share;
        grads[i] *= kept;
        expected += weights[i] * grads[i];
        store(bf16_row(s.weights, query) + 16 * i, weights[i] * kept);
    }
    expected = all(sum(expected));
    for (long i = 0; 16 * i < length; i++)
        store(bf16_row(s.grad_scores, query) + 16 * i, weights[i] * (grads[i] - expected) * scale);
}

// out = square.T @ right
static void multiply_turned(Matrix square, Matrix right, Matrix out, Scratch s) {
    for (long column = 0; column < square.columns; column += 32)
        transpose_columns(square, column, s.turned, NULL);
    pack(right, s.values);
    multiply(s.turned, s.values, out);
}

static void backward(Head head, Scratch s) {
    pack_transposed(head.k, s.keys);
    pack_transposed(head.v, s.values);
    for (long start = 0; start < head.q.rows; start += BLOCK) {
        Matrix q = row_range(head.q, start, BLOCK);
        multiply(q, s.keys, s.scores);
        multiply(row_range(head.out, start, BLOCK), s.values, s.grad_weights);
        for (long r = 0; r < q.rows; r++) softmax_backward(head, s, start + r, r);
    }
    pack(head.k, s.keys);
    multiply(s.grad_scores, s.keys, head.grad_q);
    multiply_turned(s.grad_scores, head.q, head.grad_k, s);
    multiply_turned(s.weights, head.out, head.grad_v, s);
}

// Head `a` of `part` in a [T, parts, A, D] tensor, for the tokens from `start` on.
static Matrix view(bf16 *data, long parts, long part, long a, long heads, long width, long start, long length) {
    bf16 *corner = data ? data + ((start * parts + part) * heads + a) * width : NULL;
    return (Matrix){corner, length, width, parts * heads * width, false};
}

// Writes `out`; or with `grad_qkv`, reads `out` as a gradient and writes that. True if out of memory.
EXPORT bool attention(int threads, long sequences, long longest, long heads, long width, long *starts,
                      long *lengths, long seed, double rate, bf16 *qkv, bf16 *out, bf16 *grad_qkv) {
    long bytes = scratch_bytes(longest, width);
    char *memory = allocate(threads * bytes);
    if (!memory) return true;
#pragma omp parallel for num_threads(threads) schedule(dynamic, divide_up(heads, threads))
    for (long job = 0; job < sequences * heads; job++) {
        long a = job % heads, start = starts[job / heads], length = lengths[job / heads];
#define VIEW(data, parts, part) view(data, parts, part, a, heads, width, start, length)
        Head head = {
            VIEW(qkv, 3, 0),      VIEW(qkv, 3, 1),      VIEW(qkv, 3, 2),      VIEW(out, 1, 0),
            VIEW(grad_qkv, 3, 0), VIEW(grad_qkv, 3, 1), VIEW(grad_qkv, 3, 2), {seed, rate},
            (start * heads + a * length) * longest,
        };
        Scratch scratch = divide_scratch(memory + omp_get_thread_num() * bytes, length, width);
        (grad_qkv ? backward : forward)(head, scratch);
    }
    free(memory);
    return false;
}
