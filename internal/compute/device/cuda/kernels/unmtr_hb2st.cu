// Applies the reflectors of hb2st.cu to eigenvectors Z, on the tensor cores of compute capability 9.0.
//
// Step k of eight successive sweeps is one block reflector I - Y V^H. Each vector starts a row below the last, so V has BAND + 8 rows, and
// only a fifth of the arithmetic is on zeros. Z is stored transposed, and becomes
//
//   Z^T - (Z^T conj(V)) Y^T.
//
// A launch applies a group of sweeps. Each warp takes 16 columns of Z down the rows: for each k in turn, the sweeps from last to first.
// That keeps every two reflectors that overlap in their order. The rows that one k touches stay in registers, so Z is read once a group.
//
// VIEW declares a matrix: a, ld, rows and cols. A block is TILE x WARPS threads at most, and rank() is a thread's number in it.
#pragma once
#include "reflector.cuh"

// The sweeps of a block reflector, which is also the rows of a fragment: an operand of one mma instruction, spread over a warp.
constexpr int DEPTH = 8, FRAGMENTS = BAND / DEPTH + 1;
// The block reflectors for one k in a group, which is as many as the registers allow. See sweepsPerLaunch in two_stage.go.
template <class T> constexpr int GROUP = 8 / PARTS<T>;

// An 8 x 8 right operand. Lane 4 g + t has the rows 2 t and 2 t + 1 of column g.
template <class T> struct RightFragment {
  double2 parts[PARTS<T>][TILE];

  __device__ void set(Wide one, Wide two) {
    parts[0][threadIdx.x] = {one.re, two.re};
    if constexpr (!IS_REAL<T>) parts[1][threadIdx.x] = {one.im, two.im};
  }
};

// conj(V) and -Y^T.
template <class T> struct BlockReflector { RightFragment<T> v[FRAGMENTS], y[FRAGMENTS]; };

// Makes the block reflectors of the group that starts at first_sweep, in the order of their use. Each is one warp's work, and a
// thread block has half the usual warps.
template <class T> KERNEL block_reflectors(VIEW, index_t first_sweep, BlockReflector<T> *blocks, index_t count) {
  typedef Working<T> W;
  constexpr int ROWS = BAND + DEPTH;
  __shared__ struct { W vectors[DEPTH][ROWS + 1], gram[DEPTH][DEPTH], taus[DEPTH]; } of_warps[WARPS / 2];
  auto &[vectors, gram, taus] = of_warps[threadIdx.y];
  int lane = threadIdx.x, g = lane / 4, t = lane % 4;
  index_t block = (index_t)blockIdx.x * blockDim.y + threadIdx.y, k = block / GROUP<T>;
  if (block >= count) return;

  _Pragma("unroll") for (int j = 0; j < DEPTH; j++) {
    index_t sweep = first_sweep + (GROUP<T> - 1 - block % GROUP<T>) * DEPTH + j, length = rows - 1 - sweep, i = k * BAND + lane;
    W entry = i < length ? to_working(a[i + length * ld]) : W{};
    if (lane == 0) taus[j] = entry;
    if (lane < DEPTH) vectors[j][lane < j ? lane : BAND + lane] = W{};
    vectors[j][j + lane] = lane == 0 ? number<W>(1) : entry;
  }
  __syncwarp();
  for (int r = 0; r < FRAGMENTS; r++) {
    blocks[block].v[r].set(widen(conjugate(vectors[g][r * DEPTH + 2 * t])), widen(conjugate(vectors[g][r * DEPTH + 2 * t + 1])));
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
    blocks[block].y[r].set(-1.0 * widen(vectors[2 * t][r * DEPTH + g]), -1.0 * widen(vectors[2 * t + 1][r * DEPTH + g]));
  }
}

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

// The 16 rows of Z^T that belong to this warp. Entries outside the matrix count as zero.
template <class T> struct WarpRows {
  T *a;
  index_t ld;
  // How many rows and columns there are, from this lane's first entry on.
  int rows, cols;

  __device__ WarpRows(T *all, index_t ld, int all_rows, int all_cols) : ld(ld) {
    int row = (blockIdx.x * blockDim.y + threadIdx.y) * 16 + threadIdx.x / 4, col = threadIdx.x % 4 * 2;
    a = all + row + col * ld, rows = all_rows - row, cols = all_cols - col;
  }
  // Entry i of this lane's share of the fragment that starts at a column.
  __device__ bool has(int left, int i) const { return i / 2 * 8 < rows && left + i % 2 < cols; }
  __device__ T &at(int left, int i) const { return a[i / 2 * 8 + (left + i % 2) * ld]; }

  __device__ void load(T (&entries)[4], int left) const {
    _Pragma("unroll") for (int i = 0; i < 4; i++) entries[i] = has(left, i) ? at(left, i) : T{};
  }
  __device__ void store(const LeftFragment<T> &fragment, int left) const {
    _Pragma("unroll") for (int i = 0; i < 4; i++) if (has(left, i)) narrow(at(left, i), fragment.at(i));
  }
};

// Starts to copy from global to shared memory.
template <class V> __device__ void start_copy(V &to, const void *from) {
  for (int i = 16 * rank(); i < sizeof to; i += 16 * TILE * blockDim.y) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(&to) + i), "l"((const char *)from + i)
                 : "memory");
  }
}

__device__ void finish_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
}

// VIEW is Z^T, from the first row of Z that the group touches.
template <class T> KERNEL apply_block_reflectors(VIEW, const BlockReflector<T> *blocks) {
  constexpr int HALF = GROUP<T> / 2, ADVANCE = BAND / DEPTH, WINDOW = GROUP<T> + ADVANCE;
  // One half of a k's block reflectors arrives while the other is in use.
  __shared__ BlockReflector<T> staged[2][HALF];
  WarpRows<T> z(a, ld, rows, cols);

  start_copy(staged[0], blocks);
  LeftFragment<T> window[WINDOW];
  _Pragma("unroll") for (int r = 0; r < WINDOW; r++) {
    T entries[4];
    z.load(entries, r * DEPTH);
    window[r].set(entries);
  }
  _Pragma("unroll 1") for (int left = 0; left < (int)cols; left += BAND) {
    T next[ADVANCE][4];
    _Pragma("unroll") for (int r = 0; r < ADVANCE; r++) z.load(next[r], left + (WINDOW + r) * DEPTH);
    _Pragma("unroll") for (int half = 0; half < 2; half++) {
      finish_copies();
      blocks += HALF;
      if (half == 0 || left + BAND < (int)cols) start_copy(staged[1 - half], blocks);
      _Pragma("unroll") for (int i = 0; i < HALF; i++) {
        LeftFragment<T> *touched = window + GROUP<T> - 1 - (half * HALF + i), weights = {};
        _Pragma("unroll") for (int r = 0; r < FRAGMENTS; r++) weights.add_product(touched[r], staged[half][i].v[r]);
        _Pragma("unroll") for (int r = 0; r < FRAGMENTS; r++) touched[r].add_product(weights, staged[half][i].y[r]);
      }
    }
    _Pragma("unroll") for (int r = 0; r < ADVANCE; r++) z.store(window[r], left + r * DEPTH);
    _Pragma("unroll") for (int r = 0; r < GROUP<T>; r++) window[r] = window[r + ADVANCE];
    _Pragma("unroll") for (int r = 0; r < ADVANCE; r++) window[GROUP<T> + r].set(next[r]);
  }
}
