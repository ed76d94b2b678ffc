// What all kernels share: element types, arithmetic, loops over a matrix, and reductions.
//
// Matrices are column-major, with ld elements between columns. A block is TILE x WARPS threads, so threadIdx.x is the lane
// and threadIdx.y the warp. A block works on one tile of TILE x TILE entries at a time and then strides to its next, so
// the grid limits no size.
#pragma once

#include "complex.cuh"

typedef long long index_t;
typedef unsigned long long bits_t;

constexpr int TILE = 32, WARPS = 8, THREADS = TILE * WARPS;
// How many entries of a tile each thread has.
constexpr int STEPS = TILE / WARPS;
constexpr index_t STRICT_LOWER = 1, DIAGONAL = 2, STRICT_UPPER = 4, FULL = 7;  // device.Part
constexpr index_t TRANSPOSE = 1, CONJUGATE = 2;                                // device.Trans

// A kernel is a template on its element type T. Its first parameters are a device.View. The Go side passes every
// parameter as 8 bytes, so flags are index_t too.
#define KERNEL __global__ void __launch_bounds__(THREADS)
#define VIEW T *a, index_t ld, index_t rows, index_t cols

template <class T> constexpr bool IS_REAL = true;
template <class R> constexpr bool IS_REAL<Complex<R>> = false;

// Most arithmetic is done in Wide, whatever is stored. For a real type the compiler drops the imaginary part.
typedef Complex<double> Wide;
template <class R> __device__ Wide widen(R v) { return {(double)v, 0.0}; }
template <class R> __device__ Wide widen(Complex<R> v) { return {v.re, v.im}; }
template <class R> __device__ void narrow(R &to, Wide v) { to = (R)v.re; }
template <class R> __device__ void narrow(Complex<R> &to, Wide v) { to = Complex<R>{(R)v.re, (R)v.im}; }

__device__ Wide operator+(Wide a, Wide b) { return {a.re + b.re, a.im + b.im}; }
__device__ Wide operator-(Wide a, Wide b) { return {a.re - b.re, a.im - b.im}; }
__device__ Wide operator*(Wide a, Wide b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
template <class R> __device__ R conjugate(R v) { return v; }
template <class R> __device__ Complex<R> conjugate(Complex<R> v) { return {v.re, -v.im}; }
__device__ bool is_zero(Wide v) { return v.re == 0 && v.im == 0; }
__device__ double magnitude(Wide v) { return v.im == 0 ? fabs(v.re) : hypot(v.re, v.im); }

// Multiplies v by a scalar. A real factor scales each part alone, since a complex product would turn (Inf, 0) into (Inf, NaN).
__device__ Wide scaled(Wide by, Wide v) { return by.im == 0 ? Wide{by.re * v.re, by.re * v.im} : by * v; }

// The bits of |v|. They compare as the magnitudes do, with NaN above all, so an integer max never drops a NaN.
__device__ bits_t abs_bits(double v) { return (bits_t)__double_as_longlong(v) << 1 >> 1; }

__device__ index_t part_of(index_t i, index_t j) { return i > j ? STRICT_LOWER : i < j ? STRICT_UPPER : DIAGONAL; }
__device__ index_t tiles(index_t n) { return (n + TILE - 1) / TILE; }
// The thread's number in its block.
__device__ int rank() { return threadIdx.y * TILE + threadIdx.x; }

// Visits this thread's share of the indices i from 0 to n.
#define FOR_INDICES(n) for (index_t i = (index_t)blockIdx.x * TILE * WARPS + rank(); i < n; i += (index_t)gridDim.x * TILE * WARPS)

// Visits the first entry (top, left) of each of this block's tiles. Two loops avoid a 64-bit division, which is slow.
#define FOR_TILES(rows, cols)                                                                                         \
  _Pragma("unroll 1") for (index_t left = (index_t)blockIdx.y * TILE; left < cols; left += (index_t)gridDim.y * TILE) \
  _Pragma("unroll 1") for (index_t top = (index_t)blockIdx.x * TILE; top < rows; top += (index_t)gridDim.x * TILE)

// Visits this thread's entries of a tile, at row x and column y.
#define FOR_STEPS _Pragma("unroll") for (int step = 0, x = threadIdx.x, y = threadIdx.y; step < STEPS; step++, y += WARPS)

// A tile in shared memory, by [column][row], padded so that reading it by rows meets no bank conflict.
template <class T> using SharedTile = T[TILE][TILE + 1];

// A thread's entries of one tile. They are all loaded before any is used, which keeps enough loads in flight to fill
// the memory bus. Those outside the matrix, or outside part, are zero.
template <class T> struct Fragment {
  T values[STEPS] = {};

  __device__ Fragment(const T *a, index_t ld, index_t rows, index_t cols, index_t top, index_t left, index_t part) {
    // Most tiles lie whole on one side of the diagonal, and need no test of each entry.
    if (top != left && top + TILE <= rows && left + TILE <= cols) {
      const T *mine = a + top + threadIdx.x + (left + threadIdx.y) * ld;
      if (part & part_of(top, left)) FOR_STEPS values[step] = mine[step * WARPS * ld];
      return;
    }
    FOR_STEPS {
      index_t i = top + x, j = left + y;
      if (i < rows && j < cols && (part & part_of(i, j))) values[step] = a[i + j * ld];
    }
  }
  __device__ void store(SharedTile<T> &tile) const { FOR_STEPS tile[y][x] = values[step]; }
};

// A matrix that may be transposed.
template <class T> struct Matrix {
  T *data;
  index_t row_stride, col_stride;

  __device__ Matrix(T *data, index_t ld, index_t trans)
      : data(data), row_stride(trans & TRANSPOSE ? ld : 1), col_stride(trans & TRANSPOSE ? 1 : ld) {}
  __device__ T &at(index_t i, index_t j) const { return data[i * row_stride + j * col_stride]; }
};

// The value that v has in another lane of the warp.
template <class R> __device__ R from_lane(R v, int lane) { return __shfl_sync(~0u, v, lane); }
template <class R> __device__ Complex<R> from_lane(Complex<R> v, int lane) { return {from_lane(v.re, lane), from_lane(v.im, lane)}; }

// The sum over the warp, in lane 0.
template <class V> __device__ V warp_sum(V v) {
  for (int gap = TILE / 2; gap > 0; gap /= 2) v += __shfl_down_sync(~0u, v, gap);
  return v;
}

// The largest v in the warp, in every lane.
__device__ unsigned warp_max(unsigned v) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0u, v);
#else
  for (int gap = TILE / 2; gap > 0; gap /= 2) v = max(v, __shfl_xor_sync(~0u, v, gap));
  return v;
#endif
}

// Raises *out to the largest v in the warp.
__device__ void warp_atomic_max(bits_t *out, bits_t v) {
  for (int gap = TILE / 2; gap > 0; gap /= 2) v = max(v, __shfl_down_sync(~0u, v, gap));
  if (threadIdx.x == 0 && v > 0) atomicMax(out, v);
}

// A reduction gathers its result in the four words of out, which start as zeros. host is pinned memory for as many.
#define RESULT_WORDS bits_t *out, bits_t *host

// Every thread of a reduction ends with this. The last block to arrive moves the result to the host, and leaves zeros for the
// next reduction. So one launch does the work of three: a memset, a kernel and a copy. out[4] counts the blocks that have arrived.
__device__ void send_to_host(RESULT_WORDS) {
  __threadfence();
  __syncthreads();
  if (rank() != 0 || atomicAdd(out + 4, 1) + 1 < gridDim.x * gridDim.y) return;
  __threadfence();
  for (int k = 0; k < 4; k++) host[k] = atomicExch(out + k, 0);
  out[4] = 0;
}

// The sum over the block, in thread 0. The order of the additions is fixed.
__device__ double block_sum(double v) {
  __shared__ double partial[WARPS];
  v = warp_sum(v);
  if (threadIdx.x == 0) partial[threadIdx.y] = v;
  __syncthreads();
  if (rank() == 0)
    for (int warp = 1; warp < WARPS; warp++) v += partial[warp];
  __syncthreads();
  return v;
}

// The largest abs_bits in the block, as a double, in every thread.
__device__ double block_max(bits_t mine) {
  __shared__ bits_t largest;
  if (rank() == 0) largest = 0;
  __syncthreads();
  warp_atomic_max(&largest, mine);
  __syncthreads();
  mine = largest;
  __syncthreads();
  return __longlong_as_double(mine);
}
