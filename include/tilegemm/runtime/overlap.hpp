// Whether two views share memory. "Yes" is always proven. "No" is certain for single matrices whose lines are equally
// far apart; for other pairs a bounded number of lines and batches is examined, to keep calls cheap.
#pragma once

#include <initializer_list>

#include "tilegemm/core/erased_view.hpp"

namespace tilegemm::detail {

struct Interval {
  int64_t first;
  int64_t last;

  [[nodiscard]] bool empty() const { return first > last; }
  Interval operator&(Interval other) const { return {max(first, other.first), min(last, other.last)}; }
  Interval operator+(int64_t shift) const { return {first + shift, last + shift}; }
};

// The bytes that one matrix touches.
struct Footprint {
  static constexpr int64_t far = int64_t{1} << 40;

  int64_t start;
  int64_t pitch;
  int64_t lines;
  int64_t length;  // of a line, in elements
  int64_t element_bytes;
  Interval diagonals;  // the values of position - line that are touched

  [[nodiscard]] int64_t size() const { return (lines - 1) * pitch + length * element_bytes; }

  [[nodiscard]] Interval bytes_of_line(int64_t line) const {
    const Interval kept = Interval{0, length - 1} & (diagonals + line);
    return Interval{kept.first * element_bytes, (kept.last + 1) * element_bytes - 1} + (start + line * pitch);
  }

  // The last line that starts at or before `address`, or else the first.
  [[nodiscard]] int64_t line_at(int64_t address) const {
    return clamp<int64_t>((address - start) / pitch, 0, lines - 1);
  }
};

inline Footprint footprint_of(const ErasedView& view) {
  const MaskOption option = view.geometry.option;
  const bool writes_rest = view.name == 'C' && option != MaskOption::none;
  const int64_t nearest = option == MaskOption::unit_diagonal ? 1 : 0;
  Interval diagonals{-Footprint::far, Footprint::far};
  if (view.structure != Structure::dense && !writes_rest) {
    if ((view.structure == Structure::lower) == (view.layout == Layout::row_major)) {
      diagonals.last = -nearest;
    } else {
      diagonals.first = nearest;
    }
  }
  const int64_t pitch = (view.outer_size() > 1 ? view.geometry.ld : view.inner_size()) * view.element_bytes;
  return {
      static_cast<int64_t>(view.address), pitch, view.outer_size(), view.inner_size(), view.element_bytes, diagonals};
}

// Two matrices on one grid of elements, y after x. A line of y may run on into the grid's next line.
inline bool overlap_on_one_grid(const Footprint& x, const Footprint& y) {
  const int64_t ld = x.pitch / x.element_bytes;
  const int64_t offset = (y.start - x.start) / x.element_bytes;
  for (const int64_t wrap : {0, 1}) {
    const int64_t down = offset / ld + wrap;
    const int64_t across = offset % ld - wrap * ld;
    const Interval lines = Interval{0, x.lines - 1} & (Interval{0, y.lines - 1} + down);
    const Interval positions = Interval{0, x.length - 1} & (Interval{0, y.length - 1} + across);
    if (lines.empty() || positions.empty()) continue;
    const Interval diagonals{positions.first - lines.last, positions.last - lines.first};
    if (!(diagonals & x.diagonals & (y.diagonals + (across - down))).empty()) return true;
  }
  return false;
}

// Examines lines of x, which is the matrix with the larger pitch, from where y begins.
inline bool overlap_in_sampled_lines(const Footprint& x, const Footprint& y) {
  const int64_t first = x.line_at(y.start);
  for (int64_t line = first; line < min(x.lines, first + 16); ++line) {
    const Interval bytes = x.bytes_of_line(line);
    const int64_t nearest = y.line_at(bytes.first);
    for (int64_t other = nearest; other < min(y.lines, nearest + 3); ++other) {
      if (!(bytes & y.bytes_of_line(other)).empty()) return true;
    }
  }
  return false;
}

inline bool overlap(Footprint x, Footprint y) {
  if (x.start > y.start) swap_values(x, y);
  if (y.start - x.start >= x.size()) return false;
  // A single line fits any grid that is wide enough.
  if (y.lines == 1 && y.pitch <= x.pitch) y.pitch = x.pitch;
  if (x.lines == 1 && x.pitch <= y.pitch) x.pitch = y.pitch;
  if (x.pitch == y.pitch && x.element_bytes == y.element_bytes) return overlap_on_one_grid(x, y);
  return x.pitch >= y.pitch ? overlap_in_sampled_lines(x, y) : overlap_in_sampled_lines(y, x);
}

struct Batches {
  Footprint first;
  int64_t stride;
  int64_t count;

  explicit Batches(const ErasedView& view)
      : first(footprint_of(view)),
        stride(view.geometry.batch_stride * view.element_bytes),
        count(stride == 0 ? 1 : view.geometry.batch_count) {}

  [[nodiscard]] Footprint at(int64_t batch) const {
    Footprint footprint = first;
    footprint.start += batch * stride;
    return footprint;
  }

  [[nodiscard]] int64_t end() const { return at(count - 1).start + first.size(); }

  [[nodiscard]] int64_t batch_at(int64_t address) const {
    return stride == 0 ? 0 : clamp<int64_t>((address - first.start) / stride, 0, count - 1);
  }

  // Tries the batches that start nearest to `other`, and the first.
  [[nodiscard]] bool meets(const Footprint& other) const {
    const int64_t nearest = batch_at(other.start);
    return overlap(at(nearest), other) || (nearest + 1 < count && overlap(at(nearest + 1), other)) ||
           (nearest > 0 && overlap(first, other));
  }
};

inline bool views_overlap(const ErasedView& input, const ErasedView& output) {
  const Batches x(input);
  const Batches y(output);
  if (x.end() <= y.first.start || y.end() <= x.first.start) return false;
  const int64_t from = y.batch_at(x.first.start);
  for (int64_t batch = from; batch < min(y.count, from + 4); ++batch) {
    if (x.meets(y.at(batch))) return true;
  }
  return false;
}

inline bool batches_overlap(const ErasedView& output) {
  if (output.geometry.batch_count < 2) return false;
  const Batches batches(output);
  if (batches.stride >= batches.first.size()) return false;
  if (batches.stride == 0) return true;
  // Only the distance between two batches matters. Interleaved ones collide where they reach the next line.
  const int64_t next_line = batches.first.pitch / batches.stride;
  for (const int64_t from : {int64_t{1}, max<int64_t>(next_line, 1)}) {
    for (int64_t distance = from; distance < min(batches.count, from + 8); ++distance) {
      if (overlap(batches.first, batches.at(distance))) return true;
    }
  }
  return false;
}

}  // namespace tilegemm::detail
