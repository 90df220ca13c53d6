// What a call must give, an entry at a time, with the error that it may have. It shares no code with the kernels but
// the rounding of elements.
#pragma once

#include "data.hpp"

namespace support {

struct Expectation {
  Number value;
  double tolerance = 0;
};

// Carries rounding errors in a second double, for about twice a double's precision.
struct PreciseSum {
  double sum = 0;
  double lost = 0;

  TILEGEMM_HOST_DEVICE void add(double x, double y) {
    const double term = fma(x, y, 0.0);
    const double next = sum + term;
    const double taken = next - sum;
    lost += (sum - (next - taken)) + (term - taken) + fma(x, y, -term);
    sum = next;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE double value() const { return std::isfinite(sum) ? sum + lost : sum; }
  TILEGEMM_HOST_DEVICE void add(PreciseSum other) {
    add(other.sum, 1);
    lost += other.lost;
  }

  // What rounding took from the value.
  [[nodiscard]] TILEGEMM_HOST_DEVICE double rest() const { return (sum - value()) + lost; }
};

struct Dot {
  PreciseSum re;
  PreciseSum im;
  double magnitude = 0;  // the same sum over absolute values

  [[nodiscard]] TILEGEMM_HOST_DEVICE Number value() const { return {re.value(), im.value()}; }

  TILEGEMM_HOST_DEVICE void add(const Dot& other) {
    re.add(other.re);
    im.add(other.im);
    magnitude += other.magnitude;
  }
};

TILEGEMM_HOST_DEVICE Number right_entry(const Product& p, tg::Coord at) {
  if (p.operation == Operation::solve) return stored_at(p.c, at);
  if (p.operation == Operation::multiply_in_place) return initial_output(p, p.c, locate(p.c, at));
  if (!p.odd.exists()) return entry(p.b, at);
  return entry(at.col % 2 == 0 ? p.b : p.odd, {at.row, at.col / 2, at.batch});
}

// For a solve, the sum uses the solution that it found. A part has every `parts`-th term.
TILEGEMM_HOST_DEVICE Dot exact_dot(const Product& p, tg::Coord at, int64_t part = 0, int64_t parts = 1) {
  const bool is_cut = p.cut() == Cut::k;
  const int64_t end = alpha_of(p.options) == 0 ? 0 : is_cut ? p.group_bounds[at.batch + 1] : p.a.width();
  Dot dot;
  for (int64_t k = part + (is_cut ? p.group_bounds[at.batch] : 0); k < end; k += parts) {
    if (!is_term(p.a, at.row, k) || !is_term(p.b, k, at.col)) continue;
    const Number x = entry(p.a, {at.row, k, at.batch});
    const Number y = right_entry(p, {k, at.col, at.batch});
    dot.re.add(x.re, y.re);
    dot.magnitude += magnitude(x) * magnitude(y);
    if (!is_complex(p.a.element)) continue;
    dot.re.add(-x.im, y.im);
    dot.im.add(x.re, y.im);
    dot.im.add(x.im, y.re);
  }
  return dot;
}

// The documented bound on a sum's error, relative to its magnitude.
TILEGEMM_HOST_DEVICE double relative_bound(const Product& p) {
  const auto k = static_cast<double>(p.a.width());
  const Element in = is_wide(p.a.element) ? p.a.element : p.b.element;
  if (is_complex(p.a.element) || p.is_in_place()) return 3 * (k + 8) * unit_roundoff(p.a.element);
  if (p.math == tg::Math::emulated) return (k + 16) * unit_roundoff(in);
  if (p.math == tg::Math::tf32) return 0x1p-10 + (k + 16) * 0x1p-23;
  if (is_16_bit(in)) return (k + 16) * 0x1p-23;
  return is_wide(in) ? k * unit_roundoff(in) : 0;
}

// The rounding error of one operation on the sums.
TILEGEMM_HOST_DEVICE double rounding_of(const Product& p) {
  return p.integers ? 0
                    : 4 * unit_roundoff(p.a.element == Element::f64 || p.a.element == Element::c64 ? Element::f64
                                                                                                   : Element::f32);
}

// alpha * A * B + beta * C.
TILEGEMM_HOST_DEVICE Expectation expected_sum(const Product& p, tg::Coord at, const Dot& dot) {
  const Number product = alpha_of(p.options) * dot.value();
  Number old = 0;
  if (const int64_t index = beta_of(p.options) == 0 ? -1 : locate(p.c, at); index >= 0) {
    const Scaling scaling = scaling_at(p.c, at);
    old = beta_of(p.options) * (scaling.scale * (initial_output(p, p.c, index) + -scaling.zero));
  }
  if (p.integers) return {product + old};
  return {product + old, relative_bound(p) * magnitude(alpha_of(p.options)) * dot.magnitude +
                             rounding_of(p) * (magnitude(product) + magnitude(old))};
}

TILEGEMM_HOST_DEVICE Expectation expected_sum(const Product& p, tg::Coord at) {
  return p.operation == Operation::quantize ? Expectation{entry(p.a, at)} : expected_sum(p, at, exact_dot(p, at));
}

// Applies the links from `first` up to `end`, none of which takes pairs.
TILEGEMM_HOST_DEVICE Expectation through_links(const Product& p, Expectation x, int first, int end, tg::Coord at) {
  const auto add = [&](Number term) { x = {x.value + term, x.tolerance + rounding_of(p) * magnitude(term)}; };
  for (int i = first; i < end; ++i) {
    const Link& link = p.links[i];
    const double y = x.value.re;
    if (link.kind == LinkKind::functor && p.probed) add(shift_at(at));
    if (link.kind == LinkKind::col_bias) add(stored_at(link.matrix, {0, at.col, at.batch}));
    if (link.kind == LinkKind::add) add(unscaled_entry(link.matrix, at));
    if (link.kind == LinkKind::relu && y < 0) x.value = 0;
    // GELU's slope is at most 1.13.
    if (link.kind == LinkKind::gelu_tanh) {
      x = {0.5 * y * (1 + tanh(0.7978845608028654 * (y + 0.044715 * y * y * y))),
           1.13 * x.tolerance + 0x1p-20 * fabs(y)};
    }
  }
  return x;
}

struct Reference {
  Product p;
  // If a call has several outputs, its sums are worked out once. They lie as the Probe's counts do.
  Expectation* sums = nullptr;

  [[nodiscard]] TILEGEMM_HOST_DEVICE Expectation sum_at(tg::Coord at) const {
    return sums != nullptr ? sums[p.probe.slot(at)] : expected_sum(p, at);
  }

  // What so many links make of an entry that C's mask keeps.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Expectation after(int count, tg::Coord at) const {
    int pairing = 0;
    while (pairing < count && !p.links[pairing].pairs()) ++pairing;
    if (pairing == count) return through_links(p, sum_at(at), 0, count, at);
    const bool combines = p.links[pairing].kind == LinkKind::combine_pairs;
    const tg::Coord pair{at.row, combines ? at.col : at.col / 2, at.batch};
    double x[2] = {};
    for (int i = 0; i < 2; ++i) {
      const tg::Coord one{at.row, 2 * pair.col + i, at.batch};
      if (p.c.keeps(one.row, one.col)) x[i] = through_links(p, sum_at(one), 0, pairing, one).value.re;
    }
    const tg::Pair<double> rotated = Rotate{}(x[0], x[1], pair);
    const double y = combines ? Gate{}(x[0], x[1], pair) : at.col % 2 == 0 ? rotated.first : rotated.second;
    return through_links(p, {y}, pairing + 1, count, at);
  }

  // Where groups share C, gives `at` its group as its batch. False if it lies past the last.
  TILEGEMM_HOST_DEVICE bool find_group(tg::Coord& at) const {
    if (!cuts_c(p.cut())) return true;
    const int64_t line = p.cut() == Cut::m ? at.row : at.col;
    int64_t low = 0;
    for (int64_t high = p.groups.count; low < high;) {
      const int64_t middle = (low + high) / 2;
      if (p.group_bounds[middle + 1] <= line) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    at.batch = low;
    return low < p.groups.count;
  }

  struct Rectangle {
    int64_t top, bottom, left, right, batch;
  };

  // The entries of one batch or group that reach a link.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Rectangle matrix_at(int link, int64_t batch) const {
    Rectangle all{0, p.sizes().m, 0, p.cols_after(link), batch};
    if (p.cut() == Cut::m) all = {p.group_bounds[batch], p.group_bounds[batch + 1], all.left, all.right, batch};
    if (p.cut() == Cut::n) all = {all.top, all.bottom, p.group_bounds[batch], p.group_bounds[batch + 1], batch};
    return all;
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Expectation reduced(int link, Rectangle part) const {
    const ReductionOp op = p.links[link].op;
    const LinkKind kind = p.links[link].kind;
    const double sign = op == ReductionOp::arg_min ? -1 : 1;
    Number sum = 0;
    double sizes = 0;
    double count = 0;
    double best = -HUGE_VAL;
    int64_t best_index = -1;
    Checksum::State checksum = {};
    for (tg::Coord at{part.top, 0, part.batch}; at.row < part.bottom; ++at.row) {
      for (at.col = part.left; at.col < part.right; ++at.col) {
        if (!p.c.keeps(at.row, at.col)) continue;
        const Number x = after(link, at).value;
        const int64_t index = kind == LinkKind::reduce_rows   ? at.col
                              : kind == LinkKind::reduce_cols ? at.row
                                                              : at.row * p.cols_after(link) + at.col;
        sum += x;
        sizes += magnitude(x);
        ++count;
        // NaN wins over all, and the lowest index among equals.
        if (best_index < 0 || (!std::isnan(best) && !(sign * x.re <= best))) {
          best = sign * x.re;
          best_index = index;
        }
        if (op == ReductionOp::other) checksum = Checksum::merge(checksum, Checksum{}.lift(x.re, index));
      }
    }
    // In any order, a float holds every partial sum of eighths that stay so small.
    if (op == ReductionOp::sum) return {sum, sizes < 0x1p21 ? 0 : count * 0x1p-24 * sizes};
    if (op == ReductionOp::max) return {best};
    return {static_cast<double>(op == ReductionOp::other ? Checksum::finish(checksum) : best_index)};
  }

  // The scale that a block of C must get.
  [[nodiscard]] TILEGEMM_HOST_DEVICE double computed_scale(tg::Coord block) const {
    using tg::detail::min;
    const Operand& c = p.c;
    double peak = 0;
    for (int64_t row = block.row * c.block_rows; row < min((block.row + 1) * c.block_rows, c.rows); ++row) {
      for (int64_t col = block.col * c.block_cols; col < min((block.col + 1) * c.block_cols, c.cols); ++col)
        peak = fmax(peak, magnitude(after(p.link_count, {row, col, block.batch}).value));
    }
    return with_scale_type(c.scales.element, [&](auto scale) {
      return with_narrow_type(c.element, [&](auto code) {
        using S = decltype(scale);
        return tg::detail::Scales<S>::value(tg::detail::scale_for<S, decltype(code)>(static_cast<float>(peak)));
      });
    });
  }
};

}  // namespace support
