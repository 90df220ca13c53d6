// Math::emulated for float: each input is split into high and low halves, three half-precision products run on the
// wgmma engine, and a native kernel recomputes the tiles that the guard rejects.
#pragma once

#include "tilegemm/method/guarded/recompute.cuh"
#include "tilegemm/method/split_half/deferral.hpp"

#ifdef __CUDACC__
#include "tilegemm/method/split_half/product.cuh"
#endif

namespace tilegemm::detail {

template <bool Masked>
struct SplitKernel;

template <class Tile, bool Splits>
class SplitHalfProduct;

class SplitHalfMethod {
  static constexpr int planes = 2;

  // Two outputs take two sums, two sums of one step, and two of their small terms.
  template <class Tile, class Sig>
  using HalvesTile = WgmmaTile<Tile, arch::WgmmaF16, Sig::a_major, Sig::b_major, false, planes, 6>;

  // Splitting skips most of a masked half, but that saves no time where rows straddle cache lines. Its threads walk
  // along k in leaps of a power of two, and some idle in the last.
  static double copy_traffic(const MatrixFacts& input, const Mask& mask, int k) {
    constexpr double traffic = 2.1;
    if (mask.side != Structure::dense) return traffic * (input.alignment >= 128 ? 0.6 : 1);
    double covered = 512;
    while (covered < k) covered = input.major == Major::k ? 2 * covered : k;
    return traffic * (1 + 0.4 * (covered / k - 1));
  }

  static SideBytes side_bytes(int rows, int cols) {
    return {scales_for(rows) * bytes_of<HalvesScale>, scales_for(cols) * bytes_of<HalvesScale>,
            Verdicts::count(rows, cols), bytes_of<Tally>};
  }

  static constexpr KernelTraits three_products(KernelTraits traits) {
    traits.throughput.turns *= 3;
    return guarded(traits);
  }

 public:
  static constexpr MethodModel model{.planes = planes,
                                     .plane_element_bytes = bytes_of<__half>,
                                     .launches = 3,
                                     .copy_traffic = copy_traffic,
                                     .side_bytes = side_bytes,
                                     .description = "emulated with three half-precision products"};

  // The native kernels too, for where emulation would not pay.
  template <class In, Math M>
  static constexpr void add_kernels(Table& table) {
    table.add({wgmma_tile(128, 128, M)});
    PlainMethod::add_kernels<In, Math::native>(table);
  }

  template <Engine E, class In, Math M>
  static constexpr Policy with_defaults(Policy policy) {
    fill(policy.block.n, guard_cols);
    WgmmaEngine::fill_defaults<__half, Math::native>(policy, planes);
    fill_common_defaults(policy, bytes_of<In>);
    return policy;
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    // clang-format off
    TILEGEMM_RULE(P.engine == Engine::wgmma, "Math::emulated needs the wgmma engine")
    TILEGEMM_RULE(P.block.n == guard_cols && P.block.m == 2 * P.threads.m && P.threads.m <= 64 && P.threads.n == 4 &&
                      P.split_k <= 1,
                  "with Math::emulated each of one or two warpgroups' tiles must be 64 x 128, and split_k 1")
    TILEGEMM_RULES(WgmmaEngine::check_tile, P, __half, 1)
    TILEGEMM_RULES(check_vector, P, float)
    return true;
    // clang-format on
  }

  template <Engine E, class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& policy) {
    return three_products(WgmmaLayout<HalvesTile<Tile, Sig>>::traits(policy));
  }

  template <Engine E, class Tile, class Sig, bool MayPack, bool MaySplit, class Device>
  static void enqueue(const Piece& piece, const typename Sig::Epilogue& epilogue, Device& device) {
    using Halves = HalvesTile<Tile, Sig>;
    // A triangle's first tiles need most of its entries, and only a kernel that trades registers has spare warps.
    constexpr bool may_defer =
        !Sig::masked && WgmmaLayout<Halves>::trades_registers && (Sig::a_major == Major::k || Sig::b_major == Major::k);
    SplitJob a = job_for(piece.a, piece.schedule.tile().m);
    SplitJob b = job_for(piece.b, piece.schedule.tile().n);
    const bool defers = may_defer && defer_lines(a, b, piece);
    enqueue_splitting<SplitKernel<Sig::masked>>(a, b, Verdicts::of(piece).tally, piece.limit(), device);
    const SinkFor<Sig> sink = sink_of<Sig>(piece, epilogue);
    if (defers) {
      enqueue_product<SplitHalfProduct<Halves, may_defer>>(piece, a, b, sink, device);
    } else {
      enqueue_product<SplitHalfProduct<Halves, false>>(piece, a, b, sink, device);
    }
    enqueue_fallback<Sig>(piece, sink, device);
  }

  template <bool Masked, class Device>
  static void enqueue_planes(const PieceInput& input, int reach, Device& device) {
    enqueue_splitting<SplitKernel<Masked>>(job_for(input, reach), {}, nullptr, {}, device);
  }

  // An input's halves are dead once the last piece has read them, and their memory is just the size of an aligned copy.
  template <class Sig, class Device>
  static void enqueue_fallback(Piece piece, const SinkFor<Sig>& sink, Device& device) {
    const auto copy_over_halves = [](PieceInput& input, const MatrixFacts& facts) {
      input.copied = input.copied && input.last_use && !facts.aligned();
      input.first_use = true;
      input.copy.element_bytes = bytes_of<float>;
      input.copy.geometry.batch_stride /= planes;
    };
    copy_over_halves(piece.a, piece.decision.request.a);
    copy_over_halves(piece.b, piece.decision.request.b);
    enqueue_packing<uint32_t>(piece, &Verdicts::of(piece).tally->any_rejected, device);
    enqueue_recomputation<Sig, mma_tile({64, 64, 32}, 3)>(piece, sink, device);
  }

 private:
  static SplitJob job_for(const PieceInput& input, int reach) {
    const auto job = SplitJob::PlanesJob::of(input, reach);
    return {job, job.lines()};
  }

  // The halves are masked already.
  template <class BlockProduct, class Sink, class Device>
  static void enqueue_product(const Piece& piece, const SplitJob& a, const SplitJob& b, const Sink& sink,
                              Device& device) {
    WgmmaEngine::launch_product<BlockProduct, false>(
        piece, {Guard<HalvesScale>::of(piece), HalvesScale::threshold_for(a.from.cols), {a, b}},
        TileScheduler<Sink::masked>{piece.schedule}, sink, device);
  }

  template <class Kernel, class Device>
  static void enqueue_splitting(const SplitJob& a, const SplitJob& b, Tally* tally, SmLimit limit, Device& device) {
    // Bundles across the rows of memory are the longest, so they start first.
    const bool b_first = b.major == Major::line;
    const typename Kernel::Params params{{Kernel::job(b_first ? b : a), Kernel::job(b_first ? a : b)}, tally};
    const int64_t bundles = params.jobs[0].bundles + params.jobs[1].bundles;
    device.template launch<Kernel>(limit.grid_for(max<int64_t>(bundles, 1), Kernel::shared_bytes), params);
  }
};

}  // namespace tilegemm::detail
