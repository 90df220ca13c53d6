// The definitions of a scaled view's entries and of quantising, as plain loops on host pointers.
#pragma once

#include "tilegemm/runtime/check_scaled.hpp"
#include "tilegemm/testing/reference.hpp"

namespace tilegemm::detail {

// One element of a narrow view, within its byte.
template <AnyView V>
class CodeAt {
  static constexpr int packed = packed_elements<ValueOf<V>>;
  static constexpr int mask = (1 << 8 / packed) - 1;
  using Byte = std::conditional_t<std::is_const_v<typename V::element_type>, const uint8_t, uint8_t>;

 public:
  CodeAt(const V& view, Coord at) {
    const Geometry& g = geometry_of(view);
    const int64_t batch = g.batch_count == 1 ? 0 : at.batch;
    const int64_t index = (g.indirect ? g.offset : batch * g.batch_stride) +
                          (V::layout == Layout::row_major ? at.row * g.ld + at.col : at.col * g.ld + at.row);
    auto* const first = g.indirect ? static_cast<typename V::element_type* const*>(g.pointers)[batch] : view.data();
    byte_ = reinterpret_cast<Byte*>(first) + index / packed;
    shift_ = static_cast<int>(index % packed) * 4;
  }

  [[nodiscard]] int get() const { return *byte_ >> shift_ & mask; }
  void set(int code) const { *byte_ = static_cast<uint8_t>((*byte_ & ~(mask << shift_)) | code << shift_); }

 private:
  Byte* byte_;
  int shift_;
};

// The scale or the zero point of the block that holds an entry.
template <class V, class Part>
float of_block(const V& /*view*/, const Part& part, [[maybe_unused]] Coord at) {
  if constexpr (std::is_same_v<Part, NoZeros>) {
    return 0;
  } else {
    return Scales<ValueOf<Part>>::value(element_at(part, at.batch, at.row / V::block_rows, at.col / V::block_cols));
  }
}

template <class V>
double scaled_entry(const V& view, Coord at) {
  const double value = Codes<ValueOf<decltype(view.values)>>::decode(CodeAt(view.values, at).get());
  return (value - of_block(view, view.zeros, at)) * of_block(view, view.scales, at);
}

// Sets the dense scaled view `to` to value(at), and computes its scales first if it is automatic.
template <class V, class Value>
Status quantize_on_host(const V& to, const Value& value) {
  using T = ValueOf<decltype(to.values)>;
  TILEGEMM_TRY(check_scaled('C', to, false));
  if (V::is_automatic && to.scales.batch_count() != to.batch_count())
    return TILEGEMM_REFUSAL(invalid_argument, "C's scales are computed, so each of its batches needs its own");
  const auto for_each = [](int64_t batch, int64_t top, int64_t bottom, int64_t left, int64_t right, const auto& visit) {
    for (int64_t row = top; row < bottom; ++row) {
      for (int64_t col = left; col < right; ++col) visit(Coord{row, col, batch});
    }
  };
  for (int64_t batch = 0; batch < to.batch_count(); ++batch) {
    if constexpr (V::is_automatic) {
      for_each(batch, 0, to.scales.rows(), 0, to.scales.cols(), [&](Coord block) {
        float peak = 0;
        for_each(batch, block.row * V::block_rows, min((block.row + 1) * V::block_rows, to.rows()),
                 block.col * V::block_cols, min((block.col + 1) * V::block_cols, to.cols()), [&](Coord at) {
                   const float size = std::abs(value(at));
                   peak = std::fmax(peak, std::isnan(size) && !Codes<T>::has_nan ? INFINITY : size);
                 });
        element_at(to.scales, batch, block.row, block.col) = scale_for<ValueOf<decltype(to.scales)>, T>(peak);
      });
    }
    for_each(batch, 0, to.rows(), 0, to.cols(), [&](Coord at) {
      CodeAt(to.values, at).set(Codes<T>::encode(value(at) / of_block(to, to.scales, at) + of_block(to, to.zeros, at)));
    });
  }
  return {};
}

}  // namespace tilegemm::detail
