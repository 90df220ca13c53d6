// Narrow products on scales and zero points from the whole range of their types, against the documented bounds.
#pragma once

#include <cmath>

#include "header_only/calls.hpp"
#include "support/cases.hpp"
#include "support/catch.hpp"
#include "support/vector.hpp"

namespace support {

using enum tg::Structure;

// Thrown for a policy whose kernel the GPU or the build lacks.
struct MissingKernel : std::runtime_error {
  using runtime_error::runtime_error;
};

template <auto Kernel, class... Arguments>
static tg::Status gemm_if_present(const Arguments&... arguments) {
  if (const tg::Plan planned = plan<Kernel>(arguments...); lacks_kernel(planned))
    throw MissingKernel(planned.status.message());
  return gemm<Kernel>(arguments...);
}

// An input of lines x k, with the value of each entry. Its scales are within 2^spread of their line's own size.
template <class Code, class S, int Depth, bool Zeros = false>
struct RangeInput {
  using Codes = tg::detail::Codes<Code>;
  using Scales = tg::detail::Scales<S>;
  static constexpr int packed = tg::detail::packed_elements<Code>;
  static constexpr bool has_zeros = Zeros;
  static constexpr int least_exponent = std::bit_cast<int>(Scales::smallest) / (1 << 23) - 127;
  static constexpr int greatest_exponent = std::bit_cast<int>(Scales::largest) / (1 << 23) - 128;

  RangeInput(int64_t line_count, int64_t depth, Random& random, int low = least_exponent, int high = greatest_exponent,
             int spread = -1)
      : lines(line_count), k(depth), blocks(Depth == whole ? 1 : (k + Depth - 1) / Depth) {
    std::vector<uint8_t> bytes(lines * k / packed);
    std::vector<S> all_scales;
    std::vector<S> all_zeros;
    const auto any_code = [&] {
      while (true) {
        const auto code = static_cast<int>(random.below(packed == 2 ? 16 : 256));
        if (std::isfinite(Codes::decode(code))) return code;
      }
    };
    const auto fraction = [&] { return static_cast<float>(random.below(1 << 20)) / (1 << 20); };
    for (int64_t line = 0; line < lines; ++line) {
      const int64_t middle = low + random.below(high - low + 1);
      const int reach = spread >= 0 ? spread : random.pick({0, 2, 12, 60});
      for (int64_t block = 0; block < blocks; ++block) {
        const auto exponent = static_cast<int>(
            std::clamp<int64_t>(middle + random.below(2 * reach + 1) - reach, least_exponent, greatest_exponent));
        all_scales.push_back(Scales::fit(std::ldexp(1 + fraction(), exponent)));
        // A zero point may equal a code, nearly cancel one, or lie far from them all.
        const int common = any_code();
        const float code = Codes::decode(common);
        const float zero =
            spread >= 0
                ? code
                : random.pick({code, code + fraction() - 0.5F, code + fraction() / 4096, (fraction() - 0.5F) * 2000});
        all_zeros.push_back(Scales::fit(Zeros ? zero : 0));
        for (int64_t i = block * Depth; i < std::min<int64_t>(k, (block + 1) * Depth); ++i) {
          const int own = random.one_in(4) ? common : any_code();
          bytes[(line * k + i) / packed] |= own << i % packed * 4;
          values.push_back((double{Codes::decode(own)} - (Zeros ? Scales::value(all_zeros.back()) : 0)) *
                           Scales::value(all_scales.back()));
        }
      }
    }
    codes = Vector<uint8_t>(bytes);
    scales = Vector<S>(all_scales);
    zeros = Vector<S>(all_zeros);
  }

  template <tg::Structure Mask = dense>
  [[nodiscard]] auto view() const {
    const tg::View<const Code, by_rows, Mask> matrix(reinterpret_cast<const Code*>(codes.data()), {lines, k, k});
    if constexpr (Zeros) {
      return tg::scaled<1, Depth>(matrix, tg::row_major(scales.data(), lines, blocks),
                                  tg::row_major(zeros.data(), lines, blocks));
    } else {
      return tg::scaled<1, Depth>(matrix, tg::row_major(scales.data(), lines, blocks));
    }
  }

  int64_t lines;
  int64_t k;
  int64_t blocks;
  std::vector<double> values;
  Vector<uint8_t> codes{{}};
  Vector<S> scales{{}};
  Vector<S> zeros{{}};
};

// Half of the lines have a single 1, so that the bound holds for each weight and not only on average.
template <class T>
struct Activations {
  Activations(int64_t line_count, int64_t depth, Random& random) : lines(line_count), k(depth) {
    std::vector<T> entries;
    for (int64_t line = 0; line < lines; ++line) {
      const int64_t only = random.below(k);
      for (int64_t i = 0; i < k; ++i) {
        entries.push_back(
            tg::detail::convert<T>(line % 2 == 0 ? (i == only ? 1.0 : 0.0) : uniform(random.below(INT64_MAX))));
        values.push_back(tg::detail::convert<double>(entries.back()));
      }
    }
    memory = Vector<T>(entries);
  }

  [[nodiscard]] auto view() const { return tg::row_major<const T>(memory.data(), lines, k); }

  int64_t lines;
  int64_t k;
  std::vector<double> values;
  Vector<T> memory{{}};
};

// Returns the product. As docs/accuracy.md says, the bound holds while the sums and the values are in float's range.
template <auto Kernel, tg::Structure Mask = dense>
static std::vector<float> check_bound(const auto& a, const auto& b, double bound) {
  const Vector<float> c(std::vector<float>(a.lines * b.lines, NAN));
  const auto left = [&] {
    if constexpr (Mask == dense) {
      return a.view();
    } else {
      return a.template view<Mask>();
    }
  };
  const tg::Status status =
      gemm_if_present<Kernel>(left(), b.view().transposed(), tg::row_major(c.data(), a.lines, b.lines), tg::Options{},
                              tg::epilogue::Identity{});
  INFO(status.message());
  REQUIRE(status.ok());
  const std::vector<float> found = c.values();
  int64_t judged = 0;
  for (int64_t i = 0; i < std::ssize(found); ++i) {
    const int64_t row = i / b.lines;
    const int64_t col = i % b.lines;
    double sum = 0;
    double magnitude = 0;
    double underflow = 0x1p-126;
    bool is_in_range = true;
    for (int64_t k = Mask == upper ? row : 0; k < (Mask == lower ? std::min(row + 1, a.k) : a.k); ++k) {
      const double x = a.values[row * a.k + k];
      const double y = b.values[col * b.k + k];
      sum += x * y;
      magnitude += std::abs(x * y);
      if (std::min(std::abs(x), std::abs(y)) < 0x1p-110) underflow += std::abs(x * y);
      is_in_range &= std::max(std::abs(x), std::abs(y)) < 0x1p127;
    }
    if (!is_in_range || magnitude > 0x1p127) continue;
    ++judged;
    if (std::abs(found[i] - sum) <= bound * magnitude + underflow) continue;
    FAIL("entry " << row << ", " << col << " is " << std::scientific << found[i] << " and not " << sum
                  << ", of terms that add up to " << magnitude);
  }
  REQUIRE(4 * judged > std::ssize(found));
  return found;
}

// The weights are B, unless they are masked.
template <auto Kernel, class T, class Weights, tg::Structure Mask = dense>
static void check_weight_ranges(int64_t tokens) try {
  constexpr bool is_half = std::is_same_v<T, f16>;
  Random random(tokens);
  const int64_t k = on_gpu() ? 400 : 160;
  const int64_t lines = on_gpu() ? 300 : 40;
  const double bound = (is_half ? 0x1p-10 : 0x1p-7) + 2 * static_cast<double>(k + 16) * 0x1p-24;
  const auto check = [&](const Weights& weights) {
    const Activations<T> activations(tokens, k, random);
    if constexpr (Mask == dense) {
      return check_bound<Kernel>(activations, weights, bound);
    } else {
      return check_bound<Kernel, Mask>(weights, activations, bound);
    }
  };
  for (int turn = 0; turn < (on_gpu() ? 8 : 2); ++turn) check(Weights(lines, k, random));

  // Scales of any one size take the fast way, on which a weight has only T's digits. Codes of e5m2 fill half's range.
  if (Mask != dense || Weights(1, k, random).blocks == 1 || (is_half && Weights::Codes::largest > 448)) return;
  const std::vector<float> found = check(Weights(lines, k, random, std::max(Weights::least_exponent + 4, -60),
                                                 std::min(Weights::greatest_exponent - 4, 60), 1));
  for (int64_t i = 0; i < lines; ++i) REQUIRE((std::bit_cast<uint32_t>(found[i]) & (is_half ? 0x1FFFU : 0xFFFFU)) == 0);
} catch (const MissingKernel& missing) {
  skip_kernel(missing.what());
}

template <auto Kernel, class A, class B, tg::Structure Mask = dense>
static void check_byte_ranges() try {
  Random random(3);
  const int64_t k = on_gpu() ? 400 : 272;
  const double sums = static_cast<double>(k + 16) * 0x1p-24;
  const double bound =
      A::Codes::has_nan ? (B::has_zeros ? 3 : 1) * (0x1p-6 + 2 * sums) : (static_cast<double>(k) / 128 + 16) * 0x1p-24;
  for (int turn = 0; turn < (on_gpu() ? 4 : 1); ++turn)
    check_bound<Kernel, Mask>(A(on_gpu() ? 150 : 20, k, random), B(on_gpu() ? 270 : 24, k, random), bound);
} catch (const MissingKernel& missing) {
  skip_kernel(missing.what());
}

}  // namespace support
