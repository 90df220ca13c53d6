// Four-bit weights beside FP8 activations on Hopper. Every code is exact in e4m3, so each warp looks its lines' codes
// up in a table, straight into the 8-bit instruction's registers. The scales wait for the promotion.
#pragma once

#include "tilegemm/method/narrow/byte_wgmma.cuh"

namespace tilegemm::detail {

// Turns four codes into four bytes of e4m3 in four instructions. A lookup takes three bits of each code, and the fourth
// makes it give the sign of the entry, which is 0 here. So one lookup serves the codes below 8, and one the others. An
// entry that may be negative is kept halved, which is exact for every code of e4m3 that four bits with a sign need.
class WideningTable {
 public:
  WideningTable() = default;

  // A lookup takes one of its words from a register, which ptxas would set from the constant each time. So those are
  // disguised by a `zero` that it cannot know.
  template <class Code>
  static TILEGEMM_DEVICE WideningTable of(uint32_t zero) {
    const auto own = [&](uint32_t word) { return word | zero; };
    if (std::is_same_v<Code, e2m1>) return {{{own(0x3C383000), 0x4C484440}}, {{own(0x5E5C5840), 0x66646260}}, 0};
    if (std::is_same_v<Code, s4>) return {{{own(0x44403800), 0x4E4C4A48}}, {{own(0x65666768), 0x5C606264}}, 0};
    return {{{own(0x53525150), 0x57565554}}, {{own(0x22201C00), 0x27262524}}, 0x8888};
  }

  // The table for integer codes less a whole zero point. Only differences down to -8 can be halved, so if `negates` the
  // table has the negatives, and counts from the largest code down. The four lanes of a line each work out a quarter.
  template <class Code>
  static TILEGEMM_DEVICE WideningTable less(float zero) {
    constexpr float largest = Codes<Code>::largest;
    const int quarter = Team<warp_size>::member() % 4;
    const float first =
        static_cast<float>(4 * quarter) - (negates<Code>(zero) ? largest - zero : zero - (largest - 15));
    const auto pair = [](float x) { return static_cast<uint32_t>(encode_pair<__nv_fp8_e4m3>(x, x + 1)); };
    const auto own = arch::bit_cast<float>((pair(first) | pair(first + 2) << 16U) >> (quarter < 2 ? 1U : 0U));
    const auto word = [&](int lane) { return arch::bit_cast<uint32_t>(arch::from_neighbour<4>(own, lane)); };
    const uint32_t flips = (negates<Code>(zero) ? 0xFFFFU : 0) ^ (std::is_same_v<Code, u4> ? 0x8888U : 0);
    return {{{word(2), word(3)}}, {{word(0), word(1)}}, flips};
  }

  template <class Code>
  static TILEGEMM_DEVICE bool negates(float zero) {
    return zero > Codes<Code>::largest - 8;
  }

  [[nodiscard]] TILEGEMM_DEVICE uint32_t widen(uint32_t four_codes) const {
    return arch::pick_bytes_or_signs(whole_[0], whole_[1], four_codes ^ flips_) +
           2 * arch::pick_bytes_or_signs(halved_[0], halved_[1], four_codes ^ flips_ ^ 0x8888U);
  }

 private:
  TILEGEMM_DEVICE WideningTable(Array<uint32_t, 2> whole_entries, Array<uint32_t, 2> halved_entries, uint32_t flips)
      : whole_(whole_entries), halved_(halved_entries), flips_(flips) {}

  Array<uint32_t, 2> whole_;
  Array<uint32_t, 2> halved_;
  uint32_t flips_;  // make the codes of the whole entries 0 to 7
};

// Stands in for StagedBytes. F is the weights' format, and Activation the other input's element.
template <class F, class Activation>
class WidenedWeights {
  using Code = typename F::Element;
  static constexpr int block_depth = min(F::block_depth, byte_step);
  // An instruction takes 32 of k, so for a block of 16 half of its weights are zeros.
  static constexpr int instructions = ceil_div(block_depth, 32);

 public:
  static constexpr int blocks = byte_step / block_depth;
  static constexpr bool has_bare_loop = true;
  using Queue = std::conditional_t<blocks == 1, SharedScaleQueue<F>, ScaleQueue<F, 2, blocks>>;

  TILEGEMM_DEVICE void start(int step, const auto& zeros_of_line) {
    if constexpr (F::has_zeros) {
      zeros_.start(step, zeros_of_line);
    } else {
      tables_[0] = tables_[1] = WideningTable::of<Code>(static_cast<uint32_t>(step + Team<warp_size>::member()) >> 31U);
    }
  }

  TILEGEMM_DEVICE void advance() {
    if constexpr (F::has_zeros) zeros_.advance();
  }

  // Starts to read a block's codes, once the instructions before are over.
  TILEGEMM_DEVICE void read(uint32_t a, int block, int warp) {
    const auto lane = static_cast<unsigned>(Team<warp_size>::member());
    const uint32_t first = a + static_cast<unsigned>(warp) % 4 * 16 * swizzle_bytes +
                           swizzled(static_cast<int>(lane / 4), 0) + lane % 4 * 2;
    TILEGEMM_UNROLL
    for (int i = 0; i < instructions; ++i) {
      const auto* const codes =
          static_cast<const char*>(arch::shared_pointer(first ^ slice_of(block, i) * vector_bytes));
      TILEGEMM_UNROLL
      for (int j = 0; j < 4; ++j)
        fragments_[i][j] = has_codes(block, j) ? arch::load_word<2>(codes + j % 2 * 8 * swizzle_bytes + j / 2 * 8) : 0;
    }
    TILEGEMM_UNROLL
    for (int line = 0; F::has_zeros && line < 2; ++line)
      tables_[line] = WideningTable::less<Code>(nearest_code(zeros_.at(line, block)));
  }

  // The sign that a line's table gives its weights.
  [[nodiscard]] TILEGEMM_DEVICE float sign_of(int line, int block) const {
    return WideningTable::negates<Code>(nearest_code(zeros_.at(line, block))) ? -1 : 1;
  }

  // What the tables leave of a line's zero point. It is 0 for the whole numbers that GPTQ and AWQ have.
  [[nodiscard]] TILEGEMM_DEVICE float rest_of_zero(int line, int block) const {
    const float zero = zeros_.at(line, block);
    return zero - nearest_code(zero);
  }

  // The product of ones and a block of the activations at `b`. It is rare, so each warp takes it alone.
  template <int Width, int Count>
  static TILEGEMM_DEVICE void sum_columns(Array<float, Count>& sums, uint32_t b, int block) {
    using Mma = arch::MmaBytes<__nv_fp8_e4m3, Activation>;
    const int lane = Team<warp_size>::member_afresh();
    const char* const tile = static_cast<const char*>(arch::shared_pointer(b)) + lane % 4 * 4;
    constexpr uint32_t ones = 0x38383838;
    TILEGEMM_UNROLL
    for (int col = 0; col < Width; col += 8) {
      typename Mma::Sums four = {};
      TILEGEMM_NO_UNROLL
      for (int k = block * block_depth; k < (block + 1) * block_depth; k += 16)
        arch::mma<Mma>(four, {{ones, ones, 0, 0}}, {{arch::load_word<4>(tile + swizzled(col + lane / 4, k / 16)), 0}});
      TILEGEMM_UNROLL
      for (int i = 0; i < 4; ++i) sums[col / 2 + i] = four[i];
    }
  }

  // The first part of the columns widens each instruction's weights while the one before is running.
  template <int Width, bool Accumulate, int Count>
  TILEGEMM_DEVICE void multiply(Array<float, Count>& sums, uint32_t /*a*/, uint32_t b, int block, int part) {
    TILEGEMM_UNROLL
    for (int i = 0; i < instructions; ++i) {
      TILEGEMM_UNROLL
      for (int j = 0; j < 4; ++j) {
        if (part == 0 && has_codes(block, j)) fragments_[i][j] = tables_[j % 2].widen(fragments_[i][j]);
      }
      if (part == 0) arch::pin(fragments_[i]);
      if (part == 0 || i == 0) arch::begin_wgmma_group();
      const uint64_t activations = arch::tile_descriptor(b, 32 * slice_of(block, i));
      i == 0 ? arch::multiply_registers<Activation, Width, Accumulate>(sums, fragments_[i], activations)
             : arch::multiply_registers<Activation, Width, true>(sums, fragments_[i], activations);
    }
    arch::commit_wgmma_group();
  }

 private:
  // The 32 values of k that an instruction takes.
  static TILEGEMM_DEVICE constexpr int slice_of(int block, int instruction) {
    return block * block_depth / 32 + instruction;
  }
  static TILEGEMM_DEVICE constexpr bool has_codes(int block, int word) {
    return block_depth >= 32 || word / 2 == block % 2;
  }

  static TILEGEMM_DEVICE float nearest_code(float zero) {
    return fminf(fmaxf(rintf(zero), Codes<Code>::largest - 15), Codes<Code>::largest);
  }

  Queue zeros_;
  WideningTable tables_[2];
  Array<uint32_t, 4> fragments_[instructions];
};

template <>
struct KernelFamily<Family::widening_wgmma> {
  template <KernelSpec S, class Links, class Weights = FormatOf<Sides(S.signature).weights>,
            class Activations = FormatOf<(Sides(S.signature).weights_are_b ? S.signature.a : S.signature.b)>>
  using Kernel = LeanOrPersistent<
      ByteWgmmaProduct<WgmmaTile<arch::WgmmaBytes<float>, widening_tile(S)>, ByteInputs<Weights, Activations, float>,
                       WidenedWeights<Weights, typename Activations::Element>, true, false, false,
                       S.signature.gathers()>,
      S, Links>;
};

}  // namespace tilegemm::detail
