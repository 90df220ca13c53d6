// The list of engines.
#pragma once

#include <concepts>

#include "tilegemm/engine/gemv.hpp"
#include "tilegemm/engine/lean_panel.hpp"
#include "tilegemm/engine/lean_simt.hpp"
#include "tilegemm/engine/mma.hpp"
#include "tilegemm/engine/panel.hpp"
#include "tilegemm/engine/simt.hpp"
#include "tilegemm/engine/small_k.hpp"
#include "tilegemm/engine/wgmma/engine.hpp"

namespace tilegemm::detail {

// An engine completes a policy, judges it, names the kernel that runs it, describes that kernel to the planner, and
// launches it. Each of those steps may assume that the earlier ones have succeeded.
template <class E>
concept IsEngine = requires(Policy policy, Signature signature, KernelSpec spec, const Piece& piece, Device& device) {
  E::fill_defaults(policy, ElementType::f32);
  { E::template check<0>(policy, signature) } -> std::same_as<Flaw>;
  { E::kernel(policy, signature, /*narrows=*/true) } -> std::same_as<KernelSpec>;
  { E::traits(spec, policy) } -> std::same_as<KernelTraits>;
  E::launch(piece, device);
};

// Returns visit(an object of the type of the policy's engine).
template <class Visit>
constexpr auto with_engine(const Policy& policy, const Visit& visit) {
  switch (policy.engine) {
    case Engine::mma:
      return visit(MmaEngine{});
    case Engine::wgmma:
      return visit(WgmmaEngine{});
    case Engine::small_k:
      return visit(SmallKEngine{});
    case Engine::panel:
      return policy.lean ? visit(LeanPanelEngine{}) : visit(PanelEngine{});
    case Engine::gemv:
      return visit(GemvEngine{});
    default:
      return policy.lean ? visit(LeanSimtEngine{}) : visit(SimtEngine{});
  }
}

}  // namespace tilegemm::detail
