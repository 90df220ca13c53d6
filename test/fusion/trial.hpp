// A fused product under test. Its data are small integers, so every output must equal the reference's.
#pragma once

#include <array>

#include "support/cases.hpp"

namespace support {

// The epilogues that the paths run. runner.hpp has each one's chain.
enum class Recipe {
  reductions,  // stores C and a copy on the way, and reduces in all three directions
  discarding,  // only reduces
  nearest,     // only reduces rows, with so little arithmetic that wgmma takes whole strips at once
  rotating,    // maps pairs of an interleaved B
  gating,      // combines them
};

constexpr bool discards(Recipe recipe) { return recipe == Recipe::discarding || recipe == Recipe::nearest; }
constexpr bool interleaves(Recipe recipe) { return recipe == Recipe::rotating || recipe == Recipe::gating; }

struct FusedProduct {
  Matrix a;
  Matrix b;  // or its even columns
  Matrix odd;
  Matrix bias;
  Matrix c;
  Matrix saved;
  // Of 8 bytes each.
  Matrix of_rows;
  Matrix of_cols;
  Matrix of_all;
  tg::Options options;

  std::array<Matrix*, 9> matrices() { return {&a, &b, &odd, &bias, &c, &saved, &of_rows, &of_cols, &of_all}; }
};

struct FusedRunner {
  Runner plain;  // the same types, views and kernel; it cannot run
  Recipe recipe;
  tg::Status (*run)(const FusedProduct&);
  tg::Plan (*plan)(const FusedProduct&);
  tg::Status (*reference)(const FusedProduct&);
};

// The files of paths add to this.
inline std::vector<FusedRunner>& fused_runners() {
  static std::vector<FusedRunner> all;
  return all;
}

struct RegisterFused {
  RegisterFused(std::initializer_list<FusedRunner> more) { fused_runners().insert(fused_runners().end(), more); }
};

// Those whose kernels this device and this build can run.
const std::vector<FusedRunner>& usable_fused_runners();

// The whole buffer, guard bands included.
std::vector<char> bytes_of(const Matrix& matrix);

class FusedTrial {
 public:
  // With random strides, offsets, mask options and scalars. An odd n becomes even if the recipe takes pairs.
  FusedTrial(const FusedRunner& runner, Sizes sizes, Random& random);

  FusedProduct& product() { return product_; }

  // Runs it. Empty if every buffer is then as the reference leaves it, or else the first fault and the product.
  [[nodiscard]] std::string faults();

 private:
  const FusedRunner& runner_;
  std::vector<Trial> owners_;
  FusedProduct product_;
};

}  // namespace support
