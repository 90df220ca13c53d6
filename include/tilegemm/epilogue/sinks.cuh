// The sink that a signature and the types of its caller's links stand for.
#pragma once

#include "tilegemm/core/signature.hpp"
#include "tilegemm/epilogue/fused/scatter.cuh"
#include "tilegemm/epilogue/fused/sink.cuh"
#include "tilegemm/epilogue/matrix_sink.cuh"
#include "tilegemm/epilogue/sink.hpp"

namespace tilegemm::detail {

// epilogue/fused/quantizing.cuh completes this.
template <Destination C>
struct QuantizingLinks;

template <class Links>
struct ChainOf : std::type_identity<epilogue::Identity> {};
template <class Link>
struct ChainOf<LinkList<Link>> : std::type_identity<Link> {};
template <class First, class Second, class... Rest>
struct ChainOf<LinkList<First, Second, Rest...>>
    : std::type_identity<ChainEpilogue<First, typename ChainOf<LinkList<Second, Rest...>>::type>> {};

template <Destination C>
struct ScatteringLinks {
  using First = AddEpilogue<TypeOf<C.format.element>, C.layout, Structure::dense, C.scatter>;
  using Last = StoreLink<View<TypeOf<C.format.element>, C.layout, Structure::dense, C.scatter>>;
};

// The caller's links, between those that write C if there are any.
template <Destination C, class... Own>
constexpr auto all_links(LinkList<Own...> /*own*/) {
  if constexpr (C.is_quantized() || C.scatter != 0) {
    using Around = std::conditional_t<C.is_quantized(), QuantizingLinks<C>, ScatteringLinks<C>>;
    if constexpr (C.is_added) {
      return LinkList<typename Around::First, Own..., typename Around::Last>{};
    } else {
      return LinkList<Own..., typename Around::Last>{};
    }
  } else {
    return LinkList<Own...>{};
  }
}

template <Signature S, class Links>
using AllLinks = decltype(all_links<S.c>(Links{}));

template <Signature S, class Links>
constexpr auto sink_for() {
  using Scalar = TypeOf<S.scalar()>;
  using Chain = typename ChainOf<std::conditional_t<S.epilogue.links == 0, LinkList<>, AllLinks<S, Links>>>::type;
  if constexpr (S.is_fused) {
    return std::type_identity<
        FusedSink<TypeOf<S.c.stored()>, S.c.stored_layout(), Scalar, S.masked, S.interleaved, Chain>>{};
  } else {
    using Epilogue = std::conditional_t<S.transposes_epilogue, TransposedEpilogue<Chain>, Chain>;
    return std::type_identity<MatrixSink<TypeOf<S.out>, Scalar, S.masked, Epilogue>>{};
  }
}

template <Signature S, class Links>
using SinkOf = typename decltype(sink_for<S, Links>())::type;

}  // namespace tilegemm::detail
