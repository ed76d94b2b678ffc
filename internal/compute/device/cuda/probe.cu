
// The kernels that results are checked with. They follow kernels.cu, and take a probe as a view of Wide.
//
// Every sum is taken in a fixed order, so that the same result always leaves the same print.

struct Sum {
  Wide value;
  double bound;
};

__device__ Sum operator+(Sum a, Sum b) { return {a.value + b.value, a.bound + b.bound}; }
__device__ double size_of(Wide v) { return fabs(v.re) + fabs(v.im); }

__device__ Sum of_thread(Sum v, int x) {
  return {{__shfl_sync(~0u, v.value.re, x), __shfl_sync(~0u, v.value.im, x)}, __shfl_sync(~0u, v.bound, x)};
}

template <class T> constexpr bool IS_REAL = true;
template <class R> constexpr bool IS_REAL<Complex<R>> = false;

struct Probe {
  Wide *p;
  index_t ld;

  __device__ Sum at(index_t i) const { return {p[i], p[i + ld].re}; }
  __device__ void set(index_t i, Sum v) const { p[i] = v.value, p[i + ld] = {v.bound, 0.0}; }
};

// device.Scramble
__device__ bits_t scramble(bits_t v) {
  v += 0x9e3779b97f4a7c15ull;
  v = (v ^ v >> 30) * 0xbf58476d1ce4e5b9ull;
  v = (v ^ v >> 27) * 0x94d049bb133111ebull;
  return v ^ v >> 31;
}

#define FOR_ROWS(rows) \
  for (index_t i = (index_t)blockIdx.x * TILE * LANES + rank(); i < rows; i += (index_t)gridDim.x * TILE * LANES)

__device__ double drawn(unsigned bits) { return ((bits >> 1) + 2147483648.0) / (bits & 1 ? -4294967296.0 : 4294967296.0); }

KERNEL draw_complex128(VIEW(Wide), bits_t seed) {
  FOR_ROWS(rows) {
    bits_t bits = scramble(seed + i);
    Wide v = {drawn(bits), drawn(bits >> 32)};
    Probe{p, ld}.set(i, {v, fmax(fabs(v.re), fabs(v.im))});
  }
}

// What remains of a projection once a row's sum is whole.
struct Ending {
  Probe y, x;
  index_t x_rows;
  Wide shift, scale;
  double slack;

  __device__ void finish(index_t i, Sum sum) const {
    if (i < x_rows && !is_zero(shift)) sum = sum + Sum{shift * x.at(i).value, size_of(shift) * x.at(i).bound};
    y.set(i, y.at(i) + Sum{scaled(scale, sum.value), size_of(scale) * sum.bound + slack});
  }
};

// How the entries of a view are read. The other factor, if there is one, has these steps down and across.
template <class T> struct Reading {
  index_t part, conjugated, real_diagonal;
  double floor;
  const T *other;
  index_t down, across, other_conjugated;
};

template <bool PAIRED, class T> __device__ Sum times(T entry, const Reading<T> &how, index_t i, index_t j, bool inside, Sum x) {
  Wide v = widen(entry);
  if (how.conjugated) v = conjugate(v);
  if (!IS_REAL<T> && how.real_diagonal && i == j) v.im = 0;
  if (PAIRED && inside) {
    Wide other = widen(how.other[i * how.down + j * how.across]);
    v = v * (how.other_conjugated ? conjugate(other) : other);
  }
  if (IS_REAL<T>) return {{v.re * x.value.re, v.re * x.value.im}, (fabs(v.re) + how.floor) * x.bound};
  return {v * x.value, (size_of(v) + how.floor) * x.bound};
}

// A block sums a strip of 32 rows, or with DOWN of 32 columns. So that the card is full, gridDim.y blocks share each
// strip, and then leave their shares for total to add up.
template <bool DOWN, bool PAIRED, class T>
__device__ void project(const T *a, index_t ld, index_t rows, index_t cols, Reading<T> how, Ending ending, Sum *shares) {
  __shared__ Sum lanes[LANES][TILE];
  const index_t outer = DOWN ? cols : rows, inner = DOWN ? rows : cols, share = (tiles(inner) + gridDim.y - 1) / gridDim.y * TILE;
  auto deliver = [&](index_t i, Sum sum) {
    if (i >= outer) return;
    if (gridDim.y == 1) ending.finish(i, sum);
    else shares[blockIdx.y * outer + i] = sum;
  };
  for (index_t first = (index_t)blockIdx.x * TILE; first < outer; first += (index_t)gridDim.x * TILE) {
    index_t from = blockIdx.y * share, to = min(from + share, inner);
    if (!(how.part & (DOWN ? ABOVE : BELOW))) from = max(from, first);
    if (!(how.part & (DOWN ? BELOW : ABOVE))) to = min(to, first + TILE);
    Sum sums[STEPS] = {};
#pragma unroll 1
    for (index_t at = from; at < to; at += TILE) {
      // Each thread fetches one entry of x beside its entries of the tile, and a warp shares them.
      index_t top = DOWN ? at : first, left = DOWN ? first : at;
      Sum mine = at + threadIdx.x < to ? ending.x.at(at + threadIdx.x) : Sum{};
      Fetched<T> fetched(a, ld, rows, cols, top, left, how.part);
      FOR_STEPS {
        index_t i = top + x, j = left + y;
        Sum &sum = sums[DOWN ? step : 0];
        sum = sum + times<PAIRED>(fetched.values[step], how, i, j, i < rows && j < cols, DOWN ? mine : of_thread(mine, y));
      }
    }
    if (DOWN) {
      FOR_STEPS {
        Sum sum = {{warp_sum(sums[step].value.re), warp_sum(sums[step].value.im)}, warp_sum(sums[step].bound)};
        if (x == 0) deliver(first + y, sum);
      }
      continue;
    }
    lanes[threadIdx.y][threadIdx.x] = sums[0];
    __syncthreads();
    if (threadIdx.y == 0) {
      for (int lane = 1; lane < LANES; lane++) sums[0] = sums[0] + lanes[lane][threadIdx.x];
      deliver(first + threadIdx.x, sums[0]);
    }
    __syncthreads();
  }
}

#define ENDING Wide *y, index_t y_ld, Wide *x, index_t x_ld, index_t x_rows, double shift_re, double shift_im, double scale_re, double scale_im, double slack
#define ENDED {{y, y_ld}, {x, x_ld}, x_rows, {shift_re, shift_im}, {scale_re, scale_im}, slack}

KERNEL total_complex128(VIEW(Wide), ENDING, const Sum *shares, index_t count) {
  FOR_ROWS(rows) {
    Sum sum = {};
    for (index_t share = 0; share < count; share++) sum = sum + shares[share * rows + i];
    Ending ENDED.finish(i, sum);
  }
}

__device__ void publish_sum(bits_t *out, bits_t v) {
  if (v = warp_sum(v), threadIdx.x == 0 && v != 0) atomicAdd(out, v);
}

// out has the fields of device.Gap, in order.
KERNEL compare_complex128(VIEW(Wide), Wide *second, index_t second_ld, double ceiling, bits_t *out) {
  double largest = 0;
  bits_t compared = 0, lost = 0, print = 0;
  FOR_ROWS(rows) {
    Sum a = Probe{p, ld}.at(i), b = Probe{second, second_ld}.at(i);
    Wide difference = a.value - b.value;
    print += scramble(scramble(i + __double_as_longlong(b.value.re)) + __double_as_longlong(b.value.im));
    if (isfinite(difference.re) && isfinite(difference.im) && isfinite(a.bound + b.bound)) {
      compared++;
      if (!is_zero(difference)) largest = fmax(largest, fmax(fabs(difference.re), fabs(difference.im)) / fabs(a.bound + b.bound));
    } else if (a.bound < ceiling) {
      lost++;
    }
  }
  publish_max(out, ordered(largest));
  publish_sum(out + 1, compared);
  publish_sum(out + 2, lost);
  publish_sum(out + 3, print);
}

// Each way of projecting is a kernel of its own, so that none pays for another's registers.
#define PROJECTION(name, DOWN, PAIRED, T, dtype)                                                                         \
  KERNEL name##_##dtype(VIEW(T), ENDING, Sum *shares, index_t part, index_t conjugated, index_t real_diagonal, double floor, \
                        const T *other, index_t down, index_t across, index_t other_conjugated) {                        \
    project<DOWN, PAIRED, T>(p, ld, rows, cols, {part, conjugated, real_diagonal, floor, other, down, across, other_conjugated}, ENDED, shares); \
  }
#define PROJECTIONS(T, dtype)                                 \
  PROJECTION(project_rows, false, false, T, dtype)            \
  PROJECTION(project_columns, true, false, T, dtype)          \
  PROJECTION(project_rows_paired, false, true, T, dtype)      \
  PROJECTION(project_columns_paired, true, true, T, dtype)

PROJECTIONS(float, float32)
PROJECTIONS(double, float64)
PROJECTIONS(Complex<float>, complex64)
PROJECTIONS(Complex<double>, complex128)
