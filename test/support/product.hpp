// A product under test, the data that it gets, and the verdict on each element of its output.
#pragma once

#include <cmath>
#include <tilegemm/core/options.hpp>
#include <tilegemm/core/policy.hpp>

#include "matrix.hpp"

namespace support {

TILEGEMM_HOST_DEVICE uint64_t hash(uint64_t x) {
  x = (x + 0x9E3779B97F4A7C15U) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 29U)) * 0x94D049BB133111EBU;
  x = (x ^ (x >> 32U)) * 0xBF58476D1CE4E5B9U;
  return x ^ (x >> 31U);
}

// In (-1, 1).
TILEGEMM_HOST_DEVICE double uniform(uint64_t key) {
  return (static_cast<double>(hash(key) >> 12U) + 0.5) * 0x1p-51 - 1;
}

// Returns the sum before.
TILEGEMM_HOST_DEVICE unsigned long long add_to(unsigned long long* sum, unsigned long long more) {
#ifdef __CUDA_ARCH__
  return atomicAdd(sum, more);
#else
  return (*sum += more) - more;
#endif
}

// An epilogue whose result depends on every coordinate, and which counts its calls for each element.
struct Probe {
  unsigned long long* calls = nullptr;  // one for each element, then one for calls out of range
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t batches = 0;

  static TILEGEMM_HOST_DEVICE int bias(tg::Coord at) {
    return static_cast<int>(at.row & 7) - 2 * static_cast<int>(at.col & 3) + 3 * static_cast<int>(at.batch & 3);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t slot(tg::Coord at) const {
    const bool inside =
        at.row >= 0 && at.row < rows && at.col >= 0 && at.col < cols && at.batch >= 0 && at.batch < batches;
    return inside ? (at.batch * rows + at.row) * cols + at.col : batches * rows * cols;
  }

  template <class Scalar>
  TILEGEMM_HOST_DEVICE Scalar operator()(Scalar x, tg::Coord at) const {
    if (calls == nullptr) return x;
    add_to(calls + slot(at), 1);
    return x + static_cast<Scalar>(bias(at));
  }
};

struct Product {
  Matrix a;
  Matrix b;
  Matrix c;
  tg::Options options;
  tg::Math math = tg::Math::native;
  bool integers = false;  // small integers, for which the result must be exact
  bool poisoned = true;   // false puts numbers in masked halves, for a peer that reads them
  uint64_t seed = 0;
  bool probed = false;         // the epilogue is `probe`
  bool fused = false;          // the epilogue adds `bias` to each row and applies the tanh form of GELU
  bool adds_residual = false;  // the epilogue adds `residual`, which has C's geometry
  Probe probe;
  Matrix bias;
  Matrix residual;

  [[nodiscard]] TILEGEMM_HOST_DEVICE double random(uint64_t matrix, int64_t index) const {
    const double x = uniform(hash(seed * 4 + matrix) + static_cast<uint64_t>(index));
    return integers ? floor(x * 3.5 + 0.5) : x;
  }

  // Whatever must not affect the result is NaN.
  [[nodiscard]] TILEGEMM_HOST_DEVICE double initial_input(const Matrix& input, uint64_t which, int64_t index) const {
    const Position at = input.position(index);
    const bool read = at.inside && input.keeps(at.row, at.col) && !input.is_implied_one(at.row, at.col);
    return !poisoned || (read && options.alpha != 0) ? random(which, index) : NAN;
  }

  // What must be overwritten without being read is NaN. The rest is random, so that any write to it shows.
  [[nodiscard]] TILEGEMM_HOST_DEVICE double initial_output(int64_t index) const {
    const Position at = c.position(index);
    if (at.inside && (c.keeps(at.row, at.col) ? options.beta == 0 : c.option != tg::MaskOption::none)) return NAN;
    return c.rounded(random(2, index));
  }
};

struct Expectation {
  double value;
  double tolerance;
};

struct Dot {
  double value;
  double magnitude;  // the same sum over absolute values
  double rest;       // what rounding took from the value
};

// Carries rounding errors in a second double, for about twice a double's precision.
TILEGEMM_HOST_DEVICE Dot exact_dot(const Product& p, tg::Coord at) {
  double sum = 0;
  double lost = 0;
  double magnitude = 0;
  for (int64_t k = 0; k < p.a.cols && p.options.alpha != 0; ++k) {
    if (!p.a.keeps(at.row, k) || !p.b.keeps(k, at.col)) continue;
    const double x = p.a.is_implied_one(at.row, k) ? 1 : p.a.get(p.a.index(at.batch, at.row, k));
    const double y = p.b.is_implied_one(k, at.col) ? 1 : p.b.get(p.b.index(at.batch, k, at.col));
    const double term = fma(x, y, 0.0);
    const double next = sum + term;
    const double taken = next - sum;
    lost += (sum - (next - taken)) + (term - taken) + fma(x, y, -term);
    sum = next;
    magnitude += fabs(term);
  }
  const double value = sum + lost;
  return {value, magnitude, (sum - value) + lost};
}

TILEGEMM_HOST_DEVICE double unit_roundoff(Element element) {
  if (element == Element::f16) return 0x1p-11;
  if (element == Element::bf16) return 0x1p-8;
  return element == Element::f32 ? 0x1p-24 : 0x1p-53;
}

// The documented bound on a sum's error, relative to its magnitude.
TILEGEMM_HOST_DEVICE double relative_bound(const Product& p) {
  const auto k = static_cast<double>(p.a.cols);
  if (p.math == tg::Math::emulated) return (k + 16) * unit_roundoff(p.a.element);
  if (p.math == tg::Math::tf32) return 0x1p-10 + (k + 16) * 0x1p-23;
  if (p.a.element == Element::f16 || p.a.element == Element::bf16) return (k + 16) * 0x1p-23;
  return k * unit_roundoff(p.a.element);
}

TILEGEMM_HOST_DEVICE Expectation expected_at(const Product& p, tg::Coord at) {
  const Dot dot = exact_dot(p, at);
  const double old = p.options.beta == 0 ? 0 : p.options.beta * p.initial_output(p.c.index(at.batch, at.row, at.col));
  double bias = p.fused ? p.bias.get(at.col) : p.probed ? Probe::bias(at) : 0;
  if (p.adds_residual) bias = p.residual.get(p.residual.index(at.batch, at.row, at.col));
  double value = p.options.alpha * dot.value + old + bias;
  if (p.integers) return {p.c.rounded(value), 0};
  const double scalar = unit_roundoff(p.c.element == Element::f64 ? Element::f64 : Element::f32);
  double error = relative_bound(p) * fabs(p.options.alpha) * dot.magnitude +
                 4 * scalar * (fabs(p.options.alpha * dot.value) + fabs(old) + fabs(bias));
  if (p.fused) {
    // GELU's slope is at most 1.13.
    error = 1.13 * error + 0x1p-20 * fabs(value);
    value *= 0.5 * (1 + tanh(0.7978845608028654 * (value + 0.044715 * value * value * value)));
  }
  const double subnormal = p.c.element == Element::f16 ? 0x1p-25 : 0;
  return {value, error + (fabs(value) + error) * unit_roundoff(p.c.element) + subnormal};
}

enum class Fault { none, wrong_value, stray_write, wrong_rest, wrong_call_count };

struct Verdict {
  Fault fault = Fault::none;
  Position at = {};
  double found = 0;
  double expected = 0;
};

// Judges one element of C's buffer, guard bands included. Values are recomputed for one element in `sampling`, and
// the others need only be numbers.
TILEGEMM_HOST_DEVICE Verdict judge(const Product& p, int64_t index, uint64_t sampling) {
  const Matrix& c = p.c;
  const Position at = c.position(index);
  const tg::Coord coord{at.row, at.col, at.batch};
  const double found = c.get(index);
  const bool kept = at.inside && c.keeps(at.row, at.col);
  if (at.inside && p.probed) {
    const auto calls = static_cast<double>(p.probe.calls[p.probe.slot(coord)]);
    if (calls != (kept ? 1 : 0)) return {Fault::wrong_call_count, at, calls, kept ? 1.0 : 0.0};
  }
  Fault fault = Fault::stray_write;
  Expectation expected{p.initial_output(index), 0};
  if (kept) {
    fault = Fault::wrong_value;
    expected = hash(index / 8) % sampling == 0 ? expected_at(p, coord) : Expectation{found, 0};
  } else if (at.inside && c.option != tg::MaskOption::none) {
    fault = Fault::wrong_rest;
    expected.value = c.option == tg::MaskOption::zero_rest ? 0 : c.get(c.index(at.batch, at.col, at.row));
  }
  return fabs(found - expected.value) <= expected.tolerance ? Verdict{} : Verdict{fault, at, found, expected.value};
}

}  // namespace support
