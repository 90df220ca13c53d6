// The scales or zero points along k of a lane's lines, in registers a step before they are needed.
#pragma once

#include "tilegemm/arch/pairs.cuh"
#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/arch/wgmma.cuh"
#include "tilegemm/tile/block_scales.cuh"
#include "tilegemm/tile/team.cuh"

namespace tilegemm::detail {

// A step has PerStep blocks. Four neighbouring lanes have the same lines, and share the loading of several blocks.
template <class F, int Lines, int PerStep>
class ScaleQueue {
  using S = typename BlockScales<F>::S;
  static constexpr int lanes = min(PerStep, 4);
  static constexpr int held = PerStep / lanes;

 public:
  // line_of(i) is a BlockScales::Line. They all have the same stride.
  TILEGEMM_DEVICE void start(int step, const auto& line_of) {
    TILEGEMM_UNROLL
    for (int i = 0; i < Lines; ++i) firsts_[i] = line_of(i).first;
    const auto line = line_of(0);
    const int block = step * PerStep + Team<warp_size>::member() % lanes;
    TILEGEMM_UNROLL
    for (int j = 0; j < held; ++j) offsets_[j] = line.at(block + j * lanes) - line.first;
    stride_ = PerStep * line.stride;
    blocks_left_ = line.last - block;
    load();
  }

  // Called before each step.
  TILEGEMM_DEVICE void advance() {
    // The compiler would make a mere copy a step early, and wait there for the load.
    TILEGEMM_UNROLL
    for (int i = 0; i < Lines * held; ++i) current_[i] = Scales<S>::value(next_[i]) + 0.0F;
    arch::pin(current_);
    if constexpr (F::varies_along_k) load();
  }

  [[nodiscard]] TILEGEMM_DEVICE float at(int line, int block = 0) const {
    const float own = current_[line * held + block / lanes];
    return lanes == 1 ? own : arch::from_neighbour<lanes>(own, block % lanes);
  }

 private:
  // Past the last block it repeats an earlier one.
  TILEGEMM_DEVICE void load() {
    TILEGEMM_UNROLL
    for (int i = 0; i < Lines * held; ++i) next_[i] = arch::load_global(firsts_[i / held] + offsets_[i % held]);
    blocks_left_ -= PerStep;
    TILEGEMM_UNROLL
    for (int j = 0; j < held; ++j) offsets_[j] += blocks_left_ >= j * lanes ? stride_ : 0;
  }

  const S* firsts_[Lines];
  int64_t offsets_[held];
  int64_t stride_ = 0;
  int blocks_left_ = 0;
  Array<float, Lines * held> current_ = {};
  S next_[Lines * held];
};

// The same for two lines and one block a step, in half the registers: a lane loads only one line's numbers.
template <class F>
class SharedScaleQueue {
 public:
  TILEGEMM_DEVICE void start(int step, const auto& line_of) {
    own_.start(step, [&](int /*line*/) { return line_of(Team<warp_size>::member() % 2); });
  }

  TILEGEMM_DEVICE void advance() { own_.advance(); }

  [[nodiscard]] TILEGEMM_DEVICE float at(int line, int /*block*/ = 0) const {
    return arch::from_neighbour<4>(own_.at(0), line);
  }

 private:
  ScaleQueue<F, 1, 1> own_;
};

}  // namespace tilegemm::detail
