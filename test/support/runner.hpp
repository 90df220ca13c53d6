// Binds a kernel choice to the compile-time form of its views. Runs on the GPU, or in the simulator under a host
// compiler.
#pragma once

#include "launch.hpp"
#include "registry.hpp"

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

#ifdef TILEGEMM_RUNTIME
inline constexpr bool kernels_are_in_file = false;
#else
inline constexpr bool kernels_are_in_file = true;
#endif

template <auto Kernel, class... Arguments>
static tg::Status gemm_as([[maybe_unused]] const tg::detail::Candidate& option, const Arguments&... arguments) {
  using namespace tg::detail;
  // The runtime library keeps its options to itself.
  if constexpr (std::is_same_v<decltype(Kernel), tg::Math> && kernels_are_in_file) {
    const auto force = [&](tg::Plan& plan, const tg::detail::Arguments& erased, const Program& program,
                           tg::detail::Device& device) {
      const tg::detail::Product product = product_of(erased, program.signature);
      TILEGEMM_TRY(plan_among(only(option), plan, product, erased.options, device));
      return run_plan(plan, product, erased.options.workspace, device);
    };
    return call<Automatic<Kernel>, Place, Purpose::run>(arguments..., force).status;
  } else {
    return gemm<Kernel>(arguments...);
  }
}

template <auto Kernel, class In>
constexpr tg::Policy policy_of() {
  if constexpr (std::is_same_v<decltype(Kernel), tg::Math>) {
    return {.math = Kernel};
  } else {
    constexpr tg::detail::Signature signature{{tg::detail::element_type_of<In>}, {tg::detail::element_type_of<In>}};
    return with_method(signature, Kernel.math, [&](auto method) { return method.with_defaults(Kernel, signature); });
  }
}

template <class In, class Out, Form F>
struct Views {
  static auto a(const Product& p) { return p.a.view<const In, layout_of(F, 0), structure_of(F, 0)>(); }
  static auto b(const Product& p) { return p.b.view<const In, layout_of(F, 1), structure_of(F, 1)>(); }
  static auto c(const Product& p) { return p.c.view<Out, layout_of(F, 2), structure_of(F, 2)>(); }

  static auto epilogue(const Product& p) {
    if constexpr (is_probed(F)) {
      return p.probe;
    } else if constexpr (is_fused(F)) {
      return tg::epilogue::chain(tg::epilogue::col_bias(p.bias.data<const Out>()), tg::epilogue::GeluTanh{});
    } else if constexpr (has_residual(F)) {
      return tg::epilogue::add(p.residual.view<const Out, layout_of(F, 2)>());
    } else {
      return tg::epilogue::Identity{};
    }
  }
};

// At an odd address, in memory full of NaN.
template <class V, tg::Math M>
static auto preparer() -> Buffer (*)(Product&, bool) {
#ifdef __CUDACC__
  if constexpr (M == emulated) {
    return [](Product& p, bool of_a) {
      const auto prepare = [&](tg::Operand operand, Matrix& matrix, const auto& view) {
        const size_t bytes = tg::prepared_bytes<M>(operand, view);
        Buffer memory = allocate(static_cast<int64_t>(bytes) + 1, 0xFF);
        const auto [status, prepared] =
            tg::prepare<M>(operand, view, {static_cast<char*>(memory.get()) + 1, bytes}, p.options.stream);
        if (!status.ok()) throw std::runtime_error(status.message());
        matrix.planes = geometry_of(prepared).planes;
        return memory;
      };
      return of_a ? prepare(tg::Operand::a, p.a, V::a(p)) : prepare(tg::Operand::b, p.b, V::b(p));
    };
  }
#endif
  return nullptr;
}

// Kernel is a Policy, or a Math for automatic choice.
template <auto Kernel, class In, Form F, class Out = In>
static Runner runner() {
  using V = Views<In, Out, F>;
  constexpr tg::Policy policy = policy_of<Kernel, In>();
  return {blank_product(element_of<In>, element_of<Out>, F, policy.math),
          F,
          std::is_same_v<decltype(Kernel), tg::Math>,
          policy,
          [](const Product& p) { return gemm<Kernel>(V::a(p), V::b(p), V::c(p), p.options, V::epilogue(p)); },
          [](const Product& p) { return plan<Kernel>(V::a(p), V::b(p), V::c(p), p.options, V::epilogue(p)); },
          [](const Product& p, const tg::detail::Candidate& option) {
            return gemm_as<Kernel>(option, V::a(p), V::b(p), V::c(p), p.options, V::epilogue(p));
          },
          preparer<V, policy.math>()};
}

}  // namespace support
