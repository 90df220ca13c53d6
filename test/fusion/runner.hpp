// The chains of the recipes, and their binding to a kernel choice.
#pragma once

#include <tilegemm/testing/reference.hpp>

#include "support/runner.hpp"
#include "trial.hpp"

namespace support {

// A user's op with a state of three words. An entry that is missed, counted twice or given a wrong index changes it.
struct Checksum {
  struct State {
    std::uint32_t count;
    std::uint32_t values;
    std::uint32_t places;
  };

  std::uint32_t salt;

  template <class X>
  static TILEGEMM_HOST_DEVICE State identity() {
    return {};
  }

  template <class X>
  [[nodiscard]] TILEGEMM_HOST_DEVICE State lift(X x, int64_t index) const {
    const auto value = static_cast<std::uint32_t>(static_cast<int>(4 * x));
    return {1, value, (value + salt) * static_cast<std::uint32_t>(index + 1)};
  }

  static TILEGEMM_HOST_DEVICE State merge(State a, State b) {
    return {a.count + b.count, a.values + b.values, a.places + b.places};
  }

  static TILEGEMM_HOST_DEVICE int64_t finish(State state) {
    return (int64_t{state.count} << 40) + (int64_t{state.values} << 16) + state.places;
  }
};

struct Rotate {
  template <class X>
  TILEGEMM_HOST_DEVICE tg::Pair<X> operator()(X x0, X x1, tg::Coord at) const {
    return {x0 - 2 * x1 + static_cast<X>(Probe::bias(at)), x1 + x0};
  }
};

struct Gate {
  template <class X>
  TILEGEMM_HOST_DEVICE X operator()(X x0, X x1, tg::Coord at) const {
    return (x0 < 0 ? x1 : 3 * x0) + static_cast<X>(Probe::bias(at));
  }
};

template <Recipe R, class In, class Out, Form F>
struct FusedViews {
  // Calls `use` with gemm's arguments.
  static auto pass(const FusedProduct& p, const auto& use) {
    namespace ep = tg::epilogue;
    constexpr tg::Layout b_layout = layout_of(F, 1);
    const auto a = p.a.view<const In, layout_of(F, 0), structure_of(F, 0)>();
    const auto b = p.b.view<const In, b_layout, structure_of(F, 1)>();
    const auto c = p.c.view<Out, layout_of(F, 2), structure_of(F, 2)>();
    const auto bias = ep::col_bias(p.bias.data<const In>());
    const auto save = ep::store(p.saved.view<In, layout_of(F, 2)>());
    const auto rows = [&](auto op) { return ep::reduce_rows(op, p.of_rows.data<int64_t>(), p.of_rows.stride); };
    const auto cols = [&](auto op) { return ep::reduce_cols(op, p.of_cols.data<int64_t>(), p.of_cols.stride); };
    const auto all = [&](auto op) { return ep::reduce_all(op, p.of_all.data<int64_t>(), p.of_all.stride); };
    if constexpr (R == Recipe::reductions) {
      const auto largest = ep::reduce_cols(ep::Max{}, p.of_cols.data<double>(), p.of_cols.stride);
      return use(a, b, c, p.options, ep::chain(bias, rows(ep::ArgMin{}), save, largest, ep::Relu{}, all(Checksum{5})));
    } else if constexpr (R == Recipe::discarding) {
      return use(a, b, masked_like(c, tg::discard(c.rows(), c.cols()).batched(c.batch_count(), 0)), p.options,
                 ep::chain(rows(Checksum{7}), cols(Checksum{9}), all(ep::ArgMax{})));
    } else if constexpr (R == Recipe::nearest) {
      return use(a, b, masked_like(c, tg::discard(c.rows(), c.cols()).batched(c.batch_count(), 0)), p.options,
                 ep::chain(bias, rows(ep::ArgMin{})));
    } else {
      const auto both = tg::interleaved(b, p.odd.view<const In, b_layout>());
      if constexpr (R == Recipe::rotating) {
        return use(a, both, c, p.options, ep::chain(ep::map_pairs(Rotate{}), bias, rows(Checksum{3})));
      } else {
        return use(a, both, c, p.options,
                   ep::chain(save, ep::combine_pairs(Gate{}), bias, cols(ep::ArgMax{}), all(Checksum{1})));
      }
    }
  }

 private:
  template <class C>
  static auto masked_like(const C& /*c*/, const auto& view) {
    if constexpr (C::structure == tg::Structure::lower) {
      return view.lower();
    } else if constexpr (C::structure == tg::Structure::upper) {
      return view.upper();
    } else {
      return view;
    }
  }
};

// Kernel is a Policy, or a Math for automatic choice.
template <auto Kernel, Recipe R, class In, Form F, class Out = In>
static FusedRunner fused_runner() {
  using V = FusedViews<R, In, Out, F>;
  constexpr tg::Policy policy = policy_of<Kernel, In>();
  return {{blank_product(element_of<In>, element_of<Out>, F, policy.math), F,
           std::is_same_v<decltype(Kernel), tg::Math>, policy},
          R,
          [](const FusedProduct& p) { return V::pass(p, [](const auto&... all) { return gemm<Kernel>(all...); }); },
          [](const FusedProduct& p) { return V::pass(p, [](const auto&... all) { return plan<Kernel>(all...); }); },
          [](const FusedProduct& p) {
            return V::pass(p, [](const auto&... all) { return tg::testing::reference(all...); });
          }};
}

}  // namespace support
