// The arithmetic of Gaussian elimination with partial pivoting, which the blocked and the batched factorizations share.
// Unlike the other kernels they round in the stored precision, as LAPACK does. Wide is a complex double, and TILE is 32.
#pragma once
#include "common.cuh"

// A strip is the columns that are factored at a time: as many entries of a row as a thread can keep in registers. This
// is device.Getf2Width.
template <class T> constexpr int STRIP_WIDTH = sizeof(T) > 8 ? TILE / 2 : TILE;

// The row number of a thread that has no row.
constexpr unsigned NO_ROW = ~0u;

// c - a * b
template <class R> __device__ R minus_product(R c, R a, R b) { return fma(-a, b, c); }
template <class R> __device__ Complex<R> minus_product(Complex<R> c, Complex<R> a, Complex<R> b) {
  return {fma(a.im, b.im, fma(-a.re, b.re, c.re)), fma(-a.im, b.re, fma(-a.re, b.im, c.im))};
}

// v / pivot. A zero pivot has only zeros below it, which stay as they are. Multiplying by a reciprocal would be faster,
// but would overflow for the smallest pivots.
template <class R> __device__ R multiplier(R v, R pivot) { return pivot == 0 ? v : v / pivot; }
// The square of a float is always a normal double, so this needs no scaling, and one division in place of six.
__device__ Complex<float> multiplier(Complex<float> v, Complex<float> pivot) {
  Wide by = conjugate(widen(pivot)), product = widen(v) * by;
  double square = by.re * by.re + by.im * by.im;
  if (square == 0) return v;
  narrow(v, scaled({1 / square, 0}, product));
  return v;
}
__device__ Wide multiplier(Wide v, Wide pivot) {
  double size = fmax(fabs(pivot.re), fabs(pivot.im));
  if (size == 0) return v;
  double a = v.re / size, b = v.im / size, c = pivot.re / size, d = pivot.im / size, square = c * c + d * d;
  return {(a * c + b * d) / square, (b * c - a * d) / square};
}

// What pivots are chosen by: |re| + |im|, as in LAPACK, in bits that compare as integers.
template <class R> __device__ bits_t pivot_key(R v) { return abs_bits(v); }
template <class R> __device__ bits_t pivot_key(Complex<R> v) { return abs_bits((double)fabs(v.re) + (double)fabs(v.im)); }

// Where a row is once the rows one and other have been swapped.
__device__ int after_swap(int row, int one, int other) { return row == one ? other : row == other ? one : row; }

// A row that may be the next pivot. The largest key wins, and among equals the first row.
struct Candidate {
  bits_t key = 0;
  unsigned row = NO_ROW;

  __device__ bool beats(Candidate other) const { return key > other.key || (key == other.key && row < other.row); }

  // The lane that has the warp's best candidate. The upper half of the key nearly always decides.
  __device__ int best_lane() const {
    unsigned high = key >> 32, low = key;
    bool best = high == warp_max(high);
    unsigned tied = __ballot_sync(~0u, best);
    if (__popc(tied) > 1) {
      best &= low == warp_max(best ? low : 0);
      best &= ~row == warp_max(best ? ~row : 0);
      tied = __ballot_sync(~0u, best);
    }
    return __ffs(tied) - 1;
  }
};
