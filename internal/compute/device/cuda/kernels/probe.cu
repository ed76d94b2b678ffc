// The kernels of device.Probes, with which results are checked. A probe is a complex128 matrix of two columns: a vector,
// and for each of its entries a bound, which is the same product taken in absolute values.
//
// Every sum is taken in a fixed order, so that the same result always gives the same checksum.
//
// VIEW declares the matrix: a, ld, rows and cols. In a 32 x 32 tile that starts at (top, left), FOR_STEPS visits the
// thread's entries (x, y), and a Fragment loads those. rank() is a thread's number in its block. Wide is a complex double.
#pragma once
#include "common.cuh"

struct ProbeEntry {
  Wide value;
  double bound;
};

__device__ ProbeEntry operator+(ProbeEntry a, ProbeEntry b) { return {a.value + b.value, a.bound + b.bound}; }
__device__ ProbeEntry from_lane(ProbeEntry v, int lane) { return {from_lane(v.value, lane), from_lane(v.bound, lane)}; }
__device__ double abs1(Wide v) { return fabs(v.re) + fabs(v.im); }

struct Probe {
  Wide *data;
  index_t ld;

  __device__ ProbeEntry at(index_t i) const { return {data[i], data[i + ld].re}; }
  __device__ void set(index_t i, ProbeEntry v) const { data[i] = v.value, data[i + ld] = {v.bound, 0.0}; }
};

// device.SplitMix64
__device__ bits_t split_mix64(bits_t v) {
  v += 0x9e3779b97f4a7c15ull;
  v = (v ^ v >> 30) * 0xbf58476d1ce4e5b9ull;
  v = (v ^ v >> 27) * 0x94d049bb133111ebull;
  return v ^ v >> 31;
}

// Turns 32 random bits into a number between 0.5 and 1, of either sign.
__device__ double random_part(unsigned bits) { return ((bits >> 1) + 2147483648.0) / (bits & 1 ? -4294967296.0 : 4294967296.0); }

template <class T> KERNEL random_probe(VIEW, Wide *rest, index_t rest_rows, bits_t seed) {
  FOR_INDICES(rest_rows) rest[i] = {};
  FOR_INDICES(rows) {
    bits_t bits = split_mix64(seed + i);
    Wide v = {random_part(bits), random_part(bits >> 32)};
    Probe{a, ld}.set(i, {v, fmax(fabs(v.re), fabs(v.im))});
  }
}

// MultiplyProbe is y += scale * (A * x + shift * x). This is all of it but A * x.
struct ProbeUpdate {
  Probe y, x;
  index_t x_rows;
  Wide shift, scale;
  double slack;

  // sum is row i of A * x.
  __device__ void apply(index_t i, ProbeEntry sum) const {
    if (i < x_rows && !is_zero(shift)) sum = sum + ProbeEntry{shift * x.at(i).value, abs1(shift) * x.at(i).bound};
    y.set(i, y.at(i) + ProbeEntry{scaled(scale, sum.value), abs1(scale) * sum.bound + slack});
  }
};
#define UPDATE_PARAMS                                                                                               \
  Wide *y, index_t y_ld, Wide *x, index_t x_ld, index_t x_rows, double shift_re, double shift_im, double scale_re, \
      double scale_im, double slack
#define UPDATE_FROM_PARAMS ProbeUpdate{{y, y_ld}, {x, x_ld}, x_rows, {shift_re, shift_im}, {scale_re, scale_im}, slack}

// How the entries of A are read, as in device.Term. other is its Elementwise factor.
template <class T> struct ReadOptions {
  index_t part, conjugated, real_diagonal;
  double floor;
  const T *other;
  index_t other_row_stride, other_col_stride, other_conjugated;
};
#define READ_PARAMS                                                                                                \
  index_t part, index_t conjugated, index_t real_diagonal, double floor, const T *other, index_t other_row_stride, \
      index_t other_col_stride, index_t other_conjugated
#define READ_FROM_PARAMS(other) \
  ReadOptions<T>{part, conjugated, real_diagonal, floor, other, other_row_stride, other_col_stride, other_conjugated}

// Entry (i, j) of the view, times an entry of x. inside is false past the view's edge.
template <bool ELEMENTWISE, class T>
__device__ ProbeEntry times(T entry, const ReadOptions<T> &read, index_t i, index_t j, bool inside, ProbeEntry x) {
  Wide v = widen(entry);
  if (read.conjugated) v = conjugate(v);
  if (!IS_REAL<T> && read.real_diagonal && i == j) v.im = 0;
  if (ELEMENTWISE && inside) {
    Wide other = widen(read.other[i * read.other_row_stride + j * read.other_col_stride]);
    v = v * (read.other_conjugated ? conjugate(other) : other);
  }
  if (IS_REAL<T>) return {{v.re * x.value.re, v.re * x.value.im}, (fabs(v.re) + read.floor) * x.bound};
  return {v * x.value, (abs1(v) + read.floor) * x.bound};
}

// A block sums TILE rows of A at a time, which with TRANSPOSED are columns of the view. To fill the card, gridDim.y blocks
// may split those rows between them. Each then writes to partial_sums, and add_partial_sums finishes the work.
// update, a ProbeUpdate or a ProductComparison, has x and takes each row's sum.
template <bool TRANSPOSED, bool ELEMENTWISE, class T, class Update>
__device__ void multiply_probe_matrix(VIEW, ReadOptions<T> read, Update &&update, ProbeEntry *partial_sums) {
  __shared__ ProbeEntry warp_sums[WARPS][TILE];
  const index_t outer = TRANSPOSED ? cols : rows, inner = TRANSPOSED ? rows : cols;
  const index_t per_block = (tiles(inner) + gridDim.y - 1) / gridDim.y * TILE;
  auto write = [&](index_t i, ProbeEntry sum) {
    if (i >= outer) return;
    if (gridDim.y == 1) update.apply(i, sum);
    else partial_sums[blockIdx.y * outer + i] = sum;
  };
  for (index_t first = (index_t)blockIdx.x * TILE; first < outer; first += (index_t)gridDim.x * TILE) {
    index_t from = blockIdx.y * per_block, to = min(from + per_block, inner);
    if (!(read.part & (TRANSPOSED ? STRICT_UPPER : STRICT_LOWER))) from = max(from, first);
    if (!(read.part & (TRANSPOSED ? STRICT_LOWER : STRICT_UPPER))) to = min(to, first + TILE);
    ProbeEntry sums[STEPS] = {};
    _Pragma("unroll 1") for (index_t at = from; at < to; at += TILE) {
      // Each thread loads one entry of x beside its entries of the tile, and a warp shares them.
      index_t top = TRANSPOSED ? at : first, left = TRANSPOSED ? first : at;
      ProbeEntry mine = at + threadIdx.x < to ? update.x.at(at + threadIdx.x) : ProbeEntry{};
      Fragment<T> fragment(a, ld, rows, cols, top, left, read.part);
      FOR_STEPS {
        index_t i = top + x, j = left + y;
        ProbeEntry &sum = sums[TRANSPOSED ? step : 0];
        sum = sum + times<ELEMENTWISE>(fragment.values[step], read, i, j, i < rows && j < cols, TRANSPOSED ? mine : from_lane(mine, y));
      }
    }
    if (TRANSPOSED) {
      FOR_STEPS {
        ProbeEntry sum = {{warp_sum(sums[step].value.re), warp_sum(sums[step].value.im)}, warp_sum(sums[step].bound)};
        if (x == 0) write(first + y, sum);
      }
      continue;
    }
    warp_sums[threadIdx.y][threadIdx.x] = sums[0];
    __syncthreads();
    if (threadIdx.y == 0) {
      for (int warp = 1; warp < WARPS; warp++) sums[0] = sums[0] + warp_sums[warp][threadIdx.x];
      write(first + threadIdx.x, sums[0]);
    }
    __syncthreads();
  }
}

// The two options are template parameters, so that no variant pays for another's registers.
template <bool TRANSPOSED, bool ELEMENTWISE, class T> KERNEL multiply_probe(VIEW, UPDATE_PARAMS, ProbeEntry *partial_sums, READ_PARAMS) {
  multiply_probe_matrix<TRANSPOSED, ELEMENTWISE>(a, ld, rows, cols, READ_FROM_PARAMS(other), UPDATE_FROM_PARAMS, partial_sums);
}

// Each row has count partial sums.
template <class Update> __device__ void apply_partial_sums(index_t rows, Update &&update, const ProbeEntry *partial_sums, index_t count) {
  FOR_INDICES(rows) {
    ProbeEntry sum = {};
    _Pragma("unroll 8") for (index_t k = 0; k < count; k++) sum = sum + partial_sums[k * rows + i];
    update.apply(i, sum);
  }
}

template <class T> KERNEL add_partial_sums(VIEW, UPDATE_PARAMS, const ProbeEntry *partial_sums, index_t count) {
  apply_partial_sums(rows, UPDATE_FROM_PARAMS, partial_sums, count);
}

__device__ void warp_atomic_add(bits_t *out, bits_t v) {
  v = warp_sum(v);
  if (threadIdx.x == 0 && v != 0) atomicAdd(out, v);
}

// One thread's part of a device.Residual.
struct Residual {
  double ceiling, largest = 0;
  bits_t compared = 0, non_finite = 0, checksum = 0;

  __device__ void add_row(index_t i, ProbeEntry first, ProbeEntry second) {
    Wide difference = first.value - second.value;
    checksum += split_mix64(split_mix64(i + __double_as_longlong(second.value.re)) + __double_as_longlong(second.value.im));
    if (isfinite(difference.re) && isfinite(difference.im) && isfinite(first.bound + second.bound)) {
      compared++;
      if (!is_zero(difference)) largest = fmax(largest, fmax(fabs(difference.re), fabs(difference.im)) / fabs(first.bound + second.bound));
    } else if (first.bound < ceiling) {
      non_finite++;
    }
  }

  // The host gets Max, Compared, NonFinite and Checksum, over all threads.
  __device__ void send(RESULT_WORDS) const {
    warp_atomic_max(out, abs_bits(largest));
    warp_atomic_add(out + 1, compared);
    warp_atomic_add(out + 2, non_finite);
    warp_atomic_add(out + 3, checksum);
    send_to_host(out, host);
  }
};

template <class T> KERNEL compare_probes(VIEW, Wide *b, index_t b_ld, double ceiling, RESULT_WORDS) {
  Residual residual{ceiling};
  FOR_INDICES(rows) residual.add_row(i, Probe{a, ld}.at(i), Probe{b, b_ld}.at(i));
  residual.send(out, host);
}

// A column of any dtype, read as a probe.
template <class T> struct Column {
  const T *data;
  index_t stride;
  double floor;

  __device__ ProbeEntry at(index_t i) const {
    Wide v = widen(data[i * stride]);
    return {v, abs1(v) + floor};
  }
};

// CompareProduct compares scale * A * x with y. This is all of it but A * x.
template <class T> struct ProductComparison {
  Column<T> x, y;
  Wide scale;
  double slack;
  Residual residual;

  __device__ void apply(index_t i, ProbeEntry sum) { residual.add_row(i, {scaled(scale, sum.value), abs1(scale) * sum.bound + slack}, y.at(i)); }
};
#define COMPARISON_PARAMS \
  const T *x, index_t x_stride, const T *y, index_t y_stride, double floor, double scale_re, double scale_im, double slack, double ceiling
#define COMPARISON_FROM_PARAMS ProductComparison<T>{{x, x_stride, floor}, {y, y_stride, 0}, {scale_re, scale_im}, slack, {ceiling}}

// If the rows' sums are split between blocks, compare_partial_sums sends the result.
template <bool TRANSPOSED, class T> KERNEL compare_product(VIEW, COMPARISON_PARAMS, ProbeEntry *partial_sums, RESULT_WORDS) {
  auto comparison = COMPARISON_FROM_PARAMS;
  multiply_probe_matrix<TRANSPOSED, false>(a, ld, rows, cols, ReadOptions<T>{FULL, false, false, floor}, comparison, partial_sums);
  if (gridDim.y == 1) comparison.residual.send(out, host);
}

template <class T> KERNEL compare_partial_sums(VIEW, COMPARISON_PARAMS, const ProbeEntry *partial_sums, index_t count, RESULT_WORDS) {
  auto comparison = COMPARISON_FROM_PARAMS;
  apply_partial_sums(rows * cols, comparison, partial_sums, count);
  comparison.residual.send(out, host);
}
