// c = a^H y, for a tall y of BAND columns, in double precision whatever is stored.
//
// cuBLAS adds each entry's terms one by one. If they are equal, as in a matrix of ones, its error grows in proportion to their number. Here
// a partial sum has at most CHUNK terms. The rows are split between blocks, and a second kernel adds up their sums.
//
// VIEW declares a matrix: a, ld, rows and cols.
#pragma once
#include "mma.cuh"

constexpr int CHUNK = 256;

// Visits a lane's results. Number k is entry i of the fragment [w][o].
#define FOR_RESULTS \
  _Pragma("unroll") for (int k = 0, w = 0, o = 0, i = 0; k < WIDTH * 16; k++, w = k / 16, o = k / 4 % 4, i = k % 4)

// blockIdx.x chooses a range of the rows of a, and blockIdx.y of its columns. For each range of rows, sums has a cols x BAND
// matrix, by rows.
template <class T>
__global__ void __launch_bounds__(BLOCK_THREADS, 3)
inner_products(VIEW, const T *y, index_t y_ld, index_t block_rows, Working<T> *sums) {
  // A warp takes WIDTH fragments of 16 columns of a. It loads HEIGHT times DEPTH of their rows at a time.
  constexpr int WIDTH = 2 / PARTS<T>, HEIGHT = 4 / PARTS<T>, OUTPUTS = BAND / DEPTH;
  typedef Working<T> W;
  static_assert(OUTPUTS == BLOCK_WARPS, "each warp loads one fragment of y");
  __shared__ RightFragment<T> staged[2][HEIGHT][OUTPUTS];
  __shared__ W totals[WIDTH * 16][BLOCK_THREADS];
  int g = threadIdx.x / 4, t = threadIdx.x % 4, first_col = (blockIdx.y * BLOCK_WARPS + threadIdx.y) * 16 * WIDTH + g;
  int start = blockIdx.x * block_rows, end = min(rows, start + block_rows);
  // Lane 4 g + t reads the rows t and t + 4 of both factors. Beyond a's last column it reads that one again.
  const T *y_column = y + (threadIdx.y * DEPTH + g) * y_ld + t, *columns[2 * WIDTH];
  _Pragma("unroll") for (int j = 0; j < 2 * WIDTH; j++) columns[j] = a + min(first_col + 8 * j, (int)cols - 1) * ld + t;
  auto entry = [&](const T *column, int row) { return row + t < end ? column[row] : T{}; };
  FOR_RESULTS totals[k][rank()] = W{};

  _Pragma("unroll 1") for (int chunk = start; chunk < end; chunk += CHUNK) {
    // These are the conjugates, a^T conj(y), since y has fewer entries to conjugate.
    LeftFragment<T> products[WIDTH][OUTPUTS] = {};
    _Pragma("unroll 1") for (int top = chunk; top < min(end, chunk + CHUNK); top += HEIGHT * DEPTH) {
      auto &right = staged[(top - start) / (HEIGHT * DEPTH) % 2];
      T of_y[HEIGHT][2], of_a[HEIGHT][WIDTH][4];
      _Pragma("unroll") for (int i = 0; i < 2 * HEIGHT; i++) of_y[i / 2][i % 2] = entry(y_column, top + 4 * i);
      _Pragma("unroll") for (int j = 0; j < 2 * WIDTH; j++) {
        _Pragma("unroll") for (int i = 0; i < 2 * HEIGHT; i++) of_a[i / 2][j / 2][j % 2 * 2 + i % 2] = entry(columns[j], top + 4 * i);
      }
      _Pragma("unroll") for (int s = 0; s < HEIGHT; s++) {
        right[s][threadIdx.y].set(widen(conjugate(of_y[s][0])), widen(conjugate(of_y[s][1])));
      }
      __syncthreads();
      _Pragma("unroll") for (int s = 0; s < HEIGHT; s++) {
        _Pragma("unroll") for (int w = 0; w < WIDTH; w++) {
          LeftFragment<T> left;
          left.set(of_a[s][w]);
          _Pragma("unroll") for (int o = 0; o < OUTPUTS; o++) products[w][o].add_product(left, right[s][o]);
        }
      }
    }
    FOR_RESULTS totals[k][rank()] = totals[k][rank()] + number<W>(products[w][o].at(i).re, products[w][o].at(i).im);
  }
  sums += (blockIdx.x * cols + first_col) * BAND + 2 * t;
  FOR_RESULTS if (int row = 16 * w + i / 2 * 8; first_col + row < (int)cols) sums[row * BAND + o * DEPTH + i % 2] = totals[k][rank()];
}

// VIEW is c. It gets the conjugate of the total of count sums.
template <class T> KERNEL add_inner_products(VIEW, const Working<T> *sums, index_t count) {
  FOR_INDICES(rows * cols) {
    Working<T> total = {};
    _Pragma("unroll 16") for (index_t k = 0; k < count; k++) total = total + sums[i + k * rows * cols];
    store(a[i / BAND + i % BAND * ld], conjugate(total));
  }
}
