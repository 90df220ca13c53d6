// Header-only paths, which bind a kernel choice to typed views. They run on the GPU, or in the simulator under a host
// compiler.
#pragma once

#include <tuple>

#ifndef __CUDACC__
#include <tilegemm/testing/scaled_reference.hpp>
#endif

#include "launch.hpp"
#include "planning.hpp"
#include "trial.hpp"

namespace support {

using bf16 = __nv_bfloat16;
using f16 = __half;
using enum tg::Engine;
using enum tg::Math;

template <auto Kernel, class... Arguments>
static tg::Status gemm(const Arguments&... arguments) {
#ifdef __CUDACC__
  return tg::gemm<Kernel>(arguments...);
#else
  return tg::testing::simulate<Kernel>(arguments...);
#endif
}

template <auto Kernel, class... Arguments>
static tg::Plan plan(const Arguments&... arguments) {
#ifdef __CUDACC__
  return tg::plan<Kernel>(arguments...);
#else
  if constexpr (std::is_same_v<decltype(Kernel), tg::Math>) {
    return tg::detail::call<tg::detail::Automatic<Kernel>, tg::detail::Simulator, tg::detail::Purpose::plan>(
        arguments...);
  } else {
    return tg::detail::call<tg::detail::Explicit<Kernel>, tg::detail::Simulator, tg::detail::Purpose::plan>(
        arguments...);
  }
#endif
}

#ifdef __CUDACC__
using AutomaticPlace = tg::detail::UsualPlace;
#else
using AutomaticPlace = Place;
#endif

template <auto Kernel, class... Arguments>
static tg::Status gemm_as([[maybe_unused]] const tg::detail::Candidate& option, const Arguments&... arguments) {
  using namespace tg::detail;
  // The runtime library keeps its options to itself.
  if constexpr (std::is_same_v<decltype(Kernel), tg::Math> && std::is_same_v<AutomaticPlace, Place>) {
    return call<Automatic<Kernel>, Place, Purpose::run>(arguments..., forcing(option)).status;
  } else {
    return gemm<Kernel>(arguments...);
  }
}

constexpr tg::Math math_of(tg::Math math) { return math; }
constexpr tg::Math math_of(const tg::Policy& policy) { return policy.math; }

template <class In, class Out, Form F>
struct Views {
  static auto a(const Product& p) { return p.a.view<const In, layout_of(F, 0), structure_of(F, 0)>(); }
  static auto b(const Product& p) { return p.b.view<const In, layout_of(F, 1), structure_of(F, 1)>(); }
  static auto c(const Product& p) { return p.c.view<Out, layout_of(F, 2), structure_of(F, 2)>(); }

  static auto epilogue(const Product& p) {
    if constexpr (is_probed(F)) {
      return p.probe;
    } else if constexpr (has_gelu(F)) {
      const Matrix& bias = p.links[0].matrix;
      return tg::epilogue::chain(tg::epilogue::col_bias(bias.data<const Out>(), bias.batch_stride()),
                                 tg::epilogue::GeluTanh{});
    } else if constexpr (has_residual(F)) {
      return tg::epilogue::add(p.links[0].matrix.view<const Out, layout_of(F, 2)>());
    } else {
      return tg::epilogue::Identity{};
    }
  }

  auto operator()(const Product& p) const { return std::tuple(a(p), b(p), c(p), p.options, epilogue(p)); }
};

// Prepares the input at an odd address, in memory full of NaN.
template <class V, tg::Math M>
static Buffer prepare_input(Product& p, bool of_a) {
  using namespace tg::detail;
  const auto prepare = [&](tg::Operand operand, Matrix& matrix, const auto& view) {
    const int64_t bytes = prepared_bytes<M, AutomaticPlace>(operand, view);
    Buffer memory = allocate(bytes + 1, 0xFF);
    const auto [status, prepared] = tg::detail::prepare<M, AutomaticPlace>(
        operand, view, {static_cast<char*>(memory.get()) + 1, bytes}, p.options.stream);
    if (!status.ok()) throw std::runtime_error(status.message());
    matrix.planes = geometry_of(prepared).planes;
    return memory;
  };
  return of_a ? prepare(tg::Operand::a, p.a, V::a(p)) : prepare(tg::Operand::b, p.b, V::b(p));
}

// Kernel is a Policy, or a Math for automatic choice. arguments(product) is a tuple of gemm's.
template <auto Kernel, class Arguments>
static Runner header_only(const Product& blank, Arguments arguments) {
  Runner path = path_for(Kernel, blank);
  path.is_header_only = true;
  path.run = [=](const Product& p) {
    return std::apply([](const auto&... all) { return gemm<Kernel>(all...); }, arguments(p));
  };
  path.plan = [=](const Product& p) {
    return std::apply([](const auto&... all) { return plan<Kernel>(all...); }, arguments(p));
  };
  path.run_as = [=](const Product& p, const tg::detail::Candidate& option) {
    return std::apply([&](const auto&... all) { return gemm_as<Kernel>(option, all...); }, arguments(p));
  };
#ifndef __CUDACC__
  path.define = [=](const Product& p) {
    return std::apply([](const auto&... all) { return tg::testing::reference(all...); }, arguments(p));
  };
#endif
  return path;
}

// A view with the matrix's index.
auto gathered(const Matrix& matrix, const auto& view) {
  const void* const picks = matrix.picks.data;
  return matrix.picks.bytes == 4 ? view.gathered(static_cast<const std::int32_t*>(picks), matrix.picked)
                                 : view.gathered(static_cast<const int64_t*>(picks), matrix.picked);
}

// The same for a plain product.
template <auto Kernel, class In, Form F, class Out = In>
static Runner runner() {
  using V = Views<In, Out, F>;
  Runner path = header_only<Kernel>(blank_product(element_of<In>, element_of<Out>, F, native), V{});
  path.form = F;
  if constexpr (math_of(Kernel) == emulated) path.prepare = prepare_input<V, emulated>;
  return path;
}

}  // namespace support
