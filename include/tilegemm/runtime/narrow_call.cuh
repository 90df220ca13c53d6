// Turns a call with narrow or scaled views into one that the rest of the library knows.
#pragma once

#include "tilegemm/method/narrow/byte_method.cuh"
#include "tilegemm/method/narrow/decoding_method.cuh"
#include "tilegemm/method/narrow/quantizing_link.cuh"
#include "tilegemm/runtime/call.cuh"
#include "tilegemm/runtime/check_scaled.hpp"
#include "tilegemm/runtime/narrow_rules.hpp"

namespace tilegemm::detail {

template <class A, class B, bool Exact>
struct MethodRow<NarrowInputs<A, B, Exact>, Math::native>
    : std::conditional<NarrowInputs<A, B, Exact>::are_bytes, ByteMethod, DecodingMethod> {};

template <class A, class B>
  requires Fp8<typename A::Element> && Fp8<typename B::Element>
struct MethodRow<NarrowInputs<A, B, false>, Math::fp8_fast_sum> : std::type_identity<ByteMethod> {};

// Gathered scales need the same passes as gathered values.
template <class V>
constexpr unsigned indexed_as() {
  if constexpr (is_scaled<V>) {
    return V::indexing | (is_gathered<decltype(V::scales)> || is_gathered<decltype(V::zeros)> ? by_gather : 0U);
  } else {
    return indexing_of<V>;
  }
}

// An input, checked and erased. It points to its own scales.
template <class V, bool IsB>
class CodedInput {
  using Half = Coded<typename FormatOf<V, IsB>::type, V::layout, V::structure, indexed_as<V>()>;

 public:
  CodedInput(const V& input, bool may_be_null) {
    if constexpr (is_interleaved<V>) {
      status = erase_half(input.even, may_be_null, view.even, 0);
      if (status.ok()) status = erase_half(input.odd, may_be_null, view.odd, 1);
    } else {
      status = erase_half(input, may_be_null, view, 0);
    }
  }

  CodedInput(const CodedInput&) = delete;
  CodedInput& operator=(const CodedInput&) = delete;

  std::conditional_t<is_interleaved<V>, Interleaved<Half>, Half> view = {};
  ErasedScales scales = {};
  Status status;

 private:
  Status erase_half(const auto& half, bool may_be_null, Half& coded, int index) {
    TILEGEMM_TRY(
        erase_scaled(IsB ? 'B' : 'A', half, may_be_null, coded.erased, scales.scales[index], scales.zeros[index]));
    if (Half::element_type::has_scales) coded.erased.scales = &scales;
    if (IsB) {
      scales.scales[index].transpose();
      scales.zeros[index].transpose();
    }
    return {};
  }
};

// Refuses outputs that overlap scales, and then does what the call would have done.
template <class Action>
struct GuardScales {
  const ErasedScales& scales;
  const Action& action;

  template <class Device>
  void operator()(Plan& plan, const Arguments& arguments, const Kernels<Device>& kernels) const {
    const Fusion* const fusion = arguments.fusion;
    for (int i = 0; plan.status.ok() && i < (fusion != nullptr ? fusion->output_count : 1); ++i)
      plan.status = check_scales_apart(scales, fusion != nullptr ? fusion->outputs[i] : arguments.c);
    if (plan.status.ok()) action(plan, arguments, kernels);
  }
};

template <class Action>
inline constexpr bool runs_product<GuardScales<Action>> = runs_product<Action>;

inline Plan refused(const Status& status) {
  const Plan plan{status};
  log_plan(plan);
  return plan;
}

template <class A, class B, class C>
struct NarrowCall {
  template <class Selector, class Device, bool Planning, class Epilogue, class Action>
  static Plan run(const A& a, const B& b, const C& c, const Options& options, const Epilogue& functor,
                  const Action& action) {
    if constexpr (!check_narrow_inputs<false, A, B, C, Epilogue>()) {
      check_narrow_inputs<true, A, B, C, Epilogue>();
      return {};
    } else {
      const bool may_be_null = Planning || options.alpha == 0 || c.rows() == 0 || c.cols() == 0 || c.batch_count() == 0;
      const CodedInput<A, false> left(a, may_be_null);
      const CodedInput<B, true> right(b, may_be_null);
      const Status status = !left.status.ok()    ? left.status
                            : !right.status.ok() ? right.status
                                                 : check_values(a, b, options);
      if (!status.ok()) return refused(status);
      const GuardScales<Action> inner{right.scales, action};
      return call<Selector, Device, Planning>(left.view, right.view, wrapping(c), options, functor,
                                              GuardScales<GuardScales<Action>>{left.scales, inner});
    }
  }

 private:
  static constexpr bool is_exact = std::is_same_v<ValueOf<C>, int32_t>;

  static auto wrapping(const C& c) {
    if constexpr (is_exact) {
      return View<uint32_t, C::layout, C::structure, C::indexing>(reinterpret_cast<uint32_t*>(c.data()),
                                                                  geometry_of(c));
    } else {
      return c;
    }
  }

  static Status check_values(const A& a, const B& b, const Options& options) {
    if (is_exact && (options.alpha != 1 || (options.beta != 0 && options.beta != 1)))
      return TILEGEMM_REFUSAL(invalid_argument,
                              "alpha is %g and beta %g, but an int32_t C takes alpha 1, and beta 0 or 1", options.alpha,
                              options.beta);
    // The kernels write the byte 1 there.
    constexpr bool has_one = !HasBytes<A> || !HasBytes<B> || (!is_scaled<A> && !is_scaled<B> && !Fp8<ValueOf<A>>);
    if (!has_one && (mask_option_of(a) == unit_diagonal || mask_option_of(b) == unit_diagonal))
      return TILEGEMM_REFUSAL(unsupported,
                              "when both inputs have 8 bits, only plain views of int8_t take unit_diagonal");
    return {};
  }
};

template <class A, class B, HasBytes C>
struct NarrowCall<A, B, C> {
  template <class Selector, class Device, bool Planning, class Epilogue, class Action>
  static Plan run(const A& a, const B& b, const C& c, Options options, const Epilogue& functor, const Action& action) {
    if constexpr (!check_quantized_product<false, A, C>()) {
      check_quantized_product<true, A, C>();
      return {};
    } else {
      using F = typename FormatOf<C>::type;
      QuantizingLink<F, C::layout, computes_scales<C>> link = {};
      if (const Status status = erase_destination(c, Planning, link.values, link.scales); !status.ok())
        return refused(status);
      const double beta = std::exchange(options.beta, 0);
      const auto discarded = discarded_like(c, geometry_of_values(c));
      if constexpr (computes_scales<C> || chain_facts<Epilogue>.combines) {
        if (beta != 0) {
          return refused(
              TILEGEMM_REFUSAL(invalid_argument, "beta is %g, but must be 0 when %s", beta,
                               computes_scales<C> ? "C's scales are computed" : "the epilogue combines pairs"));
        }
      }
      const ErasedScales read = computes_scales<C> ? ErasedScales{} : link.scales;
      const auto finish = [&](const auto& chain) {
        return call<Selector, Device, Planning>(a, b, discarded, options, chain, GuardScales<Action>{read, action});
      };
      if constexpr (computes_scales<C> || chain_facts<Epilogue>.combines) {
        return finish(ChainEpilogue<Epilogue, decltype(link)>{functor, link});
      } else {
        const AddQuantized<F, C::layout> old{device_matrix<const uint8_t>(link.values),
                                             BlockScales<F>::of(&link.scales, {0, static_cast<int>(c.batch_count())}),
                                             static_cast<float>(beta)};
        using Rest = ChainEpilogue<Epilogue, decltype(link)>;
        return finish(ChainEpilogue<AddQuantized<F, C::layout>, Rest>{old, {functor, link}});
      }
    }
  }
};

TILEGEMM_OUTLINE inline Status check_quantizing(const QuantizeJob& job, bool writes_scales, const Options& options) {
  const Geometry& from = job.from.geometry;
  const Geometry& to = job.to.geometry;
  TILEGEMM_TRY(check_geometry(job.from));
  TILEGEMM_TRY(check_options(options));
  if (from.rows != to.rows || from.cols != to.cols) {
    return TILEGEMM_REFUSAL(invalid_argument, "X is %" PRId64 "x%" PRId64 " but C is %" PRId64 "x%" PRId64, from.rows,
                            from.cols, to.rows, to.cols);
  }
  for (const ErasedView* part : {&job.scales.scales[0], &job.scales.zeros[0]}) {
    if (to.side.has_groups() && part->geometry.batch_count > 1)
      return TILEGEMM_REFUSAL(unsupported,
                              "quantize does not read the groups, so they cannot have a batch of scales each");
  }
  if (options.alpha != 1 || options.beta != 0)
    return TILEGEMM_REFUSAL(invalid_argument, "quantize takes no alpha or beta");
  TILEGEMM_TRY(check_input(job.from, {.batch_count = to.batch_count}));
  if (job.to.empty()) return {};
  TILEGEMM_TRY(check_pointer(job.from, false));
  TILEGEMM_TRY(check_apart(job.from, job.to));
  return writes_scales ? check_apart(job.from, job.scales.scales[0]) : Status{};
}

template <class Device, class X, class V>
Status quantize(const X& x, const V& to, const Options& options) {
  using In = ValueOf<X>;
  constexpr bool takes_x = (std::is_same_v<In, float> || Wide16<In>) && X::structure == Structure::dense &&
                           !is_interleaved<X> && !is_gathered<X>;
  static_assert(takes_x,
                "tilegemm: quantize takes a dense view of float, __half or __nv_bfloat16 that is not gathered");
  if constexpr (!check_destination<false, V>()) {
    check_destination<true, V>();
  } else if constexpr (takes_x) {
    QuantizeJob job{erase('X', x),
                    {},
                    {},
                    {{0, static_cast<int>(to.rows())}, {0, static_cast<int>(to.cols())}},
                    {0, static_cast<int>(to.batch_count())}};
    TILEGEMM_TRY(erase_destination(to, false, job.to, job.scales));
    TILEGEMM_TRY(check_quantizing(job, computes_scales<V>, options));
    if (job.to.empty()) return {};
    Device device(options.stream);
    DeviceFacts facts;
    TILEGEMM_TRY(device.open(facts));
    const SmLimit limit = sm_limit(options.max_sms, facts);
    enqueue_quantizing<In, typename FormatOf<V>::type, V::layout, computes_scales<V>>(job, limit, device);
    return device.status();
  }
  return {};
}

}  // namespace tilegemm::detail
