// A main loop can spoil a sum that is really finite: a masked zero times Inf is NaN, and a narrow input's scales may
// leave the range of the type that it multiplies in. So the sums of such a product that are not finite are computed
// again, term by term and from global memory. That is slow, and ordinary data never needs it.
#pragma once

#include "tilegemm/arch/scalar.cuh"
#include "tilegemm/core/device_matrix.hpp"
#include "tilegemm/core/policy.hpp"
#include "tilegemm/core/work.hpp"

namespace tilegemm::detail {

// An input of lines x k, read one entry at a time.
template <class T, Major M>
struct Entries : DeviceMatrix<const T> {
  using Value = std::conditional_t<IsComplex<T>, Complex<double>, double>;

  // If this is 1, the matrix has only the even lines, and each odd one begins `gap` elements after the one before.
  int interleaves = 0;
  int64_t gap = 0;

  // A line past the last is the last.
  [[nodiscard]] TILEGEMM_DEVICE const T* line(int batch, int64_t index) const {
    return this->of_batch(batch) + input_offset<M>(min<int64_t>(index >> interleaves, this->rows - 1), 0, this->ld) +
           (index & interleaves) * gap;
  }

  [[nodiscard]] TILEGEMM_DEVICE Value at(int batch, int64_t index, int k) const {
    return convert<Value>(conjugate_if(this->conjugated, line(batch, index)[input_offset<M>(0, k, this->ld)]));
  }

  [[nodiscard]] TILEGEMM_DEVICE bool may_spoil() const { return this->mask.side != Structure::dense; }
};

// The same for a k-major input whose lines go through an index.
template <class T>
struct GatheredEntries : Entries<T, Major::k> {
  IndexedSide side;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): a repair takes its inputs as templates
  // Null for a line of zeros.
  [[nodiscard]] TILEGEMM_DEVICE const T* line(int batch, int64_t index) const {
    const int row = side.row_in_memory(index);
    return row < 0 ? nullptr : this->of_batch(batch) + row * this->ld;
  }

  [[nodiscard]] TILEGEMM_DEVICE double at(int batch, int64_t index, int k) const {
    const T* const entries = line(batch, index);
    return entries == nullptr ? 0 : convert<double>(entries[k]);
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

template <class T, Major M, bool Gathered>
using EntriesOf = std::conditional_t<Gathered, GatheredEntries<T>, Entries<T, M>>;

// Computes spoilt sums again. A and B have the members of Entries.
template <class A, class B>
struct Repair {
  A a;
  B b;

  // `sums` are a thread's, for a work whose steps are `depth` deep: sum(i, j) lies at row(i) and col(j) of the tile,
  // for i and j below `own`. Only the first `used` rows and columns of the tile lie in C.
  template <class Sums>
  TILEGEMM_DEVICE void operator()(Sums& sums, const Work& work, int depth, Policy::Grid used) const {
    using Sum = std::remove_reference_t<decltype(sums.sum(0, 0))>;
    constexpr int cols = Sums::own.n;
    constexpr int count = Sums::own.m * cols;
    if (!(a.may_spoil() || b.may_spoil()) ||
        are_surely_finite<Sum, count>([&](int i) { return sums.sum(i / cols, i % cols); }))
      return;
    if constexpr (requires { Sums::are_pinned; }) {
      repair_copies<Sum, count, cols>(sums, work, depth, used);
    } else {
      repair_in_registers<Sum, count, cols>(sums, work, depth, used);
    }
  }

  // The sum over the work's steps, at this place in its tile. A masked entry is no term at all.
  [[nodiscard]] TILEGEMM_DEVICE typename A::Value sum_at(const Work& work, int depth, int down, int across) const {
    using Value = typename A::Value;
    const int64_t row = work.row + down;
    const int64_t col = work.col + across;
    const Terms terms = Shape{.k = a.cols, .a = a.mask, .b = b.mask}.terms_of(row, col, 1, 1);
    const int64_t first = int64_t{work.first_step} * depth;
    const auto end = static_cast<int>(min(terms.end, first + int64_t{work.steps} * depth));
    const auto entry = [&](const auto& input, int64_t line, int k) {
      return input.mask.has_unit_diagonal() && line == k ? Value(1) : input.at(work.batch, line, k);
    };
    Value sum = 0;
    // NaN in the inputs is the usual reason to be here, and then there is no need to go on.
    TILEGEMM_NO_UNROLL
    for (auto k = static_cast<int>(max(terms.begin, first)); k < end && !arch::is_nan(sum); ++k)
      sum = arch::multiply_add(entry(a, row, k), entry(b, col, k), sum);
    return sum;
  }

 private:
  // Registers cannot be indexed, so the copies are in local memory. That takes little code, and frees the registers.
  template <class Sum, int Count, int Cols, class Sums>
  TILEGEMM_DEVICE void repair_copies(Sums& sums, const Work& work, int depth, Policy::Grid used) const {
    Sum copies[Count];
    TILEGEMM_UNROLL
    for (int i = 0; i < Count; ++i) copies[i] = sums.sum(i / Cols, i % Cols);
    TILEGEMM_NO_UNROLL
    for (int i = 0; i < Count; ++i) {
      const int row = sums.row(i / Cols);
      const int col = sums.col(i % Cols);
      if (!arch::is_finite(copies[i]) && row < used.m && col < used.n)
        copies[i] = static_cast<Sum>(sum_at(work, depth, row, col));
    }
    TILEGEMM_UNROLL
    for (int i = 0; i < Count; ++i) sums.sum(i / Cols, i % Cols) = copies[i];
  }

  // Where ptxas is free to move the sums, such copies make it spill in the main loop. So each turn goes through all the
  // registers to find one, and again to replace it.
  template <class Sum, int Count, int Cols, class Sums>
  TILEGEMM_DEVICE void repair_in_registers(Sums& sums, const Work& work, int depth, Policy::Grid used) const {
    TILEGEMM_NO_UNROLL
    for (int done = -1;;) {
      int next = Count;
      TILEGEMM_UNROLL
      for (int i = Count - 1; i >= 0; --i) {
        const bool is_finite = arch::is_finite(sums.sum(i / Cols, i % Cols));
        const bool has_row = sums.row(i / Cols) < used.m;
        const bool has_col = sums.col(i % Cols) < used.n;
        const bool is_spoiled = !is_finite & has_row & has_col;
        next = ((i > done) & is_spoiled) ? i : next;
      }
      if (next == Count) return;
      const auto sum = static_cast<Sum>(sum_at(work, depth, sums.row(next / Cols), sums.col(next % Cols)));
      TILEGEMM_UNROLL
      for (int i = 0; i < Count; ++i)
        sums.sum(i / Cols, i % Cols) = arch::select(i == next, sum, sums.sum(i / Cols, i % Cols));
      done = next;
    }
  }

  // One instruction looks at two sums. The product of two huge ones is a false alarm.
  template <class Sum, int Count>
  static TILEGEMM_DEVICE bool are_surely_finite(const auto& sum) {
    Sum checks[2] = {};
    TILEGEMM_UNROLL
    for (int i = 0; i < Count; i += 2)
      checks[i / 2 % 2] = arch::multiply_add(sum(i), sum(min(i + 1, Count - 1)), checks[i / 2 % 2]);
    return arch::is_finite(checks[0] + checks[1]);
  }
};

}  // namespace tilegemm::detail
