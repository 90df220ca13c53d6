// The verdict on each element of a call's outputs, guard bands included.
#pragma once

#include "reference.hpp"

namespace support {

enum class Fault { none, wrong_value, stray_write, wrong_rest, wrong_call_count };

struct Verdict {
  Fault fault = Fault::none;
  Position at = {};
  Number found = 0;
  Number expected = 0;
};

// Values are recomputed for one element in `sampling`, and the others need only be numbers.
struct Judge : Reference {
  uint64_t sampling = 1;

  // Judges an element of C, or of what a link stores, by the value that the first `links` links leave.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Verdict of_matrix(const Matrix& output, int links, int64_t index) const {
    const Position at = output.position(index);
    tg::Coord coord{at.row, at.col, at.batch};
    int64_t& line = output.indexes_cols ? coord.col : coord.row;
    if (at.inside && output.gathered) line = output.pickers[line];
    if (!at.inside || line < 0 || !find_group(coord)) return untouched(output, index);
    const Number found = get(output, index);
    if (!p.c.keeps(coord.row, coord.col)) {
      if (output.option == tg::MaskOption::none) return untouched(output, index);
      const Number rest =
          output.option == tg::MaskOption::zero_rest ? 0 : stored_at(output, {at.col, at.row, at.batch});
      return compared(Fault::wrong_rest, at, found, {rest});
    }
    if (hash(index / 8) % sampling != 0) return compared(Fault::wrong_value, at, found, {found});
    if (p.operation == Operation::solve) return of_solution(at, found, index);
    return compared(Fault::wrong_value, at, found, as_stored(output, after(links, coord), coord));
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Verdict of_results(int link, int64_t index) const {
    const Matrix& results = p.links[link].matrix;
    const Position at = results.position(index);
    const bool of_rows = p.links[link].kind == LinkKind::reduce_rows;
    const bool of_cols = p.links[link].kind == LinkKind::reduce_cols;
    tg::Coord line{at.col, at.col, at.batch};
    const bool spans_groups = (of_rows && p.cut() == Cut::m) || (of_cols && p.cut() == Cut::n);
    if (!at.inside || (spans_groups && !find_group(line))) return untouched(results, index);
    Rectangle part = matrix_at(link, line.batch);
    if (of_rows) part = {line.row, line.row + 1, part.left, part.right, part.batch};
    if (of_cols) part = {part.top, part.bottom, line.col, line.col + 1, part.batch};
    const Expectation result = reduced(link, part);
    return compared(Fault::wrong_value, at, get(results, index),
                    {rounded(results.element, result.value), result.tolerance});
  }

  // Along a grouped side a block is one line.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Verdict of_scales(int64_t index) const {
    const Position at = p.c.scales.position(index);
    tg::Coord block{at.row, at.col, at.batch};
    if (!at.inside || !find_group(block)) return untouched(p.c.scales, index);
    return compared(Fault::wrong_value, at, get(p.c.scales, index), {computed_scale(block)});
  }

  // The inverse of Probe::slot, but for a group. False if nothing is computed there.
  TILEGEMM_HOST_DEVICE bool find_entry(int64_t slot, tg::Coord& at) const {
    const Probe& probe = p.probe;
    at = {slot / probe.cols % probe.rows, slot % probe.cols, slot / probe.cols / probe.rows};
    return p.c.keeps(at.row, at.col) && find_group(at);
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Verdict of_calls(int64_t slot) const {
    tg::Coord at;
    const double expected = find_entry(slot, at) ? 1 : 0;
    return compared(Fault::wrong_call_count, {true, at.batch, at.row, at.col}, static_cast<double>(p.probe.calls[slot]),
                    {expected});
  }

 private:
  [[nodiscard]] TILEGEMM_HOST_DEVICE Verdict compared(Fault fault, Position at, Number found,
                                                      Expectation expected) const {
    const bool is_right = has_nan(expected.value)
                              ? p.has_specials && has_nan(found)
                              : found == expected.value || magnitude(found + -expected.value) <= expected.tolerance;
    return {is_right ? Fault::none : fault, at, found, expected.value};
  }

  [[nodiscard]] TILEGEMM_HOST_DEVICE Verdict untouched(const Matrix& output, int64_t index) const {
    const Number found = get(output, index);
    const Number before = initial_output(p, output, index);
    const bool is_same = found == before || (has_nan(found) && has_nan(before));
    return {is_same ? Fault::none : Fault::stray_write, output.position(index), found, before};
  }

  // A quantised C is judged by the scales that it has, and they by themselves.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Expectation as_stored(const Matrix& output, Expectation x, tg::Coord at) const {
    if (is_narrow(output.element)) {
      const Scaling scaling = scaling_at(p.c, at);
      x.value = static_cast<float>(x.value.re) / static_cast<float>(scaling.scale) + static_cast<float>(scaling.zero);
    }
    if (x.tolerance == 0) return {rounded(output.element, x.value)};
    const double subnormal = output.element == Element::f16 ? 0x1p-25 : 0;
    return {x.value, x.tolerance + (magnitude(x.value) + x.tolerance) * unit_roundoff(output.element) + subnormal};
  }

  // Unless the solution is known, this is the bound on the backward error of each entry.
  [[nodiscard]] TILEGEMM_HOST_DEVICE Verdict of_solution(Position at, Number found, int64_t index) const {
    if (alpha_of(p.options) == 0) return compared(Fault::wrong_value, at, found, {0});
    if (p.integers) return compared(Fault::wrong_value, at, found, {random_value(p, p.c, index)});
    const Dot dot = exact_dot(p, {at.row, at.col, at.batch});
    return compared(Fault::wrong_value, at, dot.value(),
                    {alpha_of(p.options) * initial_output(p, p.c, index), relative_bound(p) * dot.magnitude});
  }
};

}  // namespace support
