// The products that the benchmark times, and the speed that each must reach.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/form.hpp"

namespace bench {

// cuBLAS's routines, or tilegemm's own Math::native.
enum class Peer { gemm, trmm, syrk, native };

struct Workload {
  std::string name;  // "group/what"
  support::Element element;
  support::Form form;
  support::Sizes sizes;
  double must = 0;  // the peer's time over ours
  tilegemm::Math math = tilegemm::Math::native;
  Peer peer = Peer::gemm;
  bool shared_b = false;
  bool b_is_a_transposed = false;
  tilegemm::MaskOption rest = tilegemm::MaskOption::none;
  std::optional<tilegemm::Engine> engine;  // an explicit policy in place of automatic choice
  bool unbalanced = false;                 // inputs on which emulation's guard rejects every tile
};

std::vector<Workload> fixed_workloads();

// 100 random shapes in each of f32 and bf16, with sizes that are multiples of 8 and with any sizes.
std::vector<Workload> sweep_workloads(std::uint64_t seed);

}  // namespace bench
