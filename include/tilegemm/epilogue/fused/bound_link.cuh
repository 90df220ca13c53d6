// A link as a kernel runs it, bound to its outputs. A warp works along a strip of up to 16 rows: it calls `begin`, then
// `apply` for each chunk, and then `end`. method/fused/sink_params.hpp fills in the members.
#pragma once

#include "tilegemm/epilogue/fused/chunk.cuh"
#include "tilegemm/epilogue/links.hpp"
#include "tilegemm/epilogue/operands.cuh"

namespace tilegemm::detail {

struct Strip {
  Coord corner;  // in the caller's coordinates
  int rows;
  int cols;
};

// What a bound link has unless it says otherwise.
struct LinkDefaults {
  // What a link carries from one chunk of a strip to the next.
  struct Carry {};

  static constexpr bool reads = false;
  static constexpr bool takes_wide_chunks = true;

  static TILEGEMM_DEVICE Carry begin() { return {}; }
  static TILEGEMM_DEVICE void end(const Carry& /*carry*/, const Strip& /*strip*/) {}
  static TILEGEMM_DEVICE void prefetch(const PrefetchShare& /*share*/) {}
};

// A functor of one entry.
template <class Functor, class X>
struct BoundLink : LinkDefaults {
  using Operands = EpilogueOperands<Functor, X>;
  static constexpr bool reads = Operands::has_any;

  // Over-aligned, because a lambda's size may differ between host and device.
  alignas(16) alignas(Functor) Functor functor;

  TILEGEMM_DEVICE void prefetch(const PrefetchShare& share) const { Operands::prefetch(functor, share); }

  template <class Chunk>
  TILEGEMM_DEVICE Chunk apply(Chunk chunk, Carry& /*carry*/, const Strip& /*strip*/) const {
    chunk.for_each([&](int i) { chunk.values[i] = call_epilogue(functor, chunk.values[i], chunk.at(i)); });
    return chunk;
  }
};

template <class V, class X>
struct BoundLink<StoreLink<V>, X> : LinkDefaults {
  static constexpr bool takes_wide_chunks = false;

  DeviceMatrix<ValueOf<V>> matrix;

  template <class Chunk>
  TILEGEMM_DEVICE Chunk apply(const Chunk& chunk, Carry& /*carry*/, const Strip& /*strip*/) const {
    // It is usually kept for a backward pass, and should not push the inputs out of L2.
    store_chunk<V::layout, true>(matrix, chunk);
    return chunk;
  }
};

template <class Functor, bool Combines, class X>
struct BoundLink<PairLink<Functor, Combines>, X> : LinkDefaults {
  alignas(16) alignas(Functor) Functor functor;

  // An entry that a mask drops is a zero to its partner.
  template <bool Whole, int Wide>
  TILEGEMM_DEVICE auto apply(Chunk<X, 2, Whole, Wide> chunk, Carry& /*carry*/, const Strip& /*strip*/) const {
    Chunk<X, 1, Whole, Wide> pairs{
        {chunk.corner.row, chunk.corner.col >> 1, chunk.corner.batch}, chunk.lane, chunk.kept, {}};
    TILEGEMM_UNROLL
    for (int j = 0; j < pairs.count; ++j) {
      if (!chunk.keeps(2 * j) && !chunk.keeps(2 * j + 1)) continue;
      const auto result = call_on_pair<Combines>(functor, chunk.keeps(2 * j) ? chunk.values[2 * j] : X{},
                                                 chunk.keeps(2 * j + 1) ? chunk.values[2 * j + 1] : X{}, pairs.at(j));
      if constexpr (Combines) {
        pairs.values[j] = result;
      } else {
        chunk.values[2 * j] = result.first;
        chunk.values[2 * j + 1] = result.second;
      }
    }
    if constexpr (Combines) {
      return pairs;
    } else {
      return chunk;
    }
  }
};

template <class FirstLink, class SecondLink, class X>
  requires(chain_facts<ChainEpilogue<FirstLink, SecondLink>>.is_fused())
struct BoundLink<ChainEpilogue<FirstLink, SecondLink>, X> {
  using First = BoundLink<FirstLink, X>;
  using Second = BoundLink<SecondLink, X>;

  struct Carry {
    typename First::Carry first;
    typename Second::Carry second;
  };

  static constexpr bool reads = First::reads || Second::reads;
  static constexpr bool takes_wide_chunks = First::takes_wide_chunks && Second::takes_wide_chunks;
  static constexpr int narrowing = chain_facts<FirstLink>.combines ? 2 : 1;

  First first;
  Second second;

  TILEGEMM_DEVICE void prefetch(PrefetchShare share) const {
    first.prefetch(share);
    share.first.col /= narrowing;
    share.cols /= narrowing;
    second.prefetch(share);
  }

  [[nodiscard]] TILEGEMM_DEVICE Carry begin() const { return {first.begin(), second.begin()}; }

  template <class Chunk>
  TILEGEMM_DEVICE auto apply(const Chunk& chunk, Carry& carry, const Strip& strip) const {
    return second.apply(first.apply(chunk, carry.first, strip), carry.second, strip);
  }

  TILEGEMM_DEVICE void end(const Carry& carry, const Strip& strip) const {
    first.end(carry.first, strip);
    second.end(carry.second, strip);
  }
};

}  // namespace tilegemm::detail
