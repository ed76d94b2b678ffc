// The kernels of device.Ozaki. They reduce and reconstruct in integers, so they are fast on cards with little double precision.
//
// VIEW declares the matrix: a, ld, rows and cols. With TRANSPOSE in trans, the columns of a factor are the rows of its view.
// rank() is a thread's number in its block. Wide is a complex double.
#pragma once
#include "common.cuh"

template <class T> constexpr int PARTS = IS_REAL<T> ? 1 : 2;
template <class T> constexpr bool IS_SINGLE = sizeof(T) / PARTS<T> == 4;
constexpr int MAX_MODULI = 21, MAX_DIGITS = 5, DIGIT_BITS = 30, LOW_PART_BITS = 15;

// A factor, with the inner dimension down its columns.
template <class T> struct Factor : Matrix<T> {
  index_t depth, columns;
  __device__ Factor(VIEW, index_t trans)
      : Matrix<T>(a, ld, trans), depth(trans & TRANSPOSE ? cols : rows), columns(trans & TRANSPOSE ? rows : cols) {}
};

// A block takes 8 columns, each with a warp. If their entries are far apart it takes 16, with neighbouring threads on neighbouring columns.
template <class T> KERNEL column_norms(VIEW, index_t trans, double *norms) {
  __shared__ double partial[THREADS];
  Factor<T> factor(a, ld, rows, cols, trans);
  int count = trans & TRANSPOSE ? 16 : WARPS, team = THREADS / count;
  int column = trans & TRANSPOSE ? rank() % count : threadIdx.y, member = trans & TRANSPOSE ? rank() / count : threadIdx.x;
  index_t j = (index_t)blockIdx.x * count + column;
  double squares = 0;
  bool non_zero = false;
  if (j < factor.columns) {
    _Pragma("unroll 16") for (int i = member; i < factor.depth; i += team) {
      Wide v = widen(factor.at(i, j));
      squares = fma(v.re, v.re, IS_REAL<T> ? squares : fma(v.im, v.im, squares));
      non_zero |= !is_zero(v);
    }
  }
  // The small term stands for the squares that underflow.
  partial[column * team + member] = squares + (non_zero ? 0x1p-1000 : 0);
  __syncthreads();
  if (member != 0 || j >= factor.columns) return;
  squares = 0;
  for (int k = 0; k < team; k++) squares += partial[column * team + k];
  norms[j] = sqrt(squares);
}

// A thread's run of 8 entries in one column of a factor, which become 8 bytes of a plane. A warp has 4 runs in each of 8 columns, so it
// reads and writes whole sectors of 32 bytes whichever way the factor lies. A block has 128 entries in each of 16 columns.
template <class T> struct Run {
  static constexpr int LENGTH = 8;
  index_t first, column;
  double norm = 1;
  T entries[LENGTH] = {};

  __device__ Run(const Factor<T> &factor, const double *norms)
      : first(LENGTH * (16 * (index_t)blockIdx.x + 4 * (threadIdx.y % 4) + threadIdx.x / 8)),
        column(16 * (index_t)blockIdx.y + 8 * (threadIdx.y / 4) + threadIdx.x % 8) {
    if (column >= factor.columns) return;
    norm = norms[column];
    const T *start = &factor.at(first, column);
    if (factor.row_stride == 1 && first + LENGTH <= factor.depth && (bits_t)start % 16 == 0) {
      _Pragma("unroll") for (int k = 0; k < sizeof(entries) / 16; k++) {
        int4 loaded = ((const int4 *)start)[k];
        memcpy((char *)entries + 16 * k, &loaded, 16);
      }
      return;
    }
    _Pragma("unroll") for (int k = 0; k < LENGTH; k++) if (first + k < factor.depth) entries[k] = start[k * factor.row_stride];
  }

  // Stores the lowest byte of each value.
  __device__ void store(char *plane, index_t ld, const unsigned (&values)[LENGTH]) const {
    auto pack = [](const unsigned *v) { return __byte_perm(__byte_perm(v[0], v[1], 0x40), __byte_perm(v[2], v[3], 0x40), 0x5410); };
    *(uint2 *)(plane + first + column * ld) = make_uint2(pack(values), pack(values + 4));
  }
};

#define FOR_RUN _Pragma("unroll") for (int k = 0; k < Run<T>::LENGTH; k++)

template <class T>
KERNEL magnitudes(VIEW, index_t trans, const double *norms, char *dst, index_t dst_ld, double scale, double lowest, double highest) {
  Factor<T> factor(a, ld, rows, cols, trans);
  Run<T> run(factor, norms);
  bool in_range = lowest <= run.norm && run.norm <= highest;
  scale /= run.norm;
  unsigned values[Run<T>::LENGTH];
  FOR_RUN {
    Wide v = widen(run.entries[k]);
    double size = IS_REAL<T> ? fabs(v.re) : fmin(fabs(v.re), fabs(v.im));
    values[k] = in_range ? min(127, (int)(size * scale)) : run.norm == 0 && run.first + k < factor.depth ? 127 : 0;
  }
  run.store(dst, dst_ld, values);
}

// The exponent's bits of Moduli.Unit.
__device__ bits_t unit_bits(double norm, double inverse_limit) { return (abs_bits(norm * inverse_limit) >> 52) + 1 << 52; }

// A plane's residue of an entry is congruent to offset + Σ byte·weight, over the bytes of the entry's real and imaginary parts. Each word
// here has four weights. offset includes the bits of FLOAT_BIAS, so that the sum, read as a float, is FLOAT_BIAS more than its value.
struct Plane {
  unsigned weights[2][3], offset, modulus;
  float inverse, unused;
};
struct Planes { Plane list[2 * MAX_MODULI]; };
// The floats near this are the integers.
constexpr float FLOAT_BIAS = 0x1.8p23f;

// Rounds x to an integer of WORDS words, and adds half of their range so that it is not negative.
template <int WORDS> __device__ void to_words(double x, unsigned (&words)[WORDS]) {
  long long high = __double2ll_rz(x * 0x1p-32), low = __double2ll_rn(fma((double)high, -0x1p32, x));
  high += low >> 32;
  words[0] = low, words[1] = high;
  if constexpr (WORDS == 3) words[2] = high >> 32;
  words[WORDS - 1] ^= 1u << 31;
}

template <class T>
KERNEL residues(VIEW, index_t trans, const double *norms, char *dst, index_t dst_ld, index_t plane_stride, double inverse_limit,
                index_t count, Planes planes) {
  constexpr int WORDS = IS_SINGLE<T> ? 2 : 3;
  Run<T> run(Factor<T>(a, ld, rows, cols, trans), norms);
  double scale = __longlong_as_double((2046ull << 52) - unit_bits(run.norm, inverse_limit));
  unsigned words[Run<T>::LENGTH][PARTS<T>][WORDS];
  FOR_RUN {
    Wide v = widen(run.entries[k]);
    to_words(v.re * scale, words[k][0]);
    if constexpr (!IS_REAL<T>) to_words(v.im * (trans & CONJUGATE ? -scale : scale), words[k][1]);
  }
  for (int p = 0; p < count; p++, dst += plane_stride) {
    unsigned values[Run<T>::LENGTH];
    FOR_RUN {
      unsigned sum = planes.list[p].offset;
      _Pragma("unroll") for (int part = 0; part < PARTS<T>; part++)
        _Pragma("unroll") for (int w = 0; w < WORDS; w++) sum = __dp4a(words[k][part][w], planes.list[p].weights[part][w], sum);
      // The lowest byte of FLOAT_BIAS is 0, so it drops out of the remainder's.
      float quotient = fmaf(__uint_as_float(sum) - FLOAT_BIAS, planes.list[p].inverse, FLOAT_BIAS);
      values[k] = sum - __float_as_uint(quotient) * planes.list[p].modulus;
    }
    run.store(dst, dst_ld, values);
  }
}

// out gets the complement of the smallest entry.
template <class T> KERNEL min_entry(VIEW, RESULT_WORDS) {
  unsigned least = ~0u;
  for (index_t j = blockIdx.x; j < cols; j += gridDim.x)
    _Pragma("unroll 8") for (int i = rank(); i < rows; i += THREADS) least = min(least, (unsigned)a[i + j * ld]);
  bits_t largest = __double_as_longlong(block_max(~least));
  if (rank() == 0) atomicMax(out, largest);
  send_to_host(out, host);
}

// The constants of device.Moduli. product is M, the product of the moduli.
struct Weights {
  double inverse_size, inverse_limit;
  int count, product[MAX_DIGITS], list[MAX_MODULI][2][MAX_DIGITS];
};

// The number nearest 0 that is congruent to a sum modulo M, as head + tail. The sum's digits have yet to be carried.
template <int DIGITS> __device__ void reduce(long long (&sum)[DIGITS], const Weights &weights, double &head, double &tail) {
  constexpr double BASE = 1 << DIGIT_BITS;
  double estimate = head = tail = 0;
  _Pragma("unroll") for (int i = DIGITS - 1; i >= 0; i--) estimate = fma(estimate, BASE, (double)sum[i]);
  long long multiple = __double2ll_rn(estimate * weights.inverse_size), carry = 0;
  int digits[DIGITS];
  _Pragma("unroll") for (int i = 0; i < DIGITS; i++) {
    long long digit = sum[i] - multiple * weights.product[i] + carry;
    carry = digit + (1 << DIGIT_BITS - 1) >> DIGIT_BITS;
    digits[i] = digit - (carry << DIGIT_BITS);
  }
  // Horner's rule, with its rounding errors kept in tail.
  _Pragma("unroll") for (int i = DIGITS - 1; i >= 0; i--) {
    double digit = digits[i], next = fma(head, BASE, digit);
    tail = fma(tail, BASE, fma(head, BASE, -next) + digit);
    head = next;
  }
}

// The low parts of one thread's entries, which it loads and stores as one word.
struct alignas(8) LowParts { short list[4]; };
// If a sum's exponent is e, its low part counts in units of 2ᵉ·LOW_PART_UNIT.
template <class T> constexpr double LOW_PART_UNIT = (IS_SINGLE<T> ? 0x1p-23 : 0x1p-52) / (1 << LOW_PART_BITS);

// Gives term + small + old + low, rounded to T's precision, and sets low to its low part. Knuth's TwoSum finds the error of term + old.
template <class T> __device__ double add_compensated(double term, double small, double old, short &low) {
  auto exponent_bits = [](double v) { return abs_bits(v) >> 52 << 52; };
  double sum = term + old, part = sum - term;
  small += (term - (sum - part)) + (old - part) + low * LOW_PART_UNIT<T> * __longlong_as_double(exponent_bits(old));
  // The error of an infinite sum is NaN, which must not reach the result.
  double rounded = isinf(sum) ? sum : sum + small;
  if constexpr (IS_SINGLE<T>) rounded = (float)rounded;
  low = __double2int_rn((sum - rounded + small) * __longlong_as_double((2046ull << 52) - exponent_bits(rounded)) / LOW_PART_UNIT<T>);
  return rounded;
}

// A thread takes 4 rows of one column, or 2 complex ones. Only a COMPENSATED sum has lows, and its old_lows may be null.
template <bool COMPENSATED, class T>
KERNEL reconstruct(VIEW, const LowParts *old_lows, LowParts *lows, index_t lows_ld, const int *planes, index_t planes_ld,
                   index_t plane_stride, const double *row_norms, const double *column_norms, double alpha_re, double alpha_im,
                   double beta_re, double beta_im, Weights weights) {
  constexpr int ROWS = 4 / PARTS<T>, DIGITS = IS_SINGLE<T> ? 3 : MAX_DIGITS;
  struct alignas(4 * ROWS) Loaded { int rows[ROWS]; };
  index_t top = ((index_t)blockIdx.x * THREADS + rank()) * ROWS, j = blockIdx.y;
  if (top >= rows) return;
  Wide alpha = {alpha_re, alpha_im}, beta = {beta_re, beta_im};
  T *column = a + top + j * ld, old[ROWS] = {};
  _Pragma("unroll") for (int r = 0; r < ROWS; r++) if (!is_zero(beta) && top + r < rows) old[r] = column[r];
  index_t own = (top + j * lows_ld) / ROWS;
  LowParts own_lows = COMPENSATED && old_lows ? old_lows[own] : LowParts{};

  long long sums[ROWS][PARTS<T>][DIGITS] = {};
  planes += top + j * planes_ld;
  // The planes of several moduli are loaded before any is used, which keeps the memory bus busy.
  constexpr int GROUP = IS_SINGLE<T> ? 10 : 8;
  for (int first = 0; first < weights.count; first += GROUP) {
    Loaded plus[GROUP], minus[GROUP] = {};
    _Pragma("unroll") for (int k = 0; k < GROUP; k++, planes += PARTS<T> * plane_stride) if (first + k < weights.count) {
      plus[k] = *(const Loaded *)planes;
      if constexpr (!IS_REAL<T>) minus[k] = *(const Loaded *)(planes + plane_stride);
    }
    _Pragma("unroll") for (int k = 0; k < GROUP; k++) if (first + k < weights.count)
      _Pragma("unroll") for (int r = 0; r < ROWS; r++)
        _Pragma("unroll") for (int part = 0; part < PARTS<T>; part++) {
          int residue = part == 0 ? plus[k].rows[r] + minus[k].rows[r] : plus[k].rows[r] - minus[k].rows[r];
          _Pragma("unroll") for (int i = 0; i < DIGITS; i++) sums[r][part][i] += (long long)residue * weights.list[first + k][part][i];
        }
  }

  double column_unit = __longlong_as_double(unit_bits(column_norms[j], weights.inverse_limit));
  _Pragma("unroll") for (int r = 0; r < ROWS; r++) if (top + r < rows) {
    double row_unit = __longlong_as_double(unit_bits(row_norms[top + r], weights.inverse_limit));
    auto term = [&](Wide v) { return scaled(alpha, {v.re * row_unit * column_unit, IS_REAL<T> ? 0 : v.im * row_unit * column_unit}); };
    Wide head = {}, tail = {}, scaled_c = scaled(beta, widen(old[r]));
    reduce(sums[r][0], weights, head.re, tail.re);
    if constexpr (!IS_REAL<T>) reduce(sums[r][1], weights, head.im, tail.im);
    if constexpr (COMPENSATED) {
      Wide sum = term(head), small = term(tail);
      sum.re = add_compensated<T>(sum.re, small.re, scaled_c.re, own_lows.list[r * PARTS<T>]);
      if constexpr (!IS_REAL<T>) sum.im = add_compensated<T>(sum.im, small.im, scaled_c.im, own_lows.list[2 * r + 1]);
      narrow(column[r], sum);
    } else {
      narrow(column[r], term(head + tail) + scaled_c);
    }
  }
  if constexpr (COMPENSATED) lows[own] = own_lows;
}
