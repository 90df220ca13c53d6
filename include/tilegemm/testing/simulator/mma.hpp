// The host's definition of the warp-wide tensor-core instructions.
#pragma once

#include "tilegemm/testing/simulator/memory.hpp"
#include "tilegemm/testing/simulator/tensor_core.hpp"

namespace tilegemm::detail {
namespace sim {

struct MmaLane {
  void* sums;
  const void* a;
  const void* b;
};

// A lane holds so many words of B.
inline void multiply_fragments(MmaLane own, const Elements& a, const Elements& b, int words, Sums type) {
  as_a_warp(own, [&](const auto& of_lane) {
    const int word_bytes = max(a.bytes, 4);
    const int each = word_bytes / a.bytes;
    Operands& operands = scratch_operands();
    operands.n = 8;
    operands.are_halves = a.are_halves;
    operands.k = 4 * words * each;
    void* sums[warp_size];
    for (int lane = 0; lane < warp_size; ++lane) {
      const MmaLane& given = of_lane(lane);
      sums[lane] = given.sums;
      decode_a(a, given.a, 2 * words, lane, operands);
      for (int i = 0; i < words; ++i) {
        decode(b, static_cast<const char*>(given.b) + i * word_bytes, each,
               &operands.b[(lane % 4 + 4 * i) * each][lane / 4], Operands::max_n);
      }
    }
    multiply(operands, type, sums);
  });
}

}  // namespace sim

namespace arch {

template <class Mma>
void mma(typename Mma::Sums& sums, const typename Mma::A& a, const typename Mma::B& b) {
  constexpr sim::Sums type = sim::sums_of<typename Mma::Sum>;
  if constexpr (IsComplex<typename Mma::Sum>) {
    Mma::multiply_add(sums, a, b);
  } else {
    sim::multiply_fragments({&sums, &a, &b}, sim::elements_of<typename Mma::ElementA>(),
                            sim::elements_of<typename Mma::ElementB>(), Mma::words, type);
  }
}

}  // namespace arch
}  // namespace tilegemm::detail
