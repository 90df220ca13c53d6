// Math::emulated for double and complex: each input becomes integers, whose residues multiply exactly on the 8-bit
// tensor cores. A product of magnitudes runs first, and a native kernel computes the tiles that it rejects.
#pragma once

#include "tilegemm/epilogue/null_sink.hpp"
#include "tilegemm/method/guarded/guard.hpp"
#include "tilegemm/method/modular/params.hpp"
#include "tilegemm/method/modular/rebuild.cuh"
#include "tilegemm/method/modular/scheduler.hpp"

namespace tilegemm::detail {

inline constexpr BufferName residue_patches;

template <class T>
class ModularMethod {
  using Job = ResidueJob<T>;
  static constexpr int residues = residue_count<T>;
  static constexpr int planes = modular_planes<T>;
  using Patches = ResiduePatches<residues>;

  // The planes are written once, and about half of the input is read a second time.
  static double copy_traffic(const MatrixFacts& /*input*/, const Mask& mask, int /*k*/) {
    return (1.5 + 1.0 * planes / sizeof(T)) * (mask.side == Structure::dense ? 1 : 0.6);
  }

  static int64_t side_bytes(int lines, int /*k*/) { return scales_for(lines) * bytes_of<IntegerScale>; }

  static void add_buffers(Buffers& buffers, const PieceSize& piece) {
    add_guard_buffers(buffers, piece);
    buffers.add(
        buffer_of(residue_patches, Verdicts::count(piece.rows, piece.cols) * Patches::tile_bytes, false, {true, true}));
  }

  static void enqueue(const Piece& piece, Device& device) {
    const Policy::Block& tile = piece.schedule.tile();
    enqueue_residues(job_for(piece.a, tile.m), job_for(piece.b, tile.n), piece.candidate.spec.signature.masked,
                     verdicts_of(piece).tally, piece.limit(), device);
    for (const bool of_residues : {false, true}) enqueue_products(piece, of_residues, device);
    enqueue_rebuilding(piece, device);
    Piece originals = piece;
    originals.a.copied = originals.b.copied = false;
    enqueue_recomputation(originals, device);
  }

  static void enqueue_planes(const PieceInput& input, Device& device) {
    enqueue_residues(job_for(input, any_reach), {}, input.source.structure != Structure::dense, nullptr, {}, device);
  }

 public:
  static constexpr MethodModel model{
      .planes = planes,
      .plane_element_bytes = 1,
      .planes_along_k = true,
      .launches = 4,
      .passes = residues,
      .copy_traffic = copy_traffic,
      .enqueue = enqueue,
      .side_bytes = side_bytes,
      .add_buffers = add_buffers,
      .enqueue_planes = enqueue_planes,
      .fp64_per_input = 12 * parts_of<T>,
      .fp64_per_output = 4 * residues + 12 * parts_of<T>,
      .description = planes == 15 ? "emulated with 15 products of bytes" : "emulated with 31 products of bytes"};

  // Adds the native kernels too, for where emulation would not pay.
  static constexpr void add_entries(Table& table, const Signature& s, Math math) {
    add_plane_entries(table, math);
    PlainMethod::add_entries(table, s, Math::native);
  }

  static constexpr Policy with_defaults(Policy policy, const Signature& /*signature*/) {
    return with_plane_defaults(policy, residue_product, element_type_of<T>);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    return check_plane_policy<Report>(p, residue_product, s.a.element);
  }

  // The signature is for the kernels that store.
  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool /*narrows*/) {
    return with_plane_engine(p, [&](auto engine) { return engine.kernel(p, s, residue_product); });
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    return guarded_traits(spec, p, residue_product, planes);
  }

  static constexpr KernelSpec planes_kernel(bool masked) { return {Family::residues, inputs(masked)}; }

  static constexpr void list_kernels(KernelList& list, const Candidate& candidate, Needs needs) {
    const Signature& signature = candidate.spec.signature;
    list.add(planes_kernel(signature.masked));
    list.add(with_no_sink(candidate.spec));
    if (needs.map_arrays && candidate.kernel.uses_tma) list.add({Family::map_arrays});
    list.add(sink_kernel(Family::rebuild, signature));
    list_recomputation(list, signature);
  }

 private:
  static constexpr Signature inputs(bool masked) { return {.a = {element_type_of<T>}, .masked = masked}; }

  static constexpr KernelSpec with_no_sink(const KernelSpec& spec) {
    return {spec.family, inputs(spec.signature.masked), spec.tile, 0, 0, spec.yields_to_hopper};
  }

  static Job job_for(const PieceInput& input, int reach) { return planes_job<T, uint8_t, IntegerScale>(input, reach); }
  static Patches patches_of(const Piece& piece) { return {reinterpret_cast<uint32_t*>(piece.at(residue_patches))}; }

  static BundledResidueJob<T> bundled(const Job& job) {
    constexpr int warps = ResidueBundle::warps;
    int line_warps = job.major == Major::k ? 1 : warps;
    while (line_warps < warps && 2 * line_warps * warp_size * ResidueBundle::width <= job.from.cols) line_warps *= 2;
    const int lines = job.major == Major::k ? warps / line_warps : ResidueBundle::crosswise_lines;
    return {job, line_warps, lines, job.lines() / lines};
  }

  static void enqueue_residues(const Job& a, const Job& b, bool masked, Tally* tally, SmLimit limit, Device& device) {
    static const auto weights = [] {
      Array<ResidueWeights<T>, modulus_count<T>> all = {};
      for (int i = 0; i < modulus_count<T>; ++i) all[i] = ResidueWeights<T>::of(ModuliFor<T>::values[i]);
      return all;
    }();
    // Bundles across the rows of memory are the longest, so they start first.
    const bool b_first = b.major == Major::mn;
    ResidueParams<T> params{
        {bundled(b_first ? b : a), bundled(b_first ? a : b)}, tally, magnitude_gain(a.from.cols), {}};
    for (int i = 0; i < modulus_count<T>; ++i) params.weights[i] = weights[i];
    const int64_t bundles = max<int64_t>(params.jobs[0].bundles + params.jobs[1].bundles, 1);
    device.launch(planes_kernel(masked), limit.grid_for(bundles, ResidueBundle::threads, bytes_of<ResidueBundle>),
                  Params(params));
  }

  static void enqueue_products(Piece piece, bool of_residues, Device& device) {
    if (of_residues) {
      piece.schedule = arrange(piece.candidate, piece.window, piece.batches.count * residues, piece.decision.request,
                               piece.decision.facts);
    }
    piece.add_sink = [](Params& params, const Piece& own) {
      params.add(NullSink{{own.decision.request.shape.m, own.decision.request.shape.n}});
    };
    ModularParams<residues> product{guard_of<IntegerScale>(piece), patches_of(piece), {}};
    for (int i = 0; i < residues; ++i) product.moduli[i] = Modulus::of(ModuliFor<T>::values[i / parts_of<T>]);
    const auto add_middle = [&](Params& params) {
      params.add(PlaneScheduler<residues, false>{piece.schedule, verdicts_of(piece), of_residues}, product);
    };
    with_plane_engine(piece.candidate.policy, [&](auto engine) {
      engine.launch(piece, with_no_sink(piece.candidate.spec), residue_product, add_middle, device);
    });
  }

  static void enqueue_rebuilding(const Piece& piece, Device& device) {
    static const auto basis = RemainderBasis<T>::make();
    const int64_t tiles = Verdicts::count(piece.window.rows.count, piece.window.cols.count) * piece.batches.count;
    // A block has one row of a tile's patches, or under max_sms, when it is alone on its multiprocessor, all of them.
    const int warps = piece.capped() ? Patches::per_tile : Patches::across_tile;
    Params params(guard_of<IntegerScale>(piece), patches_of(piece), tiles, basis);
    piece.add_sink(params, piece);
    device.launch(sink_kernel(Family::rebuild, piece.candidate.spec.signature),
                  piece.limit().grid_for(tiles * (Patches::per_tile / warps), warps * warp_size,
                                         warps * Patches::rows * Patches::cols * bytes_of<T>),
                  params);
  }
};

}  // namespace tilegemm::detail
