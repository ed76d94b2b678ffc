// The Frobenius norm of one matrix, or of each member of a batch. A member's entries are dealt out to one team of lanes or to
// several: see team.cuh. Each team gives the norm of its own entries, always summed in the same order, and the host combines them.
#pragma once
#include "batched.cu"
#include "team.cuh"

// Sums squares at three scales, of which one neither overflows nor underflows.
struct SumOfSquares {
  double plain = 0, upscaled = 0, downscaled = 0;

  template <class W> __device__ void add(W v, double weight) {
    plain += weight * abs_squared(v), upscaled += weight * abs_squared(UPSCALE * v), downscaled += weight * abs_squared(1 / UPSCALE * v);
  }
  __device__ double root(Team team, double scale) const {
    double sum = team.sum(plain), up = team.sum(upscaled), down = team.sum(downscaled);
    return sum < SMALL_SQUARE ? sqrt(up) * scale / UPSCALE : isfinite(sum) ? sqrt(sum) * scale : sqrt(down) * scale * UPSCALE;
  }
};

// A part other than FULL stands for the Hermitian matrix that has that triangle.
template <class T> KERNEL norm_f(BATCH_VIEW, index_t part, double scale, index_t team_size, index_t teams, double *out) {
  typedef typename WorkingType<T>::W W;
  Team team(team_size);
  index_t which = ((index_t)blockIdx.x * THREADS + rank()) / team_size, member = min(which / teams, count - 1);
  index_t first = which % teams * team_size + team.lane, step = teams * team_size;
  const T *entries = MEMBER;
  auto load = [&](index_t k) {
    W v;
    narrow(v, widen(entries[k]));
    return v;
  };
  SumOfSquares sum;
  if (part == FULL && (ld == rows || cols == 1)) {
    _Pragma("unroll 8") for (index_t k = first; k < rows * cols; k += step) sum.add(load(k), 1);
  } else {
    for (index_t k = first; k < rows * cols; k += step) {
      index_t i = k % rows, j = k / rows;
      if (part != FULL && i == j) sum.add(widen(load(i + j * ld)).re, 1);
      else if (part & part_of(i, j)) sum.add(load(i + j * ld), part == FULL ? 1 : 2);
    }
  }
  double norm = sum.root(team, scale);
  if (team.lane == 0 && which < teams * count) out[which] = norm;
}
