// A team is the lanes of a warp that work on one small matrix together: 1, 2, 4 and so on up to all 32. The teams of a warp stay in
// step, since a warp that has split runs each part in turn. So every lane must reach each sync, sum and largest.
//
// A team computes in double precision, whatever is stored. Its number type W is double or Wide, which is a complex double.
#pragma once
#include "common.cuh"

template <class T> struct WorkingType { typedef double W; };
template <class R> struct WorkingType<Complex<R>> { typedef Wide W; };

__device__ Wide operator*(double by, Wide v) { return {by * v.re, by * v.im}; }
__device__ double abs_squared(double v) { return v * v; }
__device__ double abs_squared(Wide v) { return v.re * v.re + v.im * v.im; }
template <class W> __device__ W number(double re, double im = 0) {
  W v;
  narrow(v, {re, im});
  return v;
}

// A sum of squares under SMALL_SQUARE has lost digits to underflow. Its terms are then multiplied by UPSCALE, and summed again.
constexpr double SMALL_SQUARE = 0x1p-900, UPSCALE = 0x1p600;

struct Team {
  int size, lane;

  __device__ Team(int size) : size(size), lane(threadIdx.x % size) {}
  // Waits for the team, and makes its writes visible to it.
  __device__ void sync() const { __syncwarp(); }
  __device__ int from_leader(int v) const { return __shfl_sync(~0u, v, 0, size); }
  // These give every lane the same bits.
  __device__ double sum(double v) const {
    for (int gap = size / 2; gap > 0; gap /= 2) v += __shfl_xor_sync(~0u, v, gap);
    return v;
  }
  __device__ Wide sum(Wide v) const { return {sum(v.re), sum(v.im)}; }
  __device__ bits_t largest(bits_t v) const {
    for (int gap = size / 2; gap > 0; gap /= 2) v = max(v, __shfl_xor_sync(~0u, v, gap));
    return v;
  }
};

// Visits this lane's share of the indices from first up to end.
#define FOR_SHARE(i, first, end) for (int i = (first) + team.lane; i < (end); i += team.size)

// A matrix in a team's memory.
template <class W> struct Block {
  W *data;
  int row_stride, col_stride;

  __device__ W &operator()(int i, int j) const { return data[i * row_stride + j * col_stride]; }
  __device__ Block from(int i, int j) const { return {&(*this)(i, j), row_stride, col_stride}; }
  __device__ Block transposed() const { return {data, col_stride, row_stride}; }
};

// Calls visit(i, j) for this lane's share of a matrix in global memory, in the order in which it lies there.
template <class T, class Visit> __device__ void for_entries(Team team, Matrix<T> m, int rows, int cols, Visit visit) {
  int run = m.row_stride == 1 ? rows : cols;
  FOR_SHARE(k, 0, rows * cols) {
    int along = k % run, across = k / run;
    visit(m.row_stride == 1 ? along : across, m.row_stride == 1 ? across : along);
  }
  team.sync();
}
