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

  // Prefetches the block of a row-major matrix. Two threads share a row, and the last step reaches a cache line that
  // the row only ends in.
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

template <class Functor>
struct OperandFacts {
  static constexpr int bytes_per_entry = chain_facts<Functor>.bytes;
  static constexpr bool is_pure = chain_facts<Functor>.is_pure;
  static constexpr bool has_any = chain_facts<Functor>.reads;
};

template <class Link, class Out, Layout L>
struct LinkOperands : OperandFacts<Link> {
  static constexpr bool has_addend = link_spec<Link>.is_addend(element_type_of<Out>, L);
};

// The addend is the first dense matrix in a chain that has C's type, Out, and C's layout, L. A kernel may fetch it as
// it does C, and hand its entries to `call`.
template <class Functor, class Out, Layout L = Layout::row_major>
struct EpilogueOperands : LinkOperands<Functor, Out, L> {
  static TILEGEMM_DEVICE void prefetch(const Functor& /*functor*/, const PrefetchShare& /*share*/) {}
};

template <class T, Axis A, Combination C, class Out, Layout L>
struct EpilogueOperands<VectorEpilogue<T, A, C>, Out, L> : LinkOperands<VectorEpilogue<T, A, C>, Out, L> {
  static TILEGEMM_DEVICE void prefetch(const VectorEpilogue<T, A, C>& functor, const PrefetchShare& block) {
    const PrefetchShare share = A == Axis::col ? block : block.transposed();
    const int col = share.member * (32 / bytes_of<T>);
    if (col < share.cols)
      arch::prefetch_to_l1(functor.values + share.first.batch * functor.batch_stride + share.first.col + col);
  }
};

template <class T, Layout Own, Structure S, class Out, Layout L>
struct EpilogueOperands<AddEpilogue<T, Own, S>, Out, L> : LinkOperands<AddEpilogue<T, Own, S>, Out, L> {
  using Functor = AddEpilogue<T, Own, S>;

  static TILEGEMM_DEVICE void prefetch(const Functor& functor, const PrefetchShare& share) {
    (Own == Layout::row_major ? share : share.transposed()).prefetch(functor.matrix);
  }

  template <class Scalar>
  static TILEGEMM_DEVICE Scalar call(const Functor& functor, Scalar x, Coord /*at*/, Scalar entry) {
    return x + times<Scalar>(functor.scale, entry);
  }
};

template <class Factor, class Out, Layout L>
struct EpilogueOperands<ScaleEpilogue<Factor>, Out, L> : LinkOperands<ScaleEpilogue<Factor>, Out, L> {
  static TILEGEMM_DEVICE void prefetch(const ScaleEpilogue<Factor>& functor, const PrefetchShare& share) {
    if (share.member == 0) arch::prefetch_to_l1(functor.factor);
  }
};

template <class Add, class Factor, class Out, Layout L>
struct EpilogueOperands<ScaledAddEpilogue<Add, Factor>, Out, L> : LinkOperands<ScaledAddEpilogue<Add, Factor>, Out, L> {
  using Functor = ScaledAddEpilogue<Add, Factor>;
  using OfAdd = EpilogueOperands<Add, Out, L>;

  static TILEGEMM_DEVICE void prefetch(const Functor& functor, const PrefetchShare& share) {
    OfAdd::prefetch(functor.add, share);
    EpilogueOperands<ScaleEpilogue<Factor>, Out, L>::prefetch(functor.scale, share);
  }

  template <class Scalar>
  static TILEGEMM_DEVICE Scalar call(const Functor& functor, Scalar x, Coord at, Scalar entry) {
    return x + functor.scale(entry, at);
  }
};

template <class First, class Second, class Out, Layout L>
struct EpilogueOperands<ChainEpilogue<First, Second>, Out, L> : OperandFacts<ChainEpilogue<First, Second>> {
  using Chain = ChainEpilogue<First, Second>;
  using OfFirst = EpilogueOperands<First, Out, L>;
  using OfSecond = EpilogueOperands<Second, Out, L>;
  static constexpr bool has_addend = OfFirst::has_addend || OfSecond::has_addend;

  static TILEGEMM_DEVICE void prefetch(const Chain& chain, const PrefetchShare& share) {
    OfFirst::prefetch(chain.first, share);
    OfSecond::prefetch(chain.second, share);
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
struct EpilogueOperands<TransposedEpilogue<Functor>, Out, L> : OperandFacts<TransposedEpilogue<Functor>> {
  using Inner = EpilogueOperands<Functor, Out, flipped(L)>;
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
