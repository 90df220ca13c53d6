// 8-bit products a warp at a time, for every GPU. Each step's sums are scaled as they move to float.
#pragma once

#include "tilegemm/arch/narrow_mma.cuh"
#include "tilegemm/engine/multistage.cuh"
#include "tilegemm/method/narrow/scaled_entries.cuh"

namespace tilegemm::detail {

// An exact product's sums are integers, unsigned so that they may wrap.
template <class FormatA, class FormatB, class SumType>
struct ByteInputs {
  using A = FormatA;
  using B = FormatB;
  using Sum = SumType;
};

template <Signature S>
using ByteInputsOf = ByteInputs<FormatOf<S.a>, FormatOf<S.b>, TypeOf<S.scalar()>>;

// A step's sum is multiplied by the product of two scales, which may underflow where the result does not. So the totals
// are kept this much too large, which is more than any such sum. Those that overflow instead are repaired.
inline constexpr float scale_gain = 0x1p40F;

// The scale of a block that a mask drops may be anything.
TILEGEMM_DEVICE bool keeps_block(const Mask& mask, int64_t line, int lines, int step) {
  return mask.stores_any(line - int64_t{step} * byte_step, lines, byte_step);
}

template <class F, bool Masked>
struct ByteOperand : GlobalOperand<uint8_t, Major::k, Masked> {
  static constexpr bool needs_repair = Masked || F::has_scales;

  BlockScales<F> scales;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): kernels take their operands as templates
  [[nodiscard]] TILEGEMM_DEVICE ScaledEntries<F, Major::k> entries() const { return {{*this}, scales}; }

  [[nodiscard]] TILEGEMM_DEVICE float scale(int batch, int64_t line, int step) const {
    if (Masked && F::has_scales && !keeps_block(this->mask, line, 1, step)) return 0;
    return scales.scale(batch, line, int64_t{step} * byte_step);
  }
};

template <class Tile, class Inputs, bool Masked>
class ByteMmaProduct {
  using A = ByteOperand<typename Inputs::A, Masked>;
  using B = ByteOperand<typename Inputs::B, Masked>;
  using Pair = arch::BytePair<typename Inputs::A::Element, typename Inputs::B::Element>;
  using Pairs = GlobalOperand<Pair, Major::k, Masked>;

  struct PairTile : Tile {
    static constexpr int k = Tile::k / 2;
  };

  using Step = MmaProduct<PairTile, Pairs, Pairs>;
  static constexpr float gain = Inputs::A::has_scales && Inputs::B::has_scales ? scale_gain : 1;
  static constexpr bool is_exact = std::is_integral_v<typename Inputs::Sum>;

 public:
  using TileA = SharedTile<uint8_t, Major::k, Tile::m, Tile::k, vector_bytes>;
  using TileB = SharedTile<uint8_t, Major::k, Tile::n, Tile::k, vector_bytes>;
  using Fragments = typename Step::Fragments;

  static constexpr Policy::Grid own = Step::own;
  static constexpr ProductFacts facts = byte_mma_facts(Tile::spec(), is_exact, Masked);
  static constexpr int parts = Step::parts;

  TILEGEMM_DEVICE explicit ByteMmaProduct(unsigned thread) : step_(thread), totals_(thread) {}

  TILEGEMM_DEVICE void start(const A& a, const B& b, const Work& work) {
    a_ = &a;
    b_ = &b;
    work_ = work;
  }

  TILEGEMM_DEVICE void read(Fragments& fragments, const uint8_t* a, const uint8_t* b, int part) const {
    step_.read(fragments, reinterpret_cast<const Pair*>(a), reinterpret_cast<const Pair*>(b), part);
  }

  TILEGEMM_DEVICE void multiply(const Fragments& fragments, int part) {
    step_.multiply(fragments, part);
    if (!is_exact && part == parts - 1) promote();
  }

  TILEGEMM_DEVICE void finish(const A& /*a*/, const B& /*b*/, const Work& /*work*/) {
    TILEGEMM_UNROLL
    for (int i = 0; gain != 1 && i < own.m * own.n; ++i) sum(i / own.n, i % own.n) *= 1 / gain;
  }

  TILEGEMM_DEVICE float& sum(int i, int j) { return totals_.sum(i, j); }
  [[nodiscard]] TILEGEMM_DEVICE int row(int i) const { return step_.row(i); }
  [[nodiscard]] TILEGEMM_DEVICE int col(int j) const { return step_.col(j); }

  template <class Staging>
  TILEGEMM_DEVICE void lay_out(const Staging& staging, int row, int index) const {
    if constexpr (is_exact) {
      step_.lay_out(staging, row, index);
    } else {
      totals_.lay_out(staging, row, index);
    }
  }

 private:
  // Only its sums are used.
  using Halves = GlobalOperand<__half, Major::k, false>;
  struct HalfTile : PairTile {
    static constexpr Math math = Math::native;
  };

  TILEGEMM_DEVICE void promote() {
    float rows[own.m];
    TILEGEMM_UNROLL
    for (int i = 0; i < own.m; ++i) rows[i] = gain * a_->scale(work_.batch, work_.row + step_.row(i), work_.first_step);
    TILEGEMM_UNROLL
    for (int j = 0; j < own.n; ++j) {
      const float col = b_->scale(work_.batch, work_.col + step_.col(j), work_.first_step);
      TILEGEMM_UNROLL
      for (int i = 0; i < own.m; ++i) {
        totals_.sum(i, j) += arch::as_float(step_.sum(i, j)) * (rows[i] * col);
        step_.sum(i, j) = 0;
      }
    }
    ++work_.first_step;
  }

  Step step_;
  MmaProduct<HalfTile, Halves, Halves> totals_;
  const A* a_ = nullptr;
  const B* b_ = nullptr;
  Work work_;
};

template <>
struct KernelFamily<Family::byte_mma> {
  template <KernelSpec S, class Links, class In = ByteInputsOf<S.signature>, bool Masked = S.signature.masked>
  using Kernel = MultistageKernel<TileShapeOf<S.tile>, ByteMmaProduct<TileShapeOf<S.tile>, In, Masked>,
                                  SchedulerOf<S.signature>, ByteOperand<typename In::A, Masked>,
                                  ByteOperand<typename In::B, Masked>, SinkOf<S.signature, Links>>;
};

}  // namespace tilegemm::detail
