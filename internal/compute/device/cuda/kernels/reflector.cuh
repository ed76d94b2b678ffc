// The arithmetic that the two-stage reduction's kernels share. It is in double precision whatever is stored, so its number type W is
// double or Wide, which is a complex double. A reflector is H = I - tau v v^H, as in LAPACK.
#pragma once
#include "team.cuh"

// device.Bandwidth. The kernels give each row or column of a block one lane of a warp.
constexpr int BAND = TILE;

// A complex number has two real parts, so half as many fit in registers.
template <class T> constexpr int PARTS = IS_REAL<T> ? 1 : 2;
template <class T> using Working = typename WorkingType<T>::W;

template <class T> __device__ Working<T> to_working(T v) { return number<Working<T>>(widen(v).re, widen(v).im); }
template <class T, class W> __device__ void store(T &to, W v) { narrow(to, widen(v)); }
template <class W> __device__ double real_part(W v) { return widen(v).re; }

// c + a * b, and c - a * b.
__device__ double add_product(double c, double a, double b) { return fma(a, b, c); }
__device__ Wide add_product(Wide c, Wide a, Wide b) {
  return {fma(-a.im, b.im, fma(a.re, b.re, c.re)), fma(a.im, b.re, fma(a.re, b.im, c.im))};
}
__device__ double subtract_product(double c, double a, double b) { return fma(-a, b, c); }
__device__ Wide subtract_product(Wide c, Wide a, Wide b) { return add_product(c, Wide{-a.re, -a.im}, b); }

// larfg: the H for which H^H x = (beta, 0, 0, ...). Its v is 1, followed by scale times the rest of x.
template <class W> struct Reflector {
  double beta;
  W tau = {}, scale = {};

  // alpha is x's first entry, and tail the squared norm of the rest. A tail so small that its squares may have underflowed is dropped.
  __device__ Reflector(W alpha, double tail) {
    Wide first = widen(alpha);
    beta = first.re;
    if (tail + first.im * first.im < SMALL_SQUARE) return;
    beta = -copysign(sqrt(abs_squared(alpha) + tail), first.re);
    double pivot = first.re - beta;
    tau = number<W>(-pivot / beta, IS_REAL<W> ? 0 : -first.im / beta);
    if (tail == 0) return;
    scale = IS_REAL<W> ? number<W>(1 / pivot) : (1 / (pivot * pivot + first.im * first.im)) * number<W>(pivot, -first.im);
  }
};
