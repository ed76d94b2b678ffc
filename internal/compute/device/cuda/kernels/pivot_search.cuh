// How the blocks of getf2.cu agree on the pivot of each column. GridSearch and ClusterSearch have the same methods:
//
//   begin     every thread, first
//   propose   one thread of each block, with the block's best candidate
//   send_row  that thread's warp, with the candidate's entries
//   choose    the first warp of each block: it sets the pivot, and returns this lane's entry of the pivot row
//   arrive    every thread, after the last column
//   end       every thread, before it exits
//
// A Candidate is a row and its key, the bits of |re| + |im|. A row has STRIP_WIDTH entries. TILE is 32, and bits_t is 64 bits.
#pragma once
#include "elimination.cuh"
#include "message.cuh"

// What one block sends in one round: its best candidate, in a cache line of its own, and that row's entries. Each block
// has two of these, for odd and even rounds, since no block can be more than one round ahead. The size must match
// mailboxBytes in mailboxes.go.
struct alignas(128) Mailbox {
  Message row[TILE], candidate;

  template <class T> __device__ Slot<T> &entry(int k) { return ((Slot<T> *)row)[k]; }
};

// The search through global memory, for any number of blocks in a cooperative launch.
template <class T> struct GridSearch {
  struct Shared {
    alignas(16) T best_row[STRIP_WIDTH<T>];
  };

  Shared &shared;
  Mailbox *memory;
  unsigned first_round;

  __device__ Mailbox *mailboxes(int column) const { return memory + (first_round + column) % 2 * gridDim.x; }
  __device__ void begin() {}
  __device__ void arrive() {}
  __device__ void end() {}

  __device__ void propose(int column, Candidate mine) {
    mailboxes(column)[blockIdx.x].candidate.send(mine.key, mine.row, first_round + column);
  }

  __device__ void send_row(int column, int lane, const T (&entries)[STRIP_WIDTH<T>]) {
    if (lane == threadIdx.x) _Pragma("unroll") for (int k = 0; k < STRIP_WIDTH<T>; k++) shared.best_row[k] = entries[k];
    __syncwarp();
    if (threadIdx.x < STRIP_WIDTH<T>)
      mailboxes(column)[blockIdx.x].template entry<T>(threadIdx.x).send(shared.best_row[threadIdx.x], first_round + column);
    __syncwarp();
  }

  __device__ T choose(int column, unsigned &pivot) {
    Mailbox *all = mailboxes(column);
    unsigned round = first_round + column;
    int lane = threadIdx.x, block = 0;
    Candidate best;
    _Pragma("unroll 1") for (int one = lane; one < gridDim.x; one += 2 * TILE) {
      int two = one + TILE < gridDim.x ? one + TILE : one;
      Candidate a, b;
      while (!(all[one].candidate.receive(a.key, a.row, round) & all[two].candidate.receive(b.key, b.row, round))) {}
      if (a.beats(best)) best = a, block = one;
      if (b.beats(best)) best = b, block = two;
    }
    __syncwarp();
    int winner = best.best_lane();
    block = from_lane(block, winner);
    if (lane == winner) pivot = best.row;
    T entry = lane < STRIP_WIDTH<T> ? all[block].template entry<T>(lane).await(round) : T{};
    __syncwarp();
    return entry;
  }
};

// maxClusterSize in getf2.go.
constexpr int MAX_CLUSTER_SIZE = 8;

// The search for a grid that is one cluster, on compute capability 9.0. Each block writes its proposal into the others'
// shared memory, where a barrier counts the bytes. There are two sets, for odd and even columns, since no block can be more
// than one column ahead.
template <class T> struct ClusterSearch {
  struct alignas(16) Proposal {
    T row[STRIP_WIDTH<T>];
    bits_t key, position;
  };
  struct Shared {
    Proposal proposals[2][MAX_CLUSTER_SIZE];
    bits_t barriers[2];
  };

  Shared &shared;

  __device__ static unsigned shared_address(const void *p) { return __cvta_generic_to_shared(p); }
  __device__ static unsigned remote_address(const void *p, unsigned block) {
    unsigned remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(shared_address(p)), "r"(block));
    return remote;
  }

  __device__ void begin() {
    if (rank() == 0) {
      for (bits_t &barrier : shared.barriers)
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(&barrier)) : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  }

  // No block may exit while a write between its shared memory and another's is in flight. A block that has chosen its last
  // pivot has received every write, so none is in flight once all have arrived.
  __device__ void arrive() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
  __device__ void end() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

  __device__ void propose(int column, Candidate mine) {
    Proposal &proposal = shared.proposals[column % 2][blockIdx.x];
    proposal.key = mine.key, proposal.position = mine.row;
  }

  __device__ void send_row(int column, int lane, const T (&entries)[STRIP_WIDTH<T>]) {
    Proposal &proposal = shared.proposals[column % 2][blockIdx.x];
    bits_t *barrier = &shared.barriers[column % 2];
    if (lane == threadIdx.x) {
      _Pragma("unroll") for (int k = 0; k < STRIP_WIDTH<T>; k++) proposal.row[k] = entries[k];
      unsigned incoming_bytes = (gridDim.x - 1) * sizeof proposal;
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(incoming_bytes) : "memory");
    }
    __syncwarp();
    if (threadIdx.x < sizeof proposal / sizeof(ulonglong2)) {
      const ulonglong2 *part = (const ulonglong2 *)&proposal + threadIdx.x, words = *part;
      _Pragma("unroll") for (unsigned block = 0; block < MAX_CLUSTER_SIZE; block++)
        if (block < gridDim.x && block != blockIdx.x)
          asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 [%0], {%1, %2}, [%3];"
                       ::"r"(remote_address(part, block)), "l"(words.x), "l"(words.y), "r"(remote_address(barrier, block))
                       : "memory");
    }
    __syncwarp();
  }

  __device__ T choose(int column, unsigned &pivot) {
    for (unsigned complete = 0; !complete;)
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                   : "=r"(complete) : "r"(shared_address(&shared.barriers[column % 2])), "r"(column / 2 % 2) : "memory");
    __syncwarp();
    const Proposal *proposals = shared.proposals[column % 2];
    int lane = threadIdx.x;
    Candidate theirs;
    if (lane < gridDim.x) theirs = {proposals[lane].key, (unsigned)proposals[lane].position};
    int winner = theirs.best_lane();
    if (lane == winner) pivot = theirs.row;
    return lane < STRIP_WIDTH<T> ? proposals[winner].row[lane] : T{};
  }
};
