// The device code behind the primitives that cuBLAS lacks. Matrices are column-major.
//
// Every parameter is 8 bytes wide, since the launcher copies exactly that. A block is 32x8 threads, and blocks stride
// over their work, so no size is limited by the grid.

typedef long long index_t;
typedef unsigned long long bits_t;

constexpr int TILE = 32, LANES = 8, STEPS = TILE / LANES;
constexpr index_t BELOW = 1, DIAGONAL = 2, ABOVE = 4, WHOLE = 7;  // device.Part
constexpr index_t TRANSPOSE = 1, CONJUGATE = 2;                   // device.Trans

template <class R> struct alignas(2 * sizeof(R)) Complex { R re, im; };

// Arithmetic is done in Wide, whatever is stored. For a real type the imaginary part folds away.
typedef Complex<double> Wide;
template <class R> __device__ Wide widen(R v) { return {(double)v, 0.0}; }
template <class R> __device__ Wide widen(Complex<R> v) { return {v.re, v.im}; }
template <class R> __device__ void narrow(R &to, Wide v) { to = (R)v.re; }
template <class R> __device__ void narrow(Complex<R> &to, Wide v) { to = Complex<R>{(R)v.re, (R)v.im}; }

__device__ Wide operator+(Wide a, Wide b) { return {a.re + b.re, a.im + b.im}; }
__device__ Wide operator-(Wide a, Wide b) { return {a.re - b.re, a.im - b.im}; }
__device__ Wide operator*(Wide a, Wide b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
__device__ Wide conjugate(Wide v) { return {v.re, -v.im}; }
__device__ bool is_zero(Wide v) { return v.re == 0 && v.im == 0; }
__device__ double magnitude(Wide v) { return v.im == 0 ? fabs(v.re) : hypot(v.re, v.im); }

// Part by part when it can be: a complex product would turn (Inf, 0) into (Inf, NaN).
__device__ Wide scaled(Wide by, Wide v) { return by.im == 0 ? Wide{by.re * v.re, by.re * v.im} : by * v; }

__device__ index_t part_of(index_t i, index_t j) { return i > j ? BELOW : i < j ? ABOVE : DIAGONAL; }
__device__ index_t tiles(index_t n) { return (n + TILE - 1) / TILE; }
__device__ int rank() { return threadIdx.y * TILE + threadIdx.x; }

// Visits the first entry (top, left) of each of this block's tiles. Strides need no 64-bit division, which is slow.
#define FOR_TILES(rows, cols)                                                                     \
  _Pragma("unroll 1") for (index_t left = (index_t)blockIdx.y * TILE; left < cols; left += (index_t)gridDim.y * TILE) \
  _Pragma("unroll 1") for (index_t top = (index_t)blockIdx.x * TILE; top < rows; top += (index_t)gridDim.x * TILE)

// Visits this thread's entries (x, y) of a tile, x running down a column.
#define FOR_STEPS \
  _Pragma("unroll") for (int step = 0, x = threadIdx.x, y = threadIdx.y; step < STEPS; step++, y += LANES)

// Searches keep the complement of the least position, so that zeroed memory means "not found".
__device__ void keep_first(bits_t &best, index_t position) { best = max(best, ~(bits_t)position); }

// Magnitudes order as their bits do, with NaN above all.
__device__ bits_t ordered(double v) { return (bits_t)__double_as_longlong(v) << 1 >> 1; }

__device__ void publish_max(bits_t *out, bits_t v) {
  for (int gap = TILE / 2; gap > 0; gap /= 2) v = max(v, __shfl_down_sync(~0u, v, gap));
  if (threadIdx.x == 0 && v > 0) atomicMax(out, v);
}

// The sum over the warp, in its first thread.
template <class V> __device__ V warp_sum(V v) {
  for (int gap = TILE / 2; gap > 0; gap /= 2) v += __shfl_down_sync(~0u, v, gap);
  return v;
}

// The sum over the block, in thread 0, in a fixed order.
__device__ double block_sum(double v) {
  __shared__ double partial[LANES];
  v = warp_sum(v);
  if (threadIdx.x == 0) partial[threadIdx.y] = v;
  __syncthreads();
  if (rank() == 0)
    for (int lane = 1; lane < LANES; lane++) v += partial[lane];
  __syncthreads();
  return v;
}

// A tile in shared memory, by [column][row], padded so that reading it by rows meets no bank conflict.
template <class T> using Tile = T[TILE][TILE + 1];

// A thread's entries of one tile. They are all fetched before any is used, which keeps enough loads in flight to fill
// the memory bus. Those outside the matrix, or outside part, are zero.
template <class T> struct Fetched {
  T values[STEPS] = {};

  __device__ Fetched(const T *a, index_t ld, index_t rows, index_t cols, index_t top, index_t left, index_t part) {
    // Most tiles lie whole on one side of the diagonal, and need no test of each entry.
    if (top != left && top + TILE <= rows && left + TILE <= cols) {
      const T *mine = a + top + threadIdx.x + (left + threadIdx.y) * ld;
      if (part & part_of(top, left)) FOR_STEPS values[step] = mine[step * LANES * ld];
      return;
    }
    FOR_STEPS {
      index_t i = top + x, j = left + y;
      if (i < rows && j < cols && (part & part_of(i, j))) values[step] = a[i + j * ld];
    }
  }
  __device__ void stage(Tile<T> &tile) const { FOR_STEPS tile[y][x] = values[step]; }
};

template <class S> __device__ Wide load(const S *p) { return widen(*p); }
// C++ assumes that a bool is 0 or 1, but an array may hold any byte.
__device__ Wide load(const bool *p) { return widen(*(const unsigned char *)p != 0); }

// Reads an element whose dtype, an array.DType, is known only at run time. source.go defines FOR_EACH_DTYPE.
__device__ Wide load_any(const void *a, index_t dtype, index_t at) {
#define LOAD(number, S) case number: return load((const S *)a + at);
  switch (dtype) { FOR_EACH_DTYPE(LOAD) }
  return {};
}

// The shape and strides of an array, last axis first. MAX_AXES is maxStridedAxes.
constexpr int MAX_AXES = 34;
struct Axes {
  index_t count;
  struct { bits_t length; index_t stride; } axis[MAX_AXES];
};

template <class T>
__device__ void copy(T *dst, index_t ld, index_t rows, index_t cols, const void *src, index_t src_ld, index_t kind) {
  FOR_TILES(rows, cols) FOR_STEPS {
    index_t i = top + x, j = left + y;
    if (i < rows && j < cols) narrow(dst[i + j * ld], load_any(src, kind, i + j * src_ld));
  }
}

template <class T> __device__ void fill(T *dst, index_t ld, index_t rows, index_t cols, index_t part, double value) {
  FOR_TILES(rows, cols) FOR_STEPS {
    index_t i = top + x, j = left + y;
    if (i < rows && j < cols && (part & part_of(i, j))) narrow(dst[i + j * ld], {value, 0.0});
  }
}

template <class T> __device__ void shift(T *a, index_t ld, index_t n, Wide by, index_t make_real) {
  for (index_t i = (index_t)blockIdx.x * TILE * LANES + rank(); i < n; i += (index_t)gridDim.x * TILE * LANES) {
    Wide v = widen(a[i * (ld + 1)]) + by;
    narrow(a[i * (ld + 1)], {v.re, make_real ? 0.0 : v.im});
  }
}

template <class T> struct Term {
  Wide scalar;
  const T *a;
  index_t ld, trans;

  __device__ void stage(Tile<T> &tile, index_t rows, index_t cols, index_t top, index_t left) const {
    if (is_zero(scalar)) return;
    if (trans & TRANSPOSE) Fetched<T>(a, ld, cols, rows, left, top, WHOLE).stage(tile);
    else Fetched<T>(a, ld, rows, cols, top, left, WHOLE).stage(tile);
  }
  __device__ Wide at(const Tile<T> &tile, int x, int y) const {
    Wide v = widen(trans & TRANSPOSE ? tile[x][y] : tile[y][x]);
    return scaled(scalar, trans & CONJUGATE ? conjugate(v) : v);
  }
};

// The first term's scalar is not zero.
template <class T> __device__ void add(T *dst, index_t ld, index_t rows, index_t cols, Term<T> first, Term<T> second) {
  __shared__ Tile<T> a, b;
  FOR_TILES(rows, cols) {
    first.stage(a, rows, cols, top, left);
    second.stage(b, rows, cols, top, left);
    __syncthreads();
    FOR_STEPS if (top + x < rows && left + y < cols) {
      Wide v = first.at(a, x, y);
      narrow(dst[top + x + (left + y) * ld], is_zero(second.scalar) ? v : v + second.at(b, x, y));
    }
    __syncthreads();
  }
}

// The line that has item k, of lines of 1, 2, 3... items. The root is exact enough far beyond any card's memory.
__device__ index_t line_of(index_t k) { return (index_t)((sqrt(8.0 * k + 1) - 1) / 2); }

// Calls visit for each of this block's tiles on or below the diagonal, with that tile and its mirror image staged.
template <class T, class Visit> __device__ void for_tile_pairs(const T *a, index_t ld, index_t n, index_t part, Visit visit) {
  __shared__ Tile<T> lower, upper;
  for (index_t t = blockIdx.x; t < tiles(n) * (tiles(n) + 1) / 2; t += gridDim.x) {
    index_t row = line_of(t), top = row * TILE, left = (t - row * (row + 1) / 2) * TILE;
    Fetched<T> below(a, ld, n, n, top, left, part), above(a, ld, n, n, left, top, part);
    below.stage(lower);
    above.stage(upper);
    __syncthreads();
    visit(lower, upper, top, left);
    __syncthreads();
  }
}

template <class T> __device__ void transpose(T *a, index_t ld, index_t n, index_t part) {
  for_tile_pairs(a, ld, n, part, [=](Tile<T> &lower, Tile<T> &upper, index_t top, index_t left) {
    FOR_STEPS {
      if (top + x < n && left + y < n) a[top + x + (left + y) * ld] = upper[x][y];
      if (top != left && top + y < n) a[left + x + (top + y) * ld] = lower[x][y];
    }
  });
}

template <class T> __device__ void mirror(T *a, index_t ld, index_t n) {
  for_tile_pairs(a, ld, n, BELOW, [=](Tile<T> &lower, Tile<T> &, index_t top, index_t left) {
    FOR_STEPS if (left + x < top + y && top + y < n) narrow(a[left + x + (top + y) * ld], conjugate(widen(lower[x][y])));
  });
}

// This thread's first entry that fails the test of device.Stream.Asymmetry. The diagonal is read only for a pair whose
// own size does not clear it.
template <class T> __device__ bits_t asymmetry(const T *a, index_t ld, index_t n, double shift, double tolerance) {
  bits_t first = 0;
  auto root = [=](index_t i) { return sqrt(fabs(widen(a[i * (ld + 1)]).re + shift)); };
  for_tile_pairs(a, ld, n, WHOLE, [&](Tile<T> &lower, Tile<T> &upper, index_t top, index_t left) {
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

template <class T>
__device__ void gather(T *dst, index_t ld, index_t rows, index_t cols, const T *src, index_t src_ld, const int *order) {
  FOR_TILES(rows, cols) FOR_STEPS {
    index_t i = top + x, j = left + y;
    if (i < rows && j < cols) dst[i + j * ld] = src[order[i] + j * src_ld];
  }
}

// Read from its end, a packed lower triangle is a packed upper one turned half round.
template <class T>
__device__ void pack(T *a, index_t ld, index_t n, index_t part, T *packed, index_t first, index_t count, index_t backwards) {
  for (index_t at = (index_t)blockIdx.x * TILE * LANES + rank(); at < count; at += (index_t)gridDim.x * TILE * LANES) {
    index_t k = part & BELOW ? n * (n + 1) / 2 - 1 - (first + at) : first + at, j = line_of(k), i = k - j * (j + 1) / 2;
    T &entry = part & BELOW ? a[n - 1 - i + (n - 1 - j) * ld] : a[i + j * ld];
    if (backwards) entry = packed[at];
    else packed[at] = entry;
  }
}

// out holds the first position that is not finite, the largest finite magnitude, and a flag for each part that is not
// zero. An entry's position is i*row_step + j*col_step.
template <class T>
__device__ void scan(const T *a, index_t ld, index_t rows, index_t cols, index_t part, index_t row_step, index_t col_step, bits_t *out) {
  bits_t first = 0, non_zero = 0;
  double largest = 0;
  FOR_TILES(rows, cols) {
    Fetched<T> fetched(a, ld, rows, cols, top, left, part);
    FOR_STEPS {
      Wide v = widen(fetched.values[step]);
      if (!is_zero(v)) non_zero |= part_of(top + x, left + y);
      if (isfinite(v.re) && isfinite(v.im)) largest = fmax(largest, magnitude(v));
      else keep_first(first, (top + x) * row_step + (left + y) * col_step);
    }
  }
  publish_max(out, first);
  publish_max(out + 1, ordered(largest));
  for (int gap = TILE / 2; gap > 0; gap /= 2) non_zero |= __shfl_down_sync(~0u, non_zero, gap);
  if (threadIdx.x == 0 && non_zero) atomicOr(out + 2, non_zero);
}

template <class T> __device__ void norm1(const T *a, index_t ld, index_t rows, index_t cols, bits_t *out) {
  for (index_t j = blockIdx.x; j < cols; j += gridDim.x) {
    double sum = 0;
    for (index_t i = rank(); i < rows; i += TILE * LANES) sum += magnitude(widen(a[i + j * ld]));
    sum = block_sum(sum);
    if (rank() == 0) atomicMax(out, ordered(sum));
  }
}

template <class T>
__device__ void column_dots(T *dst, const T *a, index_t a_ld, index_t rows, index_t cols, const T *b, index_t b_ld) {
  for (index_t j = blockIdx.x; j < cols; j += gridDim.x) {
    Wide sum = {0.0, 0.0};
    for (index_t i = rank(); i < rows; i += TILE * LANES) sum = sum + widen(a[i + j * a_ld]) * widen(b[i + j * b_ld]);
    sum.re = block_sum(sum.re);
    sum.im = block_sum(sum.im);
    if (rank() == 0) narrow(dst[j], sum);
  }
}

#define KERNEL extern "C" __global__ void __launch_bounds__(TILE * LANES)
#define VIEW(T) T *p, index_t ld, index_t rows, index_t cols
#define TERM(T, n) double re##n, double im##n, const T *p##n, index_t ld##n, index_t trans##n

// The entry points, named as in scan_float64. Each starts with a view.
#define KERNELS(T, dtype)                                                                                               \
  KERNEL copy_##dtype(VIEW(T), const void *src, index_t src_ld, index_t kind) { copy(p, ld, rows, cols, src, src_ld, kind); } \
  KERNEL copy_strided_##dtype(VIEW(T), const void *src, index_t src_dtype, index_t first, const Axes axes) {            \
    for (index_t i = (index_t)blockIdx.x * TILE * LANES + rank(); i < rows; i += (index_t)gridDim.x * TILE * LANES) {   \
      bits_t rest = first + i;                                                                                          \
      index_t at = 0, outer = axes.count - 1;                                                                           \
      _Pragma("unroll 1") for (int k = 0; k < outer; k++) {                                                             \
        bits_t quotient = rest / axes.axis[k].length;                                                                   \
        at += (rest - quotient * axes.axis[k].length) * axes.axis[k].stride;                                            \
        rest = quotient;                                                                                                \
      }                                                                                                                 \
      narrow(p[i], load_any(src, src_dtype, at + rest * axes.axis[outer].stride));                                      \
    }                                                                                                                   \
  }                                                                                                                     \
  KERNEL fill_##dtype(VIEW(T), index_t part, double value) { fill(p, ld, rows, cols, part, value); }                    \
  KERNEL shift_##dtype(VIEW(T), double re, double im, index_t make_real) { shift(p, ld, min(rows, cols), {re, im}, make_real); } \
  KERNEL add_##dtype(VIEW(T), TERM(T, 1), TERM(T, 2)) {                                                                 \
    add<T>(p, ld, rows, cols, {{re1, im1}, p1, ld1, trans1}, {{re2, im2}, p2, ld2, trans2});                            \
  }                                                                                                                     \
  KERNEL transpose_##dtype(VIEW(T), index_t part) { transpose(p, ld, rows, part); }                                     \
  KERNEL mirror_##dtype(VIEW(T)) { mirror(p, ld, rows); }                                                               \
  KERNEL asymmetry_##dtype(VIEW(T), double shift, double tolerance, bits_t *out) {                                      \
    publish_max(out, asymmetry(p, ld, rows, shift, tolerance));                                                         \
  }                                                                                                                     \
  KERNEL gather_##dtype(VIEW(T), const T *src, index_t src_ld, const int *order) { gather(p, ld, rows, cols, src, src_ld, order); } \
  KERNEL pack_##dtype(VIEW(T), index_t part, T *packed, index_t first, index_t count, index_t backwards) {              \
    pack(p, ld, rows, part, packed, first, count, backwards);                                                           \
  }                                                                                                                     \
  KERNEL scan_##dtype(VIEW(T), index_t part, index_t row_step, index_t col_step, bits_t *out) {                         \
    scan(p, ld, rows, cols, part, row_step, col_step, out);                                                             \
  }                                                                                                                     \
  KERNEL norm1_##dtype(VIEW(T), bits_t *out) { norm1(p, ld, rows, cols, out); }                                         \
  KERNEL column_dots_##dtype(VIEW(T), const T *b, index_t b_ld, T *dst) { column_dots(dst, p, ld, rows, cols, b, b_ld); }

KERNELS(float, float32)
KERNELS(double, float64)
KERNELS(Complex<float>, complex64)
KERNELS(Complex<double>, complex128)
