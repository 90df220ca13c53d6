// What a product's matrices hold before the call, and the entries that they stand for. The data are a function of the
// seed, so no copy of them is kept.
#pragma once

#include <cmath>

#include "elements.hpp"
#include "product.hpp"

namespace support {

TILEGEMM_HOST_DEVICE Number conjugate(Number z) { return {z.re, -z.im}; }
TILEGEMM_HOST_DEVICE double magnitude(Number z) { return z.im == 0 ? fabs(z.re) : hypot(z.re, z.im); }
TILEGEMM_HOST_DEVICE bool has_nan(Number z) { return std::isnan(z.re) || std::isnan(z.im); }

// The index of an entry in the buffer, or -1 if a gathered view has none for it.
TILEGEMM_HOST_DEVICE int64_t locate(const Matrix& matrix, tg::Coord at) {
  if (matrix.gathered) {
    int64_t& line = matrix.indexes_cols ? at.col : at.row;
    line = matrix.picks[line];
    if (line < 0 || line >= (matrix.indexes_cols ? matrix.cols : matrix.rows)) return -1;
  }
  return matrix.index(at.batch, at.row, at.col);
}

TILEGEMM_HOST_DEVICE Number stored_at(const Matrix& matrix, tg::Coord at) {
  const int64_t index = locate(matrix, at);
  return index < 0 ? 0 : get(matrix, index);
}

// The value of an entry that the mask keeps, before any scale is applied.
TILEGEMM_HOST_DEVICE Number unscaled_entry(const Matrix& matrix, tg::Coord at) {
  if (matrix.is_implied_one(at.row, at.col)) return 1;
  const bool is_mirrored = matrix.symmetry != Symmetry::none && !matrix.keeps(at.row, at.col);
  const Number x = stored_at(matrix, is_mirrored ? tg::Coord{at.col, at.row, at.batch} : at);
  if (matrix.symmetry == Symmetry::hermitian && at.row == at.col) return x.re;
  return matrix.conjugated != (is_mirrored && matrix.symmetry == Symmetry::hermitian) ? conjugate(x) : x;
}

struct Scaling {
  double scale = 1;
  double zero = 0;
};

TILEGEMM_HOST_DEVICE Scaling scaling_at(const Operand& operand, tg::Coord at) {
  if (!operand.scales.exists()) return {};
  const tg::Coord block{at.row / operand.block_rows, at.col / operand.block_cols, at.batch};
  return {stored_at(operand.scales, block).re, operand.zeros.exists() ? stored_at(operand.zeros, block).re : 0};
}

TILEGEMM_HOST_DEVICE Number entry(const Operand& operand, tg::Coord at) {
  const Number x = unscaled_entry(operand, at);
  if (!operand.scales.exists() || operand.is_implied_one(at.row, at.col)) return x;
  const Scaling scaling = scaling_at(operand, at);
  return (x.re - scaling.zero) * scaling.scale;
}

// A masked entry is no term at all.
TILEGEMM_HOST_DEVICE bool is_term(const Matrix& input, int64_t row, int64_t col) {
  return input.symmetry != Symmetry::none || input.keeps(row, col);
}

// Sums of small integers, and of any narrow elements here, are exact.
TILEGEMM_HOST_DEVICE Number random_value(const Product& p, const Matrix& matrix, int64_t index) {
  const uint64_t key = hash(p.seed * 32 + matrix.salt) + static_cast<uint64_t>(index);
  const double x = uniform(key);
  if (matrix.content == Content::weights) return floor(4 + 12 * x);
  if (matrix.content == Content::scales) return exp2(floor(1.5 * x + 0.5));
  if (matrix.content == Content::zero_points) return floor(8 + 8 * x);
  const bool is_whole = p.integers || !is_wide(matrix.element);
  const double size = p.spread == 0 ? 1 : exp2(floor(uniform(hash(key)) * (p.spread + 0.5) + 0.5));
  const auto part = [&](double y) { return is_whole ? floor(y * 3.5 + 0.5) : y * size; };
  return {part(x), is_complex(matrix.element) ? part(uniform(~key)) : 0};
}

// With integers the diagonal has numbers whose reciprocals are not exact. Otherwise it dominates.
TILEGEMM_HOST_DEVICE Number triangle_value(const Product& p, const Matrix& matrix, int64_t index, Position at) {
  const Number x = random_value(p, matrix, index);
  if (p.integers) return at.row != at.col ? x : x.re < -1 ? -3 : x.re < 1 ? 1 : x.re < 2 ? 41 : 49;
  return at.row == at.col ? x + 2 : 1 / sqrt(static_cast<double>(matrix.rows)) * x;
}

// Whatever must not affect the result is NaN.
TILEGEMM_HOST_DEVICE Number initial_input(const Product& p, const Matrix& input, int64_t index) {
  const Position at = input.position(index);
  const bool is_factor = input.content <= Content::triangle;
  const bool is_read = at.inside && input.keeps(at.row, at.col) && !input.is_implied_one(at.row, at.col) &&
                       !(is_factor && alpha_of(p.options) == 0);
  if (p.poisoned && !is_read) return {NAN, NAN};
  // A few, which must stay in their groups.
  if (p.has_specials && input.grouped && hash(p.seed + index) % (input.rows * input.cols + 1) < 2) return {NAN, NAN};
  const Number x =
      input.content == Content::triangle ? triangle_value(p, input, index, at) : random_value(p, input, index);
  return input.symmetry == Symmetry::hermitian && at.row == at.col ? Number(x.re, NAN) : x;
}

// The B of a solve whose solution is C's random integers.
TILEGEMM_HOST_DEVICE Number right_hand_side(const Product& p, Position at) {
  Number sum = 0;
  for (int64_t k = 0; k < p.a.cols; ++k) {
    if (p.a.keeps(at.row, k))
      sum += entry(p.a, {at.row, k, at.batch}) * random_value(p, p.c, p.c.index(at.batch, k, at.col));
  }
  return 1 / p.options.alpha * sum;
}

// What must be overwritten without being read is NaN. The rest is random, so that any write to it shows.
TILEGEMM_HOST_DEVICE Number initial_output(const Product& p, const Matrix& output, int64_t index) {
  const Position at = output.position(index);
  const bool is_c = p.c.exists() && output.salt == p.c.salt;
  const bool is_read = is_c && (p.is_in_place() ? alpha_of(p.options) : beta_of(p.options)) != 0;
  const bool is_overwritten = output.keeps(at.row, at.col) ? !is_read : output.option != tg::MaskOption::none;
  if (at.inside && is_overwritten) return rounded(output.element, {NAN, NAN});
  const bool is_known = at.inside && p.operation == Operation::solve && p.integers;
  return rounded(output.element, is_known ? right_hand_side(p, at) : random_value(p, output, index));
}

}  // namespace support
