// A call under test, as plain data.
#pragma once

#include <tilegemm/core/link_spec.hpp>
#include <tilegemm/core/options.hpp>
#include <tilegemm/core/policy.hpp>
#include <vector>

#include "functors.hpp"

namespace support {

using tg::detail::alpha_of;
using tg::detail::beta_of;
using tg::detail::Cut;
using tg::detail::LinkKind;
using tg::detail::ReductionOp;

TILEGEMM_HOST_DEVICE uint64_t hash(uint64_t x) {
  x = (x + 0x9E3779B97F4A7C15U) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 29U)) * 0x94D049BB133111EBU;
  x = (x ^ (x >> 32U)) * 0xBF58476D1CE4E5B9U;
  return x ^ (x >> 31U);
}

// Hashes a key to a number in (-1, 1).
TILEGEMM_HOST_DEVICE double uniform(uint64_t key) {
  return (static_cast<double>(hash(key) >> 12U) + 0.5) * 0x1p-51 - 1;
}

// Quantising rounds A to C. The last two have a triangular A, and C is also their B.
enum class Operation { multiply, quantize, solve, multiply_in_place };

// A user's functor is the Probe, which comes first, Rotate or Gate. An op of a user's own is the Checksum.
struct Link {
  LinkKind kind = LinkKind::identity;
  Matrix matrix = {};  // what it adds or stores, or as one row in each batch its vector or its results
  ReductionOp op = ReductionOp::other;
  bool is_like_c = false;  // its matrix takes C's strides

  [[nodiscard]] TILEGEMM_HOST_DEVICE bool reduces() const {
    return kind >= LinkKind::reduce_rows && kind <= LinkKind::reduce_all;
  }
  [[nodiscard]] TILEGEMM_HOST_DEVICE bool writes() const { return reduces() || kind == LinkKind::store; }
  [[nodiscard]] TILEGEMM_HOST_DEVICE bool pairs() const {
    return kind == LinkKind::combine_pairs || kind == LinkKind::map_pairs;
  }
  [[nodiscard]] bool has_row() const { return matrix.exists() && kind != LinkKind::add && kind != LinkKind::store; }
};

// With groups, the batches are the groups.
struct Sizes {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t batches = 1;
};

struct Product {
  static constexpr int max_links = 8;

  Operand a;
  Operand b;  // or its even columns
  Operand c;
  tg::Options options = {};
  tg::Math math = tg::Math::native;
  Operation operation = Operation::multiply;
  Operand odd = {};
  Link links[max_links] = {};
  int link_count = 0;
  tg::Groups groups{{nullptr, 4}};
  const int64_t* group_bounds = nullptr;  // where each group really begins, and the last ends

  bool integers = false;      // small integers, for which the result must be exact
  bool poisoned = true;       // false puts numbers in masked halves, for a peer that reads them
  bool probed = false;        // or else the Probe passes values on as they are
  bool has_specials = false;  // so a result may rightly be Inf or NaN
  int spread = 0;             // other numbers are scaled by up to 2 to this power, up or down
  uint64_t seed = 0;
  Probe probe = {};

  [[nodiscard]] TILEGEMM_HOST_DEVICE Cut cut() const {
    return a.grouped ? (a.indexes_cols ? Cut::k : Cut::m) : b.grouped ? Cut::n : Cut::none;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE bool is_in_place() const { return operation >= Operation::solve; }

  // The product's sizes, before any link combines its columns.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Sizes sizes() const {
    const int64_t n = operation != Operation::multiply ? c.cols : odd.exists() ? 2 * b.cols : b.width();
    return {c.height(), n, a.width(), cut() == Cut::none ? c.batches : groups.count};
  }

  // The index of the first such link, or link_count.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int find(LinkKind kind) const {
    int i = 0;
    while (i < link_count && links[i].kind != kind) ++i;
    return i;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE bool has(LinkKind kind) const { return find(kind) < link_count; }
  [[nodiscard]] const Matrix& matrix_of(LinkKind kind) const { return links[find(kind)].matrix; }
  [[nodiscard]] Matrix& matrix_of(LinkKind kind) { return links[find(kind)].matrix; }

  // The columns that so many links leave.
  [[nodiscard]] TILEGEMM_HOST_DEVICE int64_t cols_after(int count) const {
    return find(LinkKind::combine_pairs) < count ? sizes().n / 2 : sizes().n;
  }

  // Whether it pairs, stores or reduces, or has a C that is discarded, quantised or scattered.
  [[nodiscard]] bool is_fused() const;
  [[nodiscard]] bool is_indexed() const { return cut() != Cut::none || a.gathered || b.gathered || c.gathered; }
  [[nodiscard]] bool has_wide_inputs() const { return is_wide(a.element) && is_wide(b.element); }
  // A product of real, wide matrices that are what their memory holds, with an epilogue of single entries.
  [[nodiscard]] bool is_plain() const;

  // All that exist, scales and links' included.
  [[nodiscard]] std::vector<Matrix*> matrices();

  // Takes the nearest sizes that such a call can have, with no padding.
  void resize(Sizes sizes);

  // Whoever changes a product need not know its features: this takes back what they do not allow.
  void make_legal();
};

}  // namespace support
