// The products that the benchmark times, and the speed that each must reach.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/cases.hpp"

namespace bench {

// cuBLAS's routines, or tilegemm's own Math::native.
enum class Peer { gemm, trmm, syrk, native, cublaslt };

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
  const char* family = nullptr;            // of inputs, in place of uniform ones
  bool prepared_b = false;
  double beta = 0;
  bool float_output = false;
  bool pointer_arrays = false;
  bool is_for_ampere = false;  // it runs code that was built for sm_80
  bool has_workspace = false;  // that holds the whole product, in place of the pool
  bool batch_invariant = false;
  bool warm = false;          // in L2, where it fits
  bool decode_chain = false;  // four layers of a language model, for sizes.m tokens
  double must_apart = 0;      // with an empty kernel after each call
  double roofline_must = 0;   // the floor's time over ours
};

inline constexpr int decode_layers = 4;

// A decode chain's, or else the one.
std::vector<support::Sizes> products_of(const Workload& workload);

std::string size_name(support::Sizes sizes);

std::vector<Workload> fixed_workloads();

// Calls that differ a little from the usual ones, which is where speed can fall suddenly.
std::vector<Workload> cliff_workloads();

// Returns three shapes whose sizes differ from the row's by up to 15%.
std::vector<Workload> neighbours_of(const Workload& row, support::Random& random);

// The neighbours of the cliff rows, the emulated rows and the rows for sm_80.
std::vector<Workload> neighbour_workloads(std::uint64_t seed);

// What a sweep's shapes must reach together: their geometric mean, and the most that may be under 0.95.
struct SweepTarget {
  double mean;
  int slow;
};

struct SweepTargets {
  SweepTarget chained;
  SweepTarget apart;
};

SweepTargets targets_of_sweep(const std::string& name);

// 200 random shapes in each sweep but the first, whose 72 are fixed. Half are warm, and in a quarter m or n is at most
// 128.
std::vector<Workload> sweep_workloads(std::uint64_t seed);
support::Sizes sweep_sizes(support::Random& random, std::int64_t multiple);

}  // namespace bench
