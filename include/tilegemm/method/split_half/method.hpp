// Math::emulated for float: each input is split into high and low halves, the tensor cores take three half-precision
// products, and a native kernel recomputes the tiles that the guard rejects.
#pragma once

#include "tilegemm/method/guarded/guard.hpp"
#include "tilegemm/method/split_half/params.hpp"

namespace tilegemm::detail {

class SplitHalfMethod {
  // Splitting skips most of a masked half, but that saves no time where rows straddle cache lines. Its threads walk
  // along k in leaps of a power of two, and some idle in the last.
  static double copy_traffic(const MatrixFacts& input, const Mask& mask, int k) {
    constexpr double traffic = 2.1;
    if (mask.side != Structure::dense) return traffic * (input.alignment >= 128 ? 0.6 : 1);
    double covered = 512;
    while (covered < k) covered = input.major == Major::k ? 2 * covered : k;
    return traffic * (1 + 0.4 * (covered / k - 1));
  }

  // The lines' scales, and then their spans'.
  static int64_t side_bytes(int lines, int k) {
    return scales_for(lines) * (bytes_of<HalvesScale> + int64_t{ceil_div(k, span_depth)} * bytes_of<SpanScale>);
  }

  static void enqueue(const Piece& piece, Device& device) {
    const Policy& policy = piece.candidate.policy;
    const Policy::Inputs as_floats = policy.split_in_registers;
    Piece floats = piece;
    floats.a.copied = floats.a.copied && as_floats.a;
    floats.b.copied = floats.b.copied && as_floats.b;
    enqueue_packing(floats, PlainMethod::packing(piece.product.signature), device);
    enqueue_splitting(as_floats.a ? SplitJob{} : job_for(piece.a, piece.schedule.tile().m),
                      as_floats.b ? SplitJob{} : job_for(piece.b, piece.schedule.tile().n),
                      piece.candidate.spec.signature.masked, verdicts_of(piece).tally, piece.limit(), device);
    const auto add_middle = [&](Params& params) { params.add(piece.schedule, product_params(piece)); };
    with_plane_engine(
        policy, [&](auto engine) { engine.launch(piece, piece.candidate.spec, halves_product, add_middle, device); });
    enqueue_fallback(piece, device);
  }

  static void enqueue_planes(const PieceInput& input, Device& device) {
    enqueue_splitting(job_for(input, any_reach), {}, input.source.structure != Structure::dense, nullptr, {}, device);
  }

  // An input that the kernel splits is packed like any other, and has scales all the same.
  static constexpr MethodModel floats_model{.copy_traffic = PlainMethod::copy_traffic, .side_bytes = side_bytes};

 public:
  static constexpr bool splits_in_registers = true;
  static constexpr MethodModel model{.planes = halves_product.planes,
                                     .plane_element_bytes = bytes_of<__half>,
                                     .launches = 3,
                                     .copy_traffic = copy_traffic,
                                     .enqueue = enqueue,
                                     .side_bytes = side_bytes,
                                     .add_buffers = add_guard_buffers,
                                     .enqueue_planes = enqueue_planes,
                                     .description = "emulated with three half-precision products",
                                     .in_registers = &floats_model};

  // Adds the native kernels too, for where emulation would not pay.
  static constexpr void add_entries(Table& table, const Signature& s, Math math) {
    add_plane_entries(table, math);
    table.add_dense({{.engine = Engine::wgmma, .math = math, .split_in_registers = {.a = true}}});
    if (table.is_simple) table.add({{.engine = Engine::wgmma, .math = math, .split_in_registers = {.b = true}}});
    PlainMethod::add_entries(table, s, Math::native);
  }

  static constexpr Policy with_defaults(Policy policy, const Signature& /*signature*/) {
    return with_plane_defaults(policy, halves_product, ElementType::f32);
  }

  template <int Report>
  static constexpr Flaw check(const Policy& p, const Signature& s) {
    const Policy::Inputs splits = p.split_in_registers;
    TILEGEMM_RULE(p.engine == Engine::wgmma || (!splits.a && !splits.b), "split_in_registers is for the wgmma engine");
    TILEGEMM_RULE(!splits.b || (!splits.a && p.block.m == 128 && !s.masked),
                  "split_in_registers takes one input, and B only with a block of 128 x 128 and no masks");
    return check_plane_policy<Report>(p, halves_product, ElementType::f32);
  }

  static constexpr KernelSpec kernel(const Policy& p, const Signature& s, bool /*narrows*/) {
    return with_plane_engine(p, [&](auto engine) { return engine.kernel(p, s, halves_product); });
  }

  static constexpr KernelTraits traits(const KernelSpec& spec, const Policy& p) {
    return guarded_traits(spec, p, halves_product, 3);
  }

  static constexpr KernelSpec planes_kernel(bool masked) { return {Family::split, {.masked = masked}}; }

  static constexpr void list_kernels(KernelList& list, const Candidate& candidate, Needs needs) {
    list.add(planes_kernel(candidate.spec.signature.masked));
    list_product(list, candidate, needs);
    list_recomputation(list, candidate.spec.signature);
    // The fallback packs a poorly aligned input, whatever the engine needs.
    list.add(PlainMethod::packing(candidate.spec.signature));
  }

  // An input's halves are dead once the last piece has read them, and their memory is just the size of an aligned copy.
  static void enqueue_fallback(Piece piece, Device& device) {
    const auto copy_over_halves = [](PieceInput& input, const MatrixFacts& facts, bool has_halves) {
      input.first_use = has_halves;
      if (!has_halves) return;
      input.copied = input.copied && input.last_use && !facts.aligned();
      input.copy.element_bytes = bytes_of<float>;
      input.copy.geometry.batch_stride /= halves_product.planes;
    };
    const Policy::Inputs as_floats = piece.candidate.policy.split_in_registers;
    copy_over_halves(piece.a, piece.decision.request.a, !as_floats.a);
    copy_over_halves(piece.b, piece.decision.request.b, !as_floats.b);
    enqueue_packing(piece, PlainMethod::packing(piece.product.signature), device,
                    &verdicts_of(piece).tally->any_rejected);
    enqueue_recomputation(piece, device);
  }

 private:
  static SpanScales spans_of(const PieceInput& input) {
    const auto lines = line_scales_of<SpanScale>(input);
    return {{lines.data + lines.count * (bytes_of<HalvesScale> / bytes_of<SpanScale>), lines.count, lines.stride,
             lines.first_line}};
  }

  static HalvesParams<Major::k, Major::k> product_params(const Piece& piece) {
    const auto original = [](PieceInput input) {
      input.source.start_at_row(-int64_t{input.first_line});
      return Entries<float, Major::k>{device_matrix<const float>(input.source)};
    };
    const bool swapped = piece.candidate.kernel.swapped;
    const PieceInput& a = swapped ? piece.b : piece.a;
    const PieceInput& b = swapped ? piece.a : piece.b;
    return {guard_of<HalvesScale>(piece),
            spans_of(a),
            spans_of(b),
            original(a),
            original(b),
            HalvesScale::threshold_for(piece.decision.request.shape.k)};
  }

  static SplitJob job_for(const PieceInput& input, int reach) {
    return {planes_job<float, __half, HalvesScale>(input, reach), spans_of(input)};
  }

  // Along k a row of memory gets the most threads that a line keeps busy. A triangle has narrow bundles, since they
  // are unequal.
  static SplitJob bundled(SplitJob job, bool masked) {
    const bool k_major = job.major == Major::k;
    const int threads = split_threads(masked);
    int& count = job.row_threads = k_major ? warp_size : masked ? 4 : 8;
    while (k_major && count < threads && 2 * split_width * split_loads * count <= job.from.cols) count *= 2;
    job.bundle_lines = k_major ? threads / count : split_width * count;
    job.bundles = job.lines() / job.bundle_lines;
    return job;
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
