// The kernels of the blocked LU. getf2 factors one strip: a few columns of a panel, with one thread for each row and all
// blocks running at once. laswp swaps rows.
//
// Unlike elsewhere, rows are contiguous here: entry (i, j) is a[i * ld + j].
//
// A block is WARPS warps of TILE = 32 threads. FOR_STEPS visits a thread's STEPS entries of a 32 x 32 tile, with x its lane.
// from_lane is a warp shuffle. A Search is how the blocks agree on each pivot, and a Candidate is a row with its |re| + |im|.
#pragma once
#include "pivot_search.cuh"

// The view's rows are the matrix's columns.
#define TRANSPOSED_VIEW T *a, index_t ld, index_t cols, index_t rows

// The swaps of count <= TILE rows, starting at row first, composed into one permutation so that every row moves at once.
// A whole warp constructs it, and each lane gives the pivot of its own row.
struct RowSwaps {
  int first, count;
  // Where the lane's row gets its entries from, and where its own go.
  int source, target;

  __device__ RowSwaps(int first, int count, int pivot) : first(first), count(count), source(first + threadIdx.x), target(source) {
    _Pragma("unroll 8") for (int i = 0, j = count - 1; i < count; i++, j--) {
      target = after_swap(target, first + i, from_lane(pivot, i));
      source = after_swap(source, first + j, from_lane(pivot, j));
    }
  }

  // In this lane's column, loads the entries that move into the count rows, and stores those that move out of them. The
  // caller stores the incoming ones. The whole block calls it.
  template <class T> __device__ void exchange(T *column, index_t ld, bool inside, T (&incoming)[STEPS]) const {
    T outgoing[STEPS] = {};
    int targets[STEPS];
    FOR_STEPS {
      int from = from_lane(source, y);
      targets[step] = from_lane(target, y);
      if (inside && y < count) incoming[step] = column[from * ld], outgoing[step] = column[(first + y) * ld];
    }
    __syncthreads();
    FOR_STEPS if (inside && y < count && targets[step] >= first + count) column[targets[step] * ld] = outgoing[step];
  }
};

template <class T> KERNEL laswp(TRANSPOSED_VIEW, const int *pivots, index_t pivot_count) {
  int count = pivot_count;
  for (index_t left = (index_t)blockIdx.x * TILE; left < cols; left += (index_t)gridDim.x * TILE) {
    T *column = a + left + threadIdx.x;
    bool inside = left + threadIdx.x < cols;
    for (int first = 0; first < count; first += TILE) {
      int mine = first + threadIdx.x;
      RowSwaps swaps(first, min(TILE, count - first), mine < count ? pivots[mine] : mine);
      T incoming[STEPS] = {};
      swaps.exchange(column, ld, inside, incoming);
      FOR_STEPS if (inside && y < swaps.count) column[(first + y) * ld] = incoming[step];
      __syncthreads();
    }
  }
}

// One thread's part in factoring a strip. The thread keeps one row in registers from start to end, and a swap only changes
// the row's position. After each column the entries rotate left, so that the next column is always in the first register
// and the loop over columns needs no unrolling.
template <class T, class Search> struct Strip {
  static constexpr int WIDTH = STRIP_WIDTH<T>;
  // Rows go back to memory in pieces of 64 bytes.
  static constexpr int PIECE = 64 / sizeof(T);

  struct Shared {
    // A warp may still be reading one column's pivot row when the next arrives.
    alignas(16) T pivot_rows[2][WIDTH];
    bits_t warp_keys[WARPS];
    unsigned warp_positions[WARPS], pivots[TILE];
    // The strip's rows of L, by [row][column].
    T lower[WIDTH][WIDTH + 1];
    union {
      T pieces[WARPS][TILE][PIECE + 1];
      SharedTile<T> transposing;
    };
  };

  Shared &shared;
  Search search;
  int first, width;
  // The row's number after the swaps so far.
  unsigned position;
  T entries[WIDTH];
  // This row's multiplier for the last pivot row.
  T factor;

  // Proposes the block's best candidate, given each row's entry in the column. Returns the lane that has it, in the warp
  // that has it, and elsewhere -1.
  __device__ int propose_pivot(int column, T entry) {
    Candidate mine, best;
    if (position != NO_ROW && position >= first + column) mine = {pivot_key(entry), position};
    int lane = mine.best_lane();
    if (lane == threadIdx.x) shared.warp_keys[threadIdx.y] = mine.key, shared.warp_positions[threadIdx.y] = mine.row;
    __syncthreads();
    if (threadIdx.x < WARPS) best = {shared.warp_keys[threadIdx.x], shared.warp_positions[threadIdx.x]};
    if (best.best_lane() != threadIdx.y) return -1;
    if (lane == threadIdx.x) search.propose(column, mine);
    return lane;
  }

  // One warp learns the winning row, for the whole block. The row was sent before the previous column had been
  // eliminated from it, so that is done here.
  __device__ void receive_pivot_row(int column) {
    int k = threadIdx.x;
    T last_pivot_row = column > 0 && k < WIDTH ? shared.pivot_rows[(column - 1) % 2][k] : T{};
    T entry = search.choose(column, shared.pivots[column]), its_factor = from_lane(entry, 0);
    if (k >= WIDTH) return;
    if (column > 0) {
      if (k > 0) entry = minus_product(entry, its_factor, last_pivot_row);
      k = (k + WIDTH - 1) % WIDTH;
    }
    bool in_l = k >= WIDTH - column;
    shared.pivot_rows[column % 2][k] = in_l ? T{} : entry;
    if (in_l) shared.lower[column][k - (WIDTH - column)] = entry;
  }

  // Does as little of a column's elimination as the next pivot search needs, and returns the entry in the next column.
  __device__ T begin_elimination(int column) {
    const T *pivot_row = shared.pivot_rows[column % 2];
    position = after_swap(position, first + column, shared.pivots[column]);
    // A thread without a row has zeros. Dividing them would take the division's slow path, and hold every block up.
    bool below = position > first + column && position != NO_ROW;
    factor = below ? multiplier(entries[0], pivot_row[0]) : T{};
    if (below) entries[0] = factor;
    return minus_product(entries[1], factor, pivot_row[1]);
  }

  __device__ void finish_elimination(int column) {
    const T *pivot_row = shared.pivot_rows[column % 2];
    T finished = entries[0];
    _Pragma("unroll") for (int k = 1; k < WIDTH; k++) entries[k - 1] = minus_product(entries[k], factor, pivot_row[k]);
    entries[WIDTH - 1] = finished;
  }

  // Writes each row at its final position, through shared memory. If each lane wrote its own row, every store would touch
  // 32 sectors.
  __device__ void store(T *a, index_t ld) {
    auto &pieces = shared.pieces[threadIdx.y];
    int k = threadIdx.x % PIECE;
    _Pragma("unroll") for (int start = 0; start < WIDTH; start += PIECE) {
      _Pragma("unroll") for (int i = 0; i < PIECE; i++) pieces[threadIdx.x][i] = entries[start + i];
      __syncwarp();
      int column = start + k - (WIDTH - width);
      _Pragma("unroll") for (int i = 0; i < PIECE; i++) {
        int lane = threadIdx.x / PIECE + i * (TILE / PIECE);
        unsigned row = from_lane(position, lane);
        if (row != NO_ROW && column >= 0) a[row * ld + first + column] = pieces[lane][k];
      }
      __syncwarp();
    }
  }

  // Swaps the rows in TILE columns outside the strip. For columns right of the strip, it then solves for U.
  __device__ void update_columns(const RowSwaps &swaps, T *column, index_t ld, bool inside, bool solves) {
    T incoming[STEPS] = {};
    swaps.exchange(column, ld, inside, incoming);
    if (solves) {
      FOR_STEPS shared.transposing[y][x] = incoming[step];
      __syncthreads();
      // A lane has a column when it loads and stores, but needs a row for the solve.
      FOR_STEPS incoming[step] = shared.transposing[x][y];
      for (int j = 0; j < width - 1; j++) {
        bool below = threadIdx.x > j && threadIdx.x < width;
        T factor = below ? shared.lower[threadIdx.x][j] : T{};
        FOR_STEPS incoming[step] = minus_product(incoming[step], factor, from_lane(incoming[step], j));
      }
      FOR_STEPS shared.transposing[x][y] = incoming[step];
      __syncthreads();
      FOR_STEPS incoming[step] = shared.transposing[y][x];
    }
    FOR_STEPS if (inside && y < width) column[(first + y) * ld] = incoming[step];
  }
};

template <class T, class Search>
__device__ void factor_strip(T *a, index_t ld, int rows, int cols, int first, int *pivots, Search search) {
  constexpr int WIDTH = STRIP_WIDTH<T>;
  __shared__ typename Strip<T, Search>::Shared shared;
  int width = min(WIDTH, cols - first), row = first + blockIdx.x * THREADS + rank();
  Strip<T, Search> strip{shared, search, first, width, row < rows ? row : NO_ROW};
  _Pragma("unroll") for (int k = 0; k < WIDTH; k++) if (row < rows && k < width) strip.entries[k] = a[row * ld + first + k];
  search.begin();

  T next = strip.entries[0];
  _Pragma("unroll 1") for (int column = 0; column < width; column++) {
    int lane = strip.propose_pivot(column, next);
    if (lane >= 0) search.send_row(column, lane, strip.entries);
    // Most of the arithmetic is done while the messages are in flight.
    if (column > 0) strip.finish_elimination(column - 1);
    if (threadIdx.y == 0) strip.receive_pivot_row(column);
    __syncthreads();
    next = strip.begin_elimination(column);
  }
  search.arrive();
  strip.finish_elimination(width - 1);
  // Every block had read its rows before it sent its first message, so they can all be overwritten now.
  strip.store(a, ld);

  int pivot = threadIdx.x < width ? shared.pivots[threadIdx.x] : 0;
  if (blockIdx.x == 0 && rank() < width) pivots[first + rank()] = pivot;
  int end = first + width, on_left = tiles(first), pieces = on_left + tiles(cols - end);
  if (blockIdx.x < pieces) {
    RowSwaps swaps(first, width, pivot);
    for (int piece = blockIdx.x; piece < pieces; piece += gridDim.x) {
      bool right = piece >= on_left;
      int column = (right ? end + (piece - on_left) * TILE : piece * TILE) + threadIdx.x;
      strip.update_columns(swaps, a + column, ld, column < (right ? cols : first), right);
    }
  }
  search.end();
}

// Both kernels promise two blocks to a multiprocessor, on which maxResidentBlocks in getf2.go relies.
template <class T>
__global__ void __launch_bounds__(THREADS, 2) getf2(TRANSPOSED_VIEW, index_t first, int *pivots, Mailbox *mailboxes, index_t round) {
  __shared__ typename GridSearch<T>::Shared shared;
  factor_strip(a, ld, rows, cols, first, pivots, GridSearch<T>{shared, mailboxes, (unsigned)round});
}

template <class T> __global__ void __launch_bounds__(THREADS, 2) getf2_cluster(TRANSPOSED_VIEW, index_t first, int *pivots) {
  __shared__ typename ClusterSearch<T>::Shared shared;
  factor_strip(a, ld, rows, cols, first, pivots, ClusterSearch<T>{shared});
}
