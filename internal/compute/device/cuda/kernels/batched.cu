// The kernels of device.Batched, but for the factorizations. The matrices of a batch are its members, and a block works on
// one member at a time. Blocks differ only in blockIdx.z, so code for one matrix, which strides over x and y, sees a grid
// of one block and serves here unchanged.
//
// VIEW declares a matrix: a, ld, rows and cols. A block is WARPS warps of TILE = 32 threads, and rank() is a thread's number in it.
// Wide is a complex double. abs_bits(v) is the bits of |v|, which compare as integers, with NaN above all.
#pragma once
#include "arrays.cu"
#include "blas.cu"
#include "elimination.cuh"
#include "probe.cu"

// The view of the first of count members. A parameter that ends in _stride is the distance from one member to the next.
#define BATCH_VIEW VIEW, index_t batch_stride, index_t count
#define FOR_MEMBERS for (index_t member = blockIdx.z; member < count; member += gridDim.z, __syncthreads())
#define MEMBER (a + member * batch_stride)
// Another operand, which may be transposed.
#define MATRIX_PARAMS(T, m) T *m, index_t m##_ld, index_t m##_trans, index_t m##_stride
#define MEMBER_MATRIX(T, m) Matrix<T>(m + member * m##_stride, m##_ld, m##_trans)

template <class T> KERNEL fill_batched(BATCH_VIEW, index_t part, double value) {
  FOR_MEMBERS fill_matrix(MEMBER, ld, rows, cols, part, value);
}

template <class T> KERNEL add_diagonal_batched(BATCH_VIEW, double re, double im, index_t make_real) {
  FOR_MEMBERS add_diagonal_matrix(MEMBER, ld, min(rows, cols), {re, im}, make_real);
}

template <class T> KERNEL find_asymmetry_batched(BATCH_VIEW, double shift, double tolerance, double *out) {
  FOR_MEMBERS {
    bool found = __syncthreads_or(find_asymmetry_matrix(MEMBER, ld, rows, shift, tolerance) != 0);
    if (rank() == 0) out[member] = found;
  }
}

template <class T> KERNEL geam_batched(BATCH_VIEW, GEAM_TERM(1), GEAM_TERM(2), index_t a1_stride, index_t a2_stride) {
  FOR_MEMBERS geam_matrix<T>(MEMBER, ld, rows, cols, {{re1, im1}, a1 + member * a1_stride, ld1, trans1},
                             {{re2, im2}, a2 + member * a2_stride, ld2, trans2});
}

template <class T> KERNEL column_dots_batched(BATCH_VIEW, const T *b, index_t b_ld, index_t b_stride, T *dst, index_t dst_stride) {
  FOR_MEMBERS column_dots_matrix(MEMBER, ld, rows, cols, b + member * b_stride, b_ld, dst + member * dst_stride);
}

template <bool TRANSPOSED, bool ELEMENTWISE, class T>
KERNEL multiply_probe_batched(BATCH_VIEW, UPDATE_PARAMS, READ_PARAMS, index_t y_stride, index_t x_stride, index_t other_stride) {
  FOR_MEMBERS {
    ProbeUpdate update = UPDATE_FROM_PARAMS;
    update.y.data += member * y_stride, update.x.data += member * x_stride;
    ReadOptions<T> read = READ_FROM_PARAMS(other + member * other_stride);
    multiply_probe_matrix<TRANSPOSED, ELEMENTWISE>(MEMBER, ld, rows, cols, read, update, nullptr);
  }
}

// The same with a thread for each row of each member, since a matrix with few columns would leave most of a block idle.
template <class T>
KERNEL multiply_probe_by_rows(BATCH_VIEW, UPDATE_PARAMS, READ_PARAMS, index_t y_stride, index_t x_stride, index_t transposed) {
  index_t height = transposed ? cols : rows;
  ReadOptions<T> read = READ_FROM_PARAMS(other);
  for (index_t row = (index_t)blockIdx.z * THREADS + rank(); row < height * count; row += (index_t)gridDim.z * THREADS) {
    index_t member = row / height, down = row % height;
    ProbeUpdate update = UPDATE_FROM_PARAMS;
    update.y.data += member * y_stride, update.x.data += member * x_stride;
    ProbeEntry sum = {};
    for (index_t across = 0; across < x_rows; across++) {
      index_t i = transposed ? across : down, j = transposed ? down : across;
      if (part & part_of(i, j)) sum = sum + times<false>(MEMBER[i + j * ld], read, i, j, true, update.x.at(across));
    }
    update.apply(down, sum);
  }
}

template <class T> KERNEL compare_probes_batched(BATCH_VIEW, Wide *b, index_t b_ld, index_t b_stride, double *out) {
  constexpr bits_t NAN_BITS = ~0ull >> 1;
  FOR_MEMBERS {
    bits_t largest = 0;
    FOR_INDICES(rows) {
      ProbeEntry first = Probe{MEMBER, ld}.at(i), second = Probe{b + member * b_stride, b_ld}.at(i);
      Wide difference = first.value - second.value;
      double bound = first.bound + second.bound;
      if (!isfinite(difference.re) || !isfinite(difference.im) || !isfinite(bound)) largest = NAN_BITS;
      else if (!is_zero(difference)) largest = max(largest, abs_bits(fmax(fabs(difference.re), fabs(difference.im)) / bound));
    }
    double residual = block_max(largest);
    if (rank() == 0) out[member] = residual;
  }
}

// The values of device.Reduction. Any other is a part, and asks for the largest magnitude in it.
constexpr index_t MIN_ABS_DIAGONAL = 8, ONE_NORM = 9;

template <class T> __device__ double reduce_matrix(const T *a, index_t ld, index_t rows, index_t cols, index_t what, index_t trans) {
  bits_t largest = 0;
  if (what == MIN_ABS_DIAGONAL) {
    // The smallest has the largest complement.
    for (index_t i = rank(); i < min(rows, cols); i += THREADS) largest = max(largest, ~abs_bits(magnitude(widen(a[i * (ld + 1)]))));
    return __longlong_as_double(~__double_as_longlong(block_max(largest)));
  }
  if (what == ONE_NORM) {
    Matrix<const T> m(a, ld, trans);
    index_t height = trans & TRANSPOSE ? cols : rows, width = rows + cols - height;
    for (index_t j = rank(); j < width; j += THREADS) {
      double sum = 0;
      for (index_t i = 0; i < height; i++) sum += magnitude(widen(m.at(i, j)));
      largest = max(largest, abs_bits(sum));
    }
    return block_max(largest);
  }
  FOR_TILES(rows, cols) {
    Fragment<T> fragment(a, ld, rows, cols, top, left, what);
    FOR_STEPS largest = max(largest, abs_bits(magnitude(widen(fragment.values[step]))));
  }
  return block_max(largest);
}

template <class T> KERNEL reduce_batched(BATCH_VIEW, index_t what, index_t trans, double *out) {
  FOR_MEMBERS {
    double found = reduce_matrix(MEMBER, ld, rows, cols, what, trans);
    if (rank() == 0) out[member] = found;
  }
}

// The view is the right-hand sides. A warp solves for one column of one member, by substitution.
template <class T> KERNEL trsm_batched(BATCH_VIEW, MATRIX_PARAMS(const T, triangle), index_t part) {
  bool conjugated = triangle_trans & CONJUGATE;
  for (index_t column = (index_t)blockIdx.z * WARPS + threadIdx.y; column < cols * count; column += (index_t)gridDim.z * WARPS) {
    index_t member = column / cols;
    Matrix<const T> m = MEMBER_MATRIX(const T, triangle);
    T *x = MEMBER + column % cols * ld;
    auto entry = [&](index_t i, index_t j) { return conjugated ? conjugate(widen(m.at(i, j))) : widen(m.at(i, j)); };
    for (index_t done = 0; done < rows; done++) {
      index_t i = part & STRICT_UPPER ? rows - 1 - done : done, known = part & STRICT_UPPER ? i + 1 : 0;
      Wide sum = {0.0, 0.0};
      for (index_t j = known + threadIdx.x; j < known + done; j += TILE) sum = sum + entry(i, j) * widen(x[j]);
      sum = {warp_sum(sum.re), IS_REAL<T> ? 0.0 : warp_sum(sum.im)};
      if (threadIdx.x == 0) {
        Wide v = widen(x[i]) - sum;
        if (part & DIAGONAL) v = IS_REAL<T> ? Wide{v.re / entry(i, i).re, 0.0} : multiplier(v, entry(i, i));
        narrow(x[i], v);
      }
      __syncwarp();
    }
  }
}

// A thread swaps within one column of one member.
template <class T> KERNEL laswp_batched(BATCH_VIEW, const int *pivots, index_t swaps, index_t pivots_stride, index_t backwards) {
  for (index_t column = (index_t)blockIdx.z * THREADS + rank(); column < cols * count; column += (index_t)gridDim.z * THREADS) {
    index_t member = column / cols;
    T *x = MEMBER + column % cols * ld;
    const int *partner = pivots + member * pivots_stride;
    for (index_t done = 0; done < swaps; done++) {
      index_t i = backwards ? swaps - 1 - done : done;
      T kept = x[i];
      x[i] = x[partner[i]], x[partner[i]] = kept;
    }
  }
}
