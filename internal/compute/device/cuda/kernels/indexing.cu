// The kernels of device.Indexing. Each takes its first array as a view of one column, so rows is the number of elements.
#include "common.cuh"

constexpr int MAX_MOVE_AXES = 32;
// An offset that a later one has replaced.
constexpr index_t REPEATED = -0x7fffffffffffffffLL - 1;

// The axes of a gather or scatter, the last first, with the stride of each array along them.
struct MoveAxes {
  index_t count;
  struct { index_t length, dst, src, offsets; } axis[MAX_MOVE_AXES];
};

// Copies elements from src to a. Their offsets apply to a in a scatter, and to src otherwise. T is any type of the right size.
template <class T> KERNEL move_by_offsets(VIEW, const T *src, const index_t *offsets, index_t is_scatter, MoveAxes axes) {
  FOR_INDICES(rows) {
    index_t to = 0, from = 0, at = 0;
    bits_t rest = i;
    for (int k = 0; k < axes.count; k++) {
      bits_t outer = k + 1 < axes.count ? rest / axes.axis[k].length : 0;
      index_t along = rest - outer * axes.axis[k].length;
      to += along * axes.axis[k].dst, from += along * axes.axis[k].src, at += along * axes.axis[k].offsets;
      rest = outer;
    }
    index_t offset = offsets[at];
    if (offset != REPEATED) a[to + (is_scatter ? offset : 0)] = src[from + (is_scatter ? 0 : offset)];
  }
}

// A hash table of n offsets, with linear probing, in 2n zeroed words. A slot holds 1 plus the number of the last offset that has
// some value. The seed is random, so that no input can be chosen to collide. It has no effect on which offset wins.
struct OffsetTable {
  bits_t *words, slots, seed;

  __device__ OffsetTable(bits_t *words, index_t n, bits_t seed) : words(words), slots(2 * n - 1), seed(seed) {}
  // The word after the slots is set if any offset repeats.
  __device__ bits_t &has_repeats() const { return words[slots]; }
  __device__ bits_t *next(bits_t *slot) const { return slot + 1 < words + slots ? slot + 1 : words; }
  // The mixing is that of SplitMix64.
  __device__ bits_t *first(index_t offset) const {
    bits_t hash = offset + seed;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return words + __umul64hi(hash, slots);
  }
};

// Fills the table. It starts with the last offsets, so that the others seldom have to write.
template <class T> KERNEL insert_offsets(VIEW, bits_t *words, bits_t seed) {
  OffsetTable table(words, rows, seed);
  bool repeats = false;
  FOR_INDICES(rows) {
    bits_t mine = rows - i;
    T offset = a[mine - 1];
    for (bits_t *slot = table.first(offset);; slot = table.next(slot)) {
      bits_t holder = *(volatile bits_t *)slot;
      if (holder == 0 && (holder = atomicCAS(slot, 0, mine)) == 0) break;
      if (a[holder - 1] == offset) {
        if (holder < mine) atomicMax(slot, mine);
        repeats = true;
        break;
      }
    }
  }
  if (repeats) table.has_repeats() = 1;
}

// Replaces each offset that does not hold a slot of the table by REPEATED.
template <class T> KERNEL mark_repeats(VIEW, bits_t *words, bits_t seed) {
  OffsetTable table(words, rows, seed);
  if (!table.has_repeats()) return;
  FOR_INDICES(rows) {
    bits_t *slot = table.first(a[i]);
    while (*slot != 0 && *slot != i + 1) slot = table.next(slot);
    if (*slot == 0) a[i] = REPEATED;
  }
}

// In the two kernels that find a mask's true elements, each warp has a range of span elements, which is a multiple of RANGE_STEP.
constexpr int RANGE_STEP = STEPS * TILE;

__device__ index_t warp_number() { return (index_t)blockIdx.x * WARPS + threadIdx.y; }

// Calls visit for each TILE elements of the warp's range, with the position of the first and a bit for each that is true.
template <class T, class Visit> __device__ void visit_range(const T *mask, index_t length, index_t span, Visit visit) {
  index_t start = warp_number() * span, end = min(start + span, length);
  for (index_t first = start; first < end; first += RANGE_STEP) {
    T flags[STEPS];
    FOR_STEPS flags[step] = first + step * TILE + x < end ? mask[first + step * TILE + x] : 0;
    FOR_STEPS visit(first + step * TILE, __ballot_sync(~0u, flags[step] != 0));
  }
}

template <class T> KERNEL count_nonzero(VIEW, index_t span, index_t *counts) {
  index_t found = 0;
  visit_range(a, rows, span, [&](index_t, unsigned set) { found += __popc(set); });
  if (threadIdx.x == 0) counts[warp_number()] = found;
}

// Writes at most capacity positions to dst, and the number of true elements to total.
template <class T> KERNEL list_nonzero(VIEW, index_t span, const index_t *counts, index_t *dst, index_t capacity, index_t *total) {
  index_t next = 0;
  for (index_t earlier = threadIdx.x; earlier < warp_number(); earlier += TILE) next += counts[earlier];
  next = from_lane(warp_sum(next), 0);
  visit_range(a, rows, span, [&](index_t first, unsigned set) {
    unsigned mine = 1u << threadIdx.x;
    index_t place = next + __popc(set & (mine - 1));
    if (set & mine && place < capacity) dst[place] = first + threadIdx.x;
    next += __popc(set);
  });
  if (threadIdx.x == 0 && warp_number() == (index_t)gridDim.x * WARPS - 1) *total = next;
}

// Sets to 0 the positions that list_nonzero had no element for, since the next kernel reads them before the host has seen total.
template <class T> KERNEL fill_unlisted(VIEW, const index_t *total) {
  index_t found = *total;
  FOR_INDICES(rows - found) a[found + i] = 0;
}
