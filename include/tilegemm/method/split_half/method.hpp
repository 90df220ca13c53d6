// Math::emulated for float: each input is split into high and low halves, three half-precision products run on the
// wgmma engine, and a native kernel recomputes the tiles that the guard rejects.
#pragma once

#include "tilegemm/method/guarded/guard.hpp"
#include "tilegemm/method/split_half/deferral.hpp"

namespace tilegemm::detail {

class SplitHalfMethod {
  static constexpr int planes = 2;

  // Splitting skips most of a masked half, but that saves no time where rows straddle cache lines. Its threads walk
  // along k in leaps of a power of two, and some idle in the last.
  static double copy_traffic(const MatrixFacts& input, const Mask& mask, int k) {
    constexpr double traffic = 2.1;
    if (mask.side != Structure::dense) return traffic * (input.alignment >= 128 ? 0.6 : 1);
    double covered = 512;
    while (covered < k) covered = input.major == Major::k ? 2 * covered : k;
    return traffic * (1 + 0.4 * (covered / k - 1));
  }

  static int64_t side_bytes(int lines) { return scales_for(lines) * bytes_of<HalvesScale>; }

  static void enqueue(const Piece& piece, Device& device) {
    KernelSpec spec = piece.candidate.spec;
    SplitJob a = job_for(piece.a, piece.schedule.tile().m);
    SplitJob b = job_for(piece.b, piece.schedule.tile().n);
    spec.variant = may_defer(spec) && defer_lines(a, b, piece) ? 1 : 0;
    enqueue_splitting(a, b, spec.signature.masked, verdicts_of(piece).tally, piece.limit(), device);
    const auto add_middle = [&](Params& params) {
      params.add(piece.schedule,
                 SplitHalfParams{guard_of<HalvesScale>(piece), HalvesScale::threshold_for(a.from.cols), {a, b}});
    };
    launch_wgmma(piece, spec, halves_tile(spec), add_middle, device, /*whole_tiles=*/true);
    enqueue_fallback(piece, device);
  }

  static void enqueue_planes(const PieceInput& input, Device& device) {
    enqueue_splitting(job_for(input, any_reach), {}, input.source.structure != Structure::dense, nullptr, {}, device);
  }

 public:
  static constexpr MethodModel model{.planes = planes,
                                     .plane_element_bytes = bytes_of<__half>,
                                     .launches = 3,
                                     .copy_traffic = copy_traffic,
                                     .enqueue = enqueue,
                                     .side_bytes = side_bytes,
                                     .add_buffers = add_guard_buffers,
                                     .enqueue_planes = enqueue_planes,
                                     .description = "emulated with three half-precision products"};

  // The native kernels too, for where emulation would not pay.
  static constexpr void add_entries(Table& table, const Signature& s, Math math) {
    table.add({wgmma_tile(128, 128, math)});
    PlainMethod::add_entries(table, s, Math::native);
  }

  static constexpr Policy with_defaults(Policy policy, const Signature& /*signature*/) {
    fill(policy.block.n, guard_cols);
    WgmmaEngine::fill_defaults(policy, ElementType::f16, planes);
    fill_common_defaults(policy, bytes_of<float>);
    return policy;
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& /*signature*/) {
    TILEGEMM_RULE(p.engine == Engine::wgmma, "Math::emulated needs the wgmma engine");
    TILEGEMM_RULE(p.block.n == guard_cols && p.block.m == 2 * p.threads.m && p.threads.m <= 64 && p.threads.n == 4 &&
                      p.split_k <= 1,
                  "with Math::emulated each of one or two warpgroups' tiles must be 64 x 128, and split_k 1");
    TILEGEMM_RULES(WgmmaEngine::check_tile<Report>(p, bytes_of<__half>));
    return check_vector<Report>(p, ElementType::f32);
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool /*narrows*/) {
    return product_kernel(Family::split_half, s, WgmmaEngine::tile(p));
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    return guarded(WgmmaEngine::traits_of(halves_tile(spec), p), 3);
  }

  static constexpr KernelSpec planes_kernel(bool masked) { return {Family::split, {.masked = masked}}; }

  static constexpr void list_kernels(KernelList& list, const Candidate& candidate, Needs needs) {
    KernelSpec spec = candidate.spec;
    list.add(planes_kernel(spec.signature.masked));
    list_product(list, candidate, needs);
    list.add(recomputation_for(spec.signature).spec);
    if (needs.packing) list.add(PlainMethod::packing(spec.signature));
    spec.variant = 1;
    if (may_defer(spec)) list.add(spec);
  }

  // An input's halves are dead once the last piece has read them, and their memory is just the size of an aligned copy.
  static void enqueue_fallback(Piece piece, Device& device) {
    const auto copy_over_halves = [](PieceInput& input, const MatrixFacts& facts) {
      input.copied = input.copied && input.last_use && !facts.aligned();
      input.first_use = true;
      input.copy.element_bytes = bytes_of<float>;
      input.copy.geometry.batch_stride /= planes;
    };
    copy_over_halves(piece.a, piece.decision.request.a);
    copy_over_halves(piece.b, piece.decision.request.b);
    enqueue_packing(piece, PlainMethod::packing(piece.product.signature), device,
                    &verdicts_of(piece).tally->any_rejected);
    enqueue_recomputation(piece, device);
  }

 private:
  // A triangle's first tiles need most of its entries, and only a kernel that trades registers has spare warps.
  static constexpr bool may_defer(const KernelSpec& spec) {
    const Signature& s = spec.signature;
    return !s.masked && WgmmaLayout(halves_tile(spec)).trades_registers &&
           (s.a_major == Major::k || s.b_major == Major::k);
  }

  static SplitJob job_for(const PieceInput& input, int reach) {
    const auto job = planes_job<float, __half, HalvesScale>(input, reach);
    return {job, job.lines()};
  }

  // Along k a row of memory gets the most threads that a line keeps busy. A triangle has narrow bundles, since they
  // are unequal.
  static BundledSplitJob bundled(const SplitJob& job, bool masked) {
    const bool k_major = job.major == Major::k;
    const int threads = split_threads(masked);
    int count = k_major ? warp_size : masked ? 4 : 8;
    while (k_major && count < threads && 2 * split_width * split_loads * count <= job.from.cols) count *= 2;
    const int lines = k_major ? threads / count : split_width * count;
    return {job, count, lines, job.first_deferred / lines};
  }

  static void enqueue_splitting(const SplitJob& a, const SplitJob& b, bool masked, Tally* tally, SmLimit limit,
                                Device& device) {
    // Bundles across the rows of memory are the longest, so they start first.
    const bool b_first = b.major == Major::mn;
    const SplitParams params{{bundled(b_first ? b : a, masked), bundled(b_first ? a : b, masked)}, tally};
    const int64_t bundles = max<int64_t>(params.jobs[0].bundles + params.jobs[1].bundles, 1);
    device.launch(planes_kernel(masked), limit.grid_for(bundles, split_threads(masked), bytes_of<BundleTotals>),
                  Params(params));
  }
};

}  // namespace tilegemm::detail
