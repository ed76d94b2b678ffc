// The primitives for batches. A block works on one member at a time. Blocks differ only in z, so each takes the grid to
// be its own, and the code for one matrix serves here too.

#define FOR_MEMBERS for (index_t member = blockIdx.z; member < count; member += gridDim.z, __syncthreads())
#define MEMBERS(T) VIEW(T), index_t step, index_t count
#define MINE (p + member * step)

// A matrix in either order.
template <class T> struct Strided {
  T *p;
  index_t down, across;

  __device__ Strided(T *p, index_t ld, index_t trans) : p(p), down(trans & TRANSPOSE ? ld : 1), across(trans & TRANSPOSE ? 1 : ld) {}
  __device__ T &at(index_t i, index_t j) const { return p[i * down + j * across]; }
};

constexpr index_t LEAST_DIAGONAL = 8, ONE_NORM = 9;  // device.Measure

template <class T> __device__ double measure(const T *a, index_t ld, index_t rows, index_t cols, index_t what, index_t trans) {
  bits_t most = 0;
  if (what == LEAST_DIAGONAL) {
    // The least is the greatest complement.
    for (index_t i = rank(); i < min(rows, cols); i += THREADS) most = max(most, ~ordered(magnitude(widen(a[i * (ld + 1)]))));
    return __longlong_as_double(~__double_as_longlong(block_size(most)));
  }
  if (what == ONE_NORM) {
    Strided<const T> m(a, ld, trans);
    index_t height = trans & TRANSPOSE ? cols : rows;
    for (index_t j = rank(); j < rows + cols - height; j += THREADS) {
      double sum = 0;
      for (index_t i = 0; i < height; i++) sum += magnitude(widen(m.at(i, j)));
      most = max(most, ordered(sum));
    }
    return block_size(most);
  }
  FOR_TILES(rows, cols) {
    Fetched<T> fetched(a, ld, rows, cols, top, left, what);
    FOR_STEPS most = max(most, ordered(magnitude(widen(fetched.values[step]))));
  }
  return block_size(most);
}

KERNEL gaps_each_complex128(MEMBERS(Wide), Wide *second, index_t second_ld, index_t second_step, double *out) {
  FOR_MEMBERS {
    bits_t most = 0;
    FOR_ROWS(rows) {
      Sum a = Probe{MINE, ld}.at(i), b = Probe{second + member * second_step, second_ld}.at(i);
      Wide difference = a.value - b.value;
      if (!isfinite(difference.re) || !isfinite(difference.im) || !isfinite(a.bound + b.bound)) most = ~0ull >> 1;
      else if (!is_zero(difference)) most = max(most, ordered(fmax(fabs(difference.re), fabs(difference.im)) / (a.bound + b.bound)));
    }
    double gap = block_size(most);
    if (rank() == 0) out[member] = gap;
  }
}

// A warp solves for one column of one member.
template <class T>
__device__ void trsm_each(T *b, index_t ld, index_t n, index_t cols, index_t step, index_t count, Strided<const T> first,
                          index_t a_step, index_t part, bool conjugated) {
  for (index_t column = (index_t)blockIdx.z * LANES + threadIdx.y; column < cols * count; column += (index_t)gridDim.z * LANES) {
    Strided<const T> a = first;
    a.p += column / cols * a_step;
    T *x = b + column / cols * step + column % cols * ld;
    auto entry = [&](index_t i, index_t j) { return conjugated ? conjugate(widen(a.at(i, j))) : widen(a.at(i, j)); };
    for (index_t done = 0; done < n; done++) {
      index_t i = part & ABOVE ? n - 1 - done : done, known = part & ABOVE ? i + 1 : 0;
      Wide sum = {0.0, 0.0};
      for (index_t j = known + threadIdx.x; j < known + done; j += TILE) sum = sum + entry(i, j) * widen(x[j]);
      sum = {warp_sum(sum.re), IS_REAL<T> ? 0.0 : warp_sum(sum.im)};
      if (threadIdx.x == 0) {
        Wide v = widen(x[i]) - sum;
        if (part & DIAGONAL) v = IS_REAL<T> ? Wide{v.re / entry(i, i).re, 0.0} : multiplier(v, entry(i, i));
        narrow(x[i], v);
      }
      __syncwarp();
    }
  }
}

// A thread swaps within one column of one member.
template <class T>
__device__ void permute_each(T *a, index_t ld, index_t cols, index_t step, index_t count, const int *pivots, index_t swaps,
                             index_t pivot_step, bool backwards) {
  for (index_t column = (index_t)blockIdx.z * THREADS + rank(); column < cols * count; column += (index_t)gridDim.z * THREADS) {
    T *x = a + column / cols * step + column % cols * ld;
    const int *rows = pivots + column / cols * pivot_step;
    for (index_t done = 0; done < swaps; done++) {
      index_t i = backwards ? swaps - 1 - done : done;
      T kept = x[i];
      x[i] = x[rows[i]], x[rows[i]] = kept;
    }
  }
}

// A factorization by one block, which has a thread for each row. It goes through the columns a strip at a time: a thread
// fetches its row's part of the strip, applies all earlier columns to it, and then helps to factor it. As in Strip,
// the entries rotate left after each column. Finished ones go to work, column-major, by the row's first number.
template <class T> struct SmallFactor {
  static constexpr int WIDTH = STRIP<T>, GROUP = 8, MOST_WARPS = 16;

  struct Shared {
    alignas(16) T lines[2][WIDTH];
    bits_t weights[MOST_WARPS];
    unsigned places[MOST_WARPS];
  };

  Shared &shared;
  T *work;
  int rows, cols, row;
  unsigned place;
  T entries[WIDTH];

  // Visits the first `live` registers, and up to a group's worth more.
#define FOR_LIVE(live)                                                                       \
  _Pragma("unroll") for (int group = 0; group < WIDTH; group += GROUP) if (group < (live)) \
  _Pragma("unroll") for (int k = group; k < group + GROUP; k++)

  __device__ void fetch(Strided<const T> src, int first, index_t part, Wide shift, bool real_diagonal) {
    _Pragma("unroll") for (int k = 0; k < WIDTH; k++) {
      bool read = row < rows && first + k < cols && (part == WHOLE || row >= first + k);
      entries[k] = read ? src.at(row, first + k) : T{};
    }
    if (is_zero(shift) && (IS_REAL<T> || !real_diagonal)) return;
    _Pragma("unroll") for (int k = 0; k < WIDTH; k++) {
      Wide v = widen(entries[k]) + shift;
      if (row == first + k) narrow(entries[k], {v.re, real_diagonal ? 0.0 : v.im});
    }
  }

  __device__ void rotate(int column, int live, T finished, T factor, const T *line) {
    if (row < rows) work[column * rows + row] = finished;
    FOR_LIVE(live) if (k > 0) entries[k - 1] = minus_product(entries[k], factor, line[k]);
  }

  // The place of the pivot for a column, in every thread.
  __device__ unsigned elect(int column) {
    Candidate mine;
    if (place != NOWHERE && place >= column) mine = {weight(entries[0]), place};
    int lane = mine.best_lane();
    if (blockDim.y == 1) return from_lane(mine.row, lane);
    if (lane == threadIdx.x) shared.weights[threadIdx.y] = mine.weight, shared.places[threadIdx.y] = mine.row;
    __syncthreads();
    Candidate best;
    if (threadIdx.x < blockDim.y) best = {shared.weights[threadIdx.x], shared.places[threadIdx.x]};
    return from_lane(best.row, best.best_lane());
  }

  // Shows every thread the row that is in a column's pivot place.
  __device__ const T *pivot_row(int column, int live) {
    T *line = shared.lines[column % 2];
    if (place == column) FOR_LIVE(live) line[k] = entries[k];
    __syncthreads();
    return line;
  }

  // The upper half of an entry's weight, which orders as the weight does and is enough to tell growth by.
  __device__ static unsigned rough(T v) { return weight(v) >> 32; }

  __device__ double block_largest(unsigned mine) {
    if (mine = warp_max(mine), blockDim.y > 1) {
      __syncthreads();
      if (threadIdx.x == 0) shared.places[threadIdx.y] = mine;
      __syncthreads();
      mine = warp_max(threadIdx.x < blockDim.y ? shared.places[threadIdx.x] : 0);
    }
    return __hiloint2double(mine, 0);
  }

  __device__ void getrf(Strided<T> dst, Strided<const T> src, Wide shift, int *pivots, double *growth) {
    constexpr unsigned INFINITE = 0x7ff00000, SPOILT = 0x7ff80000;
    int steps = min(rows, cols);
    unsigned before = 0, after = 0;
    for (int first = 0; first < cols; first += WIDTH) {
      int end = min(first + WIDTH, cols);
      fetch(src, first, WHOLE, shift, false);
      FOR_LIVE(end - first) before = max(before, rough(entries[k]));
      _Pragma("unroll 1") for (int column = 0; column < min(first, steps); column++) {
        T factor = row < rows && place > column ? work[column * rows + row] : T{};
        const T *line = pivot_row(column, end - first);
        FOR_LIVE(end - first) entries[k] = minus_product(entries[k], factor, line[k]);
      }
      _Pragma("unroll 1") for (int column = first; column < min(end, steps); column++) {
        unsigned pivot = elect(column);
        if (row == 0) pivots[column] = pivot;
        place = Moves::swapped(place, column, pivot);
        const T *line = pivot_row(column, end - column);
        if (weight(line[0]) == 0) before = SPOILT;
        T factor = place > column && row < rows ? multiplier(entries[0], line[0]) : T{};
        rotate(column, end - column, place > column ? factor : entries[0], factor, line);
      }
      // A wide matrix has columns past the last pivot.
      int from = max(first, steps);
      FOR_LIVE(end - from) if (row < rows && from + k < end) work[(from + k) * rows + row] = entries[k];
      __syncthreads();
    }
    deliver(dst, [&](T v, bool of_u) { after = max(after, of_u || rough(v) >= INFINITE ? rough(v) : 0); });
    double ratio = block_largest(after) / block_largest(before >= INFINITE ? SPOILT : before);
    if (row == 0) *growth = ratio;
  }

  __device__ void potrf(Strided<T> dst, Strided<const T> src, double shift) {
    for (int first = 0; first < cols; first += WIDTH) {
      int end = min(first + WIDTH, cols);
      fetch(src, first, BELOW | DIAGONAL, {shift, 0.0}, true);
      if (row >= first && row < rows) {
        _Pragma("unroll 1") for (int column = 0; column < first; column++) {
          const T *earlier = work + column * rows;
          T factor = earlier[row];
          FOR_LIVE(end - first) if (first + k < end) entries[k] = minus_product(entries[k], factor, conjugated(earlier[first + k]));
        }
      }
      _Pragma("unroll 1") for (int column = first; column < end; column++) {
        T *line = shared.lines[0], &square = shared.lines[1][0];
        if (row == column) square = entries[0];
        __syncthreads();
        T factor = row < column || row >= rows ? T{} : over_root(entries[0], square, row == column);
        if (row >= column && row < end) line[row - column] = conjugated(factor);
        __syncthreads();
        rotate(column, end - column, factor, factor, line);
      }
      __syncthreads();
    }
    deliver(dst, [](T, bool) {});
  }

  template <class R> __device__ static R conjugated(R v) { return v; }
  template <class R> __device__ static Complex<R> conjugated(Complex<R> v) { return {v.re, -v.im}; }

  // An entry of L, from what is left of it and of the diagonal's. A pivot that is not positive gives NaN.
  template <class R> __device__ static R over_root(R v, R square, bool on_diagonal) {
    R root = sqrt(square > 0 ? square : (R)-1);
    return on_diagonal ? root : v / root;
  }
  template <class R> __device__ static Complex<R> over_root(Complex<R> v, Complex<R> square, bool on_diagonal) {
    return {over_root(v.re, square.re, on_diagonal), on_diagonal ? 0 : over_root(v.im, square.re, false)};
  }

  // A warp moves 4 rows by 8 columns at a time, so that neither its reads nor its writes waste a sector.
  template <class Watch> __device__ void deliver(Strided<T> dst, Watch watch) {
    _Pragma("unroll 1") for (int left = threadIdx.x / 4; left - (int)threadIdx.x / 4 < cols; left += 8) {
      _Pragma("unroll") for (int lane = threadIdx.x % 4, turn = 0; turn < TILE / 4; turn++, lane += 4) {
        unsigned to = from_lane(place, lane);
        entries[turn] = to != NOWHERE && left < cols ? work[left * rows + threadIdx.y * TILE + lane] : T{};
      }
      _Pragma("unroll") for (int lane = threadIdx.x % 4, turn = 0; turn < TILE / 4; turn++, lane += 4) {
        unsigned to = from_lane(place, lane);
        if (to != NOWHERE && left < cols) dst.at(to, left) = entries[turn], watch(entries[turn], to <= left);
      }
    }
  }
};

// The view is the work memory, of which each block uses one member's, so that it stays in the cache.
#define FACTOR_KERNEL(name, T, call, ...)                                                                               \
  extern "C" __global__ void __launch_bounds__(SmallFactor<T>::MOST_WARPS * TILE)                                       \
  name(MEMBERS(T), T *dst, index_t dst_ld, index_t dst_trans, index_t dst_step, const T *src, index_t src_ld,           \
       index_t src_trans, index_t src_step, __VA_ARGS__) {                                                              \
    __shared__ SmallFactor<T>::Shared shared;                                                                           \
    FOR_MEMBERS {                                                                                                       \
      SmallFactor<T> f{shared, p + blockIdx.z * step, (int)rows, (int)cols, rank(), rank() < rows ? rank() : NOWHERE};  \
      Strided<const T> from(src + member * src_step, src_ld, src_trans);                                                \
      Strided<T> to(dst + member * dst_step, dst_ld, dst_trans);                                                        \
      call;                                                                                                             \
    }                                                                                                                   \
  }

#define PROJECTION_EACH(name, DOWN, PAIRED, T, dtype)                                                                   \
  KERNEL name##_each_##dtype(MEMBERS(T), ENDING, Sum *, index_t part, index_t conjugated, index_t real_diagonal, double floor, \
                             const T *other, index_t down, index_t across, index_t other_conjugated, index_t y_step,    \
                             index_t x_step, index_t other_step) {                                                      \
    FOR_MEMBERS {                                                                                                       \
      Ending ending ENDED;                                                                                              \
      ending.y.p += member * y_step, ending.x.p += member * x_step;                                                     \
      Reading<T> how{part, conjugated, real_diagonal, floor, other + member * other_step, down, across, other_conjugated}; \
      project<DOWN, PAIRED, T>(MINE, ld, rows, cols, how, ending, nullptr);                                             \
    }                                                                                                                   \
  }

#define MEMBER_KERNELS(T, dtype)                                                                                        \
  KERNEL fill_each_##dtype(MEMBERS(T), index_t part, double value) { FOR_MEMBERS fill(MINE, ld, rows, cols, part, value); } \
  KERNEL shift_each_##dtype(MEMBERS(T), double re, double im, index_t make_real) {                                      \
    FOR_MEMBERS shift(MINE, ld, min(rows, cols), {re, im}, make_real);                                                  \
  }                                                                                                                     \
  KERNEL add_each_##dtype(MEMBERS(T), TERM(T, 1), TERM(T, 2), index_t step1, index_t step2) {                           \
    FOR_MEMBERS add<T>(MINE, ld, rows, cols, {{re1, im1}, p1 + member * step1, ld1, trans1},                            \
                       {{re2, im2}, p2 + member * step2, ld2, trans2});                                                 \
  }                                                                                                                     \
  KERNEL column_dots_each_##dtype(MEMBERS(T), const T *b, index_t b_ld, index_t b_step, T *dst, index_t dst_step) {     \
    FOR_MEMBERS column_dots(dst + member * dst_step, MINE, ld, rows, cols, b + member * b_step, b_ld);                  \
  }                                                                                                                     \
  KERNEL measure_each_##dtype(MEMBERS(T), index_t what, index_t trans, double *out) {                                   \
    FOR_MEMBERS {                                                                                                       \
      double found = measure(MINE, ld, rows, cols, what, trans);                                                        \
      if (rank() == 0) out[member] = found;                                                                             \
    }                                                                                                                   \
  }                                                                                                                     \
  KERNEL asymmetry_each_##dtype(MEMBERS(T), double shift, double tolerance, double *out) {                              \
    FOR_MEMBERS {                                                                                                       \
      bool found = __syncthreads_or(asymmetry(MINE, ld, rows, shift, tolerance) != 0);                                  \
      if (rank() == 0) out[member] = found;                                                                             \
    }                                                                                                                   \
  }                                                                                                                     \
  KERNEL trsm_each_##dtype(MEMBERS(T), const T *a, index_t a_ld, index_t trans, index_t a_step, index_t part) {         \
    trsm_each<T>(p, ld, rows, cols, step, count, {a, a_ld, trans}, a_step, part, trans & CONJUGATE);                    \
  }                                                                                                                     \
  KERNEL permute_each_##dtype(MEMBERS(T), const int *pivots, index_t swaps, index_t pivot_step, index_t backwards) {    \
    permute_each(p, ld, cols, step, count, pivots, swaps, pivot_step, backwards);                                       \
  }                                                                                                                     \
  FACTOR_KERNEL(potrf_each_##dtype, T, f.potrf(to, from, by), double by)                                                \
  FACTOR_KERNEL(getrf_each_##dtype, T, f.getrf(to, from, Wide({re, im}), pivots + member * pivot_step, growth + member), \
                double re, double im, int *pivots, index_t pivot_step, double *growth)                                  \
  PROJECTION_EACH(project_rows, false, false, T, dtype)                                                                 \
  PROJECTION_EACH(project_columns, true, false, T, dtype)                                                               \
  PROJECTION_EACH(project_rows_paired, false, true, T, dtype)                                                           \
  PROJECTION_EACH(project_columns_paired, true, true, T, dtype)

MEMBER_KERNELS(float, float32)
MEMBER_KERNELS(double, float64)
MEMBER_KERNELS(Complex<float>, complex64)
MEMBER_KERNELS(Complex<double>, complex128)
