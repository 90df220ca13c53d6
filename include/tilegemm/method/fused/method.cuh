// A fused call runs any other method inside this one, which adds the passes before and after it.
#pragma once

#include "tilegemm/engine/params.hpp"
#include "tilegemm/epilogue/fused/scatter.cuh"
#include "tilegemm/method/fused/binder.hpp"
#include "tilegemm/method/fused/finish.cuh"
#include "tilegemm/method/fused/join.cuh"
#include "tilegemm/method/fused/merge.cuh"

namespace tilegemm::detail {

// The epilogue in a fused call's signature, for a C with elements of type Stored and layout L.
template <class Chain, class Stored, Layout L>
struct FusedEpilogue {
  Chain chain;
};

template <class Chain, class Stored, Layout L>
inline constexpr int arithmetic_of<FusedEpilogue<Chain, Stored, L>> = arithmetic_of<Chain>;

template <class Epilogue>
inline constexpr bool is_fused_epilogue = false;

template <class Chain, class Stored, Layout L>
inline constexpr bool is_fused_epilogue<FusedEpilogue<Chain, Stored, L>> = true;

template <class Sig, class Chain, class Stored, Layout L>
struct SinkMaker<Sig, FusedEpilogue<Chain, Stored, L>> {
  using X = ScalarOf<typename Sig::In>;
  using Sink = FusedSink<Stored, L, X, Sig::masked, Sig::interleaved, Chain>;

  static Sink make(const Piece& piece, const FusedEpilogue<Chain, Stored, L>& epilogue) {
    const Request& request = piece.decision.request;
    PieceBinder binder(piece);
    return {{request.shape.m, request.shape.n, request.shape.c},
            factor_as<X>(piece.alpha),
            factor_as<X>(piece.beta),
            piece.batches.first,
            piece.product.fusion->is_reversed() && !joins_b(piece.candidate, request),
            partial_sums_of<X>(piece),
            Sink::Links::bind(epilogue.chain, binder),
            Sink::has_c ? device_matrix<Stored>(binder.next_output()) : DeviceMatrix<Stored>{}};
  }
};

// All that an empty product does: its reductions' results are the finished identity.
template <class X, class Chain, class Device>
void enqueue_empty_reductions(const Chain& chain, const Product& product, SmLimit limit, Device& device) {
  Binder binder(product, product.shape());
  BoundLink<Chain, X>::bind(chain, binder).for_each_reduction([&](const auto& reduction) {
    enqueue_merging(reduction, limit, device);
  });
}

// A matrix like C, of sums, in the piece's batches. Only this window of it exists.
inline ErasedView window_in_scratch(const Piece& piece, ScratchPart part, const Window& window) {
  const auto& [rows, cols] = window;
  const int64_t ld = raw_sums_ld(cols.count);
  const int bytes = piece.product.scalar_bytes;
  const bool is_shared = cuts_c(piece.product.cut);
  return {'C',
          reinterpret_cast<uintptr_t>(piece.at(part)) - (rows.first * ld + cols.first) * bytes,
          bytes,
          Layout::row_major,
          piece.c.structure,
          {piece.c.geometry.rows, piece.c.geometry.cols, ld, is_shared ? 1 : piece.batches.count,
           is_shared ? 0 : rows.count * ld}};
}

template <class Inner>
class FusedMethod {
  // The product alone, whose C takes the sums as they are.
  template <class Sig>
  using Bare = typename Sig::template WithEpilogue<epilogue::Identity>;

 public:
  template <Engine E, class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& policy) {
    return Inner::template traits<E, Tile, Bare<Sig>>(policy);
  }

  template <Engine E, class Tile, class Sig, bool MayPack, bool MaySplit, class Device>
  static void enqueue(Piece piece, const typename Sig::Epilogue& epilogue, Device& device) {
    constexpr KernelTraits kernel = traits<E, Tile, Sig>({.block = {Tile::m, Tile::n, Tile::k}});
    constexpr bool reads_halves = Sig::interleaved && Sig::b_major == Major::k && kernel.reads_interleaved;
    using Fused = typename Sig::template WithEpilogue<typename Sig::Epilogue, reads_halves>;
    if constexpr (Sig::interleaved) find_b<arch::Word<sizeof(typename Sig::In)>>(piece, reads_halves, device);
    const SinkFor<Fused> sink = sink_of<Fused>(piece, epilogue);
    sink.links.for_each_reduction([&](const auto& reduction) { enqueue_clearing(reduction, piece.limit(), device); });
    if constexpr (kernel.makes_strips()) {
      Inner::template enqueue<E, Tile, Fused, MayPack, MaySplit>(piece, epilogue, device);
    } else {
      Piece bare = piece;
      bare.alpha = 1;
      bare.beta = 0;
      bare.c = window_in_scratch(piece, raw_sums, piece.window);
      Inner::template enqueue<E, Tile, Bare<Sig>, MayPack, MaySplit>(bare, {}, device);
      using Kernel = FinishKernel<SinkFor<Fused>, Sig::cut>;
      ErasedView sums = bare.c;
      sums.keep_batches({-piece.batches.first, piece.batches.count});
      const typename Kernel::Params params{device_matrix<const typename Sig::Out>(sums), piece.window,
                                           piece.batches.count, piece.group_table(), sink};
      device.template launch<Kernel>(
          piece.limit().grid_for(ceil_div<int64_t>(params.chunks(), Kernel::threads / warp_size)), params);
    }
    sink.links.for_each_reduction([&](const auto& reduction) { enqueue_merging(reduction, piece.limit(), device); });
    for_each_link(epilogue.chain, [&](const auto& link) {
      if constexpr (requires { link.enqueue_afterwards(piece, device); }) link.enqueue_afterwards(piece, device);
    });
  }

 private:
  // Points the piece at an interleaved B's lines, joining them first if need be.
  template <class T, class Device>
  static TILEGEMM_OUTLINE void find_b(Piece& piece, bool as_halves, Device& device) {
    const Request& request = piece.decision.request;
    if (request.shape.k == 0) return;
    const Fusion& fusion = *piece.product.fusion;
    ErasedView halves[2] = {fusion.halves[0], fusion.halves[1]};
    for (ErasedView& half : halves) {
      half.keep_batches(piece.batches);
      half.keep_rows({piece.window.cols.first / 2, piece.window.cols.count / 2});
    }
    PieceInput& b = piece.b;
    if (as_halves) b.first_line /= 2;
    if (!joins_b(piece.candidate, request)) {
      b.source = halves[fusion.is_reversed() ? 1 : 0];
      b.gap = fusion.gap_bytes() / bytes_of<T>;
      return;
    }

    b.source = copy_at(piece.at(b_joined), joined_copy(request, piece.window.cols.count), b.source, {});
    if (b.first_use) {
      using Kernel = JoinKernel<T>;
      ErasedView to = b.source.unpacked();
      if (to.major() == Major::line) to.transpose();
      const typename Kernel::Params params{{device_matrix<const T>(halves[0]), device_matrix<const T>(halves[1])},
                                           device_matrix<T>(to),
                                           static_cast<int>(to.geometry.batch_count),
                                           b.source.major() == Major::k};
      device.template launch<Kernel>(piece.limit().grid_for(ceil_div<int64_t>(params.vectors(), Kernel::threads)),
                                     params);
    }
    if (!as_halves) return;
    Geometry& even = b.source.geometry;
    b.gap = even.ld;
    even.ld *= 2;
    even.rows /= 2;
  }
};

}  // namespace tilegemm::detail
