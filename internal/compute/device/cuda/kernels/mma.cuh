// Products in double precision on the tensor cores of compute capability 9.0. A fragment is an operand of one mma instruction, spread
// over the lanes of a warp.
#pragma once
#include "reflector.cuh"

// The inner dimension of one product.
constexpr int DEPTH = 8;
// Blocks are small, so that a multiprocessor has several, and one multiplies while another waits for memory.
constexpr int BLOCK_WARPS = 4, BLOCK_THREADS = BLOCK_WARPS * TILE;

// An 8 x 8 right operand. Lane 4 g + t has the rows 2 t and 2 t + 1 of column g.
template <class T> struct RightFragment {
  double2 parts[PARTS<T>][TILE];

  __device__ void set(Wide one, Wide two) {
    parts[0][threadIdx.x] = {one.re, two.re};
    if constexpr (!IS_REAL<T>) parts[1][threadIdx.x] = {one.im, two.im};
  }
};

// c += a b. The instruction wants the columns t and t + 4 of a, and gets 2 t and 2 t + 1, which is how it leaves a result. The rows of b
// are in that order too. So one product feeds the next with no exchange between lanes.
__device__ void mma(double (&c)[4], const double (&a)[4], double2 b) {
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a[0]), "d"(a[2]), "d"(a[1]), "d"(a[3]), "d"(b.x), "d"(b.y));
}

// A 16 x 8 left operand or result. Lane 4 g + t has the columns 2 t and 2 t + 1 of row g, and then of row g + 8.
template <class T> struct LeftFragment {
  double parts[PARTS<T>][4];

  __device__ void set(const T (&entries)[4]) {
    _Pragma("unroll") for (int i = 0; i < 4; i++) {
      parts[0][i] = widen(entries[i]).re;
      if constexpr (!IS_REAL<T>) parts[1][i] = widen(entries[i]).im;
    }
  }
  __device__ Wide at(int i) const { return {parts[0][i], parts[PARTS<T> - 1][i]}; }
  __device__ void add_product(const LeftFragment &a, const RightFragment<T> &b) {
    double2 re = b.parts[0][threadIdx.x];
    mma(parts[0], a.parts[0], re);
    if constexpr (!IS_REAL<T>) {
      double2 im = b.parts[1][threadIdx.x];
      mma(parts[1], a.parts[0], im), mma(parts[0], a.parts[1], {-im.x, -im.y}), mma(parts[1], a.parts[1], re);
    }
  }
};
