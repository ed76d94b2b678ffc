// QR, Hermitian eigenvalues and the SVD of a batch, by the methods of LAPACK's geqr2, syev and gesvd. A block is one warp, and each
// of its teams takes one member: see team.cuh. A member stays in shared memory if there is room, and otherwise in the array work.
//
// BATCH_VIEW declares the input: a, ld, rows, cols, batch_stride and count. An output whose pointer is null is not wanted.
#pragma once
#include "batched.cu"
#include "householder.cuh"
#include "qr_iteration.cuh"

#define TEAM_KERNEL __global__ void __launch_bounds__(TILE)
#define TEAM_PARAMS BATCH_VIEW, index_t trans, index_t team_size, double *work, index_t work_length

// One member's decomposition. Its memory is laid out as device.BatchedWorkLength counts it.
template <class T> struct Decomposition {
  typedef typename WorkingType<T>::W W;
  Team team;
  int m, n;
  // The taus have been used up before the rotations take their place.
  double *d, *e;
  Rotation *left, *right;
  W *left_taus, *right_taus;
  Block<W> a;
  // The input is a times unscale. That is NaN, and a is zero, if the input is not finite.
  double unscale;

  // With hermitian, it reads the lower triangle and the real part of the diagonal. It scales the largest entry to between 1 and
  // 2^(1 + headroom), and by as little as it can.
  __device__ Decomposition(Team team, Matrix<const T> input, int m, int n, bool conjugated, bool hermitian, bits_t headroom,
                           double *memory)
      : team(team), m(m), n(n) {
    int p = min(m, n);
    d = memory, e = memory + p;
    left = (Rotation *)(memory + 2 * p), right = left + p;
    left_taus = (W *)left, right_taus = (W *)right;
    a = {(W *)(memory + 6 * p), 1, m | 1};

    bits_t largest = 0;
    for_entries(team, input, m, n, [&](int i, int j) {
      if (hermitian && i < j) return;
      Wide v = widen(input.at(i, j));
      if (conjugated) v.im = -v.im;
      if (hermitian && i == j) v.im = 0;
      largest = max(largest, max(abs_bits(v.re), abs_bits(v.im)));
      if (hermitian) narrow(a(j, i), conjugate(v));
      narrow(a(i, j), v);
    });
    // The scale is a power of two, read from the exponent's bits.
    bits_t exponent = team.largest(largest) >> 52;
    bool finite = exponent < 0x7ff;
    constexpr bits_t OF_ONE = 1023;
    if (exponent > OF_ONE) exponent -= min(exponent - OF_ONE, headroom);
    unscale = __longlong_as_double(finite ? min(max(exponent, 1ull), 0x7fdull) << 52 : ~0ull);
    double scale = 1 / unscale;
    for_entries(team, input, m, n, [&](int i, int j) { a(i, j) = finite ? scale * a(i, j) : W{}; });
  }

  template <class Entry> __device__ void store(Matrix<T> out, int rows, int cols, Entry entry) const {
    for_entries(team, out, rows, cols, [&](int i, int j) { narrow(out.at(i, j), widen(entry(i, j))); });
  }

  // Stores sign times each key, in the order of ascending keys, or NaN. It returns the place in keys of each.
  template <class R, class Key> __device__ const int *store_sorted(R *values, bool converged, double sign, Key key) const {
    int *order = (int *)left;
    FOR_SHARE(j, 0, n) {
      int place = 0;
      for (int other = 0; other < n; other++) place += key(other) < key(j) || (key(other) == key(j) && other < j);
      order[place] = j;
      values[place] = converged ? sign * key(j) * unscale : __longlong_as_double(~0ull);
    }
    team.sync();
    return order;
  }

  __device__ void qr(Matrix<T> q, Matrix<T> r, int r_rows) {
    int p = min(m, n);
    for (int j = 0; j < p; j++) eliminate_column(team, a.from(j, j), m - j, n - j, left_taus + j);
    store(r, r_rows, n, [&](int i, int j) { return i <= j ? unscale * a(i, j) : W{}; });
    if (!q.data) return;
    form_product(team, a, m, r_rows, p, left_taus);
    store(q, m, r_rows, [&](int i, int j) { return a(i, j); });
  }

  template <class R> __device__ void eigh(R *w, Matrix<T> v) {
    for (int j = 0; j + 1 < n; j++) {
      // The trailing matrix becomes H^H A H. Reflecting from the right is reflecting its transpose from the left.
      int rest = n - j - 1;
      eliminate_column(team, a.from(j + 1, j), rest, rest + 1, left_taus + j);
      reflect<true>(team, a.from(j + 1, j), rest, left_taus[j], a.from(j + 1, j + 1).transposed(), rest);
    }
    FOR_SHARE(j, 0, n) d[j] = widen(a(j, j)).re, e[j] = j + 1 < n ? widen(a(j + 1, j)).re : 0;
    team.sync();
    if (v.data) form_shifted_product(team, a, a, n, left_taus);
    bool converged = iterate(
        team, d, e, n, EPS / 4, [&](int first, int last) { tridiagonal_sweep(d, e, first, last, left); },
        [&](int first, int last) { rotate_columns(team, a, v.data ? n : 0, left, first, last); });
    const int *order = store_sorted(w, converged, 1, [&](int j) { return d[j]; });
    if (v.data) store(v, n, n, [&](int i, int j) { return a(i, order[j]); });
  }

  // Reflectors from both sides give A = Q B P^T, where B is real and bidiagonal.
  template <class R> __device__ void svd(Matrix<T> u, int u_cols, R *s, Matrix<T> vh) {
    for (int j = 0; j < n; j++) {
      eliminate_column(team, a.from(j, j), m - j, n - j, left_taus + j);
      if (j + 1 < n) eliminate_column(team, a.from(j, j + 1).transposed(), n - j - 1, m - j, right_taus + j);
    }
    FOR_SHARE(j, 0, n) d[j] = widen(a(j, j)).re, e[j] = j + 1 < n ? widen(a(j, j + 1)).re : 0;
    team.sync();
    Block<W> p = {&a(0, max(n, u_cols)), 1, n | 1};
    if (u.data) {
      form_shifted_product(team, p, a.transposed(), n, right_taus);
      form_product(team, a, m, u_cols, n, left_taus);
    }
    bool converged = iterate(
        team, d, e, n, EPS, [&](int first, int last) { bidiagonal_sweep(d, e, first, last, left, right); },
        [&](int first, int last) {
          rotate_columns(team, a, u.data ? m : 0, left, first, last);
          rotate_columns(team, p, u.data ? n : 0, right, first, last);
        });
    const int *order = store_sorted(s, converged, -1, [&](int j) { return -fabs(d[j]); });
    if (!u.data) return;
    store(u, m, u_cols, [&](int i, int j) { return a(i, j < n ? order[j] : j); });
    store(vh, n, n, [&](int i, int j) { return copysign(1.0, d[order[i]]) * p(j, order[i]); });
  }
};

// Declares member, and its decomposition. The teams that are left over in the last block repeat the last member.
#define LOAD_MEMBER(hermitian, headroom)                                                                                  \
  extern __shared__ Wide shared_work[];                                                                                   \
  int slot = threadIdx.x / team_size;                                                                                     \
  index_t member = min((index_t)blockIdx.x * (TILE / team_size) + slot, count - 1);                                       \
  Decomposition<T> decomposition(Team(team_size), Matrix<const T>(MEMBER, ld, trans), trans & TRANSPOSE ? cols : rows,    \
                                 trans & TRANSPOSE ? rows : cols, trans & CONJUGATE, hermitian, headroom,                 \
                                 work ? work + member * work_length : (double *)shared_work + slot * work_length)

template <class T> struct RealPart { typedef T R; };
template <class P> struct RealPart<Complex<P>> { typedef P R; };
#define VALUES_PARAMS typename RealPart<T>::R *values, index_t values_stride

template <class T> TEAM_KERNEL qr_batched(TEAM_PARAMS, MATRIX_PARAMS(T, q), MATRIX_PARAMS(T, r), index_t r_rows) {
  // A column that is tiny beside the others still has an accurate reflector, if scaling has not made it underflow.
  LOAD_MEMBER(false, 400);
  decomposition.qr(MEMBER_MATRIX(T, q), MEMBER_MATRIX(T, r), r_rows);
}

template <class T> TEAM_KERNEL eigh_batched(TEAM_PARAMS, VALUES_PARAMS, MATRIX_PARAMS(T, v)) {
  LOAD_MEMBER(true, 0);
  decomposition.eigh(values + member * values_stride, MEMBER_MATRIX(T, v));
}

template <class T> TEAM_KERNEL svd_batched(TEAM_PARAMS, VALUES_PARAMS, MATRIX_PARAMS(T, u), index_t u_cols, MATRIX_PARAMS(T, vh)) {
  LOAD_MEMBER(false, 0);
  decomposition.svd(MEMBER_MATRIX(T, u), u_cols, values + member * values_stride, MEMBER_MATRIX(T, vh));
}
