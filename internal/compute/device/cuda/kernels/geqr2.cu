// Householder QR of a panel of BAND columns, in one cooperative launch. Each thread keeps one row in its registers.
//
// A column x takes one sum over the whole grid. It gives the products g[c] = x^H a[c] with every column, below the pivot row. Then
//
//   |x|^2 = g[j],   v^H a[c] = a[j, c] + conj(scale) g[c].
//
// For a later column that is its update, and for an earlier one an entry of V^H V, from which y follows.
// VIEW declares the matrix: a, ld, rows and cols. A block is TILE x WARPS threads, and rank() is a thread's number in it.
#pragma once
#include "message.cuh"
#include "reflector.cuh"

__device__ double from_partner(double v, int gap) { return __shfl_xor_sync(~0u, v, gap); }
__device__ Wide from_partner(Wide v, int gap) { return {from_partner(v.re, gap), from_partner(v.im, gap)}; }

// Gives lane c the sum of factor * row[c] over the warp. This takes 31 shuffles, where 32 separate sums would take 160.
template <class W> __device__ W sum_columns(W factor, const W (&row)[BAND]) {
  auto fold = [](W low, W high, int gap) { return (threadIdx.x & gap ? high : low) + from_partner(threadIdx.x & gap ? low : high, gap); };
  W sums[BAND / 2];
  _Pragma("unroll") for (int c = 0; c < BAND / 2; c++) sums[c] = fold(factor * row[c], factor * row[c + BAND / 2], BAND / 2);
  _Pragma("unroll") for (int gap = BAND / 4; gap > 0; gap /= 2) {
    _Pragma("unroll") for (int c = 0; c < BAND / 4; c++) if (c < gap) sums[c] = fold(sums[c], sums[c + gap], gap);
  }
  return sums[0];
}

template <class W> __device__ W sum_over_warps(const W (&parts)[WARPS][BAND]) {
  W sum = parts[0][threadIdx.x];
  _Pragma("unroll") for (int warp = 1; warp < WARPS; warp++) sum = sum + parts[warp][threadIdx.x];
  return sum;
}

// This warp's share of the sum over the blocks. Every block adds in the same order, so all get the same bits.
template <class W> __device__ W receive_sums(const Slot<W> *slots, unsigned round) {
  constexpr int IN_FLIGHT = 8 / PARTS<W>;
  W sum = {};
  _Pragma("unroll 1") for (int first = threadIdx.y; first < gridDim.x; first += IN_FLIGHT * WARPS) {
    W parts[IN_FLIGHT] = {};
    for (bool complete = false; !complete;) {
      complete = true;
      _Pragma("unroll") for (int k = 0; k < IN_FLIGHT; k++) {
        if (first + k * WARPS < gridDim.x) complete &= slots[(first + k * WARPS) * BAND + threadIdx.x].receive(parts[k], round);
      }
    }
    __syncwarp();
    _Pragma("unroll") for (int k = 0; k < IN_FLIGHT; k++) sum = sum + parts[k];
  }
  return sum;
}

// mailboxes has a row of slots for each block's sums, and one for the pivot row. It has them twice, for odd and even rounds, since no
// block can be more than one round ahead.
template <class T>
__global__ void __launch_bounds__(THREADS, (2 / PARTS<T>))
geqr2(VIEW, T *taus_out, T *v, index_t v_ld, T *y, index_t y_ld, Slot<Working<T>> *mailboxes, index_t first_round) {
  typedef Working<T> W;
  __shared__ alignas(16) W of_block[WARPS][BAND], of_grid[WARPS][BAND], weights[WARPS][BAND], pivot_sent[BAND], pivot_row[BAND];
  // gram[j][c] is v[c]^H v[j], for c < j.
  __shared__ alignas(16) W gram[BAND][BAND], taus[BAND];
  int lane = threadIdx.x, warp = threadIdx.y;
  index_t i = (index_t)blockIdx.x * THREADS + rank();
  W row[BAND] = {};
  // Lane c has the squared norm of column j + c above row j.
  double above = 0;
  if (i < rows) _Pragma("unroll") for (int c = 0; c < BAND; c++) row[c] = to_working(a[i + c * ld]);

  // Registers cannot be indexed by j. So each step rotates the row by one, and row[c] is in column (j + c) % BAND.
  _Pragma("unroll 1") for (int j = 0; j < BAND; j++) {
    unsigned round = first_round + j;
    Slot<W> *sums = mailboxes + round % 2 * (gridDim.x + 1) * BAND, *pivot = sums + gridDim.x * BAND;
    W x = i > j ? row[0] : W{};
    of_block[warp][lane] = sum_columns(conjugate(x), row);
    if (i == j) _Pragma("unroll") for (int c = 0; c < BAND; c++) pivot_sent[c] = row[c];
    __syncthreads();
    if (warp == 0) sums[blockIdx.x * BAND + lane].send(sum_over_warps(of_block), round);
    if (warp == WARPS - 1) {
      if (blockIdx.x == 0) pivot[lane].send(pivot_sent[lane], round);
      pivot_row[lane] = pivot[lane].await(round);
      __syncwarp();
    }
    of_grid[warp][lane] = receive_sums(sums, round);
    __syncthreads();

    W product = sum_over_warps(of_grid);
    Reflector<W> h(pivot_row[0], from_lane(real_part(product) < 0x1p-102 * above ? 0 : real_part(product), 0));
    product = add_product(pivot_row[lane], conjugate(h.scale), product);
    bool is_earlier = j + lane >= BAND;
    W weight = weights[warp][lane] = is_earlier ? W{} : conjugate(h.tau) * product;
    above = from_lane(above + abs_squared(pivot_row[lane] - weight), lane + 1);
    if (warp == 0 && is_earlier) gram[j][j + lane - BAND] = conjugate(product);
    if (rank() == 0) taus[j] = h.tau;
    __syncwarp();
    W entry = i == j ? number<W>(1) : x * h.scale, finished = i > j ? entry : i == j ? number<W>(h.beta) : row[0];
    _Pragma("unroll") for (int c = 1; c < BAND; c++) row[c - 1] = subtract_product(row[c], entry, weights[warp][c]);
    row[BAND - 1] = finished;
  }
  __syncthreads();
  if (i < BAND) store(taus_out[i], taus[i]);
  if (i >= rows) return;

  // y[j] = tau[j] (v[j] - sum over c < j of y[c] v[c]^H v[j])
  _Pragma("unroll") for (int j = 0; j < BAND; j++) {
    store(a[i + j * ld], row[j]);
    if (i <= j) row[j] = number<W>(i == j);
    store(v[i + j * v_ld], row[j]);
    _Pragma("unroll") for (int c = 0; c < j; c++) row[j] = subtract_product(row[j], row[c], gram[j][c]);
    row[j] = taus[j] * row[j];
    store(y[i + j * y_ld], row[j]);
  }
}
