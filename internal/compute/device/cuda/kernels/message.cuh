// How the blocks of a cooperative launch send numbers to each other, through global memory. bits_t is 64 bits.
//
// The lanes of a warp leave a spin loop at different times, and some compilers fail to reconverge them. So each such loop
// is followed by __syncwarp, before any shuffle or vote.
#pragma once
#include "common.cuh"

// The number of an exchange. It wraps at 65,536, so a message must be overwritten or cleared before its number comes again.
typedef unsigned short round_t;

// Twelve bytes on their way to other blocks: a body of 8 and an extra of 4. Both words carry the round's number. So a reader needs no
// fence and no barrier: it reads until both words are of its round. That costs one trip to memory, where a flag would cost three.
struct alignas(16) Message {
  bits_t words[2];

  __device__ void send(bits_t body, unsigned extra, round_t round) {
    bits_t one = body << 32 | extra << 16 | round, two = (body >> 32 << 32) | (extra >> 16 << 16) | round;
    asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" ::"l"(words), "l"(one), "l"(two) : "memory");
  }
  __device__ bool receive(bits_t &body, unsigned &extra, round_t round) const {
    bits_t one, two;
    asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];" : "=l"(one), "=l"(two) : "l"(words) : "memory");
    body = one >> 32 | (two >> 32 << 32), extra = (unsigned)one >> 16 | ((unsigned)two >> 16 << 16);
    return ((round_t)one == round) & ((round_t)two == round);
  }
};

// The messages that carry one number.
template <class T> struct Slot {
  static constexpr int COUNT = (sizeof(T) + 7) / 8;
  Message messages[COUNT];

  __device__ void send(T value, round_t round) {
    bits_t bodies[COUNT] = {};
    memcpy(bodies, &value, sizeof value);
    _Pragma("unroll") for (int i = 0; i < COUNT; i++) messages[i].send(bodies[i], 0, round);
  }
  // Reports whether the number has arrived.
  __device__ bool receive(T &value, round_t round) const {
    bits_t bodies[COUNT];
    unsigned extra;
    bool complete = true;
    _Pragma("unroll") for (int i = 0; i < COUNT; i++) complete &= messages[i].receive(bodies[i], extra, round);
    memcpy(&value, bodies, sizeof value);
    return complete;
  }
  __device__ T await(round_t round) const {
    T value;
    while (!receive(value, round)) {}
    return value;
  }
};
