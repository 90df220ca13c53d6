// Narrow weights for every GPU: they are decoded to 16 bits on their way to shared memory, as FP8 activations beside
// them are, and the engine's usual block product takes them from there.
#pragma once

#include "tilegemm/engine/multistage.cuh"
#include "tilegemm/method/narrow/layouts.hpp"
#include "tilegemm/method/narrow/scaled_entries.cuh"
#include "tilegemm/method/narrow/weight_range.cuh"

namespace tilegemm::detail {

// Stands in for TileLoader. A thread takes eight neighbours in memory at a time.
template <class Operand, class Tile, class Team>
class DecodingLoader {
  using F = typename Operand::Codes;
  using Code = typename F::Element;
  using Range = typename Operand::Range;
  static constexpr int width = 8;
  static constexpr bool k_major = Tile::major == Major::k;
  using Vectors = VectorLayout<Team::size, Tile::rows, Tile::cols, width>;
  using Bytes = Array<uint8_t, width / F::packed>;
  // Whether the eight have one scale.
  static constexpr int side = k_major ? F::block_depth : F::block_lines;
  static constexpr bool share = (k_major || !F::interleaves) && (side == whole || side % width == 0);

 public:
  TILEGEMM_DEVICE DecodingLoader(const Operand& input, int batch, int64_t line, int /*k*/)
      : input_(input), batch_(batch), line_(static_cast<int>(line)) {}

  static TILEGEMM_DEVICE bool is_plain(const auto&... /*all*/) { return false; }
  static TILEGEMM_DEVICE void copy_plain(const auto&... /*all*/) {}
  static TILEGEMM_DEVICE void advance(int64_t /*ld*/) {}

  TILEGEMM_DEVICE void copy_carefully(typename Tile::Element* shared, int64_t ld, const Mask& mask, int k,
                                      int k_left) const {
    const int lines = min(Tile::lines, input_.rows - line_);
    const int depth = min(Tile::depth, k_left);
    const uint8_t* const first =
        input_.of_batch(batch_) + (k_major ? line_ * ld + k / F::packed : k * ld + line_ / F::packed);
    const bool aligned = rows_aligned(first, ld, bytes_of<Bytes>);
    const int member = Team::member_afresh();
    TILEGEMM_PRAGMA(unroll 2)
    for (int pass = 0; pass < Vectors::passes; ++pass) {
      const int row = Vectors::row(member, pass);
      const int col = Vectors::col(member, pass);
      if (row >= Tile::rows) break;
      const int count = row < (k_major ? lines : depth) ? (k_major ? depth : lines) - col : 0;
      Array<float, width> values = {};
      if (count > 0) {
        const Bytes bytes = load(first + row * ld + col / F::packed, count, aligned);
        values = decode(bytes, count, mask, line_ + (k_major ? row : col), k + (k_major ? col : row));
      }
      arch::store_array(Tile::stored_at(shared, row, col), convert_array<typename Tile::Element>(values));
    }
  }

 private:
  static TILEGEMM_DEVICE Bytes load(const uint8_t* from, int count, bool aligned) {
    if (aligned && count >= width) return arch::load_array<bytes_of<Bytes>>(from);
    Bytes bytes = {};
    TILEGEMM_UNROLL
    for (int i = 0; i < bytes_of<Bytes>; ++i) {
      if (i * F::packed < count) bytes[i] = from[i];
    }
    return bytes;
  }

  [[nodiscard]] TILEGEMM_DEVICE Array<float, width> decode(const Bytes& bytes, int count, const Mask& mask,
                                                           int64_t line, int64_t k) const {
    Array<float, width> values;
    float scale = 1;
    float zero = 0;
    float inverse_unit = 1;
    TILEGEMM_UNROLL
    for (int i = 0; i < width; ++i, ++(k_major ? k : line)) {
      if (i == 0 || (!k_major && (!share || Operand::masked)))
        inverse_unit = Range::inverse_unit_of(input_.scales, batch_, line, Operand::masked ? mask : Mask{});
      if (i == 0 || !share || (!k_major && Operand::masked)) {
        if (Range::applies_scale) scale = Range::in_unit(input_.scales.scale(batch_, line, k), inverse_unit);
        zero = input_.scales.zero(batch_, line, k);
      }
      values[i] = Range::weight_of(detail::Codes<Code>::decode(code_at<Code>(bytes.values, i)), zero, scale);
      if (Operand::masked && !mask.stores(line - k)) values[i] = line == k ? Range::weight_of(1, 0, inverse_unit) : 0;
      if (i >= count) values[i] = 0;
    }
    return values;
  }

  const Operand& input_;
  int batch_;
  int line_;
};

// A narrow input that the loader decodes. Its sizes count elements, and its strides bytes.
template <class F, class T, Major M, bool Masked>
struct DecodedOperand : DeviceMatrix<const uint8_t> {
  using Codes = F;
  using Element = T;
  static constexpr Major major = M;
  using Range = WeightRange<F, T, Masked>;
  static constexpr bool masked = Masked;
  static constexpr bool needs_repair = Range::needs_repair;

  template <class Tile, class Team, int Vector>
  using Loader = DecodingLoader<DecodedOperand, Tile, Team>;

  BlockScales<F> scales;

  [[nodiscard]] TILEGEMM_DEVICE ScaledEntries<F, M> entries() const { return {{*this}, scales}; }

  [[nodiscard]] TILEGEMM_DEVICE float unit_of(int batch, int64_t line) const {
    return Range::unit_of(scales, batch, line, Masked ? mask : Mask{});
  }
};

// An engine's block product, whose sums are in the units of the decoded lines until they are finished.
template <class Inner, bool DecodesA, bool DecodesB>
struct DecodedProduct : Inner {
  using Inner::Inner;

  TILEGEMM_DEVICE void finish(const auto& a, const auto& b, const Work& work) {
    TILEGEMM_UNROLL
    for (int i = 0; i < Inner::own.m * Inner::own.n; ++i) {
      const int down = i / Inner::own.n;
      const int across = i % Inner::own.n;
      // The product of two units may leave float's range.
      std::conditional_t<DecodesA && DecodesB, double, float> unit = 1;
      if constexpr (DecodesA) unit *= a.unit_of(work.batch, work.row + this->row(down));
      if constexpr (DecodesB) unit *= b.unit_of(work.batch, work.col + this->col(across));
      this->sum(down, across) = static_cast<float>(this->sum(down, across) * unit);
    }
  }
};

template <Signature S, Format F, Major M, class T = TypeOf<Sides(S).activations>>
using DecodingInput = std::conditional_t<is_narrow(F.element), DecodedOperand<FormatOf<F>, T, M, S.masked>,
                                         GlobalOperand<T, M, S.masked>>;

template <template <class, class, class> class Product, KernelSpec K, class Links, Signature S = K.signature,
          class A = DecodingInput<S, S.a, S.a_major>, class B = DecodingInput<S, S.b, S.b_major>>
using DecodingMultistage =
    MultistageKernel<TileShapeOf<K.tile>,
                     DecodedProduct<Product<TileShapeOf<K.tile>, A, B>, is_narrow(S.a.element), is_narrow(S.b.element)>,
                     SchedulerOf<S>, A, B, SinkOf<S, Links>>;

template <>
struct KernelFamily<Family::decoding_simt> {
  template <KernelSpec S, class Links>
  using Kernel = DecodingMultistage<SimtProduct, S, Links>;
};

template <>
struct KernelFamily<Family::decoding_mma> {
  template <KernelSpec S, class Links>
  using Kernel = DecodingMultistage<MmaProduct, S, Links>;
};

}  // namespace tilegemm::detail
