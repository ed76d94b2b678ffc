// The implicit QR iteration, on a real tridiagonal or bidiagonal matrix whose norm is about 1. d is its diagonal, and e the entries
// beside that. One lane chases a bulge down a block of the matrix, and notes its rotations. The team then applies them to the vectors.
#pragma once
#include "team.cuh"

constexpr double EPS = 0x1p-52;

struct Rotation { double c, s; };

// lartg: the rotation that takes (f, g) to (r, 0).
__device__ Rotation rotation_of(double f, double g, double &r) {
  double unscale = 1;
  if (f * f + g * g < SMALL_SQUARE) f *= UPSCALE, g *= UPSCALE, unscale = 1 / UPSCALE;
  double square = f * f + g * g, reciprocal = rsqrt(square);
  if (square == 0) return r = 0, Rotation{1, 0};
  // A root near 1 is rounded the same way each time, and thousands of such errors would add up. One Newton step removes the bias.
  double c = f * reciprocal, s = g * reciprocal, larger = fmax(fabs(c), fabs(s)), smaller = fmin(fabs(c), fabs(s));
  double correction = fma(-smaller, smaller, fma(-larger, larger, 1.0)) / 2;
  c = fma(c, correction, c), s = fma(s, correction, s);
  r = (c * f + s * g) * unscale;
  return {c, s};
}

// Applies rotations[j] to the columns j and j + 1, for each j from first up to last.
template <class W> __device__ void rotate_columns(Team team, Block<W> q, int rows, const Rotation *rotations, int first, int last) {
  FOR_SHARE(i, 0, rows) {
    W carried = q(i, first);
    _Pragma("unroll 4") for (int j = first; j < last; j++) {
      Rotation g = rotations[j];
      W next = q(i, j + 1);
      q(i, j) = g.c * carried + g.s * next;
      carried = g.c * next - g.s * carried;
    }
    q(i, last) = carried;
  }
}

// Calls sweep(first, last) in one lane and then apply(first, last) in all, on the lowest block that has not split up, until the
// matrix is diagonal. It returns false if that takes too long. A team that has finished gets the empty block (0, 0).
template <class Sweep, class Apply>
__device__ bool iterate(Team team, const double *d, double *e, int n, double tolerance, Sweep sweep, Apply apply) {
  auto splits_at = [&](int i) {
    if (fabs(e[i]) <= tolerance * (fabs(d[i]) + fabs(d[i + 1])) + EPS * EPS * EPS) e[i] = 0;
    return e[i] == 0;
  };
  int last = n - 1;
  for (int sweeps = 0; sweeps < 30 * n && __any_sync(~0u, last > 0); sweeps++) {
    int first = 0;
    if (team.lane == 0) {
      while (last > 0 && splits_at(last - 1)) last--;
      for (first = max(0, last - 1); first > 0 && !splits_at(first - 1);) first--;
      if (last > 0) sweep(first, last);
    }
    team.sync();
    first = team.from_leader(first), last = team.from_leader(last);
    apply(first, last);
    team.sync();
  }
  return last == 0;
}

// One step on a symmetric tridiagonal block, with Wilkinson's shift.
__device__ void tridiagonal_sweep(double *d, double *e, int first, int last, Rotation *rotations) {
  double gap = (d[last - 1] - d[last]) / 2, beside = e[last - 1];
  double f = d[first] - d[last] + beside * beside / (gap + copysign(sqrt(gap * gap + beside * beside), gap));
  // top and between are the entries (j, j) and (j, j + 1), and bulge is (j - 1, j + 1).
  double top = d[first], between = e[first], bulge = between, r;
  for (int j = first; j < last; j++) {
    Rotation g = rotations[j] = rotation_of(f, bulge, r);
    if (j > first) e[j - 1] = r;
    double t = g.s * (d[j + 1] - top) + 2 * g.c * between;
    d[j] = top + g.s * t;
    top = d[j + 1] - g.s * t;
    f = g.c * t - between;
    if (j + 1 < last) bulge = g.s * e[j + 1], between = g.c * e[j + 1];
  }
  d[last] = top, e[last - 1] = f;
}

// One step on an upper bidiagonal block with a shift of zero, after Demmel and Kahan. It moves a zero on the diagonal to the end.
__device__ void unshifted_bidiagonal_sweep(double *d, double *e, int first, int last, Rotation *left, Rotation *right) {
  Rotation g = {1, 0}, h = {1, 0};
  for (int j = first; j < last; j++) {
    double r;
    g = right[j] = rotation_of(d[j] * g.c, e[j], r);
    if (j > first) e[j - 1] = h.s * r;
    h = left[j] = rotation_of(h.c * r, d[j + 1] * g.s, d[j]);
  }
  double corner = d[last] * g.c;
  d[last] = corner * h.c, e[last - 1] = corner * h.s;
}

// One step on an upper bidiagonal block. Its shift is the smaller singular value of the last 2 x 2.
__device__ void bidiagonal_sweep(double *d, double *e, int first, int last, Rotation *left, Rotation *right) {
  double smallest = fabs(d[last]), largest = smallest;
  for (int j = first; j < last; j++) smallest = fmin(smallest, fabs(d[j])), largest = fmax(largest, fmax(fabs(d[j]), fabs(e[j])));
  if (smallest <= EPS * largest) return unshifted_bidiagonal_sweep(d, e, first, last, left, right);

  double p = fabs(d[last - 1]), q = fabs(d[last]), beside = e[last - 1] * e[last - 1];
  double shift = 2 * p * q / (sqrt((p + q) * (p + q) + beside) + sqrt((p - q) * (p - q) + beside));
  double f = (fabs(d[first]) - shift) * (copysign(1.0, d[first]) + shift / d[first]);
  // top and between are the entries (j, j) and (j, j + 1).
  double top = d[first], between = e[first], bulge = between, r;
  for (int j = first; j < last; j++) {
    Rotation g = right[j] = rotation_of(f, bulge, r);
    if (j > first) e[j - 1] = r;
    double above = g.c * between - g.s * top, next = g.c * d[j + 1];
    Rotation h = left[j] = rotation_of(g.c * top + g.s * between, g.s * d[j + 1], d[j]);
    f = h.c * above + h.s * next;
    top = h.c * next - h.s * above;
    if (j + 1 < last) bulge = h.s * e[j + 1], between = h.c * e[j + 1];
  }
  d[last] = top, e[last - 1] = f;
}
