// Roughly how many instructions an epilogue takes for each entry, for the planner to weigh against the product's.
#pragma once

#include "tilegemm/epilogue/links.hpp"

namespace tilegemm::detail {

// From here on, automatic choice has a kernel that overlaps the epilogue with the next tile.
inline constexpr int heavy_arithmetic = 8;

// A reduction, a functor of pairs, and anything of the user's own.
template <class Functor>
inline constexpr int arithmetic_of = 10;

// clang-format off
template <> inline constexpr int arithmetic_of<epilogue::Identity> = 0;
template <> inline constexpr int arithmetic_of<epilogue::Relu>     = 1;
template <> inline constexpr int arithmetic_of<epilogue::Clamp>    = 2;
template <> inline constexpr int arithmetic_of<epilogue::Gelu>     = 20;

template <class T, Axis A, Combination C>   inline constexpr int arithmetic_of<VectorEpilogue<T, A, C>>        = 1;
template <class T, Layout L, Structure S>   inline constexpr int arithmetic_of<AddEpilogue<T, L, S>>           = 1;
template <class Factor>                     inline constexpr int arithmetic_of<ScaleEpilogue<Factor>>          = 2;
template <class Add, class Factor>          inline constexpr int arithmetic_of<ScaledAddEpilogue<Add, Factor>> = 3;
template <class V>                          inline constexpr int arithmetic_of<StoreLink<V>>                   = 8;
// clang-format on

template <class Functor>
inline constexpr int arithmetic_of<TransposedEpilogue<Functor>> = arithmetic_of<Functor>;

template <class First, class Second>
inline constexpr int arithmetic_of<ChainEpilogue<First, Second>> = arithmetic_of<First> + arithmetic_of<Second>;

}  // namespace tilegemm::detail
