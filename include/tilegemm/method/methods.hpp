// The list of methods: which one serves each element type under each kind of math.
#pragma once

#include "tilegemm/method/math_rule.hpp"
#include "tilegemm/method/modular/method.hpp"
#include "tilegemm/method/narrow/byte_method.hpp"
#include "tilegemm/method/narrow/decoding_method.hpp"
#include "tilegemm/method/narrow/widening_method.hpp"
#include "tilegemm/method/split_half/method.hpp"

namespace tilegemm::detail {

// A method is a way to compute a product on some engines. Like an engine, it completes, judges and describes a policy.
// It also adds its entries to automatic choice's table, and lists every kernel that its model's `enqueue` may launch
// for a candidate. One with planes names the kernel that makes them: `planes_kernel(masked)`.
// One that has a member `splits_in_registers` takes that field of a policy.
template <class M>
concept IsMethod =
    requires(Table table, Policy policy, Signature signature, KernelSpec spec, KernelList list, Candidate candidate) {
      MethodModel{M::model};
      M::add_entries(table, signature, Math::native);
      { M::with_defaults(policy, signature) } -> std::same_as<Policy>;
      { M::template check<0>(policy, signature) } -> std::same_as<Flaw>;
      { M::kernel(policy, signature, /*narrows=*/true) } -> std::same_as<KernelSpec>;
      { M::traits(spec, policy) } -> std::same_as<KernelTraits>;
      M::list_kernels(list, candidate, Needs{});
    };

// Returns visit(an object of the method's type), for a math that passes check_math.
template <class Visit>
constexpr auto with_method(const Signature& s, Math math, const Visit& visit) {
  if (is_narrow(s.a.element) && is_narrow(s.b.element))
    return s.a.packed() == s.b.packed() ? visit(ByteMethod{}) : visit(WideningMethod{});
  if (is_narrow(s.a.element) || is_narrow(s.b.element)) return visit(DecodingMethod{});
  if (math != Math::emulated) return visit(PlainMethod{});
  if (s.a.element == ElementType::f32) return visit(SplitHalfMethod{});
  if (s.a.element == ElementType::f64) return visit(ModularMethod<double>{});
  if (s.a.element == ElementType::c32) return visit(ModularMethod<Complex<float>>{});
  return visit(ModularMethod<Complex<double>>{});
}

}  // namespace tilegemm::detail
