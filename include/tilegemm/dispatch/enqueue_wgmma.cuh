// What the wgmma kernel needs before it starts: copies of the inputs that it cannot read in place, and tensor maps.
#pragma once

#include "tilegemm/dispatch/choose.hpp"
#include "tilegemm/kernel/pack.cuh"
#include "tilegemm/kernel/split.cuh"
#include "tilegemm/kernel/wgmma/kernel.cuh"
#include "tilegemm/launch/tensor_map.cuh"

namespace tilegemm::detail {

// One input of one piece of the batch.
template <class In>
struct WgmmaInput {
  Matrices<const In> source;
  Major major;
  Mask mask;
  int lines;
  int k;
  int batches;
  int tile_lines;  // of a block
  int reach;       // of a cluster
  int sharers;
  bool is_fresh;  // false for a shared input that an earlier piece has copied
  const InputCopy& copy;
  char* scratch;

  [[nodiscard]] bool needs_copying() const { return copy.exists() && is_fresh; }

  template <class T>
  [[nodiscard]] Matrices<T> copied() const {
    return {reinterpret_cast<T*>(scratch + copy.at), copy.ld, copy.matrix_bytes / bytes_of<T>};
  }

  template <class Scale>
  [[nodiscard]] Matrices<Scale> scales() const {
    return {reinterpret_cast<Scale*>(scratch + copy.scales_at), copy.scales, source.stride == 0 ? 0 : copy.scales};
  }

  template <class Layout>
  [[nodiscard]] Tensor tensor(Major read_as) const {
    using T = const typename Layout::Operand;
    Matrices<T> matrices = copy.exists() ? copied<T>() : source.template as<T>();
    matrices.stride /= Layout::planes;
    const bool k_major = read_as == Major::k;
    return tensor_of<true>(matrices, k_major ? lines : k, k_major ? k : lines, batches * Layout::planes,
                           input_box_lines(read_as, tile_lines, sharers));
  }
};

template <class In, class Device>
Status enqueue_packing(const WgmmaInput<In>& a, const WgmmaInput<In>& b, const Request& request, Device& device) {
  using Word = arch::Word<sizeof(In)>;
  using Kernel = PackKernel<Word>;
  const auto job = [](const WgmmaInput<In>& input) {
    return Kernel::job(input.source.template as<const Word>(), input.template copied<Word>(), input.copy.rows,
                       input.copy.cols, input.needs_copying() ? input.batches : 0,
                       sizeof(In) == 4 && input.major == Major::line);
  };
  const typename Kernel::Params params{{job(a), job(b)}};
  const int64_t pieces = params.jobs[0].pieces() + params.jobs[1].pieces();
  return device.template launch<Kernel>(grid_for(pieces, request, device.facts()), params);
}

template <bool Masked, class Device>
Status enqueue_splitting(const WgmmaInput<float>& a, const WgmmaInput<float>& b, const Guard& guard,
                         const Request& request, Device& device) {
  using Kernel = SplitKernel<Masked>;
  const auto job = [](const WgmmaInput<float>& input) {
    return SplitJob{input.source,
                    input.copied<__half>(),
                    input.scales<LineScale>(),
                    input.major,
                    input.mask,
                    input.lines,
                    input.k,
                    input.needs_copying() ? input.batches : 0,
                    input.reach,
                    Kernel::lanes_shift(input.major, input.k)};
  };
  // Bundles across the rows of memory are the longest, so they start first.
  const bool b_first = b.major == Major::line;
  const typename Kernel::Params params{{job(b_first ? b : a), job(b_first ? a : b)}, guard.rejected};
  const int64_t bundles = Kernel::bundles(params.jobs[0]) + Kernel::bundles(params.jobs[1]);
  return device.template launch<Kernel>(grid_for(most<int64_t>(bundles, 1), request, device.facts()), params);
}

template <class Fixed, class Problem, class Device>
Status enqueue_wgmma(Fixed /*policy*/, const ProductParams<Problem>& product, const Launch& launch, char* scratch,
                     Device& device) {
  using Kernel = WgmmaKernel<Fixed, Problem>;
  using Input = WgmmaInput<typename Problem::In>;
  const Problem& problem = product.problem;
  const Shape& shape = problem.shape;
  const Request& request = launch.request;
  const ScratchLayout& layout = launch.option.scratch;
  const Policy::Grid cluster = launch.kernel.policy.cluster;
  const bool first = problem.first_batch == 0;
  const Input a{problem.a,    Problem::a_major,
                shape.a,      shape.m,
                shape.k,      request.a.shared ? 1 : shape.batches,
                Kernel::rows, Kernel::rows * cluster.m,
                cluster.n,    first || !request.a.shared,
                layout.a,     scratch};
  const Input b{problem.b,    Problem::b_major,
                shape.b,      shape.n,
                shape.k,      request.b.shared ? 1 : shape.batches,
                Kernel::cols, Kernel::cols * cluster.n,
                cluster.m,    first || !request.b.shared,
                layout.b,     scratch};

  const Guard guard{a.template scales<const LineScale>(), b.template scales<const LineScale>(),
                    reinterpret_cast<bool*>(scratch + layout.verdicts_at)};
  const bool has_c_map = request.c.mappable && !request.reads_c && shape.c.option != MaskOption::mirror_rest;
  typename Kernel::Params params{{}, {}, {}, has_c_map, cluster, guard, product};
  if (shape.k > 0) {
    TILEGEMM_TRY(encode(params.a, a.template tensor<Kernel>(Kernel::a_major)));
    TILEGEMM_TRY(encode(params.b, b.template tensor<Kernel>(Kernel::b_major)));
  }
  if (has_c_map)
    TILEGEMM_TRY(encode(params.c, tensor_of<false>(problem.c, shape.m, shape.n, shape.batches, output_box_rows)));

  if constexpr (Kernel::emulated) {
    TILEGEMM_TRY(enqueue_splitting<Problem::masked>(a, b, guard, request, device));
  } else if (a.needs_copying() || b.needs_copying()) {
    TILEGEMM_TRY(enqueue_packing(a, b, request, device));
  }
  return device.template launch<Kernel>(blocks_for(launch.kernel, product.schedule), params, cluster.m * cluster.n);
}

}  // namespace tilegemm::detail
