// Applies the reflectors of hb2st.cu to eigenvectors Z, on the tensor cores of compute capability 9.0.
//
// Step k of eight successive sweeps is one block reflector I - Y V^H. Each vector starts a row below the last, so V has BAND + 8 rows, and
// only a fifth of the arithmetic is on zeros. Z is stored transposed, and becomes
//
//   Z^T - (Z^T conj(V)) Y^T.
//
// The sweeps are applied in groups, from the last group to the first. Each warp takes 16 columns of Z down the rows: for each k in turn,
// the group's sweeps from last to first. That keeps every two reflectors that overlap in their order. The rows that one k touches stay in
// registers, so Z is read once for each group.
//
// A few columns would leave most of the card idle. So the steps are cut into ranges, and several groups follow each other down the
// rows, one range apart. A launch moves each group on by one range, and no block waits for another.
//
// VIEW declares a matrix: a, ld, rows and cols. rank() is a thread's number in its block.
#pragma once
#include "mma.cuh"

// A block reflector has DEPTH sweeps, and its rows make this many fragments.
constexpr int FRAGMENTS = BAND / DEPTH + 1;
// The block reflectors for one k in a group, which is as many as the registers allow. See groupSweeps in two_stage.go.
template <class T> constexpr int GROUP = 8 / PARTS<T>;

// The first sweep and the first step of a launch, and the steps in a full range.
#define WAVEFRONT index_t first_sweep, index_t first_step, index_t length

// Range y of a launch, for blockIdx.y, starts at sweep first_sweep + y GROUP DEPTH and at step first_step + y length.
template <class T> struct StepRange {
  int sweep, step, steps;

  __device__ StepRange(int n, int first_sweep, int first_step, int length)
      : sweep(first_sweep + blockIdx.y * GROUP<T> * DEPTH), step(first_step + blockIdx.y * length),
        steps(min(length, (n - 1 - sweep + BAND - 1) / BAND - step)) {}
};

// conj(V) and -Y^T.
template <class T> struct BlockReflector { RightFragment<T> v[FRAGMENTS], y[FRAGMENTS]; };

// Makes the block reflectors of each range, in the order of their use. Each is one warp's work.
template <class T> KERNEL block_reflectors(VIEW, WAVEFRONT, BlockReflector<T> *blocks) {
  typedef Working<T> W;
  constexpr int ROWS = BAND + DEPTH;
  __shared__ struct { W vectors[DEPTH][ROWS + 1], gram[DEPTH][DEPTH], taus[DEPTH]; } of_warps[BLOCK_WARPS];
  auto &[vectors, gram, taus] = of_warps[threadIdx.y];
  int lane = threadIdx.x, g = lane / 4, t = lane % 4;
  StepRange<T> range(rows, first_sweep, first_step, length);
  int block = blockIdx.x * BLOCK_WARPS + threadIdx.y, k = range.step + block / GROUP<T>;
  if (block >= range.steps * GROUP<T>) return;
  BlockReflector<T> &made = blocks[blockIdx.y * length * GROUP<T> + block];

  _Pragma("unroll") for (int j = 0; j < DEPTH; j++) {
    index_t sweep = range.sweep + (GROUP<T> - 1 - block % GROUP<T>) * DEPTH + j, col = rows - 1 - sweep, i = k * BAND + lane;
    W entry = i < col ? to_working(a[i + col * ld]) : W{};
    // A reflector is unitary if 2 re(tau) = |tau|^2 |v|^2. Rounding to T has spoiled that a little, so tau is scaled to restore it.
    double square = Team(TILE).sum(lane == 0 ? 1 : abs_squared(entry));
    if (lane == 0) taus[j] = abs_squared(entry) == 0 ? entry : 2 * real_part(entry) / (abs_squared(entry) * square) * entry;
    if (lane < DEPTH) vectors[j][lane < j ? lane : BAND + lane] = W{};
    vectors[j][j + lane] = lane == 0 ? number<W>(1) : entry;
  }
  __syncwarp();
  for (int r = 0; r < FRAGMENTS; r++) {
    made.v[r].set(widen(conjugate(vectors[g][r * DEPTH + 2 * t])), widen(conjugate(vectors[g][r * DEPTH + 2 * t + 1])));
  }
  for (int c = t; c < g; c += 4) {
    W sum = {};
    _Pragma("unroll 8") for (int i = 0; i < ROWS; i++) sum = add_product(sum, conjugate(vectors[c][i]), vectors[g][i]);
    gram[g][c] = sum;
  }
  __syncwarp();
  // y[j] = tau[j] (v[j] - sum over c < j of y[c] v[c]^H v[j]), in place.
  for (int i = lane; i < ROWS; i += TILE) {
    _Pragma("unroll") for (int j = 0; j < DEPTH; j++) {
      W entry = vectors[j][i];
      _Pragma("unroll") for (int c = 0; c < j; c++) entry = subtract_product(entry, vectors[c][i], gram[j][c]);
      vectors[j][i] = taus[j] * entry;
    }
  }
  __syncwarp();
  for (int r = 0; r < FRAGMENTS; r++) {
    made.y[r].set(-1.0 * widen(vectors[2 * t][r * DEPTH + g]), -1.0 * widen(vectors[2 * t + 1][r * DEPTH + g]));
  }
}

// The 16 rows of Z^T that belong to this warp, from a column on. Entries outside the matrix count as zero.
template <class T> struct WarpRows {
  T *a;
  // rows and cols count from this lane's first entry.
  int column_bytes, rows, cols;

  __device__ WarpRows(T *all, index_t ld, int all_rows, int all_cols, int left) : column_bytes(ld * sizeof(T)) {
    int row = (blockIdx.x * blockDim.y + threadIdx.y) * 16 + threadIdx.x / 4, col = left + threadIdx.x % 4 * 2;
    a = all + row + col * ld, rows = all_rows - row, cols = all_cols - col;
  }
  // Entry i of this lane's share of fragment r.
  __device__ bool has(int r, int i) const { return i / 2 * 8 < rows && r * DEPTH + i % 2 < cols; }
  __device__ T &at(int r, int i) const { return ((T *)((char *)a + (index_t)(r * DEPTH + i % 2) * column_bytes))[i / 2 * 8]; }
  __device__ void advance() { a = &at(BAND / DEPTH, 0), cols -= BAND; }

  __device__ void load(LeftFragment<T> &fragment, int r) const {
    T entries[4];
    _Pragma("unroll") for (int i = 0; i < 4; i++) entries[i] = has(r, i) ? at(r, i) : T{};
    fragment.set(entries);
  }
  __device__ void store(const LeftFragment<T> &fragment, int r) const {
    _Pragma("unroll") for (int i = 0; i < 4; i++) if (has(r, i)) narrow(at(r, i), fragment.at(i));
  }
};

// Starts to copy from global to shared memory.
template <class V> __device__ void start_copy(V &to, const void *from) {
  _Pragma("unroll") for (int i = 0; i < sizeof to; i += 16 * BLOCK_THREADS) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(&to) + 16 * rank() + i),
                 "l"((const char *)from + 16 * rank() + i)
                 : "memory");
  }
}

__device__ void finish_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

// VIEW is Z^T.
template <class T>
__global__ void __launch_bounds__(BLOCK_THREADS, (4 - PARTS<T>))
apply_block_reflectors(VIEW, WAVEFRONT, const BlockReflector<T> *blocks) {
  constexpr int HALF = GROUP<T> / 2, ADVANCE = BAND / DEPTH;
  // One half of a k's block reflectors arrives while the other is in use.
  __shared__ BlockReflector<T> staged[2][HALF];
  StepRange<T> range(cols, first_sweep, first_step, length);
  WarpRows<T> z(a, ld, rows, cols, range.sweep + 1 + range.step * BAND);
  LeftFragment<T> window[GROUP<T> + ADVANCE];
  blocks += blockIdx.y * length * GROUP<T>;
  start_copy(staged[0], blocks);
  _Pragma("unroll") for (int r = 0; r < GROUP<T>; r++) z.load(window[r], r);
  _Pragma("unroll 1") for (int step = 0; step < range.steps; step++) {
    _Pragma("unroll") for (int r = ADVANCE - 1; r >= 0; r--) z.load(window[GROUP<T> + r], GROUP<T> + r);
    _Pragma("unroll") for (int half = 0; half < 2; half++) {
      finish_copies();
      blocks += HALF;
      if (half == 0 || step + 1 < range.steps) start_copy(staged[1 - half], blocks);
      _Pragma("unroll") for (int i = 0; i < HALF; i++) {
        LeftFragment<T> *touched = window + GROUP<T> - 1 - (half * HALF + i), weights = {};
        _Pragma("unroll") for (int r = 0; r < FRAGMENTS; r++) weights.add_product(touched[r], staged[half][i].v[r]);
        _Pragma("unroll") for (int r = 0; r < FRAGMENTS; r++) touched[r].add_product(weights, staged[half][i].y[r]);
      }
    }
    _Pragma("unroll") for (int r = 0; r < ADVANCE; r++) z.store(window[r], r);
    _Pragma("unroll") for (int r = 0; r < GROUP<T>; r++) window[r] = window[r + ADVANCE];
    z.advance();
  }
  _Pragma("unroll") for (int r = 0; r < GROUP<T>; r++) z.store(window[r], r);
}
