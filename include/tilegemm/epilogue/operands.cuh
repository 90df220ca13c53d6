// The memory that the library's own epilogues read, so that a kernel can bring it near while it still multiplies.
#pragma once

#include "tilegemm/epilogue/functors.hpp"

namespace tilegemm::detail {

// A block of C, and one of the threads that share the work on it.
struct PrefetchShare {
  Coord first;
  int rows;
  int cols;
  int row_step;  // between the rows that are wanted
  int member;
  int team_size;

  [[nodiscard]] TILEGEMM_DEVICE PrefetchShare transposed() const {
    return {{first.col, first.row, first.batch}, cols, rows, 1, member, team_size};
  }

  // Of a row-major matrix. Two threads share a row, and the last step reaches a line that the row only ends in.
  template <class T>
  TILEGEMM_DEVICE void prefetch(const DeviceMatrix<T>& matrix) const {
    constexpr int step = arch::line_bytes / bytes_of<T>;
    const int lanes = min(team_size, 2);
    const T* const corner = matrix.of_batch(static_cast<int>(first.batch)) + first.row * matrix.ld + first.col;
    const int end = rows_aligned(corner, matrix.ld, arch::line_bytes) ? cols : cols + step - 1;
    TILEGEMM_NO_UNROLL
    for (int row = member / lanes * row_step; row < rows; row += team_size / lanes * row_step) {
      TILEGEMM_NO_UNROLL
      for (int col = member % lanes * step; col < end; col += lanes * step)
        arch::prefetch_line(corner + row * matrix.ld + min(col, cols - 1));
    }
  }
};

template <class F>
inline constexpr bool is_activation =
    std::is_same_v<F, epilogue::Identity> || std::is_same_v<F, epilogue::Relu> || std::is_same_v<F, epilogue::Clamp> ||
    std::is_same_v<F, epilogue::Gelu> || std::is_same_v<F, epilogue::GeluTanh> || std::is_same_v<F, epilogue::Silu>;

// A pure epilogue has no side effects, so a kernel may call it for an entry again, and drop the result.
// The addend is the first dense matrix in a chain that has C's type, Out, and C's layout, L. A kernel may fetch it as
// it does C, and hand its entries to `call`.
template <class Functor, class Out, Layout L = Layout::row_major>
struct EpilogueOperands {
  static constexpr int bytes_per_entry = 0;
  static constexpr bool is_pure = is_activation<Functor>;
  static constexpr bool has_any = false;
  static constexpr bool has_addend = false;

  static TILEGEMM_DEVICE void prefetch(const Functor& /*functor*/, const PrefetchShare& /*share*/) {}
};

template <class T, Axis A, Combination C, class Out, Layout L>
struct EpilogueOperands<VectorEpilogue<T, A, C>, Out, L> {
  static constexpr int bytes_per_entry = 0;
  static constexpr bool is_pure = true;
  static constexpr bool has_any = true;
  static constexpr bool has_addend = false;

  static TILEGEMM_DEVICE void prefetch(const VectorEpilogue<T, A, C>& functor, const PrefetchShare& block) {
    const PrefetchShare share = A == Axis::col ? block : block.transposed();
    const int col = share.member * (32 / bytes_of<T>);
    if (col < share.cols)
      arch::prefetch_to_l1(functor.values + share.first.batch * functor.batch_stride + share.first.col + col);
  }
};

template <class T, Layout Own, Structure S, class Out, Layout L>
struct EpilogueOperands<AddEpilogue<T, Own, S>, Out, L> {
  using Functor = AddEpilogue<T, Own, S>;
  static constexpr int bytes_per_entry = bytes_of<T>;
  static constexpr bool is_pure = true;
  static constexpr bool has_any = true;
  static constexpr bool has_addend = std::is_same_v<T, Out> && Own == L && S == Structure::dense;

  static TILEGEMM_DEVICE void prefetch(const Functor& functor, const PrefetchShare& share) {
    (Own == Layout::row_major ? share : share.transposed()).prefetch(functor.matrix);
  }

  static ErasedView addend(const Functor& functor) { return erase('D', functor.view); }

  template <class Scalar>
  static TILEGEMM_DEVICE Scalar call(const Functor& functor, Scalar x, Coord /*at*/, Scalar entry) {
    return x + times<Scalar>(functor.scale, entry);
  }
};

template <class Factor, class Out, Layout L>
struct EpilogueOperands<ScaleEpilogue<Factor>, Out, L> {
  static constexpr int bytes_per_entry = 0;
  static constexpr bool is_pure = true;
  static constexpr bool has_any = true;
  static constexpr bool has_addend = false;

  static TILEGEMM_DEVICE void prefetch(const ScaleEpilogue<Factor>& functor, const PrefetchShare& share) {
    if (share.member == 0) arch::prefetch_to_l1(functor.factor);
  }
};

template <class Add, class Factor, class Out, Layout L>
struct EpilogueOperands<ScaledAddEpilogue<Add, Factor>, Out, L> : EpilogueOperands<Add, Out, L> {
  using Functor = ScaledAddEpilogue<Add, Factor>;
  using OfAdd = EpilogueOperands<Add, Out, L>;

  static TILEGEMM_DEVICE void prefetch(const Functor& functor, const PrefetchShare& share) {
    OfAdd::prefetch(functor.add, share);
    EpilogueOperands<ScaleEpilogue<Factor>, Out, L>::prefetch(functor.scale, share);
  }

  static ErasedView addend(const Functor& functor) { return OfAdd::addend(functor.add); }

  template <class Scalar>
  static TILEGEMM_DEVICE Scalar call(const Functor& functor, Scalar x, Coord at, Scalar entry) {
    return x + functor.scale(entry, at);
  }
};

template <class First, class Second, class Out, Layout L>
struct EpilogueOperands<ChainEpilogue<First, Second>, Out, L> {
  using Chain = ChainEpilogue<First, Second>;
  using OfFirst = EpilogueOperands<First, Out, L>;
  using OfSecond = EpilogueOperands<Second, Out, L>;
  static constexpr int bytes_per_entry = OfFirst::bytes_per_entry + OfSecond::bytes_per_entry;
  static constexpr bool is_pure = OfFirst::is_pure && OfSecond::is_pure;
  static constexpr bool has_any = OfFirst::has_any || OfSecond::has_any;
  static constexpr bool has_addend = OfFirst::has_addend || OfSecond::has_addend;

  static TILEGEMM_DEVICE void prefetch(const Chain& chain, const PrefetchShare& share) {
    OfFirst::prefetch(chain.first, share);
    OfSecond::prefetch(chain.second, share);
  }

  static ErasedView addend(const Chain& chain) {
    if constexpr (OfFirst::has_addend) {
      return OfFirst::addend(chain.first);
    } else {
      return OfSecond::addend(chain.second);
    }
  }

  template <class Scalar>
  static TILEGEMM_DEVICE Scalar call(const Chain& chain, Scalar x, Coord at, Scalar entry) {
    if constexpr (OfFirst::has_addend) {
      return call_epilogue(chain.second, OfFirst::call(chain.first, x, at, entry), at);
    } else {
      return OfSecond::call(chain.second, call_epilogue(chain.first, x, at), at, entry);
    }
  }
};

template <class Functor, class Out, Layout L>
struct EpilogueOperands<TransposedEpilogue<Functor>, Out, L> {
  using Inner = EpilogueOperands<Functor, Out, flipped(L)>;
  static constexpr int bytes_per_entry = Inner::bytes_per_entry;
  static constexpr bool is_pure = Inner::is_pure;
  static constexpr bool has_any = Inner::has_any;
  static constexpr bool has_addend = Inner::has_addend;

  static TILEGEMM_DEVICE void prefetch(const TransposedEpilogue<Functor>& transposed, const PrefetchShare& share) {
    Inner::prefetch(transposed.functor, share.transposed());
  }

  template <class Scalar>
  static TILEGEMM_DEVICE Scalar call(const TransposedEpilogue<Functor>& transposed, Scalar x, Coord at, Scalar entry) {
    return Inner::call(transposed.functor, x, Coord{at.col, at.row, at.batch}, entry);
  }
};

}  // namespace tilegemm::detail
