// The blas routines' flags, and the views that they select.
#pragma once

#include <initializer_list>

#include "tilegemm/core/status.hpp"
#include "tilegemm/core/view.hpp"

namespace tilegemm {
namespace blas {

// The values are cuBLAS's.
enum class Op { n, t, c };
enum class Side { left, right };
enum class Fill { lower, upper };
enum class Diag { non_unit, unit };

}  // namespace blas

namespace detail {

// Whether Given is one of cuBLAS's enums, but not the one for Enum. Without its header they are known by their members.
template <class Given, class Enum>
concept OtherCublasFlag = (requires { Given::CUBLAS_OP_N; } && !std::is_same_v<Enum, blas::Op>) ||
                          (requires { Given::CUBLAS_SIDE_LEFT; } && !std::is_same_v<Enum, blas::Side>) ||
                          (requires { Given::CUBLAS_FILL_MODE_LOWER; } && !std::is_same_v<Enum, blas::Fill>) ||
                          (requires { Given::CUBLAS_DIAG_UNIT; } && !std::is_same_v<Enum, blas::Diag>);

// One of the enums above, or a C enum with the same values.
template <class Enum, Enum Last>
struct Flag {
  int value;

  template <class Given>
    requires std::is_enum_v<Given>
  Flag(Given given) : value(static_cast<int>(given)) {
    static_assert(std::is_same_v<Given, Enum> || (std::is_convertible_v<Given, int> && !OtherCublasFlag<Given, Enum>),
                  "tilegemm: this flag is of another kind than its place takes: the order is side, uplo, trans, diag");
  }

  [[nodiscard]] bool is(Enum other) const { return value == static_cast<int>(other); }

  [[nodiscard]] Status check(const char* name) const {
    constexpr int last = static_cast<int>(Last);
    if (value >= 0 && value <= last) return {};
    return TILEGEMM_REFUSAL(invalid_argument, "%s is %d: it must be in 0...%d", name, value, last);
  }
};

using OpFlag = Flag<blas::Op, blas::Op::c>;
using SideFlag = Flag<blas::Side, blas::Side::right>;
using FillFlag = Flag<blas::Fill, blas::Fill::upper>;
using DiagFlag = Flag<blas::Diag, blas::Diag::unit>;

inline Status first_refusal(std::initializer_list<Status> verdicts) {
  for (const Status& verdict : verdicts) TILEGEMM_TRY(verdict);
  return {};
}

// Calls use(view) with op(X), which is rows x cols. X is a pointer or a PointerArray.
template <class X, class Use>
Status with_op(OpFlag op, X x, int64_t rows, int64_t cols, int64_t ld, const Use& use) {
  if (op.is(blas::Op::n)) return use(col_major(x, rows, cols, ld));
  const auto transposed = row_major(x, rows, cols, ld);
  return use(op.is(blas::Op::c) ? transposed.conjugated() : transposed);
}

template <AnyView V, class Use>
Status with_triangle(bool lower, const V& view, MaskOption option, const Use& use) {
  return lower ? use(view.lower(option)) : use(view.upper(option));
}

}  // namespace detail
}  // namespace tilegemm
