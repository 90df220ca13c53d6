// Kinds of views, and their binding to a kernel choice.
#pragma once

#include <tilegemm/narrow.cuh>
#include <tilegemm/testing/scaled_reference.hpp>

#include "arena.hpp"
#include "support/runner.hpp"

namespace support {

using e4m3 = __nv_fp8_e4m3;
using e5m2 = __nv_fp8_e5m2;
#if CUDART_VERSION >= 12080
using e8m0 = __nv_fp8_e8m0;
#else
using e8m0 = e4m3;
#endif
using enum tg::Structure;
using tg::whole;
inline constexpr tg::Layout by_rows = tg::Layout::row_major;
inline constexpr tg::Layout by_cols = tg::Layout::col_major;

template <class T, tg::Layout L, tg::Structure S = dense>
struct Plain {
  static auto make(Arena& arena, int64_t rows, int64_t cols, int64_t batches, Content content) {
    return arena.matrix<T, L, S>(rows, cols, batches, content);
  }
};

enum Extra { bare, with_zeros, automatic };

template <class Values, int Rows, int Cols, class S, tg::Layout L = by_rows, Extra E = bare>
struct Scaled {
  static auto make(Arena& arena, int64_t rows, int64_t cols, int64_t batches, Content content) {
    const auto values = Values::make(arena, rows, cols, batches, content);
    const auto part = [&](Content kind) {
      const auto blocks = [](int64_t size, int side) { return side == whole ? 1 : (size + side - 1) / side; };
      return arena.matrix<S, L>(blocks(rows, Rows), blocks(cols, Cols),
                                E != automatic && arena.random().one_in(4) ? 1 : batches, kind);
    };
    const auto scales = part(E == automatic ? Content::poison : Content::scales);
    if constexpr (E == automatic) {
      return tg::autoscaled<Rows, Cols>(values, scales);
    } else if constexpr (E == with_zeros) {
      return tg::scaled<Rows, Cols>(values, scales, part(Content::zero_points));
    } else {
      return tg::scaled<Rows, Cols>(values, scales);
    }
  }
};

template <class Half>
struct Pairs {
  static auto make(Arena& arena, int64_t rows, int64_t cols, int64_t batches, Content content) {
    // Halves with one layout can be read where they lie.
    const Random layout = arena.random();
    const auto first = Half::make(arena, rows, cols / 2, batches, content);
    if (arena.random().one_in(2)) arena.random() = layout;
    const auto second = Half::make(arena, rows, cols / 2, batches, content);
    return arena.random().one_in(2) ? tg::interleaved(first, second) : tg::interleaved(second, first);
  }
};

struct Shift {
  template <class X>
  TILEGEMM_HOST_DEVICE X operator()(X x, tg::Coord at) const {
    return x + static_cast<X>((at.row + 2 * at.col + 3 * at.batch) % 7);
  }
};

struct Difference {
  template <class X>
  TILEGEMM_HOST_DEVICE X operator()(X x0, X x1, tg::Coord /*at*/) const {
    return x0 - 2 * x1;
  }
};

using Combine = decltype(tg::epilogue::combine_pairs(Difference{}));

template <class Kind>
using ViewOf = std::invoke_result_t<decltype(&Kind::make), Arena&, int64_t, int64_t, int64_t, Content>;

// Only the planner's own finding, that a policy's instructions are not to be had, is a reason to skip.
template <auto Kernel, class... Arguments>
static tg::Status gemm_if_present(const Arguments&... arguments) {
  using tg::detail::Obstacle;
  const tg::Status status = gemm<Kernel>(arguments...);
  if constexpr (std::is_same_v<decltype(Kernel), tg::Policy>) {
    const Obstacle obstacle =
        status.ok() ? Obstacle::none : plan<Kernel>(arguments...).decision.choice.excluded.obstacle;
    if (obstacle == Obstacle::not_compiled || obstacle == Obstacle::old_device) throw MissingKernel(status.message());
  }
  return status;
}

// Kernel is a Policy, or a Math for automatic choice.
template <auto Kernel, class A, class B, class C, class Epilogue = tg::epilogue::Identity>
static tg::Status run_narrow(Arena& arena, bool as_reference, Sizes sizes) {
  using Left = ViewOf<A>;
  using Right = ViewOf<B>;
  using Out = ViewOf<C>;
  constexpr bool combines = std::is_same_v<Epilogue, Combine>;
  constexpr bool is_exact = std::is_same_v<typename Out::element_type, int32_t>;
  const auto content = [](size_t own, size_t other) { return own < other ? Content::weights : Content::inputs; };
  constexpr size_t a_bytes = sizeof(typename Left::element_type);
  constexpr size_t b_bytes = sizeof(typename Right::element_type);

  Random& random = arena.random();
  tg::Options options;
  if (!is_exact) options.alpha = random.one_in(12) ? 0 : random.pick({1.0, 0.25});
  if (!combines && !tg::detail::computes_scales<Out>) options.beta = random.pick({0.0, 0.0, 1.0});
  if (random.one_in(5)) options.max_sms = 2 + static_cast<int>(random.below(3)) * 7 + 6;
  const auto [m, wanted_n, k, batches] = sizes;
  const int64_t n = tg::detail::is_interleaved<Right> || combines ? wanted_n + wanted_n % 2 : wanted_n;
  const Left a = A::make(arena, m, k, batches, content(a_bytes, b_bytes));
  const Right b = B::make(arena, k, n, random.one_in(3) ? 1 : batches, content(b_bytes, a_bytes));
  const Out c = C::make(arena, m, combines ? n / 2 : n, batches, options.beta == 0 ? Content::poison : Content::inputs);
  arena.upload();
  return as_reference ? tg::testing::reference(a, b, c, options, Epilogue{})
                      : gemm_if_present<Kernel>(a, b, c, options, Epilogue{});
}

template <class X, class To>
static tg::Status run_quantize(Arena& arena, bool as_reference, Sizes sizes) {
  const auto x = X::make(arena, sizes.m, sizes.n, arena.random().one_in(4) ? 1 : sizes.batches, Content::weights);
  const auto to = To::make(arena, sizes.m, sizes.n, sizes.batches, Content::poison);
  arena.upload();
  if (as_reference) return tg::testing::reference_quantize(x, to);
#ifdef __CUDACC__
  return tg::quantize(x, to);
#else
  return tg::testing::simulate_quantize(x, to);
#endif
}

}  // namespace support
