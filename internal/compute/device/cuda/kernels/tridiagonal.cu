// The kernels of device.TwoStage for the tridiagonal problem: bisection, and the merges of divide and conquer.
//
// Both kinds of search halve the range of a number's bits. That takes 64 steps at most, needs no safeguard, and is as accurate for a
// tiny number as for a large one. VIEW declares a matrix: a, ld, rows and cols. A block is TILE x WARPS threads, and bits_t is 64 bits.
#pragma once
#include "team.cuh"

// 1 / v to within a unit in the last place, where both are normal numbers. A division takes three times as long.
__device__ double reciprocal(double v) {
  double estimate;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(v));
  double error = fma(-v, estimate, 1.0);
  return fma(estimate, fma(error, error, error), estimate);
}

// Numbers are in the same order as their ordinals, and neighbours differ by 1.
constexpr bits_t ORDINAL_OF_ZERO = 1ull << 63;
__device__ bits_t ordinal(double v) { return v < 0 ? ORDINAL_OF_ZERO - abs_bits(v) : ORDINAL_OF_ZERO + abs_bits(v); }
__device__ double from_ordinal(bits_t k) {
  return k < ORDINAL_OF_ZERO ? -__longlong_as_double(ORDINAL_OF_ZERO - k) : __longlong_as_double(k - ORDINAL_OF_ZERO);
}

constexpr double MIN_PIVOT = 0x1p-1000;

// How many eigenvalues are up to x: as many as pivots of T - x I are not positive. Every thread of the block must call it.
__device__ int count_eigenvalues(const double *d, const double *e, int n, double x) {
  constexpr int CHUNK = 1024;
  __shared__ double2 staged[CHUNK];
  int count = 0;
  double pivot = 1;
  for (int first = 0; first < n; first += CHUNK) {
    int length = min(CHUNK, n - first);
    for (int i = rank(); i < length; i += THREADS) staged[i] = {d[first + i], first + i > 0 ? abs_squared(e[first + i - 1]) : 0};
    __syncthreads();
    _Pragma("unroll 8") for (int i = 0; i < length; i++) {
      pivot = fma(-staged[i].y, reciprocal(pivot), staged[i].x - x);
      if (fabs(pivot) < MIN_PIVOT) pivot = -MIN_PIVOT;
      count += __double2hiint(pivot) < 0;
    }
    __syncthreads();
  }
  return count;
}

// A team of lanes finds each eigenvalue, by cutting its interval at one point for each lane. VIEW is the result.
template <class T> KERNEL stebz(VIEW, const double *d, const double *e, index_t team_size) {
  Team team(team_size);
  int number = (blockIdx.x * THREADS + rank()) / team.size;
  bits_t below = ordinal(-4), above = ordinal(4);
  while (__syncthreads_or(above - below > 1)) {
    bits_t step = max((above - below) / (team.size + 1), 1ull), point = min(below + (team.lane + 1) * step, above);
    bool reached = count_eigenvalues(d, e, rows, from_ordinal(point)) > number || point == above;
    above = ~team.largest(~(reached ? point : above));
    below = team.largest(point < above ? point : below);
  }
  double value = from_ordinal(above);
  if (team.lane == 0 && number < rows) a[number] = fabs(value) <= MIN_PIVOT ? 0 : value;
}

// One equation of a device.Secular.
struct Secular {
  int size;
  const double *poles, *weights;
  double *origins, *offsets;

  // The secular function at origin + offset, for a whole warp.
  __device__ double at(double origin, double offset) const {
    double sum = 0;
    _Pragma("unroll 4") for (int i = threadIdx.x; i < size; i += TILE) {
      sum = fma(abs_squared(weights[i]), reciprocal(poles[i] - origin - offset), sum);
    }
    return 1 + Team(TILE).sum(sum);
  }
  // Pole i minus root j.
  __device__ double distance(int i, int j) const { return poles[i] - origins[j] - offsets[j]; }
};

// The parameters of a device.Secular whose columns have a length. EQUATION(q) is that of column q.
#define SECULAR index_t length, const int *sizes, const double *poles, const double *weights, double *origins, double *offsets
#define EQUATION(q) Secular{sizes[q], poles + (q) * length, weights + (q) * length, origins + (q) * length, offsets + (q) * length}

// The next three kernels have a warp for each entry of VIEW, which has a column for each equation. This gives the warp its entry (j, q).
#define FOR_WARP_ENTRY                                    \
  int entry = blockIdx.x * WARPS + threadIdx.y;           \
  if (entry >= rows * cols) return;                       \
  int j = entry % (int)rows, q = entry / (int)rows;       \
  Secular f = EQUATION(q);                                \
  if (j >= f.size) return

// Root j lies above pole j, and below the next. The sign of the function half way tells which is nearer.
template <class T> KERNEL secular_roots(VIEW, SECULAR) {
  FOR_WARP_ENTRY;
  double origin = f.poles[j], max_offset = 0, direction = 1;
  if (j + 1 == f.size) {
    for (int i = threadIdx.x; i < f.size; i += TILE) max_offset += 2 * abs_squared(f.weights[i]);
    max_offset = Team(TILE).sum(max_offset);
  } else if (max_offset = (f.poles[j + 1] - origin) / 2; f.at(origin, max_offset) < 0) {
    origin = f.poles[j + 1], direction = -1;
  }
  bits_t below = ordinal(MIN_PIVOT), above = ordinal(max_offset);
  while (below + 1 < above) {
    bits_t middle = below + (above - below) / 2;
    if (direction * f.at(origin, direction * from_ordinal(middle)) >= 0) above = middle;
    else below = middle;
  }
  if (threadIdx.x == 0) f.origins[j] = origin, f.offsets[j] = direction * from_ordinal(above);
}

// Sets VIEW to the weights for which the computed roots are exact, by Loewner's formula. With those, the vectors are orthogonal
// however close the roots are (Gu and Eisenstat, 1995).
template <class T> KERNEL exact_weights(VIEW, SECULAR) {
  FOR_WARP_ENTRY;
  double square = 1;
  for (int root = threadIdx.x; root < f.size; root += TILE) square *= f.distance(j, root) / (root == j ? -1 : f.poles[j] - f.poles[root]);
  for (int gap = TILE / 2; gap > 0; gap /= 2) square *= __shfl_xor_sync(~0u, square, gap);
  if (threadIdx.x == 0) a[entry] = copysign(sqrt(square), f.weights[j]);
}

// The eigenvector of root j has the entries weights[i] / distance(i, j). This sets VIEW to the reciprocals of their norms.
template <class T> KERNEL secular_norms(VIEW, SECULAR) {
  FOR_WARP_ENTRY;
  double square = 0;
  for (int i = threadIdx.x; i < f.size; i += TILE) square += abs_squared(f.weights[i] * reciprocal(f.distance(i, j)));
  square = Team(TILE).sum(square);
  if (threadIdx.x == 0) a[entry] = 1 / sqrt(square);
}

// VIEW is the transpose of Laed3's z, so it has a row for each vector.
template <class T> KERNEL secular_vectors(VIEW, SECULAR, const double *scales, const int *z_rows, const int *wanted) {
  FOR_TILES(rows, cols) FOR_STEPS {
    int vector = top + x, entry = left + y;
    if (vector >= rows || entry >= cols) continue;
    int q = entry / (int)length, i = entry % (int)length, j = wanted[q * rows + vector];
    Secular f = EQUATION(q);
    double value = i < f.size && j < f.size ? f.weights[i] * reciprocal(f.distance(i, j)) * scales[q * length + j] : i == j;
    a[vector + (q * length + z_rows[entry]) * ld] = value;
  }
}

// VIEW is the transpose of Rot's z. Each thread takes one of its rows through a group's rotations.
template <class T>
KERNEL rotate_rows(VIEW, index_t length, index_t max_count, const int *counts, const int2 *pairs, const double2 *coefficients) {
  for (index_t q = blockIdx.y; q * length < cols; q += gridDim.y) FOR_INDICES(rows) {
    T *row = a + i + q * length * ld;
    for (index_t k = q * max_count + counts[q] - 1; k >= q * max_count; k--) {
      T &one = row[pairs[k].x * ld], &two = row[pairs[k].y * ld];
      double c = coefficients[k].x, s = coefficients[k].y, first = one, second = two;
      one = c * first - s * second, two = s * first + c * second;
    }
  }
}
