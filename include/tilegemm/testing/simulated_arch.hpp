// The host's definitions of what arch/ declares.
#pragma once

#include <cmath>
#include <utility>

#include "tilegemm/arch/mma.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/testing/fibers.hpp"

namespace tilegemm::detail {
namespace sim {

// Bytes of this value are NaN in every element type.
inline constexpr int poison = 0xFF;

inline void require_aligned(const void* pointer, int bytes) {
  if (reinterpret_cast<uintptr_t>(pointer) % bytes != 0) Block::current().report("misaligned address");
}

// Shows a value to the warp, and returns a function that gives any lane's.
template <class T>
auto show_to_warp(const T& value) {
  static_assert(sizeof(T) <= sizeof Fiber::shown[0]);
  Block& block = Block::current();
  const int turn = block.fiber().turn ^= 1;
  memcpy(block.fiber().shown[turn], &value, sizeof(T));
  block.wait(State::at_warp_barrier);
  return [&block, turn](int lane) {
    T shown;
    memcpy(&shown, block.lane(lane).shown[turn], sizeof(T));
    return shown;
  };
}

template <int Depth>
double word_product(arch::MmaF64<Depth> /*mma*/, double a, double b) {
  return a * b;
}

inline double word_product(arch::MmaTf32 /*mma*/, uint32_t a, uint32_t b) {
  return double{arch::bit_cast<float>(a & ~0x1FFFU)} * arch::bit_cast<float>(b & ~0x1FFFU);
}

template <class Mma>
  requires requires { Mma::dot(0, 0); }
double word_product(Mma /*mma*/, uint32_t a, uint32_t b) {
  return Mma::dot(a, b);
}

template <class Mma, class T = typename Mma::Element>
double word_product(Mma /*mma*/, uint32_t a, uint32_t b) {
  const auto x = convert_array<double>(arch::bit_cast<Array<T, 2>>(a));
  const auto y = convert_array<double>(arch::bit_cast<Array<T, 2>>(b));
  return x[0] * y[0] + x[1] * y[1];
}

}  // namespace sim

namespace arch {

// Fibers take turns on one thread.
template <class T>
T atomic_add(T* counter, T x) {
  return std::exchange(*counter, *counter + x);
}

inline int thread_index() { return sim::Block::current().thread(); }
inline int block_size() { return sim::Block::current().size(); }
inline int block_index() { return sim::Block::current().index(); }
inline int block_count() { return sim::Block::current().count(); }
inline void sync_block() { sim::Block::current().wait(sim::State::at_block_barrier); }
inline void sync_warp() { sim::Block::current().wait(sim::State::at_warp_barrier); }

inline void fail(const char* message) {
  sim::Block::current().report(message);
  sim::Block::current().wait(sim::State::finished);
}

template <class T>
T swap_lanes(T x, int distance) {
  return sim::show_to_warp(x)((thread_index() % warp_size) ^ distance);
}

template <int Lanes>
float from_neighbour(float x, int lane) {
  return sim::show_to_warp(x)(thread_index() % warp_size / Lanes * Lanes + lane);
}

template <int Bytes>
Word<Bytes> load_word(const void* from) {
  sim::require_aligned(from, Bytes);
  Word<Bytes> word;
  memcpy(&word, from, Bytes);
  return word;
}

template <int Bytes, bool Streaming>
void store_word(void* to, Word<Bytes> word) {
  sim::require_aligned(to, Bytes);
  memcpy(to, &word, Bytes);
}

// The target is spoiled at once and filled only at the wait, so both a late read and an early one show.
template <int Bytes, Otherwise Else>
void copy_if(bool wanted, void* shared, const void* global) {
  if (!wanted && Else == Otherwise::skip) return;
  sim::require_aligned(shared, Bytes);
  if (wanted) sim::require_aligned(global, Bytes);
  memset(shared, sim::poison, Bytes);
  sim::Block::current().fiber().copy_groups.back().push_back({shared, wanted ? global : nullptr, Bytes});
}

inline void commit_copies() { sim::Block::current().fiber().copy_groups.emplace_back(); }

template <int InFlight>
void wait_for_copies() {
  auto& groups = sim::Block::current().fiber().copy_groups;
  for (; groups.size() > InFlight + 1; groups.pop_front()) {
    for (const sim::PendingCopy& copy : groups.front()) {
      if (copy.from == nullptr) {
        memset(copy.to, 0, copy.bytes);
      } else {
        memcpy(copy.to, copy.from, copy.bytes);
      }
    }
  }
}

template <class Mma>
void real_mma(typename Mma::Sums& sums, const typename Mma::A& a, const typename Mma::B& b) {
  struct Operands {
    typename Mma::A a;
    typename Mma::B b;
  };
  const auto of_lane = sim::show_to_warp(Operands{a, b});
  const int lane = thread_index() % warp_size;
  Array<double, 4> totals = convert_array<double>(sums);
  for (int t = 0; t < 4; ++t) {
    const typename Mma::A rows = of_lane(lane / 4 * 4 + t).a;
    for (int j = 0; j < 2; ++j) {
      const typename Mma::B column = of_lane((lane % 4 * 2 + j) * 4 + t).b;
      for (int i = 0; i < 2 * Mma::words; ++i)
        totals[i % 2 * 2 + j] += sim::word_product(Mma{}, rows[i], column[i / 2]);
    }
  }
  // Integer sums wrap.
  using Total = std::conditional_t<std::is_integral_v<typename Mma::Sum>, int64_t, double>;
  sums = convert_array<typename Mma::Sum>(convert_array<Total>(totals));
}

template <class Mma>
void mma(typename Mma::Sums& sums, const typename Mma::A& a, const typename Mma::B& b) {
  if constexpr (IsComplex<typename Mma::Sum>) {
    Mma::multiply_add(sums, a, b);
  } else {
    real_mma<Mma>(sums, a, b);
  }
}

template <int Count, bool Transposed>
Array<uint32_t, Count> load_matrices(const void* row) {
  const int lane = thread_index() % warp_size;
  using Row = Array<uint16_t, 8>;
  const auto of_lane = sim::show_to_warp(lane < 8 * Count ? load_array<8>(static_cast<const uint16_t*>(row)) : Row{});
  Array<uint32_t, Count> words;
  for (int i = 0; i < Count; ++i) {
    Array<uint16_t, 2> pair;
    for (int j = 0; j < 2; ++j) {
      const int along = lane % 4 * 2 + j;
      pair[j] = Transposed ? of_lane(8 * i + along)[lane / 4] : of_lane(8 * i + lane / 4)[along];
    }
    words[i] = bit_cast<uint32_t>(pair);
  }
  return words;
}

}  // namespace arch
}  // namespace tilegemm::detail
