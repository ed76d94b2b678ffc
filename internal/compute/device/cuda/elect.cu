// How the blocks of eliminate.cu agree on each pivot. There are two ways, with the same calls: every thread opens,
// one thread of each block proposes its row, that thread's warp offers the row's entries, and each block's first warp elects.
// After the last election every thread arrives, and before it exits it closes.
//
// The lanes of a warp leave a spin at different times, and some compilers fail to bring them together again. So each spin
// is followed by __syncwarp, before any shuffle or vote.

constexpr unsigned NOWHERE = ~0u;

// device.StripWidth.
template <class T> constexpr int STRIP = sizeof(T) > 8 ? TILE / 2 : TILE;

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

// The way through the card's memory, for any number of blocks.
template <class T> struct AcrossCard {
  struct Shared {
    alignas(16) T offered_row[STRIP<T>];
  };

  Shared &shared;
  Offer *mail;
  unsigned first_round;

  __device__ Offer *offers(int column) const { return mail + (first_round + column) % 2 * gridDim.x; }
  __device__ void open() {}
  __device__ void arrive() {}
  __device__ void close() {}

  __device__ void propose(int column, Candidate mine) { offers(column)[blockIdx.x].candidate.send(mine.weight, mine.row, first_round + column); }

  __device__ void offer(int column, int lane, const T (&entries)[STRIP<T>]) {
    if (lane == threadIdx.x) _Pragma("unroll") for (int k = 0; k < STRIP<T>; k++) shared.offered_row[k] = entries[k];
    __syncwarp();
    if (threadIdx.x < STRIP<T>) offers(column)[blockIdx.x].send_entry(threadIdx.x, shared.offered_row[threadIdx.x], first_round + column);
    __syncwarp();
  }

  // Sets the pivot, and returns this lane's entry of its row.
  __device__ T elect(int column, unsigned &pivot) {
    const Offer *all = offers(column);
    unsigned round = first_round + column;
    int lane = threadIdx.x, block = 0;
    Candidate best;
    _Pragma("unroll 1") for (int one = lane; one < gridDim.x; one += 2 * TILE) {
      int two = one + TILE < gridDim.x ? one + TILE : one;
      Candidate a, b;
      while (!(all[one].candidate.receive(a.weight, a.row, round) & all[two].candidate.receive(b.weight, b.row, round))) {}
      if (a.beats(best)) best = a, block = one;
      if (b.beats(best)) best = b, block = two;
    }
    __syncwarp();
    int winner = best.best_lane();
    block = from_lane(block, winner);
    if (lane == winner) pivot = best.row;
    T entry = lane < STRIP<T> ? all[block].template await_entry<T>(lane, round) : T{};
    __syncwarp();
    return entry;
  }
};

#if CLUSTERS
// maxClusterSize in eliminate.go.
constexpr int CLUSTER = 8;

// The way for a grid that is one cluster. Each block writes its bid into the others' shared memory, where a barrier counts
// the bytes. Columns take turns with two sets, since no block can be more than one column ahead.
template <class T> struct WithinCluster {
  struct alignas(16) Bid {
    T row[STRIP<T>];
    bits_t weight, place;
  };
  struct Shared {
    Bid bids[2][CLUSTER];
    bits_t barriers[2];
  };

  Shared &shared;

  __device__ static unsigned here(const void *p) { return __cvta_generic_to_shared(p); }
  __device__ static unsigned in_block(const void *p, unsigned block) {
    unsigned there;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(there) : "r"(here(p)), "r"(block));
    return there;
  }

  __device__ void open() {
    if (rank() == 0) {
      for (bits_t &barrier : shared.barriers) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(here(&barrier)) : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  }

  // No block may exit while a write between its shared memory and another's is in flight. A block that has made its last
  // election has received every write, so none is in flight once all have arrived.
  __device__ void arrive() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
  __device__ void close() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

  __device__ void propose(int column, Candidate mine) {
    Bid &bid = shared.bids[column % 2][blockIdx.x];
    bid.weight = mine.weight, bid.place = mine.row;
  }

  __device__ void offer(int column, int lane, const T (&entries)[STRIP<T>]) {
    Bid &bid = shared.bids[column % 2][blockIdx.x];
    bits_t *barrier = &shared.barriers[column % 2];
    if (lane == threadIdx.x) {
      _Pragma("unroll") for (int k = 0; k < STRIP<T>; k++) bid.row[k] = entries[k];
      unsigned coming = (gridDim.x - 1) * sizeof bid;
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(here(barrier)), "r"(coming) : "memory");
    }
    __syncwarp();
    if (threadIdx.x < sizeof bid / sizeof(ulonglong2)) {
      const ulonglong2 *part = (const ulonglong2 *)&bid + threadIdx.x, words = *part;
      _Pragma("unroll") for (unsigned block = 0; block < CLUSTER; block++)
        if (block < gridDim.x && block != blockIdx.x)
          asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 [%0], {%1, %2}, [%3];" ::"r"(in_block(part, block)),
                       "l"(words.x), "l"(words.y), "r"(in_block(barrier, block)) : "memory");
    }
    __syncwarp();
  }

  __device__ T elect(int column, unsigned &pivot) {
    for (unsigned whole = 0; !whole;)
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                   : "=r"(whole) : "r"(here(&shared.barriers[column % 2])), "r"(column / 2 % 2) : "memory");
    __syncwarp();
    const Bid *bids = shared.bids[column % 2];
    int lane = threadIdx.x;
    Candidate theirs;
    if (lane < gridDim.x) theirs = {bids[lane].weight, (unsigned)bids[lane].place};
    int winner = theirs.best_lane();
    if (lane == winner) pivot = theirs.row;
    return lane < STRIP<T> ? bids[winner].row[lane] : T{};
  }
};
#endif
