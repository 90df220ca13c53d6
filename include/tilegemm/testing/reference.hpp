// The definition of a product, as plain loops in long double on host pointers. Shares no code with the kernels.
#pragma once

#include "tilegemm/core/element.hpp"
#include "tilegemm/epilogue/identity.hpp"
#include "tilegemm/runtime/check.hpp"

namespace tilegemm {
namespace detail {

template <AnyView V>
auto& element_at(const V& view, int64_t batch, int64_t row, int64_t col) {
  const Geometry& geometry = geometry_of(view);
  if (view.batch_count() == 1) batch = 0;
  using T = typename V::element_type;
  T* const first = geometry.indirect ? static_cast<T* const*>(geometry.pointers)[batch] + geometry.offset
                                     : view.data() + batch * view.batch_stride();
  return first[V::layout == Layout::row_major ? row * view.ld() + col : col * view.ld() + row];
}

template <AnyView V>
bool keeps(const V& /*view*/, int64_t row, int64_t col) {
  return V::structure == Structure::dense || (V::structure == Structure::lower ? row >= col : row <= col);
}

template <AnyView V>
long double input_at(const V& view, int64_t batch, int64_t row, int64_t col) {
  if (row == col && geometry_of(view).option == MaskOption::unit_diagonal) return 1;
  return convert<double>(element_at(view, batch, row, col));
}

template <AnyView A, AnyView B>
long double dot(const A& a, const B& b, Coord at) {
  long double sum = 0;
  for (int64_t k = 0; k < a.cols(); ++k) {
    if (keeps(a, at.row, k) && keeps(b, k, at.col))
      sum += input_at(a, at.batch, at.row, k) * input_at(b, at.batch, k, at.col);
  }
  return sum;
}

// Hidden from nvcc's device pass, which would refuse a chain of functors that only the host can call.
template <class Functor, class Scalar>
auto call_on_host([[maybe_unused]] Functor& functor, Scalar x, [[maybe_unused]] Coord at) {
#ifdef __CUDA_ARCH__
  return x;
#else
  return functor(x, at);
#endif
}

}  // namespace detail

namespace testing {

// Takes gemm's arguments, and refuses what gemm refuses.
template <detail::AnyView A, detail::AnyView B, detail::AnyView C, class Epilogue = epilogue::Identity>
[[nodiscard]] Status reference(const A& a, const B& b, const C& c, const Options& options = {}, Epilogue functor = {}) {
  using detail::element_at;
  using detail::erase;
  using Out = detail::ValueOf<C>;
  TILEGEMM_TRY(detail::check_arguments({erase('A', a), erase('B', b), erase('C', c), options}, false));
  const MaskOption rest = geometry_of(c).option;
  for (std::int64_t batch = 0; batch < c.batch_count(); ++batch) {
    for (std::int64_t row = 0; row < c.rows(); ++row) {
      for (std::int64_t col = 0; col < c.cols(); ++col) {
        Out& out = element_at(c, batch, row, col);
        if (!detail::keeps(c, row, col)) {
          if (rest == zero_rest) out = detail::convert<Out>(0.0F);
          continue;
        }
        const Coord at{row, col, batch};
        long double x = options.beta == 0 ? 0 : static_cast<long double>(options.beta) * detail::convert<double>(out);
        if (options.alpha != 0 && a.cols() != 0) x += options.alpha * detail::dot(a, b, at);
        out = detail::convert<Out>(detail::call_on_host(functor, static_cast<detail::ScalarOf<Out>>(x), at));
        if (rest == mirror_rest) element_at(c, batch, col, row) = out;
      }
    }
  }
  return {};
}

}  // namespace testing
}  // namespace tilegemm
