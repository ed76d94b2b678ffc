// The steps of a solve in mixed precision.

// The size of a column, in every thread of the block, from each thread's share.
__device__ double block_size(bits_t mine) {
  __shared__ bits_t largest;
  if (rank() == 0) largest = 0;
  __syncthreads();
  publish_max(&largest, mine);
  __syncthreads();
  mine = largest;
  __syncthreads();
  return __longlong_as_double(mine);
}

template <class T, class Low>
__device__ void demote(const T *a, index_t ld, index_t rows, index_t cols, Low *dst, index_t dst_ld, double *sizes) {
  for (index_t j = blockIdx.x; j < cols; j += gridDim.x) {
    bits_t largest = 0;
    for (index_t i = rank(); i < rows; i += TILE * LANES) largest = max(largest, ordered(magnitude(widen(a[i + j * ld]))));
    double size = block_size(largest), by = size == 0 ? 1 : size;
    if (rank() == 0) sizes[j] = size;
    for (index_t i = rank(); i < rows; i += TILE * LANES) {
      Wide v = widen(a[i + j * ld]);
      narrow(dst[i + j * dst_ld], {v.re / by, v.im / by});
    }
  }
}

template <class T, class Low>
__device__ void correct(T *x, index_t ld, index_t rows, index_t cols, const Low *by, index_t by_ld, double *sizes) {
  for (index_t j = blockIdx.x; j < cols; j += gridDim.x) {
    bits_t largest = 0;
    Wide scale = {sizes[j], 0.0};
    for (index_t i = rank(); i < rows; i += TILE * LANES) {
      Wide v = widen(x[i + j * ld]) + scaled(scale, widen(by[i + j * by_ld]));
      narrow(x[i + j * ld], v);
      largest = max(largest, ordered(magnitude(v)));
    }
    double size = block_size(largest);
    if (rank() == 0) sizes[j] = size;
  }
}

// A float is the sum of three bfloat16, and six of the nine products of two such sums matter. Each factor is written six
// times, gap apart, so that one long product adds them all up. The smallest come first, before the sum has grown.
__device__ void write_terms(unsigned short *to, index_t gap, float v, bool on_left) {
  unsigned short parts[3];
  _Pragma("unroll") for (int i = 0; i < 3; i++) {
    parts[i] = (__float_as_uint(v) + 0x8000) >> 16;
    v -= __uint_as_float((unsigned)parts[i] << 16);
  }
  constexpr int LEFT[] = {2, 0, 1, 1, 0, 0}, RIGHT[] = {0, 2, 1, 0, 1, 0};
  _Pragma("unroll") for (int term = 0; term < 6; term++) to[term * gap] = on_left ? parts[LEFT[term]] : parts[RIGHT[term]];
}

__device__ void split_entry(unsigned short *to, index_t ld, index_t gap, index_t i, index_t j, float v, bool on_left) {
  write_terms(to + i + j * ld, gap, v, on_left);
}

// A complex entry is a column of two reals, and in the left factor the 2x2 matrix that multiplies such columns.
__device__ void split_entry(unsigned short *to, index_t ld, index_t gap, index_t i, index_t j, Complex<float> v, bool on_left) {
  to += 2 * i + (on_left ? 2 * j : j) * ld;
  write_terms(to, gap, v.re, on_left);
  write_terms(to + 1, gap, v.im, on_left);
  if (!on_left) return;
  write_terms(to + ld, gap, -v.im, on_left);
  write_terms(to + ld + 1, gap, v.re, on_left);
}

#define REFINEMENT_KERNELS(T, dtype, Low, low_dtype)                                                                    \
  KERNEL demote_##dtype(VIEW(T), Low *dst, index_t dst_ld, double *sizes) { demote(p, ld, rows, cols, dst, dst_ld, sizes); } \
  KERNEL correct_##dtype(VIEW(T), const Low *by, index_t by_ld, double *sizes) { correct(p, ld, rows, cols, by, by_ld, sizes); } \
  KERNEL split_##low_dtype(VIEW(Low), unsigned short *to, index_t to_ld, index_t gap, index_t on_left) {                \
    FOR_TILES(rows, cols) FOR_STEPS {                                                                                   \
      index_t i = top + x, j = left + y;                                                                                \
      if (i < rows && j < cols) split_entry(to, to_ld, gap, i, j, p[i + j * ld], on_left);                              \
    }                                                                                                                   \
  }

REFINEMENT_KERNELS(double, float64, float, float32)
REFINEMENT_KERNELS(Complex<double>, complex128, Complex<float>, complex64)
