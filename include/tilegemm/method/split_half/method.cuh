// Math::emulated for float: each input is split into high and low halves, three half-precision products run on the
// wgmma engine, and a native kernel recomputes the tiles that the guard rejects.
#pragma once

#include "tilegemm/method/split_half/recompute.cuh"

#ifdef __CUDACC__
#include "tilegemm/method/split_half/decompose.cuh"
#include "tilegemm/method/split_half/product.cuh"
#endif

namespace tilegemm::detail {

template <bool Masked>
struct DecomposeKernel;

template <class Tile>
class SplitHalfProduct;

class SplitHalfMethod {
  static constexpr int planes = 2;

  // Two outputs take two sums, two sums of one step, and a pair of magnitudes.
  template <class Tile, class Sig>
  using HalvesTile = WgmmaTile<Tile, arch::WgmmaF16, Sig::a_major, Sig::b_major, false, planes, 5>;

  // Decomposition skips most of a masked half, but that saves no time where rows straddle cache lines. Its threads
  // walk along k in leaps of a power of two, and some idle in the last.
  static double copy_traffic(const MatrixFacts& input, const Mask& mask, int k) {
    constexpr double traffic = 2.1;
    if (mask.side != Structure::dense) return traffic * (input.alignment >= 128 ? 0.6 : 1);
    double covered = 512;
    while (covered < k) covered = input.major == Major::k ? 2 * covered : k;
    return traffic * (1 + 0.4 * (covered / k - 1));
  }

  static constexpr int64_t scales_for(int64_t lines) { return round_up<int64_t>(lines, guard_cols); }

  static SideBytes side_bytes(int rows, int cols) {
    return {scales_for(rows) * bytes_of<LineScale>, scales_for(cols) * bytes_of<LineScale>, Verdicts::count(rows, cols),
            bytes_of<Tally>};
  }

  static constexpr KernelTraits three_products(KernelTraits traits) {
    traits.throughput.turns *= 3;
    traits.splits_k = traits.sums_in_clusters = false;
    return traits;
  }

 public:
  static constexpr MethodModel model{planes,       bytes_of<__half>, 3,
                                     copy_traffic, side_bytes,       "emulated with three half-precision products"};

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
    const SinkFor<Sig> sink = sink_of<Sig>(piece, epilogue);
    enqueue_decomposition<DecomposeKernel<Sig::masked>>(piece, device);
    const Guard guard{scales_of<const LineScale>(piece.a), scales_of<const LineScale>(piece.b), verdicts_of(piece),
                      piece.decision.request.shape};
    // The halves are masked already.
    WgmmaEngine::launch_product<SplitHalfProduct<HalvesTile<Tile, Sig>>, false>(
        piece, guard, TileScheduler<Sig::masked>{piece.schedule}, sink, device);
    enqueue_recomputation<Sig>(piece, sink, device);
  }

 private:
  template <class Scale>
  static DeviceMatrix<Scale> scales_of(const PieceInput& input) {
    const int64_t count = scales_for(input.source.geometry.rows);
    return {reinterpret_cast<Scale*>(input.side_data), count, input.copy.is_shared() ? 0 : count};
  }

  template <class Kernel, class Device>
  static void enqueue_decomposition(const Piece& piece, Device& device) {
    const auto job = [](const PieceInput& input, int reach) {
      return
          typename Kernel::Job{device_matrix<const float>(input.source),
                               device_matrix<__half>(input.copy),
                               input.copy.outer_size() * input.copy.geometry.ld,
                               scales_of<LineScale>(input),
                               input.source.major(),
                               input.first_line,
                               input.batches_to_copy(),
                               reach,
                               Kernel::lanes_shift(input.source.major(), static_cast<int>(input.source.geometry.cols))};
    };
    const Policy::Block& tile = piece.schedule.tile();
    const typename Kernel::Job jobs[] = {job(piece.a, tile.m), job(piece.b, tile.n)};
    // Bundles across the rows of memory are the longest, so they start first.
    const int first = piece.b.source.major() == Major::line ? 1 : 0;
    const int64_t bundles = Kernel::bundles(jobs[0]) + Kernel::bundles(jobs[1]);
    device.template launch<Kernel>(piece.grid_for(max<int64_t>(bundles, 1), Kernel::shared_bytes),
                                   {{jobs[first], jobs[1 - first]}, verdicts_of(piece).tally});
  }
};

}  // namespace tilegemm::detail
