// The arithmetic of the tensor cores: exact products, which one instruction adds up in double and then rounds once, or
// else as a model of some GPU's does.
#pragma once

#include <cmath>

#include "tilegemm/core/element.hpp"
#include "tilegemm/testing/simulator/fiber.hpp"

namespace tilegemm::testing {

// How the tensor cores add products of halves. They take so many `terms` and the accumulator at once, align them to the
// largest exponent, and cut each off so many bits below that. Their sum is cut off to a float.
struct HalfRounding {
  int terms = 0;  // 0 for an exact sum
  int fraction_bits = 0;
};

// These follow Microsoft's MMA-Sim. Ada rounds as Ampere does, and both kinds of Blackwell as Hopper.
inline constexpr HalfRounding ampere_rounding{8, 24};
inline constexpr HalfRounding hopper_rounding{16, 25};

}  // namespace tilegemm::testing

namespace tilegemm::detail {

// narrow.cuh completes this.
template <class T>
struct Codes;

namespace sim {

// How an instruction reads the elements of an operand. Those of four bytes are TF32, and those of eight double.
struct Elements {
  int bytes;
  const double* values = nullptr;  // of each code, if they are smaller
  bool are_halves = false;
};

template <class T>
double value_of_code(int code) {
  if constexpr (sizeof(T) == 2) {
    T element;
    std::memcpy(static_cast<void*>(&element), &code, sizeof element);
    return convert<double>(element);
  } else if constexpr (std::is_same_v<T, std::uint8_t>) {
    return code;
  } else {
    return Codes<T>::decode(code);
  }
}

template <class T>
Elements elements_of() {
  if constexpr (sizeof(T) > 2) {
    return {sizeof(T)};
  } else {
    static const auto values = [] {
      auto all = std::make_unique<double[]>(1U << 8 * sizeof(T));
      for (int code = 0; code < 1 << 8 * sizeof(T); ++code) all[code] = value_of_code<T>(code);
      return all;
    }();
    return {sizeof(T), values.get(), std::is_same_v<T, __half>};
  }
}

// A warp's 16 x k of A and k x n of B.
struct Operands {
  static constexpr int max_k = 32;
  static constexpr int max_n = 256;

  int n;
  int k;
  bool are_halves;
  double a[16][max_k];
  double b[max_k][max_n];
};

// Writes so many elements `spacing` apart.
TILEGEMM_INNER_LOOP inline void decode(const Elements& elements, const void* from, int count, double* to, int spacing) {
  const auto* bytes = static_cast<const unsigned char*>(from);
  for (int i = 0; i < count; ++i, bytes += elements.bytes, to += spacing) {
    if (elements.bytes <= 2) {
      *to = elements.values[bytes[0] | (elements.bytes == 2 ? bytes[1] << 8U : 0)];
    } else if (elements.bytes == 4) {
      uint32_t bits = 0;
      __builtin_memcpy(&bits, bytes, sizeof bits);
      *to = __builtin_bit_cast(float, bits & ~0x1FFFU);
    } else {
      __builtin_memcpy(to, bytes, sizeof(double));
    }
  }
}

// A lane's word i is at row g + 8 * (i % 2), and is word t + 4 * (i / 2) along k. arch/mma.cuh has the names.
TILEGEMM_INNER_LOOP inline void decode_a(const Elements& elements, const void* words, int count, int lane,
                                         Operands& operands) {
  const int word_bytes = elements.bytes == 8 ? 8 : 4;
  const int each = word_bytes / elements.bytes;
  for (int i = 0; i < count; ++i) {
    decode(elements, static_cast<const char*>(words) + i * word_bytes, each,
           &operands.a[lane / 4 + i % 2 * 8][(lane % 4 + i / 2 * 4) * each], 1);
  }
}

enum class Sums { integers, floats, doubles };

template <class Sum>
inline constexpr Sums sums_of = std::is_integral_v<Sum> ? Sums::integers
                                : sizeof(Sum) == 4      ? Sums::floats
                                                        : Sums::doubles;

inline testing::HalfRounding& half_rounding() {
  thread_local testing::HalfRounding chosen;
  return chosen;
}

// Adds the finite terms from `first` on. A subnormal half is aligned by its type's least exponent.
TILEGEMM_INNER_LOOP inline float add_as_modelled(const Operands& operands, int row, int col, int first, float sum) {
  const auto [terms, fraction_bits] = half_rounding();
  int top = sum == 0 ? -126 : max(std::ilogb(sum), -126);
  for (int k = first; k < first + terms; ++k) {
    const double a = operands.a[row][k];
    const double b = operands.b[k][col];
    if (a != 0 && b != 0) top = max(top, max(std::ilogb(a), -14) + max(std::ilogb(b), -14));
  }
  const double scale = std::ldexp(1.0, fraction_bits - top);
  double total = std::trunc(sum * scale);
  for (int k = first; k < first + terms; ++k) total += std::trunc(operands.a[row][k] * operands.b[k][col] * scale);
  total /= scale;
  const auto nearest = static_cast<float>(total);
  return std::fabs(nearest) > std::fabs(total) ? std::nextafter(nearest, 0.0F) : nearest;
}

// Adds a * b to each lane's sums, which lie as arch/wgmma.cuh says. Integers wrap.
TILEGEMM_INNER_LOOP inline void multiply(const Operands& operands, Sums type, void* const* lanes) {
  const int terms = operands.are_halves ? half_rounding().terms : 0;
  for (int row = 0; row < 16; ++row) {
    double totals[Operands::max_n];
    for (int col = 0; col < operands.n; ++col) totals[col] = 0;
    for (int k = 0; k < operands.k; ++k) {
      const double a = operands.a[row][k];
      for (int col = 0; col < operands.n; ++col) totals[col] += a * operands.b[k][col];
    }
    for (int col = 0; col < operands.n; ++col) {
      void* const sums = lanes[row % 8 * 4 + col % 8 / 2];
      const int i = col / 8 * 4 + row / 8 * 2 + col % 2;
      if (type == Sums::integers) {
        static_cast<uint32_t*>(sums)[i] += static_cast<uint32_t>(static_cast<int64_t>(totals[col]));
      } else if (type == Sums::floats) {
        float& sum = static_cast<float*>(sums)[i];
        if (terms == 0 || !std::isfinite(sum + totals[col])) {
          sum = static_cast<float>(sum + totals[col]);
          continue;
        }
        for (int first = 0; first < operands.k; first += terms) sum = add_as_modelled(operands, row, col, first, sum);
      } else {
        static_cast<double*>(sums)[i] += totals[col];
      }
    }
  }
}

// Too large for a fiber's stack. One warp uses it at a time.
inline Operands& scratch_operands() {
  thread_local const auto operands = std::make_unique<Operands>();
  return *operands;
}

}  // namespace sim
}  // namespace tilegemm::detail
