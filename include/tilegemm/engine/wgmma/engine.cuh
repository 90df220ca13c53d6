// What the wgmma kernel needs before it starts: tensor maps and, for Math::emulated, the inputs' halves.
#pragma once

#include "tilegemm/engine/wgmma/kernel.cuh"
#include "tilegemm/epilogue/identity.hpp"
#include "tilegemm/method/split_half/decompose.cuh"
#include "tilegemm/plan/piece.hpp"
#include "tilegemm/runtime/tensor_map.cuh"

namespace tilegemm::detail {

template <class Problem, class Device>
Status enqueue_splitting(const Piece<Problem>& piece, const Launch& launch, Device& device) {
  using Kernel = SplitKernel<Problem::masked>;
  const Shape& shape = piece.params.problem.shape;
  const auto job = [](const PieceInput<float>& input, int reach) {
    return SplitJob{input.source,
                    input.copied<__half>(),
                    input.scales<LineScale>(),
                    input.major,
                    input.mask,
                    input.lines,
                    input.k,
                    input.batches_to_copy(),
                    reach,
                    Kernel::lanes_shift(input.major, input.k)};
  };
  const Policy::Block tile = cluster_tile(launch.kernel.policy);
  const SplitJob jobs[] = {job(piece.a, tile.m), job(piece.b, tile.n)};
  // Bundles across the rows of memory are the longest, so they start first.
  const int first = piece.b.major == Major::line ? 1 : 0;
  const int64_t bundles = Kernel::bundles(jobs[0]) + Kernel::bundles(jobs[1]);
  return device.template launch<Kernel>(
      grid_for(max<int64_t>(bundles, 1), launch.request, device.facts()),
      {{jobs[first], jobs[1 - first]}, piece.params.verdicts, verdict_index(shape, shape.batches, 0, 0)});
}

template <class Kernel, class In>
Status map_input(arch::TensorMap& map, InputBoxes& boxes, const PieceInput<In>& input, Major read_as, int tile_lines,
                 int sharers) {
  using T = const typename Kernel::Operand;
  Matrices<T> matrices = input.copy.exists() ? input.template copied<T>() : input.source.template as<T>();
  matrices.stride /= Kernel::planes;
  // The guard looks at every sum of a tile, so emulation needs its zeros.
  boxes = input_boxes(read_as, Kernel::emulated ? INT64_MAX : input.lines, tile_lines, sharers);
  const bool k_major = read_as == Major::k;
  return encode(map, tensor_of<true>(matrices, k_major ? input.lines : input.k, k_major ? input.k : input.lines,
                                     input.batches * Kernel::planes, boxes.rows));
}

template <class Params, class Problem>
Status map_output(Params& params, const Problem& problem, const Request& request) {
  using Out = typename Problem::Out;
  const Shape& shape = problem.shape;
  if (!request.c.mappable || request.reads_c) return {};
  // The TMA clips at whole vectors. An epilogue must not be called for what is clipped, and coordinates must not wrap.
  const bool clips = std::is_same_v<typename Problem::Epilogue, epilogue::Identity> &&
                     shape.n % (vector_bytes / bytes_of<Out>) == 0 && max(shape.m, shape.n) < 1 << 30;
  params.mapped = clips ? MappedTiles::all : MappedTiles::whole;
  return encode(params.c, tensor_of<false>(problem.c, shape.m, shape.n, shape.batches, output_box_rows));
}

template <class Fixed, class Problem, class Device>
Status enqueue_wgmma(Fixed /*policy*/, const Piece<Problem>& piece, const Launch& launch, Device& device) {
  using Kernel = WgmmaKernel<Fixed, Problem>;
  const Problem& problem = piece.params.problem;
  const Policy::Grid cluster = launch.kernel.policy.cluster;
  const Guard guard{piece.a.template scales<const LineScale>(), piece.b.template scales<const LineScale>()};
  typename Kernel::Params params{.cluster = cluster, .guard = guard, .product = piece.params};
  if (problem.shape.k > 0) {
    TILEGEMM_TRY(map_input<Kernel>(params.a, params.a_boxes, piece.a, Kernel::a_major, Kernel::rows, cluster.n));
    TILEGEMM_TRY(map_input<Kernel>(params.b, params.b_boxes, piece.b, Kernel::b_major, Kernel::cols, cluster.m));
  }
  TILEGEMM_TRY(map_output(params, problem, launch.request));
  const Grid grid = launch.grid(piece.params.schedule, device.facts());
  if constexpr (Kernel::emulated) {
    TILEGEMM_TRY(enqueue_splitting(piece, launch, device));
    if (const int64_t probed = launch.option.probes ? probe_rounds(piece.params.schedule.rounds()) : 0; probed > 0) {
      // Without the type's name, nvcc drops the designators from such an assignment in a template.
      params.guard.phase = Phase{.end_round = probed};
      TILEGEMM_TRY(device.template launch<Kernel>(grid, params));
      params.guard.phase = Phase{.first_round = probed};
    }
  }
  return device.template launch<Kernel>(grid, params);
}

}  // namespace tilegemm::detail
