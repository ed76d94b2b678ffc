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

// The norm of the entries first, first + step and so on of each lane of a team. A part other than FULL stands for the Hermitian matrix
// that has that triangle.
template <class T> __device__ double team_norm(Team team, VIEW, index_t part, double scale, index_t first, index_t step) {
  auto load = [&](index_t k) {
    typename WorkingType<T>::W v;
    narrow(v, widen(a[k]));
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
  return sum.root(team, scale);
}

template <class T> KERNEL norm_f(BATCH_VIEW, index_t part, double scale, index_t team_size, index_t teams, double *out) {
  Team team(team_size);
  index_t which = ((index_t)blockIdx.x * THREADS + rank()) / team_size, member = min(which / teams, count - 1);
  double norm = team_norm(team, MEMBER, ld, rows, cols, part, scale, which % teams * team_size + team.lane, teams * team_size);
  if (team.lane == 0 && which < teams * count) out[which] = norm;
}

// Each member has one team. The view has no columns if the probe's norm is not to be divided.
template <class T>
KERNEL relative_norm(BATCH_VIEW, index_t part, index_t team_size, Wide *probe, index_t probe_rows, index_t probe_stride, double *out) {
  Team team(team_size);
  index_t which = ((index_t)blockIdx.x * THREADS + rank()) / team_size, member = min(which, count - 1);
  double error = team_norm(team, probe + member * probe_stride, probe_rows, probe_rows, 1, FULL, 1, team.lane, team_size);
  double norm = cols == 0 ? 1 : team_norm(team, MEMBER, ld, rows, cols, part, 1, team.lane, team_size);
  if (team.lane == 0 && which < count) out[which] = error == 0 ? 0 : error / norm;
}
