// The list of engines. Each has `fill_defaults` and `check` for policies, a `Kernel` with `traits` for the planner,
// and `launch`.
#pragma once

#include "tilegemm/engine/gemv.cuh"
#include "tilegemm/engine/mma.cuh"
#include "tilegemm/engine/panel.cuh"
#include "tilegemm/engine/simt.cuh"
#include "tilegemm/engine/small_k.cuh"
#include "tilegemm/engine/wgmma/engine.cuh"

namespace tilegemm::detail {

template <Engine E>
struct EngineNamed;

// clang-format off
template <> struct EngineNamed<Engine::simt>    : SimtEngine {};
template <> struct EngineNamed<Engine::mma>     : MmaEngine {};
template <> struct EngineNamed<Engine::wgmma>   : WgmmaEngine {};
template <> struct EngineNamed<Engine::small_k> : SmallKEngine {};
template <> struct EngineNamed<Engine::panel>   : PanelEngine {};
template <> struct EngineNamed<Engine::gemv>    : GemvEngine {};
// clang-format on

}  // namespace tilegemm::detail
