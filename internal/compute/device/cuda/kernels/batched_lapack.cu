// The Cholesky and LU factorizations of a batch. One block factors one member, with a thread for each row. It goes through
// the columns a strip at a time: each thread loads its row's part of the strip into registers, applies all earlier columns
// to it, and then helps to factor it.
//
// A block is blockDim.y warps of TILE = 32 threads, and rank() is a thread's number in it. Wide is a complex double.
// pivot_key(v) is |re| + |im| as the bits of a double, which compare as integers. FOR_MEMBERS loops over a block's members.
#pragma once
#include "batched.cu"

// One thread's part in the factorization. After each column the entries rotate left, so that the next column is always in
// the first register. Finished entries go to work, which is column-major and indexed by each row's original number.
template <class T> struct BlockFactorization {
  static constexpr int WIDTH = STRIP_WIDTH<T>, GROUP = 8, MAX_WARPS = 16;

  struct Shared {
    alignas(16) T pivot_rows[2][WIDTH];
    bits_t keys[MAX_WARPS];
    unsigned positions[MAX_WARPS];
  };

  Shared &shared;
  T *work;
  int rows, cols, row;
  // The row's number after the swaps so far.
  unsigned position;
  T entries[WIDTH];

  // Visits the registers k that still hold a column: the first `live`, rounded up to a whole GROUP.
#define FOR_LIVE(live)                                                                       \
  _Pragma("unroll") for (int group = 0; group < WIDTH; group += GROUP) if (group < (live)) \
  _Pragma("unroll") for (int k = group; k < group + GROUP; k++)

  __device__ void load_strip(Matrix<const T> src, int first, index_t part, Wide shift, bool real_diagonal) {
    _Pragma("unroll") for (int k = 0; k < WIDTH; k++) {
      bool read = row < rows && first + k < cols && (part == FULL || row >= first + k);
      entries[k] = read ? src.at(row, first + k) : T{};
    }
    if (is_zero(shift) && (IS_REAL<T> || !real_diagonal)) return;
    _Pragma("unroll") for (int k = 0; k < WIDTH; k++) {
      Wide v = widen(entries[k]) + shift;
      if (row == first + k) narrow(entries[k], {v.re, real_diagonal ? 0.0 : v.im});
    }
  }

  // Stores a finished entry, subtracts factor times the pivot row from the rest, and rotates them left.
  __device__ void rotate(int column, int live, T finished, T factor, const T *pivot_row) {
    if (row < rows) work[column * rows + row] = finished;
    FOR_LIVE(live) if (k > 0) entries[k - 1] = minus_product(entries[k], factor, pivot_row[k]);
  }

  // The position of a column's pivot row, in every thread.
  __device__ unsigned find_pivot(int column) {
    Candidate mine;
    if (position != NO_ROW && position >= column) mine = {pivot_key(entries[0]), position};
    int lane = mine.best_lane();
    if (blockDim.y == 1) return from_lane(mine.row, lane);
    if (lane == threadIdx.x) shared.keys[threadIdx.y] = mine.key, shared.positions[threadIdx.y] = mine.row;
    __syncthreads();
    Candidate best;
    if (threadIdx.x < blockDim.y) best = {shared.keys[threadIdx.x], shared.positions[threadIdx.x]};
    return from_lane(best.row, best.best_lane());
  }

  // Shares with every thread the row whose position is column.
  __device__ const T *share_row(int column, int live) {
    T *pivot_row = shared.pivot_rows[column % 2];
    if (position == column) FOR_LIVE(live) pivot_row[k] = entries[k];
    __syncthreads();
    return pivot_row;
  }

  // The upper half of an entry's pivot_key, which is precise enough for the growth factor.
  __device__ static unsigned key_high(T v) { return pivot_key(v) >> 32; }

  // The block's largest key_high, as a double.
  __device__ double block_largest(unsigned mine) {
    mine = warp_max(mine);
    if (blockDim.y > 1) {
      __syncthreads();
      if (threadIdx.x == 0) shared.positions[threadIdx.y] = mine;
      __syncthreads();
      mine = warp_max(threadIdx.x < blockDim.y ? shared.positions[threadIdx.x] : 0);
    }
    return __hiloint2double(mine, 0);
  }

  __device__ void getrf(Matrix<T> dst, Matrix<const T> src, Wide shift, int *pivots, double *growth) {
    constexpr unsigned INF_HIGH = 0x7ff00000, NAN_HIGH = 0x7ff80000;
    int steps = min(rows, cols);
    // The largest key_high in the matrix, and in U. A zero pivot turns the growth into NaN.
    unsigned max_input = 0, max_u = 0;
    for (int first = 0; first < cols; first += WIDTH) {
      int end = min(first + WIDTH, cols);
      load_strip(src, first, FULL, shift, false);
      FOR_LIVE(end - first) max_input = max(max_input, key_high(entries[k]));
      _Pragma("unroll 1") for (int column = 0; column < min(first, steps); column++) {
        T factor = row < rows && position > column ? work[column * rows + row] : T{};
        const T *pivot_row = share_row(column, end - first);
        FOR_LIVE(end - first) entries[k] = minus_product(entries[k], factor, pivot_row[k]);
      }
      _Pragma("unroll 1") for (int column = first; column < min(end, steps); column++) {
        unsigned pivot = find_pivot(column);
        if (row == 0) pivots[column] = pivot;
        position = after_swap(position, column, pivot);
        const T *pivot_row = share_row(column, end - column);
        if (pivot_key(pivot_row[0]) == 0) max_input = NAN_HIGH;
        T factor = position > column && row < rows ? multiplier(entries[0], pivot_row[0]) : T{};
        rotate(column, end - column, position > column ? factor : entries[0], factor, pivot_row);
      }
      // A wide matrix has columns past the last pivot.
      int from = max(first, steps);
      FOR_LIVE(end - from) if (row < rows && from + k < end) work[(from + k) * rows + row] = entries[k];
      __syncthreads();
    }
    store(dst, [&](T v, bool in_u) { max_u = max(max_u, in_u || key_high(v) >= INF_HIGH ? key_high(v) : 0); });
    double ratio = block_largest(max_u) / block_largest(max_input >= INF_HIGH ? NAN_HIGH : max_input);
    if (row == 0) *growth = ratio;
  }

  __device__ void potrf(Matrix<T> dst, Matrix<const T> src, double shift) {
    for (int first = 0; first < cols; first += WIDTH) {
      int end = min(first + WIDTH, cols);
      load_strip(src, first, STRICT_LOWER | DIAGONAL, {shift, 0.0}, true);
      if (row >= first && row < rows) {
        _Pragma("unroll 1") for (int column = 0; column < first; column++) {
          const T *earlier = work + column * rows;
          T factor = earlier[row];
          FOR_LIVE(end - first) if (first + k < end) entries[k] = minus_product(entries[k], factor, conjugate(earlier[first + k]));
        }
      }
      _Pragma("unroll 1") for (int column = first; column < end; column++) {
        T *pivot_row = shared.pivot_rows[0], &square = shared.pivot_rows[1][0];
        if (row == column) square = entries[0];
        __syncthreads();
        T factor = row < column || row >= rows ? T{} : over_root(entries[0], square, row == column);
        if (row >= column && row < end) pivot_row[row - column] = conjugate(factor);
        __syncthreads();
        rotate(column, end - column, factor, factor, pivot_row);
      }
      __syncthreads();
    }
    store(dst, [](T, bool) {});
  }

  // An entry of L: v / sqrt(square), or on the diagonal the root itself. A pivot that is not positive gives NaN.
  template <class R> __device__ static R over_root(R v, R square, bool on_diagonal) {
    R root = sqrt(square > 0 ? square : (R)-1);
    return on_diagonal ? root : v / root;
  }
  template <class R> __device__ static Complex<R> over_root(Complex<R> v, Complex<R> square, bool on_diagonal) {
    return {over_root(v.re, square.re, on_diagonal), on_diagonal ? 0 : over_root(v.im, square.re, false)};
  }

  // Copies work to dst with each row at its final position, and calls visit with each entry and whether it is in U. A warp
  // moves 4 rows by 8 columns at a time, so that neither its reads nor its writes waste a sector.
  template <class Visit> __device__ void store(Matrix<T> dst, Visit visit) {
    _Pragma("unroll 1") for (int left = threadIdx.x / 4; left - (int)threadIdx.x / 4 < cols; left += 8) {
      _Pragma("unroll") for (int lane = threadIdx.x % 4, turn = 0; turn < TILE / 4; turn++, lane += 4) {
        unsigned to = from_lane(position, lane);
        entries[turn] = to != NO_ROW && left < cols ? work[left * rows + threadIdx.y * TILE + lane] : T{};
      }
      _Pragma("unroll") for (int lane = threadIdx.x % 4, turn = 0; turn < TILE / 4; turn++, lane += 4) {
        unsigned to = from_lane(position, lane);
        if (to != NO_ROW && left < cols) dst.at(to, left) = entries[turn], visit(entries[turn], to <= left);
      }
    }
  }
};

// BATCH_VIEW declares a, rows, cols and batch_stride, which here describe the work memory. Each block reuses one member's
// worth of it, which therefore stays in the cache.
#define FACTOR_KERNEL __global__ void __launch_bounds__(BlockFactorization<T>::MAX_WARPS * TILE)
#define FACTOR_PARAMS BATCH_VIEW, MATRIX_PARAMS(T, dst), MATRIX_PARAMS(const T, src)
#define FACTORIZATION \
  BlockFactorization<T>{shared, a + blockIdx.z * batch_stride, (int)rows, (int)cols, rank(), rank() < rows ? rank() : NO_ROW}

template <class T> FACTOR_KERNEL potrf_batched(FACTOR_PARAMS, double shift) {
  __shared__ typename BlockFactorization<T>::Shared shared;
  FOR_MEMBERS FACTORIZATION.potrf(MEMBER_MATRIX(T, dst), MEMBER_MATRIX(const T, src), shift);
}

template <class T> FACTOR_KERNEL getrf_batched(FACTOR_PARAMS, double re, double im, int *pivots, index_t pivots_stride, double *growth) {
  __shared__ typename BlockFactorization<T>::Shared shared;
  FOR_MEMBERS {
    FACTORIZATION.getrf(MEMBER_MATRIX(T, dst), MEMBER_MATRIX(const T, src), {re, im}, pivots + member * pivots_stride, growth + member);
  }
}
