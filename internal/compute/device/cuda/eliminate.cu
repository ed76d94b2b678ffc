// The steps of a blocked LU. Here rows are contiguous: entry (i, j) is a[i * ld + j].

constexpr int THREADS = TILE * LANES;

// Elimination rounds as LAPACK does, in the stored precision.
template <class R> __device__ R minus_product(R c, R a, R b) { return fma(-a, b, c); }
template <class R> __device__ Complex<R> minus_product(Complex<R> c, Complex<R> a, Complex<R> b) {
  return {fma(a.im, b.im, fma(-a.re, b.re, c.re)), fma(-a.im, b.re, fma(-a.re, b.im, c.im))};
}

// A zero pivot has only zeros below it, which stay. A reciprocal would overflow for the smallest pivots.
template <class R> __device__ R multiplier(R v, R pivot) { return pivot == 0 ? v : v / pivot; }
// The square of a float is always a normal double, so this needs no scaling, and one division in place of six.
__device__ Complex<float> multiplier(Complex<float> v, Complex<float> pivot) {
  Wide by = conjugate(widen(pivot)), product = widen(v) * by;
  double square = by.re * by.re + by.im * by.im;
  if (square == 0) return v;
  narrow(v, scaled({1 / square, 0}, product));
  return v;
}
__device__ Wide multiplier(Wide v, Wide pivot) {
  double size = fmax(fabs(pivot.re), fabs(pivot.im));
  if (size == 0) return v;
  double a = v.re / size, b = v.im / size, c = pivot.re / size, d = pivot.im / size, square = c * c + d * d;
  return {(a * c + b * d) / square, (b * c - a * d) / square};
}

// What pivots are chosen by, as in LAPACK.
template <class R> __device__ bits_t weight(R v) { return ordered(v); }
template <class R> __device__ bits_t weight(Complex<R> v) { return ordered((double)fabs(v.re) + (double)fabs(v.im)); }

// The swaps of rows first to first + count, for count <= TILE, composed so that every row moves at once. A warp makes
// this together, and each lane gives the pivot of its own row.
struct Moves {
  int first, count;
  // Where the lane's row gets its entries from, and where its own go.
  int source, target;

  __device__ Moves(int first, int count, int pivot) : first(first), count(count), source(first + threadIdx.x), target(source) {
    _Pragma("unroll 8") for (int i = 0, j = count - 1; i < count; i++, j--) {
      target = swapped(target, first + i, from_lane(pivot, i));
      source = swapped(source, first + j, from_lane(pivot, j));
    }
  }
  __device__ static int swapped(int row, int one, int other) { return row == one ? other : row == other ? one : row; }

  // Sends the rows that leave to their places in this lane's column, and fetches those that come. The whole block calls it.
  template <class T> __device__ void exchange(T *column, index_t ld, bool inside, T (&coming)[STEPS]) const {
    T leaving[STEPS] = {};
    int targets[STEPS];
    FOR_STEPS {
      int from = from_lane(source, y);
      targets[step] = from_lane(target, y);
      if (inside && y < count) coming[step] = column[from * ld], leaving[step] = column[(first + y) * ld];
    }
    __syncthreads();
    FOR_STEPS if (inside && y < count && targets[step] >= first + count) column[targets[step] * ld] = leaving[step];
  }
};

template <class T> __device__ void swap_rows(T *a, index_t ld, index_t cols, const int *pivots, int count) {
  for (index_t left = (index_t)blockIdx.x * TILE; left < cols; left += (index_t)gridDim.x * TILE) {
    T *column = a + left + threadIdx.x;
    bool inside = left + threadIdx.x < cols;
    for (int first = 0; first < count; first += TILE) {
      int mine = first + threadIdx.x;
      Moves moves(first, min(TILE, count - first), mine < count ? pivots[mine] : mine);
      T coming[STEPS] = {};
      moves.exchange(column, ld, inside, coming);
      FOR_STEPS if (inside && y < moves.count) column[(first + y) * ld] = coming[step];
      __syncthreads();
    }
  }
}

// One strip's factorization, by blocks that all run at once. Each thread keeps one row in registers from start to end,
// and a swap only changes the number that the row goes by. After each column the entries rotate left, so that the
// next column is always in the first register and the loop needs no unrolling.
template <class T, class Election> struct Strip {
  static constexpr int WIDTH = STRIP<T>;
  // Rows go back to memory in pieces of 64 bytes.
  static constexpr int PIECE = 64 / sizeof(T);

  struct Shared {
    // A warp may still be reading one column's pivot row when the next arrives.
    alignas(16) T pivot_rows[2][WIDTH];
    bits_t warp_weights[LANES];
    unsigned warp_places[LANES], pivots[TILE];
    // The strip's rows of L, by [row][column].
    T lower[WIDTH][WIDTH + 1];
    union {
      T pieces[LANES][TILE][PIECE + 1];
      Tile<T> moving;
    };
  };

  Shared &shared;
  Election election;
  int first, width;
  unsigned place;
  T entries[WIDTH];
  // What the last pivot row is to be multiplied by for this row.
  T factor;

  // Proposes the block's best candidate, given each row's entry in the column. Returns the lane that has it, in the warp
  // that has it, and elsewhere -1.
  __device__ int nominate(int column, T entry) {
    Candidate mine, best;
    if (place != NOWHERE && place >= first + column) mine = {weight(entry), place};
    int lane = mine.best_lane();
    if (lane == threadIdx.x) shared.warp_weights[threadIdx.y] = mine.weight, shared.warp_places[threadIdx.y] = mine.row;
    __syncthreads();
    if (threadIdx.x < LANES) best = {shared.warp_weights[threadIdx.x], shared.warp_places[threadIdx.x]};
    if (best.best_lane() != threadIdx.y) return -1;
    if (lane == threadIdx.x) election.propose(column, mine);
    return lane;
  }

  // One warp learns the winning row, for the whole block. The row set out before its last reduction, which is made here.
  __device__ void elect(int column) {
    int k = threadIdx.x;
    T last_pivot_row = column > 0 && k < WIDTH ? shared.pivot_rows[(column - 1) % 2][k] : T{};
    T entry = election.elect(column, shared.pivots[column]), its_factor = from_lane(entry, 0);
    if (k >= WIDTH) return;
    if (column > 0) {
      if (k > 0) entry = minus_product(entry, its_factor, last_pivot_row);
      k = (k + WIDTH - 1) % WIDTH;
    }
    bool of_l = k >= WIDTH - column;
    shared.pivot_rows[column % 2][k] = of_l ? T{} : entry;
    if (of_l) shared.lower[column][k - (WIDTH - column)] = entry;
  }

  // Does as little of a column's elimination as the next election needs, and returns the entry in the next column.
  __device__ T begin_reduction(int column) {
    const T *pivot_row = shared.pivot_rows[column % 2];
    place = Moves::swapped(place, first + column, shared.pivots[column]);
    // Dividing a missing row's zeros would take the slow path, and hold every block up.
    bool below = place > first + column && place != NOWHERE;
    factor = below ? multiplier(entries[0], pivot_row[0]) : T{};
    if (below) entries[0] = factor;
    return minus_product(entries[1], factor, pivot_row[1]);
  }

  __device__ void finish_reduction(int column) {
    const T *pivot_row = shared.pivot_rows[column % 2];
    T finished = entries[0];
    _Pragma("unroll") for (int k = 1; k < WIDTH; k++) entries[k - 1] = minus_product(entries[k], factor, pivot_row[k]);
    entries[WIDTH - 1] = finished;
  }

  // Writes each row to the place that it has come to. A lane to a row would touch 32 sectors with every store.
  __device__ void store(T *a, index_t ld) {
    auto &pieces = shared.pieces[threadIdx.y];
    int k = threadIdx.x % PIECE;
    _Pragma("unroll") for (int start = 0; start < WIDTH; start += PIECE) {
      _Pragma("unroll") for (int i = 0; i < PIECE; i++) pieces[threadIdx.x][i] = entries[start + i];
      __syncwarp();
      int column = start + k - (WIDTH - width);
      _Pragma("unroll") for (int i = 0; i < PIECE; i++) {
        int lane = threadIdx.x / PIECE + i * (TILE / PIECE);
        unsigned row = from_lane(place, lane);
        if (row != NOWHERE && column >= 0) a[row * ld + first + column] = pieces[lane][k];
      }
      __syncwarp();
    }
  }

  // Swaps the rows of a tile's worth of other columns and, right of the strip, solves for U.
  __device__ void apply(const Moves &moves, T *column, index_t ld, bool inside, bool solves) {
    T coming[STEPS] = {};
    moves.exchange(column, ld, inside, coming);
    if (solves) {
      FOR_STEPS shared.moving[y][x] = coming[step];
      __syncthreads();
      // For the solve a lane has a row, where for memory it has a column.
      FOR_STEPS coming[step] = shared.moving[x][y];
      for (int j = 0; j < width - 1; j++) {
        bool below = threadIdx.x > j && threadIdx.x < width;
        T factor = below ? shared.lower[threadIdx.x][j] : T{};
        FOR_STEPS coming[step] = minus_product(coming[step], factor, from_lane(coming[step], j));
      }
      FOR_STEPS shared.moving[x][y] = coming[step];
      __syncthreads();
      FOR_STEPS coming[step] = shared.moving[y][x];
    }
    FOR_STEPS if (inside && y < width) column[(first + y) * ld] = coming[step];
  }
};

template <class T, class Election>
__device__ void eliminate(T *a, index_t ld, int rows, int cols, int first, int *pivots, Election election) {
  constexpr int WIDTH = STRIP<T>;
  __shared__ typename Strip<T, Election>::Shared shared;
  int width = min(WIDTH, cols - first), row = first + blockIdx.x * THREADS + rank();
  Strip<T, Election> strip{shared, election, first, width, row < rows ? row : NOWHERE};
  _Pragma("unroll") for (int k = 0; k < WIDTH; k++) if (row < rows && k < width) strip.entries[k] = a[row * ld + first + k];
  election.open();

  T next = strip.entries[0];
  _Pragma("unroll 1") for (int column = 0; column < width; column++) {
    int lane = strip.nominate(column, next);
    if (lane >= 0) election.offer(column, lane, strip.entries);
    // Most of the arithmetic is done while the offers travel.
    if (column > 0) strip.finish_reduction(column - 1);
    if (threadIdx.y == 0) strip.elect(column);
    __syncthreads();
    next = strip.begin_reduction(column);
  }
  election.arrive();
  strip.finish_reduction(width - 1);
  // Every block had read its rows before it made its first offer, so they can all be overwritten now.
  strip.store(a, ld);

  int pivot = threadIdx.x < width ? shared.pivots[threadIdx.x] : 0;
  if (blockIdx.x == 0 && rank() < width) pivots[first + rank()] = pivot;
  int end = first + width, on_left = tiles(first), pieces = on_left + tiles(cols - end);
  if (blockIdx.x < pieces) {
    Moves moves(first, width, pivot);
    for (int piece = blockIdx.x; piece < pieces; piece += gridDim.x) {
      bool right = piece >= on_left;
      int column = (right ? end + (piece - on_left) * TILE : piece * TILE) + threadIdx.x;
      strip.apply(moves, a + column, ld, column < (right ? cols : first), right);
    }
  }
  election.close();
}

// The views are transposed, so their rows are the matrix's columns.
#define STRIP_KERNEL(name, T, Election, ...)                                                                            \
  extern "C" __global__ void __launch_bounds__(THREADS, 2) name(VIEW(T), index_t first, int *pivots, Offer *mail, index_t round) { \
    __shared__ Election<T>::Shared shared;                                                                              \
    eliminate(p, ld, cols, rows, first, pivots, Election<T>{__VA_ARGS__});                                              \
  }
#if CLUSTERS
#define CLUSTER_KERNEL(T, dtype) STRIP_KERNEL(eliminate_in_cluster_##dtype, T, WithinCluster, shared)
#else
#define CLUSTER_KERNEL(T, dtype)
#endif
#define ELIMINATION_KERNELS(T, dtype)                                                                                   \
  KERNEL swap_rows_##dtype(VIEW(T), const int *pivots, index_t count) { swap_rows(p, ld, rows, pivots, count); }        \
  STRIP_KERNEL(eliminate_##dtype, T, AcrossCard, shared, mail, (unsigned)round)                                         \
  CLUSTER_KERNEL(T, dtype)

ELIMINATION_KERNELS(float, float32)
ELIMINATION_KERNELS(double, float64)
ELIMINATION_KERNELS(Complex<float>, complex64)
ELIMINATION_KERNELS(Complex<double>, complex128)
