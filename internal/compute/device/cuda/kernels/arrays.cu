// The kernels of device.Arrays, which fill, copy and search matrices. A function that ends in _matrix is the body of a
// kernel, kept apart because the batched kernel calls it too.
//
// VIEW declares the matrix: a, ld, rows and cols. FOR_TILES visits the block's 32 x 32 tiles at (top, left), FOR_STEPS the
// thread's entries (x, y) of one, and a Fragment loads those. rank() is a thread's number in its block. Wide is a complex double.
#pragma once
#include "common.cuh"

template <class S> __device__ Wide load(const S *p) { return widen(*p); }
// C++ assumes that a bool is 0 or 1, but an array may hold any byte.
__device__ Wide load(const bool *p) { return widen(*(const unsigned char *)p != 0); }

// Reads an element whose array.DType is known only at run time. The Go side defines FOR_EACH_DTYPE from its table.
__device__ Wide load_any(const void *p, index_t dtype, index_t at) {
#define LOAD(number, S) case number: return load((const S *)p + at);
  switch (dtype) { FOR_EACH_DTYPE(LOAD) }
  return {};
}

template <class T> KERNEL copy(VIEW, const void *src, index_t src_ld, index_t src_dtype) {
  FOR_TILES(rows, cols) FOR_STEPS {
    index_t i = top + x, j = left + y;
    if (i < rows && j < cols) narrow(a[i + j * ld], load_any(src, src_dtype, i + j * src_ld));
  }
}

// The shape and strides of an array, last axis first. MAX_AXES is maxStridedAxes in arrays.go.
constexpr int MAX_AXES = 34;
struct Axes {
  index_t count;
  struct { bits_t length; index_t stride; } axis[MAX_AXES];
};

// Sets a[i] to element number first + i of src, counting in C order.
template <class T> KERNEL copy_strided(VIEW, const void *src, index_t src_dtype, index_t first, const Axes axes) {
  FOR_INDICES(rows) {
    bits_t rest = first + i;
    index_t at = 0, outermost = axes.count - 1;
    _Pragma("unroll 1") for (int k = 0; k < outermost; k++) {
      bits_t quotient = rest / axes.axis[k].length;
      at += (rest - quotient * axes.axis[k].length) * axes.axis[k].stride;
      rest = quotient;
    }
    narrow(a[i], load_any(src, src_dtype, at + rest * axes.axis[outermost].stride));
  }
}

template <class T> __device__ void fill_matrix(VIEW, index_t part, double value) {
  FOR_TILES(rows, cols) FOR_STEPS {
    index_t i = top + x, j = left + y;
    if (i < rows && j < cols && (part & part_of(i, j))) narrow(a[i + j * ld], {value, 0.0});
  }
}
template <class T> KERNEL fill(VIEW, index_t part, double value) { fill_matrix(a, ld, rows, cols, part, value); }

template <class T> __device__ void add_diagonal_matrix(T *a, index_t ld, index_t n, Wide shift, index_t make_real) {
  FOR_INDICES(n) {
    Wide v = widen(a[i * (ld + 1)]) + shift;
    narrow(a[i * (ld + 1)], {v.re, make_real ? 0.0 : v.im});
  }
}
template <class T> KERNEL add_diagonal(VIEW, double re, double im, index_t make_real) {
  add_diagonal_matrix(a, ld, min(rows, cols), {re, im}, make_real);
}

// The row that holds item k of a triangle whose rows have 1, 2, 3... items: the largest r with r(r + 1)/2 <= k. The
// square root is exact enough for triangles far beyond any card's memory.
__device__ index_t triangle_row(index_t k) { return (index_t)((sqrt(8.0 * k + 1) - 1) / 2); }

// Calls visit for each of this block's tiles on or below the diagonal, with that tile and its mirror image in shared memory.
template <class T, class Visit> __device__ void for_tile_pairs(const T *a, index_t ld, index_t n, index_t part, Visit visit) {
  __shared__ SharedTile<T> lower, upper;
  for (index_t t = blockIdx.x; t < tiles(n) * (tiles(n) + 1) / 2; t += gridDim.x) {
    index_t row = triangle_row(t), top = row * TILE, left = (t - row * (row + 1) / 2) * TILE;
    Fragment<T> below(a, ld, n, n, top, left, part), above(a, ld, n, n, left, top, part);
    below.store(lower);
    above.store(upper);
    __syncthreads();
    visit(lower, upper, top, left);
    __syncthreads();
  }
}

template <class T> KERNEL transpose(VIEW, index_t part) {
  for_tile_pairs(a, ld, rows, part, [=](SharedTile<T> &lower, SharedTile<T> &upper, index_t top, index_t left) {
    FOR_STEPS {
      if (top + x < rows && left + y < rows) a[top + x + (left + y) * ld] = upper[x][y];
      if (top != left && top + y < rows) a[left + x + (top + y) * ld] = lower[x][y];
    }
  });
}

template <class T> KERNEL symmetrize(VIEW) {
  for_tile_pairs(a, ld, rows, STRICT_LOWER, [=](SharedTile<T> &lower, SharedTile<T> &, index_t top, index_t left) {
    FOR_STEPS if (left + x < top + y && top + y < rows) narrow(a[left + x + (top + y) * ld], conjugate(widen(lower[x][y])));
  });
}

// A search keeps the complement of the first position that it has found. So max finds the first, and 0 means "not found".
__device__ void keep_first(bits_t &best, index_t position) { best = max(best, ~(bits_t)position); }

// Returns this thread's first entry that differs from its mirror image by more than the tolerance, relative to its own
// magnitude and also to the two diagonal entries. The diagonal is read only for an entry that fails the first test.
template <class T> __device__ bits_t find_asymmetry_matrix(const T *a, index_t ld, index_t n, double shift, double tolerance) {
  bits_t first = 0;
  auto root = [=](index_t i) { return sqrt(fabs(widen(a[i * (ld + 1)]).re + shift)); };
  for_tile_pairs(a, ld, n, FULL, [&](SharedTile<T> &lower, SharedTile<T> &upper, index_t top, index_t left) {
    FOR_STEPS {
      index_t i = left + x, j = top + y;
      Wide v = widen(upper[y][x]), difference = v - conjugate(widen(lower[x][y]));
      if (i > j || is_zero(difference)) continue;
      double gap = magnitude(difference);
      if (!(isfinite(gap) && (gap <= tolerance * magnitude(v) || gap <= tolerance * root(i) * root(j)))) keep_first(first, i * n + j);
    }
  });
  return first;
}
template <class T> KERNEL find_asymmetry(VIEW, double shift, double tolerance, RESULT_WORDS) {
  warp_atomic_max(out, find_asymmetry_matrix(a, ld, rows, shift, tolerance));
  send_to_host(out, host);
}

template <class T> KERNEL gather_rows(VIEW, const T *src, index_t src_ld, const int *order) {
  FOR_TILES(rows, cols) FOR_STEPS {
    index_t i = top + x, j = left + y;
    if (i < rows && j < cols) a[i + j * ld] = src[order[i] + j * src_ld];
  }
}

// Trttp, or with unpack Tpttr, for count entries from number first. Read from its end, a packed lower triangle is the
// packed upper triangle of the matrix turned by 180 degrees, so one formula serves both.
template <class T> KERNEL pack_triangle(VIEW, index_t part, T *packed, index_t first, index_t count, index_t unpack) {
  index_t n = rows;
  FOR_INDICES(count) {
    index_t k = part & STRICT_LOWER ? n * (n + 1) / 2 - 1 - (first + i) : first + i, col = triangle_row(k), row = k - col * (col + 1) / 2;
    T &entry = part & STRICT_LOWER ? a[n - 1 - row + (n - 1 - col) * ld] : a[row + col * ld];
    if (unpack) entry = packed[i];
    else packed[i] = entry;
  }
}

// out gets the first position that is not finite, the largest finite magnitude, and the parts that are not zero. The
// position of entry (i, j) is i * row_step + j * col_step.
template <class T> KERNEL scan(VIEW, index_t part, index_t row_step, index_t col_step, RESULT_WORDS) {
  bits_t first = 0, non_zero = 0;
  double largest = 0;
  FOR_TILES(rows, cols) {
    Fragment<T> fragment(a, ld, rows, cols, top, left, part);
    FOR_STEPS {
      Wide v = widen(fragment.values[step]);
      if (!is_zero(v)) non_zero |= part_of(top + x, left + y);
      if (isfinite(v.re) && isfinite(v.im)) largest = fmax(largest, magnitude(v));
      else keep_first(first, (top + x) * row_step + (left + y) * col_step);
    }
  }
  warp_atomic_max(out, first);
  warp_atomic_max(out + 1, abs_bits(largest));
  for (int gap = TILE / 2; gap > 0; gap /= 2) non_zero |= __shfl_down_sync(~0u, non_zero, gap);
  if (threadIdx.x == 0 && non_zero) atomicOr(out + 2, non_zero);
  send_to_host(out, host);
}

// The remaining kernels give each block whole columns.

template <class T> KERNEL norm1(VIEW, RESULT_WORDS) {
  for (index_t j = blockIdx.x; j < cols; j += gridDim.x) {
    double sum = 0;
    for (index_t i = rank(); i < rows; i += THREADS) sum += magnitude(widen(a[i + j * ld]));
    sum = block_sum(sum);
    if (rank() == 0) atomicMax(out, abs_bits(sum));
  }
  send_to_host(out, host);
}

// Single<T>::type is the single-precision counterpart of T.
template <class T> struct Single { typedef float type; };
template <> struct Single<Wide> { typedef Complex<float> type; };

template <class T> KERNEL scale_to_single(VIEW, typename Single<T>::type *dst, index_t dst_ld, double *scales) {
  for (index_t j = blockIdx.x; j < cols; j += gridDim.x) {
    bits_t largest = 0;
    for (index_t i = rank(); i < rows; i += THREADS) largest = max(largest, abs_bits(magnitude(widen(a[i + j * ld]))));
    double scale = block_max(largest), divisor = scale == 0 ? 1 : scale;
    if (rank() == 0) scales[j] = scale;
    for (index_t i = rank(); i < rows; i += THREADS) {
      Wide v = widen(a[i + j * ld]);
      narrow(dst[i + j * dst_ld], {v.re / divisor, v.im / divisor});
    }
  }
}

template <class T> KERNEL add_correction(VIEW, const typename Single<T>::type *correction, index_t correction_ld, double *scales) {
  for (index_t j = blockIdx.x; j < cols; j += gridDim.x) {
    bits_t largest = 0;
    Wide scale = {scales[j], 0.0};
    for (index_t i = rank(); i < rows; i += THREADS) {
      Wide v = widen(a[i + j * ld]) + scaled(scale, widen(correction[i + j * correction_ld]));
      narrow(a[i + j * ld], v);
      largest = max(largest, abs_bits(magnitude(v)));
    }
    double next_scale = block_max(largest);
    if (rank() == 0) scales[j] = next_scale;
  }
}
