// The typed end of each public function: it reports a broken rule at compile time, erases the call, and hands it to a
// backend.
#pragma once

#include "tilegemm/algorithm/entry_change.hpp"
#include "tilegemm/backend/erase.hpp"
#include "tilegemm/core/function_ref.hpp"
#include "tilegemm/core/listed_product.hpp"
#include "tilegemm/core/selection.hpp"
#include "tilegemm/plan/plan.hpp"
#include "tilegemm/runtime/check_triangular.hpp"
#include "tilegemm/runtime/rules.hpp"

namespace tilegemm {

template <class V>
struct Prepared {
  Status status;
  V view;  // the one that was given, which after a success also knows of its planes
};

}  // namespace tilegemm

namespace tilegemm::detail {

// There is a backend for each kind of device that runs the kernels of the caller's own file, and one for the runtime
// library.
template <class Place>
struct Backend;

enum class Purpose { run, plan, tune };

// narrow.cuh completes this.
template <class Call>
struct NarrowSupport;

template <class Call>
inline constexpr bool has_narrow_header = requires { sizeof(NarrowSupport<Call>); };

template <class Scalar>
inline constexpr bool can_be_seen = requires { typename SeenAs<Scalar>::type; };

template <bool Report, class A, class B, class C, class Epilogue>
constexpr bool check_types() {
  constexpr CallSpec spec = call_spec<A, B, C, Epilogue>;
  using Scalar = TypeOf<scalar_of(spec.a.element())>;
  // clang-format off
  TILEGEMM_TYPE_RULE((!(spec.has_narrow_input() || spec.quantizes()) || has_narrow_header<A>),
                     "elements of 8 or 4 bits need <tilegemm/narrow.cuh>")
  TILEGEMM_TYPE_RULE(((spec.epilogue.links == 0 && !spec.is_fused()) || can_be_seen<Scalar>),
                     "with complex elements an epilogue, or a factor on the device, needs <tilegemm/complex.cuh>")
  if constexpr (spec.epilogue.reductions == 0) return true; else
  return LinkRules<Epilogue, Seen<Scalar>>::template check<Report>();
  // clang-format on
}

template <class Selector, class Place, Purpose P, class A, class B, class C, class Epilogue, class... Action>
Plan call(const A& a, const B& b, const C& c, const Options& options, const Epilogue& functor,
          const Action&... action) {
  using Links = typename LinksOf<Epilogue>::type;
  constexpr CallSpec spec = call_spec<A, B, C, Epilogue>;
  if constexpr (constexpr int rule = check_product<0>(spec, link_specs<Links>, Selector::value.policy.math).rule;
                rule != 0) {
    static_cast<void>(&check_product<rule>);
    return {};
  } else if constexpr (!check_types<false, A, B, C, Epilogue>()) {
    check_types<true, A, B, C, Epilogue>();
    return {};
  } else {
    using X = Seen<std::conditional_t<spec.epilogue.reductions == 0, float, TypeOf<scalar_of(spec.a.element())>>>;
    return with_call<X>(a, b, c, options, functor, [&](Call& erased) {
      erased.planning = P == Purpose::plan;
      return Backend<Place>::template multiply<Selector, call_spec<A, B, C, Epilogue>, Links, P>(erased, action...);
    });
  }
}

// With Masked, a file holds for it the kernels of a masked product of the same views, and no others.
template <InPlace Operation, Math M, class Place, bool Masked = false, class A, class B>
Status in_place(const A& a, const B& b, const Options& options) {
  if constexpr (constexpr int rule = check_in_place<0>(spec_of<A>, spec_of<B>, M).rule; rule != 0) {
    static_cast<void>(&check_in_place<rule>);
    return {};
  } else {
    return Backend<Place>::template in_place<Operation, M, spec_of<A>, spec_of<B>, Masked>(
        {erase('A', a), erase('B', b), options});
  }
}

template <Math M, class Place, class A, class B>
Plan plan_in_place(const A& a, const B& b, const Options& options) {
  if constexpr (constexpr int rule = check_in_place<0>(spec_of<A>, spec_of<B>, M).rule; rule != 0) {
    static_cast<void>(&check_in_place<rule>);
    return {};
  } else {
    return Backend<Place>::template plan_in_place<M, spec_of<A>, spec_of<B>>({erase('A', a), erase('B', b), options});
  }
}

template <class Place, class X, class V>
Status quantize(const X& x, const V& to, const Options& options) {
  if constexpr (constexpr int rule = check_quantizing<0>(spec_of<X>, spec_of<V>).rule; rule != 0) {
    static_cast<void>(&check_quantizing<rule>);
    return {};
  } else {
    return Backend<Place>::template quantize<spec_of<X>, spec_of<V>>(erase('X', x), erase_matrix('C', to), options);
  }
}

template <Math M, class Place, class V>
int64_t prepared_bytes(Operand operand, const V& view) {
  if constexpr (constexpr int rule = check_preparing<0>(spec_of<V>, M).rule; rule != 0) {
    static_cast<void>(&check_preparing<rule>);
    return 0;
  } else {
    return Backend<Place>::template prepared_bytes<M, spec_of<V>>(erase(operand == Operand::a ? 'A' : 'B', view));
  }
}

template <Math M, class Place, class V>
Prepared<V> prepare(Operand operand, const V& view, const Workspace& memory, cudaStream_t stream) {
  if constexpr (constexpr int rule = check_preparing<0>(spec_of<V>, M).rule; rule != 0) {
    static_cast<void>(&check_preparing<rule>);
    return {{}, view};
  } else {
    Geometry geometry = geometry_of(view);
    geometry.planes = {};
    const Status status = Backend<Place>::template prepare<M, spec_of<V>>(
        erase(operand == Operand::a ? 'A' : 'B', view), memory, stream, geometry.planes);
    return {status, {view.data(), geometry}};
  }
}

}  // namespace tilegemm::detail
