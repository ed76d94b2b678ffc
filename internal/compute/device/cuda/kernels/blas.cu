// The kernels of device.BLAS that cuBLAS lacks. A function that ends in _matrix is the body of a kernel, kept apart
// because the batched kernel calls it too.
//
// VIEW declares the matrix: a, ld, rows and cols. FOR_TILES visits the block's 32 x 32 tiles at (top, left), FOR_STEPS the
// thread's entries (x, y) of one, and a Fragment loads those. rank() is a thread's number in its block. Wide is a complex double.
#pragma once
#include "common.cuh"

// One term of a sum: scalar * op(a).
template <class T> struct GeamTerm {
  Wide scalar;
  const T *a;
  index_t ld, trans;

  __device__ void load(SharedTile<T> &tile, index_t rows, index_t cols, index_t top, index_t left) const {
    if (is_zero(scalar)) return;
    if (trans & TRANSPOSE) Fragment<T>(a, ld, cols, rows, left, top, FULL).store(tile);
    else Fragment<T>(a, ld, rows, cols, top, left, FULL).store(tile);
  }
  __device__ Wide at(const SharedTile<T> &tile, int x, int y) const {
    Wide v = widen(trans & TRANSPOSE ? tile[x][y] : tile[y][x]);
    return scaled(scalar, trans & CONJUGATE ? conjugate(v) : v);
  }
};

// The kernel parameters of term number n.
#define GEAM_TERM(n) double re##n, double im##n, const T *a##n, index_t ld##n, index_t trans##n

// Sets a = first + second. The first term's scalar must not be zero.
template <class T> __device__ void geam_matrix(VIEW, GeamTerm<T> first, GeamTerm<T> second) {
  __shared__ SharedTile<T> first_tile, second_tile;
  FOR_TILES(rows, cols) {
    first.load(first_tile, rows, cols, top, left);
    second.load(second_tile, rows, cols, top, left);
    __syncthreads();
    FOR_STEPS if (top + x < rows && left + y < cols) {
      Wide v = first.at(first_tile, x, y);
      narrow(a[top + x + (left + y) * ld], is_zero(second.scalar) ? v : v + second.at(second_tile, x, y));
    }
    __syncthreads();
  }
}
template <class T> KERNEL geam(VIEW, GEAM_TERM(1), GEAM_TERM(2)) {
  geam_matrix<T>(a, ld, rows, cols, {{re1, im1}, a1, ld1, trans1}, {{re2, im2}, a2, ld2, trans2});
}

template <class T> __device__ void column_dots_matrix(VIEW, const T *b, index_t b_ld, T *dst) {
  for (index_t j = blockIdx.x; j < cols; j += gridDim.x) {
    Wide sum = {0.0, 0.0};
    for (index_t i = rank(); i < rows; i += THREADS) sum = sum + widen(a[i + j * ld]) * widen(b[i + j * b_ld]);
    sum.re = block_sum(sum.re);
    sum.im = block_sum(sum.im);
    if (rank() == 0) narrow(dst[j], sum);
  }
}
template <class T> KERNEL column_dots(VIEW, const T *b, index_t b_ld, T *dst) { column_dots_matrix(a, ld, rows, cols, b, b_ld, dst); }

// A float is the sum of three bfloat16 parts, so to single precision
//
//   a * b = a2 b0 + a0 b2 + a1 b1 + a1 b0 + a0 b1 + a0 b0.
//
// This writes one factor's part in each of the six terms, gap apart, so that one matrix product with six times the inner
// dimension adds them all up. The smallest terms come first, before the sum has grown.
__device__ void write_terms(unsigned short *to, index_t gap, float v, bool is_left) {
  unsigned short parts[3];
  _Pragma("unroll") for (int i = 0; i < 3; i++) {
    parts[i] = (__float_as_uint(v) + 0x8000) >> 16;
    v -= __uint_as_float((unsigned)parts[i] << 16);
  }
  constexpr int LEFT[] = {2, 0, 1, 1, 0, 0}, RIGHT[] = {0, 2, 1, 0, 1, 0};
  _Pragma("unroll") for (int term = 0; term < 6; term++) to[term * gap] = is_left ? parts[LEFT[term]] : parts[RIGHT[term]];
}

__device__ void split_entry(unsigned short *to, index_t ld, index_t gap, index_t i, index_t j, float v, bool is_left) {
  write_terms(to + i + j * ld, gap, v, is_left);
}

// A complex entry becomes the column [re; im] in the right factor, and the block [re, -im; im, re] in the left.
__device__ void split_entry(unsigned short *to, index_t ld, index_t gap, index_t i, index_t j, Complex<float> v, bool is_left) {
  to += 2 * i + (is_left ? 2 * j : j) * ld;
  write_terms(to, gap, v.re, is_left);
  write_terms(to + 1, gap, v.im, is_left);
  if (!is_left) return;
  write_terms(to + ld, gap, -v.im, is_left);
  write_terms(to + ld + 1, gap, v.re, is_left);
}

// Prepares the left or the right factor of GemmBF16x3.
template <class T> KERNEL split_bf16x3(VIEW, unsigned short *to, index_t to_ld, index_t gap, index_t is_left) {
  FOR_TILES(rows, cols) FOR_STEPS {
    index_t i = top + x, j = left + y;
    if (i < rows && j < cols) split_entry(to, to_ld, gap, i, j, a[i + j * ld], is_left);
  }
}
