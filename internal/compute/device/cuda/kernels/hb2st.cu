// Bulge chasing: a Hermitian band becomes tridiagonal, with hundreds of sweeps in flight.
//
// Step k of sweep s works on the BAND rows from s + 1 + k BAND on: on their diagonal block D, and on the block B to the left of it.
//
//   B = B H'       H' is step k - 1's reflector. This fills B, which is the bulge.
//   B = H^H B      H clears B's first column, below its first entry.
//   D = H^H D H
//
// The next sweep's B and D lie one row and one column further on, so they are nearly the same entries. A thread block therefore keeps
// those of one k in shared memory, for sweep after sweep. It sends only H to step k + 1, and the row that it gives up to step k - 1. The
// new row and column take the places of the old: row r of the matrix is always at (r - 1) % BAND.
//
// A step runs at the time 2 s + k, and needs only messages of the time before. Each block goes through its steps in order of time, and
// the launch is cooperative, so none can wait for ever. A launch covers a range of time, and saves B and D in global memory for the next.
//
// VIEW declares the matrix: a, ld, rows and cols. A thread block has one warp for B, and one for D.
#pragma once
#include "message.cuh"
#include "reflector.cuh"

// B and D, by [column][row]. They are padded so that a warp can read a row or a column without a bank conflict.
template <class W> struct BandBlocks { W left[BAND][BAND + 1], diagonal[BAND][BAND + 1]; };

// What step k keeps in global memory. Its size must match stepBytes in two_stage.go.
template <class W> struct StepMemory {
  BandBlocks<W> saved;
  // From step k - 1: its v, with tau in place of the 1.
  Slot<W> reflector[BAND];
  // From step k + 1, for odd and even sweeps: its B's first row, and its D's first entry.
  struct FirstRow { Slot<W> left[BAND], diagonal; } first_row[2];
};

// A sum over a row or a column, in four chains to hide their latency. add_term(sum, c) adds term c.
template <class W, class Term> __device__ W sum_of(Term add_term) {
  W sums[4] = {};
  _Pragma("unroll") for (int c = 0; c < BAND; c++) sums[c % 4] = add_term(sums[c % 4], c);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <class T> struct ChaseStep {
  typedef Working<T> W;
  struct Shared {
    BandBlocks<W> blocks;
    // H' = I - tau' v' v'^H takes y v'^H from B, and H = I - tau v v^H takes v w^H + w v^H from D.
    alignas(16) W previous_v[BAND], y[BAND], v[BAND], w[BAND], tau;
  };

  Shared &shared;
  T *a;
  index_t ld;
  int n;
  double *d, *e;
  StepMemory<W> *memory;
  int sweep, k;

  __device__ int top() const { return sweep + 1 + k * BAND; }
  // Where the first and the last row are kept.
  __device__ int first() const { return sweep % BAND; }
  __device__ int last() const { return (sweep + BAND - 1) % BAND; }
  // Whether step k + 1 of the sweep before has sent the last row. Otherwise that row is outside the matrix, and counts as zero.
  __device__ bool receives_row() const { return sweep > 0 && top() - 1 + BAND < n; }
  __device__ auto &row_received() const { return memory[k].first_row[(sweep - 1) & 1]; }
  __device__ auto &row_sent() const { return memory[k - 1].first_row[sweep & 1]; }

  __device__ void read_band() const {
    auto entry = [&](int i, int j) { return j >= 0 && i < n && i - j <= BAND ? to_working(a[i + j * ld]) : W{}; };
    int lane = threadIdx.x, i = top() + lane;
    for (int c = threadIdx.y; c < BAND; c += 2) {
      int j = top() + c;
      shared.blocks.left[c][lane] = entry(i, j - BAND);
      shared.blocks.diagonal[c][lane] = i > j ? entry(i, j) : i < j ? conjugate(entry(j, i)) : number<W>(real_part(entry(i, j)));
    }
    if (k == 0 && rank() == 0) d[0] = widen(a[0]).re;
  }

  // B's warp, with a lane for each row. This is what the neighbours wait for, so it finds H before it changes B.
  __device__ void find_reflector() const {
    auto &left = shared.blocks.left;
    int lane = threadIdx.x;
    W previous = {}, corner = {};
    while (!((k == 0 || memory[k].reflector[lane].receive(previous, sweep + 1)) &
             (!receives_row() || row_received().left[last()].receive(corner, sweep)))) {}
    __syncwarp();
    if (sweep > 0 && lane == last()) left[lane][lane] = corner;
    shared.previous_v[lane] = lane == first() ? number<W>(1) : previous;
    __syncwarp();

    // A sweep starts from the column next to D, which no H' has touched.
    W y = {}, x = left[k == 0 ? last() : first()][lane];
    auto add_term = [&](W sum, int c) { return add_product(sum, left[c][lane], shared.previous_v[c]); };
    if (k > 0) y = from_lane(previous, first()) * sum_of<W>(add_term);
    x = x - y;
    Reflector<W> h(from_lane(x, first()), Team(TILE).sum(lane == first() ? 0 : abs_squared(x)));
    W packed = lane == first() ? h.tau : x * h.scale;
    if (top() + BAND < n) memory[k + 1].reflector[lane].send(packed, sweep + 1);
    if (lane == first()) {
      if (k > 0) row_sent().left[lane].send(number<W>(h.beta), sweep + 1);
      else e[sweep] = h.beta;
      shared.tau = h.tau;
    }
    shared.y[lane] = y, shared.v[lane] = lane == first() ? number<W>(1) : packed;
    int offset = (lane - first()) & (BAND - 1);
    if (top() + offset < n) store(a[k * BAND + offset + (n - 1 - sweep) * ld], packed);
  }

  // B's warp, with a lane for each column. The first column is finished, and update_diagonal puts the next sweep's last in its place.
  __device__ void update_left() const {
    int lane = threadIdx.x;
    if (k == 0 || lane == first()) return;
    W *column = shared.blocks.left[lane], entries[BAND], previous = conjugate(shared.previous_v[lane]);
    W weight = conjugate(shared.tau) * sum_of<W>([&](W sum, int i) {
      entries[i] = subtract_product(column[i], shared.y[i], previous);
      return add_product(sum, conjugate(shared.v[i]), entries[i]);
    });
    row_sent().left[lane].send(subtract_product(column[first()], shared.y[first()], previous) - weight, sweep + 1);
    _Pragma("unroll") for (int i = 0; i < BAND; i++) column[i] = subtract_product(entries[i], shared.v[i], weight);
    column[first()] = W{};
  }

  // D's warp.
  __device__ void receive_row() const {
    int lane = threadIdx.x;
    if (sweep == 0) return;
    W entry = receives_row() ? (lane == last() ? row_received().diagonal : row_received().left[lane]).await(sweep) : W{};
    __syncwarp();
    shared.blocks.diagonal[last()][lane] = conjugate(entry);
    shared.blocks.diagonal[lane][last()] = entry;
  }

  // D's warp, with a lane for each row:  p = tau D v,  w = p - v conj(tau) (v^H p) / 2.
  __device__ void update_diagonal() const {
    auto &diagonal = shared.blocks.diagonal;
    int lane = threadIdx.x;
    W entries[BAND], v = shared.v[lane];
    W p = shared.tau * sum_of<W>([&](W sum, int c) { return add_product(sum, entries[c] = diagonal[c][lane], shared.v[c]); });
    W w = p - Team(TILE).sum(real_part(conjugate(shared.tau * v) * p)) / 2 * v;
    shared.w[lane] = w;
    __syncwarp();
    W leaving = subtract_product(diagonal[first()][lane] - w, v, conjugate(shared.w[first()]));
    if (lane != first()) shared.blocks.left[first()][lane] = leaving;
    else if (k > 0) row_sent().diagonal.send(number<W>(real_part(leaving)), sweep + 1);
    else d[sweep + 1] = real_part(leaving);
    _Pragma("unroll") for (int c = 0; c < BAND; c++) {
      diagonal[c][lane] = subtract_product(subtract_product(entries[c], w, conjugate(shared.v[c])), v, conjugate(shared.w[c]));
    }
  }
};

template <class W> __device__ void copy_blocks(BandBlocks<W> &to, const BandBlocks<W> &from) {
  _Pragma("unroll 11") for (int i = rank(); i < sizeof to / sizeof(W); i += 2 * TILE) ((W *)&to)[i] = ((const W *)&from)[i];
  __syncthreads();
}

// Runs the steps from the time start up to end. If there are more values of k than thread blocks, a block takes several in turn.
template <class T>
__global__ void __launch_bounds__(2 * TILE, (8 / PARTS<T>))
hb2st(VIEW, double *d, double *e, StepMemory<Working<T>> *memory, index_t start, index_t end) {
  __shared__ typename ChaseStep<T>::Shared shared;
  int n = rows, held = -1;
  for (int time = start; time < end; time++) {
    for (int k = blockIdx.x; k <= time; k += gridDim.x) {
      ChaseStep<T> step{shared, a, ld, n, d, e, memory, (time - k) / 2, k};
      if (step.top() >= n) break;
      if ((time - k) % 2 != 0) continue;
      if (k != held) {
        if (held >= 0) copy_blocks(memory[held].saved, shared.blocks);
        if (step.sweep > 0) copy_blocks(shared.blocks, memory[k].saved);
        else step.read_band(), __syncthreads();
        held = k;
      }
      if (threadIdx.y == 0) step.find_reflector();
      else step.receive_row();
      __syncthreads();
      if (threadIdx.y == 0) step.update_left();
      else step.update_diagonal();
      __syncthreads();
    }
  }
  if (held >= 0) copy_blocks(memory[held].saved, shared.blocks);
}
