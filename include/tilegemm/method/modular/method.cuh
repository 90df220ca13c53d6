// Math::emulated for double and complex: each input becomes integers, whose residues multiply exactly on the 8-bit
// tensor cores. A product of magnitudes runs first, and a native kernel computes the tiles that it rejects.
#pragma once

#include "tilegemm/epilogue/null_sink.hpp"
#include "tilegemm/method/guarded/recompute.cuh"
#include "tilegemm/method/modular/rebuild.cuh"
#include "tilegemm/method/modular/scheduler.hpp"

#ifdef __CUDACC__
#include "tilegemm/method/modular/product.cuh"
#include "tilegemm/method/modular/residues.cuh"
#endif

namespace tilegemm::detail {

template <class In, bool Masked>
struct ResidueKernel;

template <class Tile, int Residues>
class ModularProduct;

template <class T>
class ModularMethod {
  using Job = ResidueJob<T>;
  static constexpr int residues = residue_count<T>;
  static constexpr int planes = modular_planes<T>;
  using Patches = ResiduePatches<residues>;
  static constexpr Policy::Block block{128, 256, swizzle_bytes};

  template <class Tile>
  using BytesTile = WgmmaTile<Tile, arch::WgmmaU8, Major::k, Major::k>;

  // The planes are written once, and about half of the input is read a second time.
  static double copy_traffic(const MatrixFacts& /*input*/, const Mask& mask, int /*k*/) {
    return (1.5 + 1.0 * planes / bytes_of<T>)*(mask.side == Structure::dense ? 1 : 0.6);
  }

  static SideBytes side_bytes(int rows, int cols) {
    const int64_t tiles = Verdicts::count(rows, cols);
    return {scales_for(rows) * bytes_of<IntegerScale>, scales_for(cols) * bytes_of<IntegerScale>, tiles,
            bytes_of<Tally>, tiles * Patches::tile_bytes};
  }

 public:
  static constexpr MethodModel model{
      .planes = planes,
      .plane_element_bytes = 1,
      .planes_along_k = true,
      .launches = 4,
      .passes = residues,
      .copy_traffic = copy_traffic,
      .side_bytes = side_bytes,
      .description = planes == 15 ? "emulated with 15 products of bytes" : "emulated with 31 products of bytes"};

  // The native kernels too, for where emulation would not pay.
  template <class In, Math M>
  static constexpr void add_kernels(Table& table) {
    table.add({wgmma_tile(block.m, block.n, M)});
    PlainMethod::add_kernels<In, Math::native>(table);
  }

  template <Engine E, class In, Math M>
  static constexpr Policy with_defaults(Policy policy) {
    WgmmaEngine::fill_defaults<uint8_t, Math::native>(policy);
    fill_common_defaults(policy, bytes_of<In>);
    return policy;
  }

  template <bool Report, Policy P, class Sig>
  static constexpr bool check() {
    // clang-format off
    TILEGEMM_RULE((P.engine == Engine::wgmma && P.block == block && P.threads == Policy::Grid{64, 4} && P.split_k <= 1),
                  "Math::emulated on double or complex has one tile, on wgmma: block {128, 256, 128}, threads {64, 4} and split_k 1")
    TILEGEMM_RULES(WgmmaEngine::check_tile, P, uint8_t, 1)
    TILEGEMM_RULES(check_vector, P, T)
    return true;
    // clang-format on
  }

  template <Engine E, class Tile, class Sig>
  static constexpr KernelTraits traits(const Policy& policy) {
    KernelTraits traits = WgmmaLayout<BytesTile<Tile>>::traits(policy);
    traits.throughput.turns *= planes;
    return guarded(traits);
  }

  template <Engine E, class Tile, class Sig, bool MayPack, bool MaySplit, class Device>
  static void enqueue(const Piece& piece, const typename Sig::Epilogue& epilogue, Device& device) {
    const Policy::Block& tile = piece.schedule.tile();
    enqueue_residues<ResidueKernel<T, Sig::masked>>(Job::of(piece.a, tile.m), Job::of(piece.b, tile.n),
                                                    Verdicts::of(piece).tally, piece.limit(), device);
    for (const bool of_residues : {false, true})
      enqueue_products<ModularProduct<BytesTile<Tile>, residues>, Sig::masked>(piece, of_residues, device);
    const SinkFor<Sig> sink = sink_of<Sig>(piece, epilogue);
    enqueue_rebuilding(piece, sink, device);
    Piece originals = piece;
    originals.a.copied = originals.b.copied = false;
    enqueue_recomputation<Sig, mma_tile({64, 64, 128 / bytes_of<T>}, 3)>(originals, sink, device);
  }

  template <bool Masked, class Device>
  static void enqueue_planes(const PieceInput& input, int reach, Device& device) {
    enqueue_residues<ResidueKernel<T, Masked>>(Job::of(input, reach), {}, nullptr, {}, device);
  }

 private:
  static Patches patches_of(const Piece& piece) { return {reinterpret_cast<uint32_t*>(piece.at(partial_sums))}; }

  template <class Kernel, class Device>
  static void enqueue_residues(const Job& a, const Job& b, Tally* tally, SmLimit limit, Device& device) {
    static const auto weights = [] {
      Array<ResidueWeights<T>, modulus_count<T>> all = {};
      for (int i = 0; i < modulus_count<T>; ++i) all[i] = ResidueWeights<T>::of(ModuliFor<T>::values[i]);
      return all;
    }();
    // Bundles across the rows of memory are the longest, so they start first.
    const bool b_first = b.major == Major::line;
    typename Kernel::Params params{
        {Kernel::job(b_first ? b : a), Kernel::job(b_first ? a : b)}, tally, magnitude_gain(a.from.cols), {}};
    for (int i = 0; i < modulus_count<T>; ++i) params.weights[i] = weights[i];
    const int64_t bundles = params.jobs[0].bundles + params.jobs[1].bundles;
    device.template launch<Kernel>(limit.grid_for(max<int64_t>(bundles, 1), Kernel::shared_bytes), params);
  }

  // The planes are masked already.
  template <class BlockProduct, bool Masked, class Device>
  static void enqueue_products(Piece piece, bool of_residues, Device& device) {
    const Request& request = piece.decision.request;
    if (of_residues)
      piece.schedule =
          arrange(piece.candidate, piece.window, piece.batches.count * residues, request, piece.decision.facts);
    typename BlockProduct::Params params{Guard<IntegerScale>::of(piece), patches_of(piece), {}};
    for (int i = 0; i < residues; ++i) params.moduli[i] = Modulus::of(ModuliFor<T>::values[i / parts_of<T>]);
    WgmmaEngine::launch_product<BlockProduct, false>(
        piece, params, PlaneScheduler<residues, Masked>{piece.schedule, Verdicts::of(piece), of_residues},
        NullSink{{request.shape.m, request.shape.n}}, device);
  }

  template <class Sink, class Device>
  static void enqueue_rebuilding(const Piece& piece, const Sink& sink, Device& device) {
    using Kernel = RebuildKernel<Sink>;
    static const auto basis = RemainderBasis<T>::make();
    const int64_t tiles = Verdicts::count(piece.window.rows.count, piece.window.cols.count) * piece.batches.count;
    const int threads = piece.capped() ? Kernel::threads : Kernel::row_threads;
    Grid grid =
        piece.limit().grid_for(tiles * (Kernel::threads / threads), threads / warp_size * Kernel::Staging::bytes);
    grid.threads = threads;
    device.template launch<Kernel>(grid, {Guard<IntegerScale>::of(piece), patches_of(piece), tiles, basis, sink});
  }
};

}  // namespace tilegemm::detail
