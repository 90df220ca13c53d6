// wgmma on the host, from its descriptors as the PTX manual defines them. An instruction reads its tiles when it starts
// and again when it is waited for, so that one that arrives late or is overwritten early shows.
#pragma once

#include <map>
#include <tilegemm/arch/wgmma.cuh>
#include <tilegemm/testing/simulated_arch.hpp>

namespace tilegemm::detail {
namespace sim {

struct Warpgroups {
  const char* shared = nullptr;  // a descriptor holds only the low bits of an address
  std::map<int, std::deque<std::vector<std::function<void()>>>> groups;  // by thread; the last is still open

  static Warpgroups& current() {
    thread_local Warpgroups state;
    return state;
  }

  static auto& own_groups() { return current().groups.try_emplace(arch::thread_index(), 1).first->second; }
};

template <class T, bool Transposed>
Array<float, 16> described_line(uint64_t descriptor, int line) {
  const auto field = [&](int first_bit) { return static_cast<uint32_t>(descriptor >> first_bit & 0x3FFFU) * 16; };
  if (descriptor >> 62U != 1) Block::current().report("a tile does not have the 128-byte swizzle");
  const char* const shared = Warpgroups::current().shared;
  Array<float, 16> values;
  for (int k = 0; k < 16; ++k) {
    uint32_t address = field(0) + (Transposed ? line / 64 * field(16) + k / 8 * field(32) + k % 8 * 128 + line % 64 * 2
                                              : line / 8 * field(32) + line % 8 * 128 + k * 2);
    address ^= (address >> 7U & 7U) << 4U;
    values[k] =
        convert<float>(*reinterpret_cast<const T*>(shared + ((address - arch::shared_address(shared)) & 0x3FFFFU)));
  }
  return values;
}

}  // namespace sim

namespace arch {

template <class Wgmma, int N, bool TransposeA, bool TransposeB, bool Accumulate, int Count>
void wgmma(float (&sums)[Count], uint64_t a, uint64_t b) {
  using T = typename Wgmma::Element;
  const auto multiply = [=] {
    const int thread = thread_index() % warpgroup_size;
    const int row = thread / warp_size * 16 + thread % warp_size / 4;
    const Array<float, 16> rows[] = {sim::described_line<T, TransposeA>(a, row),
                                     sim::described_line<T, TransposeA>(a, row + 8)};
    Array<float, N / 2> terms = {};
    for (int j = 0; j < N / 4; ++j) {
      const Array<float, 16> column = sim::described_line<T, TransposeB>(b, j / 2 * 8 + thread % 4 * 2 + j % 2);
      for (int i = 0; i < 32; ++i) terms[j / 2 * 4 + i / 16 * 2 + j % 2] += rows[i / 16][i % 16] * column[i % 16];
    }
    return terms;
  };
  sim::Warpgroups::own_groups().back().emplace_back([&sums, multiply, early = multiply()] {
    const auto late = multiply();
    for (int i = 0; i < N / 2; ++i) sums[i] = (Accumulate ? sums[i] : 0) + (early[i] == late[i] ? late[i] : NAN);
  });
}

inline void publish_shared_writes() {}
inline void commit_wgmma_group() { sim::Warpgroups::own_groups().emplace_back(); }

template <int InFlight>
void wait_for_wgmma_groups() {
  for (auto& groups = sim::Warpgroups::own_groups(); groups.size() > InFlight + 1; groups.pop_front()) {
    for (const auto& finish : groups.front()) finish();
  }
}

}  // namespace arch
}  // namespace tilegemm::detail
