// FP8 x FP8 and INT8 x INT8. The instructions take only k-major tiles, so other inputs are first transposed.
#pragma once

#include "tilegemm/arch/narrow_wgmma.cuh"
#include "tilegemm/method/narrow/byte_mma.cuh"
#include "tilegemm/method/narrow/scales_of.hpp"
#include "tilegemm/method/plain/method.cuh"

#ifdef __CUDACC__
#include "tilegemm/method/narrow/byte_wgmma.cuh"
#endif

namespace tilegemm::detail {

template <class Tile, class Inputs, bool Promotes, bool Masked>
class ByteWgmmaProduct;

// The engines that have no such kernel.
template <Engine E>
struct ByteEngine {
  static constexpr void fill_defaults(Policy& /*policy*/) {}

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    static_assert(!Report, "tilegemm: FP8 x FP8 and INT8 x INT8 run on the mma and wgmma engines");
    return false;
  }
};

template <>
struct ByteEngine<Engine::mma> {
  static constexpr void fill_defaults(Policy& p) {
    fill(p.block, {64, 64, byte_step});
    MmaEngine::fill_defaults<double, Math::native>(p);
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    return MmaEngine::check<Report, P,
                            Signature<arch::BytePair<int8_t, int8_t>, float, Major::k, Major::k, false, void>>();
  }

  // A vector is twice as many bytes as the policy's pairs.
  template <class Tile>
  struct Bytes : Tile {
    static constexpr int vector = Tile::vector == 8 ? vector_bytes : Tile::vector;
  };

  template <class Tile, class Sig>
  using Kernel = MultistageKernel<Bytes<Tile>, ByteMmaProduct<Tile, typename Sig::In, Sig::masked>, SchedulerFor<Sig>,
                                  ByteOperand<typename Sig::In::A, Sig::masked>,
                                  ByteOperand<typename Sig::In::B, Sig::masked>, SinkFor<Sig>>;

  template <class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& /*policy*/) {
    KernelTraits traits = Kernel<Tile, Sig>::traits;
    traits.k_major_only = traits.loads_anywhere = true;
    traits.reads_interleaved = false;
    return traits;
  }

  template <class Tile, class Sig, class Device>
  static void launch(const Piece& piece, const SinkFor<Sig>& sink, Device& device) {
    using In = typename Sig::In;
    device.template launch<Kernel<Tile, Sig>>(
        piece.product_grid(), {scheduler_of<Sig>(piece),
                               {{operand_of<uint8_t>(piece.a)}, scales_of<typename In::A>(piece, Operand::a)},
                               {{operand_of<uint8_t>(piece.b)}, scales_of<typename In::B>(piece, Operand::b)},
                               cluster_depth(piece.candidate.policy),
                               sink});
  }
};

template <>
struct ByteEngine<Engine::wgmma> {
  static constexpr void fill_defaults(Policy& p) { WgmmaEngine::fill_defaults<uint8_t, Math::native>(p); }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    // clang-format off
    TILEGEMM_RULE((P.block.m == 64 || P.block.m == 128) && P.block.n >= 64 && 256 % P.block.n == 0 &&
                      P.threads.m == P.block.m / 2 && P.threads.n == 4,
                  "on wgmma an 8-bit block is 64 or 128 by 64, 128 or 256, with a warpgroup for each 64 rows")
    TILEGEMM_RULE(!Sig::masked || min(P.block.m, P.block.n) >= byte_step, "on wgmma a masked 8-bit block is at least 128 by 128")
    return WgmmaEngine::check_tile<Report, P, uint8_t, 1>();
    // clang-format on
  }

  // Scaled integers stay in the tensor cores only in the widest tile, which then has a limit on k.
  template <class Tile, class In>
  static constexpr bool promotes =
      In::A::varies_along_k || In::B::varies_along_k ||
      (In::are_integers ? std::is_same_v<ScalarOf<In>, float> && Tile::n < 256 : Tile::math == Math::native);

  template <class Tile, class In>
  using Bytes = WgmmaTile<Tile, arch::WgmmaBytes<ScalarOf<In>>, Major::k, Major::k, false, 1,
                          (!promotes<Tile, In> ? 2
                           : Tile::n > 128     ? 3
                                               : 4)>;

  template <class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& policy) {
    using In = typename Sig::In;
    KernelTraits traits = WgmmaLayout<Bytes<Tile, In>>::traits(policy);
    if (std::is_integral_v<ScalarOf<In>>) {
      traits.sums_in_clusters = false;
    } else if (In::are_integers && !promotes<Tile, In>) {
      traits.max_k = INT32_MAX / (128 * 128);
    }
    traits.staggers &= !promotes<Tile, In>;
    return traits;
  }

  template <class Tile, class Sig, class Device>
  static void launch(const Piece& piece, const SinkFor<Sig>& sink, Device& device) {
    using In = typename Sig::In;
    WgmmaEngine::launch_product<ByteWgmmaProduct<Bytes<Tile, In>, In, promotes<Tile, In>, Sig::masked>, Sig::masked,
                                Sig::interleaved>(
        piece,
        {ScaledEntries<typename In::A, Major::k>::of(piece, Operand::a, false),
         ScaledEntries<typename In::B, Major::k>::of(piece, Operand::b, Sig::interleaved)},
        scheduler_of<Sig>(piece), sink, device);
  }
};

struct ByteMethod {
  static constexpr MethodModel model = PlainMethod::model;

  template <class In, Math M>
  static constexpr void add_kernels(Table& table) {
    table.add({wgmma_tile(128, 256, M), wgmma_tile(128, 128, M), mma_tile({64, 64, byte_step}, 3, {}, M)});
    table.add_dense({wgmma_tile(64, 64, M, 5), mma_tile({128, 128, byte_step}, 2, {}, M)});
  }

  template <Engine E, class In, Math M>
  static constexpr Policy with_defaults(Policy policy) {
    ByteEngine<E>::fill_defaults(policy);
    fill_common_defaults(policy, 2);
    return policy;
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    // clang-format off
    TILEGEMM_RULE((P.block.k == byte_step || P.block.k == 0) && !P.ping_pong, "for 8-bit inputs block.k is 128, and there is no ping_pong")
    return ByteEngine<P.engine>::template check<Report, P, Sig>();
    // clang-format on
  }

  template <Engine E, class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& policy) {
    return ByteEngine<E>::template traits<Tile, Sig>(policy);
  }

  template <Engine E, class Tile, class Sig, bool MayPack, bool MaySplit, class Device>
  static void enqueue(const Piece& piece, const typename Sig::Epilogue& epilogue, Device& device) {
    enqueue_packing<uint8_t, true>(piece, nullptr, device);
    const SinkFor<Sig> sink = sink_of<Sig>(piece, epilogue);
    ByteEngine<E>::template launch<Tile, Sig>(piece, sink, device);
    if constexpr (MaySplit) enqueue_reduction(piece, sink, device);
  }
};

}  // namespace tilegemm::detail
