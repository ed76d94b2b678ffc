// Householder reflectors H = I - tau v v^H for a team, with LAPACK's conventions. v is the first column of a Block, and its first
// entry stands for 1, whatever is stored there.
#pragma once
#include "team.cuh"

// larfg: finds the H for which H^H x is zero below its first entry, and real. It leaves that entry and v in x, and returns tau.
template <class W> __device__ W make_reflector(Team team, Block<W> x, int length) {
  double tail = 0, upscaled_tail = 0, scale = 1;
  FOR_SHARE(i, 1, length) tail += abs_squared(x(i, 0)), upscaled_tail += abs_squared(UPSCALE * x(i, 0));
  tail = team.sum(tail), upscaled_tail = team.sum(upscaled_tail);
  Wide alpha = widen(x(0, 0));
  if (abs_squared(alpha) + tail < SMALL_SQUARE) scale = UPSCALE, tail = upscaled_tail, alpha = UPSCALE * alpha;
  team.sync();

  W tau = {};
  if (upscaled_tail != 0 || alpha.im != 0) {
    double beta = -copysign(sqrt(abs_squared(alpha) + tail), alpha.re);
    Wide pivot = {alpha.re - beta, alpha.im};
    W reciprocal = IS_REAL<W> ? number<W>(1 / pivot.re) : (1 / abs_squared(pivot)) * number<W>(pivot.re, -pivot.im);
    FOR_SHARE(i, 1, length) x(i, 0) = (scale * x(i, 0)) * reciprocal;
    if (team.lane == 0) x(0, 0) = number<W>(scale == 1 ? beta : beta / UPSCALE);
    tau = number<W>(-pivot.re / beta, IS_REAL<W> ? 0 : -alpha.im / beta);
  }
  team.sync();
  return tau;
}

// larf: sets c = (I - tau v v^H) c, or with CONJUGATED the same for the conjugate of v.
template <bool CONJUGATED, class W> __device__ void reflect(Team team, Block<W> v, int length, W tau, Block<W> c, int cols) {
  auto entry = [&](int i) { return CONJUGATED ? conjugate(v(i, 0)) : v(i, 0); };
  if (c.row_stride == 1 && (length > 48 || length > 4 * cols)) {
    // The lanes share each long column. Each touches only its own rows.
    for (int j = 0; j < cols; j++) {
      W dot = team.lane == 0 ? c(0, j) : W{};
      FOR_SHARE(i, 1, length) dot = dot + conjugate(entry(i)) * c(i, j);
      dot = tau * team.sum(dot);
      if (team.lane == 0) c(0, j) = c(0, j) - dot;
      FOR_SHARE(i, 1, length) c(i, j) = c(i, j) - entry(i) * dot;
    }
  } else {
    FOR_SHARE(j, 0, cols) {
      W dot = c(0, j);
      _Pragma("unroll 4") for (int i = 1; i < length; i++) dot = dot + conjugate(entry(i)) * c(i, j);
      dot = tau * dot;
      c(0, j) = c(0, j) - dot;
      _Pragma("unroll 4") for (int i = 1; i < length; i++) c(i, j) = c(i, j) - entry(i) * dot;
    }
  }
  team.sync();
}

// One step of QR: reflects a so that its first column is zero below the diagonal. It stores the reflector there, and its tau.
template <class W> __device__ void eliminate_column(Team team, Block<W> a, int rows, int cols, W *tau) {
  W found = make_reflector(team, a, rows);
  if (team.lane == 0) *tau = found;
  reflect<false>(team, a, rows, conjugate(found), a.from(0, 1), cols - 1);
}

// org2r: overwrites the count reflectors that are below a's diagonal with the first cols columns of their product.
template <class W> __device__ void form_product(Team team, Block<W> a, int rows, int cols, int count, const W *taus) {
  for (int j = count; j < cols; j++) FOR_SHARE(i, 0, rows) a(i, j) = number<W>(i == j);
  team.sync();
  for (int j = count - 1; j >= 0; j--) {
    W tau = taus[j];
    reflect<false>(team, a.from(j, j), rows - j, tau, a.from(j, j + 1), cols - j - 1);
    FOR_SHARE(i, 0, rows) a(i, j) = i < j ? W{} : i == j ? number<W>(1) - tau : W{} - tau * a(i, j);
    team.sync();
  }
}

// orgtr: the same for the n - 1 reflectors that are below the subdiagonal of source, which may be q itself.
template <class W> __device__ void form_shifted_product(Team team, Block<W> q, Block<W> source, int n, const W *taus) {
  FOR_SHARE(i, 0, n) {
    for (int j = i - 1; j > 0; j--) q(i, j) = source(i, j - 1);
    q(i, 0) = number<W>(i == 0);
  }
  FOR_SHARE(j, 1, n) q(0, j) = W{};
  team.sync();
  form_product(team, q.from(1, 1), n - 1, n - 1, n - 1, taus);
}
