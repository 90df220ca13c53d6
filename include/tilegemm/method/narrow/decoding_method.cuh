// Narrow weights, on either side, beside 16-bit activations.
#pragma once

#include "tilegemm/method/narrow/decoding_loader.cuh"
#include "tilegemm/method/narrow/decoding_tile.hpp"
#include "tilegemm/method/narrow/few_rows.cuh"
#include "tilegemm/method/narrow/scales_of.hpp"
#include "tilegemm/method/plain/method.cuh"

#ifdef __CUDACC__
#include "tilegemm/method/narrow/decoding_wgmma.cuh"
#endif

namespace tilegemm::detail {

template <class Tile, class F>
class DecodingWgmmaProduct;

template <class In>
struct Sides {
  static constexpr bool weights_are_b = sizeof(typename In::B) == 1;
  using Weights = std::conditional_t<weights_are_b, typename In::B, typename In::A>;
  using Activation = typename std::conditional_t<weights_are_b, typename In::A, typename In::B>::Element;

  // Between a policy and the same with the weights' lines for its rows.
  static constexpr Policy turned(const Policy& policy) { return weights_are_b ? transposed(policy) : policy; }

  // For the kernels that take both inputs k-major. Only B may be interleaved.
  static ScaledEntries<Weights, Major::k> weights_of(const Piece& piece, bool interleaves) {
    return ScaledEntries<Weights, Major::k>::of(piece, weights_are_b ? Operand::b : Operand::a,
                                                interleaves && weights_are_b);
  }

  static Entries<Activation, Major::k> activations_of(const Piece& piece, bool interleaves) {
    return entries_of<Activation, Major::k>(weights_are_b ? piece.a : piece.b, interleaves && !weights_are_b);
  }
};

// The simt and mma engines, whose loaders decode.
template <Engine E>
struct DecodingEngine {
  template <class In>
  static constexpr void fill_defaults(Policy& p) {
    EngineNamed<E>::template fill_defaults<typename Sides<In>::Activation, Math::native>(p);
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    using T = typename Sides<typename Sig::In>::Activation;
    // clang-format off
    TILEGEMM_RULE(E == Engine::simt || E == Engine::mma, "narrow weights run on the simt, mma, wgmma and gemv engines")
    TILEGEMM_RULE((P.block.m | P.block.n | P.block.k) % 8 == 0, "for narrow weights block.m, block.n and block.k are multiples of 8")
    return EngineNamed<E>::template check<Report, P, Signature<T, T, Sig::a_major, Sig::b_major, Sig::masked, void>>();
    // clang-format on
  }

  template <class Sig, class F, Major M, class T = typename Sides<typename Sig::In>::Activation>
  using Input =
      std::conditional_t<sizeof(F) == 1, DecodedOperand<F, T, M, Sig::masked>, GlobalOperand<T, M, Sig::masked>>;

  template <class Tile, class Sig, class A = Input<Sig, typename Sig::In::A, Sig::a_major>,
            class B = Input<Sig, typename Sig::In::B, Sig::b_major>>
  using Kernel = MultistageKernel<
      Tile,
      DecodedProduct<typename EngineNamed<E>::template Product<Tile, A, B>, Sides<typename Sig::In>::weights_are_b>,
      SchedulerFor<Sig>, A, B, SinkFor<Sig>>;

  template <class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& /*policy*/) {
    KernelTraits traits = Kernel<Tile, Sig>::traits;
    traits.moves_elements = true;
    traits.reads_interleaved = false;
    return traits;
  }

  template <class Tile, class Sig, class Device>
  static void launch(const Piece& piece, const SinkFor<Sig>& sink, Device& device) {
    using In = typename Sig::In;
    device.template launch<Kernel<Tile, Sig>>(
        piece.product_grid(),
        {scheduler_of<Sig>(piece), input<Sig, typename In::A, Sig::a_major>(piece, Operand::a),
         input<Sig, typename In::B, Sig::b_major>(piece, Operand::b), cluster_depth(piece.candidate.policy), sink});
  }

 private:
  template <class Sig, class F, Major M>
  static Input<Sig, F, M> input(const Piece& piece, Operand side) {
    const PieceInput& from = side == Operand::a ? piece.a : piece.b;
    if constexpr (sizeof(F) == 1) {
      return {operand_of<uint8_t>(from), scales_of<F>(piece, side)};
    } else {
      return {operand_of<typename F::Element>(from)};
    }
  }
};

template <>
struct DecodingEngine<Engine::wgmma> {
  template <class In>
  static constexpr void fill_defaults(Policy& policy) {
    Policy p = Sides<In>::turned(policy);
    fill(p.block, {128, 128, 128});
    fill(p.threads.m, min(p.block.m, 128) / 2);
    fill(p.threads.n, 4);
    const int staging = p.threads.m * p.threads.n / warp_size * output_box_bytes;
    const int stage = p.block.m * swizzle_bytes + p.block.n * p.block.k * 2;
    fill(p.stages, clamp((max_shared_bytes - 2048 - staging) / stage, 2, 8));
    policy = Sides<In>::turned(p);
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    using S = Sides<typename Sig::In>;
    constexpr Policy p = S::turned(P);
    // clang-format off
    TILEGEMM_RULE(!Sig::masked && !P.ping_pong, "on wgmma narrow weights take dense views, and no ping_pong")
    TILEGEMM_RULE(p.block.n >= 8 && 128 % p.block.n == 0 && p.threads.n == 4 &&
                      (p.block.m == 2 * p.threads.m || p.block.m == 4 * p.threads.m),
                  "on wgmma a block has 8, 16, 32, 64 or 128 lines of activations, and 64 or 128 of weights for each "
                  "warpgroup; the warpgroups lie along the weights' lines, 32 threads each")
    TILEGEMM_RULE(P.block.k == 128 || P.block.k == 128 * S::Weights::packed, "on wgmma block.k is 128 for narrow weights, or 256 for four bits")
    return WgmmaEngine::check_tile<Report, with_depth(p, 64), __half, 1>();
    // clang-format on
  }

  template <class Tile, class In, bool Swapped = Sides<In>::weights_are_b>
  using Layout = DecodingTile<Swapped ? Tile::n : Tile::m, Swapped ? Tile::m : Tile::n, Tile::k,
                              Tile::threads / arch::warpgroup_size, Swapped,
                              arch::WgmmaFor<typename Sides<In>::Activation, Math::native>, Sides<In>::Weights::packed>;

  template <class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& policy) {
    KernelTraits traits = WgmmaLayout<Layout<Tile, typename Sig::In>>::traits(policy);
    traits.k_major_only = true;
    traits.shares_loads = false;
    // One instruction's worth of activations is the gemv kernels' job.
    traits.shapes = [](const Candidate& /*entry*/, const Request& request, int /*multiprocessors*/,
                       Candidate* /*shapes*/) {
      return (Sides<typename Sig::In>::weights_are_b ? request.shape.m : request.shape.n) > 8 ? 1 : 0;
    };
    return traits;
  }

  template <class Tile, class Sig, class Device>
  static void launch(const Piece& piece, const SinkFor<Sig>& sink, Device& device) {
    using S = Sides<typename Sig::In>;
    WgmmaEngine::launch_product<DecodingWgmmaProduct<Layout<Tile, typename Sig::In>, typename S::Weights>, false,
                                Sig::interleaved>(
        piece, {S::weights_of(piece, Sig::interleaved), S::activations_of(piece, Sig::interleaved)},
        scheduler_of<Sig>(piece), sink, device);
  }

 private:
  static constexpr Policy with_depth(Policy policy, int depth) {
    policy.block.k = depth;
    return policy;
  }
};

template <>
struct DecodingEngine<Engine::gemv> {
  template <class In>
  static constexpr void fill_defaults(Policy& policy) {
    Policy p = Sides<In>::turned(policy);
    fill(p.block, {32, 8, 64 * Sides<In>::Weights::packed});
    policy = Sides<In>::turned(p);
    fill(policy.threads.m, 1);
    fill(policy.threads.n, 256);
    fill(policy.stages, 1);
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    using S = Sides<typename Sig::In>;
    constexpr Policy::Block block = S::turned(P).block;
    // clang-format off
    TILEGEMM_RULE((block.m == 16 || block.m == 32) && block.n == 8 && block.k == 64 * S::Weights::packed,
                  "on gemv a block has 16 or 32 lines of narrow weights, 8 of activations, and 64 bytes of k")
    TILEGEMM_RULE(P.threads.n == 64 || P.threads.n == 128 || P.threads.n == 256, "on gemv narrow weights take 64, 128 or 256 threads")
    // clang-format on
    return check_streaming<Report, with_usual_threads(P), Sig, 1>();
  }

  template <class Tile, class Sig, class S = Sides<typename Sig::In>>
  using Kernel = FewRowsKernel<max(Tile::m, Tile::n), Tile::threads, typename S::Weights, typename S::Activation,
                               S::weights_are_b, SchedulerFor<Sig>, SinkFor<Sig>>;

  template <class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& /*policy*/) {
    return Kernel<Tile, Sig>::traits;
  }

  template <class Tile, class Sig, class Device>
  static void launch(const Piece& piece, const SinkFor<Sig>& sink, Device& device) {
    using S = Sides<typename Sig::In>;
    device.template launch<Kernel<Tile, Sig>>(
        piece.product_grid(), {scheduler_of<Sig>(piece), S::weights_of(piece, Sig::interleaved),
                               S::activations_of(piece, Sig::interleaved), piece.decision.request.shape.k, sink});
  }

 private:
  static constexpr Policy with_usual_threads(Policy policy) {
    policy.threads.n = 256;
    return policy;
  }
};

struct DecodingMethod {
  static constexpr MethodModel model = PlainMethod::model;

  template <class In, Math M>
  static constexpr void add_kernels(Table& table) {
    using S = Sides<In>;
    const auto hopper = [](Policy::Block block, int warpgroups) {
      return S::turned({.engine = Engine::wgmma, .block = block, .threads = {32 * warpgroups, 4}});
    };
    const auto few_rows = [](int lines, int threads) {
      Policy policy = S::turned({.engine = Engine::gemv, .block = {lines, 8}});
      policy.threads = {1, threads};
      return policy;
    };
    table.add_dense({few_rows(16, 256), few_rows(16, 128), few_rows(32, 128), few_rows(32, 64)});
    table.add_dense({hopper({256, 16, 128 * S::Weights::packed}, 4), hopper({256, 32, 128 * S::Weights::packed}, 4),
                     hopper({256, 64, 128}, 4), hopper({256, 128, 128}, 2)});
    table.add({mma_tile({128, 128, 32}, 2)});
    // Turing has no tensor cores for bfloat16.
    if (std::is_same_v<typename S::Activation, __nv_bfloat16>) table.add({simt_tile({64, 64, 16}, {}, 2)});
  }

  template <Engine E, class In, Math M>
  static constexpr Policy with_defaults(Policy policy) {
    DecodingEngine<E>::template fill_defaults<In>(policy);
    fill_common_defaults(policy, 2);
    return policy;
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    return DecodingEngine<P.engine>::template check<Report, P, Sig>();
  }

  template <Engine E, class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& policy) {
    return DecodingEngine<E>::template traits<Tile, Sig>(policy);
  }

  template <Engine E, class Tile, class Sig, bool MayPack, bool MaySplit, class Device>
  static void enqueue(const Piece& piece, const typename Sig::Epilogue& epilogue, Device& device) {
    if constexpr (MayPack) {
      // The two have elements of different sizes.
      Piece weights = piece;
      Piece activations = piece;
      constexpr bool weights_are_b = Sides<typename Sig::In>::weights_are_b;
      (weights_are_b ? weights.a : weights.b).copied = (weights_are_b ? activations.b : activations.a).copied = false;
      enqueue_packing<uint8_t, true>(weights, nullptr, device);
      enqueue_packing<uint16_t, true>(activations, nullptr, device);
    }
    const SinkFor<Sig> sink = sink_of<Sig>(piece, epilogue);
    DecodingEngine<E>::template launch<Tile, Sig>(piece, sink, device);
    if constexpr (MaySplit) enqueue_reduction(piece, sink, device);
  }
};

}  // namespace tilegemm::detail
