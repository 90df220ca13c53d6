// Turns a call's checked arguments into the one form that kernels know.
#pragma once

#include "tilegemm/epilogue/identity.hpp"
#include "tilegemm/epilogue/output.cuh"

namespace tilegemm::detail {

template <class A, class B, class C>
constexpr bool assert_types() {
  using In = ValueOf<A>;
  using Out = ValueOf<C>;
  constexpr bool known = element_of<In> != Element::unsupported;
  constexpr bool same = std::is_same_v<In, ValueOf<B>>;
  constexpr bool fits = std::is_same_v<Out, In> || (sizeof(In) == 2 && std::is_same_v<Out, float>);
  constexpr bool writable = !std::is_const_v<typename C::element_type>;
  static_assert(known, "tilegemm: elements must be float, double, __half or __nv_bfloat16");
  static_assert(!known || same, "tilegemm: A and B must have the same element type");
  static_assert(!known || !same || fits, "tilegemm: C must have the inputs' element type, or float for 16-bit inputs");
  static_assert(writable, "tilegemm: C must not be a view of const elements");
  return known && same && fits && writable;
}

// Batches of A and C that follow each other row after row, with one B, are one tall product with fewer ragged tiles.
template <class Problem>
void fold_batches(Problem& problem) {
  Shape& shape = problem.shape;
  const int64_t rows = int64_t{shape.m} * shape.batches;
  if (shape.batches < 2 || rows > INT32_MAX || problem.b.stride != 0 || Problem::a_major != Major::k) return;
  if (shape.a.side != Structure::dense || shape.c.side != Structure::dense) return;
  const auto follow_on = [&](const auto& matrices, int length) {
    if (matrices.pointers != nullptr) return false;
    return shape.m == 1 ? matrices.stride >= length : matrices.stride == shape.m * matrices.ld;
  };
  if (!follow_on(problem.a, shape.k) || !follow_on(problem.c, shape.n)) return;
  problem.a = {problem.a.data, problem.a.stride / shape.m};
  problem.c = {problem.c.data, problem.c.stride / shape.m};
  problem.folded_rows = shape.m;
  shape.m = static_cast<int>(rows);
  shape.batches = 1;
}

template <AnyView A, AnyView B, AnyView C, class Epilogue>
auto make_problem(const A& a, const B& b, const C& c, const Options& options, const Epilogue& functor) {
  if constexpr (C::layout == Layout::col_major) {
    if constexpr (std::is_same_v<Epilogue, epilogue::Identity>) {
      return make_problem(b.transposed(), a.transposed(), c.transposed(), options, functor);
    } else {
      return make_problem(b.transposed(), a.transposed(), c.transposed(), options,
                          TransposedEpilogue<Epilogue>{functor});
    }
  } else {
    using In = ValueOf<A>;
    using Out = ValueOf<C>;
    constexpr Major a_major = A::layout == Layout::row_major ? Major::k : Major::line;
    constexpr Major b_major = B::layout == Layout::col_major ? Major::k : Major::line;
    constexpr bool masked =
        A::structure != Structure::dense || B::structure != Structure::dense || C::structure != Structure::dense;

    const auto alpha = static_cast<ScalarOf<In>>(a.cols() == 0 ? 0 : options.alpha);
    const Shape shape{static_cast<int>(c.rows()),
                      static_cast<int>(c.cols()),
                      alpha == 0 ? 0 : static_cast<int>(a.cols()),
                      static_cast<int>(c.batch_count()),
                      mask_of(a),
                      mask_of(b.transposed()),
                      mask_of(c)};
    Problem<In, Out, a_major, b_major, masked, Epilogue> problem{shape,
                                                                 matrices_of<const In>(a),
                                                                 matrices_of<const In>(b),
                                                                 matrices_of<Out>(c),
                                                                 alpha,
                                                                 static_cast<ScalarOf<In>>(options.beta),
                                                                 0,
                                                                 0,
                                                                 functor};
    if (shape.m > 0) fold_batches(problem);
    return problem;
  }
}

}  // namespace tilegemm::detail
