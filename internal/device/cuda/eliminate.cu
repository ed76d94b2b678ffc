// The steps of a blocked LU. Here rows are contiguous: entry (i, j) is a[i * ld + j].

constexpr int THREADS = TILE * LANES;
constexpr unsigned NOWHERE = ~0u;

// device.StripWidth.
template <class T> constexpr int STRIP = sizeof(T) > 8 ? TILE / 2 : TILE;

// Elimination rounds as LAPACK does, in the stored precision.
template <class R> __device__ R minus_product(R c, R a, R b) { return fma(-a, b, c); }
template <class R> __device__ Complex<R> minus_product(Complex<R> c, Complex<R> a, Complex<R> b) {
  return {fma(a.im, b.im, fma(-a.re, b.re, c.re)), fma(-a.im, b.re, fma(-a.re, b.im, c.im))};
}

// A zero pivot has only zeros below it, which stay. A reciprocal would overflow for the smallest pivots.
template <class R> __device__ R multiplier(R v, R pivot) { return pivot == 0 ? v : v / pivot; }
template <class R> __device__ Complex<R> multiplier(Complex<R> v, Complex<R> pivot) {
  R size = fmax(fabs(pivot.re), fabs(pivot.im));
  if (size == 0) return v;
  R a = v.re / size, b = v.im / size, c = pivot.re / size, d = pivot.im / size, square = c * c + d * d;
  return {(a * c + b * d) / square, (b * c - a * d) / square};
}

// What pivots are chosen by, as in LAPACK.
template <class R> __device__ bits_t weight(R v) { return ordered(v); }
template <class R> __device__ bits_t weight(Complex<R> v) { return ordered((double)fabs(v.re) + (double)fabs(v.im)); }

template <class R> __device__ R from_lane(R v, int lane) { return __shfl_sync(~0u, v, lane); }
template <class R> __device__ Complex<R> from_lane(Complex<R> v, int lane) { return {from_lane(v.re, lane), from_lane(v.im, lane)}; }

__device__ unsigned warp_max(unsigned v) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0u, v);
#else
  for (int gap = TILE / 2; gap > 0; gap /= 2) v = max(v, __shfl_xor_sync(~0u, v, gap));
  return v;
#endif
}

// A row that may be the next pivot. The heaviest wins, and among equals the highest.
struct Candidate {
  bits_t weight = 0;
  unsigned row = NOWHERE;

  __device__ bool beats(Candidate other) const { return weight > other.weight || (weight == other.weight && row < other.row); }

  // The lane that has the warp's best.
  __device__ int best_lane() const {
    unsigned high = weight >> 32, low = weight;
    bool best = high == warp_max(high);
    unsigned tied = __ballot_sync(~0u, best);
    if (__popc(tied) > 1) {
      best &= low == warp_max(best ? low : 0);
      best &= ~row == warp_max(best ? ~row : 0);
      tied = __ballot_sync(~0u, best);
    }
    return __ffs(tied) - 1;
  }
};

// Twelve bytes on their way to other blocks. Each of the two words carries the 16-bit number of its round, so a reader
// needs no fence and no barrier: it reads until both are of its round. That costs one trip to memory, not three.
struct alignas(16) Letter {
  bits_t words[2];

  __device__ void send(bits_t body, unsigned note, unsigned round) {
    bits_t one = body << 32 | note << 16 | round, two = (body >> 32 << 32) | (note >> 16 << 16) | round;
    asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" ::"l"(words), "l"(one), "l"(two) : "memory");
  }
  __device__ bool receive(bits_t &body, unsigned &note, unsigned round) const {
    bits_t one, two;
    asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];" : "=l"(one), "=l"(two) : "l"(words) : "memory");
    body = one >> 32 | (two >> 32 << 32), note = (unsigned)one >> 16 | ((unsigned)two >> 16 << 16);
    return ((unsigned short)one == round) & ((unsigned short)two == round);
  }
};

// What one block offers in one round: its best candidate, in a cache line of its own, and that row's entries. Rounds
// take turns with two of these, since no block can be more than one round ahead. The size must match offerBytes.
struct alignas(128) Offer {
  Letter row[TILE], candidate;

  template <class T> static constexpr int LETTERS = (sizeof(T) + 7) / 8;

  template <class T> __device__ void send_entry(int k, T entry, unsigned round) {
    bits_t bodies[LETTERS<T>] = {};
    memcpy(bodies, &entry, sizeof entry);
    _Pragma("unroll") for (int i = 0; i < LETTERS<T>; i++) row[k * LETTERS<T> + i].send(bodies[i], 0, round);
  }
  template <class T> __device__ T await_entry(int k, unsigned round) const {
    bits_t bodies[LETTERS<T>];
    unsigned note;
    for (bool whole = false; !whole;) {
      whole = true;
      _Pragma("unroll") for (int i = 0; i < LETTERS<T>; i++) whole &= row[k * LETTERS<T> + i].receive(bodies[i], note, round);
    }
    T entry;
    memcpy(&entry, bodies, sizeof entry);
    return entry;
  }
};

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
template <class T> struct Strip {
  static constexpr int WIDTH = STRIP<T>;
  // Rows go back to memory in pieces of 64 bytes.
  static constexpr int PIECE = 64 / sizeof(T);

  struct Shared {
    // A warp may still be reading one column's pivot row when the next arrives.
    alignas(16) T offered_row[WIDTH], pivot_rows[2][WIDTH];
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
  int first, width;
  unsigned place;
  T entries[WIDTH];
  // What the last pivot row is to be multiplied by for this row, and what is left in that column.
  T factor, finished;

  // Offers the block's best candidate, given each row's entry in the column. Returns the lane that has it, in the warp
  // that has it, and elsewhere -1.
  __device__ int nominate(int column, T entry, Offer &offer, unsigned round) {
    Candidate mine, best;
    if (place != NOWHERE && place >= first + column) mine = {weight(entry), place};
    int lane = mine.best_lane();
    if (lane == threadIdx.x) shared.warp_weights[threadIdx.y] = mine.weight, shared.warp_places[threadIdx.y] = mine.row;
    __syncthreads();
    if (threadIdx.x < LANES) best = {shared.warp_weights[threadIdx.x], shared.warp_places[threadIdx.x]};
    if (best.best_lane() != threadIdx.y) return -1;
    if (lane == threadIdx.x) offer.candidate.send(mine.weight, mine.row, round);
    return lane;
  }

  __device__ void offer_row(int lane, Offer &offer, unsigned round) {
    if (lane == threadIdx.x) _Pragma("unroll") for (int k = 0; k < WIDTH; k++) shared.offered_row[k] = entries[k];
    __syncwarp();
    if (threadIdx.x < WIDTH) offer.send_entry(threadIdx.x, shared.offered_row[threadIdx.x], round);
  }

  // One warp reads every block's offer, and fetches the winning row.
  __device__ void elect(int column, const Offer *offers, unsigned round) {
    int lane = threadIdx.x, block = 0;
    Candidate best;
    _Pragma("unroll 1") for (int one = lane; one < gridDim.x; one += 2 * TILE) {
      int two = one + TILE < gridDim.x ? one + TILE : one;
      Candidate a, b;
      while (!(offers[one].candidate.receive(a.weight, a.row, round) & offers[two].candidate.receive(b.weight, b.row, round))) {}
      if (a.beats(best)) best = a, block = one;
      if (b.beats(best)) best = b, block = two;
    }
    int winner = best.best_lane();
    block = from_lane(block, winner);
    if (lane == winner) shared.pivots[column] = best.row;
    if (lane >= WIDTH) return;
    T entry = offers[block].template await_entry<T>(lane, round);
    bool of_l = lane >= WIDTH - column;
    shared.pivot_rows[column % 2][lane] = of_l ? T{} : entry;
    if (of_l) shared.lower[column][lane - (WIDTH - column)] = entry;
  }

  // Does as little of a column's elimination as the next election needs, and returns the entry in the next column.
  __device__ T begin_reduction(int column) {
    const T *pivot_row = shared.pivot_rows[column % 2];
    place = Moves::swapped(place, first + column, shared.pivots[column]);
    // Dividing a missing row's zeros would take the slow path, and hold every block up.
    bool below = place > first + column && place != NOWHERE;
    factor = below ? multiplier(entries[0], pivot_row[0]) : T{};
    finished = below ? factor : entries[0];
    return minus_product(entries[1], factor, pivot_row[1]);
  }

  __device__ void finish_reduction(int column) {
    const T *pivot_row = shared.pivot_rows[column % 2];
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

template <class T>
__device__ void eliminate(T *a, index_t ld, int rows, int cols, int first, int *pivots, Offer *mail, unsigned round) {
  constexpr int WIDTH = STRIP<T>;
  __shared__ typename Strip<T>::Shared shared;
  int width = min(WIDTH, cols - first), row = first + blockIdx.x * THREADS + rank();
  Strip<T> strip{shared, first, width, row < rows ? row : NOWHERE};
  _Pragma("unroll") for (int k = 0; k < WIDTH; k++) if (row < rows && k < width) strip.entries[k] = a[row * ld + first + k];

  T next = strip.entries[0];
  _Pragma("unroll 1") for (int column = 0; column < width; column++, round++) {
    Offer *offers = mail + round % 2 * gridDim.x;
    int lane = strip.nominate(column, next, offers[blockIdx.x], round);
    // Most of the arithmetic is done while the offers travel.
    if (column > 0) strip.finish_reduction(column - 1);
    if (lane >= 0) strip.offer_row(lane, offers[blockIdx.x], round);
    if (threadIdx.y == 0) strip.elect(column, offers, round);
    __syncthreads();
    next = strip.begin_reduction(column);
  }
  strip.finish_reduction(width - 1);
  // Every block had read its rows before it made its first offer, so they can all be overwritten now.
  strip.store(a, ld);

  int pivot = threadIdx.x < width ? shared.pivots[threadIdx.x] : 0;
  if (blockIdx.x == 0 && rank() < width) pivots[first + rank()] = pivot;
  int end = first + width, on_left = tiles(first), pieces = on_left + tiles(cols - end);
  if (blockIdx.x >= pieces) return;
  Moves moves(first, width, pivot);
  for (int piece = blockIdx.x; piece < pieces; piece += gridDim.x) {
    bool right = piece >= on_left;
    int column = (right ? end + (piece - on_left) * TILE : piece * TILE) + threadIdx.x;
    strip.apply(moves, a + column, ld, column < (right ? cols : first), right);
  }
}

// The views are transposed, so their rows are the matrix's columns.
#define ELIMINATION_KERNELS(T, dtype)                                                                                   \
  KERNEL swap_rows_##dtype(VIEW(T), const int *pivots, index_t count) { swap_rows(p, ld, rows, pivots, count); }        \
  extern "C" __global__ void __launch_bounds__(THREADS, 2)                                                              \
  eliminate_##dtype(VIEW(T), index_t first, int *pivots, Offer *mail, index_t round) {                                \
    eliminate(p, ld, cols, rows, first, pivots, mail, round);                                                           \
  }

ELIMINATION_KERNELS(float, float32)
ELIMINATION_KERNELS(double, float64)
ELIMINATION_KERNELS(Complex<float>, complex64)
ELIMINATION_KERNELS(Complex<double>, complex128)
